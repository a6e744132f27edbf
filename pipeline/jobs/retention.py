"""Let text go from the home: at once when it is erased, and otherwise once it is past undoing."""

import json
import re
import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from afterword.pipeline.blocks.backlog import Entry
from afterword.pipeline.brief import cache
from afterword.pipeline.jobs import staging_files
from afterword.pipeline.jobs.screening import Screen, striking
from afterword.pipeline.markdown.document import Document
from afterword.pipeline.storage import patches
from afterword.pipeline.storage.database import ERASING
from afterword.pipeline.storage.files import read_if_present
from afterword.pipeline.storage.journal import DISPLACED
from afterword.pipeline.storage.projects import all_keys
from afterword.pipeline.stores.memories import overlaps
from afterword.pipeline.stores.memories.store import TOMBSTONES
from afterword.pipeline.text.decoding import decode
from afterword.pipeline.transcripts.queue import Queue
from afterword.pipeline.workspace import Workspace

_ERASED = "(erased)"
_OF_A_PAGE = "path GLOB 'sessions/*'"
_SHORTEST_TRACE = 10
"""In letters and digits. Less would also be found in what has nothing to do with it."""
_QUOTE = re.compile(r'(?<="quote": )"(?:[^"\\]|\\.)*"')
_BOOKKEEPING = re.compile(
    r"(type|category|recorded|sources|metadata|Date|Feature):|\s+(type:|- \{)|<!--"
)

_Test = Callable[[str | bytes | None], bool]


def erase(workspace: Workspace, name: str) -> None:
    """Leave no trace of a record that has been forgotten or rejected. Call under the lock."""
    db, backlog = workspace.db, workspace.backlog
    item = db.value("SELECT max(id) FROM items WHERE subject = ?", name)
    moved = json.loads(db.value("SELECT moves FROM items WHERE id = ?", item) or "[]")
    own = [e for id in {name, *(move[0] for move in moved)} for e in backlog.named(id)]
    own += backlog.repeats_of(name)
    files = _files_removed(workspace, "item = ?", item)
    said = [text for e in own for text in (e.block.detail, *(q.quote for q in e.block.evidence))]
    holds = _finding(
        [name, *said, *(file.name for file in files), *_lines_removed(workspace, item)]
    )
    db.define("holds_erased", holds)
    others = [entry for entry in backlog.holding("holds_erased") if entry not in own]
    gone = own + [e for e in others if e.state not in ("staged", "held") or not _rest(e, holds)]
    _strike_names(workspace, files)
    for store in workspace.all_memory_stores():
        for path in staging_files.listed(store):
            staging_files.take_out(workspace, path, {e.block.id for e in gone}, holds)
    _clear_files(workspace, holds)
    _clear_archive(workspace, name)
    _drop_copies(workspace)
    # Last and at once, since these records tell a second attempt what to look for.
    with db.transaction():
        erase_archived(workspace, name)
        _clear_journal(workspace, name, files, holds)
        for entry in others:
            quotes = [each for each in entry.block.evidence if not holds(each.quote)]
            cues = [cue for cue in entry.block.cues if not holds(cue)]
            kept = {"detail": _rest(entry, holds), "evidence": quotes, "cues": cues}
            backlog.rewrite(entry, entry.block.model_copy(update=kept))
        backlog.delete(gone)
        db.run("DELETE FROM marks WHERE name != ? AND holds_erased(value)", ERASING)
        Queue(db).drop_holding("holds_erased", [entry.block.session_id for entry in own])
    db.scrub()
    db.set_mark(ERASING, None)


def erase_archived(workspace: Workspace, subject: str) -> None:
    """Drop what the journal keeps of the archive's pages, from when this was forgotten."""
    workspace.db.run(
        f"DELETE FROM edits WHERE {_OF_A_PAGE} AND item IN (SELECT items.id FROM items "
        "JOIN batches ON batches.id = batch WHERE coalesce(reverses, batch) IN "
        "(SELECT batch FROM items WHERE subject = ?))",
        subject,
    )


def expire(workspace: Workspace) -> None:
    db, now = workspace.db, time.time()
    entries, due = workspace.backlog.expired(), "SELECT id FROM batches WHERE expires <= ?1"
    by_file: dict[Path | None, set[str]] = defaultdict(set)
    for entry in entries:
        by_file[entry.filed].add(entry.block.id)
    for path in filter(None, by_file):
        staging_files.take_out(workspace, path, by_file[path])
    forgettings = (
        f"SELECT item FROM edits JOIN items ON items.id = item WHERE path LIKE '%{TOMBSTONES}' "
        f"AND batch IN ({due} AND state = 'done')"
    )
    if db.value(f"SELECT 1 FROM edits WHERE NOT is_listing AND item IN ({forgettings})", now):
        _strike_names(workspace, _files_removed(workspace, f"item IN ({forgettings})", now))
        _drop_copies(workspace)
    items = f"SELECT id FROM items WHERE batch IN ({due})"
    if db.value(f"SELECT 1 FROM edits WHERE {_OF_A_PAGE} AND item IN ({items})", now):
        workspace.excerpts.purge()
    with db.transaction():
        workspace.backlog.delete(entries)
        db.run(f"DELETE FROM batches WHERE reverses IN ({due})", now)
        db.run(f"DELETE FROM items WHERE batch IN ({due}) AND subject = ''", now)
        db.run(
            f"DELETE FROM edits WHERE item IN (SELECT id FROM items WHERE batch IN ({due}))", now
        )
        db.run(f"UPDATE items SET moves = '' WHERE batch IN ({due})", now)
        db.run(
            "DELETE FROM batches WHERE expires <= ? AND id NOT IN (SELECT batch FROM items)", now
        )
        expired = "expires = NULL, state = CASE state WHEN 'done' THEN 'expired' ELSE state END"
        changed = db.run(f"UPDATE batches SET {expired} WHERE expires <= ?", now).rowcount
    if entries or changed:
        db.scrub()


def _plain(text: str | bytes) -> str:
    """What is left of a text in any escaping and wrapping."""
    text = text if isinstance(text, str) else decode(text)
    return re.sub(r"\\u00[0-9a-f]{2}|\\[nt]|[\W_]+", "", text.casefold())


def _finding(texts: Iterable[str]) -> _Test:
    pieces = {_plain(line) for text in texts for line in (text, *text.split("\n"))}
    traces = [piece for piece in pieces if len(piece) >= _SHORTEST_TRACE]

    def holds(text: str | bytes | None) -> bool:
        return bool(text) and any(map(_plain(text or "").__contains__, traces))

    return holds


def _rest(entry: Entry, holds: _Test) -> str:
    return "\n".join(line for line in entry.block.detail.split("\n") if not holds(line)).strip()


def _lines_left(text: bytes, holds: _Test) -> bytes:
    return b"".join(line for line in text.splitlines(keepends=True) if not holds(line))


def _files_removed(workspace: Workspace, condition: str, *values: object) -> list[Path]:
    rows = workspace.db.rows(f"SELECT path FROM edits WHERE after IS NULL AND {condition}", *values)
    return [path for (name,) in rows if name and not (path := workspace.db.path_of(name)).exists()]


def _lines_removed(workspace: Workspace, item: int | None) -> Iterator[str]:
    """The record's own lines and quotes. A line that others have too is not its own."""
    db = workspace.db
    for edit in db.rows(
        "SELECT * FROM edits WHERE item = ? AND NOT is_listing AND path != ''", item
    ):
        left = _plain(read_if_present(db.path_of(edit["path"])) or "")
        for hunk in patches.unpacked(edit):
            text = decode(hunk.removed)
            yield from _QUOTE.findall(text)
            for line in text.split("\n"):
                is_scaffold = _BOOKKEEPING.match(line) or line.startswith("##") and not left
                if not (is_scaffold or _plain(line) in left):
                    yield re.sub(r"^\W*\d{4}-\d\d-\d\d[\d :TZ]*\W*", "", line)


def _strike_names(workspace: Workspace, files: Sequence[Path]) -> None:
    """A file's name is made of its title's words."""
    for store in workspace.all_memory_stores() if files else []:
        document = Document.read(store.run_log)
        for name in map(store.shown, files):
            for at, line in enumerate(document.lines):
                if name in line:
                    document.replace(at, at + 1, [line.replace(name, _ERASED)])
        if document.lines:
            workspace.journal.write_unrecorded(document.edit())


def _clear_files(workspace: Workspace, holds: _Test) -> None:
    """Copies lose the lines. Another memory loses only a quote that it shared."""
    home = workspace.home
    copies = {path for name in ("backups", DISPLACED) for path in (home / name).rglob("*")}
    copies.add(home / "schedule.log")  # A run prints what it stored.
    for path in [*copies, *(home / "memory").rglob("*.md")]:
        if path.is_symlink() or not path.is_file() or not holds(_readable(path)):
            continue
        document = Document.read(path)
        for at in reversed(range(len(document.lines))):
            if not holds(line := document.lines[at]):
                continue
            unquoted = _QUOTE.sub(lambda q: f'"{_ERASED}"' if holds(q[0]) else q[0], line)
            if path in copies or unquoted != line:
                document.replace(at, at + 1, [] if path in copies else [unquoted])
        workspace.journal.write_unrecorded(document.edit())


def _clear_archive(workspace: Workspace, name: str) -> None:
    """Also of what was only rejected, and so was left there."""
    for project in workspace.all_projects():
        stones = [stone for stone in workspace.tombstones_of(project) if stone.id == name]
        quotes = [q.quote for entry in workspace.backlog.named(name) for q in entry.block.evidence]
        screen = Screen(stones=[stone for stone in stones if stone.is_rejection], quotes=quotes)
        for edit in striking(workspace, all_keys(workspace.db, project), screen):
            workspace.journal.write_unrecorded(edit)
    workspace.excerpts.purge()


def _readable(path: Path) -> bytes | None:
    with suppress(OSError):
        return read_if_present(path)
    return None


def _drop_copies(workspace: Workspace) -> None:
    cache.discard(workspace.home)
    shutil.rmtree(workspace.home / overlaps.FOLDER, ignore_errors=True)
    workspace.index.discard()  # Its old versions keep deleted rows.


def _clear_journal(workspace: Workspace, name: str, files: Collection[Path], holds: _Test) -> None:
    """A batch that held the text can no longer be undone. One that only listed it still can."""
    db, names = workspace.db, {workspace.db.name_of(path) for path in files}
    for edit in db.rows("SELECT edits.*, batch, subject FROM edits JOIN items ON items.id = item"):
        is_own = edit["path"] in names or edit["subject"] == name
        if not (is_own or holds(edit["removed"]) or holds(edit["inserted"])):
            continue
        is_spared = edit["is_listing"] and not is_own
        kept = [
            hunk._replace(
                removed=_lines_left(hunk.removed, holds), inserted=_lines_left(hunk.inserted, holds)
            )
            for hunk in patches.unpacked(edit)
            if is_spared
        ]
        # What is left of a listing's change is no longer exact, so it is merged back.
        after = "" if is_spared else edit["after"]
        path = "" if edit["path"] in names else edit["path"]
        db.run(
            "UPDATE edits SET places = ?, removed = ?, inserted = ?, after = ?, path = ? "
            "WHERE id = ?",
            *(*patches.packed(kept), after, path, edit["id"]),
        )
        if is_spared:
            continue
        db.run("UPDATE items SET note = 'erased', subject = '' WHERE id = ?", edit["item"])
        db.run(
            "UPDATE batches SET state = 'erased', reason = 'erased' WHERE id = ?1 "
            "OR id = (SELECT reverses FROM batches WHERE id = ?1)",
            edit["batch"],
        )
