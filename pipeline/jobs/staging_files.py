"""Show staged memories in the day's file, and import what the staging files hold."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Collection
from datetime import date, timedelta
from pathlib import Path

from afterword.config.errors import InputError
from afterword.config.limits import LARGEST_FILE
from afterword.pipeline.blocks.backlog import Entry, Move
from afterword.pipeline.blocks.kinds import GLOBAL, Block, MemoryBlock
from afterword.pipeline.markdown.document import Document
from afterword.pipeline.storage.files import Edit, WriteError, is_inside, stamp
from afterword.pipeline.storage.git import is_local
from afterword.pipeline.storage.projects import Project
from afterword.pipeline.stores.memories import staging
from afterword.pipeline.stores.memories.parsing import title_of
from afterword.pipeline.stores.memories.store import MemoryStore
from afterword.pipeline.text import bounded, words
from afterword.pipeline.text.dates import local_day, modified_at, parse_time
from afterword.pipeline.text.sensitive import class_of
from afterword.pipeline.workspace import Workspace

log = logging.getLogger(__name__)


def write_out(workspace: Workspace) -> None:
    """Append newly staged blocks. Repeating it after a crash adds nothing twice."""
    by_project: dict[Project, list[Entry]] = defaultdict(list)
    for entry in workspace.backlog.unfiled():
        by_project[entry.project].append(entry)
    for project, entries in by_project.items():
        try:
            _append(workspace, workspace.store(project, background=True), entries)
        except WriteError as error:  # The blocks are safe in the backlog, and can be promoted.
            log.warning("%s", error)


def take_in(workspace: Workspace, project: Project, paths: Collection[Path]) -> dict[str, str]:
    """Make the files' undecided blocks the backlog's. Returns each damaged one's session."""
    damaged: dict[str, str] = {}
    for path in paths:
        if workspace.db.mark(_mark(workspace, path)) != (stamped := stamp(path.stat())):
            with workspace.journal.locked(), workspace.db.transaction():
                damaged |= (found := _import(workspace, project, path))
                # A damaged file is read, and its damage named, again next time.
                workspace.db.set_mark(_mark(workspace, path), None if found else stamped)
    return damaged


def of_session(workspace: Workspace, session: str) -> tuple[list[Block], list[str]]:
    """One session's staged blocks, and messages for its damaged ones.

    Yesterday's count too, since a session may be graded before midnight and saved after it.
    """
    project, today = workspace.project, local_day(time.time())
    write_out(workspace)
    stores = workspace.store(project), workspace.store(project, background=True)
    days = {_file(store, day) for store in stores for day in (today - timedelta(1), today)}
    damaged = take_in(workspace, project, sorted(filter(_is_plain, days)))
    backlog, keys = workspace.backlog, [project.key]
    entries = backlog.entries("staged", keys) + backlog.entries("held", keys)
    blocks = [e.block for e in entries if e.block.record == "memory" and e.filed in (None, *days)]
    return (
        [block for block in blocks if block.session_id == session],
        [message for message, owner in damaged.items() if owner in (session, "")],
    )


def listed(store: MemoryStore) -> list[Path]:
    return sorted(filter(_is_plain, store.staging.glob("*.md")))


def take_out(
    workspace: Workspace,
    path: Path,
    blocks: Collection[str],
    holds: Callable[[str], bool] = lambda _: False,
) -> None:
    """Remove these blocks, and the quotes that `holds` is true of. Call under the lock."""
    if not _is_plain(path):
        return
    document = Document.read(path)
    before = list(document.lines)
    is_used = staging.take_out(document, lambda s: s.id in blocks or holds(s.detail))
    for at in reversed(range(len(document.lines))):
        if document.lines[at].startswith("EVIDENCE:") and holds(document.lines[at]):
            document.replace(at, at + 1, [])
    if document.lines != before:
        edit = document.edit() if is_used else Edit(path, document.original, None)
        workspace.journal.write_unrecorded(edit)
        workspace.db.set_mark(_mark(workspace, path), None)


def _append(workspace: Workspace, store: MemoryStore, entries: list[Entry]) -> None:
    db, path, classes = (
        workspace.db,
        _file(store, local_day(time.time())),
        store.layout.sensitive.values(),
    )
    blocks = [entry.block for entry in entries if isinstance(entry.block, MemoryBlock)]
    shown = {block.id: block for block in blocks if not class_of(block.all_text, classes)}
    with workspace.journal.locked():
        is_imported = not path.exists() or db.mark(_mark(workspace, path)) == stamp(path.stat())
        if shown:
            if path.is_symlink():
                raise WriteError(f"{path}: is a link, which is not followed. Remove it.")
            workspace.prepare(store)
            staging.add(document := Document.read(path), list(shown.values()))
            workspace.journal.write_unrecorded(document.edit())
        with db.transaction():
            for entry in entries:
                workspace.backlog.mark_filed(entry, path if entry.block.id in shown else None)
            if shown and is_imported:  # Our own lines need no import.
                db.set_mark(_mark(workspace, path), stamp(path.stat()))


def _import(workspace: Workspace, project: Project, path: Path) -> dict[str, str]:
    try:
        text = bounded.read_text(path, LARGEST_FILE)
    except InputError as error:
        return {str(error): ""}
    if not text:
        return {}  # An editor empties a file before it saves it, and that rejects nothing.
    written = parse_time(path.stem) or modified_at(path)
    waiting = {entry.block.id: entry.block for entry in workspace.backlog.filed_in(path)}
    is_in_clone = is_inside(path, project.root) and not is_inside(path, workspace.home)
    is_foreign = is_in_clone and not is_local(project.root.resolve(), [path.resolve()])
    damaged = {}
    for staged in staging.read(text.split("\n"), written):
        known = waiting.pop(staged.id, None)
        try:
            block = staged.block()
        except ValueError as error:
            message = f"{path}:{staged.start + 1}: damaged block ({error}). Mend or delete it."
            damaged[message] = staged.session_id or "unknown"
            continue
        if known and known.transcript:
            kept = known.model_dump(include={"said_at", "transcript", "session_id", "judged"})
            block = block.model_copy(update=kept)
        elif is_foreign:
            block = _as_hearsay(block, project)
        if not known and not words.adds_little(block.title, block.detail, most=2):
            block = block.model_copy(update={"title": title_of(block.detail)})
        workspace.backlog.restage(block, project, path)
    reason = "deleted from the staging file"
    workspace.backlog.move(*(Move(b, project, "rejected", reason) for b in waiting.values()))
    return damaged


def _as_hearsay(block: MemoryBlock, project: Project) -> MemoryBlock:
    """What came with a clone is not the person's words, and speaks for no other project."""
    return block.model_copy(
        update={
            "evidence": [quote.model_copy(update={"speaker": None}) for quote in block.evidence],
            "scope": project.name if block.scope.casefold() in ("", GLOBAL) else block.scope,
            "project": project.name,
        }
    )


def _file(store: MemoryStore, day: date) -> Path:
    return store.staging / f"{day}.md"


def _mark(workspace: Workspace, path: Path) -> str:
    return f"staging {workspace.db.name_of(path)}"


def _is_plain(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()
