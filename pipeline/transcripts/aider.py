"""Read Aider's chat history, in which every run is appended to one Markdown file."""

import hashlib
import re
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from afterword.pipeline.markdown.blanking import blanked
from afterword.pipeline.text.dates import parse_time
from afterword.pipeline.text.loose_json import as_text
from afterword.pipeline.transcripts import commands, listing
from afterword.pipeline.transcripts.listing import Transcript
from afterword.pipeline.transcripts.streams import text_lines
from afterword.pipeline.transcripts.turns import Cursor, Event, Reader, Turn

_HEADER = re.compile(r"# aider chat started at (.*)", re.IGNORECASE)
_PROSE_COMMAND = re.compile(r"\s*/(ask|code|architect|context)\b")
_SHELL_COMMAND = re.compile(r"\s*(?:!|/(?:run|test)\s|/(?=git\s))")
_RUNNING = "> Running "
_EDIT = re.compile(
    r"^(\S+\n)?(```++|<source>).*\n(\S+\n)?<{5,9} SEARCH(?s:.*?)"
    r"(^>{5,9} REPLACE.*\n?(```+|</source>)|\Z)"
    r"|^<{5,9} SEARCH(?s:.*?)(^>{5,9} REPLACE|\Z)"
    r"|<(thinking-content-\w+)>(?s:.*?)(</\7>|\Z)",
    re.MULTILINE,
)


class _Line(NamedTuple):
    speaker: str
    run_started: datetime | None
    number: int
    text: str


def in_project(root: Path) -> list[Transcript]:
    return listing.at(root / ".aider.chat.history.md")


def reader_for(clue: object) -> Reader | None:
    return read if _HEADER.match(as_text(clue)) else None


def read(path: Path, cursor: Cursor) -> Iterator[Event]:
    cursor.folder = str(path.parent)
    for (speaker, at), group in groupby(_attributed_lines(path), lambda line: line[:2]):
        lines = list(group)
        text, first = "\n".join(line.text for line in lines), lines[0].number
        cursor.understood += 1
        if speaker == "user":
            # Nothing names the session, so its start and its first words do.
            opening = hashlib.sha256(f"{at} {text}".encode()).hexdigest()
            cursor.session_id = cursor.session_id or f"aider-{opening[:16]}"
            if command := _PROSE_COMMAND.match(text):
                yield Turn("user", text[command.end() :], first, at, spans_lines=True)
            elif cursor.commands and (command := _SHELL_COMMAND.match(text)):
                yield from commands.ran(text[command.end() :], first, at, "user")
            elif not re.match(r"\s*(/[a-z][\w-]*(\s|$)|!|<blank>)", text):
                yield Turn("user", text, first, at, spans_lines=True)
        elif speaker == "assistant":
            prose = _EDIT.sub(lambda edit: blanked(edit[0]), text)
            yield Turn("assistant", prose, first, at, spans_lines=True)
        elif cursor.commands:
            for line in lines:
                if line.text.startswith(_RUNNING):
                    yield from commands.ran(line.text.removeprefix(_RUNNING), line.number, at)


def _attributed_lines(path: Path) -> Iterator[_Line]:
    # Aider ends its own lines and the person's with two spaces, which tells them from an
    # assistant's heading or quotation, unless an editor has trimmed them all.
    padded = any(re.match(r"(####|>) .*  $", line) for _, line in text_lines(path))
    started, speaker = None, "harness"
    for number, line in text_lines(path):
        marked = line.endswith("  ") or not padded
        if header := _HEADER.match(line):
            started, speaker = parse_time(header[1]), "harness"
        elif marked and re.match(r"####( |$)", line):
            speaker, line = "user", line[5:].rstrip()
        elif re.match(r">( |$)", line) and (marked or speaker == "harness"):
            speaker = "harness"
        elif line.strip():
            speaker = "assistant"
        elif speaker == "user":
            speaker = "harness"
        yield _Line(speaker, started, number, line)
