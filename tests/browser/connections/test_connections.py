"""The gallery runs on samples, and a node that lacks its connection leads to the form."""

import pytest
from playwright.sync_api import expect

from tests.browser.drawing import Person, button
from tests.browser.editor.test_tools import TOKEN
from tests.browser.editor.test_tools import service as service

STOCK = """
name: Stock
nodes:
  start: {kind: input}
  get: {kind: http, connection: shop, url: /stock}
  done: {kind: output, values: {reply: "{{ get.data.item }} for {{ get.data.key }}"}}
edges: [{from: start, to: get}, {from: get, to: done}]
"""
WATCHING = """
name: Watching a tray
triggers: {scan: {kind: folder, connection: scanner}}
nodes: {start: {kind: input, fields: {file: {type: file}}}}
"""


@pytest.mark.long
def test_a_missing_connection_is_set_up_used_and_moved(page, start_server, service):
    received = []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda f: received.append(f)))
    person = Person(page, start_server())
    page.goto(person.server.url)
    page.get_by_role("region", name="Gallery").get_by_role("button", name="Ask the data").click()
    person.run()
    expect(page.locator(".run-totals .run-status")).to_have_text("Done")
    expect(page.get_by_role("complementary")).to_contain_text("3 sailings were cancelled.")

    person.open(STOCK)
    person.select("get")
    page.get_by_role("link", name="Set up shop").click()

    form = page.get_by_role("form", name="Settings")
    address, key = form.get_by_label("Address"), form.get_by_label("Key", exact=True)
    expect(form.get_by_label("Name", exact=True)).to_have_value("shop")
    form.get_by_label("Authentication").select_option("key")
    form.get_by_label("Send the key as").select_option("header")
    form.get_by_label("Its name").fill("X-Key")
    key.fill(TOKEN)
    button(form, "Save and test").click()
    expect(address).to_have_attribute("aria-invalid", "true")
    address.fill(f"http://127.0.0.1:{service.server_port}")
    button(form, "Save and test").click()
    expect(form.get_by_role("status")).to_contain_text("Saved, and it works.")
    expect(key).to_have_value("")

    page.get_by_role("link", name="Back to the workflow").click()
    button(page, "Run").click()
    expect(page.get_by_text("tea for [secret of shop]").first).to_be_visible()
    assert service.keys == [TOKEN, TOKEN]

    page.goto(f"{person.server.url}/connections")
    expect(page.get_by_role("link", name="Stock (get)")).to_be_visible()
    button(page, "Test shop").click()
    expect(page.get_by_text("shop works.")).to_be_visible()
    page.get_by_role("link", name="Edit shop").click()
    address.fill(f"http://127.0.0.1:{service.server_port}/v2")
    button(form, "Save and test").click()
    expect(form).to_contain_text("Type it again for the new place.")
    assert received and TOKEN not in str(received)


def test_a_triggers_new_connection_is_chosen_and_its_error_shows_code(page, server, tmp_path):
    (folder := tmp_path / "`<b>in`").mkdir()
    person = Person(page, server).open(WATCHING)
    person.select_trigger("scan")
    page.get_by_role("link", name="Set up scanner").click()
    form = page.get_by_role("form", name="Settings")
    form.get_by_label("Name", exact=True).fill("tray")
    form.get_by_label("Path", exact=True).fill(str(folder))
    button(form, "Save and test").click()
    expect(form.get_by_role("status")).to_contain_text("Saved, and it works.")
    page.get_by_role("link", name="Back to the workflow").click()
    expect(person.field("Connection")).to_have_value("tray")

    folder.rmdir()
    page.goto(f"{server.url}/connections")
    button(page, "Test tray").click()
    expect(page.locator("[data-sonner-toast] code")).to_have_text("<b>in")
    person.workspace.connections.remove("tray")
