"""Choose the few passages that are worth a small model's time."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from math import log

from afterword.pipeline.extraction.ranking import Ranking
from afterword.pipeline.extraction.sentences import Passage, Sentence
from afterword.pipeline.fitted.models import chance, weighed

_BYTES = 480
"""Reading is most of what a small model costs, and a longer passage makes it wander."""
_MOST_SENTENCES = 3
_LEAST_COMPANION = 0.1
_RETOLD = 0.35


@dataclass(frozen=True)
class Candidate:
    heart: Sentence
    passage: Passage
    """The heart, with what gives its subject and its reason, in the order said."""
    odds: float
    is_picked: bool = False
    """Whether the heart is an option that the person chose."""


def candidates(ranking: Ranking, old: Container[Sentence] = ()) -> Iterator[Candidate]:
    """The best first, each on a point of its own. The `old` sentences can only explain."""
    taken: set[Sentence] = set()
    passed_over = {each for pick in ranking.picks.values() for each in pick.other_options}
    passed_over |= {each for each in ranking.sentences if each.turn.is_foreign}
    for heart in sorted(ranking.sentences, key=lambda each: -ranking.odds[each]):
        if heart in old or heart in passed_over or heart in taken:
            continue
        if all(ranking.likeness(heart, each) < _RETOLD for each in taken):
            found = _picked(ranking, heart) or Candidate(
                heart, _around(ranking, heart, taken | passed_over), ranking.odds[heart]
            )
            taken.update(found.passage)
            yield found


def companion_signs(ranking: Ranking, heart: Sentence, other: Sentence) -> dict[str, float]:
    """Of whether the two belong to one memory."""
    step, apart = ranking.place[other] - ranking.place[heart], ranking.speeches_apart(heart, other)
    together, likeness = other.turn is heart.turn, ranking.likeness(heart, other)
    return {
        "key": other.reading.key,
        "likeness": likeness**0.5,
        "a repeat": likeness > 0.6,
        "by the person": other.by_user,
        "just before": step == -1,
        "just after": step == 1,
        "in its turn": together,
        "distance": log(abs(step)),
        "what it answers": apart == -1,
        "the answer to it": apart == 1,
    }


def _picked(ranking: Ranking, heart: Sentence) -> Candidate | None:
    """A "B" says nothing itself, so what is to be worded is its option."""
    for reply, pick in ranking.picks.items():
        if heart is reply or heart in pick.picked_option:
            said = {*pick.question_and_pick[:3], reply}
            passage = sorted(said, key=ranking.place.__getitem__)
            return Candidate(pick.picked_option[0], passage, ranking.odds[heart], is_picked=True)
    return None


def _around(ranking: Ranking, heart: Sentence, barred: Container[Sentence]) -> Passage:
    chosen = [heart]
    others = (each for each in ranking.sentences if each not in chosen and each not in barred)
    odds = {each: weighed("companion", companion_signs(ranking, heart, each)) for each in others}
    for other in sorted(odds, key=lambda each: -odds[each]):
        if len(chosen) >= _MOST_SENTENCES or chance(odds[other]) < _LEAST_COMPANION:
            break
        fits = sum(len(each.text.encode()) for each in (*chosen, other)) <= _BYTES
        is_narration = other.reading.chance_of("done", "plan", "chatter") > 0.5
        if (
            fits
            and not is_narration
            and all(ranking.likeness(other, each) < 0.6 for each in chosen)
        ):
            chosen.append(other)
    if len(chosen) < _MOST_SENTENCES and not any(each.by_user for each in chosen):
        chosen += [each for each in ranking.question_before(heart) if each not in barred]
    return sorted(chosen, key=ranking.place.__getitem__)
