"""Lays a node's settings out as a flat list of controls, which the inspector draws in order."""

import json
from collections import ChainMap
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import field, replace
from typing import Any
from urllib.parse import urlencode

from builder_app.dataclass import dataclass
from builder_app.template.edits.fixes import Fix
from builder_app.template.problems import SIGNED_OUT, Problem
from builder_app.template.schema import Location
from builder_app.ui.editor.forms.shapes import DATA, VALUE, SettingShape
from builder_app.ui.editor.forms.simple_forms import SIMPLE_FORMS
from builder_app.ui.editor.forms.typed_values import show_value
from builder_app.values.json_text import to_json, to_text


@dataclass
class OfferedFix:
    label: str
    problem: str
    """Its `problem_key`."""
    link: str = ""
    """The page on which an admin mends it, where no edit can."""


@dataclass
class RowChoice:
    address: str
    name: str
    value: str
    options: list[str]


@dataclass
class ListedName:
    name: str
    about: str


@dataclass
class Control:
    address: str
    """The node's id and the path to the value, as JSON."""
    widget: str
    label: str = ""
    name: str = ""
    """For screen readers: the label with those of the groups around it."""
    help: str = ""
    listing: list[ListedName] = field(default_factory=list)
    listing_title: str = ""
    mode: str = "line"
    """How the text editor behaves."""
    value: str = ""
    placeholder: str = ""
    options: list[str] = field(default_factory=list)
    option_labels: dict[str, str] = field(default_factory=dict)
    """For the options that are not shown as they are stored."""
    depth: int = 0
    problem: str = ""
    severity: str = ""
    fixes: list[OfferedFix] = field(default_factory=list)
    beside: list[RowChoice] = field(default_factory=list)
    """The choices that share its row, such as a field's type."""
    takes_sample: bool = False
    can_add: bool = False
    can_remove: bool = False
    form: str = ""
    """For a value that may be text, a list or a mapping: which it is."""
    other_view: str = ""
    """The name of the other way to edit it."""
    link: str = ""
    """The page of what it names."""


_MODES = {"text": "text", "value": "text", "data": "text", "json": "code", "python": "python"}
_MODES["sql"] = "code"


def address_of(node: str | None, path: Location) -> str:
    return json.dumps([node, *path], ensure_ascii=False)


def problem_key(problem: Problem) -> str:
    return json.dumps([problem.card, problem.setting, problem.edge, problem.message])


def offered_fixes(
    problems: Sequence[Problem], fix_for: Callable[[Problem], Fix | None]
) -> list[OfferedFix]:
    edits = [OfferedFix(fix.label, problem_key(p)) for p in problems if (fix := fix_for(p))]
    return edits + [
        OfferedFix(
            f"{'Sign in to' if problem.code == SIGNED_OUT else 'Set up'} "
            f"{use.name or 'a connection'}",
            problem_key(problem),
            f"/connections/setup?{urlencode({'name': use.name, 'tool': use.tool})}",
        )
        for problem in problems
        if (use := problem.to_set_up)
    ]


def as_held(shape: SettingShape, value: Any) -> SettingShape:
    """The shape that suits what a setting really holds, which in a draft may be anything."""
    if shape.widget in ("value", "data") and isinstance(value, list | dict):
        item = DATA if shape.widget == "data" else VALUE
        return replace(shape, widget="list" if isinstance(value, list) else "mapping", item=item)
    if shape.widget == "data" and shape is not DATA and not shape.default and value in (None, ""):
        return replace(shape, widget="mapping", item=DATA)
    holder = {"list": list, "mapping": dict, "object": dict}.get(shape.widget)
    if holder and value is not None and not isinstance(value, holder):
        return replace(shape, widget="value")
    if shape.widget == "select" and isinstance(value, str) and "{{" in value:
        return replace(shape, widget="value")
    return shape


@dataclass
class SettingsForm:
    node: str | None
    problems: Sequence[Problem] = ()
    references: Sequence[str] = ()
    raw: Collection[str] = ()
    """The addresses of the settings that are edited as written, and not in their simple form."""
    default_model: str = ""
    fix_for: Callable[[Problem], Fix | None] = lambda problem: None

    def controls(
        self,
        fields: Mapping[str, SettingShape],
        values: Mapping[str, Any],
        around: Mapping[str, Any],
    ) -> list[Control]:
        return list(self._fields(fields, values, (), 0, around))

    def _fields(
        self,
        fields: Mapping[str, SettingShape],
        values: Mapping[str, Any],
        path: Location,
        depth: int,
        around: Mapping[str, Any],
    ) -> Iterator[Control]:
        seen = ChainMap(
            {k: values.get(k, shape.default) for k, shape in fields.items()}, dict(around)
        )
        for name, shape in fields.items():
            wanted = ((seen.get(key), want) for key, want in shape.only_if.items())
            is_hidden = depth and shape.is_advanced and not values.get(name)
            if not is_hidden and all(
                has in (w if isinstance(w, list) else [w]) for has, w in wanted
            ):
                value = values.get(name)
                if value is None and name in values and shape.widget == "scalar":
                    value = "null"  # An input whose default is null differs from one with none.
                yield from self._value(shape, value, (*path, name), depth, seen)

    def _value(
        self,
        declared: SettingShape,
        value: Any,
        path: Location,
        depth: int,
        around: Mapping[str, Any],
    ) -> Iterator[Control]:
        control = self._control(declared, path, depth)
        shape = declared
        if simple_form := SIMPLE_FORMS.get(declared.widget):
            view = simple_form.view(value)
            if view is None or control.address in self.raw:
                shape, control.other_view = simple_form.raw, "" if view is None else "form"
            else:
                shape, value, control.other_view = simple_form.shape, view, simple_form.raw_name
        control.takes_sample = declared.widget == "schema"
        shape = as_held(shape, value)
        if declared.widget == "data" != shape.widget:
            is_raw = control.address in self.raw
            shape, control.other_view = (declared, "form") if is_raw else (shape, "JSON")
        control.widget = shape.widget
        is_listed = isinstance(path[-1], int)
        if (declared.widget == "value" and not depth) or declared.widget == "list" != shape.widget:
            control.form = shape.widget if shape.widget in ("list", "mapping") else "text"
        control.can_remove = is_listed
        if shape.widget not in ("object", "list", "mapping"):
            yield self._filled(control, shape, value)
            return
        control.widget, control.can_add = "group", shape.widget != "object"
        if is_listed:
            control.label = f"No. {int(path[-1]) + 1}"
        if control.label or control.can_add or control.problem:
            yield control
            depth += shape.widget == "object"
        yield from self._inside(shape, value, path, depth, around)

    def _inside(
        self, shape: SettingShape, value: Any, path: Location, depth: int, around: Mapping[str, Any]
    ) -> Iterator[Control]:
        item = shape.item or VALUE
        if shape.widget == "object":
            yield from self._fields(shape.fields, value or {}, path, depth, around)
        elif shape.widget == "list":
            for index, each in enumerate(value or ()):
                yield from self._value(item, each, (*path, index), max(depth, 1), around)
        else:
            for key, each in (value or {}).items():
                yield from self._entry(shape.at(key), each, (*path, key), depth, around)

    def _entry(
        self, shape: SettingShape, value: Any, path: Location, depth: int, around: Mapping[str, Any]
    ) -> Iterator[Control]:
        inner = list(self._value(shape, value, path, depth + 1, around))
        names = (name for name, each in shape.fields.items() if each.is_beside_name)
        in_row = {address_of(self.node, (*path, name)) for name in names}
        yield Control(
            address_of(self.node, path),
            "key",
            name=f"Name of {path[-1]}",
            mode="name",
            value=str(path[-1]),
            depth=depth,
            can_remove=True,
            beside=[
                RowChoice(each.address, each.name, each.value, each.options)
                for each in inner
                if each.address in in_row
            ],
        )
        yield from (each for each in inner if each.address not in in_row)

    def _control(self, shape: SettingShape, path: Location, depth: int) -> Control:
        spoken = [str(part + 1) if isinstance(part, int) else part for part in path]
        name = " ".join([*spoken[:-1], shape.label.lower() or spoken[-1]]).capitalize()
        control = Control(address_of(self.node, path), shape.widget, shape.label, name, depth=depth)
        control.help = shape.help if shape.is_explained or not depth else ""
        control.listing = [ListedName(*each) for each in shape.listing.items()]
        control.listing_title = shape.listing_title
        setting = ".".join(map(str, path))
        if found := [problem for problem in self.problems if problem.setting == setting]:
            control.severity = found[0].severity
            control.problem = " ".join(p.text for p in found[:3])
            control.fixes = offered_fixes(found[:3], self.fix_for)
        return control

    def _filled(self, control: Control, shape: SettingShape, value: Any) -> Control:
        control.mode = _MODES.get(shape.widget, "line")
        if value is None and shape.widget == "select":
            value = shape.default
        elif shape.widget == "model":
            control.placeholder = shape.default or self.default_model
        elif shape.default not in (None, "", []):
            control.placeholder = to_text(shape.default)
        elif shape.widget == "scalar":
            control.placeholder = shape.unset_label
        if value is None:
            control.value = "null" if shape is DATA or shape is VALUE else ""
        elif shape.widget == "json":
            control.value = to_json(value, indent=2)
        elif shape.widget in ("value", "data"):
            control.value = show_value(value, is_json=shape.widget == "data")
        else:
            control.value = to_text(value)
        if shape.widget in ("select", "reference"):
            offered = self.references if shape.widget == "reference" else shape.options
            if shape.widget == "select" and shape.default is None and not shape.is_required:
                offered, control.placeholder = ["", *offered], shape.unset_label or "default"
            elif shape.default == "":
                control.placeholder = "none"
            control.widget = "select"
            control.options = list(
                offered if control.value in offered else [control.value, *offered]
            )
        elif shape.widget == "line":
            control.options = list(shape.options)
        return control
