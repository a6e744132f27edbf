"""The table of transcript formats, and recognising one by a file's content."""

import json
import re
from collections.abc import Callable, Generator, Iterable
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from afterword.pipeline.text.decoding import tidied
from afterword.pipeline.text.loose_json import as_dict
from afterword.pipeline.transcripts import (
    aider,
    claude,
    codex,
    copilot,
    cursor_agent,
    gemini,
    opencode,
    pi,
    plain,
    specstory,
    streams,
)
from afterword.pipeline.transcripts.listing import Transcript
from afterword.pipeline.transcripts.turns import NotATranscriptError, Reader, TranscriptError

_DETECTION_LINES = 200
_ONE_DOCUMENT = re.compile(r'\[\s*\{|\{[^\S\n]*\n|\{[^\n]{0,2000}?"messages": ?\[\s*\{')


class Format(NamedTuple):
    agent: str
    reader_for: Callable[[object], Reader | None]
    """Is shown a file's opening text, its first JSON lines, then its document's `Member`s."""
    in_own_folder: Callable[[], list[Transcript]] | None = None
    in_project: Callable[[Path], Iterable[Transcript]] | None = None


FORMATS = (
    Format("Claude Code", claude.reader_for, claude.transcripts),
    Format("Codex", codex.reader_for, codex.transcripts),
    Format("Gemini CLI", gemini.reader_for, gemini.transcripts),
    Format(opencode.NAME, opencode.reader_for, opencode.transcripts),
    Format("Cursor", cursor_agent.reader_for, cursor_agent.transcripts),
    Format("Copilot CLI", copilot.reader_for, copilot.transcripts),
    Format("pi", pi.reader_for, pi.transcripts),
    Format("Aider", aider.reader_for, in_project=aider.in_project),
    Format("SpecStory", specstory.reader_for, in_project=specstory.in_project),
    Format(plain.NAME, plain.reader_for),
)


def recognise(path: Path) -> tuple[str, Reader]:
    """The file's agent, and its reader. Raises `TranscriptError`."""
    if opencode.is_database(path):
        opencode.list_sessions(path)  # Raises what discovery could not report.
    with streams.open_text(path) as file:
        head = file.read(1 << 16)
    if not (opening := tidied(head).lstrip()):
        raise NotATranscriptError("the file is empty. It is read again once it has content.")
    with closing(_clues(path, opening)) as clues:
        for clue in clues:
            for each in FORMATS:
                if reader := each.reader_for(clue):
                    return each.agent, reader
    is_binary = "\0" in head or head.count("\ufffd") > len(head) / 20
    cause = "the file is binary" if is_binary else "not a known transcript format"
    agents = ", ".join(each.agent for each in FORMATS if each.agent != plain.NAME)
    raise NotATranscriptError(
        f"{cause}. afterword reads transcripts of {agents}, "
        "any chat as JSON, with a role and a content for each message."
    )


def _clues(path: Path, opening: str) -> Generator[object, None, None]:
    yield opening
    if not _ONE_DOCUMENT.match(opening):  # Parsing its first line could mean parsing all of it.
        with streams.open_text(path) as file:
            for line, _, _ in islice(streams.record_lines(file, "\n"), _DETECTION_LINES):
                with suppress(ValueError, RecursionError):
                    yield as_dict(json.loads(line or "", strict=False))
    with suppress(TranscriptError):
        yield from streams.document_members(path)
