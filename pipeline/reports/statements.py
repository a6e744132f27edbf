"""Read one item as if it were a finding, taking only what it states outright."""

import re
from collections.abc import Iterator

from afterword.pipeline.markdown.escaping import unescape
from afterword.pipeline.reports import vocabulary
from afterword.pipeline.reports.drafts import Draft
from afterword.pipeline.reports.findings import LONGEST_TITLE
from afterword.pipeline.reports.headlines import read_headline, unmarked
from afterword.pipeline.reports.outline import Item
from afterword.pipeline.text.words import one_line, shorten, stems

_LONGEST_DESCRIPTION = 1200
_SENTENCE_END = re.compile(r"(?<=[^\s.][^\s.][.!?])\s+(?![a-z])|(?<=。)")


def draft(item: Item) -> Draft:
    found = Draft(item, number=item.number)
    if item.is_field:
        rest = one_line(item.text[:_LONGEST_DESCRIPTION])
    else:
        rest = _read_row(found) if item.cells else read_headline(found, _own_words(item))
        found.is_pass &= not found.severity or found.is_ranking  # As in "answers 200 (OK)".
        _read_fields(found, list(_fields(item)))
    title = unmarked(found.title)
    if vocabulary.column_of(title) in ("title", "description") and rest:
        title = ""  # As in **Issue:** text.
    if title and rest and not item.cells and _is_mere_topic(title):
        title = f"{title.rstrip(' .:：')}: {_first_sentence(rest)}"
    found.description = _body(item, rest)
    found.is_label = _is_label(found, f"{title} {rest}")
    title = (
        title or _first_sentence(rest or found.description) or found.listed_as * bool(found.status)
    )
    found.title = shorten(unescape(title), LONGEST_TITLE).rstrip(" .:。")
    found.description = shorten(unescape(found.description), _LONGEST_DESCRIPTION) or found.title
    return found


def _own_words(item: Item) -> str:
    first, *more = item.text.split("\n")
    return "\n".join([first, *(line for line in more if not _is_read_field(line))])


def _is_label(found: Draft, left: str) -> bool:
    """A remark in brackets may follow, as in "P2 (can wait)"."""
    item = found.item
    if found.id or item.cells or (found.number and found.status and item.form != "heading"):
        return False
    is_remark = re.fullmatch(r"\s*[(（][^()]*[)）]\s*", left) and item.children
    return bool((found.severity or found.status) and (is_remark or not stems(left)))


def _is_mere_topic(title: str) -> bool:
    return len(title.split()) <= 2 and title.isascii()


def _fields(item: Item) -> Iterator[tuple[str, str]]:
    for cell_heading, content in item.cells:
        if column := vocabulary.column_of(cell_heading):
            yield column, content
    if not item.cells:
        yield from item.fields()
    for child in item.children:
        if child.is_field:
            yield from child.fields()


def _read_fields(found: Draft, given: list[tuple[str, str]]) -> None:
    """A field says more than a tag does, so it has the last word."""
    fields = dict(reversed(given)) | {name: value for name, value in given if name == "done"}
    found.hints += [fields["priority"][:40]] if "priority" in fields else []
    if [name for name, _ in given[:2]] not in (["severity", "count"], ["priority", "count"]):
        found.rate(vocabulary.severity_of(fields.get("priority", "")), True)
        if severity := vocabulary.severity_of(rating := fields.get("severity", "")):
            found.severity, found.is_ranking = severity, False
        elif not found.severity:
            found.rating, found.is_pass = _bare(rating), found.is_pass or vocabulary.is_pass(rating)
    # A row with a cell missing has its status under another heading.
    state = fields.get("status", found.rating)
    found.status = vocabulary.status_of(state) or found.status
    found.is_pass |= vocabulary.is_pass(state, is_rated=bool(found.severity))
    found.is_unrated = fields.get("rated") == "no"
    if found.item.cells and (done := fields.get("done")):
        is_yes = vocabulary.plain(vocabulary.first_clause(done)) == "yes"
        found.status = found.status or ("fixed" if is_yes else vocabulary.status_of(done))
    found.category = found.category or _bare(fields.get("category", ""))
    found.subject = _bare(fields.get("subject", ""))
    if named := vocabulary.leading_id(_bare(fields.get("id", "")).strip("[]")):
        found.id = named[0]
    elif _bare(fields.get("id", "")).strip("#").replace(".", "").isdigit():
        found.number = _bare(fields["id"]).strip("#.")


def _read_row(found: Draft) -> str:
    cells: dict[str | None, list[str]] = {}
    for heading, content in found.item.cells:
        column = vocabulary.column_of(heading)
        if column == "id" and content.startswith(("~~", "**~~")):
            found.status = "fixed"
        if column is None and len(content) < 40 and _is_state_or_id(found, content):
            continue
        if re.search(r"[^\W\d]", content):
            cells.setdefault(column, []).append(content)
    named, described, others = (cells.get(each, []) for each in ("title", "description", None))
    subject = [*cells.get("category", []), *cells.get("subject", [])][:1]
    texts = named + described + others or subject or cells.get("advice", [""])
    rest = read_headline(found, texts[0])
    title = unmarked(found.title)
    if not title or _is_mere_topic(title) and rest:
        title = ": ".join(filter(None, [title.rstrip(" .:"), _first_sentence(rest)]))
    if texts[0] and not (named or described):  # No column says what is wrong, so its place has to.
        above = next(found.item.ancestors(), None)
        place = [*subject, *others][:2] if others[1:] or subject and others else [title]
        title = ": ".join(
            [*([above.label] if above and above.label and len(others) < 2 else []), *place]
        )
    found.title = title
    return " — ".join(filter(None, [rest, *texts[1:]]))


def _is_state_or_id(found: Draft, cell: str) -> bool:
    """For a column whose heading is not known."""
    if (named := vocabulary.leading_id(_bare(cell))) and named[0] == _bare(cell):
        found.id = found.id or named[0]
    elif severity := vocabulary.severity_label(cell):
        found.rate(severity, True)
    elif status := vocabulary.status_label(cell):
        found.status = status
    else:
        return False
    return True


def _bare(text: str) -> str:
    return shorten(unescape(unmarked(text).replace("`", "")), LONGEST_TITLE).strip("—–- ")


def _body(item: Item, rest: str) -> str:
    """On one line, without code, headings, tables and the fields that were read."""
    texts, size = [rest], len(rest)
    for part in item.descendants():
        if size > _LONGEST_DESCRIPTION:
            break
        if part.form not in ("heading", "row"):
            texts += [line for line in part.text.split("\n") if not _is_read_field(line)]
            size += len(part.text)
    return unmarked(one_line(" ".join(texts)[: 2 * _LONGEST_DESCRIPTION]))


def _is_read_field(line: str) -> bool:
    label = re.match(r"\W{0,3}([\w /]{2,24})\**\s?[:：]", line)
    read = ("severity", "status", "category", "subject", "id", "rated")
    return bool(label and vocabulary.column_of(label[1]) in read)


def _first_sentence(text: str) -> str:
    return _SENTENCE_END.split(unmarked(one_line(text[: 4 * LONGEST_TITLE])), maxsplit=1)[0]
