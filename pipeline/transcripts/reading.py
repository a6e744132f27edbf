"""Read a transcript of any format into clean, redacted turns."""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from zstandard import ZstdError

from afterword.config.grading import GRADER_FOLDER, GRADER_OPENING
from afterword.config.limits import LARGEST_RECORD, LONGEST_TURN, MB
from afterword.pipeline.text.decoding import well_formed
from afterword.pipeline.text.digests import digest
from afterword.pipeline.text.secrets import redact
from afterword.pipeline.transcripts import (
    commits,
    formats,
    opencode,
    origins,
    plain,
    streams,
)
from afterword.pipeline.transcripts.commands import fit_to_keep
from afterword.pipeline.transcripts.listing import Transcript
from afterword.pipeline.transcripts.turns import Cursor, Event, Ran, TranscriptError, Turn
from afterword.pipeline.transcripts.withholding import on_the_record

_REPEAT_WINDOW = 40


def resume(transcript: Transcript, saved: Cursor | None) -> Cursor:
    """The saved cursor if the file has only grown since, else one at the start."""
    try:
        if (
            saved
            and saved.offset
            and saved.seal == streams.seal(Path(transcript.path), saved.offset)
        ):
            return replace(saved, understood=0, unfamiliar=0, damaged_lines=0, skipped_characters=0)
    except OSError:
        pass  # Reading will fail too, and say why.
    return afresh(saved)


def afresh(saved: Cursor | None) -> Cursor:
    """One at the start, with what the file itself does not say."""
    if saved is None:
        return Cursor()
    return Cursor(session_id=saved.session_id * saved.is_named_by_file, end=saved.end)


def read(transcript: Transcript, cursor: Cursor, commands: bool = False) -> Iterator[Event]:
    """Yield what was said after the cursor, with `commands` also what was run, and advance it.

    Raises `TranscriptError`, and `StartOver` unless the cursor is at the start.
    """
    path, cursor.commands = Path(transcript.path), commands
    try:
        # Privacy is judged on whole turns, before anything is cut out of them.
        for event in _trimmed(_public(transcript, cursor)):
            if not isinstance(event, Ran):
                text = redact(well_formed(_bounded(event, cursor)))
            elif not (text := fit_to_keep(well_formed(event.text))):
                continue
            if isinstance(event, Turn) and event.role == "user" and not transcript.commits:
                for tag in origins.unknown_tags(text):
                    cursor.note_unknown("envelope", f"<{tag}>")
            yield event if text == event.text else replace(event, text=text)
        cursor.seal = streams.seal(path, cursor.offset) if cursor.offset else ""
    except OSError as error:
        raise TranscriptError(f"{error.strerror}. Check the path and its permissions.") from error
    except ZstdError as error:
        raise TranscriptError(f"the compressed data is damaged ({error}). Restore it.") from error
    except RecursionError:
        raise TranscriptError("a message is nested too deeply. Remove it from the file.") from None
    if not cursor.understood and cursor.unfamiliar:
        raise TranscriptError(
            "its messages have a shape that this version cannot read. Upgrade afterword."
        )
    if not cursor.understood and cursor.damaged_lines:
        raise TranscriptError(
            f"its lines are not valid JSON, or are over {LARGEST_RECORD // MB} MB each. "
            "Restore the file, or delete it."
        )


def _public(transcript: Transcript, cursor: Cursor) -> Iterable[Event]:
    path = Path(transcript.path)
    if transcript.commits:
        cursor.session_id, cursor.folder = transcript.database_session, transcript.path
        cursor.agent = cursor.opening = commits.NAME  # It keeps its page, however it is rebased.
        # No commit is a reply to the one before, so none takes another off the record.
        return (each for turn in transcript.commits() for each in on_the_record([turn], Cursor()))
    if transcript.messages is not None:
        cursor.agent, events = plain.NAME, plain.read_messages(transcript, cursor)
    elif transcript.database_session:
        cursor.agent = opencode.NAME
        events = opencode.read_session(path, transcript.database_session, cursor)
    else:
        cursor.agent, reader = formats.recognise(path)
        events = reader(path, cursor)
    return on_the_record(_counted_once(_trimmed(_of_a_person(events, cursor))), cursor)


def _of_a_person(events: Iterable[Event], cursor: Cursor) -> Iterator[Event]:
    """Nothing of the grader's own session, nor what a parent agent tells its subagent."""
    has_spoken = bool(cursor.offset and cursor.session_id)
    for event in events:
        cursor.note_opening(event)
        if isinstance(event, Turn) and not has_spoken:
            has_spoken = True
            cursor.by_grader |= event.text.lstrip().startswith(GRADER_OPENING)
        cursor.by_grader |= os.path.basename(cursor.folder) == GRADER_FOLDER
        is_parent_agent = cursor.subagent and isinstance(event, Turn) and event.role == "user"
        if not cursor.by_grader and not is_parent_agent:
            yield event


def _trimmed(events: Iterable[Event]) -> Iterator[Event]:
    for event in events:
        if not isinstance(event, Turn) or (event.text and event.text == event.text.strip()):
            yield event
        elif text := event.text.lstrip():
            line = event.line
            if event.spans_lines and line:
                line += event.text.count("\n", 0, len(event.text) - len(text))
            yield replace(event, text=text.rstrip(), line=line)


def _bounded(event: Event, cursor: Cursor) -> str:
    if len(text := event.text) <= LONGEST_TURN:
        return text
    # Cut at white space, so that no half of a credential is left unrecognisable.
    head = re.split(r"\s", text[: LONGEST_TURN // 2][::-1], maxsplit=1)[-1][::-1]
    tail = re.split(r"\s", text[-LONGEST_TURN // 2 :], maxsplit=1)[-1]
    if isinstance(event, Turn):
        cursor.skipped_characters += len(text) - len(head) - len(tail)
    return head + ("\n" * text.count("\n", len(head), len(text) - len(tail)) or " ") + tail


def _counted_once(events: Iterable[Event]) -> Iterator[Event]:
    """Drop a person's message that returns from a queue, or that they typed again or extended."""
    window: deque[Event] = deque()
    for event in events:
        if isinstance(event, Turn) and event.role == "user":
            for age, earlier in enumerate(reversed(window)):
                if isinstance(earlier, Turn) and _repeats(event, earlier, adjacent=age == 0):
                    window.remove(earlier)
                    break
        window.append(event)
        if len(window) > _REPEAT_WINDOW:
            yield window.popleft()
    yield from window


def _repeats(turn: Turn, earlier: Turn, adjacent: bool) -> bool:
    if earlier.role != "user" or not (adjacent or earlier.manner == "queued"):
        return False
    return turn.text == earlier.text or (
        len(earlier.text) > 15 and turn.text.startswith(earlier.text)
    )


def fingerprint(turn: Turn) -> str:
    """What recognises a turn after its file was rewritten, moved or rendered by another tool.

    A short turn has a second mark, which is the same whenever it is said.
    """
    words = " ".join(turn.text.split())
    if commits.hash_in(turn.path):  # A copy of a commit may have another time, or lose a trailer.
        return digest(words, length=20)
    # "yes" is new each time that it is said; a long text is not. A fork may give it another time.
    when = turn.at.strftime("%F %T") if turn.at else f"line {turn.line}"
    times = (when, "") if len(words) < 40 else ("",)
    return " ".join(digest(f"{turn.role} {each} {words}", length=20) for each in times)
