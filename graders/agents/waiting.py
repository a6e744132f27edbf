"""Leave a subscription's quota to the person: when an agent may not be asked."""

from collections.abc import Iterator
from contextlib import suppress

from afterword.config.errors import DeferredError
from afterword.graders.agents import agent_for
from afterword.graders.agents.contract import Agent, Quota
from afterword.graders.ledger import Ledger
from afterword.graders.waits import Wait, moment, shown
from afterword.pipeline.transcripts import reading
from afterword.pipeline.transcripts.turns import Cursor, TranscriptError

_WORKING_SECONDS = 5 * 60
_UNKNOWN_RESET_SECONDS = 30 * 60
_LATEST_RESET_SECONDS = 32 * 86_400


def waits(model: str, ledger: Ledger) -> Iterator[Wait]:
    """Why the `model` setting's agent may not be asked now. Nothing for any other kind of model."""
    if (agent := agent_for(model)) is None:
        return
    now, share = ledger.now(), ledger.limits.quota_share
    # Asking a spent quota costs nothing, so a person's own command may try.
    if ledger.background and (until := ledger.noted(f"{agent.name} spent") or 0) > now:
        yield Wait(kind="quota", reason=_spent(agent, until), until=moment(until))
    reported = [Quota(*each) for each in ledger.noted(f"{agent.name} quota") or []]
    for quota in (*reported, *agent.logged_quotas()):
        if quota.used >= share and (until := _believable(quota.resets_at, now)):
            reason = (
                f"{quota.used:.0%} of {agent.title}'s quota is used, and the rest is left to you "
                f"until {shown(until)} (`limits.quota_share`)"
            )
            yield Wait(kind="quota", reason=reason, until=moment(until))
    if ledger.background and _is_in_use(agent, now, ledger.ended):
        reason = f"you are working with {agent.title}; `afterword grade` works regardless"
        yield Wait(kind="agent_in_use", reason=reason)


def check(model: str, ledger: Ledger) -> None:
    for wait in waits(model, ledger):
        raise DeferredError(wait.reason)


def note_answer(agent: Agent, ledger: Ledger, quotas: list[Quota]) -> None:
    now = ledger.now()
    ledger.note(f"{agent.name} spent", None)
    reported = [(quota.used, _reset(quota.resets_at, now)) for quota in quotas]
    ledger.note(f"{agent.name} quota", reported)


def note_notice(agent: Agent, ledger: Ledger, resets_at: float | None) -> DeferredError:
    ledger.note(f"{agent.name} spent", until := _reset(resets_at, ledger.now()))
    return DeferredError(_spent(agent, until))


def _believable(resets_at: float | None, now: float) -> float | None:
    return resets_at if resets_at and now < resets_at < now + _LATEST_RESET_SECONDS else None


def _reset(resets_at: float | None, now: float) -> float:
    return _believable(resets_at, now) or now + _UNKNOWN_RESET_SECONDS


def _spent(agent: Agent, until: float) -> str:
    return f"{agent.title}'s quota is used up, so it is left alone until {shown(until)}"


def _is_in_use(agent: Agent, now: float, ended: set[str]) -> bool:
    recent = (t for t in agent.transcripts() if abs(now - t.changed_at) < _WORKING_SECONDS)
    for transcript in (t for t in recent if t.path not in ended):
        with suppress(TranscriptError):
            if any(reading.read(transcript, Cursor())):  # The grader's own sessions give nothing.
                return True
    return False
