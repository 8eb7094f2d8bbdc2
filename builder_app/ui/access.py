"""The role that each event needs. A handler needs an editor unless it is named here.

Reflex lets a browser call any public method of any state, whatever the page shows, so every event
is judged: those from the browser, and those that one handler hands on to another.
"""

from typing import Any

import reflex as rx
from reflex.event import Event
from reflex.state import (
    BaseState,
    FrontendEventExceptionState,
    OnLoadInternalState,
    StateUpdate,
    UpdateVarsInternalState,
)
from reflex.utils.format import format_event_handler

from builder_app.off_loop import let_task_call_database
from builder_app.records.team import Need, Person
from builder_app.server.identity import authenticated_person, needs_role
from builder_app.ui.alerts.form_state import AlertFormState
from builder_app.ui.alerts.list_state import AlertListState
from builder_app.ui.backtest.report.state import BacktestState
from builder_app.ui.backtest.setup.state import BacktestSetupState
from builder_app.ui.batch.progress_state import BatchState
from builder_app.ui.batch.setup_state import BatchSetupState
from builder_app.ui.chat.state import ChatState
from builder_app.ui.connections.form_state import ConnectionFormState
from builder_app.ui.connections.list_state import ConnectionListState
from builder_app.ui.current_user import CurrentUser
from builder_app.ui.editor.file_actions import FileActionsState
from builder_app.ui.editor.state import EditorState
from builder_app.ui.editor.triggers.secret_state import WebhookSecretState
from builder_app.ui.editor.yaml.view import YamlState
from builder_app.ui.history.review.state import ReviewState
from builder_app.ui.history.state import HistoryState
from builder_app.ui.home.state import HomeState
from builder_app.ui.inbox.state import InboxState
from builder_app.ui.knowledge.open_document import DocumentState
from builder_app.ui.knowledge.state import KnowledgeState
from builder_app.ui.lab.data.state import DataState
from builder_app.ui.lab.data.upload import TableUploadState
from builder_app.ui.lab.listing import ExperimentListState
from builder_app.ui.lab.live_checks.state import LiveChecksState
from builder_app.ui.lab.optimise.cascade_panel import CascadeState
from builder_app.ui.lab.optimise.form import OptimiseFormState
from builder_app.ui.lab.optimise.result import OptimisationState
from builder_app.ui.lab.page_layout import LabState
from builder_app.ui.lab.report.state import ReportState
from builder_app.ui.lab.setup.state import SetupState
from builder_app.ui.memory.state import MemoryState
from builder_app.ui.monitor.releases import ReleasesState
from builder_app.ui.monitor.state import MonitorState
from builder_app.ui.monitor.suggestions import SuggestionState
from builder_app.ui.navigation import InboxCountState
from builder_app.ui.run.fork.state import ForkState
from builder_app.ui.run.launch_state import RunState
from builder_app.ui.run.watch_state import WatchState
from builder_app.ui.run_diff.state import CompareState
from builder_app.ui.run_page.state import RunPageState
from builder_app.ui.settings.questions import QuestionSettingsState
from builder_app.ui.settings.retention import RetentionState
from builder_app.ui.settings.state import SettingsState
from builder_app.ui.settings.tools.state import ToolsState
from builder_app.ui.shortcut.state import ShortcutState
from builder_app.ui.team.state import TeamState
from builder_app.ui.triggers.state import TriggersState
from builder_app.ui.versions.state import VersionsState
from builder_app.ui.widgets.export import ExportState
from builder_app.ui.widgets.find_local_servers import LocalServersState
from builder_app.ui.widgets.firing_badge import FiringCountState
from builder_app.ui.workbench.state import WorkbenchState

# These show nothing but the inbox, since an approver may send them.
_FOR_MEMBERS: dict[type[BaseState], str] = {
    rx.State: "hydrate hydrate_and_load set_is_hydrated",
    OnLoadInternalState: "on_load_internal set_is_hydrated",
    UpdateVarsInternalState: "update_vars_internal",
    FrontendEventExceptionState: "handle_frontend_exception",
    InboxState: "start refresh filter_by turn",
    InboxCountState: "recount",
}
_FOR_APPROVERS: dict[type[BaseState], str] = {
    InboxState: "tick tick_all untick_all note_edit note_answer write_comment answer_ticked"
}
# None of these may store anything, spend anything or show a secret.
_FOR_VIEWERS: dict[type[BaseState], str] = {
    BacktestState: "load refresh choose turn",
    BacktestSetupState: "close",
    AlertFormState: "close",
    AlertListState: "load refresh leave",
    BatchState: "load refresh filter_rows turn go_to_row open_row close_row download",
    BatchSetupState: "load refresh forget_files",
    ChatState: "attach refresh follow open show_earlier show_run",
    CompareState: "load select leave",
    ConnectionListState: "load",
    DataState: "load choose turn",
    EditorState: "load join_run select go_to select_step follow_step show_tab switch_view "
    "close_inspector copy_nodes try_settings",
    ExportState: "export confirm close",
    FileActionsState: "export watch",
    FiringCountState: "recount",
    ForkState: "refresh_related list_others",
    HistoryState: "load leave refresh filter_by clear_filters turn tick tick_all tick_matching",
    HomeState: "load refresh switch_to_bin search show_more",
    KnowledgeState: "load follow show_more",
    DocumentState: "open_address open_link show_chunks show_earlier show_later hide_chunks",
    LabState: "leave_page",
    ExperimentListState: "load refresh",
    LiveChecksState: "load refresh",
    MemoryState: "load search search_holders show_more",
    MonitorState: "load refresh leave choose select",
    OptimisationState: "load_optimisation follow",
    ReviewState: "load leave",
    RunPageState: "load leave select_cards",
    ReleasesState: "load refresh leave choose",
    ReportState: "load refresh choose_axis select filter_cases turn show_changes",
    RunState: "attach",
    SetupState: "load",
    OptimiseFormState: "load_choices",
    CascadeState: "pick_point choose_cases",
    ShortcutState: "load",
    SuggestionState: "load",
    WorkbenchState: "catch_up",
    TableUploadState: "dismiss",
    TriggersState: "refresh leave",
    VersionsState: "load leave compare_with",
    WatchState: "show_moment catch_up select_node select_step show_view toggle_json",
    YamlState: "toggle",
}
_FOR_ADMINS: dict[type[BaseState], str] = {
    RunState: "use_key use_found use_larger",
    ConnectionListState: "test",
    WebhookSecretState: "save offer_to_replace make_another",
}
_STATES_FOR_ADMINS = (
    SettingsState,
    LocalServersState,
    RetentionState,
    QuestionSettingsState,
    ToolsState,
    TeamState,
    ConnectionFormState,
)
"""All their handlers, and all those of their substates."""


def _names(marked: dict[type[BaseState], str]) -> set[str]:
    return {
        format_event_handler(state.event_handlers[name])
        for state, names in marked.items()
        for name in names.split()
    }


_NEEDS: dict[str, Need] = {
    **dict.fromkeys(_names(_FOR_MEMBERS), "member"),
    **dict.fromkeys(_names(_FOR_APPROVERS), "approver"),
    **dict.fromkeys(_names(_FOR_VIEWERS), "viewer"),
    **dict.fromkeys(_names(_FOR_ADMINS), "admin"),
}
_ADMIN_PREFIXES = tuple(f"{state.get_full_name()}." for state in _STATES_FOR_ADMINS)


def role_for(event: str) -> Need:
    # Every state has a `setvar`, which calls any method whose name begins with set_.
    if event.startswith(_ADMIN_PREFIXES) or event.endswith(".setvar"):
        return "admin"
    return _NEEDS.get(event, "editor")


def may_send(state: BaseState, event: str) -> bool:
    return _allows(_sender(state), event)


def _sender(state: BaseState) -> Person | None:
    return authenticated_person(state.router_data.get("headers", {}))


def _allows(person: Person | None, event: str) -> bool:
    return bool(person and person.may_act_as(role_for(event)))


class AccessMiddleware(rx.Middleware):
    async def preprocess(self, app: Any, state: BaseState, event: Event) -> StateUpdate | None:
        # This task goes on to run the handler, and to work out the vars that it has changed.
        await let_task_call_database()
        if not (person := _sender(state)):
            return _instead(_RELOAD)  # The guard then leads to the sign-in page, and back.
        visitor = await state.get_state(CurrentUser)
        is_another = (visitor.email, visitor.role) != (person.email, person.role)
        if visitor._is_known and is_another:
            # A tab's state outlives a session, and may hold a key or a link that was just made.
            state._get_root_state().reset()
            return _instead(_RELOAD)
        if not visitor._is_known:
            visitor.email, visitor.role, visitor._is_known = person.email, person.role, True
        if not _allows(person, event.name):
            return _instead(rx.toast.error(needs_role(role_for(event.name)), id="role"))
        return None


_RELOAD = rx.call_script("location.reload()")


def _instead(*actions: Any) -> StateUpdate:
    return StateUpdate(events=Event.from_event_type(list(actions)))
