"""Have git ignore paths, adding only the lines that are missing."""

from collections.abc import Sequence
from pathlib import Path

from afterword.pipeline.editing import Files


def ignore(files: Files, root: Path, patterns: Sequence[str]) -> list[str]:
    """Returns the lines that were added to `.gitignore` in `root`."""
    document = files.open(root / ".gitignore")
    present = {line.strip().strip("/") for line in document.lines}
    missing = [pattern for pattern in patterns if pattern.strip("/") not in present]
    document.insert(len(document.lines), missing)
    return missing
