"""The recap in words, for each command that gives it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from afterword.phrases import counted, short_path
from afterword.pipeline.brief.standing import ENDINGS, Recap
from afterword.pipeline.text.resuming import asks_where_work_stands

if TYPE_CHECKING:
    from afterword.pipeline.workspace import Workspace

_MOST_FILES = 6


def recap_if_asked(workspace: "Workspace", question: str) -> Recap | None:
    """For "where did I leave off?" and its like. Any other question imports nothing."""
    if not asks_where_work_stands(question):
        return None
    from afterword.pipeline.jobs.history import where_it_stands

    return where_it_stands(workspace)


def recap_lines(recap: Recap) -> Iterator[str]:
    if last := recap.last:
        facts = [f"{last.ended_at.astimezone():%F %H:%M}", last.agent]
        facts += [last.branch and f"on {last.branch}", last.session_id]
        yield f"Last session: {' · '.join(filter(None, facts))}"
        yield f"Last request: {last.request}"
        if last.outcome:
            yield f"{ENDINGS[last.ending]}: {last.outcome}"
        elif last.ending != "answered":
            yield f"{ENDINGS['unanswered']}."
        yield from (f"Left open: {each}" for each in last.left_open)
    else:
        yield "No session of this project is on record."
    if left := recap.handoff:
        origin = short_path(left.source) + ("" if left.trusted else ", untrusted")
        yield f"Handoff of {left.written.astimezone():%F}: {left.title} ({origin})".replace(
            "  ", " "
        )
        yield from (f"Next by the handoff: {step}" for step in left.steps)
    if recap.focus:
        yield f"Focus: {recap.focus}"
    if recap.branch:
        yield f"Branch: {recap.branch}"
    if files := recap.uncommitted:
        more = f" and {len(files) - _MOST_FILES} more" * (len(files) > _MOST_FILES)
        yield f"Uncommitted: {', '.join(files[:_MOST_FILES])}{more}"
    if recap.unpushed:
        yield f"Unpushed: {counted(recap.unpushed, 'commit')}"
