"""Move a memory to another store. It keeps its id."""

from dataclasses import replace

from afterword.config.errors import InputError
from afterword.config.settings import Category
from afterword.pipeline.blocks.backlog import SHARED, Move
from afterword.pipeline.blocks.kinds import GLOBAL, Evidence, MemoryBlock
from afterword.pipeline.gate.candidates import CATEGORIES
from afterword.pipeline.jobs.provenance import evidence_in
from afterword.pipeline.markdown import frontmatter
from afterword.pipeline.markdown.editing import Files
from afterword.pipeline.storage.files import unused_name
from afterword.pipeline.storage.projects import Project
from afterword.pipeline.stores.memories import index_page, revising, shared, writers
from afterword.pipeline.stores.memories.parsing import Memory
from afterword.pipeline.stores.memories.routing import route
from afterword.pipeline.stores.memories.store import DEFAULT_FOLDERS, MemoryStore
from afterword.pipeline.text.dates import modified_at, timestamp
from afterword.pipeline.text.secrets import has_secret
from afterword.pipeline.workspace import Workspace

_CATEGORY_OF: dict[str, Category] = {
    "lessons": "correction",
    "feedback": "correction",
    "user": "correction",
    "playbooks": "playbook",
    "decisions": "decision",
}


class Mover:
    """For one batch of one project."""

    def __init__(self, workspace: Workspace, project: Project, files: Files) -> None:
        self._workspace, self._project, self._files = workspace, project, files
        self._visibility = workspace.visibility(project)
        self.moves: list[Move] = []
        """For the backlog, which keeps the quotes that do not go to the team."""

    def move(self, store: MemoryStore, memory: Memory, target: MemoryStore) -> Memory:
        files = self._files
        self._workspace.ignored(self._project).refuse(f"{memory.title}\n\n{memory.text}")
        if target.is_shared and self._visibility.is_sensitive(memory):
            raise InputError(f"{memory.id} is sensitive, so it is not shared.")
        self._workspace.prepare(target)
        if store.is_shared or target.is_shared:  # Another branch can have kept it in both.
            for stale in (each for each in target.memories() if each.id == memory.id):
                target.remove(files, stale)
        copy = self._copy_file if memory.shape == "file" else self._copy_part
        moved = copy(store, memory, target)
        if target.is_shared:
            shared.sign(document := files.page(moved.path), "person")
            if has_secret("\n".join(document.lines)):
                raise InputError(f"{memory.path}: holds a credential. Take it out, then share it.")
            if (block := as_block(store, memory, self._project.name)).evidence:
                self.moves.append(Move(block, self._project, "written", SHARED))
        elif store.is_shared and target.project:
            revising.annotate(files, target, moved, private=True)
        store.remove(files, memory)
        return revising.read_back(files, target, moved.path, memory.id, memory.text)

    def _copy_file(self, store: MemoryStore, memory: Memory, target: MemoryStore) -> Memory:
        """Whole, with whatever a person has added to it."""
        files, path = self._files, target.configured(store.shown(memory.path))
        if target.is_shared:
            path = shared.new_path(target.root, memory.title)
        elif target.is_reserved(path) or not (
            path.parent.is_dir() or path.parent.name in DEFAULT_FOLDERS
        ):
            path = target.root / path.name
        document = files.page(path := unused_name(path, "{0.stem}_{1}{0.suffix}"))
        document.insert(0, files.page(memory.path).lines)
        if not memory.ours:  # Its id came from where it was.
            frontmatter.put(document, "id", [frontmatter.line("id", memory.id)])
            if "sources" not in frontmatter.read(document.lines):
                frontmatter.put(document, "sources", ["sources: []"])
        if target.is_shared and not memory.recorded:  # A clone keeps no file's time.
            day = timestamp(modified_at(memory.path))
            frontmatter.put(document, "recorded", [f"recorded: {day}"])
        if not target.is_shared and self._visibility.may_tell(replace(memory, path=target.root)):
            page = files.page(target.index_page(), is_listing=True)
            section = "Project" if target.project else "Global"
            index_page.add_line(
                page, path, memory.title, memory.description or memory.text, section
            )
        return revising.read_back(files, target, path, memory.id, memory.text)

    def _copy_part(self, store: MemoryStore, memory: Memory, target: MemoryStore) -> Memory:
        """Written as a new memory of its category would be."""
        files, name = self._files, self._project.name
        block = as_block(store, memory, name if target.project else GLOBAL)
        to = route(block.model_copy(update={"evidence": []}), name, target, target)
        if memory.sensitive and not to.sensitive:
            raise InputError(
                f"{memory.path}: is marked sensitive as a whole. Move the file by hand."
            )
        if writers.replaces_text(block, to):
            raise InputError(
                f"{to.path}: has a row for {memory.title} already. Forget one of the two."
            )
        path = writers.write(files, block, to)
        moved = revising.read_back(files, target, path, memory.id, memory.text)
        kept = {"sources": [*memory.sources], "pinned": memory.pinned, "beside": [*memory.beside]}
        revising.annotate(files, target, moved, **kept)
        if memory.superseded_by:
            revising.supersede(files, target, moved, memory.superseded_by)
        return revising.read_back(files, target, path, memory.id, memory.text)


def as_block(store: MemoryStore, memory: Memory, scope: str) -> MemoryBlock:
    by_place = _CATEGORY_OF.get(memory.type or store.shown(memory.path).partition("/")[0], "fact")
    first = memory.sources[0] if memory.sources else {}
    evidence: list[Evidence] = [each for source in memory.sources for each in evidence_in(source)]
    return MemoryBlock(
        id=memory.id,
        scope=scope,
        type=next((each for each in CATEGORIES if each == memory.type), by_place),
        title=memory.title,
        detail=memory.text,
        evidence=evidence,
        session_id=str(first.get("session") or ""),
        said_at=memory.recorded or modified_at(memory.path),
        origin="grader" if evidence else "person",
    )
