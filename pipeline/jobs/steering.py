"""Reword a stored memory, pin it, or move it to another store."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from afterword.config.errors import InputError
from afterword.config.limits import LONGEST_MEMORY, LONGEST_TEXT
from afterword.config.settings import Category
from afterword.pipeline.blocks.kinds import GLOBAL, MemoryBlock, Value
from afterword.pipeline.gate.candidates import CATEGORIES
from afterword.pipeline.jobs import lookup
from afterword.pipeline.markdown import frontmatter
from afterword.pipeline.markdown.editing import Files
from afterword.pipeline.storage.files import unused_name
from afterword.pipeline.storage.projects import Project
from afterword.pipeline.stores.memories import index_page, revising, rewording, writers
from afterword.pipeline.stores.memories.parsing import Memory
from afterword.pipeline.stores.memories.routing import route
from afterword.pipeline.stores.memories.store import DEFAULT_FOLDERS, MemoryStore
from afterword.pipeline.text import inputs
from afterword.pipeline.text.dates import local_now, modified_at
from afterword.pipeline.text.relative_days import dated
from afterword.pipeline.workspace import Workspace

_CATEGORY_OF: dict[str, Category] = {
    "lessons": "correction",
    "feedback": "correction",
    "user": "correction",
    "playbooks": "playbook",
    "decisions": "decision",
}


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
    with _changing(workspace, project, store, f"edited {memory.id}", memory) as files:
        memory = rewording.reword(files, store, memory, text)
        if memory.shape == "file" and workspace.visibility(project).is_sensitive(memory):
            for page in store.index_pages:
                index_page.remove_line(files.page(page, is_listing=True), memory.path)
    return _changed(workspace, project, memory, files.batch)


def pin(workspace: Workspace, name: str, pinned: bool) -> Changed:
    store, memory, project = _memory(workspace, name)
    if memory.pinned == pinned:
        return _changed(workspace, project, memory, None)
    reason = f"{'pinned' if pinned else 'unpinned'} {memory.id}"
    with _changing(workspace, project, store, reason, memory) as files:
        revising.pin(files, store, memory, pinned)
        if revising.read_back(files, store, memory.path, memory.id, memory.text).pinned != pinned:
            raise InputError(f"{memory.path}: is pinned as a whole. Delete its `pinned` line.")
    return _changed(workspace, project, memory, files.batch)


def move(workspace: Workspace, name: str, is_global: bool) -> Changed:
    """To the global store, or else to this project's."""
    store, memory, _ = _memory(workspace, name)
    project = workspace.project
    target = workspace.global_store if is_global else workspace.store(project)
    if target.root == store.root:
        return _changed(workspace, project, memory, None)
    workspace.ignored(project).refuse(f"{memory.title}\n\n{memory.text}")
    reason = f"moved {memory.id} to {'the global store' if is_global else project.name}"
    is_listed = workspace.visibility(project).may_tell(replace(memory, path=target.root))
    with _changing(workspace, project, store, reason, memory) as files:
        workspace.prepare(target)
        if memory.shape == "file":
            moved = _copy_file(files, store, target, memory, is_listed)
        else:
            moved = _copy_part(files, store, target, memory, project)
        store.remove(files, memory)
    return _changed(workspace, project, moved, files.batch)


def _memory(workspace: Workspace, name: str) -> tuple[MemoryStore, Memory, Project]:
    store, owner, record = lookup.require(workspace, name)
    if isinstance(store, MemoryStore) and isinstance(record, Memory):
        return store, record, lookup.owner(workspace, owner)
    raise InputError(f"{name} is not in a memory store of afterword's. Edit {record.path} instead.")


@contextmanager
def _changing(
    workspace: Workspace, project: Project, store: MemoryStore, reason: str, memory: Memory
) -> Iterator[Files]:
    with workspace.journal.batch(project.key, reason, store.root, workspace.project.key) as batch:
        yield (files := workspace.files(project=project))
        batch.apply(files.edits(), reason, [memory.id])
        files.batch = batch.id if batch.used else None


def _changed(workspace: Workspace, project: Project, memory: Memory, batch: str | None) -> Changed:
    labels = workspace.visibility(project).labels(memory)
    return Changed(id=memory.id, path=memory.path, batch=batch, labels=labels)


def _copy_file(
    files: Files, store: MemoryStore, target: MemoryStore, memory: Memory, is_listed: bool
) -> Memory:
    """Whole, with whatever a person has added to it."""
    path = target.configured(store.shown(memory.path))
    if target.is_reserved(path) or not (
        path.parent.is_dir() or path.parent.name in DEFAULT_FOLDERS
    ):
        path = target.root / path.name
    document = files.page(path := unused_name(path, "{0.stem}_{1}{0.suffix}"))
    document.insert(0, files.page(memory.path).lines)
    if not memory.ours:  # Its id came from where it was.
        frontmatter.put(document, "id", [frontmatter.line("id", memory.id)])
        if "sources" not in frontmatter.read(document.lines):
            frontmatter.put(document, "sources", ["sources: []"])
    if is_listed:
        page = files.page(target.index_page(), is_listing=True)
        section = "Project" if target.project else "Global"
        index_page.add_line(page, path, memory.title, memory.description or memory.text, section)
    return revising.read_back(files, target, path, memory.id, memory.text)


def _copy_part(
    files: Files, store: MemoryStore, target: MemoryStore, memory: Memory, project: Project
) -> Memory:
    """Written as a new memory of its category would be."""
    by_place = _CATEGORY_OF.get(memory.type or store.shown(memory.path).partition("/")[0], "fact")
    block = MemoryBlock(
        id=memory.id,
        scope=project.name if target.project else GLOBAL,
        type=next((each for each in CATEGORIES if each == memory.type), by_place),
        title=memory.title,
        detail=memory.text,
        said_at=memory.recorded or modified_at(memory.path),
        origin="person",
    )
    to = route(block, project.name, target, target)
    if memory.sensitive and not to.sensitive:
        raise InputError(f"{memory.path}: is marked sensitive as a whole. Move the file by hand.")
    if writers.replaces_text(block, to):
        raise InputError(f"{to.path}: has a row for {memory.title} already. Forget one of the two.")
    path = writers.write(files, block, to)
    moved = revising.read_back(files, target, path, memory.id, memory.text)
    revising.annotate(files, target, moved, sources=list(memory.sources), pinned=memory.pinned)
    if memory.superseded_by:
        revising.supersede(files, target, moved, memory.superseded_by)
    return revising.read_back(files, target, path, memory.id, memory.text)
