"""`current.md`: the session, the user's state and how to go on (U14, U17, U18)."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from afterword.pipeline.editing import Files
from afterword.pipeline.markdown import escaping, fields, lists, sections
from afterword.pipeline.markdown.document import Document
from afterword.pipeline.stores.user import availability, damage, entries

FILE = "current.md"
PENDING = "Pending Items Requiring User Attention"
DECISIONS = "Recent Decisions"
COMMUNICATION = "Communication Notes"
RESUME = "Resume Instructions"
_FIELDS = {
    "Session Metadata": ("Session ID", "Last Updated", "Previous Session"),
    "User State": ("Availability", "Last Interaction", "Engagement Level"),
    "Active Context": ("Current Project", "Active Issue", "Active Role Handoff"),
}
LISTS = (PENDING, DECISIONS, COMMUNICATION)
SECTIONS = (*_FIELDS, *LISTS, RESUME)

_SHAPE = "- {}:"
USUAL_STEP = "Read pending-items.md, user-preferences.md and decision-log.md beside this file"


@dataclass(frozen=True)
class Handoff:
    session_id: str
    last_updated: date | None
    previous_session: str
    availability: str
    last_interaction: str
    engagement: str
    current_project: str
    active_issue: str
    role_handoff: str
    resume: tuple[str, ...]


def read(files: Files, root: Path) -> Handoff:
    """Without a file, or with a state that is none of the five, the availability is `unknown`."""
    return parse(damage.read(files, root / FILE))


def parse(lines: Sequence[str]) -> Handoff:
    return Handoff(
        session_id=value(lines, "Session ID"),
        last_updated=entries.day_in(value(lines, "Last Updated")),
        previous_session=value(lines, "Previous Session"),
        availability=availability.state_in(value(lines, "Availability")) or "unknown",
        last_interaction=value(lines, "Last Interaction"),
        engagement=value(lines, "Engagement Level"),
        current_project=value(lines, "Current Project"),
        active_issue=value(lines, "Active Issue"),
        role_handoff=value(lines, "Active Role Handoff"),
        resume=_steps(lines),
    )


def value(lines: Sequence[str], name: str) -> str:
    section = sections.whole(lines, _section_of(name))
    return (
        fields.read(lines, section.start, section.stop).get(name.casefold(), "") if section else ""
    )


def empty(today: date) -> list[str]:
    values = {
        "Session ID": next_session_id("", today),
        "Last Updated": str(today),
        "Availability": "unknown",
    }
    lines = ["# EAMA Session Handoff"]
    for title in SECTIONS:
        written = (fields.line(_SHAPE, n, values.get(n, "None")) for n in _FIELDS.get(title, ()))
        lines += ["", f"## {title}", *written]
    return [*lines, "When resuming:", f"1. {USUAL_STEP}"]


def next_session_id(last: str, today: date) -> str:
    same_day = re.match(rf"eama-{today:%Y%m%d}-(\d{{1,9}})", last)
    return f"eama-{today:%Y%m%d}-{int(same_day[1]) + 1 if same_day else 1:03}"


def put(document: Document, values: Mapping[str, str]) -> None:
    for name, text in values.items():
        section = sections.ensure(document, _section_of(name))
        fields.put(document, section.start, section.stop, name, text or "None", _SHAPE)


def put_steps(document: Document, steps: Sequence[str]) -> None:
    """Without new steps the old ones stay, and there is always one (U18)."""
    if not steps and _steps(document.lines):
        return
    section = sections.ensure(document, RESUME)
    old = lists.items(document.lines, section.start, section.stop)
    at = old[0].start if old else document.text_end(section.start, section.stop)
    for item in reversed(old):
        document.replace(item.start, item.stop, [])
    opening = ["When resuming:"] if not old and at == section.start + 1 else []
    numbered = enumerate(steps or [USUAL_STEP], 1)
    document.insert(at, [*opening, *(f"{n}. {escaping.inline(step)}" for n, step in numbered)])


def _section_of(name: str) -> str:
    return next(title for title, names in _FIELDS.items() if name in names)


def _steps(lines: Sequence[str]) -> tuple[str, ...]:
    if not (section := sections.whole(lines, RESUME)):
        return ()
    listed = [item.text for item in lists.items(lines, section.start, section.stop)]
    prose = [line.strip() for line in lines[section.start + 1 : section.stop]]
    written = listed or [line for line in prose if line.casefold() != "when resuming:"]
    return tuple(escaping.unescape(step) for step in written if step)
