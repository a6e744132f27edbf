"""The Markdown page of one archived session.

Each turn is a heading and a block quote, so nothing that was said can pass for a heading.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple, cast

from afterword.pipeline.markdown import frontmatter
from afterword.pipeline.text.dates import parse_time, timestamp
from afterword.pipeline.text.decoding import decode, tidied, whole_number
from afterword.pipeline.text.digests import digest
from afterword.pipeline.transcripts import commits
from afterword.pipeline.transcripts.turns import Role

Form = Literal["said", "answered", "pasted", "ran"]
"""`answered` is the reply to a question or a prompt for permission, and `ran` a shell command."""

FORGOTTEN = "[forgotten]"
"""Stands in for a sentence."""
COMMIT = "commit "

_HEADING = re.compile(r"(?m)^(#.*)$")
_TURN = re.compile(
    r"(?i)## (user|assistant) (said|answered|pasted|ran), ([^,]+)"
    r"(?:, line (\d+)|, commit (\w+))?\s*"
)
_QUOTE_MARK = re.compile(r"(?m)^> ?")
_MOST_LINES_OF_A_HEAD = 100
_TEXT_FIELDS = ("session_id", "transcript", "agent", "folder", "branch")


class Said(NamedTuple):
    speaker: Role
    form: Form
    text: str
    line: int | None
    """Where the turn stands in the original transcript."""
    at: datetime
    commit: str = ""


@dataclass(frozen=True, kw_only=True)
class Head:
    """What a page's front matter says. Several pages may have one `session_id`."""

    path: Path
    session_id: str
    transcript: str
    agent: str
    folder: str
    branch: str
    started: datetime
    ended: datetime
    subagent: bool = False

    @property
    def project(self) -> str:
        return self.path.parent.name

    @property
    def is_conversation(self) -> bool:
        """Whether the person held it, so that it tells where their work stood."""
        return not self.subagent and self.agent != commits.NAME

    def source_of(self, said: Said) -> str:
        """The agent, or for a commit its name."""
        return f"{COMMIT}{said.commit}" if said.commit else self.agent


def name_of(session: str, *identity: str) -> str:
    readable = "-".join(re.findall("[a-z0-9]+", session.lower()))[:36] or "session"
    return f"{readable}-{digest(session, *identity, length=10)}.md"


def excerpt_id(page: str, turn: int) -> str:
    return f"{page.removesuffix('.md')[-10:]}-{turn}"


def written(head: Head, said: Sequence[Said]) -> bytes:
    fields = {name: getattr(head, name) for name in _TEXT_FIELDS}
    fields |= {"started": timestamp(head.started), "ended": timestamp(head.ended)}
    lines = ["---", *(frontmatter.line(name, value) for name, value in fields.items() if value)]
    lines += [*["subagent: true"] * head.subagent, "---"]
    for each in said:
        place = f", line {each.line}" if each.line else ""
        place = f", commit {each.commit}" if each.commit else place
        heading = f"## {each.speaker} {each.form}, {timestamp(each.at)}{place}"
        lines += ["", heading, "", "> " + each.text.replace("\n", "\n> ")]
    return "\n".join([*lines, ""]).encode(errors="replace")


def head_of(path: Path, opening: bytes) -> Head:
    """Raises `ValueError`."""
    fields = frontmatter.read(tidied(decode(opening)).partition("\n## ")[0].split("\n"))
    started, ended = (parse_time(fields.get(name)) for name in ("started", "ended"))
    if not (started and ended and fields.get("session_id")):
        raise ValueError("its front matter lacks `session_id`, `started` or `ended`")
    texts = {name: str(fields.get(name, "")) for name in _TEXT_FIELDS}
    is_subagent = frontmatter.is_true(fields.get("subagent"))
    return Head(path=path, started=started, ended=ended, subagent=is_subagent, **texts)


def said_in(content: bytes) -> list[Said]:
    """Raises `ValueError`."""
    if "\0" in (text := decode(content)):
        raise ValueError("it is binary")
    lines = text.split("\n", _MOST_LINES_OF_A_HEAD)
    before, *pieces = _HEADING.split("\n".join(lines[frontmatter.length(lines) :]))
    if before.strip():
        raise ValueError("its first turn has no heading")
    said = []
    for heading, quote in zip(pieces[::2], pieces[1::2], strict=True):
        turn = _TURN.fullmatch(tidied(heading))
        if not (turn and (at := parse_time(turn[3]))):
            raise ValueError(f"`{heading[:60]}` does not name a speaker and a time")
        if body := _QUOTE_MARK.sub("", quote).strip():
            who, how = cast(Role, turn[1].lower()), cast(Form, turn[2].lower())
            said.append(Said(who, how, body, whole_number(turn[4] or ""), at, turn[5] or ""))
    return said
