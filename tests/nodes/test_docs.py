import json
import re
from pathlib import Path

import pytest

from builder_app.nodes.reference import reference
from tests.harness import Bench, problems_in

DOCS = Path(__file__).parents[2] / "docs"


def test_the_node_reference_is_current():
    how = "Run: uv run python -m builder_app.nodes.reference > docs/nodes.md"
    assert (DOCS / "nodes.md").read_text(encoding="utf-8") == reference(), how


@pytest.mark.parametrize("name", ["templates.md", "memory.md"])
async def test_the_example_gives_what_it_says(name):
    page = (DOCS / name).read_text(encoding="utf-8")
    ((example, gives),) = re.findall(r"```yaml\n(.*?)# Gives (.*?)\n```", page, re.DOTALL)
    assert problems_in(example) == []
    assert (await Bench(example).run()).outputs == json.loads(gives)
