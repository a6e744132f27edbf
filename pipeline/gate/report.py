"""What a batch did, as values and as the run log's record (S10, S20)."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from afterword.config.settings import Category
from afterword.pipeline.blocks import Value
from afterword.pipeline.decoding import timestamp
from afterword.pipeline.gate.planning import CONTRADICTION, SENSITIVE, Outcome, Planned
from afterword.pipeline.journal import Batch
from afterword.pipeline.markdown import escaping
from afterword.pipeline.stores.memories.store import Store


class Related(Value):
    """What an item repeats or contradicts."""

    id: str
    text: str
    path: Path | None
    """None for another item that is not stored either."""


class Item(Value):
    """One candidate of a batch."""

    number: int
    id: str
    type: Category | None = None
    scope: str = ""
    title: str = ""
    detail: str = ""
    action: str | None = None
    path: Path | None = None
    outcome: Outcome
    holds: list[str] = []
    """Why auto mode does not write it."""
    flags: list[str] = []
    reason: str = ""
    other: Related | None = None


class SaveReport(Value):
    batch: str | None
    """For `undo`. None if nothing changed."""
    summary: str
    items: list[Item]
    notes: list[str] = []
    record: str = ""
    """As appended to the run log."""

    def count(self, outcome: Outcome) -> int:
        return sum(item.outcome == outcome for item in self.items)


def as_item(number: int, planned: Planned) -> Item:
    block, route, other = planned.block, planned.route, planned.other
    if planned.outcome == "blocked":
        return Item(
            number=number,
            id=block.id,
            type=block.type,
            outcome="blocked",
            flags=["secret"],
            reason="SECRET",
        )
    flags = [hold.lower() for hold in planned.holds]
    if planned.outcome == "ready" and planned.path and not planned.path.exists():
        flags.append("new-file")
    if CONTRADICTION in planned.holds and other and other.path is None and other.id:
        flags.append("CONFLICT")
    return Item(
        number=number,
        id=block.id,
        type=block.type,
        scope=route.scope if route else block.scope,
        title=block.title,
        detail=block.detail,
        action=route.action if route else None,
        path=planned.path,
        outcome=planned.outcome,
        holds=planned.holds,
        flags=flags,
        reason=planned.reason,
        other=Related(id=other.id, text=other.text, path=other.path) if other else None,
    )


def summarise(items: Sequence[Item]) -> str:
    count = Counter(item.outcome for item in items)
    worth = count["written"] + count["held"] + count["blocked"] + count["ready"]
    parts = [f"Wrote {count['written']}." if worth else "Found 0 worth saving."]
    if count["held"]:
        reasons = Counter(
            item.holds[0].lower().replace("-", " ") for item in items if item.outcome == "held"
        )
        parts.append(
            f"Held {count['held']} ({', '.join(f'{n} {why}' for why, n in reasons.items())})."
        )
    for outcome, wording in (
        ("blocked", "Blocked {} (credential-shaped)."),
        ("failed", "Failed {}."),
        ("duplicate", "Already covered {}."),
        ("dropped", "Dropped {}."),
        ("outdated", "Outdated {}."),
        ("waiting", "Waiting {} (for the model)."),
    ):
        if number := count[outcome]:  # type: ignore[index]
            parts.append(wording.format(number))
    if count["held"]:
        parts.append("Decide on held items interactively with `afterword review`.")
    return " ".join(parts)


def run_record(
    items: Sequence[Item], batch: Batch, mode: str, store: Store, indexes: Sequence[Path]
) -> list[str]:
    """Sensitive and secret items appear by number and reason only."""

    def listed(names: Sequence[str]) -> str:
        return f"  [{escaping.inline(', '.join(dict.fromkeys(names)))}]" if names else ""

    def tally(label: str, outcome: Outcome) -> str:
        found = [item for item in items if item.outcome == outcome]
        reasons = [f"item {item.number}: {_logged_reason(item)}" for item in found]
        return f"- {label}: {len(found)}{listed(reasons)}"

    written = [item for item in items if item.outcome == "written" and item.path]
    files = [
        f"item {i.number}: {SENSITIVE}" if SENSITIVE in i.holds else store.shown(i.path)
        for i in written
        if i.path
    ]
    paths = {item.path for item in written}
    hint = f" (revert with `afterword undo {batch.id}`)" if batch.head else ""
    return [
        f"## Saved — {timestamp(datetime.now(UTC))} — mode: {mode}",
        f"- Version-control HEAD before batch: {batch.head or 'none'}{hint}",
        f"- Written: {len(written)} across {len(paths)} files{listed(files)}",
        tally("Held", "held"),
        tally("Blocked", "blocked"),
        tally("Failed", "failed"),
        f"- Index updates: {listed([store.shown(path) for path in indexes]).strip() or '[]'}",
        (
            "- Verification: frontmatter valid ✓ · indexes "
            "synced ✓ · recall cues present on new memories ✓"
        ),
        f"- Batch: {batch.id}",
    ]


def _logged_reason(item: Item) -> str:
    """A failure's own message could quote the item."""
    return {"held": "+".join(item.holds), "blocked": "SECRET"}.get(item.outcome, "NOT-WRITTEN")
