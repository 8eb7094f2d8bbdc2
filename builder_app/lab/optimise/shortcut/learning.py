"""The use cases: learn a shortcut from past runs, and put it into a draft. No model is called."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from builder_app.dataclass import dataclass
from builder_app.knowledge.shortcuts.classifier import Classifier
from builder_app.knowledge.shortcuts.service import UNREADABLE
from builder_app.knowledge.shortcuts.texts import fixed_digest, text_key, text_of, varying_places
from builder_app.lab.datasets.run_cases import CaseTable
from builder_app.lab.datasets.service import Datasets
from builder_app.lab.experiments.adopt import as_tried
from builder_app.lab.experiments.design import Variant
from builder_app.lab.optimise.shared_edits import with_setting
from builder_app.lab.optimise.shortcut import threshold
from builder_app.lab.optimise.shortcut.cases import (
    Case,
    Split,
    are_few,
    cases_of,
    count_runs,
    split,
)
from builder_app.lab.optimise.shortcut.corrections import corrected
from builder_app.lab.optimise.shortcut.drift import count_since_drift
from builder_app.lab.optimise.shortcut.eligible import answer_type, has_few_answers, why_not
from builder_app.lab.optimise.shortcut.past_steps import (
    PastStep,
    PastSteps,
    past_runs,
    read_history,
)
from builder_app.lab.optimise.shortcut.result import (
    AnswerFigures,
    ShortcutRequest,
    ShortcutResult,
)
from builder_app.lazy_numpy import np
from builder_app.off_loop import calls_database
from builder_app.records.datasets import Table
from builder_app.template.analysis.overview import Analysis
from builder_app.template.expressions.expression import is_expression
from builder_app.template.files.shortcut_examples import ExampleSet
from builder_app.template.problems import Refusal
from builder_app.template.shortcuts import (
    SHORTCUT,
    Shortcut,
    ShortcutQuestion,
    question_of,
    shortcut_of,
    why_retired,
)
from builder_app.trace.payloads import Usage
from builder_app.values.json_text import to_text
from builder_app.values.messages import did_you_mean
from builder_app.values.wording import counted, percent, rate, some_of
from builder_app.workspace import Workspace

MAX_ALLOWED_LOSS = 0.5
LEAST_SAVING = 0.05


@calls_database
async def learn_shortcut(
    workspace: Workspace,
    draft: Variant,
    request: ShortcutRequest,
    on_progress: Callable[[str], None] = lambda words: None,
    test_cases: Table | None = None,
) -> ShortcutResult:
    """Stores the examples, and changes no workflow. No row of `test_cases` is learnt from."""
    if not 0 < request.allowed_loss <= MAX_ALLOWED_LOSS:
        raise Refusal(
            "The share of results that a shortcut may change is over 0 and at most "
            f"{MAX_ALLOWED_LOSS}, such as 0.05. No number of runs can prove that none will."
        )
    analysis = Analysis(as_tried(draft), workspace.catalogue)
    questions = _questions(analysis, request.node)
    runs = await asyncio.to_thread(past_runs, workspace, draft, request.sample, request.seed)
    on_progress(f"Reading {counted(len(runs), 'run')}")
    histories = await asyncio.to_thread(read_history, workspace, runs, questions)
    node, *others = _costliest_first(analysis, histories)
    result = ShortcutResult(
        node=node,
        runs=len(runs),
        allowed_loss=request.allowed_loss,
        other_nodes=others,
        used_runs=[run.id for run in runs],
    )
    reviewed = await asyncio.to_thread(Datasets(workspace).of_workflow, analysis.template, runs)
    learner = _Learner(workspace, analysis, request, questions[node], histories[node], result)
    await learner.learn(reviewed, test_cases, on_progress)
    result.left_out = dict(histories[node].left_out.most_common())
    return result


def adopt_shortcut(workspace: Workspace, workflow: str, result: ShortcutResult) -> None:
    """Changes only that setting of the draft as it is now. Before and after are versions."""
    node, catalogue = result.node, workspace.catalogue
    analysis = Analysis(workspace.workflows.get(workflow).template, catalogue)
    if not result.shortcut:
        raise Refusal(result.verdict)
    if node not in analysis.nodes:
        raise Refusal(f"The draft no longer has a node '{node}'.")
    template = with_setting(analysis, node, (SHORTCUT,), result.shortcut.model_dump())
    if reason := why_retired(Analysis(template, catalogue), node):
        raise Refusal(f"The shortcut no longer fits the draft. {reason}")
    draft = workspace.workflows.replace_draft(workflow, template, f"Before the shortcut for {node}")
    workspace.workflows.keep_as_version(draft, f"With the shortcut for {node}")


def _questions(analysis: Analysis, node: str | None) -> dict[str, ShortcutQuestion]:
    if node and node not in analysis.nodes:
        raise Refusal(f"There is no node '{node}'. {did_you_mean(node, analysis.nodes)}".strip())
    asking = {id: each for id in analysis.nodes if (each := question_of(analysis, id))}
    reasons = {id: why_not(analysis, id) for id in ([node] if node else asking)}
    if all(reasons.values()):
        none = "It takes a router by model, an llm node, or a vote that draws its own answers."
        raise Refusal(f"No shortcut can be learnt. {' '.join(reasons.values()) or none}")
    return {id: asking[id] for id, reason in reasons.items() if not reason}


def _costliest_first(analysis: Analysis, histories: dict[str, PastSteps]) -> list[str]:
    """Those whose answers are few. With none such, one node, whose result then says why."""

    def cost(id: str) -> tuple[bool, float, int]:
        spent = sum((step.usage for step in histories[id].steps), Usage())
        return bool(histories[id].steps), spent.usd or 0, spent.calls

    def is_few(id: str) -> bool:
        answers = {repr(step.values): step.answer for step in histories[id].steps}
        return has_few_answers(analysis, id) or (bool(answers) and are_few(answers.values()))

    ranked = sorted(histories, key=cost, reverse=True)
    return list(filter(is_few, ranked)) or ranked[:1]


@dataclass
class _Learner:
    """Fills in the result for one node."""

    workspace: Workspace
    analysis: Analysis
    request: ShortcutRequest
    question: ShortcutQuestion
    history: PastSteps
    result: ShortcutResult

    async def learn(
        self, reviewed: list[Table], test_cases: Table | None, on_progress: Callable[[str], None]
    ) -> None:
        result, model = self.result, self._model()
        steps = await asyncio.to_thread(self._usable_steps, model, reviewed)
        suitable = self._without(steps, lambda step: step.obstacle)
        varying = varying_places([step.values for step in suitable])
        cases = cases_of((step, text_of(step.values, varying)) for step in suitable)
        untested = self._without_test_cases(cases, test_cases)
        on_progress(f"Embedding {counted(len(untested), 'text')}")
        vectors = await self._vectors(untested)
        usable = [case for case in untested if id(case) in vectors]
        result.cases = len(usable)
        parts = split(usable, result.allowed_loss, self.request.seed)
        if obstacle := self._obstacle(usable, parts):
            result.verdict = obstacle
            return
        on_progress("Setting the threshold")
        least = await asyncio.to_thread(self._measure, parts, vectors)
        tested = _count_steps(cases) - _count_steps(untested)
        steady = (case for case in usable if not case.is_unsteady(result.allowed_loss))
        result.saved *= _count_steps(steady) / (len(steps) - tested)
        spent = sum((step.usage for step in steps), Usage())
        result.usd_per_call = spent.usd and spent.usd / sum(bool(step.models) for step in steps)
        if result.saved < LEAST_SAVING:
            result.verdict = (
                f"No shortcut: with at most {rate(result.allowed_loss)} of the results changed, "
                f"it would save {percent(result.saved)} of the calls. More runs, or a higher "
                "allowed loss, may help."
            )
            return
        examples = [case.example(result.allowed_loss) for case in parts.fitted]
        examples += [c.example(result.allowed_loss, is_kept_apart=True) for c in parts.remembered]
        result.corrections = sum(each.is_correction for each in examples)
        learnt = ExampleSet(
            embedding_model=self.request.embedding_model,
            varying=varying,
            fixed=fixed_digest(suitable[0].values, varying),
            size=len(examples),
            examples=examples,
        )
        self._finish(learnt, model, least)

    def _model(self) -> str:
        """The one that the node asks. Where each run chooses, the commonest."""
        own = str(self.analysis.nodes[self.result.node].node.settings.get("model") or "").strip()
        used = Counter(model for step in self.history.steps for model in step.models)
        if is_expression(own) and used:
            return used.most_common(1)[0][0]
        return own or self.workspace.model_for(self.analysis.template)

    def _usable_steps(self, model: str, reviewed: list[Table]) -> list[PastStep]:
        options = answer_type(self.analysis, self.result.node).options

        def reason_to_leave(step: PastStep) -> str:
            if step.is_correction or step.models == {model}:
                return ""
            if not step.models:
                return "A shortcut answered it."
            return f"It was answered by {some_of(sorted(step.models - {model}), 2)}, not {model}."

        steps = list(corrected(self.history.steps, reviewed, options))
        recent = count_since_drift(steps)
        # A correction still holds, but its run no longer stands for the traffic.
        kept = [replace(step, is_fair=False) for step in steps[recent:] if step.is_correction]
        if stale := len(steps) - recent - len(kept):
            self.history.left_out["It is from before the audits began to disagree."] += stale
        return self._without([*steps[:recent], *kept], reason_to_leave)

    def _without(
        self, steps: Iterable[PastStep], reason_to_leave: Callable[[PastStep], str]
    ) -> list[PastStep]:
        reasons = [(step, reason_to_leave(step)) for step in steps]
        self.history.left_out.update(reason for _, reason in reasons if reason)
        return [step for step, reason in reasons if not reason]

    def _without_test_cases(self, cases: list[Case], table: Table | None) -> list[Case]:
        if not table:
            return cases
        rows = CaseTable(table)
        cells = {text_key(cell) for row in table.rows.values() for cell in row.values()}

        def is_tested(step: PastStep, text: str) -> bool:
            # A table may have no column for an input, or spell a text in another way.
            parts = (text_key(part) for part in text.split("\n"))
            return all(part in cells for part in parts) or bool(rows.row_with(step.case.inputs))

        kept = [case for case in cases if not any(is_tested(*each) for each in case.steps)]
        self._note_left_out("It is a case of the test.", cases, kept)
        return kept

    async def _vectors(self, cases: Sequence[Case]) -> dict[int, np.ndarray]:
        """By the identity of each case whose text can be embedded."""
        texts = [(case.step.run, case.source[1]) for case in cases]
        vectors = await self.workspace.shortcuts.vectors(texts, self.request.embedding_model)
        found = {id(case): each for case, each in zip(cases, vectors, strict=True) if len(each)}
        self._note_left_out(UNREADABLE, cases, [case for case in cases if id(case) in found])
        return found

    def _note_left_out(self, reason: str, before: Sequence[Case], after: Sequence[Case]) -> None:
        if count := _count_steps(before) - _count_steps(after):
            self.history.left_out[reason] += count

    def _obstacle(self, cases: Sequence[Case], parts: Split) -> str:
        result, fewest = self.result, threshold.fewest_kept_apart(self.result.allowed_loss)
        is_open = not has_few_answers(self.analysis, result.node)
        is_judged = len(cases) >= threshold.FEWEST_CASES
        if is_open and is_judged and not are_few(case.step.answer for case in cases):
            return f"No shortcut: the answers of {result.node} are not one of a few."
        runs, fair = count_runs(cases), count_runs(case for case in cases if case.is_fair)
        if (lacking := max(2 * fewest - runs, fewest - fair)) > 0:
            result.needed = runs + lacking
            if runs < len(cases):
                result.advice.append("A run counts once, however often the node runs in it.")
            if not all(case.is_fair for case in cases):
                result.advice.append(
                    "Under a shortcut the model sees mostly hard cases, so only audited runs can "
                    "set a threshold. Raise its audit share, or remove it for a while."
                )
            if enough := threshold.least_allowed(min(runs // 2, fair)):
                result.advice.append(
                    f"These runs are enough if {percent(enough)} of the results may change."
                )
            return (
                f"Too few runs. To show that at most {rate(result.allowed_loss)} of the results "
                f"change, it needs {result.needed:,} with different texts, and has "
                f"{runs:,}. With more, it saves more."
            )
        if len(parts.fitted) < 2:
            return "No shortcut: too few runs are left to learn from, since most were rated bad."
        return ""

    def _measure(self, parts: Split, vectors: dict[int, np.ndarray]) -> float:
        """Fits the examples, tries them on the cases kept apart, and gives the threshold."""
        result, apart = self.result, parts.apart
        fitted, tried = (np.array([vectors[id(c)] for c in each]) for each in (parts.fitted, apart))
        classifier = Classifier([c.example(result.allowed_loss) for c in parts.fitted], fitted)
        answers, sureness = classifier.predict(tried)
        is_wrong = np.array([a != case.expected for a, case in zip(answers, apart, strict=True)])
        wrong = sureness[is_wrong].tolist()
        least = threshold.lowest_threshold(wrong, len(apart), result.allowed_loss)
        is_sure = sureness >= least
        result.examples, result.kept_apart = len(parts.fitted), len(apart)
        result.example_runs = [case.step.run for case in parts.fitted]
        result.kept_apart_runs = [case.step.run for case in apart]
        result.saved = float(is_sure.mean()) * (1 - result.audit)
        result.changed = float((is_sure & is_wrong).mean())
        names = np.array([to_text(case.expected) for case in apart], object)
        result.by_answer = [
            AnswerFigures(
                answer=name,
                cases=count,
                answered=int(is_sure[names == name].sum()),
                changed=int((is_sure & is_wrong)[names == name].sum()),
            )
            for name, count in Counter(names.tolist()).most_common()
        ]
        return least

    def _finish(self, learnt: ExampleSet, model: str, least: float) -> None:
        result = self.result
        result.is_learnt, result.threshold = True, least
        result.shortcut = Shortcut(
            examples=self.workspace.shortcuts.keep(learnt),
            learnt_for=self.question.digest,
            model=model,
            threshold=least,
            allowed_loss=result.allowed_loss,
            confidence=result.confidence,
            audit=result.audit,
        )
        setting = result.shortcut.model_dump()
        result.template = with_setting(self.analysis, result.node, (SHORTCUT,), setting)
        result.verdict = (
            f"A shortcut saves about {percent(result.saved)} of the calls of {result.node}. With "
            f"{percent(result.confidence)} confidence, at most {rate(result.allowed_loss)} of "
            "its results change, on traffic like these runs."
        )
        earlier = shortcut_of(self.analysis.nodes[result.node].node.settings)
        if earlier and earlier.audit != result.audit:  # It is often raised only to gather runs.
            result.advice.append(
                f"The share to audit goes from {rate(earlier.audit)} back to {rate(result.audit)}."
            )
        result.advice += [
            f"{each.changed} of the {each.cases} cases of '{each.answer}' would get another "
            "answer. If that one matters most, allow less loss."
            for each in result.by_answer
            if each.changed > max(each.cases / 3, 2)
        ]


def _count_steps(cases: Iterable[Case]) -> int:
    return sum(len(case.steps) for case in cases)
