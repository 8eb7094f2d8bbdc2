import json
from pathlib import Path

from tests.importers.dify_files import answer, dify, start

GREETER = dify(
    {"s": start(), "a": answer("Hello {{#sys.query#}}"), "t": {"type": "tool", "tool_name": "x"}},
    "s>a",
    chat=True,
)


def test_a_dify_file_is_imported_checked_and_run(wayline):
    Path("dify.yml").write_text(json.dumps(GREETER))
    status, said = wayline("import", "dify.yml", "-o", "out.yaml")
    assert (status, said.splitlines()[:3]) == (
        0,
        ["Wrote out.yaml: Sample, 4 nodes.", "", "Needs you"],
    )
    assert wayline("check", "out.yaml")[0] == 0

    _, result = wayline("import", "dify.yml", "--json")
    assert [(each["level"], each["nodes"]) for each in result["report"]] == [("needed", ["t"])]
    _, run = wayline("run", "Sample", "--input", "query=you", "--json")
    assert run["outputs"] == {"answer": "Hello you"}


def test_a_refused_import_writes_nothing(wayline):
    Path("n8n.json").write_text('{"nodes": [], "connections": {}}')
    status, result = wayline("import", "n8n.json", "-o", "out.yaml", "--json")
    assert (status, "n8n" in result["error"], Path("out.yaml").exists()) == (2, True, False)
    assert wayline("import", "echo.yaml", "-o", "echo.yaml")[0] == 2
    assert wayline("import", "echo.yaml", "-o", "no/where.yaml")[0] == 2
