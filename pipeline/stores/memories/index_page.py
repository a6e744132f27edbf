"""Keep `MEMORY.md`: one line for each memory file, within what an agent will load."""

import os
import re
from functools import lru_cache
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

from afterword.pipeline.markdown import escaping, sections
from afterword.pipeline.markdown.document import Document
from afterword.pipeline.stores.memories.parsing import INDEX_LINE
from afterword.pipeline.text.words import shorten

MOST_LINES = 200
"""Claude Code loads no more of the page than this."""
LONGEST_DESCRIPTION = 110

_OVERFLOW = re.compile(r"<!-- afterword: (\d+) left out -->")


def listed(page: Document) -> dict[int, Path]:
    """The files that the page links to, by line."""
    folder = str(page.path.parent)
    return {at: path for at, line in enumerate(page.lines) if (path := _linked(folder, line))}


@lru_cache(maxsize=4 * MOST_LINES)  # Each new memory reads the whole page several times.
def _linked(folder: str, line: str) -> Path | None:
    link = INDEX_LINE.match(line)
    if not link or not link["target"].lower().endswith(".md"):
        return None
    return Path(os.path.normpath(os.path.join(folder, unquote(link["target"]))))


def add_line(page: Document, file: Path, title: str, description: str, section: str) -> None:
    """List `file` once, in the page's own manner."""
    if file in listed(page).values():
        return
    links = [link for line in page.lines if (link := INDEX_LINE.match(line))]
    by_file_name = links and all(link["label"] == link["target"] for link in links)
    target = Path(os.path.relpath(file, page.path.parent)).as_posix()
    label = target if by_file_name else escaping.label(_as_label(title))
    target = re.sub(r"[ ()]", lambda sign: f"%{ord(sign[0]):02X}", target)
    line = _described(f"- [{label}]({target})", description)
    left_out = _take_notice(page)
    if not page.lines:
        page.append_block(["# Memory index"])
    if links and not any(found.level > 1 for found in sections.sections(page.lines)):
        page.insert(max(listed(page), default=len(page.lines) - 1) + 1, [line])
    else:
        sections.add_to_section(page, section, [line])
    _fit(page, left_out, keep=file)


def renew_line(page: Document, file: Path, title: str, description: str) -> None:
    """In its place. With no title, its label stays."""
    for at in (at for at, path in listed(page).items() if path == file):
        link = INDEX_LINE.match(line := page.lines[at])
        assert link
        is_kept = not title or link["label"] == link["target"]
        label = link["label"] if is_kept else escaping.label(_as_label(title))
        opening = line[: link.start("label")] + label + line[link.end("label") : link.end()]
        page.replace(at, at + 1, [_described(opening, description)])


def remove_line(page: Document, file: Path) -> None:
    for at in sorted((at for at, path in listed(page).items() if path == file), reverse=True):
        page.replace(at, at + 1, [])


def remove_repeats(page: Document) -> None:
    """A merge of two homes can list a file twice."""
    first = {path: at for at, path in reversed(listed(page).items())}
    for at, path in reversed(listed(page).items()):
        if at != first[path] and page.lines[at] == page.lines[first[path]]:
            page.replace(at, at + 1, [])


def is_full(page: Document) -> bool:
    return len(page.lines) >= MOST_LINES - 3 or any(map(_OVERFLOW.search, page.lines))


def _described(link: str, description: str) -> str:
    return f"{link} — {escaping.inline(shorten(description, LONGEST_DESCRIPTION))}"


def _as_label(title: str) -> str:
    """Without what would end a link's text early, or carry it on past its end."""
    title = re.sub(r"\\+(?=[\[\]]|$)", "", title)
    return title.replace("`", "'") if title.count("`") % 2 else title


def _take_notice(page: Document) -> int:
    """Remove the notice of what is left out, and return its number."""
    for at, line in enumerate(page.lines):
        if notice := _OVERFLOW.search(line):
            page.replace(page.text_end(0, at), at + 1, [])
            return int(notice[1])
    return 0


def _fit(page: Document, left_out: int, keep: Path) -> None:
    """Drop our oldest lines, never the person's own, and say how many are not shown."""
    if len(page.lines) <= MOST_LINES and not left_out:
        return
    ours = (at for at, path in listed(page).items() if path != keep and _is_ours(path))
    dropped = list(islice(ours, max(0, len(page.lines) + 2 - MOST_LINES)))
    for at in reversed(dropped):
        page.replace(at, at + 1, [])
    if left_out := left_out + len(dropped):
        notice = (
            f"{left_out} older memories are left out of this page; `afterword recall` finds them."
        )
        page.append_block([f"{notice} <!-- afterword: {left_out} left out -->"])


def _is_ours(path: Path) -> bool:
    return path.is_file() and bool(
        re.search(rb"(?m)^id: .+\r?\n(.*\n){0,3}sources:", _opening(path))
    )


def _opening(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4096)
