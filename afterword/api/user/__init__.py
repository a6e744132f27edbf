"""The user: preferences, decisions, pending items, availability and the handoff."""

from afterword.api.user.choices import archive, decide, decisions, prefer, preferences
from afterword.api.user.issues import issue_block, read_issue
from afterword.api.user.matching import precedents, route
from afterword.api.user.session import init, repair, restore, validate, write_handoff
from afterword.api.user.waiting import (
    add_pending,
    availability,
    gate,
    pending,
    resolve,
    set_availability,
)

__all__ = [
    "add_pending",
    "archive",
    "availability",
    "decide",
    "decisions",
    "gate",
    "init",
    "issue_block",
    "pending",
    "precedents",
    "prefer",
    "preferences",
    "read_issue",
    "repair",
    "resolve",
    "restore",
    "route",
    "set_availability",
    "validate",
    "write_handoff",
]
