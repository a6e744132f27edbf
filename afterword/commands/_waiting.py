"""What a run may use, why work waits, and what has failed."""

import json
import time
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from functools import cache

from afterword.graders.agents import waiting as agents
from afterword.graders.backends import LOCAL, NONE
from afterword.graders.choice import grader_for
from afterword.graders.ledger import Ledger
from afterword.graders.power import on_battery
from afterword.graders.waits import Wait, moment, shown
from afterword.installers import last_run
from afterword.phrases import counted
from afterword.pipeline.blocks.kinds import Value
from afterword.pipeline.jobs import pace
from afterword.pipeline.jobs.pace import Estimate
from afterword.pipeline.jobs.running import Means
from afterword.pipeline.jobs.worker import LEFT_FOR_SESSIONS, is_active, is_at_work
from afterword.pipeline.storage import spool
from afterword.pipeline.storage.database import (
    ARCHIVE_ERRORS,
    INBOX_ERRORS,
    INDEX_ERROR,
    PAUSED,
    PROMOTION_ERRORS,
)
from afterword.pipeline.text.dates import start_of
from afterword.pipeline.transcripts.queue import Queue, Session
from afterword.pipeline.workspace import Workspace


class Failure(Value):
    path: str | None
    error: str
    retry_at: datetime | None = None


def queued(workspace: Workspace) -> list[Session]:
    """Without those that have been left out or forgotten since, which the next run drops."""
    options, forgotten = workspace.settings.transcripts, cache(workspace.forgotten_sessions)
    wanted = (each for each in Queue(workspace.db).waiting() if not each.is_unwanted(options))
    return [each for each in wanted if each.id not in forgotten(each.project)]


def estimate(workspace: Workspace, sessions: Iterable[str]) -> Estimate:
    """What grading these queued sessions will take."""
    ledger, sizes = Ledger(workspace.db, workspace.settings.limits), Queue(workspace.db).sizes()
    usual = {NONE: None, LOCAL: pace.EMBEDDED}.get(workspace.settings.model.lower(), pace.SERVED)
    waiting = [sizes.get(each, 0) for each in sessions]
    return pace.estimate(workspace, waiting, usual, ledger.spent(ledger.day))


def estimate_in_words(ahead: Estimate) -> str:
    if not ahead.calls:
        return f"{duration(ahead.seconds)}, with no model call"
    if ahead.days is None:
        days = "but a daily cap of 0 allows none"
    else:
        days = (
            "within today's caps" if ahead.days == 1 else f"over {ahead.days} days under the caps"
        )
    cost = f" and ${ahead.cost:.2f}" * (ahead.cost >= 0.005)
    basis = (
        "at the pace so far" if ahead.is_measured else "by a default pace, until one is measured"
    )
    return f"{duration(ahead.seconds)} for {counted(ahead.calls, 'call')}{cost}, {days} ({basis})"


def duration(seconds: float) -> str:
    if seconds < 60:
        return "under a minute"
    size, unit = (3600, "hour") if seconds >= 7200 else (60, "minute")
    return f"about {counted(round(seconds / size), unit)}"


def holds(workspace: Workspace, is_remote: bool = False) -> Iterator[Wait]:
    """What keeps a run from starting on any work."""
    settings = workspace.settings
    if workspace.db.mark(PAUSED):
        yield Wait(kind="paused", reason="paused; `afterword resume` restarts it")
    is_run_here = settings.model.lower() == LOCAL and not is_remote
    if is_run_here and not settings.limits.on_battery and on_battery():
        reason = "on battery (`limits.on_battery`); `afterword grade` works regardless"
        yield Wait(kind="battery", reason=reason)


def ledger_of_a_run(workspace: Workspace, background: bool = True) -> Ledger:
    limits = workspace.settings.limits
    return Ledger(workspace.db, limits, limits.run_minutes, background=background)


def means_for(
    workspace: Workspace,
    ledger: Ledger | None = None,
    may_download: bool = False,
    is_remote: bool = False,
) -> Means:
    ledger = ledger or ledger_of_a_run(workspace)
    grader = grader_for(workspace, may_download, ledger)
    return Means(
        ledger, grader, lambda: next((h.reason for h in holds(workspace, is_remote)), None)
    )


def waits(workspace: Workspace, sessions: list[Session]) -> list[Wait]:
    """Every reason that holds now. There is at least one if any session is queued."""
    model = workspace.settings.model
    ledger = Ledger(workspace.db, workspace.settings.limits, background=True)
    found = list(holds(workspace))
    if fault := ledger.fault():
        found.append(Wait(kind="model", reason=fault))
    if model.lower() != NONE:
        found += [*ledger.waits(model), *agents.waits(model, ledger)]
    if is_at_work(workspace):
        found.append(Wait(kind="another_run", reason="another run is at work"))
    now = time.time()
    failed = [each.retry_at for each in sessions if each.retry_at > now]
    active = sum(each.retry_at <= now and is_active(each, workspace) for each in sessions)
    due = len(sessions) - len(failed) - active
    commits = sum(each.is_of_commits and each.retry_at <= now for each in sessions)
    if commits and not found and model.lower() != NONE and pace.is_half_spent(workspace):
        midnight = start_of(ledger.day + timedelta(1))
        found.append(Wait(kind="half_spent", reason=LEFT_FOR_SESSIONS, until=midnight))
    elif due and not found:
        reason = f"{counted(due, 'session')} due at the next `afterword run`"
        found.append(Wait(kind="next_run", reason=reason))
    if failed:
        reason = (
            f"{counted(len(failed), 'session')} failed, and will be tried again from "
            f"{shown(min(failed))}, or after `afterword resume`"
        )
        found.append(Wait(kind="back_off", reason=reason, until=moment(min(failed))))
    if active:
        reason = f"{counted(active, 'session')} not idle yet (`limits.idle_minutes`)"
        found.append(Wait(kind="not_idle", reason=reason))
    return found


def failures(workspace: Workspace, sessions: list[Session]) -> list[Failure]:
    db = workspace.db
    of_files = [
        *Queue(db).unreadable(),
        *((each.path, each.error, each.retry_at) for each in sessions if each.error),
    ]
    listed = (json.loads(db.mark(name) or "[]") for name in (PROMOTION_ERRORS, INBOX_ERRORS))
    others = [*(error for errors in listed for error in errors), db.mark(INDEX_ERROR)]
    others += json.loads(db.mark(ARCHIVE_ERRORS) or "{}").values()
    others += [*spool.failures(workspace.home), last_run.failure(workspace.home)]
    fault = Ledger(db, workspace.settings.limits).fault()
    others += [fault] if all(error != fault for _, error, _ in of_files) else []
    return [
        *(Failure(path=path, error=error, retry_at=moment(at)) for path, error, at in of_files),
        *(Failure(path=None, error=error) for error in others if error),
    ]
