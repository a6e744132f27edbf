"""Find the sessions of commits in the home's projects, asking git only where a branch has moved."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from afterword.pipeline.storage import authored, git, projects
from afterword.pipeline.storage.git import Checkout
from afterword.pipeline.storage.projects import Project
from afterword.pipeline.text.dates import start_of
from afterword.pipeline.text.digests import digest
from afterword.pipeline.transcripts import commits
from afterword.pipeline.transcripts.listing import Transcript
from afterword.pipeline.transcripts.queue import is_excluded
from afterword.pipeline.workspace import Workspace

_MARK = "commits of "


def months_of_commits(workspace: Workspace) -> Iterator[Transcript]:
    for key, clones in _clones(workspace).items():
        yield from _months(workspace, Project(key, clones[0].root), clones)


def _clones(workspace: Workspace) -> dict[str, list[Checkout]]:
    """Of each project, in the order in which they were met. Worktrees share their commits."""
    db, options = workspace.db, workspace.settings.transcripts
    wanted = {project.key for project in workspace.all_projects()}
    clones = defaultdict[str, dict[Path, Checkout]](dict)
    for key, root, birth in db.rows(
        "SELECT project, root, clone FROM project_paths ORDER BY rowid"
    ):
        with suppress(git.RefusedError):  # Whatever else needs the project reports it.
            found = git.find_checkout(Path(root)) if key in wanted else None
            if not found or found.root != Path(root):
                continue
            if any(is_excluded(folder, options) for folder in (found.root, found.main_folder)):
                continue
            # Another repository may have taken the folder.
            owner = key if found.birth == birth else projects.identify(db, found.root).key
            clones[owner].setdefault(found.common_folder, found)
    return {key: [*each.values()] for key, each in clones.items()}


def _months(
    workspace: Workspace, project: Project, clones: Sequence[Checkout]
) -> Iterator[Transcript]:
    """What is noted of the last look holds no word of a message."""
    db, since = workspace.db, workspace.settings.transcripts.since
    # A project that gains a remote gets a new key, and must keep its sessions.
    marks = (db.mark(_MARK + key) for key in projects.all_keys(db, project))
    last = json.loads(next(filter(None, marks), "{}"))
    series = last.get("series") or digest(project.key, length=8)
    history = commits.History(
        [each.root for each in clones],
        start_of(since).timestamp() if since else 0,
        last.get("start"),
    )
    if last.get("state") != (state := digest(since, *map(authored.state_of, clones))):
        months = {
            month: (digest(*turns), turns[-1].at and turns[-1].at.timestamp())
            for month, turns in history.months.items()
        }
        last = {"series": series, "start": history.start, "months": months}
        with db.noting():
            noted = last | {"state": None if history.has_failed else state}
            db.set_mark(_MARK + project.key, json.dumps(noted))
    # A commit is complete, so its session is idle at once.
    idle_at = time.time() - 60 * workspace.settings.limits.idle_minutes - 1
    for month, (stamp, at) in last["months"].items():
        name, turns = commits.session_name(month, series), partial(history.turns, month)
        yield Transcript(str(project.root), min(at, idle_at), stamp, name, commits=turns)
