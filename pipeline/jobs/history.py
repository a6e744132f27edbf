"""Read the journal: undo a batch, and tell where a memory came from."""

import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from afterword.config.errors import AfterwordError, InputError
from afterword.pipeline.blocks import Block, Evidence, Value
from afterword.pipeline.decoding import parse_time
from afterword.pipeline.secrets import redact
from afterword.pipeline.workspace import Workspace


class Change(Value):
    """One batch in the journal."""

    batch: str
    at: datetime
    reason: str
    state: str
    """`done`, `undone` or `erased`."""
    paths: list[Path] = []


class Source(Value):
    session_id: str | None
    transcript: str | None
    at: datetime | None
    by: str | None
    evidence: list[Evidence]


class Provenance(Value):
    id: str
    title: str
    text: str
    path: Path | None
    state: str
    """`stored`, `superseded`, `disputed`, or the state of a block that is not stored."""
    superseded_by: str | None = None
    sources: list[Source]
    history: list[Change]


def recent_batches(workspace: Workspace, limit: int) -> list[Change]:
    rows = workspace.db.rows("SELECT * FROM batches ORDER BY rowid DESC LIMIT ?", limit)
    query = "SELECT DISTINCT path FROM edits WHERE batch = ? AND NOT incidental AND path != ''"
    return [
        _change(row, row["reason"], [p for (p,) in workspace.db.rows(query, row["id"])])
        for row in rows
    ]


def undo(workspace: Workspace, batch: str | None) -> Change:
    with workspace.journal.locked():
        if batch is None:
            rows = workspace.db.rows(
                "SELECT * FROM batches WHERE state != 'undone' ORDER BY rowid DESC LIMIT 1"
            )
        elif not (rows := workspace.db.rows("SELECT * FROM batches WHERE id = ?", batch)):
            raise InputError(f"No batch has the id {batch}. `afterword undo --list` shows them.")
        if not rows:
            raise AfterwordError("There is nothing to undo.")
        if rows[0]["state"] != "done":
            cause = (
                "was undone already"
                if rows[0]["state"] == "undone"
                else "held text that has been erased"
            )
            raise AfterwordError(
                f"Batch {rows[0]['id']} {cause}. `afterword undo --list` shows the others."
            )
        paths = workspace.journal.revert(
            rows[0]["id"], lambda: workspace.backlog.take_back(rows[0]["id"])
        )
    return _change(rows[0], rows[0]["reason"], paths).model_copy(update={"state": "undone"})


def why(workspace: Workspace, memory_id: str) -> Provenance:
    from afterword.pipeline.jobs.lookup import find_memory, unknown_id

    if located := find_memory(workspace, memory_id):
        memory = located[1]
        disputed = memory.id in workspace.backlog.disputed()
        return Provenance(
            id=memory.id,
            title=memory.title,
            text=memory.text,
            path=memory.path,
            state="superseded" if memory.superseded_by else "disputed" if disputed else "stored",
            superseded_by=memory.superseded_by or None,
            sources=[_source(workspace, source) for source in memory.sources],
            history=_history(workspace, memory.id),
        )
    for entry in workspace.backlog.named(memory_id):
        if entry.state not in ("written", "rejected"):  # Those would show what was forgotten.
            block = entry.block
            state = f"{entry.state} ({entry.reason})" if entry.reason else entry.state
            return Provenance(
                id=block.id,
                title=block.title,
                text=block.detail,
                path=None,
                state=state,
                sources=[_said(block)],
                history=[],
            )
    if record := _other_record(workspace, memory_id):
        return record
    raise unknown_id(memory_id)


def _other_record(workspace: Workspace, record_id: str) -> Provenance | None:
    """A finding, an episode or an entry of the working state or the user context."""
    from afterword.pipeline.jobs.lookup import find_record

    if (record := find_record(workspace, record_id)) is None:
        return None
    edits = workspace.db.rows(
        "SELECT batches.*, note, inserted FROM edits JOIN batches ON batches.id = batch "
        "WHERE path = ? ORDER BY edits.id",
        str(record.path),
    )
    # These formats have no ids of ours, so an entry is known by its words.
    known_by = max(re.findall(r"[\w ]+", record.title), key=len, default=record.title).strip()
    own = [edit for edit in edits if known_by.encode() in edit["inserted"]]
    names = (edit["note"].removeprefix("wrote ") for edit in own)
    return Provenance(
        id=record.id,
        title=redact(record.title),
        text=redact(record.text),
        path=record.path,
        state="superseded" if record.superseded_by else "stored",
        superseded_by=record.superseded_by or None,
        sources=[_said(e.block) for name in names for e in workspace.backlog.named(name)],
        history=[_change(edit, edit["reason"], []) for edit in own],
    )


def _said(block: Block) -> Source:
    return Source(
        session_id=block.session_id or None,
        transcript=block.transcript or None,
        at=block.said_at,
        by=block.origin,
        evidence=block.evidence,
    )


def _source(workspace: Workspace, source: dict[str, Any]) -> Source:
    session = str(source.get("session") or "") or None
    try:
        evidence = [Evidence.model_validate(quote) for quote in source.get("evidence") or []]
    except (ValidationError, TypeError):
        evidence = []  # Edited by hand into something else.
    return Source(
        session_id=session,
        transcript=workspace.db.value("SELECT path FROM sessions WHERE id = ?", session),
        at=parse_time(source.get("at")),
        by=str(source.get("by") or "") or None,
        evidence=evidence,
    )


def _history(workspace: Workspace, memory_id: str) -> list[Change]:
    rows = workspace.db.rows(
        "SELECT DISTINCT batches.*, note FROM edits JOIN batches ON batches.id = batch "
        "WHERE instr(note, ?) ORDER BY batches.rowid",
        memory_id,
    )
    return [_change(row, row["note"], []) for row in rows]


def _change(row: Any, reason: str, paths: list[Path]) -> Change:
    at = datetime.fromtimestamp(int(row["at"]), UTC)
    return Change(batch=row["id"], at=at, reason=reason, state=row["state"], paths=paths)
