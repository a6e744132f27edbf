"""Whether the set-up works, what it has spent and what waits."""

import json
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from afterword.api.grading import reason_to_hold
from afterword.config.errors import AfterwordError, DeferredError
from afterword.config.settings import DEFAULT_EMBEDDER, Limits
from afterword.graders.backends import LOCAL, NONE, open_backend
from afterword.graders.embedded.weights import SMOLLM3, ensure_weights, weights_file
from afterword.graders.ledger import Call, Ledger
from afterword.pipeline import words
from afterword.pipeline.blocks import Value
from afterword.pipeline.database import (
    INBOX_ERRORS,
    INDEX_ERROR,
    LAST_RUN,
    PAUSED,
    PROMOTION_ERRORS,
)
from afterword.pipeline.progress import Progress
from afterword.pipeline.queue import Queue
from afterword.pipeline.transcripts import discovery
from afterword.pipeline.workspace import Workspace, open_workspace

_STALLED_AFTER = 2 * 86400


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


class Check(Value):
    name: str
    ok: bool
    detail: str
    """What was found, and for a fault, the fix."""


class Checkup(Value):
    ok: bool
    checks: list[Check]


def status(*, project: str | Path | None = None) -> Status:
    """The queue, today's spending and what has failed."""
    with open_workspace(project) as workspace:
        return _status(workspace)


def doctor(*, project: str | Path | None = None) -> Checkup:
    """Check each part of the set-up. A hosted or self-hosted model is sent one small request."""
    with open_workspace(project) as workspace:
        checks = [Check(name="settings", ok=True, detail=f"home is {workspace.home}")]
        for name, check in (
            ("model", _check_model),
            ("search", _check_search),
            ("transcripts", _check_transcripts),
            ("queue", _check_queue),
        ):
            try:
                checks += [
                    Check(name=name, ok=ok, detail=detail) for ok, detail in check(workspace)
                ]
            except AfterwordError as error:
                checks.append(
                    Check(name=name, ok=isinstance(error, DeferredError), detail=str(error))
                )
        return Checkup(ok=all(check.ok for check in checks), checks=checks)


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
    failures += [Failure(path=None, error=error) for error in others if error]
    waiting_for = reason_to_hold(workspace)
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


def _check_model(workspace: Workspace) -> Iterator[tuple[bool, str]]:
    settings = workspace.settings
    if settings.model.lower() == NONE:
        yield True, "none: only what you plainly ask to keep is stored"
    elif settings.model.lower() != LOCAL:
        from afterword.graders.client import Client
        from afterword.graders.comparer import compare

        backend = open_backend(settings, False, workspace.progress)
        compare(
            Client(backend, Ledger(workspace.db, settings.limits)),
            "The sky is blue.",
            "Grass is green.",
        )
        yield True, f"{backend.name} answers; redacted transcript text is sent to it"
    elif weights_file(settings).is_file():
        from afterword.graders.embedded.provider import devices

        with weights_file(settings).open("rb") as file:
            is_model = file.read(4) == b"GGUF"
        detail = (
            f"runs on {devices()}; nothing leaves this machine"
            if is_model
            else "is not a GGUF file. Replace it."
        )
        yield is_model, f"{weights_file(settings)} {detail}"
    elif settings.model_file:
        ensure_weights(settings, False, workspace.progress)
    else:
        yield False, f"the embedded model is not set up. Run `afterword setup` ({SMOLLM3.size})."


def _check_search(workspace: Workspace) -> Iterator[tuple[bool, str]]:
    index, shelves = workspace.index, workspace.shelves()
    if index.embedder is None:
        yield False, "the embedder is not available, so only keywords match. Run `afterword setup`."
    texts = index.search(shelves, lambda _, within: index.table.sample(within))
    yield True, f"the index is current ({index.table.count()} sections)"
    yield from ((False, problem) for problem in index.problems(shelves))
    foreign = sum(not words.looks_english(text) for text in texts)
    if workspace.settings.embedder == DEFAULT_EMBEDDER and foreign > len(texts) / 5:
        yield (
            True,
            (
                'many memories are not in English. Set `embedder = "multilingual"` to find '
                "them by meaning."
            ),
        )


def _check_transcripts(workspace: Workspace) -> Iterator[tuple[bool, str]]:
    found = [
        f"{len(each)} of {agent}" for agent, each in discovery.in_agent_folders().items() if each
    ]
    yield True, ", ".join(found) or "none in the agents' own folders yet"
    for folder in workspace.settings.transcripts.folders:
        if not folder.is_dir():
            yield False, f"{folder}: no such folder. Correct `transcripts.folders`."


def _check_queue(workspace: Workspace) -> Iterator[tuple[bool, str]]:
    now = _status(workspace)
    idle_since = now.last_run or now.waiting_since
    if now.failed:
        yield False, f"{now.failed} failure(s). `afterword status` names each with its fix."
    elif (
        now.queued
        and not now.paused
        and idle_since
        and time.time() - idle_since.timestamp() > _STALLED_AFTER
    ):
        yield (
            False,
            (
                f"{now.queued} session(s) wait, and nothing has run for days. Schedule "
                "`afterword run`."
            ),
        )
    else:
        yield (
            True,
            f"{now.queued} queued, {now.held} held"
            + (f"; {now.waiting_for}" if now.waiting_for else ""),
        )
