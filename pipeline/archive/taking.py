"""Read whole transcripts for the archive, on several cores where there is much to read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from afterword.pipeline.archive.pages import Form, Said
from afterword.pipeline.archive.spreading import spread
from afterword.pipeline.storage.failures import explained
from afterword.pipeline.transcripts import commits, origins, reading
from afterword.pipeline.transcripts.listing import Transcript
from afterword.pipeline.transcripts.requests import requested_topics
from afterword.pipeline.transcripts.turns import Cursor, NotATranscriptError, Ran, Turn

_BYTES_A_SECOND = 25_000_000


@dataclass
class Taken:
    transcript: Transcript
    cursor: Cursor = field(default_factory=Cursor)
    said: list[Said] = field(default_factory=list)
    topics: list[str] = field(default_factory=list)
    """Those on which the person asked that nothing be kept."""
    error: str = ""
    is_transcript: bool = True


def take_all(transcripts: Sequence[Transcript]) -> Iterator[Taken]:
    return spread(take, transcripts, sum(each.size for each in transcripts) / _BYTES_A_SECOND)


def take(transcript: Transcript) -> Taken:
    """From its start each time, since a later turn can take back an earlier one."""
    taken = Taken(transcript)
    at = datetime.fromtimestamp(int(transcript.changed_at), UTC)
    try:
        events = list(reading.read(transcript, taken.cursor, commands=True))
    except Exception as error:  # noqa: BLE001 - one file must never stop the others.
        is_transcript = not isinstance(error, NotATranscriptError)
        return Taken(transcript, error=explained(error), is_transcript=is_transcript)
    spoken = [event for event in events if isinstance(event, Turn | Ran)]
    at = next((event.at for event in spoken if event.at), at)
    for event in spoken:
        at = event.at or at
        if isinstance(event, Ran):
            taken.said.append(Said(event.role, "ran", event.text, event.line, at))
            continue
        taken.topics += requested_topics(event)
        place = event.line, at, commits.hash_in(event.path)
        for part in origins.parts(event):
            taken.said.append(Said(part.role, _form(part), part.text.strip(), *place))
    return taken


def _form(turn: Turn) -> Form:
    if turn.is_foreign:
        return "pasted"
    return "answered" if turn.manner in ("answer", "rejection") else "said"
