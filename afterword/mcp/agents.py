"""What an agent with no shell may ask for. It speaks for the person only in the person's words."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from afterword.config.errors import InputError
from afterword.graders.choice import grader_for
from afterword.pipeline.blocks.kinds import MemoryBlock, PreferenceBlock, block_id
from afterword.pipeline.extraction import orders
from afterword.pipeline.gate import witness
from afterword.pipeline.gate.candidates import CATEGORIES, Candidate, as_block
from afterword.pipeline.gate.report import SaveReport
from afterword.pipeline.jobs import provenance
from afterword.pipeline.jobs.opening import open_workspace
from afterword.pipeline.jobs.saving import Saver
from afterword.pipeline.search.matching import no_judge, unless_capped
from afterword.pipeline.search.table import all_of, quoted
from afterword.pipeline.stores.memories.parsing import title_of
from afterword.pipeline.text import inputs, words

_KINDS = ("memory", "finding", "episode", "state", "user", "session", *CATEGORIES)


def save(candidates: Sequence[Candidate], project: Path | None) -> SaveReport:
    with open_workspace(project) as workspace:
        blocks = [_titled(as_block(each.model_dump(), "")) for each in candidates]
        turns = witness.said_lately(workspace) if any(map(orders.is_unconfirmed, blocks)) else []
        witnessed = [witness.witnessed(b, turns) if orders.is_unconfirmed(b) else b for b in blocks]
        saver = Saver(workspace, workspace.project, "agent")
        judge = unless_capped(grader_for(workspace, False).judge)
        return saver.save(saver.as_held(witnessed), judge, "saved for an agent")


def hold_preference(
    key: str, value: str, inferred: bool, project: Path | None
) -> SaveReport | None:
    """None if the person has stated it, so that it can be recorded."""
    key, value = inputs.required_line(key, "the key"), inputs.required_line(value, "the value")
    with open_workspace(project) as workspace:
        block = PreferenceBlock(
            id=block_id(key, value),
            scope=workspace.project.name,
            type="context",
            title=key,
            detail=value,
            said_at=datetime.now(UTC),
            origin="agent",
            validated=not inferred,
        )
        if not inferred and not orders.is_unconfirmed(
            witness.witnessed(block, witness.said_lately(workspace))
        ):
            return None
        return Saver(workspace, workspace.project, "agent").save(
            [block], no_judge, "saved for an agent"
        )


def refuse_standing_order(text: str, project: Path | None) -> None:
    """For what the brief repeats word for word, and that has no place to wait for review."""
    if not orders.is_standing_order(text):
        return
    with open_workspace(project) as workspace:
        if not witness.quotes_for(text, witness.said_lately(workspace)):
            raise InputError(
                "This reads as a standing order that the user has not given, so nothing was "
                "written. Describe the work instead, or propose the rule with `remember`."
            )


def refuse_unknown_kind(kind: str, project: Path | None) -> None:
    """A file may give its memory any type, so the index is asked about the less usual ones."""
    if kind in _KINDS:
        return
    with open_workspace(project) as workspace:
        index, shelves = workspace.index, workspace.shelves()
        is_kind = f"(kind = {quoted(kind)} OR `type` = {quoted(kind)})"
        if not any(shelf.listing() for shelf in shelves) or not index.search(
            shelves, lambda _, within: index.table.where(all_of(within, is_kind), limit=1)
        ):
            raise InputError(
                f"Nothing here has the kind `{inputs.quoted(kind, 60)}`. Leave `kind` out, or use "
                f"one of: {', '.join(_KINDS)}."
            )


def why(id: str, project: Path | None) -> provenance.Provenance:
    with open_workspace(project) as workspace:
        return provenance.why(workspace, id, only_here=True)


def _titled(block: MemoryBlock) -> MemoryBlock:
    if words.adds_little(block.title, block.detail):
        return block
    return block.model_copy(update={"title": title_of(block.detail)})
