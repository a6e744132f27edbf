"""Find a stored memory by its id."""

from collections.abc import Sequence
from pathlib import Path

from afterword.config.errors import InputError
from afterword.pipeline.files import read_if_present
from afterword.pipeline.gate import neighbours
from afterword.pipeline.search.records import Record
from afterword.pipeline.stores.memories import tombstones
from afterword.pipeline.stores.memories.parsing import Memory
from afterword.pipeline.stores.memories.store import Store
from afterword.pipeline.workspace import Workspace


def memory_at(stores: Sequence[Store], path: Path, memory_id: str) -> tuple[Store, Memory] | None:
    """The memory as its file has it now."""
    for store in sorted(stores, key=lambda store: not path.is_relative_to(store.root)):
        for memory in store.read(path):
            if memory.id == memory_id:
                return store, memory
    return None


def find_memory(workspace: Workspace, memory_id: str) -> tuple[Store, Memory] | None:
    """In this project or the global store first, then in any other."""
    for everywhere in (False, True):
        stores = workspace.all_stores() if everywhere else workspace.stores(workspace.project)
        found = neighbours.named(workspace.index, [store.shelf for store in stores], memory_id)
        located = memory_at(stores, found.path, found.id) if found and found.path else None
        if located and all(stone.id != located[1].id for stone in tombstones.read(located[0])):
            return located
    return None


def find_record(workspace: Workspace, record_id: str) -> Record | None:
    """Of any kind but a memory, in this project."""
    shelves = workspace.shelves()
    found = neighbours.named(workspace.index, shelves, record_id)
    if not found or not found.path or found.is_memory:
        return None
    path, content = found.path, read_if_present(found.path) or b""
    owners = (shelf for shelf in shelves if path.is_relative_to(shelf.root))
    records = (record for shelf in owners for record in shelf.parse(path, content))
    return next((record for record in records if record.id == found.id), None)


def require_memory(workspace: Workspace, memory_id: str) -> tuple[Store, Memory]:
    if found := find_memory(workspace, memory_id):
        return found
    raise unknown_id(memory_id)


def unknown_id(memory_id: str) -> InputError:
    return InputError(f"No memory has the id {memory_id}. `afterword recall` shows each one's id.")
