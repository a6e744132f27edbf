"""Asking questions, and rebuilding the index that answers them."""

import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from typing import Annotated

from afterword.commands._recap import recap_if_asked, recap_lines
from afterword.config.errors import AfterwordError, InputError
from afterword.config.limits import LONGEST_QUERY
from afterword.config.progress import Progress
from afterword.declaring import Folder, Help, Show, command
from afterword.phrases import counted, short_path, waiting_notes, who
from afterword.pipeline.blocks.kinds import Value
from afterword.pipeline.brief.standing import Recap
from afterword.pipeline.jobs.excerpting import Excerpt as Excerpt
from afterword.pipeline.jobs.excerpting import Excerpting
from afterword.pipeline.jobs.excerpting import Waiting as Waiting
from afterword.pipeline.jobs.opening import open_workspace
from afterword.pipeline.search.recall import Question, Result, answer
from afterword.pipeline.search.records import Shelf
from afterword.pipeline.storage.database import INDEX_ERROR
from afterword.pipeline.text.decoding import well_formed
from afterword.pipeline.workspace import Workspace
from afterword.terminal import Aside, bold, dim, warning

log = logging.getLogger(__name__)

_SESSION = "session"


class Recall(Value):
    results: list[Result]
    """Stored records, best first. Empty when nothing is relevant."""
    sessions: list[Excerpt]
    """Excerpts of past sessions, best first."""
    waiting: Waiting
    recap: Recap | None = None
    """For a question such as "where did I leave off?"."""


class Reindexed(Value):
    files: int
    sections: int
    skipped: list[str]


def recall(
    query: str,
    *,
    limit: int = 5,
    kind: str | None = None,
    all_projects: bool = False,
    deep: bool = False,
    unfinished: bool = False,
    stored_only: bool = False,
    since: date | None = None,
    until: date | None = None,
    project: Folder = None,
    progress: Progress | None = None,
) -> Recall:
    """Search this project's stores and past sessions, and the global memories.

    `unfinished` is for search as you type: the last word also matches as the start of a word.
    With `stored_only`, past sessions are not looked at.
    """
    asked = Question("", limit, kind, since, until, deep, unfinished)
    (found,) = _answers(_one(query), asked, all_projects, project, progress, stored_only)
    return found


def recall_each(
    queries: Iterable[str],
    *,
    limit: int = 5,
    kind: str | None = None,
    all_projects: bool = False,
    deep: bool = False,
    unfinished: bool = False,
    since: date | None = None,
    until: date | None = None,
    project: Folder = None,
    progress: Progress | None = None,
) -> Iterator[Recall]:
    """`recall` for each query in turn, loading the models once."""
    asked = Question("", limit, kind, since, until, deep, unfinished)
    return _answers(queries, asked, all_projects, project, progress)


def _one(query: str) -> list[str]:
    if not query.strip():
        raise InputError("The query is empty. Give some words to search for.")
    return [query]


def _answers(
    queries: Iterable[str],
    asked: Question,
    all_projects: bool,
    project: Folder,
    progress: Progress | None,
    stored_only: bool = False,
) -> Iterator[Recall]:
    if asked.limit < 1:
        raise InputError("The limit must be 1 or more.")
    with open_workspace(project, progress) as workspace:
        shelves, warned = workspace.shelves(all_projects), set[str]()
        for query in queries:
            if len(query) > LONGEST_QUERY:
                raise InputError(f"The query is over {LONGEST_QUERY} characters. Shorten it.")
            kind = asked.kind and asked.kind.lower()
            question = replace(asked, text=well_formed(query), kind=kind)
            results = _stored(workspace, shelves, question, all_projects, warned)
            if stored_only:
                yield Recall(results=results, sessions=[], waiting=Waiting())
                continue
            recap = None if kind else recap_if_asked(workspace, question.text)
            past, excerpts = Excerpting(workspace, all_projects), []
            if query.strip() and not recap and kind in (None, _SESSION) and past.has_any:
                try:
                    excerpts = past.search(question)
                except AfterwordError as error:  # The stores still have something to say.
                    log.warning("%s", error)
            waiting = past.waiting(was_answered=bool(results or excerpts))
            yield Recall(results=results, sessions=excerpts, waiting=waiting, recap=recap)


def _stored(
    workspace: Workspace,
    shelves: Sequence[Shelf],
    question: Question,
    everywhere: bool,
    warned: set[str],
) -> list[Result]:
    listings, index = [shelf.listing() for shelf in shelves], workspace.index
    if not question.text.strip() or not any(listings):
        return []
    visibility = workspace.visibility(workspace.project, everywhere)
    results = index.search(shelves, partial(answer, index, question, visibility), listings)
    for problem in index.problems(shelves):
        if problem not in warned:
            log.warning("%s", problem)
            warned.add(problem)
    return results


def _marked(snippet: str, highlights: Sequence[tuple[int, int]]) -> str:
    for start, stop in reversed(highlights):
        snippet = snippet[:start] + bold(snippet[start:stop]) + snippet[stop:]
    return snippet


def _recall_lines(found: Recall) -> Iterator[str]:
    if found.recap:
        yield from [*recap_lines(found.recap), *[""] * bool(found.results)]
    yield from _result_lines(found.results)
    if found.sessions:
        yield from ["", "From past sessions:"][not found.results :]
    for number, each in enumerate(found.sessions, len(found.results) + 1):
        yield f"{number}. {who(each.speaker, each.form)}: {_marked(each.snippet, each.highlights)}"
        place = short_path(each.transcript) + (f":{each.line}" if each.line else "")
        yield dim(f"   {each.agent} · {each.said_at.astimezone():%F %R} · {each.id} · {place}")
    if not (found.results or found.sessions or found.recap):
        yield "Nothing relevant."
    if found.sessions:
        yield dim("`afterword excerpt ID` shows the turns around one.")
    yield from map(Aside, waiting_notes(found.waiting))


def _result_lines(results: Sequence[Result]) -> Iterator[str]:
    for number, result in enumerate(results, 1):
        snippet = _marked(result.snippet, result.highlights)
        labels = "".join(f"[{label}] " for label in result.labels)
        if result.snippet.startswith(result.title.rstrip("…")):
            yield f"{number}. {labels}{snippet}"
        else:
            yield f"{number}. {labels}{bold(result.title)}"
            yield f"   {snippet}"
        facts = (
            result.type or result.kind,
            f"{result.recorded.astimezone():%F}",
            result.id,
            short_path(result.source),
        )
        yield dim("   " + " · ".join(facts))


@command("recall", _recall_lines)
def _recall(
    *query: Annotated[str, Help("Plain text, or - to read one a line from stdin.", "QUERY")],
    limit: Annotated[int, Help("At most this many results.", "-n")] = 5,
    kind: Annotated[
        str | None, Help("memory, finding, episode, state, user, session, or a type.", "K")
    ] = None,
    all_projects: Annotated[bool, Help("Search every project.", "--all")] = False,
    deep: Annotated[bool, Help("Rerank: slower, more accurate.")] = False,
    since: Annotated[date | None, Help("Recorded on or after this day.")] = None,
    until: Annotated[date | None, Help("Recorded on or before this day.")] = None,
    project: Folder,
    progress: Progress | None,
    show: Show,
) -> None:
    """Search what is stored and what was said, by meaning and by keyword."""
    lines = iter(lambda: sys.stdin.readline(2 * LONGEST_QUERY), "")  # Longer is refused.
    queries = (
        (line.strip("\r\n\ufeff") for line in lines) if query == ("-",) else _one(" ".join(query))
    )
    asked = Question("", limit, kind, since, until, deep)
    for found in _answers(queries, asked, all_projects, project, progress):
        show(found)


def _reindexed_lines(built: Reindexed) -> Iterator[str]:
    yield from map(warning, built.skipped)
    yield f"Indexed {counted(built.sections, 'section')} of {counted(built.files, 'file')}."


@command("reindex", _reindexed_lines)
def reindex(*, project: Folder = None, progress: Progress | None = None) -> Reindexed:
    """Rebuild the search index from the Markdown of every project."""
    with open_workspace(project, progress) as workspace:
        shelves, index = workspace.shelves(everywhere=True), workspace.index
        index.discard()
        workspace.db.set_mark(INDEX_ERROR, None)
        index.refresh(shelves)
        workspace.excerpts.rebuild()
        skipped = index.problems(shelves)
        files = sum(len(shelf.listing()) for shelf in shelves) - len(skipped)
        return Reindexed(files=files, sections=index.table.count(), skipped=skipped)
