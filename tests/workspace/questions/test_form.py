"""What a posted form makes of a value."""

from html import unescape

import pytest

from builder_app.server.questions.markup import form_html
from builder_app.trace.payloads import Ask
from builder_app.values.files import file_value, text_with_images
from builder_app.workspace.questions.question_form import QuestionForm

AWKWARD = {
    "lines": "\na\r\nb\0 ",
    "big": 2**63 + 1,
    "tenth": 0.1 + 0.2,
    "whole": 1.0,
    "zip": "007",
    "none": None,
    "mixed": [1, "1", True, None, {"a.b": []}, [[]]],
    "": {},
}


def answered(value, sent, **ask):
    form = QuestionForm(Ask(message="?", value=value, **ask), {"verdict": "approve", **sent})
    return answer.value if (answer := form.answer()) else None


def test_a_faulty_field_stops_only_an_approval():
    value, typed = {"total": 5, "note": "a"}, {"value.0": "four", "value.1": "b"}
    assert answered(value, typed) is None
    assert answered(value, typed | {"verdict": "reject"}) == {"total": 5, "note": "b"}


def test_a_form_sent_back_untouched_changes_nothing():
    fields = QuestionForm(Ask(message="?", value=AWKWARD)).value.walk()
    as_posted = {
        each.name: each.text.replace("\r\n", "\n").replace("\n", "\r\n").replace("\0", "\ufffd")
        for each in fields
    }
    assert repr(answered(AWKWARD, as_posted)) == repr(AWKWARD)


@pytest.mark.parametrize(
    ("typed", "number"),
    [(" 12.5 ", 12.5), ("-3", -3), ("1,5", None), ("", None), ("nan", None), ("1e999", None)],
)
def test_a_number_is_read_or_refused(typed, number):
    assert answered(7, {"value": typed}) == number


def test_items_are_added_and_removed():
    sent = {"value.0.removed": "on", "value.added": "2", "value.2.0": "Cake", "value.2.1": "3"}
    rows = [{"item": "Tea", "count": 1}, {"item": "Jam", "count": 2}]
    assert answered(rows, sent) == [rows[1], {"item": "Cake", "count": 3}]


def test_only_what_is_offered_can_be_chosen():
    schema = {"type": "string", "enum": ["low", "high"]}
    assert answered("low", {"value": "1"}, value_schema=schema) == "high"
    assert answered("low", {"value": "urgent"}, value_schema=schema) is None
    assert answered({"a": 1}, {"value.1": "2", "value": "3"}) == {"a": 1}
    assert answered({"a": 1}, {"value.0": "2"}, form="confirm") == {"a": 1}


def test_a_picture_in_the_value_is_drawn_in_its_field():
    photo = file_value("<photo>.png", "image/png", b"", None)
    rows = [{"File": photo}, {"File": text_with_images(["<b>See ", photo])}]
    fields = form_html(QuestionForm(Ask(message="", value=rows)), "/q").split("question-fields")[1]
    assert unescape(fields).count(f'<img src="/q/files/{photo["hash"]}?preview=true"') == 2
    assert "[image:" not in fields and "&lt;b&gt;See " in fields


def test_a_value_too_large_for_a_form_is_approved_whole():
    large = ["x"] * 10_000
    assert answered(large, {"value.0": "y"}) == large
