"""How much of a run's budget its guesses may use.

Nothing says what a run will yet need, so a limit that always holds cannot also be sure to have room
for a wrong guess. Guesses therefore get only what the run is very unlikely to need.
"""

from collections.abc import Mapping

from builder_app.template.schema import Budget

GUESSES_DIVISOR = 10
"""Guesses that no step has taken may have at most a tenth of each limit, between them."""
FIRST_RUN_DIVISOR = 100
"""With no earlier run to go by, they may have a hundredth."""
HEADROOM = 2
"""They leave alone this many times what any run is known to have needed."""


def guesses_budget(
    budget: Budget, most_spent: Mapping[str, float], spent: Mapping[str, float]
) -> Budget:
    """`most_spent` is by recent runs, and `spent` by this run's steps so far."""
    divisor = GUESSES_DIVISOR if most_spent else FIRST_RUN_DIVISOR

    def spare(name: str, limit: float) -> float:
        needed = max(most_spent.get(name, 0), spent[name])
        return max(0, min(limit / divisor, limit - HEADROOM * needed))

    return Budget(
        calls=budget.calls and int(spare("calls", budget.calls)),
        tokens=budget.tokens and int(spare("tokens", budget.tokens)),
        usd=budget.usd and spare("usd", budget.usd),
    )
