"""Read the memories in any Markdown file: a whole file, dated entries, list items or sections."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime
from pathlib import Path
from typing import Any, Literal

from afterword.pipeline.markdown import damage, frontmatter, sections
from afterword.pipeline.markdown.blanking import without
from afterword.pipeline.markdown.escaping import unescape, unescape_label
from afterword.pipeline.markdown.tables import cells
from afterword.pipeline.search.records import Record
from afterword.pipeline.text.bounded import lines_of, load_json
from afterword.pipeline.text.dates import parse_day, parse_time
from afterword.pipeline.text.digests import digest
from afterword.pipeline.text.patterns import lazy
from afterword.pipeline.text.relative_days import last_day
from afterword.pipeline.text.words import shorten

NOTE = lazy(r" ?(?<!\\)<!-- afterword (\{[^<\n]*(?:<(?!!--)[^<\n]*)*\}) -->")
"""The comment in which an entry or a list item carries its id and sources."""
DATE = r"\d{4}[-/.]\d\d?[-/.]\d\d?+(?!\d|\.\d)(?:[ T]\d\d:\d\d(?::\d\d)?Z?)?"
ENTRY_HEAD = lazy(
    rf"(?P<lead>(#{{1,6}} +|[-*] +)?(\*\*)?[\[(]?)(?P<date>{DATE})"
    r"(?P<trail>[\])]?:?(\*\*)?(?: ?[—–:|-](?= ))? *)(?P<rest>.*)"
)
DATED_HEADING = lazy(
    r"(?P<lead>#{2,6} ++)(?P<rest>.+?)(?P<trail>(?<! ) *+[(\[—–-] *+)"
    rf"(?P<date>{DATE})(?P<close>[)\]]?) *$"
)
INDEX_LINE = lazy(
    # Without the atomic group, each backtick or backslash doubles the time that a miss takes.
    r"\s*[-*] +\[(?P<label>(?>(?:[^\]\\`]+|\\.|`[^`]*`|`)*)|[^\]]*)\]\(<?(?P<target>[^)>]+)>?\)"
)
_TITLE_LENGTH = 80
SUMMARIES = "summaries"
SUMMARY_START = "<!-- afterword: generated from the memories; edit those instead -->"
SUMMARY_END = "<!-- afterword: end -->"
PIN = "<!-- afterword: pinned -->"
"""In a section, which has neither front matter nor a comment of its own."""

CUES = lazy(r"(?i)\**recall cues:\**\s*(.*)")
SUPERSEDED = lazy(r"(?im)(?:^[ \t]*| \()Superseded by: (\S+?)\)?[ \t]*$")
_BOLD_TITLE = lazy(r"(?s)\*\*(.+?)\*\* — (.*)")
_OUR_HEAD = lazy(r'---\n(?:(?!---).*\n){0,6}?id: "?(\w+)"?\n(?:(?!---).*\n){0,3}?sources:')

Shape = Literal["file", "entry", "item", "section"]


@dataclass(frozen=True, kw_only=True)
class Memory(Record):
    shape: Shape
    start: int
    stop: int
    """Its lines in the file, counted from 0."""
    description: str = ""
    sources: tuple[dict[str, Any], ...] = ()
    ours: bool = False
    """Whether afterword wrote it, and may therefore add to it unasked."""
    pinned: bool = False
    """Whether the person asked that it always be in the brief."""
    author: str = ""
    """Of a shared one."""
    private: bool = False
    """Whether the person has declined to share it."""
    replaces: tuple[str, ...] = ()
    """Of a shared one: the ids of those that it was written in place of."""
    beside: tuple[str, ...] = ()
    """The ids of what it seems to contradict, and was kept beside."""


def title_of(text: str) -> str:
    """For a memory that has none: its first sentence, cut short."""
    first = re.split(r"\n|(?<=\w\w[.!?]) (?=[A-Z])|(?<=。)", text.strip(), maxsplit=1)[0]
    return shorten(first, _TITLE_LENGTH).rstrip(".。") or shorten(text, _TITLE_LENGTH)


def lone_id(content: bytes) -> str:
    """Of a file that afterword wrote for one memory, and much quicker than parsing it."""
    head = _OUR_HEAD.match(text := content.decode(errors="replace"))
    return head[1] if head and "<!-- afterword" not in text else ""


def successor_of(replaced: str) -> str:
    """The name of a shared memory that replaces this one.

    Two people who replace it at once mark it with the same line, which git merges.
    """
    return f"successor-of-{replaced}"


def conflict_in(content: bytes) -> str:
    """What to say of a merge conflict in a file, if it has one."""
    spans = _conflicts(lines_of(content)) if b"<<<<<<<" in content else []
    return f"line {spans[0][0] + 1} starts a merge conflict" if spans else ""


def parse(path: Path, content: bytes, place: str) -> list[Memory]:
    """`place` names the file the same way on every machine; ids are derived from it.

    What a merge conflict touches is left out. Raises `ValueError` if that leaves nothing.
    """
    lines = without("\n".join(lines_of(content)), SUMMARY_START, SUMMARY_END).split("\n")
    found, spans = _memories(path, lines, place), _conflicts(lines)
    sound = [m for m in found if not any(m.start <= b and a < m.stop for a, b in spans)]
    if found and not sound:
        raise ValueError(conflict_in(content))
    return sound


def _conflicts(lines: list[str]) -> list[tuple[int, int]]:
    return [(first, last) for first, last in damage.conflicts(lines) if last > first]


def _memories(path: Path, lines: list[str], place: str) -> list[Memory]:
    head = frontmatter.read(lines)
    whole = _whole_file(path, lines, head, place)
    is_single = any(head.get(key) for key in ("id", "name", "description"))
    has_parts = any(map(NOTE.search, lines[frontmatter.length(lines) :])) or (
        not head.get("id") and (whole.sensitive or not is_single)
    )
    if _is_table_head(whole.text.split("\n", 2)):
        return []
    if not has_parts:
        return [with_end(whole)] if whole.text or whole.description else []
    seen: Counter[str] = Counter()
    memories = []
    for part in _parts(whole, lines):
        label = part.id or digest(place, part.title, part.recorded, length=10)
        seen[label] += 1
        if seen[label] > 1:  # A heading used twice, or an entry that a merge doubled.
            label = digest(label, seen[label], length=10)
        if part.text:
            memories.append(with_end(replace(part, id=label)))
    return memories


def with_end(memory: Memory) -> Memory:
    """The end that its words give is read from them each time, so that an edit moves it."""
    if memory.valid_until or not memory.recorded:
        return memory
    day = last_day(memory.text, memory.recorded.astimezone().date())
    return replace(memory, valid_until=str(day)) if day else memory


def _whole_file(path: Path, lines: list[str], head: dict[str, Any], place: str) -> Memory:
    def field(*keys: str) -> str:
        return next((head[key] for key in keys if head.get(key) and isinstance(head[key], str)), "")

    body = [
        line for line in lines[frontmatter.length(lines) :] if not INDEX_LINE.match(line) or head
    ]
    first = next((at for at, line in enumerate(body) if line.strip()), 0)
    heading = unescape(body.pop(first)[2:].strip()) if body and body[first].startswith("# ") else ""
    cues = next((found for line in body[first : first + 3] if (found := CUES.match(line))), None)
    if cues:
        body.remove(cues.string)
    name, description = field("name", "title"), field("description")
    sources, is_sensitive = head.get("sources"), frontmatter.is_true(head.get("sensitive"))
    replaced = _names(head.get("replaces")) if field("author") else ()
    found_by = [(heading or name) if is_sensitive else "", description, cues[1] if cues else ""]
    return Memory(
        id=field("id") if "sources" in head else digest(place, length=10),
        kind="memory",
        type=field("category")
        or {"project": "fact"}.get(field("type").lower(), field("type").lower()),
        path=path,
        title=heading or name or path.stem,
        text=unescape("\n".join(body).strip()),
        cues=" ".join(filter(None, [*found_by, *_tags_and_aliases(head)])),
        recorded=parse_time(field("recorded", "date", "created", "updated")),
        name=successor_of(replaced[0]) if replaced else path.stem,
        superseded_by=field("superseded_by").removesuffix(".md"),
        valid_until=field("valid_until"),
        sensitive=is_sensitive,
        shape="file",
        start=0,
        stop=len(lines),
        description=description,
        sources=_sources(sources),
        ours="sources" in head and bool(field("id")),
        pinned=frontmatter.is_true(head.get("pinned")),
        author=shorten(field("author"), _TITLE_LENGTH),
        private=frontmatter.is_true(head.get("private")),
        replaces=replaced,
        beside=_names(head.get("beside")),
    )


def _tags_and_aliases(head: dict[str, Any]) -> Iterator[str]:
    for given in map(head.get, ("aliases", "alias", "tags", "tag", "keywords")):
        listed = given if isinstance(given, list) else [given]
        yield from (each for each in listed if isinstance(each, str))


def _names(value: object) -> tuple[str, ...]:
    listed = value if isinstance(value, list) else [value]
    return tuple(
        name for each in listed if isinstance(each, str) for name in re.findall(r"\w+", each)
    )


def _is_table_head(lines: list[str]) -> bool:
    return len(lines) == 2 and all(line.startswith("|") for line in lines)


def _sources(value: object) -> tuple[dict[str, Any], ...]:
    return tuple(v for v in value if isinstance(v, dict)) if isinstance(value, list) else ()


def entry_spans(lines: list[str]) -> list[tuple[int, int]]:
    """The line ranges of a file's dated entries."""
    start = frontmatter.length(lines)
    fenced = {at for first, stop in sections.spans(lines, "fence") for at in range(first, stop)}
    headings = {section.start: section.level for section in sections.sections(lines)}
    spans: list[tuple[int, int]] = []
    opened = None
    for at in range(start, len(lines) + 1):
        line = lines[at] if at < len(lines) else "---"
        if at in fenced:
            continue
        is_head = bool(entry_head(line))
        if opened is not None:
            if is_head and opened in headings and at not in headings:
                continue  # A date inside an entry that has a heading.
            outranked = headings.get(at, 9) <= headings.get(opened, 8)
            if is_head or outranked or line.rstrip() == "---":
                spans.append((opened, max(n for n in range(opened, at) if lines[n].strip()) + 1))
                opened = None
        if is_head:
            opened = at
    return spans


def entry_head(line: str) -> re.Match[str] | None:
    """The parts of a log entry's first line, whether its date or its title comes first."""
    return ENTRY_HEAD.match(line) or DATED_HEADING.match(line)


def entry_date(line: str) -> datetime | None:
    head = entry_head(line)
    return parse_time(head["date"]) if head else None


def _parts(whole: Memory, lines: list[str]) -> Iterator[Memory]:
    blank = replace(whole, id="", name="", sources=(), ours=False)
    top = frontmatter.length(lines)
    rest = [""] * top + lines[top:]
    for start, stop in entry_spans(lines):
        yield _entry(blank, lines, start, stop)
        rest[start:stop] = [""] * (stop - start)
    for at, line in enumerate(rest):
        if NOTE.search(line):
            yield _item(blank, line, at)
        if (
            NOTE.search(line)
            or "<!-- afterword: " in line
            or INDEX_LINE.match(line)
            or line.rstrip() == "---"
        ):
            rest[at] = ""
    yield from _sections(blank, lines, rest)


def _entry(blank: Memory, lines: list[str], start: int, stop: int) -> Memory:
    head = entry_head(lines[start])
    assert head
    first, body = head["rest"], "\n".join(lines[start + 1 : stop])
    title = first if head["lead"].startswith("#") else ""
    text = body if title and SUPERSEDED.sub("", NOTE.sub("", body)).strip() else f"{first}\n{body}"
    dated = replace(blank, shape="entry", start=start, stop=stop, recorded=parse_time(head["date"]))
    return _annotated(dated, text, title, parse_day(head["date"]))


def _item(blank: Memory, line: str, at: int) -> Memory:
    item = replace(blank, shape="item", start=at, stop=at + 1)
    if line.lstrip().startswith("|"):
        # Our own bars are all escaped, so a backtick in one cell pairs with none in the next.
        row = [
            cell.replace(r"\|", "|")
            for cell in cells(line, len(re.findall(r"(?<!\\)\|", line)) - 1)
        ]
        return _annotated(item, row[-1] if row[1:] else "", row[0] or " ")
    return _annotated(item, re.sub(r"^\s*[-*] +", "", line))


def _annotated(memory: Memory, text: str, title: str = "", visible: date | None = None) -> Memory:
    """Fill in a memory from its text, its `Superseded by` line and its comment."""
    notes = [note_in(found) for found in NOTE.findall(text)]
    note = notes[0] if notes else {}
    text = NOTE.sub("", text)
    successor = SUPERSEDED.search(text)
    text = SUPERSEDED.sub("", text).strip()
    if not title and (titled := _BOLD_TITLE.match(text)):
        title, text = titled.groups()
    text = unescape(text).strip()
    said = parse_time(note.get("recorded"))
    # The visible date wins once a person has changed it.
    day = parse_day(note.get("recorded"))
    same_day = said and (not memory.recorded or memory.shape == "item" or day == visible)
    return replace(
        memory,
        id=str(note.get("id", "")),
        type=str(note.get("category", memory.type)),
        title=unescape_label(NOTE.sub("", title)).strip() or title_of(text),
        text=text,
        cues=memory.cues if memory.sensitive else "",
        recorded=said if same_day else memory.recorded,
        superseded_by=successor[1] if successor else memory.superseded_by,
        sources=tuple(source for each in notes for source in _sources(each.get("sources"))),
        ours=bool(note.get("id")),
        pinned=memory.pinned or any(frontmatter.is_true(each.get("pinned")) for each in notes),
        private=memory.private or frontmatter.is_true(note.get("private")),
        beside=_names(note.get("beside")),
    )


def note_in(text: str) -> dict[str, Any]:
    try:
        return dict(load_json(text))
    except ValueError:
        return {}


def _sections(blank: Memory, lines: list[str], rest: list[str]) -> Iterator[Memory]:
    """What is not an entry or an item, by section. `rest` has those lines blanked."""
    found = sections.sections(lines)
    top = frontmatter.length(lines)
    opening = sections.Section("", 0, top - 1, found[0].start if found else len(lines))
    for section in [opening, *found]:
        body = rest[section.start + 1 : section.stop]
        filled = [line for line in body if line.strip() and not CUES.match(line)]
        if _is_table_head(filled):
            continue  # A table whose rows are all items.
        text = without("\n".join(body), "<!--", "-->")
        successor = SUPERSEDED.search(text)
        title = section.title if section.level > 1 and section.title != blank.title else ""
        yield replace(
            blank,
            title=f"{blank.title}: {title}" if title else blank.title,
            text=unescape(SUPERSEDED.sub("", text).strip()) if filled else "",
            superseded_by=successor[1] if successor else blank.superseded_by,
            shape="section",
            start=max(section.start, top),
            stop=section.stop,
            pinned=blank.pinned or PIN in map(str.strip, lines[section.start + 1 : section.stop]),
        )
