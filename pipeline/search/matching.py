"""Decide whether a new statement repeats a stored one, contradicts it, or stands beside it.

Similarity only finds candidates. Code settles what it can, and a judge is asked about the rest.
"""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from afterword.config.errors import DeferredError
from afterword.pipeline import words
from afterword.pipeline.search.claims import Claim
from afterword.pipeline.search.embedder import Embedder, Vectors

Relation = Literal["different", "same", "conflict"]
Judge = Callable[[str, str], Relation | None]
"""Given a stored statement and a new one. None where there is no model to ask."""

RELATED = 0.55
"""Below this similarity two statements are about different things."""
_WORTH_ASKING = 0.65
"""Below this nothing is merged: a small model calls two facts of one shape the same."""
_CLOSE = 0.72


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
        alike[:] = [[2 * len(a & b) / max(1, len(a) + len(b)) for a in stems] for b in stems]
    if embedder and readable:
        vectors = embedder.embed([texts[at] for at in readable])
        alike[np.ix_(readable, readable)] = vectors @ vectors.T
    return alike


def relate(stored_text: str, new_text: str, similarity: float, judge: Judge) -> Relation:
    stored, new = Claim(stored_text), Claim(new_text)
    if words.words(stored.text) == words.words(new.text) and stored.values == new.values:
        return "same"
    shared = len(stored.stems & new.stems) / max(1, min(len(stored.stems), len(new.stems)))
    if similarity < RELATED and shared < 0.75:
        return "different"
    if _plainly_conflict(stored, new, similarity):
        return "conflict"
    if similarity < _WORTH_ASKING and shared < 0.6:
        return "different"
    may_merge = similarity >= _WORTH_ASKING and not _differ_in_substance(stored, new)
    if may_merge and _plainly_same(stored, new, similarity):
        return "same"
    verdict = judge(stored.text, new.text)
    if verdict is None:
        return "conflict" if similarity >= _CLOSE and _contradict(stored, new) else "different"
    if verdict == "same" and not may_merge:
        # It finds them alike, yet a value or a negation differs: that is a conflict's shape.
        differ = _contradict(stored, new) or _values_differ(stored, new)
        return "conflict" if differ and similarity >= _CLOSE else "different"
    only_adds = new.sequence[: len(stored.sequence)] == stored.sequence != new.sequence
    is_refinement = verdict == "conflict" and only_adds and not _contradict(stored, new)
    return "different" if is_refinement and stored.is_negative == new.is_negative else verdict


def _contradict(one: Claim, other: Claim) -> bool:
    return one.denies(other) or other.denies(one) or one.opposes(other)


def _exclusive_values(one: Claim, other: Claim) -> set[str]:
    named = {
        value
        for value in one.values - other.values
        if not set(words.words(value)) <= set(words.words(other.text)) or not value.isalpha()
    }
    return named | (one.proper_nouns - other.stems)


def _values_differ(one: Claim, other: Claim) -> bool:
    return bool(_exclusive_values(one, other) and _exclusive_values(other, one))


def _differ_in_substance(stored: Claim, new: Claim) -> bool:
    """What forbids a merge whatever a judge says. Added detail would be lost in one, too."""
    return any(
        (
            _exclusive_values(new, stored) - new.passed_over,
            len(new.stems - new.passed_over) - len(stored.stems) >= 2,
            _swaps_one_value(stored, new),
            stored.stems == new.stems and _numbers(stored) != _numbers(new),
            stored.is_negative != new.is_negative,
            _contradict(stored, new),
        )
    )


def _swaps_one_value(stored: Claim, new: Claim) -> bool:
    """One word swapped in the same sentence is more often a value than a synonym, unless a verb."""
    changes = stored.substitutions(new)
    if len(changes) != 1 or not len(changes[0][1]) == len(changes[0][2]) == 1:
        return False
    stems = {*changes[0][1], *changes[0][2]}
    swapped = [
        word for word in words.words(f"{stored.text} {new.text}") if words.stem(word) in stems
    ]
    are_inflected = all(word.endswith(("s", "ed")) for word in swapped)
    return not (are_inflected and any(word.endswith("ed") for word in swapped))


def _numbers(claim: Claim) -> list[str]:
    return [word for word in claim.sequence if word.isdigit()]


def _plainly_same(stored: Claim, new: Claim, similarity: float) -> bool:
    """The new one says nothing that the stored one does not, and in the same order."""
    only_omits = all(not added for _, _, added in stored.substitutions(new))
    return only_omits and similarity >= 0.85 and words.coverage(stored.stems, new.stems) >= 0.8


def _plainly_conflict(stored: Claim, new: Claim, similarity: float) -> bool:
    """The same sentence but for a negation or one value."""
    changes = stored.substitutions(new)
    if len(stored.stems ^ new.stems) <= 2 and stored.is_negative != new.is_negative:
        return _contradict(stored, new)
    if new.passed_over and new.denies(stored) and similarity >= RELATED:
        return words.coverage(stored.stems - new.passed_over, new.stems) >= 0.5
    mostly_shared = words.coverage(stored.stems, new.stems) >= 0.5
    if len(changes) != 1 or not mostly_shared or not _values_differ(stored, new):
        return False
    position, old, fresh = changes[0]
    # Near the start, the word that differs is the subject: two things, each with its own fact.
    names_subject = position < 3 and position + len(old) < len(stored.sequence) - 1
    return bool(old and fresh) and max(len(old), len(fresh)) <= 3 and not names_subject
