"""Memories: search all five systems, show where a result came from, and forget one."""

from threading import Lock

from starlette.background import BackgroundTask
from starlette.responses import Response

import afterword
from afterword.ui.rendering import link, render
from afterword.ui.visit import Notice, Visit, quoted

_MOST_RESULTS = 20
_SEARCHING = Lock()
"""Typing starts searches faster than the first one can load the embedder."""


def search(visit: Visit) -> Response:
    response = visit.page("memories", **_found(visit))
    if not visit.field("q"):
        response.background = BackgroundTask(_warm_up, visit)
    return response


def results(visit: Visit) -> Response:
    """The part of `search` that changes as the person types."""
    return render("results", **_found(visit))


def memory(visit: Visit) -> Response:
    return visit.page("memory", **_origin(visit))


def provenance(visit: Visit) -> Response:
    """The part of `memory` that opens under a result."""
    return render("provenance", **_origin(visit))


def forget(visit: Visit) -> Response:
    gone = afterword.forget(visit.required("id"), project=visit.project)
    return visit.back(Notice(f"Forgot {quoted(visit.field('title'))}", batch=gone.batch))


def _found(visit: Visit) -> dict[str, object]:
    query, kind, everywhere = visit.field("q"), visit.field("kind"), visit.field("all")
    found = []
    if query:
        with _SEARCHING:
            found = afterword.recall(
                query,
                limit=_MOST_RESULTS,
                kind=kind or None,
                unfinished=True,
                all_projects=bool(everywhere),
                project=visit.project,
            ).results
    return {
        "query": query,
        "kind": kind,
        "everywhere": everywhere,
        "results": found,
    }


def _origin(visit: Visit) -> dict[str, object]:
    return {
        "found": afterword.why(visit.required("id"), project=visit.project),
        "kind": visit.field("kind") or "memory",
        "back": link(
            "memories", q=visit.field("q"), kind=visit.field("only"), all=visit.field("all")
        ),
    }


def _warm_up(visit: Visit) -> None:
    """Load the models while the person thinks of a question."""
    with _SEARCHING:
        list(afterword.recall_each([], project=visit.project))
