"""Reads what the form for a new experiment sends."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import ValidationError

from builder_app.lab.cases import sampled
from builder_app.lab.design import RATED_FAULTS, Check, Design, Variant
from builder_app.lab.drafts import Draft, draft
from builder_app.lab.variants import grid, read_values
from builder_app.template.problems import Refusal
from builder_app.workspace import Workspace

Form = Mapping[str, str]

GRID_ROWS = 2
_VARIANT = "variant:"


async def drafted_from(space: Workspace, workflow: str, form: Form, checks: Iterable[int]) -> Draft:
    """`checks` has the keys of the form's checks. Raises Refusal."""
    try:
        design = _design(space, form, checks)
    except ValidationError as invalid:
        first = invalid.errors()[0]
        raise Refusal(f"{first['loc'][-1]}: {first['msg']}.") from None
    size = int(form["sample"]) if form.get("sample", "").isdecimal() else None
    table, *second = (
        sampled(space.datasets.get(id), size, design.seed)
        for id in (form.get("dataset", ""), *filter(None, [form.get("second")]))
    )
    mark = form.get("decimal")
    variants = _variants(space, workflow, form)
    return await draft(
        space, variants, table, design, *second, decimal=mark if mark in (".", ",") else None
    )


def read_check(space: Workspace, form: Form, key: int) -> Check:
    given = _filled(
        form, f"check{key}:", "output", "column", "scorer", "tolerance", "source", "model"
    )
    if id := form.get(f"check{key}:verifier"):
        given["verifier"] = _saved(space, id)
    return Check.model_validate(given)


def _design(space: Workspace, form: Form, checks: Iterable[int]) -> Design:
    rate = _filled(form, "", "rate")
    conditions: list[dict[str, Any]] = [
        {"fault": fault, **rate} for fault in RATED_FAULTS if form.get(f"fault:{fault}")
    ]
    if tight := _filled(form, "tight:", "calls", "tokens"):
        conditions.append({"fault": "budget", "budget": tight})
    return Design.model_validate(
        {
            "checks": [read_check(space, form, key) for key in checks],
            "conditions": conditions,
            "budget": _filled(form, "budget:", "calls", "tokens", "usd"),
            **_filled(form, "", "repeats", "seed", "concurrency", "approves", "pass_mark"),
        }
    )


def _variants(space: Workspace, workflow: str, form: Form) -> list[Variant]:
    ticked = [
        name.removeprefix(_VARIANT) for name in form if name.startswith(_VARIANT) and form[name]
    ]
    if not ticked:
        raise Refusal("Tick at least one variant.")
    bases = [_base(space, workflow, key) for key in ticked]
    models = [name.strip() for name in form.get("models", "").split(",") if name.strip()]
    settings = {}
    for row in range(GRID_ROWS):
        name, values = form.get(f"setting{row}"), form.get(f"values{row}", "").strip()
        if bool(name) != bool(values):
            raise Refusal("To vary a setting, choose it and give the values to try.")
        if name:
            settings[name] = [*settings.get(name, ()), *read_values(values)]
    return grid(space, bases, models, settings)


def _base(space: Workspace, workflow: str, key: str) -> Variant:
    """A version's number, or the id of a workflow for its draft."""
    if key == workflow:
        return _saved(space, key).model_copy(update={"name": "Draft"})
    if not key.isdecimal():
        return _saved(space, key)
    version = space.versions.get(workflow, int(key))
    name = f"v{version.number} {version.name}".strip()
    return Variant(name=name, template=version.template, workflow=workflow)


def _saved(space: Workspace, id: str) -> Variant:
    template = space.workflows.get(id).template
    return Variant(name=template.name, template=template, workflow=id)


def _filled(form: Form, prefix: str, *names: str) -> dict[str, Any]:
    return {name: form[prefix + name] for name in names if form.get(prefix + name, "").strip()}
