import pytest

from builder_app.models.providers import known
from builder_app.models.settings import ModelFacts, ModelSettings, Provider
from builder_app.template.problems import Refusal
from builder_app.workspace.models import typed_settings

OPENAI = known("openai")
SAVED = ModelSettings(providers={"openai": Provider(api_key="sk-old"), "groq": Provider()})


def test_an_empty_key_field_keeps_the_saved_key_and_other_providers():
    changed = typed_settings.with_provider(SAVED, OPENAI, {"key": "", "concurrency": " ８ "})
    assert changed.providers["openai"] == Provider(api_key="sk-old", concurrency=8)
    assert "groq" in changed.providers


def test_a_saved_key_does_not_follow_a_new_address():
    form = {"address": "http://127.0.0.1:9/v1"}
    with pytest.raises(Refusal, match="Enter the key again"):
        typed_settings.with_provider(SAVED, OPENAI, form)
    changed = typed_settings.with_provider(SAVED, OPENAI, {**form, "key": "sk-new"})
    assert changed.providers["openai"] == Provider(api_key="sk-new", api_base=form["address"])


async def test_a_mistyped_default_model_is_refused_and_the_old_one_stays(workspace):
    await workspace.model_setup.save_default("openai/gpt-4o")
    with pytest.raises(Refusal, match="Did you mean 'openai'"):
        await workspace.model_setup.save_default("opnai/gpt-4o")
    assert workspace.settings.load().default_model == "openai/gpt-4o"
    await workspace.model_setup.save_default("")
    assert workspace.settings.load().default_model is None


async def test_neither_saving_nor_testing_takes_a_saved_key_to_a_new_address(workspace):
    workspace.settings.save(SAVED)
    for use in (workspace.model_setup.save_provider, workspace.model_setup.test_provider):
        with pytest.raises(Refusal, match="Enter the key again"):
            await use(OPENAI, {"address": "http://127.0.0.1:9/v1"})
    assert workspace.settings.load() == SAVED


@pytest.mark.parametrize(
    ("form", "complaint"),
    [
        ({"concurrency": "0"}, "whole number"),
        ({"concurrency": "2.5"}, "whole number"),
        ({"requests_per_minute": "0"}, "above 0"),
        ({"requests_per_minute": "1,500"}, "above 0"),
        ({"key": "sk-“quoted”"}, "Copy it again"),
        ({"key": {"not": "text"}}, "must be text"),
        ({"key": "k" * 5000}, "at most 4,096"),
        (["not a form"], "must be text"),
    ],
)
def test_a_bad_provider_form_is_refused(form, complaint):
    with pytest.raises(Refusal, match=complaint):
        typed_settings.with_provider(SAVED, OPENAI, form)


@pytest.mark.parametrize(
    ("text", "dollars"), [("0", 0), ("$ .15", 0.15), ("１．５", 1.5), ("2$", 2)]
)
def test_prices_are_read_as_people_type_them(text, dollars):
    changed = typed_settings.with_model(SAVED, "a/b", {"input": text, "output": "3"})
    assert changed.prices["a/b"].model_dump() == {"input": dollars, "output": 3}


@pytest.mark.parametrize("text", ["", "1,500", "-1", "nan", "1e999", "€2"])
def test_a_doubtful_price_is_refused(text):
    with pytest.raises(Refusal, match="output price"):
        typed_settings.with_model(SAVED, "a/b", {"input": "1", "output": text})


@pytest.mark.parametrize("model", ["gpt-5", "openai/gpt-5"])
def test_the_provider_prefix_is_optional(model):
    assert typed_settings.model_of(OPENAI, {"model": model}) == "openai/gpt-5"


ACCESS_KEY = {"aws_access_key_id": "ID", "aws_secret_access_key": "s", "aws_region_name": "eu-1"}


def test_a_clouds_secrets_are_kept_or_replaced_together():
    bedrock = known("bedrock")

    def saved(settings, **form):
        return typed_settings.with_provider(settings, bedrock, form)

    temporary = saved(SAVED, **ACCESS_KEY, aws_session_token="old")
    moved = saved(temporary, aws_region_name="us-1").providers["bedrock"]
    assert moved.options == ACCESS_KEY | {"aws_session_token": "old", "aws_region_name": "us-1"}
    assert saved(temporary, **ACCESS_KEY).providers["bedrock"].options == ACCESS_KEY
    keyed = saved(temporary, key="k", aws_region_name="us-1").providers["bedrock"]
    assert keyed == Provider(api_key="k", options={"aws_region_name": "us-1"})
    with pytest.raises(Refusal, match="Enter the key again"):
        saved(temporary, aws_region_name="eu-1", address="http://127.0.0.1:9")
    machine = saved(temporary, aws_region_name="eu-1", identity="machine").providers["bedrock"]
    assert machine == Provider(options={"aws_region_name": "eu-1"}, uses_machine_identity=True)


@pytest.mark.parametrize(
    ("name", "form", "complaint"),
    [
        ("azure", {"key": "k"}, "resource's address"),
        ("bedrock", {"key": "k"}, "region too"),
        ("bedrock", {"key": "k", "aws_region_name": "US East"}, "Region holds only"),
        ("bedrock", {"aws_access_key_id": "ID", "aws_region_name": "eu-1"}, "Enter both"),
        ("bedrock", {"key": "k", **ACCESS_KEY}, "not both"),
        ("bedrock", {"identity": "machine", **ACCESS_KEY}, "not both"),
        ("vertex_ai", {"vertex_credentials": "~/key.json"}, "whole JSON file"),
        ("vertex_ai", {"vertex_credentials": '{"type": "external_account"}'}, "whole JSON file"),
        ("vertex_ai", {"vertex_credentials": '{"type": "service_account"}'}, "no client_email"),
        ("vertex_ai", {"vertex_location": "example.test/"}, "Location holds only"),
    ],
)
def test_a_cloud_that_could_not_work_is_refused(name, form, complaint):
    with pytest.raises(Refusal, match=complaint):
        typed_settings.with_provider(SAVED, known(name), form)


def test_a_models_facts_are_set_and_an_empty_form_forgets_them():
    form = {"window": "128,000", "thinks": "no", "same_as": " a/c ", "input": "1", "output": "2"}
    changed = typed_settings.with_model(SAVED, "a/b", form)
    assert changed.models == {"a/b": ModelFacts(window=128_000, thinks=False, same_as="a/c")}
    assert typed_settings.with_model(changed, "a/b", {}) == SAVED


@pytest.mark.parametrize("text", ["0", "-1", "32k", "1,5", "4096.5", "9" * 30])
def test_a_doubtful_window_is_refused(text):
    with pytest.raises(Refusal, match="whole number of tokens"):
        typed_settings.with_model(SAVED, "a/b", {"window": text})


@pytest.mark.parametrize(("number", "text"), [(500.0, "500"), (1e-05, "0.00001"), (0.0, "0")])
def test_a_saved_number_is_shown_as_it_can_be_typed(number, text):
    assert typed_settings.figure(number) == text


async def test_a_model_that_is_not_downloaded_is_refused_in_words_that_suit_any_page(workspace):
    model = "local/acme/tiny/q4/tiny.gguf"
    with pytest.raises(Refusal, match=f"in Settings, or run `wayline models test {model}`"):
        await workspace.model_setup.test_model(model)
