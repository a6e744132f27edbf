"""Stored memories that wait for a person, in a project that shares: to be shared, or disputed.

They are worked out from the files each time, so a pull, a hand edit or an undo needs no record.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from afterword.config.errors import InputError
from afterword.pipeline.blocks.kinds import Hold
from afterword.pipeline.gate.report import Item, Related, SaveReport, summarise
from afterword.pipeline.jobs import forgetting, lookup, steering
from afterword.pipeline.jobs.moving import Mover, as_block
from afterword.pipeline.jobs.reviewing import Held, edited
from afterword.pipeline.markdown.statements import statements
from afterword.pipeline.search.records import Record
from afterword.pipeline.storage.projects import Project
from afterword.pipeline.stores.memories import revising
from afterword.pipeline.stores.memories.overlaps import Statement
from afterword.pipeline.stores.memories.parsing import Memory, successor_of
from afterword.pipeline.stores.memories.store import MemoryStore
from afterword.pipeline.workspace import Workspace


class Offer(NamedTuple):
    project: Project
    store: MemoryStore
    memory: Memory
    rival: Statement | None = None

    def as_held(self) -> Held:
        rival, project = self.rival, self.project
        return Held(
            id=self.memory.id,
            project=project.name,
            project_key=project.key,
            reasons=[Hold.CONTRADICTION] * bool(rival)
            + [Hold.FOR_TEAM] * (not self.store.is_shared),
            block=as_block(self.store, self.memory, project.name).redacted(),
            conflicts_with=rival and Related(id=rival.id, text=rival.text, path=Path(rival.path)),
            stored_in=self.memory.path,
        )


def waiting(workspace: Workspace) -> Iterator[Offer]:
    """This project's first."""
    for project in workspace.sharing_projects():
        yield from _in_project(workspace, project)


def find(workspace: Workspace, name: str) -> Offer | None:
    return next((each for each in waiting(workspace) if each.memory.id == name), None)


def accept(
    workspace: Workspace, offer: Offer, text: str | None, keep_both: bool, private: bool
) -> SaveReport:
    """Share it, unless it is to stay `private`, and have it replace what it contradicts."""
    project, store, memory, rival = offer
    if private and store.is_shared:
        raise InputError(f"{memory.id} is shared already. `afterword move --here` takes it back.")
    text = edited(as_block(store, memory, project.name), text).detail
    is_replacing = rival and rival.id != memory.id and not (keep_both or private)
    rivals = lookup.twins(workspace, project, rival.id) if rival and is_replacing else []
    for each in rivals:
        _require_single(each.record)
    reason, target = f"accepted {memory.id}", store if private else workspace.store(project)
    with workspace.journal.batch(project.key, reason, target.root, workspace.project.key) as batch:
        mover = Mover(workspace, project, files := workspace.files(project=project))
        if text != memory.text:
            memory = steering.reword(workspace, project, files, store, memory, text)
        if private:
            revising.annotate(files, store, memory, private=True)
        elif not store.is_shared:
            memory = mover.move(store, memory, target)
        if rival and (keep_both or private):
            revising.keep_beside(files, target, memory, [rival.id])
        elif rival and rivals:
            if not store.is_shared:  # Its file is new, so this is an addition like any other.
                revising.annotate(
                    files,
                    target,
                    memory,
                    replaces=[*dict.fromkeys([rival.id, *(r.record.id for r in rivals)])],
                )
            for home, _, older in rivals:
                home.supersede(
                    files, older, memory.id if store.is_shared else successor_of(older.id)
                )
        subjects = [memory.id, *([rival.id] if rival else [])]
        batch.apply(files.edits(), reason, subjects, workspace.backlog.planned(mover.moves))
    item = Item(
        number=1, id=memory.id, title=memory.title, detail=text, path=memory.path, outcome="written"
    )
    return SaveReport(batch=batch.id, summary=summarise([item]), items=[item])


def reject(workspace: Workspace, offer: Offer) -> str:
    """One that is only offered stays, as the person's own. One that is disputed is forgotten."""
    if offer.rival:
        _require_single(offer.memory)
        return forgetting.forget(workspace, [offer.memory.id], False, True).batch or ""
    project, store, memory, _ = offer
    with steering.changing(workspace, project, store, f"kept {memory.id} private", memory) as files:
        revising.annotate(files, store, memory, private=True)
    return files.batch or ""


def _require_single(record: Record) -> None:
    if isinstance(record, Memory) and not record.ours and len(statements(record.text)) > 1:
        raise InputError(f"{record.path}: says more than what is disputed. Edit it by hand.")


def _in_project(workspace: Workspace, project: Project) -> Iterator[Offer]:
    disputes = workspace.overlaps(project).disputes
    for store in workspace.memory_stores(project) if disputes else ():
        for memory in store.memories():
            if rival := next((older for newer, older in disputes if newer.is_of(memory)), None):
                yield Offer(project, store, memory, rival)
    yield from (Offer(project, *each) for each in workspace.unshared(project))
