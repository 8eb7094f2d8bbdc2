"""What the Settings page shows of a provider. No secret is in it, so none reaches the browser."""

from typing import Literal

from builder_app.dataclass import dataclass
from builder_app.models import cloud_sign_in, providers
from builder_app.models.providers import KnownProvider
from builder_app.models.settings import ModelSettings, Provider
from builder_app.values.wording import counted
from builder_app.workspace.models.typed_settings import figure

SetupLevel = Literal["saved", "offered", "unset"]

_REPLACE = "Saved. Paste another to replace it"


@dataclass(frozen=True)
class ProviderField:
    name: str
    label: str
    text: str = ""
    hint: str = ""
    is_secret: bool = False


@dataclass(frozen=True)
class ProviderRow:
    name: str
    label: str
    status: str
    level: SetupLevel
    fields: list[ProviderField]
    model: str
    identity: Literal["", "key", "machine"]
    """How it signs in. Empty where there is no choice."""
    lists_models: bool
    is_saved: bool


def provider_row(
    about: KnownProvider, settings: ModelSettings, in_use: str, listed: list[str]
) -> ProviderRow:
    saved = settings.providers.get(about.name, Provider())
    level, status = _level(about, saved, listed)
    prefix = f"{about.name}/"
    has_example = about.example_model in listed or not listed
    suggested = about.example_model if has_example else listed[0]
    model = in_use if in_use.startswith(prefix) else suggested
    identity = "machine" if saved.uses_machine_identity else "key"
    return ProviderRow(
        name=about.name,
        label=about.label,
        status=status,
        level=level,
        fields=_fields(about, saved),
        model=model.removeprefix(prefix),
        identity=identity if about.name in cloud_sign_in.WITH_MACHINE_IDENTITY else "",
        lists_models=not about.is_cloud,
        is_saved=saved != Provider() or bool(listed) or about.name in settings.lost_keys,
    )


def _level(about: KnownProvider, saved: Provider, listed: list[str]) -> tuple[SetupLevel, str]:
    if cloud_sign_in.has_secret(about, saved):
        return "saved", "Key saved"
    if saved.uses_machine_identity:
        return "saved", "This machine's credentials"
    if saved.api_base:
        return "saved", "Address saved"
    if about in providers.offered():
        return "offered", f"Key found in {about.key_variable}"
    if variable := cloud_sign_in.credential_variable(about):
        return "offered", f"Credentials found in {variable}"
    if listed and about.usual_base:
        return "offered", f"Found, with {counted(len(listed), 'model')}"
    return "unset", "Not set up"


def _fields(about: KnownProvider, saved: Provider) -> list[ProviderField]:
    key = ProviderField("key", "API key", hint=_key_hint(about, saved), is_secret=True)
    options = [
        ProviderField(
            option.name,
            option.label,
            text="" if option.is_secret else saved.options.get(option.name, ""),
            hint=_REPLACE if option.is_secret and option.name in saved.options else option.hint,
            is_secret=option.is_secret,
        )
        for option in about.options
    ]
    own = "https://NAME.openai.azure.com" if about.name == "azure" else about.usual_base
    pace = figure(saved.requests_per_minute)
    return [
        *([key] if about.key_variable else []),
        *options,
        ProviderField("address", "Address", saved.api_base or "", own or "Optional, for a proxy"),
        ProviderField("concurrency", "Calls at once", figure(saved.concurrency), "Automatic"),
        ProviderField("requests_per_minute", "Requests a minute", pace, "Learnt from its answers"),
    ]


def _key_hint(about: KnownProvider, saved: Provider) -> str:
    if saved.api_key:
        return _REPLACE
    if about in providers.offered():
        return f"Leave empty to use {about.key_variable}"
    return "Only if the server asks for one" if about.usual_base else "Paste a key"
