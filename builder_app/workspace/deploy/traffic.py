"""Shows and changes which releases get a published workflow's callers, by its published name."""

from builder_app.records.deploy import ListedRelease, Traffic, TrafficChange
from builder_app.records.errors import NotFound
from builder_app.records.publishing import Publication
from builder_app.records.triggers import RemovesTriggers
from builder_app.store.publishing.publications import Publications
from builder_app.template.problems import Refusal
from builder_app.workspace import Workspace
from builder_app.workspace.publishing.releases import NAME, Releases


def traffic(workspace: Workspace, name: str, only: str | None = None) -> Traffic:
    """`only` is the one workflow that the caller may know of."""
    now = publication_named(workspace, name, only)
    releases = [
        ListedRelease(release=each.number, version=each.version, created=each.created)
        for each in workspace.publishing.releases.list(now.workflow)
    ]
    return Traffic(
        name=now.name, live=now.release, candidate=now.candidate, share=now.share, releases=releases
    )


def change_traffic(
    workspace: Workspace, name: str, change: TrafficChange, only: str | None = None
) -> Traffic:
    releases, now = workspace.publishing.releases, publication_named(workspace, name, only)
    if not now.release:
        raise Refusal(f"{now.name} has been unpublished. Publish it again first.")
    if (change.action == "share") != (change.share is not None):
        raise Refusal("The action 'share' needs a share, and no other takes one.")
    try:
        if change.share:
            releases.share(now.workflow, change.release or _candidate(now, None), change.share)
        elif change.action == "promote":
            releases.serve(now.workflow, _candidate(now, change.release))
        elif change.action == "withdraw":
            _candidate(now, change.release)
            releases.withdraw_candidate(now.workflow)
        else:
            _roll_back(releases, now, change)
    except RemovesTriggers as refusal:
        raise with_removal_hint(refusal) from None
    return traffic(workspace, name, only)


def publication_named(workspace: Workspace, name: str, only: str | None = None) -> Publication:
    """Also one that is unpublished now."""
    store, name = Publications(workspace.database), name.strip().lower()
    id = store.holder(name) if NAME.fullmatch(name) else None
    if not (id and only in (None, id) and (found := store.of(id))):
        raise NotFound(f"No workflow is published as {name[:64]!r}, or none for this caller.")
    return found


def with_removal_hint(refusal: RemovesTriggers) -> Refusal:
    options = " ".join(f"--remove-trigger {name}" for name in refusal.names)
    return Refusal(f"{refusal} To go ahead, add {options}.")


def _candidate(now: Publication, meant: int | None) -> int:
    if not now.candidate:
        raise Refusal(f"No release of {now.name} has a share. Release {now.release} takes all.")
    if meant not in (None, now.candidate):
        raise Refusal(f"The release that has a share is {now.candidate}, and not {meant}.")
    return now.candidate


def _roll_back(releases: Releases, now: Publication, change: TrafficChange) -> None:
    """With no release named it undoes the last step, which may have been to give one a share."""
    if change.release == now.release or (now.candidate and not change.release):
        releases.withdraw_candidate(now.workflow)
        return
    made = releases.list(now.workflow)
    live = next(each for each in made if each.number == now.release)
    if not (earlier := change.release or live.replaced):
        if len(made) == 1:
            raise Refusal(f"Release {live.number} is the only one, so there is none to go back to.")
        raise Refusal(
            f"No release is known to have been live before release {live.number}. "
            "Give --to, with a number that `wayline release list` shows."
        )
    releases.serve(now.workflow, earlier, change.remove_triggers, is_rollback=True)
