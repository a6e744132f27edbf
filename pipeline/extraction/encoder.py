"""What one sentence is, by a small multilingual encoder. `training/fit.py` makes its weights."""

import gzip
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from math import exp
from pathlib import Path
from typing import Any, Literal, get_args

from afterword.config.errors import ModelUnavailableError

WEIGHTS = Path(__file__).with_name("weights")
WORD_PIECES = 96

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
    tokenizer, session = _loaded()
    pieces = tokenizer.encode(shown(voice, text[: 10 * WORD_PIECES])).ids
    return Reading.of(session.run(None, {"pieces": [pieces]})[0][0].tolist())


def chance(odds: float) -> float:
    return 1 / (1 + exp(-odds))


def weighed(name: str, signs: Mapping[str, float]) -> float:
    """The log-odds that one of the fitted linear models gives these signs."""
    weights = linear_models()[name]
    return weights["bias"] + sum(weights[sign] * value for sign, value in signs.items())


@cache
def linear_models() -> dict[str, dict[str, float]]:
    return dict(json.loads((WEIGHTS / "linear.json").read_bytes()))


@cache
def _loaded() -> tuple[Any, Any]:
    import onnxruntime
    from tokenizers import Tokenizer

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = 1  # A sentence is too little to share out.
    try:
        pieces = gzip.decompress((WEIGHTS / "tokenizer.json.gz").read_bytes())
        return Tokenizer.from_buffer(pieces), onnxruntime.InferenceSession(
            WEIGHTS / "encoder.onnx", options, providers=["CPUExecutionProvider"]
        )
    except Exception as error:  # Both libraries raise plain Exception.
        raise ModelUnavailableError(
            f"{WEIGHTS}: the judge's weights could not be loaded ({str(error)[:160]}). "
            "Install afterword again."
        ) from error
