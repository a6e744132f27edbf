"""Read the values that several commands take."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import afterword

if TYPE_CHECKING:
    from datetime import date


def day_of(text: str | None) -> "date | None":
    from afterword.pipeline.decoding import parse_day

    if text and not parse_day(text):
        raise afterword.InputError(
            f"`{text}` is not a date that reads one way. Write it as YYYY-MM-DD."
        )
    return parse_day(text)


def read_text(source: str) -> str:
    """A file's text, or for `-`, all of stdin."""
    from afterword.pipeline.decoding import decode

    try:
        return decode(sys.stdin.buffer.read() if source == "-" else Path(source).read_bytes())
    except OSError as error:
        raise afterword.InputError(f"{source}: {error.strerror}. Name a readable file.") from None
