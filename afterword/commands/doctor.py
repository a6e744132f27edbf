"""`doctor`: check each link from an agent's session to a recalled memory."""

import re
import sqlite3
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

from afterword.commands.health import status
from afterword.config.errors import AfterwordError, DeferredError
from afterword.config.settings import DEFAULT_EMBEDDER
from afterword.declaring import Folder, command
from afterword.graders.backends import LOCAL, NONE, what_leaves
from afterword.graders.embedded.weights import SMOLLM3, ensure_weights, weights_file
from afterword.graders.ledger import Ledger
from afterword.pipeline.blocks.kinds import Value
from afterword.pipeline.jobs.opening import open_workspace
from afterword.pipeline.search.records import MOST_BORROWED
from afterword.pipeline.storage.failures import database_fault, explained
from afterword.pipeline.stores.borrowed import Borrowed, links_in
from afterword.pipeline.stores.memories.parsing import conflict_in
from afterword.pipeline.text import words
from afterword.pipeline.transcripts import discovery, opencode, reading
from afterword.pipeline.transcripts.intake import Intake
from afterword.pipeline.transcripts.listing import Transcript
from afterword.pipeline.transcripts.turns import Cursor, TranscriptError
from afterword.pipeline.workspace import Workspace

_STALLED_AFTER = 2 * 86400


class Check(Value):
    name: str
    ok: bool
    detail: str
    """What was found, and for a fault, the fix."""


class Checkup(Value):
    ok: bool
    checks: list[Check]


def _lines(checkup: Checkup) -> list[str]:
    return [f"{'ok  ' if c.ok else 'FAIL'} {c.name:12}{c.detail}" for c in checkup.checks]


@command("doctor", _lines, fails=lambda checkup: not checkup.ok)
def doctor(*, project: Folder = None) -> Checkup:
    """Check that the set-up works, and name each fix.

    A hosted or self-hosted model is sent one small request.
    """
    with open_workspace(project) as workspace:
        return _check_up(workspace, project)


def _check_up(workspace: Workspace, project: Folder) -> Checkup:
    from afterword.installers.links import Links

    links = Links(workspace.home)
    checks = [Check(name="settings", ok=True, detail=f"home is {workspace.home}")]
    for name, findings in (
        *links.of_agents(),
        ("schedule", links.of_schedule()),
        ("database", _check_database(workspace)),
        ("model", _check_model(workspace)),
        ("search", _check_search(workspace)),
        ("memories", _check_memories(workspace)),
        ("notes", _check_notes(workspace)),
        ("transcripts", _check_transcripts(workspace)),
        ("queue", _check_queue(project)),
    ):
        try:
            for ok, detail in findings:
                checks.append(Check(name=name, ok=ok, detail=detail))
        except (AfterwordError, sqlite3.DatabaseError) as error:
            ok = isinstance(error, DeferredError)
            checks.append(Check(name=name, ok=ok, detail=explained(error)))
    return Checkup(ok=all(check.ok for check in checks), checks=checks)


def _check_database(workspace: Workspace) -> Iterator[tuple[bool, str]]:
    """Other commands meet damage only on the pages that they happen to read."""
    if workspace.db.value("PRAGMA quick_check(1)") != "ok":
        yield False, database_fault(sqlite3.DatabaseError("malformed"), workspace.db.path)


def _check_model(workspace: Workspace) -> Iterator[tuple[bool, str]]:
    settings = workspace.settings
    if settings.model.lower() == NONE:
        yield True, "none: only your own lasting rules are stored, word for word"
    elif settings.model.lower() != LOCAL:
        from afterword.graders.client import connect
        from afterword.graders.comparer import compare

        ledger = Ledger(workspace.db, settings.limits)
        fault = ledger.fault()
        try:
            client = connect(settings, ledger, False, workspace.progress)
            compare(client, "The sky is blue.", "Grass is green.")
        except AfterwordError:
            ledger.note_fault(fault)  # A model that was only tried holds no work up.
            raise
        yield True, f"{client.backend.name} answers. {what_leaves(settings)}"
    elif weights_file(settings).is_file():
        from afterword.graders.embedded.provider import devices

        with weights_file(settings).open("rb") as file:
            is_model = file.read(4) == b"GGUF"
        detail = (
            f"runs on {devices()}; nothing leaves this machine"
            if is_model
            else "is not a GGUF file. Replace it."
        )
        yield is_model, f"{weights_file(settings)} {detail}"
    elif settings.model_file:
        ensure_weights(settings, False, workspace.progress)
    else:
        yield False, f"the embedded model is not set up. Run `afterword setup` ({SMOLLM3.size})."


def _check_search(workspace: Workspace) -> Iterator[tuple[bool, str]]:
    index, shelves = workspace.index, workspace.shelves()
    if index.embedder is None:
        yield False, "the embedder is not available, so only keywords match. Run `afterword setup`."
    texts = index.search(shelves, lambda _, within: index.table.sample(within))
    yield True, f"the index is current ({index.table.count()} sections)"
    yield from ((False, problem) for problem in index.problems(shelves))
    foreign = sum(not words.looks_english(text) for text in texts)
    if workspace.settings.embedder == DEFAULT_EMBEDDER and foreign > len(texts) / 5:
        fix = 'Set `embedder = "multilingual"` to find them by meaning.'
        yield True, f"many memories are not in English. {fix}"


def _check_memories(workspace: Workspace) -> Iterator[tuple[bool, str]]:
    project = workspace.project
    if workspace.can_join(project):
        yield False, "your team shares memories here. Run `afterword share` to join and trust them."
    elif (store := workspace.store(project)).is_shared:
        yield True, f"shared with your team in {store.root}"
        if disputes := len(workspace.overlaps(project).disputes):
            yield False, f"{disputes} contradiction(s) with the team's. Run `afterword review`."
    elif waiting := workspace.untrusted(project):
        yield True, f"{waiting[0]} came with the clone. It counts once you run `afterword trust`."
    for each in workspace.memory_stores(project):
        for path in (each.root / name for name, _, _ in sorted(each.shelf.listing())):
            with suppress(OSError, ValueError):  # The search has named it.
                if conflict := conflict_in(each.shelf.read(path)):
                    yield False, f"{path}: {conflict}. Keep one side, and delete the markers."


def _check_notes(workspace: Workspace) -> Iterator[tuple[bool, str]]:
    for notes in (each for each in workspace.stores() if isinstance(each, Borrowed)):
        count = len(notes.shelf.listing())
        yield True, f"{notes.whose}: {count} file(s) searched in place, read-only, in {notes.root}"
        if notes.shelf.is_cut_short():
            cause = f"only its first {MOST_BORROWED:,} entries are searched"
            yield False, f"{notes.root}: {cause}. Link a smaller folder."
    for store in workspace.memory_stores(workspace.project):
        for link, objection in links_in(store, workspace.home):
            if objection:
                yield True, f"{link}: this link is not followed, since {objection}."


def _check_transcripts(workspace: Workspace) -> Iterator[tuple[bool, str]]:
    found = {agent: each for agent, each in discovery.in_agent_folders().items() if each}
    counts = (f"{len(each)} of {agent}" for agent, each in found.items())
    yield True, ", ".join(counts) or "none in the agents' own folders yet"
    unknown = Intake(workspace.db).unknown()
    for agent, transcripts in found.items():
        names = {name for each in transcripts for name in unknown.pop(each.key, ())}
        names |= _unknown_in(max(transcripts, key=lambda each: each.changed_at))
        if names := {name for name in names if not name.startswith("table ")}:  # Judged below.
            yield True, f"{agent}: not understood: {', '.join(sorted(names))}"
    if others := sorted({name for names in unknown.values() for name in names}):
        yield True, f"not understood: {', '.join(others)}"
    if opencode.database().is_file() and (tables := opencode.unknown_tables(opencode.database())):
        may_hold_sessions = bool(re.search("session|message", " ".join(tables)))
        fix = " Sessions may be missed. Upgrade afterword." * may_hold_sessions
        yield not may_hold_sessions, f"opencode: tables not understood: {', '.join(tables)}.{fix}"
    for folder in workspace.settings.transcripts.folders:
        if not folder.is_dir():
            yield False, f"{folder}: no such folder. Correct `transcripts.folders`."


def _unknown_in(transcript: Transcript) -> set[str]:
    """Read now, so that an agent's new version shows before any run."""
    cursor = Cursor()
    with suppress(TranscriptError):  # `run` reports that.
        deque(reading.read(transcript, cursor), maxlen=0)
    return set(cursor.unknown)


def _check_queue(project: Folder) -> Iterator[tuple[bool, str]]:
    now = status(project=project)  # Only now, since the model's answer may have cleared a fault.
    idle_since = now.last_run or now.waiting_since
    is_stalled = idle_since and time.time() - idle_since.timestamp() > _STALLED_AFTER
    if now.failed:
        yield False, f"{now.failed} failure(s). `afterword status` names each with its fix."
    elif now.queued and not now.paused and is_stalled:
        fix = "Run `afterword install cron`."
        yield False, f"{now.queued} session(s) wait, and nothing has run for days. {fix}"
    else:
        why = f"; {now.waiting_for}" if now.waiting_for else ""
        yield True, f"{now.queued} queued, {now.held} held{why}"
