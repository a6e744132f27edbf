"""List held items, and carry out a person's decisions on them."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from afterword.config.errors import AfterwordError, InputError
from afterword.config.limits import LONGEST_MEMORY, LONGEST_TEXT
from afterword.config.settings import Category
from afterword.pipeline.blocks.backlog import Entry
from afterword.pipeline.blocks.kinds import Block, DecisionBlock, Hold, MemoryBlock, Value
from afterword.pipeline.gate import destinations, neighbours
from afterword.pipeline.gate.planning import Planner
from afterword.pipeline.gate.report import Related, SaveReport
from afterword.pipeline.jobs.saving import Approval, Saver
from afterword.pipeline.search.matching import no_judge
from afterword.pipeline.storage.projects import Project
from afterword.pipeline.stores.memories.parsing import title_of
from afterword.pipeline.text import words
from afterword.pipeline.text.inputs import screened
from afterword.pipeline.workspace import Workspace


class Held(Value):
    """An item that waits for a person."""

    id: str
    project: str
    project_key: str
    reasons: list[Hold]
    block: Block
    conflicts_with: Related | None
    obstacle: str = ""
    """Why its missing folder cannot be made, if it cannot."""
    stored_in: Path | None = None
    """Set if it is a memory already: one that could be shared, or that a shared one disputes."""

    @property
    def is_for_team(self) -> bool:
        return Hold.FOR_TEAM in self.reasons

    @property
    def is_only_offered(self) -> bool:
        """Nothing is in doubt but whether to share it."""
        return self.reasons == [Hold.FOR_TEAM]


def held_items(workspace: Workspace) -> list[Held]:
    by_project: dict[Project, list[Entry]] = defaultdict(list)
    for entry in workspace.backlog.entries("held"):
        by_project[entry.project].append(entry)
    held = []
    for project, entries in by_project.items():
        for entry, rival in zip(entries, _rivals(workspace, project, entries), strict=True):
            needs_folder, obstacle = _missing_folder(workspace, entry)
            lifted = {Hold.CONTRADICTION: entry.other and not rival, Hold.NEW_DIR: not needs_folder}
            reasons = [hold for hold in entry.holds if not lifted.get(hold)]
            reasons = reasons or [Hold.RIVAL_GONE]
            held.append(
                Held(
                    id=entry.block.id,
                    project=project.name,
                    project_key=project.key,
                    reasons=reasons + [Hold.FOR_TEAM] * _would_be_shared(workspace, entry),
                    block=entry.block,
                    conflicts_with=rival,
                    obstacle=obstacle,
                )
            )
    return held


def _would_be_shared(workspace: Workspace, entry: Entry) -> bool:
    with suppress(AfterwordError):  # Accepting it says what is wrong with its store.
        if workspace.store(project := _checkout(workspace, entry)).is_shared:
            to = destinations.place(workspace, project, entry.block, "person", shares=True)
            return bool(to.route and to.route.store.is_shared)
    return False


def _checkout(workspace: Workspace, entry: Entry) -> Project:
    """What is shared goes into the clone at hand, wherever its session was held."""
    here = workspace.project
    is_here = here.key == entry.project.key and workspace.store(here).is_shared
    return here if is_here and entry.block.record == "memory" else entry.project


def _missing_folder(workspace: Workspace, entry: Entry) -> tuple[bool, str]:
    """Whether it still waits for a folder, and what would stop that being made."""
    if Hold.NEW_DIR not in entry.holds:
        return False, ""
    try:
        to = destinations.place(workspace, entry.project, entry.block, "person")
    except AfterwordError as error:
        return True, str(error)
    if Hold.NEW_DIR not in to.holds or not to.path:
        return False, ""
    above = next(filter(os.path.lexists, to.path.parents))
    if above.is_dir() and os.access(above, os.W_OK):
        return True, ""
    return True, f"{above}: no folder can be made there. Mend that, or change `memory.targets`."


def _rivals(
    workspace: Workspace, project: Project, entries: Sequence[Entry]
) -> list[Related | None]:
    """What each contradicts now: a record that is still current, or another held item."""
    found: dict[str, Related] = {}
    names = {entry.other for entry in entries if entry.other}
    for other in (
        entry for name in names for entry in workspace.backlog.named(name) if entry.holds
    ):
        found[other.block.id] = Related(id=other.block.id, text=other.block.claim, path=None)
    shelves = Planner(workspace, project, "person").shelves if names else []
    for name, stored in neighbours.named(workspace.index, shelves, names).items():
        if not stored.is_superseded:
            found[name] = Related(id=stored.id, text=stored.text, path=stored.path)
    return [found.get(entry.other) or _namesake(workspace, entry) for entry in entries]


def _namesake(workspace: Workspace, entry: Entry) -> Related | None:
    if entry.block.record not in ("preference", "decision"):
        return None
    with suppress(AfterwordError):  # Accepting it says what is wrong with its store.
        if record := destinations.place(workspace, entry.project, entry.block, "person").namesake:
            text = record.title if record.type == "preference" else record.text.partition("\n")[0]
            return Related(id=record.id, text=text, path=record.path)
    return None


def waiting_entry(workspace: Workspace, block_id: str) -> Entry:
    """Two projects may hold the same block. This one's goes first."""
    entries, here = workspace.backlog.named(block_id), workspace.project.key
    for entry in sorted(entries, key=lambda e: (e.state != "held", e.project.key != here)):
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
    is_memory = isinstance(block, MemoryBlock)
    text = screened(text or "", "The new text", LONGEST_MEMORY if is_memory else LONGEST_TEXT)
    changes = {name: value for name, value in changes.items() if value}
    if text and text != block.detail:
        struck = words.stems(block.detail) - words.stems(text)
        quotes = [each for each in block.evidence if not words.stems(each.quote) & struck]
        changes |= {"origin": "person", "detail": text, "cues": [], "evidence": quotes}
        changes |= {"title": title_of(text), "topic": ""} if is_memory else {}
    if changes and is_memory:
        changes["suggested_path"] = ""
    return block.model_copy(update=changes)


def accept(
    workspace: Workspace,
    entry: Entry,
    block: Block,
    keep_both: bool,
    create_folder: bool,
    private: bool,
) -> SaveReport:
    is_reworded = block.detail != entry.block.detail
    if is_reworded and isinstance(block, DecisionBlock) and block.stored_in:
        raise InputError(f"{block.stored_in}: holds this decision already. Reword it there.")
    (rival,) = _rivals(workspace, entry.project, [entry])
    if keep_both and rival and rival == _namesake(workspace, entry):
        raise InputError(f"There can be only one `{block.title}`. Accept this one, or reject it.")
    instead_of = rival.id if rival else ""
    block = block.model_copy(update={"contradicts": "" if keep_both else instead_of})
    approval = Approval(
        create_folder, not keep_both, instead_of, entry.block if is_reworded else None
    )
    saver = Saver(workspace, _checkout(workspace, entry), shares=not private)
    return saver.save([block], no_judge, f"accepted {block.id}", {block.id: approval})
