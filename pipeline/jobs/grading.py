"""Grade one queued session: select, ask, ground, consolidate and stage."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import get_args

from afterword.config.settings import ProjectStore, SensitiveClass
from afterword.pipeline.blocks.backlog import Move
from afterword.pipeline.blocks.kinds import Block, MemoryBlock
from afterword.pipeline.extraction import selection
from afterword.pipeline.extraction.accounts import Accounts, Word, verbatim
from afterword.pipeline.extraction.consolidation import consolidate
from afterword.pipeline.extraction.exchanges import Echoes, Exchange, exchanges
from afterword.pipeline.extraction.grader import Chunk, Grader, Task, Wording
from afterword.pipeline.extraction.grounding import borne_out, ground
from afterword.pipeline.extraction.passages import Passage
from afterword.pipeline.extraction.sentences import finely
from afterword.pipeline.gate import filters
from afterword.pipeline.jobs import pace
from afterword.pipeline.jobs.heeding import heed_queued
from afterword.pipeline.stores.memories.routing import route
from afterword.pipeline.stores.memories.writers import derive_cues
from afterword.pipeline.text.digests import digest
from afterword.pipeline.text.sensitive import class_of
from afterword.pipeline.text.topics import Topics
from afterword.pipeline.transcripts.queue import Queue, Round, Session
from afterword.pipeline.transcripts.requests import requested_topics
from afterword.pipeline.transcripts.turns import Turn
from afterword.pipeline.transcripts.withholding import screened_turns
from afterword.pipeline.workspace import Workspace

_WORDED_AT_ONCE = 3
_REVERSED = "reversed later in its session"


@dataclass
class Harvest:
    """What a session has given so far. It outlives a failure in a later round."""

    blocks: list[MemoryBlock] = field(default_factory=list)
    ungrounded: int = 0
    stopped: int = 0
    """Proposals that held a credential."""


def grade_session(workspace: Workspace, session: Session, grader: Grader, harvest: Harvest) -> None:
    """Raises `ModelError` or `DeferredError`, with the unfinished turns still queued."""
    queue = Queue(workspace.db)
    classes = workspace.sensitive_classes(session.project) if grader.is_hosted else []
    heed_queued(workspace)
    if session.id in workspace.forgotten_sessions(session.project):
        queue.pass_over(session.id)
    while current := queue.next_round(session.id):
        ignored = workspace.ignored(session.project)
        earlier, turns = (
            _screened(each, classes, ignored) for each in (current.earlier, current.turns)
        )
        found = exchanges(turns, earlier, Echoes(current.injected))
        passages = selection.thorough(found) if grader.thorough else selection.promising(found)
        blocks: list[MemoryBlock] = []
        with pace.measuring(workspace, current.size):
            chunks = grader.chunks(passages) if passages else []
            for done, chunk in enumerate(chunks):
                workspace.progress("Grading parts of a session", done, len(chunks))
                blocks += _graded(queue, session, chunk, grader, harvest)
        workspace.progress("Grading parts of a session", len(chunks), len(chunks))
        ignored = workspace.ignored(session.project)  # A round can take many minutes.
        blocks = [block for block in blocks if not ignored(block.all_text)]
        stopped = [block for block in blocks if filters.holds_secret(block)]
        blocks = [block for block in blocks if block not in stopped]
        embedder = workspace.index.embedder if len(blocks) > 1 else None
        standing, reversed_later = consolidate(blocks, embedder)
        stones = workspace.tombstones_of(session.project)
        standing, reversed_later = (
            [block for block in each if not filters.is_forgotten(block, stones)]
            for each in (standing, reversed_later)
        )
        staged = [_routed(workspace, session, block) for block in standing]
        word = partial(_worded, queue, session, grader)
        others = list(_accounts(workspace, session, found, word, staged, reversed_later))
        with workspace.db.transaction():
            for block in staged:
                workspace.backlog.stage(block, session.project, to_be_filed=True)
            for other in (*stopped, *others):  # The gate reports a stopped one.
                workspace.backlog.stage(filters.without_forgotten(other, stones), session.project)
            workspace.backlog.move(
                *(Move(block, session.project, "outdated", _REVERSED) for block in reversed_later)
            )
            queue.finish_round(session.id, current, ends_withheld=_ends_withheld(current, turns))
        harvest.stopped += len(stopped)
        harvest.blocks += staged


def _screened(
    turns: Sequence[Turn], classes: Sequence[SensitiveClass], ignored: Topics
) -> list[Turn]:
    """A request to keep nothing is no memory either, even once its topic is allowed again."""
    asking = {turn.text for turn in turns if requested_topics(turn)}
    return screened_turns(
        turns, lambda text: text in asking or ignored(text) or bool(class_of(text, classes))
    )


def _ends_withheld(current: Round, kept: Sequence[Turn]) -> bool:
    return not kept or (kept[-1].line, kept[-1].at) != (
        current.turns[-1].line,
        current.turns[-1].at,
    )


def _graded(
    queue: Queue, session: Session, chunk: Chunk, grader: Grader, harvest: Harvest
) -> list[MemoryBlock]:
    name = digest(*(sentence.quote for passage in chunk for sentence in passage))
    if (kept := queue.kept_reply(session.id, name)) is not None:
        return [MemoryBlock.model_validate(each) for each in kept]
    proposals = grader.propose(chunk)
    checked = (ground(p, chunk, session.id, session.path, session.project.name) for p in proposals)
    blocks = [block for block in checked if block]
    harvest.ungrounded += len(proposals) - len(blocks)
    queue.keep_reply(session.id, name, [block.model_dump(mode="json") for block in blocks])
    return blocks


def _accounts(
    workspace: Workspace,
    session: Session,
    found: Sequence[Exchange],
    word: Word,
    memories: Sequence[MemoryBlock],
    reversed_later: Sequence[MemoryBlock],
) -> Iterator[Block]:
    """For the stores that the project has opted in for."""
    stores = [s for s in get_args(ProjectStore) if workspace.learning(session.project, s)]
    if not stores:
        return
    fine = [
        replace(e, asked=finely(e.asked), said=finely(e.said), outcome=finely(e.outcome))
        for e in found
    ]
    accounts = Accounts(session.id, session.path, session.project.name, fine, word)
    if "user" in stores:
        yield from accounts.preferences(memories)
        yield from accounts.decisions()
    if "state" in stores:
        yield from accounts.focus()
    if "episodes" in stores:
        yield from accounts.episode(memories, reversed_later)


def _worded(
    queue: Queue, session: Session, grader: Grader, task: Task, passages: Sequence[Passage]
) -> list[Wording | None]:
    worded: list[Wording | None] = []
    for start in range(0, len(passages), _WORDED_AT_ONCE):
        chunk = list(passages[start : start + _WORDED_AT_ONCE])
        name = digest(task, *(sentence.quote for passage in chunk for sentence in passage))
        if (kept := queue.kept_reply(session.id, name)) is None:
            replies = zip(grader.word(task, chunk), chunk, strict=True)
            kept = [reply and (borne_out(reply, said) or verbatim(said)) for reply, said in replies]
            queue.keep_reply(session.id, name, kept)
        worded += [Wording(*each) if each else None for each in kept]
    return worded


def _routed(workspace: Workspace, session: Session, block: MemoryBlock) -> MemoryBlock:
    own = workspace.store(session.project, background=True)
    target = route(block, session.project.name, own, workspace.global_store)
    path = "" if target.ambiguous else target.store.shown(target.path)
    return block.model_copy(update={"suggested_path": path, "cues": derive_cues(block)})
