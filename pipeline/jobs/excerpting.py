"""Answer a question from past sessions, and open an excerpt to the turns around it."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from functools import cache, partial
from itertools import islice
from pathlib import Path

from afterword.config.errors import InputError
from afterword.pipeline.archive import ranking
from afterword.pipeline.archive.folder import is_unwanted
from afterword.pipeline.archive.index import Tables
from afterword.pipeline.archive.pages import COMMIT, Form, Said, excerpt_id
from afterword.pipeline.archive.ranking import Span
from afterword.pipeline.blocks.kinds import Value
from afterword.pipeline.jobs.screening import Screen
from afterword.pipeline.search.recall import RERANKED, Question, best_coverage, reranked, snippet_of
from afterword.pipeline.search.rows import Row
from afterword.pipeline.search.terms import Asked
from afterword.pipeline.storage import projects
from afterword.pipeline.text import periods
from afterword.pipeline.text.dates import local_now, start_of
from afterword.pipeline.text.secrets import redact
from afterword.pipeline.transcripts.turns import Role
from afterword.pipeline.workspace import Workspace

EMBEDDED_IN_PASSING = 32
"""So few wait no longer, and are embedded by the next question."""
_ID = re.compile(r"([0-9a-f]{10})-(\d{1,9})")
_FIRST_DAY, _LAST_DAY = date(1971, 1, 1), date(9000, 1, 1)


class Excerpt(Value):
    id: str
    """For `excerpt`, which gives the turns around it."""
    session_id: str
    transcript: str
    line: int | None
    speaker: Role
    form: Form
    """`said`, `answered`, `pasted` (so not the person's own words), or `ran` for a command."""
    snippet: str
    highlights: list[tuple[int, int]]
    said_at: datetime
    score: float
    agent: str
    """For a commit message, `commit` and its hash."""
    commit: str | None = None
    project: str
    source: Path
    """The session's page in the archive."""


class Waiting(Value):
    """Why an answer may be better later."""

    ungraded: int = 0
    """Sessions that are searched already, and whose memories are still to come."""
    unembedded: int = 0
    """Excerpts that are so far matched by keyword only."""
    unread: bool = False
    """Set if nothing was found, and there are transcripts of which none has been read."""


class Spoken(Value):
    id: str
    speaker: Role
    form: Form
    text: str
    line: int | None
    said_at: datetime
    commit: str | None = None


class Surroundings(Value):
    id: str
    session_id: str
    transcript: str
    agent: str
    branch: str
    source: Path
    turns: list[Spoken]
    earlier: str | None
    """The id of the turn before the first of these, if there is one."""
    later: str | None


class Excerpting:
    """It leaves out what has been withheld since a page was written, as the next run will."""

    def __init__(self, workspace: Workspace, everywhere: bool = False) -> None:
        self._workspace = workspace
        seen = workspace.all_projects() if everywhere else [workspace.project]
        self._owners = {
            key: project
            for project in reversed(seen)
            for each in filter(None, [project, project.inner])
            for key in projects.all_keys(workspace.db, each)
        }
        self._keys = workspace.archive.projects() if everywhere else list(self._owners)
        self._screen = cache(lambda key: Screen.of(workspace, self._owners.get(key) or seen[0]))
        self._unembedded = 0

    @property
    def has_any(self) -> bool:
        is_off = self._workspace.settings.transcripts.archive_days == 0
        return not is_off and self._workspace.archive.has_any(self._keys)

    def waiting(self, was_answered: bool) -> Waiting:
        """As of the last search."""
        workspace, options = self._workspace, self._workspace.settings.transcripts
        ungraded = workspace.db.value(
            "SELECT count(*) FROM sessions WHERE queued_at IS NOT NULL "
            "AND project IN (SELECT value FROM json_each(?))",
            json.dumps(list(self._owners)),
        )
        unread = False
        if not (was_answered or options.archive_days == 0 or workspace.archive.notes.exists()):
            from afterword.pipeline.jobs.sources import Sources

            unread = bool(Sources(workspace, with_commits=False).found)
        return Waiting(ungraded=ungraded, unembedded=self._unembedded, unread=unread)

    def search(self, question: Question) -> list[Excerpt]:
        index, embedder = self._workspace.excerpts, self._workspace.index.embedder

        def rows_for(found: list[Tables]) -> list[Row]:
            are_few = sum(len(tables.unembedded) for tables in found) <= EMBEDDED_IN_PASSING
            if embedder and are_few and not self._workspace.db.is_read_only:
                found = [index.add_vectors(tables, embedder) for tables in found]
            self._unembedded = sum(len(tables.unembedded) for tables in found)
            return list(islice(filter(self._is_open, self._ranked(found, question)), wanted))

        wanted = max(question.limit, RERANKED * question.deep)
        rows = index.search(self._keys, rows_for)
        if question.deep and rows:
            rows = reranked(question.text, [row | {"title": ""} for row in rows])
        return [self._excerpt(row, question.text) for row in rows[: question.limit]]

    def around(self, name: str, turns: int) -> Surroundings:
        archive, named = self._workspace.archive, _ID.fullmatch(name.strip().lower())
        paths = (
            p for k in self._keys for p in archive.folder_of(k).glob(f"*-{named and named[1]}.md")
        )
        for head in filter(None, map(archive.head, paths)):
            said, at = archive.read(head), int(named[2] if named else 0)
            if at >= len(said) or self._is_unwanted(head.project, head.folder, head.ended):
                continue
            passed = dict(self._screen(head.project).numbered(head.session_id, said))
            if at not in passed:
                continue
            numbers = list(passed)
            start, stop = max(0, (place := numbers.index(at)) - turns), place + turns + 1
            ids = [excerpt_id(head.path.name, number) for number in numbers]
            return Surroundings(
                id=ids[place],
                session_id=head.session_id,
                transcript=head.transcript,
                agent=head.source_of(said[at]),
                branch=head.branch,
                source=head.path,
                turns=[_spoken(ids[n], passed[numbers[n]]) for n in range(len(ids))[start:stop]],
                earlier=ids[start - 1] if start else None,
                later=ids[stop] if stop < len(ids) else None,
            )
        raise InputError(f"No excerpt has the id {name}. `afterword recall` gives the ids.")

    def _ranked(self, found: list[Tables], question: Question) -> Iterator[Row]:
        def best(text: str, span: Span | None) -> list[Row]:
            embedder, vector = self._workspace.index.embedder, None
            if embedder and embedder.can_read(text):
                vector = embedder.embed([text], as_query=True)[0]
            return ranking.best_turns(found, text, vector, span, question.limit)

        given = _span([question.since], [question.until])
        period = periods.period_in(question.text, local_now().date())
        if not period:
            if given and not periods.has_subject(question.text):
                return iter(ranking.outline(found, given, question.limit))
            return iter(best(question.text, given))
        span = _span([question.since, period.since], [question.until, period.until])
        if span and not periods.has_subject(period.rest):
            return iter(ranking.outline(found, span, question.limit))
        # The day may be what is asked about, and not when it was said.
        then, ever = best(period.rest, span), best(question.text, given)
        naming = [row for row in ever if period.named.lower() in row["text"].lower()]
        rows = sorted(then + naming, key=lambda row: -row["score"])
        covered = partial(best_coverage, Asked(period.rest))
        rows = ever + rows if covered(then[:RERANKED]) < covered(ever[:1]) else rows
        return iter({(row["page"], row["turn"]): row for row in rows}.values())

    def _is_open(self, row: Row) -> bool:
        if self._is_unwanted(row["project"], row["folder"], _moment(row["ended"])):
            return False
        screen, archive = self._screen(row["project"]), self._workspace.archive
        if row["session_id"] in screen.sessions or screen.struck(row["text"]) != row["text"]:
            return False
        if not (screen.classes or screen.topics):
            return True
        head = archive.head(archive.folder_of(row["project"]) / row["page"])
        said = archive.read(head) if head else []  # A reply goes with the turn that it answers.
        return row["turn"] in dict(replace(screen, stones=()).numbered("", said[: row["turn"] + 1]))

    def _is_unwanted(self, key: str, folder: str, ended: datetime) -> bool:
        folder = folder or (str(self._owners[key].root) if key in self._owners else "")
        return is_unwanted(folder, ended, self._workspace.settings.transcripts)

    def _excerpt(self, row: Row, query: str) -> Excerpt:
        snippet, highlights = snippet_of(redact(row["text"]), query)
        same = "session_id transcript line speaker form agent project".split()
        return Excerpt(
            id=excerpt_id(row["page"], row["turn"]),
            snippet=snippet,
            highlights=highlights,
            said_at=_moment(row["at"]),
            commit=row["agent"].partition(COMMIT)[2] or None,
            score=round(row["score"], 4),
            source=self._workspace.archive.folder_of(row["project"]) / row["page"],
            **{name: row[name] for name in same},
        )


def _moment(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def _spoken(name: str, said: Said) -> Spoken:
    return Spoken(
        id=name,
        speaker=said.speaker,
        form=said.form,
        text=redact(said.text),
        line=said.line,
        said_at=said.at,
        commit=said.commit or None,
    )


def _span(firsts: Sequence[date | None], lasts: Sequence[date | None]) -> Span | None:
    if not any([*firsts, *lasts]):
        return None
    first, last = max([_FIRST_DAY, *filter(None, firsts)]), min([_LAST_DAY, *filter(None, lasts)])
    days = min(first, _LAST_DAY), max(last, _FIRST_DAY) + timedelta(1)
    return Span(*(int(start_of(day).timestamp()) for day in days))
