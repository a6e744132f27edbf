"""Hold any text in a code fence that it cannot close, and find a fence that is left open."""

import re
from collections.abc import Sequence

from afterword.pipeline.markdown import sections

_OPENING = re.compile(r" {0,3}(`{3,}|~{3,})")


def fenced(text: str) -> list[str]:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return [fence, *(text.split("\n") if text else []), fence]


def unfenced(lines: Sequence[str]) -> str:
    """What the fence that opens these lines holds. Without one, the lines themselves."""
    first = next((at for at, line in enumerate(lines) if line.strip()), 0)
    if not lines or not (opening := _OPENING.match(lines[first])):
        return "\n".join(lines).strip()
    closing = re.compile(rf" {{0,3}}{opening[1]}{opening[1][0]}*\s*")
    inside = range(first + 1, len(lines))
    stop = next((at for at in inside if closing.fullmatch(lines[at])), len(lines))
    return "\n".join(lines[first + 1 : stop])


def left_open(lines: Sequence[str]) -> int | None:
    """The line from which a code fence runs to the end of the file."""
    last = max(sections.outside_fences([*lines, ""], 0, len(lines) + 1), default=-1)
    return None if last == len(lines) else last + 1
