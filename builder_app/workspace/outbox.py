"""Sends Wayline's own messages, such as questions and alerts, by mail or chat.

Each is stored first, so it outlasts a restart, and is tried again until it goes. A message is a
write: one that may have arrived is sent again only if someone asks.
"""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import field, replace
from datetime import timedelta
from typing import Any, TypeVar

from builder_app.connections.sending import Sender
from builder_app.dataclass import dataclass
from builder_app.off_loop import calls_database
from builder_app.records.outbox import Outgoing
from builder_app.services import ToolError
from builder_app.store.outbox import OutboxStore
from builder_app.template.expressions.recipients import split_recipients
from builder_app.template.problems import Refusal
from builder_app.trace.payloads import MAX_RECIPIENTS, Audience
from builder_app.trace.secrets.masking import shortened
from builder_app.values.wording import truncated
from builder_app.workspace.connections.service import Connections
from builder_app.workspace.public_address import PublicAddress

MAX_ATTEMPTS = 20
FIRST_DELAY = timedelta(seconds=10)
LONGEST_DELAY = timedelta(hours=1)
SEND_SECONDS = 120
TURN_SECONDS = 20
"""Then a slow connection waits for the next round, so that the others' new messages can go."""
MAX_SUBJECT_CHARACTERS = 100
CUT_OFF = "The sending was cut off."

M = TypeVar("M", bound=Outgoing)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class MessageContent:
    subject: str
    text: str
    link_label: str
    path: str
    """Of its link, after Wayline's address."""
    token: str = ""
    """A part of the path that no error may quote."""
    columns: Mapping[str, Any] = field(default_factory=dict)
    """Stored before it is sent, and emptied if it surely did not arrive."""


class Outbox:
    def __init__(
        self, store: OutboxStore, connections: Connections, address: PublicAddress
    ) -> None:
        self._store, self._connections, self._address = store, connections, address

    def audience(self, connection: str, to: str) -> Audience:
        """From what a person typed. Raises Refusal."""
        if not isinstance(sender := self._connections.get(connection).connection, Sender):
            raise Refusal(f"The connection {connection} cannot send messages.")
        addresses = list(dict.fromkeys(split_recipients(to)))
        if len(addresses) > MAX_RECIPIENTS:
            raise Refusal(f"A message can be sent to at most {MAX_RECIPIENTS} addresses.")
        for _, fault in sender.lacking(connection, {"to": addresses}):
            raise Refusal(fault)
        for fault in filter(None, map(sender.recipient_fault, addresses)):
            raise Refusal(fault)
        if sender.needs_recipient and not addresses:
            raise Refusal("Say whom the messages are sent to.")
        if fault := self._address.fault():
            raise Refusal(f"Each message has a link. {fault}")
        return Audience(connection=connection, to=addresses)

    def start_afresh(self, messages: Sequence[Outgoing], **columns: Any) -> None:
        resting = [each for each in messages if each.state != "sending"]
        self._store.move(resting, "waiting", wait=timedelta(), attempts=0, error="", **columns)

    async def send(
        self, due: Sequence[M], write: Callable[[M, str], MessageContent | None]
    ) -> None:
        """`write` is also given Wayline's address. It gives None for a message no longer needed."""
        if cut_off := [each for each in due if each.state == "sending"]:
            self._store.move(cut_off, "in_doubt", error=CUT_OFF)
        by_connection = defaultdict[str, list[M]](list)
        for message in (each for each in due if each.state != "sending"):
            by_connection[message.connection].append(message)
        await asyncio.gather(*(self._send_in_turn(each, write) for each in by_connection.values()))

    async def send_now(self, connection: str, to: str, content: MessageContent) -> None:
        """One attempt, of which nothing is stored. Raises ToolError."""
        if fault := self._address.fault():
            raise ToolError(fault)
        url = self._address.get() + content.path
        try:
            async with asyncio.timeout(SEND_SECONDS):
                await self._connections.call(
                    "send",
                    connection=connection,
                    to=to,
                    subject=truncated(" ".join(content.subject.split()), MAX_SUBJECT_CHARACTERS),
                    text=content.text,
                    link={"label": content.link_label, "url": url},
                )
        except TimeoutError:
            raise ToolError(CUT_OFF, is_in_doubt=True) from None

    @calls_database
    async def _send_in_turn(
        self, messages: list[M], write: Callable[[M, str], MessageContent | None]
    ) -> None:
        """One at a time, since chats limit how fast messages may come."""
        began, patience = time.monotonic(), timedelta(seconds=2 * SEND_SECONDS)
        for message in messages:
            if time.monotonic() - began > TURN_SECONDS:
                return
            content = write(message, "" if self._address.fault() else self._address.get())
            if content and self._store.claim(message, patience, **content.columns):
                sending = replace(message, state="sending", attempts=message.attempts + 1)
                try:
                    await self.send_now(message.connection, message.to, content)
                except ToolError as error:
                    self._record_failure(sending, error, content)
                else:
                    self._store.move([sending], "sent", error="")

    def _record_failure(self, message: Outgoing, error: ToolError, content: MessageContent) -> None:
        # A service that refuses a message may quote it.
        said = str(error).replace(content.token, "…") if content.token else str(error)
        reason = shortened(said.replace("\0", ""))
        log.warning("A message was not sent through %s.", message.connection)
        if error.is_in_doubt:
            self._store.move([message], "in_doubt", error=reason)
            return
        delay = min(FIRST_DELAY * 2 ** (message.attempts - 1), LONGEST_DELAY)
        asked_for = timedelta(seconds=min(error.retry_after or 0, LONGEST_DELAY.total_seconds()))
        wait = max(delay, asked_for) if message.attempts < MAX_ATTEMPTS else None
        state = "failed" if wait is None else "waiting"
        self._store.move(
            [message], state, wait=wait, error=reason, **dict.fromkeys(content.columns)
        )
