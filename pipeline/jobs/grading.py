"""Grade one queued session: select, ask, ground, consolidate and stage."""

from dataclasses import dataclass, field

from afterword.pipeline.blocks import Block
from afterword.pipeline.digests import digest
from afterword.pipeline.extraction import selection
from afterword.pipeline.extraction.consolidation import consolidate
from afterword.pipeline.extraction.exchanges import Echoes, exchanges
from afterword.pipeline.extraction.grader import Chunk, Grader
from afterword.pipeline.extraction.grounding import ground
from afterword.pipeline.queue import Queue, Round, Session
from afterword.pipeline.stores.memories.routing import route
from afterword.pipeline.stores.memories.writers import derive_cues
from afterword.pipeline.workspace import Workspace


@dataclass
class Harvest:
    """What a session has given so far. It outlives a failure in a later round."""

    blocks: list[Block] = field(default_factory=list)
    ungrounded: int = 0


def grade_session(workspace: Workspace, session: Session, grader: Grader, harvest: Harvest) -> None:
    """Raises `ModelError` or `DeferredError`, with the unfinished turns still queued."""
    queue = Queue(workspace.db)
    while current := queue.next_round(session.id):
        found = exchanges(current.turns, current.earlier, Echoes(current.injected))
        passages = selection.thorough(found) if grader.thorough else selection.promising(found)
        chunks = grader.chunks(passages) if passages else []
        blocks: list[Block] = []
        for done, chunk in enumerate(chunks):
            workspace.progress("Grading parts of a session", done, len(chunks))
            blocks += _graded(queue, session, chunk, grader, harvest)
        workspace.progress("Grading parts of a session", len(chunks), len(chunks))
        harvest.blocks += _stage(workspace, session, current, blocks)


def _graded(
    queue: Queue, session: Session, chunk: Chunk, grader: Grader, harvest: Harvest
) -> list[Block]:
    name = digest(*(sentence.quote for passage in chunk for sentence in passage))
    if (kept := queue.graded_chunk(session.id, name)) is not None:
        return kept
    proposals = grader.propose(chunk)
    checked = (ground(p, chunk, session.id, session.path, session.project.name) for p in proposals)
    blocks = [block for block in checked if block]
    harvest.ungrounded += len(proposals) - len(blocks)
    queue.keep_chunk(session.id, name, blocks)
    return blocks


def _stage(
    workspace: Workspace, session: Session, finished: Round, blocks: list[Block]
) -> list[Block]:
    project = session.project
    standing, reversed_later = consolidate(
        blocks, workspace.index.embedder if len(blocks) > 1 else None
    )
    forgotten = workspace.tombstones_of(project) if blocks else []
    staged = [
        _routed(workspace, session, block)
        for block in standing
        if not any(stone.covers(block) for stone in forgotten)
    ]
    with workspace.db.transaction():
        for block in staged:
            workspace.backlog.stage(block, project)
        for block in reversed_later:
            workspace.backlog.move(block, project, "outdated", "reversed later in its session")
        Queue(workspace.db).finish_round(session.id, finished)
    return staged


def _routed(workspace: Workspace, session: Session, block: Block) -> Block:
    own = workspace.store(session.project, background=True)
    target = route(block, session.project.name, own, workspace.global_store)
    path = "" if target.ambiguous else target.store.shown(target.path)
    return block.model_copy(update={"suggested_path": path, "cues": derive_cues(block)})
