"""Which triggers are live, and where, as releases come and go."""

import pytest
from sqlalchemy import func, update

from builder_app.records.errors import NotFound
from builder_app.records.publishing import InputChoices
from builder_app.records.triggers import RemovesTriggers
from builder_app.store.tables.publishing import releases as stored_releases
from builder_app.template.problems import Refusal
from builder_app.workspace import Workspace
from tests.server.published.samples import GREET, edit, publish, save
from tests.triggers.support import DAILY, HOOK, deliver, listed, published, with_triggers, work

ADA = {"who": "Ada"}


async def test_a_release_that_would_break_a_trigger_is_refused(workspace):
    id, releases = published(workspace, HOOK, DAILY), workspace.publishing.releases
    for text, cause in (
        (with_triggers(GREET.replace("who", "name"), HOOK, DAILY), "daily .* no input 'who'"),
        (with_triggers(GREET.replace(", default: 1", ""), HOOK, DAILY), "daily .* input 'times'"),
        (with_triggers(GREET, HOOK.replace("HOOK", "OTHER"), DAILY), "hook .* OTHER"),
        (with_triggers(GREET, HOOK, DAILY.replace("0 9", "0 25")), "daily .* Bad hour"),
        (with_triggers(GREET, HOOK), "remove the live trigger daily"),
        (
            with_triggers(GREET, DAILY, DAILY.replace("daily", "hook")),
            "remove the live trigger hook",
        ),
    ):
        edit(workspace, id, text)
        with pytest.raises(Refusal, match=cause):
            releases.publish(id)
    assert [each.number for each in releases.list(id)] == [1]

    workspace.secrets.set("OTHER", "another secret")
    edit(workspace, id, with_triggers(GREET, HOOK.replace("HOOK", "OTHER"), DAILY))
    releases.publish(id)
    workspace.secrets.remove("HOOK")
    with pytest.raises(Refusal, match=r"hook would not work.* HOOK"):
        releases.serve(id, 1)
    assert releases.of(id).release == 2
    workspace.secrets.remove("OTHER")
    assert "OTHER" in workspace.triggers.statuses(id)["hook"].error


async def test_a_fixed_input_needs_no_filling_for_as_long_as_it_is_fixed(workspace):
    id = save(workspace, with_triggers(GREET, "daily: {kind: schedule, cron: '@daily'}"))
    releases = workspace.publishing.releases
    releases.choose_inputs(id, InputChoices(fixed=ADA))
    releases.publish(id)
    with pytest.raises(Refusal, match="Nothing fills the required input 'who'"):
        releases.choose_inputs(id, InputChoices())


async def test_an_input_that_an_event_fills_cannot_be_fixed(workspace):
    id = published(workspace, HOOK.replace("}", ', inputs: {who: "{{ event.body.user }}"}}'))
    with pytest.raises(Refusal, match="fills 'who' from its event"):
        workspace.publishing.releases.choose_inputs(id, InputChoices(fixed=ADA))


@pytest.mark.both_databases
async def test_a_trigger_is_live_only_in_the_release_that_is_served(workspace):
    async def assert_gone():
        with pytest.raises(NotFound):
            await deliver(workspace, ADA)

    id, releases = published(workspace, DAILY), workspace.publishing.releases
    edit(workspace, id, with_triggers(GREET, DAILY, HOOK))
    assert workspace.triggers.statuses(id)["hook"].state == "draft"
    await assert_gone()
    releases.publish(id)
    first = await deliver(workspace, ADA)
    workspace.triggers.pause(id, "hook")
    await deliver(workspace, ADA, "second")
    with pytest.raises(RemovesTriggers) as removal:
        releases.serve(id, 1)
    releases.serve(id, 1, removing=removal.value.names)
    await assert_gone()
    assert listed(workspace, id)[-1] == ("refused", "Its trigger was removed before it could run.")
    releases.serve(id, 2)
    assert await deliver(workspace, ADA) == first
    releases.withdraw(id)
    await assert_gone()
    releases.publish(id)
    workspace.workflows.delete(id)
    await assert_gone()
    workspace.workflows.erase(id)


@pytest.mark.both_databases
async def test_an_address_that_was_given_out_keeps_working(workspace):
    id, releases = published(workspace, HOOK), workspace.publishing.releases
    first = await deliver(workspace, ADA)
    edit(workspace, id, with_triggers(GREET, HOOK.replace("hook:", "shop:")))
    releases.publish(id)
    releases.rename(id, "hello")
    other = publish(workspace, GREET)
    assert releases.of(other).name == "greet-2"
    with pytest.raises(Refusal, match="webhooks under that name"):
        releases.rename(other, "greet")
    edit(workspace, id, with_triggers(GREET, HOOK, HOOK.replace("hook:", "shop:")))
    with pytest.raises(Refusal, match="still an address of shop"):
        await workspace.triggers.listen(id, "hook")
    for address in ("greet/hook", "greet/shop", "hello/hook", "hello/shop"):
        assert await deliver(workspace, ADA, to=address) == first
    assert workspace.triggers.statuses(id)["shop"].path == "/hooks/hello/shop"


async def test_an_event_waits_while_the_release_cannot_run(workspace, home):
    id = published(workspace, HOOK)
    with workspace.database.transaction() as connection:
        broken = func.replace(stored_releases.c.document, '"output"', '"uninstalled"')
        connection.execute(update(stored_releases).values(document=broken))
    restarted = Workspace(home)
    receipt = await deliver(restarted, ADA)
    assert "can no longer run" in restarted.triggers.statuses(id)["hook"].error
    await restarted.aclose()
    assert not workspace.runs.list()
    edit(workspace, id, with_triggers(GREET.replace("Hello", "Hi"), HOOK))
    workspace.publishing.releases.publish(id)
    await work(workspace)
    assert (await workspace.runs.wait(receipt.run)).outputs == {"greeting": "Hi, Ada"}
