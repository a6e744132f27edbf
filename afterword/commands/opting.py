"""Trusting a project, and letting background work write its own stores."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, get_args

from afterword.config.errors import InputError
from afterword.config.settings import ProjectStore
from afterword.config.writing import with_settings
from afterword.declaring import Folder, Help, command
from afterword.phrases import short_path
from afterword.pipeline.blocks.kinds import Value
from afterword.pipeline.brief import cache
from afterword.pipeline.jobs.opening import open_workspace
from afterword.pipeline.storage.git import tracked_files
from afterword.pipeline.stores.episodes import store as episodes
from afterword.pipeline.stores.ignoring import ignore
from afterword.pipeline.stores.opened import Opened
from afterword.pipeline.stores.places import Places
from afterword.pipeline.stores.state import core, layout
from afterword.pipeline.stores.user import folder
from afterword.pipeline.workspace import Workspace

_STORES: tuple[ProjectStore, ...] = get_args(ProjectStore)


class OptIn(Value):
    root: Path
    stores: list[ProjectStore]
    """Those that background work may now write."""
    ignored: list[str]
    """The lines that `.gitignore` gained."""
    tracked: list[Path]
    """Personal files that git tracks already, so that nothing is written to them unasked."""
    batch: str | None


class Trusted(Value):
    root: Path
    is_trusted: bool
    admitted: list[Path]
    """The folders and settings that had been waiting for it."""


_WHAT_FOLLOWS = {
    "episodes": "drafts an episode from a session that earned one, for `afterword review`",
    "state": "notes where the work stood and what was left open",
    "user": "records your stated preferences, approvals and rejections, with the quote",
}


def _lines(opted: OptIn) -> Iterator[str]:
    if not opted.stores:
        yield f"Background work writes nothing in {opted.root}."
        return
    yield f"{opted.root} is trusted, and background work there now:"
    yield from (f"  {_WHAT_FOLLOWS[store]}" for store in opted.stores)
    if opted.ignored:
        yield f"Added to .gitignore: {', '.join(opted.ignored)}"
    if opted.tracked:
        yield "Git tracks these, so nothing goes into them unasked (`git rm --cached` untracks):"
        yield from (f"  {short_path(path)}" for path in opted.tracked)


@command("init", _lines)
def init(
    *stores: Annotated[str, Help("`episodes`, `state` or `user`. Default: all.", "[STORE]...")],
    off: Annotated[bool, Help("Opt out again. No file is removed.")] = False,
    project: Folder = None,
) -> OptIn:
    """Let background work write this project's own stores."""
    names = [{"episode": "episodes"}.get(name.lower(), name.lower()) for name in stores]
    for name in set(names) - set(_STORES):
        raise InputError(f"There is no store `{name}`. Choose from {', '.join(_STORES)}.")
    chosen = [store for store in _STORES if store in names or not names]
    with open_workspace(project) as workspace:
        places, key = workspace.places(), _key_in_settings(workspace)
        options = workspace.settings.projects.get(key)
        had = options.learn if options else []
        now_on = [s for s in _STORES if (not off if s in chosen else s in had)]
        settings = (workspace.home / "config.toml").resolve()
        with workspace.editing(f"opted {'out' if off else 'in'}", settings.parent) as files:
            ignored = [
                line
                for store in chosen
                if not off
                for line in _set_up(workspace.opened(store, files), store)
            ]
            if now_on != had:
                changed = with_settings(settings, {("projects", key, "learn"): now_on})
                files.put(settings, changed)
    personal = [p for s in now_on for f in _personal(places, s) for p in f.glob("*.md")]
    tracked = sorted(set(tracked_files(places.root, personal) or []) & set(personal))
    return OptIn(
        root=places.root, stores=now_on, ignored=ignored, tracked=tracked, batch=files.batch
    )


def _trust_lines(trusted: Trusted) -> Iterator[str]:
    yield f"{trusted.root} is {'' if trusted.is_trusted else 'no longer '}trusted."
    yield from (f"  Now heeded: {short_path(path)}" for path in trusted.admitted)


@command("trust", _trust_lines)
def trust(
    *, off: Annotated[bool, Help("Stop trusting it.")] = False, project: Folder = None
) -> Trusted:
    """Let what came with this clone into the brief, and say where memories go."""
    with open_workspace(project) as workspace:
        own = workspace.project
        waiting = workspace.untrusted(own)
        if off:
            workspace.trust(own).revoke()
        else:
            workspace.trust(own).grant()
        cache.discard(workspace.home)
        if off and any(workspace.learning(own, store) for store in _STORES):
            raise InputError(
                f"{own.root}: is opted in, and so trusted. Run `afterword init --off`."
            )
    return Trusted(root=own.root, is_trusted=not off, admitted=[] if off else waiting)


def _key_in_settings(workspace: Workspace) -> str:
    root = workspace.project.root
    names = workspace.settings.projects
    same = (name for name in names if workspace.folder_named(name).resolve() == root)
    return next(same, str(root))


def _set_up(store: Opened, name: ProjectStore) -> list[str]:
    if name == "episodes":
        return episodes.initialise(store.files, store.places)
    if name == "user":
        folder.prepare(store)
    else:
        for kind, path in layout.paths(store.root).items():
            if store.files.read(path) is None:
                core.edit(store, kind)
    inside = (each.relative_to(store.project).as_posix() for each in _personal(store.places, name))
    return ignore(store.files, store.project, [f"/{each}/" for each in inside])


def _personal(places: Places, store: ProjectStore) -> list[Path]:
    """The folders in the project that may come to hold the person's words."""
    folders = {"episodes": [], "state": [places.state], "user": places.personal}[store]
    return [each for each in folders if places.root in each.parents]
