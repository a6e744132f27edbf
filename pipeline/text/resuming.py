"""Recognise the question of where the work stands. It has no subject that a search could find."""

from afterword.pipeline.text.patterns import lazy

_QUESTION = lazy(
    r"(?i)\W*(?:(?:so|ok|okay|hi|hey|please|remind me|tell me)\W+)*"
    r"(?:where (?:did |had |have )?(?:i|we|you) (?:leave off|left off|stop(?:ped)?|get to|got to)"
    r"|where (?:was i|were we|are we|am i|do (?:we|things) stand)"
    r"|what (?:was i|were we|i was|we were) (?:last )?(?:doing|working on)"
    r"|what did (?:i|we) (?:last )?(?:do|work on) last|what(?:['’]s| is| was) left(?: open| to do)?"
    r"|(?:pick up|continue|resume) where (?:i|we) left off|catch me up|recap)"
    r"(?:\W+(?:last time|last session|last|here|again|please|(?:in|on) this (?:project|repo)))*\W*"
)


def asks_where_work_stands(question: str) -> bool:
    return len(question) < 200 and bool(_QUESTION.fullmatch(question))
