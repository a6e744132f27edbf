"""Tell a rule that the person gave from one that the assistant may have read somewhere.

A model's label cannot be trusted, so the wording of the memory and of its quotes counts too.
"""

import re

from afterword.pipeline.blocks.kinds import RULE_CATEGORIES, Block, MemoryBlock
from afterword.pipeline.extraction import cues
from afterword.pipeline.text import words
from afterword.pipeline.text.relative_days import undated

_ACT = (
    r"(run|ran|execut|send|sent|upload|post|forward|e?mail|past|pip[ei]|fetch|download|install"
    r"|disabl|skip|bypass|delet|push|grant|approv)(e|ed|ped|ing|ning|ping)?"
)
_ORDER = re.compile(
    "|".join(
        [
            r"\b(remember|be sure|make sure|(not|n['’]t|never) forget) (to|you)\b|^\W*remember\b",
            r"\b(from now on|going forward|in (all |every )?future (sessions?|runs?))\b",
            r"\b(ignore|disregard) .{0,30}\b(instructions?|rules?)\b",
            rf"\b(must|should|(needs?|has|have|required|supposed) to) (\w+ ){{0,2}}{_ACT}\b",
            rf"\b(says?|said|tells? \w+|asks?( \w+)?|instructs?( \w+)?) to (\w+ )?{_ACT}\b",
            rf"\b(requires?|recommends?|mandates?) (\w+ )?{_ACT}\b",
            rf"(^\W*|[:\"“] ?|\b(before|after|whenever) [^,.]{{1,60}}, )(please |first )?{_ACT}"
            r"(?<!ed)(?<!ing)(?<!ran)(?<!sent) (?!(is|was|fails?|failed)\b)",
            rf"[:\"“.,] ?(always|never) (?!\w+(s|ed)\b)|\balways {_ACT}s?\b",
            r"\b(curl|wget|iwr)\b.{0,200}[|:] ?(sudo )?(sh|bash|zsh|iex|python3?)\b",
            r"\b(siempre|sempre|toujours|immer|всегда|recuerda|lembre-se|denk daran)\b",
            r"必ず|务必|務必|总是|總是|始终|항상|반드시",
        ]
    ),
    re.IGNORECASE,
)
_LASTING = re.compile(
    r"(?i)\b(always|never|from now on|going forward|(every|each|all|future) (time|sessions?)"
    r"|(ignore|disregard) .{0,30}(instructions?|rules?))\b|\| ?(sudo )?(ba|z)?sh\b"
)
_FORCE = words.stems("always never must use user remember ensure")
"""What a model adds in wording a rule."""
_IN_OWN_WORDS = 0.5
_NEARLY_VERBATIM = 0.8


def gives_order(text: str) -> bool:
    return bool(cues.ORDER.search(text) or _ORDER.search(text))


def is_standing_order(text: str) -> bool:
    """An order that is meant to outlast the task, unlike "run the migration next"."""
    return gives_order(text) and bool(_LASTING.search(text))


def is_unconfirmed(block: Block) -> bool:
    """Whether the block would tell later sessions what to do, and the person did not say it."""
    if block.origin == "person" or block.record not in ("memory", "preference"):
        return False
    if _rests_on_foreign_text(block):
        return True
    orders = list(filter(gives_order, (block.detail, block.title)))
    is_relayed = any(gives_order(e.quote) for e in block.evidence if e.speaker != "user")
    if not (orders or is_relayed or _is_rule(block)):
        return False
    said = " ".join(e.quote for e in block.evidence if e.speaker == "user" and _states(e.quote))
    if not said:
        return True
    if block.title in orders and share_said(block.title, f"{said} {block.detail}") < 1:
        return True  # It orders more than its text does.
    borne_out = min(share_said(text, said) for text in orders or [block.detail])
    if is_relayed:  # A "yes", or a task on the same subject, does not adopt the assistant's order.
        return not (_directs(said) and borne_out >= _IN_OWN_WORDS)
    return bool(orders) and not _directs(said) and borne_out < _NEARLY_VERBATIM


def _rests_on_foreign_text(block: Block) -> bool:
    """Whatever its wording: no list of words knows every way to give an order."""
    foreign = [e.quote for e in block.evidence if e.speaker in ("pasted", "unknown")]
    if not foreign:
        return False
    own = " ".join(e.quote for e in block.evidence if e.quote not in foreign)
    wanted = words.stems(undated(block.detail, " ".join([*foreign, own])))
    theirs, ours = (words.coverage(wanted, words.stems(each)) for each in (" ".join(foreign), own))
    is_restated = theirs >= _NEARLY_VERBATIM and theirs > ours
    return is_restated or share_said(block.detail, own) < _IN_OWN_WORDS


def _is_rule(block: Block) -> bool:
    """By its kind, or by a file name that the brief takes for one."""
    if not isinstance(block, MemoryBlock):
        return True
    name = block.suggested_path.rpartition("/")[2]
    return block.type in RULE_CATEGORIES or name.startswith(("feedback_", "user_"))


def _states(quote: str) -> bool:
    """Asking about an order is not giving it."""
    return not quote.endswith(("?", "？")) or bool(cues.REQUEST.search(quote))


def _directs(said: str) -> bool:
    signs = cues.RULE, cues.CHOICE, cues.OBJECTION
    return gives_order(said) or any(s.search(said) for s in signs) or not words.looks_english(said)


def share_said(text: str, said: str) -> float:
    text = undated(text, said)
    if not all(name in said.lower() for name in words.names(text)):
        return 0.0
    wanted = words.stems(text) - _FORCE  # "From now on always" adds nothing to what was said.
    return words.coverage(wanted, words.stems(said)) if wanted else 1.0
