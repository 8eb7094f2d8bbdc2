"""The filters that links from the Monitor put in the list's address. They have no menus."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from builder_app.records.runs import ANY_CAUSE, LOW_SCORE, NO_CAUSE, RunFilter

NAMES = (
    "traffic",
    "from",
    "until",
    "release",
    "trigger",
    "node",
    "model",
    "failed_model",
    "failed_at",
    "cause",
    "low",
)
NONE = "-"
"""Stands for no trigger, node or model, since an empty parameter means that any will do."""
UNSAVED = "unsaved"
"""A value of `traffic`, for the runs of no saved workflow."""


def clean(filters: Mapping[str, str]) -> dict[str, str]:
    """Empties those that cannot be read."""
    times = {name: "" for name in ("from", "until") if not read_time(filters[name])}
    is_number = filters["release"].isdecimal() and len(filters["release"]) < 10
    return {**filters, **times, **({} if is_number else {"release": ""})}


def narrowed(wanted: RunFilter, filters: Mapping[str, str]) -> RunFilter:
    def name(key: str) -> str | None:
        return "" if filters[key] == NONE else filters[key] or None

    return replace(
        wanted,
        workflow="" if filters["traffic"] == UNSAVED else wanted.workflow,
        is_traffic=bool(filters["traffic"]),
        since=max(filter(None, (wanted.since, read_time(filters["from"]))), default=None),
        until=read_time(filters["until"]),
        release=int(filters["release"]) if filters["release"] else None,
        trigger=name("trigger"),
        node=name("node"),
        model=name("model"),
        failed_model=name("failed_model"),
        failed_at=name("failed_at"),
        cause=filters["cause"] or None,
        scored_low=filters["low"] or None,
    )


def labels(filters: Mapping[str, str], titles: Mapping[str, str]) -> list[tuple[str, str]]:
    """The name of each that is set, and what it lets through. `titles` are the nodes'."""
    return [(name, _label(name, filters[name], titles)) for name in NAMES if filters[name]]


def _label(name: str, value: str, titles: Mapping[str, str]) -> str:
    special = {
        ("traffic", UNSAVED): "Of no saved workflow",
        ("release", "0"): "Of no release",
        ("trigger", NONE): "No trigger",
        ("model", NONE): "Used a paid tool",
        ("failed_at", NONE): "Failed outside any node",
        ("cause", ANY_CAUSE): "Failed or stopped",
        ("cause", NO_CAUSE): "Did not fail",
    }
    if name in ("from", "until"):
        return f"{name.capitalize()} {read_time(value):%d %b %Y, %H:%M} UTC"
    general = {
        "traffic": "Counted in the Monitor",
        "release": f"Release {value}",
        "trigger": f"Trigger {value}",
        "node": f"Reached {titles.get(value, value)}",
        "model": f"Called {value}",
        "failed_model": f"Failed with {value}",
        "failed_at": f"Failed at {titles.get(value, value)}",
        "low": f"{value}: under {LOW_SCORE:.0%}",
        "cause": "One cause of failure",
    }
    return special.get((name, value), general[name])


def read_time(text: str) -> datetime | None:
    with suppress(ValueError, OverflowError):
        time = datetime.fromisoformat(text)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    return None
