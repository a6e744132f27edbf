"""Within one session, merge what was said twice and set aside what was later reversed."""

import re
from collections.abc import Sequence
from itertools import permutations

from afterword.pipeline.blocks.kinds import MemoryBlock
from afterword.pipeline.extraction import encoder
from afterword.pipeline.search.claims import Claim
from afterword.pipeline.search.embedder import Embedder
from afterword.pipeline.search.matching import reading_of, similarities
from afterword.pipeline.search.structure import differences, sameness, statements
from afterword.pipeline.text import words

_SAME_TOPIC = 0.25
_MOST_QUOTES = 4


def consolidate(
    blocks: Sequence[MemoryBlock], embedder: Embedder | None
) -> tuple[list[MemoryBlock], list[MemoryBlock]]:
    """The blocks that stand and those that were reversed, given in the order of the session."""
    blocks = merged(blocks)
    alike = similarities([f"{block.title}. {block.detail}" for block in blocks], embedder)
    reversed_later = [
        earlier
        for before, earlier in enumerate(blocks)
        if any(
            _reverses(block, earlier, float(alike[before, at]))
            for at, block in enumerate(blocks[before + 1 :], before + 1)
        )
    ]
    return [block for block in blocks if block not in reversed_later], reversed_later


def merged(blocks: Sequence[MemoryBlock]) -> list[MemoryBlock]:
    standing: list[MemoryBlock] = []
    for block in blocks:
        for earlier in list(standing):
            if both := _merged(earlier, block):
                block = both
                standing.remove(earlier)
        standing.append(block)
    return standing


def _reverses(later: MemoryBlock, earlier: MemoryBlock, similarity: float) -> bool:
    if later.evidence == earlier.evidence or (earlier.persons_words and not later.persons_words):
        return False
    if encoder.read("memory", earlier.detail).lasting_kind == "lesson":
        return False  # Why something failed stays true after it has been dropped.
    if differences.serve_other_ends(*map(statements.read, (earlier.detail, later.detail))):
        return False
    old = Claim(earlier.detail)
    said = [later.detail, *(e.quote for e in later.evidence if e.speaker == "user")]
    for claim in map(Claim, said):
        named = claim.proper_nouns.union(
            *map(words.stems, [*claim.values, *re.findall(r"\w+-[\w-]+", claim.text)])
        )
        rejected = claim.passed_over & named
        if similarity >= _SAME_TOPIC and rejected and rejected <= old.affirmed - old.denied:
            return not (claim.affirmed & named) <= old.stems or not claim.affirmed & named
    return reading_of(earlier.detail, later.detail) == "conflict"


def _merged(earlier: MemoryBlock, later: MemoryBlock) -> MemoryBlock | None:
    """The one that says all that the other does, if either does, with the evidence of both."""
    for kept, other in sorted(permutations((later, earlier)), key=lambda p: -len(p[0].detail)):
        if sameness.restates(statements.read(kept.detail), statements.read(other.detail)):
            evidence = list(dict.fromkeys([*kept.evidence, *other.evidence]))[:_MOST_QUOTES]
            return kept.model_copy(update={"evidence": evidence, "said_at": later.said_at})
    return None
