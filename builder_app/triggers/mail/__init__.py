import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from pydantic import Field, field_validator

from builder_app.connections.mail import Mail
from builder_app.nodes.base.needs_setup import Setup
from builder_app.template.kinds import Settings, Verbatim
from builder_app.template.schema import Json, Location
from builder_app.triggers.base import PollContext, Polled, PolledTrigger, TriggerEvent
from builder_app.triggers.mail.loops import LoopGuard
from builder_app.values.value_type import FILE, TEXT, ValueType, list_of, mapping_of, record_of

if TYPE_CHECKING:
    from builder_app.connections.mail.new_mail import NewMail

POLL_SECONDS = 30
INBOX = "INBOX"


class NewMailTrigger(PolledTrigger):
    """Start a run for each new mail, with its attachments as files."""

    name, label, icon = "mail", "New mail", "mail"
    search_words = "email", "imap", "inbox", "attachment"
    connection_tool = "new_mail"

    connection: Annotated[str, Verbatim()] = Field(min_length=1)
    """A mail account with an IMAP server, by its name on the Connections page."""
    folder: Annotated[str, Verbatim()] = Field(default=INBOX, max_length=200)
    """Mail that arrives in it, or is moved there, starts a run. It stays there, unread."""

    @field_validator("folder")
    @classmethod
    def _read_folder(cls, typed: str) -> str:
        if re.search(r"[\x00-\x1f]", typed.strip()):
            raise ValueError("A folder's name is one line.")
        return INBOX if typed.strip().upper() in ("", INBOX) else typed.strip()

    @property
    def seconds(self) -> float:
        return POLL_SECONDS

    @property
    def source(self) -> str:
        return f"{self.connection} {self.folder}"

    async def poll(self, cursor: Json | None, context: PollContext) -> Polled:
        cursor = cursor or {"folder": None, "answers": []}
        found: NewMail = await context.call(
            "new_mail",
            connection=self.connection,
            folder=self.folder,
            cursor=cursor["folder"],
            now=context.now.timestamp(),
        )
        guard, events = LoopGuard(found.account, cursor["answers"]), []
        for mail, arrived in found.mails:
            summary = ": ".join(filter(None, [mail.event["sender"], mail.event["subject"]]))
            ignored = mail.fault or guard.objection(mail.event, arrived)
            events.append(TriggerEvent(mail.key, mail.event, summary, ignored))
        return Polled(events, {"folder": found.cursor, "answers": guard.answers}, found.has_more)

    @classmethod
    def event_type(cls, settings: Settings) -> ValueType:
        texts, files = list_of(TEXT), list_of(FILE)
        return record_of(
            dict.fromkeys(("sender", "sender_name", "subject", "text"), TEXT)
            | {"files": files, "pictures": files, "to": texts, "cc": texts}
            | dict.fromkeys(("reply_to", "id", "date"), TEXT)
            | {"headers": mapping_of(TEXT), "notes": texts}
        )

    @classmethod
    def faults(cls, settings: Settings, setup: Setup | None) -> Iterator[tuple[Location, str]]:
        saved = setup.connections().get(str(settings.get("connection"))) if setup else None
        if saved and isinstance(saved.connection, Mail) and not saved.connection.imap_host:
            yield (
                ("connection",),
                f"The connection {saved.name} has no IMAP server.",
            )

    @classmethod
    def summary(cls, settings: Settings) -> str:
        if not (connection := settings.get("connection")):
            return "No connection yet"
        return f"{connection} · {settings.get('folder') or INBOX}"

    @classmethod
    def listening_hint(cls, settings: Settings) -> str:
        return f"Send a mail to the account, or move one into {settings.get('folder') or INBOX}."
