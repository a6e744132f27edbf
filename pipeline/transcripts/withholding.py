"""Leave out text in `<private>`, turns that are off the record, and what replies repeat of them."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from enum import StrEnum

from afterword.pipeline.text import words
from afterword.pipeline.text.off_record import Reach, is_back_on_record, is_off_record, reach
from afterword.pipeline.text.private import parted
from afterword.pipeline.text.secrets import redact
from afterword.pipeline.transcripts.origins import parts
from afterword.pipeline.transcripts.turns import Cursor, Event, Injected, Ran, Turn

_SENTENCE = re.compile(r"[^\n]+?(?:[.!?](?:[ \t]+|$)|[。！？]|$)", re.MULTILINE)
_NAME = re.compile(r"\b(?=[A-Z]|[^\W\d]*+\d)\w{3,}")
_MOST_HELD = 500
_MOST_HELD_WITH_COMMANDS = 10_000


class Withholding(StrEnum):
    """What is being left out. A cursor keeps it for the next run."""

    NOTHING = ""
    ECHOES = "echoes"
    """Of private words, in the reply to come."""
    REST_OF_ECHOES = "rest of echoes"
    REPLY = "reply"
    """All of the reply, which has not begun."""
    REST_OF_REPLY = "rest of reply"
    NEXT_TURN = "next turn"
    EVERYTHING = "everything"


_ONCE_BEGUN = {
    Withholding.ECHOES: Withholding.REST_OF_ECHOES,
    Withholding.REPLY: Withholding.REST_OF_REPLY,
}
_ON_THE_RECORD = (Withholding.NOTHING, Withholding.ECHOES, Withholding.REST_OF_ECHOES)
# Private words go with the run that read them, so a later run cannot tell an echo from the rest.
_WITHOUT_THE_WORDS = {
    Withholding.ECHOES: Withholding.REPLY,
    Withholding.REST_OF_ECHOES: Withholding.REST_OF_REPLY,
}


class _Unsaid:
    """The words that the person has only said in private. They are never stored."""

    def __init__(self) -> None:
        self.latest: set[str] = set()
        self._names: set[str] = set()

    def hear(self, public: str, private: str) -> None:
        self.latest |= words.stems(private)
        self._names |= {name for name in _NAME.findall(private) if words.stems(name)}
        if self.latest or self._names:
            self.latest -= words.stems(public)
            self._names -= {form for w in re.findall(r"\w+", public) for form in (w, w.title())}

    def is_in(self, command: str) -> bool:
        """A name counts in any case here, since branches and files are named in lower case."""
        if not (self.latest or self._names):
            return False
        names = {name.casefold() for name in self._names}
        said = {*words.words(command), *re.findall(r"\w+", command.casefold())}
        return bool(names & said or words.stems(command) & self.latest)

    def removed_from(self, reply: str) -> str:
        """Without each sentence that has a word of the last private text, or a name of any."""

        def kept(sentence: re.Match[str]) -> str:
            has_name = not self._names.isdisjoint(_NAME.findall(sentence[0]))
            return "" if has_name or words.stems(sentence[0]) & self.latest else sentence[0]

        return _SENTENCE.sub(kept, reply) if self.latest or self._names else reply


def on_the_record(
    events: Iterable[Event], cursor: Cursor, is_withheld: Callable[[str], bool] = lambda _: False
) -> Iterator[Event]:
    """The events without private text, turns that are off the record, and the replies to them."""
    state = Withholding(cursor.withholding)
    state = _WITHOUT_THE_WORDS.get(state, state)
    unsaid = _Unsaid()
    held: list[Event] = []  # The last exchange, which "that was off the record" takes back.
    last: Turn | None = None
    most_held = _MOST_HELD_WITH_COMMANDS if cursor.commands else _MOST_HELD
    for event in events:
        text, private = parted(event.text)
        if isinstance(event, Injected):
            held.append(replace(event, text=text))
        elif isinstance(event, Ran):
            if state in _ON_THE_RECORD and not unsaid.is_in(text):
                held.append(event if text == event.text else replace(event, text=text.strip()))
        elif event.role == "assistant":
            state, last = _ONCE_BEGUN.get(state, state), event
            if state in (Withholding.NOTHING, Withholding.REST_OF_ECHOES) and not is_withheld(text):
                held.append(replace(event, text=unsaid.removed_from(text)))
        else:
            is_part = bool(last and last.role == "user" and last.line and last.line == event.line)
            request = reach(event.text) if is_off_record(event.text) else None
            if is_new := event.manner == "plain" and not is_part:
                unsaid.latest = unsaid.latest if state in _ONCE_BEGUN else set()
            if request == Reach.TURN_BEFORE or (request and is_part):
                turns = [each for each in held if isinstance(each, Turn)]
                unsaid.hear("", " ".join(turn.text for turn in turns if turn.role == "user"))
                held = [each for each in held if isinstance(each, Injected)]
            if is_new:
                yield from held
                held = []
            is_kept, state = _after(state, event, request, is_new)
            if is_kept and is_withheld(text):
                is_kept, state = False, Withholding.REPLY
            if is_kept:
                held.append(replace(event, text=text))
                if private and state in (Withholding.NOTHING, Withholding.REST_OF_ECHOES):
                    state = Withholding.ECHOES
            unsaid.hear(*((text, private) if is_kept else ("", event.text)))
            last = event
        if len(held) > most_held:
            yield held.pop(0)
    cursor.withholding = state
    yield from held


def _after(
    state: Withholding, turn: Turn, request: Reach | None, is_new: bool
) -> tuple[bool, Withholding]:
    """Whether a turn of the person's is kept, and what is withheld from there on."""
    if state == Withholding.EVERYTHING:
        own = " ".join(part.text for part in parts(turn) if not part.is_foreign)
        is_over = is_back_on_record(own) and not request
        return is_over, Withholding.NOTHING if is_over else state
    if request == Reach.ALL_THAT_FOLLOWS:
        return False, Withholding.EVERYTHING
    if request == Reach.NEXT_TURN:
        return False, Withholding.NEXT_TURN
    if request or state == Withholding.NEXT_TURN:
        return False, Withholding.REPLY
    if state in (Withholding.REPLY, Withholding.REST_OF_REPLY) and not is_new:
        # An answer to the reply's question is part of the same exchange. A queued turn is not.
        return turn.manner == "queued", state
    # Where the reply has not begun, one reply will answer both turns.
    return True, state if state in _ONCE_BEGUN or not is_new else Withholding.NOTHING


def screened_turns(turns: Iterable[Turn], is_withheld: Callable[[str], bool]) -> list[Turn]:
    """Queued turns as they may be sent today, whichever rules were in force when they were read."""
    kept = on_the_record(turns, Cursor(), is_withheld)
    return [
        replace(turn, text=redact(turn.text))
        for turn in kept
        if isinstance(turn, Turn) and turn.text.strip()
    ]
