"""Remove records from every read path, and keep them from being learned again."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from afterword.config.errors import AfterwordError
from afterword.pipeline.blocks.backlog import Entry, Move, State
from afterword.pipeline.blocks.kinds import RULE_CATEGORIES, DecisionBlock, Hold, Value
from afterword.pipeline.brief import cache
from afterword.pipeline.gate import filters
from afterword.pipeline.jobs import lookup, retention
from afterword.pipeline.jobs.screening import Screen, striking
from afterword.pipeline.markdown.editing import Files
from afterword.pipeline.storage.database import ERASING
from afterword.pipeline.storage.files import WriteError
from afterword.pipeline.storage.journal import Batch
from afterword.pipeline.storage.projects import Project
from afterword.pipeline.storage.succession import former_keys
from afterword.pipeline.stores.memories import tombstones
from afterword.pipeline.stores.memories.parsing import Memory
from afterword.pipeline.stores.memories.store import MemoryStore, is_shared
from afterword.pipeline.stores.memories.tombstones import Tombstone
from afterword.pipeline.stores.protocol import Located, Store, records_at
from afterword.pipeline.text.loose_json import as_dicts
from afterword.pipeline.text.secrets import redact
from afterword.pipeline.text.topics import Topics
from afterword.pipeline.workspace import Workspace

WAITING: tuple[State, ...] = ("staged", "held", "outdated", "undone")
"""The states from which a block can still be stored."""
_OF_A_SHARED = "-shared"
_HARMFUL = frozenset({Hold.CONTRADICTION, Hold.SENSITIVE, Hold.UNCONFIRMED_RULE})


class Gone(Value):
    id: str
    path: Path | None
    """Where it was stored, if it was."""
    title: str = ""
    """Empty if it is sensitive, or was forgotten before."""


class Forgotten(Value):
    id: str
    """The first of the ids, or the session's."""
    path: Path | None
    """Where that record was stored, if it was."""
    batch: str | None
    """For `undo`. None once erased."""
    records: list[Gone] = []
    trimmed: list[str] = []
    """The memories that stay, without the session's quotes, since they have other sources."""
    left: list[str] = []
    """Why a record could not be removed, for each."""


@dataclass
class Loss:
    """All that one command forgets. It goes in one batch."""

    reason: str
    project: Project
    records: list[Located] = field(default_factory=list)
    blocks: list[Entry] = field(default_factory=list)
    """Those that were never stored."""
    is_rejection: bool = False
    spares_words: bool = False
    """Whether what was said stays in the archive."""
    session: str = ""
    topic: Topics = Topics()
    everywhere: bool = False
    """Whether the topic is ignored in every project."""
    first: Callable[[Batch], None] = lambda _: None
    """Notes the session or the topic, so that nothing more comes even if the rest fails."""


def forget(workspace: Workspace, names: Sequence[str], erase: bool, keep_said: bool) -> Forgotten:
    """Also takes the id of a block that was never stored, and erases one forgotten before."""
    stored: dict[tuple[str, Path], Located] = {}
    blocks, earlier, order = [], [], []
    for name in dict.fromkeys(names):
        found, entries = lookup.find(workspace, name), workspace.backlog.named(name)
        order.append(found.record.id if found else name)
        if found:
            # Or the same words would come back under a colleague's id.
            project = lookup.owner(workspace, found.project)
            same = (
                lookup.twins(workspace, project, found.record.id) if is_shared(found.store) else []
            )
            stored |= {(each.record.id, each.record.path): each for each in (found, *same)}
            order += [each.record.id for each in same]
        elif waiting := _waiting(entries):
            blocks.append(waiting[0])
        elif erase and _is_forgotten(workspace, name, entries):
            earlier.append(name)
        else:
            raise lookup.unknown_id(name)
    order = list(dict.fromkeys(order))
    project = lookup.owner(workspace, next((each.project for each in stored.values()), ""))
    project = blocks[0].project if blocks and not stored else project
    loss = Loss(
        f"forgot {', '.join(order)}", project, [*stored.values()], blocks, spares_words=keep_said
    )
    gone = {each.id: each for each in described(workspace, loss)}
    records = [gone.get(name) or Gone(id=name, path=None) for name in order]
    batch = carry_out(workspace, loss, erase, earlier)
    return Forgotten(id=records[0].id, path=records[0].path, batch=batch, records=records)


def reject(workspace: Workspace, entry: Entry) -> str:
    """Returns the batch's id."""
    block = entry.block
    is_stored = isinstance(block, DecisionBlock) and block.stored_in
    found = lookup.find(workspace, block.id) if is_stored else None
    records, blocks = ([found], []) if found else ([], [entry])
    loss = Loss(f"rejected {block.id}", entry.project, records, blocks, is_rejection=True)
    # Quoted to an agent, a rule or a claim that was turned down would do its harm after all.
    is_rule = block.record == "memory" and block.type in RULE_CATEGORIES
    loss.spares_words = not is_rule and _HARMFUL.isdisjoint(entry.holds)
    return carry_out(workspace, loss) or ""


def carry_out(
    workspace: Workspace, loss: Loss, erase: bool = False, earlier: Sequence[str] = ()
) -> str | None:
    """Returns the batch's id. `earlier` names what is forgotten already, and is only to be erased.

    Each record is an item of its own, which is how a later `--erase` finds its text.
    """
    journal, asked_in = workspace.journal, workspace.project.key
    older = lookup.replaced_by(workspace, loss.records)
    root = workspace.store(loss.project, background=True).root
    with journal.batch(loss.project.key, loss.reason, root, asked_in) as batch:
        for found in loss.records:
            _try_removing(workspace, found)
        loss.first(batch)
        _strike_archived(workspace, batch, loss, erase)
        # From the end of each file, since a repeated heading's id depends on those above it.
        going: list[Located | Entry] = [*sorted(loss.records, key=_line_of)[::-1], *loss.blocks]
        for each in going:
            name = each.block.id if isinstance(each, Entry) else each.record.id
            if erase:
                _mark_erasing(
                    workspace, name, None if isinstance(each, Entry) else each.record.path
                )
            try:
                if isinstance(each, Entry):
                    _turn_down(workspace, batch, loss, each)
                else:
                    _remove(workspace, batch, loss, each, older)
            except WriteError:
                workspace.db.set_mark(ERASING, None)  # It has changed nothing of this one.
                raise
            if erase:
                retention.erase(workspace, name)
        for name in earlier if erase else ():
            erase_now(workspace, name)
    cache.discard(workspace.home)  # They quote memories.
    return batch.id if batch.used and not erase else None


def erase_now(workspace: Workspace, name: str) -> None:
    """Of what is in no store any more. Call under the lock."""
    _mark_erasing(workspace, name, None)
    retention.erase(workspace, name)


def finish_erasing(workspace: Workspace, mark: str) -> None:
    """The mark names the record's file too, since another project may use the same id."""
    name, file = json.loads(mark)
    stored = (
        records_at(workspace.stores(everywhere=True), workspace.db.path_of(file)) if file else ()
    )
    is_buried = name in workspace.visibility(workspace.project, everywhere=True).forgotten
    records = [
        each
        for each in stored
        if each.record.id == name and not (is_buried and each.record.kind == "finding")
    ]
    blocks = [] if file else _waiting(workspace.backlog.named(name))[:1]
    carry_out(workspace, Loss(f"forgot {name}", workspace.project, records, blocks))
    retention.erase(workspace, name)


def removable(workspace: Workspace, records: Iterable[Located]) -> tuple[list[Located], list[str]]:
    """Those that can be removed, and why each of the others cannot."""
    able, left = [], []
    for found in records:
        try:
            _try_removing(workspace, found)
        except AfterwordError as error:
            left.append(str(error))
        else:
            able.append(found)
    return able, list(dict.fromkeys(left))


def described(workspace: Workspace, loss: Loss) -> list[Gone]:
    visibility = workspace.visibility(loss.project)
    stored = [
        Gone(id=r.id, path=r.path, title="" if visibility.is_sensitive(r) else redact(r.title))
        for _, _, r in loss.records
    ]
    return stored + [
        Gone(id=e.block.id, path=None, title=filters.shown(e.block, visibility.classes).title)
        for e in loss.blocks
    ]


def quotes_of(sources: Iterable[dict[str, object]]) -> list[str]:
    return [str(each.get("quote")) for s in sources for each in as_dicts(s.get("evidence"))]


def _waiting(entries: Sequence[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.state in WAITING]


def _is_forgotten(workspace: Workspace, name: str, entries: Sequence[Entry]) -> bool:
    stones = workspace.visibility(workspace.project, everywhere=True).forgotten
    return bool(entries) or any(
        each in stones for each in (name.replace(" ", "%20"), name + _OF_A_SHARED)
    )


def _line_of(found: Located) -> int:
    return found.record.start if isinstance(found.record, Memory) else 0


def _mark_erasing(workspace: Workspace, name: str, path: Path | None) -> None:
    workspace.db.set_mark(ERASING, json.dumps([name, path and workspace.db.name_of(path)]))


def _try_removing(workspace: Workspace, found: Located) -> None:
    """Raises what removing it would, and writes nothing."""
    files = workspace.files(project=lookup.owner(workspace, found.project))
    found.store.remove(files, found.record)


def _strike_archived(workspace: Workspace, batch: Batch, loss: Loss, erase: bool) -> None:
    """What was said goes too, unless it was only turned down as a memory."""
    going: list[Located | Entry] = [*loss.records, *loss.blocks]
    said = [_words_of(workspace, each) for each in going]
    said = [] if loss.session or loss.topic or loss.spares_words else said
    screen = Screen(
        topics=loss.topic,
        stones=[Tombstone.of("said", text, quotes) for text, quotes in said],
        sessions=[loss.session] if loss.session else [],
        quotes=[quote for _, quotes in said for quote in quotes],
    )
    keys = [
        key
        for each in {loss.project.key, *(found.project for found in loss.records)}
        for key in (each, *former_keys(workspace.db, each))
    ]
    is_everywhere = loss.everywhere or loss.session or "" in keys
    edits = striking(workspace, workspace.archive.projects() if is_everywhere else keys, screen)
    if erase:
        for edit in edits:
            workspace.journal.write_unrecorded(edit)
    else:
        batch.apply(edits, "took it out of the archive")


def _words_of(workspace: Workspace, lost: Located | Entry) -> tuple[str, list[str]]:
    """Its text, and the quotes that it rests on."""
    if isinstance(lost, Entry):
        return lost.block.detail, [each.quote for each in lost.block.evidence]
    record, said = lost.record, lookup.blocks_behind(workspace, lost)
    quotes = [quote.quote for entry in said for quote in entry.block.evidence]
    quotes += quotes_of(record.sources if isinstance(record, Memory) else ())
    return said[0].block.detail if said else record.claim or record.text, quotes


def _remove(
    workspace: Workspace, batch: Batch, loss: Loss, found: Located, older: Sequence[Located]
) -> None:
    store, record, backlog = found.store, found.record, workspace.backlog
    project = lookup.owner(workspace, found.project)
    replaced = [
        each for each in older if lookup.succeeds(found, each) and not is_shared(each.store)
    ]
    said = lookup.blocks_behind(workspace, found)
    text, quotes = _words_of(workspace, found)
    moves = [Move(entry.block, entry.project, "written", "forgotten") for entry in said]
    moves += [Move(e.block, e.project, "rejected") for e in backlog.named(record.id) if e.holds]
    files = workspace.files(*(each.record.path.parent for each in replaced), project=project)
    for each in replaced:
        _hand_on(files, each.store, each, _heir(found, loss.records))
    store.remove(files, record)
    graves = workspace.store(project, background=True) if found.project else workspace.global_store
    if isinstance(store, MemoryStore) and workspace.trust(project).covers(store.root):
        graves = store
    stone = _stone(loss, record.id, text, quotes)
    _bury(workspace, batch, loss, project, graves, files, stone, moves, is_shared(store))


def _turn_down(workspace: Workspace, batch: Batch, loss: Loss, entry: Entry) -> None:
    block, project = entry.block, entry.project
    stone = _stone(loss, block.id, *_words_of(workspace, entry))
    moves = [Move(block, project, "rejected")]
    _bury(
        workspace, batch, loss, project, workspace.store(project), workspace.files(), stone, moves
    )


def _stone(loss: Loss, name: str, text: str, quotes: Sequence[str]) -> Tombstone:
    """Of a session or a topic, only the id goes. Said again where it counts, it is learned."""
    stone = Tombstone.of(name, *(("", ()) if loss.session or loss.topic else (text, quotes)))
    return replace(stone, is_rejection=loss.spares_words)


def _heir(found: Located, going: Sequence[Located]) -> str:
    """Its successor, or if that one goes too, the first that stays."""
    for _ in going:
        if not (later := next((each for each in going if lookup.succeeds(each, found)), None)):
            return found.record.superseded_by
        found = later
    return ""


def _hand_on(files: Files, store: Store, older: Located, successor: str) -> None:
    """What the forgotten record replaced is current again, or passes to that one's successor."""
    for _, _, record in records_at([store], older.record.path, files):
        if record.id == older.record.id:
            store.supersede(files, record, successor)


def _bury(
    workspace: Workspace,
    batch: Batch,
    loss: Loss,
    project: Project,
    store: MemoryStore,
    files: Files,
    stone: Tombstone,
    moves: Sequence[Move],
    was_shared: bool = False,
) -> None:
    backlog = workspace.backlog
    workspace.prepare(store)
    # Under its own id it would hide the file on other branches, and once a colleague restored it.
    buried = replace(stone, id=stone.id + _OF_A_SHARED) if was_shared else stone
    tombstones.add(files, store, buried)
    for entry in backlog.entries("held", [project.key] if store.project else None):
        if entry.block.record == "episode" and entry.block.id != stone.id:
            backlog.rewrite(entry, filters.without_forgotten(entry.block, [stone]))
    note = f"{'rejected' if loss.is_rejection else 'forgot'} {stone.id}"
    batch.apply(files.edits(), note, [stone.id], backlog.planned(moves))
