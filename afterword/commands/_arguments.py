"""Read the values that several commands take."""

import sys
from pathlib import Path

from afterword.config.errors import InputError
from afterword.pipeline.text import bounded
from afterword.pipeline.text.decoding import decode


def read_text(source: str) -> str:
    """A file's text, or for `-`, all of stdin."""
    if source == "-":
        return decode(bounded.read_stream(sys.stdin.buffer, "stdin"))
    return bounded.read_text(Path(source))


def typed_text(given: str) -> str:
    return read_text("-") if given == "-" else given


def pairs(given: list[str]) -> dict[str, str]:
    parts = [each.partition("=") for each in given]
    if not all(name.strip() and sign for name, sign, _ in parts):
        raise InputError("A value lacks its name. Write each as NAME=VALUE.")
    return {name.strip(): value for name, _, value in parts}
