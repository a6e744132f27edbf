"""Find where the person states a preference, or approves or turns down a proposal."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from afterword.pipeline.extraction import cues
from afterword.pipeline.extraction.encoder import Kind
from afterword.pipeline.extraction.exchanges import Exchange
from afterword.pipeline.extraction.grader import Verdict
from afterword.pipeline.extraction.sentences import Passage, Sentence

_LEAST_SUBSTANCE = 3
_LAST_SENTENCES = 6
_LIKELY = 0.6
_ASKING = set("want shall should would could look right correct ready ahead".split())
_VERDICTS: Mapping[Verdict, tuple[Kind, ...]] = {
    "approved": ("yes",),
    "rejected": ("no", "correction", "failed"),
    "deferred": ("later",),
}


@dataclass(frozen=True)
class Liking:
    said: Sentence
    is_inferred: bool


@dataclass(frozen=True)
class Ruling:
    proposal: Passage
    verdict: Verdict
    said: Passage
    """The person's answer, and the reason that follows it."""


def likings(exchanges: Sequence[Exchange]) -> list[Liking]:
    """Stated ones, and choices that the person made more than once."""
    found = []
    choices: dict[frozenset[str], dict[Exchange, Sentence]] = defaultdict(dict)
    for exchange in exchanges:
        for said in _statements(exchange):
            if said.reading.kinds["preference"] >= _LIKELY:
                found.append(Liking(said, is_inferred=False))
            elif said.reading.chance_of("rule", "decision", "correction") >= _LIKELY:
                choices[frozenset(said.stems)][exchange] = said
    repeated = (list(times.values())[-1] for times in choices.values() if len(times) > 1)
    return found + [Liking(said, is_inferred=True) for said in repeated]


def rulings(exchanges: Sequence[Exchange]) -> Iterator[Ruling]:
    for exchange in exchanges:
        said = next(iter(_statements(exchange)), None)
        if said is None or said is not exchange.said[0] or not exchange.asked:
            continue
        verdict = _verdict(said)
        if exchange.picked_option and verdict in (None, "approved"):
            verdict, proposal = "approved", exchange.question_and_pick
        elif exchange.answers_question and not verdict:
            verdict, proposal = "approved", [_question(exchange), said]
        else:
            proposal = _proposal(exchange, is_refused=verdict == "rejected") if verdict else []
        if verdict and _substance(proposal) >= _LEAST_SUBSTANCE:
            yield Ruling(proposal, verdict, [said, *_reason(exchange)])


def _statements(exchange: Exchange) -> list[Sentence]:
    return [said for said in exchange.typed if not said.is_question and not said.is_quoted]


def _reason(exchange: Exchange) -> Passage:
    """What follows a bare yes or no, unless it is about something else."""
    answer, *following = _statements(exchange)[:2]
    is_bare = len(answer.stems) <= 2
    return [
        s for s in following if is_bare and s.reading.chance_of("preference", "request") < _LIKELY
    ]


def _question(exchange: Exchange) -> Sentence:
    last = [s for s in exchange.asked if s.turn is exchange.asked[-1].turn]
    return next((s for s in reversed(last) if s.is_question), last[-1])


def _verdict(said: Sentence) -> Verdict | None:
    likely = (v for v, kinds in _VERDICTS.items() if said.reading.chance_of(*kinds) >= _LIKELY)
    return next(likely, None)


def _proposal(exchange: Exchange, is_refused: bool) -> Passage:
    """The one thing that a yes or a no can have meant. Empty where that is in doubt."""
    closing = exchange.asked[-_LAST_SENTENCES:]
    last, offers = closing[-1], [s for s in closing if s.reading.kinds["proposal"] >= _LIKELY]
    questions = [s for s in closing if s.is_question]
    if exchange.answers_question:
        questions = offers = [_question(exchange)]
    if len(questions) > 1 or any(" or " in s.text or s not in offers for s in questions):
        return []
    if specific := [offer for offer in offers if _substance([offer]) >= _LEAST_SUBSTANCE]:
        return specific[-1:]
    return [last] if is_refused and not offers and last.reading.kinds["plan"] >= _LIKELY else []


def _substance(passage: Passage) -> int:
    return len(set().union(*(s.stems for s in passage)) - cues.WORKFLOW - _ASKING)
