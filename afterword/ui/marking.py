"""Mark stretches of a text in HTML, escaping all of it."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher

from markupsafe import Markup, escape

_WORD = re.compile(r"\w+(?:[-.,:/']\w+)*")
_MOST_WORDS_COMPARED = 300
_ALIKE = 0.5


def marked(text: str, spans: Iterable[tuple[int, int]]) -> Markup:
    """`spans` are in order, and may overlap."""
    parts, done = [], 0
    for start, stop in spans:
        if (start := max(start, done)) < stop:
            parts += [escape(text[done:start]), Markup("<mark>{}</mark>").format(text[start:stop])]
            done = stop
    return Markup().join([*parts, text[done:]])


def against(text: str, other: str) -> Markup:
    """Mark the words that `other` lacks, unless so much differs that marks would not help."""
    ours, theirs = (list(_WORD.finditer(each)) for each in (text, other))
    if max(len(ours), len(theirs)) > _MOST_WORDS_COMPARED:
        return escape(text)
    matcher = SequenceMatcher(
        None, [word[0].casefold() for word in ours], [word[0].casefold() for word in theirs]
    )
    changes = matcher.get_opcodes() if matcher.ratio() >= _ALIKE else []
    return marked(
        text,
        [
            (ours[first].start(), ours[end - 1].end())
            for change, first, end, _, _ in changes
            if change in ("replace", "delete")
        ],
    )


def with_code(message: str) -> Markup:
    """One of our messages, with what it has in backticks set as code."""
    parts = re.split(r"`([^`]+)`", message)
    return Markup().join(
        Markup("<code>{}</code>").format(part) if at % 2 else part for at, part in enumerate(parts)
    )
