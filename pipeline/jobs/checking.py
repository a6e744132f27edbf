"""Check the memories in a repository, as CI does: by its files alone, whoever runs it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from afterword.config.errors import AfterwordError
from afterword.config.loading import load_project_file
from afterword.config.settings import Layout
from afterword.pipeline.blocks.kinds import Value
from afterword.pipeline.markdown import damage, frontmatter
from afterword.pipeline.storage.files import cause_of, plain_files, read_if_present
from afterword.pipeline.stores.memories import overlaps, shared
from afterword.pipeline.stores.memories.overlaps import Statement
from afterword.pipeline.stores.memories.store import MemoryStore
from afterword.pipeline.text import words
from afterword.pipeline.text.bounded import lines_of
from afterword.pipeline.text.secrets import redact
from afterword.pipeline.workspace import Workspace


class Line(Value):
    path: Path
    line: int


class Problem(Line):
    kind: Literal["contradiction", "conflict", "secret", "damage"]
    message: str
    other: Line | None = None
    """What it contradicts."""


class Checked(Value):
    store: Path
    memories: int
    problems: list[Problem]


def check(workspace: Workspace) -> Checked:
    project, named = workspace.project, load_project_file(workspace.project.root)
    if not named.store:
        raise AfterwordError(
            f"{project.root}: keeps no memories in the repository, so there is nothing to check. "
            "`afterword share` starts that."
        )
    root, personal = (project.root / named.store).resolve(), workspace.store(project, True)
    store = MemoryStore(root, named.memory or Layout(), project.key, personal)
    problems = [each for path in plain_files(root) for each in _in_file(path)]
    for newer, older in overlaps.in_stores([store], (), workspace.home).disputes:
        here, there = _line_of(store, newer), _line_of(store, older)
        message = (
            f"“{_quoted(newer)}” contradicts “{_quoted(older)}” "
            f"({there.path.relative_to(project.root).as_posix()}:{there.line}). "
            f"Settle it with `afterword review`, or delete one."
        )
        problems.append(Problem(**dict(here), kind="contradiction", message=message, other=there))
    for each in shared.orphans(memories := [*store.memories()]):
        lines = lines_of(each.path.read_bytes())
        line = next(at for at, text in enumerate(lines, 1) if each.superseded_by in text)
        message = "what replaced it is gone, so neither holds. Delete this line, or the memory."
        problems.append(Problem(path=each.path, line=line, kind="damage", message=message))
    problems.sort(key=lambda each: (each.path, each.line))
    return Checked(store=root, memories=len(memories), problems=problems)


def _in_file(path: Path) -> Iterator[Problem]:
    try:
        lines = lines_of(content := read_if_present(path) or b"")
    except (OSError, ValueError) as error:
        message = f"cannot be read ({cause_of(error)})."
        yield Problem(path=path, line=1, kind="damage", message=message)
        return
    text = "\n".join(lines)
    is_memory = path.suffix.lower() in (".md", ".markdown")
    if not is_memory and b"\0" in content:
        return  # A picture, say.
    for at, (line, screened) in enumerate(zip(lines, redact(text).split("\n"), strict=False), 1):
        if line != screened:
            message = "holds a credential. Take it out, and revoke it: git's history keeps it."
            yield Problem(path=path, line=at, kind="secret", message=message)
    for start, _ in (conflicts := damage.conflicts(lines)):
        message = "starts a merge conflict. Keep one side, and delete the markers."
        yield Problem(path=path, line=start + 1, kind="conflict", message=message)
    if is_memory and not conflicts:
        for fault in (each for each in damage.faults(lines) if each.kind == "garbled"):
            yield Problem(path=path, line=1, kind="damage", message=f"{fault.cause}. Restore it.")


def _line_of(store: MemoryStore, statement: Statement) -> Line:
    """The one of its memory's lines that has most of its words."""
    path = Path(statement.path)
    lines, wanted = lines_of(path.read_bytes()), set(words.words(statement.text))
    memory = next(each for each in store.read(path) if each.id == statement.id)
    body = range(max(memory.start, frontmatter.length(lines)), min(memory.stop, len(lines)))
    best = max(body, key=lambda at: (len(wanted & set(words.words(lines[at]))), at), default=0)
    return Line(path=path, line=best + 1)


def _quoted(statement: Statement) -> str:
    return words.shorten(redact(statement.text), 160)
