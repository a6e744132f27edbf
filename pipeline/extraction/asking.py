"""Find what the person asked for, among their yeses, their chores and what they pasted."""

from collections.abc import Iterable
from itertools import dropwhile

from afterword.pipeline.extraction import cues
from afterword.pipeline.extraction.exchanges import Exchange
from afterword.pipeline.extraction.sentences import Sentence
from afterword.pipeline.text import words

_ECHOED = "⎿"
"""Before the output of a command, in a copy of a terminal."""
_NEAR_THE_END = 6
_FILLER = words.stems(
    """agree agreed ahead alright approve approved awesome back bye carry cheers continue cool
    correct exactly exit fine go going good great hello hey hi hmm keep left lets lgtm look lot make
    morning nah next nice no nope off one perfect proceed quit resume retry right sense sound start
    stop sure thank thanks thing thx try way well work worked y yea yeah yep yup"""
)
_CHORES = _FILLER | words.stems(
    """add amend branch change commit create draft everything git main master merge message open
    origin pr pull push request stage up"""
)


def asked_in(exchange: Exchange) -> list[Sentence]:
    """The person's own words, unless all of them only agree, pick an option or urge on."""
    own = (s for s in exchange.typed if not (s.is_quoted or s.text.startswith(_ECHOED)))
    typed = [sentence for sentence in own if sentence.turn.manner != "answer"]
    said = list(dropwhile(lambda sentence: not _substance([sentence]) - _FILLER, typed))
    length = len(words.words(" ".join(sentence.text for sentence in said)))
    was_asked = any(s.is_question for s in exchange.asked[-_NEAR_THE_END:])
    is_a_pick = exchange.picked_option and len(_substance(said)) <= 3
    return [] if is_a_pick or (was_asked and length == 1) else said


def main_request(exchanges: Iterable[Exchange]) -> Exchange | None:
    """The first that asks for work. "Commit it", or a rule to keep, serves where none does."""
    fallback = None
    for exchange in exchanges:
        said = asked_in(exchange)
        if _substance(s for s in said if not cues.ASKED_TO_KEEP.search(s.text)) - _CHORES:
            return exchange
        fallback = fallback or (exchange if said else None)
    return fallback


def _substance(sentences: Iterable[Sentence]) -> set[str]:
    return {stem for each in sentences for stem in each.stems if len(stem) > 1}
