"""Record, search and index patterns."""

from dataclasses import dataclass

from afterword.api.state.opening import Folder, Written, editing, reading
from afterword.pipeline.stores.state import pages, pattern_index, patterns
from afterword.pipeline.stores.state.patterns import Pattern


@dataclass(frozen=True)
class Reindexed:
    added: list[str]
    removed: list[str]
    batch: str | None


def add_pattern(
    name: str,
    text: str,
    *,
    category: str = "General",
    supersedes: str = "",
    memory_root: Folder = None,
    project: Folder = None,
) -> Written:
    """Record a pattern, and list it in the index if there is one."""
    with editing("add-pattern", project, memory_root) as state:
        files, root, now = state.files, state.root, state.now
        patterns.record(files, root, name, text, now, category=category, supersedes=supersedes)
        pattern_index.rebuild(files, root, now)
    return state.written("patterns")


def search_patterns(
    query: str, *, memory_root: Folder = None, project: Folder = None
) -> list[Pattern]:
    """The patterns whose name or text holds `query`, in any letter case. Archived ones too."""
    with reading(project, memory_root) as state:
        pages.warn_of_damage(state.files, state.root, "patterns")
        return patterns.search(state.files, state.root, query)


def reindex(*, memory_root: Folder = None, project: Folder = None) -> Reindexed:
    """Rebuild the pattern index from the patterns."""
    with editing("reindex", project, memory_root) as state:
        found = pattern_index.rebuild(state.files, state.root, state.now)
    added = [each.pattern.name for each in found.unlisted]
    return Reindexed(added, [name for name, _ in found.stale], state.files.batch)
