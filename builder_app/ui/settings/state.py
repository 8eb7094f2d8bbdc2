"""The default model and the providers, on the Settings page."""

import os
import time
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from dataclasses import replace
from typing import Any, Literal

import reflex as rx

from builder_app import workspace
from builder_app.dataclass import dataclass
from builder_app.models import providers
from builder_app.models.gateway import Gateway
from builder_app.models.local.names import OFFERED, is_local
from builder_app.models.providers import KnownProvider
from builder_app.models.settings import Provider
from builder_app.services import ModelError
from builder_app.template.problems import Refusal
from builder_app.template.schema import Template
from builder_app.ui.settings.provider_rows import ProviderRow, provider_row
from builder_app.values.wording import counted, duration
from builder_app.workspace.models import typed_settings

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
            model = typed_settings.typed(form, "model")
            if button == "test":
                return await _ask_for_hello(space.models, model or "local")
            space.settings.set_default_model(model)
            return SettingsNotice(text="Saved.")

        await self._wait_for(DEFAULT, "Testing…" if button == "test" else "Saving…", submit)

    @rx.event
    def adopt_candidate(self) -> None:
        self._adopt(self.notice.place, self.notice.candidate)

    @rx.event
    def adopt_local(self, form: dict[str, Any]) -> None:
        self._adopt(LOCAL, typed_settings.typed(form, "model"))

    @rx.event
    def toggle_provider(self, name: str) -> None:
        self.open_provider = "" if name == self.open_provider else str(name)
        self.notice = SettingsNotice()

    @rx.event(background=True)
    async def submit_provider(self, form: dict[str, Any], button: str) -> None:
        if not (about := providers.known(typed_settings.typed(form, "subject"))):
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
        space, name, self.open_provider = workspace.current(), self.open_provider, ""
        space.settings.change(lambda old: typed_settings.without_provider(old, name))
        space.model_lists.forget(name)
        self._show()

    async def _save_provider(self, about: KnownProvider, form: object) -> SettingsNotice:
        space, model = workspace.current(), typed_settings.model_of(about, form)
        space.settings.change(lambda old: typed_settings.with_provider(old, about, form))
        async with self:
            self.provider_saves += 1
            is_first = not (self.default_model or self.overriding_model)
        saved = SettingsNotice(text="Saved.")
        if about.is_cloud:
            space.model_lists.add(about.name, model)
        else:
            try:
                saved = SettingsNotice(text=f"Saved. {(await _list(about)).text}")
            except ModelError as error:
                space.model_lists.forget(about.name)
                saved = SettingsNotice(tone="warning", text=f"Saved. {error}")
        if not is_first:
            return saved
        text = f"{saved.text} Workflows still use the local model, not {model}."
        return replace(saved, text=text, candidate=model)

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
    return SettingsNotice(text=f"It lists {counted(len(served), 'model')}.")


async def _try_provider(about: KnownProvider, form: object) -> SettingsNotice:
    """Tests the form as it stands, and saves nothing."""
    saved = workspace.current().settings.load()
    trial = typed_settings.with_provider(saved, about, form)
    async with aclosing(Gateway(lambda: trial)) as gateway:
        outcome = await _ask_for_hello(gateway, typed_settings.model_of(about, form))
    if trial.providers[about.name] == saved.providers.get(about.name, Provider()):
        return outcome
    return SettingsNotice(text=f"{outcome.text} Press Save to keep these settings.")


async def _ask_for_hello(gateway: Gateway, model: str) -> SettingsNotice:
    if not gateway.local.is_ready(model):
        raise Refusal("That local model is not downloaded yet. Download it below.")
    await gateway.get_ready(model)  # Or the time would count the loading.
    started = time.monotonic()
    reply = await gateway.test(model)
    text = f"Connected. {model} answered in {duration(time.monotonic() - started)}: “{reply[:120]}”"
    settings = workspace.current().settings.load()
    return SettingsNotice(
        text=text, candidate="" if model == (settings.default_model or "local") else model
    )
