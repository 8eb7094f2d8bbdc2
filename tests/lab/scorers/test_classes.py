import sys
from pathlib import Path

import pytest

from builder_app.lab import scorers as package
from builder_app.lab.experiments.design import Check
from builder_app.lab.scorers import scorers
from builder_app.lab.scorers.code import CodeScorer
from builder_app.lab.scorers.judge import Judge
from builder_app.lab.scorers.number import Number
from builder_app.ui.lab.setup.scoring import scoring_part
from tests.cli.conftest import wayline  # noqa: F401
from tests.cli.lab.test_eval import EVAL, SHOUT

PREFIX = '''
from typing import Annotated

from pydantic import Field

from builder_app.lab.scorers.base import Comparison, Setting


class Prefix(Comparison):
    """For codes that begin alike."""

    name = "prefix"
    label = "Begins the same"

    length: Annotated[int, Field(ge=1), Setting("--length", "N", "Shared length", "number")] = 1
    """How many characters count."""

    def score(self, output, expected):
        return output[: self.length] == expected[: self.length]
'''


@pytest.fixture
def one_more_file(tmp_path, monkeypatch):
    (tmp_path / "prefix.py").write_text(PREFIX)
    monkeypatch.setattr(package, "__path__", [*package.__path__, str(tmp_path)])
    scorers.cache_clear()
    yield
    scorers.cache_clear()
    del sys.modules[f"{package.__name__}.prefix"]


def test_one_file_gives_a_scorer_its_options_help_validation_and_form(one_more_file, wayline):  # noqa: F811
    Path("flow.yaml").write_text(SHOUT)
    Path("cases.csv").write_text("order_id,expected\nAB1,AB2\nAB1,AC1\n")
    assert wayline(*EVAL, "--scorer", "prefix", "--json")[1]["score"] == 1
    assert wayline(*EVAL, "--length", "2", "--json")[1]["score"] == 0.5
    status, refusal = wayline(*EVAL, "--length", "0", "--json")
    assert status == 2 and refusal["error"].startswith("--length: Input should be greater")
    help = " ".join(wayline("optimize", "--help")[1].split())
    assert "For `prefix`. How many characters count." in help
    form = str(scoring_part())
    assert all(words in form for words in ("Begins the same", "Shared length", "begin alike"))


@pytest.mark.parametrize(
    ("stored", "scorer"),
    [
        ({"scorer": "number", "tolerance": 0.1}, Number(tolerance=0.1)),
        ({"scorer": "judge", "source": "Kind.", "model": "m"}, Judge(rubric="Kind.", model="m")),
        ({"scorer": "code", "source": "def main(): ..."}, CodeScorer(code="def main(): ...")),
    ],
)
def test_a_check_of_the_first_release_opens_and_is_stored_again_whole(stored, scorer):
    blank = {"column": None, "tolerance": 1e-6, "source": "", "verifier": None, "model": None}
    check = Check.model_validate({"output": "a"} | blank | stored)
    assert check.scorer == scorer
    assert Check.model_validate_json(check.model_dump_json()) == check


def test_the_manual_has_every_scorer():
    page = (Path(__file__).parents[3] / "docs/reference/lab.md").read_text(encoding="utf-8")
    assert [name for name in scorers() if f"\n| `{name}` |" not in page] == []
