"""Find headings, sections and tables, and add to them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from afterword.pipeline.markdown import frontmatter
from afterword.pipeline.markdown.document import Document

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token


@dataclass(frozen=True)
class Section:
    title: str
    level: int
    start: int
    """The heading's line, counted from 0."""
    stop: int
    """Where the next heading of any level starts."""


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Without `lheading`: logs put `---` straight under text, and do not mean a heading by it.
    return MarkdownIt("commonmark").enable("table").disable(["inline", "lheading"])


def block_tokens(lines: Sequence[str]) -> "list[Token]":
    """The parser's block tokens, whose line numbers are those of `lines`."""
    skipped = frontmatter.length(lines)
    return _parser().parse("\n" * skipped + "\n".join(lines[skipped:]) + "\n")


def sections(lines: Sequence[str]) -> list[Section]:
    tokens = block_tokens(lines)
    headings = [
        (tokens[at + 1].content, int(token.tag[1]), token.map[0])
        for at, token in enumerate(tokens)
        if token.type == "heading_open" and token.map and token.level == 0
    ]
    stops = [*(start for _, _, start in headings[1:]), len(lines)]
    return [Section(*heading, stop) for heading, stop in zip(headings, stops, strict=False)]


def spans(lines: Sequence[str], token_type: str) -> list[tuple[int, int]]:
    """The line ranges of one kind of block, such as `table_open` or `fence`."""
    return [(t.map[0], t.map[1]) for t in block_tokens(lines) if t.type == token_type and t.map]


def find(lines: Sequence[str], title: str) -> list[Section]:
    return [s for s in sections(lines) if s.title.strip().casefold() == title.strip().casefold()]


def add_to_section(document: Document, title: str, lines: Sequence[str]) -> None:
    """Add list items at the end of a section, which is created at the file's end if missing."""
    found = find(document.lines, title)
    if not found:
        document.append_block([f"## {title}", *lines])
        return
    at = document.text_end(found[0].start + 1, found[0].stop)
    if re.match(r"\s*([-*+] |#|<!--)|\s+\S", document.lines[at - 1]):
        document.insert(at, lines)
    else:
        document.insert_block(at, lines)


def cells(row: str) -> list[str]:
    """A table row's cells. A bar inside a code span does not divide, as its author intended."""
    row = re.sub(r"^\s*\||(?<!\\)\|\s*$", "", row)
    found = re.findall(r"((?:\\.|`[^`]*`|[^|])*)\|", row + "|")
    return [cell.strip() for cell in found]
