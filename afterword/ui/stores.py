"""What the page asks of the stores that no command does."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from afterword.pipeline.archive.pages import excerpt_id
from afterword.pipeline.jobs.opening import open_workspace
from afterword.pipeline.storage.projects import known_projects
from afterword.pipeline.stores.memories.parsing import Memory
from afterword.pipeline.stores.memories.store import MemoryStore
from afterword.pipeline.stores.protocol import records_at
from afterword.pipeline.text.secrets import redact


@dataclass(frozen=True)
class Standing:
    """Which controls a record gets."""

    owner: str
    """Its project's key."""
    pinned: bool
    text: str
    """Whole, of a memory that can be edited, pinned and moved. Empty for any other record."""

    @property
    def is_global(self) -> bool:
        return not self.owner


def standings(
    records: Iterable[tuple[Path, str]], project: str | Path | None, everywhere: bool
) -> dict[tuple[Path, str], Standing]:
    """By file and id. A record that has just gone is left out."""
    wanted, found = set(records), {}
    with open_workspace(project) as workspace:
        stores = workspace.stores(everywhere)
        for path in {path for path, _ in wanted}:
            with suppress(OSError, ValueError):
                for store, owner, each in records_at(stores, path):
                    if (path, each.id) in wanted:
                        is_ours = isinstance(store, MemoryStore)
                        pinned = isinstance(each, Memory) and each.pinned
                        text = redact(each.text or each.title) if is_ours else ""
                        found[path, each.id] = Standing(owner, pinned, text)
    return found


def first_turn(session: str, since: datetime, project: str | Path | None) -> str | None:
    """The id of the excerpt with which a session went on at that time."""
    with open_workspace(project) as workspace:
        archive = workspace.archive
        turns = (
            (said.at, number, head.path.name)
            for head in archive.heads(archive.projects())
            if head.session_id == session and not head.subagent
            for number, said in enumerate(archive.read(head))
            if said.at >= since
        )
        first = min(turns, default=None)
        return excerpt_id(first[2], first[1]) if first else None


def folder_of(key: str, project: str | Path | None) -> str | Path | None:
    """Where to open a record, since two projects may use one id. `project` if it is gone."""
    with open_workspace(project) as workspace:
        others = (each for each in known_projects(workspace.db) if each.key == key)
        roots = (each.root for each in others if key != workspace.project.key)
        return next(filter(Path.is_dir, roots), project)


def is_empty(project: str | Path | None, everywhere: bool) -> bool:
    """Files alone do not tell: a store keeps its index page when its last memory goes."""
    with open_workspace(project) as workspace:
        index, shelves = workspace.index, workspace.shelves(everywhere)
        return not any(shelf.listing() for shelf in shelves) or not index.search(
            shelves, lambda _, within: index.table.where(within or "true", limit=1)
        )
