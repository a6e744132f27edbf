"""Sharing a project's memories with colleagues through its repository, and checking them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from afterword.config.loading import PROJECT_FILE
from afterword.declaring import Folder, Help, command
from afterword.phrases import counted, short_path
from afterword.pipeline.jobs import checking
from afterword.pipeline.jobs import sharing as job
from afterword.pipeline.jobs.checking import Checked as Checked
from afterword.pipeline.jobs.opening import open_workspace
from afterword.pipeline.jobs.sharing import Sharing as Sharing
from afterword.pipeline.text.words import shorten


def _memories(number: int) -> str:
    return f"{number:,} {'memory' if number == 1 else 'memories'}"


def _sharing_lines(done: Sharing) -> Iterator[str]:
    folder = short_path(done.store)
    if done.joined:
        yield f"You share {folder} with your team. It holds {_memories(done.memories)}."
    else:
        yield f"This project's memories are now shared in {folder}."
    if done.moved:
        yield "Moved there, since you gave them yourself (`afterword undo` takes it all back):"
        yield from (f"  {shorten(text, 200)}" for text in done.moved)
    yield from (f"Its staging files and log are now in {short_path(p)}." for p in done.set_aside)
    yield from (notice[:1].upper() + notice[1:] for notice in done.notices)
    yield (
        "`afterword remember` writes there. What is learned from your sessions stays private "
        "until you accept it in `afterword review`."
    )
    if not done.joined:
        yield f"Commit it with {PROJECT_FILE}. Colleagues then run `afterword share` too."


@command("share", _sharing_lines)
def share(
    folder: Annotated[
        str | Path | None, Help(f"From the project's root. Default: {job.USUAL_FOLDER}.")
    ] = None,
    *,
    project: Folder = None,
) -> Sharing:
    """Share this project's memories with colleagues through git, or join theirs."""
    with open_workspace(project) as workspace:
        return job.share(workspace, Path(folder).expanduser() if folder else None)


def _checked_lines(found: Checked) -> Iterator[str]:
    yield from (f"{short_path(each.path)}:{each.line}: {each.message}" for each in found.problems)
    verdict = counted(len(found.problems), "problem") if found.problems else "No problem"
    state = f"holds {_memories(found.memories)}" if found.store.is_dir() else "does not exist yet"
    yield f"{verdict} in {short_path(found.store)}, which {state}."


@command("check", _checked_lines, fails=lambda found: found.problems)
def check(*, project: Folder = None) -> Checked:
    """Fail on a contradiction, a merge conflict or a secret in the shared memories.

    It is for CI, and needs no language model and no trust.
    """
    with open_workspace(project) as workspace:
        return checking.check(workspace)
