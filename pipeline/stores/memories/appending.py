"""Add a dated entry to a log in the shape and at the end that the log itself uses."""

import re
from datetime import datetime
from itertools import islice

from afterword.pipeline.markdown import escaping, fences, frontmatter
from afterword.pipeline.markdown.document import Document
from afterword.pipeline.stores.memories.parsing import (
    NOTE,
    entry_date,
    entry_head,
    entry_spans,
)

_AFTER_A_DATE = tuple("—–-:|*])")
"""What would be read as the end of the date's own markup."""
_ENTRIES_READ = 3
_LINES_READ = 500
_NEWEST_FIRST = re.compile(
    r"(?i)(newest|latest|most recent|new)( \w+){0,3} (first|(at|on|to) (the )?top)"
    r"|reverse[- ]chronological"
)
_NEWEST_LAST = re.compile(r"(?i)oldest( \w+)? first|(newest|latest|new)( \w+){0,3} (last|bottom)")
_FIELD_LABEL = re.compile(r"(- )?(\*\*[^*]{2,20}(:\*\*|\*\*:)|[A-Z]{3,12}:) ")


def append_entry(
    document: Document, when: datetime, title: str, text: str, note: str, grows_at_top: bool
) -> None:
    """`title` may be empty; `note` is the entry's comment."""
    at_top, spans = _order_and_entries(document.lines, grows_at_top)
    if not spans:
        lines = ["---", *plain_entry(f"[{when:%F}] ", title, text), note]
        rules = [at for at, line in enumerate(document.lines) if line.rstrip() == "---"]
        end = document.text_end(0, len(document.lines))
        if rules and rules[-1] == end - 1 >= frontmatter.length(document.lines):
            document.insert(
                end, lines[1:]
            )  # The file already ends on the rule that opens an entry.
        else:
            document.append_block(lines)
        return
    start, stop = spans[0 if at_top else -1]
    lines = [*_shaped_like(document.lines[start:stop], when, title, text), note]
    rule = document.text_end(0, start) - 1
    ruled = rule >= frontmatter.length(document.lines) and document.lines[rule].rstrip() == "---"
    if ruled:
        lines = [*document.lines[rule:start], *lines]
    at = (rule if ruled else start) if at_top else stop
    if lines[0].startswith(("- ", "* ")):
        document.insert(at, [lines[0], *(f"  {line}" for line in lines[1:])])
    else:
        document.insert_block(at, lines)


def last_entries(lines: list[str]) -> list[str]:
    """A long log's front matter and its end, from between two of our entries. Else all of it."""
    ends = (at for at in reversed(range(len(lines))) if NOTE.fullmatch(lines[at]))
    cut = next(islice(ends, _ENTRIES_READ, None), None)
    if cut is None or fences.left_open(lines[:cut]) is not None:
        return lines
    return [*lines[: frontmatter.length(lines)], "", *lines[cut + 1 :]]


def _order_and_entries(lines: list[str], grows_at_top: bool) -> tuple[bool, list[tuple[int, int]]]:
    """Whether the log grows at its top, and its entries at that end. Its middle is not parsed."""
    end = last_entries(lines)
    is_short = end is lines or len(lines) <= _LINES_READ
    spans = entry_spans(lines) if is_short else entry_spans(lines[:_LINES_READ])[:-1]
    if grows_at_top or _grows_at_top(lines, spans):
        return True, spans or entry_spans(lines)
    skipped = len(lines) - len(end)
    return False, [(skipped + first, skipped + stop) for first, stop in entry_spans(end)]


def _grows_at_top(lines: list[str], spans: list[tuple[int, int]]) -> bool:
    preamble = " ".join(lines[: spans[0][0]] if spans else lines)
    if _NEWEST_LAST.search(preamble):
        return False
    if _NEWEST_FIRST.search(preamble):
        return True
    # Ours are left out: a backlog is graded newest first, which says nothing of the file's habit.
    by_hand = [start for start, stop in spans if "<!-- afterword " not in lines[stop - 1]]
    dates = [date for start in by_hand if (date := entry_date(lines[start]))]
    return len(dates) > 1 and dates[0] > dates[-1]


def plain_entry(opening: str, title: str, text: str) -> list[str]:
    first, *rest = escaping.paragraph(text)
    if not title and opening and first.startswith(_AFTER_A_DATE):
        title = "Note"
    return [opening + (f"**{escaping.label(title)}** — " if title else "") + first, *rest]


def _shaped_like(model: list[str], when: datetime, title: str, text: str) -> list[str]:
    head = entry_head(model[0])
    assert head
    date = when.strftime("%F").replace("-", head["date"][4])
    if not head["lead"].startswith("#"):
        opening = head["lead"] + date + head["trail"]
        if opening.count("**") == 1:  # The bold part holds the title too.
            opening, title = f"{opening}{escaping.label(title or 'Note')}** ", ""
        label = _FIELD_LABEL.match(head["rest"])
        return plain_entry(opening.rstrip() + " " + (label[0] if label else ""), title, text)
    name = escaping.inline(title or text)[:100]
    if head.start("rest") < head.start("date"):
        heading = head["lead"] + name + head["trail"] + date + head["close"]
    else:
        heading = head["lead"] + date + head["trail"] + (name if head["rest"] else "")
    gap = [""] if len(model) > 1 and not model[1].strip() else []
    label = _FIELD_LABEL.match(next((line for line in model[1:] if line.strip()), ""))
    return [heading.rstrip(), *gap, *plain_entry(label[0] if label else "", "", text)]
