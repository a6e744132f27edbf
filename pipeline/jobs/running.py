"""The scheduled run, and the one that follows a session's end."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from afterword.pipeline.blocks.kinds import Value
from afterword.pipeline.extraction.usage import Usage
from afterword.pipeline.jobs import archiving
from afterword.pipeline.jobs.coordinating import SessionResult
from afterword.pipeline.jobs.crew import Crew
from afterword.pipeline.jobs.inbox import Collected, collect
from afterword.pipeline.jobs.opening import open_workspace
from afterword.pipeline.jobs.promotion import Promoted, promote_backlog
from afterword.pipeline.jobs.sources import Sources
from afterword.pipeline.jobs.worker import Worker, only_worker
from afterword.pipeline.storage import projects, spool
from afterword.pipeline.storage.database import LAST_RUN
from afterword.pipeline.storage.git import RefusedError
from afterword.pipeline.transcripts.listing import is_there
from afterword.pipeline.workspace import Workspace

if TYPE_CHECKING:
    from afterword.pipeline.extraction.grader import Grader

LAST_SCAN = "last scan"


class Budget(Protocol):
    """What a run needs of the ledger."""

    background: bool
    ended: set[str]

    def prune(self) -> None: ...

    def note_fault(self, fault: str | None) -> None: ...

    def usage(self) -> Usage: ...


@dataclass(frozen=True)
class Means:
    ledger: Budget
    grader: "Grader"
    held_up: Callable[[], str | None]
    """Why no work may start, if so."""


class RunReport(Value):
    sessions: list[SessionResult]
    usage: Usage
    promoted: Promoted | None = None
    reports: Collected | None = None
    """From the projects' inbox folders."""
    deferred: str | None = None
    """Why the run did nothing at all, if so."""

    @property
    def failed(self) -> bool:
        return bool(self.failures) or any(session.failed for session in self.sessions)

    @property
    def failures(self) -> list[str]:
        """Those that are not a transcript's."""
        return [text for part in (self.promoted, self.reports) if part for text in part.failures]


def run(
    workspace: Workspace,
    means: Means,
    sources: Sources,
    must_yield: Callable[[], bool] = bool,
    crew: Crew | None = None,
) -> RunReport:
    """Call it as the only worker."""
    ledger, grader = means.ledger, means.grader
    ledger.prune()
    # Even when held up, since agents delete old transcripts.
    archiving.keep_up(workspace, sources)
    (worker := Worker(workspace, sources)).take_in()
    if not sources.paths:
        workspace.db.set_mark(LAST_SCAN, str(time.time()))
    if reason := means.held_up():
        return RunReport(
            sessions=worker.grade(grader, reason), usage=ledger.usage(), deferred=reason
        )
    ledger.note_fault(None)  # If it still stands, this run meets it again.
    stop_at = time.monotonic() + 30 * workspace.settings.limits.run_minutes  # Half of the run.
    # Embedding a session takes longer than having it graded, and a crew must not wait for that.
    has_backlog = crew is not None and worker.has_due()
    archiving.index(workspace, lambda: has_backlog or must_yield() or time.monotonic() > stop_at)
    # What an earlier run left goes first, or a long queue would use up every day's calls.
    is_behind = workspace.backlog.count("staged")
    earlier = promote_backlog(workspace, grader.judge) if is_behind else None
    sessions = worker.grade(grader, must_yield=must_yield, crew=crew)
    promoted = promote_backlog(workspace, grader.judge).after(earlier)
    reports = collect(workspace, grader)
    workspace.db.set_mark(LAST_RUN, str(time.time()))
    return RunReport(sessions=sessions, usage=ledger.usage(), promoted=promoted, reports=reports)


def follow_up(notes: Sequence[str], means_for: Callable[[Workspace], Means]) -> None:
    """Queue the transcripts that hooks have noted, and grade those that have ended."""
    folders, ended = {}, []
    for note in notes:
        transcript, folder = spool.read_note(note)
        if is_there(str(path := Path(transcript).resolve())):  # One with no turn has no file.
            folders[str(path)] = folder
            ended += [path] if spool.says_ended(note) else []
    if not folders:
        return
    with open_workspace(None) as workspace:
        noted = Sources(workspace, [*map(Path, folders)], folders)
        archiving.keep_up(workspace, noted)  # At once, and not when another run has finished.
        _renew_briefs(workspace, set(folders.values()))
    with open_workspace(None) as workspace, only_worker(workspace, wait=True):
        Worker(workspace, Sources(workspace, noted.paths, folders)).take_in()
        means = means_for(workspace)
        means.ledger.ended = {str(path) for path in ended}
        if ended:
            run(workspace, means, Sources(workspace, ended, folders))
            _renew_briefs(workspace, {folders[str(path)] for path in ended})

        def another_has_ended() -> bool:
            return any(map(spool.says_ended, set(spool.notes(workspace.home)) - set(notes)))

        # A killed agent fires no hook, so the rest are looked for as the schedule would.
        since_scan = abs(time.time() - float(workspace.db.mark(LAST_SCAN) or 0))
        if since_scan > 60 * workspace.settings.limits.idle_minutes:
            run(workspace, means, Sources(workspace), another_has_ended)


def _renew_briefs(workspace: Workspace, folders: set[str]) -> None:
    """So that the next start finds its brief ready."""
    from afterword.pipeline.brief.composing import renew

    for folder in filter(os.path.isdir, folders):
        with suppress(RefusedError):  # The run has reported it.
            renew(workspace, projects.identify(workspace.db, Path(folder)), folder)
