"""Sort a session's own sentences under the questions that an episode answers."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

from afterword.pipeline.extraction import cues
from afterword.pipeline.extraction.asking import asked_in, main_request
from afterword.pipeline.extraction.exchanges import Exchange
from afterword.pipeline.extraction.orders import gives_order, is_standing_order
from afterword.pipeline.extraction.sentences import Passage, Sentence, finely
from afterword.pipeline.text import words
from afterword.pipeline.text.code_names import CODE_SUFFIXES
from afterword.pipeline.text.secrets import REDACTED

_MOST = 4
_MOST_FILES = 8
_REQUEST_CHARACTERS = 500
_SHIPPING = words.stems("commit uncommitted push pr merge")


class Story:
    def __init__(self, exchanges: Sequence[Exchange], with_steps: bool = False) -> None:
        """`with_steps` lets in "run the migration next", for someone who has asked."""
        self._all = exchanges
        self._is_order = is_standing_order if with_steps else gives_order
        self._tasks = [each for each in exchanges if each.typed and not _is_routine(each)]
        self._replies = [s for each in exchanges for s in each.outcome if self._is_usable(s)]

    @property
    def has_work(self) -> bool:
        return bool(self.request and self.result)

    @cached_property
    def request(self) -> Passage:
        """What set the work going: the person's first real words, or the plan that they gave."""
        opening = self._all[0].outcome if self._all and not self._all[0].said else []
        return self._opening(opening or (self._tasks[0].typed if self._tasks else self._replies))

    @cached_property
    def requests(self) -> list[Sentence]:
        """The fullest sentence of each thing that was asked for."""
        asked = (e.typed for e in self._tasks if not e.picked_option and not e.answers_question)
        return self._distinct(max(typed[:3], key=lambda s: len(s.stems)) for typed in asked)

    @cached_property
    def last_request(self) -> Passage:
        asked = self._last_asked
        return self._opening(asked_in(asked)) if asked else []

    @cached_property
    def since_last_request(self) -> "Story":
        asked = self._last_asked
        return Story(self._all[self._all.index(asked) :]) if asked else self

    @cached_property
    def report(self) -> Passage:
        """How the work ended: the result and what became of it, or else the last words."""
        if not self.result:
            return self.last_words
        told = (s for s in self._report if s not in self.left_open)
        opening = [s for s in told if not (cues.NARRATION.search(s.text) or _is_question(s))]
        enough = (at for at, s in enumerate(opening, 1) if s in self.result[1:])
        return list(dict.fromkeys(opening[: min(next(enough, _MOST), _MOST)] + self.standing))

    @cached_property
    def last_words(self) -> Passage:
        return self._opening(s for s in self._closing if not s.is_question)[:2]

    @cached_property
    def left_open(self) -> Passage:
        """A question far from the end is a heading, or has been answered below."""
        # A short "Committed." after the report settles only what it said about committing.
        reported = self._report if len(self._closing) < 3 else []
        still = [s for s in reported if cues.LEFT_OPEN.search(s.text) and _is_statement(s)]
        still = [s for s in still if not s.stems & _SHIPPING]
        asked = [s for s in self.questions if s in self._closing[-_MOST:]]
        return self._distinct([*still, *self.next_steps, *asked])

    @property
    def breaks_off(self) -> bool:
        """Whether the last words announce a step that never came."""
        last = finely(self._closing)[-1].text if 0 < len(self._closing) < 4 else ""
        return last.endswith(":") or bool(cues.NEXT_MOVE.search(last))

    @cached_property
    def reasons(self) -> list[Sentence]:
        said = (s for task in self._tasks[:2] for s in task.typed if not _is_question(s))
        return self._distinct(s for s in said if cues.REASON.search(s.text))[:2]

    @cached_property
    def result(self) -> Passage:
        """The start of the last report that says something."""
        for exchange in reversed(self._all):
            report = [s for s in exchange.outcome if s.turn is exchange.outcome[-1].turn]
            stated = [s for s in report if self._is_usable(s) and _is_statement(s)]
            stated = [s for s in stated if not cues.LEFT_OPEN.search(s.text)]
            has_substance = sum(len(s.stems - cues.WORKFLOW) for s in stated) >= 6
            if has_substance and not exchange.overruled and exchange in self._reporting:
                return self._opening(stated)
        return []

    @cached_property
    def lessons(self) -> list[Sentence]:
        standing = (s for each in self._all if _diagnosis_stands(each) for s in each.outcome)
        return self._distinct(s for s in standing if _is_lesson(s))[-_MOST:]

    @cached_property
    def failures(self) -> list[Sentence]:
        said = (s for each in self._all for s in each.typed if len(s.stems) > 3)
        return self._distinct(s for s in said if s.reading.kinds["failed"] > 0.5)[:_MOST]

    @cached_property
    def checks(self) -> list[Sentence]:
        return self._distinct(reversed(self._done(cues.CHECKED)))[:2][::-1]

    @cached_property
    def standing(self) -> list[Sentence]:
        ending = [s for each in self._all[-2:] for s in each.outcome]
        return [s for s in self._done(cues.SHIPPED) if s in ending][-1:]

    @cached_property
    def questions(self) -> list[Sentence]:
        """Those that the session ends on, with no answer."""
        if not self._all:
            return []
        last = self._closing if self._all[-1].outcome else self._all[-1].typed
        return self._distinct(s for s in last if s.is_question and len(s.stems) > 3)[:_MOST]

    @cached_property
    def next_steps(self) -> list[Sentence]:
        """With what a heading such as "Next steps:" lists."""
        steps = []
        for at, sentence in enumerate(self._closing):
            if cues.LEFT_OPEN.search(sentence.text):
                is_heading = sentence.text.endswith(":") or len(sentence.stems) < 4
                steps += self._closing[at + 1 : at + _MOST] if is_heading else [sentence]
        unserved = self._all[-1].typed[:1] if self._all and not self._all[-1].outcome else []
        steps += [s for s in unserved if self._all[-1] in self._tasks]
        return self._distinct(s for s in steps if not s.text.endswith(("?", "？", ":")))[:_MOST]

    @cached_property
    def files(self) -> list[str]:
        """Named in the prose, the most often named first."""
        said = (s.text for each in self._all for s in (*each.typed, *each.outcome))
        named = Counter(
            path
            for text in said
            for path in cues.FILE_PATH.findall(text)
            if path.rpartition(".")[2] in CODE_SUFFIXES and not re.fullmatch(r"[A-Z]\w+\.js", path)
        )
        common = [path for path, _ in named.most_common(3 * _MOST_FILES)]
        return [p for p in common if not any(q.endswith(f"/{p}") for q in common)][:_MOST_FILES]

    @property
    def _reporting(self) -> Sequence[Exchange]:
        """Up to the reply after the last real request: what follows is only committing it."""
        return self._all[: self._all.index(self._tasks[-1]) + 2] if self._tasks else self._all

    @cached_property
    def _last_asked(self) -> Exchange | None:
        return main_request(reversed(self._all))

    @cached_property
    def _report(self) -> list[Sentence]:
        return [s for s in self._replies if self.result and s.turn is self.result[0].turn]

    @cached_property
    def _closing(self) -> list[Sentence]:
        return [s for s in self._replies if s.turn is self._replies[-1].turn]

    def _done(self, cue: re.Pattern[str]) -> list[Sentence]:
        matching = (s for s in self._replies if cue.search(s.text) and not s.text.endswith("?"))
        return [s for s in matching if not cues.NARRATION.search(s.text)]

    def _opening(self, sentences: Iterable[Sentence]) -> Passage:
        kept: Passage = []
        for sentence in filter(self._is_usable, sentences):
            if kept and sum(len(s.text) for s in (*kept, sentence)) > _REQUEST_CHARACTERS:
                break
            kept.append(sentence)
        return kept

    def _distinct(self, sentences: Iterable[Sentence]) -> list[Sentence]:
        kept: list[Sentence] = []
        for sentence in filter(self._is_usable, sentences):
            if all(words.coverage(sentence.stems, other.stems) < 0.7 for other in kept[-20:]):
                kept.append(sentence)
        return kept

    def _is_usable(self, sentence: Sentence) -> bool:
        """An order that the assistant gives or the person quotes may have come from some page."""
        is_order = (sentence.is_quoted or not sentence.by_user) and (
            self._is_order(sentence.text) or cues.COMMAND_FROM_ELSEWHERE.search(sentence.text)
        )
        return not is_order and REDACTED not in sentence.text


def _diagnosis_stands(exchange: Exchange) -> bool:
    """A no that follows a proposal turns down the proposal, and not the reasoning before it."""
    proposes = any(s.reading.kinds["proposal"] > 0.5 for s in exchange.outcome[-2:])
    return proposes or not exchange.overruled


def _is_lesson(sentence: Sentence) -> bool:
    return _is_statement(sentence) and sentence.reading.chance_of("lesson", "fact") > 0.5


def _is_routine(exchange: Exchange) -> bool:
    """Whether the person only greets, agrees or steers the work along."""
    said = exchange.words_said
    if cues.ASKED_TO_KEEP.search(said) or cues.STANDING.search(said):
        return False
    chosen = " ".join(s.text for s in exchange.picked_option)
    if exchange.answers_question:
        chosen = " ".join(s.text for s in exchange.asked[-1:])
    substance = words.stems(cues.LINK.sub("", f"{said} {chosen}"))
    about_work = substance & cues.WORKFLOW
    explained = any(cue.search(said) for cue in (cues.REASON, cues.RULE, cues.CHOICE))
    is_chore = cues.CHORE.match(said) and len(said) < 120 and not explained
    return bool(is_chore) or len(substance - about_work) < max(2, 1.5 * len(about_work))


def _is_question(sentence: Sentence) -> bool:
    return sentence.is_question and not cues.REQUEST.search(sentence.text)


def _is_statement(sentence: Sentence) -> bool:
    is_lead_in = sentence.text.endswith((":", "?", "？"))
    is_chatter = cues.NARRATION.search(sentence.text) or cues.STATUS.search(sentence.text)
    return len(sentence.stems) >= 3 and not is_lead_in and not is_chatter
