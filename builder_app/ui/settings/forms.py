"""Turns what was typed on the Settings page into new settings, or into a Refusal."""

import re
import unicodedata

from pydantic import ValidationError

from builder_app.models.providers import KnownProvider
from builder_app.models.settings import ModelPrice, ModelSettings, Provider
from builder_app.template.problems import Refusal

MAX_LENGTH = 4096


def typed(form: object, field: str, limit: int = MAX_LENGTH) -> str:
    """A field's text. The form comes from the browser, and so may be anything."""
    value = form.get(field, "") if isinstance(form, dict) else None
    if not isinstance(value, str) or len(value) > limit:
        raise Refusal(f"The {field} must be text of at most {limit:,} characters.")
    return value.strip()


def model_of(provider: KnownProvider, form: object) -> str:
    """The full name of a provider's model, whether or not its prefix was typed."""
    model = typed(form, "model") or provider.example_model
    return f"{provider.name}/{model.removeprefix(f'{provider.name}/')}"


def with_default_model(settings: ModelSettings, model: str) -> ModelSettings:
    return settings.model_copy(update={"default_model": model or None})


def with_provider(settings: ModelSettings, about: KnownProvider, form: object) -> ModelSettings:
    """The browser never has the saved key, so an empty key field means "keep it"."""
    saved = settings.providers.get(about.name, Provider())
    key = typed(form, "key")
    try:
        provider = Provider(
            api_key=key or saved.api_key,
            api_base=typed(form, "address"),
            concurrency=_concurrency(typed(form, "concurrency")),
        )
    except ValidationError as error:
        raise Refusal(error.errors()[0]["msg"].removeprefix("Value error, ")) from None
    if saved.api_key and not key and provider.api_base != saved.api_base:
        raise Refusal(
            "A saved key is sent only to the address it was saved with. "
            "Enter the key again to use it at the new one."
        )
    return settings.model_copy(update={"providers": {**settings.providers, about.name: provider}})


def without_provider(settings: ModelSettings, name: str) -> ModelSettings:
    others = {each: provider for each, provider in settings.providers.items() if each != name}
    return settings.model_copy(update={"providers": others})


def with_price(settings: ModelSettings, form: object) -> ModelSettings:
    if not (model := typed(form, "model")):
        raise Refusal("Name the model as your workflows do, such as hosted_vllm/Qwen/Qwen3-8B.")
    price = ModelPrice(input=_dollars(form, "input"), output=_dollars(form, "output"))
    return settings.model_copy(update={"prices": {**settings.prices, model: price}})


def without_price(settings: ModelSettings, model: str) -> ModelSettings:
    others = {each: price for each, price in settings.prices.items() if each != model}
    return settings.model_copy(update={"prices": others})


def _concurrency(text: str) -> int | None:
    if not text:
        return None
    if not re.fullmatch(r"\d{1,4}", text) or int(text) == 0:
        raise Refusal("Calls at once is a whole number from 1 to 9999. Leave it empty if unsure.")
    return int(text)


def _dollars(form: object, field: str) -> float:
    text = unicodedata.normalize("NFKC", typed(form, field)).strip("$ ")
    # A comma is refused, since 1,500 is either one and a half or fifteen hundred.
    if not re.fullmatch(r"\d{1,6}(\.\d*)?|\.\d+", text):
        raise Refusal(f"Write the {field} price in dollars, with a point for decimals: 0.15.")
    return float(text)
