"""Find the run that a change is to be held against: in the store, or at a git ref."""

import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from afterword.config.errors import InputError
from afterword.pipeline.storage import git
from afterword.pipeline.stores.findings import sessions, trends
from afterword.pipeline.stores.findings.sessions import Run
from afterword.pipeline.stores.findings.store import SESSION_NAME, FindingsStore

_TARGET_BRANCH = ("GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME")
_FETCH = "In CI, fetch it first, as with `fetch-depth: 0`."


def saved_last(runs: Sequence[Run]) -> Run:
    """Not the one dated last, since a report's header may give any date."""
    run = max(runs, key=lambda each: (each.saved_at, each.order))
    if run.saved_at > datetime.now(UTC) + timedelta(minutes=5):
        raise InputError(
            f"{run.path}: `saved_at` is in the future, and hides later runs. Correct it."
        )
    return run


def latest_like(current: Run, runs: Sequence[Run]) -> Run | None:
    """Of the same audit, and of the same scope if there is one."""
    own = [run for run in runs if run.skill == current.skill]
    alike = [run for run in own if trends.are_comparable(run, current)]
    return max(alike or own, key=lambda run: run.order, default=None)


def runs_at(store: FindingsStore, ref: str, skill: str) -> Iterator[Run]:
    """Raises `InputError`."""
    if (listed := _listed(store, ref)) is None:
        raise InputError(f"The baseline `{ref}` is neither a file nor a git ref here. {_FETCH}")
    for name, blob in listed.items():
        if skill in name.lower():
            content = git.output(store.root, "cat-file", "blob", blob) or b""
            try:
                yield store.with_dismissals(sessions.parse(store.folder / name, content))
            except ValueError as error:
                raise InputError(f"{ref}:{name}: not a run ({error}). Mend it there.") from None


def trunk_if_changed(store: FindingsStore) -> str | None:
    """The main line, where this branch has committed other runs than it has."""
    if not (own := _listed(store, "HEAD")):
        return None
    if target := next(filter(None, map(os.environ.get, _TARGET_BRANCH)), None):
        refs = [f"origin/{target}", target]
    else:
        branch = git.output(store.root, "branch", "--show-current") or b""
        names = () if os.fsdecode(branch).strip() in git.TRUNKS else ("HEAD", *git.TRUNKS)
        refs = [*(f"origin/{name}" for name in names), *names[1:]]
    for ref in refs:
        if (theirs := _listed(store, ref)) is not None:
            return ref if theirs != own else None
    if target:
        raise InputError(f"The baseline is on `{target}`, which this clone lacks. {_FETCH}")
    return None


def _listed(store: FindingsStore, ref: str) -> dict[str, str] | None:
    """The runs' names and contents' hashes. None if there is no such commit."""
    asked = "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}"
    if "\0" in ref or not (commit := git.output(store.root, *asked)):
        return None
    folder = store.folder.relative_to(store.root.resolve()).as_posix()
    listing = git.output(store.root, "ls-tree", "-z", commit.decode().strip(), "--", f"{folder}/")
    entries = (entry.split("\t", 1) for entry in git.names_in(listing))
    named = {
        Path(path).name: about.split()[2] for about, path in entries if about.startswith("100")
    }
    return {name: blob for name, blob in named.items() if SESSION_NAME.fullmatch(name)}
