"""Make blocks of checked notes. Code gives each its evidence, its scope and its confidence."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from afterword.config.settings import Category
from afterword.pipeline.blocks.kinds import (
    GLOBAL,
    DecisionBlock,
    EpisodeBlock,
    MemoryBlock,
    PreferenceBlock,
    block_id,
)
from afterword.pipeline.extraction.grader import Note, Verdict
from afterword.pipeline.stores.episodes import layout
from afterword.pipeline.text.secrets import REDACTED, has_secret, redact

NOTHING = "The session gave nothing for this section."
SINGLE_VALUED = {
    "Response length": r"(?i)\b(concise|brief|terse|verbose)\b|(?=.*\b(short|long|detail))"
    r".*\b(answer|response|repl|explanation)",
    "Language": r"\b(?i:answer|reply|respond) in [A-Z][a-z]+(ish|ese|an|ch|ic)\b",
}
"""Preferences of which a person has only one, so that a new one plainly replaces the old."""


@dataclass(frozen=True)
class Source:
    session: str
    path: str
    project: str

    def memory(self, category: Category, note: Note) -> MemoryBlock:
        said = [each for each in note.cited if each.speaker == "user"]
        everywhere = any(each.reading.everywhere > 0 for each in said)
        own = {
            "id": block_id(self.session, note.text),
            "scope": GLOBAL if everywhere else self.project,
            "type": category,
            "confidence": 0.9 if said else 0.7,
            "judged": True,
        }
        return MemoryBlock.model_validate(self.fields("memory", note) | own)

    def stopped(self, note: Note) -> MemoryBlock | None:
        """For a note with a credential: none of its text, for the gate to block and report."""
        if not holds_secret(note):
            return None
        return MemoryBlock(
            id=block_id(self.session, redact(note.text)),
            scope=self.project,
            type="fact",
            title=REDACTED,
            detail=REDACTED,
            session_id=self.session,
            said_at=datetime.now(UTC),
        )

    def preference(self, note: Note, is_stated: bool) -> PreferenceBlock:
        key = preference_key(note.title, " ".join(s.text for s in note.cited if s.by_user))
        fields = self.fields("preference", note) | {"title": key, "validated": is_stated}
        return PreferenceBlock.model_validate(fields)

    def decision(self, note: Note, verdict: Verdict) -> DecisionBlock:
        return DecisionBlock(**self.fields("decision", note, verdict), verdict=verdict)

    def episode(
        self, heading: Note, texts: Mapping[str, Sequence[str]], ended_at: datetime
    ) -> EpisodeBlock:
        bodies = {name: "\n".join(texts.get(name, ())) or NOTHING for name in layout.SECTIONS}
        bodies["Context"] += f"\n\nDrafted from session {self.session}; lines are its transcript's."
        text = layout.render(heading.title, None, ended_at.date(), bodies)
        fields = self.fields("episode", Note(heading.title, text, heading.cited))
        return EpisodeBlock.model_validate(fields | {"said_at": ended_at})

    def fields(self, record: str, note: Note, verdict: str = "") -> dict[str, Any]:
        last = note.cited[-1].turn
        return {
            "id": block_id(f"{self.session} {record} {verdict}", note.text),
            "scope": self.project,
            "type": "decision" if record == "decision" else "context",
            "title": note.title,
            "detail": note.text,
            "evidence": [sentence.evidence for sentence in note.cited],
            "session_id": self.session,
            "transcript": last.path or self.path,
            "said_at": last.at or datetime.now(UTC),
        }


def holds_secret(note: Note) -> bool:
    return REDACTED in note.title + note.text or has_secret(f"{note.title} {note.text}")


def preference_key(title: str, said: str) -> str:
    usual = (key for key, cue in SINGLE_VALUED.items() if re.search(cue, said))
    return next(usual, re.sub(r"[:*]", "", title))


def with_line(text: str, line: int | None) -> str:
    return f"{text} (line {line})" if line else text
