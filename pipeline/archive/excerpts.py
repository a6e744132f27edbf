"""Cut a session's turns into excerpts: the rows that are searched, each short enough to show."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from afterword.pipeline.archive.folder import Archive
from afterword.pipeline.archive.pages import FORGOTTEN, Head, Said
from afterword.pipeline.archive.spreading import spread
from afterword.pipeline.search.terms import record_terms
from afterword.pipeline.text.cutting import sections

Values = tuple[object, ...]

_BYTES_A_SECOND = 2_000_000
_BYTES = 360
_COLUMNS = {
    **dict.fromkeys(("page", "session_id", "transcript", "agent", "folder"), "string"),
    **dict.fromkeys(("speaker", "form", "text", "terms"), "string"),
    **dict.fromkeys(("turn", "turns", "part", "line", "size"), "int32"),
    **dict.fromkeys(("at", "ended", "key"), "int64"),
}
"""`size` is the whole turn's length, and `key` is the same for the same text."""


def of_pages(paths: Sequence[Path], size: int) -> Iterator[tuple[list[Values], str | None]]:
    """For each page its rows, or why it has none. `size` is that of them all."""
    return spread(_of_page, paths, size / _BYTES_A_SECOND)


def _of_page(path: Path) -> tuple[list[Values], str | None]:
    archive = Archive(path.parents[2], warns=False)
    head = archive.head(path)
    return list(_rows_of(head, archive.read(head))) if head else [], archive.problems.get(path)


def _rows_of(head: Head, said: Sequence[Said]) -> Iterator[Values]:
    ended, seen = int(head.ended.timestamp()), set()
    for turn, each in enumerate(said):
        session = (
            head.path.name,
            head.session_id,
            head.transcript,
            head.source_of(each),
            head.folder,
        )
        for part, text in enumerate(sections(each.text * (each.text != FORGOTTEN), _BYTES)):
            key = int.from_bytes(hashlib.sha1(text.encode()).digest()[:7])
            if key not in seen:
                seen.add(key)
                what = each.speaker, each.form, text, record_terms(text)
                place = turn, len(said), part, each.line, len(each.text)
                yield *session, *what, *place, int(each.at.timestamp()), ended, key


def as_arrow(rows: Sequence[Values]) -> Any:
    import pyarrow as pa

    columns = zip(*rows, strict=True) if rows else [()] * len(_COLUMNS)
    return pa.table(list(map(list, columns)), schema=pa.schema(_COLUMNS.items()))
