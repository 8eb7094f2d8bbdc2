"""A node's results, as columns: those of each press of Test, and the one in a past run."""

from collections.abc import Iterator, Mapping
from dataclasses import field, replace

from builder_app import workspace
from builder_app.dataclass import dataclass
from builder_app.records.errors import NotFound
from builder_app.template.analysis.overview import Analysis
from builder_app.template.subflows import with_snapshot
from builder_app.trace.comparing.spread import spread_of, tested_step
from builder_app.trace.payloads import Usage
from builder_app.trace.run import Run
from builder_app.trace.step import Step
from builder_app.ui.run.details.blocks import Block, value_block
from builder_app.ui.run.details.view_model import DetailsNotice, Section, describe
from builder_app.ui.run.playhead import Playhead
from builder_app.ui.run.words import StatusMark, mark_of
from builder_app.ui.template_diff.view_model import SettingDiff
from builder_app.ui.workbench.conditions import Conditions
from builder_app.values.wording import cost, duration
from builder_app.workspace.step_tests.service import given_in

MAX_INNER_STEPS = 30


@dataclass
class ResultView:
    """Of one run, or of several that came to the same."""

    run: str
    mark: StatusMark
    count: int = 1
    step: str = ""
    port: str = ""
    notices: list[DetailsNotice] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    asking: list[tuple[str, str, str]] = field(default_factory=list)
    """Each step that waits for a person, with the words for yes and for no."""


@dataclass
class Column:
    facts: list[tuple[str, str]]
    results: list[ResultView]
    number: int = 0
    """Its try's, or 0 for the result in a past run."""
    title: str = ""
    model: str = ""
    """If it was tried in place of the node's own."""
    since: str = ""
    """What `changes` are changes from."""
    changes: list[SettingDiff] = field(default_factory=list)
    summary: str = ""
    measures: list[tuple[str, str]] = field(default_factory=list)


class PastResult:
    """What the node gave in the run whose values are shown."""

    number, name = 0, "the run"

    def __init__(self, run: Run, step: Step) -> None:
        self.run, self.step = run, step
        then = Analysis(run.template, with_snapshot(workspace.current().catalogue, run.workflows))
        given = given_in(run, then, step.node, step.id)
        self.conditions = Conditions.of(then, step.node, run.model, given)
        usage = sum((each.usage for each in run.inside(step)), step.usage)
        facts = _facts(None if step.end is None else step.end - step.start, usage, False)
        result = _result(run, step, mark_of(step.status), in_full=True)
        self.column = Column(facts, [result], title="In the run")


class Try:
    """One press of Test: its runs, by model."""

    def __init__(
        self,
        started: Mapping[str, list[str]],
        conditions: Conditions,
        before: "Try | PastResult | None",
    ) -> None:
        self.conditions = conditions
        self.number: int = before.number + 1 if before else 1
        self.name = f"try {self.number}"
        self._changes = conditions.changes_since(before.conditions) if before else []
        is_same = before and not self._changes and conditions.give_the_same_as(before.conditions)
        verdict = "Nothing changed" if is_same else "Changed"
        self._since = f"{verdict} since {before.name}" if before else ""
        self._started = started
        self._playheads = {id: Playhead(id) for ids in started.values() for id in ids}
        self._columns: list[Column] | None = None

    @property
    def runs(self) -> dict[str, Run]:
        return {id: playhead.run for id, playhead in self._playheads.items()}

    @property
    def is_running(self) -> bool:
        return any(run.status == "running" for run in self.runs.values())

    async def catch_up(self) -> None:
        for id in self._unfinished():
            self._columns = None
            try:
                await self._playheads[id].seek(workspace.current().runs.summary(id).sequence)
            except NotFound:
                del self._playheads[id]

    async def stop(self) -> None:
        await self.catch_up()
        for id in self._unfinished():
            await workspace.current().runs.cancel(id)
        await self.catch_up()

    def columns(self) -> list[Column]:
        """Made once after its runs have ended, and not again at every edit."""
        if self._columns is None:
            runs, self._columns = self.runs, []
            for model, ids in self._started.items():
                if own := [runs[id] for id in ids if id in runs]:
                    column = _column(own, is_only=len(runs) == 1)
                    column.number, column.title = self.number, self.name.capitalize()
                    column.model, column.since, column.changes = model, self._since, self._changes
                    self._columns.append(column)
        return self._columns

    def _unfinished(self) -> list[str]:
        return [id for id, run in self.runs.items() if run.status in ("running", "waiting")]


def _column(runs: list[Run], *, is_only: bool) -> Column:
    spread, going = spread_of(runs), [run for run in runs if run.status == "running"]
    is_repeated = len(runs) > 1
    if going:
        summary = f"{len(runs) - len(going)} of {len(runs)} runs done"
    elif len(spread.alike) == 1:
        summary = f"The same result in all {len(runs)} runs"
    else:
        summary = f"{len(spread.alike)} different results in {len(runs)} runs"
    groups = [*spread.alike, *([run] for run in going[:1])]
    return Column(
        summary=summary if is_repeated else "",
        facts=_facts(spread.seconds.median if spread.seconds else None, spread.usage, is_repeated),
        measures=list(spread.lines()) if is_repeated and len(spread.alike) > 1 else [],
        results=[_of_group(group, in_full=is_only) for group in groups],
    )


def _facts(seconds: float | None, usage: Usage, is_repeated: bool) -> list[tuple[str, str]]:
    facts: list[tuple[str, str]] = []
    if seconds is not None:
        facts.append(("Median time" if is_repeated else "Time", duration(seconds)))
    if usage.tokens:
        labels = ("Total tokens", "Total cost") if is_repeated else ("Tokens", "Cost")
        facts += zip(labels, (f"{usage.tokens:,}", cost(usage.usd)), strict=True)
    return facts


def _of_group(alike: list[Run], *, in_full: bool) -> ResultView:
    run, mark = alike[0], mark_of(alike[0].status)
    if not (step := tested_step(run)):
        notices = [DetailsNotice("error", run.error)] if run.error else []
        return ResultView(run.id, mark, len(alike), notices=notices)
    result = _result(run, step, mark, in_full=in_full)
    result.count, result.blocks = len(alike), result.blocks or list(_so_far(run))
    result.asking = [
        (each.id, "Send again", "Fail the step")
        if each.writes_in_doubt
        else (each.id, "Approve", "Reject")
        for each in run.steps.values()
        if each.questions
    ]
    return result


def _result(run: Run, step: Step, mark: StatusMark, *, in_full: bool) -> ResultView:
    result = ResultView(run.id, mark, step=step.id)
    details = describe(run, step.node, step.id, as_json=False)
    sections = {section.title: section for section in details.sections}
    result.port, result.notices = dict(details.facts).get("Left by", ""), details.notices
    if step.status == "succeeded":  # Its run may have failed later, which is not its result.
        result.notices = [each for each in result.notices if each.tone != "error"]
    result.blocks = sections["Output"].blocks if "Output" in sections else []
    if not in_full:
        return result
    # A model's reply is in the output already, but what a tool printed is not.
    result.sections = [
        replace(section, is_open=section.is_open and not step.calls)
        for section in details.sections
        if section.title not in ("Output", "Values read")
    ]
    result.sections += _inside(run, step)
    return result


def _so_far(run: Run) -> Iterator[Block]:
    """The reply that is arriving, and what a person is being asked."""
    calls = (call for step in run.steps.values() for call in step.calls)
    if call := next((call for call in calls if call.status == "running"), None):
        yield value_block("Reply", call.text or call.reasoning or "…", "quiet")
    for asked in (asked for step in run.steps.values() for asked in step.questions.values()):
        yield value_block(asked.ask.message, asked.ask.value, "result")


def _inside(run: Run, outer: Step) -> Iterator[Section]:
    steps = [step for step in run.inside(outer) if step.status != "skipped"]
    blocks = []
    for step in steps[:MAX_INNER_STEPS]:
        values = [value for value in step.output.values() if value not in (None, "")]
        text = step.error or (values[0] if values else mark_of(step.status).label)
        blocks.append(value_block(run.label_of(step), text, "fault" if step.error else "plain"))
    if steps:
        note = f"The first {len(blocks)} of {len(steps):,}" if len(steps) > len(blocks) else ""
        yield Section("Steps inside", blocks, note, is_open=False)
