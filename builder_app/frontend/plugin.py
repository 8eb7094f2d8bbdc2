"""The Reflex plugin that brings in our TypeScript and fonts, and makes the bundle same-origin."""

import re
from pathlib import Path
from typing import Any

from reflex.plugins import Plugin

from builder_app.frontend.sources import CANVAS, canvas_files

PLACEHOLDER_URL = "http://same-origin.invalid"

PACKAGES = [
    "@codemirror/autocomplete@6.20.4",
    "@codemirror/commands@6.11.2",
    "@codemirror/lang-python@6.2.1",
    "@codemirror/lang-yaml@6.1.3",
    "@codemirror/language@6.13.1",
    "@codemirror/state@6.7.6",
    "@codemirror/view@6.44.3",
    "@fontsource-variable/inter@5.3.2",
    "@lezer/highlight@1.2.5",
    "@visx/axis@4.0.0",
    "@visx/grid@4.0.0",
    "@visx/scale@4.0.0",
    "@visx/shape@4.0.0",
    "@xyflow/react@12.12.1",
    "lucide-static@1.94.0",
]
TOOLS = ["@types/react-dom@19.3.0", "@types/react@19.3.4", "prettier@3.10.3", "typescript@7.1.2"]


class FrontendPlugin(Plugin):
    def get_frontend_development_dependencies(self, **context: Any) -> list[str]:
        return TOOLS

    def get_stylesheet_paths(self, **context: Any) -> list[str]:
        return ["@fontsource-variable/inter/index.css", "lucide-static/font/lucide.css"]

    def get_static_assets(self, **context: Any) -> list[tuple[Path, bytes]]:
        return [("canvas" / path.relative_to(CANVAS), path.read_bytes()) for path in canvas_files()]

    def post_build(self, **context: Any) -> None:
        assets = context["static_dir"] / "assets"
        _use_own_origin(assets)
        _drop_legacy_fonts(assets)


def _use_own_origin(assets: Path) -> None:
    """Reflex bakes the server's address into the bundle, but ours is chosen at each start."""
    (chunk,) = assets.glob("reflex-env-*.js")
    text, count = re.subn(
        r"""([`"'])(http|ws)://same-origin\.invalid""",
        r'location.origin.replace("http","\2")+\1',
        chunk.read_text(encoding="utf-8"),
    )
    if not count:
        raise RuntimeError(f"{chunk.name} does not hold {PLACEHOLDER_URL}: has Reflex changed?")
    chunk.write_text(text, encoding="utf-8")


def _drop_legacy_fonts(assets: Path) -> None:
    """The icon font comes in five formats, and every browser takes the WOFF2."""
    for path in list(assets.glob("lucide-*")):
        if path.suffix in {".eot", ".svg", ".ttf", ".woff"}:
            path.unlink()
