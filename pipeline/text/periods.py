"""Find the day or period that a question names, and tell whether it asks about anything else."""

import re
from calendar import monthrange
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

from afterword.pipeline.text import words
from afterword.pipeline.text.dates import WEEKDAYS, parse_day
from afterword.pipeline.text.patterns import lazy

_MONTHS = """january february march april may june july august september october november
    december""".split()
_NUMBERS = "one two three four five six seven eight nine ten eleven twelve".split()
_DAYS_IN = {"hour": 1 / 24, "day": 1, "week": 7, "fortnight": 14, "month": 31, "year": 366}
_DAYS_BACK = {"day before yesterday": 2, "yesterday": 1, "last night": 1}

_MONTH = "|".join(_MONTHS)
_ANY_MONTH = rf"(?:{_MONTH}|(?:{'|'.join(name[:3] for name in _MONTHS)}|sept)\.?)"
_YEAR = r"(?:19|20)\d\d"
_ORDINAL = r"\d\d?(?:st|nd|rd|th)?"
_UNIT = "|".join(_DAYS_IN)
_COUNT = rf"\d{{1,3}}|an?|(?:a )?few|(?:a )?couple(?: of)?|{'|'.join(_NUMBERS)}"
_POINT = (
    rf"{_YEAR}(?:-\d\d?-|/\d\d?/)\d\d?|{_YEAR}年\d\d?月(?:\d\d?日)?|{_YEAR}-\d\d"
    rf"|(?:\d\d\.\d\d\.|\d\d?/\d\d?/){_YEAR}"
    rf"|(?:{_ORDINAL}\.? (?:of )?{_ANY_MONTH}|{_ANY_MONTH} {_ORDINAL})(?:,? {_YEAR})?"
    rf"|{_ANY_MONTH},? (?:of )?{_YEAR}|(?:last |this )?(?:{_MONTH}|{'|'.join(WEEKDAYS)})"
    r"|day before yesterday|yesterday|today|tonight|last night|this (?:morning|afternoon|evening)"
    rf"|(?:{_COUNT}) (?:{_UNIT})s? ago|(?:last|past|previous) (?:{_COUNT}) (?:{_UNIT})s"
    rf"|(?:this|last|past|previous) (?:weekend|{_UNIT})|{_YEAR}"
)
# Whatever joins it to more makes it part of a name, a path or a version.
_NAMED = lazy(
    r"(?ia)(?<![\w/\\.:@=#$+-])"
    r"(?:(?P<way>on|in|from|during|over|within|for|since|after|before|until|till|between) )?"
    rf"(?P<the>the )?(?P<first>{_POINT})"
    rf"(?: (?:to|until|till|through|and|or|[-–]) (?:the )?(?P<last>{_POINT}))?"
    r"(?:['’]s)?(?![\w/\\(=@-]|[.:]\w)"
)
_ANY_CLUE = lazy(
    rf"(?i)\d|{_MONTH}|day|night|this (?:morning|afternoon|evening)|week|month|year|hour"
)
_NOT_A_TIME_AFTER = lazy(r"(?i)\b(?:version|v|release|tag|build|port|every|each|next)[ :]+$")
_CODE = lazy(r"`[^`]*`")

_OF_DECISIONS = "decide decision choose chose chosen choice agree agreement settle"
_OF_ANY_RECORD = f"""{_OF_DECISIONS} happen work learn learnt lesson discuss discussion talk say
    said tell told ask note record remember memory store save make made change go went come came
    show list give find found know summary summarise summarize recap session conversation anything
    everything something thing stuff new up out earlier far last recent recently latest morning
    afternoon evening night take taken took"""


@dataclass(frozen=True)
class Period:
    since: date
    """`date.min` where it has no start."""
    until: date
    """The last day within it."""
    rest: str
    """The question without the words that name it."""
    named: str = ""
    """The day or period as the question has it, which a text may also be about."""


def period_in(question: str, today: date) -> Period | None:
    """The first that it names. A day or month without a year is the last one so far."""
    if not _ANY_CLUE.search(question):
        return None
    question = words.one_line(question)
    for found in _NAMED.finditer(_CODE.sub(lambda code: "_" * len(code[0]), question)):
        before, after = question[: found.start()], question[found.end() :]
        if _is_a_time(found, before, after):
            with suppress(ValueError, OverflowError):  # There is no such day.
                rest = re.sub(r" (?=[?!.,]+$)", "", words.one_line(f"{before} {after}"))
                return Period(*_days(found, today), rest, found["first"])
    return None


def has_subject(question: str) -> bool:
    """False for "what did we decide?" or "what happened?", which only a period can answer."""
    return bool(words.stems(question) - words.stems(_OF_ANY_RECORD))


def asks_for_decisions(question: str) -> bool:
    return bool(words.stems(question) & words.stems(_OF_DECISIONS))


def _is_a_time(found: re.Match[str], before: str, after: str) -> bool:
    first, way = found["first"].lower(), (found["way"] or "").lower()
    if not way and _NOT_A_TIME_AFTER.search(before[-20:]):
        return False
    if first.isdigit():
        return way in ("in", "during", "since", "before") and not re.match(r" [a-z]+s\b", after)
    if first in _MONTHS and not way:
        return False
    is_verb = "may" in found["first"].split() or (first.startswith("may") and not before + way)
    if is_verb and not (found["last"] or re.search(rf"{_YEAR}|\d[a-z]", first)):
        return not re.match(r" \w", after) or bool(way and first[-1].isdigit())
    return True


def _days(found: re.Match[str], today: date) -> tuple[date, date]:
    first, way = found["first"].lower(), (found["way"] or "").lower()
    if found["the"]:  # "The last week" ends today, and "last week" on Sunday.
        first = re.sub(r"^last (?=(week|month|year)$)", "past ", first)
    if found["last"]:
        start, end = _span(found["last"].lower(), today)
        is_written = re.search(rf"\b{_ANY_MONTH}\b", first)  # It shares the year of the last.
        since, until = _span(first, end if is_written else today)
        return min(since, start), max(until, end)
    since, until = _span(first, today)
    match way:
        case "since":
            return since, today
        case "after":
            return until + timedelta(1), today
        case "before":
            return date.min, since - timedelta(1)
        case "until" | "till":
            return date.min, until
    return since, until


def _span(point: str, today: date) -> tuple[date, date]:
    """Raises `ValueError`."""
    *opening, last = point.split()
    if point in _DAYS_BACK or re.fullmatch("to(day|night)|this (morning|afternoon|evening)", point):
        return (day := today - timedelta(_DAYS_BACK.get(point, 0))), day
    if last in WEEKDAYS:
        back = (today.weekday() - WEEKDAYS.index(last)) % 7 or 7 * (opening == ["last"])
        return (day := today - timedelta(back)), day
    if last == "ago":
        return _ago(" ".join(opening[:-1]), opening[-1].removesuffix("s"), today)
    if last == "weekend":
        saturday = today - timedelta((today.weekday() - 5) % 7)
        saturday -= timedelta(7 * (today.weekday() >= 5 and opening != ["this"]))
        return saturday, saturday + timedelta(1)
    if (unit := last.removesuffix("s")) not in _DAYS_IN:
        return _written(point, today)
    if len(opening) == 1 and opening != ["past"] and unit in ("week", "month", "year"):
        return _whole(unit, int(opening != ["this"]), today)
    return today - timedelta(round(_count(" ".join(opening[1:])) * _DAYS_IN[unit])), today


def _count(text: str) -> int:
    """The most that it may mean."""
    if text.isdigit() or text in _NUMBERS:
        return int(text) if text.isdigit() else _NUMBERS.index(text) + 1
    return 5 if "few" in text else 3 if "couple" in text else 1


def _ago(count: str, unit: str, today: date) -> tuple[date, date]:
    most = _count(count)
    least = 1 if "few" in count or "couple" in count else most
    if unit in ("month", "year"):
        return _whole(unit, most, today)[0], _whole(unit, least, today)[1]
    leeway = 3 * (_DAYS_IN[unit] > 1)
    since = today - timedelta(round(most * _DAYS_IN[unit]) + leeway)
    return since, today - timedelta(int(least * _DAYS_IN[unit]) - leeway)


def _whole(unit: str, back: int, today: date) -> tuple[date, date]:
    """The calendar's week, month or year that lies so many before today's."""
    if unit == "week":
        monday = today - timedelta(today.weekday() + 7 * back)
        return monday, monday + timedelta(6)
    if unit == "year":
        return date(today.year - back, 1, 1), date(today.year - back, 12, 31)
    year, month = divmod(today.year * 12 + today.month - 1 - back, 12)
    return date(year, month + 1, 1), date(year, month + 1, monthrange(year, month + 1)[1])


def _written(point: str, today: date) -> tuple[date, date]:
    year = int(found[0]) if (found := re.search(_YEAR, point)) else 0
    numbers = [int(each) for each in re.findall(r"\d+", point) if len(each) < 3]
    if month := next((at for at, name in enumerate(_MONTHS, 1) if name[:3] in point), 0):
        numbers.insert(0, month)
    elif "." in point:
        numbers.reverse()
    elif len(numbers) == 2 and not point.startswith(str(year)):
        if not (day := parse_day(point)):
            raise ValueError("either number could be the month")
        return day, day
    if not numbers:
        return _whole("year", 0, date(year, 1, 1))
    is_to_come = tuple(numbers) > (today.month, today.day)[: len(numbers)]
    is_the_last = point.startswith("last") and month == today.month
    start = date(year or today.year - (is_to_come or is_the_last), numbers[0], [*numbers, 1][1])
    return (start, start) if len(numbers) == 2 else _whole("month", 0, start)
