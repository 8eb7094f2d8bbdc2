"""What came of a run's guesses, in figures and in words."""

from builder_app.trace.critical_path import critical_path
from builder_app.trace.payloads import GuessOutcome, Usage
from builder_app.trace.run import Run
from builder_app.trace.step import Guess
from builder_app.values.wording import counted, dollars

_OUTCOMES: dict[GuessOutcome | None, str] = {
    None: "Started early, in case of {port}",
    "taken": "Right guess: {port} was taken",
    "other_branch": "Wrong guess: {port} was not taken",
    "unused": "Guessed {port}, but the step had no use for it",
    "failed": "Guessed {port}, but the early call failed",
    "interrupted": "Guessed {port}, but the run broke off first",
    "no_budget": "Did not guess {port}: the budget had too little to spare",
    "no_slot": "Did not guess {port}: the provider had no room to spare",
}


def outcome_in_words(guess: Guess) -> str:
    return _OUTCOMES[guess.outcome].format(port=guess.guessed_port)


def abandoned_usage(run: Run) -> Usage:
    """The share of the run's usage that no step took."""
    return sum((guess.usage for guess in run.guesses.values() if guess.is_abandoned), Usage())


def part_in_stop(run: Run, limit: str) -> str:
    """What abandoned guesses used of the limit that stopped the run. Empty if nothing."""
    usage = abandoned_usage(run)
    used = {
        "calls": usage.calls and counted(usage.calls, "call"),
        "tokens": usage.tokens and counted(usage.tokens, "token"),
        "usd": usage.usd and dollars(usage.usd),
    }.get(limit)
    if not used:
        return ""
    return f"Abandoned guesses used {used} of that, so it might have finished without speculate."


def seconds_saved(run: Run) -> float:
    """A lower bound: only head starts on the critical path are sure to have shortened the run."""
    return sum(run.steps[id].head_start for id in critical_path(run)) if run.guesses else 0
