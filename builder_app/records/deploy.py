"""What `wayline publish` and `wayline release` ask and are told. It is also the API's JSON."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from builder_app.template.docstrings import Documented
from builder_app.template.files.shortcut_examples import DeletedRuns

MAX_SUB_WORKFLOWS = 200

Share = Annotated[int, Field(ge=1, le=99)]
Number = Annotated[int, Field(ge=1, lt=2**31)]


class ReleaseRequest(Documented, extra="forbid"):
    text: str
    """The template, as YAML or JSON."""
    file: Annotated[str, Field(max_length=1000)] = "template"
    """What messages call it."""
    workflows: Annotated[dict[str, str], Field(max_length=MAX_SUB_WORKFLOWS)] = {}
    """The text of each sub-workflow, at any depth, by the name that nodes give it."""
    name: str | None = None
    """To publish it as. Without it, the template's own name finds the workflow."""
    share: Share | None = None
    """The percentage of callers who get it. Without it, all do."""
    open: list[str] = []
    """Inputs that callers may give, though they decide a model, a host or the like."""
    remove_triggers: list[str] = []
    """The live triggers that it may remove."""
    overwrite: bool = False
    """Replace drafts that have unpublished changes, and keep each as a version."""
    deleted_runs: DeletedRuns = []
    """Those whose examples are to be erased from every shortcut, in older releases too."""
    dry_run: bool = False
    """Check everything, and change nothing."""


class TrafficChange(Documented, extra="forbid"):
    action: Literal["share", "promote", "withdraw", "rollback"]
    release: Number | None = None
    """To give a share or to roll back to. To promote or withdraw, the candidate that is meant."""
    share: Share | None = None
    remove_triggers: list[str] = []


class ListedRelease(Documented):
    release: int
    version: int
    created: datetime


class Traffic(Documented):
    name: str
    live: int | None
    candidate: int | None
    share: int
    """The percentage of callers who get the candidate."""
    releases: list[ListedRelease]
    """The newest first."""


class Released(Documented):
    name: str
    release: int | None
    """Null in a dry run, if it would be a new one."""
    is_new: bool
    live: int | None
    candidate: int | None
    share: int
    notes: list[str]
    """What became of drafts, and of the callers of earlier releases."""
