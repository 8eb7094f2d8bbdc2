from pathlib import Path

import pytest

FLOW = """\
nodes:
  start: {kind: input, fields: {topics: {type: json, default: [a, b, c]}}}
  work:
    kind: for_each
    items: "{{ start.topics }}"
    collect: "{{ write.text }}"
    nodes:
      write: {kind: llm, prompt: "on {{ work.item }}"}
  draft: {kind: llm, prompt: "round {{ run.round }} of {{ work.results | join(', ') }}"}
  enough: {kind: gate, when: "{{ run.round >= 3 }}"}
  done: {kind: output, values: {text: "{{ draft.text }}"}}
  never: {kind: wait, seconds: 0}
edges:
  - {from: start, to: work}
  - {from: work, to: draft}
  - {from: work, port: error, to: never}
  - {from: draft, to: enough}
  - {from: enough, port: fail, to: draft, max_rounds: 5}
  - {from: enough, port: pass, to: done}
"""


@pytest.fixture
def original(wayline, provider):
    provider.script(lambda request: request.prompt.upper())
    Path("flow.yaml").write_text(FLOW)
    _, run = wayline("run", "flow.yaml", "--json")
    provider.requests.clear()
    return run


@pytest.fixture
def fork(wayline, original):
    def call(step, *options, of=original):
        return wayline("fork", of["run"], "--from", step, *options, "--json")[1]

    return call


def executed(run):
    return [s["id"] for s in run["steps"] if s["status"] != "skipped" and not s["reused"]]


def test_a_round_is_forked_with_a_new_prompt_and_compared(wayline, original, fork, provider):
    forked = fork("draft#2", "--prompt", "take {{ run.round }}")
    assert [request.prompt for request in provider.requests] == ["take 2", "take 3"]
    assert executed(forked) == ["draft#2", "enough#2", "draft#3", "enough#3", "done"]
    assert (forked["outputs"], forked["usage"]["calls"]) == ({"text": "TAKE 3"}, 2)
    assert forked["forked_from"] == {"run": original["run"], "step": "draft#2"}
    assert [warning.partition(":")[0] for warning in forked["warnings"]] == ["draft#1"]
    assert wayline("show", original["run"], "--json")[1] == original

    _, diff = wayline("diff", original["run"], forked["run"], "--json")
    assert (diff["first_difference"], diff["change"]["calls"]) == ("draft#2", -4)
    status, text = wayline("diff", original["run"], forked["run"])
    assert status == 0
    assert "They part at draft#2" in text
    assert "prompt user: [-round-]{+take+} 2" in text


def test_one_item_is_given_another_output(fork, provider):
    forked = fork("work[1]/write", "--output", "text=mine")
    assert forked["outputs"] == {"text": "ROUND 3 OF ON A, MINE, ON C"}
    assert all(request.prompt.startswith("round") for request in provider.requests)


def test_one_item_is_given_another_model(fork, provider):
    assert executed(fork("work[2]/write", "--model", "openai/other"))[:2] == [
        "work",
        "work[2]/write",
    ]
    assert [request["model"] == "other" for request in provider.requests] == [True, *[False] * 3]


def test_a_gate_is_sent_the_other_way_in_a_fork_of_a_fork(fork, provider):
    forked = fork("enough#1", "--port", "pass", of=fork("work", "--output", 'results=["x"]'))
    assert (forked["outputs"], executed(forked)) == ({"text": "ROUND 1 OF X"}, ["done"])


def test_another_template_warns_of_edited_nodes_that_are_reused(fork):
    edited = FLOW.replace('"on ', '"about ').replace('"round ', '"pass ')
    edited = edited.replace("fields: {", "fields: {mood: {default: glad}, ")
    Path("new.yaml").write_text(
        edited.replace("{{ draft.text }}", "{{ draft.text }} {{ start.mood }}")
    )
    forked = fork("draft#1", "--template", "new.yaml")
    assert forked["outputs"] == {"text": "PASS 3 OF ON A, ON B, ON C glad"}
    assert [warning.partition(":")[0] for warning in forked["warnings"]] == ["work"]


def test_what_cannot_be_forked_is_refused_and_starts_nothing(wayline, fork):
    for arguments, words in [
        (["draft"], "Give one of its steps: draft#1, draft#2, draft#3."),
        (["drift#2"], "Did you mean 'draft#2'?"),
        (["never"], "was skipped"),
        (["enough#1", "--prompt", "x"], "has no prompt to change"),
        (["draft#1", "--prompt", "{{ nothing.text }}"], "nothing"),
        (["draft#1", "--prompt", "x", "--output", "text=y"], "only one of them"),
        (["draft#1", "--output", "txet=y"], "Did you mean 'text'?"),
        (["enough#1", "--output", "passed=maybe"], "true or false"),
        (["enough#1", "--port", "passs"], "Did you mean 'pass'?"),
        (["draft#1", "--template", "echo.yaml"], "has no node 'draft'"),
    ]:
        assert words in fork(*arguments)["error"]
    assert len(wayline("runs", "--json")[1]) == 1
