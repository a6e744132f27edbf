"""Recognise a finding that a report tells again, in a summary, a table or a plan."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence

from afterword.pipeline.reports import likeness, signs
from afterword.pipeline.reports.choosing import LIKELY, Sheet
from afterword.pipeline.reports.drafts import Draft
from afterword.pipeline.reports.findings import SEVERITIES, Severity
from afterword.pipeline.text import words

_RETOLD = 0.5
_RETOLD_IF_SUSPECT = 0.12
_RETOLD_IF_CLOSING = 0.3
_WORD_FOR_WORD = 0.95
_SUSPECT = 0.3
_RIVALS = 3
_MOST_COMPARED = 1000
"""Each with each. Among more, only an equal ID or title is a retelling."""


def told_once(sheet: Sheet, chosen: Sequence[Draft]) -> list[Draft]:
    """The fullest telling of each, with whatever else the others state."""
    taken = set(chosen)
    echoes = [
        each
        for each, chances in sheet.chances.items()
        if each not in taken and chances.again > _SUSPECT and (each.severity or each.status)
    ]
    tellings = sorted(chosen, key=lambda each: (-sheet.of(each).finding, each.item.cells != []))
    retold: set[Draft] = set()
    heard: set[tuple[Draft, Hashable]] = set()
    pairs = sorted(_pairs([*tellings, *echoes], len(tellings)), key=lambda each: -each[0])
    lists = _lists_that_retell(tellings, pairs)
    for alike, first, again in pairs:
        # Two entries of one list are two findings, however alike.
        place = _place(again)
        if {first, again} & retold or (first, place) in heard or place == _place(first):
            continue
        is_own = again in taken and place not in lists and _stands_alone(again, first)
        if _translates(first, again) or (
            not is_own and _retells(sheet, first, again, alike, again in taken)
        ):
            retold.add(again)
            heard.add((first, place))
            _complete(sheet, first, again)
    return [each for each in chosen if each not in retold]


def stated_severity(sheet: Sheet, found: Draft) -> Severity | None:
    """Its own, or else its section's. A section outranks a mere impact or colour."""
    section = next((each for each in sheet.above(found) if each.severity), None)
    if section and (not found.severity or (found.is_ranking and section.is_label)):
        return section.severity
    return found.severity


def _place(found: Draft) -> Hashable:
    return found.item.parent, found.item.form, found.item.group


def _lists_that_retell(
    tellings: Sequence[Draft], pairs: Sequence[tuple[float, Draft, Draft]]
) -> set[Hashable]:
    """Those in which several entries, and half of all, are like a finding elsewhere."""
    sizes = Counter(map(_place, tellings))
    like = {b for alike, a, b in pairs if alike >= _RETOLD_IF_CLOSING and _place(a) != _place(b)}
    counts = Counter(map(_place, like))
    return {place for place, count in counts.items() if count >= max(2, sizes[place] / 2)}


def _stands_alone(again: Draft, first: Draft) -> bool:
    """Whether it has a severity of its own, and a word that the other lacks."""
    is_named_alike = again.id and again.id == first.id
    adds = words.stems(again.title) - words.stems(f"{first.text} {first.subject}")
    return bool(again.severity and not again.is_ranking and adds and not is_named_alike)


def _translates(first: Draft, again: Draft) -> bool:
    """The same number and severity, and the same names from the code, in another language."""
    if not first.listed_as or (first.listed_as, first.severity) != (
        again.listed_as,
        again.severity,
    ):
        return False
    ours, theirs = (likeness.code_names(f"{each.subject} {each.text}") for each in (first, again))
    is_foreign = any(
        tell(first.text) != tell(again.text) for tell in (words.looks_english, words.is_latin)
    )
    return is_foreign and 2 * len(ours & theirs) > len(ours | theirs)


def _pairs(drafts: list[Draft], tellings: int) -> Iterator[tuple[float, Draft, Draft]]:
    """Each with earlier ones that it may retell. An equal ID adds 1 to their likeness."""
    alike = signs.alikeness(drafts) if 0 < len(drafts) <= _MOST_COMPARED else None
    named: dict[str, list[int]] = defaultdict(list)
    for at, again in enumerate(drafts):
        names = {again.id, again.number, again.title.casefold()} - {""}
        known = {n for name in names for n in named[name][:_RIVALS]}
        near = (
            [] if alike is None else (-alike[at, : min(at, tellings)]).argsort()[:_RIVALS].tolist()
        )
        for n in sorted(known | set(near)):
            first = drafts[n]
            score = float(first.title == again.title if alike is None else alike[at, n])
            yield score + bool(again.id and again.id == first.id), first, again
        for name in names if at < tellings else ():
            named[name].append(at)


def _retells(sheet: Sheet, first: Draft, again: Draft, alike: float, is_chosen: bool) -> bool:
    one, other = first.item, again.item
    chances = sheet.of(again)
    is_suspect = chances.again > _SUSPECT and chances.finding < LIKELY
    if first.id and again.id:  # A second run may use a first one's IDs again, and list both.
        return first.id == again.id and (is_suspect or alike - 1 >= _RETOLD_IF_SUSPECT)
    if is_chosen and _is_graver(sheet, again, first):
        return False
    is_same_style = one.form == other.form and bool(first.severity) == bool(again.severity)
    if is_same_style and not one.cells and (again.severity or not is_suspect):
        return alike >= _WORD_FOR_WORD and first.subject == again.subject
    if again.status == "fixed" and not (again.number and again.number == first.number):
        return alike >= (_RETOLD_IF_CLOSING if is_suspect else _RETOLD)
    return alike >= (_RETOLD_IF_SUSPECT if is_suspect else _RETOLD) and (
        is_suspect or one.form != other.form
    )


def _is_graver(sheet: Sheet, one: Draft, other: Draft) -> bool:
    """By a severity, where a mere ranking would not count."""
    source = sheet.rated_by(one)
    if not source.severity or source.is_ranking or not (theirs := stated_severity(sheet, other)):
        return False
    return SEVERITIES.index(source.severity) < SEVERITIES.index(theirs)


def _complete(sheet: Sheet, first: Draft, again: Draft) -> None:
    if not stated_severity(sheet, first) and not again.is_ranking:
        first.severity = again.severity
    first.status = first.status or again.status
    first.category, first.subject = first.category or again.category, first.subject or again.subject
    first.id = first.id or again.id * bool(again.item.cells)
