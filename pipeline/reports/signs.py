"""What the fitted network is shown of a report: each item's text, markup and relations."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from functools import lru_cache
from math import log1p
from typing import NamedTuple, get_args

import numpy as np

from afterword.pipeline.fitted.models import encode
from afterword.pipeline.reports import likeness, vocabulary
from afterword.pipeline.reports.drafts import Draft
from afterword.pipeline.reports.outline import Form, Item, bold_lead
from afterword.pipeline.search.embedder import Vectors
from afterword.pipeline.text.words import one_line

_LONGEST_READ = 360
_COLUMNS = ("id", "severity", "priority", "status", "title", "description", "count", "advice")


class Shown(NamedTuple):
    """Each has a row for every item."""

    texts: Vectors
    labels: Vectors
    """Of a heading, an item's bold opening, or its table's headings."""
    signs: Vectors
    relations: Vectors
    """For each kind, how much of every other item an item hears."""


def show(drafts: Sequence[Draft]) -> Shown:
    items = [each.item for each in drafts]
    kinds = [(each.item.form, each.item.level, bool(each.id or each.number)) for each in drafts]
    parent, above = _lineage(items)
    peers = _together([(each.parent, each.form, each.group, each.is_field) for each in items])
    alike = np.where(above + above.T + peers, 0, alikeness(drafts))
    earlier = np.tri(len(items), k=-1, dtype=bool)
    before = _nearest(np.where(earlier, peers * np.arange(1, len(items) + 1), 0))
    relations = [parent, above, parent.T, peers, _together(kinds), before + before.T]
    twins = [_nearest(alike * side) * alike for side in (earlier, earlier.T)]
    labels, ids = Counter(item.label for item in items), Counter(each.id for each in drafts)
    own = [
        [
            *_of_status(each),
            *_markup(each),
            *_statements(each),
            *_echoes(each, labels, ids),
            at / len(items),
        ]
        for at, each in enumerate(drafts)
    ]
    counts = [np.log1p(each.sum(1)) / 2 for each in (above, above.T, parent.T, peers)]
    closeness = [each.sum(1) for each in twins]
    return Shown(
        np.stack([meaning(_words_of(item)) for item in items]),
        np.stack([meaning(_label_of(item)) for item in items]),
        np.column_stack([own, *counts, *closeness]).astype(np.float32),
        np.stack([*map(_shares, relations), *twins]).astype(np.float32),
    )


@lru_cache(maxsize=2048)
def meaning(text: str) -> Vectors:
    """Names in code are left out: they are most of the length, and say nothing of a verdict."""
    text = re.sub(r"`[^`]*[^`a-zA-Z][^`]*`|\]\([^()]*\)|https?://\S+", " X ", text[:1000])
    text = one_line(re.sub(r"[*`\[\]]|~~", "", text))[:_LONGEST_READ]
    return encode(text).vector * np.float32(bool(text))


def alikeness(drafts: Sequence[Draft]) -> Vectors:
    """How far each item says what each other one says, from 0 to 1."""
    titles = likeness.unit_vectors([each.title for each in drafts], likeness.fragments)
    texts = [f"{each.subject} {each.text[:500]}" for each in drafts]
    whole = likeness.unit_vectors(texts, likeness.fragments)
    found: Vectors = np.maximum(titles @ titles.T, whole @ whole.T)
    np.fill_diagonal(found, 0)
    return found


def _of_status(found: Draft) -> list[float]:
    """The signs of a fix in an item's own text."""
    text = found.item.text[:_LONGEST_READ] + found.item.text[_LONGEST_READ:][-80:]
    return [*vocabulary.mentions_status(text), vocabulary.is_ticked(text)]


def _words_of(item: Item) -> str:
    return "; ".join(content for _, content in item.cells) if item.cells else item.text


def _label_of(item: Item) -> str:
    if item.cells:
        return "; ".join(heading for heading, _ in item.cells)
    lead = bold_lead(item.text)
    return lead[1] if lead else item.label or item.text * item.text.endswith(":")


def _markup(found: Draft) -> list[float]:
    item, text = found.item, found.item.text
    columns = {vocabulary.column_of(heading) for heading, _ in item.cells}
    return [
        *(item.form == form for form in get_args(Form)),
        *(item.level == level for level in (1, 2, 3)),
        *(column in columns for column in _COLUMNS),
        len(item.cells) / 6,
        item.is_field,
        bool(bold_lead(text)),
        log1p(len(text)) / 4,
        log1p(len(found.description)) / 4,
        log1p(item.stop - item.start) / 3,
        "`" in text,
        bool(re.search(r"\.\w+(:|#L)\d", found.text + found.subject)),
        bool(re.match(r"\[[ xX]\]", text)),
        text.rstrip("* ").endswith((":", "：")),
        text.rstrip("* ").endswith(("?", "？")),
        bool(re.search("[❌✗✘⚠]", text)),
    ]


def _statements(found: Draft) -> list[float]:
    is_heading = found.item.form in ("heading", "lead") and len(found.item.text) < 60
    return [
        bool(found.id),
        bool(found.number),
        bool(found.severity) and not found.is_ranking,
        bool(found.severity) and found.is_ranking,
        bool(found.rating),
        found.status == "fixed",
        found.status == "open",
        bool(found.subject),
        found.is_pass,
        found.is_label,
        is_heading and vocabulary.names_findings(found.item.text),
        vocabulary.is_nothing(found.title),
    ]


def _echoes(found: Draft, labels: Counter[str], ids: Counter[str]) -> list[float]:
    mentioned = (vocabulary.ids_in(found.item.text[:_LONGEST_READ]) - {found.id}) & ids.keys()
    return [
        bool(found.item.label) and labels[found.item.label] > 1,
        bool(found.id) and ids[found.id] > 1,
        bool(mentioned),
        bool(re.search(r"#\d", found.item.text)),
    ]


def _lineage(items: Sequence[Item]) -> tuple[Vectors, Vectors]:
    """Whether one item is another's parent, and whether it is any of its ancestors."""
    place = {item: at for at, item in enumerate(items)}
    parent, above = np.zeros((2, len(items), len(items)), np.float32)
    for at, item in enumerate(items):
        known = [place[each] for each in item.ancestors() if each in place]
        parent[at, known[:1]] = above[at, known] = 1
    return parent, above


def _together(keys: Sequence[Hashable]) -> Vectors:
    numbers = {key: at for at, key in enumerate(keys)}
    column = np.array([[numbers[key]] for key in keys])
    return np.asarray(column == column.T, np.float32)


def _nearest(scores: Vectors) -> Vectors:
    return np.asarray(np.eye(len(scores))[scores.argmax(1)] * (scores > 0), np.float32)


def _shares(relation: Vectors) -> Vectors:
    return np.asarray(relation / np.maximum(relation.sum(1, keepdims=True), 1), np.float32)
