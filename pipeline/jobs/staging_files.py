"""Keep the staging files and the backlog in step, in both directions."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from afterword.config.errors import InputError
from afterword.config.limits import LARGEST_FILE
from afterword.pipeline import bounded
from afterword.pipeline.backlog import Entry, State
from afterword.pipeline.blocks import GLOBAL, Block
from afterword.pipeline.decoding import parse_time
from afterword.pipeline.files import is_inside, stamp
from afterword.pipeline.git import tracked_files
from afterword.pipeline.journal import Edit, WriteError
from afterword.pipeline.markdown.document import Document
from afterword.pipeline.projects import Project
from afterword.pipeline.stores.memories import staging
from afterword.pipeline.stores.memories.routing import sensitive_class
from afterword.pipeline.stores.memories.store import Store
from afterword.pipeline.workspace import Workspace

log = logging.getLogger(__name__)

_UNDECIDED: tuple[State, ...] = ("staged", "held")


def todays_file(store: Store) -> Path:
    return store.staging / f"{datetime.now().astimezone():%F}.md"


def write_out(workspace: Workspace) -> None:
    """Put newly staged blocks in the day's file. Repeating it after a crash adds nothing twice."""
    by_project: dict[Project, list[Entry]] = defaultdict(list)
    for entry in workspace.backlog.unfiled():
        by_project[entry.project].append(entry)
    for project, entries in by_project.items():
        try:
            _file(workspace, workspace.store(project, background=True), entries)
        except WriteError as error:  # The blocks are safe in the backlog, and can be promoted.
            log.warning("%s", error)


def _file(workspace: Workspace, store: Store, entries: list[Entry]) -> None:
    shown = {
        entry.block.id: entry.block
        for entry in entries
        if not sensitive_class(entry.block.all_text, store.layout)
    }
    with workspace.journal.locked():
        path = todays_file(store)
        if shown:
            if path.is_symlink():
                raise WriteError(f"{path}: is a link, which is not followed. Remove it.")
            workspace.prepare(store)
            document = Document.read(path)
            staging.add(document, list(shown.values()), datetime.now(UTC))
            workspace.journal.write_unrecorded(document.edit())
        with workspace.db.transaction():
            for entry in entries:
                workspace.backlog.mark_filed(entry, path if entry.block.id in shown else None)


def of_session(workspace: Workspace, session: str) -> tuple[list[Block], list[str]]:
    """The blocks staged today for one session, and messages for its damaged ones (S3)."""
    project, store = workspace.project, workspace.store(workspace.project)
    write_out(workspace)
    today = {todays_file(store), todays_file(workspace.store(project, background=True))}
    problems = []
    with workspace.journal.locked(), workspace.db.transaction():
        for path in filter(_is_plain, today):
            problems += _read_file(workspace, project, path, session)
    entries = [e for state in _UNDECIDED for e in workspace.backlog.entries(state, [project.key])]
    mine = [
        e
        for e in entries
        if e.block.session_id == session and (not e.filed or Path(e.filed) in today)
    ]
    return [entry.block for entry in mine], problems


def read_in(workspace: Workspace, project: Project, store: Store) -> list[str]:
    """Take in hand edits and other graders' blocks. Returns a message for each damaged block."""
    problems = []
    for path in _files(store):
        if workspace.db.mark(f"staging {path}") != stamp(path.stat()):
            with workspace.journal.locked(), workspace.db.transaction():
                problems += _read_file(workspace, project, path)
    return problems


def _read_file(workspace: Workspace, project: Project, path: Path, session: str = "") -> list[str]:
    status = path.stat()
    written = parse_time(path.stem) or datetime.fromtimestamp(status.st_mtime, UTC)
    waiting = {entry.block.id: entry.block for entry in workspace.backlog.filed_in(path)}
    try:
        text = bounded.read_text(path, LARGEST_FILE)
    except InputError as error:
        return [str(error)]
    if not text:
        return []  # An editor empties a file before it saves it, and that rejects nothing.
    problems = []
    is_foreign = is_inside(path, project.root) and _is_tracked(path, project.root)
    for staged in staging.read(text.split("\n"), written):
        known = waiting.pop(staged.id, None)
        try:
            block = staged.block()
        except ValueError as error:
            if not session or staged.session_id == session:
                problems.append(
                    f"{path}:{staged.start + 1}: damaged block ({error}). Mend or delete it."
                )
            continue
        if is_foreign and not (known and known.transcript):
            block = _as_hearsay(block, project)
        if known:
            kept = {
                "said_at": known.said_at,
                "transcript": known.transcript,
                "session_id": known.session_id,
            }
            workspace.backlog.rewrite(block.model_copy(update=kept), project)
        else:
            workspace.backlog.stage(block, project, filed=str(path))
    for block in waiting.values():
        workspace.backlog.move(block, project, "rejected", "deleted from the staging file")
    if not problems and not session:  # Else it is read, and the damage named, again next time.
        workspace.db.set_mark(f"staging {path}", stamp(status))
    return problems


def _is_tracked(path: Path, root: Path) -> bool:
    real = str(path.resolve())
    return real in tracked_files(root.resolve(), [real])


def _as_hearsay(block: Block, project: Project) -> Block:
    """What came with a clone is not the person's words, and speaks for no other project."""
    return block.model_copy(
        update={
            "evidence": [quote.model_copy(update={"speaker": None}) for quote in block.evidence],
            "scope": project.name if block.scope.casefold() in ("", GLOBAL) else block.scope,
            "project": project.name,
        }
    )


def without(store: Store, blocks: set[str]) -> Iterator[Edit]:
    """The edits that take these blocks out of every staging file."""
    for path in _files(store):
        document = Document.read(path)
        found = [s for s in staging.read(document.lines, datetime.now(UTC)) if s.id in blocks]
        for staged in reversed(found):
            document.replace(staged.start, staged.stop, [])
        yield document.edit()


def _files(store: Store) -> list[Path]:
    return sorted(filter(_is_plain, store.staging.glob("*.md")))


def _is_plain(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()
