"""An episode's text and file name: write them, read them, and say what is left to fill in."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path

from afterword.config.errors import InputError
from afterword.pipeline.markdown import escaping, sections
from afterword.pipeline.text.dates import parse_day
from afterword.pipeline.text.decoding import BYTE_ORDER_MARK, encoding_of, unix_lines, well_formed
from afterword.pipeline.text.inputs import screened

PROSE = ("Context", "Goal", "Why", "Outcome", "Current State")
SECTIONS = (
    *PROSE,
    *("Important Findings", "Decisions", "Failed Approaches", "Validation"),
    *("Open Questions", "Next Steps", "Relevant Files"),
)
LARGEST = 262_144
LONGEST_LINE = 512

_LONGEST_NAME = 240
_NAME_BYTES = 248
"""File systems allow 255, and the draft that is renamed into place needs seven more."""
# Only a fence at the margin is sure to hold its lines: one in a list ends where the list does.
_CLOSED_FENCE = re.compile(r"(?m)^```[\w+#.-]*\n(?:(?![^\S\n]*```).*\n)*+```$")
_SCAFFOLD = re.compile(rf"(?im)^(# .*|date:.*|feature:.*|##+ +(?:{'|'.join(SECTIONS)}) *|- *)$")


class EpisodeError(InputError):
    """An episode or a query is beyond the format's limits."""


class EncodingError(InputError):
    """An episode's bytes are not text."""


@dataclass(frozen=True)
class Page:
    title: str
    feature: str | None
    body: str
    """The whole file."""
    recorded: datetime | None
    """From the file's name, or else its `Date:` line."""


def render(title: str, feature: str | None, day: date, texts: Mapping[str, str]) -> str:
    """An episode with all twelve sections. `texts` names them as in `next_steps` or `Next Steps`.

    Raises `InputError` for a credential, an unknown section or text beyond a limit.
    """
    heading, given = _line(title, "title"), {_section(name): text for name, text in texts.items()}
    if not heading:
        raise EpisodeError("episode title is empty. Say in a few words what the work was.")
    lines = [f"# {heading}", "", f"Date: {day}", f"Feature: {_line(feature or '', 'feature')}"]
    for name in SECTIONS:
        check_size(len(text := given.get(name, "")))
        lines += ["", f"## {name}"]
        if text := screened(text, f"the section {name}"):
            lines += ["", *_escaped(text)]
        elif name not in PROSE:
            lines += ["", "-"]
    return "\n".join(lines) + "\n"


def file_name(title: str, now: datetime) -> str:
    slug = re.sub(r"[\W_]+", "-", title.lower()).strip("-") or "memory"
    name = f"{now.astimezone(UTC):%Y%m%d%H%M%S}-{slug}.md"
    if len(name) > _LONGEST_NAME:
        raise EpisodeError(
            f"episode filename exceeds {_LONGEST_NAME} characters. Shorten the title."
        )
    if len(name.encode()) > _NAME_BYTES:
        raise EpisodeError(f"episode filename exceeds {_NAME_BYTES} bytes. Shorten the title.")
    return name


def parse(path: Path, content: bytes) -> Page:
    check_size(len(content), path)
    body = _text(path, content)
    title = escaping.unescape(_rest_of(r"#[ \t\xa0]", body)) or well_formed(path.stem)
    feature = escaping.unescape(_rest_of(r"(?i:feature):", body))
    _check_length(title, "title", path)
    _check_length(feature, "feature", path)
    return Page(title, feature or None, body, _recorded(path.name, body))


def section_texts(body: str) -> dict[str, str]:
    """The text of those of the twelve sections that are present. A lone `-` reads as empty."""
    lines = body.split("\n")
    names = {name.casefold(): name for name in SECTIONS}
    plain = set(sections.outside_fences(lines, 0, len(lines)))
    found: dict[str, str] = {}
    for section in sections.outline(lines):
        if section.level > 1 and (name := names.get(section.title.strip(" *:").casefold())):
            text = "\n".join(
                escaping.unescape(lines[at]) if at in plain else lines[at]
                for at in range(section.start + 1, section.stop)
            ).strip()
            found[name] = found.get(name) or ("" if text == "-" else text)
    return found


def without_scaffold(body: str) -> tuple[str, str]:
    """What an episode says, and apart from it the lines that would make all episodes look alike."""
    parts = _SCAFFOLD.split(body)
    prose = re.sub(r"\n{3,}", "\n\n", "".join(parts[::2])).strip()
    return escaping.unescape(prose), "\n".join(parts[1::2])


def gaps(body: str) -> tuple[list[str], list[str]]:
    """The sections that are missing, and those that are empty."""
    texts = section_texts(body)
    return [s for s in SECTIONS if s not in texts], [s for s in SECTIONS if texts.get(s) == ""]


def _section(name: str) -> str:
    if (known := re.sub(r"[\s_-]+", " ", name).strip().title()) not in SECTIONS:
        raise EpisodeError(
            f"an episode has no section `{screened(name, 'a section name')}`. "
            f"Choose from {', '.join(SECTIONS)}."
        )
    return known


def _line(text: str, what: str) -> str:
    _check_length(text, what)
    if len(text.strip().splitlines()) > 1:
        raise EpisodeError(f"episode {what} must be a single line. Put the rest in a section.")
    return escaping.inline(screened(text, f"the {what}"))


def _escaped(text: str) -> list[str]:
    """Text that can forge no heading. Fenced code, the usual way to quote evidence, is kept."""
    raw, lines = text.split("\n"), escaping.paragraph(text)
    start = position = 0
    for fence in _CLOSED_FENCE.finditer(text):
        start += text.count("\n", position, position := fence.start())
        stop = start + fence[0].count("\n") + 1
        lines[start:stop] = raw[start:stop]
    return lines


def _text(path: Path, content: bytes) -> str:
    encoding = encoding_of(content)
    with suppress(UnicodeDecodeError):
        text = unix_lines(content.decode(encoding).removeprefix(BYTE_ORDER_MARK))
        # Nearly any bytes decode as UTF-16, so that is believed only if lines come out.
        if encoding == "utf-8" or (encoding.startswith("utf") and "\n" in text):
            return text
    raise EncodingError(f"episode file is not valid UTF-8: {path}. Save it as UTF-8.")


def _rest_of(opening: str, body: str) -> str:
    found = re.search(rf"(?m)^{opening}(.*)", body)
    return well_formed(found[1]).strip() if found else ""


def _recorded(name: str, body: str) -> datetime | None:
    if stamp := re.match(r"([0-9]{8})([0-9]{6})(?![0-9])", name):
        try:
            return datetime.fromisoformat(f"{stamp[1]}T{stamp[2]}Z")
        except ValueError:
            pass  # Fourteen digits that are not a time.
    day = parse_day(_rest_of(r"(?i:date):", body)) or parse_day(name[:10])
    return datetime(day.year, day.month, day.day, tzinfo=UTC) if day else None


def check_size(size: int, path: Path | None = None) -> None:
    if size > LARGEST:
        raise _too_much(f"episode exceeds {LARGEST} bytes", path)


def _check_length(text: str, what: str, path: Path | None = None) -> None:
    if len(text) > LONGEST_LINE:
        raise _too_much(f"episode {what} exceeds {LONGEST_LINE} characters", path)


def _too_much(cause: str, path: Path | None) -> EpisodeError:
    return EpisodeError(f"{cause}{f': {path}' if path else ''}. Shorten it.")
