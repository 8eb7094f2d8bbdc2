import pytest

from builder_app.engine.tool_calls.model_tools import OfferedTool
from builder_app.nodes.code import Code
from builder_app.services import ToolError
from builder_app.tools.python.runtime import run_python
from builder_app.values.value_type import ANY
from tests.tools.support import step_of


def python(*lines, **more):
    code = "\n    ".join([f"def main({', '.join(more.get('args', ()))}):", *lines])
    return {"kind": "code", "code": code, **more}


@pytest.fixture(params=["sandbox", "cpython"])
def runtime(request, workspace):
    workspace.tool_setup.change(allows_cpython=True)
    return request.param


async def test_both_runtimes_give_the_same_results_prints_and_lines(workspace, runtime):
    async def run(*lines, **more):
        return await step_of(
            workspace, python(*lines, runtime=runtime, effect="read", **more), n=[2, 1]
        )

    step = await run(
        "from datetime import date",
        "print('請求書', n)",
        "return {'all': [set(n), (1,), {'k': 1}.keys(), range(1)], 'day': date(2020, 1, 2)}",
        args={"n": "{{ start.n }}"},
    )
    assert step.output == {"all": [[1, 2], [1], ["k"], [0]], "day": "2020-01-02"}
    assert step.tool_calls[0].result["printed"] == "請求書 [2, 1]\n"

    step = await run("print('so far')", "return {'x': 1 / 0}")
    assert step.error == "Line 3: ZeroDivisionError: division by zero"
    assert step.tool_calls[0].result == {"printed": "so far\n", "lines": [3]}
    assert "must return a dict" in (await run("return [1]")).error
    assert "not JSON" in (await run("return {'x': float('nan')}")).error
    assert "not JSON" in (await run("return {'x': main}")).error
    assert "printed more than" in (await run("while True: print('x' * 9999)")).error
    with pytest.raises(ToolError, match=r"over 200 ms"):
        await run_python(runtime, code="def main():\n while True: pass", args={}, seconds=0.2)
    waited = await run_python(runtime, code="async def main(): return {'a': 1}", args={})
    assert waited["returned"] == {"a": 1}


async def test_cpython_is_off_until_turned_on_and_inherits_no_keys(workspace, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test")
    node = python("import os", "return {'key': os.getenv('OPENAI_API_KEY')}", runtime="cpython")
    assert "which is off" in (await step_of(workspace, node)).error
    monkeypatch.setenv("WAYLINE_CPYTHON", "1")
    assert (await step_of(workspace, node)).output == {"key": None}


def test_arguments_and_outputs_are_read_from_the_code():
    code = 'def main(a: int, b: list[str], c=1):\n  "Adds."\n  return {"sum": a}'
    settings = {"code": code, "args": {"a": 1, "z": 2}}
    assert [where for where, _ in Code.faults(settings)] == [("args",), ("args", "z")]
    assert Code.outputs(settings) == {"sum": ANY}
    assert Code.outputs({"code": "def main(a): return a"}) is None
    tool = OfferedTool("add", Code, {"code": code, "args": {"a": 1}})
    assert (tool.description, tool.parameters["required"]) == ("Adds.", ["b"])
    assert tool.parameters["properties"]["b"] == {"type": "array", "items": {"type": "string"}}
