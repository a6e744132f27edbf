"""Each skill's runs over time."""

from collections.abc import Iterator, Sequence
from datetime import date
from itertools import pairwise
from pathlib import Path
from typing import Literal

from afterword.pipeline.blocks.kinds import Value
from afterword.pipeline.markdown import tables
from afterword.pipeline.markdown.escaping import inline
from afterword.pipeline.reports.findings import Finding
from afterword.pipeline.stores.findings import trends
from afterword.pipeline.stores.findings.sessions import Run
from afterword.pipeline.stores.findings.trends import Verdict

_CELLS = {
    "Improving": "↓ Improving",
    "Worsening": "↑ Worsening",
    "Stable": "→ Stable",
    "New baseline": "Baseline",
}


class Point(Value):
    day: date
    path: Path
    violations: int | float
    critical: int
    trend: Verdict
    reason: str
    """For the trend. Empty where no earlier run is comparable."""
    scope: str
    """Worded alike for all runs that are comparable."""


class Timeline(Value):
    skill: str
    measure: Literal["metric", "findings"]
    """What `violations` is in every run: the reports' own count, or that of open findings."""
    runs: list[Point]
    """Newest first."""
    findings: list[Finding]
    """Of the newest of those."""


def comparable_before(run: Run, runs: Sequence[Run]) -> list[Run]:
    return [
        other for other in runs if other.order < run.order and trends.are_comparable(other, run)
    ]


def trend_of(run: Run, runs: Sequence[Run]) -> Verdict:
    """Against the latest comparable run before it."""
    if earlier := comparable_before(run, runs):
        return trends.verdict(earlier[-1], run)
    is_first = not any(other.skill == run.skill and other.order < run.order for other in runs)
    return "New baseline" if is_first else "Not comparable"


def by_scope(runs: Sequence[Run]) -> list[list[Run]]:
    """The runs that are comparable with each other, in the order given."""
    groups: list[list[Run]] = []
    for run in runs:
        if group := next((each for each in groups if trends.are_comparable(each[0], run)), None):
            group.append(run)
        else:
            groups.append([run])
    return groups


def timelines(runs: Sequence[Run], shown: Sequence[Run]) -> Iterator[Timeline]:
    for skill in sorted({run.skill for run in shown}):
        own = [run for run in reversed(shown) if run.skill == skill]
        is_stated = all(trends.stated_violations(run) is not None for run in own)
        scopes = {run.path: group[0].scope for group in by_scope(own) for run in group}
        points = []
        for run in own:
            counted, earlier = trends.counted(run), comparable_before(run, runs)
            point = Point(
                day=run.day,
                path=run.path,
                violations=trends.headline(run) if is_stated else len(counted),
                critical=sum(finding.severity == "Critical" for finding in counted),
                trend=trend_of(run, runs),
                reason=trends.reason(earlier[-1], run) if earlier else "",
                scope=scopes[run.path],
            )
            points.append(point)
        yield Timeline(
            skill=skill,
            measure="metric" if is_stated else "findings",
            runs=points,
            findings=own[0].findings,
        )


def as_markdown(timeline: Timeline) -> Iterator[str]:
    width = 5 if len({point.scope for point in timeline.runs}) > 1 else 4
    rows = (
        (p.day, f"{p.violations:g}", p.critical, _CELLS.get(p.trend, p.trend), p.scope or "—")
        for p in timeline.runs
    )
    yield from (f"## Session history: {inline(timeline.skill)}", "")
    yield from tables.written(
        ("Date", "Violations", "Critical", "Trend", "Scope")[:width], (row[:width] for row in rows)
    )
    # An arrow against the column's direction would look like a mistake.
    for scope in dict.fromkeys(point.scope for point in timeline.runs):
        for new, old in pairwise(point for point in timeline.runs if point.scope == scope):
            fell, rose = new.violations < old.violations, new.violations > old.violations
            if (fell and new.trend != "Improving") or (rose and new.trend != "Worsening"):
                yield from ("", f"{new.trend} on {new.day}: {new.reason}.")
    yield from ("", f"### Most recent findings ({timeline.runs[0].day})")
    for finding in timeline.findings:
        note = (
            " (fixed)"
            if not finding.is_open
            else f" (dismissed: {finding.dismissed})"
            if finding.dismissed
            else ""
        )
        yield f"- {finding.id} [{finding.severity}] — {inline(finding.title + note)}"
    yield ""
