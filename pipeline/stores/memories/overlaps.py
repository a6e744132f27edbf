"""Find the repeats and contradictions that a merge has brought, which no gate has seen.

It asks no language model and always uses the default embedder, so every clone and CI agree.
"""

import json
import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from zipfile import BadZipFile

from afterword.config.errors import ModelUnavailableError
from afterword.config.settings import DEFAULT_EMBEDDER
from afterword.pipeline.blocks.kinds import RULE_CATEGORIES
from afterword.pipeline.markdown.statements import statements
from afterword.pipeline.search.manifest import summary
from afterword.pipeline.search.records import Record
from afterword.pipeline.storage import spool
from afterword.pipeline.storage.failures import explained
from afterword.pipeline.storage.files import replace_file
from afterword.pipeline.stores.memories.parsing import Memory
from afterword.pipeline.stores.memories.store import MemoryStore
from afterword.pipeline.text import words
from afterword.pipeline.text.dates import local_now, parse_day
from afterword.pipeline.text.digests import digest

if TYPE_CHECKING:
    from afterword.pipeline.search.embedder import Embedder, Vectors

log = logging.getLogger(__name__)

FOLDER = "overlaps"
"""In the home. All of it can be worked out again."""
_NEAREST, _LEAST_ALIKE = 4, 0.4
_REWORDED = 0.85
"""From this similarity, two are one if no word or value would be lost."""
_MOST_OTHER_WORDS = 8
"""A doubt counts only between statements that differ in so little."""
_INSTALLED = Path(__file__).stat().st_mtime_ns
"""Another version may judge otherwise."""
_LONGEST_STATEMENT = 600
"""More is a document, which says many things."""


class Statement(NamedTuple):
    id: str
    path: str
    text: str
    is_shared: bool

    def is_of(self, record: Record) -> bool:
        return record.id == self.id and str(record.path) == self.path


class Dispute(NamedTuple):
    newer: Statement
    """Or the private one, where only the other is shared."""
    older: Statement


class Repeat(NamedTuple):
    id: str
    shown_as: str
    """The id of the memory that says it all."""
    says_as_much: bool


@dataclass(frozen=True)
class Overlaps:
    repeats: dict[str, Repeat] = field(default_factory=dict)
    """By `place_of` the memory that is not shown."""
    disputes: list[Dispute] = field(default_factory=list)

    def shown_as(self, record: Record) -> str:
        """Empty unless another memory stands for this one."""
        repeat = self.repeats.get(place_of(record.id, record.path))
        return repeat.shown_as if repeat else ""

    def is_disputed(self, record: Record) -> bool:
        """What the team has agreed is not put in doubt by what one person holds."""
        return any(
            newer.is_of(record) or (older.is_of(record) and newer.is_shared)
            for newer, older in self.disputes
        )

    def twins_of(self, name: str) -> set[str]:
        """The ids of the memories that are shown as one with this and say no more, and its own."""
        repeats = self.repeats.values()
        kept = next((r.shown_as for r in repeats if r.id == name and r.says_as_much), name)
        return {kept, *(each.id for each in repeats if each.shown_as == kept)}


def place_of(name: str, path: Path | str) -> str:
    return f"{name} {path}"


def in_stores(stores: Sequence[MemoryStore], forgotten: Collection[str], home: Path) -> Overlaps:
    """Between shared memories, and between those and private ones. It is kept until they change."""
    if not any(store.is_shared for store in stores):
        return Overlaps()
    kept = home / FOLDER / digest(*(store.root for store in stores))
    listed = (summary(store.shelf.listing()) for store in stores)
    state = digest(_INSTALLED, f"{local_now():%F}", *listed, *sorted(forgotten))
    verdicts: dict[str, str] = {}
    with suppress(ValueError, TypeError):
        known, repeats, disputes, verdicts = json.loads(spool.read(f"{kept}.json"))
        if known == state:
            pairs = [Dispute(Statement(*one), Statement(*other)) for one, other in disputes]
            return Overlaps({place: Repeat(*each) for place, each in repeats.items()}, pairs)
    memories = [
        (memory, store.is_shared)
        for store in stores
        for memory in store.memories()
        if is_current(memory) and memory.id not in forgotten
    ]
    comparing = _Comparing(memories, verdicts, kept.with_suffix(".npz"))
    found = comparing.overlaps()
    if comparing.is_whole:
        with suppress(OSError):  # In a read-only home it is worked out each time.
            content = [state, found.repeats, found.disputes, comparing.verdicts]
            spool.write_whole(f"{kept}.json", json.dumps(content))
    return found


def is_current(memory: Memory) -> bool:
    today = local_now().date()
    return not memory.superseded_by and (parse_day(memory.valid_until) or today) >= today


def relation(stored: str, new: str, alike: float) -> str:
    """The gate's, with no model. It doubts less, since a false alarm stops a merge."""
    from afterword.pipeline.search.matching import reading_of, relate

    known, said = words.stems(stored), words.stems(new)
    # Opposites are as near as paraphrases, so one new word is reason enough to show both.
    is_reworded = alike >= _REWORDED and said <= known
    found = relate(stored, new, alike, lambda *_: "same" if is_reworded else None)
    if found == "conflict" and reading_of(stored, new) != "conflict":
        is_close = len(known ^ said) <= _MOST_OTHER_WORDS
        return found if is_close else "different"
    return found


class _Comparing:
    def __init__(
        self, memories: Iterable[tuple[Memory, bool]], known: dict[str, str], vectors: Path
    ) -> None:
        self._known, self._vectors_file = known, vectors
        self.verdicts: dict[str, str] = {}
        self.is_whole = True
        """False if words had to stand in for the embedder."""
        self._said = [
            (memory, Statement(memory.id, str(memory.path), text, is_shared))
            for memory, is_shared in sorted(memories, key=_precedence)
            for text in ([memory.text] if memory.ours else statements(memory.text))
            if 0 < len(text) <= _LONGEST_STATEMENT or (text and memory.ours)
        ]

    def overlaps(self) -> Overlaps:
        stands_for: dict[int, int] = {}

        def shown(at: int) -> int:
            return shown(stands_for[at]) if at in stands_for else at

        conflicts, equal = [], set()
        for first, second, alike in self._close_pairs():
            relations = self._relation(first, second, alike), self._relation(second, first, alike)
            for kept, hidden, relation in zip(
                (first, second), (second, first), relations, strict=True
            ):
                is_free = hidden not in stands_for and shown(kept) != hidden
                if relation == "same" and is_free and self._may_stand_for(kept, hidden):
                    stands_for[hidden] = kept
                    equal |= {hidden} if set(relations) == {"same"} else set()
            if "conflict" in relations and "same" not in relations:
                conflicts.append((first, second))
        said = [statement for _, statement in self._said]
        repeats = {
            place_of(said[at].id, said[at].path): Repeat(
                said[at].id, said[shown(at)].id, at in equal
            )
            for at in stands_for
        }
        named = {statement.id: said[shown(at)].id for at, statement in enumerate(said)}
        allowed = {
            frozenset({named[memory.id], named.get(other)})
            for memory, _ in self._said
            for other in memory.beside
        }
        pairs = sorted({(shown(one), shown(other)) for one, other in conflicts})
        disputes = {
            frozenset({said[one].id, said[other].id}): self._dispute(one, other)
            for one, other in pairs
            if not said[one].is_of(self._said[other][0])
        }
        return Overlaps(repeats, [each for ids, each in disputes.items() if ids not in allowed])

    def _dispute(self, *both: int) -> Dispute:
        older, newer = sorted(both, key=lambda at: _age(self._said[at][0], self._said[at][1]))
        return Dispute(self._said[newer][1], self._said[older][1])

    def _may_stand_for(self, kept: int, hidden: int) -> bool:
        (keeper, one), (memory, other) = self._said[kept], self._said[hidden]
        is_all_of_it = other.text == memory.text and keeper is not memory
        return is_all_of_it and one.is_shared and (keeper.pinned or not memory.pinned)

    def _relation(self, stored: int, new: int, alike: float) -> str:
        texts = self._said[stored][1].text, self._said[new][1].text
        pair = digest(_INSTALLED, *texts, length=12)
        self.verdicts[pair] = self._known.get(pair) or relation(*texts, alike)
        return self.verdicts[pair]

    def _close_pairs(self) -> list[tuple[int, int, float]]:
        """Each statement with the shared ones that are nearest to it, which come first."""
        shared = sum(statement.is_shared for _, statement in self._said)
        pairs = {}
        if shared and len(self._said) > 1:
            for at, alike in enumerate(self._likenesses(shared)):
                for other in map(int, (-alike).argsort(kind="stable")[: _NEAREST + 1]):
                    if other != at and alike[other] >= _LEAST_ALIKE:
                        pairs[min(at, other), max(at, other)] = float(alike[other])
        return [(*pair, alike) for pair, alike in sorted(pairs.items())]

    def _likenesses(self, shared: int) -> Iterator["Vectors"]:
        """A row at a time, so that memory grows with the store and not with its square."""
        import numpy as np

        texts, embedder = [statement.text for _, statement in self._said], self._embedder()
        readable = np.array([bool(embedder and embedder.can_read(text)) for text in texts])
        vectors = _embedded(texts, embedder.embed, self._vectors_file) if embedder else None
        stems = [] if readable.all() else [words.stems(text) for text in texts]
        for at in range(len(texts)):
            row = (
                np.zeros(shared, np.float32) if vectors is None else vectors[:shared] @ vectors[at]
            )
            for other in np.flatnonzero(~(readable[:shared] & readable[at])):
                row[other] = words.likeness(stems[at], stems[other])
            yield row

    def _embedder(self) -> "Embedder | None":
        from afterword.pipeline.search.embedder import load_embedder

        try:
            return load_embedder(DEFAULT_EMBEDDER)
        except (ModelUnavailableError, OSError) as error:
            log.warning("%s Until then memories are compared by their words.", explained(error))
            self.is_whole = False
            return None


def _embedded(texts: list[str], embed: Callable[[list[str]], "Vectors"], file: Path) -> "Vectors":
    """Only what is new since the last time is embedded."""
    import numpy as np

    names, known = [digest(text) for text in texts], {}
    with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile):
        saved = np.load(BytesIO(file.read_bytes()))
        known = dict(zip(saved["names"], saved["vectors"], strict=True))
    new = {name: text for name, text in zip(names, texts, strict=True) if name not in known}
    known |= dict(zip(new, embed([*new.values()]), strict=True))
    vectors: Vectors = np.array([known[name] for name in names])
    if len(known) != len(set(names)) or new:
        np.savez(content := BytesIO(), names=names, vectors=vectors)
        with suppress(OSError):
            replace_file(file, content.getvalue())
    return vectors


def _precedence(found: tuple[Memory, bool]) -> tuple[object, ...]:
    """Of two that say the same, the first is shown."""
    memory, is_shared = found
    is_rule = memory.type in RULE_CATEGORIES
    return not is_shared, not memory.pinned, not is_rule, _time(memory), memory.id, memory.path


def _age(memory: Memory, statement: Statement) -> tuple[object, ...]:
    return not statement.is_shared, _time(memory), memory.id


def _time(memory: Memory) -> float:
    return memory.recorded.timestamp() if memory.recorded else 0
