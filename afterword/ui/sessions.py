"""Sessions: where the work stands, past sessions by day, and the turns around an excerpt."""

from itertools import groupby

from starlette.responses import Response

import afterword
from afterword.pipeline.text.dates import parse_time
from afterword.ui import stores
from afterword.ui.rendering import link, render
from afterword.ui.visit import Visit

_AT_ONCE = 30
_AROUND = 2
_FURTHER = 6


def by_day(visit: Visit) -> Response:
    """The list reaches as far as the place `at`."""
    day, everywhere, at = visit.field("on"), bool(visit.field("all")), visit.number("at")
    limit = ((at or 0) // _AT_ONCE + 1) * _AT_ONCE
    past = afterword.sessions(
        on=day or None, all_projects=everywhere, limit=limit, project=visit.project
    )
    rows = [(n, each, visit.desk.key_of(each.session_id)) for n, each in enumerate(past.sessions)]
    days = groupby(rows, lambda row: row[1].active_at.astimezone().date())
    return visit.page(
        "sessions",
        recap=None if day else afterword.recap(project=visit.project),
        days=[(each, list(of_day)) for each, of_day in days],
        count=len(rows),
        has_more=past.has_more,
        on=day,
        everywhere=everywhere,
        current=None if at is None else min(at, len(rows) - 1),
    )


def excerpt(visit: Visit) -> Response:
    return visit.page("excerpt", **_around(visit))


def turns(visit: Visit) -> Response:
    """The part of `excerpt` that opens under a result or a session."""
    return render("turns", **_around(visit))


def _around(visit: Visit) -> dict[str, object]:
    """Reading on adds turns at one end, so that what was read stays."""
    name = visit.field("id") or _opening(visit)
    before, after = (visit.number(side) for side in ("before", "after"))
    before, after = (_AROUND if each is None else each for each in (before, after))
    found = afterword.excerpt(name, turns=max(before, after), project=visit.project)
    place = [each.id for each in found.turns].index(found.id)
    start, stop = max(0, place - before), place + after + 1
    same = {"id": found.id, "before": str(before), "after": str(after), "back": visit.origin}
    has_earlier, has_later = start or found.earlier, stop < len(found.turns) or found.later
    return {
        "found": found,
        "turns": found.turns[start:stop],
        "earlier": has_earlier and link("", **same | {"before": before + _FURTHER}),
        "later": has_later and link("", **same | {"after": after + _FURTHER}),
        "back": visit.origin or "sessions",
    }


def _opening(visit: Visit) -> str:
    named, since = visit.desk.named_by(visit.required("session")), parse_time(visit.field("from"))
    if name := named and since and stores.first_turn(named[0], since, visit.project):
        return name
    raise afterword.InputError("That session is no longer on record. Reload the page.")
