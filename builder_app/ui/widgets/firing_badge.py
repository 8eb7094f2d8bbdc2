"""How many troubles are firing, beside the name of the Monitor's tab of alerts."""

import reflex as rx

from builder_app import workspace
from builder_app.alerts.service import Alerts
from builder_app.ui.page_path import workflow_in
from builder_app.ui.widgets.heartbeat import Heartbeat


class FiringCountState(rx.State):
    count: rx.Field[int] = rx.field(0)

    @rx.event
    def recount(self) -> None:
        workflow = workflow_in(self.router.url.path) or None
        if (count := len(Alerts(workspace.current()).firing(workflow))) != self.count:
            self.count = count


def firing_badge() -> rx.Component:
    state = FiringCountState
    return rx.el.span(
        rx.cond(state.count, rx.el.span(f"{state.count} firing", class_name="alert-firing")),
        Heartbeat.create(on_beat=state.recount.temporal),
        on_mount=state.recount,
    )
