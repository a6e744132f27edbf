"""Read Claude Code's JSON lines."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path

from afterword.pipeline.text.dates import parse_time
from afterword.pipeline.text.loose_json import Json, as_dict, as_dicts, as_text
from afterword.pipeline.transcripts import commands, harness, listing
from afterword.pipeline.transcripts.branches import Branches
from afterword.pipeline.transcripts.listing import Transcript
from afterword.pipeline.transcripts.streams import json_lines
from afterword.pipeline.transcripts.turns import (
    Cursor,
    Event,
    Injected,
    Manner,
    Reader,
    Role,
    Turn,
    as_name,
    text_parts,
)

_NOT_SPOKEN = ("isMeta", "isCompactSummary", "isApiErrorMessage", "isSidechain")
_CONTEXT_ATTACHMENTS = ("hook_additional_context", "hook_success", "nested_memory")
_BLOCK_TYPES = frozenset(
    """text thinking redacted_thinking tool_use tool_result image document server_tool_use
    web_search_tool_result""".split()
)
_BOOKKEEPING = frozenset(
    """progress system summary file-history-snapshot last-prompt ai-title custom-title agent-name
    mode permission-mode pr-link tag api-request api-request-blob api-request-route
    api-request-shape atis-latch tools-used cost-state declined-call call-started""".split()
)
_SCHEDULING_TOOLS = ("CronCreate", "ScheduleWakeup")
_MOST_QUEUED = 50


def folder() -> Path:
    return listing.agent_folder("CLAUDE_CONFIG_DIR", "~/.claude")


def transcripts() -> list[Transcript]:
    return list(listing.below(folder() / "projects", listing.LOG_SUFFIXES))


def reader_for(clue: object) -> Reader | None:
    record = as_dict(clue)
    is_note = record.get("type") in ("summary", "file-history-snapshot") and len(record) <= 5
    is_message = {"sessionId", "type"} <= record.keys() and "projectHash" not in record
    return read if is_note or is_message else None


def read(path: Path, cursor: Cursor) -> Iterator[Event]:
    session = _Session(cursor)
    for line, record in json_lines(path, cursor):
        session.take(record, line)
        if session.branches.is_full:
            yield from session.branches.release()
    if session.may_still_return:
        cursor.tip = ""  # Whose it is shows only then, so the next reading starts over.
    yield from session.branches.release()


class _Session:
    def __init__(self, cursor: Cursor) -> None:
        self._cursor = cursor
        self.branches = Branches(cursor)
        self._context_calls: set[str] = set()
        self._running: dict[str, list[Event]] = {}
        self._scheduled: set[str] = set()
        self._queued: deque[tuple[str, list[Event]]] = deque(maxlen=_MOST_QUEUED)
        self._last_queued = self._last_prompt = 0
        self._first_prompt: dict[str, str] = {}
        self._is_linked = False

    @property
    def may_still_return(self) -> bool:
        return self._last_queued > self._last_prompt

    def take(self, record: Json, line: int) -> None:
        kind, cursor = as_text(record.get("type")), self._cursor
        cursor.session_id = cursor.session_id or _session_id(record)
        cursor.folder = cursor.folder or as_name(record.get("cwd"))
        if "forkedFrom" in record:
            cursor.forked_from = as_name(as_dict(record["forkedFrom"]).get("sessionId"))
        content = as_dict(record.get("message")).get("content")
        blocks = as_dicts(content)
        types = {as_text(block.get("type")) for block in blocks}
        self._link(record, line, kind == "user" and "tool_result" not in types)
        if kind in ("user", "assistant"):
            for name in types - _BLOCK_TYPES:
                cursor.note_unknown("block", name)
            if not isinstance(content, str) and types.isdisjoint(_BLOCK_TYPES):
                cursor.unfamiliar += content != []
                return
            cursor.understood += 1
            texts = text_parts(content) if not blocks or "text" in types else []
            message = self._prompt if kind == "user" else self._reply
            self.branches.add(message(record, line, texts, blocks))
            if (branch := record.get("gitBranch")) and branch != cursor.branch:
                cursor.branch = "" if branch == "HEAD" else as_name(branch)
            if cursor.commands and ("tool_use" in types or (kind == "user" and self._running)):
                self._follow_commands(record, line, blocks)
        elif kind == "queue-operation":
            self._enqueue(record, line)
        elif kind == "attachment":
            self.branches.add(self._attachment(record, line))
        elif record.get("subtype") == "scheduled_task_fire":
            self._returned(as_text(record.get("prompt")))
        elif kind not in _BOOKKEEPING:
            cursor.note_unknown("record", kind)
            cursor.unfamiliar += "message" in record

    def _follow_commands(self, record: Json, line: int, blocks: list[Json]) -> None:
        for block in blocks:
            if commands.is_shell(block.get("name")):
                given, at = block.get("input"), parse_time(record.get("timestamp"))
                ran = self.branches.add(commands.ran(commands.given_to(given), line, at))
                self._running[as_text(block.get("id"))] = ran
            elif (
                (ran := self._running.pop(as_text(block.get("tool_use_id")), []))
                and block.get("is_error")
                and any(map(commands.was_refused, text_parts(block.get("content"))))
            ):
                ran.clear()

    def _link(self, record: Json, line: int, is_message: bool) -> None:
        if not (name := as_text(record.get("uuid"))) or record.get("isSidechain"):
            return
        parent = as_text(record.get("logicalParentUuid") or record.get("parentUuid"))
        is_prompt = is_message and _is_persons(record)
        if is_prompt:
            self._last_prompt = line
            first = self._first_prompt.setdefault(as_text(record.get("sessionId")), name)
            is_first = as_dict(record.get("turnPosition")).get("promptIndex", 1) == 1
            if not parent and name != first and is_first and self._is_linked:
                self.branches.rewind_to_before(first)
        self._is_linked |= bool(parent)
        self.branches.link(name, parent, is_prompt)

    def _reply(
        self, record: Json, line: int, texts: list[str], blocks: list[Json]
    ) -> Iterator[Event]:
        if not record.get("isApiErrorMessage") and record["message"].get("model") != "<synthetic>":
            for text in texts:
                yield _turn("assistant", text, record, line)
        for block in blocks:
            if block.get("type") == "tool_use":
                tool, given = block.get("name"), as_dict(block.get("input"))
                call = f"{tool} {given.get('command', '')} {given.get('file_path', '')}"
                if harness.fetches_standing_context(call):
                    self._context_calls.add(as_text(block.get("id")))
                elif tool in _SCHEDULING_TOOLS:
                    self._scheduled.add(as_text(given.get("prompt")).strip())

    def _prompt(
        self, record: Json, line: int, texts: list[str], blocks: list[Json]
    ) -> Iterator[Event]:
        results = [block for block in blocks if block.get("type") == "tool_result"]
        for text in texts if texts and not any(map(_loads_a_tool, results)) else ():
            yield from self._said(_turn("user", text, record, line), _is_persons(record))
        for block in results if not record.get("isSidechain") else ():
            yield from self._tool_result(block, record, line)

    def _said(self, turn: Turn, by_person: bool) -> Iterator[Event]:
        self._returned(turn.text)
        if by_person and self._cursor.commands:
            yield from commands.typed_in(turn)
        yield from harness.said_by_user(turn) if by_person else harness.only_context(turn)

    def _tool_result(self, block: Json, record: Json, line: int) -> Iterator[Event]:
        outcome, is_error = record.get("toolUseResult"), block.get("is_error")
        is_context = as_text(block.get("tool_use_id")) in self._context_calls and not is_error
        # A file or a command can print the same words, but then has an outcome of its own.
        if is_context or is_error or not outcome or "answers" in as_dict(outcome):
            text = "\n".join(text_parts(block.get("content")))
            if is_context:
                yield Injected(text)
            elif is_error or outcome or "answered" in text[:40]:
                result = _turn("user", text, record, line)
                yield from harness.said_in_tool_result(result, outcome)

    def _enqueue(self, record: Json, line: int) -> None:
        """The queue does not say whose text it holds, and what is removed from it never returns."""
        for text in text_parts(record.get("content")):
            if record.get("operation") == "enqueue" and text.strip() not in self._scheduled:
                turn = _turn("user", text, record, line, "queued")
                if _is_persons(record) and (said := self.branches.add(harness.said_by_user(turn))):
                    self._queued.append((text.strip(), said))
                    self._last_queued = line

    def _returned(self, text: str) -> None:
        """The record in which queued text returns has the marks, and stands in its place."""
        for queued, events in self._queued:
            if f"\n{queued}\n" in f"\n{text.strip()}\n":
                events.clear()

    def _attachment(self, record: Json, line: int) -> Iterator[Event]:
        attachment = as_dict(record.get("attachment"))
        if attachment.get("type") == "queued_command":
            is_prompt = attachment.get("commandMode", "prompt") == "prompt"
            by_person = is_prompt and _is_persons(attachment) and _is_persons(record)
            for text in text_parts(attachment.get("prompt")):
                turn = _turn("user", text, record, line, "queued")
                yield from self._said(turn, by_person and text.strip() not in self._scheduled)
        elif attachment.get("type") in _CONTEXT_ATTACHMENTS:
            given = attachment.get("content")
            parts = given if isinstance(given, list) else [as_dict(given).get("content", given)]
            yield Injected("\n".join(map(as_text, parts)))


def _session_id(record: Json) -> str:
    session = as_name(record.get("sessionId"))
    agent = as_name(record.get("agentId")) if record.get("isSidechain") else ""
    return f"{session}-{agent}" if session and agent else session


def _turn(role: Role, text: str, record: Json, line: int, manner: Manner = "plain") -> Turn:
    return Turn(role, text, line, parse_time(record.get("timestamp")), manner)


def _is_persons(record: Json) -> bool:
    """In a subagent's log, the side chain, the "user" is the parent agent."""
    return not (
        any(map(record.get, _NOT_SPOKEN))
        or as_dict(record.get("origin")).get("kind", "human") != "human"
        or record.get("promptSource") == "system"
        or record.get("rowSource") == "harness"
    )


def _loads_a_tool(result: Json) -> bool:
    return any(part.get("type") == "tool_reference" for part in as_dicts(result.get("content")))
