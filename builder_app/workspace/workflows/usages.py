"""Who uses a base, a secret, a connection or a workflow, for whoever is about to delete it."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from builder_app.dataclass import dataclass
from builder_app.records.alerts import alerts_path
from builder_app.store.alerts.alerts import AlertStore
from builder_app.store.publishing.publications import Publications
from builder_app.template.analysis.connections import own_connections
from builder_app.template.analysis.overview import Analysis, PlacedNode
from builder_app.template.analysis.reads import references_in
from builder_app.template.json_paths import pick
from builder_app.template.names import name_key
from builder_app.template.schema import Template
from builder_app.triggers import trigger_kinds
from builder_app.workspace import Workspace
from builder_app.workspace.workflows.lookup import ids_called
from builder_app.workspace.workflows.resources import resources_named

NodeFilter = Callable[[PlacedNode], bool]


@dataclass(frozen=True)
class UsedBy:
    workflow: str
    label: str
    ids: list[str]
    """Of its nodes and triggers, or the kinds of its alerts."""
    is_by_alerts: bool = False
    """`workflow` is then empty for the alerts about all workflows."""

    def __str__(self) -> str:
        return f"{self.label} ({', '.join(dict.fromkeys(self.ids))})"

    @property
    def path(self) -> str:
        return alerts_path(self.workflow) if self.is_by_alerts else f"/w/{self.workflow}"


class _Searched(NamedTuple):
    workflow: str
    label: str
    templates: list[Template]
    """Its own, then the copies that it holds."""


def users_of_connections(workspace: Workspace) -> dict[str, list[UsedBy]]:
    """By the connection's name."""
    users: dict[str, list[UsedBy]] = {}
    searched = [*_drafts(workspace), *_releases(workspace)]
    for workflow, label, templates in sorted(searched, key=lambda each: each.label.casefold()):
        found = list(_connections_in(workspace, templates))
        for name in dict(found):
            ids = [id for used, id in found if used == name]
            users.setdefault(name, []).append(UsedBy(workflow, label, ids))
    for name, usage in _alerts(workspace):
        users.setdefault(name, []).append(usage)
    return users


def users_of_connection(workspace: Workspace, name: str) -> list[str]:
    return list(map(str, users_of_connections(workspace).get(name, ())))


def users_of_operations(workspace: Workspace, connection: str) -> dict[str, list[str]]:
    """By the operation's name. A tool that offers all of them needs none in particular."""
    users: dict[str, list[str]] = {}
    catalogue = workspace.catalogue
    for workflow, label, templates in (*_drafts(workspace), *_releases(workspace)):
        ids: dict[str, list[str]] = {}
        for id, node, _ in (each for template in templates for each in template.walk()):
            for _, use in own_connections(catalogue.get(node.kind), node.settings, catalogue):
                operation = pick(node.settings, (*use.location[:-1], "operation"))
                if use.name == connection and isinstance(operation, str):
                    ids.setdefault(operation, []).append(id)
        for operation, nodes in ids.items():
            users.setdefault(operation, []).append(str(UsedBy(workflow, label, nodes)))
    return users


def users_of_base(workspace: Workspace, name: str) -> list[str]:
    def names_it(node: PlacedNode) -> bool:
        return any(name_key(each) == name_key(name) for _, each in resources_named(node, "base"))

    return _workflows(workspace, names_it)


def users_of_secret(workspace: Workspace, name: str) -> list[str]:
    def reads_it(node: PlacedNode) -> bool:
        return any(each.path[:2] == ("secrets", name) for each, _ in references_in(node))

    connections = workspace.connections.all().values()
    readers = (each.name for each in connections if name in each.connection.secret_names())
    return [
        *_workflows(workspace, reads_it),
        *map(str, _webhooks_signed_with(workspace, name)),
        *(f"The connection {each}" for each in readers),
    ]


def users_of_workflow(workspace: Workspace, id: str) -> list[str]:
    """Only drafts, since a release holds a copy of each workflow that it runs."""
    saved = workspace.workflows.list()

    def runs_it(node: PlacedNode) -> bool:
        named = node.kind.workflows(node.node.settings) if node.kind else ()
        return any(ids_called(name, saved) == [id] for _, name in named)

    return _described(workspace, _drafts(workspace, but=id), runs_it)


def _workflows(workspace: Workspace, uses: NodeFilter) -> list[str]:
    return _described(workspace, [*_drafts(workspace), *_releases(workspace)], uses)


def _webhooks_signed_with(workspace: Workspace, secret: str) -> Iterator[UsedBy]:
    for workflow, label, templates in [*_drafts(workspace), *_releases(workspace)]:
        triggers = templates[0].triggers.items()
        if ids := [id for id, spec in triggers if spec.settings.get("secret") == secret]:
            yield UsedBy(workflow, label, ids)


def _alerts(workspace: Workspace) -> Iterator[tuple[str, UsedBy]]:
    """Each with the connection that they send through."""
    kinds: dict[tuple[str, str, str], list[str]] = {}
    for each in AlertStore(workspace.database).all():
        key = each.audience.connection, each.workflow or "", each.workflow_name or "all workflows"
        kinds.setdefault(key, []).append(each.kind)
    for (connection, workflow, name), ids in kinds.items():
        yield connection, UsedBy(workflow, f"Alerts about {name}", ids, is_by_alerts=True)


def _drafts(workspace: Workspace, but: str = "") -> Iterator[_Searched]:
    for each in workspace.workflows.list():
        if each.id != but:
            yield _Searched(each.id, each.name, [workspace.workflows.get(each.id).template])


def _releases(workspace: Workspace) -> Iterator[_Searched]:
    """Those being served, which may use what their drafts no longer do."""
    publications = Publications(workspace.database)
    for each in publications.served():
        for number in each.serving:
            release = publications.release(each.workflow, number)
            role = "published as" if number == each.release else "the candidate release of"
            label = f"{release.template.name}, {role} {each.name}"
            yield _Searched(each.workflow, label, [release.template, *release.workflows.values()])


def _described(workspace: Workspace, workflows: Iterable[_Searched], uses: NodeFilter) -> list[str]:
    """Each that has such nodes, with their ids."""
    users = []
    for id, label, templates in workflows:
        nodes = (
            n for each in templates for n in Analysis(each, workspace.catalogue).nodes.values()
        )
        if ids := [node.id for node in nodes if uses(node)]:
            users.append(str(UsedBy(id, label, ids)))
    return sorted(users, key=str.casefold)


def _connections_in(workspace: Workspace, templates: list[Template]) -> Iterator[tuple[str, str]]:
    """Each connection's name, with the node or the trigger that uses it."""
    catalogue = workspace.catalogue
    # The sub-workflows' triggers never fire.
    for id, spec in templates[0].triggers.items():
        if kind := trigger_kinds().get(spec.kind):
            yield from ((use.name, id) for use in kind.connections(spec.settings))
    for id, node, _ in (each for template in templates for each in template.walk()):
        uses = own_connections(catalogue.get(node.kind), node.settings, catalogue)
        yield from ((use.name, id) for _, use in uses)
