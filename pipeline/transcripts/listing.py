"""List the files that may be transcripts, without opening them."""

import os
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from afterword.pipeline.storage.files import size_in, stamp
from afterword.pipeline.text.decoding import decode
from afterword.pipeline.text.loose_json import Json
from afterword.pipeline.transcripts.turns import Turn

LOG_SUFFIXES = (".jsonl", ".jsonl.zst")
# A subagent's findings reach its parent's transcript, so grading its own would pay twice.
_SKIPPED_FOLDERS = {".git", "node_modules", ".venv", "subagents", "memory", "tool-results"}


@dataclass(slots=True)
class Transcript:
    """A transcript file, or one session inside a database file or a repository."""

    path: str
    changed_at: float
    stamp: str
    """Differs whenever the content may have changed."""
    database_session: str = ""
    messages: list[Json] | None = None
    """Set if a program handed the session in. It has no file, and `path` is its name."""
    commits: Callable[[], list[Turn]] | None = None
    """Set if the session is a month of commit messages. `path` is the project's folder."""

    @property
    def size(self) -> int:
        """In bytes, or 0 where it has no file of its own."""
        return 0 if self.database_session else size_in(self.stamp)

    @property
    def key(self) -> str:
        return f"{self.path}#{self.database_session}" if self.database_session else self.path


def agent_folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().resolve()


def is_there(key: str) -> bool:
    return os.path.isfile(key) or os.path.exists(key.rpartition("#")[0])


def text_beside(path: Path) -> str:
    """Of a small file that an agent may keep beside its transcripts."""
    try:
        return decode(path.read_bytes()) if path.is_file() else ""
    except (OSError, ValueError):
        return ""


def below(folder: Path | str, suffixes: tuple[str, ...]) -> Iterator[Transcript]:
    try:
        with os.scandir(folder) as listing:
            entries = list(listing)
    except OSError:
        return
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            if entry.name not in _SKIPPED_FOLDERS:
                yield from below(entry.path, suffixes)
        elif entry.name.lower().endswith(suffixes):
            yield from at(entry.path)


def at(path: Path | str) -> list[Transcript]:
    try:
        status = os.stat(path)
    except OSError:
        return []
    # Opening a pipe would wait for ever.
    return [Transcript(str(path), status.st_mtime, stamp(status))] * stat.S_ISREG(status.st_mode)
