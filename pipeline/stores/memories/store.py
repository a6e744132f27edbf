"""One memory store: its folder, its own files, and the memories in it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from afterword.config.limits import LARGEST_FILE
from afterword.config.settings import Layout
from afterword.pipeline.search.records import Record, Shelf
from afterword.pipeline.storage.files import (
    WriteError,
    is_inside,
    read_if_present,
    skipped,
    stays_inside,
)
from afterword.pipeline.storage.git import warn_once
from afterword.pipeline.stores.memories import revising
from afterword.pipeline.stores.memories.parsing import SUMMARIES, Memory, parse
from afterword.pipeline.text import bounded

if TYPE_CHECKING:
    from afterword.pipeline.markdown.editing import Files

DEFAULT_FOLDERS = ("decisions", "lessons", "playbooks", "contexts")
TOMBSTONES = "forgotten.md"
IGNORED = "ignored-topics.md"

_parse = lru_cache(maxsize=2)(parse)
"""One change reads the same log several times."""


@dataclass(frozen=True)
class MemoryStore:
    root: Path
    layout: Layout
    project: str
    """The owner's key, or empty for the global store."""
    personal: "MemoryStore | None" = None
    """Set if this is a team's, which holds memories alone: the store that has the bookkeeping."""
    is_merged: bool = False
    """Whether it is in a home that git merges with another."""

    @property
    def is_shared(self) -> bool:
        return self.personal is not None

    @property
    def staging(self) -> Path:
        return (self.personal or self).configured(self.layout.staging)

    @property
    def run_log(self) -> Path:
        return (self.personal or self).configured(self.layout.run_log)

    @property
    def tombstones(self) -> Path:
        return (self.personal or self).configured(TOMBSTONES)

    def index_page(self, scope: str = "") -> Path:
        own = self.layout.scopes[scope].index if scope in self.layout.scopes else None
        return self.configured(own or self.layout.index)

    @property
    def index_pages(self) -> list[Path]:
        return list(dict.fromkeys(map(self.index_page, ["", *self.layout.scopes])))

    def configured(self, name: str) -> Path:
        """A path from the settings. Only one given in full, in the home's, may lie outside."""
        given = Path(name).expanduser()
        if not given.is_absolute() and not stays_inside(self.root / given, self.root):
            raise WriteError(f"{self.root / given}: leads outside the store. Use a path inside it.")
        return self.root / given

    def own_text(self, name: str) -> str:
        """Of one of its lists. Empty if there is none."""
        try:
            path = self.configured(name)
        except WriteError:
            return ""  # A clone's link, which is never written to and must not stop other projects.
        return bounded.read_text(path, LARGEST_FILE) if path.is_file() else ""

    def is_reserved(self, path: Path) -> bool:
        """Whether `path` is the store's own bookkeeping, which no memory may be written to."""
        pages = self.run_log, self.tombstones, self.root / IGNORED, *self.index_pages
        own = {str(page).casefold() for page in pages}
        folders = self.staging, self.root / SUMMARIES
        return str(path).casefold() in own or any(is_inside(path, folder) for folder in folders)

    def shown(self, path: Path) -> str:
        return (
            path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else str(path)
        )

    @property
    def shelf(self) -> Shelf:
        own = (self.layout.staging, self.layout.run_log, TOMBSTONES, IGNORED)
        skipped = frozenset(Path(name).as_posix() for name in own)
        return Shelf(self.root, self.project, self.parse, skipped)

    def shelves(self) -> list[Shelf]:
        return [self.shelf]

    def remove(self, files: "Files", record: Record) -> None:
        revising.remove(files, self, record)
        if self.is_shared:
            self._restore_replaced(files, record)

    def _restore_replaced(self, files: "Files", gone: Record) -> None:
        """What only it replaced is current again, or passes to its successor."""
        from afterword.pipeline.stores.memories.shared import orphans

        before = [*self.memories()]
        after = [each for each in before if (each.id, each.path) != (gone.id, gone.path)]
        already = orphans(before)
        for older in (each for each in orphans(after) if each not in already):
            revising.supersede(files, self, older, gone.superseded_by)

    def supersede(self, files: "Files", record: Record, successor: str) -> bool:
        revising.supersede(files, self, record, successor)
        return True

    def parse(self, path: Path, content: bytes) -> list[Memory]:
        return _parse(path, content, f"{self.project}/{self.shown(path)}")

    def read(self, path: Path) -> list[Memory]:
        return self.parse(path, read_if_present(path) or b"")

    def memories(self) -> Iterator[Memory]:
        for name, _, _ in sorted(self.shelf.listing()):
            try:
                yield from self.read(path := self.root / name)
            except (OSError, ValueError) as error:
                warn_once(skipped(path, error))

    def initialise(self) -> None:
        """Create the default folders, so that a first run is not held for want of them."""
        for name in DEFAULT_FOLDERS:
            (self.root / name).mkdir(parents=True, exist_ok=True)


def is_shared(store: object) -> bool:
    """Of a store of any kind."""
    return isinstance(store, MemoryStore) and store.is_shared
