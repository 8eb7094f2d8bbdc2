"""The writes that a fork, a rerun or a partial run would send. A person sees them first."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from builder_app.dataclass import dataclass
from builder_app.engine.tool_calls.writes_in_doubt import arguments_to_show
from builder_app.template.analysis.overview import Analysis
from builder_app.template.analysis.reach import following, in_same_loops, leading_to, unpinned
from builder_app.template.analysis.writers import Writer, writers
from builder_app.template.subflows import with_snapshot
from builder_app.trace.events import Reuse
from builder_app.trace.ids import NodePath
from builder_app.trace.reuse import EDITED
from builder_app.trace.run import Run
from builder_app.trace.step import Step
from builder_app.trace.writes import writer_of
from builder_app.values.file_labels import with_labels
from builder_app.values.json_text import to_json
from builder_app.values.wording import counted, truncated
from builder_app.workspace.step_tests.draft_digest import DraftDigests
from builder_app.workspace.step_tests.service import Way

MAX_SHOWN = 300
_NOT_CONTENT = ("method", "server", "tool", "code", "runtime", "idempotency_key", "any_status")


@dataclass(frozen=True)
class ResentWrite:
    writer: Writer
    times: int
    """How often it was sent in the steps that are to run again."""
    last_sent: str = ""
    """The start of what it sent the last time, such as a request's body."""

    @property
    def history(self) -> str:
        if not self.times:
            return "not sent before"
        return "sent before" if self.times == 1 else f"sent {counted(self.times, 'time')} before"

    def __str__(self) -> str:
        return f"{self.writer}: {self.history}" + (
            f"\n    {self.last_sent}" if self.last_sent else ""
        )


def writes_of_fork(
    run: Run, analysis: Analysis, reuse: Reuse, stale: Collection[str]
) -> list[ResentWrite]:
    looping = {(s.parent, s.item) for s in run.steps.values() if s.rounds and s.id in stale}

    def is_spared(step: Step) -> bool:
        around = list(run.with_containers(step))
        if any(each.node in reuse.nodes for each in around):
            return True
        if any(each.rounds and (each.parent, each.item) in looping for each in around):
            return False  # Its own result may be reused, but its loop may go round once more.
        is_reused = any(each.id in reuse.steps for each in around)
        return is_reused or (step.status == "skipped" and step.id not in stale)

    again = {step.node for step in run.steps.values() if not is_spared(step)}
    spared = {step.node for step in run.steps.values()} - again
    running = unpinned(analysis, analysis.nodes, {*spared, *reuse.nodes})
    steps, found = _steps_by_writer(run, analysis), dict[str, ResentWrite]()
    for writer in writers(analysis, running):
        # Two nodes may run one workflow, and only one of them have been reached.
        own = [s for s in steps[writer.key] if NodePath(s.node).is_at_or_under(writer.node)]
        if not own or not all(map(is_spared, own)):
            rerun = [step for step in steps[writer.key] if not is_spared(step)]
            found[writer.key] = _resent(writer, run, rerun)
    return list(found.values())


def writes_of_rerun(run: Run, analysis: Analysis) -> list[ResentWrite]:
    steps = _steps_by_writer(run, analysis)
    return list({w.key: _resent(w, run, steps[w.key]) for w in writers(analysis)}.values())


def writes_of_partial_run(
    analysis: Analysis,
    node: str,
    way: Way,
    past: Sequence[Run],
    reuse: Reuse,
    inputs: Mapping[str, Any],
    model: str,
) -> list[ResentWrite]:
    """A write before the node is listed too, if what it reads may come out differently."""
    covered = leading_to(analysis, node) if way == "to" else analysis.nodes
    if not writers(analysis, running := unpinned(analysis, covered, reuse.nodes)):
        return []
    now = DraftDigests(analysis, _pins(reuse), model, inputs)
    steady: dict[str, bool] = {}
    for run in reversed(past):
        steady |= _steady_nodes(run, analysis, reuse, now)
    changing = {id for id in running if not steady.get(id)}
    looping = {each for id in changing - {node} for each in in_same_loops(analysis, id)}
    looping |= in_same_loops(analysis, node) if way == "from" else set()
    at_risk = {each for id in (node, *changing, *looping) for each in following(analysis, id)}
    sent = [(run, _steps_by_writer(run, analysis)) for run in past]

    def latest(writer: Writer) -> ResentWrite:
        in_each = (_resent(writer, run, by_writer[writer.key]) for run, by_writer in sent)
        return next((each for each in in_each if each.times), ResentWrite(writer, 0))

    return list({w.key: latest(w) for w in writers(analysis, running & at_risk)}.values())


def _steady_nodes(run: Run, analysis: Analysis, reuse: Reuse, now: DraftDigests) -> dict[str, bool]:
    """For each node that the run came to, whether it is sure to come out the same again."""
    was = Analysis(run.template, with_snapshot(analysis.catalogue, run.workflows))
    then, steady = DraftDigests(was, _pins(run.reuse), run.model, run.inputs), dict[str, bool]()
    for step in (step for step in run.steps.values() if not step.part):
        is_kept = any(
            result.fingerprint == each.fingerprint
            for each in run.with_containers(step)
            for result in reuse.candidates(each.id)
        )
        # A container has no result to keep. The steps inside it are judged themselves.
        is_container = step.holds_steps and step.status == "succeeded" and not step.fingerprint
        is_alike = then.made(step.node) == now.made(step.node) and EDITED not in step.warnings
        is_steady = is_alike and (is_kept or is_container or step.status == "skipped")
        steady[step.node] = is_steady and steady.get(step.node, True)
    return steady


def _pins(reuse: Reuse) -> dict[str, tuple[dict[str, Any], str | None]]:
    return {id: (result.output, result.port) for id, result in reuse.nodes.items()}


def _steps_by_writer(run: Run, analysis: Analysis) -> defaultdict[str, list[Step]]:
    steps = defaultdict[str, list[Step]](list)
    for step in run.steps.values():
        steps[writer_of(run, step, analysis.catalogue)].append(step)
    return steps


def _resent(writer: Writer, run: Run, steps: list[Step]) -> ResentWrite:
    """A reused step counts, since the run that it came from sent it."""
    if run.rehearsal is not None:
        return ResentWrite(writer, 0)
    times = sum(bool(step.tool_calls) or step.provenance == "reused" for step in steps)
    calls = [call for step in steps for call in step.tool_calls]
    shown = with_labels(arguments_to_show(calls[-1].arguments)) if calls else {}
    content = {k: v for k, v in shown.items() if k not in _NOT_CONTENT and v != {}}
    if str(content.get("url")).removeprefix("https://") in writer.target:
        del content["url"]
    text = " ".join(f"{name}: {to_json(value)}" for name, value in content.items())
    return ResentWrite(writer, times, truncated(text, MAX_SHOWN))
