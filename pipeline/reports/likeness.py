"""How alike texts are by their wording, in any language."""

import re
import zlib
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from afterword.pipeline.search.embedder import Vectors
from afterword.pipeline.text import words

_SLOTS = 2048
_RUN = 4


def fragments(text: str) -> set[str]:
    """Runs of letters, which two forms of a word share whatever the language."""
    padded = (f" {word} " for word in words.words(text) if word not in words.STOP_WORDS)
    return {each[at : at + _RUN] for each in padded for at in range(len(each) - _RUN + 1)}


def code_names(text: str) -> set[str]:
    """The identifiers and files that it names, which outlast any rewording."""
    spans = " ".join([*re.findall(r"`([^`]+)`", text), *words.names(text)])
    return set(re.findall(r"[a-z_][\w-]{2,}", spans.lower()))


def unit_vectors(texts: Sequence[str], parts: Callable[[str], Iterable[str]]) -> Vectors:
    """Of hashed parts, in which one that many of the texts share counts for less."""
    vectors = np.zeros((len(texts), _SLOTS), np.float32)
    for at, text in enumerate(texts):
        vectors[at, [zlib.crc32(part.encode()) % _SLOTS for part in parts(text)]] = 1
    # The 10 keeps a few texts from treating every shared part as common.
    vectors *= np.log((len(texts) + 10) / (vectors.sum(axis=0) + 1))
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6)
    return vectors
