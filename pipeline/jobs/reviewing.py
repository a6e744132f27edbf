"""List held items, and carry out a person's decisions on them."""

from collections.abc import Sequence
from datetime import UTC, datetime

from afterword.config.errors import InputError
from afterword.config.limits import LONGEST_MEMORY, LONGEST_TEXT
from afterword.config.settings import Category
from afterword.pipeline.backlog import Entry
from afterword.pipeline.blocks import Block, Value
from afterword.pipeline.editing import screened
from afterword.pipeline.gate import neighbours
from afterword.pipeline.gate.planning import Planned, Planner
from afterword.pipeline.gate.report import Related, SaveReport
from afterword.pipeline.jobs import filing
from afterword.pipeline.jobs.saving import Approval, Saver
from afterword.pipeline.journal import Batch
from afterword.pipeline.search.matching import no_judge
from afterword.pipeline.stores.memories import tombstones
from afterword.pipeline.stores.memories.parsing import title_of
from afterword.pipeline.workspace import Workspace


class Held(Value):
    """An item that waits for a person."""

    id: str
    project: str
    reasons: list[str]
    block: Block
    conflicts_with: Related | None


def held_items(workspace: Workspace) -> list[Held]:
    """In groups: by project, then by reason, then by date."""
    entries = sorted(
        workspace.backlog.entries("held", every_kind=True), key=lambda e: (e.project.key, e.reason)
    )
    return [
        Held(
            id=e.block.id,
            project=e.project.name,
            reasons=e.reason.split("+"),
            block=e.block,
            conflicts_with=_rival(workspace, e),
        )
        for e in entries
    ]


def _rival(workspace: Workspace, entry: Entry) -> Related | None:
    if entry.block.record != "memory":
        return filing.rival(workspace, entry)
    if not entry.other:
        return None
    shelves = Planner(workspace, entry.project, background=False).shelves
    if stored := neighbours.named(workspace.index, shelves, entry.other):
        return Related(id=stored.id, text=stored.text, path=stored.path)
    waiting = [e for e in workspace.backlog.named(entry.other) if e.state == "held"]
    return Related(id=entry.other, text=waiting[0].block.detail, path=None) if waiting else None


def waiting_entry(workspace: Workspace, block_id: str) -> Entry:
    for entry in workspace.backlog.named(block_id):
        if entry.state not in ("written", "duplicate"):
            return entry
    raise InputError(f"No held item has the id {block_id}. `afterword review --list` shows them.")


def edited(
    block: Block, text: str | None, scope: str | None = None, category: Category | None = None
) -> Block:
    """The block as a person wants it. Their own wording passes no filter but that for secrets."""
    changes: dict[str, object] = {
        "scope": screened(scope or "", "The scope", 200),
        "type": category,
    }
    if text := screened(
        text or "", "The new text", LONGEST_MEMORY if block.record == "memory" else LONGEST_TEXT
    ):
        changes |= {
            "origin": "person",
            "detail": text,
            "title": title_of(text) if block.record == "memory" else None,
        }
    changes = {name: value for name, value in changes.items() if value}
    return block.model_copy(update=changes | {"suggested_path": ""}) if changes else block


def accept(
    workspace: Workspace, entry: Entry, block: Block, keep_both: bool, create_folder: bool
) -> SaveReport:
    if block.record != "memory":
        return filing.accept(workspace, entry, block)
    block = block.model_copy(
        update={"contradicts": "" if keep_both else entry.other or block.contradicts}
    )

    def settle_rival(batch: Batch, plan: Sequence[Planned]) -> None:
        for rival in workspace.backlog.named(entry.other):
            if rival.state == "held" and plan[0].outcome == "written" and not keep_both:
                workspace.backlog.move(
                    rival.block,
                    rival.project,
                    "outdated",
                    "the other was accepted",
                    block.id,
                    batch,
                )

    approval = Approval(create_folder, supersede=not keep_both, instead_of=entry.other)
    saver = Saver(workspace, entry.project)
    saved = saver.save(
        [block], no_judge, f"accepted {block.id}", {block.id: approval}, and_then=settle_rival
    )
    if saved.count("held"):  # It has come to contradict something else, which is shown next time.
        other = saved.items[0].other
        workspace.backlog.move(
            entry.block,
            entry.project,
            "held",
            "+".join(saved.items[0].holds),
            other.id if other else "",
        )
    return saved


def reject(workspace: Workspace, entry: Entry) -> str:
    """Returns the batch's id."""
    block, store = entry.block, workspace.store(entry.project)
    with workspace.journal.batch(entry.project.key, f"rejected {block.id}", store.root) as batch:
        workspace.prepare(store)
        stone = tombstones.Tombstone.of(block.id, block.detail, (e.quote for e in block.evidence))
        batch.apply([tombstones.add(store, stone, datetime.now(UTC))], f"rejected {block.id}")
        workspace.backlog.move(block, entry.project, "rejected", batch=batch)
    return batch.id
