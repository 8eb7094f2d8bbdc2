import reflex as rx

from builder_app.frontend.plugin import PACKAGES, PLACEHOLDER_URL, FrontendPlugin

config = rx.Config(
    app_name="builder_app",
    api_url=PLACEHOLDER_URL,
    backend_host="127.0.0.1",
    cors_allowed_origins=[],  # No CORS headers. The guard checks the websocket's origin.
    state_manager_mode=rx.constants.StateManagerMode.MEMORY,
    telemetry_enabled=False,
    show_built_with_reflex=False,
    frontend_packages=PACKAGES,
    frontend_compression_formats=[],
    frontend_lazy_bundled_libraries=True,
    plugins=[
        rx.plugins.RadixThemesPlugin(theme=rx.theme(accent_color="indigo", gray_color="slate")),
        FrontendPlugin(),
    ],
    disable_plugins=[rx.plugins.SitemapPlugin],
)
