"""One home and one project, opened: what every job works with."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from afterword.config.errors import AfterwordError, ConfigError
from afterword.config.loading import PROJECT_FILE, load_project_file, load_settings
from afterword.config.progress import Progress
from afterword.config.settings import (
    Layout,
    ProjectFile,
    ProjectOptions,
    ProjectStore,
    SensitiveClass,
    Severities,
)
from afterword.pipeline.blocks.backlog import Backlog
from afterword.pipeline.search.records import Record, Shelf
from afterword.pipeline.search.staleness import Staleness
from afterword.pipeline.search.visibility import Visibility
from afterword.pipeline.storage import projects, succession
from afterword.pipeline.storage.database import Database
from afterword.pipeline.storage.files import Edit, is_inside
from afterword.pipeline.storage.git import RefusedError
from afterword.pipeline.storage.journal import Batch, Journal
from afterword.pipeline.storage.projects import Project
from afterword.pipeline.storage.trust import Trust
from afterword.pipeline.stores import borrowed, catalogue
from afterword.pipeline.stores.memories import overlaps, tombstones
from afterword.pipeline.stores.memories.overlaps import Overlaps
from afterword.pipeline.stores.memories.parsing import Memory
from afterword.pipeline.stores.memories.store import MemoryStore
from afterword.pipeline.stores.places import Places, StoreName
from afterword.pipeline.stores.protocol import Store
from afterword.pipeline.text.dates import local_now

if TYPE_CHECKING:
    from afterword.pipeline.archive.folder import Archive
    from afterword.pipeline.archive.index import ExcerptIndex
    from afterword.pipeline.markdown.editing import Files
    from afterword.pipeline.search.index import Index
    from afterword.pipeline.stores.opened import Opened
    from afterword.pipeline.text.topics import Topics

log = logging.getLogger(__name__)

# What lets two homes share the memory folder through git. Both only ever add lines to these.
_GIT_FILES = {
    ".gitattributes": b"*.md merge=union\n",
    ".gitignore": b"staging/\n.*.draft\n",
}


class Workspace:
    def __init__(self, home: Path, db: Database, folder: Path | None, progress: Progress) -> None:
        self.home, self.db, self.progress = home, db, progress
        self.settings = load_settings(home)
        self.backlog = Backlog(db)
        self.project_is_explicit = folder is not None
        self._folder = folder
        self._trust: dict[Project, Trust] = {}
        self._is_settled = False

    @cached_property
    def project(self) -> Project:
        return projects.identify(self.db, self._folder or Path.cwd())

    @cached_property
    def journal(self) -> Journal:
        return Journal(self.db, self.backlog.make)

    @cached_property
    def index(self) -> "Index":
        from afterword.pipeline.search.index import Index

        return Index(self.home, self.settings.embedder, self.db, self.progress)

    @cached_property
    def archive(self) -> "Archive":
        from afterword.pipeline.archive.folder import Archive

        return Archive(self.home)

    @cached_property
    def excerpts(self) -> "ExcerptIndex":
        from afterword.pipeline.archive.index import ExcerptIndex

        return ExcerptIndex(self.archive, self.settings.embedder, self.db, self.progress)

    @property
    def global_store(self) -> MemoryStore:
        root = self.settings.global_store or Path("memory", "global")
        is_merged = self._is_merged and not self.settings.global_store
        return MemoryStore(self.home / root, self.settings.memory, "", is_merged=is_merged)

    def store(self, project: Project, background: bool = False) -> MemoryStore:
        """Where the project's memories are written.

        A repository has a say once it is trusted, and even then not in where `run` writes.
        """
        local, layout = self._project_file(project), self.settings.memory
        is_heeded = bool(local.store or local.memory) and self.trust(project).covers(
            project.root / PROJECT_FILE
        )
        if local.memory:
            given = local.memory.model_fields_set if is_heeded else ()
            chosen = {name: getattr(local.memory, name) for name in given}
            chosen["sensitive"] = local.memory.sensitive | layout.sensitive  # It can only add.
            layout = layout.model_copy(update=chosen)
        named = (project.root / local.store).resolve() if local.store else None
        roots = [(path / o.store).resolve() for path, o in self._options(project) if o.store]
        roots = [r for r in roots if not (named and local.shared and r.is_relative_to(named))]
        personal = MemoryStore(roots[0], layout, project.key) if roots else None
        own = personal or self._in_home(project.key, layout)
        if background or not (named and is_heeded):
            return own
        if local.shared:
            is_joined = self.trust(project).covers(named)
            return MemoryStore(named, layout, project.key, own) if is_joined else own
        return personal or MemoryStore(named, layout, project.key)

    def can_join(self, project: Project) -> bool:
        """Whether the repository shares memories, and the person has yet to run `share`."""
        local = self._project_file(project)
        return bool(local.store and local.shared) and not self.store(project).is_shared

    def memory_stores(self, project: Project) -> list[MemoryStore]:
        """Every one that the project sees, its own first and the global one last."""
        own, local = self.store(project), self._project_file(project)
        stores = [own, personal := own.personal or own]
        if local.store and (local.shared or not any(o.store for _, o in self._options(project))):
            root, layout = (project.root / local.store).resolve(), local.memory or own.layout
            stores.append(
                MemoryStore(root, layout, project.key, personal if local.shared else None)
            )
        stores += [self._in_home(key, own.layout) for key in projects.all_keys(self.db, project)]
        stores += self.memory_stores(project.inner) if project.inner else []
        return _distinct([*stores, self.global_store])

    def sharing_projects(self) -> list[Project]:
        """Those whose team the person has joined, this one first."""
        found = []
        for project in self.all_projects():
            with suppress(AfterwordError, OSError):  # Work on that project reports it.
                found += [project] * self.store(project).is_shared
        return found

    def overlaps(self, project: Project) -> Overlaps:
        """Until the person has joined, what a clone brought says nothing about their own."""
        stores = [store for store in self.memory_stores(project) if store.project]
        if not any(store.is_shared for store in stores):
            return Overlaps()
        is_joined = self.store(project).is_shared
        compared = [store for store in stores if is_joined or store.is_shared]
        forgotten = {stone.id for store in stores for stone in tombstones.read(store)}
        return overlaps.in_stores(compared, forgotten, self.home)

    def unshared(self, project: Project) -> list[tuple[MemoryStore, Memory]]:
        """The person's memories of the project that could go to its team."""
        visibility = replace(self.visibility(project), code=Staleness(lambda _: None))
        return [
            (store, memory)
            for store in self.memory_stores(project)
            if store.project and not store.is_shared
            for memory in store.memories()
            if memory.ours and not memory.private and visibility.may_tell(memory)
        ]

    def all_memory_stores(self) -> list[MemoryStore]:
        stores = [store for each in self.all_projects() for store in self.memory_stores(each)]
        folders = sorted((self.home / "memory" / "projects").glob("*/"))
        return _distinct(
            [*stores, *(MemoryStore(f, self.settings.memory, f.name) for f in folders)]
        )

    def all_projects(self) -> list[Project]:
        """This one first."""
        own = self.project
        return [own, *(each for each in projects.known_projects(self.db) if each.key != own.key)]

    def project_stores(self, project: Project, deciding: bool = False) -> list[Store]:
        """All but the memories, as far as the project has them; or those that hold decisions."""
        self.settle_preferences(project)
        return list(catalogue.stores_in(self.places(project), deciding))

    def stores(self, everywhere: bool = False) -> list[Store]:
        """All five systems, and the notes that are only read: what recall searches."""
        seen = self.all_projects() if everywhere else [self.project]
        memories = self.all_memory_stores() if everywhere else self.memory_stores(self.project)
        own = (store for each in seen for store in self.project_stores(each))
        notes = [each for store in memories for each in borrowed.linked(store, self.home)]
        notes += (each for project in seen for each in self._agents_memory(project))
        return [*memories, *own, *borrowed.not_within([each.root for each in memories], notes)]

    def shelves(self, everywhere: bool = False) -> list[Shelf]:
        return [shelf for store in self.stores(everywhere) for shelf in store.shelves()]

    def trust(self, project: Project) -> Trust:
        if project not in self._trust:
            chosen = [self.home, self.home.resolve(), self.global_store.root]
            for path, options in self._options(project):
                named = filter(None, [options.store, options.state_root, options.user_root])
                chosen += [(path / each).resolve() for each in named]
                chosen += [project.root] if options.learn else []
            self._trust[project] = Trust(self.db, project, chosen)
        return self._trust[project]

    def untrusted(self, project: Project) -> list[Path]:
        """What came with the clone, and waits for `afterword trust`."""
        found = [shelf.root for shelf in self._shelves_in(project) if shelf.listing()]
        local = self._project_file(project)
        found += [project.root / PROJECT_FILE] if local.store or local.memory else []
        return [path for path in found if not self.trust(project).covers(path)]

    def sensitive_classes(self, project: Project) -> list[SensitiveClass]:
        return list(self.store(project, background=True).layout.sensitive.values())

    def visibility(self, project: Project, everywhere: bool = False) -> Visibility:
        seen = self.all_projects() if everywhere else [project]
        stores = self.all_memory_stores() if everywhere else self.memory_stores(project)
        shelved = [(each, [shelf.root for shelf in self._shelves_in(each)]) for each in seen]

        def is_trusted(path: Path) -> bool:
            return all(
                self.trust(owner).covers(folder)
                for owner, folders in shelved
                for folder in sorted(filter(path.is_relative_to, folders))[-1:]
            )

        def checkout_of(path: Path) -> Path | None:
            """A global memory is about no one repository."""
            owners = (p for p in seen for s in self.memory_stores(p) if s.root in path.parents)
            owner = next(owners, None) if everywhere else project
            return owner.root if owner and self.global_store.root not in path.parents else None

        held, shared = self.backlog.disputed(), [s.root for s in stores if s.is_shared]
        merged = cache(lambda: [self.overlaps(each) for each in seen])

        def overlaps_of(record: Record) -> list[Overlaps]:
            return merged() if shared and record.kind == "memory" else []

        def is_disputed(record: Record) -> bool:
            """An item that one person has yet to decide does not unsettle the team's memory."""
            is_held = record.id in held and not any(map(record.path.is_relative_to, shared))
            return is_held or any(each.is_disputed(record) for each in overlaps_of(record))

        return Visibility(
            forgotten={stone.id for store in stores for stone in tombstones.read(store)},
            is_disputed=is_disputed,
            shown_as=lambda record: "".join(o.shown_as(record) for o in overlaps_of(record)),
            classes=[kind for each in seen for kind in self.sensitive_classes(each)],
            is_trusted=is_trusted,
            today=local_now().date(),
            code=Staleness(checkout_of),
            is_ignored=self.ignored(project),
        )

    def places(self, project: Project | None = None) -> Places:
        project = project or self.project
        state = user = None
        for path, options in self._options(project):
            state = (path / options.state_root).resolve() if options.state_root else state
            user = (path / options.user_root).resolve() if options.user_root else user
        former = tuple(succession.former_keys(self.db, project.key))
        return Places(project.root, project.key, self.home, state, user, former)

    def may_copy_preferences(self, project: Project) -> bool:
        """Into the project's own files, which git must not share. Call under the lock."""
        from afterword.pipeline.stores.ignoring import kept_from_git
        from afterword.pipeline.stores.user import handoff, preferences

        places = self.places(project)
        paths = [places.user / preferences.FILE, places.user / handoff.FILE]
        is_shared = self._project_file(project).shared
        return not is_shared and kept_from_git(places, paths, self.journal.write_unrecorded)

    def settle_preferences(self, project: Project | None) -> None:
        """Carry hand edits between the home and the projects. Like those, it cannot be undone."""
        was_settled, self._is_settled = self._is_settled, True
        if was_settled or self.db.is_read_only or not (folders := self.places(project).copied_to):
            return
        from afterword.pipeline.stores.user import copies

        def edits() -> list[Edit]:
            moved = partial(succession.present_place, self.db)
            files = self.files(*_unlinked(map(moved, folders)), project=project)
            copies.settle(self.opened("user", files, project), moved)
            changed = [edit for edit in files.edits() if edit.before != edit.after]
            return sorted(changed, key=lambda edit: edit.is_listing)  # Last, in case of a crash.

        try:
            if edits():
                with self.journal.locked():
                    for edit in edits():
                        self.journal.write_unrecorded(edit)
        except AfterwordError as error:
            log.warning("%s", error)  # What is there can still be read.

    def learning(self, project: Project, store: ProjectStore) -> Project | None:
        """The checkout in which the person has let background work write this store, if any."""
        for path, options in self._options(project):
            if store in options.learn and path.is_dir():
                return self.configured(path)
        return None

    def what_to_keep(self, project: Project) -> str:
        """It goes into a prompt, so a repository has a say only once it is trusted."""
        shared = self._project_file(project).keep
        is_heeded = shared and self.trust(project).covers(project.root / PROJECT_FILE)
        own = (options.keep for _, options in self._options(project))
        return " ".join(filter(None, [shared if is_heeded else "", *own]))

    def severities(self, project: Project) -> list[Severities]:
        """The repository's first. It needs no trust, or it would not hold in CI's fresh clone."""
        own = (options.severities for _, options in self._options(project))
        return [self._project_file(project).severities, *own]

    def folder_named(self, name: str) -> Path:
        """For a project's name in the settings, which its repository may have moved from."""
        return succession.present_place(self.db, Path(name).expanduser())

    def configured(self, folder: Path) -> Project:
        """Whose settings those for this folder are. A submodule's do not spread to its parent."""
        project = projects.identify(self.db, folder)
        return project.inner or project

    def files(self, *named: Path, project: Project | None = None) -> "Files":
        """For reading a project's stores. `named` are more folders, which the caller chose."""
        from afterword.pipeline.markdown.editing import Files

        places = self.places(project)
        return Files([*places.trusted, self.home, *_unlinked(places.copied_to), *named])

    def opened(
        self, name: StoreName, files: "Files | None" = None, project: Project | None = None
    ) -> "Opened":
        """One of the project's own stores: for reading, or with the `files` of a batch."""
        from afterword.pipeline.stores.opened import Opened

        if name == "user":
            self.settle_preferences(project)
        places = self.places(project)
        return Opened(files or self.files(project=project), getattr(places, name), places)

    @contextmanager
    def editing(
        self, reason: str, *named: Path, project: Project | None = None
    ) -> Iterator["Files"]:
        """Under the write lock. The changes are written as one batch, unless an error ends it."""
        project = project or self.project
        with self.journal.batch(project.key, reason, project.root) as batch:
            yield (files := self.files(*named, project=project))
            from afterword.pipeline.stores.memories.ignored import refuse_new_lines

            refuse_new_lines(edits := files.edits(), self.ignored(project))
            self.apply(batch, project, edits, reason)
            files.batch = batch.id if batch.used else None

    def apply(
        self,
        batch: Batch,
        project: Project,
        edits: Sequence[Edit],
        note: str,
        subjects: Sequence[str] = (),
        moves: str = "",
    ) -> None:
        """`Batch.apply`, for edits that may be the first in one of the project's folders."""
        written = [edit.path for edit in edits if edit.after not in (None, edit.before)]
        if any(project.root in path.parents and self.home not in path.parents for path in written):
            from afterword.pipeline.stores.ignoring import excluding

            places = self.places(project)
            for folder in (own for each in catalogue.STORES for own in each.folders(places)):
                if any(folder in path.parents for path in written):
                    self.trust(project).claim_if_new(folder)
            if ignoring := excluding(places, written):
                self.journal.write_unrecorded(ignoring)
        batch.apply(edits, note, subjects, moves)

    def tombstones_of(self, project: Project) -> list[tombstones.Tombstone]:
        return [stone for store in self.trusted_stores(project) for stone in tombstones.read(store)]

    def forgotten_sessions(self, project: Project) -> set[str]:
        return {each for s in self.trusted_stores(project) for each in tombstones.sessions(s)}

    def ignored(self, project: Project) -> "Topics":
        """True of a text that is on one of the project's ignored topics, or of the global ones."""
        from afterword.pipeline.stores.memories.ignored import topics_in

        return topics_in(self.trusted_stores(project))

    def trusted_stores(self, project: Project) -> list[MemoryStore]:
        return [
            each for each in self.memory_stores(project) if self.trust(project).covers(each.root)
        ]

    def prepare(self, store: MemoryStore) -> None:
        """Get a store in the home ready for writing, under the lock. Any other is left alone."""
        memory, store = self.home / "memory", store.personal or store
        if store.root.is_relative_to(memory):
            store.initialise()
            for name, content in _GIT_FILES.items():
                if not (memory / name).exists():
                    self.journal.write_unrecorded(Edit(memory / name, None, content))

    def _options(self, project: Project) -> list[tuple[Path, ProjectOptions]]:
        return self._options_by_project.get(project.key, [])

    @cached_property
    def _options_by_project(self) -> dict[str, list[tuple[Path, ProjectOptions]]]:
        found = defaultdict(list)
        for name, options in self.settings.projects.items():
            path = self.folder_named(name)
            try:
                project: Project | None = self.configured(path)
            except RefusedError:  # Work on that project reports it. The others go on.
                project = projects.last_known(self.db, path)
            found[project.key if project else ""].append((path, options))
        return found

    def _shelves_in(self, project: Project) -> list[Shelf]:
        """Those of the project's stores that could have come with a clone."""
        stores = [*self.memory_stores(project), *self.project_stores(project)]
        shelves = (shelf for store in stores for shelf in store.shelves())
        return [shelf for shelf in shelves if shelf.root.is_relative_to(project.root)]

    def _agents_memory(self, project: Project) -> Iterator[borrowed.Borrowed]:
        def is_wanted(folder: Path) -> bool:
            return not any(is_inside(folder, each) for each in self.settings.transcripts.exclude)

        known = self.db.rows("SELECT path FROM project_paths WHERE project = ?", project.key)
        folders = dict.fromkeys([*(Path(path) for (path,) in known), project.root])
        wanted = filter(is_wanted, folders) if is_wanted(project.root) else ()
        return borrowed.of_agents(project.key, wanted)

    def _in_home(self, key: str, layout: Layout) -> MemoryStore:
        root = self.home / "memory" / "projects" / key
        return MemoryStore(root, layout, key, is_merged=self._is_merged)

    @cached_property
    def _is_merged(self) -> bool:
        return any((folder / ".git").exists() for folder in (self.home, self.home / "memory"))

    def _project_file(self, project: Project) -> ProjectFile:
        try:
            return load_project_file(project.root)
        except ConfigError as error:
            if project.key == self.project.key:
                raise
            log.warning("%s", error)  # One repository's mistake must not stop work on the others.
            return ProjectFile()


def _unlinked(folders: Iterable[Path]) -> list[Path]:
    return [folder for folder in folders if os.path.realpath(folder) == str(folder)]


def _distinct(stores: list[MemoryStore]) -> list[MemoryStore]:
    first: dict[Path, MemoryStore] = {}
    for store in stores:
        first.setdefault(store.root, store)
    return list(first.values())
