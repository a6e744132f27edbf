"""Why work waits, and what a model's service has said that later runs must know."""

import json
from datetime import UTC, datetime
from typing import Any, Literal

from afterword.pipeline.blocks.kinds import Value
from afterword.pipeline.storage.database import Database

_NOTE = "model note: "

Kind = Literal[
    "paused",
    "battery",
    "model",
    "daily_calls",
    "daily_tokens",
    "daily_cost",
    "half_spent",
    "rate_limit",
    "quota",
    "agent_in_use",
    "another_run",
    "back_off",
    "not_idle",
    "next_run",
]


class Wait(Value):
    """One reason why grading is not going ahead."""

    kind: Kind
    reason: str
    until: datetime | None = None
    """When it ends by itself, if that is known."""


def moment(seconds: float) -> datetime | None:
    return datetime.fromtimestamp(int(seconds), UTC) if seconds else None


def shown(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds).astimezone():%a %d %b %H:%M}"


def note(db: Database, name: str, now: float, value: object) -> None:
    """Keep a value for later runs. None takes it back."""
    if value is not None:
        db.set_mark(_NOTE + name, json.dumps([now, value]))
    elif db.mark(_NOTE + name):
        db.set_mark(_NOTE + name, None)


def noted(db: Database, name: str, now: float) -> Any:
    """None if it was noted in the future: that clock was wrong, and so are the times it gave."""
    at, value = json.loads(db.mark(_NOTE + name) or "[0, null]")
    return value if at <= now + 1 else None


def clear_notes(db: Database) -> None:
    db.run("DELETE FROM marks WHERE name GLOB ?", f"{_NOTE}*")
