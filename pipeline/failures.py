"""Say in one safe line what went wrong, where no traceback can be shown."""

import sqlite3

from afterword.config.errors import AfterwordError
from afterword.pipeline.secrets import redact
from afterword.pipeline.words import shorten


def is_foreseen(error: Exception) -> bool:
    """False for what can only be a fault in afterword."""
    return isinstance(error, AfterwordError | OSError | sqlite3.DatabaseError)


def explained(error: Exception) -> str:
    if isinstance(error, AfterwordError):
        return redact(str(error))
    if isinstance(error, sqlite3.DatabaseError):
        return f"state.sqlite in the home: {error}. Check the free space, and try again."
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        return f"{place}{error.strerror or error}. Check the permissions and the free space."
    unexpected = shorten(redact(f"unexpected {type(error).__name__}: {error}"), 300)
    return f"{unexpected}. Please report it."
