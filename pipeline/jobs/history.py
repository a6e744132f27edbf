"""Say what was worked on and where the work stands, from the archive and from git."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from functools import cache
from itertools import islice

from afterword.config.errors import AfterwordError
from afterword.pipeline.archive.pages import Head, Said
from afterword.pipeline.blocks.kinds import Value
from afterword.pipeline.brief import recap
from afterword.pipeline.brief.standing import Recap
from afterword.pipeline.extraction.accounts import FOCUS_OPENING
from afterword.pipeline.jobs import archiving
from afterword.pipeline.storage import git
from afterword.pipeline.storage.projects import Project, all_keys
from afterword.pipeline.stores.state import focus
from afterword.pipeline.text.inputs import quoted
from afterword.pipeline.workspace import Workspace

log = logging.getLogger(__name__)

_LONGEST_FOCUS = 400


class PastSession(Value):
    session_id: str
    project: str
    agent: str
    branch: str
    started_at: datetime
    ended_at: datetime
    active_at: datetime
    """What it is listed under: its start on the day that was asked for, or else on its last."""
    request: str
    """The first that asks for work. Empty if the person typed none."""
    transcript: str


def past_sessions(
    workspace: Workspace, day: date | None, everywhere: bool, limit: int
) -> tuple[list[PastSession], bool]:
    """Newest first, and whether there are more."""
    _catch_up(workspace)
    seen = workspace.all_projects() if everywhere else [workspace.project]
    owners = {key: each for each in seen for key in all_keys(workspace.db, each)}
    pages: dict[tuple[Project, str], list[Head]] = defaultdict(list)
    for head in workspace.archive.heads(owners):
        if head.is_conversation:
            pages[owners[head.project], head.session_id].append(head)
    found = list(islice(_sessions(workspace, pages, day), limit + 1))
    return sorted(found[:limit], key=lambda s: s.active_at, reverse=True), len(found) > limit


def where_it_stands(workspace: Workspace) -> Recap:
    _catch_up(workspace)
    project = workspace.project
    checkout = git.project_checkout(project.root)
    return Recap(
        branch=checkout.branch if checkout else "",
        last=recap.last_session(workspace, project, unasked=False),
        handoff=recap.newest_handoff(workspace, project),
        focus=_focus(workspace),
        uncommitted=[quoted(name) for name in git.uncommitted(project.root)] if checkout else [],
        unpushed=git.unpushed(checkout) if checkout else None,
    )


def _catch_up(workspace: Workspace) -> None:
    if not workspace.db.is_read_only:
        done = archiving.catch_up(workspace)
        for problem in done.unread + done.unwritten:
            log.warning("%s", problem)


def _sessions(
    workspace: Workspace, pages: dict[tuple[Project, str], list[Head]], day: date | None
) -> Iterator[PastSession]:
    discretion = cache(lambda project: recap.discretion(workspace, project))
    for (project, session), heads in pages.items():
        started, last = min(head.started for head in heads), heads[0]
        if day and not _day(started) <= day <= _day(last.ended):
            continue
        said = sorted((s for head in heads for s in workspace.archive.read(head)), key=_time)
        if that_day := _on(said, day or _day(last.ended)):
            is_shown = discretion(project)
            yield PastSession(
                session_id=session,
                project=project.name,
                agent=last.agent,
                branch=last.branch,
                started_at=started,
                ended_at=last.ended,
                active_at=that_day[0].at,
                request=recap.first_request(that_day if day else [], is_shown)
                or recap.first_request(said, is_shown),
                transcript=last.transcript,
            )


def _on(said: Sequence[Said], day: date) -> list[Said]:
    return [each for each in said if _day(each.at) == day]


def _time(said: Said) -> datetime:
    return said.at


def _day(moment: datetime) -> date:
    return moment.astimezone().date()


def _focus(workspace: Workspace) -> str:
    """One that was noted from a session would only repeat the recap."""
    try:
        now = focus.current(workspace.opened("state"))
    except AfterwordError as error:
        log.warning("%s", error)
        return ""
    is_own = now and not now.text.startswith(FOCUS_OPENING)
    is_shown = recap.discretion(workspace, workspace.project)
    return quoted(now.text, _LONGEST_FOCUS) if now and is_own and is_shown(now.text) else ""
