"""What Temporal is told of each kind of job: one activity, to be tried until a worker finishes it.

A failed node is a result in the journal, so all that Temporal ever retries is a lost worker.
"""

from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RetryPolicy

SILENCE = timedelta(seconds=10)
"""A worker that sends no heartbeat for this long loses its jobs."""

_UNTIL_DONE: dict[str, Any] = {
    "heartbeat_timeout": SILENCE,
    "start_to_close_timeout": timedelta(days=365),
    # No limit on attempts: a frozen worker's open polls swallow some.
    "retry_policy": RetryPolicy(maximum_interval=timedelta(seconds=5)),
}


@workflow.defn(name="run", sandboxed=False)
class RunJob:
    @workflow.run
    async def run(self, run: str) -> None:
        await workflow.execute_activity("run", run, **_UNTIL_DONE)
