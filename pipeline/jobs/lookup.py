"""Find a stored memory by its id."""

from collections.abc import Sequence
from pathlib import Path

from afterword.config.errors import InputError
from afterword.pipeline.gate import neighbours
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
    for stores in (workspace.stores(workspace.project), workspace.all_stores()):
        found = neighbours.named(workspace.index, [store.shelf for store in stores], memory_id)
        located = memory_at(stores, found.path, found.id) if found and found.path else None
        if located and all(stone.id != located[1].id for stone in tombstones.read(located[0])):
            return located
    return None


def require_memory(workspace: Workspace, memory_id: str) -> tuple[Store, Memory]:
    if found := find_memory(workspace, memory_id):
        return found
    raise unknown_id(memory_id)


def unknown_id(memory_id: str) -> InputError:
    return InputError(f"No memory has the id {memory_id}. `afterword recall` shows each one's id.")
