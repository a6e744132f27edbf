"""Check a grader's wording against the transcript, and find the quotes that bear it out."""

import re
from functools import cached_property

from afterword.pipeline.extraction.grader import Note
from afterword.pipeline.extraction.sentences import Passage, Sentence
from afterword.pipeline.search.claims import Claim
from afterword.pipeline.search.matching import reading_of
from afterword.pipeline.text import relative_days, words
from afterword.pipeline.text.decoding import well_formed

_SHARE_SAID = 0.4
_SHARE_QUOTED = 0.15
_SHARE_IN_CLAUSE = 0.75
_RESTATED = 0.7
_MOST_QUOTES = 4
_LONGEST_DETAIL = 600
_LONGEST_TITLE = 80
_CLOSING_REASON = re.compile(
    r",? (?:because|so that|as it|for better|(?:in order )?to (?:improve|ensure|avoid"
    r"|prevent))\b((?:(?!\. ).)*)$"
)
_NUMBER = re.compile(r"[\d.:/-]+")
_LIST_LABEL = re.compile(r"^((Option|Approach) \w:|[A-E1-9]\.|Fix:) ")
# Words that a restatement adds without adding a fact.
_CONNECTIVES = words.stems(
    """user assistant agent project use must not no instead rather prefer want require decide choose
    ensure always never only cause avoid make need"""
)


class Shown:
    """All that a grader was shown. A note may take its subject from any of it."""

    def __init__(self, sentences: Passage) -> None:
        self._sentences = sentences
        self._stems = set().union(*(sentence.stems for sentence in sentences))
        self._spoken = set().union(*(s.stems for s in sentences if not s.turn.is_foreign))

    def checked(self, note: Note) -> Note | None:
        """Tidied, and citing its quotes. None if the transcript does not bear it out."""
        text = _LIST_LABEL.sub("", words.one_line(well_formed(note.text)))
        text = self._without_invented_reason(text)
        quotes = self._quotes(text, note.cited)
        if not (quotes and self._has_names(text, quotes)) or _inverts(text, quotes):
            return None
        title = words.one_line(well_formed(note.title))
        is_grounded = len(words.stems(title) - words.stems(text) - self._spoken) <= 1
        if not (title and is_grounded and self._has_names(title, quotes)):
            title = text
        title, text = with_dates(title, text, quotes)
        title = words.shorten(title, _LONGEST_TITLE).rstrip(".。")
        return Note(title, words.shorten(text, _LONGEST_DETAIL), quotes)

    def _without_invented_reason(self, text: str) -> str:
        """A small model likes to end on a reason, whether or not one was given."""
        if not (reason := _CLOSING_REASON.search(text)):
            return text
        claimed = words.stems(reason[1]) - _CONNECTIVES
        is_given = not claimed or words.coverage(claimed, self._stems) >= _SHARE_SAID
        return text if is_given else f"{text[: reason.start()]}."

    def _quotes(self, text: str, cited: Passage) -> Passage:
        """Those that were cited, and any that the text owes more to."""
        wanted = words.stems(text) - _CONNECTIVES
        if not cited or len(words.stems(text)) < 2:
            return []
        # A memory in the person's language may rest on the assistant's words in another.
        is_translated = any(words.is_latin(each.text) != words.is_latin(text) for each in cited)
        quoted = set().union(*(sentence.stems for sentence in cited))
        least_said, least_quoted = (0.2, 0.05) if is_translated else (_SHARE_SAID, _SHARE_QUOTED)
        if words.coverage(wanted, self._stems) < least_said:
            return []
        if words.coverage(wanted, quoted) < least_quoted:
            return []

        def owed(sentence: Sentence) -> tuple[int, bool, bool]:
            return len(sentence.stems & wanted), sentence.by_user, sentence in cited

        # Citing the person's words on the same subject must not hide where the text came from.
        closest = max(self._sentences, key=owed)
        quotes = {closest, *sorted(cited, key=lambda s: (s.by_user, owed(s)))[1 - _MOST_QUOTES :]}
        quotes.add(max(cited, key=owed))
        return [sentence for sentence in self._sentences if sentence in quotes]

    def _has_names(self, text: str, quotes: Passage) -> bool:
        """A number must be said of the same matter, and any other name anywhere."""
        if not (names := words.names(Claim(text).text) - {"e.g", "i.e"}):
            return True
        turns, stems = {id(each.turn) for each in quotes}, words.stems(text)
        related = [s for s in self._sentences if id(s.turn) in turns or len(s.stems & stems) >= 3]
        near = _spelled(related) + " ".join(map(_dated, quotes))
        return all(
            _is_in(name, near) or (not _NUMBER.fullmatch(name) and _is_in(name, self._text))
            for name in names
        )

    @cached_property
    def _text(self) -> str:
        return _spelled(self._sentences)


def with_dates(title: str, detail: str, quotes: Passage) -> tuple[str, str]:
    """Only the days that the quotes name too, and with an end that the wording left out."""
    for quote in quotes:
        if not quote.turn.at:
            continue
        today, said = quote.turn.at.astimezone().date(), _dated(quote)
        days = relative_days.days_in(said)
        title, detail = (relative_days.dated(each, today, days) for each in (title, detail))
        for clause, day in relative_days.ends(said, today).items():
            wanted = words.stems(detail) - _CONNECTIVES
            is_retold = words.coverage(wanted, words.stems(clause)) >= _SHARE_IN_CLAUSE
            if is_retold and not relative_days.days_in(detail):
                detail = f"{detail.rstrip('.')} (until {day})."
    return title, detail


def _dated(quote: Sentence) -> str:
    at = quote.turn.at
    return relative_days.dated(quote.text, at.astimezone().date()) if at else quote.text


def _spelled(sentences: Passage) -> str:
    claim = Claim(" ".join(sentence.text for sentence in sentences).lower())
    return " ".join([claim.text, *claim.values, ""])  # "three" bears out "3".


def _is_in(name: str, source: str) -> bool:
    def stands(part: str) -> bool:
        return bool(re.search(rf"(?<!\d){re.escape(part.lstrip('v'))}(?!\d)", source))

    is_joined = bool(re.search(r"[a-z]", name))  # As "Client.send" or "30-day" may be.
    return stands(name) or (is_joined and all(map(stands, re.findall(r"[^-./:]+", name))))


def _inverts(text: str, quotes: Passage) -> bool:
    """Whether it says the opposite of the quote that it follows most closely."""
    memory = Claim(text)
    for quote in quotes:
        said = Claim(quote.text)
        chooses = quote.turn.manner == "answer" or said.passed_over & memory.affirmed
        if quote.by_user and chooses and memory.passed_over & said.affirmed:
            return True
    wanted = memory.stems - _CONNECTIVES
    closest = max(quotes, key=lambda quote: len(quote.stems & wanted))
    said = Claim(closest.text)
    if words.coverage(wanted, said.stems) < _RESTATED or closest.is_question:
        return False
    is_flipped = bool(said.denied) != bool(memory.denied)
    return is_flipped and reading_of(closest.text, text) == "conflict"
