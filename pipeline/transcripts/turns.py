"""What every reader gives: the turns of a session, and where it stopped reading."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal

from afterword.config.errors import AfterwordError
from afterword.pipeline.text.decoding import well_formed
from afterword.pipeline.text.digests import digest
from afterword.pipeline.text.loose_json import as_dicts, as_text

Role = Literal["user", "assistant"]
Manner = Literal["plain", "queued", "rejection", "answer", "commentary"]
Origin = Literal["typed", "chosen", "pasted", "unknown"]
"""How text came to stand in the person's name. Only the first two are their own words."""

_MOST_UNKNOWN_NAMES = 20


class TranscriptError(AfterwordError):
    """A transcript cannot be read."""


class NotATranscriptError(TranscriptError):
    """The file is in none of the formats."""


class StartOver(Exception):
    """What follows the cursor cannot be understood without what lies before it."""


@dataclass(frozen=True, slots=True)
class Turn:
    """Something that the person or the assistant said."""

    role: Role
    text: str
    line: int | None
    at: datetime | None = None
    manner: Manner = "plain"
    spans_lines: bool = False
    """Whether the text's lines are the file's lines, as in Markdown and unlike in JSON."""
    origin: Origin = "typed"
    """As the format marks the whole message. `origins.parts` looks inside it."""
    path: str = ""
    """Set if the session went on in another file than this turn's, or if the turn is a commit."""

    @property
    def is_foreign(self) -> bool:
        return self.origin in ("pasted", "unknown")


@dataclass(frozen=True, slots=True)
class Injected:
    """Standing context that the assistant was handed. Never graded; kept to recognise echoes."""

    text: str


@dataclass(frozen=True, slots=True)
class Ran:
    """A shell command that was run, by the assistant or by the person. Never its output."""

    text: str
    line: int | None
    at: datetime | None = None
    role: Role = "assistant"


Event = Turn | Injected | Ran


@dataclass(slots=True)
class Cursor:
    """How far an append-only file has been read, and what its skipped start had said."""

    offset: int = 0
    line: int = 0
    seal: str = ""
    """A digest of the bytes at the start and before the offset. A rewrite changes it."""
    session_id: str = ""
    folder: str = ""
    folder_code: str = ""
    """A hash or a slug, where that is all that the format keeps of the folder."""
    remote: str = ""
    is_named_by_file: bool = False
    """Whether the session's id is the file's stem, which another file may have too."""
    forked_from: str = ""
    tip: str = ""
    """The id of the last record, where records name their parents."""
    part: str = ""
    """This file's name among those of a session that starts a new one at each rewind."""
    base: str = ""
    """The part that this one continues, from that part's offset `base_end`."""
    base_end: int = 0
    end: int | None = None
    """The offset from which this file was abandoned."""
    subagent: bool = False
    by_grader: bool = False
    """Whether the session is afterword's own question to an agent, and never to be graded."""
    understood: int = 0
    """Messages of a known shape, spoken or not. None at all means that the format has changed."""
    unfamiliar: int = 0
    unknown: list[str] = field(default_factory=list)
    """The kinds of record and envelope that were not understood."""
    damaged_lines: int = 0
    skipped_characters: int = 0
    """From the middle of turns that are too long."""
    withholding: str = ""
    """A `withholding.Withholding`: whether what comes next is left out. Never any of the words."""
    commands: bool = False
    """Whether this reading asks for `Ran`."""
    agent: str = ""
    branch: str = ""
    """The git branch that was last recorded."""
    opening: str = ""
    """Names the first turn, whether it was private or later taken back."""

    def note_opening(self, event: Event) -> None:
        if not self.opening and isinstance(event, Turn) and (words := event.text.split()):
            # A time with no zone is read as local, and zones differ by quarters of an hour.
            moment = event.at and event.at.timestamp() % 900
            self.opening = digest(event.role, moment, *words, length=8)

    def note_unknown(self, what: str, name: object) -> None:
        is_name = isinstance(name, str) and re.fullmatch(r"[\w$.:<>-]{1,50}", name, re.ASCII)
        named = f"{what} {name if is_name else 'with no name'}"
        if named not in self.unknown and len(self.unknown) < _MOST_UNKNOWN_NAMES:
            self.unknown = [*self.unknown, named]


Reader = Callable[[Path, Cursor], Iterator[Event]]


def as_name(value: object) -> str:
    """A session's id or folder, which goes into paths and the database."""
    return well_formed(as_text(value))


def text_parts(content: object) -> list[str]:
    """The texts of a message whose content is a string or a list of `{text}` parts."""
    if isinstance(content, str):
        return [content]
    return [
        part["text"]
        for part in as_dicts(content)
        if isinstance(part.get("text"), str) and not part.get("thought")
    ]
