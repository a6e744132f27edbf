"""Activity: the queue, failures, spending, and the journal's batches with their undo."""

from starlette.responses import Response

import afterword
from afterword.ui import charts
from afterword.ui.visit import Notice, Visit


def overview(visit: Visit) -> Response:
    return visit.page(
        "activity",
        recent=afterword.activity(project=visit.project),
        batches=afterword.batches(project=visit.project),
        bars=charts.bars,
    )


def undo(visit: Visit) -> Response:
    """Always of a named batch: the latest one may be a background run's."""
    batch = visit.required("batch")
    decision = visit.desk.decisions.pop(batch, None)  # Even if it fails, or it would bar the rest.
    undone = afterword.undo(batch, project=visit.project)
    notice = Notice(f"Undone: {decision.summary if decision else undone.reason}")
    if decision and visit.field("back") == "review":
        visit.desk.notice = notice
        return visit.go("review", at=decision.item)
    return visit.back(notice)
