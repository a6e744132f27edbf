"""Notes that are searched where they lie and never written: an agent's own, and linked ones."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING

from afterword.pipeline.search.records import SUFFIXES, Record, Shelf
from afterword.pipeline.storage import git
from afterword.pipeline.storage.files import WriteError, is_inside
from afterword.pipeline.stores.memories.parsing import parse
from afterword.pipeline.stores.memories.store import MemoryStore
from afterword.pipeline.text.digests import digest
from afterword.pipeline.text.loose_json import as_dict, as_text, dict_in
from afterword.pipeline.transcripts.listing import agent_folder, text_beside

if TYPE_CHECKING:
    from afterword.pipeline.markdown.editing import Files

_LONGEST_SLUG = 200
_NO_NOTES = frozenset({".obsidian", ".trash", ".inbox"})


@dataclass(frozen=True)
class Borrowed:
    root: Path
    """A folder, or one file."""
    project: str
    whose: str
    """For messages, such as "Claude Code's memory"."""
    name: str
    """Ids are derived from it."""
    skipped: frozenset[str] = frozenset()

    @property
    def shelf(self) -> Shelf:
        only = (".",) if os.path.isfile(self.root) else None
        skipped = self.skipped | _NO_NOTES
        return Shelf(self.root, self.project, self.parse, skipped, only, is_borrowed=True)

    def shelves(self) -> list[Shelf]:
        return [self.shelf]

    def parse(self, path: Path, content: bytes) -> list[Record]:
        """Without their lines, so that nothing which edits a memory can take one for its own."""
        place = f"{self.project}/{self.name}/{path.relative_to(self.root).as_posix()}"
        return [
            Record(**{field.name: getattr(memory, field.name) for field in fields(Record)})
            for memory in parse(path, content, place)
        ]

    def remove(self, files: "Files", record: Record) -> None:
        raise self.refusal(record)

    def supersede(self, files: "Files", record: Record, successor: str) -> bool:
        return False

    def refusal(self, record: Record) -> WriteError:
        return WriteError(
            f"{os.path.realpath(record.path)}: is part of {self.whose}, which afterword only "
            "reads. Edit or delete it there, and the next search follows."
        )


def of_agents(project: str, folders: Iterable[Path]) -> Iterator[Borrowed]:
    """What agents keep for the project, under the name of any of its checkouts."""
    claude = agent_folder("CLAUDE_CONFIG_DIR", "~/.claude")
    gemini = agent_folder("GEMINI_CLI_HOME", "~") / ".gemini"
    moved = as_text(dict_in(text_beside(claude / "settings.json")).get("autoMemoryDirectory"))
    short_names = as_dict(dict_in(text_beside(gemini / "projects.json")).get("projects"))
    for folder in folders:
        roots = [each / "memory" for each in _claudes_folders(claude / "projects", folder)]
        for root in [*roots, Path(os.path.expanduser(moved))]:
            if root.is_absolute() and os.path.isdir(root):
                yield Borrowed(root, project, "Claude Code's memory", f"claude/{root.parent.name}")
        name = as_text(short_names.get(str(folder))) or digest(folder, length=64)
        if os.path.isdir(root := gemini / "tmp" / name / "memory"):
            drafts = frozenset({"skills"})
            yield Borrowed(root, project, "Gemini CLI's memory", f"gemini/{name}", drafts)


def _claudes_folders(projects: Path, folder: Path) -> list[Path]:
    """It counts characters as JavaScript does, and ends a long name with a hash of its own."""
    path = unicodedata.normalize("NFC", str(folder))
    slug = re.sub(r"[^A-Za-z0-9]", lambda sign: "--" if sign[0] > "\uffff" else "-", path)
    if len(slug) <= _LONGEST_SLUG:
        return [projects / slug]
    alike = list(projects.glob(f"{slug[:_LONGEST_SLUG]}-*"))
    return alike if len(alike) == 1 else []


def links_in(store: MemoryStore, home: Path) -> Iterator[tuple[Path, str]]:
    """Each link that leads out of the store to notes, and why it is not followed, if it is not."""
    for link in store.shelf.links():
        is_for_notes = link.name.endswith(SUFFIXES) or not os.path.isfile(link)
        if is_for_notes and not (is_inside(link, store.root) and os.path.exists(link)):
            yield link, _objection(link, store, home)


def linked(store: MemoryStore, home: Path) -> Iterator[Borrowed]:
    for link, objection in links_in(store, home) if store.root.is_relative_to(home) else ():
        if not objection:
            yield Borrowed(link, store.project, "your linked notes", store.shown(link))


def _objection(link: Path, store: MemoryStore, home: Path) -> str:
    if not store.root.is_relative_to(home) or _came_with_a_clone(link):
        return "it may have come with a clone. Make the link yourself, in a store in the home"
    if not os.path.exists(link):
        return "it leads nowhere. Mend it, or delete it"
    if is_inside(home, link) or is_inside(link, home):
        return "it leads to afterword's own files. Link a folder of notes"
    if not (os.path.isdir(link) or os.path.realpath(link).endswith(SUFFIXES)):
        return "it does not lead to Markdown. Link a Markdown file, or a folder"
    return ""


def _came_with_a_clone(link: Path) -> bool:
    """Homes can share their memories through git."""
    try:
        checkout = git.find_checkout(link.parent)
    except git.RefusedError:
        return True
    if not checkout or not checkout.remotes or git.is_above_everything(checkout.root):
        return False
    tracked = git.tracked_files(checkout.root, [link])
    return tracked is None or link in tracked


def not_within(searched: Sequence[Path], found: Iterable[Borrowed]) -> list[Borrowed]:
    """So that no file is searched twice, by whichever links it is reached."""
    kept: list[Borrowed] = []
    roots = [Path(os.path.realpath(root)) for root in searched]
    for each in found:
        real = Path(os.path.realpath(each.root))
        if not any(map(real.is_relative_to, roots)):
            inner = {root.relative_to(real).as_posix() for root in roots if real in root.parents}
            kept.append(replace(each, skipped=each.skipped | inner))
            roots.append(real)
    return kept
