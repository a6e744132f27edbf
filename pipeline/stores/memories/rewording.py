"""Give a stored memory new words, whatever its shape, and keep the rest of its file."""

import re
from typing import TYPE_CHECKING

from afterword.pipeline.blocks.kinds import MemoryBlock
from afterword.pipeline.markdown import escaping, frontmatter, sections
from afterword.pipeline.markdown.blanking import without
from afterword.pipeline.markdown.document import Document
from afterword.pipeline.stores.memories import index_page, revising, summaries
from afterword.pipeline.stores.memories.appending import plain_entry
from afterword.pipeline.stores.memories.parsing import (
    CUES,
    INDEX_LINE,
    NOTE,
    SUMMARY_END,
    SUMMARY_START,
    SUPERSEDED,
    Memory,
    entry_head,
    title_of,
)
from afterword.pipeline.stores.memories.writers import cue_line, derive_cues
from afterword.pipeline.text import words
from afterword.pipeline.text.dates import local_now

if TYPE_CHECKING:
    from afterword.pipeline.markdown.editing import Files
    from afterword.pipeline.stores.memories.store import MemoryStore


def reword(files: "Files", store: "MemoryStore", record: Memory, text: str) -> Memory:
    """Returns it as it now reads. Raises `WriteError`."""
    if record.shape == "entry":  # Or its id would change with its title.
        revising.annotate(files, store, record, id=record.id)
    document, memory = revising.reopened(files, store, record)
    if memory.shape == "file":
        _file(document, memory, text)
    elif memory.shape == "section":
        _section(document, store, memory, text)
    else:
        lines = document.lines[memory.start : memory.stop]
        notes = [found[0].strip() for line in lines for found in NOTE.finditer(line)]
        shaped = _entry if memory.shape == "entry" else _item
        document.replace(memory.start, memory.stop, shaped(lines, memory, text, notes))
    new = revising.read_back(files, store, memory.path, memory.id, text)
    if new.superseded_by != memory.superseded_by:
        revising.supersede(files, store, new, memory.superseded_by)
    summaries.take_out(files, store, memory.id)
    for path in store.index_pages if memory.shape == "file" else ():
        title = new.title if new.title != memory.title else ""
        index_page.renew_line(files.page(path, is_listing=True), memory.path, title, text)
    return revising.read_back(files, store, memory.path, memory.id, text)


def _is_stale(label: str, memory: Memory, text: str) -> bool:
    """Whether a title or a cue says what the new text no longer does."""
    struck = set(words.words(memory.text)) - set(words.words(text)) - words.STOP_WORDS
    return not struck.isdisjoint(words.words(label))


def _file(document: Document, memory: Memory, text: str) -> None:
    title, head = title_of(text), frontmatter.read(document.lines)
    for key in ("name", "title"):
        name = str(head.get(key, ""))
        is_handle = not memory.ours and " " not in name  # Other notes may link to it.
        if name and not is_handle and (memory.ours or _is_stale(name, memory, text)):
            frontmatter.put(document, key, [frontmatter.line(key, title)])
    if "description" in head:
        description = frontmatter.line("description", words.shorten(text, 160))
        frontmatter.put(document, "description", [description])
    top = frontmatter.length(document.lines)
    body = [line for line in document.lines[top:] if line.strip()]
    kept = [line for line in body[:1] if line.startswith("# ")]
    if kept and (memory.ours or _is_stale(kept[0], memory, text)):
        kept = [f"# {escaping.inline(title)}"]
    for cues in [line for line in body[:4] if CUES.match(line)][:1]:
        kept.append(_fresh_cues(title, text) if _is_stale(cues, memory, text) else cues)
    opening = ["", *kept] if kept else []
    document.replace(top, len(document.lines), [*opening, "", *escaping.paragraph(text)])


def _fresh_cues(title: str, text: str) -> str:
    block = MemoryBlock(id="", scope="", type="fact", title=title, detail=text, said_at=local_now())
    return cue_line(derive_cues(block))


def _entry(lines: list[str], memory: Memory, text: str, notes: list[str]) -> list[str]:
    head = entry_head(first := NOTE.sub("", lines[0]))
    assert head
    before, after = first[: head.start("rest")], first[head.end("rest") :]
    if head["lead"].startswith("#"):
        if head["rest"] and _is_stale(head["rest"], memory, text):
            first = before + escaping.inline(title_of(text)) + after
        gap = [line for line in lines[1:2] if not line.strip()]
        return [first, *gap, *escaping.paragraph(text), *notes]
    if before.count("**") == 1:  # The bold part held the title too.
        before = before.rstrip(" —–:|-") + "**"
    opening, *rest = plain_entry(before.rstrip() + " ", "", text)
    indent = "  " * opening.startswith(("- ", "* "))
    return [opening, *(f"{indent}{line}".rstrip() for line in (*rest, *notes))]


def _item(lines: list[str], memory: Memory, text: str, notes: list[str]) -> list[str]:
    (line,), note = lines, " ".join(notes)
    if line.lstrip().startswith("|"):
        bars = [bar.end() for bar in re.finditer(r"(?<!\\)\|", line.rstrip().removesuffix("|"))]
        return [f"{line[: bars[-1]]} {escaping.cell(text)} {note} |"]
    bullet = re.match(r"\s*[-*] +", line)
    return [f"{bullet[0] if bullet else ''}{escaping.paragraph(words.one_line(text))[0]} {note}"]


def _section(document: Document, store: "MemoryStore", memory: Memory, text: str) -> None:
    """Its heading stays, and so do the entries, links and comments that stand in it."""
    lines = document.lines
    inner = [
        m for m in store.parse(memory.path, document.edit().after or b"") if m.shape != "section"
    ]
    others = {at for each in inner for at in range(each.start, each.stop)}
    has_rows = any(lines[at].startswith("|") for at in others if memory.start <= at < memory.stop)
    others |= {each.start for each in sections.sections(lines)}
    shown = without(without("\n".join(lines), SUMMARY_START, SUMMARY_END), "^<!--", "-->").split(
        "\n"
    )
    own = [
        at
        for at in range(memory.start, memory.stop)
        if at not in others
        and shown[at].strip() not in ("", "---")
        and not (INDEX_LINE.match(lines[at]) or SUPERSEDED.fullmatch(lines[at]))
        and not (has_rows and lines[at].startswith("|"))
    ]
    for at in reversed(own[1:]):
        document.cut(at, at + 1)
    if own:
        document.replace(own[0], own[0] + 1, escaping.paragraph(text))
