"""Check what a caller supplies: lines of text, words from a fixed list, and when it was said."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import TypeVar

from afterword.config.errors import InputError
from afterword.pipeline.editing import screened
from afterword.pipeline.words import one_line

LONGEST_LINE = 2000
LONGEST_NAME = 200

_Word = TypeVar("_Word", bound=str)


def optional(text: str, what: str, longest: int = LONGEST_LINE) -> str:
    return one_line(screened(text, what, longest))


def required(text: str, what: str, longest: int = LONGEST_LINE) -> str:
    if not (line := optional(text, what, longest)):
        raise InputError(f"{what} is empty. Give some text for it.")
    return line


def one_of(text: str, choices: Collection[_Word], what: str) -> _Word:
    """The choice that `text` spells, in any letter case."""
    wanted = re.sub(r"[\s_]+", "-", text.strip()).casefold()
    for choice in choices:
        if choice.casefold() == wanted:
            return choice
    *most, last = (choice.lower() for choice in choices)
    raise InputError(f"`{optional(text, what)}` is not {what}. Use {', '.join(most)} or {last}.")


def issue_names(issues: Collection[str]) -> tuple[str, ...]:
    """`18`, `#18` and `18, 21` all name issues."""
    return split_issues(optional(",".join(issues), "the list of issues"))


def split_issues(text: str) -> tuple[str, ...]:
    names = (name.strip() for name in re.split(r"[,;\n]|\s(?=#)", text))
    return tuple(dict.fromkeys(f"#{n}" if n.isdecimal() else n for n in names if n))


def folded(text: str) -> str:
    """What two spellings of one key or title have in common."""
    return one_line(text).casefold()


@dataclass(frozen=True)
class Said:
    """When something was said."""

    day: date
    moment: datetime | None = None
    """Known for what is recorded afterwards, from a transcript."""

    @classmethod
    def of(cls, said: date | None, now: datetime) -> "Said":
        when = cls(said or now.date())
        if isinstance(said, datetime):
            moment = said.astimezone(now.tzinfo).replace(microsecond=0)
            when = cls(moment.date(), moment)
        if when.day > now.date() + timedelta(1):  # It would outrank all that is said until then.
            raise InputError(f"{when.day} is in the future. Give the day on which it was said.")
        return when

    def precedes(self, day: date | None, moment: datetime | None) -> bool:
        """On one day, a transcript's word yields to what was recorded on purpose, with no time."""
        if day != self.day:
            return day is not None and self.day < day
        return self.moment is not None and (moment is None or self.moment < moment)
