"""Takes jobs from Temporal until it is told to stop."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta

from temporalio import activity
from temporalio.worker import Worker

from builder_app.cluster.jobs import RunJob
from builder_app.cluster.stretches import execute_stretch
from builder_app.workspace import Workspace
from builder_app.workspace.temporal import ThroughTemporal
from builder_app.workspace.turns import Turn, current_turn

HEARTBEAT = timedelta(seconds=1)


class Activities:
    def __init__(self, space: Workspace) -> None:
        self._space = space
        self.name = f"{os.getpid()}@{socket.gethostname()}"

    @activity.defn(name="run")
    async def run(self, id: str) -> None:
        async with self._turn() as turn:
            await execute_stretch(self._space, id, turn, self.name)

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[Turn]:
        """Temporal cancels a turn that has timed out or outlasted a drain. Its runs are then
        dropped with no end recorded, for the next turn to take up."""
        info = activity.info()
        turn = Turn(str(info.workflow_id), info.attempt)
        current_turn.set(turn)
        beating = asyncio.create_task(_beat())
        try:
            yield turn
        finally:
            beating.cancel()
            await self._space.dispatcher.abandon(turn.token)


async def _beat() -> None:
    while True:
        activity.heartbeat()
        await asyncio.sleep(HEARTBEAT.total_seconds())


@asynccontextmanager
async def working(
    space: Workspace, temporal: ThroughTemporal, *, runs: int, drain: float
) -> AsyncIterator[str]:
    """Gives the worker's name. On the way out, its jobs have `drain` seconds to finish."""
    activities = Activities(space)
    await temporal.count_workers()  # A wrong namespace is refused here, in plain words.
    async with Worker(
        await temporal.client(),
        task_queue=temporal.queue,
        identity=activities.name,
        workflows=[RunJob],
        activities=[activities.run],
        max_concurrent_activities=runs,
        # A cached workflow sticks to its worker, and waits ten seconds for one that has died.
        max_cached_workflows=0,
        max_heartbeat_throttle_interval=HEARTBEAT,
        graceful_shutdown_timeout=timedelta(seconds=drain),
    ):
        yield activities.name
