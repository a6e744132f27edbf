"""What a batch did, as values and as the run log's record."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

from afterword.config.settings import Category
from afterword.pipeline.blocks.kinds import Hold, Value
from afterword.pipeline.gate.planning import Outcome, Planned
from afterword.pipeline.markdown import escaping, frontmatter
from afterword.pipeline.markdown.document import Document
from afterword.pipeline.storage.journal import Batch
from afterword.pipeline.stores.memories import index_page
from afterword.pipeline.stores.memories.store import MemoryStore
from afterword.pipeline.text.dates import timestamp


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
    record: str = "memory"
    stored_as: str = ""
    """The id of the record that it has become, which in a project's own store is another."""
    type: Category | None = None
    scope: str = ""
    title: str = ""
    detail: str = ""
    action: str | None = None
    path: Path | None = None
    outcome: Outcome
    holds: list[Hold] = []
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
    block, other = planned.block, planned.other
    route = planned.to.route if planned.to else None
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
    if Hold.CONTRADICTION in planned.holds and other and other.path is None and other.id:
        flags.append("CONFLICT")
    return Item(
        number=number,
        id=block.id,
        record=block.record,
        stored_as=planned.stored_as,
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
    items: Sequence[Item], plan: Sequence[Planned], batch: Batch, mode: str, store: MemoryStore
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
        f"item {i.number}: {Hold.SENSITIVE}" if Hold.SENSITIVE in i.holds else store.shown(i.path)
        for i in written
        if i.path
    ]
    paths = {item.path for item in written}
    routes = [(p.path, p.to.route) for p in plan if p.outcome == "written" and p.path and p.to]
    new = {
        path: route.store.index_page(route.scope)
        for path, route in routes
        if route and route.action == "NEW" and not route.store.is_shared
    }
    indexes = list(dict.fromkeys(new.values()))
    hint = f" (revert with `afterword undo {batch.id}`)" if batch.head else ""
    return [
        f"## Saved — {timestamp(datetime.now(UTC))} — mode: {mode}",
        f"- Version-control HEAD before batch: {batch.head or 'none'}{hint}",
        f"- Written: {len(written)} across {len(paths)} files{listed(files)}",
        tally("Held", "held"),
        tally("Blocked", "blocked"),
        tally("Failed", "failed"),
        f"- Index updates: {listed([store.shown(path) for path in indexes]).strip() or '[]'}",
        f"- Verification: {_verified(new)}",
        f"- Batch: {batch.id}",
    ]


def _verified(new: Mapping[Path, Path]) -> str:
    """Read the new memory files, and the page that lists each, back from the disk."""
    pages = {path: Document.read(path) for path in set(new.values())}
    listed = {path: set(index_page.listed(page).values()) for path, page in pages.items()}
    files = [Document.read(path).lines for path in new]
    checks = {
        "frontmatter valid": [{"name", "type"} <= frontmatter.read(f).keys() for f in files],
        "indexes synced": [
            path in listed[page] or index_page.is_full(pages[page]) for path, page in new.items()
        ],
        "recall cues present on new memories": [
            any(line.startswith("Recall cues:") for line in lines)
            for lines in files
            if frontmatter.read(lines).get("type") in ("project", "reference")
        ],
    }
    return " · ".join(
        f"{name} {'—' if not found else '✓' if all(found) else '✗'}"
        for name, found in checks.items()
    )


def _logged_reason(item: Item) -> str:
    """A failure's own message could quote the item."""
    return {"held": "+".join(item.holds), "blocked": "SECRET"}.get(item.outcome, "NOT-WRITTEN")
