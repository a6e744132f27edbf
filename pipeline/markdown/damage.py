"""Recognise a file that cannot be read or edited safely."""

import re

from afterword.config.errors import AfterwordError
from afterword.pipeline.markdown import sections
from afterword.pipeline.markdown.document import Document

_GARBLED = re.compile("[\x00\ud800-\udfff]")
_MAY_STAY_OPEN = ("```", "~~~", "<")


class DamagedError(AfterwordError):
    """A store's file needs a person's attention. It has not been changed."""


def sound(document: Document) -> Document:
    """Raises `DamagedError` where an edit could land in the wrong place, or a reading mislead."""
    path, lines = document.path, document.lines
    for at, line in enumerate(lines):
        if _GARBLED.search(line):
            raise DamagedError(f"{path}:{at + 1}: holds bytes that are not text. Remove them.")
    for at in sections.outside_fences(lines, 0, len(lines)):
        if lines[at].startswith("<<<<<<< "):
            raise DamagedError(f"{path}:{at + 1}: holds a merge conflict. Resolve it.")
    if any(line.lstrip().startswith(_MAY_STAY_OPEN) for line in lines):
        # Whatever swallows a heading added at the end would swallow a new entry too.
        last = sections.block_tokens([*lines, "", "# End"])[-1]
        if last.map:
            what = "a code fence" if last.type == "fence" else "an HTML block"
            raise DamagedError(f"{path}:{last.map[0] + 1}: {what} is never closed. Close it.")
    return document
