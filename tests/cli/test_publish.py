from pathlib import Path

import pytest
from sqlalchemy import Engine, event

from builder_app.records.errors import StoreError
from builder_app.workspace import Workspace
from tests.server.published.samples import GREET, edit, save
from tests.servers import Handler, answered_by
from tests.triggers.support import DAILY, HOOK, with_triggers

DESK = """
name: Front desk  # A comment, which the draft keeps.
nodes:
  start: {kind: input, fields: {who: {type: text}}}
  hello: {kind: subflow, workflow: greet.yaml, inputs: {who: "{{ start.who }}"}}
  done: {kind: output, values: {answer: "{{ hello.greeting }}!"}}
edges: [{from: start, to: hello}, {from: hello, to: done}]
"""
NEEDY = """
name: Greet
nodes:
  start: {kind: input, fields: {who: {type: text}}}
  find: {kind: retrieve, base: handbook, query: "{{ start.who }}"}
  get: {kind: http, url: "https://shop.example", headers: {key: "{{ secrets.SHOP }}"}}
  tell: {kind: send, connection: team_chat, text: Hello}
  done: {kind: output, values: {greeting: Hello}}
edges: [{from: start, to: find}, {from: find, to: get}, {from: get, to: tell},
        {from: tell, to: done}]
"""


@pytest.fixture
def space(home):
    yield (workspace := Workspace())
    workspace.close()


@pytest.fixture
def publish(wayline, space):
    def call(*options, desk=DESK, greet=GREET, file="desk.yaml"):
        Path("desk.yaml").write_text(desk, encoding="utf-8")
        Path("greet.yaml").write_text(greet, encoding="utf-8")
        return wayline("publish", file, "--json", *options)[1]

    return call


def saying(word):
    return GREET.replace("Hello", word)


def everything(space):
    ids = [each.id for each in space.workflows.list()]
    releases = space.publishing.releases
    return [
        (space.workflows.get(id), space.versions.list(id), releases.of(id), releases.list(id))
        for id in ids
    ]


def test_the_same_files_make_one_release_and_the_editor_agrees(publish, space):
    assert publish("--dry-run")["release"] is None and everything(space) == []
    first = publish()
    assert (first["name"], first["release"], first["is_new"]) == ("front-desk", 1, True)
    id, before = space.workflows.id_of("Front desk"), everything(space)
    assert "# A comment" in space.workflows.get(id).text

    from_windows = "\ufeff# Tidied.\r\n" + DESK.replace("\n", "\r\n")
    assert publish() == publish(desk=from_windows) == first | {"is_new": False}
    assert everything(space) == before

    second = publish(greet=saying("Hi"))
    assert (second["release"], second["notes"]) == (2, [])
    assert space.publishing.releases.of_draft(id) == 2 and len(space.workflows.list()) == 2


def test_a_refusal_names_every_cause_and_changes_nothing(publish, space):
    publish(desk=with_triggers(DESK, DAILY))
    edit(space, space.workflows.id_of("Greet"), saying("Yo"))
    before = everything(space)
    *causes, last = publish(desk=with_triggers(DESK, HOOK), greet=NEEDY)["error"].splitlines()
    expected = [
        ("greet.yaml:5", "knowledge base 'handbook'"),
        ("greet.yaml:6", "secret SHOP"),
        ("greet.yaml:7", "connection 'team_chat'"),
        ("trigger hook would not work", "HOOK"),
        ("remove the live trigger daily", "--remove-trigger daily"),
        ("draft of Greet", "--overwrite"),
    ]
    assert len(causes) == len(expected), causes
    for cause, words in zip(causes, expected, strict=True):
        assert all(each in cause for each in words), cause
    assert last == "Nothing was published." and everything(space) == before
    assert publish("--remove-trigger", "daily")["release"] == 2


@pytest.mark.both_databases
def test_a_failure_at_any_write_changes_nothing_and_the_next_try_finishes(publish, space):
    publish()
    before, writes, failing = everything(space), [], 0

    def fail(connection, cursor, statement, *_):
        if not statement.startswith("SELECT"):
            writes.append(statement)
            if len(writes) > failing:
                raise StoreError("The disk is full.")

    event.listen(Engine, "before_cursor_execute", fail)
    try:
        changed = {"desk": DESK.replace("!", "?"), "greet": saying("Hi")}
        while "error" in (done := publish("--name", "staging", **changed)):
            assert len(writes) > failing and everything(space) == before, writes
            writes.clear()
            failing += 1
    finally:
        event.remove(Engine, "before_cursor_execute", fail)
    assert failing > 4 and (done["is_new"], done["live"]) == (True, 1)


def test_a_file_that_is_broken_or_absent_is_named(publish, wayline):
    assert "desk.yaml:" in publish(desk="nodes: [")["error"]
    assert "greet.yaml:" in publish(greet="nodes: [")["error"]
    assert "greet.yaml:6" in publish(greet=GREET.replace("start.who", "start.woh"))["error"]
    Path("flows").mkdir()
    Path("flows/desk.yaml").write_text(DESK)
    for broken in ("nodes: [", NEEDY):
        Path("flows/greet.yaml").write_text(broken)
        assert "flows/greet.yaml:" in publish(file="flows/desk.yaml")["error"]
    assert "'gone.yaml'" in publish(desk=DESK.replace("greet.yaml", "gone.yaml"))["error"]
    assert "has no name" in publish(desk=DESK.replace("name: Front desk", ""))["error"]
    assert "up to 64" in publish("--name", "a/b")["error"]


@pytest.mark.parametrize("title", ["Front desk", "Greet"])
def test_an_unpublished_draft_is_replaced_only_on_request(publish, space, title):
    publish()
    id = space.workflows.id_of(title)
    edit(space, id, space.workflows.get(id).text.replace("values: {", "values: {mine: 1, "))
    mine = space.workflows.get(id)
    assert publish()["notes"] == [f"The draft of {title} keeps its unpublished changes."]
    changed = {"desk": DESK.replace("!", "?"), "greet": saying("Hi")}
    assert "never published" in publish(**changed)["error"]
    assert space.workflows.get(id) == mine

    (note,) = publish("--overwrite", **changed)["notes"]
    assert space.versions.get(id, int(note[-2])).template == mine.template
    assert "mine" not in space.workflows.get(id).text


def test_a_name_makes_a_second_publication_and_takes_no_others(publish, space):
    publish()
    assert publish("--name", "Staging", desk=DESK.replace("!", "?"))["name"] == "staging"
    assert (publish()["name"], publish()["is_new"]) == ("front-desk", False)
    names = sorted(each.name for each in space.workflows.list())
    assert names == ["Front desk", "Front desk (staging)", "Greet"]

    space.workflows.delete(space.workflows.id_of("Front desk (staging)"))
    assert "in the bin" in publish("--name", "staging")["error"]
    other = {"desk": DESK.replace("Front", "Back"), "greet": saying("Bye").replace("Greet", "Wave")}
    assert "Here greet.yaml is the workflow Greet, and not Wave." in publish(**other)["error"]


def test_a_saved_workflow_is_published_with_its_saved_sub_workflow(publish, space):
    save(space, GREET)
    id = save(space, DESK.replace("greet.yaml", "Greet"))
    assert publish(file="Front desk")["release"] == space.publishing.releases.of_draft(id) == 1
    assert len(space.workflows.list()) == 2


def test_an_input_that_decides_a_host_is_opened_only_on_request(publish, space):
    fetch = 'hello: {kind: http, url: "{{ start.who }}"} #'
    desk = DESK.replace("hello: {", fetch).replace("hello.greeting", "hello.text")
    assert "--open who" in publish(desk=desk)["error"]
    publish("--open", "who", desk=desk)
    assert list(space.publishing.releases.named("front-desk").fields) == ["who"]


def test_a_rollback_undoes_the_last_step_and_skips_what_was_rejected(publish, wayline):
    def release(action, *options):
        now = wayline("release", action, "front-desk", *options, "--json")[1]
        return now.get("error") or (now["live"], now["candidate"], now["share"])

    assert "No release is live" in publish("--share", "10")["error"]
    publish()
    assert "the only one" in release("rollback")
    publish(greet=saying("Bad"))
    assert release("rollback") == (1, None, 0)
    assert "Give --to" in release("rollback")
    publish("--share", "10", greet=saying("Worse"))
    assert release("share", "50") == (1, 3, 50)
    assert release("rollback") == (1, None, 0)
    assert "has a share" in release("promote")

    publish("--share", "10", greet=saying("Good"))
    assert "is 4, and not 3" in release("promote", "--release", "3")
    assert release("promote") == (4, None, 0)
    assert publish("--share", "10", greet=saying("Good"))["candidate"] is None
    assert release("rollback") == (1, None, 0)
    assert release("share", "5", "--release", "4") == (1, 4, 5)
    assert release("withdraw") == (1, None, 0)
    assert release("rollback", "--to", "2") == (2, None, 0)
    back = publish(greet=saying("Good"))
    assert back["notes"] == ["Release 4 is now live, in place of release 2."]
    publish("--share", "50", greet=saying("Worse"))
    assert publish("--share", "10", greet=saying("Worse"))["notes"] == ["Its share was 50%."]
    assert "no release 9" in release("rollback", "--to", "9")


@pytest.mark.parametrize(
    ("server", "key", "said"),
    [
        ("http://wayline.example", "wl_a", "https://"),
        ("wayline.example", "wl_a", "https://"),
        ("", "wl_a", "https://"),
        ("https://ci:wl_a@wayline.example", "wl_a", "no password"),
        ("https://wayline.example", "", "WAYLINE_PUBLISH_KEY"),
        (None, "wl_a", "no server is named"),
    ],
)
def test_a_key_is_sent_only_where_it_is_safe(publish, space, monkeypatch, server, key, said):
    monkeypatch.setenv("WAYLINE_PUBLISH_KEY", key)
    monkeypatch.setattr("httpx.request", lambda *_, **__: pytest.fail("A request was made."))
    error = publish(*(() if server is None else ("--server", server)))["error"]
    assert said in error and "wl_a" not in error and everything(space) == []


def test_a_proxy_whose_server_is_down_is_not_taken_for_a_wrong_address(publish, monkeypatch):
    class Proxy(Handler):
        def do_POST(self):
            self.body()
            self.send_response(502)
            self.end_headers()

    monkeypatch.setenv("WAYLINE_PUBLISH_KEY", "wl_a")
    with answered_by(Proxy) as proxy:
        assert "no answer (status 502)" in publish("--server", proxy.url)["error"]


def test_keys_are_made_listed_and_revoked(publish, wayline, space):
    publish()
    create = ("key", "create", "CI", "--scope", "publish")
    assert wayline(*create)[0] == wayline(*create, "--workflow", "nope")[0] == 2
    key = wayline(*create, "--workflow", "front-desk")[1].strip()
    (listed,) = wayline("key", "list", "--json")[1]
    assert (listed["workflow"], listed["scopes"]) == ("front-desk", "publish")
    assert space.publishing.keys.check(key) and key not in wayline("key", "list")[1]
    wayline("key", "revoke", listed["id"])
    assert not space.publishing.keys.check(key)
