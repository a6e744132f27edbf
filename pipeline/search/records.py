"""What a store gives the index: shelves of Markdown files, and the records in each file."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from pathlib import Path

from afterword.pipeline.storage.files import read_if_present, stays_inside

_NEVER_SEARCHED = {".git", "node_modules", ".venv", "__pycache__"}
SUFFIXES = (".md", ".MD", ".Md", ".markdown")
MOST_BORROWED = 20_000
"""Files and folders of any kind. Every search lists them, and a link may lead to a whole disk."""


@dataclass(frozen=True, kw_only=True)
class Record:
    """One thing that recall can return."""

    id: str
    kind: str
    type: str = ""
    """A finer kind, such as a memory's category."""
    path: Path
    title: str
    text: str
    cues: str = ""
    """More words to be found by: a description and recall cues."""
    recorded: datetime | None = None
    """None where the file gives no date."""
    name: str = ""
    """What other records may call it, besides its id."""
    superseded_by: str = ""
    valid_until: str = ""
    sensitive: bool = False
    claim: str = ""
    """Of a decision or a preference: what it asserts, for the gate to compare."""


@dataclass(frozen=True)
class Shelf:
    """A folder of one store, and how to read it."""

    root: Path
    project: str
    """The owner's key, or empty for what every project sees."""
    parse: Callable[[Path, bytes], Sequence[Record]] = field(compare=False)
    skipped: frozenset[str] = frozenset()
    """Files and folders that hold no records, relative to the root."""
    only: tuple[str, ...] | None = None
    """The files to read, for a root that is not searched as a whole."""
    is_borrowed: bool = False
    """Whether it is another's folder, which may be huge or partly unreadable."""

    def holds(self, path: Path) -> bool:
        if self.only is not None:
            return any(path == self.root / name for name in self.only)
        skipped = (self.root / name for name in self.skipped)
        return path.is_relative_to(self.root) and not any(map(path.is_relative_to, skipped))

    def read(self, path: Path) -> bytes:
        """Raises `OSError` for what is too large, or no plain file."""
        return read_if_present(path) or b""

    def listing(self) -> list[tuple[str, int, int]]:
        """Each file's relative path, size, and time of last change of any kind."""
        found: list[tuple[str, int, int]] = []
        if self.only is not None:
            named = [(name, self.root / name) for name in self.only]
            statuses = [(name, path.stat()) for name, path in named if path.is_file()]
            return [(name, status.st_size, status.st_ctime_ns) for name, status in statuses]
        for name, entry in islice(self._entries(), MOST_BORROWED if self.is_borrowed else None):
            if name.endswith(SUFFIXES) and (
                not entry.is_symlink() or stays_inside(Path(entry), self.root)
            ):
                try:
                    status = entry.stat()
                except OSError:
                    continue  # Deleted since the folder was listed.
                changed = status.st_mtime_ns ^ (status.st_ctime_ns >> 1)
                found.append((name, status.st_size, changed))
        return found

    def links(self) -> list[Path]:
        return sorted(Path(entry) for _, entry in self._entries(only_links=True))

    def is_cut_short(self) -> bool:
        """Whether `listing` stops before the folder ends."""
        return self.is_borrowed and any(islice(self._entries(), MOST_BORROWED, None))

    def _entries(self, only_links: bool = False) -> Iterator[tuple[str, os.DirEntry[str]]]:
        """The nearest first. No link to a folder is followed, so there is no loop."""
        folders = [""]
        for prefix in folders:
            try:
                with os.scandir(os.path.join(self.root, prefix)) as listed:
                    entries = list(listed)
            except OSError as error:
                if self.is_borrowed or isinstance(error, FileNotFoundError | NotADirectoryError):
                    continue
                raise
            if only_links:
                entries = [e for e in entries if not e.is_file(follow_symlinks=False)]
            for entry in entries:
                if (name := prefix + entry.name) in self.skipped:
                    continue
                is_folder = not name.endswith(SUFFIXES) and entry.is_dir(follow_symlinks=False)
                if is_folder and entry.name not in _NEVER_SEARCHED:
                    folders.append(name + "/")
                if not only_links or entry.is_symlink():
                    yield name, entry
