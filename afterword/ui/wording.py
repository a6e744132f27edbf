"""The page's plain words for codes and amounts."""

KINDS = {
    "memory": "Memories",
    "finding": "Findings",
    "episode": "Episodes",
    "state": "Working state",
    "user": "User context",
}

_REASONS = {
    "CONTRADICTION": "It conflicts with something else on record.",
    "SENSITIVE": "It touches a topic that you marked as sensitive.",
    "AMBIGUOUS-SCOPE": "It fits none of your scopes, or several. Edit it to name one.",
    "NEW-DIR": "Its folder does not exist yet. Accepting creates it.",
    "UNCONFIRMED-RULE": "It would be a standing rule, and you did not say it yourself.",
    "REPLACES-TEXT": "It would replace text that is already stored.",
    "REVIEW-ONLY": "You chose to review every memory before it is stored.",
    "DRAFT": "It was drafted from a session, and is written only if you agree.",
    "SHARED": "Its file is not ignored by git, so your words could reach the repository.",
    "INFERRED": "It was inferred from a session; you did not state it outright.",
}


def reason(code: str) -> str:
    """Why an item is held."""
    name = code.lower().replace("-", " ").replace("_", " ")
    return _REASONS.get(code, f"It is held as “{name}”." if name else "It waits for your decision.")


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def number(amount: float) -> str:
    return f"{amount:,.2f}".rstrip("0").removesuffix(".")


def dollars(amount: float) -> str:
    """A fraction of a cent must not look like nothing."""
    return f"${amount:,.{4 if 0 < amount < 0.01 else 2}f}"
