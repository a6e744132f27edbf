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
Keyed = list[tuple[str, Finding]]


def steps(reports: Sequence[Labelled]) -> Iterator[tuple[Labelled, Labelled]]:
    runs = sorted((each for each in reports if "-run" in each.name), key=lambda each: each.name)
    return ((old, new) for old, new in pairwise(runs) if old.name[:-1] == new.name[:-1])


def fitted(
    reports: Sequence[Labelled], read: Read, embedder: Embedder
) -> dict[str, dict[str, float]]:
    cases: dict[str, list[linear.Case]] = {}
    for step in steps(reports):
        runs = [[(r.at(f.line or 0), f) for f in read[r.name]] for r in step]
        keyed = [[(label.key, f) for label, f in run if label] for run in runs]
        for old, new in _with_excerpts(*keyed):
            before, after = _as_saved(old), _as_saved(new)
            paired = pairing.identified(before, after)
            for each in (embedder, None):
                for was, now, model, signs in resemblance.cases(before, after, paired, each):
                    if (model == "pair") == bool(each):
                        cases.setdefault(model, []).append((signs, old[was][0] == new[now][0]))
    return {model: linear.fitted(each) for model, each in cases.items()}


def _as_saved(run: Keyed) -> list[Finding]:
    return with_ids([finding for _, finding in run], "audit")


def _with_excerpts(old: Keyed, new: Keyed) -> Iterator[tuple[Keyed, Keyed]]:
    """In runs that are short or have little in common, being the nearest says much less."""
    yield old, new
    chosen = random.Random(len(old) + len(new))
    shared = sorted(dict(old).keys() & dict(new).keys())
    for _ in range(2):
        lost_by = {key: chosen.choice(["old", "new", "old", "new", "neither"]) for key in shared}
        yield (
            [each for each in old if lost_by.get(each[0]) != "old"],
            [each for each in new if lost_by.get(each[0]) != "new"],
        )
    for size in (1, 1, 2):
        yield chosen.sample(old, min(size, len(old))), chosen.sample(new, min(size, len(new)))
