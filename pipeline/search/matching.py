"""Decide whether a new statement repeats a stored one, contradicts it, or stands beside it.

Similarity only finds candidates. Structure settles the clear pairs, and a judge is asked the rest.
"""

import re
from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from afterword.config.errors import DeferredError
from afterword.pipeline.search.claims import Claim
from afterword.pipeline.search.embedder import Embedder, Vectors
from afterword.pipeline.search.structure import differences, sameness, statements
from afterword.pipeline.text import words

Relation = Literal["different", "same", "conflict"]
Judge = Callable[[str, str], Relation | None]
"""Given a stored statement and a new one. None where there is no model to ask."""

RELATED = 0.55
"""Below this similarity two statements are about different things, unless their words agree."""
_WORTH_ASKING = 0.65
"""Below this nothing is merged: a small model calls two facts of one shape the same."""
_SETTING = re.compile(r"\b([a-z][\w.-]{0,80}+) ?=(?!=)")
_HELD_FROM = {"likely": 0.5, "possible": 0.7}
"""The similarity from which a doubtful pair is held, where no model decides."""


def no_judge(stored: str, new: str) -> None:
    return None


def unless_capped(judge: Judge) -> Judge:
    """For work that a person waits on, which goes ahead without a model rather than later."""

    def ask(stored: str, new: str) -> Relation | None:
        try:
            return judge(stored, new)
        except DeferredError:
            return None

    return ask


def similarities(texts: Sequence[str], embedder: Embedder | None) -> Vectors:
    """Each text against each other. Words stand in where the embedder is absent or cannot read."""
    readable = [at for at, text in enumerate(texts) if embedder and embedder.can_read(text)]
    alike = np.zeros((len(texts), len(texts)), np.float32)
    if len(readable) < len(texts):
        stems = [words.stems(text) for text in texts]
        alike[:] = [[words.likeness(a, b) for a in stems] for b in stems]
    if embedder and readable:
        vectors = embedder.embed([texts[at] for at in readable])
        alike[np.ix_(readable, readable)] = vectors @ vectors.T
    return alike


def relate(stored_text: str, new_text: str, similarity: float, judge: Judge) -> Relation:
    reading = reading_of(stored_text, new_text)
    if reading in ("same", "conflict", "different"):
        return reading
    stored, new = Claim(stored_text), Claim(new_text)
    if reading == "unknown" and (stored.denies(new) or new.denies(stored)):
        reading = "possible"
    is_held = reading in _HELD_FROM and similarity >= _HELD_FROM[reading]
    guess: Relation = "conflict" if is_held else "different"
    shared = len(stored.stems & new.stems) / max(1, min(len(stored.stems), len(new.stems)))
    if similarity < _WORTH_ASKING and shared < (0.75 if similarity < RELATED else 0.6):
        return guess
    verdict = judge(stored.text, new.text) or guess
    both = statements.read(stored_text), statements.read(new_text)
    if verdict == "same":
        may_merge = similarity >= _WORTH_ASKING and not is_held and sameness.may_merge(*both)
        return "same" if may_merge else guess
    return guess if sameness.extends(*both) else verdict


def reading_of(stored_text: str, new_text: str) -> differences.Reading:
    """What the structure of two statements shows, with no model and no similarity."""
    stored, new = statements.read(stored_text), statements.read(new_text)
    same_words = words.words(stored_text) == words.words(new_text) and stored.symbols == new.symbols
    if same_words and Claim(stored_text).values == Claim(new_text).values:
        return "same"
    mine, theirs = (set(_SETTING.findall(text.casefold())) for text in (stored_text, new_text))
    if mine and theirs and not mine & theirs:
        return "different"  # Two settings, whatever they are set on.
    return differences.compare(stored, new)
