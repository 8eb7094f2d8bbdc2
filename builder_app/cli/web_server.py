"""Takes the port, loads the app around its bundle, and serves until it is stopped."""

import asyncio
import contextlib
import errno
import http.client
import json
import os
import signal
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from types import FrameType

import uvicorn
from starlette.types import ASGIApp
from uvicorn.config import STARTUP_FAILURE
from uvicorn.lifespan.on import LifespanOn

from builder_app import workspace
from builder_app.cache_folder import cache_folder
from builder_app.cli.lean_imports import without_unused_libraries
from builder_app.frontend.build_folder import REFLEX_SETTINGS
from builder_app.frontend.bundles import current_bundle
from builder_app.garbage import collected_every, uncollected
from builder_app.server.identity import for_team
from builder_app.server.loading import LoadingApp
from builder_app.server.owner import one_time_token
from builder_app.telemetry.logs import news, start_logging
from builder_app.template.problems import Refusal
from builder_app.tools.addresses import is_loopback
from builder_app.workspace.owner_link import AccessToken, link_to

LAST_REPLY_SECONDS = 0.5
"""After a drain, for those who were waiting on a run to be sent its result."""
YOUNG_OBJECTS = 10_000
"""Most requests are over before this many are made, so their objects are examined only once."""


def serve(
    host: str, port: int, folder: Path | None, *, team: bool, open_browser: bool, drain: float
) -> None:
    team = team or not is_loopback(host)
    start_logging()
    # The port comes first, so that nobody sits through a build to learn that it is taken.
    with _listen(host, port) as listener, contextlib.suppress(KeyboardInterrupt):
        url = _url(host, listener.getsockname()[1])
        with uncollected():
            space = workspace.current()
            space.settings.load()  # A data folder that cannot be used is refused now.
            space.public_address.get()  # And so is a WAYLINE_URL that is not an address.
            files = space.use_folder(folder) if folder else None
            bundle = current_bundle()
            setup = space.team.invite_first_admin() if team else None
            link = url if team else _owners_link(space.home, url)
            if open_browser:
                _open_in_browser(url + (setup or "") if team else link_to(url, one_time_token()))

        def load_app() -> ASGIApp:
            with uncollected(), contextlib.chdir(bundle):
                app = import_app(bundle)()
            if files:
                watching.enter_context(files.watched())
            return app

        loading = LoadingApp(bundle, load_app)
        config = uvicorn.Config(
            for_team(loading) if team else loading,
            ws="wsproto",
            lifespan="off",  # Until the app is loaded.
            log_config=None,
            log_level="warning",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=1,
        )
        with contextlib.ExitStack() as watching, collected_every(YOUNG_OBJECTS):
            _Server(config, loading, link, setup, drain).run([listener])


def _owners_link(home: Path, url: str) -> str:
    token = AccessToken(home)
    token.note_address(url)
    return link_to(url, token.issue())


def _open_in_browser(url: str) -> None:
    """It starts up, and loads the home page, while the app is imported."""
    # Some browsers do not return until they are closed.
    threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()


class _Server(uvicorn.Server):
    def __init__(
        self, config: uvicorn.Config, loading: LoadingApp, url: str, setup: str | None, drain: float
    ) -> None:
        super().__init__(config)
        self.loading = loading
        self.url = url
        self.setup = setup
        """The path at which the first admin is made."""
        self.drain = drain
        self._draining: asyncio.Future[None] | None = None

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        await self.loading.load()
        if self.should_exit:
            self.loading.refuse()
            return
        self.lifespan = LifespanOn(self.config)
        await self.lifespan.startup()
        if self.lifespan.should_exit:
            sys.exit(STARTUP_FAILURE)
        self.loading.open()
        news.info("Wayline is running at %s (press Ctrl+C to stop)", self.url)
        if self.setup:
            link = self.url + self.setup
            news.info("To become its first admin, open this link. It works once: %s", link)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """SIGTERM lets runs finish, and their callers hear of it. Any further signal does not."""
        if sig == signal.SIGTERM and self.loading.is_open and not self._draining:
            self._draining = asyncio.ensure_future(self._drain())
        else:
            super().handle_exit(sig, frame)

    async def _drain(self) -> None:
        news.info("Stopping. Runs have %g seconds to finish.", self.drain)
        await workspace.current().dispatcher.drain(self.drain)
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        if self._draining:
            await asyncio.sleep(LAST_REPLY_SECONDS)
        # Otherwise a live run's event stream is waited for, and then cancelled with a traceback.
        for connection in list(self.server_state.connections):
            connection.transport.close()
        await super().shutdown(sockets)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
        # asyncio would not set this on such a socket, and every response would wait 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        return listener
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            cause = f"Cannot listen on {host}, port {port}: {_cause(error)}."
        elif _is_wayline(host, port):
            # With no token in it, since that server may be another account's.
            cause = f"Wayline is already running at {_url(host, port)}, and you can use it there."
        else:
            cause = f"Port {port} is in use by another program."
        raise Refusal(f"{cause} To start on another port, add --port and a number.") from None


def _cause(error: OSError) -> str:
    """Python adds the address to the system's words. A failed look-up has a negative number."""
    return os.strerror(error.errno) if error.errno and error.errno > 0 else "that name is not known"


def _is_wayline(host: str, port: int) -> bool:
    try:
        with contextlib.closing(http.client.HTTPConnection(host, port, timeout=2)) as connection:
            connection.request("GET", "/api/health")
            return json.loads(connection.getresponse().read(1000))["app"] == "wayline"
    except (OSError, http.client.HTTPException, ValueError, LookupError, TypeError):
        return False


def _url(host: str, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def import_app(bundle: Path) -> Callable[[], ASGIApp]:
    os.environ.update(
        REFLEX_SETTINGS,
        REFLEX_WEB_WORKDIR=str(bundle),
        REFLEX_DIR=str(cache_folder("frontend") / "reflex"),
        REFLEX_UPLOADED_FILES_DIR=str(cache_folder("frontend") / "uploads"),
        # Reflex's own switches for a built app. They are private, hence its exact pin.
        __REFLEX_SKIP_COMPILE="true",
        __REFLEX_MOUNT_FRONTEND_COMPILED_APP="true",
    )
    with contextlib.chdir(bundle):  # Reflex looks for rxconfig.py only in the working directory.
        with without_unused_libraries():
            import_module("reflex.app")
        from builder_app.builder_app import app

    return app
