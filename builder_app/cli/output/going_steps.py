"""The steps that are going now, redrawn at the foot of a terminal."""

import sys
from collections.abc import Callable, Sequence

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from builder_app.cli.output.terminal import Line, escape_controls


class GoingSteps:
    def __init__(self, lines: Callable[[int], list[str]], refreshes_a_second: int) -> None:
        """`lines` is given the terminal's width, and is called on rich's own thread."""
        self._lines = lines
        self._spinner = Spinner("dots", style="blue")
        self._console = Console(file=sys.stderr)
        self._live = Live(
            console=self._console,
            get_renderable=self._drawn,
            transient=True,
            refresh_per_second=refreshes_a_second,
            redirect_stdout=False,
        )
        self._live.start()

    def print_above(self, lines: Sequence[Line]) -> None:
        texts = (Text(escape_controls(text), style=colour or "") for text, colour in lines)
        self._console.print(Text("\n").join(texts), soft_wrap=True)

    def stop(self) -> None:
        self._live.stop()

    def _drawn(self) -> Text:
        frame = str(self._spinner.render(self._console.get_time()))
        shown = (
            Text.assemble(frame, " ", escape_controls(line), style="blue")
            for line in self._lines(self._console.width)
        )
        return Text("\n", no_wrap=True, overflow="ellipsis").join(shown)
