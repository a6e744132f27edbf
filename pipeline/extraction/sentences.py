"""Cut turns into the sentences that a grader cites and that code quotes."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from afterword.pipeline.blocks.kinds import Evidence, Speaker
from afterword.pipeline.extraction import encoder
from afterword.pipeline.text import words
from afterword.pipeline.transcripts import origins
from afterword.pipeline.transcripts.turns import Turn

LONGEST_SENTENCE = 420
_SHORT_LINE = 140
_LABELS = {"pasted": "Pasted text", "unknown": "Unknown source"}

_FENCE = re.compile(r"\s*(```|~~~)")
_DECORATION = re.compile(r"\s*(?:[-*+•❯>]\s+|#{1,6}\s+|\|\s*)*")
_SENTENCE_END = re.compile(
    r"(?<=[^\s\d][^\s.][.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)\s+(?=[^\sa-z(])"
    r"|(?:(?<=\w\d[.!?])|(?<= [.!?]))\s+(?=[A-Z])|(?<=[。！？])"
)
# People often start a sentence in lower case. A label such as "B." or "**Option 2.**" ends none.
_ANY_SENTENCE_END = re.compile(
    r"(?:(?<=\w\w[.!?])|(?<=[`)][.!?]))(?<!\bvs\.)(?<!\betc\.)(?<!\d\d\.)\s+(?=[^\s(])|(?<=[。！？])"
)
_LINK = re.compile(r"\[([^\]\n]+)\]\([^)\s]+\)")


@dataclass(frozen=True, eq=False)
class Sentence:
    quote: str
    """Exactly as it stands in the turn."""
    line: int | None
    turn: Turn
    is_quoted: bool = False
    """Set off with `>`, so that its words are someone else's."""

    @cached_property
    def text(self) -> str:
        """Without the markup that would only cost tokens."""
        plain = _LINK.sub(r"\1", self.quote).replace("**", "").replace(" | ", ": ")
        return words.one_line(plain.replace(" (Recommended)", ""))

    @cached_property
    def stems(self) -> set[str]:
        return words.stems(self.text)

    @cached_property
    def reading(self) -> encoder.Reading:
        return encoder.read(self.turn.role, self.text)

    @property
    def is_question(self) -> bool:
        return self.text.endswith(("?", "？"))

    @property
    def by_user(self) -> bool:
        return self.turn.role == "user" and not self.turn.is_foreign

    @property
    def speaker(self) -> Speaker | None:
        if self.turn.is_foreign:
            return "pasted" if self.turn.origin == "pasted" else "unknown"
        return None if self.is_quoted else self.turn.role

    @property
    def evidence(self) -> Evidence:
        return Evidence(quote=self.quote, line=self.line, speaker=self.speaker)

    @property
    def label(self) -> str:
        """Whose it is, for a model or a reader."""
        return _LABELS.get(self.turn.origin, self.turn.role.title())


Passage = list[Sentence]


def split(turn: Turn) -> list[Sentence]:
    """The turn's prose, leaving out fenced code and lines that are not language."""
    return [sentence for part in origins.parts(turn) for sentence in _of_one_origin(part)]


def _of_one_origin(turn: Turn) -> list[Sentence]:
    sentences = []
    fenced = False
    for offset, line in enumerate(turn.text.split("\n")):
        if _FENCE.match(line) and line.count("```") < 2:
            fenced = not fenced
        elif not fenced:
            number = turn.line + offset if turn.line and turn.spans_lines else turn.line
            decoration = _DECORATION.match(line)
            content = line[decoration.end() if decoration else 0 :].strip(" |\t")
            is_quoted = line.lstrip().startswith(">")
            sentences += [Sentence(piece, number, turn, is_quoted) for piece in _pieces(content)]
    return sentences


def finely(sentences: Iterable[Sentence]) -> list[Sentence]:
    """With the short lines that `split` keeps whole cut into their sentences too."""
    cut = ((each, _ANY_SENTENCE_END.split(each.quote)) for each in sentences)
    return [
        replace(each, quote=piece) if len(pieces) > 1 else each
        for each, pieces in cut
        for piece in filter(None, pieces)
    ]


def quotable(text: str) -> Iterator[str]:
    """Every stretch that could be quoted, finest first. Code counts too."""
    for line in text.split("\n"):
        for piece in _pieces(_DECORATION.sub("", line, count=1).strip(" |\t")):
            yield from dict.fromkeys([*filter(None, _ANY_SENTENCE_END.split(piece)), piece])


def _pieces(line: str) -> Iterator[str]:
    # A short line, a table's row or a listed option loses its sense when it is cut up.
    whole = len(line) <= _SHORT_LINE or " | " in line
    for sentence in [line] if whole else _SENTENCE_END.split(line):
        for piece in _bounded(sentence):
            if sum(map(str.isalnum, piece)) >= 0.4 * len(piece) > 0:
                yield piece


def _bounded(sentence: str) -> Iterator[str]:
    while len(sentence) > LONGEST_SENTENCE:
        cut = sentence.rfind(" ", LONGEST_SENTENCE // 2, LONGEST_SENTENCE)
        cut = cut if cut > 0 else LONGEST_SENTENCE
        yield sentence[:cut]
        sentence = sentence[cut:].lstrip()
    yield sentence.strip()
