import re
from pathlib import Path

from builder_app.template.files.read_write import read_file
from tests.lab.optimise.shortcut_support import DESK, MESSAGES, NEW, answer_by_topic

LEARN = ("optimize", "desk.yaml", "--only", "shortcut")


def test_a_batch_teaches_a_shortcut_that_another_workspace_runs(wayline, monkeypatch, tmp_path):
    answer_by_topic(monkeypatch)
    Path("desk.yaml").write_text(DESK)
    Path("past.csv").write_text("\n".join(["message", *MESSAGES]))
    Path("test.csv").write_text(f"message,team\n{MESSAGES[0]},Accounts\n{NEW},Accounts\n")
    assert wayline("batch", "desk.yaml", "--data", "past.csv", "-o", "out.csv")[0] == 0
    assert "it needs 118 with different texts, and has 48" in wayline(*LEARN)[1]

    testing = ("--data", "test.csv", "--expect", "team=team")
    status, result = wayline(*LEARN, "--allowed-loss", "0.2", *testing, "-o", "fast.yaml", "--json")
    assert (status, result["left_out"]) == (0, {"It is a case of the test.": 1})
    assert [each["task"]["score"]["value"] for each in result["test"]["variants"]] == [1, 1]
    assert "24 examples taken from real runs" in wayline.progress

    monkeypatch.setenv("WAYLINE_HOME", str(tmp_path / "other"))
    assert wayline("import", "fast.yaml")[0] == 0
    assert wayline("run", "Desk", "--input", f"message={NEW}")[0] == 0
    assert re.search("Shortcut (taken|audit)", wayline.progress)
    assert "retired" not in wayline.progress

    examples = read_file(Path("fast.yaml")).examples.popitem()[1].examples
    assert wayline("runs", "delete", *(each.run.lower() for each in examples[:3]))[0] == 0
    assert "Deleted 3. A shortcut loses 3 examples and retires" in wayline.progress
