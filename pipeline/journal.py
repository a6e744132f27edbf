"""The one way that stores are written: lock, record, write atomically, read back (S14)."""

import errno
import hashlib
import logging
import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from afterword.config.errors import AfterwordError
from afterword.pipeline.database import Database
from afterword.pipeline.files import discard_draft, drafted, read_if_present, replace_file
from afterword.pipeline.git import find_checkout

if TYPE_CHECKING:
    from filelock import BaseFileLock

log = logging.getLogger(__name__)

_LOCK_SECONDS = 120
_DRAFTING = "drafting"
"""The mark that names a file being written with no record of its content."""
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)

Written = Callable[["Batch", str], None]
"""Given an item's batch and note, in the transaction that records its files as written."""


class WriteError(AfterwordError):
    """An item could not be written. Its files are as they were."""


class UnfinishedError(AfterwordError):
    """Some of an item's files are written. The journal has the rest, for a later command."""

    def __init__(self, error: OSError) -> None:
        super().__init__(
            f"{error.filename or 'A file'}: {error.strerror}, so a change is only partly made. "
            "Check the free space and the permissions; the next command then finishes it."
        )


@dataclass(frozen=True)
class Edit:
    """A file's content as it was read and as it should be. None is a file that does not exist."""

    path: Path
    before: bytes | None
    after: bytes | None
    incidental: bool = False
    """For logs, which later batches add to: undo leaves one alone rather than refusing."""


class Journal:
    def __init__(self, db: Database, lock_file: Path, written: Written = lambda *_: None) -> None:
        self._db, self._lock_file, self._written = db, lock_file, written

    @cached_property
    def _lock(self) -> "BaseFileLock":
        from filelock import FileLock

        return FileLock(self._lock_file, timeout=_LOCK_SECONDS)

    def catch_up(self) -> None:
        """Finish what a crash left open, so that a command that only reads sees no half of it."""
        if not self._unfinished() and not self._db.mark(_DRAFTING):
            return
        try:
            with self._lock.acquire(timeout=0):
                self._recover()
        except TimeoutError:
            return  # Its writer is alive.
        except (UnfinishedError, OSError, sqlite3.OperationalError) as error:
            log.warning("%s", error)  # What is there can still be read.

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the home's write lock, having finished whatever a crash left open."""
        try:
            self._lock.acquire()
        except TimeoutError as error:
            raise AfterwordError(
                f"{self._lock_file}: another afterword is still writing. Try again."
            ) from error
        try:
            self._recover()
            yield
        finally:
            self._lock.release()

    @contextmanager
    def batch(self, project: str, reason: str, store: Path) -> Iterator["Batch"]:
        """Writes that are undone together."""
        with self.locked():
            checkout = find_checkout(store)
            head = checkout.head if checkout else None
            yield Batch(self._db, project, reason, head, self._written)

    def write_unrecorded(self, edit: Edit) -> None:
        """For text that the journal must not keep, or undo must not touch. Call under the lock."""
        if edit.before != edit.after:
            self._db.set_mark(_DRAFTING, str(edit.path))
            try:
                _make([edit])
            finally:
                self._db.set_mark(_DRAFTING, None)

    def revert(self, batch: str, along_with: Callable[[], None]) -> list[Path]:
        """Put back every file of a batch, or refuse and change nothing. Call under the lock.

        `along_with` runs in the transaction that commits to it.
        """
        edits = self._db.rows(
            "SELECT * FROM edits WHERE batch = ? AND state = 'applied' ORDER BY id DESC", batch
        )
        expected: dict[str, str | None] = {}
        revertible = []
        for edit in edits:
            path = edit["path"]
            if path not in expected:
                expected[path] = _hash_at(path)
            if expected[path] == edit["after"]:
                expected[path] = edit["before"]
                revertible.append(edit)
            elif not edit["incidental"]:
                raise WriteError(
                    f"{path}: changed since batch {batch}, so nothing was undone. "
                    "Undo the later change first, or use `afterword forget`."
                )
        with self._db.transaction():
            self._db.run("UPDATE batches SET state = 'undone' WHERE id = ?", batch)
            along_with()
            for edit in revertible:
                _set_state(self._db, edit["id"], "reverting")
        try:
            for item in _items(revertible):
                self._finish(item, forwards=False)
        except OSError as error:
            raise UnfinishedError(error) from error
        return sorted({Path(edit["path"]) for edit in revertible})

    def has_written_in(self, folder: Path) -> bool:
        """Tells a folder that this person uses from one that only came with a clone."""
        query = "SELECT 1 FROM edits WHERE instr(path, ?) = 1 AND state = 'applied' LIMIT 1"
        return bool(self._db.value(query, os.path.join(folder, "")))

    def created_for(self, memory: str) -> list[Path]:
        """The files that were a memory's own, whether or not they still exist."""
        query = "SELECT DISTINCT path FROM edits WHERE after IS NULL AND note = ?"
        return [Path(path) for (path,) in self._db.rows(query, f"forgot {memory}")]

    def erase(self, names: Sequence[str]) -> None:
        """Blank every record that holds one of these names. Its batch can no longer be undone."""
        holds = "instr(removed, ?1) OR instr(inserted, ?1) OR instr(CAST(note AS BLOB), ?1)"
        with self._db.transaction():
            for text in map(str.encode, names):
                batches = f"SELECT batch FROM edits WHERE {holds}"
                self._db.run(f"UPDATE batches SET state = 'erased' WHERE id IN ({batches})", text)
                blank = "removed = x'', inserted = x'', path = '', note = 'erased'"
                self._db.run(f"UPDATE edits SET {blank} WHERE {holds}", text)

    def _unfinished(self) -> list[sqlite3.Row]:
        return self._db.rows(
            "SELECT * FROM edits WHERE state IN ('planned', 'reverting') "
            "ORDER BY CASE state WHEN 'planned' THEN id ELSE -id END"
        )

    def _recover(self) -> None:
        if drafting := self._db.mark(_DRAFTING):
            discard_draft(Path(drafting))
            self._db.set_mark(_DRAFTING, None)
        for item in _items(self._unfinished()):
            try:
                for edit in item:
                    discard_draft(Path(edit["path"]))
                if item[0]["state"] == "reverting":
                    self._finish(item, forwards=False)
                elif all(_hash_at(edit["path"]) == edit["before"] for edit in item):
                    # Its command failed having changed nothing, and may well be given again.
                    _withdraw(self._db, item[0]["batch"], [edit["id"] for edit in item])
                else:
                    self._finish(item, forwards=True)
            except OSError as error:
                if error.errno in _NO_ROOM:
                    raise UnfinishedError(error) from error
                log.warning("%s", UnfinishedError(error))  # One file must not stop every store.

    def _finish(self, item: Sequence[sqlite3.Row], forwards: bool) -> None:
        spared: list[sqlite3.Row] = []
        for edit in item:
            # Text that was to move into a file that is spared has to stay where it is.
            if not _replay(edit, forwards, may_remove=not spared):
                spared.append(edit)
            if not forwards:  # A batch may have changed this file twice.
                _set_state(self._db, edit["id"], "spared" if edit in spared else "reverted")
        if not forwards:
            return
        (row,) = self._db.rows("SELECT * FROM batches WHERE id = ?", item[0]["batch"])
        batch = Batch(self._db, row["project"], row["reason"], row["head"], self._written)
        batch.id = row["id"]
        with self._db.transaction():
            for edit in item:
                _set_state(self._db, edit["id"], "spared" if edit in spared else "applied")
            if not spared:
                self._written(batch, item[0]["note"])


class Batch:
    def __init__(
        self, db: Database, project: str, reason: str, head: str | None, written: Written
    ) -> None:
        self.id = os.urandom(4).hex()
        self.project, self.head = project, head
        self.used = False
        self._db, self._reason, self._written = db, reason, written

    def open(self) -> None:
        """Enter the batch in the journal. One that changes nothing is never entered."""
        values = self.id, time.time(), self.project, self._reason, self.head
        self._db.run("INSERT OR IGNORE INTO batches VALUES (?, ?, ?, ?, ?, 'done')", *values)
        self.used = True

    def apply(self, edits: Sequence[Edit], note: str) -> None:
        """Make all of one item's edits or none. `note` says why, for the item's history."""
        edits = [edit for edit in edits if edit.before != edit.after]
        if not edits:
            return
        with self._db.transaction():
            self.open()
            numbers = [self._record(edit, note) for edit in edits]
        try:
            _make(edits)
        except WriteError:
            self.used = _withdraw(self._db, self.id, numbers)
            raise
        try:
            with self._db.transaction():
                for number in numbers:
                    _set_state(self._db, number, "applied")
                self._written(self, note)
        except sqlite3.OperationalError as error:
            # The files are written, so a failure would only have the command given twice.
            log.warning("%s: %s. Check the free space.", self._db.path, error)

    def _record(self, edit: Edit, note: str) -> int:
        # Only the changed stretch is kept, or each entry in a long log would copy the log.
        before, after = edit.before or b"", edit.after or b""
        start = _shared_lines(before, after)
        end = _shared_lines(before[start:][::-1], after[start:][::-1])
        cursor = self._db.run(
            "INSERT INTO edits VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'planned')",
            *(self.id, str(edit.path), note, _hash(edit.before), _hash(edit.after), start),
            *(before[start : len(before) - end], after[start : len(after) - end], edit.incidental),
        )
        return cursor.lastrowid or 0


def _make(edits: Sequence[Edit]) -> None:
    """Draft every file before changing any, so that a full disk changes none."""
    made: list[Edit] = []
    try:
        with ExitStack() as drafts:
            publishers = []
            for edit in edits:
                publishers.append(drafts.enter_context(drafted(edit.path, edit.after)))
            for edit, publish in zip(edits, publishers, strict=True):
                if read_if_present(edit.path) != edit.before:
                    raise OSError(0, "it was edited meanwhile", str(edit.path))
                publish()
                made.append(edit)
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


def _replay(edit: sqlite3.Row, forwards: bool, may_remove: bool) -> bool:
    """Make a recorded edit, or its reverse. False if the file is left as it is instead."""
    path = Path(edit["path"])
    start, goal = (edit["before"], edit["after"])[:: 1 if forwards else -1]
    out, into = (edit["removed"], edit["inserted"])[:: 1 if forwards else -1]
    content = read_if_present(path)
    if _hash(content) == goal:
        return True
    if _hash(content) != start:
        log.warning("%s: edited since an interrupted write, so it was left as it is.", path)
        return False
    if out and not may_remove:
        return False
    content, at = content or b"", edit["offset"]
    replace_file(path, content[:at] + into + content[at + len(out) :] if goal else None)
    return True


def _items(edits: Sequence[sqlite3.Row]) -> list[list[sqlite3.Row]]:
    return [list(item) for _, item in groupby(edits, lambda e: (e["batch"], e["note"], e["state"]))]


def _withdraw(db: Database, batch: str, edits: Sequence[int]) -> bool:
    """Strike out edits that were never made. Returns whether anything is left of their batch."""
    with db.transaction():
        db.run_many("DELETE FROM edits WHERE id = ?", [[number] for number in edits])
        emptied = db.run(
            "DELETE FROM batches WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM edits WHERE "
            "batch = ?1) AND NOT EXISTS (SELECT 1 FROM block_moves WHERE batch = ?1)",
            batch,
        )
    return not emptied.rowcount


def _shared_lines(one: bytes, other: bytes) -> int:
    """The length of the whole lines that both start with."""
    pairs = zip(one.splitlines(keepends=True), other.splitlines(keepends=True), strict=False)
    length = 0
    for line, twin in pairs:
        if line != twin:
            break
        length += len(line)
    return length


def _hash(content: bytes | None) -> str | None:
    return None if content is None else hashlib.sha256(content).hexdigest()


def _hash_at(path: str) -> str | None:
    return _hash(read_if_present(Path(path)))


def _set_state(db: Database, edit: int, state: str) -> None:
    db.run("UPDATE edits SET state = ? WHERE id = ?", state, edit)
