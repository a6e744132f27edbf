"""Reword a stored memory, pin it, or move it to another store."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from afterword.config.errors import InputError
from afterword.config.limits import LONGEST_MEMORY, LONGEST_TEXT
from afterword.pipeline.blocks.kinds import Value
from afterword.pipeline.jobs import lookup
from afterword.pipeline.jobs.moving import Mover
from afterword.pipeline.markdown.editing import Files
from afterword.pipeline.storage.projects import Project
from afterword.pipeline.stores.memories import index_page, revising, rewording, shared
from afterword.pipeline.stores.memories.parsing import Memory
from afterword.pipeline.stores.memories.store import MemoryStore
from afterword.pipeline.text import inputs
from afterword.pipeline.text.dates import local_now
from afterword.pipeline.text.relative_days import dated
from afterword.pipeline.workspace import Workspace


class Changed(Value):
    id: str
    path: Path
    batch: str | None = None
    """For `undo`. None if it was so already."""
    labels: list[str] = []
    """Each keeps it out of the brief, even when it is pinned."""


def edit(workspace: Workspace, name: str, text: str) -> Changed:
    store, memory, project = _memory(workspace, name)
    longest = LONGEST_MEMORY if len(memory.text) <= LONGEST_MEMORY else LONGEST_TEXT
    text = dated(inputs.required_text(text, "The new text", longest), local_now().date())
    workspace.ignored(project).refuse(text)
    if text == memory.text:
        return _changed(workspace, project, memory, None)
    with changing(workspace, project, store, f"edited {memory.id}", memory) as files:
        memory = reword(workspace, project, files, store, memory, text)
    return _changed(workspace, project, memory, files.batch)


def reword(
    workspace: Workspace,
    project: Project,
    files: Files,
    store: MemoryStore,
    memory: Memory,
    text: str,
) -> Memory:
    _drop_twins(workspace, project, files, store, memory)
    memory = rewording.reword(files, store, memory, text)
    is_sensitive = workspace.visibility(project).is_sensitive(memory)
    if is_sensitive and store.is_shared:
        raise InputError(
            f"The new text is sensitive. Run `afterword move {memory.id} --here` first."
        )
    if is_sensitive and memory.shape == "file":
        for page in store.index_pages:
            index_page.remove_line(files.page(page, is_listing=True), memory.path)
    if store.is_shared and memory.author:
        shared.take_over(files.page(memory.path))
    return memory


def _drop_twins(
    workspace: Workspace, project: Project, files: Files, store: MemoryStore, memory: Memory
) -> None:
    for twin in lookup.shared_twins(workspace, project, store, memory):
        twin.store.remove(files, twin.record)


def pin(workspace: Workspace, name: str, pinned: bool) -> Changed:
    store, memory, project = _memory(workspace, name)
    if memory.pinned == pinned:
        return _changed(workspace, project, memory, None)
    reason = f"{'pinned' if pinned else 'unpinned'} {memory.id}"
    with changing(workspace, project, store, reason, memory) as files:
        revising.pin(files, store, memory, pinned)
        if revising.read_back(files, store, memory.path, memory.id, memory.text).pinned != pinned:
            raise InputError(f"{memory.path}: is pinned as a whole. Delete its `pinned` line.")
    return _changed(workspace, project, memory, files.batch)


def move(workspace: Workspace, name: str, is_global: bool, is_shared: bool) -> Changed:
    """To the global store, to the team's, or else to the person's own for this project."""
    store, memory, _ = _memory(workspace, name)
    own = workspace.store(project := workspace.project)
    if is_shared and not own.is_shared:
        raise InputError(
            f"{project.root}: you share no memories here. Run `afterword share` first."
        )
    target = workspace.global_store if is_global else own if is_shared else own.personal or own
    if target.root == store.root:
        return _changed(workspace, project, memory, None)
    place = "the global store" if is_global else "the shared store" if is_shared else project.name
    reason = f"moved {memory.id} to {place}"
    with workspace.journal.batch(project.key, reason, store.root, project.key) as batch:
        mover = Mover(workspace, project, files := workspace.files(project=project))
        _drop_twins(workspace, project, files, store, memory)
        moved = mover.move(store, memory, target)
        batch.apply(files.edits(), reason, [memory.id], workspace.backlog.planned(mover.moves))
    return _changed(workspace, project, moved, batch.id)


def _memory(workspace: Workspace, name: str) -> tuple[MemoryStore, Memory, Project]:
    store, owner, record = lookup.require(workspace, name)
    if isinstance(store, MemoryStore) and isinstance(record, Memory):
        return store, record, lookup.owner(workspace, owner)
    raise InputError(f"{name} is not in a memory store of afterword's. Edit {record.path} instead.")


@contextmanager
def changing(
    workspace: Workspace, project: Project, store: MemoryStore, reason: str, memory: Memory
) -> Iterator[Files]:
    with workspace.journal.batch(project.key, reason, store.root, workspace.project.key) as batch:
        yield (files := workspace.files(project=project))
        batch.apply(files.edits(), reason, [memory.id])
        files.batch = batch.id if batch.used else None


def _changed(workspace: Workspace, project: Project, memory: Memory, batch: str | None) -> Changed:
    labels = workspace.visibility(project).labels(memory)
    return Changed(id=memory.id, path=memory.path, batch=batch, labels=labels)
