"""List items, each with the indented lines that belong to it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from afterword.pipeline.markdown.sections import outside_fences

_MARKER = re.compile(r"( {0,3})(?:[-*+]|\d{1,9}[.)])(?:[ \t\xa0]++|$)")


@dataclass(frozen=True)
class Item:
    text: str
    """The first line after its marker, as it is written."""
    start: int
    stop: int


def items(lines: Sequence[str], start: int, stop: int) -> list[Item]:
    """The outermost items of a stretch."""
    found: list[Item] = []
    for at in outside_fences(lines, start, stop):
        if (not found or at >= found[-1].stop) and (marker := _MARKER.match(lines[at])):
            end = _end(lines, at, stop, len(marker[1]))
            found.append(Item(lines[at][marker.end() :].rstrip(), at, end))
    return found


def _end(lines: Sequence[str], start: int, stop: int, indent: int) -> int:
    end = start + 1
    for at in range(end, stop):
        if lines[at].strip():
            if not lines[at].startswith((" " * (indent + 2), "\t")):
                break
            end = at + 1
    return end
