"""Review: the held items, and a person's decisions on them."""

from starlette.responses import Response

import afterword
from afterword.ui.visit import Decision, Notice, Visit, quoted

_AT_ONCE = 25


def first_view(visit: Visit) -> Response:
    return visit.go("review" if afterword.status(project=visit.project).held else "memories")


def held_items(visit: Visit) -> Response:
    """The batch of items that holds the one named `at`, which gets the focus."""
    held = afterword.review(project=visit.project)
    ids = [item.id for item in held]
    current = ids.index(visit.field("at")) if visit.field("at") in ids else 0
    start = current - current % _AT_ONCE
    unsaved, visit.desk.unsaved = visit.desk.unsaved, {}
    return visit.page(
        "review",
        ids=ids,
        items=held[start : start + _AT_ONCE],
        start=start,
        current=current,
        latest=next(reversed(visit.desk.decisions.items()), None),
        unsaved=unsaved,
    )


def accept(visit: Visit) -> Response:
    name, text = visit.required("id"), visit.field("text")
    if "text" in visit.fields and not text:
        raise afterword.InputError("The wording is empty. To turn the item down, reject it.")
    if text:
        visit.desk.unsaved[name] = text
    report = afterword.accept(
        name,
        text=None if text == visit.field("original") else text,
        scope=visit.field("scope") or None,
        keep_both=bool(visit.field("keep_both")),
        create_folder=bool(visit.field("create_folder")),
        project=visit.project,
    )
    item = report.items[0]
    if item.outcome not in ("written", "duplicate"):
        return visit.back(Notice(f"Not stored: {_obstacle(item)}", failed=True))
    verb = "Accepted" if item.outcome == "written" else "Already stored:"
    return _decided(
        visit, f"{verb} {quoted(visit.field('draft') or item.detail)}", report.batch, *report.notes
    )


def reject(visit: Visit) -> Response:
    batch = afterword.reject(visit.required("id"), project=visit.project)
    return _decided(
        visit, f"Rejected {quoted(visit.field('draft') or visit.field('wording'))}", batch
    )


def _decided(visit: Visit, summary: str, batch: str | None, *notes: str) -> Response:
    desk, name = visit.desk, visit.field("id")
    if batch:
        desk.decisions[batch] = Decision(name, summary)
    desk.unsaved.pop(name, None)
    desk.notice = Notice(" ".join([summary, *notes]), batch=batch)
    return visit.go("review", at=visit.field("next"))


def _obstacle(item: "afterword.Item") -> str:
    if item.outcome == "held" and "NEW-DIR" in item.holds:
        return "its folder does not exist. Accept again to create it."
    if item.outcome == "held" and item.other:
        return f"it now conflicts with {quoted(item.other.text)}"
    return item.reason
