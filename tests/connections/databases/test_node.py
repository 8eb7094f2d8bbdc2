"""The `sql` node and tool, in whole runs."""

import asyncio
import json
from itertools import pairwise

from builder_app.template.analysis.overview import Analysis
from builder_app.template.check import check
from builder_app.template.schema import Template
from builder_app.testing import Reply, replay
from builder_app.workspace.forks.fork import Fork, ForkChange
from builder_app.workspace.runs.answers import TypedAnswer
from builder_app.workspace.runs.start_options import Isolation
from builder_app.workspace.step_tests.service import given_in
from tests.connections.databases.shops import only
from tests.nodes.agent.support import agent, answer, calling, finished
from tests.nodes.declared_types import misfits
from tests.tools.support import around

ADD = "insert into customers select max(id) + 1, :name from customers"


def sql(query, **settings):
    return {"kind": "sql", "connection": "shop", "query": query, **settings}


@only("postgresql")
async def test_a_resume_a_fork_and_a_step_test_write_only_when_they_must(workspace, connect, shop):
    connect(allow_writes=True)
    nodes = {
        "start": {"kind": "input", "fields": {"id": {"type": "number", "default": 2}}},
        "find": sql("select * from customers where id = :id", params={"id": "{{ start.id }}"}),
        "add": sql(ADD, params={"name": "{{ find.rows[0].name }} II"}),
        "ask": {"kind": "approval", "value": "{{ add.changed }}"},
    }
    edges = [{"from": a, "to": b} for a, b in pairwise(nodes)]
    template, runs = Template.model_validate({"nodes": nodes, "edges": edges}), workspace.runs
    run = await runs.wait(await runs.start(template, {}))
    await runs.resume(run.id, answers={"ask": TypedAnswer(True)})
    run = await runs.wait(run.id)
    assert (run.status, run.steps["add"].output) == ("succeeded", {"rows": [], "changed": 1})
    assert shop.names[3:] == ["O'Neil II"] and misfits(run, workspace.catalogue) == []

    shop.execute("update customers set name = 'Neil' where id = 2")
    await runs.wait(await Fork(run, "add", ForkChange(), workspace.catalogue).start(runs))
    assert shop.names[3:] == ["O'Neil II"] * 2

    given = given_in(run, Analysis(template, workspace.catalogue), "find")
    ((id,),) = (await workspace.step_tests.test(template, "find", given)).values()
    assert (await runs.wait(id)).steps["find"].output["rows"] == [{"id": 2, "name": "Neil"}]


@only("postgresql", "mysql")
async def test_a_write_that_times_out_is_rolled_back_and_asks_nobody(workspace, connect, shop):
    connect(allow_writes=True)
    sleep = "pg_sleep(600)::text" if shop.dialect == "postgresql" else "sleep(600)"
    run = await finished(workspace, sql(f"update customers set name = {sleep}", timeout=0.5))
    assert run.status == "failed" and "timeout of 500 ms" in run.steps["it"].error
    assert shop.names == ["Åse", "O'Neil", "李"]
    assert run.steps["it"].tool_calls[0].error == "It was stopped, and has had no effect."


@only("postgresql")
async def test_a_write_whose_commit_gets_no_answer_waits_for_a_person(workspace, connect, shop):
    connect(allow_writes=True)
    hang_up = "begin perform pg_terminate_backend(pg_backend_pid()); return null; end"
    shop.execute(
        "create table fragile (id int)",
        f"create function hang_up() returns trigger as '{hang_up}' language plpgsql",
        """create constraint trigger at_commit after insert on fragile initially deferred
            for each row execute function hang_up()""",
    )
    run = await finished(workspace, sql("insert into fragile values (1)"))
    (call,) = run.steps["it"].writes_in_doubt
    assert run.status == "waiting" and call.error.startswith("The commit was sent")


@only("sqlite")
async def test_a_rehearsal_reads_but_never_writes(workspace, connect, shop):
    connect(allow_writes=True)

    async def rehearsed(node):
        id = await workspace.runs.start(around(node), {}, isolation=Isolation(rehearsal={}))
        return (await workspace.runs.wait(id)).steps["it"]

    assert "was not sent" in (await rehearsed(sql("delete from orders"))).error
    disguised = sql("with a as (select 1) delete from orders", effect="read")
    assert "readonly" in (await rehearsed(disguised)).error
    counted = await rehearsed(sql("select count(*) as n from orders", effect="read"))
    assert counted.output["rows"] == [{"n": 3}]


@only("sqlite")
async def test_an_agent_writes_only_once_a_person_agrees(workspace, connect, shop, provider):
    connect(allow_writes=True)
    provider.script([calling(("add", {"name": "Bo"})), answer("Added.")])
    run = await finished(workspace, agent({"add": sql(ADD)}, approve_writes="all"))
    assert (run.status, len(shop.names)) == ("waiting", 3)
    await workspace.runs.resume(run.id, answers={"it/turn1/tool1": TypedAnswer(True)})
    assert (await workspace.runs.wait(run.id)).status == "succeeded" and shop.names[3:] == ["Bo"]


@only("sqlite")
def test_problems_show_before_a_run(workspace, connect):
    connect()
    for node, said in [
        (sql("select * from orders where id = {{ start.id }}"), "only as parameters"),
        (sql("select :id"), "Add 'id' to the parameters"),
        (sql("select ':id'", params={"id": 1}), ":id is only text"),
        (sql("select 1; select 2"), "one statement"),
        (sql("/* tidy */ Delete from orders"), "DELETE writes, and the connection shop is read"),
        (sql("select 1", connection="shpo"), "There is no connection 'shpo'"),
    ]:
        problems = check(Analysis(around(node, id=1), workspace.catalogue))
        assert said in " ".join(each.text for each in problems)


@only("postgresql")
async def test_an_agent_sees_the_tables_and_is_told_of_its_mistakes(workspace, connect, provider):
    connect()
    await workspace.connections.test("shop")
    tools = {
        "db": {"kind": "sql", "connection": "shop"},
        "name_of": sql("select name from customers where id = :id"),
    }
    calls = [("db", {"query": each}) for each in ("select totl from orders", "drop table orders")]
    calls += [("db", {"query": "select sum(total), '{{ 1 }}' as text from orders"})]
    calls += [("name_of", {"id": 3}), ("name_of", {"id": 3, "query": "select 1"})]
    provider.script([Reply("Looking.", tool_calls=calls), "Done."])
    run = await finished(workspace, agent(tools, calling="native"))
    assert run.steps["it"].output["text"] == "Done."
    first, second = provider.requests
    assert "orders(id integer, customer integer references customers.id" in str(first["tools"][0])
    assert list(first["tools"][1]["function"]["parameters"]["properties"]) == ["id"]
    typo, drop, total, name, _ = [m["content"] for m in second["messages"] if m["role"] == "tool"]
    assert '"orders.total"' in typo and "read-only" in drop
    assert json.loads(total)["rows"] == [{"sum": 25, "text": "{{ 1 }}"}]
    assert json.loads(name)["rows"] == [{"name": "李"}]
    assert run.steps["it/turn1/tool5"].status == "failed"

    # A replay has no connection, and so no tables to tell the model of.
    trace = [event.model_dump(mode="json") async for _, event in workspace.runs.events(run.id)]
    assert (await asyncio.to_thread(replay, trace)).steps["it"].output == run.steps["it"].output
