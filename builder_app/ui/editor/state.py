"""The editor's view state. The draft itself stays on the server, and is saved at every edit."""

import random
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import reflex as rx
from reflex.event import EventCallback, EventSpec

from builder_app import workspace
from builder_app.dataclass import dataclass
from builder_app.knowledge.encoders import EMBEDDERS, RERANKERS
from builder_app.template.edits.fixes import fix_for
from builder_app.template.edits.operations import Disconnect, RenameKey, RenameNode, SetSetting
from builder_app.template.edits.renaming import renamed_node
from builder_app.template.files.read_write import write_text
from builder_app.template.problems import Refusal
from builder_app.template.schema import trigger_card
from builder_app.ui.chat.state import ChatState
from builder_app.ui.editor.clipboard import cut_out
from builder_app.ui.editor.forms.changes import ControlChange
from builder_app.ui.editor.forms.controls import OfferedFix, offered_fixes
from builder_app.ui.editor.forms.setting_edits import edits_for_change, edits_for_fix
from builder_app.ui.editor.gestures import GESTURE, DeleteGesture, Extract, Selection, WireGesture
from builder_app.ui.editor.inspector_model import Inspection, inspect, inspect_trigger
from builder_app.ui.editor.palette import offers_of
from builder_app.ui.editor.pasted_curl import curl_edits, is_curl_paste
from builder_app.ui.editor.yaml.listing import YamlListing, listing
from builder_app.ui.graph_data import (
    CanvasFocus,
    Offer,
    Picture,
    empty_picture,
    picture,
)
from builder_app.ui.page_path import last_part
from builder_app.ui.run import RunState
from builder_app.ui.run.watch_state import run_to_show
from builder_app.workspace.forks.apply_to_draft import edits_to_keep
from builder_app.workspace.models.uses import find_unsent
from builder_app.workspace.workflows.draft import Draft

MAX_LISTED_PROBLEMS = 50
WAS_BEHIND = "Nothing was run, because the workflow had been changed elsewhere. It is shown now."
Events = list[EventSpec | EventCallback]


@dataclass
class ProblemRow:
    """A problem, as the workflow's list shows it."""

    node: str
    """Or a trigger's card."""
    name: str
    text: str
    severity: str
    fixes: list[OfferedFix]


class EditorState(rx.State):
    workflow: rx.Field[str] = rx.field("")
    missing: rx.Field[str] = rx.field("")
    """Why the workflow cannot be opened."""
    copied_from: rx.Field[str] = rx.field("")
    revision: rx.Field[int] = rx.field(0)
    name: rx.Field[str] = rx.field("")
    picture: rx.Field[Picture] = rx.field(default_factory=empty_picture)
    is_empty: rx.Field[bool] = rx.field(False)
    has_triggers: rx.Field[bool] = rx.field(False)
    focus: rx.Field[CanvasFocus] = rx.field(default_factory=lambda: CanvasFocus(nodes=[], serial=0))
    problems: rx.Field[list[ProblemRow]] = rx.field(default_factory=list)
    errors: rx.Field[int] = rx.field(0)
    warnings: rx.Field[int] = rx.field(0)
    inspection: rx.Field[Inspection] = rx.field(default_factory=Inspection)
    selected_count: rx.Field[int] = rx.field(0)
    tab: rx.Field[str] = rx.field("")
    """Of the inspector, "yaml" or "workbench". Empty while the canvas has the whole window."""
    listing: rx.Field[YamlListing] = rx.field(default_factory=YamlListing)
    """Kept up only while `tab` is "yaml"."""
    is_unreadable: rx.Field[bool] = rx.field(False)
    dependencies: rx.Field[str] = rx.field("")
    """Changes with the default model, the sub-workflows and the pins."""
    form_key: rx.Field[int] = rx.field(0)
    """Changes when another node is shown, but not when the one that is shown is renamed."""
    refusals: rx.Field[int] = rx.field(0)
    """Counts up to put a field right: its text was refused, or has been changed elsewhere."""
    offers: rx.Field[list[Offer]] = rx.field(default_factory=list)
    suggestions: rx.Field[dict[str, list[str]]] = rx.field(default_factory=dict)
    """What a text field offers, by its widget."""
    samples: rx.Field[dict[str, str]] = rx.field(default_factory=dict)
    """The JSON that is typed to make a schema from, by its address. It outlasts its form."""
    models_cue: rx.Field[str] = rx.field("")
    """Changes with the nodes' models and their settings, which sets off `try_settings`."""

    _draft: Draft | None = None
    _selected: tuple[str, ...] = ()
    _raw: frozenset[str] = frozenset()
    _events: dict[str, Any] = {}
    """The last that each trigger caught, for its completions."""
    _renamed: tuple[str, str] = ("", "")
    """The old and the new id of the node that was renamed last."""

    @rx.event
    def load(self) -> Events:
        """Also runs at every reconnection."""
        id = self._asked_for()
        return [RunState.attach(id)] if self._open(id) else []

    def _open(self, id: str) -> bool:
        """Shows the workflow as it is saved now. False if there is none."""
        current = workspace.current()
        try:
            if self._draft and self._draft.id == id:
                self.refusals += self._draft.reload()
            else:
                is_first = not self._draft
                self._draft, self.samples, self._events = Draft(current, id), {}, {}
                self._focus([])
                self.focus["isUnknown"] = is_first
                self._join_run(id)
                self._select_linked_trigger()
        except Refusal as refusal:
            self._draft, self.workflow, self.missing = None, "", str(refusal)
            return False
        self.missing = ""
        # For the same workflow too, since a connection that was set up meanwhile brings its own.
        self.offers = offers_of(current)
        self.suggestions = {
            "base": current.knowledge.names(),
            "embedder": list(EMBEDDERS),
            "reranker": list(RERANKERS),
        }
        self.dependencies = self._draft.dependencies()
        current.workflows.drop_needless_samples(id, self._draft.analysis)
        self._refresh(self._draft)
        return True

    @rx.event
    def join_run(self) -> None:
        """For a reload, which `load` cannot tell from a reconnection."""
        self._join_run(self._asked_for())
        self._select_linked_trigger()

    @rx.event(background=True)
    async def try_settings(self) -> None:
        """In the background, since it may wait for litellm's import or for a model's server."""
        async with self:
            cue, uses = self.models_cue, self._draft.model_uses if self._draft else []
        unsent = await find_unsent(workspace.current().models, uses)
        async with self:
            if cue == self.models_cue and (draft := self._draft) and draft.warn_of_unsent(unsent):
                self._refresh(draft)

    @rx.event
    def gesture(self, reported: dict[str, Any]) -> Events:
        return self._edit(GESTURE.validate_python(reported).perform)

    @rx.event
    def change(self, address: str, action: str, text: str) -> Events:
        change = ControlChange.at(address, action, text)
        old, new = self._renamed
        # Text that was typed before the page heard of a rename still has the old id.
        if change.node == old and self._draft and old not in self._draft.template.cards():
            change = change.model_copy(update={"node": new})
        if self._draft and is_curl_paste(self._draft.analysis, change):
            self.refusals += 1  # The field holds the whole command, and still has the focus.
            return self._edit(lambda draft: draft.edit(curl_edits(draft.analysis, change)))
        group = address if action == "set" else None
        if group:
            # Or a field would turn into a form under the cursor, as soon as its text fitted one.
            self._raw |= {address}
        return self._edit(
            lambda draft: draft.edit(edits_for_change(draft, change), undo_group=group)
        )

    @rx.event
    def type_sample(self, address: str, text: str) -> None:
        self.samples[str(address)] = str(text)

    @rx.event
    def use_sample(self, address: str) -> Events:
        change = ControlChange.at(address, "sample", self.samples.get(address, ""))
        return self._edit(lambda draft: draft.edit(edits_for_change(draft, change)))

    @rx.event
    def fix(self, problem: str) -> Events:
        self.refusals += 1  # The field may still have the focus.
        return self._edit(lambda draft: draft.edit(edits_for_fix(draft, str(problem))))

    @rx.event
    def rename_workflow(self, _address: str, name: str) -> Events:
        edit = SetSetting(node=None, path=("name",), value=name.strip() or "Untitled")
        self.refusals += 1
        return self._edit(lambda draft: draft.edit([edit]))

    @rx.event
    def rename_node(self, id: str, name: str) -> Events:
        trigger = self._draft and self._draft.template.trigger_cards().get(id)
        edit = (
            RenameKey(node=None, path=("triggers", trigger), to=name.strip())
            if trigger
            else RenameNode(id=id, to=name.strip())
        )
        return self._edit(lambda draft: draft.edit([edit]))

    @rx.event
    def connect(self, port: str, target: str) -> Events:
        wire = WireGesture(type="wire", source=self.inspection.node, port=port, target=target)
        return self._edit(wire.perform)

    @rx.event
    def disconnect(self, edge: str) -> Events:
        return self._edit(lambda draft: draft.edit([Disconnect(edge=edge)]))

    @rx.event
    def delete_selected(self) -> Events:
        return self._edit(DeleteGesture(type="delete", nodes=list(self._selected)).perform)

    @rx.event
    def keep_fork(self, run: str) -> Events:
        fork = workspace.current().runs.get(str(run))
        return self._edit(lambda draft: draft.edit(edits_to_keep(fork, draft.template)))

    @rx.event
    def extract_selected(self, form: dict[str, Any]) -> Events:
        name = str(form.get("name", ""))
        return self._edit(Extract(type="extract", nodes=list(self._selected), name=name).perform)

    @rx.event
    def select(self, ids: list) -> Events:
        before, self._selected = self._selected, tuple(map(str, ids))
        # For a canvas that is drawn anew, as after a reload or beside the YAML.
        self.focus["nodes"] = list(self._selected)
        self._inspect()
        if self.tab in ("", "settings") and self._selected != before:
            self.tab = "settings" if self.selected_count else ""
        return [RunState.select_node(self.inspection.node)]

    @rx.event
    def go_to(self, node: str) -> Events:
        """Selects a node, or none, and shows its settings."""
        self._focus([str(node)] if node else [])
        self._inspect()
        self.tab = "settings"
        return [RunState.show_view("template")]

    @rx.event
    def select_step(self, step: str) -> Events:
        self.tab = "run"
        return [RunState.select_step(step), EditorState.follow_step]

    @rx.event
    async def follow_step(self) -> None:
        """Selects the card of the step that was picked."""
        self._focus(list((await self.get_state(RunState)).focused_cards["nodes"]))
        self._inspect()
        self.tab = "run"

    @rx.event
    def show_tab(self, tab: str) -> None:
        self.tab = str(tab)

    @rx.event
    def close_inspector(self) -> None:
        """The selection goes too, so that a click on the same card opens it again."""
        self._focus([])
        self._inspect()

    @rx.event
    def switch_view(self, address: str) -> None:
        self._raw ^= {str(address)}
        self._inspect()

    @rx.event
    def copy_nodes(self, ids: list) -> Events:
        if not self._draft:
            return []
        return [rx.set_clipboard(write_text(cut_out(self._draft.analysis, set(map(str, ids)))))]

    @rx.event
    def run(self) -> Events:
        """Goes through this state so that it comes after any edit that is still on its way."""
        return self._run(RunState.ask(self.workflow))

    @rx.event
    def run_with_event(self) -> Events:
        return self._run(RunState.ask_with_event(self.workflow, self.inspection.trigger))

    def _run(self, ask: EventSpec | EventCallback) -> Events:
        if refused := self._refuse_if_behind():
            return refused
        self._ensure_readable()
        if self._draft and self._draft.can_run():
            self._focus([])
            self._inspect()
            self.tab = "run"
        return [ask]

    @rx.event
    def send_message(self, message: str) -> Events:
        return self._refuse_if_behind() or [ChatState.send(message)]

    def _refuse_if_behind(self) -> Events:
        """Runs use the saved draft, so a tab that shows an older one must not start any."""
        if not (self._draft and self._draft.is_behind()):
            return []
        is_there = self._open(self._draft.id)
        return [rx.toast.warning(WAS_BEHIND if is_there else self.missing, id="behind")]

    def _join_run(self, workflow: str) -> None:
        """Whoever arrives during a run wants to see it, unless a link brought them for a test.

        A release's runs do not count, since a workflow in use nearly always has one going.
        """
        run = run_to_show(workflow)
        is_own = run and not (run.release or run.trigger)
        is_going = run and is_own and run.status in ("running", "waiting")
        if is_going and not self.is_unreadable and "test" not in self.router.url.query_parameters:
            self.tab = "run"

    def _select_linked_trigger(self) -> None:
        if trigger := self.router.url.query_parameters.get("trigger"):
            self._focus([trigger_card(trigger)])
            self._inspect()

    def _offer_event(self, workflow: str, trigger: str, event: Any) -> None:
        if workflow == self.workflow and self._events.get(trigger) != event:
            self._events = {**self._events, trigger: event}
            self._inspect()

    def _asked_for(self) -> str:
        return last_part(self.router.url.path)

    def _ensure_readable(self) -> None:
        if self._draft:
            self._draft.saved.ensure_readable()

    def _edit(self, perform: Callable[[Draft], Selection]) -> Events:
        if not (draft := self._draft):
            return []
        before = draft.template
        try:
            selection = perform(draft)
        except Refusal as refusal:
            self.refusals += 1
            return [rx.toast.error(str(refusal))]
        if selection is None and (renamed := renamed_node(before, draft.template)):
            self._renamed = renamed
            selection = [renamed[1]] if self._selected == renamed[:1] else None
        if selection is not None:
            tab = self.tab
            self._focus(selection)
            self.tab = tab if tab in ("yaml", "workbench") else self.tab
        is_copy = draft.id != self.workflow
        self._refresh(draft)
        return [rx.redirect(f"/w/{draft.id}", replace=True)] if is_copy else []

    def _focus(self, nodes: list[str]) -> None:
        self._selected, self.tab = tuple(nodes), "settings" if nodes else ""
        # A count would start again with the server, at a number that the page may have.
        self.focus = {"nodes": nodes, "serial": random.getrandbits(48)}

    def _refresh(self, draft: Draft) -> None:
        self.workflow, self.copied_from = draft.id, draft.copied_from or ""
        self.revision = draft.revision
        self.name, self.is_empty = draft.template.name, not draft.template.nodes
        self.has_triggers = bool(draft.template.triggers)
        self.is_unreadable = draft.saved.unreadable is not None
        if self.is_unreadable or self.tab == "yaml":
            self.tab, self.listing = "yaml", listing(draft)
        probes = frozenset(probe for use in draft.model_uses for probe in use.probes)
        self.models_cue = f"{draft.id}/{hash(probes)}"
        model = draft.workspace.model_for(draft.template)
        why_unusable = draft.workspace.shortcuts.why_unusable
        self.picture = picture(draft.analysis, draft.problems, model, why_unusable)
        problems = [] if self.is_empty else draft.problems
        self.errors = sum(problem.severity == "error" for problem in problems)
        self.warnings = len(problems) - self.errors
        find_fix = partial(fix_for, draft.analysis)
        self.problems = [
            ProblemRow(
                each.card or "",
                each.node or each.trigger or "",
                each.text,
                each.severity,
                offered_fixes([each], find_fix),
            )
            for each in problems[:MAX_LISTED_PROBLEMS]
        ]
        self._inspect()

    def _inspect(self) -> None:
        if draft := self._draft:
            cards = draft.template.cards()
            present = [id for id in self._selected if id in cards]
            self.selected_count = len(present)
            before = self.inspection.card
            only = present[0] if len(present) == 1 else None
            if trigger := draft.template.trigger_cards().get(only or ""):
                event = self.get_value("_events").get(trigger)  # A file in a proxy is not known.
                self.inspection = inspect_trigger(draft, trigger, self._raw, event)
            else:
                self.inspection = inspect(draft, only, self._raw)
            is_renamed = (before, self.inspection.card) == self._renamed
            if before != self.inspection.card and (before in cards or not is_renamed):
                self.form_key += 1


@asynccontextmanager
async def undoable(page: rx.State, workflow: str) -> AsyncIterator[None]:
    """For another page that replaces a draft. The editor undoes only what it has held."""
    editor = await page.get_state(EditorState)
    editor._open(workflow)
    yield
    editor._open(workflow)  # Or until its page has loaded, it would show and edit the old draft.
