"""Read every stored record from its file, to list or to count them. No index is opened."""

import json
import logging
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from pathlib import Path

from afterword.pipeline.blocks.kinds import GLOBAL, Value
from afterword.pipeline.search.manifest import summary
from afterword.pipeline.search.records import Record, Shelf
from afterword.pipeline.storage.files import skipped
from afterword.pipeline.stores.memories import tombstones
from afterword.pipeline.stores.memories.parsing import Memory, lone_id
from afterword.pipeline.stores.memories.store import MemoryStore
from afterword.pipeline.stores.protocol import Located, Store
from afterword.pipeline.text.dates import modified_at
from afterword.pipeline.text.decoding import well_formed
from afterword.pipeline.text.digests import digest
from afterword.pipeline.text.secrets import redact
from afterword.pipeline.workspace import Workspace

log = logging.getLogger(__name__)

_FILES_WORTH_A_MARK = 200
_READ: dict[tuple[Path, str], dict[tuple[str, int, int], tuple[Path, list[Record]]]] = {}
"""The large stores as they were last read, since the page lists them at every click."""


class Stored(Value):
    id: str
    kind: str
    type: str
    title: str
    text: str
    source: Path
    recorded: datetime
    """When it was said, or else when its file last changed."""
    project: str
    """Its project's name, or `global`."""
    pinned: bool
    labels: list[str]
    """As in recall: each is a reason not to act on it."""
    author: str = ""
    """Of one that is shared with a team."""


class Listing(Value):
    memories: list[Stored]
    total: int
    """Before the limit."""
    withheld: int
    """Sensitive records, which are shown only when they are asked for."""


class Counts(Value):
    project: int
    everywhere: int
    """In the global store."""


def records_in(stores: Iterable[Store]) -> Iterator[Located]:
    """A file on two shelves belongs to the inner one."""
    shelved = [(store, shelf) for store in stores for shelf in store.shelves()]
    seen: set[Path] = set()
    for store, shelf in sorted(shelved, key=lambda pair: -len(pair[1].root.parts)):
        files, place = sorted(shelf.listing()), (shelf.root, shelf.project)
        before, now = _READ.pop(place, {}), {}
        for file in files:
            path, records = before.get(file) or (shelf.root / file[0], [])
            if path not in seen:
                seen.add(path)
                now[file] = path, (records := records or list(_records(shelf, path)))
                yield from (Located(store, shelf.project, record) for record in records)
        if isinstance(store, MemoryStore) and len(files) > _FILES_WORTH_A_MARK:
            _READ[place] = now


def listing(
    workspace: Workspace,
    kind: str,
    limit: int | None,
    everywhere: bool,
    only_global: bool,
    only_pinned: bool,
    with_sensitive: bool,
) -> Listing:
    visibility = workspace.visibility(workspace.project, everywhere)
    stores = workspace.stores(everywhere)
    found = [
        (record.recorded or modified_at(record.path), owner, record)
        for _, owner, record in records_in(stores)
        if kind in ("", record.kind, record.type)
        and not (only_global and owner)
        and not (visibility.is_forgotten(record) or visibility.shown_as(record))
        and (_is_pinned(record) or not only_pinned)
    ]
    shown = [each for each in found if with_sensitive or not visibility.is_sensitive(each[2])]
    shown.sort(key=lambda each: each[0])  # Reversed after, so that a log's last entry is first.
    memories = [
        Stored(
            id=record.id,
            kind=record.kind,
            type=record.type,
            title=redact(well_formed(record.title)),
            text=redact(well_formed(record.text or record.cues)),
            source=record.path,
            recorded=recorded,
            project=owner.rpartition("-")[0] or owner or GLOBAL,
            pinned=_is_pinned(record),
            labels=visibility.labels(record),
            author=well_formed(record.author) if isinstance(record, Memory) else "",
        )
        for recorded, owner, record in shown[::-1][:limit]
    ]
    return Listing(memories=memories, total=len(shown), withheld=len(found) - len(shown))


def counts(workspace: Workspace) -> Counts:
    stores = workspace.memory_stores(workspace.project)
    forgotten = {stone.id for store in stores for stone in tombstones.read(store)}
    counted = [(store.project, _count(workspace, store, forgotten)) for store in stores]
    repeats = len(workspace.overlaps(workspace.project).repeats)
    return Counts(
        project=sum(number for owner, number in counted if owner) - repeats,
        everywhere=sum(number for owner, number in counted if not owner),
    )


def _count(workspace: Workspace, store: MemoryStore, forgotten: Collection[str]) -> int:
    shelf, db = store.shelf, workspace.db
    files, mark = shelf.listing(), f"count of {db.name_of(store.root)}"
    state = digest(summary(files), *sorted(forgotten))
    known, number = json.loads(db.mark(mark) or '["", 0]')
    if known != state:
        names = (each for name, _, _ in files for each in _ids(shelf, shelf.root / name))
        number = sum(name not in forgotten for name in names)
        if len(files) + number > _FILES_WORTH_A_MARK:
            with db.noting():
                db.set_mark(mark, json.dumps([state, number]))
    return int(number)


def _ids(shelf: Shelf, path: Path) -> list[str]:
    try:
        content = shelf.read(path)
        return [own] if (own := lone_id(content)) else [r.id for r in shelf.parse(path, content)]
    except (OSError, ValueError):
        return []  # `list` and `recall` name it.


def _records(shelf: Shelf, path: Path) -> Iterable[Record]:
    try:
        if well_formed(str(path)) != str(path):
            raise ValueError("its name is not valid text")
        return shelf.parse(path, shelf.read(path))
    except (OSError, ValueError) as error:
        log.warning("%s", well_formed(skipped(path, error)))
        return []


def _is_pinned(record: Record) -> bool:
    return isinstance(record, Memory) and record.pinned
