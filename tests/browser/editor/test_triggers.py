import hashlib
import hmac
import json
import uuid

import httpx
import pytest
from playwright.sync_api import expect

from tests.browser.drawing import Person, button, link, middle
from tests.browser.pictures import take_picture

DESK = """
format: 2
name: Issue desk
nodes:
  start: {kind: input, fields: {title: {type: text}}}
  done: {kind: output, values: {shouted: "{{ start.title | upper }}"}}
edges: [{from: start, to: done}]
"""


def deliver(address, secret, **body):
    """As GitHub does."""
    content = json.dumps(body).encode()
    digest = hmac.new(secret.encode(), content, hashlib.sha256).hexdigest()
    headers = {
        "X-Hub-Signature-256": f"sha256={digest}",
        "X-GitHub-Delivery": str(uuid.uuid4()),
        "X-GitHub-Event": "issues",
    }
    return httpx.post(address, content=content, headers=headers).status_code


@pytest.mark.long
def test_a_webhook_from_the_palette_to_its_deliveries(page, server):
    me, inspector = (
        Person(page, server).open(DESK),
        page.get_by_role("complementary", name="Inspector"),
    )
    me.drag(middle(me.offer("webhook")), me.point(420, 160))
    me.sees_settings_of("webhook")
    me.write("Id", "issues")
    page.keyboard.press("Enter")
    card = me.trigger("issues")
    expect(card).to_have_attribute("data-problem", "error")
    me.field("Scheme").select_option("github")
    expect(card).to_contain_text("GitHub")

    # The refused release leads back to the card, where the secret is made.
    link(page, "Publish").click()
    expect(page.get_by_text("issues: There is no secret ISSUE_DESK_HOOK")).to_be_visible()
    expect(button(page, "Publish")).to_be_disabled()
    link(page, "Open its card").click()
    button(inspector, "Make a secret").click()
    secret = inspector.locator("code", has_text="whsec_").inner_text()
    expect(card).not_to_have_attribute("data-problem", "error")

    button(inspector, "Listen").click()
    address = inspector.locator("code", has_text="/hooks/").inner_text()
    assert deliver(address, "not the secret") == 401
    expect(inspector).to_contain_text("A request was turned away")
    assert deliver(address, secret, action="opened", issue={"title": "It is slow"}) == 200
    expect(inspector).to_contain_text("Caught issues")
    assert not me.workspace.runs.list(workflow=me.workflow)
    me.field("Inputs title").click()
    page.keyboard.type("{{ event.body.issue.ti")
    option = page.get_by_role("listbox").get_by_role("option", name="event.body.issue.title")
    expect(option).to_contain_text("It is slow")
    option.click()
    expect(inspector.get_by_role("region", name="With the test event")).to_contain_text(
        "It is slow"
    )
    take_picture(page, "trigger")
    button(inspector, "Run with it").click()
    expect(page.get_by_role("dialog").get_by_label("title")).to_have_value("It is slow")
    button(page.get_by_role("dialog"), "Run").click()
    expect(inspector).to_contain_text("IT IS SLOW")

    link(page, "Publish").click()
    button(page, "Publish").click()
    listed = page.get_by_role("group", name="issues")
    button(listed, "Pause issues").click()
    expect(listed).to_contain_text("Paused")
    for body in ({"issue": {"title": "It is down"}}, {"comment": "No issue"}):
        assert deliver(address, secret, **body) == 200
    assert deliver(address, "not the secret") == 401
    for said in ("1 event waits", "this event does not have it", "Turned away"):
        expect(listed).to_contain_text(said)
    button(listed, "Resume issues").click()
    link(listed, "Started a run").click()
    expect(card).to_contain_text("Started this run")
    expect(page.get_by_text("Webhook: issues")).to_be_visible()

    # A release that takes the refused event runs it.
    page.goto(f"{me.server.url}/w/{me.workflow}?trigger=issues")
    expect(page.get_by_text(secret)).to_have_count(0)
    button(inspector, "Replace the secret").click()
    expect(inspector).to_contain_text("The old one stops working at once, for: Issue desk")
    button(inspector, "Make a secret").click()
    old, secret = secret, inspector.locator("code", has_text="whsec_").inner_text()
    assert deliver(address, old) == 401
    me.write("Inputs title", "{{ event.body.issue.title or event.body.comment }}")
    expect(card).to_contain_text("Live, edited since")
    link(inspector, "Publish the changes").click()
    button(page, "Publish changes").click()
    expect(page.get_by_text("Release 2 is live")).to_be_visible()
    button(listed, "Run again").click()
    expect(link(listed, "Started a run")).to_have_count(2)

    link(page, "Design").click()
    me.select_trigger("issues")
    page.keyboard.press("ControlOrMeta+d")
    expect(me.trigger("issues_2")).to_contain_text("Not live")
    page.keyboard.press("ControlOrMeta+z")
    expect(me.trigger("issues_2")).to_have_count(0)
    me.select_trigger("issues")
    page.keyboard.press("Delete")
    expect(card).to_have_count(0)
    link(page, "Publish").click()
    button(page, "Publish changes").click()
    expect(page.get_by_role("dialog")).to_contain_text("Not in that release: issues")
    assert deliver(address, secret, issue={"title": "Still live"}) == 200
    button(page, "Remove and go live").click()
    expect(page.get_by_role("dialog")).to_have_count(0)  # It hides the rest of the page.
    expect(listed).to_have_count(0)
    assert deliver(address, secret, issue={"title": "Too late"}) == 404
