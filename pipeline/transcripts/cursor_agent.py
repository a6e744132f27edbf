"""Read the transcripts that Cursor's agent writes, in the editor and on the command line."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from afterword.pipeline.text.dates import parse_time
from afterword.pipeline.text.loose_json import as_dict, as_dicts, as_text, dict_in
from afterword.pipeline.transcripts import commands, harness, listing
from afterword.pipeline.transcripts.listing import Transcript
from afterword.pipeline.transcripts.streams import json_lines
from afterword.pipeline.transcripts.turns import Cursor, Event, Reader, Turn, as_name, text_parts

_FOLDER = "agent-transcripts"
_TIME = re.compile(r"<timestamp>([^<(]{1,60})(?:\((UTC[^)<]{0,9})\))?</timestamp>")
# Reasoning follows the reply in the same text: blanked out, or under a heading such as this.
_REASONING = re.compile(
    r"^\[REDACTED\]\s*\Z|^\*\*[A-Z][a-z]+ing [^*\n]{1,80}\*\*\n\n(?=[^\n]{0,300}\bI\b)(?s:.*)",
    re.MULTILINE,
)


def transcripts() -> list[Transcript]:
    projects = listing.agent_folder("CURSOR_DATA_DIR", "~/.cursor") / "projects"
    folders = projects.glob(f"*/{_FOLDER}")
    return [found for folder in folders for found in listing.below(folder, (".jsonl",))]


def reader_for(clue: object) -> Reader | None:
    record = as_dict(clue)
    return read if "role" in record and "content" in as_dict(record.get("message")) else None


def read(path: Path, cursor: Cursor) -> Iterator[Event]:
    cursor.session_id = cursor.session_id or as_name(path.stem)
    cursor.subagent = path.parent.name == "subagents"
    if project := next((each.parent for each in path.parents if each.name == _FOLDER), None):
        cursor.folder, cursor.folder_code = cursor.folder or _workspace(project), project.name
    cursor.is_named_by_file = project is None
    at = None
    for line, record in json_lines(path, cursor):
        role = record.get("role")
        if role not in ("user", "assistant"):
            if record.get("type") != "turn_ended":
                cursor.note_unknown("record", role or record.get("type"))
            continue
        cursor.understood += 1
        content = as_dict(record.get("message")).get("content")
        for text in text_parts(content):
            if role == "user":
                at = _time_in(text) or at
                yield from harness.said_in_query(Turn("user", _TIME.sub("", text), line, at))
            else:
                yield Turn("assistant", _REASONING.sub("", text), line, at)
        for call in as_dicts(content) if cursor.commands else ():
            if commands.is_shell(call.get("name")):
                yield from commands.ran(commands.given_to(call.get("input")), line, at)


def slug(path: str) -> str:
    """The name that Cursor gives a workspace's folder."""
    return re.sub(r"[^A-Za-z0-9]+", "-", path).strip("-")


def _time_in(text: str) -> datetime | None:
    return parse_time(f"{found[1]} {found[2] or ''}") if (found := _TIME.search(text)) else None


def _workspace(project: Path) -> str:
    marker = dict_in(listing.text_beside(project / ".workspace-trusted"))
    if named := as_name(as_text(marker.get("workspacePath"))):
        return named
    found = {os.path.realpath(each) for each in _spelled(project.anchor, slug(project.name))}
    return found.pop() if len(found) == 1 else ""


def _spelled(folder: str, rest: str) -> Iterator[str]:
    """The folders below `folder` that `rest` may stand for. A dash may be any separator."""
    with suppress(OSError):
        for name in os.listdir(folder):
            if (short := slug(name)) and f"{rest}-".startswith(f"{short}-"):
                path = os.path.join(folder, name)
                if short != rest:
                    yield from _spelled(path, rest[len(short) + 1 :])
                elif os.path.isdir(path):
                    yield path
