"""Grading transcripts: the scheduled run, grading on demand, and pausing."""

import os
import sys
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Annotated

from afterword.commands._waiting import (
    estimate,
    estimate_in_words,
    holds,
    ledger_of_a_run,
    means_for,
)
from afterword.config.progress import Progress
from afterword.declaring import Folder, Help, command
from afterword.graders.choice import NoGrader, grader_for
from afterword.graders.crews import crew_for
from afterword.graders.ledger import Ledger
from afterword.graders.power import lower_priority
from afterword.graders.waits import clear_notes
from afterword.phrases import counted, short_path
from afterword.pipeline.extraction.usage import Usage
from afterword.pipeline.jobs import archiving, running
from afterword.pipeline.jobs.coordinating import SessionResult
from afterword.pipeline.jobs.opening import open_workspace
from afterword.pipeline.jobs.pace import Estimate
from afterword.pipeline.jobs.promotion import Promoted
from afterword.pipeline.jobs.running import RunReport as RunReport
from afterword.pipeline.jobs.sources import Sources
from afterword.pipeline.jobs.worker import Worker, is_active, only_worker
from afterword.pipeline.storage.database import PAUSED
from afterword.pipeline.text.words import one_line
from afterword.pipeline.transcripts import commits, plain
from afterword.pipeline.transcripts.listing import Transcript
from afterword.pipeline.transcripts.queue import Queue
from afterword.pipeline.workspace import Workspace
from afterword.terminal import bold, dim, warning

Source = str | Path | Sequence[Mapping[str, object]]

_DUE, _NOT_YET = "it would be graded", "it would be graded once it is idle"
_MOST_LISTED = 20


class DryRun(RunReport):
    """The sessions that wait are `deferred`."""

    estimate: Estimate


def _place(session: SessionResult) -> str:
    name = session.session_id or ""
    return short_path(session.path) + f", {name}" * bool(commits.series_of(name))


def _dry_lines(report: DryRun) -> Iterator[str]:
    waiting = [each for each in report.sessions if each.reason in (_DUE, _NOT_YET)]
    yield f"Would grade {counted(len(waiting), 'session')}{':' if waiting else '.'}"
    for each in waiting[:_MOST_LISTED]:
        yield f"  {_place(each)} ({each.project}{', once idle' * (each.reason != _DUE)})"
    if len(waiting) > _MOST_LISTED:
        yield f"  {len(waiting) - _MOST_LISTED:,} more, which --json lists."
    if waiting:
        yield f"That takes {estimate_in_words(report.estimate)}."
    if report.deferred:
        yield f"A run would wait for now: {report.deferred}."


def _promoted_lines(promoted: Promoted) -> Iterator[str]:
    yield promoted.summary
    for each in (*promoted.stored, *promoted.for_review):
        held = f"[held: {', '.join(each.reasons)}] " if each.reasons else ""
        place = dim(f"({each.id}, {each.project})")
        yield f"  {held}{one_line(each.text) or '(sensitive)'} {place}"


def _report_lines(report: RunReport, paths: Sequence[str]) -> Iterator[str]:
    failed = (f"{each.path}: {each.reason}" for each in report.sessions if each.status == "failed")
    yield from map(warning, [*failed, *report.failures])
    if isinstance(report, DryRun):
        yield from _dry_lines(report)
        return
    for session in report.sessions:
        if session.status == "graded":
            name = bold(_place(session))
            stopped = f", and {session.stopped} stopped for a credential" * bool(session.stopped)
            yield f"{name}: {counted(len(session.blocks), 'block')} for {session.project}{stopped}"
            shown = session.blocks if paths and not report.promoted else []  # Or they follow.
            yield from (f"  {block.type}: {block.detail}" for block in shown)
            yield from (
                f"  withdrew {each}, which a later turn overturned" for each in session.withdrawn
            )
    if unknown := sorted({name for session in report.sessions for name in session.unknown}):
        yield f"Not understood, so not taken for your words: {', '.join(unknown)}."
    left_out = Counter(s.reason for s in report.sessions if s.status == "unchanged" and s.reason)
    yield from (f"{number} left out: {reason}" for reason, number in left_out.items())
    statuses = Counter(session.status for session in report.sessions)
    waiting = Counter(s.reason for s in report.sessions if s.status == "deferred")
    yield from (f"{number} waiting: {reason}" for reason, number in waiting.items())
    if report.deferred and not waiting:
        yield f"Nothing was done: {report.deferred}."
        return
    usage = report.usage
    tally = ", ".join(f"{number:,} {status}" for status, number in statuses.items()) or "none found"
    tokens = counted(usage.input_tokens + usage.output_tokens, "token")
    yield f"Transcripts: {tally}. Used {counted(usage.calls, 'call')} and {tokens}."
    if report.promoted:
        yield from _promoted_lines(report.promoted)
    for path in report.reports.saved if report.reports else []:
        yield f"Saved the report as {short_path(path)}"


def grade(
    *paths: Source, again: bool = False, project: Folder = None, progress: Progress | None = None
) -> RunReport:
    """Grade and stage these transcripts now, promoting nothing.

    Each is a file, a folder, or a list of messages such as `{"role": "user", "content": "…"}`.
    """
    with open_workspace(project, progress) as workspace, only_worker(workspace, wait=True):
        ledger = Ledger(workspace.db, workspace.settings.limits)
        if not paths:
            return RunReport(sessions=[], usage=ledger.usage())
        ledger.prune()
        archiving.keep_up(workspace, sources := Sources(workspace, _named(workspace, paths)))
        worker = Worker(workspace, sources, again)
        worker.take_in()
        sessions = worker.grade(grader_for(workspace, True, ledger))
        return RunReport(sessions=sessions, usage=ledger.usage())


@command("grade", _report_lines, fails=lambda report: report.failed)
def _grade(
    *paths: Annotated[str, Help("Transcripts, or folders of them.", "PATH...")],
    again: Annotated[bool, Help("Also grade the turns graded before.")] = False,
    project: Folder,
    progress: Progress | None,
) -> RunReport:
    """Grade and stage these transcripts now, promoting nothing."""
    return grade(*paths, again=again, project=project, progress=progress)


def run(
    *paths: Source,
    may_download: bool = False,
    workers: int | None = None,
    cluster: str | None = None,
    project: Folder = None,
    progress: Progress | None = None,
) -> RunReport:
    """The scheduled job: find idle transcripts (or take those named), grade, promote and index.

    It takes what `grade` takes. The embedded model is fetched only if `may_download` is set.
    `workers` sessions are graded at once, on the Ray cluster whose head is at `cluster` if given.
    """
    with (
        open_workspace(project, progress) as workspace,
        only_worker(workspace, bool(paths)) as free,
    ):
        if not free:
            return RunReport(sessions=[], usage=Usage(), deferred="another run is at work")
        ledger = ledger_of_a_run(workspace, background=not paths)
        with crew_for(workspace.settings, ledger, workers, cluster) as crew:
            sources = Sources(workspace, _named(workspace, paths))
            means = means_for(workspace, ledger, may_download, is_remote=cluster is not None)
            return running.run(workspace, means, sources, crew=crew)


def dry_run(*paths: Source, project: Folder = None, progress: Progress | None = None) -> DryRun:
    """What `run` would grade, and what that would take. It changes nothing and calls no model."""
    from afterword.pipeline.jobs.rehearsal import scratch_copy

    folder = None if project is None else Path(project).expanduser()
    with open_workspace(project, progress) as real, scratch_copy(real, folder) as workspace:
        worker = Worker(workspace, Sources(workspace, _named(workspace, paths)))
        worker.take_in()
        sessions = worker.grade(NoGrader(), hold_up=_DUE)
        forgotten = cache(workspace.forgotten_sessions)
        waiting = {each.id: each for each in Queue(workspace.db).waiting()}
        due = []
        for result in (each for each in sessions if each.reason == _DUE):
            session = waiting[result.session_id or ""]
            if session.id in forgotten(session.project):
                result.status, result.reason = "unchanged", "it was forgotten"
                continue
            due.append(session.id)
            result.reason = _NOT_YET if not paths and is_active(session, workspace) else _DUE
        return DryRun(
            sessions=sessions,
            usage=Usage(),
            deferred=next((hold.reason for hold in holds(workspace)), None),
            estimate=estimate(workspace, due),
        )


@command("run", _report_lines, fails=lambda report: report.failed)
def _run(
    *paths: Annotated[str, Help("Take just these, idle or not.", "[PATH]...")],
    is_dry: Annotated[bool, Help("Only show what waits, and its time.", "--dry-run")] = False,
    workers: Annotated[int | None, Help("Grade this many sessions at once.", "N")] = None,
    cluster: Annotated[str | None, Help("Grade on this Ray cluster.", "ADDRESS")] = None,
    project: Folder,
    progress: Progress | None,
) -> RunReport:
    """Find idle transcripts, grade them and store the memories.

    This is the job to put in cron. With no terminal it runs at low priority, and never downloads
    the embedded model.
    """
    if is_dry:
        return dry_run(*paths, project=project, progress=progress)
    if not (is_attended := sys.stderr.isatty()):
        lower_priority()
    return run(
        *paths,
        may_download=is_attended,
        workers=workers,
        cluster=cluster,
        project=project,
        progress=progress,
    )


@command("pause", "Paused. Transcripts are still queued.", json=lambda _: {"paused": True})
def pause() -> None:
    """Stop background grading until `resume`."""
    with open_workspace(None) as workspace:
        workspace.db.set_mark(PAUSED, str(time.time()))


@command("resume", "Resumed.", json=lambda _: {"paused": False})
def resume() -> None:
    """Restart background grading, and end every back-off."""
    with open_workspace(None) as workspace, workspace.db.transaction():
        workspace.db.set_mark(PAUSED, None)
        clear_notes(workspace.db)
        Queue(workspace.db).retry_now()


def _named(workspace: Workspace, sources: Sequence[Source]) -> list[Path | Transcript]:
    return [
        Path(each).expanduser()
        if isinstance(each, str | os.PathLike)
        else plain.handed_in(each, workspace.project.key)
        for each in sources
    ]
