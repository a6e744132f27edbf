"""Find a stored record of any kind by its id."""

from collections.abc import Sequence
from pathlib import Path

from afterword.config.errors import InputError
from afterword.pipeline.blocks.backlog import SHARED, Entry
from afterword.pipeline.search.records import Record, Shelf
from afterword.pipeline.search.table import all_of, called, one_of, stem_of
from afterword.pipeline.storage.projects import Project
from afterword.pipeline.stores.memories.store import is_shared
from afterword.pipeline.stores.protocol import Located, Store, records_at
from afterword.pipeline.workspace import Workspace


def find(workspace: Workspace, name: str, only_here: bool = False) -> Located | None:
    """In what this project sees first, then in any other."""
    here = workspace.visibility(workspace.project)
    if found := among(workspace, workspace.stores(), name):
        return None if here.is_forgotten(found[0].record) else found[0]
    # Projects may share an id, such as P-001, and a second `forget` must not take another's.
    if only_here or name in here.forgotten:
        return None
    anywhere = workspace.visibility(workspace.project, everywhere=True)
    found = among(workspace, workspace.stores(everywhere=True), name)
    found = [each for each in found if not anywhere.is_forgotten(each.record)]
    if len(owners := sorted({each.project.rpartition("-")[0] for each in found})) > 1:
        raise InputError(f"{name} is an id in {' and '.join(owners)}. Choose with --project.")
    return found[0] if found else None


def among(workspace: Workspace, stores: Sequence[Store], name: str) -> list[Located]:
    """Those with this id, or else with this file name, in the order of the stores."""
    found = _in_files(workspace, stores, called(name))
    by_id = [each for each in found if each.record.id == name]
    return by_id or [each for each in found if each.record.name == stem_of(name)]


def _in_files(workspace: Workspace, stores: Sequence[Store], condition: str) -> list[Located]:
    """Every record of the files in which the index has a row that meets the condition."""

    def query(shelves: dict[int, Shelf], within: str | None) -> list[Path]:
        rank = {number: at for at, number in enumerate(shelves)}
        rows = workspace.index.table.where(all_of(within, condition))
        rows.sort(key=lambda row: rank[row["shelf"]])
        return list(dict.fromkeys(shelves[row["shelf"]].root / row["file"] for row in rows))

    paths = workspace.index.search([shelf for each in stores for shelf in each.shelves()], query)
    return [found for path in paths for found in records_at(stores, path)]


def require(workspace: Workspace, name: str) -> Located:
    if found := find(workspace, name):
        return found
    raise unknown_id(name)


def owner(workspace: Workspace, key: str) -> Project:
    """The project with this key. For the global store, the current one."""
    return next((each for each in workspace.all_projects() if each.key == key), workspace.project)


def twins(workspace: Workspace, project: Project, name: str) -> list[Located]:
    """The memories that are shown as one under this id."""
    names = workspace.overlaps(project).twins_of(name)
    stores = [store for store in workspace.memory_stores(project) if store.project]
    return [Located(s, s.project, m) for s in stores for m in s.memories() if m.id in names]


def shared_twins(
    workspace: Workspace, project: Project, store: Store, own: Record
) -> list[Located]:
    """The others in the team's store, which would come to the fore if this one changed."""
    found = twins(workspace, project, own.id) if is_shared(store) else []
    return [each for each in found if is_shared(each.store) and each.record != own]


def replaced_by(workspace: Workspace, found: Sequence[Located]) -> list[Located]:
    """The records that name one of these as their successor."""
    if not (keys := {each.project for each in found}):
        return []
    stores = workspace.stores(everywhere=True) if "" in keys else []
    for project in () if stores else (owner(workspace, key) for key in keys):
        stores += [*workspace.memory_stores(project), *workspace.project_stores(project)]
    names = {name for each in found for name in _names(each)}
    older = _in_files(workspace, stores, one_of("superseded_by", names))
    return [each for each in older if each.record.superseded_by in names]


def succeeds(found: Located, older: Located) -> bool:
    return older.record.superseded_by in _names(found)


def _names(found: Located) -> set[str]:
    return set(filter(None, [found.record.id, found.record.name, found.record.claim]))


def blocks_behind(workspace: Workspace, found: Located) -> list[Entry]:
    """Those that became a record which has no place for its session and quotes."""
    record = found.record
    if is_shared(found.store):
        return [e for e in workspace.backlog.named(record.id) if e.reason == SHARED]
    if record.kind in ("memory", "finding"):
        return []
    return [
        entry
        for entry in workspace.backlog.entries(
            "written", [found.project] if found.project else None
        )
        if entry.block.record in (record.type, record.kind)
        and (
            entry.block.claim == record.claim
            if record.claim
            else record.title == entry.block.title or record.text == entry.block.detail
        )
    ]


def unknown_id(name: str) -> InputError:
    return InputError(f"No memory has the id {name}. `afterword list` shows each one's id.")
