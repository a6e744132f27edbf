"""Weigh each sentence of a session: by what it says, where it stands, and what followed it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from math import log, sqrt

from afterword.pipeline.extraction.exchanges import Exchange, exchanges
from afterword.pipeline.extraction.sentences import Passage, Sentence
from afterword.pipeline.fitted.models import chance, weighed

_MOST_COMPARED = 100
_OPENING = 3
"""The sentences with which a person reacts, before they go on to something else."""


@dataclass(frozen=True)
class _Speech:
    """All that one side said before the other spoke."""

    number: int
    sentences: Passage


class Ranking:
    def __init__(self, sentences: Passage) -> None:
        self.sentences = sentences
        self.place = {sentence: at for at, sentence in enumerate(sentences)}
        runs = groupby(sentences, lambda sentence: sentence.turn.role)
        self._speeches = [_Speech(number, [*said]) for number, (_, said) in enumerate(runs)]
        self._speech = {each: speech for speech in self._speeches for each in speech.sentences}
        self._key = {each: chance(each.reading.key) for each in sentences}
        self._strongest = sorted(sentences, key=lambda each: -self._key[each])[:_MOST_COMPARED]
        self._peaks = [max(map(self._key.__getitem__, s.sentences)) for s in self._speeches]
        self._lasting = {s: self._key[s] * chance(s.reading.lasts) for s in sentences}
        self._all_lasting = sum(self._lasting.values())
        counts = Counter(stem for each in sentences for stem in each.stems)
        self._rarity = {stem: log(1 + len(sentences) / n) ** 2 for stem, n in counts.items()}
        self._length = {s: sqrt(sum(map(self._rarity.__getitem__, s.stems))) for s in sentences}

    @cached_property
    def odds(self) -> dict[Sentence, float]:
        """That each is the heart of something that lasts and still holds at the end."""
        return {each: weighed("sentence", self.signs(each)) for each in self.sentences}

    @cached_property
    def picks(self) -> dict[Sentence, Exchange]:
        """Each reply such as "B"."""
        return {each.typed[0]: each for each in exchanges(self.sentences) if each.picked_option}

    def question_before(self, sentence: Sentence) -> Passage:
        """The other side's, if they asked one."""
        number = self._speech[sentence].number
        return [each for each in self._said(number - 1) if each.is_question][:1] if number else []

    def likeness(self, one: Sentence, other: Sentence) -> float:
        """By shared words, of which those that are rare in the session count most."""
        shared = sum(map(self._rarity.__getitem__, one.stems & other.stems))
        return shared and shared / (self._length[one] * self._length[other])

    def speeches_apart(self, one: Sentence, other: Sentence) -> int:
        return self._speech[other].number - self._speech[one].number

    def signs(self, sentence: Sentence) -> dict[str, float]:
        at, speech, reading = self.place[sentence], self._speech[sentence], sentence.reading
        own, by_assistant = sentence.by_user, sentence.turn.role == "assistant"
        beside = [s for s in self.sentences[max(0, at - 1) : at + 2] if s is not sentence]
        reply = [s.reading for s in self._said(speech.number + 1) if s.by_user][:_OPENING]
        retold = [
            (self.likeness(sentence, other) * self._key[other], other)
            for other in self._strongest
            if other.turn is not sentence.turn
        ]
        return {
            "key": reading.key,
            "key, of the person": own * reading.key,
            "lasts": reading.lasts,
            "lasts, of the person": own * reading.lasts,
            "its share of what lasts": self._lasting[sentence] / (1 + self._all_lasting),
            "by the person": own,
            "pasted": sentence.turn.is_foreign,
            "an answer or a pick": sentence.turn.manner == "answer" or sentence in self.picks,
            "a lesson": reading.kinds["lesson"],
            "a decision": reading.kinds["decision"],
            "a rule": reading.chance_of("rule", "correction", "preference"),
            "tentative": reading.chance_of("guess", "proposal", "question"),
            "length": log(len(sentence.text.encode())),
            "place": at / len(self.sentences),
            "length of the session": log(len(self.sentences)),
            "length of its speech": log(len(speech.sentences)),
            "in a closing turn": by_assistant and sentence.turn is speech.sentences[-1].turn,
            "best beside it": max(
                (self._key[s] for s in beside if s.turn is sentence.turn), default=0
            ),
            "best of its speech": self._peaks[speech.number],
            "best of the speech before": self._peaks[speech.number - 1] * bool(speech.number),
            "objected to": max(
                (r.chance_of("failed", "no", "correction") for r in reply), default=0
            ),
            "agreed to": max((r.chance_of("yes", "chatter") for r in reply), default=0),
            "failure reported later": self._failures_after[speech.number],
            "retold": sqrt(sum(weight for weight, _ in retold)),
            "retold by the other": max((w for w, s in retold if s.by_user != own), default=0),
            "retold later": max((w for w, s in retold if self.place[s] > at), default=0),
        }

    @cached_property
    def _failures_after(self) -> list[float]:
        failed = [
            max(s.by_user * s.reading.kinds["failed"] for s in speech.sentences[:_OPENING])
            for speech in self._speeches
        ]
        return [max(failed[at + 1 : at + 6], default=0) for at in range(len(failed))]

    def _said(self, number: int) -> Sequence[Sentence]:
        return self._speeches[number].sentences if number < len(self._speeches) else ()
