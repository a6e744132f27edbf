"""Turn a session into blocks for the project's own stores: episode, focus and user context."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from afterword.pipeline.blocks.kinds import (
    Block,
    DecisionBlock,
    EpisodeBlock,
    FocusBlock,
    MemoryBlock,
    PreferenceBlock,
    block_id,
)
from afterword.pipeline.extraction import cues, stances
from afterword.pipeline.extraction.exchanges import Exchange
from afterword.pipeline.extraction.grader import Task, Wording
from afterword.pipeline.extraction.passages import Passage
from afterword.pipeline.extraction.sentences import Sentence
from afterword.pipeline.extraction.story import Story
from afterword.pipeline.stores.episodes import layout
from afterword.pipeline.stores.memories.parsing import title_of
from afterword.pipeline.text import words

NOTHING = "The session gave nothing for this section."
FOCUS_OPENING = "Noted from a session."
SINGLE_VALUED = {
    "Response length": r"(?i)\b(concise|brief|terse|verbose)\b|(?=.*\b(short|long|detail))"
    r".*\b(answer|response|repl|explanation)",
    "Language": r"\b(?i:answer|reply|respond) in [A-Z][a-z]+(ish|ese|an|ch|ic)\b",
}
"""Preferences of which a person has only one, so that a new one plainly replaces the old."""

_MOST_OF_A_KIND = 6

Word = Callable[[Task, Sequence[Passage]], list[Wording | None]]


@dataclass(frozen=True)
class Accounts:
    session: str
    path: str
    project: str
    exchanges: Sequence[Exchange]
    word: Word
    """A grounded wording for each passage, or None where the grader saw nothing to keep."""

    def preferences(self, memories: Sequence[MemoryBlock]) -> Iterator[Block]:
        likings = stances.likings(self.exchanges)[-_MOST_OF_A_KIND:]
        worded = self.word("preference", [[liking.said] for liking in likings])
        for liking, wording in zip(likings, worded, strict=True):
            if wording:
                key = _key(wording.title, liking.said.text)
                fields = self._fields("preference", key, wording.text, [liking.said])
                yield PreferenceBlock(**fields, validated=not liking.is_inferred)
        stated = {liking.said.quote for liking in likings}
        for memory in memories:  # A correction suggests a preference, and states none.
            quotes = [each for each in memory.evidence if each.speaker == "user"]
            is_stated = any(said in each.quote for said in stated for each in quotes)
            if memory.type == "correction" and quotes and not is_stated:
                shared = memory.model_dump(include=set(PreferenceBlock.model_fields) - {"record"})
                own = {
                    "id": block_id(memory.id, "preference"),
                    "title": _key(memory.title, quotes[0].quote),
                    "validated": False,
                    "evidence": quotes,
                }
                yield PreferenceBlock.model_validate(shared | own)

    def decisions(self) -> Iterator[Block]:
        rulings = list(stances.rulings(self.exchanges))[-_MOST_OF_A_KIND:]
        worded = self.word("proposal", [ruling.proposal for ruling in rulings])
        for ruling, wording in zip(rulings, worded, strict=True):
            title, text = wording or verbatim(ruling.proposal)
            quotes = list(dict.fromkeys([*ruling.proposal, *ruling.said]))
            fields = self._fields("decision", title, text, quotes, ruling.verdict)
            yield DecisionBlock(**fields, verdict=ruling.verdict)

    def focus(self) -> Iterator[Block]:
        story = Story(self.exchanges)
        if not story.has_work:
            return
        parts = {
            "Last asked for": story.last_request or story.request[:1],
            "Where it stood": story.since_last_request.report,
            "Left open": [s for s in story.left_open if s not in story.last_request][:3],
        }
        lines = [f"{name}: {' '.join(map(_ended, said))}" for name, said in parts.items() if said]
        quotes = [sentence for said in parts.values() for sentence in said]
        text = "\n".join([FOCUS_OPENING, *lines])
        fields = self._fields("focus", "Where the work stood", text, quotes)
        started = (self.exchanges[0].said or self.exchanges[0].outcome or quotes)[0].turn.at
        yield FocusBlock.model_validate(fields | {"said_at": self._ended_at, "since": started})

    def episode(
        self, memories: Sequence[MemoryBlock], reversed_later: Sequence[MemoryBlock]
    ) -> Iterator[Block]:
        """One, if the work diagnosed something, failed instructively or settled a design."""
        story = Story(self.exchanges)
        decided = [m for m in memories if m.type == "decision" and m.persons_words]
        if not story.has_work or not (story.lessons or decided or reversed_later):
            return
        goal, outcome = self.word("summary", [story.request, story.result])
        title, aim = goal or verbatim(story.request)
        if outcome and len(words.stems(title) - cues.WORKFLOW) < 3:  # As in "look at ticket 12".
            title = outcome.title
        facts = [m for m in memories if m.type in ("fact", "reference")]
        retold = "\n".join(evidence.quote for memory in memories for evidence in memory.evidence)
        texts = {
            "Context": _quoted(story.requests[:4] or story.request[:2]),
            "Goal": [_cited(aim, story.request[0].line)],
            "Why": _quoted(story.reasons),
            "Outcome": [_cited((outcome or verbatim(story.result)).text, story.result[0].line)],
            "Current State": _quoted(story.standing),
            "Important Findings": _retold(facts)
            + _quoted([lesson for lesson in story.lessons if lesson.quote not in retold]),
            "Decisions": _retold([m for m in memories if m not in facts and m.persons_words]),
            "Failed Approaches": _retold(reversed_later, "Later dropped: ")
            + _quoted(story.failures),
            "Validation": _quoted(story.checks),
            "Open Questions": _quoted(story.questions),
            "Next Steps": _quoted(story.next_steps),
            "Relevant Files": [f"- `{path}`" for path in story.files],
        }
        bodies = {name: "\n".join(lines) or NOTHING for name, lines in texts.items()}
        bodies["Context"] += f"\n\nDrafted from session {self.session}; lines are its transcript's."
        text = layout.render(title, None, self._ended_at.date(), bodies)
        fields = self._fields("episode", title, text, story.request[:1] + story.result[:1])
        yield EpisodeBlock.model_validate(fields | {"said_at": self._ended_at})

    @property
    def _ended_at(self) -> datetime:
        times = (s.turn.at for e in self.exchanges for s in (*e.said, *e.outcome))
        return max(filter(None, times), default=datetime.now(UTC))

    def _fields(
        self, record: str, title: str, text: str, quotes: Passage, verdict: str = ""
    ) -> dict[str, Any]:
        return {
            "id": block_id(f"{self.session} {record} {verdict}", text),
            "scope": self.project,
            "type": "decision" if record == "decision" else "context",
            "title": title,
            "detail": text,
            "evidence": [sentence.evidence for sentence in quotes],
            "session_id": self.session,
            "transcript": quotes[-1].turn.path or self.path,
            "said_at": quotes[-1].turn.at or datetime.now(UTC),
        }


def verbatim(passage: Passage) -> Wording:
    """For want of a model's wording that the passage bears out."""
    first, *rest = map(_ended, passage[:2])
    if (subject := cues.LEAD_IN.sub("", first)) != first:
        first = subject[:1].upper() + subject[1:]
        first = first if rest else re.sub(r"\?$", ".", first)  # An offer, worded as the action.
    return Wording(title_of(first).rstrip("?？"), words.shorten(" ".join([first, *rest]), 400))


def _key(title: str, said: str) -> str:
    usual = (key for key, cue in SINGLE_VALUED.items() if re.search(cue, said))
    return next(usual, re.sub(r"[:*]", "", title))


def _ended(sentence: Sentence) -> str:
    text = sentence.text.rstrip(":")
    return text if text.endswith(tuple(".!?。！？")) else f"{text}."


def _cited(text: str, line: int | None) -> str:
    return f"{text} (line {line})" if line else text


def _quoted(sentences: Sequence[Sentence]) -> list[str]:
    return [_cited(f"- {s.label}: “{s.text}”", s.line) for s in sentences]


def _retold(memories: Sequence[MemoryBlock], label: str = "") -> list[str]:
    return [_cited(f"- {label}{m.detail}", m.evidence[0].line) for m in memories[:_MOST_OF_A_KIND]]
