"""One experiment: its progress, its report in four parts, and its pictures."""

import reflex as rx

from builder_app.ui.lab.report.state import ReportState
from builder_app.ui.lab.report.view import report_page


def register(app: rx.App) -> None:
    route = "/experiments/[experiment_id]"
    app.add_page(report_page, route, title="Experiment · Wayline", on_load=ReportState.load)
