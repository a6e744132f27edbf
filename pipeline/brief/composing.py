"""Gather the brief from the five stores."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from afterword.config.errors import AfterwordError
from afterword.config.loading import PROJECT_FILE
from afterword.pipeline.backlog import Entry
from afterword.pipeline.blocks import RULE_CATEGORIES
from afterword.pipeline.brief import cache, memories, wording
from afterword.pipeline.git import find_checkout
from afterword.pipeline.projects import Project, all_keys
from afterword.pipeline.stores.findings.store import CONFIG, open_store
from afterword.pipeline.stores.memories.parsing import Memory
from afterword.pipeline.stores.memories.routing import sensitive_class
from afterword.pipeline.stores.state import focus
from afterword.pipeline.stores.user import pending, preferences
from afterword.pipeline.words import shorten
from afterword.pipeline.workspace import Workspace

_RECENT = 5
_MOST_NOTICES = 3
_POINTER = (
    "More is on record: `afterword recall QUERY` searches it, `afterword why ID` gives quotes."
)


@dataclass(frozen=True)
class Composed:
    text: str
    """Empty where nothing is known."""
    held: int
    corrections: list[Entry]
    """The held items that the person is asked to accept."""
    problems: list[str]


def accepting(entry: Entry) -> str:
    return f"afterword review --accept {entry.block.id}"


def compose(workspace: Workspace, project: Project, budget: int) -> Composed:
    standing, recent = memories.standing_and_recent(workspace, project)
    held = workspace.backlog.entries("held", all_keys(workspace.db, project), every_kind=True)
    layout, problems = workspace.store(project).layout, []

    def unless_damaged(read: Callable[[Workspace, Project], list[str]]) -> list[str]:
        try:
            return [e for e in read(workspace, project) if not sensitive_class(e, layout)]
        except AfterwordError as error:  # The other stores still have something to say.
            problems.append(str(error))
            return []

    parts = {
        "Standing corrections and rules": list(dict.fromkeys(map(_memory_entry, standing))),
        "The user's preferences": unless_damaged(_preferences),
        "Current focus": unless_damaged(_focus),
        "Pending with the user": unless_damaged(_pending),
        "Open critical findings": unless_damaged(_critical_findings),
        "Learned most recently": [_memory_entry(memory) for memory in recent[:_RECENT]],
    }
    closing = [f"Items held for the user's review: {len(held)}."] if held else []
    has_episodes = any(workspace.places(project).episodes.glob("*.md"))
    closing += ["Earlier work is listed by `afterword episode recent`."] if has_episodes else []
    is_known = closing or any(parts.values())
    return Composed(
        text=wording.fitted(parts, [*closing, _POINTER], budget) if is_known else "",
        held=len(held),
        corrections=[entry for entry in reversed(held) if _is_correction(entry)],
        problems=problems,
    )


def renew(workspace: Workspace, project: Project, folder: str) -> tuple[str, str]:
    """Compose and keep what the start hook gives the agent, and what it shows the person."""
    home, watched = str(workspace.home), [str(path) for path in _sources(workspace, project)]
    signed = cache.signature(home, watched)  # Taken first, so a change meanwhile is noticed.
    brief = compose(workspace, project, workspace.settings.brief_tokens)
    notices = [
        f"afterword: a correction waits ({_gist(entry)}). To accept it: {accepting(entry)}"
        for entry in brief.corrections[:_MOST_NOTICES]
    ]
    texts = brief.text, "\n".join([*notices, *(f"afterword: {each}" for each in brief.problems)])
    cache.write(home, folder, signed, texts, watched)
    return texts


def _sources(workspace: Workspace, project: Project) -> list[Path]:
    places, root, checkout = workspace.places(project), project.root, find_checkout(project.root)
    paths = [workspace.home / "config.toml", root / PROJECT_FILE, root / CONFIG]
    paths += [checkout.common_folder / "config" if checkout else root / ".git"]
    paths += [store.root for store in workspace.stores(project)]
    paths += [places.episodes, places.user, places.state, root / ".session_memory"]
    try:
        return [*paths, open_store(root).folder]
    except AfterwordError:
        return paths


def _is_correction(entry: Entry) -> bool:
    block, is_conflict = entry.block, "CONTRADICTION" in entry.reason
    is_theirs = block.in_persons_words or block.origin == "person"
    return block.record == "memory" and is_theirs and (is_conflict or block.type in RULE_CATEGORIES)


def _gist(entry: Entry) -> str:
    return "sensitive" if "SENSITIVE" in entry.reason else shorten(entry.block.detail, 120)


def _memory_entry(memory: Memory) -> str:
    text = memory.text if len(memory.text) < 400 else memory.description or memory.text
    day = f"{memory.recorded:%F}, " if memory.recorded else ""
    return wording.entry(text or memory.description, f"{day}{memory.id}")


def _critical_findings(_: Workspace, project: Project) -> list[str]:
    newest = {run.skill: run for run in open_store(project.root).runs()}
    return [
        wording.entry(finding.title, f"{run.skill}, {run.day}")
        for run in newest.values()
        for finding in run.findings
        if finding.severity == "Critical" and finding.is_open and finding.dismissed is None
    ]


def _preferences(workspace: Workspace, project: Project) -> list[str]:
    known = preferences.current(workspace.files(project=project), workspace.places(project).user)
    return [wording.entry(each.text, each.origin) for each in reversed(known)]


def _focus(workspace: Workspace, project: Project) -> list[str]:
    if not (
        now := focus.current(workspace.files(project=project), workspace.places(project).state)
    ):
        return []
    first, *rest = filter(str.strip, now.text.split("\n"))
    return [wording.entry(first, f"{now.time:%F}" if now.time else ""), *map(wording.entry, rest)]


def _pending(workspace: Workspace, project: Project) -> list[str]:
    items = pending.items(workspace.files(project=project), workspace.places(project).user)
    items.sort(key=lambda item: item.priority == "normal")
    return [wording.entry(item.summary, item.id) for item in items]
