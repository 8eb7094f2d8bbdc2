"""A server's or a worker's log: its news as plain lines, or everything as lines of JSON."""

import logging
import os
import sys

from builder_app.template.problems import Refusal
from builder_app.trace.run import Run

news = logging.getLogger("builder_app.news")
"""What the person who started the process should read, though nothing is wrong."""
_runs = logging.getLogger("builder_app.runs")


def start_logging() -> None:
    style = os.environ.get("WAYLINE_LOG_FORMAT", "").strip().lower() or "text"
    if style not in ("text", "json"):
        raise Refusal(f"WAYLINE_LOG_FORMAT is '{style}'. Set it to text or json.")
    handler = logging.StreamHandler(sys.stdout)
    handler.setFormatter(_json() if style == "json" else _Harmless())
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.captureWarnings(True)
    news.setLevel(logging.INFO)
    _runs.setLevel(logging.INFO if style == "json" else logging.WARNING)


def log_end(run: Run) -> None:
    """Without its inputs, outputs or error, which may hold what a log should not."""
    if _runs.isEnabledFor(logging.INFO):
        facts = {"run": run.id, "workflow": run.document.get("name"), "status": run.status}
        facts |= {"seconds": round(run.seconds, 3), "step": run.failed_step, **vars(run.usage)}
        _runs.info("Run %s: %s", run.id, run.status, extra=facts)


def _json() -> logging.Formatter:
    from pythonjsonlogger.json import JsonFormatter

    names = {"levelname": "level", "name": "logger"}
    return JsonFormatter([*names, "message"], rename_fields=names, timestamp="time")


class _Harmless(logging.Formatter):
    """A workflow's name may be in a message, and must not be able to steer the terminal."""

    def formatMessage(self, record: logging.LogRecord) -> str:
        return "".join(filter(str.isprintable, " ".join(record.message.splitlines())))
