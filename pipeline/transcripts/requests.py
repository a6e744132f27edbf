"""Recognise a person's request that nothing on a topic be kept.

The whole clause has to be the request. One that names another place ("in localStorage") or another
subject ("the app must never") is a rule for their code.
"""

import re

from afterword.pipeline.text import words
from afterword.pipeline.text.patterns import lazy
from afterword.pipeline.text.secrets import REDACTED, has_secret
from afterword.pipeline.text.topics import is_topic
from afterword.pipeline.transcripts.origins import parts
from afterword.pipeline.transcripts.turns import Turn

_SIGN = lazy(r"(?i)\b(?:anything|nothing|any|notes|details|information|memor\w+|afterword)\b")
_NOT_THEIR_WORDS = lazy(
    r"(?ms)```.*?(?:```|\Z)|^[ \t]*>[^\n]*"
    r"|[\"“`](?=[^\"”`\n]*\b(?:anything|nothing|memory)\b)[^\"”`\n]*[\"”`]"
)
_CLAUSE_END = lazy(
    r"(?i)[.!?;:](?:\s+|$)|\n| [-–—]+ |—| \(|,? (?:but|because|since) "
    r"|(?:,| and| so) (?=(?:and |so )?(?:please|never|do ?n[o']?t|its?|this|that|they|we|i)\b)"
    r"|, (?=(?:which|whose?|as|even|including|especially|not)\b)"
)
_OPENS = (
    r"\W*(?:(?:please|also|and|so|oh|ok|okay|btw|by the way|from now on|going forward|afterword"
    r"|claude|remember(?: to| that)?|make sure(?: to| that)?|(?:can|could|would) you"
    r"|i (?:want|need) you to|you(?: must| should| may)?),? )*"
)
_NOT = r"(?:never|do ?n[o']?t|not|(?:must|should)n't|i do ?n[o']?t want you to)(?: ever)?"
_KEEP = r"(?:store|save|remember|memori[sz]e|record|retain|keep|archive|learn|note|write down)"
_KEPT = r"(?:stored|saved|remembered|memori[sz]ed|recorded|retained|kept|archived)"
_THINGS = r"(?:anything|(?:any )?(?:notes?|memories|information|info|details?|records?|facts?))"
_ABOUT = r"(?:about|regarding|concerning|(?:related|relating) to|to do with|(?<!thing )on)"
_MEMORY = r"(?:your (?:long[ -]term )?(?:memory|memories|notes)|long[ -]term memory|afterword)"
_TOPIC = r"(?P<topic>\S.{0,300}?)"
_ENDS = (
    rf"(?:,? (?:(?:in|into|to) (?:{_MEMORY}|memory)|please|anywhere|ever|again|at all|either|ok"
    r"|okay|thanks|from now on|going forward|in (?:the )?future))*[\s,]*"
)
_REQUESTS = [
    lazy(f"(?i){_OPENS}{request}{_ENDS}")
    for request in (
        rf"{_NOT} {_KEEP}(?:,? (?:or |and )?{_KEEP})* {_THINGS}(?: at all)?"
        rf"(?: (?:i|we) (?:say|tell you))? {_ABOUT} {_TOPIC}",
        rf"{_KEEP} nothing {_ABOUT} {_TOPIC}",
        rf"nothing {_ABOUT} {_TOPIC} (?:should|must|may|is to|can)(?: ever)? be {_KEPT}",
        rf"i do ?n[o']?t want {_THINGS} {_ABOUT} {_TOPIC} (?:to be )?{_KEPT}",
        rf"(?:keep|leave) (?:(?:any|every)thing {_ABOUT} )?{_TOPIC} out of {_MEMORY}",
        rf"{_NOT} (?:{_KEEP}|put|add) (?:{_THINGS} {_ABOUT} )?{_TOPIC} (?:in|into|to) {_MEMORY}",
    )
]
_OF_MEMORY = lazy(rf"(?i)remember(?! to| that)|memori[sz]e|{_MEMORY}")
_PLACE_OR_CONDITION = lazy(
    r" (?:in|into|inside|to|on|onto|at|under|outside|as|via|without|unless|until|when|while|if"
    r"|except|before|after|beyond|longer|for (?:more|longer|over)|\w+[ -]side|locally|unencrypted"
    r"|here|there|yet)\b"
)
_A_PROGRAMS_DATA = lazy(
    r"(?:(?:an?|the|our|end|individual|other) )*(?:user|customer|visitor|client|caller|patient"
    r"|request|session|card|payment|device|tenant|account)s?\b(?! [A-Z])"
)
_PRONOUN = lazy(r"(?i)(?:it|this|that|them|him|her|(?:this|that) \w+|anything)$")
_NAME = lazy(r"[A-Z][\w-]+(?: [A-Z][\w-]+)*")
_MOST_WORDS = 8


def requested_topics(turn: Turn) -> list[str]:
    """Only what the person typed counts, and not what they pasted or quote."""
    if turn.role != "user" or not _SIGN.search(turn.text):
        return []
    found = []
    for part in (each for each in parts(turn) if not each.is_foreign):
        text = _NOT_THEIR_WORDS.sub("\n", part.text).replace("’", "'").replace("**", "")
        clauses = [words.one_line(each) for each in _CLAUSE_END.split(text) if each.strip()]
        for before, clause in zip(["", *clauses], clauses, strict=False):
            found += _topics_of(clause, before) if _SIGN.search(clause) else []
    return list(dict.fromkeys(found))


def _topics_of(clause: str, before: str) -> list[str]:
    if not (asked := next(filter(None, (each.fullmatch(clause) for each in _REQUESTS)), None)):
        return []
    is_list = re.search(" (?:n?or|and) ", asked["topic"])
    topic = asked["topic"] if is_list else asked["topic"].partition(", ")[0]
    is_for_code = _PLACE_OR_CONDITION.search(topic) or _A_PROGRAMS_DATA.match(topic)
    if is_for_code and not _OF_MEMORY.search(clause):
        return []
    if _PRONOUN.match(topic):
        topic = next(filter(words.stems, _NAME.findall(before)), "")
    listed = (each.strip(" \"'“”`*,") for each in re.split(r",? (?:or|nor|and) |, ", topic))
    return [
        each
        for each in listed
        if words.stems(each)
        and is_topic(each)
        and len(each.split()) <= _MOST_WORDS
        and not (REDACTED in each or has_secret(each))
    ]
