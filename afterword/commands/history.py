"""Past sessions, and where the work stands."""

from collections.abc import Iterator
from datetime import date, timedelta
from itertools import groupby
from typing import Annotated

from afterword.commands._recap import recap_lines
from afterword.config.errors import InputError
from afterword.config.progress import Progress
from afterword.declaring import Folder, Help, command
from afterword.pipeline.blocks.kinds import Value
from afterword.pipeline.brief.standing import Recap as Recap
from afterword.pipeline.jobs import history
from afterword.pipeline.jobs.history import PastSession as PastSession
from afterword.pipeline.jobs.opening import open_workspace
from afterword.pipeline.text.dates import local_now, parse_day
from afterword.pipeline.text.words import shorten
from afterword.terminal import bold, dim, warning

_DAYS_AGO = {"today": 0, "yesterday": 1}
_REQUEST_WIDTH = 90


class PastSessions(Value):
    sessions: list[PastSession]
    """Newest first."""
    has_more: bool


def _session_lines(found: PastSessions, all_projects: bool) -> Iterator[str]:
    for day, of_day in groupby(found.sessions, lambda each: each.active_at.astimezone().date()):
        yield bold(f"{day:%F, %A}")
        for each in of_day:
            request = shorten(each.request, _REQUEST_WIDTH) or dim("No typed request.")
            began = each.started_at.astimezone().date()
            facts = [each.project * all_projects, each.agent, each.branch]
            facts += [f"begun on {began}" * (began != day), each.session_id]
            yield f"  {each.active_at.astimezone():%H:%M}  {request}"
            yield dim(f"         {' · '.join(filter(None, facts))}")
    if found.has_more:
        yield warning("There are earlier ones. Raise --limit, or name a day with --on.")


@command("sessions", _session_lines, empty="No session is on record.")
def sessions(
    *,
    on: Annotated[date | str | None, Help("A date, today or yesterday.", "DAY")] = None,
    all_projects: Annotated[bool, Help("Of every project.", "--all")] = False,
    limit: Annotated[int, Help("At most this many.", "-n")] = 20,
    project: Folder = None,
    progress: Progress | None = None,
) -> PastSessions:
    """List past sessions by day, newest first, across agents."""
    if limit < 1:
        raise InputError("The limit must be 1 or more.")
    day = None if on is None else _day(str(on).strip().lower())
    with open_workspace(project, progress) as workspace:
        found, has_more = history.past_sessions(workspace, day, all_projects, limit)
    return PastSessions(sessions=found, has_more=has_more)


def _day(given: str) -> date:
    if given in _DAYS_AGO:
        return local_now().date() - timedelta(_DAYS_AGO[given])
    if day := parse_day(given):
        return day
    raise InputError(
        f"`{shorten(given, 40)}` is not a day. Write it as YYYY-MM-DD, today or yesterday."
    )


@command("recap", recap_lines)
def recap(*, project: Folder = None, progress: Progress | None = None) -> Recap:
    """Show where the work stands: the last request, how it ended, and what is left."""
    with open_workspace(project, progress) as workspace:
        return history.where_it_stands(workspace)
