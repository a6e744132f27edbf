"""Review: the held items, and a person's decisions on them."""

from bisect import bisect_left
from operator import itemgetter
from typing import TYPE_CHECKING

from starlette.responses import Response

import afterword
from afterword.pipeline.blocks.kinds import Hold
from afterword.ui.rendering import link
from afterword.ui.visit import Decision, Notice, Visit
from afterword.ui.wording import quoted

if TYPE_CHECKING:
    from afterword.pipeline.jobs.reviewing import Held

_AT_ONCE = 25


def first_view(visit: Visit) -> Response:
    return visit.go("review" if afterword.status(project=visit.project).held else "memories")


def held_items(visit: Visit) -> Response:
    """The focus goes to the item in the place `at`, or to the next if that one is decided."""
    queue = sorted(
        ((_place(visit, item), item) for item in afterword.review(project=visit.project)),
        key=itemgetter(0),
    )
    places = [place for place, _ in queue]
    wanted = bisect_left(places, visit.number("at") or 0)
    current = max(0, min(wanted, len(places) - 1))
    start = current - current % _AT_ONCE
    unsaved, visit.desk.unsaved = visit.desk.unsaved, {}
    standing = [(batch, d) for batch, d in visit.desk.decisions.items() if d.place and d.stands]
    return visit.page(
        "review",
        places=places,
        items=queue[start : start + _AT_ONCE],
        start=start,
        current=current,
        latest=standing[-1] if standing else None,
        unsaved=unsaved,
    )


def accept(visit: Visit) -> Response:
    held, text = _waiting(visit), visit.field("text")
    if "text" in visit.fields and not text:
        raise afterword.InputError("The wording is empty. To turn the item down, reject it.")
    if text:
        visit.desk.unsaved[held.id] = text
    rival, shown = held.conflicts_with, visit.field("rival")
    if rival and shown and shown != rival.id:  # The page was drawn before another decision.
        raise afterword.InputError(f"Not stored: it now conflicts with {quoted(rival.text)}")
    report = afterword.accept(
        held.id,
        text=None if text == held.block.detail.strip() else text,
        scope=visit.field("scope") or None,
        keep_both=bool(visit.field("keep_both")),
        private=bool(visit.field("private")),
        create_folder=Hold.NEW_DIR in held.reasons,
        project=visit.project_of(held.project_key),
    )
    item = report.items[0]
    if item.outcome not in ("written", "duplicate"):
        why = visit.in_words(_obstacle(item), held.project_key)
        raise afterword.InputError(f"Not stored: {why}")
    verb = "Accepted" if item.outcome == "written" else "Already stored:"
    notes = (visit.in_words(note, held.project_key) for note in report.notes)
    return _decided(visit, held, f"{verb} {_named(held, item.detail)}", report.batch, *notes)


def reject(visit: Visit) -> Response:
    held = _waiting(visit)
    batch = afterword.reject(held.id, project=visit.project_of(held.project_key))
    verb = "Kept private" if held.is_only_offered else "Rejected"
    return _decided(visit, held, f"{verb} {_named(held, held.block.detail)}", batch)


def _waiting(visit: Visit) -> "Held":
    name, owner = visit.required("id"), visit.field("owner")
    for held in afterword.review(project=visit.project):
        if held.id == name and owner in ("", held.project_key):
            return held
    raise afterword.InputError("That item has been decided elsewhere, so nothing was changed.")


def _named(held: "Held", wording: str) -> str:
    return quoted(wording if held.block.record == "memory" else held.block.title)


def _place(visit: Visit, held: "Held") -> int:
    places = visit.desk.places
    return places.setdefault((held.id, held.project_key), len(places))


def _decided(visit: Visit, held: "Held", summary: str, batch: str | None, *notes: str) -> Response:
    desk, place = visit.desk, link("review", at=_place(visit, held))
    if batch:
        desk.decisions[batch] = Decision(summary, place)
    desk.unsaved.pop(held.id, None)
    desk.notice = Notice(" ".join([summary, *notes]), batch=batch)
    return visit.go(place)


def _obstacle(item: "afterword.Item") -> str:
    if item.outcome == "held" and Hold.CONTRADICTION in item.holds and item.other:
        return f"it now conflicts with {quoted(item.other.text)}"
    if item.outcome == "held":
        return "its folder does not exist. Accept again to create it."
    return item.reason
