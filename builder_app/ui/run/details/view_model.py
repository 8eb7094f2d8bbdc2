"""What the run panel says of a run, a node or a step, as plain values ready to show."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import field
from datetime import timedelta
from typing import Any

from builder_app.dataclass import dataclass
from builder_app.engine.tool_calls.writes_in_doubt import IN_DOUBT
from builder_app.records.errors import NotFound
from builder_app.template.schema import NEXT
from builder_app.trace.graph import source_steps
from builder_app.trace.ids import StepId
from builder_app.trace.payloads import Alone, Until, Usage
from builder_app.trace.reports.answer_words import answerer, verdict_in_words
from builder_app.trace.reports.json_report import guess_report, step_report
from builder_app.trace.reports.warnings import grouped_warnings
from builder_app.trace.reuse import EDITED
from builder_app.trace.run import Run
from builder_app.trace.step import Call, Guess, Step, ToolCall
from builder_app.trace.writes import remarks_on_writes
from builder_app.ui.run.details import guesses, planner
from builder_app.ui.run.details.blocks import (
    Block,
    blocks_of,
    code_block,
    json_block,
    result_blocks,
    value_block,
)
from builder_app.ui.run.details.model_calls import blocks_of_call, spending
from builder_app.ui.run.details.shortcuts import shortcut_decision
from builder_app.ui.run.details.tool_calls import tool_call_view, worth_showing
from builder_app.ui.run.words import STATUSES, StatusMark, mark_of, mark_of_guess
from builder_app.values.files import has_files
from builder_app.values.wording import ago, cost, counted, duration

RECORDED = "from the recording"
MAX_SHOWN_CALLS = 40
MAX_SHOWN_WARNINGS = 10
MAX_CHOICES = 200
PROVENANCES = {
    "reused": "An earlier result was reused, at no cost.",
    "pinned": "It did not run: this is its pinned output.",
    "edited": "It did not run: its output was set for a fork.",
    "cached": "Reused from the cache, at no cost. It had run {age}.",
    "rehearsed": "Its write was not sent. A pin or an earlier result stood in for the reply.",
}
WRITE_VERDICTS = {"approved": "Send again", "done": "It arrived", "rejected": "Fail the step"}

FindRun = Callable[[str], Run]
"""By its id. Raises NotFound."""


@dataclass
class Section:
    title: str
    blocks: list[Block]
    note: str = ""
    mark: StatusMark = field(default_factory=StatusMark)
    is_open: bool = True
    error: str = ""
    """Shown even while it is closed."""


@dataclass
class DetailsNotice:
    tone: str
    text: str
    step: str = ""
    """A step to offer a look at."""


@dataclass
class Details:
    title: str = ""
    subtitle: str = ""
    step: str = ""
    mark: StatusMark = field(default_factory=StatusMark)
    facts: list[tuple[str, str]] = field(default_factory=list)
    notices: list[DetailsNotice] = field(default_factory=list)
    choices: list[tuple[str, str]] = field(default_factory=list)
    """The id and label of each step of the same node."""
    sections: list[Section] = field(default_factory=list)
    can_fork: bool = False
    can_test: bool = False
    """A step in a sub-workflow, or an agent's turn, is no node of this workflow."""


def describe(
    run: Run, node: str, step: str, *, as_json: bool, find_run: FindRun | None = None
) -> Details:
    """Of the step if one is given, else of the node's failed or last step, else of the run.

    With `find_run`, a reused step shows the calls and reads of the step that made its result.
    """
    if not (node or step):
        return _of_run(run, as_json)
    if guess := run.guesses.get(step):
        if guess.outcome != "taken":
            return _of_guess(run, guess, as_json)
        step = guess.target
    node = run.steps[step].node if step in run.steps else node
    steps = [each for each in run.steps.values() if each.node == node and not each.part]
    if not steps or (step and step not in run.steps):
        reason = "It has not started yet." if run.status == "running" else "It was not in this run."
        notices = [*_failure(run), DetailsNotice("info", planner.why_not_run(run, step) or reason)]
        planned = planner.planned_settings(run, step)
        sections = [Section("As planned", blocks_of(planned))] if planned else []
        title = str(planned.get("title") or _node_title(run, node or StepId(step).node))
        return Details(title, notices=notices, sections=sections)
    ranks = {"failed": 3, "waiting": 2, "skipped": 0}
    most_notable = max(reversed(steps), key=lambda each: ranks.get(each.status, 1))
    return _of_step(run, run.steps.get(step, most_notable), steps, as_json, find_run)


def _of_run(run: Run, as_json: bool) -> Details:
    remarks = [*remarks_on_writes(run, by_title=True), *grouped_warnings(run, by_title=True)]
    notices = _failure(run) + _warnings(remarks)
    if isinstance(run.extent, Until):
        last = _node_title(run, run.extent.node)
        notices.append(DetailsNotice("info", f"This run goes only as far as {last}."))
    sources = {step.node: step.reused_from for step in run.steps.values()}
    if pinned := [node for node, source in sources.items() if source and source.kind == "pin"]:
        titles = ", ".join(_node_title(run, node) for node in pinned)
        notices.append(DetailsNotice("info", f"Pinned, and so not run: {titles}."))
    if run.status == "running":
        notices.append(DetailsNotice("info", "Click a node to follow its messages as they arrive."))
    elif run.status == "cancelled":
        notices.append(
            DetailsNotice("info", "The run was stopped. Resume repeats no finished step.")
        )
    if as_json:
        sections = [Section(name, [json_block(value)]) for name, value in _ends(run).items()]
    else:
        from_model = any(step.calls for step in run.steps.values())
        sections = [
            Section(
                name,
                result_blocks(values, from_model=from_model)
                if name == "Outputs"
                else blocks_of(values),
            )
            for name, values in _ends(run).items()
            if values
        ]
    facts = _facts(run.seconds, run.usage) + planner.split_costs(list(run.steps.values()))
    facts += guesses.run_facts(run)
    subtitle = run.model if run.usage.calls else ""
    return Details("This run", subtitle, "", mark_of(run.status), facts, notices, [], sections)


def _ends(run: Run) -> dict[str, dict[str, Any]]:
    variables = {"Variables": run.variables.values} if run.variables.values else {}
    return {"Outputs": run.outputs | _outputs_with_files(run), "Inputs": run.inputs, **variables}


def _of_step(
    run: Run, step: Step, siblings: Sequence[Step], as_json: bool, find_run: FindRun | None
) -> Details:
    notices = [DetailsNotice("error", step.error)] if step.error else []
    notices += _failure(run) if step.id != run.failed_step and not step.error else []
    notices += _warnings(step.warnings)
    notices += (
        [DetailsNotice("info", step.delay[:1].upper() + step.delay[1:])] if step.delay else []
    )
    notices += [DetailsNotice("info", text)] if (text := shortcut_decision(run, step)) else []
    if step.is_pruned:
        notices.append(
            DetailsNotice("info", "It was discarded for a better answer. Its cost counts.")
        )
    if step.within and (outcome := planner.why_not_run(run, step.id)):
        notices.append(DetailsNotice("info", outcome))
    elif step.status == "skipped":
        notices.append(
            DetailsNotice("info", "The edges that it needs were not taken, so it did not run.")
        )
    if step.writes_in_doubt and not step.questions and step.status != "failed":
        notices.append(DetailsNotice("warning", f"{IN_DOUBT} It is not sent again unasked."))
    notices += [DetailsNotice("info", text, id) for text, id in guesses.remarks(run, step)]
    if step.provenance:
        age = ago(timedelta(seconds=(step.reused_from and step.reused_from.age) or 0))
        notices.append(DetailsNotice("info", PROVENANCES[step.provenance].format(age=age)))
    seconds = (run.seconds if step.end is None else step.end) - step.start
    inside = run.inside(step) if step.holds_steps else []
    guessed = [each for each in run.guesses.values() if StepId(each.id).is_inside(step.id)]
    usage = sum((each.usage for each in (*inside, *guessed)), step.usage)
    facts = [] if step.status == "skipped" else _facts(seconds, usage)
    facts += planner.split_costs(inside) if step.inner else []
    facts += [("Saved by a guess", duration(step.head_start))] if step.head_start else []
    facts += [("Left by", step.port)] if step.port and step.port != NEXT else []
    title, label = run.title_of(step), run.label_of(step)
    return Details(
        title=title,
        subtitle="" if label == title else label,
        step=step.id,
        mark=mark_of(step.status),
        facts=facts,
        notices=notices,
        choices=[] if step.part else _choices(run, step, siblings),
        sections=[Section("Step", [json_block(step_report(step))])]
        if as_json
        else _step_sections(run, step, _original(step, find_run)),
        can_fork=step.status != "skipped" and not step.part and not isinstance(run.extent, Alone),
        can_test=not (step.part or step.within),
    )


def _of_guess(run: Run, guess: Guess, as_json: bool) -> Details:
    seconds = max((run.seconds if c.end is None else c.end for c in guess.calls), default=0)
    calls = [_of_call(run, call, "Early call", call is guess.calls[-1]) for call in guess.calls]
    decider = guess.by if guess.by in run.steps else ""
    return Details(
        title=run.title_of(guess),
        subtitle="A guess",
        step=guess.id,
        mark=mark_of_guess(guess),
        facts=_facts(max(seconds - guess.start, 0), guess.usage),
        notices=[DetailsNotice("info", guesses.explained(guess), decider)],
        sections=[Section("Guess", [json_block(guess_report(guess))])] if as_json else calls,
    )


def _original(step: Step, find_run: FindRun | None) -> tuple[Run, Step] | None:
    """The step of another run whose result this one reuses, unless that run has been deleted."""
    source = step.reused_from
    if find_run and source and source.kind != "edit" and source.run and source.step:
        with suppress(NotFound):
            run = find_run(source.run)
            return (run, run.steps[source.step]) if source.step in run.steps else None
    return None


def _step_sections(run: Run, step: Step, original: tuple[Run, Step] | None) -> list[Section]:
    """Its output, then each attempt with its calls, then the values that it read."""
    output = worth_showing(step)
    from_model = any(each.calls for each in (step, *run.inside(step)))
    sections = [Section("Output", result_blocks(output, from_model=from_model))] if output else []
    if decision := step.decision:
        view = blocks_of(planner.describe_decision(decision))
        sections = [Section("Decision", view, planner.heading(decision))]
    if step.inner and (decisions := planner.decisions_in(run, step)):
        sections.append(Section("Decisions", blocks_of(decisions)))
    worked_in, worker = original or (run, step)
    sections += _work_sections(worked_in, worker)
    # An edited node reads other values than those that its old result came from.
    if worker.reads and EDITED not in worker.warnings:
        blocks = _reads(run, step, worker.reads)
        sections.append(Section("Values read", blocks, is_open=not worker.calls))
    return sections


def _work_sections(run: Run, step: Step) -> list[Section]:
    """Its calls, by attempt, and its questions."""
    sections: list[Section] = []
    taken = [call for call in step.calls if not call.is_rate_limited]
    calls = taken[-MAX_SHOWN_CALLS:]
    if refused := [call.error or "" for call in step.calls if call.is_rate_limited]:
        note = f"{counted(len(refused), 'request')} turned away, at no cost"
        sections.append(Section("Rate limit", [value_block("", refused[-1])], note, is_open=False))
    if earlier := len(taken) - len(calls):
        sections.append(Section(f"{earlier} earlier calls", [], "See the JSON", is_open=False))
    for number, attempt in enumerate(step.attempts, 1):
        name = f"Attempt {number}" if len(step.attempts) > 1 else ""
        own = [call for call in calls if call.attempt == number]
        for call in own:
            title = " · ".join(filter(None, [name, call.key if len(own) > 1 else ""]))
            sections.append(_of_call(run, call, title or "Model call", call is calls[-1]))
        used = [call for call in step.tool_calls[-MAX_SHOWN_CALLS:] if call.attempt == number]
        sections += [_of_tool_call(run, step, call, name) for call in used]
        if name and attempt.error and not any(each[-1].error for each in (own, used) if each):
            sections.append(Section(name, [], mark=mark_of("failed"), error=attempt.error))
    for key, answer in step.answers.items():
        ask = step.asked[key]
        blocks = [value_block("Asked", ask.message)]
        if who := answerer(answer):
            blocks.append(value_block("Answered", who[:1].upper() + who[1:], "quiet"))
        if ask.form == "write":
            sections.append(Section("Question", blocks, WRITE_VERDICTS[answer.verdict]))
            continue
        if answer.verdict != "timed_out" and answer.value != ask.value and ask.value is not None:
            blocks.append(value_block("Before it was edited", ask.value, "quiet"))
        sections.append(Section("Question", blocks, verdict_in_words(answer)))
    return sections


def _reads(run: Run, step: Step, values: dict[str, Any]) -> list[Block]:
    blocks, makers = blocks_of(values), source_steps(run, step)
    for block in blocks:
        if maker := makers.get(re.split(r"\W", block.label)[0]):
            block.maker, block.maker_title = maker.id, run.title_of(maker)
    return blocks


def _of_call(run: Run, call: Call, title: str, is_last: bool) -> Section:
    took = duration((run.seconds if call.end is None else call.end) - call.start)
    note = " · ".join(
        [call.request.model, RECORDED if call.is_from_recording else took, *spending(call.usage)]
    )
    blocks = blocks_of_call(call)
    return Section(title, blocks, note, mark_of(call.status), is_last, call.error or "")


def _of_tool_call(run: Run, step: Step, call: ToolCall, attempt: str) -> Section:
    view = tool_call_view(call, step)
    blocks = [code_block(label, value) for label, value in view.filled.items()]
    took = duration((run.seconds if call.end is None else call.end) - call.start)
    outcome = "in doubt" if call.is_in_doubt else "not sent" if call.effect == "rehearsed" else ""
    recorded = RECORDED if call.is_from_recording else ""
    note = " · ".join(filter(None, [view.note, outcome, recorded or ("" if outcome else took)]))
    is_last = call is step.tool_calls[-1]
    error = "" if is_last and call.error == step.error else call.error or ""
    return Section(attempt or view.title, blocks, note, mark_of(call.status), is_last, error)


def _choices(run: Run, step: Step, siblings: Sequence[Step]) -> list[tuple[str, str]]:
    def label(each: Step) -> str:
        words = f"{each.place.capitalize()} · {STATUSES[each.status][0].lower()}"
        return words if each.parent == step.parent else f"{words} · {run.label_of(each)}"

    index = next(index for index, each in enumerate(siblings) if each is step)
    near = siblings[max(0, index - MAX_CHOICES // 2) :][:MAX_CHOICES]
    return [(each.id, label(each)) for each in near] if len(near) > 1 else []


def _failure(run: Run) -> list[DetailsNotice]:
    if not (text := run.titled_error):
        return []
    return [
        DetailsNotice("error" if run.status == "failed" else "warning", text, run.failed_step or "")
    ]


def _node_title(run: Run, node: str) -> str:
    """For a node that may have no step."""
    titles = (each.settings.get("title") for id, each, _ in run.template.walk() if id == node)
    return str(next(titles, None) or node)


def _warnings(warnings: Sequence[str]) -> list[DetailsNotice]:
    more = len(warnings) - MAX_SHOWN_WARNINGS
    texts = [*warnings[:MAX_SHOWN_WARNINGS], *([f"And {more:,} more."] if more > 0 else [])]
    return [DetailsNotice("warning", text) for text in texts]


def _facts(seconds: float, usage: Usage) -> list[tuple[str, str]]:
    facts = [("Time", duration(seconds))]
    facts += [("Calls", f"{usage.calls:,}")] if usage.calls else []
    facts += [("Tokens", f"{usage.tokens:,}"), ("Cost", cost(usage.usd))] if usage.tokens else []
    parts = {"Thinking tokens": usage.thinking_tokens, "Cached tokens": usage.cached_tokens}
    return facts + [(name, f"{tokens:,}") for name, tokens in parts.items() if tokens]


def _outputs_with_files(run: Run) -> dict[str, Any]:
    """As the output nodes gave them. In the run's own outputs, an image in text is a string."""
    steps = [step for step in run.steps.values() if not step.parent] if run.files else []
    outputs = (step.output for step in steps if run.node_of(step).kind == "output")
    given = {name: value for output in outputs for name, value in output.items()}
    return {k: value for k, value in given.items() if k in run.outputs and has_files(value)}
