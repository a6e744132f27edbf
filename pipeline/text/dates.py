"""Moments and days: read them, find them in a text, and write them. Days are local ones."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time
from pathlib import Path

from afterword.config.dates import moment_of

WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()

_MILLISECONDS_FROM = 1e11
# Only where one stands. Its end keeps `2026-03-045` and the version `2026.3.4.1` from being days.
_WRITTEN = re.compile(
    r"(?i)(?<!\d)(?P<day>\d{4}[-/.年]\d\d?[-/.月]\d\d?+日?|\d\d?[-/.]\d\d?[-/.]\d{4}"
    r"|\d\d?\.?[ -][a-z]{3,9}[ -]\d{4}|[a-z]{3,9}\.? \d\d?,? \d{4})"
    r"(?!(?<=\d)(?:[0-9a-su-y]|[tz][a-z]|\.\d))"
    r"(?P<clock>[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?P<zone> ?(?:UTC|Z|[-+]\d\d:?\d\d))?)?"
)


def parse_time(value: object) -> datetime | None:
    """A moment in UTC from epoch time or a date with an unambiguous order. No zone means local."""
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(value, int | float) and not isinstance(value, bool):
            seconds = value / 1000 if value > _MILLISECONDS_FROM else value
            return datetime.fromtimestamp(seconds, UTC)
        if isinstance(value, str | date):
            return moment_of(str(value).strip()).astimezone(UTC)
    return None


def parse_day(value: object) -> date | None:
    """The day as it is written, whatever follows it."""
    if not isinstance(value, str | date):
        return moment.astimezone().date() if (moment := parse_time(value)) else None
    found = _WRITTEN.match(text := str(value).strip())
    with suppress(ValueError):
        return moment_of(found["day"] if found else text).date()
    return None


def time_at_start(text: str) -> datetime | None:
    """Whatever remark follows it."""
    found = _WRITTEN.match(text)
    return parse_time(text) or (parse_time(found[0]) if found else None)


def day_in(text: str) -> date | None:
    return parse_day(found["day"]) if (found := _WRITTEN.search(text)) else None


def time_in(text: str, is_utc: bool = True) -> datetime | None:
    """`is_utc` says how to read a time that names no zone."""
    if not (found := _WRITTEN.search(text)):
        return None
    return parse_time(found[0] + " UTC" * bool(is_utc and found["clock"] and not found["zone"]))


def local_now() -> datetime:
    return datetime.now().astimezone()


def local_day(seconds: float) -> date:
    return datetime.fromtimestamp(seconds, UTC).astimezone().date()


def modified_at(path: Path) -> datetime:
    return datetime.fromtimestamp(path.stat().st_mtime, UTC)


def start_of(day: date) -> datetime:
    with suppress(ValueError, OverflowError, OSError):  # The system's zones stop short of year 1.
        return datetime.combine(day, time()).astimezone()
    return datetime.combine(day, time(), UTC)


def timestamp(moment: datetime) -> str:
    """ISO 8601 in UTC to the second, which also sorts as text."""
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
