"""What a round of a session gives once it is checked, and the keeping of paid replies."""

from collections.abc import Callable
from typing import Protocol

from pydantic import BaseModel

from afterword.pipeline.blocks.kinds import Block, MemoryBlock


class Entry(BaseModel):
    """Of an episode."""

    section: str
    text: str
    quote: str
    line: int | None


class Crop(BaseModel):
    memories: list[MemoryBlock] = []
    withdrawn: list[MemoryBlock] = []
    """Of this round or an earlier one: those that a later turn has overturned."""
    others: list[Block] = []
    """For the project's own stores."""
    episode: list[Entry] = []
    ungrounded: int = 0
    unworthy: int = 0
    read: int = 0
    """How many sentences it is of."""

    def add(self, later: "Crop") -> None:
        for name in type(self).model_fields:
            setattr(self, name, getattr(self, name) + getattr(later, name))
        self.memories = [block for block in self.memories if block not in later.withdrawn]


class Once(Protocol):
    def __call__(self, name: str, ask: Callable[[], Crop]) -> Crop:
        """What `ask` gave under this name before the round was interrupted, or else gives now."""
