"""Read one item as if it were a finding, taking only what it states outright."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from afterword.pipeline.markdown.escaping import unescape
from afterword.pipeline.reports import vocabulary
from afterword.pipeline.reports.findings import Severity, Status, joined
from afterword.pipeline.reports.outline import Item, bold_lead
from afterword.pipeline.text.words import one_line, shorten, stems

_LONGEST_TITLE = 160
_LONGEST_DESCRIPTION = 1200
_LONGEST_HEADLINE = 2000
_ORDINAL = re.compile(
    r"(?P<word>[^\W\d]{2,14} ?)?[#№]?(?P<number>\d{1,3}(?:\.\d{1,2})*)"
    r"(?(word)(?=\s*[:：.—–(\[-]|$)|(?:[.):、]|(?<=\.\d)(?= )|(?= [—–-] )))\s*"
)
_TAG = re.compile(
    r"\[([^\[\]]{1,60})\](?!\()|[(（]([^()（）]{1,80})[)）]|【([^】]{1,20})】|\*\*([^*]{1,40})\*\*"
    r"|[\u2600-\u2bff\U0001f300-\U0001faff]\ufe0f? ?([^\W\d][\w ]{1,24}+)(?![\w-])"
    r"|`(P\d|[A-Z]{3,9})`|\s[|·]\s([^|·]{1,24})(?=\s[|·]\s)"
)
_LETTERED = re.compile(r"^(?:[A-Z]|[IVX]{2,4}|[一二三四五六七八九十]{1,2})(?:[.)] |、)")
_OPENING = re.compile(r"(.{1,40}?)(\s*[|·:：]|\s[—–-]\s|\.\s|\s*$|\s*(?=[(（][^()]*[)）]$))")
_ENDING = re.compile(r"(?:\s[|·—–→-]|[:：](?=\s?[^\W\d]+$))\s?([^|·—–→:：]{1,40})$")
_DECORATION = re.compile(r"^(?:[^\w`\"'\[(#*/.@$<-]|[.-] )+")
_EMPHASIS = re.compile(r"(`[^`]*`)|~~|(?<![\w/*])\*\*(?![/.*])|(?<![/*\s])\*\*(?![/*])")
_CHECKBOX = re.compile(r"\[([ xX])\]\s+")
_SENTENCE_END = re.compile(r"(?<=[^\s.][^\s.][.!?])\s+(?![a-z])|(?<=。)")


@dataclass(eq=False)
class Draft:
    item: Item
    title: str = ""
    description: str = ""
    id: str = ""
    number: str = ""
    """As in "3." or "Finding 3"."""
    severity: Severity | None = None
    """Its own, not one that a section gives it."""
    is_ranking: bool = False
    """Whether that came from a priority, a risk or a colour, which other things have too."""
    rating: str = ""
    """What it gives as its severity, in words that are not known."""
    hints: list[str] = field(default_factory=list)
    """Other tags and short fields, any of which may be a severity in such words."""
    guess: Severity | None = None
    """How a model read its severity."""
    is_unrated: bool = False
    """As afterword marks a severity that it had to supply."""
    status: Status | None = None
    is_cited_as_fixed: bool = False
    category: str = ""
    subject: str = ""
    is_pass: bool = False
    is_label: bool = False
    """Whether it is a severity or a status and no more, which those below it then have."""

    def rate(self, severity: Severity | None, is_ranking: bool) -> None:
        if severity and (not self.severity or self.is_ranking > is_ranking):
            self.severity, self.is_ranking = severity, is_ranking

    @property
    def text(self) -> str:
        return joined(self.title, self.description)

    @property
    def listed_as(self) -> str:
        return self.id or (self.number and f"#{self.number}")


def draft(item: Item) -> Draft:
    found = Draft(item, number=item.number)
    if item.is_field:
        rest = one_line(item.text[:_LONGEST_HEADLINE])
    else:
        rest = _read_row(found) if item.cells else _read_headline(found, item.text)
        _read_fields(found, list(_fields(item)))
    title = _unmarked(found.title)
    if vocabulary.column_of(title) in ("title", "description") and rest:
        title = ""  # As in **Issue:** text.
    if title and rest and not item.cells and _is_mere_topic(title):
        title = f"{title.rstrip(' .:：')}: {_first_sentence(rest)}"
    found.description = _body(item, rest)
    found.is_label = _is_label(found, f"{title} {rest}")
    title = title or _first_sentence(found.description) or found.listed_as * bool(found.status)
    found.title = shorten(unescape(title), _LONGEST_TITLE).rstrip(" .:。")
    found.description = shorten(unescape(found.description), _LONGEST_DESCRIPTION) or found.title
    return found


def _is_label(found: Draft, left: str) -> bool:
    """A remark in brackets may follow, as in "P2 (can wait)"."""
    item = found.item
    if found.id or item.cells or (found.number and found.status and item.form != "heading"):
        return False
    is_remark = re.fullmatch(r"\s*[(（][^()]*[)）]\s*", left) and item.children
    return bool((found.severity or found.status) and (is_remark or not stems(left)))


def _is_mere_topic(title: str) -> bool:
    return len(title.split()) <= 2 and title.isascii()


def _read_headline(found: Draft, text: str) -> str:
    """Take the tags and the title from an item's opening, and return what follows them."""
    if box := _CHECKBOX.match(text):
        found.status, text = "open" if box[1] == " " else "fixed", text[box.end() :]
    if re.match(r"\W{0,6}~~|[\w.-]{1,12}\W{1,4}~~", text):
        found.status = "fixed"
    first, _, more = text.replace("~~", "").partition("\n")
    first, more = first[:_LONGEST_HEADLINE], first[_LONGEST_HEADLINE:] + " " + more
    found.rate(vocabulary.colour_of(first[:6]), True)
    if found.item.form == "heading":
        found.title = _without_labels(found, _unmarked(_LETTERED.sub("", first)))
        for clause in re.split(r"[:：,]", found.title)[1:] if found.item.children else ():
            found.rate(vocabulary.severity_label(clause), True)
        return ""
    if lead := bold_lead(text := f"{first}\n{more}"):
        found.title = _without_labels(found, one_line(text[: lead.start(1) - 2] + lead[1]))
        first, _, more = text[lead.end() :].lstrip().partition("\n")
    elif (code := re.match(r"`([^`]+)`", first)) and re.match(r"\[|[A-Z]+\d?-\d|P\d$", code[1]):
        first = f"{code[1]} {first[code.end() :]}"
    return f"{_without_labels(found, first, is_title=False)} {more}".strip()


def _without_labels(found: Draft, text: str, is_title: bool = True) -> str:
    """In running text, only a tag at either end is one."""

    def take(tag: re.Match[str]) -> str:
        inside = next(group for group in tag.groups() if group)
        at_edge = (
            is_title
            or not _has_words(tag.string[: tag.start()])
            or not _has_words(tag.string[tag.end() :])
        )
        if at_edge and _take_labels(found, inside):
            return ""
        if at_edge and is_title and vocabulary.says_how_fixed(inside):
            found.status = found.status or "fixed"
        found.hints += [inside] if at_edge and len(inside.split()) <= 3 and not tag[4] else []
        return tag[0]

    tags = (next(filter(None, tag.groups())) for tag in _TAG.finditer(text))
    if len({*map(vocabulary.severity_label, tags)} - {None}) > 2:
        return text  # It sets out the scale.
    is_strip = is_title and found.item.form != "heading" and len(re.findall(" [|·] ", text)) > 1
    text = _TAG.sub(take, text)
    for _ in range(4):
        text = _DECORATION.sub("", text)
        if not found.id and (named := vocabulary.leading_id(text.lstrip("[("))):
            found.id, text = named[0], text.lstrip("[(")[named.end() :].lstrip("]).")
            found.rate(
                vocabulary.severity_of(named[0]) if re.match(r"P\d-", named[0]) else None, False
            )
        elif (ordinal := _ORDINAL.match(text)) and _counts_findings(ordinal["word"]):
            found.number, text = found.number or ordinal["number"], text[ordinal.end() :]
        elif (part := _OPENING.match(text)) and _take_label(found, part[1]):
            text = text[part.end() :]
    if is_strip and found.severity and len(text.split()) <= 3:
        found.category, text = text.strip(" |·"), ""  # As in **ID | High | Naming** — text.
    for _ in range(2):
        end = _ENDING.search(text[-50:])
        if end and (end[0][0] == " " or len(text.split()) > 4) and _take_label(found, end[1]):
            text = text.removesuffix(end[0])
    return text.strip(" |·:：—–")


def _has_words(text: str) -> bool:
    """Beside tags, code and IDs."""
    return bool(re.search(r"[^\W\d_]", re.sub(r"`[^`]*`|[A-Z][A-Z-]*\d+", "", _TAG.sub("", text))))


def _counts_findings(word: str | None) -> bool:
    return not word or vocabulary.names_findings(word)


def _take_labels(found: Draft, tag: str) -> bool:
    """A tag may hold several things, as in "(High, fixed in 1.2)"."""
    taken = [_take_label(found, part) for part in re.split(r"[,;|·]| [—–/-] ", tag)]
    return all(taken)


def _take_label(found: Draft, words: str) -> bool:
    name, _, value = words.rpartition(":")
    if name and vocabulary.column_of(name) not in ("severity", "priority", "status"):
        return False
    if severity := vocabulary.severity_label(words):
        found.rate(severity, vocabulary.is_mere_ranking(words))
    elif status := vocabulary.status_label(value):
        found.status = "open" if "open" in (status, found.status) else "fixed"
    elif vocabulary.plain(value) in ("pass", "passed", "ok"):
        found.is_pass = True
    else:
        return False
    return True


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
    if "count" not in fields:
        found.rate(vocabulary.severity_of(fields.get("priority", "")), True)
        if severity := vocabulary.severity_of(rating := fields.get("severity", "")):
            found.severity, found.is_ranking = severity, False
        elif not found.severity:
            found.rating, found.is_pass = _bare(rating), found.is_pass or vocabulary.is_pass(rating)
    # A row with a cell missing has its status under another heading.
    state = fields.get("status", found.rating)
    found.status = vocabulary.status_of(state) or found.status
    found.is_pass |= vocabulary.is_pass(state)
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
    rest = _read_headline(found, texts[0])
    title = _unmarked(found.title)
    if not title or _is_mere_topic(title) and rest:
        title = ": ".join(filter(None, [title.rstrip(" .:"), _first_sentence(rest)]))
    if not (named or described):  # No column says what is wrong, so its place has to.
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


def _unmarked(text: str) -> str:
    """Without emphasis. The stars of a pattern such as `src/**/*.py` stay."""
    return _EMPHASIS.sub(lambda found: found[1] or "", text)


def _bare(text: str) -> str:
    return shorten(unescape(_unmarked(text).replace("`", "")), _LONGEST_TITLE).strip("—–- ")


def _body(item: Item, rest: str) -> str:
    """On one line, without code, headings, tables and the fields that were read."""
    texts, size = [rest], len(rest)
    for part in item.descendants():
        if size > _LONGEST_DESCRIPTION:
            break
        if part.form not in ("heading", "row"):
            texts += [line for line in part.text.split("\n") if not _is_read_field(line)]
            size += len(part.text)
    return _unmarked(one_line(" ".join(texts)[: 2 * _LONGEST_DESCRIPTION]))


def _is_read_field(line: str) -> bool:
    label = re.match(r"\W{0,3}([\w /]{2,24})\**\s?[:：]", line)
    read = ("severity", "status", "category", "subject", "id", "rated")
    return bool(label and vocabulary.column_of(label[1]) in read)


def _first_sentence(text: str) -> str:
    return _SENTENCE_END.split(_unmarked(one_line(text[: 4 * _LONGEST_TITLE])), maxsplit=1)[0]
