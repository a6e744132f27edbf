"""Edits to a stored memory: another source, a successor, or its removal."""

import json
from collections.abc import Sequence
from dataclasses import replace

from afterword.pipeline.blocks import Block
from afterword.pipeline.journal import Edit, WriteError
from afterword.pipeline.markdown import escaping, frontmatter
from afterword.pipeline.markdown.document import Document
from afterword.pipeline.stores.memories import index_page
from afterword.pipeline.stores.memories.parsing import NOTE, Memory
from afterword.pipeline.stores.memories.store import Store
from afterword.pipeline.stores.memories.writers import sources_of

MOST_SOURCES = 20


def add_source(
    store: Store, memory: Memory, block: Block, pending: Sequence[Edit] = ()
) -> list[Edit]:
    """Add to `pending` that `block` said the same. What afterword did not write is left alone."""
    document, memory = _reopened(store, memory, pending)
    sessions = {source.get("session", "") for source in memory.sources}
    if not memory.ours or block.session_id in sessions or len(memory.sources) >= MOST_SOURCES:
        return list(pending)
    if memory.shape == "file":
        for source in sources_of(block):
            frontmatter.add_to_list(document, "sources", json.dumps(source, ensure_ascii=False))
        return _joined(pending, document)
    for at in range(memory.start, memory.stop):
        if found := NOTE.search(line := document.lines[at]):
            note = json.loads(found[1])
            note["sources"] = [*note.get("sources", []), *sources_of(block)]
            comment = found[0][: found[0].index("<")] + escaping.comment("afterword", note)
            document.replace(at, at + 1, [line.replace(found[0], comment)])
            break
    return _joined(pending, document)


def supersede(store: Store, memory: Memory, successor: str, pending: list[Edit]) -> list[Edit]:
    """Add the marking of `memory` as replaced (S25) to the edits that write its successor."""
    document, memory = _reopened(store, memory, pending)
    if memory.shape == "file":
        frontmatter.put(document, "superseded_by", [frontmatter.line("superseded_by", successor)])
    elif memory.shape == "item":
        line = NOTE.sub(
            lambda note: f" (Superseded by: {successor}){note[0]}", document.lines[memory.start]
        )
        document.replace(memory.start, memory.stop, [line])
    else:
        end = document.text_end(memory.start, memory.stop)
        end -= bool(NOTE.search(document.lines[end - 1])) and end - 1 > memory.start
        document.insert(end, [f"Superseded by: {successor}"])
    return _joined(pending, document)


def remove(store: Store, memory: Memory) -> list[Edit]:
    document, memory = _reopened(store, memory)
    if memory.shape == "file":
        pages = [Document.read(path) for path in store.index_pages if path.is_file()]
        for page in pages:
            index_page.remove_line(page, memory.path)
        return [Edit(memory.path, document.original, None), *(page.edit() for page in pages)]
    start, stop = memory.start, memory.stop
    if memory.shape == "section":
        inner = store.parse(memory.path, document.original or b"")
        kept = {n for m in inner if m.shape != "section" for n in range(m.start, m.stop)}
        document.replace(
            start, stop, [document.lines[n] for n in sorted(kept) if start <= n < stop]
        )
        return [document.edit()]
    rule = document.text_end(0, start) - 1
    is_ruled = rule >= frontmatter.length(document.lines) and document.lines[rule].rstrip() == "---"
    if memory.shape == "entry" and is_ruled:
        start = document.text_end(0, rule)
    document.replace(start, stop, [])
    return [document.edit()]


def _joined(pending: Sequence[Edit], document: Document) -> list[Edit]:
    """One edit for each file."""
    edit = document.edit()
    if all(other.path != edit.path for other in pending):
        return [*pending, edit]
    return [replace(e, after=edit.after) if e.path == edit.path else e for e in pending]


def _reopened(
    store: Store, memory: Memory, pending: Sequence[Edit] = ()
) -> tuple[Document, Memory]:
    """The memory's file as it is once `pending` is made, and the memory's place in it."""
    edit = next((edit for edit in pending if edit.path == memory.path), None)
    document = Document(memory.path, edit.after) if edit else Document.read(memory.path)
    for current in store.parse(memory.path, document.original or b""):
        if current.id == memory.id and current.text == memory.text:
            return document, replace(current, stop=min(current.stop, len(document.lines)))
    raise WriteError(f"{memory.path}: memory {memory.id} was edited meanwhile. Try again.")
