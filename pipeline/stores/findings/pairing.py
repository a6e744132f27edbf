"""Pair the findings of two runs one to one: by what identifies them, and then by likeness."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterator, Sequence

from afterword.config.errors import DeferredError, ModelError
from afterword.pipeline.reports.findings import Finding
from afterword.pipeline.reports.judging import Judge
from afterword.pipeline.search.embedder import Embedder
from afterword.pipeline.stores.findings import resemblance
from afterword.pipeline.stores.findings.resemblance import Edge, without_lines, wording
from afterword.pipeline.stores.findings.store import KEPT_OF_DESCRIPTION
from afterword.pipeline.text.words import one_line

log = logging.getLogger(__name__)

PAIRED = -0.5
"""In log-odds, like what a model's "same" and "different" add to a pair."""
_SMALL_MODELS_SAY = 0.5, -1.5
"""It calls half of the wrong pairs the same, but seldom parts a right one."""
_CAPABLE_MODELS_SAY = 2.0, -2.5
_MOST_DOUBTS = 16


def pair(
    previous: Sequence[Finding],
    current: Sequence[Finding],
    embedder: Embedder | None,
    judge: Judge | None = None,
) -> dict[int, int]:
    """For each paired finding of `current`, its place in `previous`."""
    paired = identified(previous, current)
    edges = resemblance.weighed_edges(previous, current, paired, embedder)
    if judge:
        edges = _settled(edges, previous, current, judge)
    paired |= {edge.new: edge.old for edge in best(edges, PAIRED)}
    return dict(sorted(paired.items()))


def by_key(previous: Sequence[Finding], current: Sequence[Finding]) -> dict[int, int]:
    """As they were paired when the later run was saved."""
    places = {finding.key: at for at, finding in enumerate(previous)}
    return {at: places.pop(f.key) for at, f in enumerate(current) if f.key in places}


def identified(previous: Sequence[Finding], current: Sequence[Finding]) -> dict[int, int]:
    """The unchanged, those that differ in numbers alone, and those with one fingerprint."""
    paired: dict[int, int] = {}
    signatures = _signatures(_schemes(previous) & _schemes(current))
    # Where no twin came or went they pair in order, though one has moved to another's line.
    for step, signature in enumerate([signatures[1], *signatures]):
        olds = _grouped(previous, set(paired.values()), signature)
        for known, news in _grouped(current, paired, signature).items():
            if step or len(news) == len(olds[known]):
                paired |= zip(news, olds[known], strict=False)
    return paired


def _grouped(
    findings: Sequence[Finding], taken: Container[int], signature: Callable[[Finding], Hashable]
) -> dict[Hashable, list[int]]:
    groups = defaultdict(list)
    for at, finding in enumerate(findings):
        if at not in taken and (known := signature(finding)):
            groups[known].append(at)
    return groups


def best(edges: Sequence[Edge], least: float) -> Iterator[Edge]:
    """The likeliest first, and no finding twice."""
    olds, news = set[int](), set[int]()
    for edge in sorted(edges, key=lambda each: (-round(each.odds, 3), each.new, each.old)):
        if edge.odds >= least and edge.old not in olds and edge.new not in news:
            olds.add(edge.old)
            news.add(edge.new)
            yield edge


def _schemes(findings: Sequence[Finding]) -> set[str]:
    return {part.partition("=")[0] for each in findings for part in each.fingerprint.split()}


def _signatures(schemes: set[str]) -> list[Callable[[Finding], Hashable]]:
    """Strictest first. Only the kinds of fingerprint that both runs have can differ."""

    def marks(finding: Finding) -> frozenset[str]:
        return frozenset(p for p in finding.fingerprint.split() if p.partition("=")[0] in schemes)

    def by_text(reading: Callable[[str], str]) -> Callable[[Finding], Hashable]:
        return lambda f: (
            f.rule or f.category,
            marks(f),
            f.subject if reading is str else without_lines(f.subject),
            reading(
                f"{one_line(f.title)}\n{one_line(f.description or f.title)[:KEPT_OF_DESCRIPTION]}"
            ),
            frozenset(re.findall(r"#\d+", f.title)),
        )

    return [
        by_text(str),
        by_text(without_lines),
        by_text(wording),
        lambda f: marks(f) and (f.rule, marks(f), without_lines(f.subject)),
        lambda f: marks(f) and (f.rule, marks(f), wording(f.title)),  # Its file was renamed.
    ]


def _settled(
    edges: list[Edge], previous: Sequence[Finding], current: Sequence[Finding], judge: Judge
) -> list[Edge]:
    """With a model's say on the doubtful. A model that fails leaves them as they were."""
    same, different = _CAPABLE_MODELS_SAY if judge.reads_whole else _SMALL_MODELS_SAY
    near = [edge for edge in best(edges, PAIRED - same) if edge.odds + different < PAIRED]
    near.sort(key=lambda each: abs(each.odds - PAIRED))
    texts = {e: (previous[e.old].text, current[e.new].text) for e in near[:_MOST_DOUBTS]}
    texts = {edge: both for edge, both in texts.items() if all(map(judge.may_see, both))}
    try:
        verdicts = dict(zip(texts, judge.are_same([*texts.values()]), strict=True))
    except (ModelError, DeferredError) as error:
        log.warning("%s The findings were paired without it.", error)
        return edges
    return [
        edge._replace(odds=edge.odds + (same if verdicts[edge] else different))
        if edge in verdicts
        else edge
        for edge in edges
    ]
