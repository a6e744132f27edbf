"""How much grading has cost on this machine, and from that, what the backlog will take."""

import json
import math
from collections.abc import Sequence
from typing import NamedTuple

from afterword.config.settings import Limits
from afterword.pipeline.blocks.kinds import Value
from afterword.pipeline.text.dates import local_now, start_of
from afterword.pipeline.workspace import Workspace


class Usual(NamedTuple):
    """Of one call, for a kind of model that has graded nothing here yet."""

    characters: int
    tokens: int
    seconds: float

    def calls_for(self, characters: int) -> int:
        return math.ceil(characters / self.characters)


class Estimate(Value):
    sessions: int
    calls: int
    tokens: int
    cost: float
    seconds: float
    """Of work, without the waits for the next day."""
    days: int | None
    """On how many days it is spread by the daily caps, counting today. None if a cap is 0."""
    is_measured: bool
    """Whether it rests on this model's calls here, or only on a default."""


EMBEDDED = Usual(characters=50_000, tokens=950, seconds=15)
SERVED = Usual(characters=100_000, tokens=7_000, seconds=15)
_SECONDS_WITH_NO_MODEL = 0.2


def note(workspace: Workspace, after: int, sizes: Sequence[int], seconds: float) -> None:
    """What the calls `after` that one took for these rounds, and for any that broke off."""
    ((calls, tokens, cost),) = workspace.db.rows(
        "SELECT count(*), total(input_tokens + output_tokens), total(cost) FROM calls "
        "WHERE id > ? AND outcome = 'answered'",
        after,
    )
    if sizes or calls:
        foreseen = [sum(map(usual.calls_for, sizes)) for usual in (EMBEDDED, SERVED)]
        taken = [*foreseen, calls, tokens, cost, seconds if calls else 0]
        totals = map(sum, zip(_history(workspace), taken, strict=True))
        workspace.db.set_mark(_mark(workspace), json.dumps([*totals]))


def last_call(workspace: Workspace) -> int:
    return int(workspace.db.value("SELECT max(id) FROM calls") or 0)


def is_half_spent(workspace: Workspace) -> bool:
    """Of any of today's caps."""
    limits = workspace.settings.limits
    (spent,) = workspace.db.rows(
        "SELECT count(*), total(input_tokens + output_tokens), total(cost) "
        "FROM calls WHERE at >= ?",
        start_of(local_now().date()).timestamp(),
    )
    caps = limits.daily_calls, limits.daily_tokens, limits.daily_cost
    return any(used and 2 * used >= cap for used, cap in zip(spent, caps, strict=True))


def estimate(
    workspace: Workspace, sizes: Sequence[int], usual: Usual | None, spent: Sequence[float]
) -> Estimate:
    """`usual` is None with no model. `spent` is today's calls, tokens and cost."""
    limits = workspace.settings.limits
    if_embedded, if_served, made, tokens, cost, seconds = _history(workspace)
    expected = if_embedded if usual == EMBEDDED else if_served
    calls = sum(map(usual.calls_for, sizes)) if usual else 0
    if is_measured := bool(usual and expected and made):
        calls = math.ceil(calls * made / expected)
        tokens, cost, seconds = (calls * each / made for each in (tokens, cost, seconds))
    elif usual:
        tokens, cost, seconds = calls * usual.tokens, 0, calls * usual.seconds
    else:
        tokens, cost, seconds = 0, 0, len(sizes) * _SECONDS_WITH_NO_MODEL
    return Estimate(
        sessions=len(sizes),
        calls=calls,
        tokens=round(tokens),
        cost=round(cost, 4),
        seconds=round(max(seconds, 60 * ((calls - 1) // limits.calls_per_minute)), 1),
        days=_days(limits, (calls, tokens, cost), spent) if sizes else 0,
        is_measured=is_measured,
    )


def _days(limits: Limits, needed: Sequence[float], spent: Sequence[float]) -> int | None:
    caps = limits.daily_calls, limits.daily_tokens, limits.daily_cost
    loads = [(n + min(s, cap), cap) for n, s, cap in zip(needed, spent, caps, strict=True) if n]
    if not all(cap for _, cap in loads):
        return None
    return max((math.ceil(load / cap) for load, cap in loads), default=1)


def _history(workspace: Workspace) -> list[float]:
    """The calls that each default foresaw, and the calls, tokens, cost and seconds it took."""
    return list(json.loads(workspace.db.mark(_mark(workspace)) or "[0, 0, 0, 0, 0, 0]"))


def _mark(workspace: Workspace) -> str:
    return f"pace of {workspace.settings.model.lower()}"
