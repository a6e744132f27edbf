"""The coordinator's part in grading a session: screen its turns, and stage what comes back."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import get_args

from afterword.config.settings import ProjectStore, SensitiveClass
from afterword.pipeline.blocks.kinds import MemoryBlock
from afterword.pipeline.extraction.consolidation import consolidate, merged
from afterword.pipeline.extraction.crop import Crop
from afterword.pipeline.extraction.grader import Method
from afterword.pipeline.extraction.sheet import Sheet, Task
from afterword.pipeline.extraction.source import Source
from afterword.pipeline.gate import filters
from afterword.pipeline.jobs import withdrawing
from afterword.pipeline.jobs.heeding import heed_queued
from afterword.pipeline.stores.memories.routing import route
from afterword.pipeline.stores.memories.writers import derive_cues
from afterword.pipeline.text.secrets import redact
from afterword.pipeline.text.sensitive import class_of
from afterword.pipeline.text.topics import Topics
from afterword.pipeline.transcripts import commits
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
    sizes: list[int] = field(default_factory=list)
    """Of the rounds that were read."""


Steps = Generator[Task, Crop, None]
"""Hands out each task, and is given what came of it."""


def steps(
    workspace: Workspace, session: Session, method: Method, is_sent_out: bool, harvest: Harvest
) -> Steps:
    """If a task fails, the unfinished turns are still queued."""
    queue = Queue(workspace.db)
    heed_queued(workspace)
    if session.id in workspace.forgotten_sessions(session.project):
        queue.pass_over(session.id)
    classes = workspace.sensitive_classes(session.project) if is_sent_out else []
    while current := queue.next_round(session.id):
        yield from _Round(workspace, session, method, classes, current).steps(harvest)


class _Round:
    def __init__(
        self,
        workspace: Workspace,
        session: Session,
        method: Method,
        classes: Sequence[SensitiveClass],
        current: Round,
    ) -> None:
        self._workspace, self._session, self._method = workspace, session, method
        self._current, project = current, session.project
        ignored = workspace.ignored(project)

        def may_leave(text: str) -> bool:
            return not (ignored(text) or class_of(text, classes))

        kept = withdrawing.kept_so_far(workspace, project, session.id) if method == "whole" else []
        injected = (line for text in current.injected for line in text.split("\n"))
        turns = _screened(current.turns, classes, ignored)
        if session.is_of_commits and method != "whole":
            turns = [*map(commits.with_subject_quoted, turns)]
        stores = () if session.is_of_commits else get_args(ProjectStore)
        self._sheet = Sheet(
            source=Source(session.id, session.path, project.name),
            turns=turns,
            earlier=_screened(current.earlier, classes, ignored),
            injected=[*filter(may_leave, injected)],
            kept=[block for block in kept if may_leave(block.all_text)],
            wanted=redact(workspace.what_to_keep(project)),
            stores=[s for s in stores if workspace.learning(project, s)],
        )

    def steps(self, harvest: Harvest) -> Steps:
        workspace, project, sheet = self._workspace, self._session.project, self._sheet
        crop = yield sheet.read
        harvest.sizes.append(self._current.size)
        # Both lists are read again, since a round can take many minutes, but most give nothing.
        ignored = workspace.ignored(project) if crop.memories else None
        has_blocks = crop.memories or crop.withdrawn or sheet.stores
        stones = workspace.tombstones_of(project) if has_blocks else []
        blocks = [block for block in crop.memories if not (ignored and ignored(block.all_text))]
        stopped = [block for block in blocks if filters.holds_secret(block)]
        standing = [block for block in blocks if block not in stopped]
        if self._method == "whole":  # It has seen how the session ended.
            standing = merged(standing)
        else:
            embedder = workspace.index.embedder if len(standing) > 1 else None
            standing, crop.withdrawn = consolidate(standing, embedder)
        standing, crop.withdrawn = (
            [block for block in each if not filters.is_forgotten(block, stones)]
            for each in (list({block.id: block for block in standing}.values()), crop.withdrawn)
        )
        crop.memories = [*map(self._routed, standing)]
        others = (yield partial(sheet.account, crop)).others if sheet.stores else []
        withdrawn = withdrawing.withdraw(workspace, project, crop.withdrawn)
        with workspace.db.transaction():
            for block in crop.memories:
                workspace.backlog.stage(block, project, to_be_filed=True)
            for other in (*stopped, *others):  # The gate reports a stopped one.
                workspace.backlog.stage(filters.without_forgotten(other, stones), project)
            Queue(workspace.db).finish_round(self._session.id, self._current, self._ends_withheld())
        harvest.blocks[:] = [b for b in harvest.blocks if b.id not in withdrawn] + crop.memories
        harvest.ungrounded += crop.ungrounded
        harvest.unworthy += crop.unworthy
        harvest.stopped += len(stopped)
        harvest.withdrawn += withdrawn

    def _routed(self, block: MemoryBlock) -> MemoryBlock:
        workspace, project = self._workspace, self._session.project
        own = workspace.store(project, background=True)
        target = route(block, project.name, own, workspace.global_store)
        path = "" if target.ambiguous else target.store.shown(target.path)
        return block.model_copy(update={"suggested_path": path, "cues": derive_cues(block)})

    def _ends_withheld(self) -> bool:
        """Even if it was shown this time, since the next round may be sent out."""
        last, passed = self._current.turns[-1], self._sheet.turns
        if classes := self._workspace.sensitive_classes(self._session.project):
            passed = screened_turns(passed, lambda text: bool(class_of(text, classes)))
        return not passed or (passed[-1].line, passed[-1].at) != (last.line, last.at)


def _screened(
    turns: Sequence[Turn], classes: Sequence[SensitiveClass], ignored: Topics
) -> list[Turn]:
    """A request to keep nothing is no memory either, even once its topic is allowed again."""
    asking = {turn.text for turn in turns if requested_topics(turn)}
    return screened_turns(
        turns, lambda text: text in asking or ignored(text) or bool(class_of(text, classes))
    )
