"""The one way that stores are written: lock, record, write atomically, read back."""

import errno
import hashlib
import logging
import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from afterword.config.errors import AfterwordError
from afterword.config.limits import LARGEST_FILE, MB, UNDO_DAYS
from afterword.pipeline.storage import patches
from afterword.pipeline.storage.database import Database
from afterword.pipeline.storage.files import (
    Edit,
    WriteError,
    discard_draft,
    drafted,
    read_if_present,
    replace_file,
)
from afterword.pipeline.storage.git import RefusedError, find_checkout

if TYPE_CHECKING:
    from filelock import BaseFileLock

log = logging.getLogger(__name__)

DISPLACED = "displaced"
"""The home's folder for what an editor saved just as a file was being replaced."""
_LOCK_SECONDS = 120
_DRAFTING = "drafting"
"""The mark that names a file being written with no record of its content."""
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
_DAY = 86400


class BusyError(AfterwordError):
    """Another process holds the write lock."""


class UnfinishedError(AfterwordError):
    """Some of an item's files are written. The journal has the rest, for a later command."""

    def __init__(self, error: OSError) -> None:
        super().__init__(
            f"{error.filename or 'A file'}: {error.strerror}, so a change is only partly made. "
            "Check the free space and the permissions; the next command then finishes it."
        )


@dataclass
class Batch:
    """Writes that are undone together."""

    journal: "Journal"
    project: str
    reason: str
    head: str | None
    asked_in: str = ""
    """The project in which a person asked for it, whose plain `undo` takes it back too."""
    reverses: str | None = None
    """The batch that it undoes, or redoes."""
    id: str = field(default_factory=lambda: os.urandom(6).hex())
    used: bool = False
    """A batch that changes nothing never enters the journal."""

    def apply(
        self, edits: Sequence[Edit], note: str, subjects: Sequence[str] = (), moves: str = ""
    ) -> None:
        """Make all of one item's edits or none.

        `note` says why, in the history of the records that `subjects` names. `moves` is what the
        backlog is given once the files are written, even if this process has died by then.
        """
        edits = [edit for edit in edits if edit.before != edit.after]
        if edits or moves:
            self.journal.write(self, edits, note, subjects, moves)


def undo_deadline() -> int:
    """For a change made now. It is a whole day, so that clearing up is due once a day at most."""
    return (int(time.time()) // _DAY + UNDO_DAYS + 1) * _DAY


def content_hash(content: bytes | None) -> str | None:
    return None if content is None else hashlib.sha256(content).hexdigest()


class Journal:
    def __init__(self, db: Database, make_moves: Callable[[str], None]) -> None:
        self._db, self._make_moves, self._home = db, make_moves, db.path.parent

    @cached_property
    def _lock(self) -> "BaseFileLock":
        from filelock import FileLock

        return FileLock(self._home / "write.lock")

    @property
    def is_unfinished(self) -> bool:
        return bool(self._unfinished() or self._db.mark(_DRAFTING))

    @contextmanager
    def locked(self, wait: float = _LOCK_SECONDS) -> Iterator[None]:
        """Hold the home's write lock, having finished whatever a crash left open."""
        self._db.require_writable()
        try:
            self._lock.acquire(timeout=wait)
        except TimeoutError as error:
            raise BusyError(
                f"{self._lock.lock_file}: another afterword is still writing. Try again."
            ) from error
        try:
            self._recover()
            yield
        finally:
            self._lock.release()

    @contextmanager
    def batch(self, project: str, reason: str, store: Path, asked_in: str = "") -> Iterator[Batch]:
        with self.locked():
            head = None
            with suppress(RefusedError):  # It is only a note in the history.
                head = checkout.head if (checkout := find_checkout(store)) else None
            yield Batch(self, project, reason, head, asked_in)

    def write(
        self, batch: Batch, edits: Sequence[Edit], note: str, subjects: Sequence[str], moves: str
    ) -> None:
        """For `Batch.apply`."""
        with self._db.transaction():
            item = self._record(batch, edits, note, subjects, moves)
            if not edits:
                self._complete(item)
        batch.used = True
        if not edits:
            return
        try:
            self._make(edits)
        except WriteError:
            batch.used = self._withdraw(item)
            raise
        try:
            self._complete(item)
        except sqlite3.OperationalError as error:
            # The files are written, so a failure would only have the command given twice.
            log.warning("%s: %s. Check the free space.", self._db.path, error)

    def write_unrecorded(self, edit: Edit) -> None:
        """For text that the journal must not keep, or undo must not touch. Call under the lock."""
        if edit.before != edit.after:
            self._db.set_mark(_DRAFTING, self._db.name_of(edit.path))
            try:
                self._make([edit])
            finally:
                self._db.set_mark(_DRAFTING, None)

    def has_written_in(self, folder: Path) -> bool:
        """Lately: the journal keeps no path of what is past undoing."""
        query = "SELECT 1 FROM edits WHERE instr(path, ?) = 1 LIMIT 1"
        return bool(self._db.value(query, os.path.join(self._db.name_of(folder), "")))

    def contents_written_in(self, folder: Path) -> set[str]:
        """Their `content_hash`, as far back as undo goes."""
        query = "SELECT after FROM edits WHERE instr(path, ?) = 1"
        rows = self._db.rows(query, os.path.join(self._db.name_of(folder), ""))
        return {after for (after,) in rows}

    def _record(
        self, batch: Batch, edits: Sequence[Edit], note: str, subjects: Sequence[str], moves: str
    ) -> int:
        db = self._db
        if not batch.used:
            db.run(
                "INSERT INTO batches VALUES (?, ?, ?, ?, ?, 'done', ?, ?, ?)",
                *(batch.id, time.time(), batch.project, batch.reason, batch.head),
                *(batch.asked_in, batch.reverses, undo_deadline()),
            )
        subject, other, *_ = *subjects, "", ""
        values = batch.id, subject, other, note, moves
        item = db.run("INSERT INTO items VALUES (NULL, ?, ?, ?, ?, ?, 0)", *values).lastrowid
        for edit in edits:
            changed = patches.between(edit.before or b"", edit.after or b"")
            db.run(
                "INSERT INTO edits VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
                *(item, db.name_of(edit.path), content_hash(edit.before), content_hash(edit.after)),
                *(edit.is_listing, *patches.packed(changed)),
            )
        return item or 0

    def _complete(self, item: int, whole: bool = True) -> None:
        with self._db.transaction():
            self._db.run("UPDATE items SET is_made = 1 WHERE id = ?", item)
            (row,) = self._db.rows(
                "SELECT moves, reverses FROM items JOIN batches ON batches.id = batch "
                "WHERE items.id = ?",
                item,
            )
            if whole and row["moves"]:
                self._make_moves(row["moves"])
            self._db.run(
                "UPDATE batches SET state = CASE state WHEN 'done' THEN 'undone' ELSE 'done' END "
                "WHERE id = ?",
                row["reverses"],
            )

    def _withdraw(self, item: int) -> bool:
        """Strike out an item that was never made. Returns whether its batch has others."""
        with self._db.transaction():
            batch = self._db.value("SELECT batch FROM items WHERE id = ?", item)
            self._db.run("DELETE FROM items WHERE id = ?", item)
            empty = "NOT EXISTS (SELECT 1 FROM items WHERE batch = ?1)"
            return not self._db.run(
                f"DELETE FROM batches WHERE id = ?1 AND {empty}", batch
            ).rowcount

    def _unfinished(self) -> list[int]:
        return [item for (item,) in self._db.rows("SELECT id FROM items WHERE NOT is_made")]

    def _recover(self) -> None:
        if drafting := self._db.mark(_DRAFTING):
            discard_draft(self._db.path_of(drafting))
            self._db.set_mark(_DRAFTING, None)
        for item in self._unfinished():
            try:
                self._finish(item)
            except OSError as error:
                if error.errno in _NO_ROOM:
                    raise UnfinishedError(error) from error
                log.warning("%s", UnfinishedError(error))  # One file must not stop every store.

    def _finish(self, item: int) -> None:
        rows = self._db.rows("SELECT * FROM edits WHERE item = ? ORDER BY id", item)
        edits = [(row, self._db.path_of(row["path"])) for row in rows]
        for _, path in edits:
            discard_draft(path)
        if all(content_hash(read_if_present(path)) == row["before"] for row, path in edits):
            self._withdraw(item)  # Its command changed nothing, and may well be given again.
            return
        spared = []
        for row, path in edits:
            content, hunks = read_if_present(path), patches.unpacked(row)
            if content_hash(content) == row["after"]:
                continue
            if content_hash(content) != row["before"]:
                log.warning("%s: edited since an interrupted write, so it was left as it is.", path)
                spared.append([row["id"]])
            elif spared and any(hunk.removed for hunk in hunks):
                spared.append([row["id"]])  # Its text was to move into a file that is spared.
            else:
                replace_file(path, patches.made(content or b"", hunks) if row["after"] else None)
        with self._db.transaction():
            self._db.run_many("DELETE FROM edits WHERE id = ?", spared)
            self._complete(item, whole=not spared)

    def _make(self, edits: Sequence[Edit]) -> None:
        """Draft every file before changing any, so that a full disk changes none."""
        made: list[Edit] = []
        try:
            with ExitStack() as drafts:
                publishers = []
                for edit in edits:
                    if len(edit.after or b"") > LARGEST_FILE:
                        raise WriteError(
                            f"{edit.path}: would be over {LARGEST_FILE // MB} MB, so nothing was "
                            "changed. Move part of it to another file."
                        )
                    publishers.append(drafts.enter_context(drafted(edit.path, edit.after)))
                for edit, publish in zip(edits, publishers, strict=True):
                    if read_if_present(edit.path) != edit.before:
                        raise OSError(0, "it was edited meanwhile", str(edit.path))
                    displaced = publish()
                    made.append(edit)
                    if displaced not in (None, edit.before):
                        self._keep(edit.path, displaced)
        except OSError as error:
            try:
                for done in reversed(made):
                    if read_if_present(done.path) == done.after:
                        replace_file(done.path, done.before)
            except OSError as cause:
                raise UnfinishedError(cause) from error
            raise WriteError(
                f"{edit.path}: not written ({error.strerror}). Nothing was changed; try again."
            ) from error

    def _keep(self, path: Path, displaced: bytes | None) -> None:
        replace_file(copy := self._home / DISPLACED / f"{time.time_ns()}-{path.name}", displaced)
        log.warning(
            "%s: was saved by another program as it was written. That is in %s.", path, copy
        )
