"""The durable queue: each transcript's cursor, and each session's redacted turns until graded."""

import json
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from afterword.config.settings import Transcripts
from afterword.pipeline.storage.database import Database
from afterword.pipeline.storage.files import is_inside
from afterword.pipeline.storage.projects import Project
from afterword.pipeline.text.dates import local_day
from afterword.pipeline.transcripts import commits
from afterword.pipeline.transcripts.listing import Transcript, is_there
from afterword.pipeline.transcripts.turns import Turn

_FIRST_BACKOFF = 300
_LONGEST_BACKOFF = 24 * 3600
_ROUND_CHARACTERS = 300_000
_EARLIER_CHARACTERS = 3000
_CONTEXT_DAYS = 7
# A graded session's fingerprints are cut short and packed, in rows that need no overflow page.
SHORT_MARK = 8
_MARKS_A_ROW = 80
_COMPACT_PAGES, _SPARE_PAGES = "pages when compact", 32
_AMONG = "IN (SELECT value FROM json_each(?1))"
_BACKOFF = (
    "attempts = attempts + 1, "
    f"retry_at = ? + min({_FIRST_BACKOFF} << min(attempts, 20), {_LONGEST_BACKOFF})"
)


class Known(NamedTuple):
    """A transcript as it was last read."""

    stamp: str
    session: str | None
    error: str | None
    retry_at: float


@dataclass(frozen=True)
class Session:
    id: str
    path: str
    project: Project
    active_at: float
    queued_at: float
    error: str | None
    retry_at: float
    folders: tuple[str, ...]
    """Where it was held, which may be below its project's root or outside it."""

    @property
    def is_of_commits(self) -> bool:
        return bool(commits.series_of(self.id))

    def is_unwanted(self, options: Transcripts) -> bool:
        """Whether the settings keep it from being sent, whenever it was queued."""
        if self.is_of_commits and not options.commits:
            return True
        folders = (self.project.root, *map(Path, self.folders))
        return is_too_old(self.active_at, options) or any(is_excluded(f, options) for f in folders)


@dataclass(frozen=True)
class Round:
    """Turns that are graded together. It stays the same until finished, however the file grows."""

    turns: list[Turn]
    earlier: list[Turn]
    injected: list[str]

    @property
    def size(self) -> int:
        """As `Queue.sizes` counts."""
        return sum(len(dumped(turn)) for turn in self.turns)


def is_excluded(folder: Path, options: Transcripts) -> bool:
    return any(is_inside(folder, excluded) for excluded in options.exclude)


def is_too_old(changed_at: float, options: Transcripts) -> bool:
    since = options.since
    return since is not None and local_day(changed_at) < since


class Queue:
    def __init__(self, db: Database) -> None:
        self._db = db

    def known(self) -> dict[str, Known]:
        rows = self._db.run(
            "SELECT key, stamp, session, error, attempts, retry_at FROM transcripts"
        )
        return {
            key: Known(stamp, session, error, _next_try(attempts, retry_at))
            for key, stamp, session, error, attempts, retry_at in rows
        }

    def skip(self, transcript: Transcript, folder_code: str = "") -> None:
        """With a `folder_code`, only until its folder is known."""
        cursor = json.dumps({"folder_code": folder_code}) if folder_code else None
        self._db.run(
            "INSERT OR REPLACE INTO transcripts (key, stamp, cursor) VALUES (?, ?, ?)",
            *(transcript.key, transcript.stamp, cursor),
        )

    def reconsider_unplaced(self, is_known: Callable[[str], bool]) -> None:
        query = "SELECT key, cursor FROM transcripts WHERE session IS NULL AND cursor IS NOT NULL"
        for key, cursor in self._db.rows(query):
            if is_known(json.loads(cursor)["folder_code"]):
                self._db.run("DELETE FROM transcripts WHERE key = ?", key)

    def reconsider_skipped(self) -> None:
        self._db.run("DELETE FROM transcripts WHERE cursor IS NULL AND error IS NULL")

    def fail_reading(self, transcript: Transcript, error: str) -> None:
        with self._db.transaction():
            self._db.run(
                "INSERT OR IGNORE INTO transcripts (key, stamp) VALUES (?, '')", transcript.key
            )
            update = f"UPDATE transcripts SET stamp = ?, error = ?, {_BACKOFF} WHERE key = ?"
            self._db.run(update, transcript.stamp, error, time.time(), transcript.key)

    def unreadable(self) -> list[tuple[str, str, float]]:
        """The key, error and next attempt of each failed transcript that is still there."""
        return [
            (key, known.error, known.retry_at)
            for key, known in self.known().items()
            if known.error and is_there(key)
        ]

    def waiting(self) -> list[Session]:
        """Newest first."""
        folders = defaultdict[str, list[str]](list)
        for session, cursor in self._db.rows(
            "SELECT session, cursor FROM transcripts WHERE cursor IS NOT NULL "
            "AND session IN (SELECT id FROM sessions WHERE queued_at IS NOT NULL)"
        ):
            folders[session] += filter(None, [json.loads(cursor).get("folder")])
        rows = self._db.rows(
            "SELECT * FROM sessions WHERE queued_at IS NOT NULL ORDER BY active_at DESC"
        )
        return [
            Session(
                *(row["id"], row["path"], Project(row["project"], Path(row["root"]))),
                *(row["active_at"], min(row["queued_at"], time.time()), row["error"]),
                *(_next_try(row["attempts"], row["retry_at"]), tuple(folders[row["id"]])),
            )
            for row in rows
        ]

    def sizes(self) -> dict[str, int]:
        """About how many characters of each session wait."""
        rows = self._db.rows("SELECT session, sum(length(turn)) FROM turns GROUP BY session")
        return dict(map(tuple, rows))

    def last_turn(self) -> int:
        """Turns are numbered as they come, and no number is given twice."""
        return int(self._db.value("SELECT max(seq) FROM turns") or 0)

    def turns_after(self, number: int) -> Iterator[tuple[str, Turn]]:
        """Each with its session."""
        query = "SELECT session, turn FROM turns WHERE seq > ? ORDER BY seq"
        return ((session, _loaded(stored)) for session, stored in self._db.run(query, number))

    def next_round(self, session: str) -> Round | None:
        query = "SELECT round_end, earlier FROM sessions WHERE id = ?"
        if not (row := self._db.run(query, session).fetchone()):
            return None  # It was forgotten meanwhile.
        turns: list[Turn] = []
        size = end = 0
        pending = self._db.run(
            "SELECT seq, turn FROM turns WHERE session = ? ORDER BY seq", session
        )
        for seq, stored in pending:
            turn = _loaded(stored)
            is_full = size > _ROUND_CHARACTERS * (1 if turn.role == "user" else 2)
            if seq > row["round_end"] if row["round_end"] else is_full:
                break
            turns.append(turn)
            size, end = size + len(turn.text), seq
        pending.close()
        if not turns:
            self._db.run(
                "UPDATE sessions SET queued_at = NULL, round_end = NULL WHERE id = ?", session
            )
            return None
        self._db.run("UPDATE sessions SET round_end = ? WHERE id = ?", end, session)
        injected = self._db.rows("SELECT text FROM injected WHERE session = ?", session)
        earlier = [_loaded(stored) for stored in json.loads(row["earlier"])]
        return Round(turns, earlier, [text for (text,) in injected])

    def kept_reply(self, session: str, chunk: str) -> str | None:
        query = "SELECT blocks FROM graded_chunks WHERE session = ? AND digest = ?"
        stored: str | None = self._db.value(query, session, chunk)
        return stored

    def keep_reply(self, session: str, chunk: str, checked: str) -> None:
        """Keep a paid reply, so that a crash or a cap later in the round does not repeat it."""
        self._db.run(
            "INSERT OR REPLACE INTO graded_chunks VALUES (?, ?, ?)", session, chunk, checked
        )

    def finish_round(self, session: str, finished: Round, ends_withheld: bool = False) -> None:
        """Call in the transaction that stages the round's blocks."""
        last = finished.turns[-1]
        earlier = [dumped(replace(last, text=last.text[-_EARLIER_CHARACTERS:], spans_lines=False))]
        end = "SELECT round_end FROM sessions WHERE id = ?1"
        self._db.run(f"DELETE FROM turns WHERE session = ?1 AND seq <= ({end})", session)
        self._db.run("DELETE FROM graded_chunks WHERE session = ?", session)
        self._db.run(
            "UPDATE sessions SET round_end = NULL, earlier = ?, error = NULL, attempts = 0, "
            "retry_at = 0 WHERE id = ?",
            *(
                json.dumps(earlier if last.role == "assistant" and not ends_withheld else []),
                session,
            ),
        )

    def fail(self, session: str, error: str) -> None:
        self._db.run(
            f"UPDATE sessions SET error = ?, {_BACKOFF} WHERE id = ?", error, time.time(), session
        )

    def retry_now(self) -> None:
        for table in ("sessions", "transcripts"):
            self._db.run(f"UPDATE {table} SET retry_at = 0 WHERE retry_at != 0")

    def withdraw(self, sessions: Sequence[str]) -> None:
        """Drop what waits of these sessions. Reading them again queues just that much again."""
        query = f"SELECT id FROM sessions WHERE id {_AMONG} AND queued_at IS NOT NULL"
        if not (queued := [session for (session,) in self._db.rows(query, json.dumps(sessions))]):
            return
        with self._db.transaction():
            for statement in (
                "DELETE FROM seen_turns WHERE (session, fingerprint) IN "
                f"(SELECT session, fingerprint FROM turns WHERE session {_AMONG})",
                *(
                    f"DELETE FROM {table} WHERE session {_AMONG}"
                    for table in ("turns", "injected", "graded_chunks", "transcripts")
                ),
                "UPDATE sessions SET queued_at = NULL, round_end = NULL, earlier = '[]', "
                f"error = NULL, attempts = 0, retry_at = 0 WHERE id {_AMONG}",
                f"DELETE FROM sessions WHERE id {_AMONG} "
                "AND NOT EXISTS (SELECT 1 FROM seen_turns WHERE session = sessions.id)",
            ):
                self._db.run(statement, json.dumps(queued))

    def pass_over(self, session: str) -> None:
        """`withdraw`, but its files are not read again until they change or are reconsidered."""
        query = "SELECT key, stamp FROM transcripts WHERE session = ?"
        with self._db.transaction():
            read = self._db.rows(query, session)
            self.withdraw([session])
            self.drop_context([session])
            self._db.run_many("INSERT OR IGNORE INTO transcripts (key, stamp) VALUES (?, ?)", read)

    def prune(self, found: Container[str] = ()) -> None:
        """Keep of a graded session only what stops it from being graded again.

        `found` are the keys of transcripts that are known to be there still.
        """
        done = "session NOT IN (SELECT id FROM sessions WHERE queued_at IS NOT NULL)"
        keys = self._db.rows(f"SELECT key FROM transcripts WHERE session IS NULL OR {done}")
        gone = [(key,) for (key,) in keys if key not in found and not is_there(key)]
        with self._db.transaction():
            self.drop_context()
            # If such a file returns, it is read from its start and its turns are recognised.
            self._db.run_many("DELETE FROM transcripts WHERE key = ?", gone)
            for (session,) in self._db.rows(
                "SELECT DISTINCT session FROM seen_turns "
                f"WHERE substr(fingerprint, ?, 1) NOT IN ('', ' ') AND {done}",
                SHORT_MARK + 1,
            ):
                marks = sorted(set(self.seen(session)))
                self._db.run("DELETE FROM seen_turns WHERE session = ?", session)
                for at in range(0, len(marks), _MARKS_A_ROW):
                    packed = " ".join(marks[at : at + _MARKS_A_ROW])
                    self._db.run("INSERT INTO seen_turns VALUES (?, ?)", session, packed)
        self._compact()

    def drop_context(self, sessions: Sequence[str] = ()) -> None:
        """Delete the text kept for resuming these finished sessions, and those long idle."""
        done = f"queued_at IS NULL AND (id {_AMONG} OR abs(active_at - ?2) > ?3)"
        values = json.dumps(sessions), time.time(), _CONTEXT_DAYS * 86400
        self._db.run(
            f"DELETE FROM injected WHERE session IN (SELECT id FROM sessions WHERE {done})", *values
        )
        self._db.run(
            f"UPDATE sessions SET earlier = '[]' WHERE earlier != '[]' AND {done}", *values
        )

    def drop_holding(self, condition: str, sessions: Sequence[str]) -> None:
        """Delete what this function of the database finds, and these sessions' context."""
        self.drop_context(sessions)
        for table, column in ("turns", "turn"), ("injected", "text"), ("graded_chunks", "blocks"):
            self._db.run(f"DELETE FROM {table} WHERE {condition}({column})")
        self._db.run(f"UPDATE sessions SET earlier = '[]' WHERE {condition}(earlier)")

    def _compact(self) -> None:
        """SQLite gives no room back, and leaves a page half empty when its rows shrink."""
        pages, free = (self._db.value(f"PRAGMA {name}_count") for name in ("page", "freelist"))
        compact = min(pages - free, int(self._db.mark(_COMPACT_PAGES) or 0))
        if pages > 1.2 * compact + _SPARE_PAGES:  # So the work stays in proportion to the growth.
            with suppress(sqlite3.OperationalError):  # It needs room, and can wait.
                self._db.scrub()
                self._db.set_mark(_COMPACT_PAGES, str(self._db.value("PRAGMA page_count")))

    def discard(self, session: str) -> None:
        """Forget that a session was ever read."""
        for table in ("turns", "seen_turns", "injected", "graded_chunks", "transcripts"):
            self._db.run(f"DELETE FROM {table} WHERE session = ?", session)
        self._db.run("DELETE FROM sessions WHERE id = ?", session)

    def seen(self, session: str) -> list[str]:
        rows = self._db.rows("SELECT fingerprint FROM seen_turns WHERE session = ?", session)
        return [mark[:SHORT_MARK] for (marks,) in rows for mark in marks.split()]


def _next_try(attempts: int, retry_at: float) -> float:
    """0 if the failure lies in the future, which means that the clock has been put back."""
    backoff = min(_FIRST_BACKOFF << min(max(attempts - 1, 0), 20), _LONGEST_BACKOFF)
    return retry_at if retry_at - backoff <= time.time() + 1 else 0


def dumped(turn: Turn) -> str:
    at = turn.at.timestamp() if turn.at else None
    rest = turn.manner, turn.spans_lines, turn.origin, turn.path
    return json.dumps([turn.role, turn.text, turn.line, at, *rest], ensure_ascii=False)


def _loaded(stored: str) -> Turn:
    role, text, line, at, *rest = json.loads(stored)
    return Turn(role, text, line, datetime.fromtimestamp(at, UTC) if at else None, *rest)
