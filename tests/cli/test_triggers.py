import asyncio
from pathlib import Path

from builder_app.workspace import Workspace
from tests.triggers.support import DAILY, HOOK, deliver, published


def test_triggers_are_listed_paused_and_run_again(wayline, home):
    async def fill():
        published(workspace := Workspace(home), HOOK.replace("}", ", scheme: github}"), DAILY)
        await deliver(workspace, {"type": "opened"}, scheme="github")
        await workspace.aclose()

    assert wayline("triggers", "--json") == (0, [])
    asyncio.run(fill())
    row = wayline("triggers")[1].splitlines()[1].split()
    assert row == ["greet", "hook", "webhook", "live", "0", "1", "/hooks/greet/hook"]
    assert "'who'" in wayline("triggers", "deliveries", "greet", "hook")[1]
    _, (refused,) = wayline("triggers", "deliveries", "greet", "hook", "--json")
    assert (refused["state"], refused["summary"]) == ("refused", "opened")
    wayline("triggers", "pause", "greet", "hook")
    wayline("triggers", "run-again", "greet", "hook", str(refused["id"]))
    _, (hook, daily) = wayline("triggers", "--json")
    assert (hook["state"], hook["waiting"], daily["due"][11:]) == ("paused", 1, "00:00:00+00:00")
    wayline("triggers", "resume", "greet", "hook", "--discard")
    assert wayline("triggers", "--json")[1][0] == hook | {"state": "live", "waiting": 0}
    for names, meant in ((("gret", "hook"), "greet"), (("greet", "hok"), "hook")):
        assert wayline("triggers", "deliveries", *names)[
            0
        ] and f"mean {meant}" in wayline.progress.replace("'", "")


def test_a_webhook_without_its_secret_passes_the_check_but_is_not_published(wayline):
    Path("hooked.yaml").write_text(
        "name: Hooked\n"
        "triggers: {hook: {kind: webhook, secret: ON_THE_SERVER}}\n"
        "nodes: {start: {kind: input}, done: {kind: output}}\n"
        "edges: [{from: start, to: done}]\n"
    )
    status, out = wayline("check", "hooked.yaml")
    assert status == 0 and out.startswith("hooked.yaml:2: warning: hook.secret: There is no secret")
    assert wayline("publish", "hooked.yaml")[0] == 2 and "ON_THE_SERVER" in wayline.progress
