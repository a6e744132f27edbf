"""Read the event log of GitHub's Copilot CLI."""

import re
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
    Manner,
    Reader,
    Role,
    Turn,
    as_name,
)

# It has some 150 events, named by family.
_SILENT_FAMILIES = frozenset(
    """session assistant tool hook system permission subagent skill abort model mcp command
    user_input elicitation exit_plan_mode external_tool human_response""".split()
)
_WITH_A_BRANCH = ("session.start", "session.resume", "session.context_changed")
_AUTOPILOT = "isAutopilotContinuation"
_ANSWER = re.compile(r"User (?:responded|selected):\s*(.+)", re.DOTALL)


def transcripts() -> list[Transcript]:
    folder = listing.agent_folder("COPILOT_HOME", "~/.copilot") / "session-state"
    paths = (*folder.glob("*/events.jsonl"), *folder.glob("*.jsonl"))
    return [found for path in paths for found in listing.at(path)]


def reader_for(clue: object) -> Reader | None:
    record = as_dict(clue)
    return read if record.get("type") == "session.start" and "data" in record else None


def read(path: Path, cursor: Cursor) -> Iterator[Event]:
    branches = Branches(cursor)
    calls: dict[str, Json] = {}
    running: dict[str, list[Event]] = {}
    for line, record in json_lines(path, cursor):
        kind, data = as_text(record.get("type")), as_dict(record.get("data"))
        turn = Turn("user", as_text(data.get("content")), line, parse_time(record.get("timestamp")))
        if record.get("agentId") or data.get("parentToolCallId"):  # A subagent's.
            continue
        if kind in _WITH_A_BRANCH:
            cursor.branch = as_name((as_dict(data.get("context")) or data).get("branch"))
        if kind == "session.start" and not cursor.session_id:
            cursor.session_id = as_name(data.get("sessionId"))
            cursor.folder = as_name(as_dict(data.get("context")).get("cwd"))
        elif kind == "user.message":
            cursor.understood += 1
            branches.prompt(as_text(record.get("id")))
            by_person = data.get("source", "user") == "user" and not data.get(_AUTOPILOT)
            branches.add(harness.said_by_user(turn) if by_person else harness.only_context(turn))
        elif kind == "assistant.message":
            cursor.understood += 1
            manner: Manner = "commentary" if data.get("phase") == "commentary" else "plain"
            branches.add([Turn("assistant", turn.text, line, turn.at, manner)])
            calls = {as_text(c.get("toolCallId")): c for c in as_dicts(data.get("toolRequests"))}
            for name, call in calls.items() if cursor.commands else ():
                running[name] = branches.add(_ran(call.get("name"), call, turn, "assistant"))
        elif kind == "tool.user_requested" and cursor.commands:
            branches.add(_ran(data.get("toolName"), data, turn, "user"))
        elif kind == "tool.execution_complete":
            ran = running.pop(as_text(data.get("toolCallId")), [])
            if as_dict(data.get("error")).get("code") in ("rejected", "denied"):
                ran.clear()
            output = as_text(as_dict(data.get("result")).get("content"))
            branches.add(_result(calls.get(as_text(data.get("toolCallId")), {}), output, turn))
        elif kind == "session.snapshot_rewind":
            branches.rewind_to_before(as_text(data.get("upToEventId")))
        elif kind.partition(".")[0] not in _SILENT_FAMILIES:
            cursor.note_unknown("record", kind)
        if branches.is_full:
            yield from branches.release()
    yield from branches.release()


def _ran(tool: object, call: Json, at: Turn, role: Role) -> Iterator[Event]:
    if commands.is_shell(tool):
        yield from commands.ran(commands.given_to(call.get("arguments")), at.line, at.at, role)


def _result(call: Json, output: str, at: Turn) -> Iterator[Event]:
    given = as_dict(call.get("arguments"))
    if call.get("name") == "ask_user" and (answer := _ANSWER.match(output)):
        question = as_text(given.get("question") or given.get("message"))
        yield from harness.answered(at, question, answer[1])
    elif harness.fetches_standing_context(f"{call.get('name')} {given}"):
        yield Injected(output)
