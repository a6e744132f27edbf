"""Count every model call before it is made, and refuse one that would pass a cap."""

import json
import sqlite3
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

from afterword.config.errors import DeferredError
from afterword.config.settings import Limits
from afterword.graders.waits import Kind, Wait, moment, note, noted, shown
from afterword.pipeline.blocks.kinds import Value
from afterword.pipeline.extraction.usage import Usage
from afterword.pipeline.storage.database import Database
from afterword.pipeline.text.dates import local_day

DAYS_KEPT = 366
_DAY_TOTAL = "spent on "
_REFUSED, _FAULT = "refused call", "fault"
_SECONDS_TO_SETTLE = 0.25


class Call(Value):
    """One line of the ledger. A call that never returned keeps what was reserved for it."""

    at: datetime
    model: str
    purpose: str
    input_tokens: int
    output_tokens: int
    cost: float
    outcome: str


class Spent(NamedTuple):
    calls: int
    tokens: int
    cost: float


class Later(NamedTuple):
    """A call has to wait, and may then be entered again."""

    seconds: float
    is_for_the_minute: bool


class Ledger:
    """`background` marks work that nobody is waiting for, which gives way to the person.

    No call is started once `minutes` have passed.
    """

    def __init__(
        self,
        db: Database,
        limits: Limits,
        minutes: float = float("inf"),
        clock: Callable[[], float] | None = None,
        sleep: Callable[[float], None] = time.sleep,
        background: bool = False,
    ) -> None:
        self.ended: set[str] = set()
        """Transcripts whose sessions are known to be over, however fresh they are."""
        self.db, self.limits = db, limits
        self._deadline = time.monotonic() + 60 * minutes
        self.now, self.sleep = clock or time.time, sleep
        self.background = background
        self._own: list[int] = []
        self._tally = _Tally(date.min)

    @property
    def day(self) -> date:
        return local_day(self.now())

    def today(self) -> list[Call]:
        query = "SELECT * FROM calls WHERE at >= ? AND at < ? ORDER BY id"
        return [Call.model_validate(dict(row)) for row in self.db.rows(query, *_span(self.day))]

    def spent(self, day: date) -> Spent:
        if self._tally.day != day:
            self._tally = _Tally(day)
        calls, tokens, cost = self._tally.total(self.db)
        folded = Spent(*json.loads(self.db.mark(f"{_DAY_TOTAL}{day}") or "[0, 0, 0]"))
        return Spent(calls + folded.calls, tokens + folded.tokens, round(cost + folded.cost, 9))

    def usage(self) -> Usage:
        """Of this process."""
        rows = self._own_calls()
        return Usage(
            calls=len(self._own),
            input_tokens=sum(row["input_tokens"] for row in rows),
            output_tokens=sum(row["output_tokens"] for row in rows),
        )

    def cost(self) -> float:
        """Of this process."""
        return sum(row["cost"] for row in self._own_calls())

    def waits(self, model: str) -> list[Wait]:
        """What the ledger has against the next call to this model."""
        # A cap is reached once the waiting call does not fit, which is before the sum gets there.
        by, _, tokens, cost = self.noted(_REFUSED) or ("", "", 0, 0)
        if not _same_model(by, model):
            costs = [call.cost for call in self.today() if call.model == model and call.cost]
            tokens, cost = 1, min(costs, default=0)
        return [*self._caps(tokens, cost), *self._pause(model)]

    def check(self, model: str) -> None:
        """Raise `DeferredError` if no call at all may be made now."""
        for wait in (*self._caps(1, 0), *self._pause(model)):
            raise DeferredError(wait.reason)
        if time.monotonic() >= self._deadline:
            raise DeferredError("the run's time is up (`limits.run_minutes`)")

    def reserve(self, model: str, purpose: str, sent: int, most: int, cost: float) -> int:
        """Enter a call at the most that it could cost, waiting for its turn if need be."""
        while isinstance(entered := self.enter(model, purpose, sent, most, cost), Later):
            self.sleep(entered.seconds)
        return entered

    def enter(
        self, model: str, purpose: str, sent: int, most: int, cost: float, may_shrink: bool = False
    ) -> int | Later:
        """`may_shrink` says that calls are under way, which will take less than they reserved."""
        with self.db.transaction():
            reached = next(self._caps(sent + most, cost), None)
            if reached and may_shrink and reached.kind != "daily_calls":
                return Later(_SECONDS_TO_SETTLE, False)
            self.check(model)
            if not reached:
                now = self.now()
                query = "SELECT at FROM calls WHERE id = (SELECT max(id) FROM calls) - ?"
                oldest = self.db.value(query, self.limits.calls_per_minute - 1) or 0
                if 0 < (wait := oldest + 60 - now) <= 60:
                    return Later(wait, True)
                if (refused := self.noted(_REFUSED)) and refused[1] == purpose:
                    self.note(_REFUSED, None)
                entry = self.db.run(
                    "INSERT INTO calls VALUES (NULL, ?, ?, ?, ?, ?, ?, 'started')",
                    *(now, model, purpose, sent, most, cost),
                )
                self._own.append(entry.lastrowid or 0)
                return self._own[-1]
            self.note(_REFUSED, [model, purpose, sent + most, cost])
        raise DeferredError(reached.reason)  # Outside the transaction, or the note would be lost.

    def settle(
        self, call: int, outcome: str, input_tokens: int, output_tokens: int, cost: float
    ) -> None:
        query = (
            "UPDATE calls SET outcome = ?, input_tokens = ?, output_tokens = ?, cost = ? "
            "WHERE id = ?"
        )
        self.db.run(query, outcome, input_tokens, output_tokens, cost, call)
        if outcome == "answered":
            self.note_fault(None)

    def abandon(self, call: int, outcome: str) -> None:
        self.db.run("UPDATE calls SET outcome = ? WHERE id = ?", outcome, call)

    def pause(self, model: str, seconds: float) -> str:
        """Honour a `Retry-After` across runs. Returns the reason to give."""
        # Calls that were under way together are each refused, and the last may ask for less.
        until = max(self.now() + seconds, self.noted(f"{model} pause") or 0)
        self.note(f"{model} pause", until)
        return _paused(model, until)

    def note(self, name: str, value: object) -> None:
        note(self.db, name, self.now(), value)

    def noted(self, name: str) -> Any:
        return noted(self.db, name, self.now())

    def fault(self) -> str | None:
        """Why the model could not be used, unless it has answered or a run has begun since."""
        fault: str | None = self.noted(_FAULT)
        return fault

    def note_fault(self, fault: str | None) -> None:
        self.note(_FAULT, fault)

    def prune(self) -> None:
        """Fold the calls from before yesterday into one total a day, and keep a year of those."""
        yesterday, _ = _span(self.day - timedelta(1))
        if not (old := self.db.rows("SELECT at FROM calls WHERE at < ?", yesterday)):
            return
        with self.db.transaction():
            for day in {local_day(at) for (at,) in old}:
                self.db.set_mark(f"{_DAY_TOTAL}{day}", json.dumps(self.spent(day)))
            self.db.run("DELETE FROM calls WHERE at < ?", yesterday)
            self._tally = _Tally(date.min)
            # By number and not by age, so that a clock that runs ahead wipes nothing.
            self.db.run(
                "DELETE FROM marks WHERE name IN (SELECT name FROM marks WHERE name GLOB ? "
                "ORDER BY name DESC LIMIT -1 OFFSET ?)",
                *(f"{_DAY_TOTAL}*", DAYS_KEPT),
            )

    def _caps(self, tokens: int, cost: float) -> Iterator[Wait]:
        limits, spent = self.limits, self.spent(self.day)
        caps: list[tuple[Kind, str, float, float, float]] = [
            ("daily_calls", "{} calls", limits.daily_calls, spent.calls, 1),
            ("daily_tokens", "{} tokens", limits.daily_tokens, spent.tokens, tokens),
            ("daily_cost", "${:.2f}", limits.daily_cost, spent.cost, cost),
        ]
        for kind, form, cap, used, needed in caps:
            if needed and used + needed > cap:
                reason = f"the daily cap of {form.format(cap)} is reached (`limits.{kind}`)"
                if needed > cap:
                    yield Wait(kind=kind, reason=f"{reason}, by a single call. Raise it")
                else:
                    yield Wait(kind=kind, reason=reason, until=moment(_span(self.day)[1]))

    def _pause(self, model: str) -> Iterator[Wait]:
        if (until := self.noted(f"{model} pause") or 0) > self.now():
            yield Wait(kind="rate_limit", reason=_paused(model, until), until=moment(until))

    def _own_calls(self) -> list[sqlite3.Row]:
        query = "SELECT * FROM calls WHERE id IN (SELECT value FROM json_each(?))"
        return self.db.rows(query, json.dumps(self._own))


@dataclass
class _Tally:
    """A day's sum. A call that has ended never changes, so it is read only once."""

    day: date
    ended: Spent = Spent(0, 0, 0)
    last: int = 0
    unended: list[int] = field(default_factory=list)

    def total(self, db: Database) -> Spent:
        columns = "SELECT id, input_tokens + output_tokens, cost, outcome = 'started' FROM calls"
        at = "+at" if self.last else "at"  # The plus keeps SQLite from walking the day's index.
        rows = db.rows(
            f"{columns} WHERE id > ? AND {at} >= ? AND {at} < ? UNION ALL "
            f"{columns} WHERE id IN (SELECT value FROM json_each(?))",
            *(self.last, *_span(self.day), json.dumps(self.unended)),
        )
        total = _added(self.ended, rows)
        self.ended = _added(self.ended, [row for row in rows if not row[3]])
        self.unended = [row[0] for row in rows if row[3]]
        self.last = max([self.last, *(row[0] for row in rows)])
        return total


def _added(spent: Spent, rows: list[sqlite3.Row]) -> Spent:
    tokens, cost = (sum(row[column] for row in rows) for column in (1, 2))
    return Spent(spent.calls + len(rows), spent.tokens + tokens, spent.cost + cost)


def _same_model(called: str, setting: str) -> bool:
    """The ledger names an agent together with the model that it chose."""
    return f"{called.lower()}/".startswith(f"{setting.lower()}/")


def _paused(model: str, until: float) -> str:
    return (
        f"{model} is rate-limited, and asked for a pause until {shown(until)} "
        "(`afterword resume` ends it)"
    )


def _span(day: date) -> tuple[float, float]:
    """From local midnight to local midnight, each under the offset that held at the time."""
    start = datetime.combine(day, datetime.min.time())
    return start.timestamp(), (start + timedelta(1)).timestamp()
