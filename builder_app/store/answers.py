"""What people have answered to the questions of runs."""

import asyncio
import json
from typing import Any

from sqlalchemy import Executable, select

from builder_app.services import JournalError
from builder_app.store.database import Database, StoreError, upsert
from builder_app.store.tables import answers


def keep_answer(run: str, step: str, key: str, answer: dict[str, Any]) -> Executable:
    return upsert(answers, run=run, step=step, key=key, data=json.dumps(answer))


class RunAnswers:
    def __init__(self, database: Database, run: str) -> None:
        self._database, self._run = database, run

    async def get(self, step: str, key: str) -> dict[str, Any] | None:
        try:
            return await asyncio.to_thread(self._read, step, key)
        except StoreError as error:
            raise JournalError(str(error)) from error

    def _read(self, step: str, key: str) -> dict[str, Any] | None:
        query = select(answers.c.data).filter_by(run=self._run, step=step, key=key)
        with self._database.transaction() as connection:
            data = connection.scalar(query)
        return json.loads(data) if data else None
