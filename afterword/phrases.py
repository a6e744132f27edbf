"""Counts, paths, quotes and spans of time in words, for every front door."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

from afterword.terminal import dim

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from datetime import datetime

    from afterword.pipeline.blocks.kinds import Evidence
    from afterword.pipeline.jobs.excerpting import Waiting


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def short_path(path: object) -> str:
    whole = Path(str(path))
    for base, sign in ((Path.cwd(), ""), (Path.home(), "~")):
        if whole.is_relative_to(base) and base != base.parent and whole != base:
            return str(Path(sign, whole.relative_to(base)))
    return str(path)


def quote_lines(evidence: "Sequence[Evidence]") -> "Iterator[str]":
    for each in evidence:
        place = ", ".join(filter(None, [each.speaker, f"line {each.line}" if each.line else ""]))
        yield f"  > {each.quote} {dim(f'({place})') if place else ''}".rstrip()


def who(speaker: str, form: str) -> str:
    """Whose an excerpt is, as the person is told."""
    if form == "pasted":
        return "Pasted"
    return ("You" if speaker == "user" else "Agent") + " ran" * (form == "ran")


def waiting_notes(waiting: "Waiting") -> "Iterator[str]":
    if waiting.unread:
        yield "Past sessions have not been read yet. `afterword archive` makes them searchable."
    if waiting.unembedded:
        yield (
            f"Only keywords match in {counted(waiting.unembedded, 'excerpt')} so far. "
            "`afterword archive` or the next run embeds them."
        )
    if waiting.ungraded:
        yield (
            f"Memories of {counted(waiting.ungraded, 'session')} are still to come. "
            "`afterword status` says what they wait for."
        )


def span_from_now(moment: "datetime") -> str:
    seconds = abs(time.time() - moment.timestamp())
    for size, unit in ((86400, "day"), (3600, "hour"), (60, "minute")):
        if seconds >= size:
            return counted(round(seconds / size), unit)
    return "under a minute"
