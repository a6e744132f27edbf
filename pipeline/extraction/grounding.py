"""Check a proposal against the transcript, and give it evidence and a confidence by code."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from afterword.config.settings import Category
from afterword.pipeline.blocks.kinds import GLOBAL, RULE_CATEGORIES, MemoryBlock, block_id
from afterword.pipeline.extraction import cues
from afterword.pipeline.extraction.grader import Chunk, Proposal, Wording
from afterword.pipeline.extraction.sentences import Sentence
from afterword.pipeline.search.claims import Claim
from afterword.pipeline.text import relative_days, words
from afterword.pipeline.text.decoding import well_formed
from afterword.pipeline.text.secrets import REDACTED, has_secret, redact

_SHARE_IN_PASSAGE = 0.5
_SHARE_IN_CHUNK = 0.6
"""A memory may name its subject in words from the passages around its own."""
_SHARE_IN_CLAUSE = 0.75
_MOST_QUOTES = 3
_LONGEST_DETAIL = 600
_LONGEST_TITLE = 80
_LONGEST_VERBATIM = 300
_CLOSING_REASON = re.compile(
    r",? (?:because|so that|as it|for better|(?:in order )?to (?:improve|ensure|avoid"
    r"|prevent))\b((?:(?!\. ).)*)$"
)
_LIST_LABEL = re.compile(r"^((Option|Approach) \w:|[A-E1-9]\.|Fix:) ")
# Words that a restatement adds without adding a fact.
_CONNECTIVES = words.stems(
    """user assistant agent project use must not no instead rather prefer want require decide choose
    ensure always never only cause avoid make need"""
)


def ground(
    proposal: Proposal, chunk: Chunk, session: str, path: str, project: str
) -> MemoryBlock | None:
    """The proposal as a block, or None if the transcript does not bear it out."""
    proposal = _untranslated(proposal, chunk[proposal.passage])
    detail = _without_narration(words.one_line(well_formed(proposal.text)))
    nearby = set().union(*(sentence.stems for passage in chunk for sentence in passage))
    detail = _without_invented_reason(detail, nearby)
    if REDACTED in detail or has_secret(f"{proposal.title} {detail}"):
        return MemoryBlock(  # With none of its text, for the gate to block and report.
            id=block_id(session, redact(detail)),
            scope=project,
            type=proposal.type,
            title=REDACTED,
            detail=REDACTED,
            session_id=session,
            said_at=datetime.now(UTC),
        )
    if len(words.stems(detail)) < 2:
        return None
    # A small model sometimes files a memory under the passage before or after its own.
    for passage in sorted(chunk, key=lambda other: other is not chunk[proposal.passage]):
        if quotes := _support(detail, passage, nearby):
            break
    else:
        return None
    title = words.one_line(well_formed(proposal.title))
    is_grounded = words.adds_little(title, " ".join([detail, *(s.text for s in quotes)]))
    if not title or REDACTED in title or not (is_grounded and _names_are_in(title, passage)):
        title = detail
    title, detail = _with_dates(title, detail, quotes)
    said = " ".join(sentence.text for sentence in quotes if sentence.by_user)
    return MemoryBlock(
        id=block_id(session, detail),
        scope=GLOBAL if cues.EVERYWHERE.search(said) else project,
        type=_category(proposal.type, said, detail),
        title=words.shorten(title, _LONGEST_TITLE).rstrip("."),
        detail=words.shorten(detail, _LONGEST_DETAIL),
        confidence=0.9 if said else 0.7 if any(s.by_user for s in passage) else 0.6,
        evidence=[sentence.evidence for sentence in quotes],
        session_id=session,
        transcript=quotes[-1].turn.path or path,
        said_at=quotes[-1].turn.at or datetime.now(UTC),
    )


def borne_out(wording: Wording, passage: Sequence[Sentence]) -> Wording | None:
    """A title and a sentence, unless they say what the passage does not."""
    title, text = (words.one_line(well_formed(each)) for each in wording)
    said = set().union(*(sentence.stems for sentence in passage))
    text = _without_invented_reason(text, said)
    wanted = words.stems(text) - _CONNECTIVES
    # Leaving out a "not" turns a short statement into its opposite.
    drops_denial = len(passage) == 1 and Claim(passage[0].text).denied & Claim(text).affirmed
    is_sound = (
        words.coverage(wanted, said) >= _SHARE_IN_CHUNK
        and _names_are_in(f"{title}. {text}", passage)
        and not (
            drops_denial or _negates_unprompted(text, passage) or has_secret(f"{title} {text}")
        )
    )
    if not words.adds_little(title, " ".join([text, *(s.text for s in passage)]), most=2):
        title = text
    title = words.shorten(title, _LONGEST_TITLE).rstrip(".")
    return Wording(title, words.shorten(text, _LONGEST_DETAIL)) if title and is_sound else None


def _untranslated(proposal: Proposal, passage: Sequence[Sentence]) -> Proposal:
    """A small model answers in English whatever it is told. A short statement serves as it is."""
    said = " ".join(s.text for s in passage if s.by_user and not s.text.endswith(("?", "？")))
    is_translation = not words.looks_english(said) and words.looks_english(proposal.text)
    if is_translation and len(said.encode()) <= _LONGEST_VERBATIM:
        return replace(proposal, title="", text=said)
    return proposal


def _with_dates(title: str, detail: str, quotes: Sequence[Sentence]) -> tuple[str, str]:
    """Only the days that the quotes name too, and with an end that the wording left out."""
    for quote in quotes:
        if not quote.turn.at:
            continue
        today = quote.turn.at.astimezone().date()
        said = relative_days.dated(quote.text, today)
        days = relative_days.days_in(said)
        title, detail = (relative_days.dated(each, today, days) for each in (title, detail))
        for clause, day in relative_days.ends(said, today).items():
            wanted = words.stems(detail) - _CONNECTIVES
            is_retold = words.coverage(wanted, words.stems(clause)) >= _SHARE_IN_CLAUSE
            if is_retold and len(quotes) == 1 and not relative_days.days_in(detail):
                detail = f"{detail.rstrip('.')} (until {day})."
    return title, detail


def _without_narration(text: str) -> str:
    """Only the sentences that state something, without the numbering of a list they came from."""
    sentences = re.split(r"(?<=[^\s.][^\s.][.!?]) (?=[A-Z`])", _LIST_LABEL.sub("", text))
    return " ".join(
        sentence
        for sentence in sentences
        if not (cues.NARRATION.search(sentence) or cues.NOT_A_FACT.search(sentence))
    )


def _without_invented_reason(text: str, said: set[str]) -> str:
    """Asked for the reason, a model supplies one where nobody gave any."""
    reason = _CLOSING_REASON.search(text)
    if not reason:
        return text
    claimed = words.stems(reason[1]) - _CONNECTIVES
    return (
        text
        if not claimed or words.coverage(claimed, said) >= 0.5
        else f"{text[: reason.start()]}."
    )


def _support(detail: str, passage: Sequence[Sentence], nearby: set[str]) -> list[Sentence]:
    """The fewest sentences that between them say what `detail` says."""
    stems = words.stems(detail)
    wanted = stems - _CONNECTIVES
    available = set().union(*(sentence.stems for sentence in passage))
    is_said = (
        words.coverage(wanted, available) >= _SHARE_IN_PASSAGE
        and words.coverage(wanted, nearby) >= _SHARE_IN_CHUNK
    )
    if not is_said or not _names_are_in(detail, passage):
        return []
    quotes: list[Sentence] = []
    left = set(wanted)
    while len(quotes) < _MOST_QUOTES:
        best = max(passage, key=lambda s: len(s.stems & left) * (1.5 if s.by_user else 1))
        if len(best.stems & left) < (2 if quotes else 1):
            break
        quotes.append(best)
        left -= best.stems
    # Words of the person's on the same subject must not hide where the memory came from.
    closest = max(passage, key=lambda s: (len(s.stems & stems), not s.turn.is_foreign))
    quotes += [closest] if closest.turn.is_foreign else _assent(quotes, passage)
    if _negates_unprompted(detail, passage) or _rejects_the_choice(detail, passage):
        return []
    return [sentence for sentence in passage if sentence in quotes]


def _assent(quotes: Sequence[Sentence], passage: Sequence[Sentence]) -> list[Sentence]:
    """The person's words where they chose what the assistant had worded, or asked for it."""
    if any(sentence.by_user for sentence in quotes):
        return []
    first = passage.index(quotes[0]) if quotes else len(passage)
    topic = set().union(*(sentence.stems for sentence in quotes))
    replies = [
        s for at, s in enumerate(passage) if s.by_user and (at > first or len(s.stems & topic) >= 3)
    ]
    return [s for s in replies if not s.text.endswith("?")][:1]


def _names_are_in(text: str, passage: Sequence[Sentence]) -> bool:
    source = " ".join(sentence.text for sentence in passage).lower()
    source += " " + " ".join(Claim(source).values)  # "three" bears out "3".
    source = re.sub(r"(?<=\d),(?=\d{3})", "", source)
    return all(
        re.search(rf"(?<!\d){re.escape(name.lstrip('v'))}(?!\d)", source)
        or ("-" in name and all(part in source for part in name.split("-")))
        for name in words.names(Claim(text).text) - {"e.g", "i.e"}
    )


def _negates_unprompted(detail: str, passage: Sequence[Sentence]) -> bool:
    """Whether the memory is a denial where nothing in the passage denies or rejects anything."""
    claims = (Claim(sentence.text) for sentence in passage)
    hinted = any(
        claim.denied or cues.OBJECTION.search(claim.text) or cues.LIMIT.search(claim.text)
        for claim in claims
    )
    return Claim(detail).is_negative and not hinted


def _rejects_the_choice(detail: str, passage: Sequence[Sentence]) -> bool:
    """Whether the memory turns down the very thing that the person picked or preferred."""
    memory = Claim(detail)
    for sentence in passage:
        said = Claim(sentence.text)
        chooses = sentence.turn.manner == "answer" or said.passed_over & memory.affirmed
        if sentence.by_user and chooses and memory.passed_over & said.affirmed:
            return True
    return False


def _category(proposed: Category, said: str, detail: str) -> Category:
    """A small model picks categories almost at random, so the wording has to agree with it."""
    signs = {"capability": cues.CONNECTED, "context": cues.PEOPLE}
    if proposed in signs and words.is_latin(detail) and not signs[proposed].search(detail):
        proposed = "fact"
    if proposed in RULE_CATEGORIES and said:
        is_rule = cues.STANDING.search(said) or cues.CONDUCT.search(said)
        return proposed if is_rule or not words.looks_english(said) else "decision"
    if re.match(r"(?i)(always|never) ", detail) and said:
        return "playbook"
    if said:
        return "fact" if proposed == "decision" and cues.LESSON.search(detail) else proposed
    if cues.ORDER.search(detail):
        return "playbook"  # The gate holds it: the assistant may have read it on some page.
    return "fact" if proposed in (*RULE_CATEGORIES, "decision") else proposed
