"""What recall finds in the working state."""

from functools import partial
from pathlib import Path

from afterword.pipeline.search.records import Record, Shelf
from afterword.pipeline.stores.places import Places

COPIES = ("backups", "snapshots", "archived", "active_context", "progress")
"""The folders where the layouts keep their backups."""


def shelves(places: Places, project: str) -> list[Shelf]:
    root = places.state
    if not places.state_setting and (root.is_symlink() or root.parent.is_symlink()):
        return []  # A clone may hold a link to anywhere.
    skipped = frozenset([*COPIES, "config-snapshot.md", "session_info.md"])
    return [Shelf(root, project, partial(_parse, root, project), skipped)]


def _parse(root: Path, project: str, path: Path, content: bytes) -> list[Record]:
    # Most recalls find every file unchanged, and need none of the readers.
    from afterword.pipeline.stores.state.records import records

    return records(root, project, path, content)
