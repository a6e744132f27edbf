"""Recognise a file that cannot be read or edited safely."""

import re
from collections.abc import Sequence

from afterword.config.errors import AfterwordError
from afterword.pipeline.markdown import fences, sections
from afterword.pipeline.markdown.document import Document

GARBLED = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f\ud800-\udfff]")
"""Control characters, and bytes that the file's encoding could not read."""
MAY_STAY_OPEN = re.compile(r"\s*+(?:```|~~~)| {0,3}<(?!!--.*-->)")


class DamagedError(AfterwordError):
    """A store's file needs a person's attention. It has not been changed."""


def sound(document: Document) -> Document:
    """Raises `DamagedError` where an edit could land in the wrong place, or a reading mislead."""
    path, lines = document.path, document.lines
    if (garbled := first_garbled(lines)) is not None:
        raise DamagedError(f"{path}:{garbled + 1}: holds bytes that are not text. Remove them.")
    for at in sections.outside_fences(lines, 0, len(lines)):
        if lines[at].startswith("<<<<<<< "):
            raise DamagedError(f"{path}:{at + 1}: holds a merge conflict. Resolve it.")
    if (opened := never_closed(lines)) is not None:
        what = "an HTML block" if lines[opened].lstrip().startswith("<") else "a code fence"
        raise DamagedError(f"{path}:{opened + 1}: {what} is never closed. Close it.")
    return document


def first_garbled(lines: Sequence[str]) -> int | None:
    return next((at for at, line in enumerate(lines) if GARBLED.search(line)), None)


def never_closed(lines: Sequence[str]) -> int | None:
    """Where a block starts that would swallow every entry added after it."""
    if not any(map(MAY_STAY_OPEN.match, lines)):
        return None
    if swallowing := sections.block_tokens([*lines, "", "# End"])[-1].map:
        return swallowing[0]
    # A fence inside a list item ends with the item for the parser, but hides the items after it.
    return fences.left_open(lines)
