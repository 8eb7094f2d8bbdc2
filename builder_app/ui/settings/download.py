"""Downloading the local model from the Settings page."""

import asyncio

import reflex as rx

from builder_app import workspace
from builder_app.models.local import Progress
from builder_app.services import ModelError
from builder_app.ui.settings.state import SettingsState

REDRAW_SECONDS = 0.25


class DownloadState(SettingsState):
    is_downloading: rx.Field[bool] = rx.field(False)
    stage: rx.Field[str] = rx.field("")
    percent: rx.Field[int] = rx.field(0)
    download_error: rx.Field[str] = rx.field("")
    _is_cancelled: bool = False

    @rx.event(background=True)
    async def download(self) -> None:
        async with self:
            if self.is_downloading:
                return
            self.is_downloading, self._is_cancelled, self.download_error = True, False, ""
            model = self.local_model
        latest = Progress("Starting", 0, None)

        def note(progress: Progress) -> None:
            nonlocal latest
            latest = progress

        local, error = workspace.current().models.local, ""
        task = asyncio.create_task(local.prepare(model, note))
        try:
            while not task.done():
                async with self:
                    if self._is_cancelled:
                        return
                    self.stage, self.percent = f"{latest.in_words()}…", latest.percent
                await asyncio.wait([task], timeout=REDRAW_SECONDS)
            task.result()
        except ModelError as failure:
            error = str(failure)
        finally:
            task.cancel()
            async with self:
                self.is_downloading, self.download_error = False, error
                self.is_local_ready = local.is_ready(self.local_model)

    @rx.event
    def cancel_download(self) -> None:
        self._is_cancelled = True
