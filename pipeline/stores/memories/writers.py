"""Turn a routed block into edits: a new file, an appended entry or an update."""

import json
import re
from itertools import islice
from pathlib import Path

from afterword.pipeline.blocks.kinds import GLOBAL, Block, MemoryBlock
from afterword.pipeline.markdown import escaping, frontmatter, sections
from afterword.pipeline.markdown.document import Document
from afterword.pipeline.markdown.editing import Files
from afterword.pipeline.markdown.tables import cells
from afterword.pipeline.storage.files import WriteError, unused_name
from afterword.pipeline.stores.memories import index_page, shared
from afterword.pipeline.stores.memories.appending import append_entry, last_entries
from afterword.pipeline.stores.memories.parsing import ENTRY_HEAD
from afterword.pipeline.stores.memories.routing import Route
from afterword.pipeline.text import words
from afterword.pipeline.text.dates import timestamp
from afterword.pipeline.transcripts.commits import hash_in

_FILE_TYPES = ("project", "reference", "feedback", "user")
_INVENTORY_HEAD = [
    "---",
    "name: Capabilities",
    "description: Tools, APIs and services that are connected, and the rules for using them",
    "type: reference",
    "---",
    "",
    "# Capabilities",
]


def write(files: Files, block: MemoryBlock, route: Route) -> Path:
    """Add the changes that store `block`, and check them. Raises `WriteError`."""
    path = target_of(route)
    document = files.page(path)
    if route.action == "NEW":
        document.insert(0, _memory_file(block, route))
    elif block.replaces and route.action == "UPDATE":
        _replace_passage(document, block)
    elif route.action == "APPEND":
        _append(document, block, route)
    elif block.type == "capability":
        _put_row(document, block, route)
    else:
        _add_item(document, block, route)
    _check(document, block, route)
    is_memory_file = document.original is None and frontmatter.length(document.lines)
    if route.store.is_shared:
        shared.sign(document, "agent" if block.origin == "agent" else "person")
    elif is_memory_file and not route.sensitive:
        _list_in_index(files, document, route)
    return path


def target_of(route: Route) -> Path:
    """A new memory never overwrites a file, nor follows a link."""
    is_new = route.action == "NEW"
    return unused_name(route.path, "{0.stem}_{1}{0.suffix}") if is_new else route.path


def replaces_text(block: MemoryBlock, route: Route) -> bool:
    if route.action != "UPDATE":
        return False
    return bool(block.replaces) or _row_named(Document.read(route.path), block.title) is not None


def sources_of(block: Block) -> list[dict[str, object]]:
    """One source for each session, which keeps the front matter short."""
    source: dict[str, object] = {"session": block.session_id} if block.session_id else {}
    if commit := hash_in(block.transcript):
        source["commit"] = commit
    source |= {"by": block.origin, "at": timestamp(block.said_at)}
    if isinstance(block, MemoryBlock) and block.judged:
        source["judged"] = True
    if block.evidence:
        source["evidence"] = [quote.model_dump(exclude_none=True) for quote in block.evidence]
    return [source]


def derive_cues(block: MemoryBlock) -> list[str]:
    """Two or three phrasings for a block that came without any."""
    detail = [
        w for w in re.findall(r"[^\s,;`\"()]+", block.detail.lower()) if w not in words.STOP_WORDS
    ]
    detail = [word.strip(".:!?") for word in detail]
    phrasings = [block.title.lower().rstrip(".…"), " ".join(detail[:4]), " ".join(detail[4:][-4:])]
    return [words.shorten(cue, 80) for cue in dict.fromkeys(phrasings) if cue]


def cue_line(cues: list[str]) -> str:
    quoted = ('"' + escaping.inline(cue).replace('"', "'") + '"' for cue in cues)
    return f"Recall cues: {', '.join(quoted)}"


def _note(block: MemoryBlock) -> str:
    values: dict[str, object] = {"id": block.id, "category": block.type}
    said = block.said_at.astimezone().isoformat(timespec="seconds")  # Its day is the visible one.
    values |= {"recorded": said, "sources": sources_of(block)}
    return escaping.comment("afterword", values)


def _own_title(block: MemoryBlock) -> str:
    """The title, unless it is only the detail's opening words or cannot stand in bold."""
    opening = block.title.rstrip(".…").casefold()
    is_markup = "**" in block.title or ENTRY_HEAD.match(block.title)
    is_opening = words.one_line(block.detail).casefold().startswith(opening)
    return "" if is_markup or is_opening else block.title


def _memory_file(block: MemoryBlock, route: Route) -> list[str]:
    prefix = route.path.name.partition("_")[0]
    default = "reference" if block.type == "reference" else "project"
    file_type = prefix if prefix in _FILE_TYPES else default
    is_agents = block.origin == "agent" and not route.store.is_shared
    cues = block.cues or ([] if is_agents else derive_cues(block))
    if not cues and is_agents and file_type in ("project", "reference"):
        raise WriteError("a project or reference memory needs recall cues. Add `cues` to it.")
    nested = not route.store.is_shared and _nests_metadata(route.path.parent)
    return [
        "---",
        frontmatter.line("name", words.one_line(block.title)),
        frontmatter.line("description", words.shorten(block.detail, 160)),
        *(["metadata:", f"  type: {file_type}"] if nested else [f"type: {file_type}"]),
        frontmatter.line("id", block.id),
        *([f"category: {block.type}"] if block.type not in ("fact", "reference") else []),
        f"recorded: {timestamp(block.said_at)}",
        "sources:",
        *(f"  - {json.dumps(source, ensure_ascii=False)}" for source in sources_of(block)),
        "---",
        "",
        f"# {escaping.inline(block.title)}",
        *([cue_line(cues)] if cues else []),
        "",
        *escaping.paragraph(block.detail),
    ]


def _nests_metadata(folder: Path) -> bool:
    """Whether the folder's memories keep `type` under `metadata:`, as newer agents write it."""
    heads = []
    for path in islice(folder.glob("*_*.md"), 12):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                heads.append(file.read(1000))
    return 2 * sum(b"\nmetadata:" in head for head in heads) > len(heads)


def _append(document: Document, block: MemoryBlock, route: Route) -> None:
    if not document.lines:
        if route.sensitive and not route.sensitive.may_create and document.original is None:
            raise WriteError(f"{document.path}: does not exist. Create it, or set `may_create`.")
        plural = {"decision": "Decisions", "correction": "Lessons", "playbook": "Playbook"}
        title = "" if route.sensitive else plural.get(block.type, "")
        document.append_block([f"# {title or escaping.inline(document.path.stem)}"])
    if route.sensitive:
        frontmatter.put(document, "sensitive", ["sensitive: true"])
        frontmatter.put(
            document, "surfacing", [frontmatter.line("surfacing", route.sensitive.surfacing)]
        )
    entry = _own_title(block), block.detail, _note(block)
    append_entry(document, block.said_at.astimezone(), *entry, route.grows_at_top)


def _replace_passage(document: Document, block: MemoryBlock) -> None:
    text, old = "\n".join(document.lines), block.replaces.replace("\r\n", "\n")
    if (found := text.count(old)) != 1:
        raise WriteError(
            f"{document.path}: the text to replace occurs {found} times. Quote it exactly, once."
        )
    before, _, after = text.partition(old)
    start = before.count("\n")
    opening, closing = before.rpartition("\n")[2], after.partition("\n")[0]
    if not opening and old.startswith("|") and not closing.strip():
        new = block.detail if block.detail.startswith("|") else _row(block, len(cells(old)))
    elif opening.startswith("|"):
        new = escaping.cell(block.detail)
    else:
        new = "\n".join(escaping.paragraph(block.detail))
    document.replace(start, start + old.count("\n") + 1, (opening + new + closing).split("\n"))


def _add_item(document: Document, block: MemoryBlock, route: Route) -> None:
    if not document.lines:
        document.append_block([f"# {escaping.inline(route.scope)}"])
    section = escaping.inline(route.section) or "Notes"
    if len(sections.find(document.lines, section)) > 1:
        raise WriteError(f"{document.path}: has several sections named {section}. Rename one.")
    title = f"**{escaping.label(block.title)}** — " if _own_title(block) else ""
    text = escaping.paragraph(words.one_line(block.detail))[0]
    sections.add_to_section(document, section, [f"- {title}{text} {_note(block)}"])


def _put_row(document: Document, block: MemoryBlock, route: Route) -> None:
    if not document.lines:
        document.insert(0, _INVENTORY_HEAD)
    tables = sections.spans(document.lines, "table_open")
    if named := sections.find(document.lines, route.section):
        tables = [span for span in tables if named[0].start <= span[0] < named[0].stop] or tables
    if not tables:
        document.append_block(["| Capability | Kind | Notes |", "|---|---|---|"])
        tables = [(len(document.lines) - 2, len(document.lines))]
    start, stop = tables[0]
    if (at := _row_named(document, block.title)) is not None:
        document.replace(at, at + 1, [_row(block, len(cells(document.lines[at])))])
    else:
        document.insert(stop, [_row(block, len(cells(document.lines[start])))])


def _row(block: MemoryBlock, columns: int) -> str:
    kind = re.search(
        r"(?i)\b(MCP|API|CLI|service|library|command)\b", f"{block.title} {block.detail}"
    )
    middle = [kind[1] if kind else "tool", *["—"] * columns][: max(0, columns - 2)]
    row = [escaping.cell(block.title), *middle, f"{escaping.cell(block.detail)} {_note(block)}"]
    return f"| {' | '.join(row)} |"


def _row_named(document: Document, title: str) -> int | None:
    key = escaping.cell(title).casefold()
    rows = [at for a, b in sections.spans(document.lines, "table_open") for at in range(a + 2, b)]
    found = [at for at in rows if cells(document.lines[at])[0].casefold() == key]
    if len(found) > 1:
        raise WriteError(f"{document.path}: has several rows for {title}. Merge them first.")
    return found[0] if found else None


def _check(document: Document, block: MemoryBlock, route: Route) -> None:
    """The memory must read back once, with its whole text and its marker."""
    if block.replaces and route.action == "UPDATE" and any(map(str.strip, document.lines)):
        return
    lines = last_entries(document.lines) if route.action == "APPEND" else document.lines
    if not any(block.id in line for line in lines):  # The log grows at its top.
        lines = document.lines
    content = "\n".join(lines).encode(errors="replace")
    found = [m for m in route.store.parse(document.path, content) if m.id == block.id]
    if (
        len(found) != 1
        or (route.sensitive and not found[0].sensitive)
        or found[0].superseded_by
        or not words.one_line(found[0].text).endswith(words.one_line(block.detail))
    ):
        raise WriteError(
            f"{document.path}: the memory would not read back from it. "
            "Look for an unclosed code fence or broken front matter there."
        )


def _list_in_index(files: Files, document: Document, route: Route) -> None:
    head = frontmatter.read(document.lines)
    page = files.page(route.store.index_page(route.scope), is_listing=True)
    section = "Global" if route.scope == GLOBAL else head["type"].capitalize()
    index_page.add_line(page, document.path, head["name"], head["description"], section)
    if list(index_page.listed(page).values()).count(document.path) != 1:
        raise WriteError(f"{page.path}: the memory's line would not read back. Check the page.")
