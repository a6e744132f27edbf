"""The last brief for each folder, valid while nothing that it rests on has changed.

The start hook reads it, so this imports next to nothing.
"""

import os
import sqlite3
import time
import zlib

from afterword.pipeline.storage.spool import read as read_text
from afterword.pipeline.storage.spool import write_whole

_NEVER_WATCHED = {".git", "node_modules", ".venv", "backups", "staging"}


def folder_of(home: "str | os.PathLike[str]") -> str:
    return os.path.join(home, "briefs")


def read(home: str, folder: str) -> tuple[str, str] | None:
    """The texts for the agent and for the person."""
    parts = read_text(_path(home, folder)).split("\0")
    if len(parts) < 4 or parts[0] != folder or parts[1] != signature(home, parts[4:]):
        return None
    return parts[2], parts[3]


def write(
    home: str, folder: str, signed: str, texts: tuple[str, str], watched: list[str], late: list[str]
) -> None:
    """The `late` paths were known only once the brief was composed, and are signed now."""
    signed = " ".join([signed, *map(str, map(_changes, late))])
    write_whole(_path(home, folder), "\0".join([folder, signed, *texts, *watched, *late]))


def discard(home: "str | os.PathLike[str]") -> None:
    import shutil  # The start hook has no use for it.

    shutil.rmtree(folder_of(home), ignore_errors=True)


def signature(home: str, watched: list[str]) -> str | None:
    """Differs with the day, the held items, an upgrade, and any change in these paths."""
    try:
        database = sqlite3.connect(os.path.join(home, "state.sqlite"), timeout=1)
        try:
            held = list(
                database.execute("SELECT id, reason, other FROM blocks WHERE state = 'held'")
            )
        finally:
            database.close()
    except sqlite3.DatabaseError:
        return None  # Composing the brief reads a read-only home, or says what is wrong.
    facts = [_changes(__file__), time.strftime("%Y-%m-%d"), zlib.crc32(ascii(held).encode())]
    return " ".join(map(str, [*facts, *map(_changes, watched)]))


def _changes(path: str) -> int:
    """A sum of times and sizes. A folder's own time tells of files that come and go.

    That is all that is read of one whose path ends in a separator.
    """
    try:
        status = os.stat(path)
        total = status.st_ctime_ns + status.st_mtime_ns + status.st_size
        if path.endswith(os.sep) or not os.path.isdir(path):
            return total
        with os.scandir(path) as entries:
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    status = entry.stat(follow_symlinks=entry.is_file())
                    total += status.st_ctime_ns + status.st_mtime_ns + status.st_size
                elif entry.name not in _NEVER_WATCHED:
                    total += _changes(entry.path)
    except OSError:
        return 0
    return total


def _path(home: str, folder: str) -> str:
    return os.path.join(folder_of(home), f"{zlib.crc32(os.fsencode(folder)):08x}")
