"""Whether a file or a symbol was in a repository, and is there no more."""

import os
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from afterword.pipeline.storage import git
from afterword.pipeline.text.code_names import is_path, refers_to

_MOST_COMMITS = 20_000
_AROUND = 20
"""A name is looked for in this many commits before and after it was said, not in all history."""
_GREP = ("grep", "-I", "-w", "-F", "--no-color", "--no-line-number", "--no-column")
# A changelog, or the memory itself, goes on naming what the code has lost.
_CODE_ONLY = ("--", *(f":(exclude,icase)*.{each}" for each in ("md", "markdown", "rst", "txt")))
_DEFINITION = (
    r"\b(?:def|class|function\*?|func(?: \([^)]*\))?|fn|fun|struct|enum|interface|trait|type"
    r"|protocol|module|define|const|let|var|val)\s+(?:self\.)?{0}\b(?!\s*=\s*require\b)"
    r"|^(?:export )?{0}\s*(?::[^=]+)?=(?!=)|^\s*{0}\(\)\s*\{{"
    r"|\b(?:public|private|protected|static)\b[^=(]*\b{0}\s*[(=;{{]"
    r"|^\w[\w *&:<>]*[ *:]{0}\([^;]*$"
)


class Codebase:
    """Whatever git cannot say counts as not gone."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._homes: dict[str, str | None] = {}
        """For each name that was looked up: a file that is it or holds it, if any does."""
        self._was_there: dict[tuple[str, int], bool] = {}

    @property
    def files_seen(self) -> list[Path]:
        """Those on which the answers so far rest."""
        places = (home or name for name, home in self._homes.items() if home or is_path(name))
        return [self._root / place for place in dict.fromkeys(places)]

    def look_up(self, names: Iterable[str]) -> None:
        """Many at once take no longer than one."""
        new = [name for name in dict.fromkeys(names) if name not in self._homes]
        self._homes |= {name: self._file_called(name) for name in new if is_path(name)}
        if symbols := [name for name in new if not is_path(name)]:
            self._homes |= self._holders(symbols)

    def gone(self, names: Sequence[str], said_at: float) -> list[str]:
        self.look_up(names)
        if not (absent := [name for name in names if self._homes[name] is None]):
            return []
        times = self._commits.values()
        place = next((at for at, time in enumerate(times) if time <= said_at), len(times) - 1)
        if new := [name for name in absent if (name, place) not in self._was_there]:
            found = self._once_there(new, place) if self._commits else set()
            self._was_there |= {(name, place): name in found for name in new}
        return [name for name in absent if self._was_there[name, place]]

    def _file_called(self, name: str) -> str | None:
        if os.path.lexists(self._root / name):
            return name
        # What a sparse checkout leaves out is still in the repository.
        named = _matching(name, self._files)
        return next((p for p in named if self._files[p] or os.path.lexists(self._root / p)), None)

    def _holders(self, symbols: Sequence[str]) -> dict[str, str | None]:
        listed = self._git(*_GREP, "-o", "-z", "--untracked", *_each(symbols), *_CODE_ONLY)
        hits = re.findall(r"([^\0]+)\0(\w+)\n", os.fsdecode(listed or b""))
        holders = {name: file for file, name in reversed(hits)}
        is_partial = listed is None or (len(holders) < len(symbols) and any(self._files.values()))
        return {name: holders.get(name, "" if is_partial else None) for name in symbols}

    def _once_there(self, names: Sequence[str], place: int) -> set[str]:
        commits = list(self._commits)
        trees = list(dict.fromkeys([commits[0], commits[place]]))
        changes = *git.LOG, "--no-walk", *commits[max(0, place - _AROUND) : place + _AROUND]
        found: set[str] = set()
        if paths := list(filter(is_path, names)):
            listings = [self._git("ls-tree", "-r", "-z", "--name-only", tree) for tree in trees]
            listings.append(self._git(*changes, "-z", "--name-only", "--"))
            known = {path for listing in listings for path in git.names_in(listing)}
            found |= {name for name in paths if self._was_source(_matching(name, known))}
        if symbols := [name for name in names if not is_path(name)]:
            standing = self._git(*_GREP, "-h", *_each(symbols), *trees, *_CODE_ONLY) or b""
            edits = self._git(*changes, "--no-color", "-U0", f"-G{'|'.join(symbols)}", *_CODE_ONLY)
            lines = [*standing.split(b"\n"), *re.findall(rb"(?m)^[-+](.*)", edits or b"")]
            found |= {name for name in symbols if _is_defined(name, lines)}
        return found

    def _was_source(self, paths: Sequence[str]) -> bool:
        """A file that is ignored by now is made by a build, or by each person for themselves."""
        return bool(paths) and self._git("check-ignore", "--no-index", "--", f"./{paths[0]}") == b""

    @cached_property
    def _files(self) -> dict[str, bool]:
        """Each one that git tracks or would, and whether the checkout leaves it out."""
        listed = self._git("ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard")
        return {line[2:]: line[0] == "S" for line in git.names_in(listed)}

    @cached_property
    def _commits(self) -> dict[str, int]:
        """Newest first, each with its time."""
        listed = self._git("rev-list", "--timestamp", f"-n{_MOST_COMMITS}", "HEAD", "--") or b""
        return {name: int(time) for time, name in map(str.split, listed.decode().splitlines())}

    @cached_property
    def _is_repository(self) -> bool:
        return os.path.exists(self._root / ".git")

    def _git(self, *arguments: str) -> bytes | None:
        return git.output(self._root, *arguments) if self._is_repository else None


def _matching(name: str, paths: Iterable[str]) -> list[str]:
    return sorted(path for path in paths if refers_to(name, path))


def _each(symbols: Iterable[str]) -> list[str]:
    return [word for symbol in symbols for word in ("-e", symbol)]


def _is_defined(symbol: str, lines: Iterable[bytes]) -> bool:
    """What the code only used is some library's, and outlives its last use here."""
    name, definition = symbol.encode(), re.compile(_DEFINITION.format(symbol).encode())
    return any(name in line and definition.search(line[:300]) for line in lines)
