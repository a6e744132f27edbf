"""Audit reports: reading them into findings, keeping each run, and what the runs say."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Annotated

from afterword.commands._arguments import read_text
from afterword.config.errors import AfterwordError, InputError
from afterword.config.limits import LARGEST_FILE
from afterword.declaring import Folder, Help, command
from afterword.graders.choice import grader_for
from afterword.pipeline.blocks.kinds import Value
from afterword.pipeline.jobs import audit_runs
from afterword.pipeline.jobs.audit_runs import SavedRun
from afterword.pipeline.jobs.opening import open_workspace
from afterword.pipeline.jobs.report_reading import read_for
from afterword.pipeline.reports.findings import Finding as Finding
from afterword.pipeline.reports.findings import Report as Report
from afterword.pipeline.reports.findings import Severity
from afterword.pipeline.reports.reading import with_ids
from afterword.pipeline.reports.vocabulary import severity_of
from afterword.pipeline.storage.files import Edit
from afterword.pipeline.stores.findings import comparison, correlation, sessions, timeline
from afterword.pipeline.stores.findings.comparison import Comparison
from afterword.pipeline.stores.findings.correlation import Correlation
from afterword.pipeline.stores.findings.sessions import Run
from afterword.pipeline.stores.findings.store import open_store
from afterword.pipeline.stores.findings.timeline import Timeline
from afterword.pipeline.text import bounded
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
_Skill = Annotated[str | None, Help("The audit.", "--skill NAME")]


def _finding_lines(report: Report) -> Iterator[str]:
    """In a form that `findings save -` reads again."""
    yield from (
        f"**{name}:** {value}"
        for name, value in (("Skill", report.skill), ("Scope", report.scope))
        if value
    )
    for finding in report.findings:
        yield f"### {finding.id} [{finding.severity}] — {finding.title}"
        fields = {
            "Status": "" if finding.is_open else "fixed",
            "Category": finding.category,
            "Subject": finding.subject,
        }
        yield from (f"- {name}: {value}" for name, value in fields.items() if value)
        yield from (finding.description, "")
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


def _saved_lines(saved: SavedRun) -> Iterator[str]:
    yield from (*map(warning, saved.warnings), *saved.confirmation)
    if names := ", ".join(path.name for path in saved.prune_candidates):
        yield warning(f"`afterword findings prune` would remove {names}")


@command("findings save", _saved_lines)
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
        return audit_runs.save_run(workspace, workspace.project, read)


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
        runs = _runs(workspace)
    shown = [
        run
        for run in _of_skill(runs, skill)
        if (since or date.min) <= run.day <= (until or date.max)
    ]
    if not shown:
        raise AfterwordError("There is no history in that range. Widen it, or run an audit.")
    return list(timeline.timelines(runs, shown))


def compare_findings(*files: Path, skill: str | None = None, project: Folder = None) -> Comparison:
    """Compare two session files, or a skill's latest run with the one before. Calls no model.

    A skill's only run gives the verdict `New baseline`.
    """
    if len(files) not in (0, 2):
        raise InputError("Give two session files, or none and --skill.")
    with open_workspace(project) as workspace:
        runs = sorted(
            (_run_at(workspace, file) for file in files), key=lambda run: run.order
        ) or _of_one_skill(_runs(workspace), skill)
        if len(runs) == 1:
            return Comparison(
                skill=runs[0].skill,
                previous_date=None,
                current_date=runs[0].day,
                verdict="New baseline",
            )
        return comparison.compare(runs[-2], runs[-1], workspace.index.embedder)


def _severity(word: str) -> Severity:
    if not (severity := severity_of(word)):
        raise InputError(f"`{word}` is not a severity. Use Critical, High, Medium or Low.")
    return severity


def _compared_lines(compared: Comparison, fail_on: Severity | None) -> Iterator[str]:
    yield from comparison.as_markdown(compared)
    if fail_on and (unchecked := len(compared.not_comparable)):
        yield warning(f"The scopes differ, so {unchecked} finding(s) were not checked.")
    for finding in _regressions(compared, fail_on):
        yield warning(f"{finding.id} [{finding.severity}] is new or worse: {finding.title}")


def _regressions(compared: Comparison, fail_on: Severity | None) -> list[Finding]:
    return compared.regressions(fail_on) if fail_on else []


@command("findings compare", _compared_lines, fails=_regressions)
def _compare(
    *files: Annotated[Path, Help("Two session files.", "[FILE FILE]")],
    skill: _Skill = None,
    fail_on: Annotated[
        Severity | None,
        Help("Exit 1 on new or worsened findings this severe.", "SEVERITY", _severity),
    ] = None,
    project: Folder,
) -> Comparison:
    """Say what is new, resolved and still open since the run before."""
    compared = compare_findings(*files, skill=skill, project=project)
    if compared.verdict == "New baseline" and not fail_on:
        raise AfterwordError(f"{compared.skill} has only one run. Run the audit again to compare.")
    return compared


@command("findings correlate", correlation.as_markdown)
def correlate_findings(
    area: Annotated[str | None, Help("Only findings that mention this.")] = None,
    *,
    project: Folder = None,
) -> Correlation:
    """Show the subjects that the newest runs of several audits agree on."""
    with open_workspace(project) as workspace:
        runs = audit_runs.newest_of_each(_runs(workspace))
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
        runs = audit_runs.newest_of_each(_of_skill(_runs(workspace), skill))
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


def _runs(workspace: Workspace) -> list[Run]:
    if runs := open_store(workspace.project.root).runs():
        return runs
    raise AfterwordError(
        "There is no history yet. Run an audit, and keep it with `afterword findings save`."
    )


def _of_skill(runs: list[Run], skill: str | None) -> list[Run]:
    if found := [run for run in runs if not skill or run.skill == audit_runs.skill_name(skill)]:
        return found
    raise AfterwordError(
        f"There is no history of {skill}. Run that audit, or choose from "
        f"{', '.join(sorted({r.skill for r in runs}))}."
    )


def _of_one_skill(runs: list[Run], skill: str | None) -> list[Run]:
    runs = _of_skill(runs, skill)
    if len(skills := sorted({run.skill for run in runs})) > 1:
        raise InputError(f"Choose an audit with --skill: {', '.join(skills)}.")
    return runs


def _run_at(workspace: Workspace, file: Path) -> Run:
    store = open_store(workspace.project.root)
    path = file if file.exists() or not (store.folder / file).exists() else store.folder / file
    try:
        return store.with_dismissals(sessions.parse(path, bounded.read_bytes(path, LARGEST_FILE)))
    except ValueError as error:
        raise InputError(f"{path}: not a session file ({error}). Save a report first.") from None
