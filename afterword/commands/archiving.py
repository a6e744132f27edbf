"""Keeping past sessions searchable, and reading in one."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from afterword.config.errors import InputError
from afterword.config.progress import Progress
from afterword.declaring import Folder, Help, command
from afterword.phrases import counted, short_path, who
from afterword.pipeline.blocks.kinds import Value
from afterword.pipeline.jobs.excerpting import Excerpting
from afterword.pipeline.jobs.excerpting import Surroundings as Surroundings
from afterword.pipeline.jobs.opening import open_workspace
from afterword.terminal import bold, dim, warning


class ArchiveReport(Value):
    folder: Path
    sessions: int
    """All that the archive holds."""
    changed: int
    """Those that were new, or had grown."""
    unembedded: int
    """Excerpts that are so far matched by keyword only."""
    failures: list[str]


def _archive_lines(done: ArchiveReport) -> Iterator[str]:
    yield from map(warning, done.failures)
    yield (
        f"{counted(done.sessions, 'session')} can be searched, {done.changed:,} of them new or "
        f"changed. They are kept in {short_path(done.folder)}."
    )
    if done.unembedded:
        yield f"Only keywords match in {counted(done.unembedded, 'excerpt')} so far."


@command("archive", _archive_lines, fails=lambda done: bool(done.failures))
def archive(
    *paths: Annotated[str | Path, Help("Take just these transcripts or folders.", "[PATH]...")],
    keywords_only: Annotated[bool, Help("Leave the embedding to the next `run`.")] = False,
    again: Annotated[bool, Help("Also read the transcripts that have not changed.")] = False,
    project: Folder = None,
    progress: Progress | None = None,
) -> ArchiveReport:
    """Make past sessions searchable now, with no language model.

    Keywords work as soon as the sessions are read, and embeddings follow, newest first. It can be
    stopped at any time. `run` does the same before it grades.
    """
    from afterword.pipeline.jobs import archiving
    from afterword.pipeline.jobs.sources import Sources

    with open_workspace(project, progress) as workspace:
        if workspace.settings.transcripts.archive_days == 0 and paths:
            raise InputError("The archive is off. Remove `transcripts.archive_days` to keep these.")
        named = [Path(path).expanduser() for path in paths]
        done = archiving.archive(workspace, Sources(workspace, named, may_claim=bool(named)), again)
        unembedded = archiving.embed(workspace, lambda: keywords_only, wait=True)
        pages = workspace.archive
        return ArchiveReport(
            folder=pages.root,
            sessions=pages.count(),
            changed=done.sessions,
            unembedded=unembedded,
            failures=done.unread + done.unwritten,
        )


def _excerpt_lines(found: Surroundings) -> Iterator[str]:
    facts = found.agent, found.branch, f"session {found.session_id}", short_path(found.transcript)
    yield dim(" · ".join(filter(None, facts)))
    for turn in found.turns:
        name, line = who(turn.speaker, turn.form), f", line {turn.line}" if turn.line else ""
        when = dim(f"{turn.said_at.astimezone():%F %R}{line}")
        yield from ("", f"{bold(f'> {name}') if turn.id == found.id else name}  {when}")
        yield from (f"  {each}".rstrip() for each in turn.text.split("\n"))
    ways = [
        f"{way}: {id}" for way, id in [("Earlier", found.earlier), ("Later", found.later)] if id
    ]
    yield from ("", dim(" · ".join(ways))) if ways else ()


@command("excerpt", _excerpt_lines)
def excerpt(
    id: Annotated[str, Help("As `recall` gave it.", "ID")],
    *,
    turns: Annotated[int, Help("So many turns before it, and so many after.", "-n")] = 2,
    all_projects: bool = True,
    project: Folder = None,
) -> Surroundings:
    """Show an excerpt of a past session, with the turns around it."""
    if turns < 0:
        raise InputError("The number of turns must be 0 or more.")
    with open_workspace(project) as workspace:
        return Excerpting(workspace, all_projects).around(id, turns)
