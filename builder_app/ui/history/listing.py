"""The list's filters, as its address holds them, and its rows, as plain values ready to show."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta

from builder_app.dataclass import dataclass
from builder_app.records.runs import (
    COMMENTED,
    LAB,
    RERUN,
    STEP_TEST,
    UNRATED,
    RunFilter,
    RunSummary,
)
from builder_app.ui.history import monitor_filters
from builder_app.ui.run.words import STATUSES
from builder_app.values.wording import cost, duration

FILTERS = (
    "q",
    "status",
    "rating",
    "feedback",
    "since",
    "origin",
    "version",
    *monitor_filters.NAMES,
)
PERIODS = {
    "hour": ("Last hour", timedelta(hours=1)),
    "day": ("Last 24 hours", timedelta(days=1)),
    "week": ("Last 7 days", timedelta(days=7)),
    "month": ("Last 30 days", timedelta(days=30)),
}
CHOICES = {
    "status": {status: label for status, (label, _) in STATUSES.items() if status != "skipped"},
    "rating": {"up": "Thumbs up", "down": "Thumbs down", UNRATED: "Not rated"},
    "feedback": {
        "up": "Users: thumbs up",
        "down": "Users: thumbs down",
        COMMENTED: "Users: commented",
    },
    "since": {name: label for name, (label, _) in PERIODS.items()},
}
ORIGINS = {"api": "API", "cli": "Shell", STEP_TEST: "Step test", LAB: "Lab"}
ORIGINS |= {"rest": "REST", "openai": "OpenAI API", "mcp": "MCP", RERUN: "Run again"}
"""Any other is shown as it is named."""
TESTS = (STEP_TEST, LAB)
"""Origins that would crowd the list, so they are shown only when asked for."""
MAX_FILTER_LENGTH = 200


@dataclass(frozen=True)
class RunView:
    id: str
    status: str
    label: str
    icon: str
    name: str
    inputs: str
    outputs: str
    error: str
    rating: str
    comment: str
    user_rating: str
    user_comment: str
    is_recovered: bool
    version: str
    origin: str
    time: str
    cost: str
    started: str


def clean(given: Mapping[str, object]) -> dict[str, str]:
    """Every filter, empty where the value given is none of its own."""
    filters = {name: str(given.get(name, ""))[:MAX_FILTER_LENGTH] for name in FILTERS}
    for name, choices in CHOICES.items():
        filters[name] = filters[name] if filters[name] in choices else ""
    is_number = filters["version"].isdecimal() and len(filters["version"]) < 10
    return monitor_filters.clean(filters if is_number else filters | {"version": ""})


def wanted(filters: Mapping[str, str], workflow: str) -> RunFilter:
    from_menus = RunFilter(
        workflow=workflow or None,
        version=int(filters["version"]) if filters["version"] else None,
        status=filters["status"] or None,
        origin=filters["origin"] or None,
        other_than=() if filters["origin"] else TESTS,
        rating=filters["rating"] or None,
        feedback=filters["feedback"] or None,
        since=datetime.now(UTC) - PERIODS[filters["since"]][1] if filters["since"] else None,
        text=filters["q"],
    )
    return monitor_filters.narrowed(from_menus, filters)


def origin_label(origin: str) -> str:
    return ORIGINS.get(origin, origin.capitalize())


def started_by(run: RunSummary) -> str:
    """With its trigger, unless that is called after its kind."""
    label = origin_label(run.origin)
    return f"{label}: {run.trigger}" if run.trigger and run.trigger != run.origin else label


def origin_choices(origins: Iterable[str]) -> list[tuple[str, str]]:
    choices = [(origin, origin_label(origin)) for origin in origins]
    has_tests = any(origin in TESTS for origin, _ in choices)
    return [("", "Any origin but tests" if has_tests else "Any origin"), *choices]


def row(run: RunSummary, outputs: str) -> RunView:
    label, icon = STATUSES[run.status]
    is_unbilled = run.status == "running" and run.usage.usd == 0  # It would read as free.
    return RunView(
        id=run.id,
        status=run.status,
        label="Interrupted" if run.is_interrupted else label,
        icon=icon,
        name=run.name,
        inputs=run.inputs,
        outputs=outputs,
        error=run.error if run.status in ("failed", "stopped") else "",
        rating=run.rating or "",
        comment=run.comment,
        user_rating=run.user_rating or "",
        user_comment=run.user_comment,
        is_recovered=run.recoveries > 0,
        version=f"v{run.version}" if run.version else "",
        origin=started_by(run),
        time=duration(run.seconds),
        cost=cost(run.usage.usd) if run.usage.calls and not is_unbilled else "",
        started=run.started.isoformat(),
    )
