"""Where a chart's marks go, in percent of its area, so that its labels keep their size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from afterword.pipeline.stores.findings.timeline import Point

_MOST_LABELS = 4
_MARGIN = 5
_BAR_SHARE = 0.7


@dataclass(frozen=True)
class Dot:
    run: "Point"
    x: float
    y: float
    y_critical: float
    labelled: bool


@dataclass(frozen=True)
class Trend:
    dots: list[Dot]
    top: int
    """The value at the upper edge. Half of it is a whole number too."""


@dataclass(frozen=True)
class Bar:
    x: float
    width: float
    height: float


@dataclass(frozen=True)
class Bars:
    bars: list[Bar]
    cap_y: float


def trend(runs: Sequence["Point"]) -> Trend:
    """`runs` are oldest first, and are spaced evenly, since several may share a day."""
    top = 2 * _round_up(max(max(run.violations, run.critical) for run in runs) / 2)
    last = len(runs) - 1
    every = math.ceil(len(runs) / _MOST_LABELS)
    dots = [
        Dot(
            run,
            x=round(_MARGIN + (100 - 2 * _MARGIN) * at / last, 2) if last else 50,
            y=100 - _percent(run.violations, top),
            y_critical=100 - _percent(run.critical, top),
            labelled=(last - at) % every == 0,
        )
        for at, run in enumerate(runs)
    ]
    return Trend(dots, top)


def bars(values: Sequence[float], cap: float) -> Bars:
    top, slot = max(*values, cap) or 1, 100 / len(values)
    return Bars(
        [
            Bar(
                x=round(slot * (at + (1 - _BAR_SHARE) / 2), 2),
                width=round(slot * _BAR_SHARE, 2),
                height=max(_percent(value, top), 2) if value else 0,  # A little is not nothing.
            )
            for at, value in enumerate(values)
        ],
        cap_y=100 - _percent(cap, top),
    )


def _round_up(value: float) -> int:
    """To one significant digit, and at least 1."""
    unit: int = 10 ** math.floor(math.log10(max(value, 1)))
    return max(math.ceil(value / unit), 1) * unit


def _percent(value: float, top: float) -> float:
    return round(100 * max(value, 0) / top, 2)
