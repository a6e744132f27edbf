"""Read a report that is written for people: what it states, and then what has to be judged."""

from collections.abc import Iterable, Iterator, Sequence

from afterword.config.errors import InputError
from afterword.config.limits import MOST_PASSAGES
from afterword.pipeline.reports import surroundings, weighing
from afterword.pipeline.reports.choosing import Sheet, choose
from afterword.pipeline.reports.drafts import Draft
from afterword.pipeline.reports.findings import Finding, Report, Severity, Status
from afterword.pipeline.reports.judging import Judge, judged
from afterword.pipeline.reports.outline import Item, NestingError, outline
from afterword.pipeline.reports.retelling import stated_severity, told_once
from afterword.pipeline.reports.statements import draft
from afterword.pipeline.text import bounded

_FIXED = 0.6
_WORTH_A_LOOK = 0.25
_MOST_LINES_NAMED = 12
_LONG = 1000


def from_text(lines: Sequence[str], name: str, judge: Judge | None) -> Report:
    try:
        root = outline(lines)
    except NestingError as error:
        raise InputError(f"{name}:{error.line}: {bounded.TOO_DEEP}. Flatten it.") from None
    sheet = Sheet(root, {item: draft(item) for item in root.descendants()}, {})
    sheet = Sheet(root, sheet.drafts, weighing.weigh(_to_weigh(sheet, name)))
    is_clean = surroundings.states_none_found(root)
    if judge and (not is_clean or choose(sheet)):
        sheet = judged(sheet, lines, judge)
    found = told_once(sheet, choose(sheet))
    near = _lines(_near_misses(sheet, found))
    if not found and (near or not is_clean):
        raise InputError(
            f"{name}: no findings were recognised, and it does not plainly say that there are "
            "none. "
            + f"The passages at line {near} may be some. " * bool(near)
            + "Give each a severity, as in `- [High] Title`, or write `No findings.`"
        )
    unstated = [each for each in found if not _stated_status(sheet, each)]
    closed = {each for each in unstated if _judged_status(sheet, each) == "fixed"}
    doubts = {
        "The passages at line {} may be findings too.": near,
        "The findings at line {} are taken as fixed, by their wording.": _lines(closed),
        "The findings at line {} may be fixed, but stay open until they say so.": _lines(
            each for each in unstated if each not in closed and sheet.of(each).fixed >= _FIXED
        ),
    }
    around, findings = surroundings.surroundings(root, lines), findings_of(sheet, found)
    around["warnings"] += [doubt.format(at) for doubt, at in doubts.items() if at]
    around["warnings"] += _unrated(findings)
    return Report(findings=findings, **around)


def from_rows(rows: Iterable[tuple[int, list[tuple[str, str]]]], name: str) -> Report:
    """Every row of a spreadsheet is a finding, unless it says that it passed."""
    drafts = [draft(Item("row", "", line - 1, line, cells=cells)) for line, cells in rows]
    failing = [each for each in drafts if not each.is_pass]
    for untitled in (each for each in failing if not each.title):
        raise InputError(
            f"{name}:{untitled.item.stop}: the row has no title or description. Give it one."
        )
    findings = findings_of(Sheet(Item("heading", "", 0, 0), {}, {}), failing)
    return Report(findings=findings, warnings=_unrated(findings))


def findings_of(sheet: Sheet, found: Sequence[Draft]) -> list[Finding]:
    return [
        Finding(
            id=each.id,
            listed_as=each.listed_as,
            severity=stated_severity(sheet, each) or _judged_severity(sheet, each) or "Medium",
            rated=bool(stated_severity(sheet, each)) and not each.is_unrated,
            status=_stated_status(sheet, each) or _judged_status(sheet, each),
            title=each.title,
            description=each.description,
            category=each.category,
            subject=each.subject,
            line=each.item.start + 1,
        )
        for each in found
    ]


def _to_weigh(sheet: Sheet, name: str) -> list[Draft]:
    """A long report is spared the weighing of what it has stated."""
    drafts = list(sheet.drafts.values())
    if len(drafts) > _LONG:
        stated = set(choose(sheet))
        settled = stated.union(*map(sheet.above, stated))
        drafts = [e for e in drafts if e not in settled and stated.isdisjoint(sheet.above(e))]
    if len(drafts) > MOST_PASSAGES:
        raise InputError(
            f"{name}: more than {MOST_PASSAGES:,} of its passages have no severity. Split it, or "
            "give the findings as CSV or JSON."
        )
    return drafts


def _stated_status(sheet: Sheet, found: Draft) -> Status | None:
    sections = (each.status for each in sheet.above(found) if each.is_label)
    return found.status or next(filter(None, sections), None)


def _judged_status(sheet: Sheet, found: Draft) -> Status:
    """Weights close no finding that has a severity, since they go by its heading too."""
    is_likely = sheet.of(found).fixed >= _FIXED and not stated_severity(sheet, found)
    return "fixed" if is_likely or found.is_cited_as_fixed else "open"


def _judged_severity(sheet: Sheet, found: Draft) -> Severity | None:
    labels = [found.rating, *found.hints, *(each.item.label for each in sheet.above(found))]
    return found.guess or next(filter(None, map(weighing.severity_in, filter(None, labels))), None)


def _near_misses(sheet: Sheet, found: Sequence[Draft]) -> Iterator[Draft]:
    taken = set(found)
    around = taken.union(*map(sheet.above, found))
    for each, chances in sheet.chances.items():
        is_apart = each not in around and taken.isdisjoint(sheet.above(each))
        if is_apart and chances.finding >= max(_WORTH_A_LOOK, chances.again):
            yield each


def _lines(drafts: Iterable[Draft]) -> str:
    lines = [*map(str, sorted(each.item.start + 1 for each in drafts))]
    return ", ".join(lines[:_MOST_LINES_NAMED]) + " and more" * bool(lines[_MOST_LINES_NAMED:])


def _unrated(findings: Sequence[Finding]) -> list[str]:
    count = sum(not each.rated for each in findings)
    said = f"{count} finding(s) have no known severity: Medium, unless their wording gives another."
    return [said] if count else []
