"""The gate: filter, place and match each block, and say what would hold it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Literal

from afterword.config.errors import AfterwordError, DeferredError
from afterword.config.settings import SensitiveClass
from afterword.pipeline.blocks.kinds import GLOBAL, Block, FocusBlock, Hold, MemoryBlock
from afterword.pipeline.extraction import orders
from afterword.pipeline.gate import destinations, filters, neighbours, standing
from afterword.pipeline.gate.destinations import Caller, Destination
from afterword.pipeline.gate.neighbours import Neighbour
from afterword.pipeline.search.manifest import summary
from afterword.pipeline.search.matching import (
    Judge,
    Relation,
    no_judge,
    reading_of,
    relate,
    similarities,
)
from afterword.pipeline.search.records import Shelf
from afterword.pipeline.search.visibility import Visibility
from afterword.pipeline.storage.database import Database
from afterword.pipeline.storage.projects import Project
from afterword.pipeline.stores.memories.tombstones import Tombstone
from afterword.pipeline.stores.protocol import Store
from afterword.pipeline.text import words
from afterword.pipeline.text.digests import digest
from afterword.pipeline.text.secrets import redact
from afterword.pipeline.text.sensitive import class_of
from afterword.pipeline.workspace import Workspace

Outcome = Literal[
    "ready", "written", "duplicate", "held", "blocked", "dropped", "outdated", "failed", "waiting"
]

_MOST_COMPARED = 4
_MOST_JUDGED = 2
_OPEN = ("ready", "held")


@dataclass(eq=False)
class Planned:
    block: Block
    outcome: Outcome = "ready"
    to: Destination | None = None
    path: Path | None = None
    stored_as: str = ""
    holds: list[Hold] = field(default_factory=list)
    """Why the auto gate will not write it."""
    reason: str = ""
    other: Neighbour | None = None
    """What it repeats or contradicts."""
    also_against: list[Neighbour] = field(default_factory=list)
    """Other records that say what `other` says."""
    against_held: list[str] = field(default_factory=list)
    """The ids of held items that it contradicts. They do not hold it back."""
    similar: Neighbour | None = None
    narrower: Neighbour | None = None
    """The project's own memory that says what this global one does, or a private one a shared."""

    def settle(self, outcome: Outcome, reason: str = "", other: Neighbour | None = None) -> None:
        self.outcome, self.reason, self.other = outcome, reason, other


def remembering(
    db: Database,
    judge: Judge,
    classes: Collection[SensitiveClass] = (),
    ignored: Callable[[str], bool] = lambda _: False,
) -> Judge:
    """A judge that is never paid twice for one pair, nor shown what no model may see."""

    def cached(stored: str, new: str) -> Relation | None:
        if class_of(f"{stored} {new}", classes) or ignored(stored) or ignored(new):
            return None
        pair = digest(stored, new)
        verdict: Relation | None = db.value("SELECT verdict FROM verdicts WHERE pair = ?", pair)
        if verdict is None and (verdict := judge(redact(stored), redact(new))):
            db.run("INSERT OR REPLACE INTO verdicts VALUES (?, ?)", pair, verdict)
        return verdict

    return cached


class Planner:
    def __init__(
        self, workspace: Workspace, project: Project, caller: Caller, shares: bool | None = None
    ) -> None:
        self._workspace, self._project, self._caller = workspace, project, caller
        self._shares = shares
        self.store = workspace.store(project, background=caller == "background")
        memories = workspace.memory_stores(project)
        checkouts = dict.fromkeys([project, workspace.learning(project, "user") or project])
        self.stores: list[Store] = [
            *memories,
            *(
                store
                for each in checkouts
                for store in workspace.project_stores(each, deciding=True)
            ),
        ]
        roots = {store.root for store in memories}
        self.shelves: list[Shelf] = [
            *(shelf for store in self.stores for shelf in store.shelves()),
            *(s for s in standing.shelves(project) if s.only is not None or s.root not in roots),
        ]

    def state(self) -> list[str]:
        """Differs if anything that a plan rests on has changed."""
        return [summary(shelf.listing()) for shelf in self.shelves]

    def plan(
        self, blocks: Sequence[Block], judge: Judge, approved: Collection[str] = ()
    ) -> list[Planned]:
        """What a person has `approved` passes every filter but those for secrets and topics."""
        workspace, project = self._workspace, self._project
        ignored, sessions = workspace.ignored(project), workspace.forgotten_sessions(project)
        judge = remembering(workspace.db, judge, workspace.sensitive_classes(project), ignored)
        stones = workspace.tombstones_of(project)

        def first_look(block: Block) -> Planned:
            if filters.holds_secret(block):
                return Planned(block, "blocked", reason="SECRET")
            if ignored(block.all_text):
                return Planned(block, "dropped", reason=filters.IGNORED)
            if block.session_id in sessions and block.id not in approved:
                return Planned(block, "dropped", reason="its session was forgotten")
            return self._placed(block, stones, block.id in approved)

        plan = [*map(first_look, blocks)]
        for item in [each for each in plan if isinstance(each.block, FocusBlock)][:-1]:
            item.settle("outdated", "a later session says where the work stands")
        live = [item for item in plan if item.outcome == "ready" and item.block.claim]
        if not live:
            return plan
        index, hidden = workspace.index, {stone.id for stone in stones}
        stored = neighbours.find(index, self.shelves, [item.block for item in live], hidden)
        peers = self._waiting_near([item for item in live if item.block.id not in approved]) + live
        alike = similarities([peer.block.claim for peer in peers], index.embedder)
        for at, (item, near) in enumerate(zip(live, stored, strict=True), len(peers) - len(live)):
            nearest = (-alike[at, :at]).argsort()[: 2 * _MOST_COMPARED]
            earlier = [(peers[n], float(alike[at, n])) for n in nearest]
            try:
                self._match(item, near, [p for p in earlier if p[0].outcome in _OPEN], judge)
            except DeferredError as error:
                item.settle("waiting", str(error))
        return plan

    def _placed(self, block: Block, stones: Sequence[Tombstone], is_approved: bool) -> Planned:
        item, workspace = Planned(block), self._workspace
        if not is_approved and (reason := filters.reason_to_drop(block, stones, workspace.index)):
            item.settle("dropped", reason)
            return item
        try:
            item.to = destinations.place(
                workspace, self._project, block, self._caller, self._shares
            )
        except AfterwordError as error:  # A staged block waits until its store is mended.
            item.settle("failed", str(error))
            return item
        item.path, item.holds = item.to.path, list(item.to.holds)
        # Saving a session's graded blocks in auto mode is no more a review than a run is.
        if (self._caller != "person" or block.evidence) and orders.is_unconfirmed(block):
            item.holds.append(Hold.UNCONFIRMED_RULE)
        item.holds += [Hold.RECURRING] * (block.origin == "audit")
        is_reviewed = self._caller == "background" and workspace.settings.promotion == "review"
        if is_reviewed and not {Hold.DRAFT, Hold.RECURRING} & {*item.holds}:
            item.holds.append(Hold.REVIEW_ONLY)
        if item.to.void:
            item.settle(*item.to.void)
        elif isinstance(block, FocusBlock) and item.holds:
            item.settle("dropped", "+".join(item.holds))  # It would be stale when reviewed.
        return item

    def _waiting_near(self, live: Sequence[Planned]) -> list[Planned]:
        """The held items that share most words with these. Embedding them all would be slow."""
        ids = {item.block.id for item in live}
        held = self._workspace.backlog.entries("held", [self._project.key]) if live else []
        waiting = [(e.block, words.stems(e.block.claim)) for e in held if e.block.id not in ids]
        near: dict[str, Block] = {}
        for said in (words.stems(item.block.claim) for item in live):
            ranked = sorted((-len(own & said), at) for at, (_, own) in enumerate(waiting) if own)
            near |= {waiting[at][0].id: waiting[at][0] for _, at in ranked[: 2 * _MOST_COMPARED]}
        return [Planned(block, "held") for block in near.values()]

    def _match(
        self,
        item: Planned,
        stored: list[Neighbour],
        earlier: list[tuple[Planned, float]],
        judge: Judge,
    ) -> None:
        block = item.block
        if stored and stored[0].id == block.id and isinstance(block, MemoryBlock):
            return item.settle("duplicate", other=stored[0])
        peers = {peer.block.id: peer for peer, _ in earlier}
        candidates = [other for other in stored if other.id != block.id] + [
            _as_neighbour(peer, similarity)
            for peer, similarity in earlier
            if peer.block.record == block.record or not _share_a_quote(peer.block, block)
        ]
        candidates.sort(key=lambda neighbour: -neighbour.similarity)
        conflicts = []
        for rank, other in enumerate(candidates[:_MOST_COMPARED]):
            peer = peers[other.id] if other.path is None else None
            private = other.sensitive or Hold.SENSITIVE in item.holds
            asked = no_judge if private or rank >= _MOST_JUDGED else judge
            relation = relate(other.text, block.claim, other.similarity, asked)
            if peer and destinations.shares_name(peer.block, block):
                relation = "conflict"
            if relation == "same" and self._widens(item, other):
                item.narrower = item.narrower or other
            elif relation == "same" and _is_covered_by(block, other) and self._is_heeded(other):
                return item.settle("duplicate", other=other)
            elif relation == "conflict" and _may_dispute(item, other, peer):
                conflicts.append(other)
            elif relation == "conflict" and peer:
                item.against_held.append(other.id)
        item.similar = next((o for o in stored if o.similarity >= 0.8 and o != item.narrower), None)
        rivals = filter(None, [self._named_rival(item), *conflicts])
        if rival := min(rivals, key=lambda other: other.path is None, default=None):
            item.also_against = [
                other for other in conflicts if other.id != rival.id and _say_the_same(rival, other)
            ]
            self._dispute(item, rival, peers.get(rival.id) if rival.path is None else None)
        return None

    def _widens(self, item: Planned, other: Neighbour) -> bool:
        """The person tells the team what only they knew, or says it of every project."""
        block, route = item.block, item.to.route if item.to else None
        if not (route and other.project):
            return False
        if route.store.is_shared:
            return other.kind == "memory" and not (
                other.path and route.store.shelf.holds(other.path)
            )
        return route.scope == GLOBAL and bool(block.origin == "person" or block.persons_words)

    def _is_heeded(self, other: Neighbour) -> bool:
        """What a clone says must neither stand in for the person's words nor set them aside."""
        return not other.path or self._visibility.is_trusted(other.path)

    @cached_property
    def _visibility(self) -> Visibility:
        return self._workspace.visibility(self._project)

    def _named_rival(self, item: Planned) -> Neighbour | None:
        if item.to and item.to.namesake:
            return Neighbour.of(item.to.namesake)
        if not (name := item.block.contradicts):
            return None
        found = neighbours.named(self._workspace.index, self.shelves, [name])
        return found.get(name) or Neighbour(
            name if self._workspace.backlog.named(name) else "", name
        )

    def _dispute(self, item: Planned, other: Neighbour, peer: Planned | None) -> None:
        block = item.block
        # A date in the future is a clock's mistake, and makes nothing newer.
        is_newer = other.said_at and block.said_at < other.said_at <= datetime.now(UTC)
        is_plain = reading_of(other.text, block.claim) == "conflict"  # A doubt drops nothing.
        is_newer = is_newer and self._is_heeded(other)
        if peer is None and block.evidence and is_newer and is_plain and block.record == "memory":
            item.settle("outdated", "a newer memory says otherwise", other)
        elif (
            peer
            and is_plain
            and block.evidence
            and peer.block.session_id == block.session_id
            and peer.block.said_at < block.said_at
        ):
            peer.settle(
                "outdated", "reversed later in its session", _as_neighbour(item, other.similarity)
            )
        else:
            item.holds.append(Hold.CONTRADICTION)
            item.other = other
            if peer and Hold.CONTRADICTION not in peer.holds:
                peer.holds.append(Hold.CONTRADICTION)
                peer.other = _as_neighbour(item, other.similarity)


def _share_a_quote(one: Block, other: Block) -> bool:
    """One sentence may give both a memory and a preference."""
    return any(
        a.quote in b.quote or b.quote in a.quote for a in one.evidence for b in other.evidence
    )


def _is_covered_by(block: Block, other: Neighbour) -> bool:
    """The project's own stores settle their repeats themselves, and may be private to a clone."""
    return isinstance(block, MemoryBlock) and other.kind in ("memory", standing.KIND)


def _may_dispute(item: Planned, other: Neighbour, peer: Planned | None) -> bool:
    block = item.block
    if peer:
        return peer.outcome != "held" or bool(item.holds)
    if isinstance(block, MemoryBlock):
        return not (block.replaces and other.path == item.path)  # An exact update is allowed.
    # Under one name, the store's own rule says which of the two stands.
    is_same_store = other.path and item.path and other.path.name == item.path.name
    return not (is_same_store and other.title.casefold().startswith(block.title.casefold()))


def _say_the_same(one: Neighbour, other: Neighbour) -> bool:
    return bool(other.path) and relate(one.text, other.text, 1.0, no_judge) == "same"


def _as_neighbour(item: Planned, similarity: float) -> Neighbour:
    block = item.block
    found = Neighbour(block.id, block.claim, similarity, said_at=block.said_at, kind=block.record)
    return replace(found, sensitive=Hold.SENSITIVE in item.holds)
