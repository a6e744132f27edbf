"""Turn "tomorrow" into the day that was meant, and find the day on which a statement ends.

Both err towards leaving a text alone: a wrong date, or an end that nobody gave, loses a rule.
"""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import date, timedelta

from afterword.pipeline.text.dates import WEEKDAYS, parse_day
from afterword.pipeline.text.patterns import lazy

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_OFFSETS = {"today": 0, "tonight": 0, "tomorrow": 1, "yesterday": -1}
_WEEKDAY = f"(?:{'|'.join(WEEKDAYS)})"
_MONTH = rf"(?:{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_ISO = r"\d{4}-\d\d-\d\d"
_UNTIL = r"(?:until|till|through)"
_ISO_DAY = lazy(_ISO)
_NAMED = lazy(
    rf"(?i)(?<![\w./@$=:-])(?:(?P<twice>(?:the )?day (?:after|before) )?"
    rf"(?P<word>{'|'.join(_OFFSETS)})(?P<owns>['’]s)?"
    rf"|(?:(?P<which>next|last|this coming|this) )?(?P<weekday>{_WEEKDAY})"
    rf"|(?P<date>{_MONTH} \d\d?(?:st|nd|rd|th)?|\d\d?(?:st|nd|rd|th)? {_MONTH}))"
    rf"(?![\w/(=-]|['’]s|\.\w|,? (?:the )?\d+(?:st|nd|rd|th|\b(?!:| ?[ap]m))|,? {_MONTH} \d)"
)
_LITERAL = lazy(r"(?s)```.*?```|`[^`\n]*`|\"[^\"\n]*\"|“[^”\n]*”|(?<!\w)'[^'\n]*'(?!\w)")
_SENTENCE_END = lazy(r"((?<=[.!?])\s+|\n)")
_RECURRING = lazy(
    rf"(?i)\b(every|each|whenever|daily|nightly|weekly|monthly|yearly|usually|normally|defaults?"
    rf"|if|when|week(day|end)s?|{_WEEKDAY}s|of the month"
    rf"|{_WEEKDAY}\b[\w ]{{0,14}} (to|{_UNTIL}) {_WEEKDAY})\b"
)
_PAST = lazy(
    r"(?i)\b(was|were|had|did|went|broke|took|made|ran|began|became|got|said|found|left|sent|built"
    r"|(?<!is )(?<!are )(?<!be )(?<!been )\w\w+[^e\W]ed)\b"
)
_WAS = lazy(r"(?i)\b(was|were|had|did|used|(we|i|they) (\w\w+[^e\W]ed|ran|kept))\b")
_WILL = lazy(r"(?i)\b(will|won['’]t|going to)\b|['’]ll\b")
_BOUND = lazy(rf"(?i)\b({_UNTIL}|starting( from| on)?|as of|effective|since) $")
_PREPOSITION = lazy(r"(?i)\b(by|before|after|from|for|on|due|end of|to|is|was) $")
_AS_A_VALUE = lazy(r"(?i)\b(than|with|as|of|to|and|or|between|be|shows?|means?|returns?|uses?) $")
_PART_OF_DAY = lazy(r"(?i) (morning|afternoon|evening|night)\b")

_BINDS = lazy(r"(?i)\b(always|never|must|should|do not|don['’]t|from now on|prefer|avoid|only)\b")
_STATES = lazy(r"(?i)\b(is|are|was|were|will|has|have)\b")
_CLAUSE_END = lazy(r"(?i)[,;:] |\s[—–-]\s|\b(?:and|but|then|so|after|otherwise)\b")
_REASON = lazy(r"(?i),? (?:because|since(?! \d)|while) [^,;]*$")
_DEPENDENT = lazy(r"(?i)\b(that|which|who|where|if|when|unless|except|from|since|dated)\b")
_DAY = rf"(?:{_WEEKDAY},? )?(?P<day>{_ISO})(?: (?:at )?(?:\d[\d:]* ?(?:[ap]m)?|noon|morning))?"
_OPENS_WITH_END = lazy(rf"(?i){_UNTIL} {_DAY},? (?P<rest>.+)")
_CLOSES_WITH_END = lazy(rf"(?i)(?P<rest>.+) \(?{_UNTIL} (?:the end of )?{_DAY}\)?")
_FOR_ONE_DAY = lazy(
    rf"(?i)(?:please )?(?:do not|don['’]t|no|avoid)(?: (?!(?:we|i|you) )[\w-]+){{1,4}} on {_DAY}"
)


def dated(text: str, today: date, among: Collection[date] | None = None) -> str:
    """The text with a date wherever it names one day from `today`, or one of those `among`."""
    if not _NAMED.search(text):
        return text
    masked = _LITERAL.sub(lambda found: "\0" * len(found[0]), text)
    pieces, start = [], 0
    for sentence in _SENTENCE_END.split(masked):
        done = 0
        for found in _NAMED.finditer(sentence):
            day = _day_meant(found, today)
            if day and (among is None or day in among):
                end = found.end()
                if found["word"] and (part := _PART_OF_DAY.match(sentence, end)):
                    end = part.end()
                pieces += [text[start + done : start + found.start()], _worded(found, day)]
                done = end
        pieces.append(text[start + done : (start := start + len(sentence))])
    return "".join(pieces)


def days_in(text: str) -> set[date]:
    return set(filter(None, map(parse_day, _ISO_DAY.findall(text))))


def undated(text: str, said: str) -> str:
    """Without the dates that `dated` may have made of `said`, for comparing their words."""
    if not _NAMED.search(said):
        return text
    return _ISO_DAY.sub(lambda found: found[0] if found[0] in said else "", text)


def last_day(text: str, said_on: date) -> date | None:
    """The day after which nothing in the text holds any longer."""
    return max(ends(text, said_on).values(), default=None)


def ends(text: str, said_on: date) -> dict[str, date]:
    """Each clause with its last day. Empty if any part of the text may outlast them."""
    if not _ISO_DAY.search(text):
        return {}
    found: dict[str, date] = {}
    for sentence in filter(str.strip, _SENTENCE_END.split(text)):
        premise, _, rule = sentence.strip(" .!").rpartition(", so ")
        if not (premise and _is_account(premise)):
            rule = sentence.strip(" .!")
        if (reason := _REASON.search(rule)) and not _BINDS.search(reason[0]):
            rule = rule[: reason.start()]
        for clause, day in _clauses(rule):
            if day and day >= said_on and not (_WAS.search(clause) or _DEPENDENT.search(clause)):
                found[clause] = day
            elif day or not (_is_account(clause) and _is_an_event(clause, said_on)):
                return {}
    return found


def _clauses(sentence: str) -> list[tuple[str, date | None]]:
    opening = _OPENS_WITH_END.fullmatch(sentence)
    clauses = [each.strip() for each in _CLAUSE_END.split(opening["rest"] if opening else sentence)]
    found = []
    for at, clause in enumerate(filter(None, clauses)):
        end = _CLOSES_WITH_END.fullmatch(clause) or (opening if at == 0 else None)
        end = end or (None if _PAST.search(clause) else _FOR_ONE_DAY.fullmatch(clause))
        found.append((clause, parse_day(end["day"]) if end else None))
    return found


def _is_account(clause: str) -> bool:
    return bool(_STATES.search(clause)) and not _BINDS.search(clause)


def _is_an_event(clause: str, said_on: date) -> bool:
    """Something about to happen, which is why the rule beside it was given."""
    event = re.search(rf"(?i) on {_DAY}$", clause)
    return bool(event and (parse_day(event["day"]) or date.min) >= said_on)


def _day_meant(found: re.Match[str], today: date) -> date | None:
    sentence, before = found.string, found.string[: found.start()]
    is_bound = bool(_BOUND.search(before))
    if _RECURRING.search(sentence) and not (found["which"] or _is_a_start(before)):
        return None
    if found["word"]:
        offset = _OFFSETS[found["word"].lower()] * (2 if found["twice"] else 1)
        return today + timedelta(offset) if _is_one_day(found, offset, is_bound) else None
    if re.search(r"(?i)\b(the|a|every|each) $", before):
        return None
    is_past = bool(_WAS.search(sentence) or re.search(r"(?i)\bsince $", before))
    if found["date"]:
        return _coming(found["date"], today) if is_bound and not is_past else None
    which = (found["which"] or "").lower()
    ahead = (WEEKDAYS.index(found["weekday"].lower()) - today.weekday()) % 7
    if which == "last":
        return today + timedelta(ahead - 7)
    if which == "next" and 0 < ahead < 7 - today.weekday():
        # This week's to some, and not to others. By the later one a rule has ended for both.
        return today + timedelta(ahead + 7) if re.search(rf"(?i){_UNTIL} $", before) else None
    has_tense = is_past or _WILL.search(sentence)
    if not (which or is_bound or (has_tense and not _BINDS.search(sentence))):
        return None
    if is_past and which != "next" and not (_BINDS.search(sentence) or _WILL.search(sentence)):
        return today + timedelta(ahead - 7) if ahead and not which else None
    return today + timedelta(ahead if which == "this" else ahead or 7)


def _is_a_start(before: str) -> bool:
    return bool(re.fullmatch(r"(?i)\W*(starting( from| on)?|as of|from|effective) ", before))


def _is_one_day(found: re.Match[str], offset: int, is_bound: bool) -> bool:
    """Unlike the "today" of a program, which is another day each time that it runs."""
    sentence, before = found.string, found.string[: found.start()]
    if before.strip() and found["word"][0].isupper() and not is_bound:
        return False  # The name of something.
    if found["owns"]:
        return offset > 0 and (is_bound or not before.strip())
    if _is_a_start(before) or (is_bound and offset > 0):
        return True
    if offset < 0:
        return bool(_PAST.search(sentence) or (is_bound and _STATES.search(sentence)))
    is_value = _AS_A_VALUE.search(before) and not re.search(r"(?i)(ed to|end of|as of) $", before)
    is_compared = offset == 0 and re.search(r"(?i)\b(before|after|for|is|from) $", before)
    return not (is_value or is_compared or re.search(r"(?i)\balways\b", sentence))


def _coming(written: str, today: date) -> date | None:
    month = next(at for at, name in enumerate(_MONTHS, 1) if name in written.lower())
    with suppress(ValueError):
        day = date(today.year, month, int(re.sub(r"\D", "", written)))
        day = day if day >= today else day.replace(year=today.year + 1)
        return day if (day - today).days < 300 else None  # Else it is the one just past.
    return None


def _worded(found: re.Match[str], day: date) -> str:
    before = found.string[: found.start()]
    needs_on = not (_BOUND.search(before) or _PREPOSITION.search(before))
    written = f"{found['weekday']} {day}" if found["weekday"] else str(day)
    if found["owns"]:
        written = f"the {written}"
    elif found["word"] and (part := _PART_OF_DAY.match(found.string, found.end())):
        written = f"{'on ' * needs_on}the {part[1]} of {written}"
    elif needs_on:
        written = f"on {written}"
    return written[0].upper() + written[1:] if found[0][0].isupper() and not before else written
