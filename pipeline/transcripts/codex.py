"""Read Codex's rollout files, plain or compressed."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from afterword.pipeline.storage.git import normalise_remote
from afterword.pipeline.text.dates import parse_time
from afterword.pipeline.text.loose_json import Json, as_dict, as_dicts, as_list, as_text, dict_in
from afterword.pipeline.transcripts import commands, harness, listing
from afterword.pipeline.transcripts.branches import Branches
from afterword.pipeline.transcripts.listing import Transcript
from afterword.pipeline.transcripts.streams import json_lines
from afterword.pipeline.transcripts.turns import (
    Cursor,
    Event,
    Injected,
    Manner,
    Reader,
    StartOver,
    Turn,
    as_name,
    text_parts,
)

_BOOKKEEPING = ("session_meta", "event_msg", "turn_context", "token_usage_record", "world_state")
_SILENT_ITEMS = ("reasoning", "additional_tools", "compaction", "ghost_snapshot")
_NOTE = "user_note:"
# In code mode the model writes JavaScript, which calls the shell. Only a literal can be known.
_SCRIPTED = re.compile(
    r"""tools\.(?:exec_command|shell_command|shell)\(\s*\{[^{}]{0,300}?\b(?:cmd|command)["']?\s*:"""
    r"""\s*("(?:[^"\\]|\\.)*+"|'[^'\\]*+'|`[^`\\]*+`)(?=\s*[,}])"""
)


def folder() -> Path:
    return listing.agent_folder("CODEX_HOME", "~/.codex")


def transcripts() -> list[Transcript]:
    folders = (folder() / name for name in ("sessions", "archived_sessions"))
    return [found for each in folders for found in listing.below(each, listing.LOG_SUFFIXES)]


def reader_for(clue: object) -> Reader | None:
    record = as_dict(clue)
    return read if record.get("type") == "session_meta" and "payload" in record else None


def read(path: Path, cursor: Cursor) -> Iterator[Event]:
    branches, calls = Branches(cursor), _Calls(is_resumed=bool(cursor.offset))
    last_said: list[Event] = []
    running: dict[str, list[Event]] = {}
    for line, record in json_lines(path, cursor):
        kind, payload = record.get("type"), as_dict(record.get("payload"))
        item = as_text(payload.get("type"))
        if kind == "session_meta" and not cursor.session_id:
            _read_header(payload, path, cursor)
        elif kind == "response_item" and item == "message":
            said = list(_message(record, line, cursor))
            if payload.get("role") == "user" and _opens_a_turn(payload, said):
                branches.prompt()
            last_said = branches.add(said) or last_said
            if cursor.commands and not said and payload.get("role") == "user":
                branches.add(_typed(record, line))
        elif kind == "response_item":
            if item.endswith(("_call", "_output")):
                branches.add(calls.take(record, line))
                if cursor.commands:
                    _follow_commands(record, line, branches, running)
            elif item not in _SILENT_ITEMS:
                cursor.note_unknown("item", item)
        elif kind == "compacted":  # Its summary is logged first, like any reply.
            summary = as_text(payload.get("message")).strip()
            last_said[:] = [event for event in last_said if not _is_summary(event, summary)]
        elif item == "thread_rolled_back":
            turns = payload.get("num_turns")
            branches.rewind(turns if isinstance(turns, int) else 0)
        elif item in ("user_message", "agent_message"):  # They repeat the prose, or omit it.
            cursor.unfamiliar += not cursor.understood
        elif kind not in _BOOKKEEPING:
            cursor.note_unknown("record", kind)
        if branches.is_full:
            yield from branches.release()
    yield from branches.release()


def _read_header(header: Json, path: Path, cursor: Cursor) -> None:
    cursor.session_id = cursor.part = as_name(header.get("id"))
    cursor.folder = as_name(header.get("cwd"))
    # Normalising also drops any token in the address, before the cursor is stored.
    cursor.remote = normalise_remote(as_text(as_dict(header.get("git")).get("repository_url")))
    cursor.branch = as_name(as_dict(header.get("git")).get("branch"))
    cursor.subagent = "subagent" in as_dict(header.get("source"))
    cursor.forked_from = as_name(header.get("forked_from_id"))
    base = as_dict(header.get("history_base"))
    if isinstance(end := base.get("end_byte_offset"), int):
        cursor.base, cursor.base_end = as_name(base.get("thread_id")) or cursor.session_id, end
        stem = path.name.partition(".")[0]
        if not cursor.forked_from or "_" in stem:  # A rewind's file is `…<session>_<part>`.
            cursor.part = stem.rpartition("_")[2]


def _message(record: Json, line: int, cursor: Cursor) -> Iterator[Event]:
    item = record["payload"]
    role, content = item.get("role"), item.get("content")
    is_known = bool(text_parts(content)) and role in ("user", "assistant", "developer", "system")
    cursor.understood += is_known
    cursor.unfamiliar += not is_known
    if as_dict(record.get("metadata")).get("compaction_output"):
        return
    at = parse_time(record.get("timestamp"))
    manner: Manner = "commentary" if item.get("phase") == "commentary" else "plain"
    for text, kind in _marked_texts(item):
        if role == "assistant":
            yield Turn("assistant", text, line, at, manner)
        elif role != "user":
            yield from [Injected(text)] * ("afterword" in text)  # Hooks speak as the developer.
        elif kind in ("user.text", "user.goal", "unknown"):
            yield from harness.said_by_user(Turn("user", text, line, at))
        elif kind.startswith("user."):
            yield from harness.said_by_user(Turn("user", text, line, at, origin="unknown"))
        else:
            yield from harness.only_context(Turn("user", text, line, at))


def _typed(record: Json, line: int) -> Iterator[Event]:
    for text in text_parts(record["payload"].get("content")):
        yield from commands.typed_in(Turn("user", text, line, parse_time(record.get("timestamp"))))


def _follow_commands(
    record: Json, line: int, branches: Branches, running: dict[str, list[Event]]
) -> None:
    item = record["payload"]
    call = as_text(item.get("call_id"))
    if given := _commands_of(item):
        at = parse_time(record.get("timestamp"))
        running[call] = branches.add(ran for each in given for ran in commands.ran(each, line, at))
    elif call in running:
        ran = running.pop(call)
        if any(map(commands.was_refused, text_parts(item.get("output")))):
            ran.clear()


def _commands_of(item: Json) -> list[object]:
    if item["type"] == "local_shell_call":
        return [commands.given_to(item.get("action"))]
    if item.get("name") == "exec":
        literals = _SCRIPTED.findall(as_text(item.get("input")))
        return [dict_in(f'{{"": {each}}}').get("", each[1:-1]) for each in literals]
    return [commands.given_to(item.get("arguments"))] if commands.is_shell(item.get("name")) else []


def _marked_texts(item: Json) -> Iterator[tuple[str, str]]:
    """Each text of a message with its kind, which older versions do not give."""
    marks = as_dict(item.get("internal_chat_message_metadata_passthrough"))
    kinds = as_list(marks.get("content_item_kinds"))
    content = item.get("content")
    for at, part in enumerate(content if isinstance(content, list) else [{"text": content}]):
        for text in text_parts([part]):
            yield text, as_text(kinds[min(at, len(kinds) - 1)]) if kinds else "unknown"


def _opens_a_turn(item: Json, said: list[Event]) -> bool:
    """As a rollback counts them: a prompt that the harness worded is one, and context is none."""
    texts = (text.lstrip() for text in text_parts(item.get("content")))
    is_context = all(text.startswith(("<", "# AGENTS.md")) for text in texts)
    return not is_context or any(isinstance(event, Turn) for event in said)


def _is_summary(event: Event, summary: str) -> bool:
    is_reply = isinstance(event, Turn) and event.role == "assistant"
    return is_reply and summary.endswith(event.text.strip())


class _Calls:
    """The tool calls whose output matters: recalled text, and the person's answers."""

    def __init__(self, is_resumed: bool) -> None:
        self._is_resumed = is_resumed
        self._fetching: set[str] = set()
        self._questions: dict[str, list[Json]] = {}

    def take(self, record: Json, line: int) -> Iterator[Event]:
        item = record["payload"]
        call, given = as_text(item.get("call_id")), item.get("arguments") or item.get("input")
        if item.get("name") == "request_user_input":
            self._questions[call] = as_dicts(dict_in(given).get("questions"))
        elif item["type"].endswith("_call"):
            if harness.fetches_standing_context(f"{item.get('name')} {given}"):
                self._fetching.add(call)
        elif call in self._fetching:
            yield from map(Injected, text_parts(item.get("output")))
        elif call in self._questions:
            at = Turn("user", "", line, parse_time(record.get("timestamp")))
            answers = as_dict(dict_in("".join(text_parts(item.get("output")))).get("answers"))
            for question in self._questions.pop(call):
                yield from _answer(at, question, as_dict(answers.get(as_text(question.get("id")))))
        elif self._is_resumed and as_text(item.get("output")).startswith('{"answers"'):
            raise StartOver


def _answer(at: Turn, question: Json, answer: Json) -> Iterator[Turn]:
    given = list(map(str, as_list(answer.get("answers"))))
    notes = [text.removeprefix(_NOTE).strip() for text in given if text.startswith(_NOTE)]
    picks = [text for text in given if not text.startswith(_NOTE)]
    asked, offered = as_text(question.get("question")), harness.options_of([question])
    if not picks:
        picks, notes = notes, []
    yield from harness.answered(at, asked, picks, offered)
    yield from (replace(at, text=note, manner="answer") for note in notes)
