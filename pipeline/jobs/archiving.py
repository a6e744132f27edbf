"""Bring the archive up to date with the transcripts. It calls no model, and waits for no grader."""

import json
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from afterword.config.errors import AfterwordError, ConfigError
from afterword.pipeline.archive import pages
from afterword.pipeline.archive.folder import is_unwanted
from afterword.pipeline.archive.pages import Head
from afterword.pipeline.archive.taking import Taken, take_all
from afterword.pipeline.jobs.heeding import heed
from afterword.pipeline.jobs.screening import Screen, striking
from afterword.pipeline.jobs.sources import Sources
from afterword.pipeline.storage import projects, spool
from afterword.pipeline.storage.database import ARCHIVE_ERRORS
from afterword.pipeline.storage.failures import explained
from afterword.pipeline.storage.files import replace_file
from afterword.pipeline.storage.projects import Project
from afterword.pipeline.text.dates import local_now
from afterword.pipeline.text.digests import digest
from afterword.pipeline.transcripts import commits
from afterword.pipeline.transcripts.listing import Transcript, is_there
from afterword.pipeline.transcripts.queue import is_too_old
from afterword.pipeline.workspace import Workspace

log = logging.getLogger(__name__)

_WRITTEN_AT_ONCE = 200
_WORTH_A_BAR = 20
_INDEXED = "archive indexed"


class Note(NamedTuple):
    """A transcript as it was last read."""

    stamp: str
    page: str = ""
    """From the archive's root."""
    awaited_folder: str = ""
    is_screened: bool = False
    """Whether text was left out, which a change of the project's rules may let in."""


@dataclass
class Archived:
    sessions: int = 0
    """Those that were new, or had changed."""
    unread: list[str] = field(default_factory=list)
    """A message for each transcript that could not be read."""
    unwritten: list[str] = field(default_factory=list)


def catch_up(workspace: Workspace) -> Archived:
    """With the transcripts of every project, each in its own."""
    return archive(workspace, Sources(workspace, may_claim=False))


def archive(workspace: Workspace, sources: Sources, again: bool = False) -> Archived:
    workspace.db.require_writable()
    with FileLock(workspace.home / "archive.lock"):
        return _Pass(workspace, sources).run(again)


def keep_up(workspace: Workspace, sources: Sources) -> None:
    """For a job that has other work to do, and that names unreadable transcripts itself."""
    if sources.found or not sources.paths:  # A path that is not there is the caller's to report.
        with _in_passing(workspace, "archiving"):
            for problem in archive(workspace, sources).unwritten[:1]:
                raise AfterwordError(problem)


def index(workspace: Workspace, must_stop: Callable[[], bool]) -> int:
    """Keywords, then vectors until `must_stop`. Returns how many excerpts are without one."""
    archive, db = workspace.archive, workspace.db
    # An idle run must not load the index. A page that was edited in place waits for a question.
    folders = [archive.folder_of(project) for project in archive.projects()]
    state = digest(workspace.settings.embedder, *(each.stat().st_mtime_ns for each in folders))
    if folders and (db.mark(_INDEXED) != state or not archive.index.exists()):
        with _in_passing(workspace, "indexing"):
            if not (waiting := embed(workspace, must_stop, wait=False)):
                db.set_mark(_INDEXED, state)
            return waiting
    return 0


def embed(workspace: Workspace, must_stop: Callable[[], bool], wait: bool) -> int:
    """`index`, with its failures raised."""
    waiting = workspace.excerpts.refresh() if workspace.archive.projects() else 0
    if waiting and not must_stop() and (embedder := workspace.index.embedder):
        workspace.excerpts.embed(embedder, waiting, must_stop, wait)
        return workspace.excerpts.refresh()
    return waiting


@contextmanager
def _in_passing(workspace: Workspace, step: str) -> Iterator[None]:
    errors = json.loads(workspace.db.mark(ARCHIVE_ERRORS) or "{}")
    try:
        yield
    except (AfterwordError, OSError) as error:
        if isinstance(error, ConfigError):
            raise
        log.warning("%s", message := explained(error))
        workspace.db.set_mark(ARCHIVE_ERRORS, json.dumps(errors | {step: message}))
    else:
        if errors.pop(step, None):
            workspace.db.set_mark(ARCHIVE_ERRORS, json.dumps(errors))


class _Pass:
    """What it has read is noted in a file that may be lost: all is then read once more."""

    def __init__(self, workspace: Workspace, sources: Sources) -> None:
        self._workspace, self._sources, self._archive = workspace, sources, workspace.archive
        self._options = workspace.settings.transcripts
        self._result = Archived()
        self._saved = spool.read(str(self._archive.notes))
        self._notes: dict[str, Note] = {}
        self._rules: dict[str, str] = {}
        with suppress(ValueError, TypeError, AttributeError):
            rules, notes = json.loads(self._saved)
            self._rules, self._notes = dict(rules), {k: Note(*v) for k, v in notes.items()}

    def run(self, again: bool) -> Archived:
        try:
            self._apply_settings()
            for project in self._workspace.all_projects():
                self._apply_screen(project)
            changed = sorted(self._changed(again), key=lambda each: -each.changed_at)
            group = []
            for done, taken in enumerate(take_all(changed), 1):
                group.append(taken)
                if len(group) == _WRITTEN_AT_ONCE or done == len(changed):
                    self._keep(group)
                    group = []
                if len(changed) > _WORTH_A_BAR:
                    self._workspace.progress("Archiving sessions", done, len(changed))
            if not self._sources.paths:
                found = {transcript.key for transcript, _ in self._sources.found}
                self._notes = {k: n for k, n in self._notes.items() if k in found or is_there(k)}
        finally:
            if (notes := json.dumps([self._rules, self._notes])) != self._saved:
                spool.write_whole(str(self._archive.notes), notes)
        return self._result

    def _changed(self, again: bool) -> Iterator[Transcript]:
        sources, options = self._sources, self._options
        for transcript, _ in sources.found:
            note, at = self._notes.get(transcript.key), transcript.changed_at
            is_new = not note or note.stamp != transcript.stamp or again
            is_placed = note and note.awaited_folder and sources.knows_folder(note.awaited_folder)
            is_due = sources.are_asked_for or (
                (is_new or is_placed) and not is_too_old(at, options)
            )
            if is_due and not is_unwanted("", datetime.fromtimestamp(at, UTC), options):
                yield transcript

    def _apply_settings(self) -> None:
        days = self._options.archive_days
        without = [] if self._options.commits else [commits.NAME]
        chosen = digest(days, *(folder.resolve() for folder in self._options.exclude), *without)
        today = "" if days is None else f"{local_now():%F}"
        if (self._rules.get("settings"), self._rules.get("day")) == (chosen, today):
            return
        roots = {each.key: str(each.root) for each in projects.known_projects(self._workspace.db)}
        is_bounded = days is not None or self._options.exclude or without
        heads = self._archive.heads(self._archive.projects() if is_bounded else ())
        unwanted = [
            head
            for head in heads
            for folder in (head.folder or roots.get(head.project, ""),)
            if is_unwanted(folder, head.ended, self._options) or head.agent in without
        ]
        with self._workspace.journal.locked():
            for head in unwanted:
                replace_file(head.path, None)
        if unwanted:
            self._workspace.excerpts.purge()
        if self._rules.get("settings") != chosen:  # What they kept out may be wanted now.
            root = self._archive.root
            self._notes = {key: n for key, n in self._notes.items() if (root / n.page).is_file()}
        self._rules |= {"settings": chosen, "day": today}

    def _apply_screen(self, project: Project) -> None:
        """To the pages that are there, if it has changed by a hand edit, a setting or a pull."""
        workspace, keys = self._workspace, projects.all_keys(self._workspace.db, project)
        if project.key not in self._rules and not self._archive.has_any(keys):
            return
        if self._rules.get(project.key) == Screen.of(workspace, project).signature:
            return
        reason = f"took withheld text out of the archive of {project.name}"
        # Of no project, so that a plain `undo` still means the person's own last change.
        with workspace.journal.batch("archive-", reason, workspace.home) as batch:
            screen = Screen.of(workspace, project)
            batch.apply(edits := striking(workspace, keys, screen), reason)
        self._rules[project.key] = screen.signature
        struck = {edit.path.relative_to(self._archive.root).as_posix() for edit in edits}
        self._notes = {
            key: note._replace(is_screened=note.is_screened or note.page in struck)
            for key, note in self._notes.items()
            if not (note.is_screened and note.page.partition("/")[0] in keys)
        }

    def _keep(self, group: list[Taken]) -> None:
        placed = [(each, project) for each in group if (project := self._placed(each))]
        for each, project in placed:
            heed(self._workspace, project, each.cursor.session_id, each.topics)
        for project in {project for each, project in placed if each.topics}:
            self._apply_screen(project)
        # Under the lock, so that nothing is written back that is being forgotten.
        with self._workspace.journal.locked():
            screens = {p: Screen.of(self._workspace, p) for p in {p for _, p in placed}}
            for each, project in placed:
                self._rules.setdefault(project.key, screens[project].signature)
                try:
                    self._write(each, project, screens[project])
                except OSError as error:  # With no note, the next pass tries it again.
                    self._result.unwritten.append(explained(error))

    def _placed(self, taken: Taken) -> Project | None:
        transcript, cursor = taken.transcript, taken.cursor
        cursor.session_id = cursor.session_id or digest(transcript.key)
        if taken.error and taken.is_transcript:
            self._result.unread.append(f"{transcript.path}: {taken.error}")
        try:
            project = self._sources.project_of(transcript, cursor) if cursor.opening else None
        except (AfterwordError, OSError) as error:
            self._result.unread.append(f"{transcript.path}: {explained(error)}")
            return None
        if not project:
            awaited = cursor.folder_code if self._sources.is_unplaced(cursor) else ""
            self._notes[transcript.key] = Note(transcript.stamp, awaited_folder=awaited)
        return project

    def _write(self, taken: Taken, project: Project, screen: Screen) -> None:
        transcript, cursor = taken.transcript, taken.cursor
        # The same conversation keeps its page wherever its file goes. Another one gets its own.
        file = transcript.key if cursor.is_named_by_file else ""
        name = pages.name_of(cursor.session_id, cursor.part, cursor.opening, file)
        path = self._archive.folder_of(project.key) / name
        said = screen.passed(cursor.session_id, taken.said)
        times = [each.at for each in said]
        content = None
        if said and not is_unwanted("", max(times), self._options):
            head = Head(
                path=path,
                session_id=cursor.session_id,
                transcript=transcript.path,
                agent=cursor.agent,
                folder=cursor.folder,
                branch=cursor.branch,
                started=min(times),
                ended=max(times),
                subagent=cursor.subagent,
            )
            content = pages.written(head, said)
        if content != (path.read_bytes() if path.is_file() else None):
            replace_file(path, content)
            self._result.sessions += bool(content)
        page, last = f"{project.key}/{name}", self._notes.get(transcript.key)
        if last and last.page != page and Path(last.page).name == name:
            replace_file(self._archive.root / last.page, None)  # It has moved to another project.
        if transcript.messages is None:
            self._notes[transcript.key] = Note(transcript.stamp, page, "", said != taken.said)
