"""Which node a shortcut is to be learnt for, and what learning found."""

from dataclasses import field, replace
from typing import Any

import reflex as rx

from builder_app import workspace
from builder_app.dataclass import dataclass
from builder_app.lab.optimise.shortcut.eligible import can_shortcut, has_few_answers
from builder_app.lab.optimise.shortcut.result import ShortcutRequest, ShortcutResult, facts
from builder_app.lab.optimise.suggestions import PERIOD
from builder_app.lab.service import Lab
from builder_app.off_loop import calls_database
from builder_app.template.analysis.overview import Analysis
from builder_app.template.problems import Refusal
from builder_app.template.shortcuts import shortcut_of
from builder_app.ui.backtest.setup.state import BacktestSetupState
from builder_app.ui.editor.state import undoable
from builder_app.ui.errors import without_flags
from builder_app.ui.lab.page_layout import LabState
from builder_app.ui.lab.setup.form import refusing_invalid
from builder_app.ui.template_diff import DiffView, changes
from builder_app.values.wording import percent, rate, rough_dollars

USUAL = ShortcutRequest.model_construct()
SHARES = (0.01, 0.02, 0.05, 0.1, 0.2)
LANGUAGES = {"local": "English", "local/multilingual": "Others, or several"}


@dataclass(frozen=True)
class ResultView:
    verdict: str = ""
    is_learnt: bool = False
    figures: list[tuple[str, str]] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)
    facts: list[tuple[str, str]] = field(default_factory=list)
    changes: DiffView = field(default_factory=DiffView)


class ShortcutState(LabState):
    nodes: rx.Field[list[tuple[str, str]]] = rx.field(default_factory=list)
    """The id and title of each that can take one."""
    node: rx.Field[str] = rx.field("")
    allowed: rx.Field[str] = rx.field("")
    shares: rx.Field[list[tuple[str, str]]] = rx.field(default_factory=list)
    embedder: rx.Field[str] = rx.field("")
    doing: rx.Field[str] = rx.field("")
    """Set while it learns."""
    is_adopted: rx.Field[bool] = rx.field(False)
    fault: rx.Field[str] = rx.field("")
    shown: rx.Field[ResultView] = rx.field(default_factory=ResultView)

    _result: ShortcutResult | None = None
    _subject: str = ""
    """The address and the draft's revision. A reconnection to the same finds the page as it was."""
    _asked: int = 0
    """Counts the requests, so that a slow one cannot replace a later one."""

    @rx.event
    def load(self) -> None:
        if not (saved := self._open()):
            return
        if (subject := f"{self.router.url} {saved.revision}") == self._subject:
            return
        analysis = Analysis(saved.template, workspace.current().catalogue)
        eligible = [id for id in analysis.nodes if can_shortcut(analysis, id)]
        eligible.sort(key=lambda id: not has_few_answers(analysis, id))
        self.nodes = [(id, analysis.nodes[id].title) for id in eligible]
        wanted = self.router.url.query_parameters.get("node", "")
        self.node = wanted if wanted in eligible else next(iter(eligible), "")
        present = shortcut_of(analysis.nodes[self.node].node.settings) if self.node else None
        self.allowed = str(allowed := (present or USUAL).allowed_loss)
        self.shares = [(str(each), f"At most {rate(each)}") for each in sorted({*SHARES, allowed})]
        self.embedder, self._subject = USUAL.embedding_model, subject
        self._forget()

    @rx.event
    def choose(self, name: str, value: str) -> None:
        """What was learnt with other choices must not be adopted for these."""
        if name in ("node", "allowed", "embedder"):
            setattr(self, name, str(value))
            self._forget()

    @rx.event(background=True)
    async def learn(self) -> None:
        async with self:
            if self.doing:
                return
            self._forget()
            asked, self.doing = self._asked, "Reading and comparing past runs"
            choices = self.workflow, self.node, self.allowed, self.embedder
        result, shown, fault = None, ResultView(), ""
        try:
            result, shown = await _learnt(*choices)
        except Refusal as refusal:
            fault = without_flags(refusal)
        finally:
            async with self:
                if asked == self._asked:
                    self._result, self.shown, self.fault, self.doing = result, shown, fault, ""

    @rx.event
    async def adopt(self, then_backtest: bool) -> list[Any]:
        from builder_app.lab.optimise.shortcut.learning import adopt_shortcut

        if self._result and not self.is_adopted:
            async with undoable(self, self.workflow):
                adopt_shortcut(workspace.current(), self.workflow, self._result)
            self.is_adopted, self._subject = True, ""
        if not self.is_adopted:
            return []
        adopted = rx.toast("The draft has the shortcut. Callers get it when you publish.")
        if then_backtest:
            return [adopted, BacktestSetupState.open(self.workflow)]
        return [rx.redirect(f"/w/{self.workflow}"), adopted]

    def _forget(self) -> None:
        self._result, self.shown, self.fault, self.doing = None, ResultView(), "", ""
        self.is_adopted = False
        self._asked += 1


@calls_database
async def _learnt(
    workflow: str, node: str, allowed: str, embedder: str
) -> tuple[ShortcutResult, ResultView]:
    from builder_app.lab.optimise.shortcut.learning import learn_shortcut  # Slow to import.

    space = workspace.current()
    with refusing_invalid():
        chosen = {"node": node, "allowed_loss": allowed, "embedding_model": embedder}
        request = ShortcutRequest.model_validate(chosen)
    result = await learn_shortcut(space, variant := Lab(space).variant(workflow), request)
    told = ResultView(result.verdict, advice=result.advice, facts=facts(result))
    if not result.template:
        return result, told
    used = space.monitor.nodes(workflow, PERIOD).get(node)
    monthly = used and result.usd_per_call and used.steps * result.saved * result.usd_per_call
    figures = [
        ("Calls saved", percent(result.saved)),
        *([("Saved a month, at this traffic", rough_dollars(monthly))] if monthly else []),
        ("Changed, in runs kept apart", rate(result.changed)),
        (f"At most, with {percent(result.confidence)} confidence", rate(result.allowed_loss)),
    ]
    difference = changes(variant.template, result.template, space.catalogue)
    return result, replace(told, is_learnt=True, figures=figures, changes=difference)
