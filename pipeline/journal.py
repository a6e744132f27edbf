"""The one way that stores are written: lock, record, write atomically, read back (S14)."""

import hashlib
import logging
import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from afterword.config.errors import AfterwordError
from afterword.pipeline.database import Database
from afterword.pipeline.files import read_if_present, replace_file
from afterword.pipeline.git import find_checkout

log = logging.getLogger(__name__)

_LOCK_SECONDS = 120


class WriteError(AfterwordError):
    """An item could not be written. Its files are as they were."""


@dataclass(frozen=True)
class Edit:
    """A file's content as it was read and as it should be. None is a file that does not exist."""

    path: Path
    before: bytes | None
    after: bytes | None
    incidental: bool = False
    """For logs, which later batches add to: undo leaves one alone rather than refusing."""


class Journal:
    def __init__(self, db: Database, lock_file: Path) -> None:
        from filelock import FileLock

        self._db = db
        self._lock = FileLock(lock_file, timeout=_LOCK_SECONDS)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the home's write lock, having finished whatever a crash left open."""
        try:
            self._lock.acquire()
        except TimeoutError as error:
            raise AfterwordError(
                f"{self._lock.lock_file}: another afterword is still writing. Try again."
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
            yield Batch(self._db, project, reason, checkout.head if checkout else None)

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
                expected[path] = _hash(read_if_present(Path(path)))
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
        self._recover()
        return sorted({Path(edit["path"]) for edit in revertible})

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

    def _recover(self) -> None:
        unfinished = "SELECT * FROM edits WHERE state IN ('planned', 'reverting') ORDER BY id"
        edits = self._db.rows(unfinished)
        for edit in edits:
            if edit["state"] == "planned":
                self._finish(edit, forwards=True)
        for edit in reversed(edits):
            if edit["state"] == "reverting":
                self._finish(edit, forwards=False)

    def _finish(self, edit: sqlite3.Row, forwards: bool) -> None:
        path = Path(edit["path"])
        start, goal = (edit["before"], edit["after"])[:: 1 if forwards else -1]
        out, into = (edit["removed"], edit["inserted"])[:: 1 if forwards else -1]
        state = "applied" if forwards else "reverted"
        content = read_if_present(path)
        if _hash(content) == start:
            content, at = content or b"", edit["offset"]
            replace_file(path, content[:at] + into + content[at + len(out) :] if goal else None)
        elif _hash(content) != goal:
            log.warning("%s: edited since an interrupted write, so it was left as it is.", path)
            state = "spared"
        _set_state(self._db, edit["id"], state)


class Batch:
    def __init__(self, db: Database, project: str, reason: str, head: str | None) -> None:
        self.id = os.urandom(4).hex()
        self.head = head
        self.used = False
        self._db, self._project, self._reason = db, project, reason

    def open(self) -> None:
        """Enter the batch in the journal. One that changes nothing is never entered."""
        values = self.id, time.time(), self._project, self._reason, self.head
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
        started: list[Edit] = []
        try:
            for edit in edits:
                if read_if_present(edit.path) != edit.before:
                    raise OSError(0, "it was edited meanwhile", str(edit.path))
                started.append(edit)
                replace_file(edit.path, edit.after)
        except OSError as error:
            for done in reversed(started):
                if done is not edit or read_if_present(done.path) == done.after:
                    replace_file(done.path, done.before)
            self._db.run_many("DELETE FROM edits WHERE id = ?", [[number] for number in numbers])
            raise WriteError(
                f"{edit.path}: not written ({error.strerror}). Nothing was changed; try again."
            ) from error
        with self._db.transaction():
            for number in numbers:
                _set_state(self._db, number, "applied")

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


def _set_state(db: Database, edit: int, state: str) -> None:
    db.run("UPDATE edits SET state = ? WHERE id = ?", state, edit)
