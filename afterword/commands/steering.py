"""Seeing what is stored, and steering it: rewording, pinning, moving and ignoring a topic."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated

from afterword.commands._arguments import typed_text
from afterword.commands._forgotten import gone_lines
from afterword.config.errors import InputError
from afterword.declaring import Folder, Help, command
from afterword.phrases import counted, short_path
from afterword.pipeline.jobs import browsing, ignoring, steering
from afterword.pipeline.jobs.browsing import Listing as Listing
from afterword.pipeline.jobs.ignoring import Ignored, Topic
from afterword.pipeline.jobs.opening import open_workspace
from afterword.pipeline.jobs.steering import Changed
from afterword.pipeline.text.words import shorten
from afterword.terminal import bold, dim

_Id = Annotated[str, Help("An id, as `list` and `recall` show it.")]
_LONGEST_SHOWN = 240


def _listing_lines(found: Listing, all_projects: bool) -> Iterator[str]:
    for each in found.memories:
        marks = [*["pinned"] * each.pinned, *each.labels]
        place = each.project if all_projects or each.project == "global" else ""
        facts = filter(
            None, [each.id, f"{each.recorded.astimezone():%F}", each.type, place, each.author]
        )
        is_titled = not each.text.startswith(each.title.rstrip("…"))
        title = f"{bold(each.title)}: " if is_titled else ""
        yield "".join(f"[{mark}] " for mark in marks) + title + shorten(each.text, _LONGEST_SHOWN)
        kind = "" if each.kind in ("memory", each.type) else f" · {each.kind}"
        yield dim(f"  {' · '.join(facts)}{kind}")
    if more := found.total - len(found.memories):
        yield f"{more:,} more."
    if found.withheld:
        yield f"{counted(found.withheld, 'sensitive record')} left out. `--sensitive` shows them."


@command("list", _listing_lines, empty="Nothing is stored. `afterword status` shows what waits.")
def list_memories(
    *,
    kind: Annotated[
        str, Help("A kind or a type, such as memory or decision.", "--kind --type K")
    ] = "",
    limit: Annotated[int | None, Help("Only the newest N.", "--limit -n N")] = None,
    all_projects: Annotated[bool, Help("Of every project.", "--all")] = False,
    is_global: Annotated[bool, Help("Only the global store.", "--global")] = False,
    pinned: Annotated[bool, Help("Only what is pinned.")] = False,
    sensitive: Annotated[bool, Help("Sensitive records too.")] = False,
    project: Folder = None,
) -> Listing:
    """Show what is stored for this project and for all, newest first."""
    if limit is not None and limit < 1:
        raise InputError("The limit must be 1 or more.")
    with open_workspace(project) as workspace:
        kind = kind.strip().lower()
        return browsing.listing(workspace, kind, limit, all_projects, is_global, pinned, sensitive)


def _changed_lines(verb: str, already: str, done: Changed) -> Iterator[str]:
    if done.batch:
        place = f"{'to' if verb == 'Moved' else 'in'} {short_path(done.path)}"
        yield f"{verb} {done.id} {place}. `afterword undo` takes it back."
    else:
        yield f"{done.id} {already}."
    if done.labels:
        yield f"It stays out of the brief, being {' and '.join(done.labels)}."


@command("edit", partial(_changed_lines, "Reworded", "says that already"))
def edit(
    id: _Id,
    text: Annotated[str, Help("The new text, or - for stdin.", "--text TEXT", typed_text)],
    *,
    project: Folder = None,
) -> Changed:
    """Reword a memory. It keeps its id, its sources and its pin."""
    with open_workspace(project) as workspace:
        return steering.edit(workspace, id, text)


@command("pin", partial(_changed_lines, "Pinned", "is pinned already"))
def pin(id: _Id, *, project: Folder = None) -> Changed:
    """Put a memory first in every brief."""
    with open_workspace(project) as workspace:
        return steering.pin(workspace, id, True)


@command("unpin", partial(_changed_lines, "Unpinned", "is not pinned"))
def unpin(id: _Id, *, project: Folder = None) -> Changed:
    """Take a memory's pin off."""
    with open_workspace(project) as workspace:
        return steering.pin(workspace, id, False)


def move(
    id: str, *, is_global: bool = False, shared: bool = False, project: Folder = None
) -> Changed:
    """Move a memory to the global store, the team's, or else this project's. It keeps its id."""
    with open_workspace(project) as workspace:
        return steering.move(workspace, id, is_global, shared)


@command("move", partial(_changed_lines, "Moved", "is there already"))
def _move(
    id: _Id,
    *,
    is_global: Annotated[bool, Help("To the store that every project sees.", "--global")] = False,
    here: Annotated[bool, Help("To your own store for this project.")] = False,
    shared: Annotated[bool, Help("To the store that you share with your team.")] = False,
    project: Folder,
) -> Changed:
    """Move a memory to the global store, to this project's, or to the team's."""
    if is_global + here + shared != 1:
        raise InputError("Say where to move it: give one of --global, --here and --shared.")
    return move(id, is_global=is_global, shared=shared, project=project)


def ignore(topic: str, *, is_global: bool = False, project: Folder = None) -> Ignored:
    """Forget what is stored or held on a topic, and from now on keep nothing on it."""
    with open_workspace(project) as workspace:
        return ignoring.ignore(workspace, topic, is_global)


def unignore(topic: str, *, is_global: bool = False, project: Folder = None) -> Ignored:
    """Take a topic off the list. What was forgotten stays so."""
    with open_workspace(project) as workspace:
        return ignoring.allow(workspace, topic, is_global)


def ignored(*, project: Folder = None) -> list[Topic]:
    """The topics that are ignored in this project, the global ones last."""
    with open_workspace(project) as workspace:
        return ignoring.listed(workspace)


def _ignore_lines(result: Ignored | list[Topic], remove: bool) -> Iterator[str]:
    if isinstance(result, list):
        for path in dict.fromkeys(each.path for each in result):
            own = [each for each in result if each.path == path]
            yield from (each.topic + " (global)" * each.is_global for each in own)
            yield dim(f"  Listed in {short_path(path)}")
        return
    place = "in any project" if result.is_global else "in this project"
    if remove:
        yield f"“{result.topic}” is no longer ignored."
        return
    yield f"Nothing on “{result.topic}” will be kept {place}, or sent to a model."
    yield f"Forgot {counted(len(result.records), 'record')}{':' if result.records else '.'}"
    yield from gone_lines(result.records, result.left)
    if result.batch:
        yield f"`afterword undo {result.batch}` takes it all back."


def _ignore_json(result: Ignored | list[Topic]) -> object:
    return {"topics": result} if isinstance(result, list) else result


@command("ignore", _ignore_lines, empty="No topic is ignored.", json=_ignore_json)
def _ignore(
    *topic: Annotated[str, Help("With none, the ignored topics are listed.", "[TOPIC]")],
    is_global: Annotated[bool, Help("In every project.", "--global")] = False,
    remove: Annotated[bool, Help("Take the topic off the list.")] = False,
    project: Folder,
) -> Ignored | list[Topic]:
    """Forget a topic, and keep nothing more on it."""
    if not (topic or remove):
        return [each for each in ignored(project=project) if each.is_global or not is_global]
    if not topic:
        raise InputError("Name the topic to take off. `afterword ignore` lists them.")
    return (unignore if remove else ignore)(" ".join(topic), is_global=is_global, project=project)
