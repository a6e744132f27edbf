"""Read a report for a project, with its settings and its grader."""

from pathlib import Path
from typing import TYPE_CHECKING

from afterword.pipeline.jobs.triage import triage_of
from afterword.pipeline.reports.findings import Report
from afterword.pipeline.reports.reading import read_report
from afterword.pipeline.reports.scanners.severities import rate
from afterword.pipeline.storage.projects import Project
from afterword.pipeline.text import bounded
from afterword.pipeline.text.decoding import well_formed
from afterword.pipeline.text.secrets import redact
from afterword.pipeline.workspace import Workspace

if TYPE_CHECKING:
    from afterword.pipeline.extraction.grader import Grader


def read_for(workspace: Workspace, project: Project, grader: "Grader", given: Path | str) -> Report:
    """A `Path` is a file, and a `str` is a report's text."""
    is_file = isinstance(given, Path)
    text = bounded.read_text(given) if isinstance(given, Path) else given.removeprefix("\ufeff")
    name = str(given) if is_file else "the report"
    severities = workspace.severities(project)  # Bad settings should not wait for a model.
    report = read_report(text, name, triage_of(workspace, grader), str(project.root))
    source = report.source or (redact(well_formed(Path(name).name)) if is_file else "")
    return rate(report, *severities).model_copy(update={"source": source})
