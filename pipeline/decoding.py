"""Read text and dates as people and other programs really save them."""

import codecs
import re
from datetime import UTC, date, datetime
from email.utils import parsedate_to_datetime

# UTF-32 comes first because its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_YEAR_FIRST = re.compile(r"^(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})")
_SPELLED_MONTHS = ("%d %B %Y", "%d %b %Y", "%B %d, %Y", "%b %d, %Y", "%d-%b-%Y")
_MILLISECONDS_FROM = 1e11


def detect_encoding(head: bytes) -> tuple[bytes, str]:
    """The byte-order mark (or none) and the encoding of a file that starts with `head`."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return mark, encoding
    if len(head) >= 4 and head[0] and head[2] and not head[1] and not head[3]:
        return b"", "utf-16-le"
    if len(head) >= 4 and head[1] and head[3] and not head[0] and not head[2]:
        return b"", "utf-16-be"
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError:
        return b"", _legacy_encoding(head)
    return b"", "utf-8"


def _legacy_encoding(data: bytes) -> str:
    text = data.decode("utf-8", errors="replace")
    broken = text.count("\ufffd")
    foreign = sum(not character.isascii() for character in text)
    if broken < foreign / 2:
        return "utf-8"  # Mostly sound, with a few damaged bytes.
    if foreign < len(text) / 5:
        return "cp1252"  # A few accents: statistical detection is a coin toss on so little.
    from charset_normalizer import from_bytes

    guess = from_bytes(data).best()
    return guess.encoding if guess else "cp1252"


def decode(data: bytes) -> str:
    """The text of a whole file, with its line ends as `\\n`."""
    mark, encoding = detect_encoding(data)
    return unix_lines(data[len(mark) :].decode(encoding, errors="replace"))


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def well_formed(text: str) -> str:
    """Drop what JSON can carry but files, terminals and SQLite cannot."""
    text = re.sub(r"\x1b\[[0-9;?]*[ -/]*[@-~]", "", text)
    return re.sub("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "", unix_lines(text))


def parse_time(value: object) -> datetime | None:
    """A moment in UTC from epoch time or a date with an unambiguous order. No zone means local."""
    try:
        if isinstance(value, int | float):
            seconds = value / 1000 if value > _MILLISECONDS_FROM else value
            return datetime.fromtimestamp(seconds, UTC)
        return _parse_written(str(value).strip()).astimezone(UTC) if value else None
    except (ValueError, OverflowError, OSError):
        return None


def parse_day(value: object) -> date | None:
    """The day as it is written, whatever time and zone follow it."""
    written = _YEAR_FIRST.match(str(value).strip())
    moment = parse_time(written[0] if written else value)
    return moment.date() if moment else None


def _parse_written(text: str) -> datetime:
    if day := _YEAR_FIRST.match(text):
        clock = re.sub(r"\s*(UTC|GMT|Z)$", "+00:00", text[day.end() :].upper())
        if not clock:
            clock = "T00:00+00:00"  # A bare day must stay that day in every zone.
        return datetime.fromisoformat(f"{day[1]}-{int(day[2]):02}-{int(day[3]):02}{clock}")
    for layout in _SPELLED_MONTHS:
        try:
            return datetime.strptime(text, layout).replace(tzinfo=UTC)
        except ValueError:
            continue
    return parsedate_to_datetime(text)


def timestamp(moment: datetime) -> str:
    """ISO 8601 in UTC to the second, which also sorts as text."""
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
