"""Record what was forgotten or rejected so that it is not learned again (K30), without its text.

A tombstone travels with the store, so it holds only short hashes: of the words, of the numbers
and names, and of the quotes that it rested on.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from afterword.pipeline import words
from afterword.pipeline.blocks import Block
from afterword.pipeline.decoding import decode
from afterword.pipeline.digests import digest
from afterword.pipeline.files import read_if_present
from afterword.pipeline.journal import Edit, WriteError
from afterword.pipeline.markdown.document import Document
from afterword.pipeline.search.claims import Claim
from afterword.pipeline.stores.memories.store import Store

_HEAD = [
    "# Forgotten",
    "",
    "afterword does not learn these again. Delete a line to allow it.",
    "",
]
_LINE = re.compile(r"^- (\S+) .*<!-- words=(\S*) values=(\S*) quotes=(\S*) -->", re.MULTILINE)
_SAME_WORDS = 0.7
_SAME_WORDS_FROM_SAME_QUOTE = 0.4


@dataclass(frozen=True)
class Tombstone:
    id: str
    words: frozenset[str]
    values: frozenset[str]
    quotes: frozenset[str]

    @classmethod
    def of(cls, memory_id: str, text: str, quotes: Iterable[str]) -> "Tombstone":
        claim = Claim(text)
        values = [*claim.values, *(f"not {stem}" for stem in claim.denied)]
        hashed_quotes = frozenset(digest(words.one_line(quote), length=8) for quote in quotes)
        return cls(memory_id, _hashes(claim.stems), _hashes(values), hashed_quotes)

    def covers(self, block: Block) -> bool:
        other = Tombstone.of(block.id, block.detail, (each.quote for each in block.evidence))
        shared = len(self.words & other.words) / max(1, len(self.words), len(other.words))
        if self.quotes & other.quotes:
            return shared >= _SAME_WORDS_FROM_SAME_QUOTE
        return block.id == self.id or (shared >= _SAME_WORDS and other.values == self.values)


def _hashes(items: Iterable[str]) -> frozenset[str]:
    # So short that hundreds of words share each, which keeps the text from being guessed back.
    return frozenset(digest(item, length=3) for item in items)


def read(store: Store) -> list[Tombstone]:
    try:
        text = decode(read_if_present(store.tombstones) or b"")
    except WriteError:
        return []  # A clone's link, which is never written to and must not stop other projects.
    return [
        Tombstone(name, *(frozenset(filter(None, hashes.split(","))) for hashes in groups))
        for name, *groups in _LINE.findall(text)
    ]


def add(store: Store, tombstone: Tombstone, when: datetime) -> Edit:
    document = Document.read(store.tombstones)
    if document.original is None:
        document.insert(0, _HEAD)
    groups = {"words": tombstone.words, "values": tombstone.values, "quotes": tombstone.quotes}
    hashes = " ".join(f"{name}={','.join(sorted(group))}" for name, group in groups.items())
    document.insert(len(document.lines), [f"- {tombstone.id} on {when:%F} <!-- {hashes} -->"])
    return document.edit()
