"""Carry out a planned batch: write what is ready, record the rest, and log it."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from afterword.config.errors import AfterwordError
from afterword.pipeline.blocks import Block
from afterword.pipeline.gate import report
from afterword.pipeline.gate.neighbours import Neighbour
from afterword.pipeline.gate.planning import CONTRADICTION, NEW_DIR, Planned, Planner
from afterword.pipeline.gate.report import Item, SaveReport
from afterword.pipeline.jobs.lookup import memory_at
from afterword.pipeline.journal import Batch, Edit, WriteError
from afterword.pipeline.markdown.document import Document
from afterword.pipeline.projects import Project
from afterword.pipeline.search.matching import Judge, no_judge
from afterword.pipeline.stores.memories import revising, summaries, writers
from afterword.pipeline.workspace import Workspace

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Approval:
    """A person's yes to one item, which lifts the auto gate's holds."""

    create_folder: bool = False
    supersede: bool = True
    """Whether what it contradicts is marked as replaced, or kept beside it."""
    instead_of: str = ""
    """The id of what the person was shown as contradicted."""


class Saver:
    """One batch of one project. Without approvals it is auto mode."""

    def __init__(self, workspace: Workspace, project: Project, background: bool = False) -> None:
        self._workspace, self._project = workspace, project
        self._planner = Planner(workspace, project, background)
        self._notes: list[str] = []
        self._indexes: list[Path] = []
        self._written: dict[str, Path] = {}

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
        and_then: Callable[[Batch, Sequence[Planned]], None] | None = None,
    ) -> SaveReport:
        """`failures` are messages for candidates that could not even be read."""
        before = self._planner.state()
        plan = self._planner.plan(blocks, judge)
        store = self._planner.store
        with self._workspace.journal.batch(self._project.key, reason, store.root) as batch:
            if self._planner.state() != before:  # No model is called under the lock.
                waiting = [item for item in plan if item.outcome == "waiting"]
                again = [item.block for item in plan if item not in waiting]
                plan = self._planner.plan(again, no_judge) + waiting
            for item in plan:
                self._carry_out(item, batch, approvals)
            if and_then:
                and_then(batch, plan)
            items = [report.as_item(number, item) for number, item in enumerate(plan, 1)]
            items += [
                Item(number=n, id="", outcome="failed", reason=why)
                for n, why in enumerate(failures, len(items) + 1)
            ]
            record = report.run_record(
                items, batch, "auto" if approvals is None else "interactive", store, self._indexes
            )
            if batch.used or any(item.outcome == "blocked" for item in items):
                self._log(batch, record)
        self._index()
        return SaveReport(
            batch=batch.id if batch.used else None,
            summary=report.summarise(items),
            items=items,
            notes=list(dict.fromkeys(self._notes)),
            record="\n".join(record) if batch.used else "",
        )

    def _carry_out(
        self, item: Planned, batch: Batch, approvals: Mapping[str, Approval] | None
    ) -> None:
        approval = approvals.get(item.block.id) if approvals else None
        if approval and item.outcome == "outdated" and item.other:
            item.outcome, item.holds = "ready", [*item.holds, CONTRADICTION]
        try:
            if item.outcome == "ready":
                if still := _holds_left(item, approval):
                    item.outcome, item.holds = "held", still
                else:
                    self._write(item, batch, approval)
            elif item.outcome == "duplicate":
                self._add_source(item, batch)
        except WriteError as error:
            item.settle("failed", str(error))
        self._note_state(item, batch)

    def _note_state(self, item: Planned, batch: Batch) -> None:
        backlog, block, outcome = self._workspace.backlog, item.block, item.outcome
        known = [e for e in backlog.named(block.id) if e.project.key == self._project.key]
        other = item.other.id if item.other else ""
        if outcome in ("ready", "failed", "waiting") or (
            not known and outcome not in ("held", "written")
        ):
            return
        if outcome == "duplicate" and other == block.id:
            outcome = "written"  # By a run that was stopped before it could say so.
        state = "dropped" if outcome == "blocked" else outcome
        if not known or known[0].state != state:
            undoable = batch if item.outcome in ("written", "held") or batch.used else None
            reason = "+".join(item.holds) if state == "held" else item.reason
            backlog.move(block, self._project, state, reason, other, undoable)

    def _write(self, item: Planned, batch: Batch, approval: Approval | None) -> None:
        assert item.route
        block, store = item.block, item.route.store
        self._workspace.prepare(store)
        writing = writers.write(block, item.route)
        edits, note = writing.edits, f"wrote {block.id}"
        if approval and approval.supersede and item.other and CONTRADICTION in item.holds:
            edits = self._superseding(item.other, block, writing)
            note += f" in place of {item.other.id}"
        for repeat in self._workspace.backlog.repeats_of(block.id):
            for memory in store.parse(writing.path, writing.edits[0].after or b""):
                if memory.id == block.id and repeat.block.in_persons_words:
                    edits = revising.add_source(store, memory, repeat.block, edits)
        batch.apply(edits, note)
        item.outcome, item.path = "written", writing.path
        self._written[block.id] = writing.path
        self._indexes += filter(None, [writing.index])
        self._notes += writing.notes
        if not item.route.sensitive:
            self._notes += [
                f"{store.shown(page)} may be stale; `afterword maintain` renews it."
                for page in summaries.pages_about(store, block.own_text)
            ]
        if item.similar and not item.other:
            self._notes.append(
                f"{block.id} is close to {item.similar.id}; `afterword maintain` will compare them."
            )

    def _superseding(self, old: Neighbour, block: Block, writing: writers.Writing) -> list[Edit]:
        """The edits that write `block`, with those that mark `old` as replaced by it."""
        if old.path is None:  # Another held item, which is in no file.
            return writing.edits
        stores = self._workspace.stores(self._project)
        if not old.is_memory or not (located := memory_at(stores, old.path, old.id)):
            self._notes.append(
                f"{old.path} still says otherwise. afterword only reads that file; edit "
                "it yourself."
            )
            return writing.edits
        are_files = writing.is_own_file and located[1].shape == "file"
        return revising.supersede(
            *located, writing.path.stem if are_files else block.id, writing.edits
        )

    def _add_source(self, item: Planned, batch: Batch) -> None:
        assert item.other
        item.path = item.other.path or self._written.get(item.other.id)
        # The assistant repeating a memory is no new evidence for it (K2).
        if not (item.path and item.other.is_memory and item.block.in_persons_words):
            return
        if located := memory_at(self._workspace.stores(self._project), item.path, item.other.id):
            note = f"added a source to {item.other.id}"
            batch.apply(revising.add_source(*located, item.block), note)

    def _log(self, batch: Batch, record: list[str]) -> None:
        try:
            self._workspace.prepare(self._planner.store)
            document = Document.read(self._planner.store.run_log)
            document.append_block(record)
            batch.apply([document.edit(incidental=True)], "logged the batch")
        except WriteError as error:
            log.warning("%s", error)

    def _index(self) -> None:
        if not self._written or self._planner.store.layout.self_indexing:
            return
        try:
            self._workspace.index.refresh(self._planner.shelves)
        except AfterwordError as error:  # The memories are safe, and `status` shows this.
            log.warning("%s", error)


def _holds_left(item: Planned, approval: Approval | None) -> list[str]:
    if approval is None:
        return item.holds
    # Nothing is superseded that the person was not shown.
    unseen = item.other and item.other.path and item.other.id != approval.instead_of
    left = {NEW_DIR: not approval.create_folder, CONTRADICTION: unseen and approval.supersede}
    return [hold for hold in item.holds if left.get(hold)]
