"""Read and replace whole files safely."""

import errno
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, count
from pathlib import Path

from afterword.config.errors import AfterwordError
from afterword.config.limits import LARGEST_FILE, MB

_EXCHANGE = 2
"""The flag on Linux and on macOS."""


class WriteError(AfterwordError):
    """An item could not be written. Its files are as they were."""


@dataclass(frozen=True)
class Edit:
    """A file's content as it was read and as it should be. None is a file that does not exist."""

    path: Path
    before: bytes | None
    after: bytes | None
    is_listing: bool = False
    """For a page that every batch adds to, such as an index or a log. It never blocks an undo."""


def cause_of(error: OSError | ValueError) -> str:
    """Why a file cannot be used, without its name."""
    return str(error.strerror if isinstance(error, OSError) else error)


def skipped(path: Path, error: OSError | ValueError) -> str:
    return f"{path}: skipped ({cause_of(error)}). Mend it, or move it out of the store."


def read_if_present(path: Path, largest: int = LARGEST_FILE) -> bytes | None:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # A pipe or a device may never end.
            raise OSError(0, "it is not a plain file", str(path))
        if status.st_size > largest:
            raise OSError(errno.EFBIG, f"it is over {largest // MB} MB", str(path))
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None


def unused_name(path: Path, numbered: str = "{0.name}.{1}") -> Path:
    """The path, or the first like it that is neither a file nor a link. `numbered` spells those."""
    others = (path.with_name(numbered.format(path, number)) for number in count(2))
    return next(name for name in chain([path], others) if not os.path.lexists(name))


def place_aside(path: Path, mark: str) -> Path:
    """Where a damaged file or folder is kept: beside itself, with `mark` after its name."""
    return unused_name(path.with_name(f"{path.name}.{mark}"))


def plain_files(folder: Path) -> Iterator[Path]:
    """Everything below a folder that is reached without a link."""
    for parent, _, names in [] if folder.is_symlink() else os.walk(folder):
        paths = (Path(parent, name) for name in sorted(names))
        yield from (path for path in paths if path.is_file() and not path.is_symlink())


def replace_file(path: Path, content: bytes | None) -> None:
    """Atomically give `path` this content, or remove it for None."""
    try:
        with drafted(path, content) as publish:
            publish()
    except OSError as error:
        error.filename, error.filename2 = str(path), None  # The draft's name would tell nothing.
        raise


@contextmanager
def drafted(path: Path, content: bytes | None) -> Iterator[Callable[[], bytes | None]]:
    """Write `content` beside `path` and read it back. What is yielded puts it in place.

    That last step needs no free space, so several files can be drafted and then changed together.
    It returns the bytes that it displaced.
    """
    if content is None:
        yield partial(_remove, path)
        return
    if path.is_symlink() and not path.exists():
        raise OSError(0, "it is a link to nothing", str(path))
    target, draft = _real(path), _draft_of(path)  # A link stays a link.
    target.parent.mkdir(parents=True, exist_ok=True)
    draft.unlink(missing_ok=True)
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if draft.read_bytes() != content:
            raise OSError(0, "it does not read back as it was written", str(path))
        yield partial(_publish, draft, target)
    finally:
        draft.unlink(missing_ok=True)
    _sync_folder(target.parent)


def _publish(draft: Path, target: Path) -> bytes | None:
    """Editors take no lock, so only an exchange of the two shows what was there at that instant."""
    import ctypes

    system = ctypes.CDLL(None) if os.name == "posix" else None
    rename = getattr(system, "renameat2", None) or getattr(system, "renameatx_np", None)
    names = [os.fsencode(path.absolute()) for path in (draft, target)]
    if rename and target.is_file() and rename(0, names[0], 0, names[1], _EXCHANGE) == 0:
        return draft.read_bytes()
    os.replace(draft, target)  # A new file, or a file system that cannot exchange two.
    return None


def _remove(path: Path) -> bytes | None:
    if path.is_symlink() or not path.is_file():
        path.unlink(missing_ok=True)
        return None
    os.replace(path, aside := _draft_of(path))
    try:
        return aside.read_bytes()
    finally:
        aside.unlink()


def discard_draft(path: Path) -> None:
    """Remove what a process that died while drafting `path` left beside it."""
    with suppress(FileNotFoundError, NotADirectoryError):
        _draft_of(path).unlink()


def _draft_of(path: Path) -> Path:
    target = _real(path)
    return target.with_name(f".{target.name}.draft")


def _sync_folder(folder: Path) -> None:
    """So that a rename outlasts a power cut. Windows and some file systems cannot do it."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def stamp(status: os.stat_result) -> str:
    """Differs whenever a file's content may have changed, even if its date was put back."""
    return f"{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_size}"


def size_in(stamped: str) -> int:
    return int(stamped.rpartition(":")[2] or 0)


def is_inside(path: Path, folder: Path) -> bool:
    """Whether `path` lies in `folder` once links are followed."""
    return _real(path).is_relative_to(_real(folder))


def stays_inside(path: Path, folder: Path) -> bool:
    """Whether `path` may be used for a file of `folder`, where a clone may have put a link.

    A link must lead to a file of its own kind there, so that `notes.md` cannot stand for `.env`.
    """
    real, root = _real(path), _real(folder)
    return (
        real.is_relative_to(root)
        and real.suffix.lower() == path.suffix.lower()
        and ".git" not in map(str.lower, real.relative_to(root).parts)
    )


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `Path.resolve` raises on a loop of links.
