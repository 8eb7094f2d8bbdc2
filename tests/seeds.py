"""Settings under which hypothesis draws the same examples in every run."""

from hypothesis import settings
from hypothesis.internal.conjecture import providers
from hypothesis.internal.constants_ast import Constants

# It would draw on the literals of every module that is loaded, so that its examples changed with
# the order of the tests, and with any edit to the project. No setting turns that off.
assert providers._get_local_constants
providers._get_local_constants = Constants

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)
