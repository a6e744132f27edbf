"""Count every model call before it is made, and refuse one that would pass a cap (K7)."""

import time
from collections.abc import Callable
from datetime import datetime

from afterword.config.errors import DeferredError
from afterword.config.settings import Limits
from afterword.pipeline.blocks import Value
from afterword.pipeline.database import MODEL_NOT_BEFORE, Database


class Usage(Value):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


class Call(Value):
    """One line of the ledger. A call that never returned keeps what was reserved for it."""

    at: datetime
    model: str
    purpose: str
    input_tokens: int
    output_tokens: int
    cost: float
    outcome: str


class Ledger:
    """`background` marks work that nobody is waiting for, which gives way to the person."""

    def __init__(
        self,
        db: Database,
        limits: Limits,
        deadline: float | None = None,
        clock: Callable[[], float] = time.time,
        sleep: Callable[[float], None] = time.sleep,
        background: bool = False,
    ) -> None:
        self.ended: set[str] = set()
        """Transcripts whose sessions are known to be over, however fresh they are."""
        self.db, self.limits, self._deadline = db, limits, deadline
        self._clock, self.sleep = clock, sleep
        self.background = background
        self._own: list[int] = []

    def today(self) -> list[Call]:
        rows = self.db.rows("SELECT * FROM calls WHERE at >= ? ORDER BY id", self._midnight())
        return [Call.model_validate(dict(row)) for row in rows]

    def usage(self) -> Usage:
        """Of this process."""
        query = "SELECT input_tokens, output_tokens FROM calls WHERE id = ?"
        rows = [self.db.rows(query, call)[0] for call in self._own]
        return Usage(
            calls=len(rows),
            input_tokens=sum(r[0] for r in rows),
            output_tokens=sum(r[1] for r in rows),
        )

    def cost(self) -> float:
        """Of this process."""
        return sum(self.db.value("SELECT cost FROM calls WHERE id = ?", call) for call in self._own)

    def check(self, tokens: int = 0, cost: float = 0) -> None:
        """Raise `DeferredError` if a call of this size may not be made now."""
        limits, now = self.limits, self._clock()
        ((calls, spent_tokens, spent),) = self.db.rows(
            (
                "SELECT count(*), total(input_tokens + output_tokens), total(cost) FROM "
                "calls WHERE at >= ?"
            ),
            self._midnight(),
        )
        for reached, cap, setting in (
            (calls >= limits.daily_calls, f"{limits.daily_calls} calls", "daily_calls"),
            (
                spent_tokens + tokens > limits.daily_tokens,
                f"{limits.daily_tokens} tokens",
                "daily_tokens",
            ),
            (cost and spent + cost > limits.daily_cost, f"${limits.daily_cost:.2f}", "daily_cost"),
        ):
            if reached:
                raise DeferredError(f"the daily cap of {cap} is reached (`limits.{setting}`)")
        if self._deadline is not None and now >= self._deadline:
            raise DeferredError("the run's time is up (`limits.run_minutes`)")
        if (wait := float(self.db.mark(MODEL_NOT_BEFORE) or 0) - now) > 0:
            raise DeferredError(f"the model's service asked for a pause of {wait:.0f} more seconds")

    def reserve(
        self, model: str, purpose: str, input_tokens: int, output_tokens: int, cost: float
    ) -> int:
        """Enter a call at the most that it could cost, waiting for the minute's cap if need be."""
        while True:
            with self.db.transaction():
                self.check(input_tokens + output_tokens, cost)
                query = "SELECT at FROM calls ORDER BY id DESC LIMIT 1 OFFSET ?"
                oldest = self.db.value(query, self.limits.calls_per_minute - 1) or 0
                if not 0 < (wait := oldest + 60 - self._clock()) <= 60:
                    values = self._clock(), model, purpose, input_tokens, output_tokens, cost
                    entry = self.db.run(
                        "INSERT INTO calls VALUES (NULL, ?, ?, ?, ?, ?, ?, 'started')", *values
                    )
                    self._own.append(entry.lastrowid or 0)
                    return self._own[-1]
            self.sleep(wait)

    def settle(
        self, call: int, outcome: str, input_tokens: int, output_tokens: int, cost: float
    ) -> None:
        query = (
            "UPDATE calls SET outcome = ?, input_tokens = ?, output_tokens = ?, cost = ? "
            "WHERE id = ?"
        )
        self.db.run(query, outcome, input_tokens, output_tokens, cost, call)

    def abandon(self, call: int, outcome: str) -> None:
        self.db.run("UPDATE calls SET outcome = ? WHERE id = ?", outcome, call)

    def pause_for(self, seconds: float) -> None:
        """Honour a `Retry-After` across runs."""
        self.db.set_mark(MODEL_NOT_BEFORE, str(self._clock() + seconds))

    def _midnight(self) -> float:
        now = datetime.fromtimestamp(self._clock()).astimezone()
        return now.replace(hour=0, minute=0, second=0, microsecond=0).timestamp()
