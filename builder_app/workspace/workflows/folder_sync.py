"""Keeps a folder's YAML files and their workflows' drafts alike, in both directions.

Each workflow remembers the digest of its file and its own revision as they last agreed, which says
which of the two has changed since, even while Wayline was not running. If both have, the file
wins and the draft goes on as a copy. The folder is polled, since that also works on network drives
and in containers, where changes are not announced.
"""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from builder_app.knowledge.shortcuts.service import Shortcuts
from builder_app.off_loop import off_loop
from builder_app.records.errors import NotFound
from builder_app.records.workflows import StaleDraft
from builder_app.store.database import Database
from builder_app.store.workflows.folder_links import FolderLink, FolderLinks
from builder_app.template.files.read_write import TemplateFile
from builder_app.template.problems import InvalidTemplate, Refusal
from builder_app.workspace.dispatch.periodic import PeriodicTask
from builder_app.workspace.workflows.file_names import file_name, is_named_after
from builder_app.workspace.workflows.folder_files import FolderFile, FolderFiles, Stamps
from builder_app.workspace.workflows.service import Workflows

POLL_SECONDS = 0.3

log = logging.getLogger(__name__)


class FolderSync:
    def __init__(
        self, path: Path, database: Database, workflows: Workflows, shortcuts: Shortcuts
    ) -> None:
        self.path = path
        self.troubles: dict[str, str] = {}
        """Why a file is not being kept up, by its name; the folder's own trouble is under ''."""
        self.copies: dict[str, str] = {}
        """The copy that each workflow's draft became in its last conflict."""
        self._workflows, self._shortcuts = workflows, shortcuts
        self._files, self._links = FolderFiles(path), FolderLinks(database, str(path))
        self._lock = FileLock(
            database.home / f"folder-{hashlib.sha256(bytes(path)).hexdigest()[:16]}.lock"
        )
        self._poller = PeriodicTask("wayline-folder", POLL_SECONDS, self._poll)
        self._stamps: Stamps = {}
        self._new_troubles: dict[str, str] = {}

    @contextmanager
    def watched(self) -> Iterator[None]:
        self.sync()
        self._poller.start()
        try:
            yield
        finally:
            self._poller.stop()
            self.sync()

    def adopt(self, id: str) -> None:
        """Gives a file to a workflow that was made with no folder."""
        self._links.adopt(id)
        self.sync()

    def trouble_with(self, id: str) -> str:
        file = next((link.file for link in self._links.list() if link.id == id), None)
        return self.troubles.get("") or self.troubles.get(file or id, "")

    @off_loop
    def sync(self, *, only_if_unchanged: bool = False) -> None:
        with self._lock:
            self._new_troubles = {}
            with self._recording_faults(""):
                before, self._stamps = self._stamps, self._files.stamps()
                # An editor or git may be halfway through writing or replacing files.
                if only_if_unchanged and before != self._stamps:
                    return
                self._reconcile()
            self.troubles = self._new_troubles

    def _poll(self) -> None:
        try:
            self.sync(only_if_unchanged=True)
        except Exception as error:  # The thread must outlive it, or files would silently go stale.
            if not self.troubles.get(""):
                log.exception("The folder could not be kept up.")
            self.troubles = {"": f"{self.path} is not being kept up: {error}"}

    def _reconcile(self) -> None:
        files: dict[str, FolderFile] = {}
        for name, stamp in self._stamps.items():
            with self._recording_faults(name):
                files[name] = self._files.read(name, stamp)
        links = [link for link in self._links.list() if link.file not in self._new_troubles]
        claimed = {link.file for link in links}
        unlinked = {name: file for name, file in files.items() if name not in claimed}
        for link in links:
            with self._recording_faults(link.file or link.id):
                file = files.get(link.file or "") or self._follow_rename(link, unlinked)
                if file:
                    self._compare(link, file)
                elif link.file_digest:
                    self._handle_missing_file(link)
                elif not link.deleted:
                    self._add_file(link)
        for file in unlinked.values():
            self._add_workflow(file)

    def _compare(self, link: FolderLink, file: FolderFile) -> None:
        if link.deleted and file.digest == link.file_digest:
            self._files.remove(file)
            self._links.record_absence(link.id)
        elif file.digest != link.file_digest:
            self._read(link, file)
        elif link.is_unwritten:
            self._write(link, file)

    def _read(self, link: FolderLink, file: FolderFile) -> None:
        if isinstance(source := file.content, InvalidTemplate):
            self._report_unreadable(file, source)
            return
        if link.deleted:
            self._workflows.restore(link.id)
        self._shortcuts.take_in(source.examples)
        draft = self._workflows.get(link.id)
        if draft.text != source.text:
            if draft.revision != link.file_revision or draft.unreadable is not None:
                self.copies[link.id] = self._workflows.save_conflicting_copy(draft).id
            elif not link.is_from_file:  # The file may have been saved from an older buffer.
                self._workflows.keep_as_version(draft, f"Before {file.name} changed")
            taken = replace(draft, template=source.template, written=source.text, unreadable=None)
            draft = self._workflows.update(taken)
        self._links.record(link.id, file.name, file.digest, draft.revision, is_from_file=True)

    def _write(self, link: FolderLink, old: FolderFile) -> None:
        draft, name = self._workflows.get(link.id), old.name
        if (
            not is_named_after(name, link.name)
            and isinstance(old.content, TemplateFile)
            and is_named_after(name, old.content.template.name)
        ):
            name = self._free_name(link)
        text = draft.text
        # A folder is often shared, so users' text goes only into a file that has it already.
        if isinstance(old.content, TemplateFile) and (carried := old.content.examples):
            text = self._shortcuts.carrying(text, draft.template, only=carried)
        new = old.holding(name, text)
        if new == old or self._files.replace(old, new):
            self._links.record(link.id, name, new.digest, draft.revision, is_from_file=False)

    def _add_file(self, link: FolderLink) -> None:
        draft = self._workflows.get(link.id)
        file = FolderFile(link.file or self._free_name(link), draft.text.encode())
        self._files.add(file)
        self._links.record(link.id, file.name, file.digest, draft.revision, is_from_file=False)

    def _handle_missing_file(self, link: FolderLink) -> None:
        """Edits that the file never had are not given up: the next pass writes it again."""
        if not link.deleted and not link.is_unwritten:
            self._workflows.delete(link.id)
        self._links.record_absence(link.id)

    def _add_workflow(self, file: FolderFile) -> None:
        if isinstance(source := file.content, TemplateFile):
            self._shortcuts.take_in(source.examples)
            added = self._workflows.create(source.template, source.text)
            self._links.record(added.id, file.name, file.digest, added.revision, is_from_file=True)
        elif source.problems[0].code != "not-a-template":  # Such as a compose.yaml.
            self._report_unreadable(file, source)

    def _follow_rename(
        self, link: FolderLink, unlinked: dict[str, FolderFile]
    ) -> FolderFile | None:
        for file in unlinked.values() if link.file_digest else ():
            if isinstance(file.content, TemplateFile) and file.content.template.name == link.name:
                self._links.point(link.id, file.name)
                return unlinked.pop(file.name)
        return None

    def _free_name(self, link: FolderLink) -> str:
        reserved = (each.file for each in self._links.list() if each.file and not each.deleted)
        return file_name(link.name, [*(each.name for each in self.path.iterdir()), *reserved])

    def _report_unreadable(self, file: FolderFile, invalid: InvalidTemplate) -> None:
        self._new_troubles[file.name] = (
            f"{file.name} is left as it is until it can be read: {invalid.problems[0]}"
        )

    @contextmanager
    def _recording_faults(self, name: str) -> Iterator[None]:
        try:
            yield
        except (StaleDraft, NotFound):
            pass  # Edited or deleted in the browser at this very moment. The next pass sees that.
        except OSError as error:
            self._new_troubles[name] = (
                f"Cannot use {error.filename or self.path}: {error.strerror}."
            )
        except Refusal as refusal:
            self._new_troubles[name] = str(refusal)
