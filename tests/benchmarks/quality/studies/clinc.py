"""A shortcut for a router whose "model" gives CLINC's labels, with a share of them made wrong."""

import asyncio
import random
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial
from statistics import fmean
from unittest.mock import patch

from builder_app.workspace import Workspace
from builder_app.workspace.runs.service import Runs
from tests.benchmarks.quality.studies import bound
from tests.benchmarks.quality.studies.commands import WORKFLOWS, read_rows, replaying
from tests.providers import Answer

MODEL = "labels"
WORKFLOW = WORKFLOWS / "routing.yaml"
ALLOWED = 0.05
RUN_EVERY = 4
"""Of the first split's test messages, one in so many gets a whole run."""
LEAST_SAVED = {0: 85, 0.02: 70, 0.1: None}
"""By the share of wrong labels."""
MOST_OUT_OF_SCOPE = 15
"""The percentage of such messages that the shortcut may answer."""


@dataclass
class Split:
    result: dict
    """What `wayline optimize` printed."""
    unseen: list[str]
    """The messages in scope that it was not given."""
    answers: dict[str, str]
    """For those of them, and of the messages out of scope, that the shortcut is sure of."""


def study(data, targets, splits=100, noise=tuple(LEAST_SAVED)):
    inside = labels_in(data / "clinc/examples.csv") | labels_in(data / "clinc/cases.csv")
    outside = labels_in(data / "clinc/out-of-scope.csv")
    for share in noise:
        print(f"\nWith {share:.0%} of the labels wrong")
        said = with_errors(inside, share)
        made = learn(said, outside, splits)
        report_saving(made, LEAST_SAVED[share], targets)
        report_bound(made, said, targets)
        right = (each.answers.get(m, said[m]) == inside[m] for each in made for m in each.unseen)
        print(f"With the shortcut, {fmean(right):.1%} take their true route.")
        taken = fmean(message in each.answers for each in made for message in outside)
        targets.at_most("Messages out of scope that it routes", 100 * taken, MOST_OUT_OF_SCOPE, "%")


def labels_in(file):
    return {row["message"]: row["domain"] for row in read_rows(file)}


def with_errors(labels, share):
    chance, domains = random.Random(0), sorted(set(labels.values()))
    wrong = chance.sample(list(labels), round(share * len(labels)))
    return labels | {m: chance.choice([d for d in domains if d != labels[m]]) for m in wrong}


def learn(inside, outside, splits):
    """Runs each message in scope once. Each split then learns from two thirds of those runs."""
    said = inside | outside
    replies = {
        (MODEL, f'Classify this message: "{message}"'): [Answer(data={"route": domain})]
        for message, domain in said.items()
    }
    with replaying(replies, {MODEL: (1, 1)}) as wayline, closing(Workspace()) as workspace:
        wayline("batch", WORKFLOW, "--data", table_of(wayline, inside))
        embedded = asyncio.run(workspace.encoder.embed(list(said), are_queries=True))
        vectors, messages = dict(zip(said, embedded, strict=True)), {}

        def split(seed, *options):
            drawn = ("--sample", len(inside) * 2 // 3, "--seed", seed, "--allowed-loss", ALLOWED)
            result = wayline("optimize", WORKFLOW, "--only", "shortcut", *drawn, *options)
            assert not wayline.requests, "Learning called the model."
            for run in set(result["used_runs"]) - messages.keys():
                messages[run] = workspace.runs.get(run).inputs["message"]
            seen = {messages[run] for run in result["used_runs"]}
            new = {message: vector for message, vector in vectors.items() if message not in seen}
            unseen = [message for message in new if message in inside]
            return Split(result, unseen, sure_answers(workspace, result["shortcut"], new))

        written = wayline.folder / "with-shortcut.yaml"
        first = split(0, "-o", written)
        tried = [*first.unseen[::RUN_EVERY], *list(outside)[::RUN_EVERY]]
        check_by_running(wayline, written, first, {m: said[m] for m in tried})
        # A finished run never changes, and reading them all again would be most of a split's time.
        with patch.object(Runs, "get", staticmethod(cache(partial(Runs.get, workspace.runs)))):
            return [first, *map(split, range(1, splits))]


def sure_answers(workspace, shortcut, vectors):
    """From the stored classifier, since a whole run for each would take hours in all."""
    if not shortcut:
        return {}
    classifier = asyncio.run(workspace.shortcuts.classifier(shortcut["examples"]))
    guesses = {message: classifier.guess(message, vector) for message, vector in vectors.items()}
    return {m: each.answer for m, each in guesses.items() if each.sureness >= shortcut["threshold"]}


def check_by_running(wayline, written, split, said):
    """Whole runs of the written template must do what `sure_answers` says, but for audits."""
    audits = 0
    for cell in wayline.cells(written, "--data", table_of(wayline, said)):
        message = cell["case"]["message"]
        expected = said if cell["calls"] else split.answers
        assert cell["outputs"]["domain"] == expected.get(message), message
        audits += bool(cell["calls"]) and message in split.answers
    sure = len(split.answers.keys() & said)
    print(f"{len(said)} whole runs agree with the classifier; {audits} of {sure} were audited.")
    assert audits <= bound.most_by_chance(sure, split.result["audit"], 0.9999)


def table_of(wayline, messages):
    return wayline.table("messages.csv", [{"message": message} for message in messages])


def report_saving(splits, target, targets):
    saved = [
        100 * fmean(m in each.answers for m in each.unseen) * (1 - each.result["audit"])
        for each in splits
    ]
    learnt = sum(each.result["is_learnt"] for each in splits)
    told = fmean(each.result["saved"] for each in splits)
    print(
        f"{learnt} of {len(splits)} splits gave a shortcut. Calls saved: {fmean(saved):.1f}% "
        f"({min(saved):.0f} to {max(saved):.0f}), where the command expected {told:.1%}."
    )
    if target:
        targets.at_least("Calls saved", fmean(saved), target, "%")


def report_bound(splits, said, targets):
    """An audit would undo a change, but none is counted here."""
    changes = [sum(each.answers.get(m, said[m]) != said[m] for m in each.unseen) for each in splits]
    tested, apart = len(splits[0].unseen), splits[0].result["kept_apart"]
    confidence = splits[0].result["confidence"]
    shares = [count / tested for count in changes]
    print(
        f"Results changed, of {tested}: {fmean(shares):.1%} on average, {max(shares):.1%} at most."
    )
    chance = bound.chance_of_seeming_broken(apart, tested, ALLOWED, confidence)
    print(f"An exact bound from {apart} runs would seem broken in {chance:.1%} of the splits.")
    over = sum(share > ALLOWED for share in shares)
    targets.at_most("Splits that seem to break it", over, bound.most_by_chance(len(splits), chance))
    clearly = sum(count > bound.most_by_chance(tested, ALLOWED) for count in changes)
    targets.at_most("Splits that clearly do", clearly, round((1 - confidence) * len(splits)))
