"""Changes to a stored memory: its sources, its pin, a successor, or its removal."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from afterword.pipeline.markdown import escaping, frontmatter, sections
from afterword.pipeline.markdown.document import Document
from afterword.pipeline.search.records import Record
from afterword.pipeline.storage.files import WriteError
from afterword.pipeline.stores.memories import index_page, summaries
from afterword.pipeline.stores.memories.parsing import NOTE, PIN, SUPERSEDED, Memory, note_in
from afterword.pipeline.text.words import one_line

if TYPE_CHECKING:
    from afterword.pipeline.markdown.editing import Files
    from afterword.pipeline.stores.memories.store import MemoryStore

MOST_SOURCES = 20


def add_sources(
    files: "Files", store: "MemoryStore", record: Record, sources: Sequence[dict[str, Any]]
) -> None:
    """One for each session. What is shared, or was not written by afterword, is left alone."""
    document, memory = reopened(files, store, record)
    sessions = {source.get("session", "") for source in memory.sources}
    new = {s.get("session", ""): s for s in sources if s.get("session", "") not in sessions}
    added = list(new.values())[: max(0, MOST_SOURCES - len(memory.sources))]
    if store.is_shared or not memory.ours or not added:
        return
    if memory.shape == "file":
        for source in added:
            frontmatter.add_to_list(document, "sources", json.dumps(source, ensure_ascii=False))
    else:
        annotate(files, store, memory, sources=[*memory.sources, *added])


def annotate(files: "Files", store: "MemoryStore", record: Record, **values: Any) -> None:
    """Set keys of a file's front matter, or of an entry's comment. A false value is taken out."""
    document, memory = reopened(files, store, record)
    if memory.shape == "file":
        for key, value in values.items():
            frontmatter.put(document, key, _as_front_matter(key, value))
        return
    noted = [at for at in range(memory.start, memory.stop) if NOTE.search(document.lines[at])]
    if not noted:
        indent = "  " * document.lines[memory.start].startswith(("- ", "* "))
        document.insert(memory.stop, [indent + escaping.comment("afterword", {"id": memory.id})])
    for number, at in enumerate(noted or [memory.stop]):  # A merge can leave two.
        found = NOTE.search(line := document.lines[at])
        assert found
        note = note_in(found[1]) | (dict.fromkeys(values) if number else values)
        note = {key: value for key, value in note.items() if value or key not in values}
        comment = found[0][: found[0].index("<")] + escaping.comment("afterword", note)
        document.replace(at, at + 1, [line.replace(found[0], comment)])


def keep_beside(files: "Files", store: "MemoryStore", record: Record, ids: Sequence[str]) -> None:
    """Note that a person has seen what it seems to contradict, so that nobody is asked again."""
    if (memory := reopened(files, store, record)[1]).shape == "section":
        raise WriteError(f"{record.path}: a section can keep no such note. Reword it by hand.")
    annotate(files, store, memory, beside=[*dict.fromkeys([*memory.beside, *ids])])


def pin(files: "Files", store: "MemoryStore", record: Record, pinned: bool) -> None:
    document, memory = reopened(files, store, record)
    if memory.shape != "section":
        annotate(files, store, memory, pinned=pinned)
    elif pinned:
        is_headed = any(each.start == memory.start for each in sections.sections(document.lines))
        document.insert(memory.start + is_headed, [PIN])
    else:
        for at in reversed(range(memory.start, memory.stop)):
            if document.lines[at].strip() == PIN:
                document.replace(at, at + 1, [])


def supersede(files: "Files", store: "MemoryStore", record: Record, successor: str) -> None:
    """Without a successor, the mark is taken off."""
    document, memory = reopened(files, store, record)
    if memory.shape == "file":
        line = frontmatter.line("superseded_by", successor)
        frontmatter.put(document, "superseded_by", [line] if successor else [])
        return
    lines = []
    for line in document.lines[memory.start : memory.stop]:
        cut = note.start() if (note := NOTE.search(line)) else len(line)
        text = SUPERSEDED.sub("", line[:cut])
        if successor and memory.shape == "item":
            text += f" (Superseded by: {successor})"
        if text + line[cut:] or not line:
            lines.append(text + line[cut:])
    if lines != document.lines[memory.start : memory.stop]:
        document.replace(memory.start, memory.stop, lines)
    if successor and memory.shape != "item":
        end = document.text_end(memory.start, memory.start + len(lines))
        end -= bool(NOTE.search(document.lines[end - 1])) and end - 1 > memory.start
        document.insert(end, [f"Superseded by: {successor}"])


def remove(files: "Files", store: "MemoryStore", record: Record) -> None:
    document, memory = reopened(files, store, record)
    summaries.take_out(files, store, memory.id)
    start, stop = memory.start, memory.stop
    if memory.shape == "file":
        files.put(memory.path, None)
        for path in store.index_pages:
            index_page.remove_line(files.page(path, is_listing=True), memory.path)
    elif memory.shape == "section":
        inner = store.parse(memory.path, document.edit().after or b"")
        kept = {n for m in inner if m.shape != "section" for n in range(m.start, m.stop)}
        document.replace(
            start, stop, [document.lines[n] for n in sorted(kept) if start <= n < stop]
        )
    else:
        rule = document.text_end(0, start) - 1
        top = frontmatter.length(document.lines)
        is_ruled = (
            memory.shape == "entry" and rule >= top and document.lines[rule].rstrip() == "---"
        )
        document.replace(document.text_end(0, rule) if is_ruled else start, stop, [])


def reopened(files: "Files", store: "MemoryStore", record: Record) -> tuple[Document, Memory]:
    """The memory's file with the changes so far, and the memory's place in it."""
    document = files.page(record.path)
    for current in store.parse(record.path, document.edit().after or b""):
        if current.id == record.id and current.text == record.text:
            return document, replace(current, stop=min(current.stop, len(document.lines)))
    raise WriteError(f"{record.path}: memory {record.id} was edited meanwhile. Try again.")


def read_back(files: "Files", store: "MemoryStore", path: Path, name: str, text: str) -> Memory:
    """The memory with the changes so far. Raises `WriteError` unless it has this id and text."""
    found = [m for m in store.parse(path, files.page(path).edit().after or b"") if m.id == name]
    if len(found) != 1 or one_line(text) not in one_line(found[0].text):
        raise WriteError(
            f"{path}: memory {name} would not read back, so nothing was changed. Edit it by hand."
        )
    return found[0]


def _as_front_matter(key: str, value: Any) -> list[str]:
    if not value:
        return ["sources: []"] if key == "sources" else []  # It vouches for the id.
    if not isinstance(value, list):
        return [f"{key}: {json.dumps(value, ensure_ascii=False)}"]
    return [f"{key}:", *(f"  - {json.dumps(each, ensure_ascii=False)}" for each in value)]
