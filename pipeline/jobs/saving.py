"""Carry out a planned batch: write what is ready, record the rest, and log it."""

import logging
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from afterword.config.errors import AfterwordError
from afterword.pipeline.blocks.backlog import REWORDED, SHARED, Move, State
from afterword.pipeline.blocks.kinds import Block, DecisionBlock, Hold, MemoryBlock
from afterword.pipeline.gate import destinations, report
from afterword.pipeline.gate.destinations import Caller, Written
from afterword.pipeline.gate.neighbours import Neighbour
from afterword.pipeline.gate.planning import Planned, Planner
from afterword.pipeline.gate.report import Item, SaveReport
from afterword.pipeline.markdown.editing import Files
from afterword.pipeline.search.matching import Judge, no_judge
from afterword.pipeline.storage.failures import explained
from afterword.pipeline.storage.journal import Batch, UnfinishedError
from afterword.pipeline.storage.projects import Project
from afterword.pipeline.stores.memories import revising, summaries, tombstones
from afterword.pipeline.stores.memories.parsing import Memory, successor_of
from afterword.pipeline.stores.memories.store import MemoryStore, is_shared
from afterword.pipeline.stores.memories.writers import sources_of
from afterword.pipeline.stores.protocol import Located, records_at
from afterword.pipeline.text import words
from afterword.pipeline.text.digests import digest
from afterword.pipeline.workspace import Workspace

log = logging.getLogger(__name__)

LONG_FILE_LINES = 500


@dataclass(frozen=True)
class Approval:
    """A person's yes to one item, which lifts the auto gate's holds."""

    create_folder: bool = False
    supersede: bool = True
    """Whether what it contradicts is marked as replaced, or kept beside it."""
    instead_of: str = ""
    """The id of what the person was shown as contradicted."""
    as_proposed: Block | None = None
    """The block before the person reworded it."""


class Saver:
    """One batch of one project. Without approvals it is auto mode."""

    def __init__(
        self,
        workspace: Workspace,
        project: Project,
        caller: Caller = "person",
        shares: bool | None = None,
    ) -> None:
        self._workspace, self._project, self._caller = workspace, project, caller
        self._planner = Planner(workspace, project, caller, shares)
        self._is_private = shares is False
        self._notes: list[str] = []
        self._written: dict[str, Path] = {}

    def as_held(self, blocks: Sequence[Block]) -> list[Block]:
        """Sent again with other fields, a held item would be written or dropped unreviewed."""
        held = self._workspace.backlog.entries("held", [self._project.key])
        known = {entry.block.id: entry.block for entry in held}
        return [known.get(block.id, block) for block in blocks]

    def preview(self, blocks: Sequence[Block], judge: Judge) -> list[Item]:
        return [
            report.as_item(n, item) for n, item in enumerate(self._planner.plan(blocks, judge), 1)
        ]

    def save(
        self,
        blocks: Sequence[Block],
        judge: Judge,
        reason: str,
        approvals: Mapping[str, Approval] | None = None,
        failures: Sequence[str] = (),
    ) -> SaveReport:
        """`failures` are messages for candidates that could not even be read."""
        workspace, store, approved = self._workspace, self._planner.store, approvals or {}
        before = self._planner.state()
        plan = self._planner.plan(blocks, judge, approved)
        asked_in = "" if self._caller == "background" else workspace.project.key
        with workspace.journal.batch(self._project.key, reason, store.root, asked_in) as batch:
            if self._planner.state() != before:  # No model is called under the lock.
                waiting = [item for item in plan if item.outcome == "waiting"]
                again = [item.block for item in plan if item not in waiting]
                plan = self._planner.plan(again, no_judge, approved) + waiting
            for item in plan:
                try:
                    self._carry_out(item, batch, approved.get(item.block.id))
                except UnfinishedError:
                    raise
                except (AfterwordError, sqlite3.OperationalError) as error:
                    item.settle("failed", explained(error))
            items = [report.as_item(number, item) for number, item in enumerate(plan, 1)]
            items += [
                Item(number=n, id="", outcome="failed", reason=why)
                for n, why in enumerate(failures, len(items) + 1)
            ]
            mode = "auto" if approvals is None else "interactive"
            record = report.run_record(items, plan, batch, mode, store)
            is_about_memories = any(isinstance(item.block, MemoryBlock) for item in plan)
            if is_about_memories and (batch.used or any(i.outcome == "blocked" for i in items)):
                self._log(batch, record)
        self._index()
        return SaveReport(
            batch=batch.id if batch.used else None,
            summary=report.summarise(items),
            items=items,
            notes=list(dict.fromkeys(self._notes)),
            record="\n".join(record) if batch.used else "",
        )

    def _carry_out(self, item: Planned, batch: Batch, approval: Approval | None) -> None:
        if approval and item.outcome == "outdated" and item.other:
            item.outcome, item.holds = "ready", [*item.holds, Hold.CONTRADICTION]
        if item.outcome == "ready" and (left := _holds_left(item, approval)):
            item.outcome, item.holds = "held", left
        if item.outcome == "ready":
            self._write(item, batch, approval)
        elif item.outcome not in ("failed", "waiting"):
            self._set_aside(item, batch)

    def _set_aside(self, item: Planned, batch: Batch) -> None:
        """Record an item that is not written. A repeat may add its source to what is."""
        backlog, block, files = self._workspace.backlog, item.block, self._workspace.files()
        known = next(
            (e for e in backlog.named(block.id) if e.project.key == self._project.key), None
        )
        other = item.other.id if item.other else ""
        if item.outcome == "duplicate" and item.other:
            item.path = item.other.path or self._written.get(other)
            # The assistant repeating a memory is no new evidence for it.
            if item.path and block.persons_words and (found := self._at(item.path, other, files)):
                _add_sources(files, found, [block])
        states: dict[str, State] = {
            "held": "held",
            "outdated": "outdated",
            "duplicate": "duplicate",
        }
        state = "written" if other == block.id else states.get(item.outcome, "dropped")
        reason = "+".join(item.holds) if state == "held" else item.reason
        move = Move(block, self._project, state, reason, "" if other == block.id else other)
        was = known.state if known else None
        is_decision = was != state and "held" in (was, state)
        if is_decision or any(edit.before != edit.after for edit in files.edits()):
            note = f"held {block.id}" if state == "held" else f"added a source to {other}"
            subject = block.id if state == "held" else other
            batch.apply(files.edits(), note, [subject], backlog.planned([move]))
        elif known and (was != state or state == "held"):
            backlog.move(move)

    def _write(self, item: Planned, batch: Batch, approval: Approval | None) -> None:
        assert item.to
        workspace, block = self._workspace, item.block
        files = workspace.files(project=item.to.checkout)
        replaces = bool(approval and approval.supersede and Hold.CONTRADICTION in item.holds)
        rivals = [item.other, *item.also_against] if replaces and item.other else []
        if isinstance(block, DecisionBlock) and block.stored_in:
            written = Written(block.stored_in, block.id)
        else:
            is_chosen = replaces and item.to.namesake is not None
            written = destinations.write(workspace, files, block, item.to, is_chosen)
        reworded = approval and approval.as_proposed
        is_for_team = bool(item.to.route and item.to.route.store.is_shared)
        reason = SHARED if is_for_team and block.evidence else REWORDED if reworded else ""
        moves = [Move(block, self._project, "written", reason)]
        for rival in rivals:
            self._supersede(files, rival, item, written)
            moves += self._settled_by(rival.id, block, written)
        if approval and self._planner.store.is_shared:
            self._note_decision(files, item, written, replaces)
        moves += self._opposed(item, written)
        if approval and approval.as_proposed:
            self._turn_down(files, approval.as_proposed)
        else:
            self._inherit_sources(files, item, written)
        note = " in place of ".join([f"wrote {written.id}", *(each.id for each in rivals[:1])])
        subjects, edits = [written.id, *(each.id for each in rivals[:1])], files.edits()
        workspace.apply(
            batch, item.to.checkout, edits, note, subjects, workspace.backlog.planned(moves)
        )
        item.outcome, item.path, item.stored_as = "written", written.path, written.id
        self._written[block.id] = written.path
        self._notes += _remarks(item, files)

    def _supersede(self, files: Files, old: Neighbour, item: Planned, written: Written) -> None:
        namesake = item.to.namesake if item.to else None
        if old.path is None or (namesake and namesake.id == old.id):
            return  # A held item is in no file, and a namesake has been replaced by the write.
        found = self._at(old.path, old.id, files)
        route = item.to.route if item.to else None
        are_files = route and route.action == "NEW" and found and _is_own_file(found)
        successor = written.path.stem if are_files else written.id
        if route and route.store.is_shared:
            successor = successor_of(old.id)
        elif found and is_shared(found.store):
            self._notes.append(
                f"{old.id} is the team's, and stands. Only a shared one replaces it."
            )
            return
        if not found or not found.store.supersede(files, found.record, successor):
            self._notes.append(
                f"{old.path} still says otherwise. afterword only reads that file; edit "
                "it yourself."
            )

    def _note_decision(self, files: Files, item: Planned, written: Written, replaces: bool) -> None:
        """In its file, so that neither a colleague, `check` nor the next review asks again."""
        new = self._at(written.path, written.id, files)
        if not (new and new.project and isinstance(store := new.store, MemoryStore)):
            return
        if self._is_private:
            revising.annotate(files, store, new.record, private=True)
        rivals = [each.id for each in (item.other, *item.also_against) if each]
        if replaces and store.is_shared:
            revising.annotate(files, store, new.record, replaces=rivals)
        elif rivals and Hold.CONTRADICTION in item.holds:
            revising.keep_beside(files, store, new.record, rivals)

    def _settled_by(self, rival: str, block: Block, written: Written) -> Iterator[Move]:
        """A held rival has lost, and whatever else disputed it now disputes the winner."""
        backlog = self._workspace.backlog
        for entry in backlog.named(rival):
            if entry.state == "held" and entry.project.key == self._project.key:
                yield Move(
                    entry.block, entry.project, "outdated", "the other was accepted", block.id
                )
        if rival:
            yield from backlog.passed_on(rival, written.id, but=block.id)

    def _opposed(self, item: Planned, written: Written) -> Iterator[Move]:
        """Review must show what a held item has come to contradict, or accepting it is refused."""
        for entry in (e for name in item.against_held for e in self._workspace.backlog.named(name)):
            if entry.holds and not entry.other and entry.project.key == self._project.key:
                reason = "+".join(dict.fromkeys([*entry.holds, Hold.CONTRADICTION]))
                yield Move(entry.block, entry.project, "held", reason, written.id)

    def _turn_down(self, files: Files, block: Block) -> None:
        """The wording that a person has corrected must not return with its transcript."""
        self._workspace.prepare(store := self._planner.store)
        name = digest(block.id, REWORDED, length=10)
        stone = tombstones.Tombstone.of(name, block.detail, (), is_rejection=True)
        tombstones.add(files, store, stone)

    def _inherit_sources(self, files: Files, item: Planned, written: Written) -> None:
        """From repeats that came while it was held, and from the copy that it replaces."""
        repeats = [e.block for e in self._workspace.backlog.repeats_of(item.block.id)]
        repeats = [block for block in repeats if block.persons_words]
        old = (
            item.narrower and item.narrower.path and self._at(item.narrower.path, item.narrower.id)
        )
        if not (repeats or old) or not (new := self._at(written.path, written.id, files)):
            return
        _add_sources(files, new, repeats)
        if old and isinstance(old.record, Memory) and isinstance(new.store, MemoryStore):
            revising.add_sources(files, new.store, new.record, old.record.sources)
            is_covered = words.adds_little(old.record.text, item.block.detail, most=0)
            if is_covered and old.record.ours and self._workspace.home in old.record.path.parents:
                old.store.remove(files, old.record)

    def _at(self, path: Path, record_id: str, files: Files | None = None) -> Located | None:
        found = records_at(self._planner.stores, path, files)
        return next((each for each in found if each.record.id == record_id), None)

    def _log(self, batch: Batch, record: list[str]) -> None:
        try:
            self._workspace.prepare(store := self._planner.store)
            files = self._workspace.files()
            files.page(store.run_log, is_listing=True).append_block(record)
            batch.apply(files.edits(), "logged the batch")
        except (AfterwordError, OSError, sqlite3.OperationalError) as error:
            log.warning("%s", explained(error))  # The items are written, and must not be again.

    def _index(self) -> None:
        if not self._written or self._planner.store.layout.self_indexing:
            return
        try:
            self._workspace.index.refresh(self._planner.shelves)
        except (AfterwordError, OSError, sqlite3.OperationalError) as error:
            log.warning("%s", explained(error))  # The next search brings it up to date.


def _holds_left(item: Planned, approval: Approval | None) -> list[Hold]:
    if approval is None:
        return item.holds
    # Nothing is superseded that the person was not shown.
    unseen = item.other and item.other.path and item.other.id != approval.instead_of
    left = {
        Hold.NEW_DIR: not approval.create_folder,
        Hold.CONTRADICTION: unseen and approval.supersede,
    }
    return [hold for hold in item.holds if left.get(hold)]


def _is_own_file(found: Located) -> bool:
    return isinstance(found.record, Memory) and found.record.shape == "file"


def _add_sources(files: Files, found: Located, blocks: Sequence[Block]) -> None:
    if isinstance(found.store, MemoryStore):
        sources = [source for block in blocks for source in sources_of(block)]
        revising.add_sources(files, found.store, found.record, sources)


def _remarks(item: Planned, files: Files) -> Iterator[str]:
    if not (item.to and (route := item.to.route) and item.path):
        return
    store, block = route.store, item.block
    if len(files.page(item.path).lines) > LONG_FILE_LINES:
        yield f"{store.shown(item.path)} has over {LONG_FILE_LINES} lines; split it."
    for page in [] if route.sensitive else summaries.pages_about(store, block.own_text):
        yield f"{store.shown(page)} may be stale; `afterword maintain` renews it."
    if item.similar and not item.other and item.similar.kind == "memory":
        yield f"{block.id} is close to {item.similar.id}; `afterword maintain` will compare them."
