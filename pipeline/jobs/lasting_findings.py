"""Offer as memories the findings that will not go away, and those that audits agree on."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from afterword.pipeline.blocks.backlog import Move
from afterword.pipeline.blocks.kinds import Evidence, MemoryBlock, block_id
from afterword.pipeline.jobs.saving import Saver
from afterword.pipeline.reports.findings import Finding
from afterword.pipeline.search.matching import no_judge
from afterword.pipeline.storage.projects import Project
from afterword.pipeline.stores.findings import timeline, trends
from afterword.pipeline.stores.findings.correlation import Group
from afterword.pipeline.stores.findings.sessions import Run
from afterword.pipeline.text.words import shorten
from afterword.pipeline.workspace import Workspace

_RUNS = 3
_MOST_OFFERED = 5
"""Of an audit's worst findings. A scanner has thousands that last."""


def offer(
    workspace: Workspace, project: Project, run: Run, others: Sequence[Run], groups: Sequence[Group]
) -> list[str]:
    """The ids of what is now held for review. Nothing is offered twice."""
    if any(other.skill == run.skill and other.order > run.order for other in others):
        return []
    series = [*timeline.comparable_before(run, others)[1 - _RUNS :], run]
    _withdraw(workspace, project, series)
    confirmed = [group for group in groups if group.level == "confirmed"][:_MOST_OFFERED]
    blocks = [*_persistent(project, series), *(_agreed(project, group) for group in confirmed)]
    known = {
        e.block.id
        for b in blocks
        for e in workspace.backlog.named(b.id)
        if e.project.key == project.key
    }
    if not (blocks := [block for block in blocks if block.id not in known]):
        return []
    saved = Saver(workspace, project, "background").save(
        blocks, no_judge, "offered lasting findings"
    )
    return [item.id for item in saved.items if item.outcome == "held"]


def _persistent(project: Project, series: Sequence[Run]) -> Iterator[MemoryBlock]:
    if len(series) < _RUNS:
        return
    told = [{finding.key: finding for finding in trends.counted(run)} for run in series]
    lasting = [f for key, f in told[-1].items() if all(key in each for each in told)]
    for finding in sorted(lasting, key=lambda each: each.rank)[:_MOST_OFFERED]:
        run, place = series[-1], finding.location or finding.subject
        yield _block(
            project,
            finding.key,
            f"Known problem: {finding.title}",
            f"{finding.title}{f' ({place})' if place else ''}. The {run.skill} audit first "
            f"reported it on {finding.first_seen}, and it was still open on {run.day}.",
            [
                _quoted(r.skill, r.day, each[finding.key])
                for r, each in zip(series, told, strict=True)
            ],
        )


def _agreed(project: Project, group: Group) -> MemoryBlock:
    worst = {member.skill: member for member in reversed(group.members)}
    told = "; ".join(
        f"{shorten(m.finding.title, 90)} ({skill})" for skill, m in sorted(worst.items())
    )
    return _block(
        project,
        group.subject,
        f"{len(worst)} audits found problems with {group.subject}",
        f"{len(worst)} audits found problems with {group.subject}, as of "
        f"{max(member.day for member in group.members)}: {told}.",
        [_quoted(skill, member.day, member.finding) for skill, member in sorted(worst.items())],
    )


def _quoted(skill: str, day: object, finding: Finding) -> Evidence:
    said = f"{skill}, {day}, {finding.id} [{finding.severity}]: {shorten(finding.text, 240)}"
    return Evidence(quote=said, line=finding.line)


def _block(
    project: Project, name: str, title: str, text: str, quotes: list[Evidence]
) -> MemoryBlock:
    return MemoryBlock(
        id=_id_of(name),
        scope=project.name,
        type="fact",
        title=shorten(title, 100),
        detail=text,
        evidence=quotes,
        said_at=datetime.now(UTC),
        origin="audit",
    )


def _id_of(name: str) -> str:
    return block_id("audit", name)


def _withdraw(workspace: Workspace, project: Project, series: Sequence[Run]) -> None:
    """An offer that still waits ends with its finding."""
    still_open = {finding.key for finding in trends.counted(series[-1])}
    ended = {_id_of(f.key) for run in series for f in run.findings if f.key not in still_open}
    for entry in workspace.backlog.entries("held", [project.key]):
        if entry.block.id in ended:
            workspace.backlog.move(Move(entry.block, project, "outdated", "it is no longer open"))
