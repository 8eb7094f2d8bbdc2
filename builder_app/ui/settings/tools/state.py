"""What the Tools tab shows. No secret's value is ever put in a field here."""

import asyncio
import re
from collections.abc import Callable
from typing import Any

import reflex as rx

from builder_app import workspace
from builder_app.dataclass import dataclass
from builder_app.template.problems import Refusal
from builder_app.ui.settings.state import SettingsNotice
from builder_app.ui.widgets.confirm_delete import Removal
from builder_app.workspace.models.typed_settings import typed
from builder_app.workspace.secrets import MAX_SECRET_LENGTH
from builder_app.workspace.tool_setup import cpython_from_environment, hosts_from_environment
from builder_app.workspace.workflows.usages import users_of_secret

SECRET_FIELDS = ("secret-name", "secret-value")


@dataclass(frozen=True)
class SecretRow:
    name: str
    is_lost: bool


class ToolsState(rx.State):
    is_loaded: rx.Field[bool] = rx.field(False)
    notice: rx.Field[SettingsNotice] = rx.field(default_factory=SettingsNotice)
    secrets: rx.Field[list[SecretRow]] = rx.field(default_factory=list)
    secret_removal: rx.Field[Removal] = rx.field(default_factory=Removal)
    hosts: rx.Field[str] = rx.field("")
    environment_hosts: rx.Field[str] = rx.field("")
    allows_cpython: rx.Field[bool] = rx.field(False)
    is_cpython_forced: rx.Field[bool] = rx.field(False)
    cached: rx.Field[int] = rx.field(0)

    @rx.event
    def load(self) -> None:
        self._show()
        self.close_removal()
        self.is_loaded = True

    @rx.event
    def save_secret(self, form: dict[str, Any]) -> Any:
        def save() -> str:
            name, secrets = typed(form, "name"), workspace.current().secrets
            verb = "Replaced" if name in secrets.names() else "Saved"
            secrets.set(name, typed(form, "value", MAX_SECRET_LENGTH))
            return f"{verb}. Use it as {{{{ secrets.{name} }}}}."

        return [rx.set_value(f, "") for f in SECRET_FIELDS] if self._do("secrets", save) else None

    @rx.event
    async def ask_to_remove_secret(self, name: str) -> None:
        users = await asyncio.to_thread(users_of_secret, workspace.current(), str(name))
        self.secret_removal = Removal(str(name), f"Remove the secret {name}?", users)

    @rx.event
    def close_removal(self) -> None:
        self.secret_removal = Removal()

    @rx.event
    def remove_secret(self, name: str) -> None:
        name = str(name)
        self._do("secrets", lambda: workspace.current().secrets.remove(name) or f"Removed {name}.")

    @rx.event
    def save_hosts(self, form: dict[str, Any]) -> None:
        def save() -> None:
            entries = re.findall(r"[^\s,;]+", typed(form, "hosts"))
            workspace.current().tool_setup.change(allowed_hosts=list(dict.fromkeys(entries)))

        self._do("hosts", save)

    @rx.event
    def allow_cpython(self, is_on: bool) -> None:
        setup = workspace.current().tool_setup
        self._do("cpython", lambda: setup.change(allows_cpython=is_on is True))

    @rx.event
    def clear_cache(self) -> None:
        self._do("cache", lambda: workspace.current().tool_setup.clear_cache() or "Cleared.")

    def _do(self, place: str, change: Callable[[], str | None]) -> bool:
        try:
            self.notice = SettingsNotice(place, "good", change() or "Saved.")
        except Refusal as refusal:
            self.notice = SettingsNotice(place, "bad", str(refusal))
        self._show()
        return self.notice.tone == "good"

    def _show(self) -> None:
        space = workspace.current()
        settings, readable = space.tool_setup.load(), space.secrets.values().keys()
        self.secrets = [SecretRow(name, name not in readable) for name in space.secrets.names()]
        self.hosts = "\n".join(settings.allowed_hosts)
        self.environment_hosts = ", ".join(hosts_from_environment())
        self.is_cpython_forced = cpython_from_environment()
        self.allows_cpython = settings.allows_cpython or self.is_cpython_forced
        self.cached = space.tool_setup.count_cached()
