import pytest
from playwright.sync_api import expect

from tests.browser.drawing import (
    THREE_FRAMES,
    Person,
    button,
    let_timers_fire,
    link,
    messages_of,
    middle,
    set_hidden,
    until,
)

CHAIN = """
name: Chain
nodes:
  start: {kind: input, fields: {topic: {type: text, default: bees}}}
  write: {kind: llm, prompt: "About {{ start.topic }}"}
  done: {kind: output, values: {text: "{{ write.text }}"}}
edges:
  - {from: start, to: write}
  - {from: write, to: done}
layout: {start: [0, 0], write: [300, 0], done: [800, 0]}
"""

EXTRACT = """
nodes:
  start: {kind: input, fields: {topic: {type: text}}}
  extract: {kind: llm, prompt: Where to, schema: {properties: {town: {type: string}}}}
  write: {kind: llm, prompt: Hello}
edges: [{from: start, to: extract}, {from: extract, to: write}]
"""

FAN_OUT = """
nodes:
  start: {kind: input, fields: {list: {type: json, default: [1]}}}
  work:
    kind: for_each
    items: "{{ start.list }}"
    collect: "{{ check.value }}"
    nodes:
      write: {kind: llm, prompt: "{{ work.item }}"}
      check: {kind: transform, value: "{{ write.text }}"}
    edges:
      - {from: write, to: check}
edges:
  - {from: start, to: work}
"""
# The last move and the release come within one frame.
FLICK = """(card) => {
  const { x, y } = card.getBoundingClientRect();
  for (const [type, down] of [["down", 9], ["move", 15], ["move", 165], ["up", 165]]) {
    const at = { clientX: x + 9, clientY: y + down, bubbles: true, view: window };
    card.dispatchEvent(new MouseEvent(`mouse${type}`, at));
  }
}"""


@pytest.fixture
def person(page, server):
    return Person(page, server)


def prompt(template):
    return template.nodes["write"].settings["prompt"]


def test_a_rename_is_refused_if_taken_or_else_followed_and_undone_in_one_step(person):
    person.open(CHAIN).select("write")
    person.write("Id", "done")
    person.page.keyboard.press("Enter")
    expect(person.page.get_by_text("There is a node 'done' already.")).to_be_visible()
    expect(person.field("Id")).to_have_text("write")

    person.write("Id", "essay")
    person.page.keyboard.press("Enter")
    expect(person.edge("essay:next:done")).to_be_attached()
    assert person.saved.nodes["done"].settings["values"] == {"text": "{{ essay.text }}"}

    person.page.keyboard.press("ControlOrMeta+z")
    expect(person.edge("write:next:done")).to_be_attached()
    person.sees_settings_of("write")
    assert person.saved.nodes["done"].settings["values"] == {"text": "{{ write.text }}"}
    person.page.keyboard.press("ControlOrMeta+Shift+z")
    expect(person.card("essay")).to_be_visible()


def test_a_problem_shows_on_the_card_and_the_field_and_is_saved_all_the_same(person):
    person.open(CHAIN).select("write")
    person.write("Prompt", "{{ start.topik }}")
    expect(person.card("write")).to_have_attribute("data-problem", "error")
    expect(person.page.get_by_role("complementary")).to_contain_text("Did you mean 'start.topic'?")
    assert prompt(person.saved) == "{{ start.topik }}"

    button(person.page, "Read start.topic").click()
    expect(person.field("Prompt")).to_have_text("{{ start.topic }}")
    expect(person.card("write")).not_to_have_attribute("data-problem", "error")

    person.write("Prompt", "{{ start.topic ) }}")
    expect(person.page.locator(".complaint code").first).to_have_text(")")


def test_a_problem_that_stops_a_run_leads_to_its_card_and_the_top_of_its_form(person, page):
    person.open(CHAIN.replace("start.topic", "start.topik").replace("800", "5000")).select("start")
    page.set_viewport_size({"width": 1440, "height": 500})
    page.get_by_text("Advanced").scroll_into_view_if_needed()
    button(page, "Run").click()
    page.get_by_role("dialog").get_by_role("button", name="Did you mean").click()
    expect(page.get_by_role("heading", name="LLM")).to_be_in_viewport()
    until(page, lambda: person.card("write").bounding_box()["width"] > 150)


def test_references_and_the_fields_of_a_reply_are_completed_and_checked(person):
    person.open(EXTRACT).select("write")
    person.write("Prompt", "On ")
    person.page.keyboard.type("{{")
    person.page.get_by_role("option", name="start.topic").click()
    person.until_saved(lambda template: prompt(template) == "On {{ start.topic }}")

    person.write("Prompt", "To ")
    person.page.keyboard.type("{{ extract.data.")
    option = person.page.get_by_role("option", name="extract.data.town")
    expect(option).to_contain_text("text")
    option.click()
    person.write("Prompt", "To {{ extract.data.twon }}")
    expect(person.page.get_by_text("Did you mean 'extract.data.town'?").first).to_be_visible()


def test_keys_act_on_a_fields_text_and_nothing_is_saved_in_the_middle_of_a_composition(person):
    sent = messages_of(person.page, "sent")
    person.open(CHAIN).select("write")
    person.field("Prompt").click()
    for key in ("ControlOrMeta+End", "n", "f", "Backspace"):
        person.page.keyboard.press(key)
    person.until_saved(lambda template: prompt(template).endswith("}}n"))
    person.page.keyboard.press("Delete")
    person.page.keyboard.press("ControlOrMeta+z")
    saved = person.until_saved(lambda template: not prompt(template).endswith("}}n"))
    assert (list(saved.nodes), saved.notes) == (["start", "write", "done"], {})

    person.field("Title").click()
    devtools = person.page.context.new_cdp_session(person.page)
    composing = {"text": "せいきゅう", "selectionStart": 5, "selectionEnd": 5}
    devtools.send("Input.imeSetComposition", composing)
    enter = {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 229}
    devtools.send("Input.dispatchKeyEvent", enter)
    expect(person.field("Title")).to_have_text("せいきゅう")
    let_timers_fire(person.page, 500)  # The field sends its text after a shorter pause.
    devtools.send("Input.insertText", {"text": "請求"})
    expect(person.card("write")).to_contain_text("請求")
    assert "請求" in "".join(sent) and "せいきゅう" not in "".join(sent)


def test_a_run_uses_the_text_just_typed_and_gives_references_their_last_values(person, model):
    person.open(CHAIN).select("write")
    person.write("Prompt", "Just typed")
    person.run()
    expect(person.card("done")).to_have_attribute("data-status", "succeeded")
    assert model.requests[0].prompt == "Just typed"

    person.card("write").click()
    person.page.get_by_role("tab", name="Settings").click()
    person.write("Prompt", "{{ start.topic }}, {{ done.text }} and ")
    expect(person.field("Prompt").get_by_title("bees")).to_have_text("start.topic")
    expect(person.field("Prompt").get_by_title("cannot read")).to_have_text("done.text")
    person.page.keyboard.type("{{")
    expect(person.page.get_by_role("option", name="start.topic")).to_contain_text("bees")


def test_a_node_dropped_on_an_edge_goes_into_it(person):
    person.open(CHAIN)
    person.drop("transform", middle(person.edge("write:next:done")))
    assert [edge.id for edge in person.saved.edges][1:] == [
        "write:next:transform",
        "transform:next:done",
    ]
    assert person.saved.nodes["transform"].settings == {"value": "{{ write.text }}"}
    assert person.saved.nodes["done"].settings["values"] == {"text": "{{ transform.value }}"}
    links = person.page.locator(".value-link")
    expect(links.and_(person.page.locator('[data-of="write"]'))).to_have_text("gives text")
    expect(links.and_(person.page.locator('[data-of="done"]'))).to_have_text("reads value")

    button(person.page, "Delete this node").click()
    expect(person.edge("write:next:done")).to_be_attached()
    expect(links).to_have_count(0)
    assert person.saved.nodes["done"].settings["values"] == {"text": "{{ write.text }}"}


def test_a_node_dropped_beside_the_inspector_is_not_left_under_it(person, page):
    person.open(CHAIN).select("start")
    width = page.locator(".canvas").bounding_box()["width"]
    person.drop("transform", person.point(width - 30, 120))
    expect(person.card("transform")).to_be_in_viewport(ratio=1)


def test_a_node_is_dropped_into_a_container_and_dragged_out(person):
    person.open(CHAIN).drop("for_each", person.point(300, 650))
    x, y = middle(person.card("for_each"))
    person.drop("llm", (x, y + 20))
    container = person.saved.nodes["for_each"]
    assert container.nodes["llm"].settings["prompt"] == "{{ for_each.item }}"
    assert container.settings["collect"] == "{{ llm.text }}"

    person.drag(person.title("llm"), person.point(700, 650))
    person.until_saved(lambda template: "llm" in template.nodes)
    expect(person.card("llm").get_by_role("img", name="only be read inside")).to_be_visible()


def test_a_pasted_container_brings_its_nodes_which_refer_to_each_other(person, page):
    person.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    person.open(FAN_OUT).select("work")
    person.page.keyboard.press("ControlOrMeta+c")
    until(page, lambda: "kind: for_each" in page.evaluate("navigator.clipboard.readText()"))
    person.page.keyboard.press("ControlOrMeta+v")
    expect(person.card("check_2")).to_be_attached()
    copy = person.saved.nodes["work_2"]
    assert copy.settings["collect"] == "{{ check_2.value }}"
    assert copy.nodes["write_2"].settings["prompt"] == "{{ work_2.item }}"
    assert [edge.id for edge in copy.edges] == ["write_2:next:check_2"]

    person.page.keyboard.press("ControlOrMeta+d")
    expect(person.card("check_3")).to_be_attached()

    with person.page.context.new_page() as tab:
        elsewhere = Person(tab, person.server).open()
        tab.keyboard.press("ControlOrMeta+v")
        expect(elsewhere.edge("write:next:check")).to_be_attached()


PASTE_AT_FIRST_SIGHT = """new MutationObserver((_, observer) => {
  if (!document.querySelector(".react-flow__pane")) return;
  observer.disconnect();
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/plain", %r);
  const paste = new ClipboardEvent("paste", { clipboardData, bubbles: true });
  requestAnimationFrame(() => document.body.dispatchEvent(paste));
}).observe(document, { childList: true, subtree: true })"""


def test_a_paste_in_the_canvass_first_frame_is_drawn_with_its_edges(person, page):
    page.add_init_script(PASTE_AT_FIRST_SIGHT % FAN_OUT)
    expect(person.open().edge("write:next:check")).to_be_attached()


def test_a_flicked_node_stays_where_it_was_let_go_and_an_area_is_selected_and_deleted(person):
    person.open(CHAIN).card("done").evaluate(FLICK)
    person.until_saved(lambda template: template.layout["done"][1] > 140)
    person.sees_settings_of("done")
    person.page.keyboard.press("ControlOrMeta+a")
    expect(person.page.get_by_text("3 nodes selected")).to_be_visible()
    person.select("done")

    (left, top), (right, _) = person.title("start"), person.title("write")
    person.page.keyboard.down("Shift")
    person.drag((left, top - 80), (right, top + 80))
    person.page.keyboard.up("Shift")
    expect(person.page.get_by_text("2 nodes selected")).to_be_visible()
    person.page.keyboard.press("Delete")
    saved = person.until_saved(lambda template: list(template.nodes) == ["done"])
    assert saved.edges == ()


def test_a_workflow_is_built_from_the_keyboard(person):
    person.open()
    for search, id in (("input", "input"), ("llm", "llm"), ("output", "output")):
        person.page.keyboard.press("ControlOrMeta+k")
        person.page.get_by_role("combobox", name="Search").fill(search)
        person.page.keyboard.press("Enter")
        expect(person.card(id)).to_have_attribute("data-selected", "true")
    assert [edge.id for edge in person.saved.edges] == ["input:next:llm", "llm:next:output"]
    assert person.saved.layout == {}
    person.page.locator('.react-flow__node[data-id="output"]').press("ArrowRight")
    person.until_saved(lambda template: template.layout.get("output") == (597, 0))


def test_a_note_is_kept_duplicated_and_tidied(person):
    person.open(CHAIN).page.get_by_role("button", name="Add a note").click()
    person.page.get_by_label("Note text").fill("Ask <b>legal</b>")
    person.page.keyboard.press("Tab")
    person.until_saved(lambda template: template.notes["note"].text == "Ask <b>legal</b>")
    person.page.locator(".note-grip").click()
    person.page.keyboard.press("ControlOrMeta+d")
    original, copy = person.until_saved(lambda template: len(template.notes) == 2).notes.values()
    assert copy.text == original.text
    assert copy.at[1] > original.at[1] + 50

    person.page.get_by_role("button", name="Tidy up the layout").click()
    tidied = person.until_saved(lambda template: template.notes["note"].at != original.at)
    (left, top), (right, _) = sorted(note.at for note in tidied.notes.values())
    assert left in {x for x, _ in tidied.layout.values()}
    assert top < -50 and right > left + 240


def test_a_graph_that_is_all_in_view_stays_so_in_a_smaller_window(person):
    page = person.open(CHAIN).page
    for width, height in ((1000, 500), (720, 860)):
        page.set_viewport_size({"width": width, "height": height})
        for part in (person.card("start"), person.card("done"), link(page, "Publish")):
            expect(part).to_be_in_viewport(ratio=0.99)
        assert page.locator(".canvas").bounding_box()["width"] > 450


def test_a_wire_near_the_canvass_edge_does_not_pan_a_graph_that_is_all_in_view(person, page):
    before = person.open(CHAIN).card("start").bounding_box()
    page.mouse.move(*person.port("write", "next"))
    page.mouse.down()
    page.mouse.move(*person.point(10, 200), steps=2)
    page.evaluate(THREE_FRAMES)
    assert person.card("start").bounding_box() == before


def test_a_node_is_found_by_its_name_and_a_one_line_setting_completes_references(person, page):
    person.open("nodes: {start: {kind: input}, lookup: {kind: retrieve}}")
    page.keyboard.press("ControlOrMeta+k")
    page.get_by_role("combobox", name="Search").fill("looku")
    page.keyboard.press("Enter")
    person.sees_settings_of("lookup")
    person.field("Maximum results").click()
    page.keyboard.type("{{ run.i")
    page.get_by_role("option", name="run.id").click()
    expect(person.field("Maximum results")).to_have_text("{{ run.id }}")


def test_a_stale_tab_goes_on_in_a_copy(person):
    set_hidden(person.open(CHAIN).page, True)
    person.select("write")  # Its answer comes after that of any heartbeat.
    workflows = person.workspace.workflows
    newer = person.saved.model_copy(update={"description": "Newer work"})
    workflows.save(person.workflow, newer, workflows.get(person.workflow).revision)

    person.write("Prompt", "Older tab")
    expect(person.page.get_by_role("alert")).to_contain_text("Newer work had been saved")
    assert person.saved == newer
    person.page.wait_for_url(lambda url: person.workflow not in url)
    assert prompt(workflows.get(person.page.url.rpartition("/")[2]).template) == "Older tab"


def test_edits_made_while_the_browser_is_offline_arrive(person, page, outage):
    page.set_viewport_size({"width": 1190, "height": 800})  # Where "Saved" is left out.
    person.open(CHAIN).select("write")
    person.bring_into_view("done")
    page.context.set_offline(True)
    x, y = person.title("done")
    person.drag((x, y), (x, y + 150))
    moved = person.title("done")
    expect(page.get_by_text("Wayline is not answering")).to_be_visible()
    expect(page.get_by_text("Not saving")).to_be_visible()
    assert person.saved.layout["done"][1] == 0
    page.context.set_offline(False)

    expect(page.locator(".saved")).to_have_text("Saved")
    person.until_saved(lambda template: template.layout["done"][1] > 100)
    assert person.title("done") == pytest.approx(moved, abs=1)


def test_edits_made_while_the_server_is_away_arrive(page, start_server, outage):
    person = Person(page, start_server()).open(CHAIN)
    person.select("write")
    person.bring_into_view("done")
    canvas = page.query_selector(".canvas")
    person.server.kill()
    x, y = person.title("done")
    person.drag((x, y), (x, y + 150))
    moved = person.title("done")
    person.write("Id", "essay")
    person.write("Prompt", "Typed offline")
    expect(person.page.get_by_text("Wayline is not answering")).to_be_visible()
    with page.expect_event("dialog") as asked:
        page.evaluate("() => void setTimeout(() => location.reload())")
    assert asked.value.type == "beforeunload"
    asked.value.dismiss()
    person.server.start()

    saved = person.until_saved(lambda template: "Typed offline" in str(template.nodes.get("essay")))
    assert saved.layout["done"][1] > 100
    expect(person.card("essay")).to_contain_text("Typed offline")
    assert canvas.evaluate("canvas => canvas.isConnected"), "The canvas was drawn anew."
    person.sees_settings_of("done")
    assert person.title("done") == pytest.approx(moved, abs=1)


ROUTED = """
nodes:
  start: {kind: input, fields: {text: {type: text, default: hello}}}
  sort: {kind: router, text: "{{ start.text }}", routes: {sales: {description: Buying}}}
  write: {kind: llm, prompt: "Answer {{ start.text }}"}
edges:
  - {from: start, to: sort}
  - {from: sort, port: sales, to: write}
"""


def test_a_renamed_field_or_route_is_followed_and_undone_in_one_step(person):
    person.open(ROUTED).select("start")
    person.write("Name of text", "message")
    person.page.keyboard.press("Enter")
    person.until_saved(lambda saved: prompt(saved) == "Answer {{ start.message }}")

    person.select("sort")
    person.write("Name of sales", "orders")
    person.page.keyboard.press("Enter")
    expect(person.edge("sort:orders:write")).to_be_attached()
    person.page.keyboard.press("ControlOrMeta+z")
    expect(person.edge("sort:sales:write")).to_be_attached()
    assert list(person.saved.nodes["sort"].settings["routes"]) == ["sales"]


def test_a_reply_schema_is_made_in_a_form(person):
    person.open(CHAIN).select("write")
    person.page.get_by_role("button", name="Add to Reply schema").click()
    expect(person.field("Name of field")).to_be_focused()
    person.page.keyboard.type("stars")
    person.page.keyboard.press("Enter")
    person.field("Schema stars type").select_option("number")
    saved = person.until_saved(lambda saved: "number" in str(saved.nodes["write"].settings))
    assert saved.nodes["write"].settings["schema"]["properties"] == {"stars": {"type": "number"}}

    person.page.get_by_text("Make it from a sample").click()
    person.field("Sample of JSON").fill('{"stops": [{"town": "Oslo", ')
    button(person.page, "Close the inspector").click()
    expect(person.field("Id")).to_have_count(0)
    person.select("write")
    person.page.get_by_text("Make it from a sample").click()
    expect(person.field("Sample of JSON")).to_have_text('{"stops": [{"town": "Oslo", ')
    person.field("Sample of JSON").fill('{"stops": [{"town": "Oslo", "days": 3}]}')
    button(person.page, "Use its fields").click()
    expect(person.field("Schema stops type")).to_have_value("list of records")
    expect(person.field("Schema stops fields days type")).to_have_value("number")


def test_a_json_body_is_typed_as_entries_or_whole(person):
    def body(saved):
        return saved.nodes["post"].settings.get("json")

    person.open("nodes: {post: {kind: http, method: POST}}").select("post")
    button(person.page, "Add to Json body").click()
    person.write("Json json", "3")
    person.until_saved(lambda saved: body(saved) == {"json": 3})
    button(person.page, "Edit as JSON").click()
    person.write("Json body", '{"n": [1.5, {{ run.round }}]}')
    person.until_saved(lambda saved: body(saved) == {"n": [1.5, "{{ run.round }}"]})
    expect(person.field("Json body")).to_be_focused()


def test_a_pattern_is_inserted_whole_and_the_layout_tidied(person):
    person.open(CHAIN)
    person.drag(middle(person.offer("orchestrator-workers")), person.point(100, 600))
    inserted = person.until_saved(lambda saved: len(saved.nodes) > 3)
    assert {"orchestrator", "for_each"} <= {node.kind for node in inserted.nodes.values()}

    person.page.keyboard.press("m")
    expect(person.page.get_by_role("img", name="Minimap")).to_be_visible()
    person.page.keyboard.press("?")
    expect(person.page.get_by_role("dialog")).to_contain_text("Tidy up the layout")
    person.page.keyboard.press("Escape")

    person.page.keyboard.press("ControlOrMeta+k")
    person.page.get_by_role("combobox", name="Search").fill("tidy")
    person.page.keyboard.press("Enter")
    tidied = person.until_saved(lambda saved: saved.layout != inserted.layout)
    assert (tidied.layout, tidied.nodes) == ({}, inserted.nodes)
