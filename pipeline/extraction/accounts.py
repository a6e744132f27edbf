"""Turn a session into blocks for the project's own stores: episode, focus and user context."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property, partial

from afterword.pipeline.blocks.kinds import (
    Block,
    FocusBlock,
    MemoryBlock,
    PreferenceBlock,
    block_id,
)
from afterword.pipeline.extraction import stances
from afterword.pipeline.extraction.crop import Crop, Entry, Once
from afterword.pipeline.extraction.exchanges import exchanges
from afterword.pipeline.extraction.grader import Grader, Note
from afterword.pipeline.extraction.grounding import Shown
from afterword.pipeline.extraction.sentences import Passage, Sentence, finely
from afterword.pipeline.extraction.source import Source, holds_secret, preference_key, with_line
from afterword.pipeline.extraction.story import Story
from afterword.pipeline.stores.episodes import layout
from afterword.pipeline.stores.memories.parsing import title_of
from afterword.pipeline.text import words
from afterword.pipeline.text.digests import digest

FOCUS_OPENING = "Noted from a session."
TITLE = "Title"

_MOST_OF_A_KIND = 6
_LEAD_IN = re.compile(
    r"(?i)^((\w+ )?question:|\d\.|(do you )?want me to|would you like (me )?to"
    r"|(shall|should) (i|we)) "
)


class Accounts:
    """A capable model has written most of these. For any other, they are in the words said."""

    def __init__(
        self, source: Source, said: Passage, before: Passage, grader: Grader, once: Once
    ) -> None:
        self._source, self._grader, self._once = source, grader, once
        self._said, self._before = finely(said), finely(before)
        self._is_read_whole = grader.method == "whole"

    def user_context(self, crop: Crop) -> Iterator[Block]:
        found = crop.others if self._is_read_whole else [*self._stances()]
        yield from found
        stated = {e.quote for b in found if b.record == "preference" for e in b.evidence}
        for memory in crop.memories:  # A correction suggests a preference, and states none.
            quotes = [each for each in memory.evidence if each.speaker == "user"]
            is_stated = any(said in each.quote for said in stated for each in quotes)
            if memory.type == "correction" and quotes and not is_stated:
                shared = memory.model_dump(include=set(PreferenceBlock.model_fields) - {"record"})
                own = {
                    "id": block_id(memory.id, "preference"),
                    "title": preference_key(memory.title, quotes[0].quote),
                    "validated": False,
                    "evidence": quotes,
                }
                yield PreferenceBlock.model_validate(shared | own)

    def focus(self) -> Iterator[Block]:
        story = self._story
        if not story.has_work:
            return
        parts = {
            "Last asked for": story.last_request or story.request[:1],
            "Where it stood": story.since_last_request.report,
            "Left open": [s for s in story.left_open if s not in story.last_request][:3],
        }
        lines = [f"{name}: {' '.join(map(_ended, said))}" for name, said in parts.items() if said]
        quotes = [sentence for said in parts.values() for sentence in said]
        note = Note("Where the work stood", "\n".join([FOCUS_OPENING, *lines]), quotes)
        times = {"said_at": self._ended_at, "since": self._said[0].turn.at}
        yield FocusBlock.model_validate(self._source.fields("focus", note) | times)

    def episode(self, crop: Crop) -> Iterator[Block]:
        """One, if the work diagnosed something, failed instructively or settled a design."""
        if self._is_read_whole:
            yield from self._written_episode(crop.episode)
            return
        story, memories = self._story, crop.memories
        decided = [m for m in memories if m.type == "decision" and m.persons_words]
        if not story.has_work or not (story.lessons or decided or crop.withdrawn):
            return
        goal, outcome = _verbatim(story.request), _verbatim(story.result)
        heading = Note(goal.title, goal.text, story.request[:1] + story.result[:1])
        facts = [m for m in memories if m.type in ("fact", "reference")]
        retold = "\n".join(evidence.quote for memory in memories for evidence in memory.evidence)
        texts = {
            "Context": _quoted(story.requests[:4] or story.request[:2]),
            "Goal": [with_line(goal.text, story.request[0].line)],
            "Why": _quoted(story.reasons),
            "Outcome": [with_line(outcome.text, story.result[0].line)],
            "Current State": _quoted(story.standing),
            "Important Findings": _retold(facts)
            + _quoted([lesson for lesson in story.lessons if lesson.quote not in retold]),
            "Decisions": _retold([m for m in memories if m not in facts and m.persons_words]),
            "Failed Approaches": _retold(crop.withdrawn, "Later dropped: ")
            + _quoted(story.failures),
            "Validation": _quoted(story.checks),
            "Open Questions": _quoted(story.questions),
            "Next Steps": _quoted(story.next_steps),
            "Relevant Files": [f"- `{path}`" for path in story.files],
        }
        yield from self._titled(
            heading, lambda note: self._source.episode(note, texts, self._ended_at)
        )

    def _written_episode(self, entries: Sequence[Entry]) -> Iterator[Block]:
        texts = defaultdict[str, list[str]](list)
        for entry in entries:
            mark = "" if entry.section in layout.PROSE else "- "
            texts[entry.section].append(with_line(mark + entry.text, entry.line))
        texts["Relevant Files"] = [f"- `{path}`" for path in self._story.files]
        if texts["Goal"] or texts["Outcome"]:
            first = min(
                entries, key=lambda entry: (entry.section != TITLE, entry.section != "Goal")
            )
            cited = [each for each in self._said if each.quote in first.quote][:1] or self._said[:1]
            heading = Note(title_of(first.text).rstrip("."), first.text, cited)
            yield self._source.episode(heading, texts, self._ended_at)

    def _stances(self) -> Iterator[Block]:
        found, source = exchanges(self._before + self._said), self._source
        for liking in stances.likings(found)[-_MOST_OF_A_KIND:]:
            made = partial(source.preference, is_stated=not liking.is_inferred)
            yield from self._titled(_verbatim([liking.said]), made)
        for ruling in list(stances.rulings(found))[-_MOST_OF_A_KIND:]:
            quotes = list(dict.fromkeys([*ruling.proposal, *ruling.said]))
            note = replace(_verbatim(ruling.proposal), cited=quotes)
            yield from self._titled(note, partial(source.decision, verdict=ruling.verdict))

    def _titled(self, note: Note, made: Callable[[Note], Block]) -> list[Block]:
        """A small model may invert a verdict or drop a "not", so it gives only the title."""

        def ask() -> Crop:
            wording = self._grader.word(note.cited[0], note.cited)
            found = wording and Shown(note.cited).checked(replace(note, title=wording.title))
            is_usable = found and found.title != note.text.rstrip(".") and not holds_secret(found)
            return Crop(
                others=[made(replace(note, title=found.title) if found and is_usable else note)]
            )

        return self._once(digest("title", note.text, *(s.quote for s in note.cited)), ask).others

    @cached_property
    def _story(self) -> Story:
        return Story(exchanges(self._said))

    @property
    def _ended_at(self) -> datetime:
        return max(filter(None, (each.turn.at for each in self._said)), default=datetime.now(UTC))


def _verbatim(passage: Passage) -> Note:
    first, *rest = map(_ended, passage[:2])
    if (subject := _LEAD_IN.sub("", first)) != first:
        first = subject[:1].upper() + subject[1:]
        first = first if rest else re.sub(r"\?$", ".", first)  # An offer, worded as the action.
    text = words.shorten(" ".join([first, *rest]), 400)
    return Note(title_of(first).rstrip("?？"), text, passage)


def _ended(sentence: Sentence) -> str:
    text = sentence.text.rstrip(":")
    return text if text.endswith(tuple(".!?。！？")) else f"{text}."


def _quoted(sentences: Sequence[Sentence]) -> list[str]:
    return [with_line(f"- {s.label}: “{s.text}”", s.line) for s in sentences]


def _retold(memories: Sequence[MemoryBlock], label: str = "") -> list[str]:
    told = memories[:_MOST_OF_A_KIND]
    return [with_line(f"- {label}{m.detail}", m.evidence[0].line) for m in told]
