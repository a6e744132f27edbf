"""Cut records into the index's rows, each short enough for the embedder to read whole."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from afterword.pipeline.search.records import Record, Shelf
from afterword.pipeline.search.terms import record_terms
from afterword.pipeline.text.cutting import sections
from afterword.pipeline.text.dates import parse_time, timestamp
from afterword.pipeline.text.decoding import well_formed
from afterword.pipeline.text.digests import digest
from afterword.pipeline.text.secrets import redact

Row = dict[str, Any]

_SECTION_BYTES = 720
"""Dense technical text runs to about three bytes a word piece, and the embedder reads 256."""


def rows_of(record: Record, shelf: int, file: str, modified: float) -> Iterator[Row]:
    """Rows without their vectors. `embedded` is the text to embed, and `content` its digest."""
    title, cues = (redact(well_formed(text)) for text in (record.title, record.cues))
    parts = sections(redact(well_formed(record.text)), _SECTION_BYTES)
    for part, text in enumerate(parts or [cues]):
        titled = text if text.startswith(title.rstrip("…")) else f"{title}. {text}"
        fresh_cues = cues if part == 0 or record.sensitive else ""
        yield {
            "shelf": shelf,
            "file": file,
            "id": record.id,
            "part": part,
            "kind": record.kind,
            "type": record.type,
            "name": record.name,
            "title": title,
            "text": text,
            "cues": fresh_cues,
            "terms": record_terms(f"{titled} {_new_words(fresh_cues, titled)}"),
            "recorded": timestamp(record.recorded or datetime.fromtimestamp(modified, UTC)),
            "dated": record.recorded is not None,
            "superseded_by": record.superseded_by,
            "valid_until": record.valid_until,
            "sensitive": record.sensitive,
            "claim": redact(well_formed(record.claim)) if part == 0 else "",
            "embedded": (embedded := f"{titled} {_new_phrases(fresh_cues, titled)}".strip()),
            "content": digest(embedded),
        }


def record_of(row: Row, shelf: Shelf) -> Record:
    """As much of its record as one row holds."""
    names = "id kind type title text cues name superseded_by valid_until sensitive claim".split()
    recorded = parse_time(row["recorded"]) if row["dated"] else None
    return Record(path=shelf.root / row["file"], recorded=recorded, **{n: row[n] for n in names})


def _new_words(cues: str, text: str) -> str:
    """A description usually repeats the text, and would count its words twice."""
    present = set(re.findall(r"\w+", text.lower()))
    return " ".join(
        w for w in cues.split() if not present.issuperset(re.findall(r"\w+", w.lower()))
    )


def _new_phrases(cues: str, text: str) -> str:
    return cues if len(_new_words(cues, text).split()) > 1 else ""
