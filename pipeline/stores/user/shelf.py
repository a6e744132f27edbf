"""The user context, the coordinator's records and other people's handoffs, as a store."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import partial
from pathlib import Path

from afterword.config.errors import InputError
from afterword.pipeline.blocks.kinds import decision_claim, preference_claim
from afterword.pipeline.markdown import fields, frontmatter, sections, tables
from afterword.pipeline.markdown.document import Document
from afterword.pipeline.markdown.editing import Files, PathError
from afterword.pipeline.search.records import Record, Shelf
from afterword.pipeline.stores.opened import Opened
from afterword.pipeline.stores.places import Places
from afterword.pipeline.stores.user import (
    copies,
    decisions,
    folder,
    handoff,
    pending,
    personal,
    preferences,
    salvage,
    views,
)
from afterword.pipeline.stores.user.records import approvals, interactions, logs, projects
from afterword.pipeline.stores.user.texts import folded
from afterword.pipeline.text.dates import day_in, parse_time, start_of
from afterword.pipeline.text.decoding import decode
from afterword.pipeline.text.digests import digest
from afterword.pipeline.text.words import shorten

KIND = "user"
_RECORD_FILES = (logs.PROJECTS.file, logs.APPROVALS.file, logs.INTERACTIONS.file)

_Reader = Callable[[Path, Sequence[str]], Iterable[Record]]


@dataclass(frozen=True)
class UserStore:
    places: Places

    def shelves(self) -> list[Shelf]:
        places, own = self.places, own_shelves(self.places)
        others = places.root / "thoughts" / "shared" / "handoffs"
        # Behind a link they are read only if the user's own setting points there too.
        if (real := others.resolve()) not in (others, places.user.parent):
            return own
        taken = [places.user / name for name in _own_files(places)]
        skipped = {path.relative_to(real).as_posix() for path in taken if path.is_relative_to(real)}
        if real != places.user:  # The index tells shelves apart by their folders.
            own.append(Shelf(real, places.key, partial(_other_handoff, real), frozenset(skipped)))
        return own

    def remove(self, files: Files, record: Record) -> None:
        store = Opened(files, self.places.user, self.places)
        if record.type == "handoff":
            files.put(record.path, None)
        elif record.type in ("approval", "interaction", "project"):
            name = record.title if record.type == "project" else record.id
            _cut_from_log(files.open(record.path), name)
        else:
            with folder.changing(store, *views.ALL):
                if record.type == "pending":
                    pending.remove(store, pending.named(pending.items(store), record.id))
                elif record.type == "preference":
                    preferences.remove(store, record.id)
                else:
                    decisions.remove(store, record.path, record.id)

    def supersede(self, files: Files, record: Record, successor: str) -> bool:
        if record.type != "decision" and not (record.type == "preference" and successor):
            return False
        with folder.changing(store := Opened(files, self.places.user, self.places), *views.ALL):
            if record.type == "decision":
                decisions.supersede(store, record.path, record.id, successor)
            else:
                preferences.retire(store, record.id, store.now.date())
        return True


@dataclass(frozen=True)
class PreferenceStore:
    """The preferences in the home: those for every project, and those for this one."""

    places: Places

    def shelves(self) -> list[Shelf]:
        at, parse = self.places, partial(_records, Files([self.places.home]))
        owners = {at.preferences: "", at.own_preferences: at.key}
        return [Shelf(root, key, parse, only=(preferences.FILE,)) for root, key in owners.items()]

    def remove(self, files: Files, record: Record) -> None:
        store = Opened(files, record.path.parent, self.places)
        for id, each, _ in preferences.identified(salvage.read(store, preferences.FILE)):
            if id == record.id:
                preferences.remove(store, id)
                copies.remove(store, each)

    def supersede(self, files: Files, record: Record, successor: str) -> bool:
        if successor:
            store = Opened(files, record.path.parent, self.places)
            preferences.retire(store, record.id, store.now.date())
            copies.settle(store)
        return bool(successor)


@dataclass(frozen=True, kw_only=True)
class _UserShelf(Shelf):
    rests_on: tuple[Path, ...]
    """The home's preferences. When they change, the project's have to be read again."""

    def listing(self) -> list[tuple[str, int, int]]:
        changed = sum(path.stat().st_ctime_ns for path in self.rests_on if path.is_file())
        return [
            (name, size, at ^ (changed >> 1) if name == preferences.FILE else at)
            for name, size, at in super().listing()
        ]


def _cut_from_log(document: Document, name: str) -> None:
    """The entry whose heading holds the name, and the table's row that it opens."""
    named = re.compile(rf"(?i)(?<![\w-]){re.escape(name)}(?![\w-])")
    entry = [s for s in sections.outline(document.lines) if s.level > 1 and named.search(s.title)]
    for section in sorted(entry, key=lambda section: len(section.title))[:1]:
        document.replace(section.start, section.stop, [])
    table = tables.find(document.lines, 0, len(document.lines))
    for at, row in reversed(table.rows.items() if table else {}.items()):
        if folded(next(iter(row.values()))) == folded(name):
            document.replace(at, at + 1, [])


def own_shelves(places: Places) -> list[Shelf]:
    """Only the files whose formats this store knows."""
    parse = partial(_beside_the_home, places)
    home = (places.preferences / preferences.FILE, places.own_preferences / preferences.FILE)
    return [
        _UserShelf(places.user, places.key, parse, only=_own_files(places), rests_on=home),
        Shelf(places.records, places.key, parse, only=_RECORD_FILES),
    ]


def _own_files(places: Places) -> tuple[str, ...]:
    archives = (f"archive/{path.name}" for path in sorted(places.user.glob(decisions.ARCHIVES)))
    return handoff.FILE, preferences.FILE, pending.FILE, decisions.FILE, *archives


def _beside_the_home(places: Places, path: Path, content: bytes) -> list[Record]:
    """Without copies of the home's preferences, and with a mark on the lines that those outrank."""
    records = _records(files := Files([*places.trusted, places.home]), path, content)
    if path.name != preferences.FILE:
        return records
    store = Opened(files, places.user, places)
    try:
        homes = [each for side in personal.in_home(store) for each in preferences.history(side)]
        ranking = personal.in_force(store)
    except InputError:
        return records  # The home's own shelf names the file.
    copied = {(folded(each.text), each.superseded) for each in homes}
    lines = preferences.identified(salvage.readable(path, content))
    own = []
    for record, (_, each, _) in zip(records, lines, strict=True):
        winner, file = ranking.get(folded(each.key), (each, path))
        by = record.superseded_by if file == path else preferences.id_of(winner)
        if not {(folded(each.text), each.superseded), (folded(each.text), bool(by))} & copied:
            own.append(replace(record, superseded_by=by))
    return own


def _records(files: Files, path: Path, content: bytes) -> list[Record]:
    try:
        files.check(path)
    except PathError:
        raise ValueError("it is reached through a link") from None
    return list(_READERS.get(path.name, _decisions)(path, salvage.readable(path, content)))


def _record(
    path: Path, id: str, type: str, title: str, parts: Iterable[str], at: date | None, by: str = ""
) -> Record:
    return Record(
        id=id,
        kind=KIND,
        type=type,
        path=path,
        title=title,
        text="\n".join(filter(None, parts)),
        recorded=at if at is None or isinstance(at, datetime) else start_of(at),
        superseded_by=by,
    )


def _preferences(path: Path, lines: Sequence[str]) -> Iterator[Record]:
    found = [(id, each) for id, each, _ in preferences.identified(lines)]
    standing = {folded(each.key): id for id, each in found if not each.superseded}
    for id, each in found:
        by = standing.get(folded(each.key), "a later preference") if each.superseded else ""
        parts = f"{each.text} ({each.origin})", fields.quoted(each.quote)
        record = _record(path, id, "preference", each.text, parts, each.moment or each.day, by)
        claim = preference_claim(each.key, each.value) if each.value else each.key
        yield replace(record, claim=claim, cues=each.origin)


def _decisions(path: Path, lines: Sequence[str]) -> Iterator[Record]:
    found = decisions.parse(lines)
    last = {folded(each.name): each.id for each in found}
    for each in found:
        successor = last.get(folded(each.superseded_by), each.id)
        by = each.superseded_by if successor == each.id else successor
        type = "routing" if each.verdict == decisions.ROUTED else "decision"
        record = _record(path, each.id, type, each.title, [each.text], each.moment or each.day, by)
        yield replace(record, claim=decision_claim(each.title, each.verdict, each.choice))


def _pending(path: Path, lines: Sequence[str]) -> Iterator[Record]:
    for item in pending.parse(lines):
        parts = item.summary, " ".join(item.related)
        yield _record(path, item.id, "pending", item.text, parts, item.added)


def _handoff(path: Path, lines: Sequence[str]) -> Iterator[Record]:
    """Without its lists, which would repeat the other files' records."""
    last = handoff.parse(lines)
    views = (sections.whole(lines, title) for title in handoff.LISTS)
    hidden = {at for view in views if view for at in range(view.start, view.stop)}
    hidden.update(filter(None, [handoff.marks_line(lines)]))
    text = [line for at, line in enumerate(lines) if at not in hidden and not line.endswith("None")]
    title = " ".join(filter(None, ["Session handoff", last.current_project, last.active_issue]))
    yield _record(
        path, digest(KIND, path.name, length=10), "handoff", title, text, last.last_updated
    )


def _approvals(path: Path, lines: Sequence[str]) -> Iterator[Record]:
    for each in approvals.parse(lines):
        parts = [
            f"{each.operation}: {each.decision.lower()}",
            *(each.reason, fields.quoted(each.quote), each.conditions, each.alternative),
            *(each.outcome, *(correction.text for correction in each.corrections)),
        ]
        yield _record(path, each.id, "approval", each.operation, parts, each.at)


def _projects(path: Path, lines: Sequence[str]) -> Iterator[Record]:
    for each in projects.parse(lines):
        id = digest(KIND, "project", folded(each.name), length=10)
        parts = each.purpose, fields.quoted(each.requirement), f"{each.status} {each.path}"
        yield _record(path, id, "project", each.name, parts, each.created)


def _interactions(path: Path, lines: Sequence[str]) -> Iterator[Record]:
    for each in interactions.parse(lines):
        parts = each.request, each.response, *each.actions, each.acknowledgment, each.follow_up
        yield _record(path, each.id, "interaction", shorten(each.request, 80), parts, each.at)


def _other_handoff(root: Path, path: Path, content: bytes) -> list[Record]:
    lines = decode(content).split("\n")
    head, body = frontmatter.read(lines), lines[frontmatter.length(lines) :]
    heading = next((section.title for section in sections.sections(body)), path.stem)
    id = digest(KIND, path.relative_to(root).as_posix(), length=10)
    at = parse_time(head.get("date")) or day_in(path.name)
    title = str(head.get("topic") or heading)
    return [_record(path, id, "handoff", title, ["\n".join(body)], at)]


_READERS: dict[str, _Reader] = {
    handoff.FILE: _handoff,
    preferences.FILE: _preferences,
    pending.FILE: _pending,
    Path(logs.APPROVALS.file).name: _approvals,
    Path(logs.PROJECTS.file).name: _projects,
    Path(logs.INTERACTIONS.file).name: _interactions,
}
