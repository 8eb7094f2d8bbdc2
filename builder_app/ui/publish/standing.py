"""How a workflow is published, as plain values ready to show."""

from dataclasses import dataclass, field

from builder_app.store.api_keys import ApiKey
from builder_app.store.publications import Publication
from builder_app.template.form import Control, Form
from builder_app.template.problems import InvalidTemplate, Refusal, errors_in
from builder_app.ui.publish.snippets import Snippet, snippets
from builder_app.workspace import Workspace
from builder_app.workspace.publishing.cron import in_words
from builder_app.workspace.publishing.releases import Served

MAX_LISTED_PROBLEMS = 5


@dataclass
class ReleaseRow:
    number: int
    version: int
    version_name: str
    created: str
    action: str
    """Empty for the one being served."""


@dataclass
class KeyRow:
    id: str
    name: str
    about: str
    used: str


@dataclass
class Standing:
    live: int = 0
    """The release being served, if any."""
    draft: str = ""
    """How the draft compares with it."""
    can_publish: bool = False
    problems: list[str] = field(default_factory=list)
    releases: list[ReleaseRow] = field(default_factory=list)
    name: str = ""
    api_keys: list[KeyRow] = field(default_factory=list)
    snippets: list[Snippet] = field(default_factory=list)
    page_kind: str = "off"
    page: str = ""
    webhook: str = ""
    cron: str = ""
    zone: str = ""
    schedule: str = ""
    due: str = ""
    missed: str = ""
    controls: list[Control] = field(default_factory=list)
    limits: dict[str, str] = field(default_factory=dict)
    spent: str = ""


def standing_of(space: Workspace, workflow: str, address: str) -> Standing:
    releases = space.publishing.releases
    publication = releases.of(workflow)
    live = (publication and publication.release) or 0
    names = {each.number: each.name for each in space.versions.list(workflow)}
    shown = Standing(live=live)
    for each in releases.list(workflow):
        action = "" if each.number == live else "Roll back" if each.number < live else "Make live"
        created = each.created.isoformat()
        shown.releases.append(
            ReleaseRow(each.number, each.version, names[each.version], created, action)
        )
    try:
        shown.can_publish = releases.of_draft(workflow) != live
        shown.draft = _draft(live, shown.can_publish)
    except InvalidTemplate as invalid:
        errors = list(map(str, errors_in(invalid.problems)))
        shown.draft = "The draft cannot be published until its errors are fixed."
        shown.problems = errors[:MAX_LISTED_PROBLEMS]
    if publication and live:
        _add_ways_in(shown, space, publication, address)
    shown.api_keys = list(map(_key_row, space.publishing.keys.covering(workflow)))
    return shown


def schedule_form(served: Served) -> Form:
    """A schedule has no file to choose, so a file's text is typed."""
    fields = {
        name: each.model_copy(update={"type": "text"}) if each.type == "file" else each
        for name, each in served.plan.fields.items()
    }
    schedule = served.publication.schedule
    return Form(fields, schedule.inputs if schedule else {})


def _key_row(key: ApiKey) -> KeyRow:
    about = [
        f"wl_…{key.ending}",
        ", ".join(key.scopes),
        *([] if key.workflow else ["all workflows"]),
    ]
    return KeyRow(key.id, key.name, " · ".join(about), key.used.isoformat() if key.used else "")


def _draft(live: int, differs: bool) -> str:
    if not live:
        return "Publish to give it an API, a page, a webhook or a schedule."
    if differs:
        return "The draft, or a sub-workflow of it, has changes that are not published."
    return "The draft is the same as what is published."


def _add_ways_in(shown: Standing, space: Workspace, publication: Publication, address: str) -> None:
    schedule, shown.name = publication.schedule, publication.name
    try:
        served = space.publishing.releases.ready(publication)
        shown.snippets = snippets(served, address)
        shown.controls = schedule_form(served).controls()
    except Refusal as refusal:
        shown.problems.append(f"Release {publication.release} can no longer run: {refusal}")
    if publication.page:
        shown.page = f"{address}/p/{publication.page}"
        shown.page_kind = "chat" if publication.is_chat else "form"
    if publication.webhook:
        shown.webhook = f"{address}/hooks/{publication.name}"
    if schedule:
        shown.cron, shown.zone, shown.schedule = schedule.cron, schedule.zone, in_words(schedule)
        shown.due = publication.due.isoformat() if publication.due else ""
        shown.missed = publication.missed
    shown.limits = {name: "" if n is None else f"{n:.12g}" for name, n in publication.limits}
    shown.spent = f"${space.publishing.door.tickets.spent_today(publication.workflow):,.2f}"
