"""Saving, trying and removing a provider, and saving what is known of a model."""

import time
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from typing import TYPE_CHECKING

from builder_app.dataclass import dataclass
from builder_app.models.gateway import Gateway
from builder_app.models.providers import KnownProvider
from builder_app.models.settings import Provider
from builder_app.off_loop import calls_database
from builder_app.services import ModelError
from builder_app.template.problems import Refusal
from builder_app.workspace.models import typed_settings
from builder_app.workspace.models.settings import Settings

if TYPE_CHECKING:
    from builder_app.workspace.models.lists import ModelLists


@dataclass(frozen=True)
class SavedProvider:
    model: str
    """The one that the form names."""
    listed: int | None = None
    """How many models it lists. None for a cloud, which lists none, or after a `list_fault`."""
    list_fault: str = ""


@dataclass(frozen=True)
class ModelTest:
    model: str
    reply: str
    seconds: float
    is_saved: bool
    """Whether the settings that it used are the saved ones."""


class ModelSetup:
    """A `form` holds each field's text, as `typed_settings` reads it."""

    def __init__(self, settings: Settings, lists: "ModelLists", models: Gateway) -> None:
        self._settings, self._lists, self._models = settings, lists, models

    @calls_database
    async def save_provider(
        self,
        about: KnownProvider,
        form: object,
        on_saved: Callable[[], Awaitable[None]] | None = None,
    ) -> SavedProvider:
        """Then asks for its models. That can be slow, so `on_saved` is called first."""
        model = typed_settings.model_of(about, form)
        self._settings.change(lambda old: typed_settings.with_provider(old, about, form))
        if on_saved:
            await on_saved()
        if about.is_cloud:
            self._lists.add(about.name, model)
            return SavedProvider(model)
        try:
            return SavedProvider(model, len(await self._lists.refresh(about.name)))
        except ModelError as error:
            self._lists.forget(about.name)
            return SavedProvider(model, list_fault=str(error))

    def remove_provider(self, name: str) -> None:
        self._settings.change(lambda old: typed_settings.without_provider(old, name))
        self._lists.forget(name)

    @calls_database
    async def test_provider(self, about: KnownProvider, form: object) -> ModelTest:
        """Tests the form as it stands, and saves nothing. Raises Refusal or ModelError."""
        saved = self._settings.load()
        trial = typed_settings.with_provider(saved, about, form)
        is_saved = trial.providers[about.name] == saved.providers.get(about.name, Provider())
        async with aclosing(Gateway(lambda: trial)) as gateway:
            return await _test(gateway, typed_settings.model_of(about, form), is_saved=is_saved)

    async def test_model(self, model: str) -> ModelTest:
        """Raises Refusal or ModelError."""
        return await _test(self._models, model, is_saved=True)

    @calls_database
    async def save_default(self, model: str) -> None:
        """Refuses a name with which no run could start. An empty one means the local model."""
        if model:
            await self._models.check_name(model)
        self._settings.set_default_model(model)

    @calls_database
    async def save_model(self, model: str, form: object) -> None:
        """Its facts and its price. An empty form forgets them."""
        if same_as := typed_settings.typed(form, "same_as"):
            await self._models.check_name(same_as)
        self._settings.change(lambda old: typed_settings.with_model(old, model, form))


async def _test(gateway: Gateway, model: str, *, is_saved: bool) -> ModelTest:
    if not gateway.local.is_ready(model):
        raise Refusal(
            "That local model is not downloaded yet. Download it under Local models in Settings, "
            f"or run `wayline models test {model}`."
        )
    await gateway.get_ready(model)  # Or the time would count the loading.
    started = time.monotonic()
    reply = await gateway.test(model)
    return ModelTest(model, reply, time.monotonic() - started, is_saved)
