"""What one sentence is, by a small multilingual encoder. `training/fit.py` makes its weights."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import exp
from typing import Literal, get_args

from afterword.pipeline.fitted.models import WORD_PIECES, encode

Voice = Literal["user", "assistant", "memory"]
Lasting = Literal[
    "rule",
    "correction",
    "preference",
    "decision",
    "lesson",
    "fact",
    "context",
    "capability",
    "reference",
]
Passing = Literal[
    "request",
    "question",
    "failed",
    "yes",
    "no",
    "later",
    "chatter",
    "paste",
    "done",
    "plan",
    "guess",
    "proposal",
    "description",
    "vague",
]
Kind = Lasting | Passing
LASTING: tuple[Lasting, ...] = get_args(Lasting)
PASSING: tuple[Passing, ...] = get_args(Passing)
KINDS: tuple[Kind, ...] = (*LASTING, *PASSING)
QUALITIES = ("key", "lasts", "alone", "everywhere")


@dataclass(frozen=True, slots=True)
class Reading:
    """The four qualities are log-odds."""

    key: float
    """That it is the heart of a memory, among the sentences of real sessions."""
    lasts: float
    """That it is worth knowing in a month, among written examples and their near misses."""
    alone: float
    """That the person's sentence lasts and needs no context."""
    everywhere: float
    """That the person says it of all their projects."""
    kinds: Mapping[Kind, float]

    @classmethod
    def of(cls, outputs: Sequence[float]) -> "Reading":
        key, lasts, alone, everywhere, *kinds = outputs
        total = sum(odds := [exp(each - max(kinds)) for each in kinds])
        shares = {kind: each / total for kind, each in zip(KINDS, odds, strict=True)}
        return cls(key, lasts, alone, everywhere, shares)

    def chance_of(self, *kinds: Kind) -> float:
        return sum(self.kinds[kind] for kind in kinds)

    @property
    def lasting_kind(self) -> Lasting:
        return max(LASTING, key=self.kinds.__getitem__)


Reader = Callable[[Voice, str], Reading]


def shown(voice: str, text: str) -> str:
    return f"{voice}: {text}"


@lru_cache(maxsize=8192)
def read(voice: Voice, text: str) -> Reading:
    """Raises `ModelUnavailableError`."""
    return Reading.of(encode(shown(voice, text[: 10 * WORD_PIECES])).outputs.tolist())
