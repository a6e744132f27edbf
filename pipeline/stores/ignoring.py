"""Have git ignore paths, adding only the lines that are missing."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from afterword.pipeline.markdown.document import Document
from afterword.pipeline.markdown.editing import Files
from afterword.pipeline.storage.files import Edit
from afterword.pipeline.storage.git import find_checkout, tracked_files, would_share
from afterword.pipeline.stores.places import Places


def ignore(files: Files, root: Path, patterns: Sequence[str]) -> list[str]:
    """Returns the lines that were added to `.gitignore` in `root`."""
    document = files.open(root / ".gitignore")
    present = {line.strip().strip("/") for line in document.lines}
    missing = [pattern for pattern in patterns if pattern.strip("/") not in present]
    document.insert(len(document.lines), missing)
    return missing


def excluding(places: Places, written: Sequence[Path]) -> Edit | None:
    """Keep the personal folders among `written` out of git, in this clone's own list."""
    folders = [
        folder
        for folder in (*places.personal, places.state)
        if places.root in folder.parents and any(folder in path.parents for path in written)
    ]
    if not folders or not (checkout := find_checkout(places.root)):
        return None
    document = Document.read(checkout.common_folder / "info" / "exclude")
    for folder in folders:
        name = re.sub(r"[\\*?\[]", r"\\\g<0>", folder.relative_to(checkout.root).as_posix())
        if f"/{name}/" not in document.lines and not _is_shared_state(places, folder):
            document.insert(len(document.lines), [f"/{name}/"])
    return document.edit() if document.lines else None


def kept_from_git(places: Places, paths: Sequence[Path], write: Callable[[Edit], None]) -> bool:
    """Whether git will leave these personal files out, once they are excluded."""
    inside = [path for path in paths if path.is_relative_to(places.root)]
    if not set(tracked_files(places.root, inside) or ()).isdisjoint(paths):
        return False
    if edit := excluding(places, paths):
        write(edit)
    return not any(map(would_share, paths))  # A repository's `.gitignore` can overrule the list.


def _is_shared_state(places: Places, folder: Path) -> bool:
    """A team that commits its working state expects its archives to follow."""
    tracked = tracked_files(places.root, [folder]) if folder == places.state else None
    return any(folder in path.parents for path in tracked or [])
