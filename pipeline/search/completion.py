"""Finish a word that is still being typed, from the words that the index holds."""

import re
from collections import Counter

from afterword.pipeline.search.inflections import MARK
from afterword.pipeline.search.table import Table, all_of, quoted
from afterword.pipeline.text import words

_ROWS_READ = 200


def completed(table: Table, query: str, condition: str | None) -> str:
    """The query with its last word finished the commonest way, unless that word is whole."""
    last: str = re.split(r"[\W_]", query)[-1]
    start = last.casefold()
    if len(start) < 2 or start in words.STOP_WORDS or words.UNSPACED.search(start):
        return query
    # A guess must not count as asking for a sensitive topic.
    has_it = all_of(condition, "NOT `sensitive`", f"regexp_like(terms, {quoted(f'(^| ){start}')})")
    rows = table.where(has_it, ["terms", "vector"], _ROWS_READ)
    counts: Counter[str] = Counter(
        t for row in rows for t in row["terms"].split() if t.startswith(start) and t[-1] != MARK
    )
    if not counts or start in counts:
        return query
    return query.removesuffix(last) + min(counts, key=lambda t: (-counts[t], len(t), t))
