import hashlib
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal
from urllib.parse import parse_qs

from pydantic import Field

from builder_app.nodes.base.needs_setup import Setup
from builder_app.template.inputs import InputField, InvalidInputs
from builder_app.template.kinds import Settings, Verbatim
from builder_app.template.names import SECRET_NAME
from builder_app.template.schema import Json, Location
from builder_app.trace.secrets.masking import masked
from builder_app.triggers.base import Trigger, TriggerEvent
from builder_app.triggers.webhook.schemes import SCHEMES, Handshake, Scheme, WebhookRequest
from builder_app.values.files import untagged
from builder_app.values.json_text import parse_json
from builder_app.values.value_type import ANY, TEXT, ValueType, mapping_of, record_of

_PROOF = re.compile("auth|cookie|signature|hmac|token|secret|key|passw|jwt|assertion")
"""In the name of a header or parameter that is not kept with its event."""


class Webhook(Trigger):
    """Start a run when another service posts to this workflow's address."""

    name, label, icon = "webhook", "Webhook", "webhook"
    search_words = "http", "github", "stripe", "slack", "shopify", "zendesk", "telegram"

    scheme: Literal[
        "standard", "github", "stripe", "slack", "shopify", "zendesk", "telegram", "token"
    ] = "standard"
    """How the sender proves who it is."""
    secret: Annotated[str, Verbatim()] = Field(min_length=1, title="Secret name")
    """The name of the secret that the sender signs with."""

    @property
    def source(self) -> str:
        return f"{self.scheme} {self.secret}"

    def receive(self, request: WebhookRequest, secret: str) -> TriggerEvent | Handshake:
        """Raises BadSignature, or InvalidInputs for a body that cannot be read."""
        scheme = SCHEMES[self.scheme]
        scheme.verify(request, secret)
        body = _body(request)
        if handshake := scheme.handshake(request, body):
            return handshake
        if self.scheme == "slack" and isinstance(body, dict):
            body.pop("token", None)  # The app's older credential comes with every delivery.
        id = scheme.id(request, body) or hashlib.sha256(request.body).hexdigest()
        data = {
            "id": id,
            "type": scheme.type(request, body),
            "body": untagged(body),
            "headers": _without_proofs(request.headers),
            "query": _without_proofs(request.query),
        }
        data = masked(data, {self.secret: secret})
        return TriggerEvent(id, data, summary=data["type"], ignored=scheme.ignored(body))

    @classmethod
    def fills(cls, settings: Settings, fields: Mapping[str, InputField]) -> None:
        return None

    def filled(self, event: Json, fields: Mapping[str, InputField]) -> Json:
        """A sender says more than a workflow asks for, and the rest is no fault."""
        body = event["body"]
        if [field.type for field in fields.values()] == ["json"]:
            return dict.fromkeys(fields, body)
        if isinstance(body, dict):
            return {name: body[name] for name in fields if name in body}
        if self.inputs:
            return {}
        raise InvalidInputs({"body": "The body must be a JSON object, with the inputs as keys."})

    @classmethod
    def event_type(cls, settings: Settings) -> ValueType:
        texts = mapping_of(TEXT)
        return record_of({"body": ANY, "type": TEXT, "id": TEXT, "headers": texts, "query": texts})

    @classmethod
    def faults(cls, settings: Settings, setup: Setup | None) -> Iterator[tuple[Location, str]]:
        if not (name := settings.get("secret")):
            return
        if not SECRET_NAME.fullmatch(str(name)) or str(name).startswith("whsec_"):
            # Not quoted: it may be the value, pasted here by mistake.
            yield ("secret",), "Write the secret's name, such as GITHUB_HOOK, and not its value."
        elif setup and name not in setup.secret_names():
            hint = "Set it up on the trigger's card, or with: wayline secret set"
            yield ("secret",), f"There is no secret {name}. {hint} {name}"

    @classmethod
    def summary(cls, settings: Settings) -> str:
        return scheme.label if (scheme := _scheme_in(settings)) else ""

    @classmethod
    def instructions(cls, settings: Settings) -> str:
        return scheme.where if (scheme := _scheme_in(settings)) else ""

    @classmethod
    def listening_hint(cls, settings: Settings) -> str:
        return "Send an event to the address."


def _scheme_in(settings: Settings) -> Scheme | None:
    return SCHEMES.get(str(settings.get("scheme") or "standard"))


def _body(request: WebhookRequest) -> Any:
    """JSON, whatever type it is said to be, since curl calls any body a form."""
    is_form = "x-www-form-urlencoded" in request.headers.get("content-type", "").lower()
    try:
        text = request.body.decode("utf-8-sig").strip() or "{}"
        if not is_form or text.startswith(("{", "[")):
            return parse_json(text)
        given = parse_qs(text, keep_blank_values=True, strict_parsing=True, errors="strict")
    except ValueError as error:
        raise InvalidInputs({"body": f"The body must be JSON or a form: {error}."}) from None
    if given.keys() == {"payload"}:  # As GitHub and Slack wrap their JSON in a form.
        with suppress(ValueError):
            return parse_json(given["payload"][0])
    return {name: values if len(values) > 1 else values[0] for name, values in given.items()}


def is_proof(name: str) -> bool:
    return bool(_PROOF.search(name.lower()))


def _without_proofs(given: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in given.items() if not is_proof(name)}
