"""Tell where a record came from: its quotes, its sessions and its history."""

import re
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from afterword.pipeline.blocks.kinds import Block, Evidence, Hold, Value
from afterword.pipeline.jobs import lookup
from afterword.pipeline.jobs.undoing import Change
from afterword.pipeline.search.records import Record
from afterword.pipeline.stores.memories.parsing import Memory
from afterword.pipeline.stores.memories.store import is_shared
from afterword.pipeline.text.dates import parse_time
from afterword.pipeline.text.secrets import redact
from afterword.pipeline.transcripts.commits import hash_in
from afterword.pipeline.workspace import Workspace


class Source(Value):
    session_id: str | None
    transcript: str | None
    commit: str | None = None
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
    author: str | None = None
    """Of one that is shared with a team."""
    sources: list[Source]
    history: list[Change]


def why(workspace: Workspace, name: str, only_here: bool = False) -> Provenance:
    """`only_here` keeps to what this project's agents may be told."""
    if found := lookup.find(workspace, name, only_here):
        record, blocks = found.record, lookup.blocks_behind(workspace, found)
        disputed = workspace.visibility(lookup.owner(workspace, found.project)).is_disputed(record)
        own = record.sources if isinstance(record, Memory) and not is_shared(found.store) else ()
        return Provenance(
            id=record.id,
            title=redact(record.title),
            text=redact(record.text),
            path=record.path,
            state="superseded" if record.superseded_by else "disputed" if disputed else "stored",
            superseded_by=record.superseded_by or None,
            author=record.author or None if isinstance(record, Memory) else None,
            sources=[*(_source(workspace, s) for s in own), *(_said(e.block) for e in blocks)],
            history=_history(workspace, record),
        )
    for entry in workspace.backlog.named(name):
        block, is_ours = entry.block, entry.project.key == workspace.project.key
        is_withheld = only_here and (not is_ours or Hold.SENSITIVE in entry.holds)
        # What was written or rejected would show what has been forgotten.
        if entry.state not in ("written", "rejected") and not is_withheld:
            return Provenance(
                id=block.id,
                title=block.title,
                text=block.detail,
                path=None,
                state=f"{entry.state} ({entry.reason})" if entry.reason else entry.state,
                sources=[_said(block)],
                history=[],
            )
    raise lookup.unknown_id(name)


def _said(block: Block) -> Source:
    commit = hash_in(block.transcript)
    return Source(
        session_id=block.session_id or None,
        transcript=block.transcript.removesuffix(f"#{commit}") or None,
        commit=commit or None,
        at=block.said_at,
        by=block.origin,
        evidence=block.evidence,
    )


def evidence_in(source: dict[str, Any]) -> list[Evidence]:
    try:
        return [Evidence.model_validate(quote) for quote in source.get("evidence") or []]
    except (ValidationError, TypeError):
        return []  # Edited by hand into something else.


def _source(workspace: Workspace, source: dict[str, Any]) -> Source:
    session = str(source.get("session") or "") or None
    return Source(
        session_id=session,
        transcript=workspace.db.value("SELECT path FROM sessions WHERE id = ?", session),
        commit=str(source.get("commit") or "") or None,
        at=parse_time(source.get("at")),
        by=str(source.get("by") or "") or None,
        evidence=evidence_in(source),
    )


def _history(workspace: Workspace, record: Record) -> list[Change]:
    """A store's own commands name no id, so their entries are known by their words."""
    known_by = max(re.findall(r"[\w ]+", record.title), key=len, default=record.title).strip()
    rows = workspace.db.rows(
        """SELECT DISTINCT batches.*, note FROM items JOIN batches ON batches.id = batch
           WHERE reverses IS NULL AND (?1 IN (subject, other) OR ?2 AND items.id IN (SELECT item
           FROM edits WHERE path = ?3 AND instr(inserted, ?4)))
           ORDER BY items.id""",
        *(record.id, record.kind != "memory", workspace.db.name_of(record.path), known_by.encode()),
    )
    is_memory = record.kind == "memory"
    return [Change.of(row, reason=row["note" if is_memory else "reason"]) for row in rows]
