"""Grading itself: redacted turns in, checked blocks out. It knows no home, so it runs anywhere."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from afterword.config.progress import Progress
from afterword.config.settings import ProjectStore
from afterword.pipeline.blocks.kinds import MemoryBlock
from afterword.pipeline.extraction import sifting
from afterword.pipeline.extraction.accounts import Accounts
from afterword.pipeline.extraction.crop import Crop, Once
from afterword.pipeline.extraction.echoes import without_echoes
from afterword.pipeline.extraction.grader import Assignment, Grader
from afterword.pipeline.extraction.sentences import Passage, split
from afterword.pipeline.extraction.source import Source
from afterword.pipeline.extraction.whole import WholeReader
from afterword.pipeline.transcripts.turns import Turn

Task = Callable[[Grader, Once, Progress], Crop]
"""A method of a `Sheet`. It can be pickled."""


@dataclass(frozen=True)
class Sheet:
    """All that is handed out for one round of a session."""

    source: Source
    turns: Sequence[Turn]
    earlier: Sequence[Turn]
    injected: Sequence[str]
    kept: Sequence[MemoryBlock]
    """What the session has given so far."""
    wanted: str
    stores: Sequence[ProjectStore]

    def read(self, grader: Grader, once: Once, progress: Progress) -> Crop:
        source, said, before = self.source, self._said, self._before
        if not said:
            return Crop()
        if grader.method == "verbatim":
            return sifting.quoted(source, said)
        if grader.method == "passages":
            # Most sessions make no call, but must wait for a person who has yet to choose a model.
            grader.require_model()
            return sifting.worded(source, said, before, grader, once, progress)
        again = {sentence.evidence for sentence in said}
        kept = [block for block in self.kept if not again.issuperset(block.evidence)]
        assignment = Assignment(said, before, wanted=self.wanted, stores=self.stores)
        return WholeReader(source, grader, once, progress).read(assignment, kept)

    def account(self, crop: Crop, grader: Grader, once: Once, _: Progress) -> Crop:
        """The blocks for the project's own stores. `crop` is what stands of the reading."""
        told = Crop()
        if self._said:
            accounts = Accounts(self.source, self._said, self._before, grader, once)
            told.others += accounts.user_context(crop) if "user" in self.stores else ()
            told.others += accounts.focus() if "state" in self.stores else ()
            told.others += accounts.episode(crop) if "episodes" in self.stores else ()
        return told

    @cached_property
    def _said(self) -> Passage:
        return self._sentences(self.turns)

    @cached_property
    def _before(self) -> Passage:
        return self._sentences(self.earlier)

    def _sentences(self, turns: Sequence[Turn]) -> Passage:
        sentences = [each for turn in turns for each in split(turn)]
        return without_echoes(sentences, self.injected) if self.injected else sentences
