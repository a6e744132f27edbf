"""Audit reports: reading them into findings, keeping each run, and what the runs say."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Annotated

from afterword.commands._arguments import read_text
from afterword.commands._audits import of_skill, saved_lines, stored_runs
from afterword.config.errors import AfterwordError, InputError
from afterword.declaring import Folder, Help, command
from afterword.graders.choice import grader_for
from afterword.pipeline.blocks.kinds import Value
from afterword.pipeline.jobs import audit_runs
from afterword.pipeline.jobs.audit_runs import SavedRun
from afterword.pipeline.jobs.opening import open_workspace
from afterword.pipeline.jobs.report_reading import judge_of, read_for
from afterword.pipeline.reports.findings import Finding as Finding
from afterword.pipeline.reports.findings import Report as Report
from afterword.pipeline.reports.reading import with_ids
from afterword.pipeline.storage.files import Edit
from afterword.pipeline.stores.findings import correlation, sessions, timeline
from afterword.pipeline.stores.findings.correlation import Correlation
from afterword.pipeline.stores.findings.store import open_store
from afterword.pipeline.stores.findings.timeline import Timeline
from afterword.pipeline.text.decoding import well_formed
from afterword.pipeline.text.secrets import redact
from afterword.pipeline.workspace import Workspace
from afterword.terminal import approval, warning


class Pruned(Value):
    candidates: list[Path]
    batch: str | None
    """For `undo`. None if nothing was removed."""


def _typed_report(source: str) -> Path | str:
    return read_text(source) if source == "-" else Path(source)


_SOURCE = Help("Markdown, text, SARIF, CSV or JSON; - is stdin.", "FILE", _typed_report)
_ONLY_WHEN_SAVED = {"line": None, "listed_as": "", "rule": "", "fingerprint": ""}
_Skill = Annotated[str | None, Help("The audit.", "--skill NAME")]


def _finding_lines(report: Report) -> Iterator[str]:
    """In a form that `findings save -` reads again."""
    yield from (
        f"**{name}:** {value}"
        for name, value in (("Skill", report.skill), ("Scope", report.scope))
        if value
    )
    for finding in report.findings:
        yield from sessions.finding_lines(finding.model_copy(update=_ONLY_WHEN_SAVED))
    yield from () if report.findings else ("No findings.",)
    yield from map(warning, report.warnings)


@command("findings parse", _finding_lines)
def parse_findings(report: Annotated[Path | str, _SOURCE], *, project: Folder = None) -> Report:
    """Show a report's findings, saving nothing.

    In Python, a `Path` is a file and a `str` is a report's text.
    """
    with open_workspace(project) as workspace:
        read = _read(workspace, report)
    return read.model_copy(update={"findings": with_ids(read.findings, read.skill)})


@command("findings save", saved_lines)
def save_findings(
    report: Annotated[Path | str | Report, _SOURCE],
    *,
    skill: _Skill = None,
    scope: Annotated[str | None, Help("What was audited.")] = None,
    day: Annotated[date | None, Help("Default: the report's, or today.", "--date")] = None,
    system: Annotated[str | None, Help("The audited system.", "NAME")] = None,
    component_count: Annotated[int | None, Help("Its size.")] = None,
    project: Folder = None,
) -> SavedRun:
    """Keep a report as a run of its audit. What is given outranks its header."""
    if component_count is not None and component_count < 1:
        raise InputError("The component count must be 1 or more.")
    given = {
        "skill": skill,
        "scope": scope,
        "day": day,
        "system": system,
        "component_count": component_count,
    }
    with open_workspace(project) as workspace:
        open_store(workspace.project.root)  # Bad settings should not wait for a model.
        read = _read(workspace, report.model_dump_json() if isinstance(report, Report) else report)
        read = read.model_copy(
            update={name: value for name, value in given.items() if value is not None}
        )
        judge = judge_of(workspace, grader_for(workspace, False))
        return audit_runs.save_run(workspace, workspace.project, read, judge)


def _history_lines(found: list[Timeline]) -> Iterator[str]:
    return (line for each in found for line in timeline.as_markdown(each))


@command("findings history", _history_lines, json="skills")
def findings_history(
    skill: _Skill = None,
    *,
    since: Annotated[date | None, Help("From this day.")] = None,
    until: Annotated[date | None, Help("Up to and with this day.")] = None,
    project: Folder = None,
) -> list[Timeline]:
    """Show each audit's runs, newest first, and its newest findings."""
    with open_workspace(project) as workspace:
        runs = stored_runs(workspace)
    shown = [
        run
        for run in of_skill(runs, skill)
        if (since or date.min) <= run.day <= (until or date.max)
    ]
    if not shown:
        raise AfterwordError("There is no history in that range. Widen it, or run an audit.")
    return list(timeline.timelines(runs, shown))


@command("findings correlate", correlation.as_markdown)
def correlate_findings(
    area: Annotated[str | None, Help("Only findings that mention this.")] = None,
    *,
    project: Folder = None,
) -> Correlation:
    """Show the subjects that the newest runs of several audits agree on."""
    with open_workspace(project) as workspace:
        runs = audit_runs.newest_of_each(stored_runs(workspace))
        if len(runs) < 2:
            raise AfterwordError(
                "Correlating needs runs of two audits. For one, use `afterword findings compare`."
            )
        if area:
            runs = [replace(run, findings=_about(area, run.findings)) for run in runs]
        days = sorted(run.day for run in runs)
        groups = audit_runs.groups_of(workspace, workspace.project, runs)
        return Correlation(
            skills=[run.skill for run in runs],
            first_date=days[0],
            last_date=days[-1],
            groups=groups,
        )


def _approving(yes: bool) -> Callable[[list[Path]], bool]:
    return lambda paths: approval("Remove these?", yes)("\n".join(path.name for path in paths))


def _pruned_lines(pruned: Pruned) -> list[str]:
    removed = f"Removed {len(pruned.candidates)}. `afterword undo {pruned.batch}` brings them back."
    return [removed if pruned.batch else "Nothing was removed."]


@command("findings prune", _pruned_lines)
def prune_findings(
    *,
    approve: Annotated[
        Callable[[list[Path]], bool], Help("Remove without asking.", "--yes -y", _approving)
    ],
    project: Folder = None,
) -> Pruned:
    """Remove the oldest runs past `retain_count`, once that is approved."""
    with open_workspace(project) as workspace:
        store = open_store(workspace.project.root)
        surplus = store.surplus(store.runs(), audit_runs.today())
        edits = [Edit(path, path.read_bytes(), None) for path in surplus]
        if not surplus or not approve(surplus):
            return Pruned(candidates=surplus, batch=None)
        with workspace.journal.batch(workspace.project.key, "pruned old runs", store.root) as batch:
            batch.apply(edits, "pruned old runs")
        return Pruned(candidates=surplus, batch=batch.id)


@command("findings dismiss", "Dismissed {0.id}: {0.title}")
def dismiss_finding(
    id: Annotated[str, Help("Its ID in the newest run, or its key.")],
    *,
    reason: Annotated[str, Help("Why it needs no fix.")],
    skill: _Skill = None,
    project: Folder = None,
) -> Finding:
    """Dismiss a finding, in later runs too."""
    if not (reason := redact(well_formed(reason)).strip()):
        raise InputError("A dismissal needs a reason. Give it with --reason.")
    with open_workspace(project) as workspace:
        runs = audit_runs.newest_of_each(of_skill(stored_runs(workspace), skill))
        wanted = id.replace("-", "").casefold()
        found = [
            (run, f)
            for run in runs
            for f in run.findings
            if wanted in (f.id.replace("-", "").casefold(), f.key.replace("-", ""))
        ]
        if len(found) != 1:
            cause = (
                f"is in {' and '.join(run.skill for run, _ in found)}. Add --skill"
                if found
                else "is in no newest run. See `afterword findings history`"
            )
            raise InputError(f"The finding {id} {cause}.")
        store, finding = open_store(workspace.project.root), found[0][1]
        with workspace.journal.batch(
            workspace.project.key, f"dismissed {finding.id}", store.root
        ) as batch:
            batch.apply([store.dismiss(finding, reason)], f"dismissed {finding.key}", [finding.key])
        return finding.model_copy(update={"dismissed": reason})


def _about(area: str, findings: Sequence[Finding]) -> list[Finding]:
    texts = (f"{f.subject} {f.category} {f.title} {f.description}".casefold() for f in findings)
    return [each for each, text in zip(findings, texts, strict=True) if area.casefold() in text]


def _read(workspace: Workspace, report: Path | str) -> Report:
    return read_for(workspace, workspace.project, grader_for(workspace, True), report)
