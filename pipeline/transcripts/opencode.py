"""Read opencode's exports, and the sessions in its database, of versions 1 and 2."""

import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from afterword.pipeline.text.dates import parse_time
from afterword.pipeline.text.loose_json import Json, as_dict, as_dicts, as_text, dict_in
from afterword.pipeline.transcripts import commands, harness, listing
from afterword.pipeline.transcripts.listing import Transcript
from afterword.pipeline.transcripts.streams import Member, document_members
from afterword.pipeline.transcripts.turns import (
    Cursor,
    Event,
    Injected,
    Ran,
    Reader,
    TranscriptError,
    Turn,
    as_name,
    text_parts,
)

NAME = "opencode"
_SQLITE_MAGIC = b"SQLite format 3\0"
# Each version's sessions and messages. An upgrade copies the old tables, and leaves them frozen.
_TABLES = (("session_v2", "session_message"), ("session", "message"))
_KNOWN_TABLES = frozenset(
    """session message part session_v2 session_message account account_state blob blob_ref
    control_account credential data_migration event event_sequence instruction_blob
    instruction_entry instruction_state job kv migration permission project project_directory
    schedule session_context_epoch session_inbox session_input session_share todo workspace
    worktree __drizzle_migrations""".split()
)
_SILENT_MESSAGES = frozenset(
    """idle synthetic system skill shell compaction agent-switched model-switched
    location-switched""".split()
)
_SILENT_PARTS = frozenset(
    "reasoning step-start step-finish patch snapshot file agent subtask compaction retry".split()
)
_BY_THE_PERSON = "The following tool was executed by the user"
# `opencode run` puts each argument that holds a space in quotation marks.
_ONE_ARGUMENT = re.compile(r'"((?:[^"\\]|\\.)*+)"(?=\n|\Z)', re.DOTALL)

_LineOf = Callable[[str], int | None]


def database() -> Path:
    return listing.agent_folder("XDG_DATA_HOME", "~/.local/share") / "opencode" / "opencode.db"


def transcripts() -> list[Transcript]:
    return in_database(path) if (path := database()).is_file() else []


def is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_SQLITE_MAGIC)) == _SQLITE_MAGIC


def in_database(path: Path) -> list[Transcript]:
    try:
        sessions = list_sessions(path).items()
        return [Transcript(str(path), at, str(at), name) for name, at in sessions]
    except TranscriptError:
        return listing.at(path)  # Reading it fails with the same message, which is then recorded.


def reader_for(clue: object) -> Reader | None:
    info = as_dict(clue.value) if isinstance(clue, Member) and clue.key == "info" else {}
    return read_export if str(info.get("id")).startswith("ses_") else None


def read_export(path: Path, cursor: Cursor) -> Iterator[Event]:
    def messages() -> Iterator[tuple[Json, _LineOf]]:
        undone_from = None
        for member in document_members(path):
            value = as_dict(member.value)
            if member.key == "info":
                undone_from = _read_header(value, cursor)
            elif member.key == "messages":
                message = as_dict(value.get("info")) | value
                if undone_from and message.get("id") == undone_from:
                    return
                yield message, member.line_of

    return _events(messages(), cursor)


def list_sessions(path: Path) -> dict[str, float]:
    """Each session's id, and when it last changed in epoch seconds."""
    changed: dict[str, float] = {}
    with _read_only(path) as db:
        for sessions, messages in _versions(db):
            query = f"SELECT session_id, max(time_created) FROM {messages} GROUP BY 1"
            latest = dict(map(tuple, db.execute(query)))
            for row in map(dict, db.execute(f"SELECT * FROM {sessions}")):
                if name := as_text(row.get("id")):
                    at = max(_seconds(row.get("time_updated")), _seconds(latest.get(name)))
                    changed[name] = max(at, changed.get(name, 0))
    return changed


def unknown_tables(path: Path) -> list[str]:
    """Those that hold anything."""
    with _read_only(path) as db:
        return _unknown_tables(db)


def read_session(path: Path, session_id: str, cursor: Cursor) -> Iterator[Event]:
    """A session that is in both versions' tables is read from the newer."""
    with _read_only(path) as db:
        for name in _unknown_tables(db):
            cursor.note_unknown("table", name)
        table, times, undone_from = "", {}, None
        for sessions, messages in reversed(_versions(db)):
            row = db.execute(f"SELECT * FROM {sessions} WHERE id = ?", [session_id]).fetchone()
            if row is None:
                continue
            undone_from = _read_header(header := dict(row), cursor)
            if found := _times(db, messages, session_id):
                table, times = messages, found
            if " (fork #" in as_text(header.get("title")) and times and not cursor.forked_from:
                cursor.forked_from = _first_with(db, messages, next(iter(times.values())))
        live = takewhile(lambda name: name != undone_from, times)
        stored = (_stored(db, table, name, cursor) for name in live)
        yield from _events(((message, lambda _: None) for message in stored), cursor)


def _times(db: sqlite3.Connection, table: str, session_id: str) -> dict[str, object]:
    """When each of the session's messages was made, by id and in order."""
    ties = "id" if table == "message" else "seq"
    query = f"SELECT id, time_created FROM {table} WHERE session_id = ? ORDER BY 2, {ties}"
    return dict(map(tuple, db.execute(query, [session_id])))


def _first_with(db: sqlite3.Connection, table: str, time_created: object) -> str:
    """Version 1 does not name a fork's parent, but the copies keep their times."""
    query = f"SELECT session_id FROM {table} WHERE time_created = ? ORDER BY id LIMIT 1"
    return as_name(next(iter(db.execute(query, [time_created]).fetchone() or ()), ""))


def _stored(db: sqlite3.Connection, table: str, name: str, cursor: Cursor) -> Json:
    row = dict(db.execute(f"SELECT * FROM {table} WHERE id = ?", [name]).fetchone() or {})
    cursor.damaged_lines += not (data := dict_in(row.get("data")))
    message = {"time": {"created": row.get("time_created")}, "type": row.get("type")} | data
    if table == "message":
        parts = db.execute("SELECT data FROM part WHERE message_id = ? ORDER BY id", [name])
        message["parts"] = [dict_in(part) for (part,) in parts]
    return message


def _seconds(milliseconds: object) -> float:
    return milliseconds / 1000 if isinstance(milliseconds, int) and 0 < milliseconds < 1e14 else 0


def _tables(db: sqlite3.Connection) -> set[str]:
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    return {name for (name,) in db.execute(query)}


def _unknown_tables(db: sqlite3.Connection) -> list[str]:
    names = (name for name in _tables(db) - _KNOWN_TABLES if re.fullmatch(r"\w+", name))
    return sorted(n for n in names if db.execute(f'SELECT 1 FROM "{n}" LIMIT 1').fetchone())


def _versions(db: sqlite3.Connection) -> list[tuple[str, str]]:
    """The newest first."""
    tables = _tables(db)
    if not (found := [pair for pair in _TABLES if tables.issuperset(pair)]):
        raise sqlite3.DatabaseError("it has no table of sessions that this version knows")
    return found


@contextmanager
def _read_only(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as db:
            db.row_factory = sqlite3.Row
            yield db
    except sqlite3.Error as error:
        raise TranscriptError(
            f"not an opencode database that afterword can read ({error}). "
            "Grade the output of `opencode export` instead."
        ) from error


def _read_header(info: Json, cursor: Cursor) -> object:
    """Returns the id of the first message that the person has undone, if any."""
    cursor.session_id = as_name(info.get("id"))
    cursor.folder = as_name(info.get("directory") or as_dict(info.get("location")).get("directory"))
    cursor.subagent = bool(info.get("parentID") or info.get("parent_id"))
    cursor.forked_from = as_name(info.get("fork_session_id")) or cursor.forked_from
    return dict_in(info.get("revert")).get("messageID")


def _events(messages: Iterable[tuple[Json, _LineOf]], cursor: Cursor) -> Iterator[Event]:
    """Version 1 logs the person's own command as the assistant's, after a notice."""
    is_persons = False
    for message, line_of in messages:
        for event in _message(message, line_of, cursor):
            yield replace(event, role="user") if is_persons and isinstance(event, Ran) else event
        is_persons = cursor.commands and text_parts(message.get("parts")) == [_BY_THE_PERSON]


def _message(message: Json, line_of: _LineOf, cursor: Cursor) -> Iterator[Event]:
    role = as_text(message.get("role") or message.get("type"))
    at = parse_time(as_dict(message.get("time")).get("created"))
    parts = as_dicts(message.get("parts") or message.get("content"))
    parts += [{"type": "text", "text": message["text"]}] if "text" in message else []
    if role == "shell" and cursor.commands:
        command = as_text(message.get("command"))
        yield from commands.ran(command, line_of(command), at, "user")
    if role in _SILENT_MESSAGES:
        return
    if role not in ("user", "assistant") or (role == "user" and not parts):
        cursor.unfamiliar += 1
        cursor.note_unknown("message", role)
        return
    cursor.understood += 1
    if message.get("summary") is True:  # A compaction summary; on user messages it is an object.
        return
    for part in parts:
        kind, text = as_text(part.get("type")), as_text(part.get("text"))
        if kind == "tool":
            tool, state = part.get("tool") or part.get("name"), as_dict(part.get("state"))
            output = "\n".join(text_parts(state.get("output") or state.get("content")))
            if cursor.commands and commands.is_shell(tool) and _has_run(state):
                command = as_text(commands.given_to(state.get("input")))
                yield from commands.ran(command, line_of(command), at)
            if tool == "question":
                yield from harness.said_in_tool_result(Turn("user", output, line_of(output), at))
            elif harness.fetches_standing_context(f"{tool} {state.get('input')}"):
                yield Injected(output)
        elif kind != "text":
            if kind not in _SILENT_PARTS:
                cursor.note_unknown("part", kind)
        elif part.get("synthetic") or part.get("ignored"):
            continue
        elif role == "user":
            yield from harness.said_by_user(Turn("user", _unquoted(text), line_of(text), at))
        else:
            yield Turn("assistant", text, line_of(text), at)


def _has_run(state: Json) -> bool:
    error = as_text(as_dict(state.get("error")).get("message") or state.get("error"))
    return state.get("status") != "pending" and not commands.was_refused(
        error.removeprefix("Error: ")
    )


def _unquoted(prompt: str) -> str:
    found = _ONE_ARGUMENT.match(prompt)
    return found[1].replace('\\"', '"') + prompt[found.end() :] if found else prompt
