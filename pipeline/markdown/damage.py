"""The one check for a file that cannot be read or edited safely, and what can be saved of it."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from afterword.config.errors import AfterwordError
from afterword.pipeline.markdown import fences, sections
from afterword.pipeline.markdown.document import Document
from afterword.pipeline.storage.files import WriteError
from afterword.pipeline.text.decoding import decode, encoding_of, unix_lines

_CONTROL = "\x01-\x08\x0e-\x1a\x1c-\x1f"
# Bytes that the file's encoding could not read, or more control characters than a paste leaves.
_GARBLED = re.compile(f"[\0\ud800-\udfff]|[{_CONTROL}](?:[^{_CONTROL}]*+[{_CONTROL}])")
_CONFLICT = re.compile(r"(?:<{7}|>{7}|\|{7})(?: |$)|={7}$")
_MAY_STAY_OPEN = re.compile(r" {0,3}<(?!!--.*-->)")
_OPENS_RAW = re.compile(r"(?i) {0,3}<(?:[?]|![a-z\[]|(?:pre|script|style|textarea)\b)")
_BORROWS_END = re.compile(r"(?s)\s*<!--(?>(?:(?!-->).)*?\n)(?:(?!-->).)*<!--")
"""A comment that ends only where a later one does."""


class DamagedError(AfterwordError):
    """A store's file needs a person's attention. It has not been changed."""


class Fault(NamedTuple):
    kind: Literal["garbled", "conflict", "fence", "html"]
    cause: str


def faults(lines: Sequence[str]) -> Iterator[Fault]:
    """Why an entry could be missed in these lines, or land in the wrong place. The worst first."""
    if garbled := next((at for at, line in enumerate(lines, 1) if _GARBLED.search(line)), 0):
        yield Fault("garbled", f"line {garbled} is garbled by binary data")
    if markers := _conflict_markers(lines):
        yield Fault("conflict", f"line {markers[0] + 1} starts a merge conflict")
    if (fence := fences.left_open(lines)) is not None:
        yield Fault("fence", f"the code fence at line {fence + 1} is never closed")
    if opened := unclosed_html(lines):
        yield Fault("html", f"the comment or HTML block at line {opened[0] + 1} is never closed")


def sound(document: Document, fix: str = "Mend it by hand.") -> Document:
    for fault in faults(document.lines):
        raise DamagedError(f"{document.path}: {fault.cause}. {fix}")
    return document


def examine(content: bytes) -> tuple[list[str], str]:
    """The lines that can be trusted, and what was wrong with the rest, if anything was."""
    try:
        lines = Document(Path(), content).lines
        cause = next((fault.cause for fault in faults(lines)), "")
    except WriteError:
        cause = f"it is not valid {encoding_of(content).upper()}"
    if not cause:
        return lines, ""
    mend(saved := Document(Path(), "\n".join(ungarbled(content)).encode()))
    return saved.lines, cause


def ungarbled(content: bytes) -> list[str]:
    text = decode(content)
    if "\0" in text and not content.startswith((b"\xff\xfe", b"\xfe\xff")):
        # Among binary bytes, a guess at an old encoding would turn them into letters.
        text = unix_lines(content.decode("utf-8-sig", "replace"))
    lines = re.sub("\0+", "\n", text).split("\n")
    return [line for line in lines if "\ufffd" not in line and not _GARBLED.search(line)]


def mend(document: Document) -> None:
    """Everything but garbled lines. Both sides of a merge conflict stay."""
    lines = document.lines
    for at in reversed(_conflict_markers(lines)):
        document.replace(at, at + 1, [])
    while (start := fences.left_open(lines)) is not None:
        # The code most likely ended before the next heading that has a blank line above it.
        later = range(start + 2, len(lines))
        headings = (at for at in later if re.match("##+ ", lines[at]) and not lines[at - 1].strip())
        end = document.text_end(start + 1, next(headings, len(lines)))
        document.insert(end, re.findall(r"^\s*[`~]+", lines[start]))
    for at in unclosed_html(lines):  # As text, it hides nothing. Where it should end is unknown.
        document.replace(at, at + 1, ["\\" + lines[at].lstrip()])


def conflicts(lines: Sequence[str]) -> list[tuple[int, int]]:
    """The first and last line of each merge conflict, or of what is left of one."""
    found: list[tuple[int, int]] = []
    for at in _conflict_markers(lines) if any(line[:7] == "<<<<<<<" for line in lines) else ():
        if lines[at].startswith("<"):
            found.append((at, at))
        elif not lines[found[-1][1]].startswith(">"):
            found[-1] = found[-1][0], at
    return found


def _conflict_markers(lines: Sequence[str]) -> list[int]:
    prose = sections.outside_fences(lines, 0, len(lines))
    markers = [at for at in prose if _CONFLICT.match(lines[at])]
    first = next((at for at in markers if lines[at].startswith("<")), len(lines))
    return [at for at in markers if at >= first]


def unclosed_html(lines: Sequence[str]) -> list[int]:
    """The lines that open a comment, or a block like `<pre>`, and never close it."""
    if not any(map(_MAY_STAY_OPEN.match, lines)):
        return []
    tokens = sections.block_tokens([*lines, "", "# End"])
    swallowing = (
        token.map[0]
        for token in tokens
        if token.map and token.type == "html_block"
        if token is tokens[-1] or _BORROWS_END.match(token.content)
    )
    if (first := next(swallowing, None)) is None:
        return []
    found, is_closed = [], False
    for at in reversed(range(first + 1, len(lines))):
        opens, closes = lines[at].lstrip().startswith("<!--"), "-->" in lines[at]
        if _OPENS_RAW.match(lines[at]) or (opens and not closes and not is_closed):
            found.append(at)
        is_closed = "<!--" not in lines[at] and (closes or is_closed)
    return [first, *reversed(found)]
