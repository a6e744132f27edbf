"""Remove a memory from every read path, and keep it from being learned again (K30)."""

from datetime import UTC, datetime
from pathlib import Path

from afterword.pipeline.blocks import Value
from afterword.pipeline.jobs import reviewing, staging_files
from afterword.pipeline.jobs.lookup import find_memory, unknown_id
from afterword.pipeline.journal import Edit
from afterword.pipeline.markdown.document import Document
from afterword.pipeline.queue import Queue
from afterword.pipeline.stores.memories import revising, summaries, tombstones
from afterword.pipeline.stores.memories.parsing import Memory
from afterword.pipeline.stores.memories.store import Store
from afterword.pipeline.workspace import Workspace


class Forgotten(Value):
    id: str
    path: Path | None
    """Where it was stored, if it was."""
    batch: str | None
    """For `undo`. None once erased."""


def forget(workspace: Workspace, memory_id: str, erase: bool) -> Forgotten:
    """Also takes the id of a block that was never stored, or of a memory forgotten before."""
    located = find_memory(workspace, memory_id)
    memory, batch = located[1] if located else None, None
    entries = workspace.backlog.named(memory_id)
    if located and memory:
        memory_id, batch = memory.id, _remove(workspace, *located)
    elif entries and entries[0].state in ("staged", "held", "outdated", "undone"):
        batch = reviewing.reject(workspace, entries[0])
    elif not erase or memory_id not in workspace.forgotten(everywhere=True):
        raise unknown_id(memory_id)
    if erase:
        _erase(workspace, memory_id, memory)
    return Forgotten(
        id=memory_id, path=memory.path if memory else None, batch=None if erase else batch
    )


def _remove(workspace: Workspace, store: Store, memory: Memory) -> str:
    quotes = [
        str(e.get("quote"))
        for s in memory.sources
        for e in s.get("evidence", [])
        if isinstance(e, dict)
    ]
    stone = tombstones.Tombstone.of(memory.id, memory.text, quotes)
    with workspace.journal.batch(store.project, f"forgot {memory.id}", store.root) as batch:
        edits = [*revising.remove(store, memory), *summaries.without(store, memory.id)]
        batch.apply(
            [tombstones.add(store, stone, datetime.now(UTC)), *edits], f"forgot {memory.id}"
        )
    return batch.id


def _erase(workspace: Workspace, memory_id: str, memory: Memory | None) -> None:
    backlog = workspace.backlog
    blocks = [entry.block for entry in (*backlog.named(memory_id), *backlog.repeats_of(memory_id))]
    ids = {memory_id, *(block.id for block in blocks)}
    with workspace.journal.locked():
        files = workspace.journal.created_for(memory_id)
        if memory and memory.shape == "file":
            files.append(memory.path)
        for store in workspace.all_stores():
            names = [store.shown(file) for file in files]
            for edit in (*staging_files.without(store, ids), _log_without(store, names)):
                workspace.journal.write_unrecorded(edit)
        # Last and at once, since these records tell a second attempt what to look for.
        with workspace.db.transaction():
            workspace.journal.erase([*ids, *(file.name for file in files)])
            for block in ids:
                backlog.erase(block)
            Queue(workspace.db).drop_context([block.session_id for block in blocks])
        workspace.db.scrub()
    workspace.index.discard()


def _log_without(store: Store, names: list[str]) -> Edit:
    """A file's name is made of its title's words."""
    document = Document.read(store.run_log)
    for at, line in enumerate(document.lines):
        for name in filter(line.__contains__, names):
            document.replace(at, at + 1, [document.lines[at].replace(name, "(erased)")])
    return document.edit() if document.lines else Edit(document.path, None, None)
