"""Group a session into exchanges, and pick the sentences of each that are worth a model's time.

An exchange is what the person said, the question that they were answering, and what came of it.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from afterword.pipeline import words
from afterword.pipeline.extraction import cues
from afterword.pipeline.extraction.sentences import Sentence, split
from afterword.pipeline.transcripts.turns import Turn

_SAID_CHARACTERS = 700
_ASKED_CHARACTERS = 420
_OUTCOME_CHARACTERS = 560
_OUTCOME_SENTENCES = 4
_ECHO_COVERAGE = 0.7

_PICKED_OPTION = re.compile(
    r"(?i:options?|approach|number|go with|think|prefer|pick|choose|take)\s+#?([A-E1-6]|(?<=n )[a-e])\b"
    r"|^\W*([A-Ea-e1-6])\s*(?:$|[.,):!-]| is\b| please\b)"
)
_OPTION_LABEL = re.compile(r"(?i:option |approach )?\(?([A-Ea-e1-6])[.):]\s")


@dataclass
class Exchange:
    asked: list[Sentence] = field(default_factory=list)
    """The assistant's last turn before the person spoke."""
    said: list[Sentence] = field(default_factory=list)
    outcome: list[Sentence] = field(default_factory=list)
    turns: int = 0
    overruled: bool = False
    """Whether the person's next words rejected the outcome."""

    @property
    def words_said(self) -> str:
        return " ".join(sentence.text for sentence in self.said)


class Echoes:
    """Recognises the assistant repeating standing context, which must not be learned again (K2)."""

    def __init__(self, injected: Iterable[str]) -> None:
        lines = (words.stems(line) for text in injected for line in text.splitlines())
        self._lines = [line for line in lines if len(line) >= 2]

    def repeats(self, stems: set[str]) -> bool:
        return any(
            len(stems & line) >= min(3, len(line))
            and max(words.coverage(stems, line), words.coverage(line, stems) - 0.1) >= _ECHO_COVERAGE
            for line in self._lines
        )


def exchanges(turns: Sequence[Turn], earlier: Sequence[Turn], echoes: Echoes) -> list[Exchange]:
    """The exchanges of `turns`. The already graded `earlier` turns only supply a question."""
    found: list[Exchange] = []
    last_reply = split(earlier[-1]) if earlier and earlier[-1].role == "assistant" else []
    for turn in turns:
        sentences = split(turn)
        if not found or (turn.role == "user" and last_reply):
            found.append(Exchange(asked=last_reply if turn.role == "user" else []))
        found[-1].turns += 1
        if turn.role == "user":
            found[-1].said += sentences
            last_reply = []
        else:
            last_reply = sentences or last_reply
            found[-1].outcome += [s for s in sentences if not echoes.repeats(s.stems)]
    for exchange, following in zip(found, found[1:], strict=False):
        exchange.overruled = _objects(following) or _amends(following, exchange)
        if any(sentence.turn.manner == "answer" for sentence in following.said):
            following.asked = exchange.outcome or following.asked  # The reasons came earlier.
    return found


def _objects(exchange: Exchange) -> bool:
    return any(cues.OBJECTION.search(sentence.text) for sentence in exchange.said[:3])


def _amends(exchange: Exchange, earlier: Exchange) -> bool:
    """Whether the person changes, or chooses from, what the assistant had only proposed."""
    proposed = any(cues.PROPOSAL.search(sentence.text) for sentence in earlier.outcome)
    concluded = any(_explains(sentence) for sentence in earlier.outcome)
    changed = cues.AMENDMENT.search(exchange.words_said) or _picked_option(exchange)
    return bool(proposed and changed and not concluded)


def everything(exchange: Exchange, first: bool) -> list[Sentence]:
    """For a fast model: all but the running commentary."""
    outcome = [s for s in exchange.outcome if not _is_chatter(s) or _explains(s)]
    return (_question(exchange) if first else []) + exchange.said + outcome


def essentials(exchange: Exchange) -> list[Sentence]:
    """For a slow model: the few sentences that carry the exchange."""
    typed = [s for s in exchange.said if not cues.PROGRAM_OUTPUT.search(s.text)]
    weights = {s: _weight_said(s) + 2 * (s in (typed[0], typed[-1])) for s in typed}
    return _question(exchange) + _best(weights, _SAID_CHARACTERS) + _outcome(exchange)


def promise(exchange: Exchange) -> float:
    """How likely the exchange is to hold something lasting. Zero is routine."""
    said = exchange.words_said
    stated = " ".join(s.text for s in exchange.said if not s.text.endswith("?"))
    reply = " ".join(sentence.text for sentence in exchange.outcome[:2])
    lesson = any(_explains(sentence) for sentence in _outcome(exchange))
    signs = (
        2.0 * bool(cues.RULE.search(stated) or cues.ASKED_TO_KEEP.search(said))
        + 1.5 * bool(cues.CHOICE.search(stated))
        + 1.0 * bool(cues.REASON.search(stated))
        + 1.5 * bool(_objects(exchange) or cues.ADMISSION.search(reply))
        + 1.5 * bool(_picked_option(exchange))
        + 1.0 * any(s.turn.manner in ("answer", "rejection") for s in exchange.said)
        + 1.5 * lesson
    )
    if not lesson and (not stated or _is_chore(exchange)) and (exchange.overruled or signs < 1):
        return 0.0
    reports_behaviour = any(cues.BEHAVIOUR.search(s.text) for s in _outcome(exchange))
    return 1.0 + signs + reports_behaviour


def _is_chore(exchange: Exchange) -> bool:
    said = exchange.words_said
    return len(words.stems(said)) < 3 or bool(cues.CHORE.match(said) and len(said) < 120)


def _is_chatter(sentence: Sentence) -> bool:
    return bool(cues.NARRATION.search(sentence.text) or cues.STATUS.search(sentence.text))


def _explains(sentence: Sentence) -> bool:
    return bool(cues.LESSON.search(sentence.text))


def _weight_said(sentence: Sentence) -> float:
    signs = (cues.RULE, cues.CHOICE, cues.REASON, cues.OBJECTION, cues.ASKED_TO_KEEP)
    return 1 + sum(bool(cue.search(sentence.text)) for cue in signs)


def _picked_option(exchange: Exchange) -> list[Sentence]:
    """The option that a bare "B" or "option 2" stands for, with its description."""
    picked = _PICKED_OPTION.search(exchange.words_said[:80])
    if not picked:
        return []
    label = (picked[1] or picked[2]).lower()
    labelled = [(at, _OPTION_LABEL.match(s.text)) for at, s in enumerate(exchange.asked)]
    starts = [at for at, match in labelled if match and match[1].lower() == label]
    named = [at for at in starts if exchange.asked[at].text.lower().startswith("option")]
    if not starts:
        return []
    start = (named or starts)[-1]
    option = [exchange.asked[start]]
    if len(option[0].text) < 60:  # A heading: the description follows it.
        for sentence in exchange.asked[start + 1 : start + 4]:
            if _OPTION_LABEL.match(sentence.text):
                break
            option.append(sentence)
    return option


def _question(exchange: Exchange) -> list[Sentence]:
    """What the person was answering. Options that they turned down are left out."""
    questions = [s for s in exchange.asked if s.text.endswith("?")]
    if option := _picked_option(exchange):
        before = exchange.asked[: exchange.asked.index(option[0])]
        return [s for s in before if s in questions][-1:] + option
    said = words.stems(exchange.words_said)
    if not questions or len(said) > 10:
        return []
    weights: dict[Sentence, float] = {
        s: len(s.stems & said) + 2 * (s is questions[-1]) + 0.5 * bool(cues.REASON.search(s.text)) - 0.5
        for s in exchange.asked
        if s is questions[-1] or not _is_chatter(s)
    }
    return _best(weights, _ASKED_CHARACTERS, most=3)


def _outcome(exchange: Exchange) -> list[Sentence]:
    if exchange.overruled:
        return []
    topic = words.stems(exchange.words_said).union(*(s.stems for s in _question(exchange)))
    candidates = list(_statements(exchange))
    return _best(
        {s: _weight_outcome(s, topic, s.turn is candidates[-1].turn) for s in candidates},
        _OUTCOME_CHARACTERS,
        _OUTCOME_SENTENCES,
    )


def _statements(exchange: Exchange) -> Iterator[Sentence]:
    """The outcome up to the point where the assistant turns to its next question."""
    for sentence in exchange.outcome:
        if sentence.text.endswith("?") and sentence.turn is exchange.outcome[-1].turn:
            return
        if len(sentence.stems) >= 3 and not _is_chatter(sentence):
            yield sentence


def _weight_outcome(sentence: Sentence, topic: set[str], closing: bool) -> float:
    text = sentence.text
    return (
        min(len(sentence.stems & topic), 4) * 0.5
        + 2.0 * _explains(sentence)
        + 1.0 * bool(cues.REASON.search(text))
        + 0.7 * bool(cues.RULE.search(text) or cues.CHOICE.search(text))
        + 0.5 * bool(words.names(text))
        + 0.7 * closing
        - 1.0 * text.endswith(":")
        - 0.5 * (sentence.turn.manner == "commentary")
        - 0.6
    )


def _best(weights: dict[Sentence, float], characters: int, most: int = 8) -> list[Sentence]:
    """The heaviest sentences that fit and do not repeat each other, in their own order."""
    kept: list[Sentence] = []
    for sentence in sorted(weights, key=lambda s: -weights[s]):
        repeats = any(words.coverage(sentence.stems, other.stems) > 0.8 for other in kept)
        if weights[sentence] > 0 and len(sentence.text) <= characters and not repeats:
            kept.append(sentence)
            characters -= len(sentence.text)
            if len(kept) == most:
                break
    return [sentence for sentence in weights if sentence in kept]
