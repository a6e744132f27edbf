"""Keep the search index in step with the Markdown. It is disposable, and mends itself."""

import logging
import re
import shutil
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np

from afterword.config.errors import AfterwordError, ModelUnavailableError
from afterword.config.limits import LARGEST_FILE
from afterword.config.progress import Progress
from afterword.pipeline.search.embedder import (
    Embedder,
    Vectors,
    full_name,
    load_embedder,
)
from afterword.pipeline.search.in_memory import TableInMemory
from afterword.pipeline.search.manifest import Listing, Manifest, summary
from afterword.pipeline.search.records import Shelf
from afterword.pipeline.search.rows import Row, rows_of
from afterword.pipeline.search.table import DamageError, Table, as_damage, one_of
from afterword.pipeline.storage.database import INDEX_ERROR, Database, copy_in_memory
from afterword.pipeline.storage.files import skipped
from afterword.pipeline.text.decoding import well_formed
from afterword.pipeline.text.digests import digest

log = logging.getLogger(__name__)


_LAYOUT = 3
"""Raised whenever rows are built differently, which starts a new index."""
_FILES_AT_ONCE = 4096
_UNFINISHED = -1
"""In place of a file's size: its rows may be in the table, but must be written again."""

_NO_ROOM = re.compile("No space left|disk is full|[Qq]uota exceeded|not enough space")

_Result = TypeVar("_Result")


class Index:
    """In a read-only home it is brought up to date in memory, for this command alone."""

    def __init__(self, home: Path, embedder_setting: str, db: Database, progress: Progress) -> None:
        self._root, self._db, self._progress = home / "index", db, progress
        self._embedder_name = full_name(embedder_setting)
        self._open_manifest: Manifest | None = None
        self._is_passed_over = False
        """Whether a read-only index has proved damaged."""

    @cached_property
    def embedder(self) -> Embedder | None:
        """None, after one warning, if it cannot be loaded."""
        try:
            return load_embedder(self._embedder_name, self._progress)
        except (ModelUnavailableError, OSError) as error:  # The cache may be read-only.
            from afterword.pipeline.storage.failures import explained

            log.warning("%s Until then only keywords are matched.", explained(error))
            return None

    @cached_property
    def _folder(self) -> Path:
        """One folder for each embedder, so that two models' vectors never meet."""
        return self._root / digest(_LAYOUT, self._embedder_name if self.embedder else "", length=8)

    @cached_property
    def table(self) -> Table:
        if self._db.is_read_only:
            return TableInMemory(self._folder, starts_empty=self._is_passed_over)
        return Table(self._folder)

    @property
    def _manifest(self) -> Manifest:
        if self._open_manifest is None:
            path = self._folder / "manifest.sqlite"
            if self.table.exists and not path.exists():
                raise OSError("the manifest is missing")
            if self._db.is_read_only:
                found = (
                    sqlite3.connect(":memory:") if self._is_passed_over else copy_in_memory(path)
                )
            else:
                self._folder.mkdir(parents=True, exist_ok=True)
                found = sqlite3.connect(path, timeout=60)
            self._open_manifest = Manifest(found)
        return self._open_manifest

    @cached_property
    def _lock(self) -> AbstractContextManager[object]:
        from filelock import FileLock

        return (
            nullcontext() if self._db.is_read_only else FileLock(self._root.with_name("index.lock"))
        )

    def search(
        self,
        shelves: Sequence[Shelf],
        query: Callable[[dict[int, Shelf], str | None], _Result],
        listings: Sequence[Listing] | None = None,
    ) -> _Result:
        """Bring the shelves up to date, then call `query` with them by number and their filter."""

        def attempt() -> _Result:
            listed = listings or [shelf.listing() for shelf in shelves]
            numbered = self._refresh(shelves, listed)
            with as_damage():
                everything = self._manifest.filled_shelves() <= numbered.keys()
            return query(numbered, None if everything else one_of("shelf", numbered))

        try:
            return attempt()
        except DamageError:
            pass
        with self._lock, self._reported():
            try:
                self.close()
                return attempt()  # A writer may only have been compacting.
            except DamageError as error:
                if _NO_ROOM.search(str(error)):  # What is there is whole, and could not be rebuilt.
                    raise
                log.warning("The search index was damaged, and is being rebuilt from the Markdown.")
            if self._db.is_read_only:
                self._is_passed_over = True
                self.close()
            else:
                self.discard()
            return attempt()

    def refresh(self, shelves: Sequence[Shelf]) -> None:
        self.search(shelves, lambda *_: None)

    def problems(self, shelves: Sequence[Shelf]) -> list[str]:
        """A message for each file that could not be read."""
        numbers = (self._manifest.shelf(shelf)[0] for shelf in shelves)
        return [problem for number in numbers for problem in self._manifest.problems(number)]

    def fault(self, shelf: Shelf) -> str | None:
        """Bring a shelf up to date, and say what is wrong with its rows. Nothing is mended."""
        with self._lock:
            try:
                (number,) = self._refresh([shelf], [listing := shelf.listing()])
                wanted = [row for name, _, _ in listing for row in _read(shelf, number, name)[0]]
                held = self.table.where(f"shelf = {number}")
                if held:  # Only a search reads the files of the keyword index.
                    self.table.matching(held[0]["terms"].split()[:1], None, 1)
            except DamageError as error:
                return f"{self._root}: is damaged ({error})"
        counts = Counter((row["file"], row["content"]) for row in wanted)
        counts.subtract((row["file"], row["content"]) for row in held)
        wrong = sorted({file for (file, _), count in counts.items() if count})
        return f"{self._root}: does not agree with {shelf.root / wrong[0]}" if wrong else None

    def rebuild(self, shelf: Shelf) -> None:
        """Write one shelf's rows anew. The other shelves keep theirs, unless there is damage."""
        self._db.require_writable()
        with self._lock:
            if self.fault(shelf):
                self.discard()
            else:
                number = self._manifest.shelf(shelf)[0]
                names = self._manifest.files(number)
                self._manifest.note(number, ((name, _UNFINISHED, 0, None) for name in names))
            self.refresh([shelf])

    def discard(self) -> None:
        """Delete the index with all its old versions. The next search builds it again."""
        self._db.require_writable()
        with self._lock:
            self.close()
            if self._root.is_dir():
                shutil.rmtree(self._root)
            self._root.unlink(missing_ok=True)

    def close(self) -> None:
        if self._open_manifest:
            self._open_manifest.close()
            self._open_manifest = None
        self.__dict__.pop("table", None)

    @contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except DamageError as error:
            message = f"{self._root}: cannot be updated ({error}). Run `afterword reindex`."
            with self._db.noting():
                self._db.set_mark(INDEX_ERROR, message)
            raise AfterwordError(message) from error

    @as_damage()
    def _refresh(self, shelves: Sequence[Shelf], listings: Sequence[Listing]) -> dict[int, Shelf]:
        numbered = {}
        for shelf, listing in zip(shelves, listings, strict=True):
            number, known = self._manifest.shelf(shelf)
            numbered[number] = shelf
            if known != summary(listing):
                with self._lock:
                    self._update(number, shelf)
        if not (self.table.exists or self._is_passed_over) and self._has_rows_mark.exists():
            raise OSError("the table is missing")
        return numbered

    @property
    def _has_rows_mark(self) -> Path:
        return self._folder / "filled"

    def _update(self, number: int, shelf: Shelf) -> None:
        self.table.reopen()
        listing, known = shelf.listing(), self._manifest.files(number)
        changed = [file for file in listing if known.get(file[0]) != file[1:]]
        gone = known.keys() - {name for name, _, _ in listing}
        for start in range(0, len(changed), _FILES_AT_ONCE):
            batch = changed[start : start + _FILES_AT_ONCE]
            self._manifest.note(number, ((name, _UNFINISHED, 0, None) for name, _, _ in batch))
            read = {name: _read(shelf, number, name) for name, _, _ in batch}
            rows = [row for found, _ in read.values() for row in found]
            stale = _files_of(number, [name for name in read if name in known])
            self.table.replace(stale, rows, self._vectors(rows, stale))
            self._manifest.note(number, ((*file, read[file[0]][1]) for file in batch))
            if len(changed) > 200:
                self._progress("Indexing files", start + len(batch), len(changed))
        if gone:
            self.table.replace(_files_of(number, sorted(gone)), [], np.zeros((0, 1), np.float32))
        if not self._db.is_read_only:
            if self.table.exists:
                self._has_rows_mark.touch()
            if changed or gone:
                self._tidy()
        self._manifest.finish(number, gone, summary(listing))

    def _vectors(self, rows: Sequence[Row], stale: str | None) -> Vectors:
        """Only sections whose text has changed are embedded again."""
        if not rows or not self.embedder:
            return np.zeros((len(rows), 1), np.float32)
        old = self.table.where(stale, ["content", "vector"]) if stale else []
        vectors = {row["content"]: row["vector"] for row in old}
        new = {row["content"]: row["embedded"] for row in rows if row["content"] not in vectors}
        if new:
            vectors |= zip(new, self.embedder.embed(list(new.values())), strict=True)
        return np.stack([vectors[row["content"]] for row in rows])

    def _tidy(self) -> None:
        try:
            self.table.tidy()
        except (OSError, ValueError, RuntimeError) as error:
            message = f"{self._root}: compaction failed ({error}). Run `afterword reindex`."
            log.warning("%s", message)
            self._db.set_mark(INDEX_ERROR, message)
        else:
            self._db.set_mark(INDEX_ERROR, None)
        for other in self._root.iterdir():
            if self.embedder and other != self._folder:  # Left by another embedder.
                shutil.rmtree(other, ignore_errors=True)


def _files_of(shelf: int, names: Sequence[str]) -> str | None:
    return f"shelf = {shelf} AND {one_of('file', map(well_formed, names))}" if names else None


def _read(shelf: Shelf, number: int, name: str) -> tuple[list[Row], str | None]:
    """A file's rows, or why it has none."""
    path = shelf.root / name
    try:
        status = path.stat()
        if well_formed(name) != name:
            raise ValueError("its name is not valid text")
        if status.st_size > LARGEST_FILE or not path.is_file():
            raise ValueError(f"it is not a plain file under {LARGEST_FILE // 1_000_000} MB")
        records = shelf.parse(path, path.read_bytes())
    except (OSError, ValueError) as error:
        return [], well_formed(skipped(path, error))
    return [row for r in records for row in rows_of(r, number, name, status.st_mtime)], None
