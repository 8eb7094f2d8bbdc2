import json
import random
import subprocess
from datetime import timedelta

import pytest

from builder_app.frontend.node import node_program
from builder_app.frontend.sources import CANVAS
from builder_app.values import wording

SHARED = [
    ("duration", [-0.2], "0 ms"),
    ("duration", [0], "0 ms"),
    ("duration", [0.0004], "<1 ms"),
    ("duration", [0.0025], "3 ms"),
    ("duration", [0.42], "420 ms"),
    ("duration", [0.9996], "1.0 s"),
    ("duration", [1.25], "1.3 s"),
    ("duration", [59.96], "1 min"),
    ("duration", [610], "10 min 10 s"),
    ("duration", [75], "1 min 15 s"),
    ("duration", [3599.5], "1 h"),
    ("duration", [93_900], "26 h 5 min"),
    ("cost_phrase", [None], "cost unknown"),
    ("cost_phrase", [0], "free"),
    ("cost_phrase", [0.00000123456], "$0.00000123"),
    ("dollars", [0], "$0.00"),
    ("dollars", [0.0006], "$0.0006"),
    ("dollars", [0.012345], "$0.0123"),
    ("dollars", [0.5], "$0.50"),
    ("dollars", [0.9996], "$1.00"),
    ("dollars", [1.125], "$1.13"),
    ("dollars", [1234.5], "$1,234.50"),
    ("byte_size", [0], "0 bytes"),
    ("byte_size", [1], "1 byte"),
    ("byte_size", [1_250], "1.3 kB"),
    ("byte_size", [900_000], "900 kB"),
    ("byte_size", [999_500], "1 MB"),
    ("byte_size", [50_000_000], "50 MB"),
    ("byte_size", [4 << 30], "4.3 GB"),
    ("byte_size", [2 * 10**12], "2,000 GB"),
    ("counted", [1, "step"], "1 step"),
    ("counted", [0, "step"], "0 steps"),
    ("counted", [1_200, "retry", "retries"], "1,200 retries"),
]
ONLY_IN_PYTHON = [
    ("cost", [None], "unknown"),
    ("exact_dollars", [5], "$5.00"),
    ("exact_dollars", [1.125], "$1.125"),
    ("average", [2.3333], "2.33"),
    ("average", [1249.5], "1,250"),
    ("percent", [0.001], "<1%"),
    ("percent", [0.125], "13%"),
    ("percent", [0.999], ">99%"),
    ("percent", [1], "100%"),
    ("truncated", ["four", 4], "four"),
    ("truncated", ["fours", 4], "fou…"),
    ("as_label", ["order_ID"], "Order ID"),
    ("ago", [timedelta(seconds=-5)], "just now"),
    ("ago", [timedelta(seconds=59)], "just now"),
    ("ago", [timedelta(seconds=60)], "1 minute ago"),
    ("ago", [timedelta(seconds=200_000)], "2 days ago"),
]

CALL_EACH = """
import { readFileSync } from "node:fs";
const wording = await import(process.argv[1]);
const camel = (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
const calls = JSON.parse(readFileSync(0, "utf8"));
console.log(JSON.stringify(calls.map(([name, given]) => wording[camel(name)](...given))));
"""


def in_typescript(calls):
    module = (CANVAS / "wording.ts").as_uri()
    command = [node_program(), "--input-type=module", "--eval", CALL_EACH, module]
    return json.loads(subprocess.check_output(command, input=json.dumps(calls), text=True))


@pytest.mark.parametrize(("name", "given", "words"), SHARED + ONLY_IN_PYTHON)
def test_in_python(name, given, words):
    assert getattr(wording, name)(*given) == words


def test_the_browser_gives_the_same_words():
    rng = random.Random(0)
    # Few digits, so that many fall on a half.
    numbers = [rng.randrange(20_000) / 10 ** rng.randrange(13) for _ in range(2_000)]
    calls = [(name, given) for name, given, _ in SHARED]
    calls += [(name, [number]) for name in ("duration", "cost_phrase") for number in numbers]
    calls += [("byte_size", [round(number * 10**8)]) for number in numbers]
    assert in_typescript(calls) == [getattr(wording, name)(*given) for name, given in calls]
