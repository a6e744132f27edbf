"""Take the ID, the severity and the status out of the words that an item opens with."""

import re
from functools import partial

from afterword.pipeline.reports import vocabulary
from afterword.pipeline.reports.drafts import Draft
from afterword.pipeline.reports.outline import bold_lead
from afterword.pipeline.text.words import one_line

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
_FIX_AVAILABLE = re.compile(r"(?i)\bin [v>=≥ ]*\d+\.\d")
"""Beside a package, "fixed in 2.1" names the version to upgrade to."""
_CHECKBOX = re.compile(r"\[([ xX])\]\s+")


def read_headline(found: Draft, text: str) -> str:
    """Take the tags and the title from an item's opening, and return what follows them."""
    if box := _CHECKBOX.match(text):
        found.status, text = "open" if box[1] == " " else "fixed", text[box.end() :]
    if re.match(r"\W{0,6}~~|[\w.-]{1,12}\W{1,4}~~", text):
        found.status = "fixed"
    first, _, more = text.replace("~~", "").partition("\n")
    first, more = first[:_LONGEST_HEADLINE], first[_LONGEST_HEADLINE:] + " " + more
    found.rate(vocabulary.colour_of(first[:6]), True)
    if found.item.form == "heading":
        found.title = _without_labels(found, unmarked(_LETTERED.sub("", first)))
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
    tags = (next(filter(None, tag.groups())) for tag in _TAG.finditer(text))
    if len({*map(vocabulary.severity_label, tags)} - {None}) > 2:
        return text  # It sets out the scale.
    is_strip = is_title and found.item.form != "heading" and len(re.findall(" [|·] ", text)) > 1
    text = _without_opening(found, _TAG.sub(partial(_unless_label, found, is_title), text))
    if is_strip and found.severity and len(text.split()) <= 3:
        found.category, text = text.strip(" |·"), ""  # As in **ID | High | Naming** — text.
    return _without_ending(found, _without_ending(found, text)).strip(" |·:：—–")


def _unless_label(found: Draft, is_title: bool, tag: re.Match[str]) -> str:
    """A tag is a label at either end. Within a title, a severity is one too."""
    inside = next(filter(None, tag.groups()))
    sides = tag.string[: tag.start()], tag.string[tag.end() :]
    is_apart = not all(map(has_words, sides)) or is_title and not tag[2]
    if _FIX_AVAILABLE.search(inside) or not (
        is_apart or is_title and vocabulary.severity_label(inside)
    ):
        return tag[0]
    if _take_labels(found, inside):
        return ""
    if is_title and vocabulary.says_how_fixed(inside):
        found.status = found.status or "fixed"
    found.hints += [inside] if len(inside.split()) <= 3 and not tag[4] else []
    return tag[0]


def _without_opening(found: Draft, text: str) -> str:
    """An ID, a number and labels, in any order."""
    for _ in range(4):
        text = _DECORATION.sub("", text)
        if not found.id and (named := vocabulary.leading_id(text.lstrip("[("))):
            found.id, text = named[0], re.sub(r"^(/\d+)*[\]).]*", "", named.string[named.end() :])
            if re.match(r"P\d-", found.id):
                found.rate(vocabulary.severity_of(found.id), False)
        elif (ordinal := _ORDINAL.match(text)) and _counts_findings(ordinal["word"]):
            found.number, text = found.number or ordinal["number"], text[ordinal.end() :]
        elif (part := _OPENING.match(text)) and _take_label(found, part[1]):
            text = text[part.end() :]
    return text


def _without_ending(found: Draft, text: str) -> str:
    """What follows a colon may be a value, as in "Effort: Low" or "The state stays: closed"."""
    if not (end := _ENDING.search(text[-50:])) or _FIX_AVAILABLE.search(end[1]):
        return text
    is_apart = end[0][0] == " " or (len(text.split()) > 4 and vocabulary.severity_label(end[1]))
    if is_apart and vocabulary.says_how_fixed(end[1]):
        found.status = found.status or "fixed"
    return text.removesuffix(end[0]) if is_apart and _take_label(found, end[1]) else text


def has_words(text: str) -> bool:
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


def unmarked(text: str) -> str:
    """Without emphasis. The stars of a pattern such as `src/**/*.py` stay."""
    return _EMPHASIS.sub(lambda found: found[1] or "", text)
