"""Read and replace whole files safely."""

import os
import stat
from pathlib import Path


def read_if_present(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None


def replace_file(path: Path, content: bytes | None) -> None:
    """Atomically give `path` this content, or remove it for None, and read the result back."""
    if content is None:
        path.unlink(missing_ok=True)
        return
    path = path.resolve()  # A link stays a link.
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    draft.unlink(missing_ok=True)
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            draft.chmod(stat.S_IMODE(path.stat().st_mode))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    if path.read_bytes() != content:
        raise OSError(0, "it does not read back as it was written", str(path))


def stamp(status: os.stat_result) -> str:
    """Differs whenever a file's content may have changed, even if its date was put back."""
    return f"{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_size}"


def is_inside(path: Path, folder: Path) -> bool:
    """Whether `path` lies in `folder` once links are followed."""
    return path.resolve().is_relative_to(folder.resolve())
