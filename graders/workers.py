"""Grade in several threads. They hold no database: the coordinator answers what they ask."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from queue import SimpleQueue
from typing import Any, NamedTuple, cast

from afterword.config.errors import DeferredError, ModelError, ModelUnavailableError
from afterword.config.progress import silent
from afterword.config.settings import Settings
from afterword.graders.backends import NONE
from afterword.graders.choice import ModelGrader, NoGrader
from afterword.graders.ledger import Later, Ledger
from afterword.pipeline.extraction.crop import Crop
from afterword.pipeline.extraction.grader import Assignment, Notes, Wording
from afterword.pipeline.extraction.sentences import Passage, Sentence
from afterword.pipeline.extraction.sheet import Task
from afterword.pipeline.jobs.crew import UNAVAILABLE, Job, perform

log = logging.getLogger(__name__)

Ask = Callable[..., Any]
"""Has the coordinator call the method of this name, of the ledger or of the job."""

MOST_WORKERS = 512
_OF_THE_JOB = ("kept_reply", "keep_reply")
_OF_THE_LEDGER = ("check", "enter", "settle", "abandon", "pause", "note", "noted", "note_fault")
_MOST_LOSSES = 3
_HEAD_START_SECONDS = 4
_ENDED = "the run has ended"


class LostError(Exception):
    """The worker's process or machine has gone."""


class Seat(NamedTuple):
    """Where one job at a time is graded."""

    grade: Callable[[Task, Ask], Crop | Exception]
    """Raises `LostError`."""
    returns: Callable[[], bool] = bool
    """After a loss: waits for the worker, and says whether it is back."""


class _Relay(threading.local):
    """Stands in for the ledger and the job, in whichever thread calls it."""

    ask: Ask
    reserve = Ledger.reserve  # So that a worker waits for its turn, and the coordinator never.
    sleep = staticmethod(time.sleep)

    def __getattr__(self, name: str) -> Ask:
        return partial(self.ask, name)


class _SharedGrader(ModelGrader):
    """The first call goes ahead, so that a bad key or a refused dialect costs only that one.

    It also does litellm's and instructor's late imports, which threads would meet half done.
    """

    def __init__(self, settings: Settings, ledger: Ledger) -> None:
        super().__init__(settings, ledger, False, silent)
        self._first, self._tried, self._is_down = threading.Lock(), threading.Event(), False

    def read(self, assignment: Assignment) -> Notes:
        with self._after_the_first():
            return super().read(assignment)

    def word(self, heart: Sentence, passage: Passage) -> Wording | None:
        with self._after_the_first():
            return super().word(heart, passage)

    @contextmanager
    def _after_the_first(self) -> Iterator[None]:
        _ = self._client  # Connecting takes seconds, which are not to count.
        if not self._first.acquire(blocking=False):
            self._tried.wait(_HEAD_START_SECONDS)
            self._tried.set()
        if self._is_down:
            raise DeferredError(UNAVAILABLE)
        try:
            yield
        except ModelUnavailableError:
            self._is_down = True
            raise
        finally:
            self._tried.set()


class Grading:
    """A process's one grader, for all its threads."""

    def __init__(self, settings: Settings) -> None:
        self._relay, is_none = _Relay(), settings.model.lower() == NONE
        self._grader = NoGrader() if is_none else _SharedGrader(settings, cast(Ledger, self._relay))

    def __call__(self, task: Task, ask: Ask) -> Crop | Exception:
        self._relay.ask = ask
        return perform(task, cast(Job, self._relay), self._grader, silent)


class _Message(NamedTuple):
    job: Job | None
    name: str
    values: tuple[Any, ...] = ()
    answer: "Future[Any] | None" = None


class Workers:
    """A `Crew` with a thread for each seat. Any that is free takes the next job."""

    def __init__(self, seats: Sequence[Seat], ledger: Ledger, is_remote: bool = False) -> None:
        self.width, self.is_remote, self._ledger = len(seats), is_remote, ledger
        self._seated = len(seats)
        self._jobs: SimpleQueue[Job | None] = SimpleQueue()
        self._messages: SimpleQueue[_Message] = SimpleQueue()
        self._calling: dict[Job, int] = {}
        self._begun: set[Job] = set()
        self._losses: Counter[Job] = Counter()
        self._posting, self._is_closed, self._has_waited = threading.Lock(), False, False
        self._threads = [threading.Thread(target=self._work, args=[s], daemon=True) for s in seats]
        for thread in self._threads:
            thread.start()

    def start(self, job: Job) -> None:
        self._jobs.put(job)

    def finish(self) -> tuple[Job, Crop | Exception]:
        while self._seated:
            job, name, values, answer = self._messages.get()
            if job is None:
                self._seated -= 1
                self.width = max(1, self._seated)
            elif answer:
                try:
                    answer.set_result(self._serve(job, name, values))
                except Exception as error:  # noqa: BLE001 - it is raised in the thread that asked.
                    answer.set_exception(error)
            elif outcome := self._ended(job, *values):
                return job, outcome
        stranded = cast(Job, self._jobs.get())
        return stranded, DeferredError("every worker was lost. Check `ray status`, and run again")

    def close(self) -> None:
        """A thread that is in a call ends with it, and may make no other."""
        with self._posting:
            self._is_closed = True
        while not self._messages.empty():
            if answer := self._messages.get().answer:
                answer.set_exception(DeferredError(_ENDED))
        for _ in range(self._seated):
            self._jobs.put(None)

    def join(self, seconds: float) -> None:
        """After `close`."""
        give_up = time.monotonic() + seconds
        for thread in self._threads:
            thread.join(max(0, give_up - time.monotonic()))

    def _serve(self, job: Job, name: str, values: tuple[Any, ...]) -> object:
        self._begun.add(job)
        if name == "enter":
            return self._enter(job, values)
        if name in ("settle", "abandon"):
            self._calling.pop(job, None)
        owner = dict.fromkeys(_OF_THE_JOB, job) | dict.fromkeys(_OF_THE_LEDGER, self._ledger)
        return getattr(owner[name], name)(*values)

    def _enter(self, job: Job, values: tuple[Any, ...]) -> int | Later:
        entered = self._ledger.enter(*values, may_shrink=bool(self._calling))  # type: ignore[misc]
        if not isinstance(entered, Later):
            self._calling[job] = entered
        elif entered.is_for_the_minute and not self._has_waited:
            self._has_waited = True
            cap = self._ledger.limits.calls_per_minute
            log.warning("The workers wait for the cap of %d `limits.calls_per_minute`.", cap)
        return entered

    def _ended(self, job: Job, outcome: Crop | Exception) -> Crop | Exception | None:
        """None if the job goes to another worker."""
        if call := self._calling.pop(job, None):
            self._ledger.abandon(call, "worker lost")  # It may have been billed all the same.
        has_begun = job in self._begun
        self._begun.discard(job)
        if not isinstance(outcome, LostError):
            return outcome
        self._losses[job] += has_begun  # Each idle seat of a dead worker takes it in vain first.
        if self._losses[job] < _MOST_LOSSES:
            self.start(job)
            return None
        return ModelError(
            f"its worker died {_MOST_LOSSES} times. Check the workers' memory. "
            "It will be tried again later."
        )

    def _work(self, seat: Seat) -> None:
        while (job := self._jobs.get()) and not self._is_closed:
            try:
                outcome = seat.grade(job.task, partial(self._ask, job))
            except Exception as error:  # noqa: BLE001 - the coordinator must hear of every end.
                outcome = error
            self._messages.put(_Message(job, "ended", (outcome,)))
            if isinstance(outcome, LostError) and (self._is_closed or not seat.returns()):
                self._messages.put(_Message(None, "left"))
                return

    def _ask(self, job: Job, name: str, *values: object) -> Any:
        answer: Future[Any] = Future()
        with self._posting:
            if self._is_closed:
                raise DeferredError(_ENDED)
            self._messages.put(_Message(job, name, values, answer))
        return answer.result()
