"""Findings: each audit's trend, two runs side by side, what audits agree on, and one finding."""

from dataclasses import dataclass

from starlette.responses import Response

import afterword
from afterword.pipeline.reports.findings import Finding
from afterword.pipeline.stores.findings import timeline
from afterword.pipeline.stores.findings.comparison import Comparison
from afterword.pipeline.stores.findings.sessions import Run
from afterword.ui import audits, charts
from afterword.ui.rendering import render
from afterword.ui.visit import Visit

_CHANGES = ("New", "Worse", "Still open", "Milder", "Resolved", "Dismissed")


@dataclass(frozen=True)
class Row:
    """One finding, as the earlier and the later run have it."""

    change: str
    before: Finding | None
    after: Finding | None


def trends(visit: Visit) -> Response:
    kept = audits.read(visit.project)
    scopes = sorted(timeline.by_scope(kept.runs[::-1]), key=lambda runs: runs[0].skill)
    lines = (line for runs in scopes for line in timeline.timelines(kept.runs, runs[::-1]))
    cards = [(line, charts.trend(line.runs[::-1])) for line in lines]
    return visit.page("findings", kept=kept, cards=cards)


def compare(visit: Visit) -> Response:
    kept = audits.read(visit.project)
    every = [run.skill for run in kept.runs]
    if not (skills := sorted({skill for skill in every if every.count(skill) > 1})):
        return visit.page("compare", kept=kept, skills=skills)
    if (skill := visit.field("skill") or skills[0]) not in skills:
        raise afterword.InputError(f"Choose an audit with two runs: {', '.join(skills)}.")
    runs = [run for run in kept.runs if run.skill == skill]
    one = _run(runs, visit.field("after")) or runs[-1]
    usual = timeline.comparable_before(one, runs) or runs[: runs.index(one)] or runs[1:2]
    other = _run(runs, visit.field("before")) or usual[-1]
    before, after = sorted((one, other), key=lambda run: run.order)
    compared = afterword.compare_findings(before.path, after.path, project=visit.project)
    return visit.page(
        "compare",
        kept=kept,
        skills=skills,
        runs=runs[::-1],
        before=before,
        after=after,
        compared=compared,
        reason=compared.reason,
        rows=_rows(compared),
    )


def correlated(visit: Visit) -> Response:
    kept = audits.read(visit.project)
    enough = len({run.skill for run in kept.runs}) > 1
    found = afterword.correlate_findings(project=visit.project) if enough else None
    return visit.page("correlated", kept=kept, correlation=found)


def finding(visit: Visit) -> Response:
    kept = audits.read(visit.project)
    return visit.page("finding", kept=kept, story=_story(visit, kept))


def story(visit: Visit) -> Response:
    """The part of `finding` that opens under a row."""
    return render("story", story=_story(visit, audits.read(visit.project)))


def _story(visit: Visit, kept: audits.Audits) -> audits.Story:
    if found := kept.story(visit.required("key"), visit.field("run")):
        return found
    raise afterword.InputError("No run has that finding any more. Reload Findings.")


def _run(runs: list[Run], name: str) -> Run | None:
    """A request can choose among the audit's runs, and can name no other file."""
    found = next((run for run in runs if run.path.name == name), None)
    if name and not found:
        skill = runs[0].skill
        raise afterword.InputError(f"{skill} has no run {name}. Choose another under Findings.")
    return found


def _rows(compared: Comparison) -> list[Row]:
    earlier = {(each.current.id, each.current.key): each.previous for each in compared.pairs}
    rows = []
    for each in *compared.new, *compared.persistent:
        before = earlier.get((each.id, each.key))
        rows.append(Row(_change(before, each), before, each))
    rows += [
        Row("Resolved", each, None)
        if each.is_open
        else Row("Resolved", earlier.get((each.id, each.key)), each)
        for each in compared.resolved
    ]
    return sorted(rows, key=_place)


def _change(before: Finding | None, after: Finding) -> str:
    if after.dismissed:
        return "Dismissed"
    if not before or not before.is_open:
        return "New"
    if after.rank < before.rank:
        return "Worse"
    return "Milder" if after.rank > before.rank and after.rated else "Still open"


def _place(row: Row) -> tuple[int, int]:
    shown = row.after or row.before
    return _CHANGES.index(row.change), shown.rank if shown else 0
