"""The use cases, shared by the canvas, the command line and the Python API."""

import atexit
import os
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs

from builder_app.lazy import lazy
from builder_app.models.gateway import Gateway
from builder_app.nodes import InstalledKinds
from builder_app.nodes.base.needs_setup import Setup
from builder_app.off_loop import calls_database
from builder_app.services import Journal, Services, Tool
from builder_app.store.database import Database
from builder_app.store.runs.credentials import TokenStore
from builder_app.store.workflows.drafts import WorkflowStore
from builder_app.store.workflows.versions import VersionStore
from builder_app.template.files.read_write import TemplateFile
from builder_app.template.problems import Refusal
from builder_app.template.schema import Template
from builder_app.template.subflows import WithWorkflows
from builder_app.workspace.connections.service import Connections
from builder_app.workspace.dispatch.local import LocalDispatcher
from builder_app.workspace.files import FileService
from builder_app.workspace.models.settings import Settings
from builder_app.workspace.on_first_use import on_first_use
from builder_app.workspace.public_address import PublicAddress
from builder_app.workspace.runs.reader import RunReader
from builder_app.workspace.runs.service import Runs
from builder_app.workspace.secrets import Secrets
from builder_app.workspace.tool_setup import ToolSetup
from builder_app.workspace.toolbox import Toolbox
from builder_app.workspace.workflows import lookup

if TYPE_CHECKING:
    from builder_app.knowledge.bases import KnowledgeBases
    from builder_app.knowledge.encoders import Encoder
    from builder_app.knowledge.memories import LongTermMemory
    from builder_app.knowledge.shortcuts.service import Shortcuts
    from builder_app.knowledge.upload_queue import UploadQueue
    from builder_app.workspace.chat.service import Chats
    from builder_app.workspace.connections.api_descriptions import ApiDescriptions
    from builder_app.workspace.dispatch.maintenance import Maintenance, PeriodicAction
    from builder_app.workspace.dispatch.temporal import TemporalDispatcher
    from builder_app.workspace.models.lists import ModelLists
    from builder_app.workspace.models.setup import ModelSetup
    from builder_app.workspace.monitor import Monitor
    from builder_app.workspace.publishing import Publishing
    from builder_app.workspace.questions.links import Links
    from builder_app.workspace.questions.notices import Notices
    from builder_app.workspace.runs.history import RunHistory
    from builder_app.workspace.runs.inbox import Inbox
    from builder_app.workspace.runs.rehearsals import Rehearsals
    from builder_app.workspace.step_tests.pins import Pins
    from builder_app.workspace.step_tests.service import StepTests
    from builder_app.workspace.team import Team
    from builder_app.workspace.triggers import Triggers
    from builder_app.workspace.workflows.folder_sync import FolderSync
    from builder_app.workspace.workflows.service import Workflows
    from builder_app.workspace.workflows.versions import Versions


class Workspace:
    """One data folder. Any number of processes may share it. Nothing is opened until it is used."""

    def __init__(self, home: Path | None = None) -> None:
        self.home = (home or default_home()).absolute()
        self.database = Database(self.home)
        self.file: Path | None = None
        """The one template file that this process is about, if any. Its nodes may name others."""
        self._drafts = WorkflowStore(self.database)
        self.settings = Settings(self.database)
        self.folder: FolderSync | None = None
        self.models = Gateway(self.settings.load)
        self.settings.on_save = self.models.reload_settings
        self.secrets = Secrets(self.database)
        self.files = FileService(self.database)
        self.public_address = PublicAddress(self.database)
        self.tool_setup = ToolSetup(self.database)
        self.connections = Connections(
            self.database, lambda: self.tool_setup.in_force().allowed_hosts, self.secrets.values
        )
        self.setup = Setup(
            self.tool_setup.in_force,
            self.secrets.names,
            lambda name: self.knowledge.absence(name),
            self.connections.all,
            self.connections.broken,
            self.public_address.fault,
            self.connections.sign_ins.is_needed,
        )
        kinds = InstalledKinds(self.setup.given_to)
        self.catalogue = WithWorkflows(kinds, lambda name: self.subworkflow(name, self.file))
        self._toolbox = Toolbox(self.setup, self.connections.call)
        self.tools: dict[str, Tool] = self._toolbox.tools()
        """What `step.call_tool` can call, by name."""
        self.temporal = _temporal(self.database, self._make_services)
        self.dispatcher = self.temporal or LocalDispatcher(self.database, self._make_services)
        self._reader = RunReader(self.database, self.dispatcher)
        self.runs = Runs(self.database, self._reader, self.dispatcher, self)

    @on_first_use
    def encoder(self) -> "Encoder":
        from builder_app.knowledge.encoders import Encoder

        return Encoder(self.models)

    @on_first_use
    def knowledge(self) -> "KnowledgeBases":
        from builder_app.knowledge.bases import KnowledgeBases

        return KnowledgeBases(self.database, self.encoder)

    @on_first_use
    def memory(self) -> "LongTermMemory":
        from builder_app.knowledge.memories import LongTermMemory
        from builder_app.store.memories import MemoryStore

        return LongTermMemory(MemoryStore(self.database), self.encoder)

    @on_first_use
    def shortcuts(self) -> "Shortcuts":
        from builder_app.knowledge.shortcuts.service import Shortcuts

        return Shortcuts(self.database, self.encoder)

    @on_first_use
    def team(self) -> "Team":
        from builder_app.workspace.team import Team

        return Team(self.database)

    @on_first_use
    def api_descriptions(self) -> "ApiDescriptions":
        from builder_app.workspace.connections.api_descriptions import ApiDescriptions

        return ApiDescriptions(
            self.database, self.connections, lambda: self.tool_setup.in_force().allowed_hosts
        )

    @on_first_use
    def model_lists(self) -> "ModelLists":
        from builder_app.workspace.models.lists import ModelLists

        return ModelLists(self.database, self.settings, self.models)

    @on_first_use
    def model_setup(self) -> "ModelSetup":
        from builder_app.workspace.models.setup import ModelSetup

        return ModelSetup(self.settings, self.model_lists, self.models)

    @on_first_use
    def upload_queue(self) -> "UploadQueue":
        from builder_app.knowledge.upload_queue import UploadQueue

        return UploadQueue(self.database, self.knowledge)

    @on_first_use
    def inbox(self) -> "Inbox":
        from builder_app.workspace.runs.inbox import Inbox

        return Inbox(self.database, self.runs)

    @on_first_use
    def notices(self) -> "Notices":
        from builder_app.workspace.questions.notices import Notices

        return Notices(self.database, self.connections, self.public_address)

    @on_first_use
    def links(self) -> "Links":
        from builder_app.workspace.questions.links import Links

        return Links(self.database)

    @on_first_use
    def history(self) -> "RunHistory":
        from builder_app.workspace.runs.history import RunHistory

        return RunHistory(self.database, self._reader, self.catalogue)

    @on_first_use
    def monitor(self) -> "Monitor":
        from builder_app.workspace.monitor import Monitor

        return Monitor(self.database, self._reader)

    @on_first_use
    def chats(self) -> "Chats":
        from builder_app.store.conversations import Conversations
        from builder_app.workspace.chat.service import Chats

        return Chats(Conversations(self.database), self.runs, self.catalogue)

    @on_first_use
    def rehearsals(self) -> "Rehearsals":
        from builder_app.workspace.runs.rehearsals import Rehearsals

        return Rehearsals(self.database, self.runs, self._drafts)

    @on_first_use
    def step_tests(self) -> "StepTests":
        from builder_app.workspace.step_tests.service import StepTests

        return StepTests(self.runs, self.catalogue, self.rehearsals)

    @on_first_use
    def pins(self) -> "Pins":
        from builder_app.store.workflows.pins import PinStore
        from builder_app.workspace.step_tests.pins import Pins

        return Pins(PinStore(self.database), self.step_tests, self.model_for)

    @on_first_use
    def workflows(self) -> "Workflows":
        from builder_app.workspace.workflows.service import Workflows

        return Workflows(self._drafts, VersionStore(self.database), self.pins, self.catalogue)

    @on_first_use
    def versions(self) -> "Versions":
        from builder_app.workspace.workflows.versions import Versions

        return Versions(VersionStore(self.database), self.workflows)

    @on_first_use
    def publishing(self) -> "Publishing":
        from builder_app.workspace.publishing import Publishing

        return Publishing(self.database, self.runs, self.chats, self)

    @on_first_use
    def triggers(self) -> "Triggers":
        from builder_app.workspace.triggers import Triggers

        return Triggers(
            self.database,
            self.publishing,
            self.runs,
            self.dispatcher,
            self.secrets,
            self.connections.call,
            self,
        )

    @on_first_use
    def maintenance(self) -> "Maintenance":
        from builder_app.workspace.dispatch.maintenance import Maintenance

        return Maintenance(self.database, self._reader, self.runs, self.periodic_actions)

    def periodic_actions(self) -> "list[PeriodicAction]":
        """What every server and worker repeats."""
        from builder_app.knowledge.upload_queue import CHECK_SECONDS
        from builder_app.workspace.monitor.counter import COUNT_SECONDS
        from builder_app.workspace.questions import notices
        from builder_app.workspace.runs.inbox import ANSWER_SECONDS
        from builder_app.workspace.triggers import WORK_SECONDS

        return [
            (self.inbox.wake, ANSWER_SECONDS),
            (self.history.delete_expired, 3600),
            *self.publishing.periodic_actions(),
            (self.upload_queue.check, CHECK_SECONDS),
            (self.triggers.work, WORK_SECONDS),
            (self.notices.send_due, notices.CHECK_SECONDS),
            (self.monitor.catch_up, COUNT_SECONDS),
            (self.connections.encrypt_migrated_keys, 3600),
        ]

    def resolve(self, file_or_name: str | Path) -> lookup.ResolvedTemplate:
        """Reads a path, a saved workflow's name, or `gallery:NAME`. Takes in a file's examples."""
        self._take_in(source := lookup.resolve(file_or_name, self._drafts))
        return source

    def subworkflow(self, name: str, beside: Path | None) -> Template:
        """One that a node names. It can be a file only `beside` the file that holds that node."""
        self._take_in(source := lookup.workflow(name, self._drafts, beside))
        return source.template

    def ensure_writable(self) -> None:
        """Raises StoreError unless the database takes a write now."""
        from builder_app.store.write_probe import probe

        probe(self.database)

    def use_folder(self, path: Path) -> "FolderSync":
        """Keeps workflows as files there, from the first `sync` and while it is `watched`."""
        from builder_app.workspace.workflows.folder_sync import FolderSync

        path = path.expanduser().resolve()
        try:
            path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            cause = "it is a file" if path.is_file() else error.strerror
            raise Refusal(f"Cannot use {path} as the folder of workflows: {cause}.") from None
        self.database.open()
        self._drafts.folder = str(path)
        self.folder = FolderSync(path, self.database, self.workflows, self.shortcuts)
        return self.folder

    def gallery(self) -> dict[str, Template]:
        return {name: source.template for name, source in lookup.gallery().items()}

    def model_for(self, template: Template, override: str | None = None) -> str:
        """The model of the nodes that name none."""
        named = override or template.model or os.environ.get("WAYLINE_MODEL", "").strip()
        return named or self.settings.load().default_model or "local"

    @calls_database
    async def aclose(self) -> None:
        """Runs that are still going are recorded as interrupted, and can be resumed."""
        try:
            if "triggers" in vars(self):
                await self.triggers.aclose()
            if "upload_queue" in vars(self):
                await self.upload_queue.aclose()
            await self.dispatcher.aclose()
        finally:
            await self.connections.aclose()
            await self.models.aclose()
            if "encoder" in vars(self):
                self.encoder.close()
            self.database.close()

    def close(self) -> None:
        """Enough for a workspace that has started no run and called no model."""
        self.database.close()

    def _take_in(self, source: TemplateFile) -> None:
        if source.examples:
            self.shortcuts.take_in(source.examples)

    def _make_services(self, journal: Journal) -> Services:
        return Services(
            journal,
            self.models,
            tools=self.tools,
            tool_prices=self._toolbox.prices(),
            secrets=self.secrets.values,
            credentials=self.connections.hidden,
            tokens=TokenStore(self.database),
            encoders=lazy(lambda: self.encoder),
            knowledge=lazy(lambda: self.knowledge),
            memories=lazy(lambda: self.memory),
            shortcuts=lazy(lambda: self.shortcuts),
            files=self.files,
        )


def _temporal(
    database: Database, make_services: Callable[[Journal], Services]
) -> "TemporalDispatcher | None":
    if not (address := os.environ.get("WAYLINE_TEMPORAL", "").strip()):
        return None
    from builder_app.workspace.dispatch.temporal import TemporalDispatcher

    return TemporalDispatcher(address, database, make_services)


def default_home() -> Path:
    given = os.environ.get("WAYLINE_HOME")
    return Path(given).expanduser() if given else platformdirs.user_data_path("wayline", False)


def current() -> Workspace:
    """This process's workspace."""
    with _choosing:
        return _shared(default_home())


_choosing = threading.Lock()


@cache
def _shared(home: Path) -> Workspace:
    workspace = Workspace(home)
    atexit.register(workspace.dispatcher.close)
    return workspace
