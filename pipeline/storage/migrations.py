"""The home's tables, one step for each format. A released step is never edited."""

import json
import os
import re
import sqlite3
from contextlib import suppress
from itertools import groupby
from pathlib import PurePath

from afterword.pipeline.storage.database import Database
from afterword.pipeline.storage.git import RefusedError
from afterword.pipeline.storage.journal import undo_deadline
from afterword.pipeline.storage.patches import Hunk, packed
from afterword.pipeline.storage.projects import identify, known_folders

_FORMAT_1 = """
    CREATE TABLE marks (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE project_paths (
        path TEXT NOT NULL, project TEXT NOT NULL, root TEXT NOT NULL, clone TEXT NOT NULL,
        has_remote INTEGER NOT NULL, PRIMARY KEY (path, project));
    CREATE TABLE transcripts (
        key TEXT PRIMARY KEY, stamp TEXT NOT NULL, session TEXT, cursor TEXT,
        error TEXT, attempts INTEGER NOT NULL DEFAULT 0, retry_at REAL NOT NULL DEFAULT 0);
    CREATE TABLE sessions (
        id TEXT PRIMARY KEY, path TEXT NOT NULL, project TEXT NOT NULL, root TEXT NOT NULL,
        active_at REAL NOT NULL, queued_at REAL, round_end INTEGER,
        earlier TEXT NOT NULL DEFAULT '[]',
        error TEXT, attempts INTEGER NOT NULL DEFAULT 0, retry_at REAL NOT NULL DEFAULT 0);
    CREATE INDEX queued_sessions ON sessions (active_at) WHERE queued_at IS NOT NULL;
    CREATE TABLE turns (
        seq INTEGER PRIMARY KEY AUTOINCREMENT, session TEXT NOT NULL, fingerprint TEXT NOT NULL,
        turn TEXT NOT NULL);
    CREATE INDEX turns_by_session ON turns (session, seq);
    CREATE TABLE seen_turns (
        session TEXT NOT NULL, fingerprint TEXT NOT NULL, PRIMARY KEY (session, fingerprint)
    ) WITHOUT ROWID;
    CREATE TABLE injected (
        session TEXT NOT NULL, digest TEXT NOT NULL, text TEXT NOT NULL,
        PRIMARY KEY (session, digest));
    CREATE TABLE graded_chunks (
        session TEXT NOT NULL, digest TEXT NOT NULL, blocks TEXT NOT NULL,
        PRIMARY KEY (session, digest));
    CREATE TABLE blocks (
        id TEXT NOT NULL, project TEXT NOT NULL, root TEXT NOT NULL, block TEXT NOT NULL,
        state TEXT NOT NULL, reason TEXT NOT NULL DEFAULT '', other TEXT NOT NULL DEFAULT '',
        filed TEXT, changed_at REAL NOT NULL, PRIMARY KEY (id, project));
    CREATE INDEX blocks_by_state ON blocks (state, project);
    CREATE TABLE verdicts (pair TEXT PRIMARY KEY, verdict TEXT NOT NULL);
    CREATE TABLE calls (
        id INTEGER PRIMARY KEY, at REAL NOT NULL, model TEXT NOT NULL, purpose TEXT NOT NULL,
        input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL, cost REAL NOT NULL,
        outcome TEXT NOT NULL);
    CREATE INDEX calls_by_time ON calls (at);
    CREATE TABLE batches (
        id TEXT PRIMARY KEY, at REAL NOT NULL, project TEXT NOT NULL, reason TEXT NOT NULL,
        head TEXT, state TEXT NOT NULL);
    CREATE TABLE edits (
        id INTEGER PRIMARY KEY, batch TEXT NOT NULL, path TEXT NOT NULL, note TEXT NOT NULL,
        before TEXT, after TEXT, offset INTEGER NOT NULL, removed BLOB NOT NULL,
        inserted BLOB NOT NULL, incidental INTEGER NOT NULL, state TEXT NOT NULL);
    CREATE INDEX edits_by_batch ON edits (batch);
    CREATE INDEX unfinished_edits ON edits (state) WHERE state IN ('planned', 'reverting');
    CREATE TABLE block_moves (
        batch TEXT NOT NULL, block TEXT NOT NULL, project TEXT NOT NULL,
        state TEXT NOT NULL, reason TEXT NOT NULL, other TEXT NOT NULL);
"""

_FORMAT_2 = """
    ALTER TABLE blocks ADD expires INTEGER;
    CREATE INDEX expiring_blocks ON blocks (expires) WHERE expires IS NOT NULL;
    CREATE INDEX blocks_by_session ON blocks (json_extract(block, '$.session_id'));
    ALTER TABLE batches ADD asked_in TEXT NOT NULL DEFAULT '';
    ALTER TABLE batches ADD reverses TEXT;
    ALTER TABLE batches ADD expires INTEGER;
    CREATE INDEX expiring_batches ON batches (expires) WHERE expires IS NOT NULL;
    DROP TABLE edits;
    DROP TABLE block_moves;
    CREATE TABLE items (
        id INTEGER PRIMARY KEY, batch TEXT NOT NULL REFERENCES batches ON DELETE CASCADE,
        subject TEXT NOT NULL, other TEXT NOT NULL, note TEXT NOT NULL, moves TEXT NOT NULL,
        is_made INTEGER NOT NULL);
    CREATE INDEX items_by_batch ON items (batch);
    CREATE INDEX unfinished_items ON items (id) WHERE NOT is_made;
    CREATE TABLE edits (
        id INTEGER PRIMARY KEY, item INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
        path TEXT NOT NULL, before TEXT, after TEXT, is_listing INTEGER NOT NULL,
        places TEXT NOT NULL, removed BLOB NOT NULL, inserted BLOB NOT NULL);
    CREATE INDEX edits_by_item ON edits (item);
    CREATE TABLE trusted (
        project TEXT NOT NULL, folder TEXT NOT NULL, PRIMARY KEY (project, folder))
"""

_IN_A_HOME = re.compile(r"(.+)[/\\](memory[/\\](?:global|projects[/\\][^/\\]+))[/\\]")
_NOTE = re.compile(
    r"(?:wrote|forgot|rejected|superseded|promoted|dismissed|added a source to) (\S+)"
    r"(?: (?:in place of|by) (\S+))?"
)


def _run(db: Database, script: str) -> None:
    for statement in script.split(";"):
        db.run(statement)


def _to_format_1(db: Database) -> None:
    _run(db, _FORMAT_1)


def _to_format_2(db: Database) -> None:
    """Paths start from the home, items name their subjects, and undo has a deadline."""
    edits = db.rows(
        "SELECT edits.*, project FROM edits JOIN batches ON batches.id = batch "
        "WHERE edits.state NOT IN ('spared', 'reverted') AND path != '' ORDER BY edits.id"
    )
    moves = db.rows(
        "SELECT block_moves.* FROM block_moves JOIN batches ON batches.id = batch ORDER BY 1"
    )
    filed = [path for (path,) in db.rows("SELECT DISTINCT filed FROM blocks WHERE filed != ''")]
    _run(db, _FORMAT_2)
    homes = _homes(db, [*filed, *(edit["path"] for edit in edits)])

    def name_of(path: str) -> str:
        inside = (home for home in homes if PurePath(path).is_relative_to(home))
        return next((PurePath(path).relative_to(home).as_posix() for home in inside), path)

    db.run_many("UPDATE blocks SET filed = ? WHERE filed = ?", [(name_of(p), p) for p in filed])
    db.run("DELETE FROM marks WHERE name LIKE 'staging %'")
    db.run("UPDATE blocks SET block = json_insert(block, '$.record', 'memory')")
    db.run("UPDATE batches SET expires = ?", undo_deadline())
    db.run(
        "UPDATE blocks SET expires = ? WHERE state NOT IN ('staged', 'held') AND NOT (state = "
        "'written' AND json_extract(block, '$.record') IN ('preference', 'decision'))",
        undo_deadline(),
    )
    for (batch, note, state), group in groupby(edits, lambda e: (e[1], e[3], e["state"])):
        _add_item(db, batch, note, state, [(edit, name_of(edit["path"])) for edit in group])
    for batch, group in groupby(moves, lambda move: move["batch"]):
        listed = json.dumps([[m["block"], m["project"], m[3:], [""] * 3] for m in group])
        db.run("INSERT INTO items VALUES (NULL, ?, '', '', '', ?, 1)", batch, listed)
    roots = db.rows("SELECT DISTINCT project, root FROM project_paths")
    outside = {(e["project"], PurePath(name_of(e["path"]))) for e in edits}
    for project, root in roots:  # A project in which this home has written stays trusted.
        if any(owner == project and path.is_relative_to(root) for owner, path in outside):
            db.run("INSERT OR IGNORE INTO trusted VALUES (?, '.')", project)
    # Now, so that one clone sees what was kept under another's spelling of their remote.
    for folder in filter(os.path.isdir, known_folders(db)):
        with suppress(RefusedError):  # It is reported, and caught up with, when it is next used.
            identify(db, folder)


def _homes(db: Database, paths: list[str]) -> set[PurePath]:
    """Where the home is, and where it was before a move."""
    found = filter(None, map(_IN_A_HOME.match, paths))
    former = {PurePath(each[1]) for each in found if db.path_of(each[2]).is_dir()}
    return {db.path.parent, db.path.parent.resolve(), *former}


def _add_item(
    db: Database, batch: str, note: str, state: str, edits: list[tuple[sqlite3.Row, str]]
) -> None:
    named = _NOTE.match(note)
    subject, other = (named[1], named[2] or "") if named else ("", "")
    moves = ""
    if state == "planned" and note.startswith(("wrote ", "rejected ")):
        after = ["written" if note.startswith("wrote") else "rejected", "", ""]
        moves = json.dumps([[subject, edits[0][0]["project"], ["undone", "", ""], after]])
    values = batch, subject, other, note, moves, state not in ("planned", "reverting")
    item = db.run("INSERT INTO items VALUES (NULL, ?, ?, ?, ?, ?, ?)", *values).lastrowid
    way = -1 if state == "reverting" else 1  # An undo that was cut short is finished as a write.
    for edit, name in edits[::way]:
        is_listing = edit["incidental"] or PurePath(name).name in ("MEMORY.md", "forgotten.md")
        hashes = (edit["before"], edit["after"])[::way]
        hunk = Hunk(edit["offset"], -1, *(edit["removed"], edit["inserted"])[::way])
        row = item, name, *hashes, is_listing, *packed([hunk])
        db.run("INSERT INTO edits VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", *row)


MIGRATIONS = _to_format_1, _to_format_2
