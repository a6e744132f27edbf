"""Leave a subscription's quota to the person: when an agent may not be asked."""

import json
import time
from contextlib import suppress
from datetime import datetime

from afterword.config.errors import DeferredError
from afterword.graders.agents import agent_for
from afterword.graders.agents.contract import Agent, Quota
from afterword.graders.ledger import Ledger
from afterword.pipeline.transcripts import reading
from afterword.pipeline.transcripts.turns import Cursor, TranscriptError

_WORKING_SECONDS = 5 * 60
_UNKNOWN_RESET_SECONDS = 30 * 60
_LATEST_RESET_SECONDS = 32 * 86_400


def reason_to_wait(model: str, ledger: Ledger) -> str | None:
    """Why the `model` setting's agent may not be asked now. None for any other kind of model."""
    if (agent := agent_for(model)) is None:
        return None
    now, share = time.time(), ledger.limits.quota_share
    # Asking a spent quota costs nothing, so a person's own command may try.
    if ledger.background and (until := float(ledger.db.mark(f"{agent.name} spent") or 0)) > now:
        return _spent(agent, until)
    reported = [Quota(*each) for each in json.loads(ledger.db.mark(f"{agent.name} quota") or "[]")]
    for quota in (*reported, *agent.logged_quotas()):
        if quota.used >= share and quota.resets_at and quota.resets_at > now:
            return (
                f"{quota.used:.0%} of {agent.title}'s quota is used, and the rest is left to you "
                f"until {_shown(quota.resets_at)} (`limits.quota_share`)"
            )
    if ledger.background and _is_in_use(agent, now, ledger.ended):
        return f"you are working with {agent.title}; `afterword grade` works regardless"
    return None


def check(model: str, ledger: Ledger) -> None:
    if reason := reason_to_wait(model, ledger):
        raise DeferredError(reason)


def note_answer(agent: Agent, ledger: Ledger, quotas: list[Quota]) -> None:
    ledger.db.set_mark(f"{agent.name} spent", None)
    reported = [(quota.used, _believable(quota.resets_at)) for quota in quotas]
    ledger.db.set_mark(f"{agent.name} quota", json.dumps(reported))


def note_notice(agent: Agent, ledger: Ledger, resets_at: float | None) -> DeferredError:
    until = _believable(resets_at)
    ledger.db.set_mark(f"{agent.name} spent", str(until))
    return DeferredError(_spent(agent, until))


def _believable(resets_at: float | None) -> float:
    now = time.time()
    if resets_at and now < resets_at < now + _LATEST_RESET_SECONDS:
        return resets_at
    return now + _UNKNOWN_RESET_SECONDS


def _spent(agent: Agent, until: float) -> str:
    return f"{agent.title}'s quota is used up, so it is left alone until {_shown(until)}"


def _shown(moment: float) -> str:
    return f"{datetime.fromtimestamp(min(moment, 1e10)).astimezone():%a %d %b %H:%M}"


def _is_in_use(agent: Agent, now: float, ended: set[str]) -> bool:
    recent = (t for t in agent.transcripts() if abs(now - t.changed_at) < _WORKING_SECONDS)
    for transcript in (t for t in recent if t.path not in ended):
        with suppress(TranscriptError):
            if any(reading.read(transcript, Cursor())):  # The grader's own sessions give nothing.
                return True
    return False
