"""Triggers as the editor's gestures and forms change them, and as the canvas is told of them."""

from datetime import UTC, datetime

import jsonschema
import pytest
from reflex.utils.format import format_event_handler

from builder_app.records.publishing import InputChoices
from builder_app.template.edits.operations import RenameKey
from builder_app.template.files.json_schema import json_schema
from builder_app.template.files.read_write import read_text, write_text
from builder_app.template.problems import Refusal
from builder_app.template.schema import Template
from builder_app.triggers import trigger_kinds
from builder_app.triggers.schedule import Schedule
from builder_app.ui.access import role_for
from builder_app.ui.editor.clipboard import cut_out
from builder_app.ui.editor.forms.changes import ControlChange
from builder_app.ui.editor.forms.setting_edits import edits_for_change, edits_for_fix
from builder_app.ui.editor.forms.trigger_form import next_times
from builder_app.ui.editor.gestures import GESTURE
from builder_app.ui.editor.inspector_model import inspect_trigger
from builder_app.ui.editor.triggers.listen_state import ListenState
from builder_app.ui.editor.triggers.secret_state import WebhookSecretState
from builder_app.ui.editor.yaml.listing import listing
from builder_app.ui.graph_data import picture
from builder_app.ui.home.thumbnail import thumbnail_of
from builder_app.ui.publish.view_model import publish_view
from builder_app.ui.template_diff import changes
from builder_app.ui.triggers.state import TriggersState
from builder_app.ui.triggers.view_model import trigger_views
from builder_app.workspace import current
from builder_app.workspace.workflows.draft import Draft
from builder_app.workspace.workflows.new_connection import choose_new_connection
from builder_app.workspace.workflows.usages import users_of_secret

TEXT = """\
format: 2
triggers:
  # Shares its id with a node.
  shout: {kind: webhook, secret: NOT_SET, inputs: {topic: "{{ event.body.title }}"}}
nodes:
  start: {kind: input, fields: {topic: {}}}
  shout: {kind: transform, value: "{{ start.topic | upper }}"}
  done: {kind: output, values: {text: "{{ shout.value }}"}}
edges: [{from: start, to: shout}, {from: shout, to: done}]
"""
CARD = "triggers.shout"


@pytest.fixture
def draft():
    workspace = current()
    draft = Draft(workspace, workspace.workflows.create(Template()).id)
    draft.write(TEXT, draft.revision)
    return draft


def do(draft, type, **details):
    return GESTURE.validate_python({"type": type, **details}).perform(draft)


def change(draft, card, action, *path, text=""):
    made = ControlChange(action=action, node=card, path=path, text=text)
    draft.edit(edits_for_change(draft, made))


def saved(draft):
    return read_text(draft.workspace.workflows.get(draft.id).text).template


def test_a_trigger_is_a_card_wired_to_the_input_with_its_own_problems(draft):
    drawn = picture(draft.analysis, draft.problems)
    assert {n["id"]: len(n["problems"]) for n in drawn["nodes"] if n["problems"]} == {CARD: 1}
    assert [e["id"] for e in drawn["edges"] if e.get("isFixed")] == [f"{CARD}:next:start"]
    shown = listing(draft)
    assert (shown.lines[CARD], [mark.line for mark in shown.marks]) == (4, [4])
    tiles = thumbnail_of(draft.template, draft.analysis.catalogue).tiles
    assert [tile.icon for tile in tiles][:1] == ["webhook"]


def test_it_is_moved_renamed_copied_and_deleted_apart_from_the_node_of_its_name(draft):
    do(draft, "move", nodes=[{"id": CARD, "position": [5, 6]}], shown={"shout": [600, 0]})
    draft.edit([RenameKey(node=None, path=("triggers", "shout"), to="new-post")])
    assert saved(draft).layout == {"triggers.new-post": (5, 6), "shout": (600, 0)}
    assert "# Shares its id with a node.\n  new-post: {kind: webhook," in draft.saved.text
    with pytest.raises(Refusal, match="cannot be a trigger's id"):
        draft.edit([RenameKey(node=None, path=("triggers", "new-post"), to="a b")])
    (copy,) = do(draft, "duplicate", nodes=["triggers.new-post"], position=[5, 200])
    assert (copy, saved(draft).layout[copy]) == ("triggers.new_post", (5, 200))
    text = write_text(cut_out(draft.analysis, [copy]))
    do(draft, "delete", nodes=[copy, "triggers.new-post"])
    assert "triggers" not in draft.saved.text
    assert list(saved(draft).nodes) == ["start", "shout", "done"]
    do(draft, "paste", text=text, position=[0, 0])
    assert saved(draft).triggers["new_post"] == read_text(TEXT).template.triggers["shout"]


def test_the_first_card_of_a_workflow_brings_an_input_node(draft):
    empty = Draft(draft.workspace, draft.workspace.workflows.create(Template()).id)
    assert do(empty, "trigger", kind="schedule") == ["triggers.schedule"]
    assert [node.kind for node in saved(empty).nodes.values()] == ["input"]
    empty.undo()
    assert not saved(empty).cards()


def test_its_inputs_follow_a_renamed_field_and_a_removed_one_has_a_fix(draft):
    change(draft, "start", "rename", "fields", "topic", text="title")
    assert saved(draft).triggers["shout"].settings["inputs"] == {"title": "{{ event.body.title }}"}
    change(draft, "start", "remove", "fields", "title")
    (fix,) = (
        f
        for c in inspect_trigger(draft, "shout", (), None).event_controls
        for f in c.fixes
        if "Remove" in f.label
    )
    draft.edit(edits_for_fix(draft, fix.problem))
    assert saved(draft).triggers["shout"].settings["inputs"] == {}


def test_an_input_that_was_filled_by_name_is_still_filled_once_it_is_renamed(draft):
    do(draft, "trigger", kind="mail")
    for old, new in (("topic", "text"), ("text", "subject")):
        change(draft, "start", "rename", "fields", old, text=new)
    assert "inputs" not in saved(draft).triggers["mail"].settings
    change(draft, "start", "rename", "fields", "subject", text="title")
    assert saved(draft).triggers["mail"].settings["inputs"] == {"title": "{{ event.subject }}"}


def test_a_time_zone_is_suggested_as_it_is_typed(draft):
    do(draft, "trigger", kind="schedule")
    change(draft, "triggers.schedule", "set", "zone", text="Europe/Olso")
    _, zone = inspect_trigger(draft, "schedule", (), None).controls
    assert "Asia/Tokyo" in zone.options
    assert "Did you mean 'Europe/Oslo'?" in zone.problem


def test_its_form_edits_the_trigger_and_offers_what_was_caught(draft):
    event = {"type": "issues", "body": {"issue": {"state": "open"}}}
    shown = inspect_trigger(draft, "shout", (), event)
    offered = {each["name"]: each.get("last") for each in shown.references}
    assert (offered["event.body.issue.state"], offered["event.id"]) == ("open", None)
    change(draft, CARD, "set", "when", "value", text="event.body.issue.state")
    change(draft, CARD, "set", "inputs", "topic", text="")
    assert saved(draft).triggers["shout"].settings == {
        "secret": "NOT_SET",
        "when": "{{ event.body.issue.state is not empty }}",
    }
    assert saved(draft).nodes == read_text(TEXT).template.nodes


def test_a_sub_workflow_leaves_the_triggers_behind(draft):
    (id,) = do(draft, "extract", nodes=[CARD, "shout"], name="Shouting apart")
    assert list(saved(draft).triggers) == ["shout"]
    assert draft.analysis.subflow_of(id).triggers == {}


def test_a_diff_marks_its_card_and_its_wire(draft):
    before = draft.template
    do(draft, "trigger", kind="schedule")
    do(draft, "delete", nodes=[CARD])
    found = changes(before, draft.template, draft.analysis.catalogue)
    expected = {"triggers.schedule": "added", CARD: "removed"}
    assert {each.node: each.change_type for each in found.listed} == expected
    assert {e["source"]: e["change"] for e in found.picture["edges"] if e["change"]} == expected


def test_the_files_schema_knows_each_kinds_settings(draft):
    schema = jsonschema.Draft202012Validator(json_schema(draft.analysis.catalogue, trigger_kinds()))
    document = draft.template.to_document()
    assert schema.is_valid(document)
    document["triggers"]["shout"]["cron"] = "@daily"
    assert not schema.is_valid(document)


def test_a_new_webhook_names_a_secret_that_nothing_else_has(draft):
    draft.workspace.secrets.set("UNTITLED_HOOK", "another sender's")
    for _ in range(2):
        do(draft, "trigger", kind="webhook")
    names = [inspect_trigger(draft, id, (), None).secret for id in ("webhook", "webhook_2")]
    assert names == ["UNTITLED_HOOK_2", "UNTITLED_HOOK_3"]
    assert users_of_secret(draft.workspace, "UNTITLED_HOOK_2") == ["Untitled (webhook)"]


@pytest.mark.parametrize(("scheme", "is_made_here"), [("github", True), ("stripe", False)])
def test_no_secret_is_made_for_a_sender_that_gives_its_own(draft, scheme, is_made_here):
    change(draft, CARD, "set", "scheme", text=scheme)
    assert inspect_trigger(draft, "shout", (), None).can_make_secret == is_made_here


def test_a_workflow_that_begins_with_a_folder_takes_its_file(workspace, tmp_path_factory):
    workspace.connections.save("scans", "folder", {"path": str(tmp_path_factory.mktemp("in"))})
    draft = Draft(workspace, workspace.workflows.create(Template()).id)
    do(draft, "trigger", kind="folder")
    assert draft.template.nodes["input"].settings == {"fields": {"file": {"type": "file"}}}
    assert not [each for each in draft.problems if each.trigger]
    assert "for 10 s" in inspect_trigger(draft, "folder", (), None).listening_hint


def test_a_missing_connection_is_one_problem_that_leads_to_setting_it_up(draft, tmp_path_factory):
    do(draft, "trigger", kind="folder")
    menu = inspect_trigger(draft, "folder", (), None).controls[0]
    assert (menu.problem, menu.placeholder) == ("No connection that suits it is set up yet.", "")
    assert menu.fixes[0].link.startswith("/connections/setup?")
    draft.workspace.connections.save(
        "scans", "folder", {"path": str(tmp_path_factory.mktemp("in"))}
    )
    do(draft, "trigger", kind="folder")
    menu = inspect_trigger(draft, "folder_2", (), None).controls[0]
    assert (menu.value, menu.options, menu.problem) == ("scans", ["scans"], "")


def test_a_connection_that_is_set_up_is_chosen_where_it_was_missing(workspace, tmp_path_factory):
    nodes = {name: {"kind": "http", "connection": name} for name in ("shop", "other")}
    nodes |= {"plain": {"kind": "http"}, "inner": {"kind": "subflow", "workflow": "Inner"}}
    workspace.workflows.create(Template(name="Inner", nodes={"shop": nodes["shop"]}))
    draft = Draft(workspace, workspace.workflows.create(Template(nodes=nodes)).id)
    do(draft, "trigger", kind="folder")
    expected = draft.template.to_document()
    for name, kind, settings, missing in (
        ("scans", "folder", {"path": str(tmp_path_factory.mktemp("in"))}, ""),
        ("unsuited", "folder", {"path": str(tmp_path_factory.mktemp("in"))}, "other"),
        ("store", "web", {"address": "https://shop.example.com"}, "shop"),
    ):
        workspace.connections.save(name, kind, settings)
        choose_new_connection(workspace, draft.id, name, missing=missing)
    expected["triggers"]["folder"]["connection"] = "scans"
    expected["nodes"]["shop"]["connection"] = "store"
    assert workspace.workflows.get(draft.id).template.to_document() == expected


def test_next_times_are_by_the_schedules_own_clock():
    schedule = Schedule(cron="0 9 * * MON-FRI", zone="Asia/Tokyo")
    assert next_times(schedule, datetime(2026, 3, 5, 20, tzinfo=UTC))[:2] == [
        ("Friday 6 March 2026, 09:00", "today"),
        ("Monday 9 March 2026, 09:00", "in 3 days"),
    ]
    assert Schedule.summary(Schedule.starter()) == "At 09:00 on Monday through Friday, UTC"


def test_an_unfilled_input_holds_up_a_release_until_it_is_fixed(draft):
    space, releases = draft.workspace, draft.workspace.publishing.releases
    do(draft, "delete", nodes=[CARD])
    do(draft, "trigger", kind="schedule")
    shown = publish_view(space, draft.id, "")
    assert not shown.can_publish
    assert "required input 'topic'" in dict(shown.trigger_faults)["schedule"]
    with pytest.raises(Refusal, match="required input 'topic'"):
        releases.publish(draft.id)
    releases.choose_inputs(draft.id, InputChoices(fixed={"topic": "Tea"}))
    draft.reload()
    assert draft.problems == []
    assert publish_view(space, draft.id, "").can_publish


def test_a_card_says_how_its_trigger_stands(draft):
    def view():
        (only,) = trigger_views(space, draft.id, "http://localhost")
        return only

    space = draft.workspace
    space.triggers.new_secret("NOT_SET")
    assert (view().badge, view().address) == ("draft", "")
    space.publishing.releases.publish(draft.id)
    space.public_address.save("https://wayline.example.com")
    assert view().badge == "live"
    assert view().address == "https://wayline.example.com/hooks/untitled/shout"
    change(draft, CARD, "set", "scheme", text="github")
    assert (view().badge, view().summary) == ("changed", "Webhook · Standard Webhooks")
    do(draft, "delete", nodes=[CARD])
    assert view().badge == "removed"
    space.secrets.remove("NOT_SET")
    assert view().badge == "failing"
    assert "no secret NOT_SET" in view().error


def test_viewers_only_watch_and_only_admins_paste_a_secret():
    handlers = (
        TriggersState.refresh,
        TriggersState.pause,
        ListenState.follow,
        WebhookSecretState.save,
        WebhookSecretState.offer_to_replace,
        WebhookSecretState.make_another,
    )
    roles = [role_for(format_event_handler(each)) for each in handlers]
    assert roles == ["viewer", "editor", "editor", "admin", "admin", "admin"]
