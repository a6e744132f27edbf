"""Start keeping a project's memories in its repository, or join those that a clone names."""

import os
from pathlib import Path

from afterword.config.errors import InputError
from afterword.config.loading import PROJECT_FILE, load_project_file
from afterword.config.writing import with_settings
from afterword.pipeline.blocks.kinds import Value
from afterword.pipeline.brief import cache, news
from afterword.pipeline.jobs.moving import Mover
from afterword.pipeline.markdown.editing import Files
from afterword.pipeline.storage.files import plain_files, unused_name
from afterword.pipeline.storage.git import project_checkout, would_share
from afterword.pipeline.storage.journal import DISPLACED
from afterword.pipeline.stores.memories.parsing import Memory
from afterword.pipeline.stores.memories.store import MemoryStore
from afterword.pipeline.workspace import Workspace

USUAL_FOLDER = ".ai/memory/shared"


class Sharing(Value):
    store: Path
    joined: bool
    """Whether the repository shared it already."""
    memories: int
    """In the shared store."""
    moved: list[str]
    """The texts of the person's own that it has gained."""
    offered: int
    """Private memories that wait in `review`."""
    set_aside: list[Path]
    """Where the folder's staging files and log are now."""
    notices: list[str]
    """The rules that came with it, and its disputes."""
    batch: str | None


def share(workspace: Workspace, folder: Path | None) -> Sharing:
    project, settings = workspace.project, workspace.project.root / PROJECT_FILE
    root, joined = _chosen(workspace, folder), load_project_file(project.root).shared
    personal = workspace.store(project, background=True)
    target = MemoryStore(root, personal.layout, project.key, personal)
    moved, aside, reason = [], [], "shared the project's memories"
    with workspace.journal.batch(project.key, reason, project.root) as batch:
        mover = Mover(workspace, project, files := workspace.files())
        if not joined:
            name = root.relative_to(project.root).as_posix()
            named = with_settings(files.check(settings), {("store",): name, ("shared",): True})
            files.put(settings, named)
            aside = _set_aside(workspace, files, root, personal)
            for store, memory in workspace.unshared(project):
                if _was_typed(memory) and store.root != root:
                    moved.append(mover.move(store, memory, target).text)
        batch.apply(files.edits(), reason, moves=workspace.backlog.planned(mover.moves))
        workspace.trust(project).grant(settings, root)
    cache.discard(workspace.home)
    return Sharing(
        store=root,
        joined=joined,
        memories=len([*target.memories()]),
        moved=moved,
        offered=len(workspace.unshared(project)),
        set_aside=aside,
        notices=news.take(workspace, project),
        batch=batch.id if batch.used else None,
    )


def _chosen(workspace: Workspace, folder: Path | None) -> Path:
    top, named = workspace.project.root, load_project_file(workspace.project.root)
    if not project_checkout(top):
        raise InputError(f"{top}: is no git repository. Run `git init` there first.")
    given = Path(os.path.normpath(top / (folder or named.store or USUAL_FOLDER)))
    root = given.resolve()
    if top not in root.parents or ".git" in root.relative_to(top).as_posix().lower().split("/"):
        raise InputError(f"{given}: is not a folder inside {top}. Name one, such as docs/memory.")
    if named.store and root != (top / named.store).resolve():
        raise InputError(
            f"{top / PROJECT_FILE}: names {named.store} already. Run `afterword share` with no "
            "folder, or move that one with `git mv` and change `store` there."
        )
    if not next(filter(os.path.lexists, [root, *root.parents])).is_dir():
        raise InputError(f"{given}: a file is in its way. Name a folder.")
    if root.is_relative_to(workspace.home.resolve()):
        raise InputError(f"{given}: is in afterword's home, which is private. Name another folder.")
    for path in (root / "memory.md", top / PROJECT_FILE):
        if not would_share(path):
            ignored = path if path.name == PROJECT_FILE else root
            raise InputError(
                f"{ignored}: git ignores it, so nobody else would get it. Take it out of "
                "`.gitignore`" + (", or name another folder." if ignored == root else ".")
            )
    return root


def _was_typed(memory: Memory) -> bool:
    """With `remember`. Whatever was learned from a session waits for its owner's yes."""
    first = memory.sources[0] if memory.sources else {}
    return first.get("by") == "person" and not first.get("session")


def _set_aside(workspace: Workspace, files: Files, root: Path, personal: MemoryStore) -> list[Path]:
    """A store that was in the repository before has kept its staging and its log there."""
    before = MemoryStore(root, personal.layout, personal.project)
    found = [*plain_files(before.staging), *filter(Path.is_file, [before.run_log])]
    folder = unused_name(workspace.home / DISPLACED / personal.project)
    for path in (each for each in found if each.is_relative_to(root)):
        files.put(folder / path.relative_to(root), files.read(path))
        files.put(path, None)
    return [folder] if found else []
