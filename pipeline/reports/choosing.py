"""Choose the items that are findings: those that say so, and those that are likely to be."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from afterword.pipeline.reports import vocabulary
from afterword.pipeline.reports.drafts import Draft
from afterword.pipeline.reports.findings import SEVERITIES
from afterword.pipeline.reports.headlines import has_words
from afterword.pipeline.reports.outline import Item
from afterword.pipeline.reports.weighing import Chances

LIKELY = 0.4
_HOPELESS = 0.1
_UNWEIGHED = Chances(finding=0.0, again=0.0, fixed=0.0)


@dataclass(frozen=True)
class Sheet:
    """A report's items, with what each states and how it was judged."""

    root: Item
    drafts: Mapping[Item, Draft]
    chances: Mapping[Draft, Chances]

    def of(self, found: Draft) -> Chances:
        return self.chances.get(found, _UNWEIGHED)

    def above(self, found: Draft) -> Iterator[Draft]:
        return (self.drafts[item] for item in found.item.ancestors())

    def rated_by(self, found: Draft) -> Draft:
        """The nearest that has a severity, from the item itself upwards. Else the item."""
        return next((each for each in (found, *self.above(found)) if each.severity), found)

    def below(self, item: Item) -> list[Draft]:
        return [self.drafts[child] for child in item.children]


def choose(sheet: Sheet) -> list[Draft]:
    """In the report's order. A finding that is told twice is still there twice."""
    likely = set(_likely(sheet, sheet.root)[1])
    found = _with_stated(sheet, likely, sheet.root)
    if any(each in likely for each in found):
        found = [each for each in found if each in likely or not _only_ranks(sheet, each)]
    return sorted(found, key=lambda each: each.item.start)


def is_stated(found: Draft) -> bool:
    """Whether it has a severity of its own, and is neither a count nor a check that passed."""
    return bool(found.severity) and not found.is_label and _has_substance(found)


def _has_substance(found: Draft) -> bool:
    title = found.title
    is_bare = title == found.listed_as and bool(found.status)
    is_count = re.fullmatch(r"\d+ \w+", title) and vocabulary.names_findings(title)
    is_empty = not has_words(title.replace("`", "")) or vocabulary.is_nothing(title)
    return not (is_empty and not is_bare or is_count or found.is_pass)


def _likely(sheet: Sheet, parent: Item) -> tuple[float, list[Draft]]:
    """Findings do not nest, so an item is taken only where it outweighs those within it."""
    total, taken = 0.0, list[Draft]()
    for found in sheet.below(parent):
        within, inner = _likely(sheet, found.item)
        own = sheet.of(found).finding - LIKELY
        if own > within and not found.is_label and _has_substance(found):
            within, inner = own, [found]
        total += within
        taken += inner
    return total, taken


def _with_stated(sheet: Sheet, likely: set[Draft], parent: Item) -> list[Draft]:
    """No judgement removes what has a severity, whether its own or its section's."""
    found = {each: _within(sheet, likely, each) for each in sheet.below(parent)}
    taken = [each for each, inner in found.items() if each in inner]
    if _is_legend(sheet, taken):
        return [each for key, inner in found.items() if key not in taken for each in inner]
    section = _section_of(sheet, likely, parent)
    holder = parent.parent if parent.form == "paragraph" and not parent.is_field else parent
    if section and section.is_label and section.item in (parent, holder):
        entries = _entries(list(found))
    elif section:
        entries = _peers(taken, list(found))
    else:  # A row whose severity is missing or strange is one of the list all the same.
        peers = _peers([e for e in taken if is_stated(e) and not e.is_ranking], list(found))
        entries = [each for each in peers if each.rating or (each.id and each.item.cells)]
    for each in filter(_has_substance, entries):
        found[each] = found[each] or [each]
    return [each for inner in found.values() for each in inner]


def _within(sheet: Sheet, likely: set[Draft], found: Draft) -> list[Draft]:
    inner = _with_stated(sheet, likely, found.item)
    if found not in likely and not is_stated(found):
        return inner
    firm = [each for each in inner if not _is_ranked(sheet, each, found) and each.severity]
    has_fields = found.item.level > 1 and any(each.is_field for each in found.item.children)
    if is_stated(found) and not found.is_ranking and (found.id or has_fields or found in likely):
        return [found, *firm]
    is_section = inner and (
        found not in likely or not all(_is_ranked(sheet, e, found) for e in inner)
    )
    return inner if is_section else [found]


def _is_ranked(sheet: Sheet, found: Draft, within: Draft) -> bool:
    """Whether nothing firmer than a ranking speaks for it, short of the item that it is in."""
    for each in (found, *sheet.above(found)):
        if each is within or (each.severity and not each.is_ranking):
            return each is within
    return True


def _lists_by_status(section: Draft) -> bool:
    """As a second review does. Any list of tasks has "Done" and "Pending"."""
    return not re.search(r"(?i)done|complete|pending|todo|progress|new|not", section.item.label)


def _section_of(sheet: Sheet, likely: set[Draft], item: Item) -> Draft | None:
    """What gives a severity or a status to all within this item, unless that is a finding."""
    for each in (sheet.drafts[above] for above in (item, *item.ancestors()) if above.parent):
        if each in likely or (each.id and each.severity):
            return None
        if each.severity or (each.is_label and _lists_by_status(each)):
            return each
    return None


def _entries(children: list[Draft]) -> list[Draft]:
    """Of a section. Its paragraphs are entries only where it has nothing else."""
    prose = [each for each in children if not each.item.is_field] or children[:1]
    has_list = any(each.item.children for each in prose)
    return [each for each in children if each.item.form != "paragraph"] or prose * (not has_list)


def _peers(taken: list[Draft], children: list[Draft]) -> list[Draft]:
    places = {(each.item.form, each.item.group) for each in taken}
    return [each for each in children if (each.item.form, each.item.group) in places]


def _only_ranks(sheet: Sheet, found: Draft) -> bool:
    """Plans have priorities too, and packages have risks."""
    return sheet.rated_by(found).is_ranking and _is_hopeless(sheet, found)


def _is_hopeless(sheet: Sheet, found: Draft) -> bool:
    return found in sheet.chances and sheet.of(found).finding < _HOPELESS


def _is_legend(sheet: Sheet, entries: list[Draft]) -> bool:
    """It goes down the scale one step at a time, and names nothing."""
    ranks = [SEVERITIES.index(each.severity) for each in entries if each.severity]
    is_scale = 3 <= len(ranks) <= 5 and ranks == [min(ranks[0] + n, 3) for n in range(len(ranks))]
    return is_scale and all(
        _is_hopeless(sheet, each) and not (each.subject or each.item.children or "`" in each.text)
        for each in entries
    )
