"""Plan a batch: filter, route and match each block, and say what would hold it (S2, S6, S12)."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from afterword.config.errors import DeferredError
from afterword.pipeline.blocks import Block
from afterword.pipeline.database import Database
from afterword.pipeline.digests import digest
from afterword.pipeline.gate import filters, neighbours, orders, standing
from afterword.pipeline.gate.neighbours import Neighbour
from afterword.pipeline.journal import WriteError
from afterword.pipeline.projects import Project
from afterword.pipeline.search.manifest import summary
from afterword.pipeline.search.matching import Judge, Relation, no_judge, relate, similarities
from afterword.pipeline.search.records import Shelf
from afterword.pipeline.secrets import redact
from afterword.pipeline.stores.memories import tombstones, writers
from afterword.pipeline.stores.memories.routing import Route, route
from afterword.pipeline.workspace import Workspace

Outcome = Literal[
    "ready", "written", "duplicate", "held", "blocked", "dropped", "outdated", "failed", "waiting"
]

CONTRADICTION = "CONTRADICTION"
NEW_DIR = "NEW-DIR"
SENSITIVE = "SENSITIVE"
_MOST_COMPARED = 4
_MOST_JUDGED = 2


@dataclass(eq=False)
class Planned:
    block: Block
    outcome: Outcome = "ready"
    route: Route | None = None
    path: Path | None = None
    holds: list[str] = field(default_factory=list)
    """Why the auto gate will not write it."""
    reason: str = ""
    other: Neighbour | None = None
    """What it repeats or contradicts."""
    similar: Neighbour | None = None

    def settle(self, outcome: Outcome, reason: str = "", other: Neighbour | None = None) -> None:
        self.outcome, self.reason, self.other = outcome, reason, other


def remembering(db: Database, judge: Judge) -> Judge:
    """A judge that is never paid twice for one pair, nor shown a secret written by hand."""

    def cached(stored: str, new: str) -> Relation | None:
        pair = digest(stored, new)
        verdict: Relation | None = db.value("SELECT verdict FROM verdicts WHERE pair = ?", pair)
        if verdict is None and (verdict := judge(redact(stored), redact(new))):
            db.run("INSERT OR REPLACE INTO verdicts VALUES (?, ?)", pair, verdict)
        return verdict

    return cached


class Planner:
    def __init__(self, workspace: Workspace, project: Project, background: bool) -> None:
        self._workspace, self._project, self._background = workspace, project, background
        self.store = workspace.store(project, background)
        self._stores = workspace.stores(project)
        roots = {store.root for store in self._stores}
        rules = [s for s in standing.shelves(project) if s.only is not None or s.root not in roots]
        self.shelves: list[Shelf] = [*(store.shelf for store in self._stores), *rules]

    def state(self) -> list[str]:
        """Differs if anything that a plan rests on has changed."""
        return [summary(shelf.listing()) for shelf in self.shelves]

    def plan(self, blocks: Sequence[Block], judge: Judge) -> list[Planned]:
        judge = remembering(self._workspace.db, judge)
        index = self._workspace.index
        stones = self._workspace.tombstones_of(self._project)
        plan = [self._screened(block, stones) for block in blocks]
        live = [item for item in plan if item.outcome == "ready"]
        if not live:
            return plan
        stored = neighbours.find(
            index, self.shelves, [i.block for i in live], {s.id for s in stones}
        )
        ids = {block.id for block in blocks}
        waiting = [e.block for e in self._workspace.backlog.entries("held", [self._project.key])]
        peers = [Planned(block, "held") for block in waiting if block.id not in ids] + live
        alike = similarities([peer.block.detail for peer in peers], index.embedder)
        for at, (item, near) in enumerate(zip(live, stored, strict=True), len(peers) - len(live)):
            nearest = (-alike[at, :at]).argsort()[: 2 * _MOST_COMPARED]
            earlier = [
                (peers[n], float(alike[at, n]))
                for n in nearest
                if peers[n].outcome in ("ready", "held")
            ]
            try:
                self._match(item, near, earlier, judge)
            except DeferredError as error:
                item.settle("waiting", str(error))
        return plan

    def _screened(self, block: Block, stones: Sequence[tombstones.Tombstone]) -> Planned:
        item = Planned(block)
        if filters.holds_secret(block):
            item.settle("blocked", "SECRET")
        elif reason := filters.reason_to_drop(block, self._workspace.index.embedder):
            item.settle("dropped", reason)
        elif block.origin != "person" and any(stone.covers(block) for stone in stones):
            item.settle("dropped", "it was forgotten or rejected before")
        else:
            try:
                self._route(item)
            except WriteError as error:
                item.settle("failed", str(error))
        return item

    def _route(self, item: Planned) -> None:
        block = item.block
        item.route = target = route(
            block, self._project.name, self.store, self._workspace.global_store
        )
        item.path = writers.unused_name(target.path) if target.action == "NEW" else target.path
        holds = {
            SENSITIVE: bool(target.sensitive),
            "AMBIGUOUS-SCOPE": target.ambiguous,
            NEW_DIR: target.needs_folder,
            # Saving a session's graded blocks in auto mode is no more a review than a run is.
            "UNCONFIRMED-RULE": (self._background or bool(block.evidence))
            and orders.is_unconfirmed(block),
        }
        if self._background:
            holds["REPLACES-TEXT"] = writers.replaces_text(block, target)
            holds["REVIEW-ONLY"] = self._workspace.settings.promotion == "review"
        item.holds = [reason for reason, applies in holds.items() if applies]

    def _match(
        self,
        item: Planned,
        stored: list[Neighbour],
        earlier: list[tuple[Planned, float]],
        judge: Judge,
    ) -> None:
        block = item.block
        if stored and stored[0].id == block.id:
            return item.settle("duplicate", other=stored[0])
        peers = {peer.block.id: peer for peer, _ in earlier}
        candidates = stored + [_as_neighbour(peer, similarity) for peer, similarity in earlier]
        candidates.sort(key=lambda neighbour: -neighbour.similarity)
        conflict = None
        for rank, other in enumerate(candidates[:_MOST_COMPARED]):
            private = other.sensitive or SENSITIVE in item.holds
            relation = relate(
                other.text,
                block.detail,
                other.similarity,
                no_judge if private or rank >= _MOST_JUDGED else judge,
            )
            if relation == "same":
                return item.settle("duplicate", other=other)
            is_target = block.replaces and other.path == item.path  # An exact update is allowed.
            was_held = other.path is None and peers[other.id].outcome == "held"
            if relation == "conflict" and not is_target and not was_held:
                conflict = conflict or other
        item.similar = next((other for other in stored if other.similarity >= 0.8), None)
        if block.contradicts:
            declared = neighbours.named(self._workspace.index, self.shelves, block.contradicts)
            conflict = declared or conflict or Neighbour("", block.contradicts, is_memory=False)
        if conflict:
            self._dispute(item, conflict, peers.get(conflict.id) if conflict.path is None else None)
        return None

    def _dispute(self, item: Planned, other: Neighbour, peer: Planned | None) -> None:
        block = item.block
        if peer is None and block.evidence and other.said_at and other.said_at > block.said_at:
            item.settle("outdated", "a newer memory says otherwise", other)
        elif (
            peer
            and block.evidence
            and peer.block.session_id == block.session_id
            and peer.block.said_at < block.said_at
        ):
            peer.settle(
                "outdated", "reversed later in its session", _as_neighbour(item, other.similarity)
            )
        else:
            item.holds.append(CONTRADICTION)
            item.other = other
            if peer and CONTRADICTION not in peer.holds:
                peer.holds.append(CONTRADICTION)
                peer.other = _as_neighbour(item, other.similarity)


def _as_neighbour(item: Planned, similarity: float) -> Neighbour:
    block = item.block
    return Neighbour(
        block.id, block.detail, similarity, said_at=block.said_at, sensitive=SENSITIVE in item.holds
    )
