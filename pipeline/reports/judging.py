"""Have a model settle what a report does not state and the weights are not sure of."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import log
from typing import NamedTuple, Protocol

from afterword.pipeline.fitted.models import chance
from afterword.pipeline.reports.choosing import LIKELY, Sheet, choose
from afterword.pipeline.reports.drafts import Draft
from afterword.pipeline.reports.findings import Severity
from afterword.pipeline.reports.retelling import stated_severity, told_once

_WORTH_READING = 0.15
_MOST_DOUBTS = 24
_SMALL_MODELS_SAY = 1.0
"""In log-odds. Its verdict is evidence beside the weights', and no more."""


class Cited(NamedTuple):
    """A finding as a capable model names it."""

    line: int
    severity: Severity | None
    fixed_on: int | None
    """The line which says that it is fixed."""


class Judge(Protocol):
    """Each raises `ModelError` or `DeferredError`."""

    @property
    def reads_whole(self) -> bool: ...

    def may_see(self, text: str) -> bool: ...

    def cite(self, lines: Mapping[int, str]) -> list[Cited]: ...

    def are_problems(self, passages: Sequence[tuple[str, str]]) -> list[bool]:
        """Each comes with the headings that it stands under."""

    def are_same(self, pairs: Sequence[tuple[str, str]]) -> list[bool]: ...


def judged(sheet: Sheet, lines: Sequence[str], judge: Judge) -> Sheet:
    stated = {each for each in told_once(sheet, choose(sheet)) if stated_severity(sheet, each)}
    unsettled = [
        each
        for each in sheet.chances
        if each not in stated and stated.isdisjoint(sheet.above(each))
    ]
    if not judge.reads_whole:
        return _with_verdicts(sheet, unsettled, judge)
    is_plain = stated and all(sheet.of(each).finding < _WORTH_READING for each in unsettled)
    return sheet if is_plain else _as_cited(sheet, lines, judge)


def _with_verdicts(sheet: Sheet, unsettled: list[Draft], judge: Judge) -> Sheet:
    least, most = (chance(_odds(LIKELY) + sign * _SMALL_MODELS_SAY) for sign in (-1, 1))
    doubts = [each for each in unsettled if least < sheet.of(each).finding < most]
    doubts.sort(key=lambda each: abs(sheet.of(each).finding - LIKELY))
    shown = {
        each: (" > ".join(a.title for a in [*sheet.above(each)][1::-1]), each.text)
        for each in sorted(doubts[:_MOST_DOUBTS], key=lambda each: each.item.start)
    }
    shown = {each: told for each, told in shown.items() if judge.may_see(" ".join(told))}
    chances = dict(sheet.chances)
    for each, is_problem in zip(shown, judge.are_problems([*shown.values()]), strict=True):
        odds = _odds(chances[each].finding) + _SMALL_MODELS_SAY * (1 if is_problem else -1)
        chances[each] = chances[each]._replace(finding=chance(odds))
    return replace(sheet, chances=chances)


def _odds(share: float) -> float:
    return log(share / (1 - share))


def _as_cited(sheet: Sheet, lines: Sequence[str], judge: Judge) -> Sheet:
    """A citation counts for the innermost item on its line. What is withheld stays as weighed."""
    withheld = {e for e in sheet.drafts.values() if not judge.may_see(e.item.text)}
    withheld |= {e for e in sheet.drafts.values() if not withheld.isdisjoint(sheet.above(e))}
    at = {n + 1: e for e in sheet.drafts.values() for n in range(e.item.start, e.item.stop)}
    shown = {
        n: line
        for n, line in enumerate(lines, 1)
        if line.strip() and at.get(n) not in withheld and judge.may_see(line)
    }
    chances = {
        each: said if each in withheld else said._replace(finding=0.0, fixed=0.0)
        for each, said in sheet.chances.items()
    }
    for cited in judge.cite(shown) if shown else ():
        if cited.line in shown and (found := at.get(cited.line)):
            chances[found] = sheet.of(found)._replace(finding=1.0, fixed=0.0)
            found.is_cited_as_fixed = cited.fixed_on in shown
            found.guess = cited.severity
    return replace(sheet, chances=chances)
