"""Read any program's chat: messages of a role and a content, in a file or handed in."""

import json
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import get_args

from afterword.config.errors import InputError
from afterword.pipeline.text.dates import parse_time
from afterword.pipeline.text.digests import digest
from afterword.pipeline.text.loose_json import Json, as_dict, as_text
from afterword.pipeline.transcripts import harness
from afterword.pipeline.transcripts.listing import Transcript
from afterword.pipeline.transcripts.streams import Member, document_members, json_lines
from afterword.pipeline.transcripts.turns import (
    Cursor,
    Event,
    Manner,
    Reader,
    Turn,
    as_name,
    text_parts,
)

NAME = "chat"
_SILENT_ROLES = ("system", "developer", "tool", "function")
_MANNERS: dict[str, Manner] = {manner: manner for manner in get_args(Manner)}


def reader_for(clue: object) -> Reader | None:
    if isinstance(clue, Member):
        return read_document if clue.key == "messages" and _is_message(clue.value) else None
    return read_lines if _is_message(clue) else None


def read_lines(path: Path, cursor: Cursor) -> Iterator[Event]:
    _name_by_file(path, cursor)
    for line, record in json_lines(path, cursor):
        yield from _message(_keyed(record), line, cursor)


def read_document(path: Path, cursor: Cursor) -> Iterator[Event]:
    _name_by_file(path, cursor)
    for member in document_members(path):
        if member.key == "messages":
            texts = text_parts((message := _keyed(member.value)).get("content"))
            yield from _message(message, member.line_of(texts[0] if texts else ""), cursor)
        elif member.key == "cwd":
            cursor.folder = cursor.folder or as_name(member.value)


def handed_in(messages: Iterable[Mapping[str, object]], project: str) -> Transcript:
    """It is named by its project and opening, so that a chat which grows is one session."""
    listed = [_keyed(dict(each)) if isinstance(each, Mapping) else {} for each in messages]
    for number, message in enumerate(listed, 1):
        if not isinstance(message.get("role"), str):
            raise InputError(f'message {number}: it has no role. Give a "role" and a "content".')
    opening = next((each for each in listed if each["role"].lower() == "user"), {})
    name = f"chat-{digest(project, json.dumps(opening, default=str))}"
    return Transcript(name, time.time(), "", messages=listed)


def read_messages(transcript: Transcript, cursor: Cursor) -> Iterator[Event]:
    """A turn's line is its message's number."""
    cursor.session_id = transcript.path
    for number, message in enumerate(transcript.messages or (), 1):
        yield from _message(message, number, cursor)


def _keyed(value: object) -> Json:
    return {str(key).lower(): field for key, field in as_dict(value).items()}


def _is_message(value: object) -> bool:
    return {"role", "content"} <= _keyed(value).keys()


def _name_by_file(path: Path, cursor: Cursor) -> None:
    cursor.session_id = cursor.session_id or as_name(Path(path.name.removesuffix(".zst")).stem)
    cursor.is_named_by_file = True


def _message(message: Json, line: int, cursor: Cursor) -> Iterator[Event]:
    role = as_text(message.get("role")).strip().lower()
    cursor.folder = cursor.folder or as_name(message.get("cwd"))
    cursor.understood += 1
    if role not in ("user", "assistant"):
        if role not in _SILENT_ROLES:
            cursor.note_unknown("role", role)
        return
    manner = _MANNERS.get(as_text(message.get("manner")).lower(), "plain")
    for text in text_parts(message.get("content")):
        turn = Turn("assistant", text, line, parse_time(message.get("timestamp")), manner)
        yield from harness.said_by_user(replace(turn, role="user")) if role == "user" else [turn]
