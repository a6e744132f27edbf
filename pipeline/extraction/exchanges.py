"""Group a session into exchanges: what the person said, what they answered, and what came of it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby

from afterword.pipeline.extraction import cues
from afterword.pipeline.extraction.sentences import Sentence

_PICKED_OPTION = re.compile(
    r"(?i:options?|approach|number|go with|think|prefer|pick|choose|take)\s+#?([A-E1-6]"
    r"|(?<=n )[a-e])\b"
    r"|^\W*([A-Ea-e1-6])\s*(?:$|[.,):!-]| is\b| please\b)"
)
_OPTION_LABEL = re.compile(r"(?i:option |approach )?\(?([A-Ea-e1-6])[.):]\s")


@dataclass(eq=False)
class Exchange:
    asked: list[Sentence] = field(default_factory=list)
    """What the assistant said before the person spoke."""
    raised: list[Sentence] = field(default_factory=list)
    """What the person had said before that."""
    said: list[Sentence] = field(default_factory=list)
    outcome: list[Sentence] = field(default_factory=list)
    overruled: bool = False
    """Whether the person's next words rejected the outcome, or chose from it."""

    @cached_property
    def typed(self) -> list[Sentence]:
        """What the person said, without what they pasted and what a program added."""
        output = [s for s in self.said if cues.PROGRAM_OUTPUT.search(s.text)]
        pasted = {s.turn for s in output if sum(o.turn is s.turn for o in output) >= 3}
        return [
            s
            for s in self.said
            if s.by_user
            and s not in output
            and (s.turn not in pasted or cues.SPEECH.search(s.text))
        ]

    @cached_property
    def words_said(self) -> str:
        return " ".join(sentence.text for sentence in self.typed)

    @property
    def answers_question(self) -> bool:
        return any(sentence.turn.manner == "answer" for sentence in self.said)

    @property
    def objects(self) -> bool:
        own = [sentence for sentence in self.said if sentence.by_user]
        return any(cues.OBJECTION.search(sentence.text) for sentence in own[:3])

    @property
    def amends(self) -> bool:
        return bool(cues.AMENDMENT.search(self.words_said))

    @cached_property
    def picked_option(self) -> list[Sentence]:
        """The option that a bare "B" or "option 2" stands for, with its description."""
        picked = _PICKED_OPTION.search(self.words_said[:80])
        if not picked:
            return []
        label = (picked[1] or picked[2]).lower()
        labelled = [(at, _OPTION_LABEL.match(s.text)) for at, s in enumerate(self.asked)]
        starts = [at for at, match in labelled if match and match[1].lower() == label]
        if not starts:
            return []
        named = [at for at in starts if self.asked[at].text.lower().startswith("option")]
        start = (named or starts)[-1]
        option = [self.asked[start]]
        if len(option[0].text) < 60:  # A heading: the description follows it.
            for sentence in self.asked[start + 1 : start + 4]:
                if _OPTION_LABEL.match(sentence.text):
                    break
                option.append(sentence)
        return option

    @property
    def question_and_pick(self) -> list[Sentence]:
        """The option, after the question that gives it a subject. "Which one?" does not."""
        asked, option = self.asked, self.picked_option
        before = [s for s in asked[: asked.index(option[0])] if s.is_question]
        after = [s for s in (*self.raised, *asked) if s.is_question and len(s.stems) >= 3]
        return (before or after)[-1:] + option

    @property
    def other_options(self) -> list[Sentence]:
        labelled = (s for s in self.asked if _OPTION_LABEL.match(s.text))
        return [s for s in labelled if self.picked_option and s not in self.picked_option]


def exchanges(sentences: Iterable[Sentence]) -> list[Exchange]:
    found: list[Exchange] = []
    last_reply: list[Sentence] = []
    for _, group in groupby(sentences, lambda sentence: id(sentence.turn)):
        turn = (said := list(group))[0].turn
        after_answer = bool(found) and found[-1].answers_question
        if turn.role == "user" and found and cues.GO_ON.fullmatch(turn.text):
            continue  # What follows is still the outcome of the words before.
        if not found or (turn.role == "user" and (last_reply or after_answer)):
            found.append(Exchange(asked=last_reply if turn.role == "user" else []))
        if turn.role == "user":
            found[-1].said += said
            last_reply = []
        else:
            last_reply = said
            found[-1].outcome += said
    for exchange, following in reversed(list(zip(found, found[1:], strict=False))):
        following.raised = exchange.typed
        exchange.overruled = following.objects or _amends(following, exchange)
        if following.answers_question and following.overruled and not following.outcome:
            exchange.overruled = True  # The objection is to what led up to the question.
        elif following.answers_question:
            following.asked = exchange.outcome or following.asked  # The reasons came earlier.
    return found


def _amends(exchange: Exchange, earlier: Exchange) -> bool:
    """Whether the person changes, or chooses from, what the assistant had only proposed."""
    proposed = any(cues.PROPOSAL.search(sentence.text) for sentence in earlier.outcome)
    concluded = any(cues.LESSON.search(sentence.text) for sentence in earlier.outcome)
    chooses = exchange.picked_option or exchange.answers_question
    return bool(proposed and not concluded and (chooses or exchange.amends))
