"""Find the stored statements that a block may repeat or contradict (S5)."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from afterword.pipeline import words
from afterword.pipeline.blocks import Block
from afterword.pipeline.decoding import parse_time
from afterword.pipeline.search.index import Index
from afterword.pipeline.search.matching import similarities
from afterword.pipeline.search.records import Shelf
from afterword.pipeline.search.rows import Row
from afterword.pipeline.search.table import all_of, called, one_of
from afterword.pipeline.search.terms import query_terms

_NEAREST = 6
_STATEMENT_END = re.compile(r"\n\s*(?:[-*] +)?|(?<=[^\s.][^\s.][.!?]) +(?=[A-Z])|(?<=[。！？])")


@dataclass(frozen=True)
class Neighbour:
    id: str
    text: str
    similarity: float = 1.0
    path: Path | None = None
    """None for a block that is not stored yet."""
    said_at: datetime | None = None
    is_memory: bool = True
    """False for a rule in a file that afterword only reads."""
    sensitive: bool = False


def find(
    index: Index, shelves: Sequence[Shelf], blocks: Sequence[Block], hidden: Collection[str]
) -> list[list[Neighbour]]:
    """For each block, nearest first. One that is stored already has just itself."""

    def query(numbered: dict[int, Shelf], within: str | None) -> list[list[Neighbour]]:
        current = all_of(within, "superseded_by = ''")
        ids = one_of("id", (block.id for block in blocks))
        stored = {row["id"]: row for row in index.table.where(all_of(within, ids))}
        return [
            [_neighbour(stored[block.id], block.detail, 1.0, numbered)]
            if block.id in stored
            else _near(index, block, current, numbered, hidden)
            for block in blocks
        ]

    return index.search(shelves, query)


def named(index: Index, shelves: Sequence[Shelf], name: str) -> Neighbour | None:
    """The record with this id or file name."""

    def query(numbered: dict[int, Shelf], within: str | None) -> Neighbour | None:
        rows = index.table.where(all_of(within, called(name)))
        rank = {number: at for at, number in enumerate(numbered)}
        row = min(rows, key=lambda row: (row["id"] != name, rank[row["shelf"]]), default=None)
        return _neighbour(row, row["text"], 1.0, numbered) if row else None

    return index.search(shelves, query) if name else None


def _near(
    index: Index, block: Block, condition: str, shelves: dict[int, Shelf], hidden: Collection[str]
) -> list[Neighbour]:
    terms = query_terms(block.detail)[:60]
    rows = index.table.matching(terms, condition, _NEAREST // 2) if terms else []
    if index.embedder and index.embedder.can_read(block.detail):
        rows += index.table.nearest(index.embedder.embed([block.detail])[0], condition, _NEAREST)
    distinct = {
        (row["shelf"], row["id"], row["part"]): row for row in rows if row["id"] not in hidden
    }
    statements = [
        (row, text) for row in distinct.values() for text in _statements(row["text"], block.detail)
    ]
    alike = similarities([block.detail, *(text for _, text in statements)], index.embedder)[0, 1:]
    best: dict[str, Neighbour] = {}
    for at in (-alike).argsort():
        row, text = statements[at]
        best.setdefault(row["id"], _neighbour(row, text, float(alike[at]), shelves))
    return list(best.values())


def _statements(text: str, detail: str) -> list[str]:
    """The whole text, and its sentence most like `detail`: a file may hold many facts."""
    wanted = words.stems(detail)
    closest = max(
        _STATEMENT_END.split(text), key=lambda sentence: len(words.stems(sentence) & wanted)
    )
    return list(dict.fromkeys([text, closest.strip() or text]))


def _neighbour(row: Row, text: str, similarity: float, shelves: dict[int, Shelf]) -> Neighbour:
    return Neighbour(
        id=row["id"],
        text=text,
        similarity=similarity,
        path=shelves[row["shelf"]].root / row["file"],
        said_at=parse_time(row["recorded"]) if row["dated"] else None,
        is_memory=row["kind"] == "memory",
        sensitive=row["sensitive"],
    )
