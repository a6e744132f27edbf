"""Turn one file of the working state into the records that recall returns."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from afterword.pipeline.digests import digest
from afterword.pipeline.markdown import escaping, fields, frontmatter, sections
from afterword.pipeline.search.records import Record
from afterword.pipeline.stores.state import damage, entries, focus, pages, pieces
from afterword.pipeline.stores.state.pages import Page
from afterword.pipeline.stores.state.pieces import Piece
from afterword.pipeline.words import shorten

_LONGEST_TITLE = 100


def records(root: Path, project: str, path: Path, content: bytes) -> list[Record]:
    relative = path.relative_to(root)
    kind = pieces.kind_of(relative)
    if (page := damage.as_page(kind or "context", path, content)) is None:
        raise ValueError("it is not text")
    found = pieces.on_page(page) if kind else []
    taken = {at for piece in found for at in range(piece.start, piece.stop)}
    made = [_of_piece(piece, project) for piece in found if not _is_boilerplate(piece)]
    if kind == "context" and len(relative.parts) == 1:
        made += _of_focus(page, project)
        taken |= focus.own_lines(page)
    return [*made, *_of_sections(page, relative, project, taken, is_known=bool(kind))]


def _is_boilerplate(piece: Piece) -> bool:
    return piece.stop - piece.start <= 3 and piece.text.endswith("**System**: Memory initialized")


def _of_piece(piece: Piece, project: str) -> Record:
    return Record(
        id=piece.id(project),
        kind="state",
        type=piece.type,
        path=piece.page.path,
        title=shorten(piece.title, _LONGEST_TITLE),
        text=piece.text,
        cues=f"{piece.status} {piece.type}".strip(),
        recorded=piece.time,
        name=piece.group if piece.type == "task" else "",
        superseded_by=f"a later {piece.type}" if piece.status == "superseded" else "",
    )


def _of_focus(page: Page, project: str) -> Iterator[Record]:
    if current := focus.read(page):
        yield Record(
            id=digest("state", project, "focus", length=10),
            kind="state",
            type="focus",
            path=page.path,
            title=shorten(current.text, _LONGEST_TITLE),
            text=current.text,
            cues=f"current focus, working on {current.task} {current.file}".strip(),
            recorded=current.time,
        )


def _of_sections(
    page: Page, relative: Path, project: str, taken: set[int], is_known: bool
) -> Iterator[Record]:
    """Whatever text is in no entry, a section at a time."""
    headed = sections.sections(page.lines)
    first = headed[0].start if headed else len(page.lines)
    opening = sections.Section(relative.stem, 1, frontmatter.length(page.lines) - 1, first)
    seen: Counter[str] = Counter()
    for section in [opening, *headed]:
        rest = (page.lines[at] for at in range(section.start + 1, section.stop) if at not in taken)
        lines = [line for line in rest if not pages.RULE.match(line)]
        is_head = is_known and section.level == 1
        said = (line for line in lines if not (is_head and fields.parse(line)))
        if all(map(entries.is_placeholder, said)) or (
            is_known and pages.is_titled(section, "Index")
        ):
            continue
        seen[section.title] += 1
        yield Record(
            id=digest(
                "state", project, relative.as_posix(), section.title, seen[section.title], length=10
            ),
            kind="state",
            type="section",
            path=page.path,
            title=shorten(escaping.unescape(section.title), _LONGEST_TITLE),
            text=escaping.unescape("\n".join(lines)).strip(),
            recorded=entries.time_of(section.title),
        )
