"""Input past a limit is refused by a process that the system would kill for taking long over it."""

import os
import subprocess

import pytest

from tests.serving import WAYLINE, clean_environment

resource = pytest.importorskip("resource")

CPU_SECONDS, MEMORY_BYTES = 30, 1 << 30
ALIASES = "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
ITEMS, BODY = "{{ range(20001) | list }}", "{rest: {kind: wait, seconds: 0}}"


def alone(node):
    return f"nodes: {{start: {{kind: input}}, it: {node}}}\nedges: [{{from: start, to: it}}]"


EXCESSES = {
    "5 MB": " " * 5_000_001,
    "aliases": ALIASES,
    "nested": "[" * 100_000,
    "20,000 nodes": '{"nodes": {' + ",".join(f'"n{n}": {{}}' for n in range(20_001)) + "}}",
    "20,000": alone(f"{{kind: for_each, items: '{ITEMS}', nodes: {BODY}}}"),
    "too much work": alone("{kind: transform, value: \"{{ ['x' * 100000] * 100000 }}\"}"),
}


def cap():
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))


@pytest.mark.parametrize("words", EXCESSES)
def test_an_excess_is_named(words, tmp_path, home):
    (file := tmp_path / "excess.yaml").write_text(EXCESSES[words])
    env = clean_environment() | {"WAYLINE_HOME": os.fspath(home)}
    done = subprocess.run(
        [WAYLINE, "run", file], env=env, preexec_fn=cap, capture_output=True, text=True
    )
    assert done.returncode in (1, 2)
    assert words in done.stderr
