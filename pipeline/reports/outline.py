"""Cut a Markdown report into a tree of items, any of which may turn out to be a finding."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal

from afterword.config.limits import DEEPEST_NESTING
from afterword.pipeline.markdown import damage, sections
from afterword.pipeline.markdown.tables import cells
from afterword.pipeline.reports import vocabulary

Form = Literal["heading", "lead", "bullet", "row", "paragraph"]

_BOLD_LEAD = re.compile(r"[^\w*`\[]{0,4}(?:~~)?\*\*(.+?)\*\*", re.DOTALL)
_MARKER = re.compile(r"\s*(?:[-*+•]|\d+[.)])\s+")
_LABEL = re.compile(
    r"[^\w`\[]{0,6}([^\W\d_][^\d:：`*\n.,]{0,30}?)[*_]{0,2} ?(?:[:：]|\.\*\*)[*_]{0,2}"
)
_NEXT_FIELD = re.compile(
    r"\n|\s[|·•]\s|\s{2,}|(?<=[\w.)]) (?=\*\*[\w ]{2,24}(?::\*\*|\*\*:))|[.;,] (?=\w+: )"
)
_TAG = re.compile(r"\s*(?:\[([^\]]{2,20})\](?!\()|([\w -]{2,20}?)(?::| [-–—] ))")
_NUMBERED = re.compile(r"\W{0,6}(?:[^\W\d]{1,12}[ -]?#?)?\d")


class Level(IntEnum):
    """After the six of headings. An item holds those of a higher level that follow it."""

    GROUP = 7
    TITLE = 8
    LEAD = 9
    OPENING = 10
    LEAF = 11


class NestingError(Exception):
    """The parser would silently skip what lies deeper, and all that follows it."""

    def __init__(self, line: int) -> None:
        self.line = line


@dataclass(eq=False)
class Item:
    form: Form
    text: str
    """A heading's words, or the first paragraph."""
    start: int
    stop: int
    level: int = Level.LEAF
    parent: "Item | None" = None
    children: list["Item"] = field(default_factory=list)
    cells: list[tuple[str, str]] = field(default_factory=list)
    """For a row: each column's heading and content."""
    group: int = 0
    """Shared by the rows of one table."""
    number: str = ""
    """In a numbered list."""
    is_field: bool = False
    """Whether it is a part of the item above, such as "Impact: …"."""

    def ancestors(self) -> Iterator["Item"]:
        """Nearest first, without the root."""
        above = self.parent
        while above and above.parent:
            yield above
            above = above.parent

    def descendants(self) -> Iterator["Item"]:
        for child in self.children:
            yield child
            yield from child.descendants()

    @property
    def label(self) -> str:
        """The few words that it opens with, if they are set apart."""
        if len(self.cells) == 2:
            return self.cells[0][1].strip("*: ")
        if self.form == "heading" or re.fullmatch(r"\*\*[^*]+\*\*", self.text):
            return self.text.strip("*: ")
        return found[1] if (found := _LABEL.match(self.text)) and not self.cells else ""

    def fields(self) -> Iterator[tuple[str, str]]:
        """What its own text gives under a known label, such as ("severity", "High")."""
        if column := vocabulary.column_of(self.label):
            if self.cells:
                yield column, self.cells[1][1]
            elif self.children and self.text.strip("*:： ") == self.label:
                yield column, self.children[0].text
        for part in _NEXT_FIELD.split(self.text) if not self.cells else ():
            found = _LABEL.match(part)
            # In a table, a result is a check's. In a finding, it is what goes wrong.
            column = vocabulary.column_of(found[1]) if found and found[1] != "Result" else None
            if found and column and part[found.end() :].strip():
                yield column, part[found.end() :].strip().removesuffix("**")


def bold_lead(text: str) -> re.Match[str] | None:
    return _BOLD_LEAD.match(text)


def outline(lines: Sequence[str]) -> Item:
    """The root, which stands for the whole report. Raises `NestingError`."""
    items = list(_under_numbers(_items(_as_markdown(lines))))
    repeats = Counter(item.label for item in items if not item.cells)
    root = Item("heading", "", 0, len(lines), level=0)
    open_items = [root]
    for item in items:
        item.is_field = _is_field(item, repeats[item.label] > 1)
        if item.is_field and item.form == "lead":
            item.form, item.level = "paragraph", Level.OPENING
        while open_items[-1].level >= item.level:
            open_items.pop()
        _adopt(open_items[-1], item)
        if item.level == Level.OPENING and not item.text.rstrip("* ").endswith((":", "：")):
            item.level = Level.LEAF  # Only a colon makes the list after a paragraph its own.
        open_items.append(item)
    for item in (root, *items):
        _gather_records(item)
    return root


def _adopt(parent: Item, item: Item) -> None:
    item.parent = parent
    parent.children.append(item)
    for enclosing in item.ancestors():
        enclosing.stop = max(enclosing.stop, item.stop)


def _is_field(item: Item, is_repeated: bool) -> bool:
    if not (label := item.label) or _is_tagged(item.text):
        return False
    column = vocabulary.column_of(label)
    if item.form == "heading" or item.cells:
        return column in ("severity", "status", "subject", "category")
    is_group = vocabulary.status_label(label) or (not column and vocabulary.severity_label(label))
    is_bare = item.text.strip("*:： ") == label
    if is_bare and (is_group or column == "title"):
        return False
    names_severity = vocabulary.column_of(vocabulary.first_clause(label)) == "severity"
    return bool(column or names_severity or (is_repeated and not is_group))


def _gather_records(parent: Item) -> None:
    """Where severities follow one another under one heading, each belongs to an entry there."""
    rated = [c for c in parent.children if c.is_field and "severity" in dict(c.fields())]
    if len(rated) < (2 if parent.parent else 1):
        return
    children, parent.children = parent.children, []
    head, seen = None, set[str]()
    for child in children:
        if head and child.is_field and child.label not in seen:
            _adopt(head, child)
        else:
            head, seen, child.is_field = child, set(), False
            parent.children.append(child)
        seen.add(child.label)


def _as_markdown(given: Sequence[str]) -> list[str]:
    """With HTML that would hide text out of the way. Every line keeps its number."""
    lines = [
        re.sub(r"</?summary>", "**", re.sub(r"</?(details|b|strong)\b[^<>]*>", "", line))
        if line.lstrip().startswith(("<details", "</details", "<summary"))
        else line
        for line in given
    ]
    for at in damage.unclosed_html(lines):
        lines[at] = "\\" + lines[at].lstrip()
    return lines if any(re.match(r"#{1,6} ", line) for line in lines) else _with_headings(lines)


def _with_headings(lines: list[str]) -> list[str]:
    """Plain text underlines its headings, or writes them in capitals."""
    result = list(lines)
    for at, line in enumerate(lines):
        rule = re.fullmatch(r"\s*(={3,}|-{3,})\s*", "".join(lines[at + 1 : at + 2]))
        if line.strip() and rule and lines[0] != "---":
            result[at : at + 2] = [f"## {line.strip()}", ""]
        elif line.isupper() and re.fullmatch(r"[^\W\d][\w &/-]{2,40}:?", line):
            result[at] = f"{'###' if vocabulary.severity_label(line) else '##'} {line.strip(' :')}"
    return result


def _items(lines: Sequence[str]) -> Iterator[Item]:
    tokens, depth, lists = sections.block_tokens(lines), 0, 0
    for at, token in enumerate(tokens):
        depth += token.nesting * token.type.startswith(("list_item_", "blockquote_"))
        lists += token.nesting * token.type.startswith("list_item_")
        if not token.map:
            continue
        start, stop = token.map
        if depth > DEEPEST_NESTING:
            raise NestingError(start + 1)
        if token.type == "heading_open" and not lists:
            yield Item("heading", tokens[at + 1].content, start, stop, int(token.tag[1]))
        elif token.type == "table_open":
            header = cells(lines[start].lstrip("> "))
            for row in range(start + 2, stop):
                pairs = list(zip(header, cells(lines[row].lstrip("> ")), strict=False))
                level = Level.LEAF + lists
                yield Item("row", lines[row], row, row + 1, level, cells=pairs, group=start)
        elif token.type == "list_item_open":
            text = tokens[at + 2].content if tokens[at + 1].map else ""
            yield Item("bullet", text, start, stop, Level.LEAF + lists - 1, number=token.info)
        elif token.type == "paragraph_open" and not lists:
            yield from _paragraph(tokens[at + 1].content.split("\n"), start)
        elif token.type == "paragraph_open" and tokens[at - 1].type != "list_item_open":
            yield Item("paragraph", tokens[at + 1].content, start, stop, Level.LEAF + lists)
        elif token.type == "code_block" and not lists:  # Plain text indents its lists.
            yield from _paragraph(lines[start:stop], start)


def _under_numbers(items: Iterator[Item]) -> Iterator[Item]:
    """Bullets straight after a numbered item are meant as its own, indented or not."""
    is_after_number = is_moved = False
    for item in items:
        if item.level <= Level.LEAF:
            is_moved = is_after_number and item.form == "bullet" and not item.number
            is_after_number = is_moved or bool(item.number)
        item.level += is_moved
        yield item


def _paragraph(lines: Sequence[str], start: int) -> Iterator[Item]:
    """Authors put several bold-led or bulleted lines in what Markdown takes for one paragraph."""
    breaks = [n for n in range(len(lines)) if not n or _opens_item(lines[n])]
    for first, end in zip(breaks, [*breaks[1:], len(lines)], strict=True):
        text = "\n".join(line.strip() for line in lines[first:end])
        place = start + first, start + end
        if marker := _MARKER.match(text):
            yield Item("bullet", text[marker.end() :], *place)
        elif _is_tagged(text) or bold_lead(text):
            yield Item("lead", text, *place, _lead_level(text))
        else:
            yield Item("paragraph", text, *place, Level.OPENING)


def _opens_item(line: str) -> bool:
    """Bold words may also come to the margin in the middle of a wrapped sentence."""
    lead = bold_lead(line)
    return bool((lead and not lead[1][0].islower()) or _MARKER.match(line) or _is_tagged(line))


def _lead_level(text: str) -> Level:
    if vocabulary.severity_label(text) or vocabulary.status_label(text):
        return Level.GROUP
    is_alone = re.fullmatch(r"(\W{0,4}\*\*[^*]+\*\*)+\W{0,4}", text.partition("\n")[0])
    return Level.TITLE if is_alone or _NUMBERED.match(text) or _is_tagged(text) else Level.LEAD


def _is_tagged(line: str) -> bool:
    """Plain text marks a finding by opening with its severity or ID."""
    tag = _TAG.match(line := line.replace("*", ""))
    return bool(
        (
            tag
            and tag[2] not in ("Note", "Suggestion")
            and vocabulary.severity_label(tag[1] or tag[2])
        )
        or re.match(r"\[?[A-Z]{1,6}-\d{1,4}[\]:. ]+[\[(A-Z—–-]", line)
    )
