"""Record what was forgotten or rejected so that it is not learned again, without its text.

A tombstone travels with the store, so it holds only short hashes: of the words, of the numbers
and names, and of the quotes that it rested on.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from afterword.pipeline.search.claims import Claim
from afterword.pipeline.stores.memories.store import TOMBSTONES, MemoryStore
from afterword.pipeline.text import words
from afterword.pipeline.text.dates import local_now
from afterword.pipeline.text.digests import digest

if TYPE_CHECKING:
    from afterword.pipeline.markdown.editing import Files

_HEAD = [
    "# Forgotten",
    "",
    "afterword does not learn these again. Delete a line to allow it.",
    "",
]
_LINE = re.compile(r"(?m)^- (\S+) (rejected )?.*<!-- words=(\S*) values=(\S*) quotes=(\S*) -->")
_SESSION = re.compile(r"(?m)^- session (\S+)(?: on \S+)?\s*$")
_ENDING = re.compile(r"(?<=\w{3})(ations?|ingly|ings?|edly|ied|ies|ed|es|ly|(?<!s)s|e|y)$")
_SAME_WORDS = 0.7
_SAME_WORDS_FROM_SAME_QUOTE = 0.4


@dataclass(frozen=True)
class Tombstone:
    id: str
    words: frozenset[str]
    values: frozenset[str]
    quotes: frozenset[str]
    is_rejection: bool = False
    """Turned down as a memory. What was said may stay, unlike after a `forget`."""

    @classmethod
    def of(
        cls, memory_id: str, text: str, quotes: Iterable[str], is_rejection: bool = False
    ) -> "Tombstone":
        claim = Claim(text)
        denied = (word for word in words.words(text) if words.stem(word) in claim.denied)
        values = [*claim.values, *(f"not {_cut(w)}" for w in denied if w not in words.STOP_WORDS)]
        hashed_quotes = frozenset(map(hashed_quote, quotes))
        said = _hashes(map(_cut, claim.content))
        return cls(memory_id, said, _hashes(values), hashed_quotes, is_rejection)

    def covers(self, other: "Tombstone") -> bool:
        shared = len(self.words & other.words) / max(1, len(self.words), len(other.words))
        if self.quotes & other.quotes:
            return shared >= _SAME_WORDS_FROM_SAME_QUOTE
        return other.id == self.id or (shared >= _SAME_WORDS and other.values == self.values)

    def is_told_in(self, line: str) -> bool:
        """Whether a line of a draft says it among other things, or quotes a sentence of it."""
        quotes = re.findall("“(.+)”", line)
        whole, quoted = Tombstone.of("", line, quotes), Tombstone.of("", " ".join(quotes), ())
        return bool(self.quotes & whole.quotes) or self._is_within(whole) or quoted._is_within(self)

    def is_said_in(self, sentence: str) -> bool:
        """Stricter than `is_told_in`, since it is asked of everything that was ever said."""
        said = Tombstone.of("", sentence, [sentence])
        shared = len(self.words & said.words)
        if self.quotes & said.quotes:
            return shared > 0 or len(said.words) > 3  # Not every "Yes, do that."
        if shared > 3 and said._is_within(self):
            return True
        return shared >= min(3, len(said.words)) and self._is_within(said)

    def _is_within(self, other: "Tombstone") -> bool:
        shared = words.coverage(set(self.words), set(other.words))
        return len(self.words) > 1 and shared >= _SAME_WORDS and self.values <= other.values


def hashed_quote(quote: str) -> str:
    return digest(words.one_line(quote), length=8)


def hashed_words(text: str) -> frozenset[str]:
    """As in `Tombstone.words`, but quick enough for a whole archive."""
    return frozenset().union(*map(_hashed_token, text.split()))


@lru_cache(maxsize=200_000)
def _hashed_token(token: str) -> frozenset[str]:
    return _hashes(map(_cut, Claim(token).content))


def _cut(word: str) -> str:
    """Part of the file's format. A library's stems change with its releases, and hashes cannot."""
    root = _ENDING.sub("", word.removesuffix("'s"))
    return root[:-1] if len(root) > 3 and root[-1] == root[-2] and root.isalpha() else root


def _hashes(items: Iterable[str]) -> frozenset[str]:
    # So short that hundreds of words share each, which keeps the text from being guessed back.
    return frozenset(digest(item, length=3) for item in items)


def read(store: MemoryStore) -> list[Tombstone]:
    return [
        Tombstone(name, _listed(said), _listed(values), _listed(quotes), bool(rejected))
        for name, rejected, said, values, quotes in _LINE.findall(store.own_text(TOMBSTONES))
    ]


def sessions(store: MemoryStore) -> set[str]:
    """The ids of the sessions that were forgotten whole."""
    return set(map(unquote, _SESSION.findall(store.own_text(TOMBSTONES))))


def add(files: "Files", store: MemoryStore, tombstone: Tombstone) -> None:
    groups = {"words": tombstone.words, "values": tombstone.values, "quotes": tombstone.quotes}
    hashes = " ".join(f"{name}={','.join(sorted(group))}" for name, group in groups.items())
    name = tombstone.id.replace(" ", "%20") + " rejected" * tombstone.is_rejection
    _add_line(files, store, f"- {name} on {local_now():%F} <!-- {hashes} -->")


def add_session(files: "Files", store: MemoryStore, session: str) -> None:
    if session not in sessions(store):
        _add_line(files, store, f"- session {quote(session)} on {local_now():%F}")


def _add_line(files: "Files", store: MemoryStore, line: str) -> None:
    document = files.page(store.tombstones, is_listing=True)
    if not document.lines:
        document.insert(0, _HEAD)
    document.insert(len(document.lines), [line])


def _listed(hashes: str) -> frozenset[str]:
    return frozenset(filter(None, hashes.split(",")))
