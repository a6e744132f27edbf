"""Keep a crew supplied with sessions, and record how each one ends."""

import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from afterword.config.errors import ConfigError, DeferredError, ModelUnavailableError
from afterword.pipeline.blocks.kinds import MemoryBlock
from afterword.pipeline.jobs import pace
from afterword.pipeline.jobs.crew import UNAVAILABLE, Alone, Crew, Job
from afterword.pipeline.storage.failures import explained
from afterword.pipeline.transcripts.queue import Queue, Session
from afterword.pipeline.workspace import Workspace

if TYPE_CHECKING:
    from afterword.pipeline.extraction.crop import Crop
    from afterword.pipeline.extraction.grader import Grader
    from afterword.pipeline.jobs.grading import Harvest, Steps


@dataclass(slots=True)
class SessionResult:
    """What became of one transcript."""

    path: str
    session_id: str | None
    status: Literal["graded", "unchanged", "deferred", "failed"]
    blocks: list[MemoryBlock] = field(default_factory=list)
    reason: str | None = None
    """Why it failed or waits."""
    project: str | None = None
    ungrounded: int = 0
    """Proposals that were dropped because the transcript does not bear them out."""
    unworthy: int = 0
    """Proposals that were dropped because the judge found that they would not last."""
    withdrawn: list[str] = field(default_factory=list)
    """The ids of its earlier memories that its later turns have overturned."""
    stopped: int = 0
    """Proposals that were blocked because they held a credential."""
    skipped_characters: int = 0
    """From the middle of turns that are too long to read whole."""
    unknown: list[str] = field(default_factory=list)
    """The kinds of record and envelope in it that were not understood."""

    @property
    def failed(self) -> bool:
        return self.status == "failed"


class _Underway(NamedTuple):
    session: Session
    result: SessionResult
    harvest: "Harvest"
    steps: "Steps"


class Coordinator:
    """One pass over the queue. Without a crew it grades by itself."""

    def __init__(self, workspace: Workspace, grader: "Grader", crew: Crew | None) -> None:
        self._workspace, self._grader, self._queue = workspace, grader, Queue(workspace.db)
        self._crew = crew or Alone(grader, workspace.progress)
        self._underway: dict[Job, _Underway] = {}
        self._before, self._started = pace.last_call(workspace), time.monotonic()
        self._has_met_outage = False
        self._sizes: list[int] = []
        self.hold_up: str | None = None
        """Why no more sessions are to be started, if so."""
        self.failures_in_a_row = 0

    def start(self, session: Session, result: SessionResult) -> None:
        """Returns when there is room for another."""
        from afterword.pipeline.jobs.grading import Harvest, steps

        harvest = Harvest(result.blocks)
        is_sent_out = self._crew.is_remote or self._grader.is_hosted
        taken = steps(self._workspace, session, self._grader.method, is_sent_out, harvest)
        self._advance(_Underway(session, result, harvest, taken), None)
        while len(self._underway) >= self._crew.width:
            self._take_one()

    def wait(self) -> None:
        """For every session that was started."""
        while self._underway:
            self._take_one()
        pace.note(self._workspace, self._before, self._sizes, time.monotonic() - self._started)
        if self._sizes:  # Only now, since the day's file is written whole each time.
            from afterword.pipeline.jobs import staging_files

            staging_files.write_out(self._workspace)

    def _take_one(self) -> None:
        job, outcome = self._crew.finish()
        self._advance(self._underway.pop(job), outcome)

    def _advance(self, work: _Underway, outcome: "Crop | Exception | None") -> None:
        session, result, harvest, steps = work
        try:
            if isinstance(outcome, Exception):
                raise outcome
            task = next(steps) if outcome is None else steps.send(outcome)
        except StopIteration:
            result.status = "graded"
        except ConfigError:
            raise  # Not this session's fault, so it gets no backoff.
        except DeferredError as error:
            result.reason = self.hold_up = str(error)
        except Exception as error:  # noqa: BLE001 - one session must never stop the others.
            self._fail(session, result, error)
        else:
            self._underway[job := Job(task, self._queue, session.id)] = work
            self._crew.start(job)
            return
        is_new_failure = result.failed and not session.error
        self.failures_in_a_row = self.failures_in_a_row + 1 if is_new_failure else 0
        result.ungrounded, result.stopped = harvest.ungrounded, harvest.stopped
        result.unworthy, result.withdrawn = harvest.unworthy, harvest.withdrawn
        self._sizes += harvest.sizes

    def _fail(self, session: Session, result: SessionResult, error: Exception) -> None:
        if isinstance(error, ModelUnavailableError):
            self.hold_up = UNAVAILABLE
            if self._has_met_outage:  # Every call under way meets it, and once is enough to say.
                result.reason = UNAVAILABLE
                return
            self._has_met_outage = True
        result.status, result.reason = "failed", explained(error)
        self._queue.fail(session.id, result.reason)
