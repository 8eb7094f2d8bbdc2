"""The list of models on the Settings page, and what is known of the one that is open."""

from typing import Any, Literal

import reflex as rx

from builder_app import workspace
from builder_app.dataclass import dataclass
from builder_app.models.facts_in_words import LABELS, facts_in_words
from builder_app.models.settings import ModelFacts, ModelSettings
from builder_app.ui import words
from builder_app.ui.settings.state import MODELS, SettingsNotice, SettingsState
from builder_app.workspace.models import typed_settings

PAGE = 8


@dataclass(frozen=True)
class FactRow:
    name: str
    label: str
    value: str
    source: str
    control: Literal["text", "flag", "price"]
    text: str
    """What is saved for it. For a price, the input's."""
    output: str = ""


class ModelState(SettingsState):
    search: rx.Field[str] = rx.field("")
    open_model: rx.Field[str] = rx.field("")
    facts: rx.Field[list[FactRow]] = rx.field(default_factory=list)
    room: rx.Field[int] = rx.field(PAGE)

    @rx.var
    def shown(self) -> list[str]:
        return self._matches()[: self.room]

    @rx.var
    def left_out(self) -> int:
        return max(0, len(self._matches()) - self.room)

    def _matches(self) -> list[str]:
        """A name that is typed in full is offered too, since not every provider has a list."""
        text = self.search.strip()
        found = [name for name in self.models_at_hand if words.matches(text, name)]
        is_new_name = text not in found and "/" in text.strip("/")
        return [*found, text] if is_new_name else found

    @rx.event
    def find(self, text: str) -> None:
        self.search, self.room = str(text)[: typed_settings.MAX_LENGTH], PAGE

    @rx.event
    def show_more(self) -> None:
        self.room += 5 * PAGE

    @rx.event(background=True)
    async def toggle_model(self, model: str) -> None:
        async with self:
            self.open_model = model = "" if model == self.open_model else str(model)
            self.facts, self.notice = [], SettingsNotice()
        if model:
            await self._wait_for(MODELS, "Looking it up…", lambda: self._describe(model))

    @rx.event(background=True)
    async def save_model(self, form: dict[str, Any]) -> None:
        await self._save_facts(typed_settings.typed(form, "subject"), form)

    @rx.event(background=True)
    async def reset_model(self, model: str) -> None:
        await self._save_facts(str(model), {})

    async def _save_facts(self, model: str, form: dict[str, Any]) -> None:
        async def save() -> SettingsNotice:
            await workspace.current().model_setup.save_model(model, form)
            await self._describe(model)
            return SettingsNotice(text="Saved.")

        await self._wait_for(MODELS, "Saving…", save)

    async def _describe(self, model: str) -> SettingsNotice:
        space = workspace.current()
        settings = space.settings.load()
        if model not in settings.models | settings.prices:  # What was saved can always be reset.
            await space.models.check_name(model)
        said = facts_in_words(await space.models.profile(model))
        async with self:
            if self.open_model == model:
                self.facts = [_row(name, *said[name], model, settings) for name in LABELS]
        return SettingsNotice()


def _row(name: str, value: str, source: str, model: str, settings: ModelSettings) -> FactRow:
    shown = (name, LABELS[name], value, source)
    if name == "price":
        price = settings.prices.get(model)
        sides = (price.input, price.output) if price else (None, None)
        return FactRow(*shown, "price", *map(typed_settings.figure, sides))
    saved = getattr(settings.models.get(model, ModelFacts()), name)
    if ModelFacts.model_fields[name].annotation == bool | None:
        return FactRow(*shown, "flag", {None: "", True: "yes", False: "no"}[saved])
    return FactRow(
        *shown, "text", saved if isinstance(saved, str) else typed_settings.figure(saved)
    )
