import asyncio


async def test_periodic_work_that_cannot_be_listed_is_tried_again(workspace, monkeypatch, caplog):
    monkeypatch.setattr("builder_app.workspace.dispatch.maintenance.RECOVERY_SECONDS", 0.01)
    faults, done = [ImportError("A module is half loaded.")], asyncio.Event()

    async def act():
        done.set()

    def more():
        if faults:
            raise faults.pop()
        return [(act, 60)]

    async with workspace.maintenance.serving(print, more=more):
        await asyncio.wait_for(done.wait(), 30)
    assert "half loaded" in caplog.text
