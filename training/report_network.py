"""Fit the network that judges a report's items, and the two probes beside it."""

import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from torch.nn import functional

from afterword.pipeline.reports import signs, weighing
from afterword.pipeline.reports.choosing import Sheet
from afterword.pipeline.reports.drafts import Draft
from afterword.pipeline.reports.findings import SEVERITIES
from afterword.pipeline.reports.outline import outline
from afterword.pipeline.reports.signs import Shown
from afterword.pipeline.reports.statements import draft
from training.examples import DATA, rows
from training.labelled_reports import Label, Labelled

NETWORKS = 5
_EPOCHS = 18
_TEXT, _STATE = 32, 32
_DROPPED, _DECAY = 0.2, 0.4
_BATCH = 4
_REAL_SHOWN = 2
_STAKES = torch.tensor([1.0, 0.5, 1.5, 0.3, 0.5])


class Case(NamedTuple):
    report: Labelled
    sheet: Sheet
    shown: Shown
    found: dict[Draft, Label]
    wanted: np.ndarray
    """For each item: a finding, told again, fixed, inside one, and around one. -1 is not asked."""


def case(report: Labelled) -> Case:
    root = outline(report.text.split("\n"))
    drafts = {item: draft(item) for item in root.descendants()}
    starting = {item.start + 1: each for item, each in reversed(drafts.items())}
    found = {starting[each.first]: each for each in report.labels if each.first in starting}
    again = {starting.get(line) for each in report.labels for line in each.also}
    wanted = [
        (
            each in found,
            each in again,
            found[each].status == "fixed" if each in found else -1,
            any(drafts[above] in found for above in each.item.ancestors()),
            any(drafts[below] in found for below in each.item.descendants()),
        )
        for each in drafts.values()
    ]
    shown = signs.show([*drafts.values()])
    return Case(report, Sheet(root, drafts, {}), shown, found, np.array(wanted, np.float32))


def fitted(cases: Sequence[Case]) -> dict[str, np.ndarray]:
    """The arrays of the networks are stacked, and those of the probes stand alone."""
    probes = _probes(cases)
    cases = [each._replace(shown=weighing.with_roles(each.shown, probes)) for each in cases]
    networks = [_network(cases, seed) for seed in range(NETWORKS)]
    return {name: np.stack([each[name] for each in networks]) for name in networks[0]} | probes


def _network(cases: Sequence[Case], seed: int) -> dict[str, np.ndarray]:
    torch.manual_seed(seed)
    order = random.Random(seed)
    network = _untrained(cases[0].shown)
    shown = [each for each in cases for _ in range(_REAL_SHOWN if each.report.is_real else 1)]
    starts = range(0, len(shown), _BATCH)
    optimiser = torch.optim.AdamW(network.values(), weight_decay=_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 4e-3, _EPOCHS * len(starts), pct_start=0.1
    )
    for _ in range(_EPOCHS):
        order.shuffle(shown)
        for start in starts:
            for each in shown[start : start + _BATCH]:
                _loss(network, each).backward()
            torch.nn.utils.clip_grad_norm_(network.values(), 50.0)
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
    return {name: each.detach().numpy() for name, each in network.items()}


def _loss(network: dict[str, Tensor], each: Case) -> Tensor:
    """Markup and relations are hidden at random too, so that none is leant on alone."""
    texts, labels, marks, relations = map(torch.from_numpy, each.shown)
    heard = functional.dropout(torch.ones(*relations.shape[:2], 1), _DROPPED / 2)
    shown = Shown(texts, labels, functional.dropout(marks, _DROPPED / 2), relations * heard)
    odds = weighing.odds(network, shown, lambda values: functional.dropout(values, _DROPPED))
    wanted = torch.from_numpy(each.wanted)
    weight = (wanted >= 0) * _STAKES
    return functional.binary_cross_entropy_with_logits(odds, wanted, weight, reduction="sum")


def _untrained(shown: Shown) -> dict[str, Tensor]:
    shapes = {
        "texts": (shown.texts.shape[1], _TEXT),
        "own": (_TEXT, _STATE),
        "label": (_TEXT, _STATE),
        "signs": (shown.signs.shape[1], _STATE),
        "out": (_STATE, 5),
    }
    biases = {f"{name}.bias": shapes[name][1] for name in ("texts", "signs", "out")}
    for step in range(weighing.ROUNDS):
        shapes[f"heard{step}"] = (len(shown.relations), _STATE, _STATE)
        shapes[f"kept{step}"], biases[f"bias{step}"] = (_STATE, _STATE), _STATE
    network = {
        name: torch.randn(shape) * (0.3 / np.prod(shape[:-1])) ** 0.5
        for name, shape in shapes.items()
    }
    network |= {name: torch.zeros(size) for name, size in biases.items()}
    return {name: each.requires_grad_() for name, each in network.items()}


def _probes(cases: Sequence[Case]) -> dict[str, np.ndarray]:
    ranks = {name: rank for rank, name in enumerate([*SEVERITIES, "-"])}
    ratings = dict(pair for each in cases for pair in _severity_labels(each))
    ratings |= {row["label"]: ranks[row["severity"]] for row in rows(DATA / "ratings.tsv")}
    roles = {row["label"]: row["role"] for row in rows(DATA / "headings.tsv")}
    ratings = {text: ranks["-"] for text, role in roles.items() if role != "problems"} | ratings
    taught = {
        "severity": ([*map(signs.meaning, ratings)], [*ratings.values()], 1.0),
        "role": ([*map(signs.meaning, roles)], [*roles.values()], 0.2),
    }
    probes = {}
    for name, (vectors, classes, freedom) in taught.items():
        probe = LogisticRegression(C=freedom, max_iter=1000).fit(vectors, classes)
        probes[f"probe.{name}"] = probe.coef_.T
        probes[f"probe.{name}.bias"] = probe.intercept_
    return probes


def _severity_labels(each: Case) -> list[tuple[str, int]]:
    """A heading gives a severity if all the findings under it have it, and have it from there."""
    under: dict[str, set[str | None]] = {}
    for found, label in each.found.items():
        for depth, above in enumerate(each.sheet.above(found)):
            is_source = not (found.severity or found.rating or depth)
            under.setdefault(above.item.label, set()).add(label.severity if is_source else None)
        under.setdefault(found.rating, set()).add(label.severity)
    return [
        (text, SEVERITIES.index(*given) if len(given) == 1 and all(given) else len(SEVERITIES))
        for text, given in under.items()
        if text
    ]
