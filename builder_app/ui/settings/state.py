"""The default model and the providers, on the Settings page."""

import os
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, Literal

import reflex as rx

from builder_app import workspace
from builder_app.dataclass import dataclass
from builder_app.models import providers
from builder_app.models.local.names import OFFERED, is_local
from builder_app.models.providers import KnownProvider
from builder_app.services import ModelError
from builder_app.template.problems import Refusal
from builder_app.template.schema import Template
from builder_app.ui.settings.provider_rows import ProviderRow, provider_row
from builder_app.values.wording import counted, duration
from builder_app.workspace.models.setup import ModelTest
from builder_app.workspace.models.typed_settings import typed

DEFAULT, LOCAL, MODELS = "default", "local", "models"
"""Where a notice is shown, if not under a provider."""


@dataclass(frozen=True)
class SettingsNotice:
    place: str = ""
    tone: Literal["busy", "good", "warning", "bad"] = "good"
    text: str = ""
    candidate: str = ""
    """A model that the user is offered as the default."""


@dataclass(frozen=True)
class LocalRow:
    model: str
    label: str
    about: str
    is_ready: bool
    is_default: bool


class SettingsState(rx.State):
    is_loaded: rx.Field[bool] = rx.field(False)
    warning: rx.Field[str] = rx.field("")
    default_model: rx.Field[str] = rx.field("")
    overriding_model: rx.Field[str] = rx.field("")
    models_at_hand: rx.Field[list[str]] = rx.field(default_factory=list)
    changed_models: rx.Field[list[str]] = rx.field(default_factory=list)
    provider_rows: rx.Field[list[ProviderRow]] = rx.field(default_factory=list)
    open_provider: rx.Field[str] = rx.field("")
    provider_saves: rx.Field[int] = rx.field(0)
    """Counts up at each save, which empties the fields that hold a secret."""
    local_rows: rx.Field[list[LocalRow]] = rx.field(default_factory=list)
    notice: rx.Field[SettingsNotice] = rx.field(default_factory=SettingsNotice)
    _waits_begun: int = 0

    @rx.var
    def provider_models(self) -> list[str]:
        """Those of the open provider, as it names them."""
        prefix = f"{self.open_provider}/"
        return [n.removeprefix(prefix) for n in self.models_at_hand if n.startswith(prefix)]

    @rx.event
    def load(self) -> None:
        """Also runs at each reconnection, so it disturbs a form only if its settings changed."""
        rows = list(self.provider_rows)
        self._show()
        self.notice = SettingsNotice()
        if self.provider_rows != rows:
            self.open_provider = ""
        self.is_loaded = True

    @rx.event
    def refresh(self) -> None:
        self._show()

    @rx.event(background=True)
    async def submit_default(self, form: dict[str, Any], button: str) -> None:
        space = workspace.current()

        async def submit() -> SettingsNotice:
            model = typed(form, "model")
            if button == "test":
                return _connected(await space.model_setup.test_model(model or "local"))
            await space.model_setup.save_default(model)
            return SettingsNotice(text="Saved.")

        await self._wait_for(DEFAULT, "Testing…" if button == "test" else "Saving…", submit)

    @rx.event
    def adopt_candidate(self) -> None:
        self._adopt(self.notice.place, self.notice.candidate)

    @rx.event
    def adopt_local(self, form: dict[str, Any]) -> None:
        self._adopt(LOCAL, typed(form, "model"))

    @rx.event
    def toggle_provider(self, name: str) -> None:
        self.open_provider = "" if name == self.open_provider else str(name)
        self.notice = SettingsNotice()

    @rx.event(background=True)
    async def submit_provider(self, form: dict[str, Any], button: str) -> None:
        if not (about := providers.known(typed(form, "subject"))):
            return
        if button == "test":
            await self._wait_for(about.name, "Testing…", lambda: _try_provider(about, form))
        else:
            await self._wait_for(about.name, "Saving…", lambda: self._save_provider(about, form))

    @rx.event(background=True)
    async def list_models(self, name: str) -> None:
        if about := providers.known(name):
            await self._wait_for(about.name, "Asking for its models…", lambda: _list(about))

    @rx.event
    def remove_provider(self) -> None:
        name, self.open_provider = self.open_provider, ""
        workspace.current().model_setup.remove_provider(name)
        self._show()

    async def _save_provider(self, about: KnownProvider, form: object) -> SettingsNotice:
        is_first = False

        async def empty_secret_fields() -> None:
            nonlocal is_first
            async with self:
                self.provider_saves += 1
                is_first = not (self.default_model or self.overriding_model)

        saved = await workspace.current().model_setup.save_provider(
            about, form, empty_secret_fields
        )
        listed = saved.list_fault if saved.listed is None else _listing(saved.listed)
        notice = SettingsNotice(
            tone="warning" if saved.list_fault else "good", text=f"Saved. {listed}".strip()
        )
        if not is_first:
            return notice
        text = f"{notice.text} Workflows still use the local model, not {saved.model}."
        return replace(notice, text=text, candidate=saved.model)

    def _adopt(self, place: str, model: str) -> None:
        if not model:
            return
        workspace.current().settings.set_default_model(model)
        self._show()
        self.notice = SettingsNotice(place, "good", f"{model} is now the default model.")

    async def _wait_for(
        self, place: str, busy: str, work: Callable[[], Awaitable[SettingsNotice]]
    ) -> None:
        """For a background event: shows that the work is under way, then how it went."""
        async with self:
            self._waits_begun += 1
            this_wait, self.notice = self._waits_begun, SettingsNotice(place, "busy", busy)
        try:
            outcome = await work()
        except (Refusal, ModelError) as error:
            outcome = SettingsNotice(tone="bad", text=str(error))
        async with self:
            self._show()
            # A slow answer must not replace the news of something done since.
            if this_wait == self._waits_begun and self.notice.tone == "busy":
                self.notice = replace(outcome, place=place)

    def _show(self) -> None:
        space = workspace.current()
        settings = space.settings.load()
        in_use = space.model_for(Template())
        listed = space.model_lists.listed()
        self.warning = space.settings.warning() or ""
        self.models_at_hand = space.model_lists.available()
        self.changed_models = sorted({*settings.models, *settings.prices})
        self.default_model = settings.default_model or ""
        self.overriding_model = os.environ.get("WAYLINE_MODEL", "").strip()
        self.provider_rows = [
            provider_row(about, settings, in_use, listed.get(about.name, []))
            for about in providers.KNOWN
        ]
        self.local_rows = _local_rows(in_use)


def _local_rows(in_use: str) -> list[LocalRow]:
    named = {each.name: (each.label, f"{each.download}. {each.about}") for each in OFFERED}
    if is_local(in_use):
        named.setdefault(in_use, (in_use, "Chosen as the default."))
    is_ready = workspace.current().models.local.is_ready
    return [
        LocalRow(model, label, about, is_ready(model), model == in_use)
        for model, (label, about) in named.items()
    ]


async def _list(about: KnownProvider) -> SettingsNotice:
    served = await workspace.current().model_lists.refresh(about.name)
    return SettingsNotice(text=_listing(len(served)))


def _listing(models: int) -> str:
    return f"It lists {counted(models, 'model')}."


async def _try_provider(about: KnownProvider, form: object) -> SettingsNotice:
    return _connected(await workspace.current().model_setup.test_provider(about, form))


def _connected(test: ModelTest) -> SettingsNotice:
    text = f"Connected. {test.model} answered in {duration(test.seconds)}: “{test.reply[:120]}”"
    if not test.is_saved:
        return SettingsNotice(text=f"{text} Press Save to keep these settings.")
    default = workspace.current().settings.load().default_model or "local"
    return SettingsNotice(text=text, candidate="" if test.model == default else test.model)
