"""The one rule of what may be shown: to an agent unasked, and in answer to a question."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from afterword.config.settings import SensitiveClass
from afterword.pipeline.search.records import Record
from afterword.pipeline.search.staleness import Staleness
from afterword.pipeline.text import words
from afterword.pipeline.text.dates import parse_day
from afterword.pipeline.text.sensitive import class_of

_FILE_PREFIXES = words.stems("project reference feedback user")


@dataclass(frozen=True)
class Visibility:
    forgotten: Collection[str]
    is_disputed: Callable[[Record], bool]
    shown_as: Callable[[Record], str]
    """The id of the shared memory that says the same, if one does."""
    classes: Collection[SensitiveClass]
    is_trusted: Callable[[Path], bool]
    today: date
    code: Staleness
    is_ignored: Callable[[str], bool]

    def is_forgotten(self, record: Record) -> bool:
        """Even if a merge or a new run has brought it back.

        The other stores make an id from the words, which a person may well give again.
        """
        return record.kind in ("memory", "finding") and record.id in self.forgotten

    def is_sensitive(self, record: Record) -> bool:
        return record.sensitive or bool(class_of(f"{record.title} {record.text}", self.classes))

    def labels(self, record: Record) -> list[str]:
        """Each is a reason not to act on the record."""
        applies = {
            "superseded": record.superseded_by,
            "expired": (parse_day(record.valid_until) or self.today) < self.today,
            "disputed": self.is_disputed(record),
            "sensitive": self.is_sensitive(record),
            "untrusted": not self.is_trusted(record.path),
            "ignored": self.is_ignored(f"{record.title}\n\n{record.text}"),
            "stale": self.code.is_stale(record),
        }
        return [label for label, found in applies.items() if found]

    def may_tell(self, record: Record) -> bool:
        """To an agent that has not asked, or on a page that every session loads."""
        return not (self.is_forgotten(record) or self.shown_as(record) or self.labels(record))

    def may_answer(self, record: Record, asked: set[str]) -> bool:
        """A sensitive record surfaces only when its own topic is asked for."""
        # The index gives one row for an id, which may be either of two files that have it.
        if self.is_forgotten(record) or self.shown_as(record) not in ("", record.id):
            return False
        if not self.is_sensitive(record):
            return True
        said = words.stems(f"{record.title} {record.text}")
        tokens = " ".join(token for each in self.classes for token in each.tokens)
        topic = {stem for stem in said if stem.startswith(tuple(words.stems(tokens)))}
        if record.sensitive:  # The whole file is about the topic, and is named for it.
            topic |= words.stems(f"{record.path.stem} {record.cues}") - _FILE_PREFIXES
        return bool(asked & topic) and words.coverage(asked, topic | said) >= 0.5
