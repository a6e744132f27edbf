"""Read the few facts needed of a git repository from its files, where they tell."""

import errno
import logging
import os
import re
import stat
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from afterword.config.errors import AfterwordError

log = logging.getLogger(__name__)

# A repository's own settings can name a monitor program, which must not be started.
_GIT = ("git", "-c", "core.fsmonitor=false")
# A partial clone would fetch what it lacks, with a program that its settings name.
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1"}
_NAMES_REPOSITORY = re.compile("GIT_(?!CONFIG|EXEC_PATH)")
_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG, errno.EINVAL)
_SETTING = re.compile(
    r'\s*(?:\[([\w.-]+)(?:\s+"(.*?)")?\])?\s*(?:([\w-]+)\s*=((?:"[^"]*"|[^#;"])*))?'
)
_DEEPEST_INCLUDE = 10

TRUNKS = ("main", "master", "trunk", "develop")
LOG = ("log", "--format=", "--no-renames", "--no-ext-diff", "--no-textconv", "--no-show-signature")
"""Shows changes alone, and with none of the programs that settings can name."""

_AZURE = "dev.azure.com"
_SAME_REPOSITORY = (
    (r"^(?:ssh|altssh|www)\.(github\.com|gitlab\.com|bitbucket\.org)/", r"\1/"),
    # Azure DevOps: over SSH, under its former name, and with the project left out.
    (
        r"^(?:ssh\.dev\.azure|vs-ssh\.visualstudio)\.com/v3/([^/]+/[^/]+)/",
        rf"{_AZURE}/\1/_git/",
    ),
    (r"^([^/.]+)\.visualstudio\.com/(?:defaultcollection/)?", rf"{_AZURE}/\1/"),
    (r"/_git/_(?:optimized|full)/", "/_git/"),
    (r"^(dev\.azure\.com/[^/]+)/_git/([^/]+)$", r"\1/\2/_git/\2"),
    # Bitbucket Server has `scm` only in its web address. On GitLab that could be a group.
    (r"^(?![^/]*gitlab)([^/]+)/(?:(?:bitbucket|stash|git)/)?scm(/[^/]+/[^/]+)$", r"\1\2"),
)


class RefusedError(AfterwordError):
    """Git or the system will not say what a folder is, which is not to say that it is nothing."""


@dataclass(frozen=True)
class Checkout:
    root: Path
    git_folder: Path
    common_folder: Path
    """Shared by all worktrees."""

    @property
    def main_folder(self) -> Path:
        return (
            self.common_folder.parent if self.common_folder.name == ".git" else self.common_folder
        )

    @property
    def remotes(self) -> dict[str, str]:
        """Each one's address as it is written, `origin` first."""
        found: dict[str, str] = {}
        for section, name, key, value in settings_in(self.common_folder / "config"):
            if (section, key) == ("remote", "url"):
                found.setdefault(name, value)
        return dict(sorted(found.items(), key=lambda remote: remote[0] != "origin"))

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
    def branch(self) -> str:
        """Empty where none is checked out."""
        name = _read(self.git_folder / "HEAD").partition("ref: refs/heads/")[2]
        if name == ".invalid":  # The references are in a table that only git reads.
            return os.fsdecode(output(self.root, "branch", "--show-current") or b"").strip()
        return name

    @property
    def head_files(self) -> list[Path]:
        """One of these changes with each commit, and each change of branch."""
        name = _read(self.git_folder / "HEAD").partition("ref: ")[2] or "HEAD"
        return [self.git_folder / "HEAD", self.common_folder / name, self.git_folder / "reftable"]

    @property
    def birth(self) -> str:
        """Tells this clone from any other, wherever it is moved: git writes the file only once."""
        description = self.common_folder / "description"
        if description.is_file():
            return str(description.stat().st_mtime_ns)
        first = re.match(
            r"0+ (\w+) .*> (\d+)", self._first_event
        )  # A template may have no such file.
        return f"{first[1]} {first[2]}" if first else ""

    @property
    def was_cloned(self) -> bool:
        return "\tclone: " in self._first_event

    @property
    def _first_event(self) -> str:
        return _read(self.common_folder / "logs" / "HEAD").partition("\n")[0]


def find_checkout(folder: Path) -> Checkout | None:
    """The one that git would find. Raises `RefusedError`."""
    for root in (folder, *folder.parents):
        git_folder = root / ".git"
        if is_linked := (pointer := _read(git_folder)).startswith("gitdir:"):
            git_folder = (root / pointer[7:].strip()).resolve()
        if _read(git_folder / "HEAD"):
            common = (git_folder / _read(git_folder / "commondir")).resolve()
            return Checkout(root, git_folder, common)
        if is_linked:
            raise RefusedError(
                f"{root}: its repository is no longer at {git_folder}. Run `git worktree repair` "
                f"in the repository, or remove {root / '.git'}."
            )
    return None


def project_checkout(folder: Path) -> Checkout | None:
    """The one whose project the folder is part of: a submodule's parent, and no dotfiles."""
    checkout = find_checkout(folder)
    if checkout and is_above_everything(checkout.root) and not _tracks(checkout, folder):
        return None
    while checkout and (parent := _superproject(checkout)):
        checkout = parent
    return checkout


def is_above_everything(root: Path) -> bool:
    return Path(os.path.realpath(os.path.expanduser("~"))).is_relative_to(root)


def _tracks(checkout: Checkout, folder: Path) -> bool:
    if folder == checkout.root:
        return True
    name, index = folder.relative_to(checkout.root).as_posix(), _read(checkout.git_folder / "index")
    is_compressed = index.startswith("DIRC\0\0\0\4")
    if not (is_compressed or f"{name}/" in index):  # The usual case, which needs no process.
        return False
    return bool(insisting(checkout.root, "ls-files", "--", f":(literal){name}/"))


def _superproject(checkout: Checkout) -> Checkout | None:
    """By git's own records alone: a clone brings its `.gitmodules`, which may claim anything."""
    try:
        parent = find_checkout(checkout.root.parent)
    except RefusedError:
        if "modules" in checkout.common_folder.parts:
            raise
        return None
    if not parent or is_above_everything(parent.root):
        return None
    name = checkout.root.relative_to(parent.root).as_posix()
    is_inside = checkout.common_folder.is_relative_to(parent.git_folder / "modules")
    # One that was added where it stood keeps its own `.git`.
    own = (each[:3] for each in settings_in(parent.common_folder / "config"))
    return parent if is_inside or ("submodule", name, "url") in own else None


def settings_in(path: Path, depth: int = 0) -> Iterator[tuple[str, str, str, str]]:
    """Section, subsection, key and value, with what is included under any condition."""
    section = name = ""
    for found in filter(None, map(_SETTING.match, _read(path).splitlines())):
        if found[1]:
            section, name = found[1].lower(), found[2] or ""
        if not found[3]:
            continue
        key, value = found[3].lower(), found[4].strip().replace('"', "")
        yield section, name, key, value
        if section in ("include", "includeif") and key == "path" and depth < _DEEPEST_INCLUDE:
            yield from settings_in(path.parent / os.path.expanduser(value), depth + 1)


def rewritten_remote(checkout: Checkout, name: str) -> str:
    """The remote's address as git would use it. Raises `RefusedError`."""
    return os.fsdecode(insisting(checkout.root, "ls-remote", "--get-url", "--", name)).strip()


def tracked_files(root: Path, paths: Sequence[Path]) -> list[Path] | None:
    """What git tracks in the top folders of `paths`, all under `root`. None if it cannot say."""
    tops = {f":(literal,icase){''.join(path.relative_to(root).parts[:1])}" for path in paths}
    if (listed := _asked(root, "ls-files", "-z", "--", *tops) if paths else b"") is None:
        return None
    return [root / os.fsdecode(name) for name in listed.split(b"\0") if name]


def is_local(root: Path, paths: Sequence[Path]) -> list[Path]:
    """Those of `paths` of which git confirms that no part came with the clone.

    A link or a submodule on the way is tracked under its own name, and not under the file's.
    """
    if (tracked := tracked_files(root, paths)) is None:
        return []
    names = {Path(str(path).casefold()) for path in tracked}
    folders = {folder for name in names for folder in name.parents}

    def is_untracked(path: Path) -> bool:
        name = Path(str(path).casefold())
        is_linked = os.path.realpath(path) != str(root.resolve() / path.relative_to(root))
        return not (is_linked or name in folders or names & {name, *name.parents})

    return list(filter(is_untracked, paths))


def would_share(path: Path) -> bool:
    """Whether git tracks the file or would offer to. True if git cannot say."""
    try:
        checkout = find_checkout(path.parent)
    except RefusedError:
        return True
    return bool(checkout and _git(checkout.root, "check-ignore", "-q", "--", str(path))[0])


def count_changes(root: Path, but: Path) -> int | None:
    """How many files have uncommitted changes outside `but`. None if git cannot say."""
    is_below = but.is_relative_to(root) and but != root
    excluded = [f":(exclude,literal){but.relative_to(root)}"] if is_below else []
    listed = _status(root, "--", *excluded)
    return None if listed is None else len(listed)


def uncommitted(root: Path) -> list[str]:
    """The changed and the new files. A new folder counts as one."""
    return _status(root) or []


def unpushed(checkout: Checkout) -> int | None:
    """How many of the branch's commits no remote has. None without a remote."""
    arguments = "rev-list", "--count", "HEAD", "--not", "--remotes", "--"
    counted = output(checkout.root, *arguments) if checkout.remotes else None
    return int(counted) if counted else None


def changed_on_branch(root: Path) -> list[str]:
    """The files of the last commits that the main line does not have."""
    # Without a glob character, git takes a pattern for a folder of references.
    trunks = [f"--{refs}[{n[0]}]{n[1:]}" for n in TRUNKS for refs in ("branches=", "remotes=*/")]
    arguments = *LOG, "-z", "--name-only", "-n", "20", "HEAD", "--not", *trunks, "--"
    return list(dict.fromkeys(names_in(output(root, *arguments))))


def output(root: Path, *arguments: str) -> bytes | None:
    """For a question that may well have no answer, as in a repository without commits."""
    code, answer, complaint = _git(root, *arguments)
    return answer if not code or (code == 1 and not complaint) else None  # 1: nothing matches.


def names_in(listed: bytes | None) -> list[str]:
    return [os.fsdecode(name) for name in (listed or b"").split(b"\0") if name]


def _status(root: Path, *arguments: str) -> list[str] | None:
    """To compare a file, git would run the filters that the repository's own settings name."""
    query = "config", "-z", "--show-scope", "--name-only", "--get-regexp", r"^filter\."
    found = names_in(output(root, *query))
    own = {
        key.rpartition(".")[0]
        for scope, key in zip(found[::2], found[1::2], strict=False)
        if scope in ("local", "worktree")
    }
    if any("=" in name for name in own):  # No option can name such a filter.
        return None
    off = [f"{name}.{key}=" for name in own for key in ("clean", "process", "required")]
    options = [word for setting in off for word in ("-c", setting)]
    status = "status", "--porcelain", "-z", "--ignore-submodules=dirty"
    if (listed := _asked(root, *options, "--no-optional-locks", *status, *arguments)) is None:
        return None
    changes = re.findall(rb"(?s)(?:[RC].|.[RC]) ([^\0]+)\0[^\0]+\0|.. ([^\0]+)\0", listed)
    return [os.fsdecode(renamed or name) for renamed, name in changes]


def _asked(root: Path, *arguments: str) -> bytes | None:
    """Git's answer about a project. None if it has no repository, or after a warning."""
    try:
        return insisting(root, *arguments) if project_checkout(root) else None
    except RefusedError as error:
        warn_once(f"{error} Until then, nothing in it counts as your own.")
        return None


@cache
def warn_once(message: str) -> None:
    log.warning("%s", message)


def insisting(root: Path, *arguments: str) -> bytes:
    """`output`, but it raises `RefusedError` where there is no answer."""
    code, answer, complaint = _git(root, *arguments)
    if code:
        cause = complaint.strip().partition("\n")[0].removeprefix("fatal: ")
        fix = "Check `git status` there."
        if "safe.directory" in complaint:
            fix = f"If you trust its owner, run `git config --global --add safe.directory {root}`."
        raise RefusedError(f"{root}: git gave no answer ({cause}). {fix}")
    return answer


def _git(root: Path, *arguments: str) -> tuple[int, bytes, str]:
    """The exit code and both outputs. An inherited `GIT_DIR` would ask another repository."""
    import subprocess

    own = {name: value for name, value in os.environ.items() if not _NAMES_REPOSITORY.match(name)}
    try:
        done = subprocess.run(
            [*_GIT, *arguments], cwd=root, env=own | _OFFLINE, capture_output=True, timeout=30
        )
    except (OSError, subprocess.SubprocessError) as error:
        return 1, b"", str(error)
    return done.returncode, done.stdout, done.stderr.decode(errors="replace")


def normalise_remote(address: str) -> str:
    """The same for every way of writing one remote, and without credentials."""
    scheme, _, address = address.strip('"').lower().rpartition("://")
    address = re.sub(r"^[^/]*@", "", address)
    port = r"(?:\d*/)?" if scheme else ""  # In `host:37/r` there is none: 37 is the owner.
    address = re.sub(rf"^(\[[^/]+?\]|[^/:[]+):{port}", r"\1/", address).replace("%20", " ")
    address = re.sub(r"/+", "/", address).rstrip("/").removesuffix("/.git").removesuffix(".git")
    for pattern, usual in _SAME_REPOSITORY:
        address = re.sub(pattern, usual, address)
    return address


def _read(path: Path) -> str:
    """Empty unless it is a plain file. Raises `RefusedError`."""
    try:
        is_file = stat.S_ISREG(path.stat().st_mode)
        return path.read_text(encoding="utf-8", errors="replace").strip() if is_file else ""
    except OSError as error:
        if error.errno in _ABSENT:
            return ""
        raise refused(path, error) from error


def refused(path: Path, error: OSError) -> RefusedError:
    fix = "Check the permissions"
    if sys.platform == "darwin":
        fix += ", or give a scheduled job's Python Full Disk Access"
    return RefusedError(f"{path}: cannot be read ({error.strerror}). {fix}.")
