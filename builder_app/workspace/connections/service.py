"""A workspace's connections. Every call through one passes here, where it is masked."""

import asyncio
import re
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from builder_app.connections.base import (
    Access,
    Connection,
    SavedConnection,
    Shared,
    Tested,
    is_plain_word,
)
from builder_app.connections.oauth import UsesOAuth
from builder_app.dataclass import dataclass
from builder_app.off_loop import calls_database
from builder_app.records.connections import ConnectionState, ConnectionSummary
from builder_app.records.errors import NotFound, StoreError
from builder_app.services import ToolError
from builder_app.store.connections.connections import ConnectionStore, StoredConnection
from builder_app.store.connections.oauth import OAuthStore
from builder_app.store.database import Database
from builder_app.store.runs.node_cache import NodeCache
from builder_app.template.problems import Refusal
from builder_app.trace.secrets.masking import MIN_SECRET_LENGTH, masked, shortened
from builder_app.values.messages import did_you_mean
from builder_app.values.wording import duration
from builder_app.workspace.connections.settings import (
    InvalidConnection,
    changed,
    kind_called,
    plain_settings,
    validated,
)
from builder_app.workspace.connections.sign_in import SignIns
from builder_app.workspace.connections.tokens import TokenSource

T = TypeVar("T")

TEST_SECONDS = 150
TOKENS_REMEMBERED = 8
"""For each connection. Older ones have long run out."""


@dataclass(frozen=True)
class _Entry:
    stamp: str
    stored: StoredConnection
    saved: SavedConnection | None = None
    fault: str = ""
    """Why it cannot be used."""


class Connections:
    def __init__(
        self,
        database: Database,
        allowed_hosts: Callable[[], Sequence[str]],
        secrets: Callable[[], Mapping[str, str]],
    ) -> None:
        self._store, self._cache = ConnectionStore(database), NodeCache(database)
        self._oauth = OAuthStore(database)
        self.sign_ins = SignIns(self, self._oauth, self._cache)
        self._allowed_hosts, self._secrets, self._home = allowed_hosts, secrets, database.home
        self._read: dict[str, _Entry] = {}
        self._obtained: dict[str, tuple[str, ...]] = defaultdict(tuple)
        self._shared = Shared()
        self.aclose = self._shared.aclose

    def all(self) -> dict[str, SavedConnection]:
        """Those that can be used, by name, as they are now."""
        return {name: each.saved for name, each in self._entries().items() if each.saved}

    def broken(self) -> dict[str, str]:
        """Those that cannot, and why."""
        return {name: each.fault for name, each in self._entries().items() if each.fault}

    @calls_database
    async def encrypt_migrated_keys(self) -> None:
        """Reading does that, and a server may otherwise run for long without reading any."""
        self._entries()

    def get(self, name: str) -> SavedConnection:
        if not (entry := self._entry(name)).saved:
            raise Refusal(f"The connection {name} needs attention. {entry.fault}")
        return entry.saved

    def summaries(self) -> dict[str, ConnectionSummary]:
        """Of all, the broken ones too."""
        return {name: self._summary(name, each) for name, each in self._entries().items()}

    def summary(self, name: str) -> ConnectionSummary:
        return self._summary(name, self._entry(name))

    def add(self, name: str, kind: str, settings: Mapping[str, Any]) -> SavedConnection:
        """As `save`, but it replaces none."""
        if name in self._store.stamps():
            raise InvalidConnection({"name": f"There is already a connection called {name}."})
        return self.save(name, kind, settings)

    def save(self, name: str, kind: str, settings: Mapping[str, Any]) -> SavedConnection:
        """Adds or replaces one, untested. Raises Refusal."""
        return self._put(name, _new(name, kind, settings))

    @calls_database
    async def save_if_working(self, name: str, kind: str, settings: Mapping[str, Any]) -> Tested:
        """Tests it first, and after a Refusal leaves all as it was."""
        connection = _new(name, kind, settings)
        self._ensure_is_no_other_kind(name, kind)
        tested = await self._test(SavedConnection(name, connection, {}, revision=""))
        self._note_success(self._put(name, connection), tested)
        return tested

    def change(self, name: str, changes: Mapping[str, Any]) -> SavedConnection:
        """Keeps the other settings. None unsets one. Raises Refusal."""
        return self._put(name, changed(self._entry(name).stored, changes))

    def remove(self, name: str) -> None:
        self._entry(name)
        self._store.delete(name)
        self._cache.clear()

    @calls_database
    async def test(self, name: str) -> Tested:
        """Keeps what it finds, and how it went. Raises Refusal."""
        saved = self.get(name)
        try:
            tested = await self._test(saved)
        except Refusal as refusal:
            self.note_failure(saved, str(refusal))
            raise
        self._note_success(saved, tested)
        return tested

    @calls_database
    async def retest(self, name: str) -> None:
        """Keeps only how it went, since nobody is there to see its tools or tables change."""
        if saved := self.all().get(name):
            try:
                self._note_success(saved, Tested((await self._test(saved)).summary))
            except Refusal as refusal:
                self.note_failure(saved, str(refusal))

    def note_failure(self, saved: SavedConnection, reason: str) -> None:
        """It is listed as failing until a test passes."""
        self._store.note(saved.name, saved.revision, last_test=_outcome("failing", reason))

    @calls_database
    async def call(self, tool: str, /, *, connection: str, **arguments: Any) -> Any:
        """One of the connection's `tools`. Raises ToolError."""
        try:
            saved = self.get(connection)
        except Refusal as refusal:
            raise ToolError(str(refusal)) from None
        if tool not in (kind := saved.connection).tools:
            raise ToolError(f"The connection {connection} ({kind.label}) cannot be used here.")
        method = getattr(kind, tool)
        try:
            result, hidden = await self._attempt(saved, lambda access: method(access, **arguments))
        except ToolError:
            self._note_failed_call(saved)
            raise
        if not (kind.may_echo and hidden):
            return result
        return await asyncio.to_thread(_masked, result, connection, hidden)

    def hidden(self) -> dict[str, Collection[str]]:
        """What no tool's result may show, as `masked` takes it."""
        hidden: dict[str, Collection[str]] = {}
        for name, entry in self._entries().items():
            kind = entry.saved and entry.saved.connection
            values = {*(kind.hidden_values() if kind else entry.stored.credentials.values())}
            if kind and not kind.may_echo:
                values = {each for each in values if not is_plain_word(each)}
            hidden |= _by_label(name, values.union(self._obtained[name]))
        return hidden

    def access(self, saved: SavedConnection) -> Access:
        """For one call."""
        access = Access(
            saved.name,
            self._allowed_hosts(),
            saved.discovered,
            self._home,
            obtained=set(saved.connection.hidden_values()),
            secrets=self._secrets,
            shared=self._shared,
        )
        if not isinstance(saved.connection, UsesOAuth):
            return access
        source = TokenSource(self._oauth, saved.connection, access)
        return replace(access, token=source.token if saved.revision else source.trial_token)

    def _summary(self, name: str, entry: _Entry) -> ConnectionSummary:
        summary, status = _summary(name, entry), entry.saved and self.sign_ins.status(entry.saved)
        if status and status.state != "signed-in":
            return replace(summary, state=status.state, detail=status.note)
        if status and status.is_failing:
            return replace(summary, state="failing", detail=status.note)
        return summary

    async def _test(self, saved: SavedConnection) -> Tested:
        try:
            async with asyncio.timeout(TEST_SECONDS):
                tested, hidden = await self._attempt(saved, saved.connection.test)
        except TimeoutError:
            raise Refusal(f"{saved.name} did not answer in {duration(TEST_SECONDS)}.") from None
        except ToolError as error:
            raise Refusal(shortened(masked(str(error), self._secrets()))) from None
        found = [tested.summary, tested.discovered]
        secrets = {**self._secrets(), **_by_label(saved.name, hidden)}
        return Tested(*await asyncio.to_thread(masked, found, secrets))

    def _note_success(self, saved: SavedConnection, tested: Tested) -> None:
        found = {} if tested.discovered is None else {"discovered": tested.discovered}
        outcome = _outcome("working", tested.summary)
        self._store.note(saved.name, saved.revision, last_test=outcome, **found)

    def _note_failed_call(self, saved: SavedConnection) -> None:
        """Written once between two tests, however many calls fail."""
        with suppress(StoreError):  # The call's own error matters more.
            entry = self._entries().get(saved.name)
            if entry and not (test := entry.stored.last_test).get("has_failed_call"):
                noted = test | {"has_failed_call": True}
                self._store.note(saved.name, saved.revision, last_test=noted)

    async def _attempt(
        self, saved: SavedConnection, action: Callable[[Access], Awaitable[T]]
    ) -> tuple[T, set[str]]:
        """Its result, and the values that this may not show."""
        own = set(saved.connection.hidden_values())
        access = self.access(saved)
        try:
            return await action(access), access.obtained
        except ToolError as error:
            fault = error
        except Exception as error:
            # Not logged: a library's error may quote the request, credentials and all.
            message = f"The connection {saved.name} failed. {type(error).__name__}: {error}"
            fault = ToolError(message, is_in_doubt=True)
        finally:
            tokens = dict.fromkeys([*(access.obtained - own), *self._obtained[saved.name]])
            self._obtained[saved.name] = tuple(tokens)[:TOKENS_REMEMBERED]
        message, fault.result = _masked([str(fault), fault.result], saved.name, access.obtained)
        fault.args = (message,)
        raise fault from None

    def _entry(self, name: str) -> _Entry:
        if name not in (entries := self._entries()):
            hint = did_you_mean(name, entries) or "An admin adds it on the Connections page."
            raise NotFound(f"There is no connection '{name}' here. {hint}")
        return entries[name]

    def _entries(self) -> dict[str, _Entry]:
        """Only those that have changed are read again, and those whose key may be back."""
        current = {}
        for name, stamp in self._store.stamps().items():
            if (known := self._read.get(name)) and known.stamp == stamp and not known.stored.lost:
                current[name] = known
            elif stored := self._store.get(name):
                current[name] = self._opened(name, _Entry(stamp, stored))
        self._read = current
        return current

    def _opened(self, name: str, entry: _Entry) -> _Entry:
        if (stored := entry.stored).lost:
            fault = "The key that its credentials were encrypted with is lost. Type them again."
            return replace(entry, fault=fault)
        try:
            connection = validated(kind_called(stored.kind), stored.settings | stored.credentials)
        except Refusal as refusal:
            return replace(entry, fault=f"Its saved settings are no longer valid. {refusal}")
        now = replace(stored, settings=plain_settings(connection))
        if (credentials := connection.credentials()).keys() - stored.credentials.keys():
            # A migration has no key, and so leaves a credential among the settings.
            self._store.put(name, now := replace(now, credentials=dict(credentials)))
        saved = SavedConnection(name, connection, stored.discovered, stored.revision)
        return replace(entry, stored=now, saved=saved)

    def _ensure_is_no_other_kind(self, name: str, kind: str) -> None:
        if (old := self._entries().get(name)) and old.stored.kind != kind:
            raise Refusal(f"There is already a connection called {name}, of another kind.")

    def _put(self, name: str, connection: Connection) -> SavedConnection:
        old = self._entries().get(name)
        if old and old.saved and old.saved.connection == connection:
            return old.saved
        discovered = old.stored.discovered if old and old.stored.kind == connection.name else {}
        settings, credentials = plain_settings(connection), dict(connection.credentials())
        self._store.put(name, StoredConnection(connection.name, settings, credentials, discovered))
        if old:
            self._cache.clear()  # What it fetched before may be another account's.
            if _oauth_settings(old.saved and old.saved.connection) != _oauth_settings(connection):
                self._oauth.drop(name)
        return self.get(name)


def _new(name: str, kind: str, settings: Mapping[str, Any]) -> Connection:
    known, faults = kind_called(kind), dict[str, str]()
    if not re.fullmatch(r"[\w-]{1,40}", name):
        faults["name"] = "A connection's name has 1 to 40 letters, digits, dashes and underscores."
    try:
        connection = validated(known, {k: v for k, v in settings.items() if v is not None})
    except InvalidConnection as invalid:
        raise InvalidConnection(faults | invalid.faults) from None
    if faults:
        raise InvalidConnection(faults)
    return connection


def _oauth_settings(connection: Connection | None) -> dict[str, Any] | None:
    return connection.oauth_settings() if isinstance(connection, UsesOAuth) else None


def _outcome(state: ConnectionState, detail: str) -> dict[str, Any]:
    return {"state": state, "detail": detail, "time": time.time()}


def _summary(name: str, entry: _Entry) -> ConnectionSummary:
    stored, test = entry.stored, entry.stored.last_test
    return ConnectionSummary(
        name,
        stored.kind,
        place=entry.saved.connection.place if entry.saved else "",
        state="broken" if entry.fault else test.get("state", "untested"),
        detail=entry.fault or test.get("detail", ""),
        tested=test.get("time"),
        revision=stored.revision,
        settings=stored.settings,
        credentials=sorted(stored.credentials),
        has_failed_call=test.get("has_failed_call", False),
    )


def _by_label(name: str, values: Collection[str]) -> dict[str, Collection[str]]:
    long_enough = [each for each in values if len(each) >= MIN_SECRET_LENGTH]
    return {f"of {name}": long_enough} if long_enough else {}


def _masked(value: Any, name: str, hidden: Collection[str]) -> Any:
    return masked(value, _by_label(name, hidden))
