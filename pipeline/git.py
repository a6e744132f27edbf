"""Read the few facts needed of a git repository from its files, where they tell."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

# A repository's own settings can name a monitor program, which must not be started.
_GIT = ("git", "-c", "core.fsmonitor=false")


@dataclass(frozen=True)
class Checkout:
    root: Path
    git_folder: Path
    common_folder: Path
    """Shared by all worktrees."""

    @property
    def remote(self) -> str:
        """The address of `origin`, or else of the first remote."""
        found = re.findall(
            r'^\[remote "([^"]+)"\][^\[]*?^\s*url\s*=\s*(.+?)\s*$',
            _read(self.common_folder / "config"),
            re.MULTILINE,
        )
        remotes: dict[str, str] = dict(found)
        return remotes.get("origin") or next(iter(remotes.values()), "")

    @property
    def head(self) -> str | None:
        head = _read(self.git_folder / "HEAD")
        if head.startswith("ref: "):
            name = head[5:]
            packed = re.search(
                rf"^(\w+) {re.escape(name)}$", _read(self.common_folder / "packed-refs"), re.M
            )
            head = _read(self.common_folder / name) or (packed[1] if packed else "")
        return head[:7] if re.fullmatch(r"[0-9a-f]{40,64}", head) else None

    @property
    def birth(self) -> str:
        """Tells this clone from a later one at the same path: git writes the file only once."""
        description = self.common_folder / "description"
        return str(description.stat().st_mtime_ns) if description.is_file() else ""


def find_checkout(folder: Path) -> Checkout | None:
    for root in (folder, *folder.parents):
        git_folder = root / ".git"
        if (pointer := _read(git_folder)).startswith("gitdir:"):
            git_folder = (root / pointer[7:].strip()).resolve()
        if _read(git_folder / "HEAD"):
            common = (git_folder / _read(git_folder / "commondir")).resolve()
            return Checkout(root, git_folder, common)
    return None


def tracked_files(root: Path, paths: list[str]) -> set[str]:
    """Those of `paths`, all under `root`, that git tracks. All of them if git cannot say."""
    if not paths or not find_checkout(root):
        return set()
    import subprocess

    tops = {Path(path).relative_to(root).parts[0] for path in paths}
    command = [*_GIT, "ls-files", "-z", "--", *tops]
    try:
        listed = subprocess.run(command, cwd=root, capture_output=True, check=True, timeout=30)
    except (OSError, subprocess.SubprocessError):
        return set(paths)
    return {str(root / os.fsdecode(name)) for name in listed.stdout.split(b"\0")}


def would_share(path: Path) -> bool:
    """Whether git tracks the file or would offer to. True if git cannot say."""
    if (checkout := find_checkout(path.parent)) is None:
        return False
    import subprocess

    command = [*_GIT, "check-ignore", "-q", "--", str(path)]
    try:
        return (
            subprocess.run(command, cwd=checkout.root, capture_output=True, timeout=30).returncode
            != 0
        )
    except (OSError, subprocess.SubprocessError):
        return True


def normalise_remote(address: str) -> str:
    """The same for every way of writing one remote, and without credentials."""
    address = re.sub(r"^[a-z+]+://", "", address.strip('"').lower())
    address = re.sub(r"^[^/]*@", "", address)
    address = re.sub(r"^([^/:]+):(\d+/)?", r"\1/", address)
    return re.sub(r"/+", "/", address).rstrip("/").removesuffix("/.git").removesuffix(".git")


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace").strip()
    except OSError:
        return ""
