"""What the fitted weights make of a report's items. `training/reports.py` fits them."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from afterword.pipeline.fitted.models import WEIGHTS, loading
from afterword.pipeline.reports import signs
from afterword.pipeline.reports.drafts import Draft
from afterword.pipeline.reports.findings import SEVERITIES, Severity
from afterword.pipeline.reports.signs import Shown
from afterword.pipeline.search.embedder import Vectors

FILE = WEIGHTS / "reports.npz"
ROUNDS = 3
_AT_ONCE = 500
"""Every item is related to every other, so a long report is weighed a stretch at a time."""
_SURE_OF_SEVERITY = 0.75

Network = Mapping[str, Any]
"""Arrays here, and tensors while it is fitted."""


class Chances(NamedTuple):
    finding: float
    """That this is where a finding is told."""
    again: float
    """That it lists a finding which is told elsewhere."""
    fixed: float


def odds(network: Network, shown: Shown, thinned: Callable[[Any], Any] = lambda x: x) -> Any:
    """Each item is read by itself, and then hears of those related to it, a few times over."""
    own = _positive(thinned(shown.texts) @ network["texts"] + network["texts.bias"])
    label = _positive(thinned(shown.labels) @ network["texts"] + network["texts.bias"])
    state = thinned(own) @ network["own"] + thinned(label) @ network["label"]
    state = _positive(state + shown.signs @ network["signs"] + network["signs.bias"])
    for step in range(ROUNDS):
        told = thinned(state)
        heard = (shown.relations @ told @ network[f"heard{step}"]).sum(0)
        state = state + _positive(heard + told @ network[f"kept{step}"] + network[f"bias{step}"])
    return thinned(state) @ network["out"] + network["out.bias"]


def _positive(values: Any) -> Any:
    return values * (values > 0)


def weigh(drafts: Sequence[Draft]) -> dict[Draft, Chances]:
    found: dict[Draft, Chances] = {}
    for start in range(0, len(drafts), _AT_ONCE):
        stretch = drafts[start : start + _AT_ONCE]
        found |= zip(stretch, chances(signs.show(stretch), fitted()), strict=True)
    return found


def chances(shown: Shown, weights: Network) -> list[Chances]:
    shown = with_roles(shown, weights)
    stacked = {name: each for name, each in weights.items() if not name.startswith("probe.")}
    networks = [
        {name: each[n] for name, each in stacked.items()} for n in range(len(stacked["out"]))
    ]
    together = np.mean([_chance(odds(network, shown)[:, :3]) for network in networks], 0)
    return [Chances(*row) for row in together.tolist()]


def with_roles(shown: Shown, weights: Network) -> Shown:
    """With what each label announces: problems, praise, a plan and so on."""
    roles = _shares(shown.labels, weights, "probe.role") * shown.labels.any(1, keepdims=True)
    return shown._replace(signs=np.hstack([shown.signs, 2 * roles]))


def _shares(vectors: Vectors, weights: Network, probe: str) -> Vectors:
    each = np.exp(vectors @ weights[probe] + weights[f"{probe}.bias"])
    return np.asarray(each / each.sum(-1, keepdims=True), np.float32)


def severity_in(label: str) -> Severity | None:
    """Of a heading or a rating in words that no list has."""
    shares = _shares(signs.meaning(label), fitted(), "probe.severity")[: len(SEVERITIES)]
    return SEVERITIES[shares.argmax()] if shares.max() >= _SURE_OF_SEVERITY else None


def _chance(log_odds: Vectors) -> Vectors:
    return np.asarray(1 / (1 + np.exp(-log_odds.clip(-30, 30))), np.float32)


@cache
def fitted() -> Network:
    with loading(), np.load(FILE) as stored:
        return {name: stored[name].astype(np.float32) for name in stored}
