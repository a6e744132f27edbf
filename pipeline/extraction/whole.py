"""Have a capable model read a session whole, and check what it names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from afterword.config.errors import TooLongError
from afterword.config.progress import Progress
from afterword.pipeline.blocks.kinds import MemoryBlock
from afterword.pipeline.extraction.crop import Crop, Entry, Once
from afterword.pipeline.extraction.grader import Assignment, Grader, Note, Notes
from afterword.pipeline.extraction.grounding import Shown
from afterword.pipeline.extraction.sentences import Passage
from afterword.pipeline.extraction.source import Source, holds_secret
from afterword.pipeline.text.digests import digest

_OVERLAP = 4
"""Sentences of one part that are shown again with the next."""


@dataclass
class WholeReader:
    source: Source
    grader: Grader
    once: Once
    progress: Progress
    _most: int | None = None
    """The sentences that a call may hold, once the model has refused more."""

    def read(self, assignment: Assignment, earlier: Sequence[MemoryBlock]) -> Crop:
        """In one call where it fits, and else in parts, each told what was kept so far."""
        crop, sentences = Crop(), assignment.sentences
        while left := sentences[crop.read :]:
            self.progress("Grading parts of a session", crop.read, len(sentences))
            kept = [block for block in (*earlier, *crop.memories) if block not in crop.withdrawn]
            before = sentences[max(0, crop.read - _OVERLAP) : crop.read] or assignment.before
            rest = replace(assignment, sentences=left, before=before, kept=[b.detail for b in kept])
            name = digest("whole", *(sentence.quote for sentence in left))
            crop.add(self.once(name, partial(self._next_part, rest, kept)))
        self.progress("Grading parts of a session", len(sentences), len(sentences))
        return crop

    def _next_part(self, rest: Assignment, kept: Sequence[MemoryBlock]) -> Crop:
        while True:
            taken = rest.sentences[: self.grader.fitting(rest)][: self._most]
            before = rest.before[-(self._most or 0) :]
            part = replace(rest, sentences=taken, before=before, is_last=taken == rest.sentences)
            try:
                return self._checked(self.grader.read(part), part, kept)
            except TooLongError:
                if len(taken) == 1:
                    raise
                self._most = (len(taken) + 1) // 2

    def _checked(self, notes: Notes, part: Assignment, kept: Sequence[MemoryBlock]) -> Crop:
        crop, source = Crop(read=len(part.sentences), ungrounded=notes.invalid), self.source
        shown, new = Shown(part.before + part.sentences), set(part.sentences)

        def checked(note: Note, needs_person: bool = False) -> Note | None:
            is_sound = not (holds_secret(note) or new.isdisjoint(note.cited))
            is_sound = is_sound and (not needs_person or _has_person(note.cited))
            found = shown.checked(note) if is_sound else None
            crop.ungrounded += not found
            return found

        for category, note in notes.memories:
            if stopped := source.stopped(note):
                crop.memories.append(stopped)
            elif found := checked(note):
                crop.memories.append(source.memory(category, found))
        for at, cited in notes.withdrawn:
            overturning = [each for each in cited if each in new and not each.turn.is_foreign]
            # What the person laid down, only the person takes back.
            if _has_person(overturning) or (overturning and not kept[at].persons_words):
                crop.withdrawn.append(kept[at])
            else:
                crop.ungrounded += 1
        for is_stated, note in notes.preferences:
            if found := checked(note, needs_person=True):
                crop.others.append(source.preference(found, is_stated))
        for verdict, note in notes.verdicts:
            if found := checked(note, needs_person=True):
                crop.others.append(source.decision(found, verdict))
        for note in notes.episode:
            if found := checked(note):
                quote, line = found.cited[0].quote, found.cited[0].line
                crop.episode.append(
                    Entry(section=note.title, text=found.text, quote=quote, line=line)
                )
        return crop


def _has_person(cited: Passage) -> bool:
    return any(sentence.speaker == "user" for sentence in cited)
