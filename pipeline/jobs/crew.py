"""What the coordinator needs of whoever grades for it, and the plainest case: itself."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from afterword.config.progress import Progress
from afterword.pipeline.transcripts.queue import Queue

if TYPE_CHECKING:
    from afterword.pipeline.extraction.crop import Crop
    from afterword.pipeline.extraction.grader import Grader
    from afterword.pipeline.extraction.sheet import Task

UNAVAILABLE = "the model is not available"


@dataclass(eq=False)
class Job:
    task: "Task"
    queue: Queue
    session: str

    def kept_reply(self, name: str) -> str | None:
        return self.queue.kept_reply(self.session, name)

    def keep_reply(self, name: str, checked: str) -> None:
        self.queue.keep_reply(self.session, name, checked)


class Crew(Protocol):
    @property
    def width(self) -> int:
        """How many jobs it takes at once."""

    @property
    def is_remote(self) -> bool:
        """Whether it works on other machines."""

    def start(self, job: Job) -> None: ...

    def finish(self) -> tuple[Job, "Crop | Exception"]:
        """Wait for any job that was started. Only meanwhile does the crew touch the database."""


class Alone:
    width, is_remote = 1, False

    def __init__(self, grader: "Grader", progress: Progress) -> None:
        self._grader, self._progress = grader, progress

    def start(self, job: Job) -> None:
        self._job = job

    def finish(self) -> tuple[Job, "Crop | Exception"]:
        return self._job, perform(self._job.task, self._job, self._grader, self._progress)


def perform(task: "Task", job: Job, grader: "Grader", progress: Progress) -> "Crop | Exception":
    """Each paid reply is kept as it comes, so that whoever takes the job again asks for no more."""
    from afterword.pipeline.extraction.crop import Crop

    def once(name: str, ask: Callable[[], Crop]) -> Crop:
        if kept := job.kept_reply(name):
            return Crop.model_validate_json(kept)
        job.keep_reply(name, (crop := ask()).model_dump_json())
        return crop

    try:
        return task(grader, once, progress)
    except Exception as error:  # noqa: BLE001 - it is raised again in the session's own steps.
        return error
