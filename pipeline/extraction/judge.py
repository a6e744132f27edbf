"""Judge a finished memory by its text: does it last, and can it be understood alone?"""

from afterword.pipeline.extraction import encoder
from afterword.pipeline.extraction.encoder import PASSING, Passing, Reader
from afterword.pipeline.fitted.models import chance, weighed

_PLAINLY_PASSING = 0.22
"""Well under the bar for keeping: offering to drop what is of use costs the person's trust."""


def signs(text: str, read: Reader = encoder.read) -> dict[str, float]:
    """Each voice has had other examples, so the text is heard in all three."""
    return {
        "lasts": read("memory", text).lasts,
        "alone": read("user", text).alone,
        "key": read("assistant", text).key,
    }


def worth(text: str) -> float:
    return chance(weighed("memory", signs(text)))


def passing_kind(text: str) -> Passing | None:
    """What a stored memory seems to be, if it is far from one that would be kept."""
    kinds = encoder.read("memory", text).kinds
    return max(PASSING, key=kinds.__getitem__) if worth(text) < _PLAINLY_PASSING else None
