"""Run the small multilingual encoder, and the linear models that weigh named signs."""

import gzip
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from math import exp
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from afterword.config.errors import ModelUnavailableError

if TYPE_CHECKING:
    from afterword.pipeline.search.embedder import Vectors

WEIGHTS = Path(__file__).with_name("weights")
WORD_PIECES = 96


class Encoded(NamedTuple):
    outputs: "Vectors"
    """What the encoder was tuned to say of a session's sentence."""
    vector: "Vectors"


def encode(text: str) -> Encoded:
    """Raises `ModelUnavailableError`."""
    tokenizer, session = _encoder()
    outputs, vectors = session.run(None, {"pieces": [tokenizer.encode(text).ids]})
    return Encoded(outputs[0], vectors[0])


def chance(odds: float) -> float:
    return 1 / (1 + exp(-odds))


def weighed(name: str, signs: Mapping[str, float]) -> float:
    """The log-odds that one of the fitted linear models gives these signs."""
    weights = linear_models()[name]
    return weights["bias"] + sum(weights[sign] * value for sign, value in signs.items())


@cache
def linear_models() -> dict[str, dict[str, float]]:
    with loading():
        return dict(json.loads((WEIGHTS / "linear.json").read_bytes()))


@contextmanager
def loading() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The libraries raise plain Exception.
        raise ModelUnavailableError(
            f"{WEIGHTS}: the judge's weights could not be loaded ({str(error)[:160]}). "
            "Install afterword again."
        ) from error


@cache
def _encoder() -> tuple[Any, Any]:
    import onnxruntime
    from tokenizers import Tokenizer

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = 1  # A sentence is too little to share out.
    with loading():
        pieces = gzip.decompress((WEIGHTS / "tokenizer.json.gz").read_bytes())
        return Tokenizer.from_buffer(pieces), onnxruntime.InferenceSession(
            WEIGHTS / "encoder.onnx", options, providers=["CPUExecutionProvider"]
        )
