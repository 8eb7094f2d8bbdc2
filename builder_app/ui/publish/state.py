"""What the Publish tab shows. Every action is saved at once, and the tab is then read afresh."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import reflex as rx
from reflex.event import EventSpec

from builder_app import workspace
from builder_app.records.triggers import RemovesTriggers
from builder_app.template.problems import Refusal
from builder_app.ui.current_user import CurrentUser
from builder_app.ui.page_path import workflow_in
from builder_app.ui.publish import forms
from builder_app.ui.publish.view_model import PublishView, publish_view
from builder_app.workspace.publishing import Publishing

T = TypeVar("T")


class PublishState(rx.State):
    workflow: rx.Field[str] = rx.field("")
    title: rx.Field[str] = rx.field("")
    missing: rx.Field[str] = rx.field("")
    view: rx.Field[PublishView] = rx.field(default_factory=PublishView)
    new_key: rx.Field[str] = rx.field("")
    place: rx.Field[str] = rx.field("")
    """The part of the page that was last acted on."""
    fault: rx.Field[str] = rx.field("")
    removing: rx.Field[list[str]] = rx.field(default_factory=list)
    """The live triggers that a release would remove, while that waits to be confirmed."""

    _coming: int = 0
    """That release, or 0 for the draft."""

    @rx.event
    async def load(self) -> None:
        self.reset()  # `leave` is not heard on a reload, and a key is shown only once.
        id = workflow_in(self.router.url.path)
        try:
            draft = await asyncio.to_thread(workspace.current().workflows.get, id)
        except Refusal as refusal:
            self.missing = str(refusal)
            return
        await self._read(draft.id)
        self.workflow, self.title = draft.id, draft.template.name

    @rx.event
    def leave(self) -> None:
        self.reset()

    @rx.event
    async def publish(self) -> None:
        await self._change_release(0)

    @rx.event
    async def serve(self, release: int) -> None:
        await self._change_release(int(release))

    @rx.event
    async def share_draft(self, form: dict[str, Any]) -> None:
        await self._act("share", forms.share_draft, form)

    @rx.event
    async def change_share(self, form: dict[str, Any]) -> None:
        await self._act("candidate", forms.change_share, self.view.candidate, form)

    @rx.event
    async def withdraw_candidate(self) -> None:
        await self._act("release", _publishing().releases.withdraw_candidate)

    @rx.event
    async def confirm_removal(self) -> None:
        if self.removing:
            await self._change_release(self._coming, list(self.removing))

    @rx.event
    def keep_triggers(self) -> None:
        self.removing = []

    @rx.event
    async def withdraw(self) -> None:
        await self._act("release", _publishing().releases.withdraw)

    @rx.event
    async def rename(self, form: dict[str, Any]) -> None:
        await self._act("name", _publishing().releases.rename, str(form.get("name", "")))

    @rx.event
    async def save_inputs(self, form: dict[str, Any]) -> None:
        await self._act("inputs", forms.save_inputs, form)

    @rx.event
    async def create_key(self, form: dict[str, Any]) -> None:
        if form.get("last_key", "") != self.new_key:
            return  # Sent again before the key that it made was shown.
        creator = (await self.get_state(CurrentUser)).email
        self.new_key = await self._act("keys", forms.create_key, form, creator) or self.new_key

    @rx.event
    async def revoke_key(self, id: str) -> EventSpec:
        await self._act("keys", lambda _: _publishing().keys.revoke(str(id)))
        self.new_key = ""
        return rx.toast("The key has been revoked")

    @rx.event
    async def choose_page(self, kind: str) -> None:
        releases = _publishing().releases
        if kind in ("form", "chat"):
            await self._act("page", releases.open_page, is_chat=kind == "chat")
        else:
            await self._act("page", releases.pause_page)

    @rx.event
    async def replace_link(self) -> None:
        is_chat = self.view.page_kind == "chat"
        await self._act("page", _publishing().releases.open_page, is_chat=is_chat, is_link_new=True)

    @rx.event
    async def save_limits(self, form: dict[str, Any]) -> None:
        await self._act("limits", forms.save_limits, form)

    async def _change_release(self, release: int, removing: Sequence[str] = ()) -> None:
        self._coming, self.removing = release, []
        self.removing = await self._act("release", _make_live, release, removing) or []

    async def _act(
        self, place: str, action: Callable[..., T], *arguments: Any, **options: Any
    ) -> T | None:
        """`action` takes the workflow first. A refusal is shown beside what was acted on."""
        result, fault = None, ""
        try:
            result = await asyncio.to_thread(action, self.workflow, *arguments, **options)
        except Refusal as refusal:
            fault = str(refusal)
        self.place, self.fault = place, fault
        await self._read(self.workflow)
        return result

    async def _read(self, workflow: str) -> None:
        address = f"{self.router.url.scheme}://{self.router.url.netloc}"
        self.view = await asyncio.to_thread(publish_view, workspace.current(), workflow, address)


def _publishing() -> Publishing:
    return workspace.current().publishing


def _make_live(workflow: str, release: int, removing: Sequence[str]) -> list[str]:
    """0 is the draft. If that would remove other live triggers, it names them and does nothing."""
    releases = _publishing().releases
    try:
        if release:
            now = releases.of(workflow)
            is_rollback = bool(now and release < (now.release or 0) and release != now.candidate)
            releases.serve(workflow, release, removing, is_rollback=is_rollback)
        else:
            releases.publish(workflow, removing)
    except RemovesTriggers as refusal:
        return refusal.names
    return []
