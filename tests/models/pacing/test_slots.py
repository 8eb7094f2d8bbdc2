import asyncio

import pytest

from builder_app.models.pacing.slots import SlotHold, Slots


async def waiting(acquire):
    task = asyncio.create_task(acquire())
    await asyncio.sleep(0)
    assert not task.done()
    return task


@pytest.mark.parametrize("is_granted_first", [False, True])
async def test_a_cancelled_waiter_passes_its_slot_to_the_next(is_granted_first):
    slots = Slots(1)
    await slots.acquire()
    cancelled, following = await waiting(slots.acquire), await waiting(slots.acquire)
    cancelled.cancel()
    if not is_granted_first:
        await asyncio.wait([cancelled])
    slots.release()
    await following
    (await waiting(slots.acquire)).cancel()


async def test_a_call_that_ends_while_it_waits_keeps_no_slot():
    slots = Slots(1)
    await slots.acquire()
    hold = SlotHold(slots)
    late = await waiting(hold.acquire)
    hold.release(for_good=True)
    slots.release()
    await late
    await slots.acquire()


async def test_a_slot_is_handed_to_another_event_loop():
    slots, is_waiting, loop = Slots(1), asyncio.Event(), asyncio.get_running_loop()
    await slots.acquire()

    async def elsewhere():
        task = await waiting(slots.acquire)
        loop.call_soon_threadsafe(is_waiting.set)
        await task

    other = asyncio.create_task(asyncio.to_thread(asyncio.run, elsewhere()))
    await is_waiting.wait()
    slots.release()
    await other


@pytest.mark.parametrize(("limit", "busy", "spare"), [(1, 0, 0), (2, 1, 0), (4, 1, 1), (9, 0, 5)])
async def test_a_guess_leaves_half_of_the_slots_and_never_takes_the_last(limit, busy, spare):
    slots = Slots(limit)
    for _ in range(busy):
        await slots.acquire()
    assert sum(slots.take_spare() for _ in range(limit)) == spare
