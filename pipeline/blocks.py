"""A block: a proposed memory on its way from a grader, an agent or a person into a store."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict

from afterword.config.settings import Category
from afterword.pipeline.digests import digest
from afterword.pipeline.secrets import redact
from afterword.pipeline.words import one_line

RecordKind = Literal["memory", "episode", "preference", "decision", "focus"]

GLOBAL = "global"
RULE_CATEGORIES: tuple[Category, ...] = ("correction", "playbook")
_WRITTEN_FIELDS = """scope title detail suggested_path project topic replaces contradicts""".split()


class Value(BaseModel):
    """Data that crosses a boundary."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Evidence(Value):
    """Words that code found in a transcript."""

    quote: str
    line: int | None = None
    speaker: Literal["user", "assistant"] | None = None


class Block(Value):
    id: str
    scope: str
    """`global`, a configured scope, a project's name, or empty to have it worked out."""
    type: Category
    title: str
    detail: str
    suggested_path: str = ""
    cues: list[str] = []
    confidence: float | None = None
    evidence: list[Evidence] = []
    session_id: str = ""
    transcript: str = ""
    said_at: datetime
    origin: Literal["grader", "agent", "person"] = "grader"
    project: str = ""
    topic: str = ""
    replaces: str = ""
    contradicts: str = ""
    validated: bool = True
    record: RecordKind = "memory"
    """What it is to become. All but a memory go into one of the project's own stores."""
    verdict: str = ""
    """Of a decision: `approved`, `rejected` or `deferred`."""
    since: datetime | None = None
    """Of a focus: when the work that it tells of began."""

    @property
    def in_persons_words(self) -> bool:
        return any(evidence.speaker == "user" for evidence in self.evidence)

    @property
    def own_text(self) -> str:
        """Every field that its author wrote."""
        return "\n".join([*(getattr(self, name) for name in _WRITTEN_FIELDS), *self.cues])

    @property
    def all_text(self) -> str:
        return "\n".join([self.own_text, *(evidence.quote for evidence in self.evidence)])

    def redacted(self) -> "Block":
        fields: dict[str, object] = {name: redact(getattr(self, name)) for name in _WRITTEN_FIELDS}
        fields["cues"] = [redact(cue) for cue in self.cues]
        fields["evidence"] = [
            e.model_copy(update={"quote": redact(e.quote)}) for e in self.evidence
        ]
        return self.model_copy(update=fields)


def block_id(source: str, detail: str) -> str:
    """The same wherever the same text comes from the same source, so two homes agree on it."""
    return digest(source, one_line(detail).casefold(), length=10)
