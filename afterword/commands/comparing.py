"""Setting a run of an audit against an earlier one, and failing a build on what is new."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from afterword.commands._audits import of_skill, stored_runs
from afterword.config.errors import AfterwordError, InputError
from afterword.declaring import Folder, Help, command
from afterword.graders.choice import grader_for
from afterword.pipeline.jobs import audit_runs, baselines
from afterword.pipeline.jobs.opening import open_workspace
from afterword.pipeline.jobs.report_reading import read_for
from afterword.pipeline.reports.findings import Severity
from afterword.pipeline.reports.vocabulary import severity_of
from afterword.pipeline.stores.findings import comparison, gating, sessions
from afterword.pipeline.stores.findings.comparison import Comparison
from afterword.pipeline.stores.findings.keys import with_keys
from afterword.pipeline.stores.findings.sessions import Run
from afterword.pipeline.stores.findings.store import SESSION_NAME, FindingsStore, open_store
from afterword.pipeline.text import bounded, inputs
from afterword.pipeline.workspace import Workspace
from afterword.terminal import warning


def compare_findings(
    *files: Path,
    skill: str | None = None,
    baseline: str | Path | None = None,
    fail_on: Severity | None = None,
    project: Folder = None,
) -> Comparison:
    """Compare two files, or one file or a skill's latest run with a baseline. Saves nothing.

    The baseline is a file or a git ref, or else the run before. With none the verdict is
    `New baseline`. `fail_on` fills the result's `failing`.
    """
    if len(files) + (baseline is not None) > 2:
        raise InputError("Give two files, or at most one and --baseline.")
    with open_workspace(project) as workspace:
        before: Run | None
        if len(files) == 2:
            runs = (_run_in(workspace, file, skill) for file in files)
            (before, current), ref = sorted(runs, key=lambda run: run.order), None
        else:
            is_gate = fail_on is not None or baseline is not None
            store = open_store(workspace.project.root)
            stored = store.read()[0] if files else stored_runs(workspace)
            current = (
                _run_in(workspace, files[0], skill)
                if files
                else _latest(store, of_skill(stored, skill), is_gate)
            )
            before, ref = _baseline(workspace, stored, current, baseline, is_gate)
            if ref and before not in stored:
                current = replace(current, follows="")  # It was paired with the branch's own copy.
        if before and files and not current.scope and not SESSION_NAME.fullmatch(current.path.name):
            current = replace(current, scope=before.scope)
        compared = (
            comparison.compare(before, current, lambda: workspace.index.embedder)
            if before
            else comparison.first(current)
        )
    known = {
        "baseline": f"{ref}:{before.path.name}" if ref and before else compared.baseline,
        "failing": gating.failing(compared, fail_on) if fail_on else [],
    }
    return compared.model_copy(update=known)


def _severity(word: str) -> Severity:
    if not (severity := severity_of(word)):
        raise InputError(f"`{word}` is not a severity. Use Critical, High, Medium or Low.")
    return severity


def _layout(word: str) -> str:
    return inputs.choice(word, ("text", "github", "markdown"), "a format")


def _compared_lines(
    compared: Comparison,
    *,
    layout: Annotated[
        str,
        Help("github for annotations, or markdown for a comment.", "--format NAME", _layout),
    ] = "text",
) -> Iterator[str]:
    if layout == "text":
        yield from comparison.as_markdown(compared)
        yield from map(warning, gating.as_lines(compared))
    else:
        yield from (gating.as_annotations if layout == "github" else gating.as_comment)(compared)


@command("findings compare", _compared_lines, fails=lambda compared: compared.failing)
def _compare(
    *files: Annotated[Path, Help("Runs or reports. Default: the latest run.", "[FILE [FILE]]")],
    skill: Annotated[str | None, Help("The audit.", "--skill NAME")] = None,
    baseline: Annotated[
        str | None, Help("A git ref, a run or a report. Default: the run before.", "REF")
    ] = None,
    fail_on: Annotated[
        Severity | None,
        Help("Exit 1 on new or worsened findings this severe, or unrated.", "SEVERITY", _severity),
    ] = None,
    project: Folder,
) -> Comparison:
    """Say what is new, resolved and still open since the run before."""
    compared = compare_findings(
        *files, skill=skill, baseline=baseline, fail_on=fail_on, project=project
    )
    if compared.verdict == "New baseline" and not fail_on:
        raise AfterwordError(f"{compared.skill} has only one run. Run the audit again to compare.")
    return compared


def _latest(store: FindingsStore, runs: list[Run], is_gate: bool) -> Run:
    if len(skills := sorted({run.skill for run in runs})) > 1:
        raise InputError(f"Choose an audit with --skill: {', '.join(skills)}.")
    if not is_gate:
        return runs[-1]
    for path in set(store.paths()) - {run.path for run in runs}:
        if path.name[11:].rpartition("-")[0] == skills[0] and path.name[:10] >= str(runs[-1].day):
            raise InputError(f"{path}: the newest run cannot be read. Mend it, or delete it.")
    return baselines.saved_last(runs)


def _baseline(
    workspace: Workspace, stored: list[Run], current: Run, given: str | Path | None, is_gate: bool
) -> tuple[Run | None, str | None]:
    """With the git ref that it came from."""
    store = open_store(workspace.project.root)
    if isinstance(given, Path) or (given and _found(workspace, Path(given)).is_file()):
        run = _run_in(workspace, Path(given), current.skill)
        is_report = not SESSION_NAME.fullmatch(run.path.name)
        return replace(run, scope=run.scope or current.scope) if is_report else run, None
    ref = baselines.trunk_if_changed(store) if given is None and is_gate else given
    if ref is not None:
        return baselines.latest_like(current, [*baselines.runs_at(store, ref, current.skill)]), ref
    others = [run for run in stored if run.skill == current.skill and run.path != current.path]
    if is_gate:
        earlier = [run for run in others if run.saved_at <= current.saved_at]
        return baselines.latest_like(current, earlier), None
    return next((run for run in reversed(others) if run.order < current.order), None), None


def _found(workspace: Workspace, file: Path) -> Path:
    stored = open_store(workspace.project.root).folder / file
    return stored if stored.exists() and not file.exists() else file


def _run_in(workspace: Workspace, file: Path, skill: str | None) -> Run:
    """A session file as it is, or a report as it would be saved."""
    store, path = open_store(workspace.project.root), _found(workspace, file)
    try:  # A pipe can be read only once, and is taken for a report.
        content = b"" if path.is_fifo() else bounded.read_bytes(path)
        return store.with_dismissals(sessions.parse(path, content))
    except ValueError as error:
        if path.resolve().parent == store.folder:
            raise InputError(f"{path}: not a run ({error}). Mend it, or delete it.") from None
    report = read_for(workspace, workspace.project, grader_for(workspace, True), path)
    named = report.model_copy(update={"skill": skill or report.skill or audit_runs.skill_of(path)})
    run = audit_runs.as_run(path, named)
    return with_keys(run, store.read()[0], store, lambda: workspace.index.embedder)
