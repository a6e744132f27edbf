"""The worker: queue what has changed, then grade what is due, newest first."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from afterword.config.limits import LONGEST_TURN
from afterword.config.loading import load_settings
from afterword.config.settings import Transcripts
from afterword.pipeline.jobs import pace
from afterword.pipeline.jobs.coordinating import Coordinator, SessionResult
from afterword.pipeline.jobs.crew import Crew
from afterword.pipeline.jobs.sources import Sources
from afterword.pipeline.storage.failures import explained
from afterword.pipeline.storage.projects import Project
from afterword.pipeline.transcripts.intake import Intake
from afterword.pipeline.transcripts.listing import Transcript
from afterword.pipeline.transcripts.queue import Known, Queue, Session, is_excluded
from afterword.pipeline.transcripts.turns import Cursor, NotATranscriptError
from afterword.pipeline.workspace import Workspace

if TYPE_CHECKING:
    from afterword.pipeline.extraction.grader import Grader

log = logging.getLogger(__name__)

_MOST_FAILURES_IN_A_ROW = 3
_LOCK = "worker.lock"
_UNPLACED = "its folder is not known yet. Run any afterword command there, or name the transcript"
LEFT_FOR_SESSIONS = "commits leave the second half of the daily caps to sessions"
_UNWANTED = "the settings leave it out (`transcripts.since` or `transcripts.exclude`)"


@contextmanager
def only_worker(workspace: Workspace, wait: bool) -> Iterator[bool]:
    """Yields whether this process is the home's one worker."""
    lock = FileLock(workspace.home / _LOCK)
    try:
        lock.acquire(timeout=0.2)  # `is_at_work` holds it for an instant.
    except Timeout:
        if wait:
            log.warning("Waiting for another afterword run to finish.")
            lock.acquire()
    try:
        yield lock.is_locked
    finally:
        lock.release()


def is_at_work(workspace: Workspace) -> bool:
    """Whether there is a worker now."""
    try:
        with FileLock(workspace.home / _LOCK, timeout=0):
            return False
    except OSError as error:  # In a home that cannot be written there is none.
        return isinstance(error, Timeout)


def is_active(session: Session, workspace: Workspace) -> bool:
    return abs(time.time() - session.active_at) < 60 * workspace.settings.limits.idle_minutes


class Worker:
    """With named transcripts, it takes just those, at once. Without, those that are idle."""

    def __init__(self, workspace: Workspace, sources: Sources, again: bool = False) -> None:
        self._workspace, self._sources, self._again = workspace, sources, again
        self._paths = sources.paths
        self._queue, self._intake = Queue(workspace.db), Intake(workspace.db, again)
        self._results: list[SessionResult] = []
        self._found: set[str] = set()
        self._options = workspace.settings.transcripts
        self._forgotten = cache(workspace.forgotten_sessions)

    def take_in(self) -> None:
        excluded = str([folder.resolve() for folder in self._options.exclude])
        if self._workspace.db.mark("excluded") != excluded:
            self._queue.reconsider_skipped()
            self._workspace.db.set_mark("excluded", excluded)
        self._queue.reconsider_unplaced(self._sources.knows_folder)
        known = self._queue.known()
        changed = []
        for transcript, expected in self._sources.found:
            last = known.get(transcript.key)
            self._found.add(transcript.key)
            if self._needs_reading(transcript, last):
                changed.append((transcript, expected))
            elif last and last.error:
                self._results.append(
                    SessionResult(transcript.path, last.session, "deferred", reason=last.error)
                )
            elif last and last.session:
                self._results.append(SessionResult(transcript.path, last.session, "unchanged"))
        for done, (transcript, expected) in enumerate(changed, 1):
            self._read(transcript, expected)
            if len(changed) > 20:
                self._workspace.progress("Reading transcripts", done, len(changed))

    def has_due(self) -> bool:
        return not all(map(self._reason_to_wait, self._queue.waiting()))

    def grade(
        self,
        grader: "Grader",
        hold_up: str | None = None,
        must_yield: Callable[[], bool] = bool,
        crew: Crew | None = None,
    ) -> list[SessionResult]:
        """Grade what is due. With a `hold_up`, everything waits for that reason."""
        results = {
            result.session_id: result
            for result in reversed(self._results)
            if result.status == "unchanged"
        }
        sessions = [s for s in self._queue.waiting() if not self._paths or s.id in results]
        sessions.sort(key=lambda session: session.is_of_commits)
        coordinator, unwanted = Coordinator(self._workspace, grader, crew), []
        for done, session in enumerate(sessions):
            if not hold_up and must_yield():
                hold_up = "a session that has just ended goes first"
            reason = hold_up or self._reason_to_wait(session)
            if not reason and session.is_of_commits and grader.method != "verbatim":
                reason = LEFT_FOR_SESSIONS if pace.is_half_spent(self._workspace) else None
            if not reason:  # A run is long, and the person may have changed them meanwhile.
                self._options = load_settings(self._workspace.home).transcripts
            if session.is_unwanted(self._narrowing()):
                unwanted.append(session.id)
                if left_out := results.get(session.id):
                    left_out.reason = _UNWANTED
                continue
            if (result := results.get(session.id)) is None:  # Its file is gone; its turns are not.
                self._results.append(result := SessionResult(session.path, session.id, "deferred"))
            result.status, result.project = "deferred", session.project.name
            if reason:
                result.reason = reason
                continue
            self._workspace.progress("Grading sessions", done, len(sessions))
            coordinator.start(session, result)
            hold_up = coordinator.hold_up
            if coordinator.failures_in_a_row >= _MOST_FAILURES_IN_A_ROW and not self._paths:
                hold_up = "several sessions in a row failed"
        coordinator.wait()
        self._workspace.progress("Grading sessions", len(sessions), len(sessions))
        self._queue.withdraw(unwanted)
        self._queue.prune(self._found)
        return self._results

    def _narrowing(self) -> Transcripts:
        any_age = self._sources.are_asked_for
        return self._options.model_copy(update={"since": None}) if any_age else self._options

    def _reason_to_wait(self, session: Session) -> str | None:
        if self._paths:
            return None
        if session.retry_at > time.time():
            return f"failed earlier and will be tried again: {session.error}"
        return "the session is not idle yet" if is_active(session, self._workspace) else None

    def _needs_reading(self, transcript: Transcript, last: Known | None) -> bool:
        if last is None or last.stamp != transcript.stamp or self._again:
            return True
        if self._paths:
            return bool(last.error or not last.session)
        return bool(last.error) and last.retry_at <= time.time()

    def _project_of(self, transcript: Transcript, cursor: Cursor) -> Project | None:
        project = self._sources.project_of(transcript, cursor)
        return None if project and cursor.session_id in self._forgotten(project) else project

    def _read(self, transcript: Transcript, expected: bool) -> None:
        result = SessionResult(transcript.path, None, "unchanged")
        project_of = partial(self._project_of, transcript)
        try:
            cursor = self._intake.take(transcript, project_of)
        except Exception as error:  # noqa: BLE001 - one file must never stop the others.
            if isinstance(error, NotATranscriptError) and not expected:
                self._queue.skip(transcript)
                return
            result.status, result.reason = "failed", explained(error)
            self._queue.fail_reading(transcript, result.reason)
        else:
            result.session_id, result.unknown = cursor.session_id or None, cursor.unknown
            if cursor.folder and is_excluded(Path(cursor.folder), self._options):
                result.reason = "its project is excluded in the settings"
            elif self._sources.is_unplaced(cursor):
                result.reason = _UNPLACED
            if cursor.damaged_lines:
                log.warning(
                    "%s: %d damaged or oversized line(s) were skipped.",
                    transcript.path,
                    cursor.damaged_lines,
                )
            if cursor.skipped_characters:
                result.skipped_characters = cursor.skipped_characters
                log.warning(
                    "%s: %s characters were skipped, from the middle of turns of over %s.",
                    transcript.path,
                    f"{cursor.skipped_characters:,}",
                    f"{LONGEST_TURN:,}",
                )
        self._results.append(result)
