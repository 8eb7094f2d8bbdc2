"""Turns a reply schema into a `response_format` that the provider will accept.

The schema is also in the prompt, and the engine checks every reply against it. So where a provider
would refuse the request, asking for less loses nothing.
"""

from typing import Any

from builder_app.models.endpoints import Endpoint
from builder_app.models.library import listing

_STRICT_KEYWORDS = {"type", "title", "description", "enum"}


def response_format(schema: dict[str, Any] | None, endpoint: Endpoint) -> dict[str, Any] | None:
    if schema is None or not (endpoint.is_local or _is_accepted(schema, endpoint)):
        return None
    described = {"name": "reply", "schema": schema, "strict": _is_strict(schema)}
    return {"type": "json_schema", "json_schema": described}


def has_choices(schema: Any) -> bool:
    """Whether there is an `enum` anywhere in it."""
    if isinstance(schema, dict):
        return "enum" in schema or any(map(has_choices, schema.values()))
    return isinstance(schema, list) and any(map(has_choices, schema))


def _is_accepted(schema: dict[str, Any], endpoint: Endpoint) -> bool:
    listed = listing(endpoint.provider, endpoint.model)
    is_able = not listed or listed.get("supports_response_schema", False)
    return is_able and schema.get("type") == "object" and "properties" in schema


def _is_strict(schema: Any) -> bool:
    """Whether it keeps to the part of JSON Schema that every strict mode takes."""
    if not isinstance(schema, dict):
        return False
    keywords = schema.keys() - _STRICT_KEYWORDS
    match schema.get("type"):
        case "object":
            return (
                keywords == {"properties", "required", "additionalProperties"}
                and schema["additionalProperties"] is False
                and set(schema["required"]) == schema["properties"].keys()
                and all(map(_is_strict, schema["properties"].values()))
            )
        case "array":
            return keywords == {"items"} and _is_strict(schema["items"])
        case other:
            return isinstance(other, str) and not keywords
