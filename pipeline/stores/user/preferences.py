"""`user-preferences.md`: one line for each preference, and the ones that were replaced."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime

from afterword.config.errors import InputError
from afterword.pipeline.markdown import entries, escaping, fields, lists, sections
from afterword.pipeline.markdown.document import Document
from afterword.pipeline.markdown.layouts import Layout, Part
from afterword.pipeline.stores.opened import Opened
from afterword.pipeline.stores.user import salvage
from afterword.pipeline.stores.user.texts import Said, folded
from afterword.pipeline.text.dates import day_in, parse_time, timestamp
from afterword.pipeline.text.digests import stable_ids

FILE = "user-preferences.md"
STYLE = "Communication Style"
SUPERSEDED = "Superseded"
EMPTY = Layout("User Preferences", parts=(Part(STYLE), Part(SUPERSEDED))).skeleton()

_REPLACED = re.compile(r"(?i)\((superseded)\b([^()]*)\)$")
_ORIGIN = re.compile(r"(?i)\((expressed|inferred)\b([^()]*)\)(?=[^()]*$)")
_KEYED = re.compile(r"(?:\*\*(.+?)(?::\*\*|\*\*:)|(.+?):(?=\s|$))(.*)")
_DETAIL = "  - {}:"


@dataclass(frozen=True)
class Preference:
    key: str
    value: str
    inferred: bool = False
    day: date | None = None
    group: str = STYLE
    quote: str = ""
    moment: datetime | None = None
    superseded: bool = False
    superseded_on: date | None = None

    @property
    def text(self) -> str:
        return f"{self.key}: {self.value}" if self.value else self.key

    @property
    def origin(self) -> str:
        return f"{'inferred' if self.inferred else 'expressed'} {self.day or ''}".strip()

    @property
    def is_style(self) -> bool:
        return not self.group or bool(re.search("(?i)communicat|^user preferences", self.group))


_Located = list[tuple[Preference, lists.Item]]


def current(store: Opened) -> list[Preference]:
    """The `Superseded` section only grows, so it is not parsed."""
    located = _judged(_located(salvage.read(store, FILE), with_past=False))
    return [each for each, _ in located if not each.superseded]


def named(store: Opened, key: str) -> Preference | None:
    return next((each for each in current(store) if folded(each.key) == folded(key)), None)


def history(store: Opened) -> list[Preference]:
    """The superseded ones too, in the file's order."""
    return [each for each, _ in _judged(_located(salvage.read(store, FILE)))]


def identified(lines: Sequence[str]) -> list[tuple[str, Preference, lists.Item]]:
    """Each with its id and its place, those in force first."""
    found = sorted(_judged(_located(lines)), key=lambda pair: pair[0].superseded)
    ids = stable_ids(("user", folded(each.text)) for each, _ in found)
    return [(id, *pair) for id, pair in zip(ids, found, strict=True)]


def id_of(standing: Preference) -> str:
    return next(stable_ids([("user", folded(standing.text))]))


def remove(store: Opened, id: str) -> None:
    """With every line that says the same, which would otherwise inherit its id."""
    found = identified(salvage.read(store, FILE))
    texts = {folded(each.text) for own, each, _ in found if own == id}
    same = [item for _, each, item in found if folded(each.text) in texts]
    for item in sorted(same, key=lambda item: -item.start):
        store.open(FILE).replace(item.start, item.stop, [])


def overwrite(store: Opened, key: str, new: Preference | None) -> None:
    """As a hand edit does: nothing is kept of what stood."""
    document = store.open(FILE)
    for each, item in reversed(_located(salvage.read(store, FILE))):
        if folded(each.key) == folded(key) and not each.superseded:
            document.replace(item.start, item.stop, [])
    if new:
        _add(document, new.group or STYLE, _lines(new))


def retire(store: Opened, id: str, day: date) -> None:
    document = store.open(FILE)
    for own, each, item in identified(salvage.read(store, FILE)):
        if own == id and not each.superseded:
            retired = _retired(document, item, day)
            document.replace(item.start, item.stop, [])
            _add(document, SUPERSEDED, retired)


def parse_line(text: str) -> Preference | None:
    """A list item's text. Without a key, it counts only if it says how it is known."""
    if replaced := _REPLACED.search(text):
        text = text[: replaced.start()].rstrip()
    if origin := _ORIGIN.search(text):
        text = text[: origin.start()].rstrip()
    keyed = _KEYED.fullmatch(text)
    key, value = (keyed[1] or keyed[2], keyed[3]) if keyed else (text, "")
    if not key.strip() or not (origin or value.strip()):
        return None
    return Preference(
        key=escaping.unescape(key.strip()),
        value=escaping.unescape(value.strip()),
        inferred=bool(origin and origin[1].lower() == "inferred"),
        day=day_in(origin[2]) if origin else None,
        superseded=bool(replaced),
        superseded_on=day_in(replaced[2]) if replaced else None,
    )


def put(store: Opened, new: Preference, said: Said) -> None:
    """Without a group, `new` takes that of the line it replaces."""
    if (read_back := parse_line(_line(new)[2:])) is None or read_back.key != new.key:
        raise InputError(f"`{new.key}` cannot be a key. Leave out its colons and asterisks.")
    located = _located(salvage.read(store, FILE))
    same = [(p, item) for p, item in located if folded(p.key) == folded(new.key)]
    standing = [(p, item) for p, item in same if not p.superseded]
    document = store.open(FILE, EMPTY)
    if not standing:
        _add(document, new.group or STYLE, _lines(new))
        return
    old, place = max(reversed(standing), key=lambda pair: _recency(pair[0]))
    is_repeat = folded(old.value) == folded(new.value)
    if said.precedes(old.day, old.moment):
        if not is_repeat and not any((p.value, p.day) == (new.value, new.day) for p, _ in same):
            _add(document, SUPERSEDED, _lines(new, f" (superseded {old.day})"))
        return
    new = replace(new, key=old.key, group=new.group or old.group)
    if is_repeat:
        inferred, quote = new.inferred and old.inferred, new.quote or old.quote
        new = replace(new, value=old.value, inferred=inferred, quote=quote, group=old.group)
    outgoing = [(p, item) for p, item in standing if not (is_repeat and item is place)]
    retired = [line for _, item in outgoing for line in _retired(document, item, said.day)]
    moves = folded(new.group) != folded(old.group)
    for _, item in reversed(standing):
        if item is place and is_repeat:
            _refresh(document, item, new)
        else:
            document.replace(
                item.start, item.stop, _lines(new) if item is place and not moves else []
            )
    if moves:
        _add(document, new.group, _lines(new))
    if retired:
        _add(document, SUPERSEDED, retired)


def _judged(found: _Located) -> _Located:
    """Of several lines with one key, the later date wins, then the later line."""
    standing = sorted((p for p, _ in found if not p.superseded), key=_recency)
    winners = {folded(each.key): each for each in standing}
    return [
        (p if p.superseded or winners[folded(p.key)] is p else replace(p, superseded=True), item)
        for p, item in found
    ]


def _located(lines: Sequence[str], with_past: bool = True) -> _Located:
    found, lines = [], entries.uncommented(lines)
    for group, is_past, start, stop in _groups(lines):
        if is_past and not with_past:
            continue
        for item in lists.items(lines, start, stop):
            if preference := parse_line(item.text):
                details = entries.item(lines, item)
                preference = replace(
                    preference,
                    group=group,
                    quote=fields.unquoted(details["quote"]),
                    moment=parse_time(details["said"]),
                    superseded=preference.superseded or is_past,
                )
                found.append((preference, item))
    return found


def _groups(lines: Sequence[str]) -> Iterator[tuple[str, bool, int, int]]:
    """Each heading's title, whether it lies under `Superseded`, and its stretch."""
    headed, past = sections.sections(lines), sections.whole(lines, SUPERSEDED)
    yield "", False, 0, headed[0].start if headed else len(lines)
    for each in headed:
        is_past = past is not None and past.start <= each.start < past.stop
        yield escaping.unescape(each.title), is_past, each.start, each.stop


def _recency(preference: Preference) -> date:
    return preference.day or date.min


def _line(preference: Preference) -> str:
    return f"- {escaping.inline(preference.text)} ({preference.origin})"


def _lines(preference: Preference, ending: str = "") -> list[str]:
    return [_line(preference) + ending, *_details(preference)]


def _details(preference: Preference) -> list[str]:
    said = timestamp(preference.moment) if preference.moment else ""
    return fields.lines(_DETAIL, {"Quote": fields.quoted(preference.quote), "Said": said})


def _refresh(document: Document, item: lists.Item, preference: Preference) -> None:
    """Change the date and the evidence, and leave the rest as it was written."""
    tag = f"({preference.origin})"
    first, had_tag = _ORIGIN.subn(tag, document.lines[item.start])
    details = fields.within(document.lines, item.start + 1, item.stop)
    for at in (f.at for f in reversed(details) if f.key in ("quote", "said")):
        document.replace(at, at + 1, [])
    changed = [first if had_tag else f"{first.rstrip()} {tag}", *_details(preference)]
    document.replace(item.start, item.start + 1, changed)


def _retired(document: Document, item: lists.Item, day: date) -> list[str]:
    first, *rest = document.lines[item.start : item.stop]
    return [f"{first.strip()} (superseded {day})", *rest]


def _add(document: Document, group: str, lines: Sequence[str]) -> None:
    title, past = escaping.inline(group), sections.whole(document.lines, SUPERSEDED)
    first = next(iter(sections.find(document.lines, title)), None)
    if past and group != SUPERSEDED and (not first or past.start < first.start < past.stop):
        document.insert_block(past.start, [f"## {title}", *lines])
    else:
        sections.add_to_section(document, title, lines)
