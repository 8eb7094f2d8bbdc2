"""Who waits for which published run, so that any server can match a retry with its first try.

A client's retry names no earlier request. It has only the same content and a higher count of
attempts. So each request is a row, and a retry follows one row of the same content that no other
retry has followed. Two equal requests that are both first attempts are never matched.
"""

from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection, case, delete, insert, or_, select, update
from ulid import ULID

from builder_app.dataclass import dataclass
from builder_app.off_loop import off_loop
from builder_app.store.database import Database
from builder_app.store.publishing.tickets import REMEMBERED, lock_publication
from builder_app.store.tables.publishing import callers, tickets
from builder_app.store.tables.runs import runs
from builder_app.trace.payloads import GOING

RETRY_WINDOW = timedelta(seconds=20)
"""How soon a retry comes once it is due. OpenAI's clients pause for 8 s at most."""
CLIENT_TIMEOUT = timedelta(minutes=10)
"""How long OpenAI's clients wait for a reply by default."""

_WAITING, _REFUSED, _GAVE_UP, _LEFT = "waiting", "refused", "gave_up", "left"
_WITH_RUNS = callers.join(
    tickets,
    (tickets.c.workflow == callers.c.workflow)
    & (tickets.c.token == callers.c.origin + ":" + callers.c.token),
).join(runs, runs.c.id == tickets.c.run)


@dataclass(frozen=True)
class WaitingCaller:
    id: str
    token: str
    """The admission token. A retry that joins a run has the token that started that run."""
    is_given_up: bool = False
    """The run that this token started is being cancelled."""


@off_loop
class CallerStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def arrive(self, workflow: str, origin: str, request: str, attempt: int) -> WaitingCaller:
        id, now = str(ULID()), datetime.now(UTC)
        with self._database.transaction() as connection:
            lock_publication(connection, workflow)
            caller = WaitingCaller(id, token=id)
            if attempt and (earlier := _earlier(connection, workflow, request, attempt, now)):
                earlier_id, token, state = earlier
                connection.execute(
                    update(callers).filter_by(id=earlier_id).values(is_followed=True)
                )
                caller = WaitingCaller(id, token, is_given_up=state == _GAVE_UP)
            row = {"id": id, "workflow": workflow, "request": request, "attempt": attempt}
            row |= {"token": caller.token, "state": _WAITING, "until": now + RETRY_WINDOW}
            connection.execute(insert(callers), row | {"origin": origin, "is_followed": False})
        return caller

    def start_afresh(self, caller: WaitingCaller) -> WaitingCaller:
        """Gives a retry a token of its own, once the earlier run is known to be safe to repeat."""
        with self._database.transaction() as connection:
            connection.execute(update(callers).filter_by(id=caller.id).values(token=caller.id))
        return WaitingCaller(caller.id, token=caller.id)

    def refuse(self, caller: WaitingCaller, pause: float) -> None:
        """Records a refusal, so that the retry is matched with it and not with an equal request."""
        until = datetime.now(UTC) + timedelta(seconds=pause) + RETRY_WINDOW
        statement = update(callers).filter_by(id=caller.id).values(state=_REFUSED, until=until)
        with self._database.transaction() as connection:
            connection.execute(statement)

    def leave(self, workflow: str, caller: WaitingCaller, run: str) -> bool:
        """True if the run is running and nobody else waits for it, so it is to be cancelled."""
        sharing = (callers.c.workflow == workflow) & (callers.c.token == caller.token)
        others = select(callers).where(sharing, callers.c.id != caller.id).filter_by(state=_WAITING)
        with self._database.transaction() as connection:
            lock_publication(connection, workflow)
            status = connection.scalar(select(runs.c.status).filter_by(id=run))
            is_given_up = status == "running" and not connection.execute(others).first()
            leaving = update(callers).where(sharing if is_given_up else callers.c.id == caller.id)
            until = datetime.now(UTC) + RETRY_WINDOW
            # If our error reply is lost, the client retries only after its own timeout.
            if status == "cancelled":
                until += CLIENT_TIMEOUT
            connection.execute(
                leaving.values(state=_GAVE_UP if is_given_up else _LEFT, until=until)
            )
        return is_given_up

    def runs_for(self, request: str) -> list[str]:
        """The runs that callers with this request are waiting for."""
        query = select(runs.c.id).select_from(_WITH_RUNS).where(callers.c.request == request)
        with self._database.transaction() as connection:
            return list(connection.scalars(query.where(callers.c.state == _WAITING)))

    def tidy(self) -> None:
        now = datetime.now(UTC)
        is_over = (callers.c.state != _WAITING) | (callers.c.until < now - REMEMBERED)
        with self._database.transaction() as connection:
            connection.execute(delete(callers).where(callers.c.until < now, is_over))


def _earlier(
    connection: Connection, workflow: str, request: str, attempt: int, now: datetime
) -> tuple[str, str, str] | None:
    """The request that a retry follows: preferably an unanswered one, and then the oldest."""
    is_live = or_(
        runs.c.status.in_(GOING), runs.c.is_interrupted, runs.c.updated > now - RETRY_WINDOW
    )
    with_live_run = select(callers.c.id).select_from(_WITH_RUNS).where(callers.c.request == request)
    is_awaited = callers.c.id.in_(
        with_live_run.where(callers.c.state == _WAITING, is_live).correlate(None)
    )
    likelihood = case({_REFUSED: 0, _GAVE_UP: 0, _WAITING: 1}, value=callers.c.state, else_=2)
    query = (
        select(*callers.c["id", "token", "state"])
        .filter_by(workflow=workflow, request=request, is_followed=False)
        .where(callers.c.attempt < attempt, (callers.c.until > now) | is_awaited)
        .order_by(callers.c.attempt.desc(), likelihood, callers.c.id)
    )
    row = connection.execute(query.limit(1)).first()
    return (row.id, row.token, row.state) if row else None
