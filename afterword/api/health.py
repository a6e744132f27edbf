"""Whether the set-up works, what it has spent and what waits."""

import json
from datetime import UTC, datetime
from pathlib import Path

from afterword.api.doctor import Check as Check
from afterword.api.doctor import Checkup as Checkup
from afterword.api.doctor import check_up
from afterword.api.grading import reason_to_hold
from afterword.config.errors import DeferredError
from afterword.config.settings import Limits
from afterword.graders.agents.waiting import reason_to_wait
from afterword.graders.backends import LOCAL
from afterword.graders.embedded.weights import ensure_weights
from afterword.graders.ledger import Call, Ledger
from afterword.pipeline.blocks import Value
from afterword.pipeline.database import (
    INBOX_ERRORS,
    INDEX_ERROR,
    LAST_RUN,
    PAUSED,
    PROMOTION_ERRORS,
)
from afterword.pipeline.jobs import hooks
from afterword.pipeline.progress import Progress
from afterword.pipeline.queue import Queue
from afterword.pipeline.workspace import Workspace, open_workspace


class Failure(Value):
    path: str | None
    error: str
    retry_at: datetime | None = None


class Spending(Value):
    calls: int
    tokens: int
    cost: float


class Status(Value):
    store: Path
    """This project's memory folder."""
    project: str
    model: str
    queued: int
    """Sessions that wait to be graded, in every project."""
    waiting_since: datetime | None
    waiting_for: str | None
    """What stops the queue from moving, if anything does."""
    staged: int
    held: int
    failed: int
    failures: list[Failure]
    paused: bool
    last_run: datetime | None
    today: Spending
    limits: Limits
    calls: list[Call]
    """Today's ledger."""


def status(*, project: str | Path | None = None) -> Status:
    """The queue, today's spending and what has failed."""
    with open_workspace(project) as workspace:
        return _status(workspace)


def doctor(*, project: str | Path | None = None) -> Checkup:
    """Check each part of the set-up. A hosted or self-hosted model is sent one small request."""
    with open_workspace(project) as workspace:
        return check_up(workspace, _status(workspace))


def setup(*, progress: Progress | None = None) -> None:
    """Fetch the embedder and, if it is the chosen model, the embedded one."""
    from afterword.pipeline.search.embedder import full_name, load_embedder

    with open_workspace(None, progress) as workspace:
        load_embedder(full_name(workspace.settings.embedder), workspace.progress)
        if workspace.settings.model.lower() == LOCAL:
            ensure_weights(workspace.settings, True, workspace.progress)


def _status(workspace: Workspace) -> Status:
    db, queue = workspace.db, Queue(workspace.db)
    ledger = Ledger(db, workspace.settings.limits)
    waiting, calls = queue.waiting(), ledger.today()
    failures = [
        Failure(path=key, error=error, retry_at=_moment(at))
        for key, error, at in queue.unreadable()
    ]
    failures += [
        Failure(path=s.path, error=s.error, retry_at=_moment(s.retry_at))
        for s in waiting
        if s.error
    ]
    listed = (json.loads(db.mark(name) or "[]") for name in (PROMOTION_ERRORS, INBOX_ERRORS))
    others = [*(error for errors in listed for error in errors), db.mark(INDEX_ERROR)]
    others += hooks.failures(workspace.home)
    failures += [Failure(path=None, error=error) for error in others if error]
    in_background = Ledger(db, workspace.settings.limits, background=True)
    waiting_for = reason_to_hold(workspace) or reason_to_wait(
        workspace.settings.model, in_background
    )
    try:
        ledger.check()
    except DeferredError as error:
        waiting_for = waiting_for or str(error)
    return Status(
        store=workspace.store(workspace.project).root,
        project=workspace.project.name,
        model=workspace.settings.model,
        queued=len(waiting),
        waiting_since=_moment(min((session.queued_at for session in waiting), default=0)),
        waiting_for=waiting_for,
        staged=workspace.backlog.count("staged"),
        held=workspace.backlog.count("held"),
        failed=len(failures),
        failures=failures,
        paused=bool(db.mark(PAUSED)),
        last_run=_moment(float(db.mark(LAST_RUN) or 0)),
        today=Spending(
            calls=len(calls),
            tokens=sum(call.input_tokens + call.output_tokens for call in calls),
            cost=round(sum(call.cost for call in calls), 6),
        ),
        limits=workspace.settings.limits,
        calls=calls,
    )


def _moment(seconds: float) -> datetime | None:
    return datetime.fromtimestamp(int(seconds), UTC) if seconds else None
