"""The form of a memory that a team shares: one that no two people's additions can collide on.

Each is a file with a name of its own, and no page lists them. Nothing is added to it later.
"""

import getpass
import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from afterword.pipeline.markdown import frontmatter
from afterword.pipeline.markdown.document import Document
from afterword.pipeline.storage import git
from afterword.pipeline.stores.memories.parsing import Memory, successor_of
from afterword.pipeline.text import words

_NAMES_A_MEMORY = re.compile(f"({successor_of('')})?[0-9a-f]{{10}}")


def new_path(root: Path, title: str) -> Path:
    """Not named for its id, which two people who save the same words would both have."""
    return root / f"{words.slug(title) or 'memory'}-{os.urandom(4).hex()}.md"


def orphans(memories: Sequence[Memory]) -> list[Memory]:
    """Those that are marked as replaced by a memory which is not among these."""
    names = {name for each in memories for name in (each.id, *map(successor_of, each.replaces))}
    marked = (each for each in memories if _NAMES_A_MEMORY.fullmatch(each.superseded_by))
    return [each for each in marked if each.superseded_by not in names]


def sign(document: Document, by: str) -> None:
    """The author stands in place of the sessions and their quotes, which are private."""
    frontmatter.put(document, "sources", ["sources:", f"  - {json.dumps({'by': by})}"])
    frontmatter.put(document, "private", [])
    if not frontmatter.read(document.lines).get("author"):
        take_over(document)


def take_over(document: Document) -> None:
    """Whoever last chose the words is their author."""
    frontmatter.put(document, "author", [frontmatter.line("author", _author(document.path))])


def _author(path: Path) -> str:
    """As git would name them in a commit."""
    folder = next(filter(Path.is_dir, path.parents))
    name = os.environ.get("GIT_AUTHOR_NAME", "").strip()
    name = name or (git.output(folder, "config", "user.name") or b"").decode(errors="replace")
    with suppress(KeyError, OSError):  # A container's user may have no name.
        name = name.strip() or getpass.getuser()
    return words.one_line(name) or "unknown"
