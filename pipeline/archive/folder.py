"""The archive's folder in the home: a folder for each project, and a page for each session."""

import logging
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from afterword.config.limits import LARGEST_MARKDOWN_TRANSCRIPT
from afterword.config.settings import Transcripts
from afterword.pipeline.archive import pages
from afterword.pipeline.archive.pages import Head, Said
from afterword.pipeline.storage.files import cause_of, read_if_present, stamp
from afterword.pipeline.transcripts.queue import is_excluded

log = logging.getLogger(__name__)

_OPENING_BYTES = 16_384


def is_unwanted(folder: str, ended: datetime, options: Transcripts) -> bool:
    """Whether the settings keep a session out of the archive, whenever it got there."""
    days = options.archive_days
    if days is not None and (not days or ended.timestamp() < time.time() - days * 86400):
        return True
    return bool(folder) and is_excluded(Path(folder), options)


class Archive:
    """A page that cannot be read is named in a warning, once, and passed over."""

    def __init__(self, home: Path, warns: bool = True) -> None:
        self.root, self._warns = home / "sessions", warns
        self.index = home / "sessions-index"
        self.notes = self.root / "read.json"
        """What has been read into it. Without this file, everything is read again."""
        self.problems: dict[Path, str] = {}

    def folder_of(self, project: str) -> Path:
        """Its own time changes whenever afterword writes or removes a page in it."""
        return self.root / project

    def projects(self) -> list[str]:
        return sorted(folder.name for folder in self.root.glob("*/"))

    def count(self) -> int:
        return sum(len(self.listing(project)) for project in self.projects())

    def has_any(self, projects: Iterable[str]) -> bool:
        return any(self.folder_of(project).is_dir() for project in projects)

    def listing(self, project: str) -> dict[str, str]:
        """The name of each page, with what differs once it has changed."""
        found = {}
        with suppress(FileNotFoundError, NotADirectoryError):
            for entry in list(os.scandir(self.folder_of(project))):
                if entry.name.endswith(".md") and entry.name.isprintable():
                    with suppress(FileNotFoundError):
                        found[entry.name] = stamp(entry.stat())
        return found

    def heads(self, projects: Iterable[str]) -> list[Head]:
        """The latest to end comes first."""
        paths = (self.folder_of(each) / name for each in projects for name in self.listing(each))
        found = filter(None, map(self.head, paths))
        return sorted(found, key=lambda head: (head.ended, head.path), reverse=True)

    def head(self, path: Path) -> Head | None:
        with self._skipping(path):
            if path.exists() and not path.is_file():
                raise ValueError("it is not a plain file")
            with path.open("rb") as file:
                return pages.head_of(path, file.read(_OPENING_BYTES))
        return None

    def read(self, head: Head) -> list[Said]:
        return self.content(head)[1]

    def content(self, head: Head) -> tuple[bytes | None, list[Said]]:
        with self._skipping(head.path):
            content = read_if_present(head.path, LARGEST_MARKDOWN_TRANSCRIPT)
            return content, pages.said_in(content or b"")
        return None, []

    def report(self, path: Path, problem: str) -> None:
        if path not in self.problems:
            self.problems[path] = problem
            if self._warns:
                log.warning("%s", problem)

    @contextmanager
    def _skipping(self, path: Path) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            pass  # Removed since the folder was listed.
        except (OSError, ValueError) as error:
            self.report(
                path,
                f"{path}: skipped ({cause_of(error)}). Mend it, or delete it and run "
                "`afterword archive --again`.",
            )
