"""Memories: browse what is stored, search it and past sessions, and show a record's origin."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Lock

from starlette.background import BackgroundTask
from starlette.responses import Response

import afterword
from afterword.phrases import counted, waiting_notes
from afterword.pipeline.brief.standing import Recap
from afterword.pipeline.gate.candidates import CATEGORIES
from afterword.pipeline.jobs.browsing import Stored
from afterword.pipeline.jobs.excerpting import Excerpt
from afterword.pipeline.search.recall import Result
from afterword.pipeline.text.words import shorten
from afterword.ui import audits, stores
from afterword.ui.rendering import link, render
from afterword.ui.visit import Visit, new_key
from afterword.ui.wording import quoted

_ASKED = ("q", "kind", "type", "all")
_TYPES = (*CATEGORIES, "feedback")
_MOST_RESULTS = 20
_AT_ONCE = 50
_LONGEST_SHOWN = 400
_SEARCHING = Lock()
"""Typing starts searches faster than the first one can load the embedder."""


@dataclass(frozen=True)
class _Shown:
    records: Sequence[Result | Stored]
    total: int
    is_empty: bool
    """Whether no records would mean that nothing is stored."""
    notes: list[str]
    start: int = 0
    excerpts: Sequence[Excerpt] = ()
    recap: Recap | None = None


@dataclass(frozen=True)
class _Card:
    record: Result | Stored
    standing: stores.Standing
    key: str
    text: str
    highlights: list[tuple[int, int]]
    unsaved: str | None


def search(visit: Visit) -> Response:
    found = _found(visit)
    response = visit.page("memories", **found)
    if not found["query"]:
        response.background = BackgroundTask(_warm_up, visit)
    return response


def ask(visit: Visit) -> Response:
    """The form without JavaScript. Each search gets a key of its own, so that Back finds it."""
    return visit.go("memories", search=_keep(visit, new_key()))


def results(visit: Visit) -> Response:
    """The part of `search` that changes as the person types."""
    return render("results", **_found(visit))


def memory(visit: Visit) -> Response:
    return visit.page("memory", **_origin(visit))


def provenance(visit: Visit) -> Response:
    """The part of `memory` that opens under a result."""
    return render("provenance", **_origin(visit))


def _keep(visit: Visit, key: str) -> str:
    if "q" in visit.fields:
        visit.desk.searches[key] = {name: visit.field(name) for name in _ASKED}
    return key


def _found(visit: Visit) -> dict[str, object]:
    """The focus goes to the row in the place `at`, on whichever page that is."""
    key, at = _keep(visit, visit.field("search") or new_key()), visit.number("at")
    asked = Visit(visit.desk, visit.desk.searches.get(key, {}))
    query, kind, everywhere = asked.field("q"), asked.field("kind"), bool(asked.field("all"))
    only = asked.field("type") if asked.field("type") and kind in ("", "memory") else kind
    if query:
        shown = _searched(visit, query, only, everywhere)
    else:
        shown = _browsed(visit, at or 0, only, everywhere)
    cards = _cards(visit, shown.records, everywhere)
    return vars(shown) | {
        "search": key,
        "query": query,
        "kind": kind,
        "type": asked.field("type"),
        "types": _TYPES,
        "everywhere": everywhere,
        "cards": cards,
        "page_size": _AT_ONCE,
        "current": at and min(at, shown.start + len(cards) + len(shown.excerpts) - 1),
    }


def _searched(visit: Visit, query: str, kind: str, everywhere: bool) -> _Shown:
    with _SEARCHING:
        found = afterword.recall(
            query,
            limit=_MOST_RESULTS,
            kind=kind or None,
            unfinished=True,
            all_projects=everywhere,
            project=visit.project,
        )
        is_unanswered = not (found.results or found.sessions or kind == "session")
        is_empty = is_unanswered and stores.is_empty(visit.project, everywhere)
    notes = list(waiting_notes(found.waiting))
    return _Shown(
        found.results, len(found.results), is_empty, notes, 0, found.sessions, found.recap
    )


def _browsed(visit: Visit, at: int, kind: str, everywhere: bool) -> _Shown:
    listed = partial(
        afterword.list_memories, kind=kind, all_projects=everywhere, project=visit.project
    )
    newest = listed(limit=(at // _AT_ONCE + 1) * _AT_ONCE)
    is_whole = len(newest.memories) == newest.total
    pinned = [
        each for each in (newest if is_whole else listed(pinned=True)).memories if each.pinned
    ]
    records = pinned + [each for each in newest.memories if not each.pinned]
    start = max(0, min(at, newest.total - 1)) // _AT_ONCE * _AT_ONCE
    left_out = counted(newest.withheld, "sensitive record")
    notes = [f"{left_out} left out. Search for the topic to see them."] * bool(newest.withheld)
    return _Shown(records[start : start + _AT_ONCE], newest.total, not kind, notes, start)


def _cards(visit: Visit, records: Sequence[Result | Stored], everywhere: bool) -> list[_Card]:
    places = [(Path(each.source), each.id) for each in records]
    standings = stores.standings(places, visit.project, everywhere) if places else {}
    cards = []
    for record, place in zip(records, places, strict=True):
        if standing := standings.get(place):
            key = visit.desk.key_of(record.id, standing.owner)
            if isinstance(record, Result):
                text, highlights = record.snippet, record.highlights
            else:
                text, highlights = shorten(record.text, _LONGEST_SHOWN), []
            unsaved = visit.desk.unsaved.pop(key, None)
            cards.append(_Card(record, standing, key, text, highlights, unsaved))
    return cards


def _origin(visit: Visit) -> dict[str, object]:
    name, owner = visit.desk.named_by(visit.field("record")) or (visit.required("id"), "")
    found = afterword.why(name, project=visit.project_of(owner))
    successor = found.superseded_by
    is_finding = visit.field("kind") == "finding"
    return {
        "found": found,
        "story": is_finding and audits.read(visit.project_of(owner)).story(found.id),
        "owner": owner,
        "history": [(each, visit.in_words(each.reason, owner)) for each in found.history],
        "successor": successor and _successor(visit, successor, owner),
        "back": link("memories", search=visit.field("search")),
    }


def _successor(visit: Visit, name: str, owner: str) -> tuple[str, str]:
    """Its title and its address. What is no record, such as a document, has no address."""
    try:
        found = afterword.why(name, project=visit.project_of(owner))
    except afterword.InputError:
        return visit.in_words(name, owner), ""
    key = visit.desk.key_of(found.id, owner)
    return quoted(found.title), link("memory", record=key, search=visit.field("search"))


def _warm_up(visit: Visit) -> None:
    """Load the models while the person thinks of a question."""
    with _SEARCHING:
        list(afterword.recall_each([], project=visit.project))
