"""Findings: each audit's trend, two runs side by side, and what audits agree on."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from starlette.responses import Response

import afterword
from afterword.ui import charts
from afterword.ui.visit import Visit

if TYPE_CHECKING:
    from afterword.pipeline.stores.findings.comparison import Comparison
    from afterword.pipeline.stores.findings.timeline import Point, Timeline


@dataclass(frozen=True)
class Row:
    """One finding, as the earlier and the later run have it."""

    change: str
    before: "afterword.Finding | None"
    after: "afterword.Finding | None"


def trends(visit: Visit) -> Response:
    audits = [(audit, charts.trend(audit.runs[::-1])) for audit in _audits(visit)]
    return visit.page("findings", audits=audits)


def compare(visit: Visit) -> Response:
    audits = {audit.skill: audit for audit in _audits(visit) if len(audit.runs) > 1}
    if not audits:
        return visit.page("compare", audits=audits)
    if not (audit := audits.get(visit.field("skill") or next(iter(audits)))):
        raise afterword.InputError(f"Choose an audit with two runs: {', '.join(audits)}.")
    chosen = _run(audit, visit.field("before"), 1), _run(audit, visit.field("after"), 0)
    after, before = sorted(chosen, key=audit.runs.index)
    compared = afterword.compare_findings(before.path, after.path, project=visit.project)
    return visit.page(
        "compare",
        audits=audits,
        audit=audit,
        before=before,
        after=after,
        compared=compared,
        rows=_rows(compared),
    )


def correlated(visit: Visit) -> Response:
    enough = len(_audits(visit)) > 1
    found = afterword.correlate_findings(project=visit.project) if enough else None
    return visit.page("correlated", correlation=found)


def _audits(visit: Visit) -> list["Timeline"]:
    try:
        return afterword.findings_history(project=visit.project)
    except afterword.InputError:
        raise
    except afterword.AfterwordError:  # There is no history yet.
        return []


def _run(audit: "Timeline", name: str, default: int) -> "Point":
    """A request can choose among the audit's runs, and can name no other file."""
    if not name:
        return audit.runs[default]
    for run in audit.runs:
        if run.path.name == name:
            return run
    raise afterword.InputError(f"{audit.skill} has no run {name}. Choose another under Findings.")


def _rows(compared: "Comparison") -> list[Row]:
    earlier = {id(pair.current): pair.previous for pair in compared.pairs}
    rows = [Row("New", earlier.get(id(each)), each) for each in compared.new]
    for each in compared.persistent:
        before = earlier[id(each)]
        change = (
            "Worse"
            if each.rank < before.rank
            else "Milder"
            if each.rank > before.rank
            else "Still open"
        )
        rows.append(Row(change, before, each))
    rows += [
        Row("Resolved", each, None)
        if each.is_open
        else Row("Resolved", earlier.get(id(each)), each)
        for each in compared.resolved
    ]
    order = ("New", "Worse", "Still open", "Milder", "Resolved")
    return sorted(rows, key=lambda row: order.index(row.change))
