"""What the pipeline needs of a grader. A front door hands one in."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from afterword.config.settings import Category, ProjectStore
from afterword.pipeline.extraction.sentences import Passage, Sentence
from afterword.pipeline.search.matching import Relation

if TYPE_CHECKING:
    from afterword.pipeline.reports.judging import Judge

Method = Literal["whole", "passages", "verbatim"]
"""A capable model reads it all, a small one words what the weights choose, or there is none."""
Verdict = Literal["approved", "rejected", "deferred"]


class Wording(NamedTuple):
    title: str
    text: str


@dataclass(frozen=True)
class Note:
    """Something as a grader words it, not yet checked."""

    title: str
    text: str
    cited: Passage


@dataclass(frozen=True)
class Assignment:
    """What a capable model is asked to read."""

    sentences: Passage
    before: Passage = field(default_factory=list)
    """Read already. It may hold the question that the first sentence answers."""
    is_last: bool = True
    kept: Sequence[str] = ()
    """The memories that the session has given so far."""
    wanted: str = ""
    """The project's own word on what to keep."""
    stores: Collection[ProjectStore] = ()


@dataclass
class Notes:
    """A capable model's reply."""

    memories: list[tuple[Category, Note]] = field(default_factory=list)
    withdrawn: list[tuple[int, Passage]] = field(default_factory=list)
    """A place in `kept`, and the sentences that overturn it."""
    preferences: list[tuple[bool, Note]] = field(default_factory=list)
    """With whether the person stated it."""
    verdicts: list[tuple[Verdict, Note]] = field(default_factory=list)
    episode: list[Note] = field(default_factory=list)
    """The title of each is its section."""
    invalid: int = 0
    """Items that were malformed, or cited what is not there."""


class Grader(Protocol):
    """Whatever asks a model raises `ModelError` or `DeferredError`."""

    @property
    def method(self) -> Method: ...

    @property
    def is_hosted(self) -> bool:
        """Whether what it is given leaves this machine."""

    def require_model(self) -> None:
        """Raises unless the model has been set up."""

    def fitting(self, assignment: Assignment) -> int:
        """How many of its sentences, from the first, one call can take. At least one."""

    def read(self, assignment: Assignment) -> Notes:
        """Raises `TooLongError` if that was too many after all."""

    def word(self, heart: Sentence, passage: Passage) -> Wording | None:
        """One sentence of the passage, made to stand alone. None if there is no model."""

    def auditor(self, may_see: Callable[[str], bool]) -> "Judge | None":
        """For audit reports. None where there is no model."""

    def judge(self, stored: str, new: str) -> Relation | None:
        """None where it cannot say. Raises `DeferredError`."""
