"""Choose the turns that answer a question, from keywords and meaning together."""

import math
import operator
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from afterword.pipeline.archive.index import Tables
from afterword.pipeline.search.embedder import Vectors
from afterword.pipeline.search.rows import Row
from afterword.pipeline.search.terms import Asked, query_terms
from afterword.pipeline.text import words

_BY_KEYWORD, _BY_MEANING = 150, 100
_RELEVANT = 0.38
"""Similarity plus a share for the question's words that occur, below which a turn is a guess."""
_EACH_FURTHER_OF_A_SESSION = 0.06
"""Taken off a score, so that one session does not fill an answer on a guess."""
_TYPICAL_LENGTH = 150
_SHORTEST_REQUEST = 25


class Signals(NamedTuple):
    """Of one turn. Words count by how rare they are among the candidates."""

    similarity: float
    keywords: float
    words_in_turn: float
    words_in_session: float
    brevity: float
    """A short aside has some of the words, and says nothing."""
    similarity_in_session: float
    words_in_turn_before: float
    """An answer seldom repeats the words of its question."""
    by_user: float
    lateness: float
    """How far into its session it came. What is settled is said last."""


WEIGHTS = Signals(1.0, 0.42, 0.51, 0.94, -0.72, 1.49, 0.3, 0.14, 0.16)
"""Fitted by `benchmarks/history.py fit`."""


@dataclass(frozen=True)
class Span:
    """In seconds since the epoch. The end lies outside it."""

    start: int
    end: int

    @property
    def condition(self) -> str:
        return f"at >= {self.start} AND at < {self.end}"


def best_turns(
    found: Sequence[Tables], text: str, vector: Vectors | None, span: Span | None, limit: int
) -> list[Row]:
    """The relevant turns, best first, each as its best excerpt with a `score`."""
    terms = query_terms(text)
    rows = [row for each in found for row in _candidates(each, terms, vector, span, limit)]
    asked = Asked(text)
    meant = asked.stems_by_term({term for row in rows for term in row["terms"].split()})
    turns: dict[tuple[str, int], list[Row]] = defaultdict(list)
    sessions: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        row["heard"] = {
            stem for term in meant.keys() & row["terms"].split() for stem in meant[term]
        }
        turns[row["page"], row["turn"]].append(row)
        sessions[row["page"]].update(row["heard"])
    counts = sum(sessions.values(), Counter[str]())
    rarity = {stem: math.log(1 + len(rows) / (1 + count)) for stem, count in counts.items()}
    all_rarity = sum(rarity.values()) or 1.0
    best_keywords = max((row["keywords"] for row in rows), default=0.0) or 1.0
    # An excerpt that waits for its vector counts as near as the other matches are.
    known = [row["near"] for row in rows if row["keywords"] and row["near"] is not None]
    usual = float(np.median(known)) if known else 0.0

    def near(row: Row) -> float:
        return usual if row["near"] is None else float(row["near"])

    heard_in = {turn: set().union(*(r["heard"] for r in parts)) for turn, parts in turns.items()}
    nearest = {row["page"]: near(row) for row in sorted(rows, key=near)}
    ranked = []
    for (page, turn), parts in turns.items():
        heard, before = heard_in[page, turn], heard_in.get((page, turn - 1), ())
        covered = words.coverage(asked.stems, heard)
        best = max(parts, key=lambda row: near(row) + 0.5 * row["keywords"] / best_keywords)
        if not _is_relevant(len(heard), covered, (row["near"] for row in parts)):
            continue
        in_session = sum(rarity[stem] * n / (n + 1.2) for stem, n in sessions[page].items())
        size = 0 if best["form"] == "ran" else best["size"]
        best["signals"] = Signals(
            similarity=max(map(near, parts)),
            keywords=max(row["keywords"] for row in parts) / best_keywords,
            words_in_turn=sum(rarity[stem] for stem in heard) / all_rarity,
            words_in_session=in_session / all_rarity,
            brevity=math.exp(-size / _TYPICAL_LENGTH) * (1 - covered),
            similarity_in_session=nearest[page],
            words_in_turn_before=sum(rarity[stem] for stem in before) / all_rarity,
            by_user=best["speaker"] == "user" and best["form"] in ("said", "answered"),
            lateness=best["turn"] / best["turns"],
        )
        best["score"] = sum(map(operator.mul, WEIGHTS, best["signals"]))
        ranked.append(best)
    earlier: Counter[str] = Counter()
    for row in sorted(ranked, key=_order):
        row["score"] -= _EACH_FURTHER_OF_A_SESSION * earlier[row["page"]]
        earlier[row["page"]] += 1
    return sorted(ranked, key=_order)


def _order(row: Row) -> tuple[float, int, int]:
    return -row["score"], -row["at"], row["key"]


def _is_relevant(heard: int, covered: float, similarities: Iterable[float | None]) -> bool:
    """A question in an unspaced script has many pairs of characters, of which few are words."""
    if not (known := [each for each in similarities if each is not None]):
        return covered >= 0.25 or heard >= 2
    return covered >= 0.6 or heard >= 3 or max(known) + 0.3 * covered >= _RELEVANT


def _candidates(
    tables: Tables, terms: Sequence[str], vector: Vectors | None, span: Span | None, limit: int
) -> list[Row]:
    """Of the same text in several sessions, only the latest."""
    keys, times = tables.excerpts.keys_and_times
    is_within = (times >= span.start) & (times < span.end) if span else np.ones(len(keys), bool)
    if not (terms and is_within.any()):
        return []
    condition = span.condition if span else None
    matched = tables.excerpts.matching(terms, condition, max(_BY_KEYWORD, 3 * limit))
    chosen, near = list(matched), np.full(len(keys), np.nan, np.float32)
    if vector is not None and (has_vector := tables.vector_places >= 0).any():
        near[has_vector] = tables.meanings.similarities(vector)[tables.vector_places[has_vector]]
        places, count = np.flatnonzero(has_vector & is_within), max(_BY_MEANING, 3 * limit)
        if len(places) > 4 * count:
            places = places[np.argpartition(-near[places], 4 * count)[: 4 * count]]
        chosen += list(dict.fromkeys(keys[places[np.argsort(-near[places])]].tolist()))[:count]
    places = np.flatnonzero(np.isin(keys, chosen) & is_within)
    places = places[np.argsort(times[places], kind="stable")]
    latest = sorted(dict(zip(keys[places].tolist(), places.tolist(), strict=True)).values())
    rows = tables.excerpts.take(latest)
    for row, similarity in zip(rows, near[latest].tolist(), strict=True):
        row["project"], row["keywords"] = tables.project, matched.get(row["key"], 0.0)
        row["near"] = None if math.isnan(similarity) else similarity
    return rows


def outline(found: Sequence[Tables], span: Span, limit: int) -> list[Row]:
    """For a question that names only a time: each session's first request, then its last reply."""
    columns = ["page", "speaker", "at", "turn", "size"]
    condition = f"{span.condition} AND part = 0 AND form = 'said' AND size >= {_SHORTEST_REQUEST}"
    chosen: dict[tuple[bool, str], tuple[Tables, Row]] = {}
    for tables in found:
        for row in tables.excerpts.where(condition, columns):
            is_reply = row["speaker"] == "assistant"
            if is_reply or (is_reply, row["page"]) not in chosen:
                chosen[is_reply, row["page"]] = tables, row
    ordered = sorted(chosen.items(), key=lambda item: (item[0][0], -item[1][1]["at"]))
    return [
        whole | {"project": tables.project, "score": 0.0}
        for _, (tables, row) in ordered[: 2 * limit]
        for whole in tables.excerpts.opening_of(row["page"], row["turn"])
    ]
