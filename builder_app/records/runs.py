"""A run as lists show it, the filter for such lists, and a question that a run has open."""

from dataclasses import field
from datetime import datetime
from typing import Literal

from builder_app.dataclass import dataclass
from builder_app.trace.payloads import Ask, RunStatus, Usage

Rating = Literal["up", "down"]
UNRATED = "none"
"""In a filter, in place of a rating."""
COMMENTED = "comment"
LOW_SCORE = 0.8
"""As the Lab's usual pass mark."""
MAX_FEEDBACK_LENGTH = 2_000
MAX_FEEDBACK_CHANGES = 20
STEP_TEST = "step"
"""The origin of a run of one node alone."""
LAB = "lab"
"""The origin of a run that an experiment made."""
BATCH = "batch"
"""The origin of a row's run."""
IMPORTED = "import"
"""The origin of a run that came from a file."""
NOT_TRAFFIC = (STEP_TEST, LAB, IMPORTED)
"""The origins that the Monitor leaves out."""
LINE_LENGTH = 160
"""The characters of the inputs and of the error that a list of runs shows."""
ANY_CAUSE, NO_CAUSE = "any", "none"
RERUN = "rerun"
"""The origin of a run that repeats an earlier one from its start."""
DELETED = "deleted"
"""The status of a run whose rows are still being removed. Nothing shows such a run."""


@dataclass(frozen=True)
class RunSummary:
    id: str
    name: str
    workflow: str | None
    status: RunStatus
    started: datetime
    seconds: float
    usage: Usage
    origin: str
    version: int | None = None
    """Of its workflow, if it ran one."""
    release: int | None = None
    """The number of the one that served it."""
    trigger: str | None = None
    """The name of the one that started it. `origin` is then its kind."""
    inputs: str = ""
    """The start of them, on one line."""
    error: str = ""
    """The start of it, on one line."""
    forked_from: str | None = None
    rating: Rating | None = None
    comment: str = ""
    user_rating: Rating | None = None
    """From whoever the run was for, as is the next. Those above are the team's."""
    user_comment: str = ""
    feedback_changes: int = field(default=0, repr=False)
    is_interrupted: bool = False
    """It failed only because its process ended."""
    recoveries: int = 0
    """How often a server has resumed it unasked."""
    is_served: bool = field(default=False, repr=False)
    sequence: int = field(default=0, repr=False)
    """Of its last event."""
    owner: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class RunFilter:
    """Whatever is left as None lets every run through."""

    workflow: str | None = None
    version: int | None = None
    status: str | None = None
    origin: str | None = None
    other_than: tuple[str, ...] = ()
    """Origins to leave out."""
    rating: str | None = None
    feedback: str | None = None
    """The user's rating, or COMMENTED."""
    scored_low: str | None = None
    """The name of a score, which is under LOW_SCORE."""
    since: datetime | None = None
    text: str = ""
    among: tuple[str, ...] = ()
    """The only origins to let through."""
    before: str | None = None
    """A run, for those that came before it."""
    forked_from: str | None = None
    name: str | None = None
    """Of the run's template, saved or not."""
    until: datetime | None = None
    release: int | None = None
    """0 stands for none, as does an empty workflow or trigger."""
    trigger: str | None = None
    is_traffic: bool = False
    """Only runs that the Monitor has counted. The filters below also see no others."""
    node: str | None = None
    """One that the run reached."""
    model: str | None = None
    failed_model: str | None = None
    """The last that the step at fault called."""
    failed_at: str | None = None
    """A node."""
    cause: str | None = None
    """As `Failure` has it, or ANY_CAUSE or NO_CAUSE."""


@dataclass(frozen=True)
class OpenQuestion:
    run: str
    step: str
    key: str
    label: str
    """The step, by its titles. Empty if it was asked before questions had one."""
    ask: Ask
    asked: datetime
    due: datetime | None
    name: str
    """Of the run's template."""
    workflow: str | None
    inputs: str
    """The start of the run's, on one line."""
    origin: str

    @property
    def address(self) -> "QuestionAddress":
        return self.run, self.step, self.key


QuestionAddress = tuple[str, str, str]
"""Its run, step and key."""
