"""What the Publish tab shows. Every action is saved at once, and the tab is then read afresh."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import reflex as rx
from pydantic import ValidationError
from reflex.event import EventSpec

from builder_app import workspace
from builder_app.store.api_keys import SCOPES
from builder_app.store.publications import Limits
from builder_app.template.form import Submission
from builder_app.template.inputs import InvalidInputs
from builder_app.template.problems import Refusal
from builder_app.ui.publish.standing import Standing, schedule_form, standing_of
from builder_app.workspace.publishing import Publishing

LIMITS = {"per_minute": "Runs a minute", "at_once": "Runs at once", "usd_per_day": "Dollars a day"}
INPUT = "input:"
"""Starts the name of a schedule's field that holds one of the workflow's inputs."""


class PublishState(rx.State):
    workflow: rx.Field[str] = rx.field("")
    title: rx.Field[str] = rx.field("")
    missing: rx.Field[str] = rx.field("")
    standing: rx.Field[Standing] = rx.field(default_factory=Standing)
    new_key: rx.Field[str] = rx.field("")
    secret: rx.Field[str] = rx.field("")
    """The webhook's, once it has been asked for."""
    place: rx.Field[str] = rx.field("")
    """The part of the page that was last acted on."""
    fault: rx.Field[str] = rx.field("")

    @rx.event
    def load(self) -> None:
        try:
            draft = workspace.current().workflows.get(self.router.url.path.split("/")[2])
        except Refusal as refusal:
            self.workflow, self.missing = "", str(refusal)
            return
        self.workflow, self.title, self.missing = draft.id, draft.template.name, ""
        self._read()

    @rx.event
    def leave(self) -> None:
        self.reset()

    @rx.event
    def publish(self) -> None:
        with self._acting("release") as publishing:
            publishing.releases.publish(self.workflow)

    @rx.event
    def serve(self, release: int) -> None:
        with self._acting("release") as publishing:
            publishing.releases.serve(self.workflow, int(release))

    @rx.event
    def withdraw(self) -> None:
        with self._acting("release") as publishing:
            publishing.releases.withdraw(self.workflow)

    @rx.event
    def rename(self, form: dict[str, Any]) -> None:
        with self._acting("name") as publishing:
            publishing.releases.rename(self.workflow, str(form.get("name", "")))

    @rx.event
    def create_key(self, form: dict[str, Any]) -> None:
        with self._acting("keys") as publishing:
            reach = None if form.get("reach") == "all" else self.workflow
            scopes = [scope for scope in SCOPES if form.get(scope)]
            self.new_key = publishing.keys.create(str(form.get("name", "")), reach, scopes)

    @rx.event
    def revoke_key(self, id: str) -> EventSpec:
        with self._acting("keys") as publishing:
            publishing.keys.revoke(str(id))
            self.new_key = ""
        return rx.toast("The key has been revoked")

    @rx.event
    def choose_page(self, kind: str) -> None:
        with self._acting("page") as publishing:
            if kind in ("form", "chat"):
                publishing.releases.open_page(self.workflow, is_chat=kind == "chat")
            else:
                publishing.releases.close_page(self.workflow)

    @rx.event
    def replace_link(self) -> None:
        with self._acting("page") as publishing:
            is_chat = self.standing.page_kind == "chat"
            publishing.releases.open_page(self.workflow, is_chat=is_chat, is_link_new=True)

    @rx.event
    def set_webhook(self, is_on: bool) -> None:
        with self._acting("webhook") as publishing:
            publishing.webhooks.set(self.workflow, bool(is_on))
            self.secret = ""

    @rx.event
    def show_secret(self) -> None:
        with self._acting("webhook") as publishing:
            publication = publishing.releases.of(self.workflow)
            if not (secret := publication and publishing.webhooks.secret(publication)):
                raise Refusal("The secret cannot be read, since its key file is lost. Replace it.")
            self.secret = secret

    @rx.event
    def save_schedule(self, form: dict[str, Any]) -> None:
        with self._acting("schedule") as publishing:
            served = publishing.releases.ready(publishing.releases.of(self.workflow))
            typed = {name: str(form.get(INPUT + name) or "") for name in served.plan.fields}
            try:
                inputs = schedule_form(served).read(Submission(values=typed, unread={}))
            except InvalidInputs as invalid:
                raise Refusal(" ".join(f"{k}: {v}" for k, v in invalid.faults.items())) from None
            cron, zone = str(form.get("cron", "")), str(form.get("zone", ""))
            publishing.schedules.set(self.workflow, cron, zone, inputs)

    @rx.event
    def clear_schedule(self) -> None:
        with self._acting("schedule") as publishing:
            publishing.schedules.clear(self.workflow)

    @rx.event
    def save_limits(self, form: dict[str, Any]) -> None:
        with self._acting("limits") as publishing:
            typed = {name: str(form.get(name, "")).strip().strip("$") or None for name in LIMITS}
            try:
                publishing.releases.limit(self.workflow, Limits.model_validate(typed))
            except ValidationError as error:
                name = str(error.errors()[0]["loc"][0])
                example = "5 or 0.50" if name == "usd_per_day" else "60 or 1200"
                raise Refusal(
                    f"{LIMITS[name]} must be above 0, such as {example}, or empty for no limit."
                ) from None

    @contextmanager
    def _acting(self, place: str) -> Iterator[Publishing]:
        """A refusal is shown beside what was acted on."""
        self.place, self.fault = place, ""
        try:
            yield workspace.current().publishing
        except Refusal as refusal:
            self.fault = str(refusal)
        self._read()

    def _read(self) -> None:
        url = self.router.url
        self.standing = standing_of(
            workspace.current(), self.workflow, f"{url.scheme}://{url.netloc}"
        )
