"""Keep the staging files and the backlog in step, in both directions."""

from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path

from afterword.pipeline.backlog import Entry, State
from afterword.pipeline.blocks import Block
from afterword.pipeline.decoding import decode, parse_time
from afterword.pipeline.files import replace_file, stamp
from afterword.pipeline.markdown.document import Document
from afterword.pipeline.projects import Project
from afterword.pipeline.stores.memories import staging
from afterword.pipeline.stores.memories.routing import sensitive_class
from afterword.pipeline.stores.memories.store import Store
from afterword.pipeline.workspace import Workspace

_UNDECIDED: tuple[State, ...] = ("staged", "held")


def todays_file(store: Store) -> Path:
    return store.staging / f"{datetime.now().astimezone():%F}.md"


def write_out(workspace: Workspace) -> None:
    """Put newly staged blocks in the day's file. Repeating it after a crash adds nothing twice."""
    by_project: dict[Project, list[Entry]] = defaultdict(list)
    for entry in workspace.backlog.unfiled():
        by_project[entry.project].append(entry)
    for project, entries in by_project.items():
        store = workspace.store(project, background=True)
        shown = [e for e in entries if not sensitive_class(e.block.all_text, store.layout)]
        with workspace.journal.locked():
            path = todays_file(store)
            if shown:
                workspace.prepare(store)
                document = Document.read(path)
                staging.add(document, [entry.block for entry in shown], datetime.now(UTC))
                replace_file(path, document.edit().after)
            with workspace.db.transaction():
                for entry in entries:
                    workspace.backlog.mark_filed(entry, path if entry in shown else None)


def of_session(workspace: Workspace, session: str) -> tuple[list[Block], list[str]]:
    """The blocks staged today for one session, and messages for its damaged ones (S3)."""
    project, store = workspace.project, workspace.store(workspace.project)
    write_out(workspace)
    today = {todays_file(store), todays_file(workspace.store(project, background=True))}
    problems = []
    with workspace.journal.locked(), workspace.db.transaction():
        for path in filter(Path.is_file, today):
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
    for path in sorted(store.staging.glob("*.md")):
        if workspace.db.mark(f"staging {path}") != stamp(path.stat()):
            with workspace.journal.locked(), workspace.db.transaction():
                problems += _read_file(workspace, project, path)
    return problems


def _read_file(workspace: Workspace, project: Project, path: Path, session: str = "") -> list[str]:
    status = path.stat()
    written = parse_time(path.stem) or datetime.fromtimestamp(status.st_mtime, UTC)
    waiting = {entry.block.id: entry.block for entry in workspace.backlog.filed_in(path)}
    problems = []
    for staged in staging.read(decode(path.read_bytes()).split("\n"), written):
        known = waiting.pop(staged.id, None)
        try:
            block = staged.block()
        except ValueError as error:
            if not session or staged.session_id == session:
                problems.append(
                    f"{path}:{staged.start + 1}: damaged block ({error}). Mend or delete it."
                )
            continue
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


def erase(store: Store, blocks: set[str]) -> None:
    """Remove these blocks from every staging file. Call under the write lock."""
    for path in store.staging.glob("*.md"):
        document = Document.read(path)
        found = [s for s in staging.read(document.lines, datetime.now(UTC)) if s.id in blocks]
        for staged in reversed(found):
            document.replace(staged.start, staged.stop, [])
        if found:
            replace_file(path, document.edit().after)
