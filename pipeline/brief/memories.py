"""The memories that a brief may hold, read from their files so that no model is loaded."""

import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

from afterword.pipeline.blocks import RULE_CATEGORIES
from afterword.pipeline.decoding import parse_day
from afterword.pipeline.extraction import cues
from afterword.pipeline.projects import Project
from afterword.pipeline.stores.memories.parsing import Memory
from afterword.pipeline.stores.memories.routing import sensitive_class
from afterword.pipeline.stores.memories.store import SUMMARIES, Store
from afterword.pipeline.transcripts.turns import as_dicts, as_text
from afterword.pipeline.workspace import Workspace

log = logging.getLogger(__name__)

_STANDING_TYPES = (*RULE_CATEGORIES, "feedback", "user")
_STANDING_FOLDERS = ("lessons", "playbooks")
_MAY_BE_STANDING = re.compile(rb"(?i)correction|playbook|feedback|decision|type: *.?user|\0")
_NEWEST_FILES = 20
_LARGEST_FILE = 5_000_000


def standing_and_recent(
    workspace: Workspace, project: Project
) -> tuple[list[Memory], list[Memory]]:
    """The rules, and the other memories of the files changed last. Each is newest first."""
    hidden = workspace.forgotten(project=project) | workspace.backlog.disputed()
    named, trusted = workspace.store(project), workspace.store(project, background=True)
    layout, today = named.layout, datetime.now(UTC).date()
    standing: list[Memory] = []
    recent: list[Memory] = []
    is_strangers = named.root != trusted.root and not workspace.journal.has_written_in(named.root)
    for store in workspace.stores(project)[1 if is_strangers else 0 :]:
        for memory in _candidates(store):
            is_void = memory.superseded_by or (parse_day(memory.valid_until) or today) < today
            is_private = memory.sensitive or sensitive_class(
                f"{memory.title} {memory.text}", layout
            )
            if not (is_void or is_private or memory.id in hidden):
                (standing if _is_standing(store, memory) else recent).append(memory)
    never = datetime.min.replace(tzinfo=UTC)
    standing.sort(key=lambda memory: memory.recorded or never, reverse=True)
    recent.sort(key=lambda memory: memory.recorded or never, reverse=True)
    return standing, [memory for memory in recent if memory.ours]


def _is_standing(store: Store, memory: Memory) -> bool:
    by_place = not memory.type and store.shown(memory.path).startswith(_STANDING_FOLDERS)
    is_laid_down = memory.type == "decision" and any(
        cues.ASKED_TO_KEEP.search(quote) or cues.OBJECTION.search(quote)
        for quote in _persons_words(memory)
    )
    return memory.type in _STANDING_TYPES or by_place or is_laid_down


def _persons_words(memory: Memory) -> Iterator[str]:
    for source in memory.sources:
        for evidence in as_dicts(source.get("evidence")):
            if evidence.get("speaker") == "user":
                yield as_text(evidence.get("quote"))


def _candidates(store: Store) -> Iterator[Memory]:
    """Parsing is the slow part, so only files that may count are parsed."""
    names = [
        name
        for name, size, _ in store.shelf.listing()
        if size <= _LARGEST_FILE and not name.startswith(f"{SUMMARIES}/")
    ]
    changed = {}
    for name in names:
        with suppress(OSError):
            changed[name] = (store.root / name).stat().st_mtime_ns
    pages = store.index_pages
    for rank, name in enumerate(sorted(changed, key=lambda name: -changed[name])):
        path = store.root / name
        try:
            content = path.read_bytes() if path.is_file() and path not in pages else b""
            is_likely = name.startswith(_STANDING_FOLDERS) or _MAY_BE_STANDING.search(content)
            if is_likely or rank < _NEWEST_FILES:
                yield from store.parse(path, content)
        except (OSError, ValueError) as error:
            log.warning("%s: skipped (%s).", path, error)
