"""`Name: value` lines, with or without a bullet, and with the colon inside or outside bold."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from afterword.pipeline.markdown import escaping
from afterword.pipeline.markdown.document import Document
from afterword.pipeline.markdown.sections import outside_fences

_FIELD = re.compile(
    r"\s*+(?:[-*+]\s++)?"
    r"(?:\*\*(?P<bold>[^*:]{1,80})(?::\*\*|\*\*:)|(?P<plain>[^\W\d_][\w /'-]{0,79}):(?=\s|$))\s*+"
)
_NOTHING = {"", "-", "none", "[none]", "none yet", "n/a"}


@dataclass(frozen=True)
class Field:
    name: str
    value: str
    """Unescaped."""
    at: int
    opening: str
    """The line up to its value, as it is written."""


def parse(line: str, at: int = 0) -> Field | None:
    if not (found := _FIELD.match(line)):
        return None
    name = (found["bold"] or found["plain"]).strip()
    return Field(name, escaping.unescape(line[found.end() :].strip()), at, found[0])


def within(lines: Sequence[str], start: int, stop: int) -> list[Field]:
    return [field for at in outside_fences(lines, start, stop) if (field := parse(lines[at], at))]


def find(lines: Sequence[str], start: int, stop: int, name: str) -> Field | None:
    wanted = name.casefold()
    return next((f for f in within(lines, start, stop) if f.name.casefold() == wanted), None)


def read(lines: Sequence[str], start: int, stop: int) -> dict[str, str]:
    """By name in lower case. The first of a name counts, and a placeholder reads as empty."""
    return {
        field.name.casefold(): "" if is_nothing(field.value) else field.value
        for field in reversed(within(lines, start, stop))
    }


def is_nothing(text: str) -> bool:
    return text.strip().rstrip(".").casefold() in _NOTHING


def line(shape: str, name: str, value: str) -> str:
    """`shape` is the opening with `{}` for the name, such as `- **{}**:`."""
    return f"{shape.format(name)} {escaping.inline(value)}".rstrip()


def put(document: Document, start: int, stop: int, name: str, value: str, shape: str) -> None:
    """Change a field as it is written, or add it in `shape` after the stretch's last field."""
    if old := find(document.lines, start, stop, name):
        if old.value != value:
            changed = f"{old.opening.rstrip()} {escaping.inline(value)}".rstrip()
            document.replace(old.at, old.at + 1, [changed])
        return
    others = within(document.lines, start, stop)
    at = others[-1].at + 1 if others else document.text_end(start, stop)
    document.insert(at, [line(shape, name, value)])
