"""Put a transcript's new turns in the queue: each once, and none that was taken back."""

import json
import os
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from datetime import UTC, datetime

from afterword.pipeline.storage.database import Database
from afterword.pipeline.storage.projects import Project
from afterword.pipeline.text.digests import digest
from afterword.pipeline.transcripts import commits, listing, reading
from afterword.pipeline.transcripts.listing import Transcript
from afterword.pipeline.transcripts.queue import SHORT_MARK, Queue, dumped
from afterword.pipeline.transcripts.turns import Cursor, Injected, StartOver, Turn

_MOST_INJECTED = 20

Placing = Callable[[Cursor], Project | None]


class Intake:
    """With `again`, each session that it meets counts as never read before."""

    def __init__(self, db: Database, again: bool = False) -> None:
        self._db, self._queue, self._again = db, Queue(db), again
        self._discarded: set[str] = set()

    def take(self, transcript: Transcript, project_of: Placing) -> Cursor:
        """Queue the new turns, unless they have no project. Raises `TranscriptError`."""
        saved = self._cursors("key", transcript.key).get(transcript.key)
        cursor = reading.afresh(saved) if self._again else reading.resume(transcript, saved)
        try:
            self._read(transcript, cursor, project_of, was_read=bool(saved))
        except StartOver:
            self._read(transcript, cursor := reading.afresh(saved), project_of, was_read=True)
        if cursor.part:
            self._follow_parts(cursor.session_id, project_of)
        return cursor

    def unknown(self) -> dict[str, list[str]]:
        """What was not understood of each transcript."""
        query = """SELECT key, cursor FROM transcripts WHERE instr(cursor, '"unknown":')"""
        return {key: json.loads(cursor)["unknown"] for key, cursor in self._db.rows(query)}

    def _read(
        self, transcript: Transcript, cursor: Cursor, project_of: Placing, was_read: bool = False
    ) -> None:
        fallback = datetime.fromtimestamp(transcript.changed_at, UTC)
        is_whole = not cursor.offset
        present: set[str] = set()
        project, grew = None, False
        with self._db.transaction():
            for event in reading.read(transcript, cursor):
                if project is None:
                    session = cursor.session_id = self._name(transcript, cursor)
                    if not (project := project_of(cursor)):
                        self._queue.withdraw([session])
                        self._queue.skip(transcript, "" if cursor.folder else cursor.folder_code)
                        return
                    seen, inherited = self._known_marks(cursor, is_whole)
                if isinstance(event, Injected):
                    self._keep_injected(session, event.text)
                if not isinstance(event, Turn) or (transcript.commits and commits.is_slight(event)):
                    continue
                marks = reading.fingerprint(event)
                present.add(own := marks[:SHORT_MARK])
                # The same "yes" at another time is a copy only within a fork's start.
                is_copy = not grew and marks.split()[-1][:SHORT_MARK] in inherited
                if own in seen or own in inherited or is_copy:
                    continue
                grew = True
                path = transcript.path if cursor.end is not None else event.path
                stored = dumped(replace(event, at=event.at or fallback, path=path))
                self._db.run("INSERT OR IGNORE INTO seen_turns VALUES (?, ?)", session, marks)
                self._db.run("INSERT INTO turns VALUES (NULL, ?, ?, ?)", session, marks, stored)
            if project:
                self._note_session(session, transcript, project, grew)
            elif cursor.is_named_by_file:
                cursor.session_id = self._name(transcript, cursor)
            moved_on = "UPDATE sessions SET path = ?, active_at = ? WHERE id = ?"
            self._db.run(moved_on, transcript.path, transcript.changed_at, cursor.session_id)
            if was_read and is_whole:
                self._drop_rewound(cursor.session_id, present)
            if transcript.messages is None:
                values = transcript.key, transcript.stamp, cursor.session_id, _saved(cursor)
                self._db.run(
                    "INSERT OR REPLACE INTO transcripts VALUES (?, ?, ?, ?, NULL, 0, 0)", *values
                )

    def _name(self, transcript: Transcript, cursor: Cursor) -> str:
        if cursor.is_named_by_file:
            holder = self._db.value("SELECT path FROM sessions WHERE id = ?", cursor.session_id)
            if holder and holder != transcript.path and os.path.exists(holder):
                return f"{cursor.session_id}-{digest(transcript.key, length=8)}"
        return cursor.session_id or digest(transcript.key)

    def _known_marks(self, cursor: Cursor, is_whole: bool) -> tuple[set[str], set[str]]:
        """Those of the session's own turns, and those of the turns that it may share with kin."""
        session, parent = cursor.session_id, cursor.forked_from
        for one, other in ((session, parent), (parent, session)) if parent else ():
            self._db.set_mark(f"kin {one}", json.dumps(sorted({*self._next_of_kin(one), other})))
        if self._again and session not in self._discarded:
            self._discarded.add(session)
            self._queue.discard(session)
        kin = self._kin(session) if is_whole else set()
        if self._again:
            kin &= self._discarded
        inherited = {mark for each in kin for mark in self._queue.seen(each)}
        return set(self._queue.seen(session)), inherited

    def _kin(self, session: str) -> set[str]:
        """Its forks, what it was forked from, and theirs. Any of them may be read first."""
        found, left = {session}, [session]
        if series := commits.series_of(session):  # A commit that is dated anew changes its month.
            months = commits.session_name("*", series)
            found.update(
                n for (n,) in self._db.rows("SELECT id FROM sessions WHERE id GLOB ?", months)
            )
        while left:
            left += (new := set(self._next_of_kin(left.pop())) - found)
            found |= new
        return found - {session}

    def _next_of_kin(self, session: str) -> list[str]:
        return list(json.loads(self._db.mark(f"kin {session}") or "[]"))

    def _drop_rewound(self, session: str, present: set[str]) -> None:
        """A file that is read whole can take back turns that still wait."""
        rows = self._db.rows(
            "SELECT seq, fingerprint FROM turns WHERE session = ?1 "
            "AND seq > (SELECT coalesce(round_end, 0) FROM sessions WHERE id = ?1)",
            session,
        )
        rewound = [(seq, marks) for seq, marks in rows if marks[:SHORT_MARK] not in present]
        if not rewound or len(self._cursors("session", session)) != 1:
            return
        for seq, marks in rewound:
            self._db.run("DELETE FROM turns WHERE seq = ?", seq)
            self._db.run(
                "DELETE FROM seen_turns WHERE session = ? AND fingerprint = ?", session, marks
            )
        for other in self._kin(session):  # The turns may live on there.
            self._db.run("DELETE FROM transcripts WHERE session = ?", other)

    def _follow_parts(self, session: str, project_of: Placing) -> None:
        """Where a rewind starts a new file, read the older ones again, as far as they count."""
        cursors = self._cursors("session", session)
        ends = _ends({key: cursor for key, cursor in cursors.items() if cursor.part})
        if all(cursors[key].end == end for key, end in ends.items()):
            return
        with self._db.transaction():
            self._queue.withdraw([session])
            for key, end in ends.items():
                for transcript in listing.at(key):
                    self._read(transcript, Cursor(end=end), project_of)

    def _cursors(self, column: str, value: str) -> dict[str, Cursor]:
        query = f"SELECT key, cursor FROM transcripts WHERE {column} = ? AND cursor IS NOT NULL"
        return {key: Cursor(**json.loads(saved)) for key, saved in self._db.rows(query, value)}

    def _keep_injected(self, session: str, text: str) -> None:
        self._db.run("INSERT OR IGNORE INTO injected VALUES (?, ?, ?)", session, digest(text), text)
        # The first are the start-up files; of the rest, the newest matter most.
        kept = self._db.rows("SELECT rowid FROM injected WHERE session = ? ORDER BY 1", session)
        self._db.run_many("DELETE FROM injected WHERE rowid = ?", kept[5:-_MOST_INJECTED])

    def _note_session(
        self, session: str, transcript: Transcript, project: Project, grew: bool
    ) -> None:
        self._db.run(
            """INSERT INTO sessions (id, path, project, root, active_at, queued_at)
               VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (id) DO UPDATE SET project = ?3,
               root = ?4, queued_at = coalesce(queued_at, ?6)""",
            *(session, transcript.path, project.key, str(project.root), transcript.changed_at),
            time.time() if grew else None,
        )


def _ends(cursors: dict[str, Cursor]) -> dict[str, int | None]:
    """How far each of a session's files counts, oldest first. Their names begin with the time."""
    by_age = sorted(cursors, key=os.path.basename)
    parts = {cursors[key].part: cursors[key] for key in by_age}
    bases = {each.base for each in parts.values()}
    part, end = next((name for name in reversed(parts) if name not in bases), ""), None
    live: dict[str, int | None] = {}
    while part in parts and part not in live:  # From the newest, back to the session's start.
        live[part] = end
        part, end = parts[part].base, parts[part].base_end
    order = {part: at for at, part in enumerate(live)}
    return {
        key: live.get(each.part, 0 if each.base in parts else each.end)
        for key, each in sorted(cursors.items(), key=lambda c: -order.get(c[1].part, len(order)))
    }


def _saved(cursor: Cursor) -> str:
    """Without what holds its default or is counted anew, since one is kept for every file."""
    counted_anew = replace(cursor, understood=0, unfamiliar=0, damaged_lines=0)
    kept = asdict(replace(counted_anew, agent="", branch="", opening=""))
    blank = asdict(Cursor())
    return json.dumps({k: v for k, v in kept.items() if v != blank[k]}, separators=(",", ":"))
