"""Where each block stands, from staged to its final state."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from afterword.pipeline.blocks import Block
from afterword.pipeline.database import Database
from afterword.pipeline.journal import Batch
from afterword.pipeline.projects import Project

State = Literal[
    "staged", "held", "written", "duplicate", "dropped", "outdated", "rejected", "undone"
]


@dataclass(frozen=True)
class Entry:
    block: Block
    project: Project
    state: State
    reason: str
    other: str
    """The id of the memory or block that it repeats or contradicts."""
    filed: str | None
    """The staging file that holds it: None if it has yet to be put in one, empty if in none."""


class Backlog:
    def __init__(self, db: Database) -> None:
        self._db = db

    def stage(self, block: Block, project: Project, filed: str | None = None) -> bool:
        """Add a block, unless it is known already. `filed` names the file that it came from."""
        cursor = self._db.run(
            "INSERT OR IGNORE INTO blocks VALUES (?, ?, ?, ?, 'staged', '', '', ?, ?)",
            *(block.id, project.key, str(project.root), block.redacted().model_dump_json()),
            *(filed, time.time()),
        )
        return cursor.rowcount > 0

    def rewrite(self, block: Block, project: Project) -> None:
        query = "UPDATE blocks SET block = ? WHERE id = ? AND project = ?"
        self._db.run(query, block.redacted().model_dump_json(), block.id, project.key)

    def move(
        self,
        block: Block,
        project: Project,
        state: State,
        reason: str = "",
        other: str = "",
        batch: Batch | None = None,
    ) -> None:
        """Change a block's state. With a `batch`, undoing that batch takes the change back."""
        with self._db.transaction():
            self.stage(block, project, filed="")
            if batch:
                batch.open()
                self._db.run(
                    "INSERT INTO block_moves SELECT ?, id, project, state, reason, other "
                    "FROM blocks WHERE id = ? AND project = ?",
                    *(batch.id, block.id, project.key),
                )
            self._db.run(
                "UPDATE blocks SET state = ?, reason = ?, other = ?, changed_at = ? "
                "WHERE id = ? AND project = ?",
                *(state, reason, other, time.time(), block.id, project.key),
            )

    def note_written(self, batch: Batch, note: str) -> None:
        """Settle the block that a journal's note names, even if the process that wrote it died."""
        verb, block, *_ = *note.split(), "", ""
        states: dict[str, State] = {"wrote": "written", "rejected": "rejected"}
        for entry in self.named(block) if verb in states else []:
            if entry.project.key == batch.project:
                self.move(entry.block, entry.project, states[verb], batch=batch)

    def take_back(self, batch: str) -> None:
        """What was held is held again. What was staged is not, or the next run would redo it."""
        for move in self._db.rows(
            "SELECT * FROM block_moves WHERE batch = ? ORDER BY rowid DESC", batch
        ):
            state = "undone" if move["state"] == "staged" else move["state"]
            self._db.run(
                "UPDATE blocks SET state = ?, reason = ?, other = ? WHERE id = ? AND project = ?",
                *(state, move["reason"], move["other"], move["block"], move["project"]),
            )

    def entries(
        self, state: State, projects: list[str] | None = None, every_kind: bool = False
    ) -> list[Entry]:
        """In the order in which they were said. Only memories, unless `every_kind` is set."""
        within = "" if projects is None else f" AND project IN ({', '.join('?' * len(projects))})"
        found = self._select(f"state = ?{within}", state, *projects or [])
        return [entry for entry in found if every_kind or entry.block.record == "memory"]

    def named(self, block: str) -> list[Entry]:
        return self._select("id = ?", block)

    def repeats_of(self, memory: str) -> list[Entry]:
        return self._select("state = 'duplicate' AND other = ?", memory)

    def unfiled(self) -> list[Entry]:
        return self._select("state = 'staged' AND filed IS NULL")

    def filed_in(self, path: Path) -> list[Entry]:
        return self._select("state = 'staged' AND filed = ?", str(path))

    def mark_filed(self, entry: Entry, path: Path | None) -> None:
        query = "UPDATE blocks SET filed = ? WHERE id = ? AND project = ?"
        self._db.run(query, str(path or ""), entry.block.id, entry.project.key)

    def count(self, state: State) -> int:
        return int(self._db.value("SELECT count(*) FROM blocks WHERE state = ?", state))

    def disputed(self) -> set[str]:
        """The ids of memories that a held block contradicts."""
        query = "SELECT other FROM blocks WHERE state = 'held' AND reason LIKE '%CONTRADICTION%'"
        return {row[0] for row in self._db.rows(query)}

    def erase(self, block: str) -> None:
        self._db.run("DELETE FROM blocks WHERE id = ?", block)

    def _select(self, condition: str, *values: object) -> list[Entry]:
        entries = [
            Entry(
                Block.model_validate_json(row["block"]),
                Project(row["project"], Path(row["root"])),
                *(row["state"], row["reason"], row["other"], row["filed"]),
            )
            for row in self._db.rows(
                f"SELECT * FROM blocks WHERE {condition} ORDER BY rowid", *values
            )
        ]
        return sorted(entries, key=lambda entry: entry.block.said_at)
