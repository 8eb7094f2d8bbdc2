from pydantic import Field, create_model

from builder_app.template.schema import Frozen


class Trip(Frozen):
    start: str = Field(alias="from")
    """Where it
    begins."""
    seats: int = Field(default=1, description="How many go.")
    """Loses to the description."""
    note: str = ""


def helps(model):
    return {k: v.get("description") for k, v in model.model_json_schema()["properties"].items()}


def test_the_docstring_under_a_field_describes_it():
    assert helps(Trip) == {"from": "Where it\nbegins.", "seats": "How many go.", "note": None}


def test_a_nested_class_inherits_help_unless_it_declares_the_field_again():
    class Cruise(Trip):
        seats: int = 2
        note: str = """
At the margin."""
        """For the crew."""

    assert helps(Cruise) == {"from": "Where it\nbegins.", "seats": None, "note": "For the crew."}


def test_a_class_without_source_has_the_help_that_it_inherits():
    made = create_model("Made", __base__=Trip, bags=(int, 0))
    assert helps(made) == {**helps(Trip), "bags": None}
