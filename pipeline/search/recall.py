"""Answer a question from the index, by meaning and by keyword together."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import partial
from itertools import islice

from afterword.pipeline.blocks.kinds import Value
from afterword.pipeline.search.completion import completed
from afterword.pipeline.search.index import Index
from afterword.pipeline.search.records import Record, Shelf
from afterword.pipeline.search.reranker import rerank
from afterword.pipeline.search.rows import Row, record_of
from afterword.pipeline.search.table import all_of, called, quoted
from afterword.pipeline.search.terms import Asked, query_terms
from afterword.pipeline.search.visibility import Visibility
from afterword.pipeline.text import words
from afterword.pipeline.text.dates import day_in, start_of, timestamp
from afterword.pipeline.text.periods import Period, asks_for_decisions, has_subject, period_in

_CANDIDATES = 60
RERANKED = 20
_KEYWORD_WEIGHT = 0.3
_RELEVANT = 0.36
"""Similarity plus a share for the query's words that occur, below which a result is a guess."""
_SNIPPET = 360


class Result(Value):
    id: str
    kind: str
    type: str
    title: str
    snippet: str
    highlights: list[tuple[int, int]]
    """Where the query's words stand in the snippet."""
    source: str
    project: str | None
    recorded: datetime
    score: float
    labels: list[str]
    """Each is a reason not to act on it, such as `superseded`, `expired` or `stale`."""
    superseded_by: str | None


@dataclass(frozen=True)
class Question:
    text: str
    limit: int = 5
    kind: str | None = None
    since: date | None = None
    until: date | None = None
    deep: bool = False
    unfinished: bool = False
    """Its last word may still be being typed."""


def answer(
    index: Index,
    question: Question,
    visibility: Visibility,
    shelves: dict[int, Shelf],
    within: str | None,
) -> list[Result]:
    """For `Index.search` to call."""

    def record(row: Row) -> Record:
        return record_of(row, shelves[row["shelf"]])

    def is_open(row: Row) -> bool:
        return visibility.may_answer(record(row), set())

    def ranked(text: str, condition: str | None) -> list[Row]:
        asked, count = Asked(text), max(_CANDIDATES, 3 * question.limit)
        rows = _ranked(index, text, asked, condition, count)
        rows = [row for row in rows if visibility.may_answer(record(row), asked.stems)]
        if question.deep and rows:
            return reranked(text, rows[: max(RERANKED, question.limit)])
        return rows

    def newest(condition: str | None) -> list[Row]:
        return list(islice(filter(is_open, _newest(index, text, condition)), question.limit))

    text, condition = question.text, _filter(question, within)
    rows = ranked(text, condition)
    if period := period_in(text, visibility.today):
        then = _filter(replace(question, since=period.since, until=period.until), condition)
        if has_subject(period.rest):
            rows = _selected(period, ranked(period.rest, then), rows)
        else:
            speaking = [row for row in rows if _speaks_of(row, period)]
            rows = _joined(_worded_so(period.rest, rows), newest(then), speaking)
    elif (question.since or question.until) and not has_subject(text):
        rows = _joined(_worded_so(text, rows), newest(condition), rows)
    elif question.unfinished and (whole := completed(index.table, text, condition)) != text:
        rows = _joined(list(filter(is_open, ranked(text := whole, condition))), rows)
    rows = _successors_first(index, rows[: question.limit], is_open, within)
    return [
        _result(row, shelves[row["shelf"]], text, visibility.labels(record(row)))
        for row in rows[: question.limit]
    ]


def _filter(question: Question, within: str | None) -> str | None:
    conditions = [within] if within else []
    if question.kind:
        conditions.append(f"(kind = {quoted(question.kind)} OR `type` = {quoted(question.kind)})")
    if question.since and question.since.year > 1:
        conditions.append(f"recorded >= '{timestamp(start_of(question.since))}'")
    if question.until and question.until.year < date.max.year:
        conditions.append(f"recorded < '{timestamp(start_of(question.until + timedelta(1)))}'")
    return " AND ".join(conditions) or None


def _joined(*groups: list[Row]) -> list[Row]:
    first: dict[tuple[int, str], Row] = {}
    for row in (row for group in groups for row in group):
        first.setdefault((row["shelf"], row["id"]), row)
    return list(first.values())


def _newest(index: Index, text: str, condition: str | None) -> list[Row]:
    rows = index.table.where(all_of(condition, "part = 0"))
    rows.sort(key=lambda row: row["recorded"], reverse=True)
    if asks_for_decisions(text):
        # Of any other note without a date, all that is known is that its file was saved then.
        rows = [row for row in rows if row["dated"] or _is_a_decision(row)]
        rows.sort(key=_is_a_decision, reverse=True)
    return [row | {"score": 1.0} for row in rows]


def _is_a_decision(row: Row) -> bool:
    return "decision" in (row["type"] or row["file"]).lower()


def _selected(period: Period, of_then: list[Row], of_any_time: list[Row]) -> list[Row]:
    """The date may be part of the subject, so it selects only if the period answers as well."""
    covered = partial(best_coverage, Asked(period.rest))
    if (best := covered(of_then)) < covered(of_any_time[:1]):
        return _joined(of_any_time, of_then)
    about_it = [row for row in of_any_time if _speaks_of(row, period) and covered([row]) >= best]
    return _joined(about_it, of_then)


def best_coverage(asked: Asked, rows: Sequence[Row]) -> float:
    """Less than any row's where there is none."""
    return max((asked.coverage(row["terms"]) for row in rows), default=-1.0)


def _worded_so(text: str, rows: list[Row]) -> list[Row]:
    """Words that any question might use can be a subject together: "how is memory stored?"."""
    asked = Asked(text)
    is_a_subject = len(words.stems(text)) > 1
    return [row for row in rows if is_a_subject and asked.coverage(row["terms"]) == 1]


def _speaks_of(row: Row, period: Period) -> bool:
    text = f"{row['title']} {row['text']}"
    is_the_day = period.since == period.until == day_in(text)
    return is_the_day or period.named.casefold() in text.casefold()


def _ranked(index: Index, text: str, asked: Asked, condition: str | None, count: int) -> list[Row]:
    """The relevant records, best first, each as its best row with a `score`."""
    terms = query_terms(text)
    rows = index.table.matching(terms, condition, count) if terms else []
    best_keywords = max((row["_score"] for row in rows), default=0.0) or 1.0
    # A question with no word that the embedder knows would be near every other such text.
    vector = None
    if index.embedder and terms and index.embedder.can_read(text):
        vector = index.embedder.embed([text], as_query=True)[0]
        rows += index.table.nearest(vector, condition, count)
    best: dict[tuple[int, str], Row] = {}
    for row in rows:
        similarity = float(row["vector"] @ vector) if vector is not None else None
        keywords = row.get("_score", 0.0) / best_keywords
        exact = _has_exactly(row, text)
        row["score"] = (similarity or 0.0) + _KEYWORD_WEIGHT * keywords + 0.3 * exact
        key = row["shelf"], row["id"]
        if key in best and best[key]["score"] >= row["score"]:
            continue
        if exact or _is_relevant(row, asked, similarity):
            best[key] = row
    return sorted(best.values(), key=lambda row: (-row["score"], row["id"]))


def _has_exactly(row: Row, query: str) -> bool:
    """Whether the row has all the query's identifiers, or the whole of an unspaced query."""
    wanted = {
        name.strip("-./~") for name in words.names(query) if len(name) > 3 and not _is_year(name)
    }
    if words.UNSPACED.fullmatch(query.strip()):
        wanted = {query.strip()}
    text = f"{row['title']} {row['text']} {row['cues']}".lower()
    return bool(wanted) and all(name in text for name in wanted)


def _is_year(name: str) -> bool:
    return bool(re.fullmatch(r"(19|20)\d\d", name))


def _is_relevant(row: Row, asked: Asked, similarity: float | None) -> bool:
    covered = asked.coverage(row["terms"])
    if similarity is None:
        return covered >= 0.25
    return covered >= 0.6 or similarity + 0.3 * covered >= _RELEVANT


def reranked(query: str, rows: list[Row]) -> list[Row]:
    texts = [
        row["text"]
        if row["text"].startswith(row["title"].rstrip("…"))
        else f"{row['title']}. {row['text']}"
        for row in rows
    ]
    for row, relevance in zip(rows, rerank(query, texts), strict=True):
        row["score"] += 0.1 * relevance
    return sorted(rows, key=lambda row: -row["score"])


def _successors_first(
    index: Index, rows: Sequence[Row], is_open: Callable[[Row], bool], within: str | None
) -> list[Row]:
    """Put the newest of each line of succession in the place of what it replaced."""
    ordered: dict[tuple[int, str], Row] = {}
    for row in rows:
        chain = [row]
        while (name := chain[-1]["superseded_by"]) and len(chain) < 20:
            found = list(filter(is_open, index.table.where(all_of(within, called(name)))))
            if not found or found[0]["id"] in {link["id"] for link in chain}:
                break
            known = next((other for other in rows if other["id"] == found[0]["id"]), found[0])
            chain.append(known | {"score": max(row["score"], known.get("score", 0.0))})
        for link in (chain[-1], row):
            ordered.setdefault((link["shelf"], link["id"]), link)
    return list(ordered.values())


def _result(row: Row, shelf: Shelf, query: str, labels: list[str]) -> Result:
    snippet, highlights = snippet_of(row["text"], query)
    return Result(
        id=row["id"],
        kind=row["kind"],
        type=row["type"],
        title=row["title"],
        snippet=snippet,
        highlights=highlights,
        source=str(shelf.root / row["file"]),
        project=shelf.project or None,
        recorded=row["recorded"],
        score=round(row["score"], 4),
        labels=labels,
        superseded_by=row["superseded_by"] or None,
    )


def snippet_of(text: str, query: str) -> tuple[str, list[tuple[int, int]]]:
    """The stretch of `text` with the most of the query's words."""
    text = words.one_line(text)
    starts = [start for start, _ in _matches(text, query)]
    if len(text) > _SNIPPET and starts:
        first = max(
            starts, key=lambda at: sum(at <= other < at + _SNIPPET - 60 for other in starts)
        )
        opening = text.find(" ", max(0, min(first - 40, len(text) - _SNIPPET + 2)), first) + 1
        text = "…" + text[opening or first :] if first > 60 else text
    text = words.shorten(text, _SNIPPET)
    return text, _matches(text, query)


def _matches(text: str, query: str) -> list[tuple[int, int]]:
    asked, inflected = words.stems(query), Asked(query).inflected_in(text)
    spans = [
        m.span()
        for m in re.finditer(r"[^\W_]+", text)
        if not words.UNSPACED.search(m[0])
        and (words.stems(m[0]) & asked or m[0].casefold() in inflected)
    ]
    for run in words.UNSPACED.findall(query):
        spans += [found.span() for found in re.finditer(re.escape(run), text)]
    return sorted(spans)
