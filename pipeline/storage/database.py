"""The home's one SQLite file: queue, ledger, blocks and journal."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from afterword.config.errors import AfterwordError
from afterword.pipeline.storage import volumes

# The names of marks: single values kept beside the tables.
PAUSED = "paused"
LAST_RUN = "last run"
INDEX_ERROR = "index error"
ARCHIVE_ERRORS = "archive errors"
INBOX_ERRORS = "inbox errors"
PROMOTION_ERRORS = "promotion errors"
ERASING = "erasing"

FORMAT = 2
_OLDEST_SQLITE = 3, 24
"""It brought `ON CONFLICT (...) DO UPDATE`."""


class ReadOnlyError(AfterwordError):
    def __init__(self, home: object) -> None:
        super().__init__(
            f"{home}: the home is read-only here, so nothing was changed. Run the command outside "
            "the sandbox, or allow it to write there."
        )


class Database:
    """In a home that cannot be written, this is a copy in memory, which refuses changes."""

    def __init__(self, path: Path) -> None:
        _check_library()
        self.path = path
        is_protected = path.exists() and not os.access(path, os.W_OK)
        self.is_read_only = is_protected or volumes.is_read_only(path.parent)
        self._refuses = False
        try:
            self._connection = (
                copy_in_memory(path) if self.is_read_only else sqlite3.connect(path, timeout=60)
            )
        except sqlite3.DatabaseError as error:
            raise _unopened(path, error) from error
        self._connection.row_factory, self._connection.isolation_level = sqlite3.Row, None
        try:
            self._connection.execute("PRAGMA secure_delete = ON")
            self._migrate()
            self._connection.execute("PRAGMA foreign_keys = ON")
        except sqlite3.DatabaseError as error:
            self.close()
            raise _unopened(path, error) from error
        self._refuse(self.is_read_only)

    def _migrate(self) -> None:
        is_networked = not self.is_read_only and volumes.is_networked(self.path.parent)
        if is_networked:
            _leave_write_ahead_log(self.path)
        version = self.value("PRAGMA user_version")
        if version > FORMAT:
            self.close()
            raise AfterwordError(f"{self.path}: made by a newer afterword. Upgrade afterword.")
        if version == FORMAT:
            return
        from filelock import FileLock

        from afterword.pipeline.storage.migrations import MIGRATIONS

        # Changing the journal mode does not wait for other processes as transactions do.
        with nullcontext() if self.is_read_only else FileLock(self.path.with_suffix(".lock")):
            if not (version or is_networked):
                self._connection.execute("PRAGMA journal_mode = WAL")
            with self.transaction():
                for migrate in MIGRATIONS[self.value("PRAGMA user_version") :]:
                    migrate(self)
                self.run(f"PRAGMA user_version = {FORMAT}")

    def _refuse(self, refuses: bool) -> None:
        if refuses != self._refuses:
            self._connection.execute(f"PRAGMA query_only = {refuses}")
            self._refuses = refuses

    def require_writable(self) -> None:
        if self.is_read_only:
            raise ReadOnlyError(self.path.parent)

    @contextmanager
    def noting(self) -> Iterator[None]:
        """A transaction for what a reader notes in passing. A read-only home keeps none of it."""
        refused = self._refuses
        self._refuse(False)
        try:
            with self.transaction():
                yield
        finally:
            self._refuse(refused)

    def name_of(self, path: Path) -> str:
        """How a path is stored: from the home if it lies there, so that a home can be moved."""
        homes = self.path.parent, self.path.parent.resolve()
        inside = (path.relative_to(home).as_posix() for home in homes if path.is_relative_to(home))
        return next(inside, str(path))

    def path_of(self, name: str) -> Path:
        return self.path.parent / name

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. Inside another transaction it is part of that one."""
        if self._connection.in_transaction:
            yield
            return
        self.run("BEGIN IMMEDIATE")
        with self._connection:
            yield

    def run(self, sql: str, *values: object) -> sqlite3.Cursor:
        try:
            return self._connection.execute(sql, values)
        except sqlite3.OperationalError as error:
            if self._refuses and error.sqlite_errorcode == sqlite3.SQLITE_READONLY:
                raise ReadOnlyError(self.path.parent) from error
            raise

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        if self._refuses:
            self.require_writable()
        self._connection.executemany(sql, rows)

    def rows(self, sql: str, *values: object) -> list[sqlite3.Row]:
        return self.run(sql, *values).fetchall()

    def value(self, sql: str, *values: object) -> Any:
        rows = self.rows(sql, *values)
        return rows[0][0] if rows else None

    def mark(self, name: str) -> str | None:
        value: str | None = self.value("SELECT value FROM marks WHERE name = ?", name)
        return value

    def set_mark(self, name: str, value: str | None) -> None:
        if value is None:
            self.run("DELETE FROM marks WHERE name = ?", name)
        else:
            self.run("INSERT OR REPLACE INTO marks VALUES (?, ?)", name, value)

    def define(self, name: str, function: Callable[[Any], bool]) -> None:
        self._connection.create_function(name, 1, function)

    def scrub(self) -> None:
        """Give back the room of deleted text, and leave none of it in the write-ahead log."""
        self.run("VACUUM")
        self.run("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._connection.close()


def copy_in_memory(path: Path) -> sqlite3.Connection:
    """All that has been committed, read without writing a byte. Empty if there is no file."""
    copy = sqlite3.connect(":memory:")
    copy.execute("PRAGMA temp_store = MEMORY")
    for attempts_left in reversed(range(5) if path.exists() else ()):
        before = _stamps(path)
        has_log, has_shared_memory, has_journal = before[1:]
        # Without its companions, SQLite would create them, so it is told to take no locks.
        is_locked = (has_log and has_shared_memory) or has_journal
        way = "mode=ro" if is_locked else "mode=ro&vfs=unix-none" if has_log else "immutable=1"
        try:
            with closing(sqlite3.connect(f"{path.absolute().as_uri()}?{way}", uri=True)) as source:
                source.execute(f"PRAGMA locking_mode = {'NORMAL' if is_locked else 'EXCLUSIVE'}")
                source.backup(copy)
            if is_locked or _stamps(path) == before:
                break
            raise sqlite3.OperationalError("database is locked")
        except sqlite3.DatabaseError:  # A writer may have come or gone meanwhile.
            if not attempts_left:
                copy.close()
                raise
    return copy


def _stamps(path: Path) -> list[str]:
    """Of the file and its companions. Empty for one that is not there."""
    found = dict.fromkeys(("", "-wal", "-shm", "-journal"), "")
    for suffix in found:
        with suppress(FileNotFoundError):
            status = os.stat(f"{path}{suffix}")
            found[suffix] = f"{status.st_mtime_ns}:{status.st_size}"
    return list(found.values())


def _leave_write_ahead_log(path: Path) -> None:
    """Its index is shared memory. An exclusive connection needs none, so can always convert."""
    # While another process has it open this fails, and the next command tries again.
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(path, timeout=0)) as alone:
        alone.execute("PRAGMA locking_mode = EXCLUSIVE")
        if alone.execute("PRAGMA user_version").fetchone()[0] <= FORMAT:
            alone.execute("PRAGMA journal_mode = DELETE")


def _check_library() -> None:
    version, lack = sqlite3.sqlite_version_info, ""
    if version < _OLDEST_SQLITE:
        lack = "is too old"
    elif version < (3, 38):  # From then on, JSON is built in.
        with closing(sqlite3.connect(":memory:")) as trial:
            try:
                trial.execute("SELECT json(1)")
            except sqlite3.OperationalError:
                lack = "was built without JSON"
    if lack:
        raise AfterwordError(
            f"This Python's SQLite, {'.'.join(map(str, version))}, {lack}. afterword needs "
            f"{'.'.join(map(str, _OLDEST_SQLITE))} or later, with JSON. Install it under a newer "
            "Python, such as one from `uv python install`."
        )


def _unopened(path: Path, error: sqlite3.DatabaseError) -> AfterwordError:
    from afterword.pipeline.storage.failures import database_fault

    return AfterwordError(database_fault(error, path))
