"""Workflows as a service to other programs and people."""

from collections.abc import Mapping

from builder_app.engine.node import NodeKind
from builder_app.store.api_keys import ApiKeys
from builder_app.store.database import Database
from builder_app.store.publications import Publications
from builder_app.store.tickets import Tickets
from builder_app.workspace.publishing.door import Door
from builder_app.workspace.publishing.releases import Releases
from builder_app.workspace.publishing.schedules import Schedules
from builder_app.workspace.publishing.webhooks import Webhooks
from builder_app.workspace.runs import Runs


class Publishing:
    def __init__(
        self, database: Database, catalogue: Mapping[str, type[NodeKind]], runs: Runs
    ) -> None:
        store = Publications(database)
        self.keys = ApiKeys(database)
        self.releases = Releases(database, catalogue)
        self.door = Door(Tickets(database), runs)
        self.schedules = Schedules(store, self.releases, self.door)
        self.webhooks = Webhooks(database, self.door)
