"""Sets up or replaces a webhook's secret, without leaving its inspector."""

from typing import Any

import reflex as rx

from builder_app import workspace
from builder_app.template.problems import Refusal
from builder_app.ui.editor.state import EditorState, Events
from builder_app.workspace.workflows.usages import users_of_secret


class WebhookSecretState(rx.State):
    made: rx.Field[str] = rx.field("")
    """The value of the secret that was just made. It is shown this once."""
    replacing: rx.Field[str] = rx.field("")
    """The name of the secret that an admin has asked to replace."""
    users: rx.Field[str] = rx.field("")
    """All that use that one, since an editor may have named any secret here."""

    @rx.event
    async def make(self) -> Events:
        """An editor may, since it replaces no secret and reveals none that was there."""
        self.made = workspace.current().triggers.new_secret(await self._named())
        return [EditorState.load]

    @rx.event
    async def offer_to_replace(self) -> None:
        self.made, self.replacing = "", await self._named()
        self.users = ", ".join(users_of_secret(workspace.current(), self.replacing))

    @rx.event
    async def make_another(self) -> None:
        self.made = workspace.current().triggers.new_secret(await self._to_set(), replaces=True)
        self.replacing = ""

    @rx.event
    async def save(self, form: dict[str, Any]) -> Events:
        workspace.current().secrets.set(name := await self._to_set(), str(form.get("value", "")))
        self.reset()
        return [EditorState.load, rx.toast(f"Saved as {name}")]

    @rx.event
    def forget(self) -> None:
        self.reset()

    async def _named(self) -> str:
        if not (name := (await self.get_state(EditorState)).inspection.secret):
            raise Refusal("Give the secret a name first.")
        return name

    async def _to_set(self) -> str:
        name = await self._named()
        if name != self.replacing and name in workspace.current().secrets.names():
            raise Refusal("That secret has been set meanwhile. Reload the page.")
        return name
