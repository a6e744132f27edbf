"""Grade one queued session: screen its turns, have them read, and stage what comes of it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import get_args

from afterword.config.settings import ProjectStore, SensitiveClass
from afterword.pipeline.blocks.kinds import Block, MemoryBlock
from afterword.pipeline.extraction import sifting
from afterword.pipeline.extraction.accounts import Accounts
from afterword.pipeline.extraction.consolidation import consolidate, merged
from afterword.pipeline.extraction.crop import Crop
from afterword.pipeline.extraction.echoes import without_echoes
from afterword.pipeline.extraction.grader import Assignment, Grader
from afterword.pipeline.extraction.sentences import split
from afterword.pipeline.extraction.source import Source
from afterword.pipeline.extraction.whole import WholeReader
from afterword.pipeline.gate import filters
from afterword.pipeline.jobs import pace, withdrawing
from afterword.pipeline.jobs.heeding import heed_queued
from afterword.pipeline.stores.memories.routing import route
from afterword.pipeline.stores.memories.writers import derive_cues
from afterword.pipeline.text.sensitive import class_of
from afterword.pipeline.text.topics import Topics
from afterword.pipeline.transcripts.queue import Queue, Round, Session
from afterword.pipeline.transcripts.requests import requested_topics
from afterword.pipeline.transcripts.turns import Turn
from afterword.pipeline.transcripts.withholding import screened_turns
from afterword.pipeline.workspace import Workspace


@dataclass
class Harvest:
    """What a session has given so far. It outlives a failure in a later round."""

    blocks: list[MemoryBlock] = field(default_factory=list)
    ungrounded: int = 0
    unworthy: int = 0
    stopped: int = 0
    withdrawn: list[str] = field(default_factory=list)


def grade_session(workspace: Workspace, session: Session, grader: Grader, harvest: Harvest) -> None:
    """Raises `ModelError` or `DeferredError`, with the unfinished turns still queued."""
    queue = Queue(workspace.db)
    heed_queued(workspace)
    if session.id in workspace.forgotten_sessions(session.project):
        queue.pass_over(session.id)
    while current := queue.next_round(session.id):
        _Round(workspace, session, grader, current).grade(harvest)


class _Round:
    def __init__(
        self, workspace: Workspace, session: Session, grader: Grader, current: Round
    ) -> None:
        self._workspace, self._session, self._grader = workspace, session, grader
        self._current, self._queue, project = current, Queue(workspace.db), session.project
        self._source = Source(session.id, session.path, project.name)
        self._stores = [s for s in get_args(ProjectStore) if workspace.learning(project, s)]
        self._classes = workspace.sensitive_classes(project) if grader.is_hosted else []
        earlier, self._turns = (
            _screened(each, self._classes, workspace.ignored(project))
            for each in (current.earlier, current.turns)
        )
        self._before, self._said = (
            without_echoes((each for turn in turns for each in split(turn)), current.injected)
            for turns in (earlier, self._turns)
        )

    def grade(self, harvest: Harvest) -> None:
        workspace, project, current = self._workspace, self._session.project, self._current
        with pace.measuring(workspace, current.size):
            crop = self._read() if self._said else Crop()
        ignored = workspace.ignored(project)  # A round can take many minutes.
        blocks = [block for block in crop.memories if not ignored(block.all_text)]
        stopped = [block for block in blocks if filters.holds_secret(block)]
        standing = [block for block in blocks if block not in stopped]
        if self._grader.method == "whole":  # It has seen how the session ended.
            standing = merged(standing)
        else:
            embedder = workspace.index.embedder if len(standing) > 1 else None
            standing, crop.withdrawn = consolidate(standing, embedder)
        stones = workspace.tombstones_of(project)
        standing, crop.withdrawn = (
            [block for block in each if not filters.is_forgotten(block, stones)]
            for each in (list({block.id: block for block in standing}.values()), crop.withdrawn)
        )
        crop.memories = [*map(self._routed, standing)]
        others = [*self._accounts(crop)] if self._said and self._stores else []
        withdrawn = withdrawing.withdraw(workspace, project, crop.withdrawn)
        with workspace.db.transaction():
            for block in crop.memories:
                workspace.backlog.stage(block, project, to_be_filed=True)
            for other in (*stopped, *others):  # The gate reports a stopped one.
                workspace.backlog.stage(filters.without_forgotten(other, stones), project)
            self._queue.finish_round(self._session.id, current, self._ends_withheld())
        harvest.blocks[:] = [b for b in harvest.blocks if b.id not in withdrawn] + crop.memories
        harvest.ungrounded += crop.ungrounded
        harvest.unworthy += crop.unworthy
        harvest.stopped += len(stopped)
        harvest.withdrawn += withdrawn

    def _read(self) -> Crop:
        workspace, project, grader = self._workspace, self._session.project, self._grader
        source, said, before, progress = self._source, self._said, self._before, workspace.progress
        if grader.method == "verbatim":
            return sifting.quoted(source, said)
        if grader.method == "passages":
            # Most sessions make no call, but must wait for a person who has yet to choose a model.
            grader.require_model()
            return sifting.worded(source, said, before, grader, self._once, progress)
        ignored = workspace.ignored(project)
        again = {sentence.evidence for sentence in said}
        kept = [
            block
            for block in withdrawing.kept_so_far(workspace, project, self._session.id)
            if not again.issuperset(block.evidence)
            and not (ignored(block.all_text) or class_of(block.all_text, self._classes))
        ]
        wanted = workspace.what_to_keep(project)
        assignment = Assignment(said, before, wanted=wanted, stores=self._stores)
        return WholeReader(source, grader, self._once, progress).read(assignment, kept)

    def _once(self, name: str, ask: Callable[[], Crop]) -> Crop:
        if kept := self._queue.kept_reply(self._session.id, name):
            return Crop.model_validate_json(kept)
        self._queue.keep_reply(self._session.id, name, (crop := ask()).model_dump_json())
        return crop

    def _accounts(self, crop: Crop) -> Iterator[Block]:
        accounts = Accounts(self._source, self._said, self._before, self._grader, self._once)
        if "user" in self._stores:
            yield from accounts.user_context(crop)
        if "state" in self._stores:
            yield from accounts.focus()
        if "episodes" in self._stores:
            yield from accounts.episode(crop)

    def _routed(self, block: MemoryBlock) -> MemoryBlock:
        workspace, project = self._workspace, self._session.project
        own = workspace.store(project, background=True)
        target = route(block, project.name, own, workspace.global_store)
        path = "" if target.ambiguous else target.store.shown(target.path)
        return block.model_copy(update={"suggested_path": path, "cues": derive_cues(block)})

    def _ends_withheld(self) -> bool:
        last = self._current.turns[-1]
        return not self._turns or (self._turns[-1].line, self._turns[-1].at) != (last.line, last.at)


def _screened(
    turns: Sequence[Turn], classes: Sequence[SensitiveClass], ignored: Topics
) -> list[Turn]:
    """A request to keep nothing is no memory either, even once its topic is allowed again."""
    asking = {turn.text for turn in turns if requested_topics(turn)}
    return screened_turns(
        turns, lambda text: text in asking or ignored(text) or bool(class_of(text, classes))
    )
