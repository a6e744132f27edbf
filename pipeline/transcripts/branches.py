"""Follow a session that was rewound, so that only its live branch counts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from afterword.config.limits import LONGEST_REWIND
from afterword.pipeline.transcripts.turns import Cursor, Event, StartOver

_COST_OF_AN_EVENT = 300
"""In characters, so that many short turns cannot fill the memory."""


@dataclass(slots=True, eq=False)
class _Exchange:
    """A prompt and all that follows it. Records fork within one whenever tools run in parallel."""

    parent: "_Exchange | None"
    events: list[list[Event]] = field(default_factory=list)


class Branches:
    """Holds a file's events until it is known which of them were taken back."""

    def __init__(self, cursor: Cursor) -> None:
        self._cursor, self._is_resumed = cursor, bool(cursor.offset)
        self._live = self._current = _Exchange(None)
        self._by_record = {cursor.tip: self._live} if cursor.tip else {}
        self._holding: list[_Exchange] = []
        self._held = 0

    def link(self, record: str, parent: str, is_prompt: bool) -> None:
        """Place the next record. One whose parent is missing goes on from the last prompt."""
        if self._is_resumed and parent not in self._by_record:
            raise StartOver
        self._current = self._by_record.get(parent, self._live)
        if is_prompt:
            self._live = self._current = _Exchange(self._current)
        self._by_record[record] = self._current
        self._cursor.tip = record

    def prompt(self, record: str = "") -> None:
        """Place the next prompt, where records do not name their parents."""
        self._live = self._current = _Exchange(self._live)
        if record:
            self._by_record[record] = self._live

    def rewind(self, prompts: int) -> None:
        while prompts > 0 and self._live.parent:
            self._live, prompts = self._live.parent, prompts - 1
        self._current = self._live
        if prompts > 0 and self._is_resumed:
            raise StartOver

    def rewind_to_before(self, prompt: str) -> None:
        if (exchange := self._by_record.get(prompt)) and exchange.parent:
            self._live = self._current = exchange.parent
        elif self._is_resumed:
            raise StartOver

    def add(self, events: Iterable[Event]) -> list[Event]:
        """Emptying the returned list takes the events back."""
        if added := list(events):
            if not self._current.events:
                self._holding.append(self._current)
            for event in added if not self._cursor.opening else ():
                self._cursor.note_opening(event)
            self._current.events.append(added)
            self._held += sum(len(event.text) + _COST_OF_AN_EVENT for event in added)
        return added

    @property
    def is_full(self) -> bool:
        return self._held > LONGEST_REWIND

    def release(self) -> Iterator[Event]:
        """What the live branch holds. The rest is dropped."""
        live = [self._live]
        while parent := live[-1].parent:
            live.append(parent)
        for exchange in reversed(live):
            for events in exchange.events:
                yield from events
        for exchange in self._holding:
            exchange.events = []
        self._holding, self._held = [], 0
