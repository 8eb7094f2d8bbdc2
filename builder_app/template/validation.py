"""Turns pydantic's errors into problems, with the names or values that were probably meant."""

from typing import Any, get_args, get_origin

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from builder_app.template.problems import Problem, did_you_mean, explain
from builder_app.template.schema import Location


def problems_from(
    errors: list[ErrorDetails], model: type[BaseModel], base: Location = (), node: str | None = None
) -> list[Problem]:
    return [
        Problem(
            _CODES.get(error["type"], "bad-setting"),
            explain(error),
            _suggestion(error, model),
            node=node,
            setting=".".join(map(str, error["loc"])) or None,
            location=(*base, *error["loc"]),
        )
        for error in errors
    ]


_CODES = {"missing": "missing-setting", "extra_forbidden": "unknown-setting"}


def _suggestion(error: ErrorDetails, model: type[BaseModel]) -> str:
    if error["type"] == "extra_forbidden":
        return did_you_mean(error["loc"][-1], _fields(_owner(model, error["loc"])))
    return ""


def _fields(model: type[BaseModel]) -> dict[str, Any]:
    return {info.alias or name: info.annotation for name, info in model.model_fields.items()}


def _owner(model: type[BaseModel], location: Location) -> type[BaseModel]:
    """The model that should have had the last key of this location."""
    for part in location[:-1]:
        if inner := _model_in(_fields(model).get(str(part))):
            model = inner
    return model


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if get_origin(annotation) is None:
        is_model = isinstance(annotation, type) and issubclass(annotation, BaseModel)
        return annotation if is_model else None
    return next(filter(None, map(_model_in, get_args(annotation))), None)
