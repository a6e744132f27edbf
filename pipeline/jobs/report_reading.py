"""Read a report for a project, with its settings and its grader."""

from pathlib import Path
from typing import TYPE_CHECKING

from afterword.pipeline.reports.findings import Report
from afterword.pipeline.reports.reading import read_report
from afterword.pipeline.reports.scanners.severities import rate
from afterword.pipeline.storage.projects import Project
from afterword.pipeline.text import bounded
from afterword.pipeline.text.decoding import well_formed
from afterword.pipeline.text.secrets import redact
from afterword.pipeline.text.sensitive import class_of
from afterword.pipeline.workspace import Workspace

if TYPE_CHECKING:
    from afterword.pipeline.extraction.grader import Grader
    from afterword.pipeline.reports.judging import Judge


def read_for(workspace: Workspace, project: Project, grader: "Grader", given: Path | str) -> Report:
    """A `Path` is a file, and a `str` is a report's text."""
    is_file = isinstance(given, Path)
    text = bounded.read_text(given) if isinstance(given, Path) else given.removeprefix("\ufeff")
    name = str(given) if is_file else "the report"
    severities = workspace.severities(project)  # Bad settings should not wait for a model.
    report = read_report(text, name, judge_of(workspace, grader), str(project.root))
    source = report.source or (redact(well_formed(Path(name).name)) if is_file else "")
    return rate(report, *severities).model_copy(update={"source": source})


def judge_of(workspace: Workspace, grader: "Grader") -> "Judge | None":
    """The grader's model, which is shown nothing that is ignored or may not leave."""
    projects = workspace.all_projects()
    classes = [kind for each in projects for kind in workspace.sensitive_classes(each)]
    ignored = [workspace.ignored(each) for each in projects]

    def may_see(text: str) -> bool:
        is_sensitive = grader.is_hosted and class_of(text, classes)
        return not (is_sensitive or any(covers(text) for covers in ignored))

    return grader.auditor(may_see)
