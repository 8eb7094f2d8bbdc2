"""The tools by the names that steps call them by. Each loads its libraries when first used."""

import asyncio
from collections.abc import Callable
from typing import Any

from builder_app.services import Tool, ToolError
from builder_app.tools.python.running import run_python
from builder_app.tools.settings import ToolSettings


class Toolbox:
    def __init__(self, settings: Callable[[], ToolSettings]) -> None:
        self._load = settings

    def tools(self) -> dict[str, Tool]:
        return {"http": self.http, "code": self.code}

    async def http(self, **arguments: Any) -> Any:
        from builder_app.tools.http import request

        return await request((await self._settings()).allowed_hosts, **arguments)

    async def code(self, *, runtime: str = "sandbox", **arguments: Any) -> Any:
        if runtime == "cpython" and not (await self._settings()).allows_cpython:
            raise ToolError(
                "This node asks for full CPython, which is off. It has no sandbox: turn it on in "
                "Settings, or with WAYLINE_CPYTHON=1, only if you trust every workflow here."
            )
        return await run_python(runtime, **arguments)

    async def _settings(self) -> ToolSettings:
        """Read for each call, so that a change holds at once, in every process."""
        return await asyncio.to_thread(self._load)
