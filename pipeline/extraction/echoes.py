"""Leave out the assistant repeating standing context, which must not be learned again."""

import re
from collections.abc import Iterable

from afterword.pipeline.extraction.sentences import Passage, Sentence
from afterword.pipeline.text import words

_SHARED = 0.7


def without_echoes(sentences: Iterable[Sentence], injected: Iterable[str]) -> Passage:
    texts = (line for text in injected for line in re.split(r"\n|\\n|(?<=\.) ", text))
    lines = [stems for stems in map(words.stems, texts) if len(stems) >= 2]

    def repeats(stems: set[str]) -> bool:
        return any(
            len(stems & line) >= min(3, len(line))
            and max(words.coverage(stems, line), words.coverage(line, stems)) >= _SHARED
            for line in lines
        )

    return [each for each in sentences if each.turn.role == "user" or not repeats(each.stems)]
