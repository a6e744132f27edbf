"""Decide a block's scope, file and action."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from afterword.config.settings import Category, Layout, SensitiveClass, Target
from afterword.pipeline.blocks.kinds import GLOBAL, MemoryBlock
from afterword.pipeline.storage.files import stays_inside
from afterword.pipeline.stores.memories import shared
from afterword.pipeline.stores.memories.store import DEFAULT_FOLDERS, MemoryStore
from afterword.pipeline.text.sensitive import class_of
from afterword.pipeline.text.words import slug

Action = Literal["NEW", "APPEND", "UPDATE"]

_DEFAULT_TARGETS: dict[Category, str] = {
    "fact": "project_{project}_{topic}.md",
    "reference": "reference_{project}_{topic}.md",
    "decision": "decisions/log.md",
    "correction": "lessons/{scope}.md",
    "playbook": "playbooks/{project}.md",
    "context": "contexts/{scope}.md",
    "capability": "capabilities.md",
}
_TOOLING = ("reference", "capability")
_INSTRUCTION_FILE = re.compile(r"(?i)(CLAUDE|AGENTS|GEMINI|SKILL)(\.\w+)?\.md")
_SUGGESTION = re.compile(
    r"`?(?P<file>.+?\.md)`?(?:\s*(?:#+|>|§|→|\(|:|—)\s*(?P<section>.+?)\)?)?\s*$", re.I
)


@dataclass(frozen=True)
class Route:
    store: MemoryStore
    scope: str
    path: Path
    action: Action
    section: str = ""
    grows_at_top: bool = False
    ambiguous: bool = False
    sensitive: SensitiveClass | None = None

    @property
    def needs_folder(self) -> bool:
        """The default folders count as existing, since a store in use would have them."""
        folder, root = self.path.parent, self.store.root
        return not folder.is_dir() and folder not in (root, *(root / n for n in DEFAULT_FOLDERS))


def route(
    block: MemoryBlock, project_name: str, own: MemoryStore, everywhere: MemoryStore
) -> Route:
    """`own` is the project's store and `everywhere` the global one. Raises `WriteError`."""
    scope, ambiguous = _scope(block, project_name, own.layout)
    store = everywhere if scope == GLOBAL else own
    for layout_of in (each.personal or each for each in (store, own, everywhere)):
        if kind := class_of(block.all_text, layout_of.layout.sensitive.values()):
            path = layout_of.configured(kind.destination)
            return Route(layout_of, scope, path, "APPEND", ambiguous=ambiguous, sensitive=kind)
    if store.is_shared:
        path = shared.new_path(store.root, block.topic or block.title)
        return Route(store, scope, path, "NEW", ambiguous=ambiguous)
    target = store.layout.targets.get(block.type) or Target(path=_DEFAULT_TARGETS[block.type])
    suggestion = _SUGGESTION.match(block.suggested_path.strip())
    suggested = _suggested(store, suggestion["file"]) if suggestion else None
    path = suggested or store.configured(_filled(target.path, block, scope, project_name, store))
    action: Action = "UPDATE" if block.type in ("context", "capability") else "APPEND"
    if "{topic}" in target.path:
        action = "NEW"
        # Two homes would else give one name to two memories, and git would fuse them.
        path = path.with_stem(f"{path.stem}_{block.id}") if store.is_merged else path
    section = (suggestion["section"] if suggestion else "") or ""
    return Route(store, scope, path, action, section, target.grows_at_top, ambiguous)


def _scope(block: MemoryBlock, project_name: str, layout: Layout) -> tuple[str, bool]:
    given = block.scope.strip()
    if given.casefold() == GLOBAL:
        return GLOBAL, False
    is_tooling = block.type in _TOOLING and not block.project
    if not layout.scopes:
        named = _mentions(f"{block.title} {block.detail}", [project_name])
        return given or (GLOBAL if is_tooling and not named else project_name), False
    if known := [name for name in layout.scopes if name.casefold() == given.casefold()]:
        return known[0], False
    text = f"{block.title} {block.detail} {given} {block.project}"
    found = [name for name, scope in layout.scopes.items() if _mentions(text, scope.keywords)]
    if not found and is_tooling:
        return GLOBAL, False
    return (found[0], False) if len(found) == 1 else (project_name, True)


def _mentions(text: str, keywords: Iterable[str]) -> bool:
    return any(re.search(rf"(?i)(?<!\w){re.escape(word)}(?!\w)", text) for word in keywords)


def _suggested(store: MemoryStore, name: str) -> Path | None:
    path = store.root / name
    if "\0" in name or len(name) > 200 or not stays_inside(path, store.root):
        return None
    inner = Path(os.path.relpath(os.path.realpath(path), os.path.realpath(store.root)))
    # An agent obeys its instruction files, so no suggestion may name one.
    instructs = _INSTRUCTION_FILE.fullmatch(inner.name)
    hidden = any(part.startswith(".") for part in inner.parts)
    return (
        None if hidden or instructs or store.is_reserved(store.root / inner) else store.root / inner
    )


def _filled(
    pattern: str, block: MemoryBlock, scope: str, project_name: str, store: MemoryStore
) -> str:
    configured_scope = scope in store.layout.scopes
    project = slug(
        block.project or (scope if scope == GLOBAL or configured_scope else scope or project_name)
    )
    if scope == GLOBAL and not block.project:
        pattern = pattern.replace("reference_{project}_", "reference_")
    topic = slug(block.topic or block.title).removeprefix(project + "_") or block.id
    values = {"scope": slug(scope) or "project", "project": project or "project", "topic": topic}
    return re.sub(r"\{(scope|project|topic)\}", lambda field: values[field[1]], pattern)
