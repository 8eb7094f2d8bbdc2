"""What the palette offers, and what its search finds."""

import json
import subprocess

from builder_app.frontend.node import node_program
from builder_app.frontend.sources import CANVAS
from builder_app.ui.editor.palette import offers_of

SEARCH_EACH = """
import { readFileSync } from "node:fs";
const { search } = await import(process.argv[1]);
const [offers, queries] = JSON.parse(readFileSync(0, "utf8"));
console.log(JSON.stringify(queries.map((query) => search(offers, query)[0]?.name ?? null)));
"""
BEST_MATCHES = {
    "if": "gate",
    "Loop": "for_each",
    " api ": "api",
    "cron": "schedule",
    "github": "webhook",
    "csv": "table",
    "excel": "table",
    "email": "send",
    "pdf": "write_file",
    "switch": "router",
    "rag": "retrieve",
    "knowledge": "retrieve",
    "for each": "for_each",
    "out": "output",
    "web search": "web_search",
    "orchestrator workers": "orchestrator",
    "prompt chain": "prompt-chain",
    "webhookless": None,
    "(": None,
}


def test_every_kind_is_offered_once_with_patterns_last(workspace):
    offers = offers_of(workspace)
    kinds = [offer["name"] for offer in offers if offer["type"] == "kind"]
    assert sorted(kinds) == sorted(workspace.catalogue)
    assert {offer["name"] for offer in offers if offer["canFollow"]} == set(kinds) - {"input"}
    places = [offer["place"] for offer in offers]
    assert places == sorted(places, key=["rail", "nodes", "patterns"].index)


def test_everyday_words_find_their_kind_first(workspace):
    script = (CANVAS / "frame" / "search.ts").as_uri()
    command = [node_program(), "--input-type=module", "--eval", SEARCH_EACH, script]
    given = json.dumps([offers_of(workspace), list(BEST_MATCHES)])
    found = json.loads(subprocess.check_output(command, input=given, encoding="utf-8"))
    assert dict(zip(BEST_MATCHES, found, strict=True)) == BEST_MATCHES
