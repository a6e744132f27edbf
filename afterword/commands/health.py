"""Whether the set-up works, what it has spent and what waits."""

import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Annotated

from afterword.commands import _waiting as waiting
from afterword.commands._waiting import Failure
from afterword.config.progress import Progress
from afterword.config.settings import Limits
from afterword.declaring import Folder, Help, command
from afterword.graders.backends import LOCAL
from afterword.graders.embedded.weights import ensure_weights
from afterword.graders.ledger import Call, Ledger
from afterword.graders.waits import Wait, moment
from afterword.phrases import counted, short_path, span_from_now
from afterword.pipeline.blocks.kinds import Value
from afterword.pipeline.jobs import browsing
from afterword.pipeline.jobs.opening import open_workspace
from afterword.pipeline.jobs.pace import Estimate
from afterword.pipeline.storage.database import LAST_RUN, PAUSED
from afterword.pipeline.workspace import Workspace


class Spending(Value):
    calls: int
    tokens: int
    cost: float


class Status(Value):
    store: Path
    """This project's memory folder."""
    project: str
    memories: int
    """This project's."""
    global_memories: int
    ignored_topics: int
    model: str
    queued: int
    """Sessions that wait to be graded, in every project."""
    estimate: Estimate
    """What grading them will take."""
    waiting_since: datetime | None
    waiting_for: str | None
    """What stops the queue from moving, if anything does: the reasons of `waits`, as one text."""
    waits: list[Wait]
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


_MOST_FAILURES_SHOWN = 10


def _status_lines(
    now: Status, *, calls: Annotated[bool, Help("List each of today's model calls.")] = False
) -> Iterator[str]:
    today, limits = now.today, now.limits
    oldest = f", the oldest for {span_from_now(now.waiting_since)}" if now.waiting_since else ""
    yield f"Store     {short_path(now.store)}"
    yield f"Memories  {now.memories:,} in this project, {now.global_memories:,} global"
    if now.ignored_topics:
        yield f"Ignoring  {counted(now.ignored_topics, 'topic')} (`afterword ignore` lists them)"
    yield f"Model     {now.model}"
    yield f"Last run  {span_from_now(now.last_run) + ' ago' if now.last_run else 'never'}"
    yield f"Queued    {counted(now.queued, 'session')}{oldest}"
    if now.queued:
        yield f"Backlog   {waiting.estimate_in_words(now.estimate)}"
    yield from (f"Waiting   {wait.reason}" for wait in now.waits)
    yield f"Staged    {now.staged}"
    yield f"Held      {now.held}" + (" (decide with `afterword review`)" if now.held else "")
    yield (
        f"Today     {today.calls:,} of {limits.daily_calls:,} calls, {today.tokens:,} of "
        f"{limits.daily_tokens:,} tokens, ${today.cost:.2f} of ${limits.daily_cost:.2f}"
    )
    for call in now.calls if calls else []:
        yield (
            f"  {call.at.astimezone():%T} {call.model} {call.purpose}: "
            f"{call.input_tokens} in, {call.output_tokens} out, ${call.cost:.4f}, "
            f"{call.outcome}"
        )
    yield f"Failed    {now.failed}"
    for failure in now.failures[:_MOST_FAILURES_SHOWN]:
        yield (
            f"  {short_path(failure.path)}: {failure.error}"
            if failure.path
            else f"  {failure.error}"
        )
    if now.failed > _MOST_FAILURES_SHOWN:
        yield "  `afterword status --json` lists them all."


@command("status", _status_lines)
def status(*, project: Folder = None) -> Status:
    """Show how much is stored, the queue, today's spending and failures."""
    with open_workspace(project) as workspace:
        db, queued = workspace.db, waiting.queued(workspace)
        ledger = Ledger(db, workspace.settings.limits)
        waits, failures = waiting.waits(workspace, queued), waiting.failures(workspace, queued)
        spent, stored = ledger.spent(ledger.day), browsing.counts(workspace)
        return Status(
            store=workspace.store(workspace.project).root,
            project=workspace.project.name,
            memories=stored.project,
            global_memories=stored.everywhere,
            ignored_topics=len(workspace.ignored(workspace.project).names),
            model=workspace.settings.model,
            queued=len(queued),
            estimate=waiting.estimate(workspace, (session.id for session in queued)),
            waiting_since=moment(min((session.queued_at for session in queued), default=0)),
            waiting_for="; ".join(wait.reason for wait in waits if wait.kind != "next_run") or None,
            waits=waits,
            staged=workspace.backlog.count("staged"),
            held=workspace.backlog.count("held") + _offered(workspace),
            failed=len(failures),
            failures=failures,
            paused=bool(db.mark(PAUSED)),
            last_run=moment(min(float(db.mark(LAST_RUN) or 0), time.time())),
            today=Spending(calls=spent.calls, tokens=spent.tokens, cost=round(spent.cost, 6)),
            limits=workspace.settings.limits,
            calls=ledger.today(),
        )


def _offered(workspace: Workspace) -> int:
    if not workspace.sharing_projects():  # Most people are spared the import.
        return 0
    from afterword.pipeline.jobs import offers

    return len([*offers.waiting(workspace)])


@command("setup", "The models are ready.", json=lambda _: {"ready": True})
def setup(*, progress: Progress | None = None) -> None:
    """Download the embedder, and the embedded model if it is chosen."""
    from afterword.pipeline.search.embedder import full_name, load_embedder

    with open_workspace(None, progress) as workspace:
        load_embedder(full_name(workspace.settings.embedder), workspace.progress)
        if workspace.settings.model.lower() == LOCAL:
            ensure_weights(workspace.settings, True, workspace.progress)
