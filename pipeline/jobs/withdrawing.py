"""Let a session's later turns take back the memories that its earlier ones gave."""

from collections.abc import Sequence

from afterword.pipeline.blocks.backlog import Move
from afterword.pipeline.blocks.kinds import MemoryBlock
from afterword.pipeline.gate import filters
from afterword.pipeline.jobs import lookup
from afterword.pipeline.storage.projects import Project
from afterword.pipeline.stores.memories.parsing import Memory
from afterword.pipeline.text.words import one_line
from afterword.pipeline.workspace import Workspace

_REVERSED = "reversed later in its session"
_SUCCESSOR = "a-later-turn"
_MOST_KEPT = 20


def kept_so_far(workspace: Workspace, project: Project, session: str) -> list[MemoryBlock]:
    if not (given := workspace.backlog.of_session(session)):
        return []  # A session's first round need not read the tombstones.
    stones = workspace.tombstones_of(project)
    return [
        entry.block
        for entry in given
        if isinstance(entry.block, MemoryBlock)
        and entry.block.evidence
        and entry.project.key == project.key
        and entry.state in ("staged", "held", "written")
        and not filters.is_forgotten(entry.block, stones)
    ][-_MOST_KEPT:]


def withdraw(workspace: Workspace, project: Project, blocks: Sequence[MemoryBlock]) -> list[str]:
    """Returns the ids of those that an earlier round had given. Repeating it changes nothing."""
    earlier = []
    for block in blocks:
        entries = workspace.backlog.named(block.id)
        state = next((each.state for each in entries if each.project.key == project.key), None)
        move = Move(block, project, "outdated", _REVERSED)
        if state in (None, "staged", "held"):
            workspace.backlog.move(move)
            earlier += [block.id] if state else []
        elif state == "written" and _mark_replaced(workspace, block, move):
            earlier.append(block.id)
    return earlier


def _mark_replaced(workspace: Workspace, block: MemoryBlock, move: Move) -> bool:
    """It stays in its file. What the person has since touched, or said elsewhere, is left alone."""
    store, note = workspace.store(move.project, background=True), f"withdrew {block.id}"
    with workspace.journal.batch(move.project.key, note, store.root) as batch:
        for found in lookup.among(workspace, [store, workspace.global_store], block.id):
            memory = found.record
            if (
                isinstance(memory, Memory)
                and one_line(memory.text) == block.detail
                and not (memory.pinned or memory.superseded_by)
                and all(source.get("session") == block.session_id for source in memory.sources)
            ):
                files = workspace.files()
                found.store.supersede(files, memory, _SUCCESSOR)
                batch.apply(files.edits(), note, [block.id], workspace.backlog.planned([move]))
    return batch.used
