"""Where a project keeps its episodes, working state and user context. Cheap to import."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

StoreName = Literal["episodes", "state", "user", "records"]


class Copy(NamedTuple):
    """A line in a project's file that stands, or once stood, for a preference in the home."""

    scope: str
    """The original's folder, below `Places.preferences`."""
    key: str
    """A digest, as `reading` is, so that erased words are not kept here."""
    folder: str
    reading: str
    """How the line last read. Empty once it is no copy any more."""
    was_lost: bool = False

    @property
    def place(self) -> tuple[str, str]:
        return self.folder, self.key

    @property
    def line(self) -> str:
        return json.dumps(self)

    @classmethod
    def all_in(cls, content: bytes) -> list["Copy"]:
        found = []
        for line in content.splitlines():
            with suppress(ValueError, TypeError):
                scope, key, folder, reading, was_lost = json.loads(line)
                found.append(cls(str(scope), str(key), str(folder), str(reading), bool(was_lost)))
        return found


@dataclass(frozen=True)
class Places:
    root: Path
    key: str
    home: Path
    state_setting: Path | None = None
    user_setting: Path | None = None
    former_keys: tuple[str, ...] = ()

    @property
    def episodes(self) -> Path:
        return self.root / ".ai" / "memory" / "episodes"

    @property
    def state(self) -> Path:
        usual, reference = self.root / "design" / "memory", self.root / ".session_memory"
        return self.state_setting or (
            reference if reference.is_dir() and not usual.is_dir() else usual
        )

    @property
    def user(self) -> Path:
        return self.user_setting or self.root / "thoughts" / "shared" / "handoffs" / "eama"

    @property
    def preferences(self) -> Path:
        """Those for every project. Not in the memory folder, which homes may share through git."""
        return self.home / "preferences"

    @property
    def own_preferences(self) -> Path:
        """Those for this project alone."""
        folders = [self.preferences / key for key in (self.key, *self.former_keys)]
        return next(filter(Path.is_dir, folders), folders[0])

    @property
    def copies(self) -> Path:
        return self.preferences / "copies.jsonl"

    @property
    def copied_to(self) -> list[Path]:
        """The user context's folder in each project where a preference was stated."""
        with suppress(OSError):
            return sorted({Path(each.folder) for each in Copy.all_in(self.copies.read_bytes())})
        return []

    @property
    def records(self) -> Path:
        return self.root / "docs_dev"

    @property
    def personal(self) -> list[Path]:
        """The user context's folders, which hold the person's own words."""
        return [self.user, *(self.records / name for name in ("sessions", "approvals", "projects"))]

    @property
    def trusted(self) -> list[Path]:
        """The folders that a person chose, which may be links or lie anywhere."""
        return [self.root, *filter(None, [self.state_setting, self.user_setting])]
