"""The People tab of Settings: who has joined, who is invited, and their roles."""

import reflex as rx

from builder_app.ui.team.state import TeamState
from builder_app.ui.team.view import people_page


def register(app: rx.App) -> None:
    app.add_page(people_page, "/settings/people", title="People · Wayline", on_load=TeamState.load)
