"""Tell what came with a clone from what is the person's own."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from afterword.pipeline.storage.database import Database
from afterword.pipeline.storage.git import is_local
from afterword.pipeline.storage.projects import Project


class Trust:
    """`chosen` are the folders that the home's own settings name."""

    def __init__(self, db: Database, project: Project, chosen: Sequence[Path]) -> None:
        self._db, self._project, self._chosen = db, project, chosen
        self._judged: dict[Path, bool] = {}

    @cached_property
    def _granted(self) -> list[Path]:
        query = "SELECT folder FROM trusted WHERE project = ?"
        return [self._project.root / name for (name,) in self._db.rows(query, self._project.key)]

    def covers(self, path: Path) -> bool:
        """Whether a file or folder may speak to an agent unasked, or say where to write."""
        if path not in self._judged:
            root = self._project.root
            self._judged[path] = (
                not path.is_relative_to(root)
                or any(map(path.is_relative_to, [*self._chosen, *self._granted]))
                or not path.exists()
                or bool(is_local(root, [path]))
            )
        return self._judged[path]

    def grant(self, *paths: Path) -> None:
        """To these, or else to all of it, in every checkout of the project."""
        for path in paths or [self._project.root]:
            self._add(str(path.relative_to(self._project.root)))

    def claim_if_new(self, folder: Path) -> None:
        """Before a write: a store that this home starts stays its own, even once committed."""
        is_open = self._project.root in folder.parents and folder not in self._granted
        if is_open and not any(folder.rglob("*.[Mm]*")):
            self._add(str(folder))

    def revoke(self) -> None:
        self._db.run("DELETE FROM trusted WHERE project = ?", self._project.key)

    def _add(self, folder: str) -> None:
        self._db.run("INSERT OR IGNORE INTO trusted VALUES (?, ?)", self._project.key, folder)
        self._granted.append(self._project.root / folder)
        self._judged.clear()
