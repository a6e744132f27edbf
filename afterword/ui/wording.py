"""The page's plain words for codes and amounts."""

import re
from collections.abc import Callable
from datetime import date, datetime

from afterword.pipeline.blocks.kinds import Hold
from afterword.pipeline.text.words import one_line, shorten

KINDS = {
    "memory": "Memories",
    "session": "Sessions",
    "finding": "Findings",
    "episode": "Episodes",
    "state": "Working state",
    "user": "User context",
}

_REASONS = {
    Hold.CONTRADICTION: "It conflicts with something else on record.",
    Hold.SENSITIVE: "It touches a topic that you marked as sensitive.",
    Hold.AMBIGUOUS_SCOPE: "It fits none of your scopes, or several. Edit it to name one.",
    Hold.NEW_DIR: "Its folder does not exist yet. Accepting creates it.",
    Hold.UNCONFIRMED_RULE: "It would be a standing rule, and you did not say it yourself.",
    Hold.REPLACES_TEXT: "It would replace text that is already stored.",
    Hold.REVIEW_ONLY: "You chose to review every memory before it is stored.",
    Hold.RECURRING: "Your audits keep reporting it. As a memory, agents are told of it.",
    Hold.DRAFT: "It was drafted from a session, and is written only if you agree.",
    Hold.SHARED: "Its file is not ignored by git, so your words could reach the repository.",
    Hold.INFERRED: "It was inferred from a session; you did not state it outright.",
    Hold.FOR_TEAM: "Accepting puts it in the repository, for your team.",
    Hold.RIVAL_GONE: "What held it back is gone, so it can be stored as it is.",
}

LABELS = {
    "untrusted": "It came with a clone, and enters the brief only after `afterword trust`.",
    "stale": "It names code that is gone from the repository, so it stays out of the brief.",
}

_QUOTED = 60
_ID = re.compile(r"“[^”]*”|(?<![\w/.-])([0-9a-f]{10})(?![\w/-]|\.\w)")
"""What is in quotes is the person's own text, and is passed over."""


def reason(hold: Hold) -> str:
    """Why an item is held."""
    return _REASONS[hold]


def quoted(text: str) -> str:
    return f"“{shorten(one_line(text), _QUOTED)}”"


def without_ids(message: str, title_of: Callable[[str], str | None] = lambda _: None) -> str:
    unnamed = iter(["an item"])

    def named(found: re.Match[str]) -> str:
        if not found[1]:
            return found[0]
        return quoted(title) if (title := title_of(found[1])) else next(unnamed, "another")

    return _ID.sub(named, message)


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def day(when: date) -> str:
    when = when.astimezone() if isinstance(when, datetime) else when
    return f"{when.day} {when:%b %Y}"


def number(amount: float) -> str:
    return f"{amount:,.2f}".rstrip("0").removesuffix(".")


def dollars(amount: float) -> str:
    """A fraction of a cent must not look like nothing."""
    return f"${amount:,.{4 if 0 < amount < 0.01 else 2}f}"
