"""Choose the memories of a brief by their worth, from their files so that no model is loaded."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple, get_args

from afterword.config.limits import LARGEST_FILE
from afterword.pipeline.blocks.kinds import RULE_CATEGORIES
from afterword.pipeline.brief import wording
from afterword.pipeline.extraction import cues
from afterword.pipeline.extraction.orders import gives_order
from afterword.pipeline.markdown.statements import statements
from afterword.pipeline.search.staleness import Staleness
from afterword.pipeline.search.visibility import Visibility
from afterword.pipeline.storage import git
from afterword.pipeline.stores.memories.parsing import SUMMARIES, Memory, conflict_in, with_end
from afterword.pipeline.stores.memories.store import MemoryStore
from afterword.pipeline.text import code_names, words
from afterword.pipeline.text.loose_json import as_dicts, as_text

log = logging.getLogger(__name__)

Worth = Literal["pinned", "rule", "related", "kept"]

_STANDING_TYPES = (*RULE_CATEGORIES, "feedback", "user")
_STANDING_FOLDERS = ("lessons", "playbooks")
_MAY_BE_TOLD = re.compile(
    rb"correction|playbook|feedback|decision|pinned|judged|remember|\0"
    rb'|type: *.?user|"by": ?"person"'
)
_NEWEST_FILES = 20
_MOST_RELATED_FILES = 50
_MOST_CHANGED = 200
_MOST_NOTES = 8
_LONG_NOTE = 800
_OF_ANY_BRANCH = cues.WORKFLOW | words.stems(
    "bug bugfix chore claude codex dev feat feature hotfix new refactor wip"
)


@dataclass(frozen=True)
class Work:
    """What is being worked on."""

    files: tuple[str, ...] = ()
    topic: frozenset[str] = frozenset()
    """The stems of the branch's name."""

    @classmethod
    def in_checkout(cls, root: Path) -> "Work":
        if not (checkout := git.project_checkout(root)):
            return cls()
        files, branch = git.uncommitted(root), checkout.branch
        if branch in git.TRUNKS:
            return cls(tuple(files[:_MOST_CHANGED]))
        topic = words.stems(branch.rpartition("/")[2]) - _OF_ANY_BRANCH
        files += git.changed_on_branch(root)
        return cls(tuple(files[:_MOST_CHANGED]), frozenset(s for s in topic if len(s) > 2))

    @property
    def signs(self) -> set[bytes]:
        """A file that has none of these holds nothing related."""
        names = (PurePosixPath(file).name.lower() for file in self.files)
        stems = (stem.removesuffix("i") for stem in self.topic)  # As of "retry".
        return {each.encode(errors="replace") for each in (*names, *stems)}

    def bearing_of(self, memory: Memory) -> int:
        if not (self.files or self.topic):
            return 0
        text = f"{memory.title} {memory.text}"
        paths = filter(code_names.is_path, code_names.named_in(text))
        named = sum(any(code_names.refers_to(p, file) for file in self.files) for p in paths)
        shared = len(self.topic & words.stems(text)) if self.topic else 0
        return 2 * named + shared * (2 * shared >= len(self.topic))


class Chosen(NamedTuple):
    parts: dict[Worth, tuple[list[str], int]]
    """The entries, best first, and how many more there are."""
    named: list[str]
    """Files whose change would make a recent memory worth telling."""
    problems: list[str]


def choose(stores: Iterable[MemoryStore], visibility: Visibility, work: Work, most: int) -> Chosen:
    """Being recent is no reason to be told."""
    without_git = replace(visibility, code=Staleness(lambda _: None))
    found: dict[Worth, list[tuple[tuple[float, ...], Memory]]] = defaultdict(list)
    named: list[str] = []
    problems: list[str] = []
    for store in stores:
        for memory in filter(without_git.may_tell, _candidates(store, work, problems)):
            bearing = work.bearing_of(memory)
            if worth := _worth(store, memory, bearing):
                is_theirs = not memory.ours or _is_by(memory, "person") or any(_quotes(memory))
                time = memory.recorded.timestamp() if memory.recorded else 0
                found[worth].append(((is_theirs, bearing, time), memory))
            elif store.project:
                named += filter(code_names.is_path, code_names.named_in(memory.text))
    considered: dict[Worth, tuple[list[Memory], int]] = {}
    for worth in get_args(Worth):
        ranked = [memory for _, memory in sorted(found[worth], key=lambda f: f[0], reverse=True)]
        is_binding = worth in ("pinned", "rule")
        each = [part for memory in ranked for part in _separately(memory, is_binding)]
        limit = most if is_binding else _MOST_NOTES
        considered[worth] = each[:limit], len(each[limit:])
    visibility.code.look_up(each for first, _ in considered.values() for each in first)
    parts = {
        worth: (list(dict.fromkeys(map(_entry, filter(visibility.may_tell, first)))), more)
        for worth, (first, more) in considered.items()
    }
    return Chosen(parts, named, problems)


def is_rule(store: MemoryStore, memory: Memory) -> bool:
    """Whether an agent would be bound by it."""
    return _worth(store, memory, 0) in ("pinned", "rule")


def _worth(store: MemoryStore, memory: Memory, bearing: int) -> Worth | None:
    if memory.pinned:
        return "pinned"
    is_requested = _is_by(memory, "person") or any(map(cues.ASKED_TO_KEEP.search, _quotes(memory)))
    if not is_requested and _is_errand(memory):
        return None
    by_place = not memory.type and store.shown(memory.path).startswith(_STANDING_FOLDERS)
    is_laid_down = memory.type == "decision" and (
        is_requested or any(map(cues.OBJECTION.search, _quotes(memory)))
    )
    is_order = is_requested and (gives_order(memory.text) or cues.RULE.search(memory.text))
    if memory.type in _STANDING_TYPES or by_place or is_laid_down or is_order:
        return "rule"
    if bearing:
        return "related"
    is_their_choice = memory.type == "decision" and any(_quotes(memory))
    is_vouched_for = is_requested or _is_by(memory, "agent") or _is_judged(memory)
    return "kept" if is_vouched_for or is_their_choice else None


def _is_errand(memory: Memory) -> bool:
    """A request or a fault that was stored with no judge. An agent would do it again."""
    if not _is_by(memory, "grader") or len(memory.sources) > 1 or _is_judged(memory):
        return False
    said = list(_quotes(memory))
    is_for_good = any(map(cues.HABIT.search, said))
    return not is_for_good and any(map(cues.ERRAND.search, [memory.text, *said]))


def _is_judged(memory: Memory) -> bool:
    return any(source.get("judged") for source in memory.sources)


def _is_by(memory: Memory, origin: str) -> bool:
    return any(source.get("by") == origin for source in memory.sources)


def _quotes(memory: Memory) -> Iterator[str]:
    """The person's own words."""
    for source in memory.sources:
        for evidence in as_dicts(source.get("evidence")):
            if evidence.get("speaker") == "user":
                yield as_text(evidence.get("quote"))


def _separately(memory: Memory, is_binding: bool) -> list[Memory]:
    """Each rule of a list, or the author's own summary of a long note."""
    title = memory.title if memory.shape == "section" else ""
    title = title.removeprefix(memory.path.stem).removeprefix(": ")
    texts = statements(memory.text, title) if is_binding else [memory.text]
    has_summary = memory.description and not (memory.ours or memory.pinned)
    if not memory.text or (has_summary and len(texts) == 1 and len(memory.text) > _LONG_NOTE):
        texts = [memory.description]
    return [with_end(replace(memory, text=text)) for text in texts]


def _entry(memory: Memory) -> str:
    day = f"{memory.recorded.astimezone():%F}, " if memory.recorded else ""
    return wording.entry(memory.text, f"{day}{memory.id}")


def _candidates(store: MemoryStore, work: Work, problems: list[str]) -> Iterator[Memory]:
    """Parsing is the slow part, so only files that may count are parsed."""
    names = [
        name
        for name, size, _ in store.shelf.listing()
        if size <= LARGEST_FILE and not name.startswith(f"{SUMMARIES}/")
    ]
    changed = {}
    for name in names:
        with suppress(OSError):
            changed[name] = (store.root / name).stat().st_mtime_ns
    pages, signs, related = store.index_pages, work.signs, 0
    for rank, name in enumerate(sorted(changed, key=lambda name: -changed[name])):
        path, conflict = store.root / name, ""
        try:
            content = path.read_bytes() if path.is_file() and path not in pages else b""
            if conflict := conflict_in(content):
                problems.append(f"{path}: {conflict}, so that part is left out. Resolve it.")
            folded = content.lower()
            is_related = related < _MOST_RELATED_FILES and any(sign in folded for sign in signs)
            related += is_related
            is_likely = name.startswith(_STANDING_FOLDERS) or _MAY_BE_TOLD.search(folded)
            if is_likely or is_related or rank < _NEWEST_FILES:
                yield from store.parse(path, content)
        except (OSError, ValueError) as error:
            if not conflict:
                log.warning("%s: skipped (%s).", path, error)
