"""A block: a proposed record on its way from a grader, an agent or a person into a store."""

from datetime import datetime
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from afterword.config.settings import Category
from afterword.pipeline.text.digests import digest
from afterword.pipeline.text.secrets import redact
from afterword.pipeline.text.words import one_line

Speaker = Literal["user", "assistant", "pasted", "unknown"]

GLOBAL = "global"
RULE_CATEGORIES: tuple[Category, ...] = ("correction", "playbook")


class Hold(StrEnum):
    """Why a block waits for a person."""

    CONTRADICTION = "CONTRADICTION"
    SENSITIVE = "SENSITIVE"
    AMBIGUOUS_SCOPE = "AMBIGUOUS-SCOPE"
    NEW_DIR = "NEW-DIR"
    UNCONFIRMED_RULE = "UNCONFIRMED-RULE"
    REPLACES_TEXT = "REPLACES-TEXT"
    REVIEW_ONLY = "REVIEW-ONLY"
    DRAFT = "DRAFT"
    SHARED = "SHARED"
    INFERRED = "INFERRED"
    RECURRING = "RECURRING"
    FOR_TEAM = "FOR-TEAM"
    RIVAL_GONE = "RIVAL-GONE"


class Value(BaseModel):
    """Data that crosses a boundary."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Evidence(Value):
    """Words that code found in a transcript."""

    quote: str
    line: int | None = None
    speaker: Speaker | None = None


class _Proposed(Value):
    _WRITTEN: ClassVar[tuple[str, ...]] = ("scope", "title", "detail", "contradicts")

    id: str
    scope: str
    """`global`, a configured scope, a project's name, or empty to have it worked out."""
    type: Category
    title: str
    detail: str
    cues: list[str] = []
    confidence: float | None = None
    evidence: list[Evidence] = []
    session_id: str = ""
    transcript: str = ""
    said_at: datetime
    origin: Literal["grader", "agent", "person", "audit"] = "grader"
    contradicts: str = ""
    validated: bool = True

    @property
    def persons_words(self) -> str:
        return " ".join(each.quote for each in self.evidence if each.speaker == "user")

    @property
    def own_text(self) -> str:
        """Every field that its author wrote."""
        return "\n".join([*(getattr(self, name) for name in self._WRITTEN), *self.cues])

    @property
    def all_text(self) -> str:
        return "\n".join([self.own_text, *(evidence.quote for evidence in self.evidence)])

    @property
    def claim(self) -> str:
        """What it asserts, to be compared with other records. Empty if it asserts nothing."""
        return ""

    def redacted(self) -> Self:
        fields: dict[str, object] = {name: redact(getattr(self, name)) for name in self._WRITTEN}
        fields["cues"] = [redact(cue) for cue in self.cues]
        fields["evidence"] = [
            e.model_copy(update={"quote": redact(e.quote)}) for e in self.evidence
        ]
        return self.model_copy(update=fields)


class MemoryBlock(_Proposed):
    _WRITTEN = (*_Proposed._WRITTEN, "suggested_path", "project", "topic", "replaces")

    record: Literal["memory"] = "memory"
    suggested_path: str = ""
    project: str = ""
    topic: str = ""
    replaces: str = ""
    judged: bool = False
    """Whether a capable model or the fitted judge has found that it lasts."""

    @property
    def claim(self) -> str:
        return self.detail


class PreferenceBlock(_Proposed):
    """The title is its key, and the detail its value."""

    record: Literal["preference"] = "preference"

    @property
    def claim(self) -> str:
        return preference_claim(self.title, self.detail)


class DecisionBlock(_Proposed):
    record: Literal["decision"] = "decision"
    verdict: str
    """`approved`, `rejected` or `deferred`."""
    stored_in: Path | None = None
    """Set if it stands for a record with the same id, which a command has written already."""

    @property
    def claim(self) -> str:
        return decision_claim(self.title, self.verdict, self.detail)


class EpisodeBlock(_Proposed):
    record: Literal["episode"] = "episode"


class FocusBlock(_Proposed):
    record: Literal["focus"] = "focus"
    since: datetime | None = None
    """When the work that it tells of began."""


Block = Annotated[
    MemoryBlock | PreferenceBlock | DecisionBlock | EpisodeBlock | FocusBlock,
    Field(discriminator="record"),
]


def load_block(stored: str) -> Block:
    return _adapter().validate_json(stored)


@cache
def _adapter() -> TypeAdapter[Block]:
    return TypeAdapter(Block)


def block_id(source: str, detail: str) -> str:
    """The same wherever the same text comes from the same source, so two homes agree on it."""
    return digest(source, one_line(detail).casefold(), length=10)


def preference_claim(key: str, value: str) -> str:
    """A value of a word or two says nothing without its key."""
    return value if len(value.split()) > 3 else f"{key}: {value}"


def decision_claim(title: str, verdict: str, choice: str) -> str:
    if verdict.casefold() in ("deferred", "routed"):
        return ""
    is_whole = len(choice.split()) > 3 or title.casefold() in choice.casefold()
    if verdict.casefold() == "rejected":
        return f"Do not: {choice}" if is_whole else f"Do not use {choice} for {title}"
    return choice if is_whole else f"{title}: {choice}"
