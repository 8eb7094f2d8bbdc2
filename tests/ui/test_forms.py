import pytest

from builder_app.nodes import catalogue
from builder_app.template.edits.operations import AddNode, Connect, SetSetting
from builder_app.template.expressions.expression import holds
from builder_app.template.problems import Refusal
from builder_app.template.schema import Edge, Node, Template
from builder_app.ui.editor.forms.changes import ControlChange
from builder_app.ui.editor.forms.setting_edits import edits_for_change
from builder_app.ui.editor.forms.simple_forms import SIMPLE_FORMS
from builder_app.ui.editor.inspector_model import inspect
from builder_app.workspace import current
from builder_app.workspace.models.uses import find_unsent
from builder_app.workspace.workflows.draft import Draft


class Form:
    def __init__(self, kind, **settings):
        template = Template(nodes={"it": Node(kind=kind, **settings)})
        self.draft = Draft(current(), current().workflows.create(template).id)
        self.raw = []

    @property
    def controls(self):
        shown = inspect(self.draft, "it", self.raw)
        rows = (*shown.controls, *shown.advanced)
        return {control.name: control for row in rows for control in (row, *row.beside)}

    @property
    def settings(self):
        return self.draft.template.nodes["it"].settings

    def use(self, name, action, text=""):
        change = ControlChange.at(self.controls[name].address, action, text)
        self.draft.edit(edits_for_change(self.draft, change))


@pytest.mark.parametrize("kind", catalogue())
def test_every_kind_has_a_form_whatever_its_draft_holds(kind):
    names = [info.alias or name for name, info in catalogue()[kind].model_fields.items()]
    for junk in (None, "{{ x }}", 7, [None, [1]], {"a": {"b": None}}):
        assert "Timeout" in Form(kind, **dict.fromkeys(names, junk)).controls


def test_numbers_are_read_and_other_text_is_kept_and_explained():
    form = Form("wait", seconds=1)
    form.use("Seconds", "set", "2.5")
    assert form.settings == {"seconds": 2.5}
    form.use("Seconds", "set", "soon")
    assert form.controls["Seconds"].value == "soon"
    assert "must be a number" in form.controls["Seconds"].problem


def test_an_optional_input_looks_different_from_a_required_one():
    form, name = Form("input", fields={"letter": {"type": "file"}}), "Fields letter default"
    assert form.controls[name].value == ""
    assert "type null" in form.controls[name].placeholder
    form.use(name, "set", "null")
    assert form.settings["fields"]["letter"] == {"type": "file", "default": None}
    assert form.controls[name].value == "null"
    form.use(name, "set", "")
    assert form.settings["fields"]["letter"] == {"type": "file"}


def test_clearing_the_last_part_of_retry_clears_retry():
    form = Form("wait", seconds=1)
    form.use("Retry attempts", "set", "5")
    assert form.settings["retry"] == {"attempts": 5}
    form.use("Retry attempts", "set", "")
    assert form.settings == {"seconds": 1}


def test_a_router_shows_what_its_way_of_choosing_needs():
    form = Form("router", text="x", routes={"a": {}})
    assert {"Model", "Routes a description"} <= form.controls.keys()
    form.use("By", "set", "rules")
    assert "Routes a when test" in form.controls
    assert not {"Model", "Routes a description"} & form.controls.keys()


def test_a_reply_schema_is_built_without_writing_json():
    form = Form("llm", prompt="x")
    form.use("Reply schema", "add")
    form.use("Name of field", "rename", "mood")
    form.use("Schema mood type", "set", "choice")
    form.use("Schema mood options 1", "set", "glad")
    assert form.settings["schema"] == {
        "type": "object",
        "properties": {"mood": {"type": "string", "enum": ["glad"]}},
        "required": ["mood"],
        "additionalProperties": False,
    }
    form.use("Name of mood", "remove")
    assert "schema" not in form.settings


def test_a_schema_nests_and_its_readers_follow_a_renamed_field():
    form = Form("llm", prompt="x")
    form.use("Reply schema", "add")
    form.use("Name of field", "rename", "stops")
    form.use("Schema stops type", "set", "list of records")
    form.use("Schema stops fields", "add")
    reader = Node(kind="transform", value="{{ it.data.stops[0].field }}")
    form.draft.edit([AddNode(id="b", node=reader), Connect(edge=Edge(source="it", target="b"))])
    form.use("Name of field", "rename", "days")
    form.use("Name of stops", "rename", "legs")
    form.use("Schema legs fields days type", "set", "whole number")
    assert str(form.draft.analysis.outputs("b")["value"]) == "whole number"
    assert form.draft.template.nodes["b"].settings["value"] == "{{ it.data.legs[0].days }}"


@pytest.mark.parametrize(
    ("collect", "then"), [("{{ it.text }}", "{{ it.data }}"), ("- {{ it.text }}",) * 2]
)
def test_a_container_collects_records_once_the_reply_has_a_schema(collect, then):
    form = Form("llm", prompt="x")
    each = Node(kind="for_each", items=[1], collect=collect, nodes=form.draft.template.nodes)
    form.draft.replace(Template(nodes={"each": each}))
    change = ControlChange.at(form.controls["Reply schema"].address, "sample", '{"total": 1}')
    form.draft.edit(edits_for_change(form.draft, change))
    assert form.draft.template.nodes["each"].settings["collect"] == then


def test_a_schema_is_made_from_a_sample_and_opens_in_the_form():
    form = Form("llm", prompt="x")
    sample = '{"to": {"type": true}, "tags": [], "stops": [{"n": null}, {"n": 1, "ok": [true]}]}'
    form.use("Reply schema", "sample", sample)
    assert {name: each.value for name, each in form.controls.items() if name.endswith(" type")} == {
        "Name of type": "type",
        "Schema to type": "record",
        "Schema to fields type type": "yes or no",
        "Schema tags type": "list of text",
        "Schema stops type": "list of records",
        "Schema stops fields n type": "number",
        "Schema stops fields ok type": "list of yes or no",
    }
    for bad in ("", "{town: 1}", "3", "{}", "[" * 5000):
        with pytest.raises(Refusal, match="sample"):
            form.use("Reply schema", "sample", bad)


@pytest.mark.parametrize(
    ("typed", "in_body", "in_argument"),
    [
        ("3", 3, 3),
        ('"3"', "3", "3"),
        ("true", True, True),
        ("1.50", 1.5, "1.50"),
        ("007", "007", "007"),
        ("", "", ""),
        ('"Hi"', "Hi", '"Hi"'),
        (" {{ run.id }}", " {{ run.id }}", " {{ run.id }}"),
        ("[1, 2]", [1, 2], "[1, 2]"),
    ],
)
def test_a_typed_value_has_the_type_that_it_looks_like(typed, in_body, in_argument):
    for form, setting, name, value in (
        (Form("http", method="POST", json={"n": 0}), "json", "Json n", in_body),
        (Form("code", args={"n": 0}), "args", "Args n", in_argument),
    ):
        form.raw = [form.controls[name].address]
        form.use(name, "set", typed)
        assert repr(form.settings[setting]) == repr({"n": value})
        form.use(name, "set", form.controls[name].value)
        assert repr(form.settings[setting]) == repr({"n": value})


def test_a_json_body_starts_as_a_mapping_and_can_be_typed_whole():
    form = Form("http", method="POST")
    form.use("Json body", "add")
    form.use("Name of json", "remove")
    assert form.settings == {"method": "POST"}
    form.raw = [form.controls["Json body"].address]
    form.use("Json body", "set", '{"n": {{ run.round }}, "s": ["a {{ run.id ~ "!" }}"]}')
    body = {"n": "{{ run.round }}", "s": ['a {{ run.id ~ "!" }}']}
    assert form.settings["json"] == body
    form.use(
        "Json body", "set", form.controls["Json body"].value.replace('"n"', '"m": {{ 1 }}, "n"')
    )
    assert form.settings["json"] == {"m": "{{ 1 }}"} | body


@pytest.mark.parametrize(
    ("test", "operand", "passing", "failing"),
    [
        ("is empty", "", ["", " \n", [], {}, None], ["a", [0], 0, False]),
        ("is not empty", "", ["a", [0], 0, False], ["", [], {}, None]),
        ("equals", "5", [5, "5", "5\n"], ["50", None]),
        ("equals", "true", [True, "true"], [False, "false", None]),
    ],
)
def test_a_condition_suits_values_of_each_type(test, operand, passing, failing):
    when = SIMPLE_FORMS["condition"].restore({"value": "a.b", "test": test, "with": operand})
    assert [each for each in passing + failing if holds(when, {"a": {"b": each}})] == passing
    assert holds(when, {}) == (None in passing)


def test_a_schema_beyond_the_form_is_edited_as_json():
    form = Form("llm", prompt="x", schema={"type": "array"})
    assert form.controls["Reply schema"].widget == "json"


@pytest.mark.parametrize("operand", ["3.5", "true", "007", 'he said "hi"', "請求", "}} a\\b"])
@pytest.mark.parametrize("test", ["equals", "is more than", "does not contain"])
def test_a_condition_reads_back_as_it_was_filled_in(test, operand):
    simple_form, form = SIMPLE_FORMS["condition"], {"value": "a.b", "test": test, "with": operand}
    assert simple_form.view(simple_form.restore(form)) == form


def test_comparisons_are_joined_without_writing_an_expression():
    form = Form("gate", when='{{ run.id == "this and that" }}')
    form.use("When more comparisons", "add")
    form.use("When more 1 joined by", "set", "or")
    form.use("When more 1 value", "set", "run.round")
    form.use("When more 1 test", "set", "is at least")
    form.use("When more 1 compared with", "set", "2")
    assert form.settings["when"] == '{{ run.id == "this and that" or run.round >= 2 }}'
    form.use("When more 1", "remove")
    assert form.settings["when"] == '{{ run.id == "this and that" }}'


@pytest.mark.parametrize("when", ["{{ (a.b or a.c) and a.d }}", "{{ a.b and }}", "{{a.b}} {{a.c}}"])
def test_a_condition_beyond_the_form_is_edited_as_an_expression(when):
    assert Form("gate", when=when).controls["When"].value == when


def test_a_value_changes_form_without_losing_its_text():
    form = Form("transform", value="{{ run.id }}")
    form.use("Value", "reshape", "mapping")
    assert form.settings["value"] == {"key_1": "{{ run.id }}"}
    form.use("Value", "reshape", "text")
    assert form.settings["value"] == "{{ run.id }}"


def test_reasoning_is_in_view_and_can_be_put_back_to_its_default():
    form = Form("llm", prompt="Hi")
    first, *_, last = inspect(form.draft, "it", ()).controls
    assert (first.name, last.name) == ("Model", "Reasoning")
    form.use("Reasoning", "set", "off")
    assert form.settings["reasoning"] == "off"
    assert form.controls["Reasoning"].options == ["", "off", "low", "medium", "high"]
    form.use("Reasoning", "set", "")
    assert form.settings == {"prompt": "Hi"}


async def test_a_setting_that_a_model_does_not_take_is_a_warning_by_its_field(workspace, provider):
    async def warnings():
        form.draft.warn_of_unsent(await find_unsent(workspace.models, form.draft.model_uses))
        found = [each for each in form.draft.problems if each.code == "setting-not-taken"]
        assert {each.severity for each in found} <= {"warning"}
        return {each.setting: each.message for each in found}

    thinker, plain = "openai/gpt-5.5", "openai/gpt-4o-mini"
    tools = {"ask": {"kind": "llm", "model": thinker, "top_p": 0.5, "temperature": "hot"}}
    given = {"temperature": 0.2, "reasoning": "low", "seed": "{{ 1 }}", "tools": tools}
    form = Form("agent", task="Go", model=plain, fallbacks=[thinker, "{{ x }}"], **given)
    assert await warnings() == {
        "reasoning": "gpt-4o-mini does not think, so reasoning is not sent.",
        "temperature": "The fallback gpt-5.5 takes no temperature while it thinks, so that is "
        "not sent.",
        "tools.ask.top_p": "gpt-5.5 takes no top_p while it thinks, so that is not sent.",
    }
    assert "does not think" in form.controls["Reasoning"].problem
    at_the_top = [each.problem for each in inspect(form.draft, "it", ()).problems]
    assert form.controls["Temperature"].problem in at_the_top
    form.use("Model", "set", "")
    assert not form.controls["Reasoning"].problem, "What is known of another model is not shown."
    form.draft.edit([SetSetting(node=None, path=("model",), value=thinker)])
    assert (await warnings())["temperature"].startswith("gpt-5.5 takes no temperature")


def test_a_table_offers_the_columns_that_each_operation_has_and_shows_its_sql():
    form = Form("table", tables={"sales": [{"shop": "Pier", "sum": 2}], "shops": [{"town": "Bø"}]})
    for number, do in enumerate(("join", "filter", "pick", "sort"), 1):
        form.use("Operations", "add")
        form.use(f"Operations {number} do", "set", do)
    form.use("Operations 1 with table", "set", "shops")
    form.use("Operations 2 value", "set", "007")
    form.use("Operations 3 columns", "add")
    form.use("Operations 3 columns 1", "set", "town")
    assert form.controls["Operations 1 matches its column"].options == ["", "town"]
    assert form.controls["Operations 2 column"].options == ["", "shop", "sum", "town"]
    assert form.controls["Operations 4 column"].options == ["", "town"]
    assert "Sql" not in form.controls

    form.raw.append(form.controls["Operations"].address)
    sql = form.controls["Sql"].value
    assert 'left join "shops"' in sql and "Operations 1 do" not in form.controls
    form.use("Sql", "set", f"{sql} limit 1")
    assert (form.settings.get("operations"), form.settings["params"]) == (None, {"value_1": "007"})
    assert "Operations" not in form.controls and "Parameters" in form.controls
