"""What waits to be graded, and what each recent day has spent."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

from afterword.config.errors import InputError
from afterword.pipeline.database import Database
from afterword.pipeline.queue import Queue
from afterword.pipeline.workspace import open_workspace

__all__ = ["Activity", "DailySpending", "Queued", "activity"]

MOST_DAYS = 366


@dataclass(frozen=True)
class Queued:
    """A session that waits to be graded."""

    session_id: str
    path: str
    project: str
    queued_at: datetime
    error: str | None
    """Why the last attempt failed, if one did."""


@dataclass(frozen=True)
class DailySpending:
    day: date
    calls: int
    tokens: int
    cost: float


@dataclass(frozen=True)
class Activity:
    queued: list[Queued]
    """Of every project, the most recently active first."""
    spending: list[DailySpending]
    """One for every day, ending with today. Days are local ones, as the caps count them."""


def activity(days: int = 14, *, project: str | Path | None = None) -> Activity:
    """The queued sessions, and the model calls, tokens and cost of each of the last `days`."""
    if not 1 <= days <= MOST_DAYS:
        raise InputError(f"The number of days must be from 1 to {MOST_DAYS}.")
    today = datetime.now().astimezone().date()
    with open_workspace(project) as workspace:
        return Activity(
            queued=[
                Queued(
                    s.id, s.path, s.project.name, datetime.fromtimestamp(s.queued_at, UTC), s.error
                )
                for s in Queue(workspace.db).waiting()
            ],
            spending=[
                _spent(workspace.db, today - timedelta(ago)) for ago in reversed(range(days))
            ],
        )


def _spent(db: Database, day: date) -> DailySpending:
    ((calls, tokens, cost),) = db.rows(
        "SELECT count(*), total(input_tokens + output_tokens), total(cost) FROM calls "
        "WHERE at >= ? AND at < ?",
        *(datetime.combine(each, time()).timestamp() for each in (day, day + timedelta(1))),
    )
    return DailySpending(day, calls, int(tokens), round(cost, 6))
