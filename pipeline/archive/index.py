"""Keep the index of excerpts in step with the archive. It is disposable, and mends itself.

Each project has its own tables, so a small one is searched exactly, and is not slowed by the rest.
"""

import json
import logging
import shutil
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TypeVar

import numpy as np

from afterword.config.errors import AfterwordError
from afterword.config.progress import Progress
from afterword.pipeline.archive import excerpts
from afterword.pipeline.archive.folder import Archive
from afterword.pipeline.archive.tables import Excerpts, Meanings, Numbers
from afterword.pipeline.search.embedder import Embedder, full_name
from afterword.pipeline.search.table import DamageError, as_damage, version_of
from afterword.pipeline.storage import spool
from afterword.pipeline.storage.database import Database
from afterword.pipeline.storage.files import size_in
from afterword.pipeline.text.digests import digest

log = logging.getLogger(__name__)

_LAYOUT = 2
"""Raised whenever rows are built differently, which builds them again."""
_EMBEDDED_AT_ONCE = 256
_EMBEDDING = "Embedding excerpts"
_EXCERPTS, _MANIFEST = "excerpts.lance", "pages.json"

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Tables:
    project: str
    excerpts: Excerpts
    meanings: Meanings

    @cached_property
    def vector_places(self) -> Numbers:
        """For each excerpt, where its vector stands, or -1."""
        keys, known = self.excerpts.keys_and_times[0], self.meanings.keys
        if not len(known):
            return np.full(len(keys), -1)
        order = np.argsort(known)
        places = order[np.searchsorted(known[order], keys).clip(max=len(known) - 1)]
        return np.where(known[places] == keys, places, -1)

    @cached_property
    def unembedded(self) -> Numbers:
        """The places of the excerpts that have no vector yet: one for each text, newest first."""
        keys, times = self.excerpts.keys_and_times
        places = np.flatnonzero(self.vector_places < 0)
        places = places[np.argsort(-times[places], kind="stable")]
        return places[np.sort(np.unique(keys[places], return_index=True)[1])]


@lru_cache(maxsize=8)
def _kept(project: str, folder: Path, vectors: Path, version: object) -> Tables:
    """A server answers many questions from one version."""
    return Tables(project, Excerpts.at(folder / _EXCERPTS), Meanings(vectors))


class ExcerptIndex:
    """In a read-only home it is brought up to date in memory, for this command alone."""

    def __init__(self, archive: Archive, embedder: str, db: Database, progress: Progress) -> None:
        self._archive, self._db, self._progress = archive, db, progress
        self._root = archive.index
        self._vectors = f"vectors-{digest(full_name(embedder), length=8)}.lance"

    def search(self, projects: Sequence[str], query: Callable[[list[Tables]], _Result]) -> _Result:
        """Bring the projects' tables up to date, and call `query` with those that have rows."""

        def attempt(afresh: bool = False) -> _Result:
            with as_damage():
                found = (self._current(each, afresh) for each in projects)
                return query([t for t in found if t and len(t.excerpts.keys_and_times[0])])

        with suppress(DamageError):
            return attempt()
        with self._lock:
            _kept.cache_clear()
            with suppress(DamageError):
                return attempt()  # A writer may only have been tidying.
            log.warning("The index of past sessions is being rebuilt from the archive.")
            try:
                return attempt(afresh=True)
            except DamageError as error:
                raise AfterwordError(
                    f"{self._root}: cannot be built ({error}). The sessions are safe in the "
                    "archive. Check the free space, and run `afterword reindex`."
                ) from error

    def refresh(self, thoroughly: bool = False) -> int:
        """Bring all up to date, and tidy it. Returns how many excerpts wait for their vectors."""

        def tidied(found: list[Tables]) -> int:
            with self._lock:
                for each in found:
                    self._tidy(each.project, thoroughly)
            return sum(len(each.unembedded) for each in found)

        return self.search(self._archive.projects(), tidied)

    def purge(self) -> None:
        """Leave nothing of text that is no longer in the archive."""
        if self._root.exists():
            with self._lock:
                self.refresh(thoroughly=True)
                for folder in self._root.iterdir():
                    if not self._archive.listing(folder.name):
                        shutil.rmtree(folder, ignore_errors=True)

    def rebuild(self) -> None:
        """The vectors are kept, since each is that of its text and they take long to make."""
        with self._lock:
            for manifest in self._root.glob(f"*/{_MANIFEST}"):
                manifest.unlink()
            self.refresh()

    def embed(
        self, embedder: Embedder, total: int, must_stop: Callable[[], bool], wait: bool
    ) -> None:
        """Give the `total` excerpts that wait their vectors, the newest of all projects first.

        While another process is at it, this one shows its progress, or without `wait` returns.
        """
        from filelock import FileLock, Timeout

        def step(found: list[Tables]) -> int:
            if not (waiting := [tables for tables in found if len(tables.unembedded)]):
                return 0
            left = sum(len(tables.unembedded) for tables in waiting)
            try:
                with FileLock(f"{self._root}.embedding.lock", timeout=int(wait)):
                    newest = max(
                        waiting, key=lambda t: t.excerpts.keys_and_times[1][t.unembedded[0]]
                    )
                    self.add_vectors(self._current(newest.project) or newest, embedder)
            except Timeout:
                return left * wait
            return left

        self._progress(_EMBEDDING, 0, total)
        while not must_stop() and (left := self.search(self._archive.projects(), step)):
            self._progress(_EMBEDDING, max(0, total - left), total)
        self._progress(_EMBEDDING, total, total)

    def add_vectors(self, tables: Tables, embedder: Embedder) -> Tables:
        """For one batch of the newest that have none. Returns the tables as they then are."""
        places, path = tables.unembedded[:_EMBEDDED_AT_ONCE], self._root / tables.project
        if rows := tables.excerpts.take(places.tolist(), ["key", "text"]):
            vectors = embedder.embed([row["text"] for row in rows])
            with self._lock:
                Meanings(path / self._vectors).add(np.array([row["key"] for row in rows]), vectors)
                self._tidy(tables.project)
            return self._current(tables.project) or tables
        return tables

    def _tidy(self, project: str, thoroughly: bool = False) -> None:
        """Call under the lock."""
        table = Excerpts.at(self._root / project / _EXCERPTS)
        if table.is_untidy or (thoroughly and table.has_remains):
            table = self._update(project, thoroughly=True)[0]
        Meanings(self._root / project / self._vectors).tidy(table, thoroughly)

    @cached_property
    def _lock(self) -> AbstractContextManager[object]:
        from filelock import FileLock

        return nullcontext() if self._db.is_read_only else FileLock(f"{self._root}.lock")

    def _current(self, project: str, afresh: bool = False) -> Tables | None:
        folder, listing = self._root / project, self._archive.listing(project)
        if not (listing or folder.exists()):
            return None
        if afresh and not self._db.is_read_only:
            self._remove_damaged(folder)
        known, problems = ({}, {}) if afresh else self._manifest(project)
        vectors = folder / ("none" if afresh and self._db.is_read_only else self._vectors)
        if known != listing:
            with self._lock:
                changed, problems = self._update(project, afresh=afresh)
        for name, problem in problems.items():
            self._archive.report(self._archive.folder_of(project) / name, problem)
        if known != listing and self._db.is_read_only:
            return Tables(project, changed, Meanings(vectors))
        tables = _kept(
            project, folder, vectors, (version_of(folder / _EXCERPTS), version_of(vectors))
        )
        if listing and tables.excerpts.dataset is None:
            raise OSError("the table is missing")
        return tables

    def _remove_damaged(self, folder: Path) -> None:
        try:
            Meanings(folder / self._vectors).check()
        except (OSError, ValueError, RuntimeError):
            shutil.rmtree(folder, ignore_errors=True)
        shutil.rmtree(folder / _EXCERPTS, ignore_errors=True)

    def _manifest(self, project: str) -> tuple[dict[str, str], dict[str, str]]:
        """The pages as they were when indexed, and why some gave no rows."""
        with suppress(ValueError, TypeError):
            layout, pages, problems = json.loads(spool.read(str(self._root / project / _MANIFEST)))
            if layout == _LAYOUT:
                return dict(pages), dict(problems)
        return {}, {}

    def _update(
        self, project: str, afresh: bool = False, thoroughly: bool = False
    ) -> tuple[Excerpts, dict[str, str]]:
        """The manifest is written last, and whatever it does not list is replaced."""
        archive, folder = self._archive, self._root / project
        listing = archive.listing(project)
        known, problems = ({}, {}) if afresh else self._manifest(project)
        kept = {name for name, stamp in listing.items() if known.get(name) == stamp}
        old = Excerpts.at(folder / _EXCERPTS) if kept else Excerpts(None)
        if kept and old.dataset is None:
            raise OSError("the table is missing")
        if known == listing and known and not thoroughly:
            return old, problems  # Another process has just done it.
        problems = {name: problem for name, problem in problems.items() if name in kept}
        rows: list[excerpts.Values] = []
        changed = sorted(listing.keys() - kept)
        paths = [archive.folder_of(project) / name for name in changed]
        read = excerpts.of_pages(paths, sum(size_in(listing[name]) for name in changed))
        for done, (name, (own, problem)) in enumerate(zip(changed, read, strict=True), 1):
            rows += own
            problems |= {name: problem} if problem else {}
            if len(changed) > 200:
                self._progress("Indexing sessions", done, len(changed))
        path_or_memory = None if self._db.is_read_only else folder / _EXCERPTS
        new = old.changed(path_or_memory, kept, excerpts.as_arrow(rows), thoroughly)
        if path_or_memory:
            spool.write_whole(str(folder / _MANIFEST), json.dumps([_LAYOUT, listing, problems]))
            for other in set(folder.glob("vectors-*")) - {folder / self._vectors}:
                shutil.rmtree(other, ignore_errors=True)  # Left by another embedder.
        return new, problems
