"""Turn what a tool returns into the text that an agent is given: screened, bounded and marked."""

import json
import re
from collections.abc import Callable
from itertools import groupby
from typing import Any

from pydantic_core import to_jsonable_python

from afterword.pipeline.brief import wording
from afterword.pipeline.text.decoding import well_formed
from afterword.pipeline.text.secrets import redact

LONGEST_REPLY = 16_000
"""Room for the longest episode that is shown, and well under what any agent accepts."""
_WITHHELD = "(withheld as sensitive)"
_NAMED_BY = {"value": "key", "choice": "title", "content": "name"}
"""Fields that another one names, as in a preference `Wifi password` that was added by hand."""


def as_text(result: object) -> str:
    """Text stays as it is, and anything else becomes JSON. A list gives a line for each item."""
    items = result if isinstance(result, list) else [result]
    runs = groupby(items, lambda item: isinstance(item, str))
    return _cut(
        "\n".join(
            _screened("\n".join(map(str, run))) if is_text else "\n".join(map(_json, run))
            for is_text, run in runs
        )
    )


def without_topics(value: object, is_sensitive: Callable[[str], bool]) -> object:
    """Leave out each listed entry that is on a sensitive topic, and any other such text."""

    def pruned(part: Any, is_listed: bool) -> Any:
        if isinstance(part, list):
            kept = (pruned(each, True) for each in part)
            return [each for each in kept if not is_sensitive(json.dumps(each, ensure_ascii=False))]
        if isinstance(part, dict):
            return {name: pruned(each, is_listed) for name, each in part.items()}
        return _WITHHELD if isinstance(part, str) and not is_listed and is_sensitive(part) else part

    return pruned(to_jsonable_python(value), False)


def bounded(text: str) -> str:
    return _cut(_screened(text))  # A cut that came first could leave half a credential.


def size_of(text: str) -> int:
    """As a field of a reply, where a quote or a line end takes two characters."""
    return len(json.dumps(text, ensure_ascii=False))


def fitted(text: str, room: int) -> str:
    """The start of a text that is screened already."""
    while (size := size_of(text)) > room:
        text = text[: len(text) * room // size]
    return text


def as_evidence(text: str) -> str:
    """In the brief's wrapper, which the text cannot close."""
    return wording.as_evidence([re.sub(r"(?i)<(?=[\s/]*afterword-)", "‹", text)])


def _json(item: object) -> str:
    return json.dumps(_lean(to_jsonable_python(item)), ensure_ascii=False)


def _lean(value: Any, name: object = "") -> Any:
    """Without empty fields, which cost tokens, or credentials.

    Each text is screened apart: in the JSON, a title about a key would make the next id one.
    """
    if isinstance(value, dict):
        filled = {k: v for k, v in value.items() if v not in (None, "", [], {})}
        return {_screened(k): _lean(v, value.get(_NAMED_BY.get(k))) for k, v in filled.items()}
    if isinstance(value, list):
        return [_lean(each) for each in value]
    label = f"{_screened(str(name))}: " if name else ""
    return _screened(label + value).removeprefix(label) if isinstance(value, str) else value


def _screened(text: str) -> str:
    return redact(well_formed(text))


def _cut(text: str) -> str:
    if len(text) <= LONGEST_REPLY:
        return text
    return f"{text[:LONGEST_REPLY]}\n[Cut at {LONGEST_REPLY:,} characters. Ask for less.]"
