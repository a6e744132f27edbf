"""Record and read the focus, decisions, questions, errors, progress and patterns."""

from collections.abc import Sequence
from dataclasses import dataclass

from afterword.api.state.opening import Folder, Written, editing, reading
from afterword.config.errors import InputError
from afterword.pipeline.stores.state import (
    context,
    errors,
    focus,
    pages,
    pattern_index,
    patterns,
    progress,
    questions,
    task_edits,
)
from afterword.pipeline.stores.state.errors import Impact, LoggedError
from afterword.pipeline.stores.state.patterns import Pattern
from afterword.pipeline.stores.state.questions import Question


@dataclass(frozen=True)
class Reindexed:
    added: list[str]
    removed: list[str]
    batch: str | None


def set_focus(
    text: str,
    *,
    task: str | None = None,
    file: str = "",
    line: int | None = None,
    memory_root: Folder = None,
    project: Folder = None,
) -> Written:
    """Replace the focus. Without `task`, an unfinished one stays; an empty `task` clears it."""
    with editing("set-focus", project, memory_root) as state:
        focus.set_focus(state.files, state.root, text, state.now, task=task, file=file, line=line)
    return state.written("context")


def add_decision(
    text: str,
    *,
    category: str = "Architecture",
    reason: str = "",
    alternatives: Sequence[str] = (),
    supersedes: str = "",
    memory_root: Folder = None,
    project: Folder = None,
) -> Written:
    """Record a decision. `supersedes` is words from an earlier one, which is marked and kept."""
    with editing("add-decision", project, memory_root) as state:
        context.add_decision(
            state.files,
            state.root,
            text,
            state.now,
            category=category,
            reason=reason,
            alternatives=alternatives,
            supersedes=supersedes,
        )
    return state.written("context")


def add_note(text: str, *, memory_root: Folder = None, project: Folder = None) -> Written:
    """Record a note for the session."""
    with editing("add-note", project, memory_root) as state:
        context.add_note(state.files, state.root, text, state.now)
    return state.written("context")


def add_milestone(name: str, *, memory_root: Folder = None, project: Folder = None) -> Written:
    """Record a milestone as reached, which meets the partial dependencies that name it."""
    with editing("add-milestone", project, memory_root) as state:
        context.add_decision(state.files, state.root, name, state.now, category=context.MILESTONE)
        freed = task_edits.release_for_milestone(state.files, state.root, name, state.now)
    return state.written("context", freed)


def add_question(
    text: str,
    *,
    blocks: Sequence[str] = (),
    priority: str = "",
    memory_root: Folder = None,
    project: Folder = None,
) -> Written:
    """Record an open question, and block the tasks that wait for its answer."""
    with editing("question add", project, memory_root) as state:
        questions.ask(state.files, state.root, text, state.now, blocks=blocks, priority=priority)
    return state.written("context")


def answer_question(
    question: str, answer: str, *, memory_root: Folder = None, project: Folder = None
) -> Written:
    """Close a question, given by its number or by words from it, and record the decision."""
    with editing("question answer", project, memory_root) as state:
        freed = questions.answer(state.files, state.root, question, answer, state.now)
    return state.written("context", freed)


def open_questions(*, memory_root: Folder = None, project: Folder = None) -> list[Question]:
    """In the order that numbers them, from 1."""
    with reading(project, memory_root) as state:
        pages.warn_of_damage(state.files, state.root, "context")
        return questions.open_questions(state.files, state.root)


def log_error(
    error: str,
    *,
    step: str,
    agent: str,
    impact: Impact = "NON-BLOCKING",
    context: str = "",
    memory_root: Folder = None,
    project: Folder = None,
) -> Written:
    """Record an error. The message is cut at 500 characters."""
    if impact not in ("NON-BLOCKING", "BLOCKING"):
        raise InputError(f"`{impact}` is no impact. Give NON-BLOCKING or BLOCKING.")
    with editing("log-error", project, memory_root) as state:
        errors.log(
            state.files,
            state.root,
            state.now,
            step=step,
            agent=agent,
            error=error,
            impact=impact,
            context=context,
        )
    return state.written("context")


def get_errors(
    *, limit: int = 5, memory_root: Folder = None, project: Folder = None
) -> list[LoggedError]:
    """The newest errors first."""
    if limit < 0:
        raise InputError("The limit is negative. Give 0 or more.")
    with reading(project, memory_root) as state:
        pages.warn_of_damage(state.files, state.root, "context")
        logged = errors.read(pages.read(state.files, state.root, "context"))
    return [error for error, _ in logged[:limit]]


def add_progress(
    text: str,
    *,
    category: str = "Progress",
    workflow: str = "",
    memory_root: Folder = None,
    project: Folder = None,
) -> Written:
    """Log a line at the top of today's progress."""
    with editing("add-progress", project, memory_root) as state:
        progress.log(state.files, state.root, text, state.now, category=category, workflow=workflow)
    return state.written("progress")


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
