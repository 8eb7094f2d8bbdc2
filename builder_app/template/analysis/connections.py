"""The connections that a node calls through: itself, by its tools, and by workflows it runs."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from builder_app.template.json_paths import pick
from builder_app.template.kinds import Catalogue, Kind, Settings
from builder_app.template.problems import ConnectionUse
from builder_app.template.roles import CallsDescribedTools, UsesConnections
from builder_app.template.schema import Template
from builder_app.template.subflows import find_workflow, reached_from
from builder_app.template.tools import TOOLS, kinds_in, settings_of, tools_in

Uses = Iterator[tuple[type[UsesConnections], ConnectionUse]]
"""Each with the kind that makes it, and that can tell how the connection stands."""


def own_connections(kind: type[Kind] | None, settings: Settings, catalogue: Catalogue) -> Uses:
    """With those of its tools."""
    if kind and issubclass(kind, UsesConnections):
        yield from ((kind, use) for use in kind.connections(settings))
    for name, tool in kinds_in(kind, settings, catalogue).items():
        for user, use in own_connections(tool, settings_of(tools_in(settings)[name]), catalogue):
            yield user, replace(use, location=(TOOLS, name, *use.location))


def all_connections(kind: type[Kind] | None, settings: Settings, catalogue: Catalogue) -> Uses:
    """One that a workflow below it uses is placed where that workflow is named."""
    yield from own_connections(kind, settings, catalogue)
    for where, name in kind.workflows(settings) if kind else ():
        below = reached_from([name], catalogue, partial(find_workflow, catalogue))
        for node in (node for each in below.values() for _, node, _ in each.walk()):
            for user, use in own_connections(catalogue.get(node.kind), node.settings, catalogue):
                yield user, replace(use, location=where)


def described_tools(templates: Iterable[Template], catalogue: Catalogue) -> dict[str, Any]:
    """What the services say of the tools that these can call, by connection and then by tool."""
    found: dict[str, Any] = {}
    for node in (node for each in templates for _, node, _ in each.walk()):
        for user, use in own_connections(catalogue.get(node.kind), node.settings, catalogue):
            if issubclass(user, CallsDescribedTools):
                settings = settings_of(pick(node.settings, use.location[:-1]))
                known, used = found.get(use.name, {}), user.descriptions_used(settings)
                # All of a connection's tools are offered in their own order, which must last.
                found[use.name] = {**used, **known} if len(used) > 1 else {**known, **used}
    return found


def connection_revisions(
    kind: type[Kind] | None, settings: Settings, catalogue: Catalogue
) -> list[str]:
    """Part of what decides a node's result, since a changed connection may fetch other things."""
    return [
        user.connection_revision(use) for user, use in all_connections(kind, settings, catalogue)
    ]
