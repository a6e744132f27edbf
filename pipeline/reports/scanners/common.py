"""What the readers of scanners' JSON share."""

import re
from collections.abc import Iterator, Mapping

from afterword.pipeline.text.decoding import well_formed
from afterword.pipeline.text.digests import digest
from afterword.pipeline.text.loose_json import Json
from afterword.pipeline.text.secrets import redact
from afterword.pipeline.text.words import shorten

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{\n]')


def object_lines(text: str, document: Json) -> dict[int, int]:
    """The line on which each object opens, by its `id`. Raises `ValueError`."""
    line, lines = 1, []
    for token in _TOKEN.finditer(text):
        if token[0] == "{":
            lines.append(line)
        line += token[0] == "\n"
    objects = list(_objects(document))
    if len(objects) != len(lines):
        raise ValueError("a key occurs twice in one object, and the second hides the first")
    return dict(zip(map(id, objects), lines, strict=True))


def _objects(value: object) -> Iterator[Json]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for inner in value if isinstance(value, list) else ():
        yield from _objects(inner)


def fingerprint(parts: Mapping[str, str]) -> str:
    """Values are short digests, since a long hash would be redacted as a secret."""
    return " ".join(
        re.sub(r"[\s=]", "_", name) + f"={digest(value, length=12)}"
        for name, value in sorted(parts.items())
    )


def quoted(text: str) -> str:
    """A tool's own words, fit for an error message."""
    return shorten(redact(well_formed(text)), 200).rstrip(".")
