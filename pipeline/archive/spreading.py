"""Spread work over the cores, where there is enough of it to pay for starting processes."""

import gc
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_MOST_PROCESSES = 8
_STARTED_FROM_SECONDS, _USED_FROM_SECONDS = 2.0, 0.1
_are_started = False


def _apart(function: Callable[[_Item], _Result], item: _Item) -> _Result:
    gc.set_threshold(100_000)  # Parsing makes many objects, and no cycles.
    return function(item)


def spread(
    function: Callable[[_Item], _Result], items: Sequence[_Item], seconds: float
) -> Iterator[_Result]:
    """`map`, for work that takes about so many seconds on one core."""
    global _are_started
    if len(items) < 2 or seconds < (_USED_FROM_SECONDS if _are_started else _STARTED_FROM_SECONDS):
        return map(function, items)
    from joblib import Parallel, cpu_count, delayed

    _are_started = True  # joblib keeps them for the next call.
    together = Parallel(min(cpu_count(), _MOST_PROCESSES), return_as="generator")
    results: Iterator[_Result] = together(delayed(_apart)(function, item) for item in items)
    return results
