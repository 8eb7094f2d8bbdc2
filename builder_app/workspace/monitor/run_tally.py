"""What one run adds to the figures."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from builder_app.records.monitor import MICROSECONDS, PICODOLLARS, TOOLS, Tally, add, latency
from builder_app.trace.failure_cause import failure_of
from builder_app.trace.ids import NodePath
from builder_app.trace.payloads import Usage
from builder_app.trace.run import Run
from builder_app.trace.shortcuts import shortcut_uses
from builder_app.trace.step import Step

_LEFT_OUT = ("rehearsal", "trial", "extent")
"""A run that starts with any of these is not traffic, whatever its origin."""
COST_EVENTS = ("call_ended", "tool_started", "tool_ended")


def is_traffic(run: Run) -> bool:
    return all(getattr(run, name) is None for name in _LEFT_OUT)


def starts_as_traffic(fields: Collection[str]) -> bool:
    """As `is_traffic`, by the fields that a run's first event has set."""
    return not any(name in fields for name in _LEFT_OUT)


def tally_of(run: Run) -> Tally:
    """Steps inside a sub-workflow or an agent count for the node that the template shows."""
    failure = failure_of(run)
    totals: Tally = {"runs": 1, "failed": int(bool(failure))}
    totals |= _timed(run.seconds, run.status == "succeeded")
    if run.status in ("waiting", "cancelled"):
        totals[run.status] = 1
    nodes: Tally = {}
    models: Tally = {}
    for step in run.spenders:
        node = nodes.setdefault(NodePath(step.node).outermost, {"runs": 1})
        if step.is_own:
            add(node, _of_step(step))
        for model, spent, timed in _calls(step):
            add(totals, spent)
            add(node, spent)
            add(models.setdefault(model, {"runs": 1}), spent | timed)
    add(totals, {"shortcuts": _of_shortcuts(run)})
    tally = {"totals": totals, "models": models, "nodes": nodes}
    if failure and failure.node:
        nodes[failure.node]["failed"] = 1
    if (step := run.steps.get(run.failed_step or "")) and step.calls:
        models[step.calls[-1].request.model]["failed"] = 1
    if failure:
        tally["failures"] = {failure.node: {failure.cause: 1}}
    return tally | {"edges": dict(Counter(run.edges_taken()))}


def _of_step(step: Step) -> Tally:
    errors = sum(bool(attempt.error) for attempt in step.attempts)
    # By attempts, since a resumed step's start and end lie around all that ran in between.
    seconds = sum(each.end - each.start for each in step.attempts if each.end is not None)
    is_timed = step.status == "succeeded" and not step.reused
    return {"steps": 1, "errors": errors} | _timed(seconds, is_timed)


def _of_shortcuts(run: Run) -> Tally:
    found: Tally = {}
    children = defaultdict[str | None, list[Step]](list)
    for step in run.steps.values():
        children[step.parent].append(step)
    for use in shortcut_uses(run):
        step = run.steps[use.step]
        if step.status != "succeeded":
            continue
        spent = sum((each.usage for each in children[step.id]), step.usage)
        counts = {
            "inputs": 1,
            "answered": int(use.decision == "answered"),
            "retired": int(use.decision == "retired"),
            "audited": int(use.agrees is not None),
            "disagreed": int(use.agrees is False),
            "picodollars": spending(spent)["picodollars"],
        }
        add(found, {use.examples: counts})
    return found


def _calls(step: Step) -> Iterator[tuple[str, Tally, Tally]]:
    """Each one's model, what it spent, and how it went."""
    for call in step.calls:
        seconds = 0 if call.end is None else call.end - call.start
        timed = _timed(seconds, call.status == "succeeded")
        timed["errors"] = int(call.status == "failed" and not call.is_rate_limited)
        yield call.request.model, spending(call.usage), timed
    if usd := sum(call.usd for call in step.tool_calls):
        yield TOOLS, spending(Usage(usd=usd)), {}


def spending(usage: Usage) -> Tally:
    return {
        "calls": usage.calls,
        "tokens": usage.tokens,
        "picodollars": round((usage.usd or 0) * PICODOLLARS),
        "unpriced": usage.calls if usage.usd is None else 0,
    }


def known_cost(events: Iterable[dict[str, Any]]) -> Tally:
    """From a run's `COST_EVENTS`. Its summary has no cost at all if one call has no price."""
    usd, unpriced, tool_prices = 0.0, 0, dict[tuple[str, str], float]()
    for event in events:
        call = event["step"], event["key"]
        if event["type"] == "tool_started":
            tool_prices[call] = event.get("usd", 0)
            usd += tool_prices[call]
        elif event["type"] == "tool_ended":
            usd -= tool_prices.pop(call, 0) if event["status"] == "failed" else 0
        elif not event.get("is_rate_limited"):
            usd += event["usage"]["usd"] or 0
            unpriced += event["usage"]["usd"] is None
    return {"picodollars": round(usd * PICODOLLARS), "unpriced": unpriced}


def _timed(seconds: float, has_succeeded: bool) -> Tally:
    """Quick failures would make latency look better, so they are left out of it."""
    histogram = latency(seconds) if has_succeeded else {}
    return {"microseconds": round(seconds * MICROSECONDS), "latency": histogram}
