"""Edit a JSON settings file in place, so that its layout and comments survive."""

import json
import re
from dataclasses import dataclass
from typing import Any

from afterword.installers.plan import Draft

Keys = tuple[str | int, ...]

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*+"|(//[^\r\n]*|/\*.*?\*/)', re.DOTALL)
_NEXT = re.compile(r"[^\s,:]")
_DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class _Member:
    key: str | int
    start: int
    value: int
    end: int


class JsonText:
    """Removing what `put` added gives back the same bytes."""

    def __init__(self, draft: Draft, allows_comments: bool) -> None:
        self._draft, self._allows_comments = draft, allows_comments
        indented = re.search(r'(?m)^([ \t]+)"', draft.text)
        self._step = indented[1] if indented else "  "
        self._set(draft.text)

    def get(self, keys: Keys, kind: type) -> Any:
        """The object or list at these keys, which is empty if there is none."""
        value = self._value
        for depth, key in enumerate(keys, 1):
            wanted = kind if depth == len(keys) else dict
            value = value.get(key, wanted())
            if not isinstance(value, wanted):
                name = ".".join(map(str, keys[:depth]))
                shape = "a list" if wanted is list else "an object"
                raise self._draft.fault(f"`{name}` is not {shape}", "Correct it")
        return value

    def put(self, keys: Keys, value: object) -> None:
        """Set a value, making what leads to it. An index past a list's end appends."""
        if not self._draft.text.strip():
            self._set(self._written(_nested(keys, value), "") + self._draft.newline)
            return
        trail = self._trail(keys)
        if len(trail) > len(keys):
            last = trail[-1]
            is_inline = "\n" not in self._bare[trail[-2].value : trail[-2].end]
            written = self._written(value, None if is_inline else self._indent(last.start))
            self._splice((last.value, last.end, written))
        else:
            self._insert(trail[-1], keys[: len(trail)], _nested(keys[len(trail) :], value))

    def remove(self, keys: Keys) -> None:
        """Remove a value, and whatever that leaves empty and was not found empty."""
        *_, parent, member = self._trail(keys)
        text, members = self._draft.text, self._members(parent)
        start = len(text[: member.start].rstrip())
        if self._follows_line_comment(start) and text[member.end :].lstrip(" \t,")[0] not in "\r\n":
            start = member.start
        cuts = [(start, member.end, "")]
        if len(members) > 1:
            comma = self._bare.index(",", members[-2].end if member == members[-1] else member.end)
            cuts.append((comma, comma + 1, ""))
        elif not (text[parent.value + 1 : start] + text[member.end : parent.end - 1]).strip():
            found = self._draft.empties.pop(_name(keys[:-1]), None)
            if found is None and keys[:-1]:
                self.remove(keys[:-1])
                return
            if found is None and text.strip() == text[parent.value : parent.end]:
                self._set("")
                return
            cuts = [(parent.value, parent.end, found or "{}")]
        self._splice(*cuts)

    def _insert(self, parent: _Member, keys: Keys, value: object) -> None:
        text, newline, members = self._draft.text, self._draft.newline, self._members(parent)
        label = "" if isinstance(keys[-1], int) else f"{json.dumps(keys[-1])}: "
        at = len(text[: parent.end - 1].rstrip())
        outer = self._indent(parent.start)
        indent = self._indent(members[-1].start) if members else outer + self._step
        added = f"{newline}{indent}{label}{self._written(value, indent)}"
        if members:
            if "\n" not in text[parent.value : parent.end]:
                added = f" {label}{self._written(value, None)}"
            self._splice((members[-1].end, members[-1].end, ","), (at, at, added))
        elif text[parent.value + 1 : at]:  # It holds only comments.
            self._splice((at, at, added))
        else:
            self._draft.empties[_name(keys[:-1])] = text[parent.value : parent.end]
            self._splice((at, parent.end - 1, added + newline + outer))

    def _trail(self, keys: Keys) -> list[_Member]:
        """From the whole document down, as far as the keys exist."""
        start = self._bare.index("{")
        trail = [_Member("", start, start, self._bare.rindex("}") + 1)]
        for key in keys:
            if not (same := [each for each in self._members(trail[-1]) if each.key == key]):
                break
            trail.append(same[-1])  # Of a repeated key, the last counts.
        return trail

    def _members(self, parent: _Member) -> list[_Member]:
        members: list[_Member] = []
        end = parent.value + 1
        while (start := self._next(end)) < parent.end - 1:
            key, value = len(members), start
            if self._bare[parent.value] == "{":
                key, end = _DECODER.raw_decode(self._bare, start)
                value = self._next(end)
            end = _DECODER.raw_decode(self._bare, value)[1]
            members.append(_Member(key, start, value, end))
        return members

    def _next(self, at: int) -> int:
        found = _NEXT.search(self._bare, at)
        return found.start() if found else len(self._bare)

    def _follows_line_comment(self, at: int) -> bool:
        line = self._draft.text.rfind("\n", 0, at) + 1
        return "//" in self._draft.text[line + len(self._bare[line:at].rstrip()) : at]

    def _indent(self, at: int) -> str:
        line = self._draft.text[self._draft.text.rfind("\n", 0, at) + 1 : at]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _written(self, value: object, indent: str | None) -> str:
        text = json.dumps(value, ensure_ascii=False, indent=None if indent is None else self._step)
        return text.replace("\n", f"{self._draft.newline}{indent}")

    def _splice(self, *edits: tuple[int, int, str]) -> None:
        text = self._draft.text
        for start, end, new in reversed(sorted(edits, key=lambda edit: edit[0])):  # noqa: C413
            text = text[:start] + new + text[end:]  # Two insertions at one place keep their order.
        self._set(text)

    def _set(self, text: str) -> None:
        self._draft.text = self._bare = text
        if self._allows_comments:
            self._bare = _STRING_OR_COMMENT.sub(_blanked, text)
        try:
            self._value = json.loads(self._bare) if text.strip() else {}
        except json.JSONDecodeError as error:
            cause = f"not valid JSON at line {error.lineno}, column {error.colno} ({error.msg})"
            raise self._draft.fault(cause, "Correct it") from None
        except (RecursionError, ValueError):
            raise self._draft.fault("not usable as JSON", "Correct it") from None
        if not isinstance(self._value, dict):
            raise self._draft.fault("not a JSON object", "Correct it")


def _blanked(match: re.Match[str]) -> str:
    """Comments become spaces, so that positions stay the same."""
    return re.sub(r"[^\n]", " ", match[0]) if match[1] else match[0]


def _nested(keys: Keys, value: object) -> object:
    for key in reversed(keys):
        value = [value] if isinstance(key, int) else {key: value}
    return value


def _name(keys: Keys) -> str:
    return "/" + "/".join(map(str, keys))
