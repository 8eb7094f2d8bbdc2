"""Tells people of their questions, by mail or chat.

This happens beside the run and not in it, so a send can fail without failing the run, and the run
may be anywhere.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from builder_app.off_loop import calls_database
from builder_app.records.notices import LINK_LIFE, Notice
from builder_app.records.runs import BATCH, OpenQuestion
from builder_app.store.database import Database
from builder_app.store.runs.notices import NoticeStore, new_link
from builder_app.store.runs.questions import Questions
from builder_app.store.settings import SettingStore
from builder_app.trace.payloads import Audience
from builder_app.values.wording import truncated
from builder_app.workspace.connections.service import Connections
from builder_app.workspace.outbox import MAX_SUBJECT_CHARACTERS, MessageContent, Outbox
from builder_app.workspace.public_address import PublicAddress

CHECK_SECONDS = 2
NEW_AT_ONCE = 200
MAX_UNANSWERED = 10
"""Links that one recipient has from one run or batch. The next go once all of these are spent."""
HOLD = timedelta(seconds=30)
MAX_MESSAGE_CHARACTERS = 1_200
"""With what is added, it fits in one message of any chat."""
MAX_STEP_CHARACTERS = 30

_DEFAULT = "default_recipient"


class Notices:
    def __init__(
        self, database: Database, connections: Connections, address: PublicAddress
    ) -> None:
        self._store, self._questions = NoticeStore(database), Questions(database)
        self._settings, self._address = SettingStore(database), address
        self._outbox = Outbox(self._store, connections, address)
        self.of, self.unsent = self._store.of, self._store.unsent

    def default(self) -> Audience | None:
        """Who is told of a question that names nobody."""
        saved = self._settings.get(_DEFAULT)
        return saved and Audience(**saved)

    def set_default(self, connection: str, to: str) -> None:
        """With no connection, nobody is told. Raises Refusal."""
        if connection:
            self._settings.put(_DEFAULT, self._outbox.audience(connection, to).model_dump())
        else:
            self._settings.delete(_DEFAULT)

    def set_up(self, address: str, connection: str, to: str) -> None:
        """Saves where links lead and who is told, then retries what waited. Raises Refusal."""
        if not self._address.is_from_environment:
            self._address.save(address)
        self.set_default(connection, to)
        self.retry_unsent()

    def send_again(self, id: str) -> None:
        """With a new link. The old one stops working."""
        if notice := self._store.get(id):
            self._start_afresh([notice])

    def retry_unsent(self) -> None:
        """Without waiting for their turn, but for those that may have arrived."""
        self._start_afresh([each for each in self.unsent() if each.state in ("waiting", "failed")])

    def _start_afresh(self, notices: Sequence[Notice]) -> None:
        self._outbox.start_afresh(notices, link=None, expires=None)

    @calls_database
    async def send_due(self, run: str | None = None) -> None:
        """Of all runs, or of one."""
        while new := self._store.new_questions(run, NEW_AT_ONCE):
            default = self.default()
            for question in new:
                self._store.add(question, question.ask.to or default, _series(question))
        due = self._store.due(run)
        is_last = self._paced([each for each in due if each.state != "sending"])

        def write(notice: Notice, address: str) -> MessageContent | None:
            question = self._questions.live(*notice.address)
            return question and _content(question, notice, address if is_last[notice] else "")

        await self._outbox.send([n for n in due if n in is_last or n.state == "sending"], write)

    def _paced(self, due: list[Notice]) -> dict[Notice, bool]:
        """Holds those that would flood someone. Gives the rest, and whether each fills the room."""
        if not due:
            return {}
        earlier = self._store.unanswered({each.series for each in due})
        out, going, held = earlier.copy(), dict[Notice, bool](), list[Notice]()
        for notice in due:
            whose = notice.series, notice.connection, notice.to
            if out[whose] >= MAX_UNANSWERED or (notice.state == "held" and earlier[whose]):
                held.append(notice)
            else:
                out[whose] += 1
                going[notice] = out[whose] == MAX_UNANSWERED
        self._store.move(held, "held", wait=HOLD)
        return going


def _series(question: OpenQuestion) -> str:
    is_row = question.origin == BATCH
    return f"{BATCH} {question.workflow or question.name}" if is_row else question.run


def _subject(question: OpenQuestion) -> str:
    """Mail programs make one thread of equal subjects, so it ends with which question this is."""
    step = question.label or question.step
    if len(step) > MAX_STEP_CHARACTERS:
        step = question.step[-MAX_STEP_CHARACTERS:]  # The id is shorter, and has the item too.
    which = f" [{step}, run {question.run[-6:]}]"
    asked = f"{question.name}: {question.ask.message.strip()}".partition("\n")[0]
    return truncated(asked, MAX_SUBJECT_CHARACTERS - len(which)) + which


def _content(question: OpenQuestion, notice: Notice, address: str) -> MessageContent:
    """The value stays behind the link, since a mailbox or a chat keeps what it is sent."""
    message, (token, columns) = question.ask.message.strip(), new_link()
    expires = datetime.now(UTC) + LINK_LIFE
    until = min(question.due or expires, expires)
    lines = [
        truncated(message, MAX_MESSAGE_CHARACTERS),
        f"The link takes one answer, until {until:%Y-%m-%d %H:%M} UTC.",
    ]
    if address:
        more = f"Any further questions follow once these {MAX_UNANSWERED} are answered."
        lines.insert(1, f"{more} With an account, you can answer all at once: {address}/inbox")
    # A chat shows the subject as the first line, right above the message.
    subject = _subject(question) if notice.person else question.name
    path = f"/answer/{token}"
    return MessageContent(subject, "\n\n".join(lines), "Open the question", path, token, columns)
