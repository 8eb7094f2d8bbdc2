"""Turns what was typed for a provider or a model into new settings, or into a Refusal."""

import re
import unicodedata
from decimal import Decimal
from typing import TypeVar

from pydantic import ValidationError

from builder_app.models import cloud_sign_in
from builder_app.models.providers import KnownProvider
from builder_app.models.settings import ModelFacts, ModelPrice, ModelSettings, Provider
from builder_app.template.problems import Refusal

MAX_LENGTH = 4096
MAX_OPTION_LENGTH = 16_384
"""Room for a service account's key, or an AWS session token."""

_YES_OR_NO = {"": None, "yes": True, "no": False}
_DECIMAL = re.compile(r"\d{1,6}(\.\d*)?|\.\d+")
"""It has no comma, since 1,500 is either one and a half or fifteen hundred."""

Value = TypeVar("Value")


def typed(form: object, field: str, limit: int = MAX_LENGTH) -> str:
    """A field's text. A form may come from a browser, and so may be anything."""
    value = form.get(field, "") if isinstance(form, dict) else None
    if not isinstance(value, str) or len(value) > limit:
        raise Refusal(f"The {field} must be text of at most {limit:,} characters.")
    return value.strip()


def figure(number: float | None) -> str:
    """A saved number, as it is typed."""
    return "" if number is None else f"{Decimal(repr(number)).normalize():f}"


def model_of(provider: KnownProvider, form: object) -> str:
    """The full name of a provider's model, whether or not its prefix was typed."""
    model = typed(form, "model") or provider.example_model
    return f"{provider.name}/{model.removeprefix(f'{provider.name}/')}"


def with_provider(settings: ModelSettings, about: KnownProvider, form: object) -> ModelSettings:
    """No form shows the saved secrets, so they are kept unless it replaces them."""
    saved = settings.providers.get(about.name, Provider())
    key = typed(form, "key")
    options = {each.name: typed(form, each.name, MAX_OPTION_LENGTH) for each in about.options}
    secret = [each.name for each in about.options if each.is_secret]
    uses_machine_identity = typed(form, "identity") == "machine"
    keeps_secrets = not (key or uses_machine_identity or any(options[name] for name in secret))
    if keeps_secrets:
        options |= {name: saved.options.get(name, "") for name in secret}
    try:
        provider = Provider(
            api_key=saved.api_key if keeps_secrets else key,
            api_base=typed(form, "address"),
            concurrency=_concurrency(typed(form, "concurrency")),
            requests_per_minute=_pace(form),
            options={name: text for name, text in options.items() if text},
            uses_machine_identity=uses_machine_identity,
        )
    except ValidationError as error:
        raise Refusal(error.errors()[0]["msg"].removeprefix("Value error, ")) from None
    if (
        keeps_secrets
        and cloud_sign_in.has_secret(about, saved)
        and provider.api_base != saved.api_base
    ):
        raise Refusal(
            "A saved key is sent only to the address it was saved with. "
            "Enter the key again to use it at the new one."
        )
    if fault := cloud_sign_in.fault(about, provider):
        raise Refusal(fault)
    return settings.model_copy(update={"providers": {**settings.providers, about.name: provider}})


def without_provider(settings: ModelSettings, name: str) -> ModelSettings:
    return settings.model_copy(update={"providers": _with(settings.providers, name, None)})


def with_model(settings: ModelSettings, model: str, form: object) -> ModelSettings:
    """An empty field leaves that fact to the model's server and litellm's table."""
    facts = ModelFacts(
        window=_tokens(form, "window", "The window"),
        max_output=_tokens(form, "max_output", "The longest reply"),
        calls_tools=_yes_or_no(form, "calls_tools"),
        sees_images=_yes_or_no(form, "sees_images"),
        thinks=_yes_or_no(form, "thinks"),
        takes_schema=_yes_or_no(form, "takes_schema"),
        same_as=typed(form, "same_as") or None,
        requests_per_minute=_pace(form),
    )
    price = None
    if typed(form, "input") or typed(form, "output"):
        price = ModelPrice(input=_dollars(form, "input"), output=_dollars(form, "output"))
    models = _with(settings.models, model, None if facts == ModelFacts() else facts)
    prices = _with(settings.prices, model, price)
    return settings.model_copy(update={"models": models, "prices": prices})


def _with(entries: dict[str, Value], name: str, value: Value | None) -> dict[str, Value]:
    others = {each: other for each, other in entries.items() if each != name}
    return others if value is None else {**others, name: value}


def _concurrency(text: str) -> int | None:
    if not text:
        return None
    if not re.fullmatch(r"\d{1,4}", text) or int(text) == 0:
        raise Refusal("Calls at once is a whole number from 1 to 9999. Leave it empty if unsure.")
    return int(text)


def _pace(form: object) -> float | None:
    if not (text := _figure(form, "requests_per_minute")):
        return None
    if not _DECIMAL.fullmatch(text) or float(text) == 0:
        raise Refusal("Requests a minute is a number above 0, such as 500. Empty, it is learnt.")
    return float(text)


def _tokens(form: object, field: str, label: str) -> int | None:
    if not (text := _figure(form, field)):
        return None
    is_whole = re.fullmatch(r"\d{1,9}|\d{1,3}([, ]\d{3}){1,2}", text)
    if not is_whole or not (tokens := int(re.sub(r"\D", "", text))):
        raise Refusal(f"{label} is a whole number of tokens, such as 32768.")
    return tokens


def _yes_or_no(form: object, field: str) -> bool | None:
    if (answer := typed(form, field)) not in _YES_OR_NO:
        raise Refusal(f"The {field} must be yes, no or empty.")
    return _YES_OR_NO[answer]


def _dollars(form: object, field: str) -> float:
    if not _DECIMAL.fullmatch(text := _figure(form, field).strip("$ ")):
        raise Refusal(f"Write the {field} price in dollars, with a point for decimals: 0.15.")
    return float(text)


def _figure(form: object, field: str) -> str:
    return unicodedata.normalize("NFKC", typed(form, field))
