"""Whether two runs can be compared, and what their counts say."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from afterword.pipeline.blocks.kinds import Value
from afterword.pipeline.reports.findings import SEVERITIES, Finding
from afterword.pipeline.stores.findings.sessions import Run

Verdict = Literal["Improving", "Stable", "Worsening", "New baseline", "Not comparable"]

_HEADLINES = ("violations", "total violations")
_NUMBER = r"-?\d[\d,]*(?:\.\d+)?"
_METRIC = re.compile(rf"(?P<number>{_NUMBER}) ?(?P<unit>%|/ ?\d+)?(?: ?\({_NUMBER} ?%\))?")


class Delta(Value):
    metric: str
    previous: str
    current: str
    delta: str


@dataclass(frozen=True)
class _Move:
    name: str
    before: float
    after: float

    @property
    def rise(self) -> float:
        return self.after - self.before

    def __str__(self) -> str:
        if not self.rise:
            return f"{self.name} unchanged at {self.after:g}"
        way = "up" if self.rise > 0 else "down"
        return f"{self.name} {way} from {self.before:g} to {self.after:g}"


def are_comparable(one: Run, other: Run) -> bool:
    return one.skill == other.skill and (
        _bare(one.scope) == _bare(other.scope)
        or _parts(one.scope).keys() == _parts(other.scope).keys()
    )


def overlap(one: Run, other: Run) -> list[str]:
    """The paths or names that both scopes cover."""
    shared = []
    for mine, name in _parts(one.scope).items() if one.skill == other.skill else []:
        for theirs, other_name in _parts(other.scope).items():
            if mine == theirs or name.lower().startswith(other_name.lower().rstrip("/*") + "/"):
                shared.append(name)
            elif other_name.lower().startswith(name.lower().rstrip("/*") + "/"):
                shared.append(other_name)
    return list(dict.fromkeys(shared))


def lies_in(finding: Finding, places: list[str]) -> bool:
    text = finding.subject or f"{finding.title} {finding.description}"
    return any(
        re.search(rf"(?i)(?<![\w-]){re.escape(place.strip('/*.'))}(?![\w-])", text)
        for place in places
    )


def counted(run: Run, beside: Run | None = None) -> list[Finding]:
    """The open findings that are not dismissed, here or in the other run.

    Runs written by hand share no keys, and there a dismissal alone would look like a repair.
    """
    own = {finding.key for finding in run.findings}
    others = beside.findings if beside else []
    waived = {(f.title, f.subject) for f in others if f.dismissed and f.key not in own}
    return [f for f in run.open if not f.dismissed and (f.title, f.subject) not in waived]


def stated_violations(run: Run) -> float | None:
    """The report's own count. A share or a score is none."""
    found = (
        _METRIC.fullmatch(value)
        for name, value in run.metrics.items()
        if name.lower() in _HEADLINES
    )
    return next((_amount(metric) for metric in found if metric and not metric["unit"]), None)


def headline(run: Run, beside: Run | None = None) -> float:
    """The metric Violations where both runs have it, else the number of findings that count."""
    own, other = stated_violations(run), stated_violations(beside or run)
    return len(counted(run, beside)) if own is None or other is None else own


def verdict(previous: Run, current: Run) -> Verdict:
    return _judged(previous, current)[0]


def reason(previous: Run, current: Run) -> str:
    """What decided the verdict, and then the headline count."""
    return ", ".join(map(str, _judged(previous, current)[1])) or "the skills or scopes differ"


def _judged(previous: Run, current: Run) -> tuple[Verdict, list[_Move]]:
    """Any one sign of a worse state outweighs every sign of a better one."""
    if not are_comparable(previous, current):
        return "Not comparable", []
    before, after = counted(previous, current), counted(current, previous)
    total = _Move("violations", headline(previous, current), headline(current, previous))
    listed = _Move("open findings", len(before), len(after))
    unrated = _Move("unrated findings", *(sum(not f.rated for f in s) for s in (before, after)))
    severity = next((move for move in _by_severity(before, after) if move.rise), None)
    worst = min(after, key=lambda finding: finding.rank).severity if after else ""
    if total.rise > 0:
        return "Worsening", [total]
    grave = ("Critical", "High", worst)
    if severity and severity.rise > 0 and (not total.rise or severity.name in grave):
        return "Worsening", [severity, total]
    if listed.rise > 0:
        return "Worsening", [listed, total]
    if total.rise < 0:
        return "Improving", [total]
    if severity and unrated.rise > 0:  # A finding that lost its rating has not become milder.
        return "Stable", [unrated, total]
    return ("Improving", [severity, total]) if severity else ("Stable", [total])


def deltas(previous: Run, current: Run) -> Iterator[Delta]:
    total = _Move("Total violations", headline(previous, current), headline(current, previous))
    for move in total, *_by_severity(counted(previous, current), counted(current, previous)):
        yield Delta(
            metric=move.name,
            previous=f"{move.before:g}",
            current=f"{move.after:g}",
            delta=_change(move.before, move.after),
        )
    yield from (
        each for each in metric_deltas(previous, current) if each.metric.lower() not in _HEADLINES
    )


def metric_deltas(previous: Run, current: Run) -> Iterator[Delta]:
    earlier = {name.lower(): value for name, value in previous.metrics.items()}
    for name, value in current.metrics.items():
        if (old := earlier.get(name.lower())) is not None:
            before, after = _METRIC.fullmatch(old), _METRIC.fullmatch(value)
            if not before or not after or before["unit"] != after["unit"]:
                change = "—"
            else:
                change = _change(_amount(before), _amount(after), in_points=after["unit"] == "%")
            yield Delta(metric=name, previous=old, current=value, delta=change)


def _change(before: float, after: float, in_points: bool = False) -> str:
    if before == after:
        return "→ 0"
    arrow, sign, size = ("↓", "−", before - after) if after < before else ("↑", "+", after - before)
    if in_points:
        return f"{arrow} {sign}{size:g}pp"
    return (
        f"{arrow} {size:g} ({sign}{int(100 * size / abs(before) + 0.5)}%)"
        if before
        else f"{arrow} {size:g}"
    )


def _by_severity(before: list[Finding], after: list[Finding]) -> Iterator[_Move]:
    for name in SEVERITIES:
        yield _Move(name, *(sum(f.severity == name for f in side) for side in (before, after)))


def _amount(metric: re.Match[str]) -> float:
    return float(metric["number"].replace(",", ""))


def _bare(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def _parts(scope: str) -> dict[str, str]:
    names = (name.strip(" `") for name in re.split(r"[,;+]| and | & ", scope))
    return {_bare(name): name for name in names if _bare(name)}
