"""Looking after stored memories: their evidence, removing them, undoing and tidying."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

from afterword.commands._forgotten import gone_lines
from afterword.config.errors import InputError
from afterword.config.progress import Progress
from afterword.declaring import Folder, Help, command
from afterword.graders.choice import grader_for
from afterword.phrases import counted, quote_lines, short_path
from afterword.pipeline.blocks.kinds import Value
from afterword.pipeline.jobs import documents, forgetting, maintenance, provenance, undoing
from afterword.pipeline.jobs.documents import Promotion
from afterword.pipeline.jobs.forgetting import Forgotten as Forgotten
from afterword.pipeline.jobs.maintenance import Suggestion
from afterword.pipeline.jobs.opening import open_workspace
from afterword.pipeline.jobs.promotion import Promoted, promote_backlog
from afterword.pipeline.jobs.provenance import Provenance
from afterword.pipeline.jobs.undoing import Change
from afterword.pipeline.jobs.worker import only_worker
from afterword.pipeline.search.matching import unless_capped
from afterword.pipeline.text.words import one_line
from afterword.terminal import approval, dim, warning


class Maintenance(Value):
    promoted: Promoted
    renewed: list[Path]
    """The index and summary pages that changed."""
    suggestions: list[Suggestion]
    batches: list[str]


_Id = Annotated[str, Help("An id, as `recall` shows it.")]


def _change_line(change: Change) -> str:
    state = "" if change.state == "done" else f" ({change.state})"
    return f"  {change.at.astimezone():%F %R}  {change.batch}  {change.summary}{state}"


def _provenance_lines(found: Provenance) -> Iterator[str]:
    yield found.text
    state = f"superseded by {found.superseded_by}" if found.superseded_by else found.state
    yield dim(
        " · ".join(filter(None, [found.id, state, short_path(found.path) if found.path else ""]))
    )
    for source in found.sources:
        origin = (
            f"Session {source.session_id}" if source.session_id else f"Given by the {source.by}"
        )
        day = f"{source.at.astimezone():%F}" if source.at else ""
        place = source.transcript and short_path(source.transcript)
        commit = source.commit and f"commit {source.commit}"
        yield ", ".join(filter(None, [origin, commit, day, place]))
        yield from quote_lines(source.evidence)
    if found.author:
        yield f"Shared by {found.author}."
    elif not found.sources:
        yield "afterword did not write it, so it has no quotes."
    if found.history:
        yield from ("History", *map(_change_line, found.history))


@command("why", _provenance_lines)
def why(id: _Id, *, project: Folder = None) -> Provenance:
    """Show a record's quotes, sources and history."""
    with open_workspace(project) as workspace:
        return provenance.why(workspace, id)


def forget(
    id: str = "",
    *ids: str,
    session: str | None = None,
    erase: bool = False,
    keep_said: bool = False,
    project: Folder = None,
) -> Forgotten:
    """Remove records of any store and stop them being learned again, all in one batch.

    `session` is an id or its start. What rests only on it goes, and it is never read again.
    """
    names = [*filter(None, [id]), *ids]
    if bool(names) == (session is not None):
        raise InputError("Say what to forget: give either ids or --session ID.")
    if keep_said and (erase or session is not None):
        raise InputError("--keep-said goes only with ids, and not with --erase. Leave one out.")
    with open_workspace(project) as workspace:
        if session is None:
            return forgetting.forget(workspace, names, erase, keep_said)
        from afterword.pipeline.jobs.forgetting_sessions import forget_session

        return forget_session(workspace, session, erase)


def _forgotten_lines(gone: Forgotten, session: str | None, erase: bool) -> Iterator[str]:
    verb, count = "Erased" if erase else "Forgot", counted(len(gone.records), "record")
    way_back = f"`afterword undo {gone.batch}` brings it back." if gone.batch else ""
    if session is None and len(gone.records) == 1:
        yield f"{verb} {gone.id}. {way_back}".rstrip()
        return
    yield f"{verb} {count}:" if session is None else f"{verb} session {gone.id}, and {count} of it."
    yield from gone_lines(gone.records, gone.left)
    yield from (f"{name} has other sources, so it only lost the quotes." for name in gone.trimmed)
    yield from filter(None, [way_back])


@command("forget", _forgotten_lines)
def _forget(
    *ids: Annotated[str, Help("Ids, as `list` and `recall` show them.", "[ID]...")],
    session: Annotated[
        str | None, Help("A whole session, by its id or that id's start.", "ID")
    ] = None,
    erase: Annotated[bool, Help("Leave none of its text in the home. No undo.")] = False,
    keep_said: Annotated[bool, Help("Leave what was said searchable in past sessions.")] = False,
    project: Folder,
) -> Forgotten:
    """Remove records or a whole session, and stop them being learned again."""
    return forget(*ids, session=session, erase=erase, keep_said=keep_said, project=project)


def undo(batch: str | None = None, *, project: Folder = None) -> Change:
    """Restore the files of a batch byte for byte; by default, of this project's latest."""
    with open_workspace(project) as workspace:
        return undoing.reverse(workspace, batch, "undone")


def _reversed_lines(verb: str, change: Change) -> Iterator[str]:
    yield f"{verb} {change.batch}: {change.summary}"
    yield from (f"  {short_path(path)}" for path in change.paths)


def _undo_lines(result: Change | list[Change]) -> list[str]:
    if isinstance(result, list):
        return [*map(_change_line, result)] or ["Nothing was written yet."]
    hint = dim(f"`afterword redo {result.batch}` makes it again.")
    return [*_reversed_lines("Undid", result), hint]


@command("undo", _undo_lines, json=lambda done, listed: {"batches": done} if listed else done)
def _undo(
    batch: Annotated[str | None, Help("Default: this project's latest.")] = None,
    *,
    listed: Annotated[bool, Help("Show the latest batches instead.", "--list")] = False,
    project: Folder,
) -> Change | list[Change]:
    """Revert a batch of writes, byte for byte."""
    return batches(project=project) if listed else undo(batch, project=project)


@command("redo", partial(_reversed_lines, "Redid"))
def redo(
    batch: Annotated[str | None, Help("Default: the one undone last here.")] = None,
    *,
    project: Folder = None,
) -> Change:
    """Take an undo back."""
    with open_workspace(project) as workspace:
        return undoing.reverse(workspace, batch, "done")


def batches(*, limit: int = 20, project: Folder = None) -> list[Change]:
    """The journal's latest batches, newest first."""
    with open_workspace(project) as workspace:
        return undoing.recent_batches(workspace, limit)


@command("supersede", "{id} is now superseded by {by}.", json="batch")
def supersede(
    id: _Id,
    *,
    by: Annotated[str, Help("The memory that replaces it.", "ID")],
    project: Folder = None,
) -> str:
    """Mark a memory as replaced by another.

    It gives the batch that `undo` takes.
    """
    with open_workspace(project) as workspace:
        return maintenance.supersede(workspace, id, by)


def _maintenance_lines(done: Maintenance) -> Iterator[str]:
    yield from map(warning, done.promoted.failures)
    yield f"Backlog: {done.promoted.summary}"
    yield from (f"Renewed {short_path(page)}" for page in done.renewed)
    passing = [each for each in done.suggestions if each.kind == "passing"]
    for each in (each for each in done.suggestions if each.kind != "passing"):
        if each.kind == "missing-file":
            yield f"{each.id} names {each.other}, which no longer exists: {each.text}"
        else:
            relation = "repeats" if each.kind == "merge" else "is contradicted by"
            yield f"{each.id} {relation} {each.other}:"
            yield from (f"  older: {each.text}", f"  newer: {each.other_text}")
        yield dim(f"  {each.command}")
    if passing:
        yield f"Of what was learned before there was a judge, {len(passing):,} would not be kept:"
        yield from (f"  {each.id}  {one_line(each.text)}" for each in passing)
        yield "To drop them, less any id that you want to keep (`afterword undo` brings them back):"
        yield dim(f"  afterword forget --keep-said {' '.join(each.id for each in passing)}")
    if not done.suggestions:
        yield "Nothing to suggest."


@command("maintain", _maintenance_lines, fails=lambda done: done.promoted.failures)
def maintain(*, project: Folder = None, progress: Progress | None = None) -> Maintenance:
    """Work off the backlog, renew pages and suggest what to merge or drop. Deletes no memory."""
    with open_workspace(project, progress) as workspace, only_worker(workspace, wait=True):
        grader = grader_for(workspace, False)
        promoted = promote_backlog(workspace, grader.judge)
        stores = [
            store for store in workspace.trusted_stores(workspace.project) if store.root.is_dir()
        ]
        tidied = [
            maintenance.tidy(workspace, store, unless_capped(grader.judge)) for store in stores
        ]
        return Maintenance(
            promoted=promoted,
            suggestions=[each for suggestions, _, _ in tidied for each in suggestions],
            renewed=[page for _, pages, _ in tidied for page in pages],
            batches=[*promoted.batches, *(batch for _, _, batch in tidied if batch)],
        )


def _approving(yes: bool) -> Callable[[str], bool]:
    return approval("Write this?", yes)


def _promotion_lines(done: Promotion) -> list[str]:
    return [f"Wrote {short_path(done.path)}." if done.batch else "Nothing was written."]


@command("promote", _promotion_lines)
def promote(
    id: _Id,
    *,
    to: Annotated[str | Path, Help("A Markdown file, from the project's root.", "FILE")],
    approve: Annotated[
        Callable[[str], bool], Help("Write without asking.", "--yes -y", _approving)
    ],
    section: Annotated[str, Help("The section to add it to.", "TITLE")] = "Project rules",
    project: Folder = None,
) -> Promotion:
    """Move a proven memory into a document such as AGENTS.md, once its diff is approved."""
    with open_workspace(project) as workspace:
        return documents.promote(workspace, id, Path(to), section, approve)
