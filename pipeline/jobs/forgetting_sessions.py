"""Forget a whole session: what rests on it alone, what waits of it, and whatever it says later."""

from collections import defaultdict
from collections.abc import Sequence

from afterword.config.errors import InputError
from afterword.pipeline.blocks.backlog import SHARED, Entry, Move
from afterword.pipeline.blocks.kinds import Evidence, MemoryBlock
from afterword.pipeline.jobs import forgetting, lookup, retention, staging_files
from afterword.pipeline.jobs.browsing import records_in
from afterword.pipeline.jobs.forgetting import WAITING, Forgotten, Loss, quotes_of
from afterword.pipeline.storage import projects
from afterword.pipeline.storage.journal import Batch
from afterword.pipeline.storage.projects import Project
from afterword.pipeline.stores.memories import revising, tombstones
from afterword.pipeline.stores.memories.parsing import Memory
from afterword.pipeline.stores.memories.store import MemoryStore
from afterword.pipeline.stores.protocol import Located
from afterword.pipeline.text.dates import local_now
from afterword.pipeline.text.digests import digest
from afterword.pipeline.transcripts.queue import Queue
from afterword.pipeline.workspace import Workspace

_SHORTEST_PREFIX = 4
_MOST_NAMED = 5

_Sourced = tuple[MemoryStore, Memory]


def forget_session(workspace: Workspace, prefix: str, erase: bool) -> Forgotten:
    stored = list(records_in(workspace.all_memory_stores()))
    session, owners = _named(workspace, prefix.strip(), stored)
    entries = workspace.backlog.of_session(session)
    sourced = [each for each in stored if session in _sessions(each)]
    alone = [each for each in sourced if _sessions(each) == {session}]
    shared = [
        (store, record)
        for store, _, record in (each for each in sourced if each not in alone)
        if isinstance(store, MemoryStore) and isinstance(record, Memory)
    ]
    records, left = forgetting.removable(workspace, alone + _other_records(workspace, entries))
    left += [
        f"{entry.block.id} is shared with your team. `afterword forget` with that id deletes it."
        for entry in entries
        if entry.reason == SHARED
    ]
    subject = f"session {digest(session)}"

    def first(batch: Batch) -> None:
        files = workspace.files()
        for project in owners:
            workspace.prepare(store := workspace.store(project, background=True))
            tombstones.add_session(files, store, session)
        for store, memory in shared:
            others = [each for each in memory.sources if each.get("session") != session]
            revising.annotate(files, store, memory, sources=others)
        batch.apply(files.edits(), "forgot a session", [subject])
        Queue(workspace.db).pass_over(session)

    waiting = [entry for entry in entries if entry.state in WAITING]
    loss = Loss(
        f"forgot session {session}", owners[0], records, waiting, session=session, first=first
    )
    gone = forgetting.described(workspace, loss)
    with workspace.journal.locked():
        batch = forgetting.carry_out(workspace, loss, erase, _gone_with(workspace, subject))
        if erase:
            retention.erase_archived(workspace, subject)
            _erase_the_rest(workspace, owners[0], session, shared, stored)
    trimmed = [memory.id for _, memory in shared]
    return Forgotten(id=session, path=None, batch=batch, records=gone, trimmed=trimmed, left=left)


def _sessions(found: Located) -> set[str]:
    """With an empty one for a source that is no session, such as `remember`."""
    sources = found.record.sources if isinstance(found.record, Memory) else ()
    return {str(source.get("session") or "") for source in sources}


def _named(
    workspace: Workspace, prefix: str, stored: Sequence[Located]
) -> tuple[str, list[Project]]:
    """The session, and the projects that know it."""
    known: dict[str, set[str]] = defaultdict(set)
    archive = workspace.archive
    for name, key in (
        *workspace.db.rows("SELECT id, project FROM sessions"),
        *workspace.backlog.sessions(),
        *((head.session_id, head.project) for head in archive.heads(archive.projects())),
        *((name, found.project) for found in stored for name in _sessions(found)),
        *((n, s.project) for s in workspace.all_memory_stores() for n in tombstones.sessions(s)),
    ):
        known[name].add(key)
    is_long = len(prefix) >= _SHORTEST_PREFIX
    begun = [name for name in known if is_long and name.casefold().startswith(prefix.casefold())]
    if not (names := [prefix] if prefix and prefix in known else sorted(begun)):
        raise InputError(
            f"No session's id is `{prefix}`, or starts so with {_SHORTEST_PREFIX} characters or "
            "more. `afterword sessions` and `afterword why ID` show them."
        )
    if len(names) > 1:
        shown = ", ".join(names[:_MOST_NAMED])
        raise InputError(
            f"{len(names)} sessions start with {prefix}: {shown}. Give more of the id."
        )
    owners = [
        project
        for project in workspace.all_projects()
        if known[names[0]] & set(projects.all_keys(workspace.db, project))
    ]
    return names[0], owners or [workspace.project]


def _other_records(workspace: Workspace, entries: Sequence[Entry]) -> list[Located]:
    """In the project's own stores, whose formats name no session."""
    written = [e for e in entries if e.state == "written" and e.block.record != "memory"]
    found = []
    for project in dict.fromkeys(entry.project for entry in written):
        checkouts = [workspace.learning(project, each) for each in ("user", "state", "episodes")]
        stores = [
            s for c in {project, *filter(None, checkouts)} for s in workspace.project_stores(c)
        ]
        for each in records_in(stores):
            behind = lookup.blocks_behind(workspace, each)
            repeats = workspace.backlog.repeats_of(each.record.id) if behind else []
            if behind and all(entry in entries for entry in (*behind, *repeats)):
                found.append(each)
    return list({(each.record.path, each.record.id): each for each in found}.values())


def _gone_with(workspace: Workspace, subject: str) -> list[str]:
    """The records that went when the session was forgotten before."""
    rows = workspace.db.rows(
        "SELECT DISTINCT subject FROM items JOIN batches ON batches.id = batch "
        "WHERE state != 'undone' AND subject NOT IN ('', ?1) "
        "AND batch IN (SELECT batch FROM items WHERE subject = ?1)",
        subject,
    )
    return [name for (name,) in rows]


def _erase_the_rest(
    workspace: Workspace,
    project: Project,
    session: str,
    shared: Sequence[_Sourced],
    stored: Sequence[Located],
) -> None:
    """Its other blocks, and its quotes, but for words that a memory which stays has as well."""
    backlog = workspace.backlog
    entries = backlog.of_session(session)
    quotes = [each.quote for entry in entries for each in entry.block.evidence]
    quotes += quotes_of(s for _, m in shared for s in m.sources if s.get("session") == session)
    staying = "\n".join(
        text
        for found in stored
        if isinstance(memory := found.record, Memory) and _sessions(found) != {session}
        for text in (
            memory.text,
            *quotes_of(each for each in memory.sources if each.get("session") != session),
        )
    )
    # Erasing goes by a block's words, so one block stands for them all.
    remains = MemoryBlock(
        id=digest(session, "erased", length=10),
        scope="",
        type="fact",
        title="",
        detail="",
        evidence=[Evidence(quote=quote) for quote in quotes if quote not in staying],
        said_at=local_now(),
    )
    for path in {entry.filed for entry in entries if entry.filed}:
        staging_files.take_out(workspace, path, {entry.block.id for entry in entries})
    with workspace.db.transaction():
        backlog.delete(entries)
        backlog.move(Move(remains, project, "rejected"))
    forgetting.erase_now(workspace, remains.id)
