"""Read the sessions of pi, whose records form a tree."""

import os
from collections.abc import Iterator
from pathlib import Path

from afterword.pipeline.text.dates import parse_time
from afterword.pipeline.text.loose_json import Json, as_dict, as_dicts, as_text
from afterword.pipeline.transcripts import commands, harness, listing
from afterword.pipeline.transcripts.branches import Branches
from afterword.pipeline.transcripts.listing import Transcript
from afterword.pipeline.transcripts.streams import json_lines
from afterword.pipeline.transcripts.turns import (
    Cursor,
    Event,
    Injected,
    Reader,
    Turn,
    as_name,
    text_parts,
)

_BOOKKEEPING = frozenset(
    """session model_change thinking_level_change compaction branch_summary custom custom_message
    label session_info""".split()
)
_SILENT_ROLES = frozenset(
    "system bashExecution custom hookMessage branchSummary compactionSummary".split()
)


def transcripts() -> list[Transcript]:
    usual = listing.agent_folder("PI_CODING_AGENT_DIR", "~/.pi/agent") / "sessions"
    folder = listing.agent_folder("PI_CODING_AGENT_SESSION_DIR", str(usual))
    return list(listing.below(folder, (".jsonl",)))


def reader_for(clue: object) -> Reader | None:
    record = as_dict(clue)
    return read if record.get("type") == "session" and {"id", "cwd"} <= record.keys() else None


def read(path: Path, cursor: Cursor) -> Iterator[Event]:
    branches = Branches(cursor)
    fetching: set[str] = set()
    is_at_start = not cursor.offset
    for line, record in json_lines(path, cursor):
        kind, message = as_text(record.get("type")), as_dict(record.get("message"))
        if kind == "session" and not cursor.session_id:
            cursor.session_id, cursor.folder = as_name(record.get("id")), as_name(record.get("cwd"))
            parent = os.path.basename(as_name(record.get("parentSession")))  # `<time>_<id>.jsonl`
            cursor.forked_from = parent.removesuffix(".jsonl").rpartition("_")[2]
        elif name := as_text(record.get("id")):
            if record.get("parentId", "") is None and not is_at_start:
                branches.rewind(line)  # All the way: there are fewer prompts than lines.
            is_at_start = False
            branches.link(name, as_text(record.get("parentId")), message.get("role") == "user")
        if kind == "message":
            turn = Turn("user", "", line, parse_time(record.get("timestamp")))
            branches.add(_message(message, turn, fetching, cursor))
        elif kind not in _BOOKKEEPING:
            cursor.note_unknown("record", kind)
        if branches.is_full:
            yield from branches.release()
    yield from branches.release()


def _message(message: Json, at: Turn, fetching: set[str], cursor: Cursor) -> Iterator[Event]:
    role, texts = as_text(message.get("role")), text_parts(message.get("content"))
    if role == "user":
        for text in texts:
            yield from harness.said_by_user(Turn("user", text, at.line, at.at))
    elif role == "assistant":
        yield from (Turn("assistant", text, at.line, at.at) for text in texts)
        for call in as_dicts(message.get("content")):
            if cursor.commands and commands.is_shell(call.get("name")):
                yield from commands.ran(commands.given_to(call.get("arguments")), at.line, at.at)
            if harness.fetches_standing_context(f"{call.get('name')} {call.get('arguments')}"):
                fetching.add(as_text(call.get("id")))
    elif role == "toolResult":
        yield from map(Injected, texts if as_text(message.get("toolCallId")) in fetching else [])
    elif role == "bashExecution" and cursor.commands:
        if not message.get("excludeFromContext"):  # With `!!` the person keeps it from the agent.
            yield from commands.ran(message.get("command"), at.line, at.at, "user")
    elif role not in _SILENT_ROLES:
        cursor.unfamiliar += 1
        cursor.note_unknown("message", role)
        return
    cursor.understood += 1
