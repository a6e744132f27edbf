"""Fit the linear models that pair the findings of two runs."""

import random
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from afterword.pipeline.reports.findings import Finding
from afterword.pipeline.reports.reading import with_ids
from afterword.pipeline.search.embedder import Embedder
from afterword.pipeline.stores.findings import pairing, resemblance
from training import linear
from training.labelled_reports import Labelled

Read = Mapping[str, Sequence[Finding]]
"""Each report's findings, by its name."""


def steps(reports: Sequence[Labelled]) -> Iterator[tuple[Labelled, Labelled]]:
    runs = sorted((each for each in reports if "-run" in each.name), key=lambda each: each.name)
    return ((old, new) for old, new in pairwise(runs) if old.name[:-1] == new.name[:-1])


def fitted(
    reports: Sequence[Labelled], read: Read, embedder: Embedder
) -> dict[str, dict[str, float]]:
    cases: dict[str, list[linear.Case]] = {}
    for old, new in steps(reports):
        for before, after in _with_excerpts(read[old.name], read[new.name]):
            paired = pairing.identified(before, after)
            for each in (embedder, None):
                for was, now, model, signs in resemblance.cases(before, after, paired, each):
                    one, other = old.at(before[was].line or 0), new.at(after[now].line or 0)
                    if one and other and (model == "pair") == bool(each):
                        cases.setdefault(model, []).append((signs, one.key == other.key))
    return {model: linear.fitted(each) for model, each in cases.items()}


def _with_excerpts(*runs: Sequence[Finding]) -> Iterator[list[Sequence[Finding]]]:
    """In a run of a few findings, being the nearest says much less."""
    yield list(runs)
    chosen = random.Random(sum(map(len, runs)))
    for size in (1, 1, 1, 2, 2, 3):
        places = (sorted(chosen.sample(range(len(run)), min(size, len(run)))) for run in runs)
        parts = ([run[at] for at in kept] for run, kept in zip(runs, places, strict=True))
        yield [
            with_ids([f.model_copy(update={"id": f.listed_as}) for f in each], "audit")
            for each in parts
        ]
