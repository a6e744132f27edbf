"""A store's list of the topics on which nothing is kept. A person may edit it."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from afterword.pipeline.markdown import escaping
from afterword.pipeline.markdown.blanking import without
from afterword.pipeline.storage.files import Edit
from afterword.pipeline.stores.memories.store import IGNORED, MemoryStore
from afterword.pipeline.text.decoding import decode, tidied
from afterword.pipeline.text.topics import Topics, is_topic, key_of

if TYPE_CHECKING:
    from afterword.pipeline.markdown.editing import Files

_HEAD = [
    "# Ignored topics",
    "",
    "<!-- One topic a line. afterword keeps nothing on these. Delete a line to allow it. -->",
    "",
]
_COPIES = frozenset({"backups", "snapshots", "archive", "archived"})
_BULLET = re.compile(r"\s*(?:(?:[-*+]|\d+[.)])\s+)?")


def read(store: MemoryStore) -> list[str]:
    return list(_by_line(store.own_text(IGNORED)).values())


def topics_in(stores: Iterable[MemoryStore]) -> Topics:
    return Topics(tuple(dict.fromkeys(topic for store in stores for topic in read(store))))


def refuse_new_lines(edits: Iterable[Edit], topics: Topics) -> None:
    """Lines that only move, or that are copied to a backup, were there before."""
    edits = [edit for edit in edits if _COPIES.isdisjoint(edit.path.parts[-4:])] if topics else []
    old = {line for edit in edits for line in decode(edit.before or b"").split("\n")}
    new = (line for edit in edits for line in decode(edit.after or b"").split("\n"))
    topics.refuse("\n\n".join(line for line in new if line not in old))


def add(files: "Files", store: MemoryStore, topic: str, remark: str = "") -> None:
    """Unless it is listed already, in any spelling."""
    document = files.page(store.configured(IGNORED), is_listing=True)
    if key_of(topic) in map(key_of, _by_line("\n".join(document.lines)).values()):
        return
    if not document.lines:
        document.insert(0, _HEAD)
    note = " " + escaping.comment("afterword:", {"asked in": remark}) if remark else ""
    document.insert(len(document.lines), [f"- {escaping.inline(topic)}{note}"])


def remove(files: "Files", store: MemoryStore, topic: str) -> None:
    document = files.page(store.configured(IGNORED), is_listing=True)
    for at, listed in reversed(_by_line("\n".join(document.lines)).items()):
        if key_of(listed) == key_of(topic):
            document.replace(at, at + 1, [])


def _by_line(text: str) -> dict[int, str]:
    """Every line but headings and comments, with a bullet or without."""
    lines = without(tidied(text).replace("\\<!--", ""), "<!--", "-->").split("\n")
    named = {
        at: escaping.unescape(_BULLET.sub("", line, count=1).strip())
        for at, line in enumerate(lines)
        if not re.match(r"\s*#+\s", line)
    }
    return {at: topic for at, topic in named.items() if is_topic(topic)}
