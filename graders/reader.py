"""The grader that reads a whole session, and names the few things that last."""

from collections.abc import Iterator
from datetime import date
from functools import cache
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, OnErrorOmit, PrivateAttr, create_model, model_validator

from afterword.config.settings import Category
from afterword.graders.client import Client, Message, count_message_tokens, count_tokens, fence
from afterword.graders.questions import Reply
from afterword.pipeline.extraction.grader import Assignment, Note, Notes, Verdict
from afterword.pipeline.extraction.sentences import Passage
from afterword.pipeline.text.dates import local_now
from afterword.pipeline.text.words import one_line
from afterword.prompts import read_prompt

_REPLY_TOKENS, _TOKENS_A_STORE = 1000, 1000
_ROOM_TO_ASK_AGAIN = 350
_TOKENS_A_HEADING = 16


class Cited(Reply):
    lines: list[int]


class Worded(Cited):
    title: str
    text: str


class Memory(Worded):
    type: Category


class Withdrawal(Cited):
    name: str


class Preference(Worded):
    basis: Literal["stated", "repeated"]


class Ruling(Worded):
    verdict: Verdict


class Entry(Cited):
    section: Literal[
        "Title",
        "Context",
        "Goal",
        "Why",
        "Outcome",
        "Current State",
        "Important Findings",
        "Decisions",
        "Failed Approaches",
        "Validation",
        "Open Questions",
        "Next Steps",
    ]
    text: str


class _Lists(Reply):
    _malformed: int = PrivateAttr(0)

    @model_validator(mode="wrap")
    @classmethod
    def _count_malformed(cls, given: Any, validate: Any) -> Self:
        """One bad item costs only itself. A reply of nothing else has not said "nothing"."""
        reply: Self = validate(given)
        sound = sum(len(items) for _, items in reply)
        if isinstance(given, dict):
            reply._malformed = sum(len(given.get(name, ())) for name, _ in reply) - sound
        if reply._malformed and not sound:
            raise ValueError("no item has the fields that the schema asks for")
        return reply


_LISTS: dict[str, dict[str, Any]] = {
    "kept": {"withdrawn": Withdrawal},
    "user": {"preferences": Preference, "verdicts": Ruling},
    "episodes": {"episode": Entry},
}


def fitting(client: Client, assignment: Assignment) -> int:
    first = _messages(assignment, [])
    room = client.backend.window - _most_tokens(client, assignment) - _ROOM_TO_ASK_AGAIN
    room -= count_message_tokens(first)
    last = None
    for taken, sentence in enumerate(assignment.sentences):
        room -= count_tokens(sentence.text) + 5 + _TOKENS_A_HEADING * (sentence.turn is not last)
        if room < 0:
            return max(taken, 1)
        last = sentence.turn
    return len(assignment.sentences)


def read(client: Client, assignment: Assignment) -> Notes:
    messages = _messages(assignment, assignment.sentences)
    wanted = _reply_type(_further(assignment))
    reply: Any = client.ask("extract", messages, wanted, _most_tokens(client, assignment))
    numbered = dict(enumerate(assignment.before + assignment.sentences, 1))
    names = {_name(at): at for at in range(len(assignment.kept))}
    notes = Notes(invalid=reply._malformed)
    for item in (item for _, items in reply for item in items):
        if not item.lines or not numbered.keys() >= set(item.lines):
            notes.invalid += 1
            continue
        cited = [numbered[line] for line in dict.fromkeys(item.lines)]
        match item:
            case Memory():
                notes.memories.append((item.type, Note(item.title, item.text, cited)))
            case Preference():
                notes.preferences.append(
                    (item.basis == "stated", Note(item.title, item.text, cited))
                )
            case Ruling():
                notes.verdicts.append((item.verdict, Note(item.title, item.text, cited)))
            case Entry():
                notes.episode.append(Note(item.section, item.text, cited))
            case Withdrawal() if item.name in names:
                notes.withdrawn.append((names[item.name], cited))
            case _:
                notes.invalid += 1
    return notes


def _further(assignment: Assignment) -> tuple[str, ...]:
    """What is asked for beside memories."""
    asked = {*assignment.stores, *(["kept"] if assignment.kept else [])}
    return tuple(name for name in _LISTS if name in asked)


def _most_tokens(client: Client, assignment: Assignment) -> int:
    wanted = _REPLY_TOKENS + _TOKENS_A_STORE * len({*assignment.stores} & _LISTS.keys())
    return min(wanted, client.backend.window // 5)


@cache
def _reply_type(further: tuple[str, ...]) -> type[BaseModel]:
    fields: dict[str, Any] = {"memories": (list[OnErrorOmit[Memory]], ...)}
    for name, item in (pair for each in further for pair in _LISTS[each].items()):
        fields[name] = (list[OnErrorOmit[item]], Field(default_factory=list))  # type: ignore[valid-type]
    return create_model("Memories", __base__=_Lists, **fields)


def _messages(assignment: Assignment, sentences: Passage) -> list[Message]:
    rules = [
        read_prompt(f"{name}.md") for name in ("read", *map("read.{}".format, _further(assignment)))
    ]
    if assignment.wanted:
        rules.append(f"This project adds, on what to keep: {one_line(assignment.wanted)}")
    ending = "That is how it ended." if assignment.is_last else "The session goes on after this."
    data = fence("\n".join(_lines(assignment, sentences)))
    asked = f"Today is {_day(local_now().date())}.\n\n{data}\n\n{ending}"
    return [{"role": "system", "content": "\n\n".join(rules)}, {"role": "user", "content": asked}]


def _lines(assignment: Assignment, sentences: Passage) -> Iterator[str]:
    """Each sentence is one line after its number, so no text can pass for a heading."""
    if assignment.kept:
        yield "# Kept so far"
        yield from (f"{_name(at)}: {one_line(text)}" for at, text in enumerate(assignment.kept))
    turn = day = None
    for number, sentence in enumerate(assignment.before + sentences, 1):
        if sentence.turn is not turn:
            turn = sentence.turn
            said_on = turn.at.astimezone().date() if turn.at else day
            when = f", {_day(said_on)}" if said_on and said_on != day else ""
            day, old = said_on, " (read before)" * (number <= len(assignment.before))
            yield f"# {sentence.label}{when}{old}"
        yield f"[{number}] {'> ' * sentence.is_quoted}{sentence.text}"


def _name(at: int) -> str:
    return f"k{at + 1}"


def _day(day: date) -> str:
    return f"{day:%A} {day}"
