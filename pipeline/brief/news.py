"""What the person is told once, and the agent never: what a clone or a pull has brought."""

import json
from collections.abc import Iterator
from itertools import islice

from afterword.pipeline.brief.memories import is_rule
from afterword.pipeline.storage.journal import content_hash
from afterword.pipeline.storage.projects import Project
from afterword.pipeline.stores.memories.overlaps import is_current
from afterword.pipeline.stores.memories.store import MemoryStore
from afterword.pipeline.text.dates import local_now
from afterword.pipeline.text.digests import digest
from afterword.pipeline.text.secrets import redact
from afterword.pipeline.text.words import shorten
from afterword.pipeline.workspace import Workspace

_LONGEST_RULE = 600

_Notice = tuple[str, str]
"""What names it among those that were told, and its text, which is empty if it needs no telling."""


def has_any(workspace: Workspace, project: Project) -> bool:
    return any(text for _, text in _untold(workspace, project, _told(workspace, project)))


def take(workspace: Workspace, project: Project, most: int | None = None) -> list[str]:
    """They count as told from now on. What is over `most` waits for the next time."""
    told = _told(workspace, project)
    untold = dict(_untold(workspace, project, told))
    shown = dict(islice(((name, text) for name, text in untold.items() if text), most))
    if done := {*shown, *(name for name, text in untold.items() if not text)}:
        with workspace.db.noting():
            workspace.db.set_mark(_mark(project), json.dumps(sorted(told | done)))
    more = len(untold) - len(done)
    return [*shown.values(), *[f"{more} more, which `afterword brief` shows."] * bool(more)]


def _untold(workspace: Workspace, project: Project, told: set[str]) -> Iterator[_Notice]:
    notices = [*_of_trust(workspace, project)]
    if (store := workspace.store(project)).is_shared:
        notices += _of_rules(workspace, store, told)
        notices += _of_review(workspace, project, told)
    return (notice for notice in notices if notice[0] not in told)


def _of_trust(workspace: Workspace, project: Project) -> Iterator[_Notice]:
    waiting = [path.relative_to(project.root).as_posix() for path in workspace.untrusted(project)]
    if waiting:
        way = "share" if workspace.can_join(project) else "trust"
        yield (
            digest(*waiting),
            f"this clone brought {shorten(', '.join(waiting), 200)}. It can be searched, and is "
            f"left out of the brief until you run `afterword {way}` here.",
        )


def _of_rules(workspace: Workspace, store: MemoryStore, told: set[str]) -> Iterator[_Notice]:
    """An author's name can be typed by anyone, so only the journal says what is the person's."""
    known = {name.partition(" ")[0] for name in told}
    own = workspace.journal.contents_written_in(store.root)
    for memory in store.memories():
        name = f"{memory.id} {digest(memory.text, length=8)}"
        if name not in told and is_current(memory) and is_rule(store, memory):
            what = "a rule of the team's has changed" if memory.id in known else "a new team rule"
            source = ", ".join(filter(None, [shorten(memory.author, 60), memory.id]))
            text = redact(f"{what}: {shorten(memory.text, _LONGEST_RULE)} ({source})")
            is_own = content_hash(memory.path.read_bytes()) in own
            yield name, "" if is_own else text


def _of_review(workspace: Workspace, project: Project, told: set[str]) -> Iterator[_Notice]:
    for newer, older in workspace.overlaps(project).disputes:
        left_out = "Both are" if newer.is_shared else "Yours is"
        yield (
            digest(newer.id, older.id),
            f"{newer.id} contradicts the team's {older.id}. {left_out} out of the brief until "
            "you choose in `afterword review`.",
        )
    this_week = f"offers-{local_now():%G-%V}"
    if this_week not in told and workspace.unshared(project):  # Which reads every private memory.
        yield (
            this_week,
            "some of your memories here are not shared. `afterword review` offers them.",
        )


def _told(workspace: Workspace, project: Project) -> set[str]:
    return set(json.loads(workspace.db.mark(_mark(project)) or "[]"))


def _mark(project: Project) -> str:
    return f"news of {project.key}"
