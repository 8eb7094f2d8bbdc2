"""Setting up one connection. What is typed stays in the browser's fields until it is saved."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import reflex as rx
from reflex.event import EventSpec

from builder_app import workspace
from builder_app.connections import connection_kind, connection_kinds
from builder_app.connections.base import Connection
from builder_app.dataclass import dataclass
from builder_app.template.problems import Refusal
from builder_app.ui.connections.fields import FormField, form_fields, submitted
from builder_app.ui.connections.rows import ConnectionRow, connection_row, setup_address
from builder_app.ui.settings.state import SettingsNotice
from builder_app.ui.widgets.confirm_delete import Removal
from builder_app.workspace.connections.settings import InvalidConnection, kind_called
from builder_app.workspace.connections.typed_settings import read_settings
from builder_app.workspace.workflows.new_connection import choose_new_connection
from builder_app.workspace.workflows.usages import users_of_connection, users_of_connections


@dataclass
class KindChoice:
    name: str
    label: str
    icon: str
    about: str


class ConnectionFormState(rx.State):
    is_loaded: rx.Field[bool] = rx.field(False)
    name: rx.Field[str] = rx.field("")
    """Until it is saved, the one that the link suggested."""
    kind: rx.Field[str] = rx.field("")
    is_saved: rx.Field[bool] = rx.field(False)
    kinds: rx.Field[list[KindChoice]] = rx.field(default_factory=list)
    row: rx.Field[ConnectionRow] = rx.field(default_factory=ConnectionRow)
    settings: rx.Field[list[FormField]] = rx.field(default_factory=list)
    advanced: rx.Field[list[FormField]] = rx.field(default_factory=list)
    is_advanced_open: rx.Field[bool] = rx.field(False)
    name_fault: rx.Field[str] = rx.field("")
    notice: rx.Field[SettingsNotice] = rx.field(default_factory=SettingsNotice)
    revision: rx.Field[str] = rx.field("")
    redraws: rx.Field[int] = rx.field(0)
    """Counts up to put the fields back to their values, which empties those of credentials."""
    workflow_link: rx.Field[str] = rx.field("")
    """That of the workflow whose problem led here."""
    removal: rx.Field[Removal] = rx.field(default_factory=Removal)

    _unsaved: dict[str, Any] = {}
    """What was chosen in menus, or filled in by a panel."""
    _until_saved: dict[str, str] = {}
    """What a panel was given before there was a connection to give it to."""

    @rx.event
    def load(self) -> None:
        """Also runs at each reconnection, and after the first save, and then disturbs nothing."""
        query = self.router.url.query_parameters
        if not (self.is_loaded and self.name == query.get("name", "")):
            self.name, self._unsaved, self.notice = query.get("name", ""), {}, SettingsNotice()
            self.workflow_link, self._until_saved = "", {}
            self._offer_kinds(query.get("kind", ""), query.get("tool", ""))
        if id := query.get("workflow"):  # The return from a sign-in names none, and keeps it.
            self.workflow_link = f"/w/{quote(id, safe='')}"
        self._show()
        self.is_loaded = True

    @rx.event
    def leave(self) -> None:
        self.is_loaded, self.is_advanced_open, self.removal = False, False, Removal()

    @rx.event
    def choose_kind(self, kind: str) -> None:
        if not self.is_saved:
            self.kind, self._unsaved = kind_called(str(kind)).name, {}
            self.notice, self._until_saved = SettingsNotice(), {}
            self._show()

    @rx.event
    def choose(self, setting: str, option: str) -> None:
        self._unsaved = self._unsaved | read_settings(self._kind(), {str(setting): str(option)})
        self._show_fields()

    @rx.event
    def toggle_advanced(self) -> None:
        self.is_advanced_open = not self.is_advanced_open

    @rx.event
    def save(self, form: dict[str, Any]) -> list[Any]:
        connections, was_saved = workspace.current().connections, self.is_saved
        try:
            given = submitted(self._kind(), form)
            if was_saved:
                connections.change(self.name, given)
            else:
                name = str(form.get("name", "")).strip()
                asked_for = self.name
                self.name = connections.add(name, self.kind, self._unsaved | given).name
                self._choose_in_workflow(asked_for)
        except InvalidConnection as invalid:
            self._show_faults(invalid.faults)
            return []
        self._unsaved, self.redraws = {}, self.redraws + 1
        needs_sign_in = connections.summary(self.name).needs_sign_in
        self.notice = SettingsNotice(tone="busy", text="Saved. Testing…")
        if needs_sign_in:
            self.notice = SettingsNotice(text="Saved. Now sign in, at the top of this page.")
        self._show()
        query = {**self.router.url.query_parameters, "name": self.name}
        moved = [] if was_saved else [rx.redirect(setup_address(**query), replace=True)]
        return moved if needs_sign_in else [*moved, ConnectionFormState.test]

    @rx.event(background=True)
    async def test(self) -> None:
        async with self:
            name, revision = self.name, self.revision
        try:
            tested = await workspace.current().connections.test(name)
            outcome = SettingsNotice(text=f"Saved, and it works. {tested.summary}")
        except Refusal as refusal:
            outcome = SettingsNotice(tone="bad", text=f"Saved, but its test failed. {refusal}")
        async with self:
            if (self.name, self.revision) == (name, revision):
                self.notice = outcome
                self._show()

    @rx.event
    async def ask_to_remove(self) -> None:
        users = await asyncio.to_thread(users_of_connection, workspace.current(), self.name)
        self.removal = Removal(self.name, f"Remove the connection {self.name}?", users)

    @rx.event
    def close_removal(self) -> None:
        self.removal = Removal()

    @rx.event
    def remove(self, name: str) -> EventSpec:
        workspace.current().connections.remove(str(name))
        return rx.redirect("/connections")

    def _choose_in_workflow(self, asked_for: str) -> None:
        """A draft that is gone or cannot be edited does not make the saving fail."""
        if workflow := self.router.url.query_parameters.get("workflow"):
            with suppress(Refusal):
                choose_new_connection(workspace.current(), workflow, self.name, missing=asked_for)

    def _kind(self) -> type[Connection]:
        return kind_called(self.kind)

    def _fill(self, values: Mapping[str, Any]) -> None:
        """Puts these in the form's fields, unsaved."""
        self._unsaved = self._unsaved | dict(values)
        self._show_fields()

    def _offer_kinds(self, asked: str, tool: str) -> None:
        """With a tool, only those that have it. One that is made for it alone is chosen."""
        kinds = sorted(connection_kinds().values(), key=lambda kind: kind.label)
        suitable = [kind for kind in kinds if tool in kind.tools] or kinds
        self.kinds = [KindChoice(k.name, k.label, k.icon, k.about()) for k in suitable]
        likely = [kind for kind in suitable if kind.name == asked]
        likely = likely or [kind for kind in suitable if kind.tools == (tool,)] or suitable
        self.kind = likely[0].name if len(likely) == 1 else ""

    def _show(self) -> None:
        """As the connection is saved now."""
        space = workspace.current()
        summary = space.connections.summaries().get(self.name)
        self.is_saved, self.revision = bool(summary), summary.revision if summary else ""
        if summary:
            users = users_of_connections(space).get(self.name, [])
            self.kind, self.row = summary.kind, connection_row(summary, users, is_for_admin=True)
            if not self.notice.text and summary.state in ("failing", "broken"):
                self.notice = SettingsNotice(tone="bad", text=summary.detail)
        self._show_fields()

    def _show_fields(self, faults: Mapping[str, str] | None = None) -> None:
        summary = workspace.current().connections.summary(self.name) if self.is_saved else None
        values = (summary.settings if summary else {}) | self._unsaved
        saved, kind = summary.credentials if summary else [], connection_kind(self.kind)
        given = {name: value for name, value in values.items() if value is not None}
        fields = form_fields(kind, given, saved, faults or {}) if kind else []
        self.settings = [each for each in fields if not each.is_advanced]
        self.advanced = [each for each in fields if each.is_advanced]
        self.name_fault = (faults or {}).get("name", "")

    def _show_faults(self, faults: Mapping[str, str]) -> None:
        self._show_fields(faults)
        self.is_advanced_open |= any(each.fault for each in self.advanced)
        shown = {"name", *(each.name for each in (*self.settings, *self.advanced) if each.is_shown)}
        others = (text for name, text in faults.items() if name not in shown)
        self.notice = SettingsNotice(tone="bad", text=" ".join(["Not saved.", *others]))
