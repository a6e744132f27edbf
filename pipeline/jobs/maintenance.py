"""Tidy a store: renew its index and summary pages, and point out what needs a person."""

import re
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Literal

from afterword.config.errors import InputError
from afterword.pipeline.blocks.kinds import Value, block_id
from afterword.pipeline.extraction.judge import passing_kind
from afterword.pipeline.gate.planning import remembering
from afterword.pipeline.jobs.lookup import require, shared_twins
from afterword.pipeline.markdown.editing import Files
from afterword.pipeline.search.matching import Judge, no_judge, relate
from afterword.pipeline.search.records import Shelf
from afterword.pipeline.search.table import one_of
from afterword.pipeline.stores.memories import index_page, summaries
from afterword.pipeline.stores.memories.parsing import SUMMARIES, Memory
from afterword.pipeline.stores.memories.store import MemoryStore, is_shared
from afterword.pipeline.text.dates import modified_at
from afterword.pipeline.workspace import Workspace

_WORTH_COMPARING = 0.7
_MOST_JUDGED = 20
_ROWS_AT_ONCE = 512
_REPOSITORY_PATH = re.compile(r"(?<![\w/.:~@-])((?:\.?[\w-]+/)+[\w.-]*\w\.[A-Za-z]{1,5})\b(?!/)")


class Suggestion(Value):
    kind: Literal["merge", "supersede", "missing-file", "passing"]
    id: str
    text: str
    other: str
    """The id of the memory that would replace it, the file that is gone, or what it seems to be."""
    other_text: str = ""
    command: str
    """What carries it out."""


def tidy(
    workspace: Workspace, store: MemoryStore, judge: Judge
) -> tuple[list[Suggestion], list[Path], str | None]:
    """The suggestions, the pages that were renewed, and the batch that undoes the renewal."""
    project, reason = workspace.project, "renewed index and summary pages"
    visibility = workspace.visibility(project)
    with workspace.journal.batch(project.key, reason, store.root) as batch:
        memories = [each for each in store.memories() if not visibility.is_forgotten(each)]
        contained = [memory for memory in memories if visibility.is_sensitive(memory)]
        live = [m for m in memories if not (m.superseded_by or visibility.is_sensitive(m))]
        files = workspace.files()
        if not store.is_shared:  # Every clone would change the same pages.
            hidden = {m.path for m in contained if m.sensitive or m.shape == "file"}
            _renew_index(files, store, live, hidden)
            if store.root.is_relative_to(workspace.home) or (store.root / SUMMARIES).is_dir():
                summaries.renew(files, store, live)
        edits = [edit for edit in files.edits() if edit.before != edit.after]
        batch.apply(edits, reason)
    suggestions = list(_overlaps(workspace, store, live, judge))
    suggestions += _passing(live)
    if store.project and workspace.project.root.is_dir():
        suggestions += _missing_files(live, workspace.project.root)
    return suggestions, [edit.path for edit in edits], batch.id if batch.used else None


def supersede(workspace: Workspace, old: str, new: str) -> str:
    """Mark one stored record as replaced by another. Returns the batch's id."""
    store, owner, replaced = require(workspace, old)
    kept_in, _, successor = require(workspace, new)
    if is_shared(store) and not is_shared(kept_in):
        raise InputError(f"{old} is shared and {new} is not. Run `afterword move {new} --shared`.")
    if replaced.id == successor.id or successor.superseded_by:
        raise InputError(f"{new} cannot replace {old}. Name a different memory that is current.")
    note, here = f"superseded {replaced.id} by {successor.id}", workspace.project.key
    with workspace.journal.batch(owner or here, note, replaced.path.parent, here) as batch:
        files = workspace.files(replaced.path.parent)
        is_by_name = replaced.kind == successor.kind == "memory" and not is_shared(kept_in)
        name = successor.name if is_by_name else ""
        if not store.supersede(files, replaced, name or successor.id):
            raise InputError(f"{old} is of a kind that nothing replaces. Use `afterword forget`.")
        for twin in shared_twins(workspace, workspace.project, store, replaced):
            if twin.record.id != successor.id:
                twin.store.supersede(files, twin.record, successor.id)
        backlog = workspace.backlog
        moves = backlog.passed_on(replaced.id, successor.id, but=successor.id)
        batch.apply(files.edits(), note, [replaced.id, successor.id], backlog.planned(moves))
    return batch.id


def _renew_index(
    files: Files, store: MemoryStore, memories: Sequence[Memory], contained: Collection[Path]
) -> None:
    pages = [files.page(path, is_listing=True) for path in store.index_pages]
    for page in pages:
        for path in set(index_page.listed(page).values()):
            if path in contained or (path.is_relative_to(store.root) and not path.exists()):
                index_page.remove_line(page, path)
        index_page.remove_repeats(page)
    listed = {path for page in pages for path in index_page.listed(page).values()}
    for memory in memories:
        is_missing = memory.shape == "file" and memory.path not in listed
        if is_missing and not index_page.is_full(pages[0]):
            section = (
                "Global"
                if not store.project
                else {"fact": "project"}.get(memory.type, memory.type or "project").capitalize()
            )
            index_page.add_line(
                pages[0], memory.path, memory.title, memory.description or memory.text, section
            )


def _overlaps(
    workspace: Workspace, store: MemoryStore, memories: Sequence[Memory], judge: Judge
) -> Iterator[Suggestion]:
    by_id = {memory.id: memory for memory in memories if memory.shape != "section"}
    ignored = workspace.ignored(workspace.project)
    for rank, (similarity, *ids) in enumerate(_close_pairs(workspace, store.shelf, set(by_id))):
        older, newer = sorted((by_id[name] for name in ids), key=_age)
        asked = remembering(workspace.db, judge if rank < _MOST_JUDGED else no_judge, (), ignored)
        relation = relate(newer.text, older.text, similarity, asked)
        if relation != "different" or similarity >= 0.92:
            yield Suggestion(
                kind="supersede" if relation == "conflict" else "merge",
                id=older.id,
                text=older.text,
                other=newer.id,
                other_text=newer.text,
                command=f"afterword supersede {older.id} --by {newer.id}",
            )


def _age(memory: Memory) -> datetime:
    return memory.recorded or modified_at(memory.path)


def _close_pairs(workspace: Workspace, shelf: Shelf, ids: set[str]) -> list[tuple[float, str, str]]:
    """Each memory with its nearest, closest pairs first."""
    import numpy as np

    index = workspace.index
    rows = index.search(
        [shelf],
        lambda numbered, _: index.table.where(
            f"part = 0 AND {one_of('shelf', numbered)}", ["id", "text", "vector"]
        ),
    )
    rows = [
        row
        for row in rows
        if row["id"] in ids and index.embedder and index.embedder.can_read(row["text"])
    ]
    pairs: dict[tuple[str, ...], float] = {}
    vectors = np.array([row["vector"] for row in rows])
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        alike = vectors[start : start + _ROWS_AT_ONCE] @ vectors.T
        for at, others in enumerate(alike, start):
            others[at] = 0
            if others.max() >= _WORTH_COMPARING:
                pairs[tuple(sorted((rows[at]["id"], rows[others.argmax()]["id"])))] = float(
                    others.max()
                )
    return sorted(
        ((similarity, one, other) for (one, other), similarity in pairs.items()), reverse=True
    )


def _passing(memories: Sequence[Memory]) -> Iterator[Suggestion]:
    """Those that a grader stored with no judge, and that nobody has vouched for since."""
    for memory in memories:
        source = memory.sources[0] if len(memory.sources) == 1 else {}
        is_unjudged = source.get("by") == "grader" and not source.get("judged")
        is_unedited = memory.id == block_id(str(source.get("session")), memory.text)
        if (
            is_unjudged
            and is_unedited
            and not memory.pinned
            and (kind := passing_kind(memory.text))
        ):
            yield Suggestion(
                kind="passing",
                id=memory.id,
                text=memory.text,
                other=kind,
                command=f"afterword forget {memory.id} --keep-said",
            )


def _missing_files(memories: Sequence[Memory], root: Path) -> Iterator[Suggestion]:
    for memory in memories:
        for name in dict.fromkeys(_REPOSITORY_PATH.findall(memory.text)):
            if not (root / name).exists() and not any(root.glob(f"*/{name}")):
                yield Suggestion(
                    kind="missing-file",
                    id=memory.id,
                    text=memory.text,
                    other=name,
                    command=f"afterword forget {memory.id}",
                )
