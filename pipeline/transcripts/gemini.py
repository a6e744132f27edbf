"""Read Gemini CLI's sessions, as one document or as JSON lines."""

from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from itertools import takewhile
from pathlib import Path

from afterword.config.grading import GRADER_FOLDER
from afterword.pipeline.text.dates import parse_time
from afterword.pipeline.text.loose_json import Json, as_dict, as_dicts, as_text, dict_in
from afterword.pipeline.transcripts import commands, harness, listing
from afterword.pipeline.transcripts.listing import Transcript
from afterword.pipeline.transcripts.streams import Member, document_members, json_lines
from afterword.pipeline.transcripts.turns import (
    Cursor,
    Event,
    Injected,
    Ran,
    Reader,
    Turn,
    as_name,
    text_parts,
)

_AFTER_A_SUMMARY = "Got it. Thanks for the additional context!"
_ATTACHED = "--- Content from referenced files ---"
_ONE_MOMENT = timedelta(milliseconds=500)


def folder() -> Path:
    return listing.agent_folder("GEMINI_CLI_HOME", "~") / ".gemini"


def transcripts() -> list[Transcript]:
    """It saves the grader's sessions too, which are too many to open."""
    theirs = (each for each in (folder() / "tmp").glob("*") if each.name != GRADER_FOLDER)
    chats = (path for project in theirs for path in project.glob("chats/session-*.json*"))
    return [found for path in chats for found in listing.at(path)]


def reader_for(clue: object) -> Reader | None:
    if isinstance(clue, Member):
        return read_document if clue.key == "projectHash" else None
    return read_lines if {"sessionId", "projectHash"} <= as_dict(clue).keys() else None


def read_document(path: Path, cursor: Cursor) -> Iterator[Event]:
    cursor.folder = _project_folder(path)

    def messages() -> Iterator[list[Event]]:
        for member in document_members(path):
            if member.key == "messages":
                yield list(_message(as_dict(member.value), member.line_of, cursor))
            else:
                _read_header({member.key: member.value}, cursor)

    return _without_compressions(messages())


def read_lines(path: Path, cursor: Cursor) -> Iterator[Event]:
    """A later line can replace or discard earlier ones, so the whole file is read each time."""
    cursor.folder = _project_folder(path)
    messages: dict[str, list[Event]] = {}
    position = Cursor()

    def put(message: Json, line: int) -> None:
        key = as_text(message.get("id")) or f"line {line} {len(messages)}"
        messages[key] = list(_message(message, lambda _: line, cursor))
        for event in messages[key]:
            cursor.note_opening(event)

    for line, record in json_lines(path, position):
        update = as_dict(record.get("$set")) or record
        _read_header(update, cursor)
        if "$rewindTo" in record:
            while as_text(record["$rewindTo"]) in messages:
                messages.popitem()
        elif "messages" in update:
            listed = as_dicts(update["messages"])
            if not any(_AFTER_A_SUMMARY in text_parts(each.get("content")) for each in listed):
                messages.clear()  # What a compression replaces was said all the same.
            for message in listed:
                put(message, line)
        elif "type" in record:
            put(record, line)
        elif record and record.keys().isdisjoint(("$set", "$patch", "sessionId")):
            cursor.note_unknown("record", next(iter(record)))
    cursor.damaged_lines = position.damaged_lines
    yield from _without_compressions(messages.values())


def _without_compressions(messages: Iterable[list[Event]]) -> Iterator[Event]:
    """`/compress` logs its summary as the person's, a canned reply, and the last turns again."""
    held: list[Event] = []
    said_at = copied_at = None
    for events in messages:
        turn = next((event for event in events if isinstance(event, Turn | Ran)), None)
        if turn and turn.role == "assistant" and turn.text == _AFTER_A_SUMMARY:
            held, copied_at = [], turn.at if said_at and said_at != turn.at else None
        elif not (turn and turn.at and copied_at and abs(turn.at - copied_at) < _ONE_MOMENT):
            said_at = next((each.at for each in held if isinstance(each, Turn)), said_at)
            yield from held
            held = events
    yield from held


def _read_header(header: Json, cursor: Cursor) -> None:
    cursor.session_id = cursor.session_id or as_name(header.get("sessionId"))
    cursor.folder_code = cursor.folder_code or as_name(header.get("projectHash"))
    cursor.subagent |= header.get("kind") == "subagent"


def _message(message: Json, line_of: Callable[[str], int], cursor: Cursor) -> Iterator[Event]:
    kind, at = message.get("type"), parse_time(message.get("timestamp"))
    if kind not in ("user", "gemini") or "content" not in message:
        if kind not in ("info", "error", "warning"):
            cursor.unfamiliar += 1
            cursor.note_unknown("message", kind)
        return
    cursor.understood += 1
    if kind == "user":
        # For a slash command the content is the expanded prompt, not what was typed.
        texts = text_parts(message.get("displayContent") or message["content"])
        for text in takewhile(lambda text: text.strip() != _ATTACHED, texts):
            yield from harness.said_by_user(turn := Turn("user", text, line_of(text), at))
            yield from commands.typed_in(turn) if cursor.commands else ()
        return
    for text in filter(None, text_parts(message["content"])):
        yield Turn("assistant", text, line_of(text), at)
    for call in as_dicts(message.get("toolCalls")):
        is_shell = cursor.commands and commands.is_shell(call.get("name"))
        if is_shell and call.get("status") != "cancelled":
            command = as_text(commands.given_to(call.get("args")))
            yield from commands.ran(command, line_of(command), at)
        for result in as_dicts(call.get("result")):
            response = as_dict(as_dict(result.get("functionResponse")).get("response"))
            output = as_text(response.get("output"))
            if call.get("name") == "ask_user":
                yield from _answers(Turn("user", output, line_of(output), at), call)
            elif harness.fetches_standing_context(f"{call.get('name')} {call.get('args')}"):
                yield Injected(output)


def _answers(result: Turn, call: Json) -> Iterator[Turn]:
    questions = as_dicts(as_dict(call.get("args")).get("questions"))
    answers = as_dict(dict_in(result.text).get("answers"))
    for number, question in enumerate(questions):
        asked, offered = as_text(question.get("question")), harness.options_of([question])
        yield from harness.answered(result, asked, answers.get(str(number), ""), offered)


def _project_folder(path: Path) -> str:
    """The session does not store its folder; files around `tmp/<project>/chats` do."""
    chats = next((folder for folder in path.parents if folder.name == "chats"), None)
    if chats is None:
        return ""
    project = chats.parent
    if root := listing.text_beside(project / ".project_root").strip():
        return root
    registry = dict_in(listing.text_beside(project.parent.parent / "projects.json"))
    folders = as_dict(registry.get("projects"))
    return next((folder for folder, name in folders.items() if name == project.name), "")
