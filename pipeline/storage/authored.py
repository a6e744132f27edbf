"""Ask git for the commits under the person's address, and for where each was written."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from afterword.config.limits import MOST_COMMITS
from afterword.pipeline.storage.git import (
    LOG,
    Checkout,
    RefusedError,
    insisting,
    output,
    settings_in,
)
from afterword.pipeline.text.decoding import LENIENT, unix_lines

# `--all` adds the `HEAD` of each worktree, and unlike `HEAD` does not fail before the first commit.
_OWN_REFERENCES = ("--exclude=refs/*", "--all", "--branches", "--")
_WRITING = re.compile(r"(?:commit(?: \((?:initial|amend)\))?|revert|rebase[^:]* \(reword\)): ")


class Commit(NamedTuple):
    name: str
    at: int
    """When it was authored, which a rebase keeps."""
    author: str
    message: str


class Visit(NamedTuple):
    """An entry of a reflog, which no clone or pull can bring."""

    log: str
    is_written: bool
    """Whether the commit was made then, and not fetched, copied or checked out."""
    message: str


def own_commits(root: Path) -> tuple[list[Commit], list[Visit]]:
    """Those under the person's address, and their reflogs, newest first. Raises `RefusedError`."""
    if (setting := output(root, "config", "user.email")) is None:
        raise RefusedError(f"{root}: git gave no answer. Check `git status` there.")
    if not (address := setting.strip().lower()):
        return [], []

    def entries(fields: str, *options: str) -> list[list[str]]:
        # `%ae` is the address as it was written. `%aE` would follow a clone's `.mailmap`.
        shape = f"--format=%ae%n{fields}%n%B", "--encoding=UTF-8", "-z", f"-n{MOST_COMMITS}"
        listed = insisting(root, *LOG, *shape, "--no-merges", *options, *_OWN_REFERENCES)
        found = (entry.split(b"\n", 1 + len(fields.split("%n"))) for entry in listed.split(b"\0"))
        own = (rest for author, *rest in found if author.lower() == address)
        return [[unix_lines(each.decode("utf-8", LENIENT)) for each in rest] for rest in own]

    commits = [
        Commit(name, int(at), author, message)
        for name, at, author, message in entries("%H%n%at%n%an")
        if at.isdecimal()
    ]
    return commits, [
        Visit(log.partition("@{")[0], bool(_WRITING.match(action)), message)
        for log, action, message in (entries("%gD%n%gs", "--walk-reflogs") if commits else ())
    ]


def state_of(checkout: Checkout) -> list[object]:
    """Differs whenever a branch or the person's address may have changed. It runs no git."""
    common = checkout.common_folder
    # Git renames a reference into place, which shows in the time of its folder.
    places = [Path(folder) for folder, _, _ in os.walk(common / "refs" / "heads")]
    places += [common / name for name in ("HEAD", "packed-refs", "reftable", "shallow")]
    places += sorted(common.glob("worktrees/*/HEAD"))
    variable = os.environ.get
    files = [
        variable("GIT_CONFIG_SYSTEM") or "/etc/gitconfig",
        variable("GIT_CONFIG_GLOBAL") or "~/.gitconfig",
        os.path.join(variable("XDG_CONFIG_HOME") or "~/.config", "git", "config"),
        str(common / "config"),
    ]
    state: list[object] = [each for each in os.environ.items() if "GIT_CONFIG" in each[0]]
    for place in places:
        with suppress(OSError):
            state.append((str(place), place.stat().st_mtime_ns))
    for file in files:
        with suppress(RefusedError):  # Git passes over such settings too.
            found = settings_in(Path(os.path.expanduser(file)))
            state += [each for each in found if each[0] in ("user", "includeif")]
    return state
