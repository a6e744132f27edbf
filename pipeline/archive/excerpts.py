"""Cut a session's turns into excerpts: the rows that are searched, each short enough to show."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any

from afterword.pipeline.archive.pages import FORGOTTEN, Head, Said
from afterword.pipeline.search.terms import record_terms
from afterword.pipeline.text.cutting import sections

_BYTES = 360
_COLUMNS = {
    **dict.fromkeys(("page", "session_id", "transcript", "agent", "folder"), "string"),
    **dict.fromkeys(("speaker", "form", "text", "terms"), "string"),
    **dict.fromkeys(("turn", "part", "line", "size"), "int32"),
    **dict.fromkeys(("at", "ended", "key"), "int64"),
}
"""`size` is the whole turn's length, and `key` is the same for the same text."""


def rows_of(head: Head, said: Sequence[Said]) -> Iterator[tuple[object, ...]]:
    session = head.path.name, head.session_id, head.transcript, head.agent, head.folder
    ended, seen = int(head.ended.timestamp()), set()
    for turn, each in enumerate(said):
        for part, text in enumerate(sections(each.text * (each.text != FORGOTTEN), _BYTES)):
            key = int.from_bytes(hashlib.sha1(text.encode()).digest()[:7])
            if key not in seen:
                seen.add(key)
                what = each.speaker, each.form, text, record_terms(text)
                place = turn, part, each.line, len(each.text)
                yield *session, *what, *place, int(each.at.timestamp()), ended, key


def as_arrow(rows: Sequence[tuple[object, ...]]) -> Any:
    import pyarrow as pa

    columns = zip(*rows, strict=True) if rows else [()] * len(_COLUMNS)
    return pa.table(list(map(list, columns)), schema=pa.schema(_COLUMNS.items()))
