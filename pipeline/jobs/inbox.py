"""Save the reports that have landed in a project's inbox folder."""

import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from afterword.config.errors import AfterwordError, DeferredError, InputError
from afterword.pipeline.blocks.kinds import Value
from afterword.pipeline.storage.database import INBOX_ERRORS
from afterword.pipeline.storage.files import stamp
from afterword.pipeline.storage.projects import Project
from afterword.pipeline.text.dates import parse_day
from afterword.pipeline.workspace import Workspace

if TYPE_CHECKING:
    from afterword.pipeline.extraction.grader import Grader

_SUFFIXES = (".md", ".markdown", ".txt", ".sarif", ".json", ".csv")
_STILL_BEING_WRITTEN = 60
_RETRY_AFTER = 6 * 3600


class Collected(Value):
    saved: list[Path] = []
    failures: list[str] = []


def collect(workspace: Workspace, grader: "Grader") -> Collected:
    outcomes: list[Path | str] = []
    for name, options in workspace.settings.projects.items():
        if options.inbox:
            folder = workspace.folder_named(name)
            try:
                project = workspace.configured(folder)
                outcomes.extend(_collect(workspace, project, folder / options.inbox, grader))
            except DeferredError:
                break
            except (AfterwordError, OSError) as error:
                outcomes.append(str(error))
    failures = [each for each in outcomes if isinstance(each, str)]
    workspace.db.set_mark(INBOX_ERRORS, json.dumps(failures) if failures else None)
    return Collected(saved=[each for each in outcomes if isinstance(each, Path)], failures=failures)


def _collect(
    workspace: Workspace, project: Project, inbox: Path, grader: "Grader"
) -> Iterator[Path | str]:
    """A saved run's path, or a message, for each report that is new or still fails."""
    from afterword.pipeline.stores.findings.store import open_store

    store = open_store(project.root)
    if not store.auto_save or not inbox.is_dir() or inbox.resolve() == store.folder:
        return
    reports = [
        p
        for p in inbox.iterdir()
        if p.suffix.lower() in _SUFFIXES and p.is_file() and not p.is_symlink()
    ]
    for path in sorted(reports, key=lambda path: (path.stat().st_mtime, path.name)):
        status, mark = path.stat(), f"inbox {path}"
        seen, error, failed_at = json.loads(workspace.db.mark(mark) or '["", "", 0]')
        if abs(time.time() - status.st_mtime) < _STILL_BEING_WRITTEN:
            continue
        if seen != stamp(status) or (error and time.time() - failed_at > _RETRY_AFTER):
            error = ""
            try:
                yield from _save(workspace, project, path, grader)
            except DeferredError:
                raise
            except AfterwordError as failure:
                error = str(failure) if isinstance(failure, InputError) else f"{path}: {failure}"
            workspace.db.set_mark(mark, json.dumps([stamp(status), error, time.time()]))
        if error:
            yield error


def _save(workspace: Workspace, project: Project, path: Path, grader: "Grader") -> Iterator[Path]:
    from afterword.pipeline.jobs.audit_runs import DAY_IN_NAME, save_run, skill_of
    from afterword.pipeline.jobs.report_reading import judge_of, read_for

    report = read_for(workspace, project, grader, path)
    named = DAY_IN_NAME.search(path.stem)
    written = (parse_day(named[0]) if named else None) or parse_day(path.stat().st_mtime)
    known = {
        "skill": report.skill or skill_of(path) or path.parent.name,
        "day": report.day or written,
    }
    saved = save_run(
        workspace, project, report.model_copy(update=known), judge_of(workspace, grader)
    )
    yield from [saved.path] * saved.created
