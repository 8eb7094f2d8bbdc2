import pytest

from builder_app.template.inputs import InputField, InvalidInputs, resolve_inputs

FIELDS = {
    "size": InputField(type="number"),
    "tone": InputField(type="choice", options=["warm", "cold"], default="warm"),
    "rows": InputField(type="json", default=[]),
}


def test_typed_text_takes_its_field_s_type():
    inputs = resolve_inputs(FIELDS, {"size": " 3.5 ", "rows": "[1]"})
    assert inputs == {"size": 3.5, "tone": "warm", "rows": [1]}


@pytest.mark.parametrize("option", ["Caf\u00e9", "Cafe\u0301"])
def test_a_choice_is_found_however_its_accents_are_encoded(option):
    field = InputField(type="choice", options=[option])
    assert field.convert("Caf\u00e9") == field.convert("Cafe\u0301") == option


def test_every_fault_is_named_at_once():
    with pytest.raises(InvalidInputs) as refusal:
        resolve_inputs(FIELDS, {"size": "big", "tone": "worm", "row": "1"})
    faults = refusal.value.faults
    assert "must be a number" in faults["size"]
    assert "Did you mean 'warm'?" in faults["tone"]
    assert "Did you mean 'rows'?" in faults["row"]


@pytest.mark.parametrize(
    "given", [{"size": float("nan")}, {"rows": [float("inf")]}, {"rows": "NaN"}, {"rows": "1e999"}]
)
def test_a_number_that_json_cannot_hold_is_refused(given):
    with pytest.raises(InvalidInputs, match="NaN, or a number that is infinite"):
        resolve_inputs(FIELDS, {"size": 1} | given)
