"""List the journal's batches, take one back, and make it again. An undo is itself a batch."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from afterword.config.errors import AfterwordError, InputError
from afterword.config.limits import UNDO_DAYS
from afterword.pipeline.blocks.backlog import REWORDED
from afterword.pipeline.blocks.kinds import Value
from afterword.pipeline.markdown.document import Document
from afterword.pipeline.markdown.editing import in_safe_order
from afterword.pipeline.storage import patches, projects
from afterword.pipeline.storage.files import Edit, WriteError, read_if_present
from afterword.pipeline.storage.journal import content_hash
from afterword.pipeline.stores.memories import index_page
from afterword.pipeline.stores.memories.store import TOMBSTONES
from afterword.pipeline.text.sensitive import class_of
from afterword.pipeline.text.words import shorten
from afterword.pipeline.transcripts.queue import Queue
from afterword.pipeline.workspace import Workspace

_MOST_NAMED = 3
_REFUSALS = {
    "done": "has not been undone",
    "undone": "was undone already",
    "erased": "held text that has been erased",
    "expired": f"is over {UNDO_DAYS} days old",
}


class Change(Value):
    """One batch in the journal."""

    batch: str
    at: datetime
    reason: str
    state: str
    """`done`, `undone`, `erased` or `expired`."""
    paths: list[Path] = []
    project: str = ""
    stored: list[str] = []
    """The titles of what it wrote, but for sensitive ones."""
    held: int = 0

    @property
    def summary(self) -> str:
        """Its project, its reason and what came of it, in a line."""
        titles = [f"“{shorten(title, 60)}”" for title in self.stored[:_MOST_NAMED]]
        more = len(self.stored) - len(titles)
        parts = [*titles, *[f"{more} more"] * bool(more), *[f"{self.held} held"] * bool(self.held)]
        reason = f"{self.reason} ({', '.join(parts)})" if parts else self.reason
        return f"{self.project}: {reason}" if self.project else reason

    @classmethod
    def of(cls, row: sqlite3.Row, **more: object) -> "Change":
        at = datetime.fromtimestamp(int(row["at"]), UTC)
        values = {"batch": row["id"], "at": at, "reason": row["reason"], "state": row["state"]}
        return cls.model_validate(values | {"project": row["project"].rpartition("-")[0]} | more)


def recent_batches(workspace: Workspace, limit: int) -> list[Change]:
    query = "SELECT * FROM batches WHERE reverses IS NULL ORDER BY rowid DESC LIMIT ?"
    return [_described(workspace, row) for row in workspace.db.rows(query, limit)]


def reverse(workspace: Workspace, name: str | None, wanted: str) -> Change:
    """Bring a batch into the `wanted` state: `undone`, or `done` again."""
    db, backlog = workspace.db, workspace.backlog
    with workspace.journal.locked():
        row = _named(workspace, name) if name else _latest(workspace, wanted)
        if row["state"] == wanted or row["state"] not in ("done", "undone") or not row["expires"]:
            cause = _REFUSALS["expired" if not row["expires"] else row["state"]]
            raise AfterwordError(
                f"Batch {row['id']} {cause}. `afterword undo --list` shows the others."
            )
        query = "SELECT id FROM batches WHERE ?1 IN (id, reverses) ORDER BY rowid DESC"
        last = db.value(query, row["id"])
        if wanted == "done" and last == row["id"]:
            raise AfterwordError(f"Batch {last} was undone before the upgrade, and is gone.")
        planned = [
            m for (m,) in db.rows("SELECT moves FROM items WHERE batch = ? ORDER BY id", last)
        ]
        if wanted == "done" and not all(map(backlog.still_stand, planned)):
            raise AfterwordError(f"What batch {row['id']} decided has been decided anew since.")
        edits = _reversal(workspace, last, row["id"])
        with workspace.journal.batch(row["project"], wanted, workspace.home) as batch:
            batch.reverses = row["id"]
            batch.apply(edits, wanted, moves=backlog.reversed(planned) or "[]")
        if any(edit.path.name == TOMBSTONES for edit in edits):
            Queue(db).reconsider_skipped()  # A forgotten session may be wanted again.
    changed = sorted(edit.path for edit in edits if edit.before != edit.after)
    return _described(workspace, row).model_copy(update={"state": wanted, "paths": changed})


def _named(workspace: Workspace, name: str) -> sqlite3.Row:
    for row in workspace.db.rows("SELECT * FROM batches WHERE id = ? AND reverses IS NULL", name):
        return row
    raise InputError(f"No batch has the id {name}. `afterword undo --list` shows them.")


def _latest(workspace: Workspace, wanted: str) -> sqlite3.Row:
    """Of this project, or asked for in it."""
    keys = json.dumps(["", *projects.all_keys(workspace.db, workspace.project)])
    ours = "SELECT value FROM json_each(?1)"
    undone_at = "(SELECT max(rowid) FROM batches later WHERE later.reverses = batches.id)"
    which = f"= 'undone' ORDER BY {undone_at}" if wanted == "done" else "!= 'undone' ORDER BY rowid"
    for row in workspace.db.rows(
        f"SELECT * FROM batches WHERE (project IN ({ours}) OR nullif(asked_in, '') IN ({ours})) "
        f"AND reverses IS NULL AND state {which} DESC LIMIT 1",
        keys,
    ):
        return row
    verb = "redo" if wanted == "done" else "undo"
    raise AfterwordError(f"There is nothing to {verb} in {workspace.project.name}.")


def _reversal(workspace: Workspace, batch: str, shown: str) -> list[Edit]:
    """Exact where a file is as the batch left it. Around afterword's later entries, it merges."""
    db = workspace.db
    edits: dict[Path, Edit] = {}
    kept: list[bytes] = []
    query = "SELECT edits.* FROM edits JOIN items ON items.id = item WHERE batch = ?"
    # Listings last: a file that later entries keep alive keeps its line in the index.
    for row in db.rows(f"{query} ORDER BY is_listing, edits.id DESC", batch):
        path, hunks = db.path_of(row["path"]), patches.unpacked(row)
        present = edits[path].before if path in edits else read_if_present(path)
        content = edits[path].after if path in edits else present
        latest = "SELECT after FROM edits WHERE path = ? ORDER BY id DESC LIMIT 1"
        if row["is_listing"] and any(name in hunk.inserted for name in kept for hunk in hunks):
            continue
        if content_hash(content) == row["after"]:
            content = patches.taken_back(content or b"", hunks) if row["before"] else None
        elif row["is_listing"]:
            content = content and patches.merged_back(content, hunks, is_listing=True)
        elif (
            not (content and row["after"])
            or content_hash(present) != db.value(latest, row["path"])
            or (content := patches.merged_back(content, hunks, is_listing=False)) is None
        ):
            raise WriteError(
                f"{path}: changed since batch {shown}, so nothing was undone. "
                "Undo the later change first, or use `afterword forget`."
            )
        kept += [f"({path.name})".encode()] if content and not row["before"] else []
        edits[path] = Edit(path, present, content, bool(row["is_listing"]))
    if all(edit.is_listing for edit in edits.values()):
        return list(edits.values())  # The batch only tidied pages, and those were its to change.
    return in_safe_order(_without_dead_links(edit, edits) for edit in edits.values())


def _without_dead_links(edit: Edit, edits: Mapping[Path, Edit]) -> Edit:
    """An index page drops old lines to make room, and what they named may have gone since."""
    if not (edit.is_listing and edit.after):
        return edit
    page, present = Document(edit.path, edit.after), Document(edit.path, edit.before)
    for path in set(index_page.listed(page).values()) - set(index_page.listed(present).values()):
        if not (edits[path].after if path in edits else path.exists()):
            index_page.remove_line(page, path)
    return replace(edit, after=page.edit().after)


def _described(workspace: Workspace, row: sqlite3.Row) -> Change:
    db = workspace.db
    paths = db.rows(
        "SELECT DISTINCT path FROM edits JOIN items ON items.id = item "
        "WHERE batch = ? AND NOT is_listing AND path != ''",
        row["id"],
    )
    planned = db.rows("SELECT moves FROM items WHERE batch = ? AND moves != ''", row["id"])
    moves = [json.loads(moves)[0] for (moves,) in planned if moves != "[]"]
    return Change.of(
        row,
        paths=[db.path_of(path) for (path,) in paths],
        stored=list(_titles(workspace, [move[0] for move in moves if move[3][0] == "written"])),
        held=sum(move[3][0] == "held" for move in moves),
    )


def _titles(workspace: Workspace, blocks: list[str]) -> Iterator[str]:
    for entry in (entry for block in blocks for entry in workspace.backlog.named(block)[:1]):
        classes = workspace.sensitive_classes(entry.project)
        is_gone = entry.reason in (REWORDED, "forgotten") or entry.state == "rejected"
        if not (is_gone or class_of(entry.block.all_text, classes)):
            yield entry.block.title
