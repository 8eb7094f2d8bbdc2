import pytest

from builder_app.models.providers import known
from builder_app.models.settings import ModelSettings, Provider
from builder_app.template.problems import Refusal
from builder_app.ui.settings import forms

OPENAI = known("openai")
SAVED = ModelSettings(providers={"openai": Provider(api_key="sk-old"), "groq": Provider()})


def test_an_empty_key_field_keeps_the_saved_key_and_other_providers():
    changed = forms.with_provider(SAVED, OPENAI, {"key": "", "concurrency": " ８ "})
    assert changed.providers["openai"] == Provider(api_key="sk-old", concurrency=8)
    assert "groq" in changed.providers


def test_a_saved_key_does_not_follow_a_new_address():
    form = {"address": "http://127.0.0.1:9/v1"}
    with pytest.raises(Refusal, match="Enter the key again"):
        forms.with_provider(SAVED, OPENAI, form)
    changed = forms.with_provider(SAVED, OPENAI, {**form, "key": "sk-new"})
    assert changed.providers["openai"] == Provider(api_key="sk-new", api_base=form["address"])


@pytest.mark.parametrize(
    ("form", "complaint"),
    [
        ({"concurrency": "0"}, "whole number"),
        ({"concurrency": "2.5"}, "whole number"),
        ({"key": "sk-“quoted”"}, "Copy it again"),
        ({"key": {"not": "text"}}, "must be text"),
        ({"key": "k" * 5000}, "at most 4,096"),
        (["not a form"], "must be text"),
    ],
)
def test_a_bad_provider_form_is_refused(form, complaint):
    with pytest.raises(Refusal, match=complaint):
        forms.with_provider(SAVED, OPENAI, form)


@pytest.mark.parametrize(
    ("text", "dollars"), [("0", 0), ("$ .15", 0.15), ("１．５", 1.5), ("2$", 2)]
)
def test_prices_are_read_as_people_type_them(text, dollars):
    changed = forms.with_price(SAVED, {"model": " a/b ", "input": text, "output": "3"})
    assert changed.prices["a/b"].model_dump() == {"input": dollars, "output": 3}


@pytest.mark.parametrize("text", ["", "1,500", "-1", "nan", "1e999", "€2"])
def test_a_doubtful_price_is_refused(text):
    with pytest.raises(Refusal, match="output price"):
        forms.with_price(SAVED, {"model": "a/b", "input": "1", "output": text})


@pytest.mark.parametrize("model", ["gpt-5", "openai/gpt-5"])
def test_the_provider_prefix_is_optional(model):
    assert forms.model_of(OPENAI, {"model": model}) == "openai/gpt-5"
