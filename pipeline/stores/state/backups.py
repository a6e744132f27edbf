"""Make backups, find those of every layout, and try whether one restores (W24)."""

import os
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from afterword.config.errors import AfterwordError, InputError
from afterword.pipeline.decoding import parse_time
from afterword.pipeline.editing import Files
from afterword.pipeline.stores.state import damage, layout
from afterword.pipeline.stores.state.layout import Kind
from afterword.pipeline.stores.state.shelf import COPIES

BEFORE_ROLLBACK = "before-rollback"
_DAMAGED = "damaged"
_COPIED_FOLDERS = ("alerts", "performance", "patterns")
_STAMP = re.compile(r"(\d{8})[-_T]?(\d{6})")
_SINGLE_COPY = re.compile(r"(?P<stem>.+?)(?:_(?=\d{8}_\d{6}\.md$)|\.md\.backup\.)(?P<time>.+)")
_KIND_OF_COPY: dict[str, Kind] = {"context.md": "context"}


@dataclass(frozen=True)
class Backup:
    name: str
    time: datetime
    path: Path
    files: dict[str, Path]
    """Each copy, by the place in the root that it is restored to."""
    is_whole: bool = True
    """False for copies of single files."""

    @property
    def is_spare(self) -> bool:
        """Kept only so that nothing is lost. It is never taken for the latest backup."""
        return self.name.endswith((BEFORE_ROLLBACK, _DAMAGED))


def back_up(files: Files, root: Path, now: datetime, label: str = "") -> Backup:
    """The root's Markdown as it stands in this batch, in a folder whose name was never used."""
    core = layout.paths(root)
    nested = (path for folder in _COPIED_FOLDERS for path in plain_files(root / folder))
    own = (path for path in root.glob("*.md") if path.is_file() and not path.is_symlink())
    read = {path: files.read(path) for path in sorted({*core.values(), *own, *nested})}
    contents = {path: content for path, content in read.items() if content is not None}
    if not contents:
        raise AfterwordError(f"{root}: holds nothing to back up. Run `afterword state init`.")
    label = label or (_DAMAGED if _is_damaged(files, root) else "")
    names = [path.relative_to(root).as_posix() for path in contents]
    stamp, number = now.astimezone().strftime("%Y%m%d-%H%M%S"), 1
    while True:
        name = "-".join(filter(None, [stamp, str(number) if number > 1 else "", label]))
        folder = root / "backups" / name
        if not os.path.lexists(folder) and files.read(folder / names[0]) is None:
            break
        number += 1
    for relative, content in zip(names, contents.values(), strict=True):
        files.put(folder / relative, content)
    return Backup(name, now, folder, {relative: folder / relative for relative in names})


def _is_damaged(files: Files, root: Path) -> bool:
    before = latest(root)
    return any(
        damage.in_copy(kind, path, content, copy_in(files, before, path.name))
        for kind, path in layout.paths(root).items()
        if (content := files.read(path)) is not None
    )


def plain_files(folder: Path) -> Iterator[Path]:
    """Everything below a folder that is reached without a link."""
    for parent, _, names in [] if folder.is_symlink() else os.walk(folder):
        paths = (Path(parent, name) for name in sorted(names))
        yield from (path for path in paths if path.is_file() and not path.is_symlink())


def find_all(root: Path) -> list[Backup]:
    """Newest first."""
    core, found = layout.paths(root), []
    singles: dict[str, Backup] = {}
    for folder in (root, *(root / name for name in COPIES)):
        for path in [] if folder != root and folder.is_symlink() else sorted(folder.glob("*")):
            if path.is_symlink():
                continue
            if path.is_dir() and folder != root:
                copies = {
                    _target(core, p.relative_to(path).as_posix()): p for p in plain_files(path)
                }
                copies.pop("metadata.txt", None)
                if copies.keys() & {each.name for each in core.values()}:
                    found.append(Backup(path.name, _time(path.name, path), path, copies))
            elif path.is_file() and (copy := _SINGLE_COPY.fullmatch(path.name)):
                name, target = copy["time"].removesuffix(".md"), _target(core, f"{copy['stem']}.md")
                if layout.kind_of(target):
                    new = Backup(name, _time(name, path), folder, {}, is_whole=False)
                    singles.setdefault(name, new).files[target] = path
    return sorted([*found, *singles.values()], key=_order, reverse=True)


def _order(backup: Backup) -> tuple[datetime, int]:
    number = re.search(r"-\d{6}-(\d+)", backup.name)
    return backup.time, int(number[1]) if number else 1


def _target(core: dict[Kind, Path], name: str) -> str:
    kind = layout.kind_of(name) or _KIND_OF_COPY.get(name)
    return core[kind].name if kind else name


def _time(name: str, path: Path) -> datetime:
    stamp = _STAMP.search(name)
    try:
        if stamp:
            return datetime.strptime(stamp[1] + stamp[2], "%Y%m%d%H%M%S").astimezone()
    except ValueError:
        pass  # Fourteen digits that are no time.
    written = parse_time(int(name) if re.fullmatch(r"\d{10}", name) else name)
    return written or datetime.fromtimestamp(path.stat().st_mtime, UTC)


def latest(root: Path) -> Backup | None:
    return next((backup for backup in find_all(root) if not backup.is_spare), None)


def named(root: Path, name: str) -> Backup:
    for backup in find_all(root):
        if backup.name == Path(name).name:
            return backup
    raise AfterwordError(f"{root}: no backup is called `{name}`. See `state backup list`.")


def faults(files: Files, root: Path, backup: Backup) -> list[str]:
    """Restores the backup to a scratch folder, and says what is wrong with the result."""
    found = []
    with tempfile.TemporaryDirectory(prefix="afterword-") as scratch:
        try:
            for name, copy in backup.files.items():
                (restored := Path(scratch, name)).parent.mkdir(parents=True, exist_ok=True)
                restored.write_bytes(files.read(copy) or b"")
        except (OSError, InputError) as error:
            return [f"it cannot be restored ({error})"]
        for kind, path in layout.paths(root).items():
            if path.name in backup.files:
                content = Path(scratch, path.name).read_bytes()
                found += [f"{path.name} {d.cause}" for d in damage.in_copy(kind, path, content)]
            elif backup.is_whole and path.exists():
                found.append(f"{path.name} is not in it")
    return found


def sound_copy(files: Files, root: Path, kind: Kind) -> tuple[Backup, bytes] | None:
    """The newest undamaged copy of one core file."""
    path = layout.paths(root)[kind]
    for backup in find_all(root):
        if path.name in backup.files and not backup.is_spare:
            content = files.read(backup.files[path.name])
            if content and not damage.in_copy(kind, path, content):
                return backup, content
    return None


def copy_in(files: Files, backup: Backup | None, name: str) -> bytes:
    """Empty if there is no such copy to be read."""
    try:
        return (files.read(backup.files[name]) or b"") if backup and name in backup.files else b""
    except InputError:
        return b""  # `faults` reports it.
