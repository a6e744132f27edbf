"""Leave parts of a text out while every other line keeps its number."""

import re


def blanked(text: str) -> str:
    return "\n" * text.count("\n")


def without(text: str, opening: str, closing: str) -> str:
    """Blank from each match of the pattern `opening` to the next `closing`, which is plain text."""
    # From every opening after the last closing, a search would run to the end and fail.
    head, last, tail = text.rpartition(closing)
    span = f"(?ms){opening}.*?{re.escape(closing)}"
    return re.sub(span, lambda found: blanked(found[0]), head + last) + tail
