"""Where each block stands, from staged to its final state."""

import json
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from afterword.pipeline.blocks.kinds import Block, Hold, load_block
from afterword.pipeline.storage.database import Database
from afterword.pipeline.storage.journal import undo_deadline
from afterword.pipeline.storage.projects import Project

State = Literal[
    "staged", "held", "written", "duplicate", "dropped", "outdated", "rejected", "undone"
]

REWORDED = "reworded"
"""The reason of a written block whose own wording is not what was stored."""
SHARED = "shared"
"""That of one whose quotes are in no file, since its memory went to the team without them."""


@dataclass(frozen=True)
class Entry:
    block: Block
    project: Project
    state: State
    reason: str
    other: str
    """The id of the record or block that it repeats or contradicts."""
    filed: Path | None
    """The staging file that holds it."""

    @property
    def holds(self) -> list[Hold]:
        return list(map(Hold, self.reason.split("+"))) if self.state == "held" else []


class Move(NamedTuple):
    block: Block
    project: Project
    state: State
    reason: str = ""
    other: str = ""


class Backlog:
    def __init__(self, db: Database) -> None:
        self._db = db

    def stage(self, block: Block, project: Project, to_be_filed: bool = False) -> None:
        """Add a block, unless it is known already."""
        self._add(block, project, "staged", None if to_be_filed else "")

    def restage(self, block: Block, project: Project, path: Path) -> None:
        """Take a block as a staging file has it, unless it has been decided."""
        self._add(block, project, "staged", name := self._db.name_of(path))
        self._db.run(
            "UPDATE blocks SET block = ?, filed = ? "
            "WHERE id = ? AND project = ? AND state = 'staged'",
            *(block.redacted().model_dump_json(), name, block.id, project.key),
        )

    def planned(self, moves: Iterable[Move]) -> str:
        """For `Batch.apply`, which makes them with its edits and lets undo take them back."""
        listed = []
        for block, project, *after in moves:
            self._add(block, project, "undone", "")  # Never promoted, should the write fail.
            listed.append([block.id, project.key, self._standing(block.id, project.key), after])
        return json.dumps(listed) if listed else ""

    def reversed(self, planned: Sequence[str]) -> str:
        """What was held is held again. What was promoted is not staged, or a run would redo it."""
        listed = [
            [block, project, now, ["undone", "", ""] if was_promoted else before]
            for moves in planned[::-1]
            for block, project, before, after in json.loads(moves or "[]")[::-1]
            for was_promoted in [before[0] == "staged" and after[0] != "rejected"]
            if (now := self._standing(block, project))
        ]
        return json.dumps(listed) if listed else ""

    def still_stand(self, planned: str) -> bool:
        moves = json.loads(planned or "[]")
        last = {(block, project): after[0] for block, project, _, after in moves}
        return all(self._standing(*name)[:1] == [state] for name, state in last.items())

    def make(self, planned: str) -> None:
        for block, project, _, (state, reason, other) in json.loads(planned):
            # Where a record has no place for its session, its block stays for `why`.
            self._db.run(
                """UPDATE blocks SET state = ?1, reason = ?2, other = ?3, changed_at = ?4,
                   expires = CASE WHEN ?1 = 'held' OR ?1 = 'written' AND (?2 = ?8 OR ?2 = '' AND
                   json_extract(block, '$.record') IN ('preference', 'decision'))
                   THEN NULL ELSE ?5 END WHERE id = ?6 AND project = ?7""",
                *(state, reason, other, time.time(), undo_deadline(), block, project, SHARED),
            )

    def move(self, *moves: Move) -> None:
        """At once, and not to be undone."""
        with self._db.transaction():
            self.make(self.planned(moves) or "[]")

    def entries(self, state: State, projects: Sequence[str] | None = None) -> list[Entry]:
        """In the order in which they were said."""
        within = "" if projects is None else f" AND project IN ({', '.join('?' * len(projects))})"
        return self._select(f"state = ?{within}", state, *projects or [])

    def named(self, block: str) -> list[Entry]:
        return self._select("id = ?", block)

    def of_session(self, session: str) -> list[Entry]:
        return self._select("json_extract(block, '$.session_id') = ?", session)

    def sessions(self) -> list[tuple[str, str]]:
        """Each that has a block, with its project's key."""
        query = "SELECT DISTINCT json_extract(block, '$.session_id'), project FROM blocks"
        return [(session, project) for session, project in self._db.rows(query) if session]

    def repeats_of(self, record: str) -> list[Entry]:
        return self._select("state = 'duplicate' AND other = ?", record)

    def rivals_of(self, record: str) -> list[Entry]:
        return self._select("state = 'held' AND other = ?", record)

    def passed_on(self, record: str, successor: str, but: str) -> list[Move]:
        """What disputes a replaced record disputes its successor, except for the block `but`."""
        return [
            Move(entry.block, entry.project, "held", entry.reason, successor)
            for entry in self.rivals_of(record)
            if entry.block.id != but
        ]

    def holding(self, condition: str) -> list[Entry]:
        """Those for whose JSON this function of the database is true."""
        return self._select(f"{condition}(block)")

    def expired(self) -> list[Entry]:
        return self._select("expires <= ?", time.time())

    def unfiled(self) -> list[Entry]:
        return self._select("state = 'staged' AND filed IS NULL")

    def filed_in(self, path: Path) -> list[Entry]:
        return self._select("state = 'staged' AND filed = ?", self._db.name_of(path))

    def mark_filed(self, entry: Entry, path: Path | None) -> None:
        query = "UPDATE blocks SET filed = ? WHERE id = ? AND project = ?"
        self._db.run(
            query, self._db.name_of(path) if path else "", entry.block.id, entry.project.key
        )

    def count(self, state: State) -> int:
        return int(self._db.value("SELECT count(*) FROM blocks WHERE state = ?", state))

    def disputed(self) -> set[str]:
        """The ids on both sides of every conflict that waits."""
        query = "SELECT id, other FROM blocks WHERE state = 'held' AND instr(reason, ?)"
        return {name for row in self._db.rows(query, Hold.CONTRADICTION) for name in row}

    def rewrite(self, entry: Entry, block: Block) -> None:
        query = "UPDATE blocks SET block = ? WHERE id = ? AND project = ?"
        self._db.run(query, block.model_dump_json(), block.id, entry.project.key)

    def delete(self, entries: Iterable[Entry]) -> None:
        names = ((entry.block.id, entry.project.key) for entry in entries)
        self._db.run_many("DELETE FROM blocks WHERE id = ? AND project = ?", names)

    def _add(self, block: Block, project: Project, state: State, filed: str | None) -> None:
        if not self._standing(block.id, project.key):
            self._db.run(
                "INSERT OR IGNORE INTO blocks VALUES (?, ?, ?, ?, ?, '', '', ?, ?, ?)",
                *(block.id, project.key, str(project.root), block.redacted().model_dump_json()),
                *(state, filed, time.time(), None if state == "staged" else undo_deadline()),
            )

    def _standing(self, block: str, project: str) -> list[str]:
        query = "SELECT state, reason, other FROM blocks WHERE id = ? AND project = ?"
        return [value for row in self._db.rows(query, block, project) for value in row]

    def _select(self, condition: str, *values: object) -> list[Entry]:
        entries = [
            Entry(
                load_block(row["block"]),
                Project(row["project"], Path(row["root"])),
                *(row["state"], row["reason"], row["other"]),
                self._db.path_of(row["filed"]) if row["filed"] else None,
            )
            for row in self._db.rows(
                f"SELECT * FROM blocks WHERE {condition} ORDER BY rowid", *values
            )
        ]
        return sorted(entries, key=lambda entry: entry.block.said_at)
