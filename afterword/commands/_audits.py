"""What the commands on audits share."""

from collections.abc import Iterator

from afterword.config.errors import AfterwordError
from afterword.pipeline.jobs.audit_runs import SavedRun, skill_name
from afterword.pipeline.stores.findings.sessions import Run
from afterword.pipeline.stores.findings.store import open_store
from afterword.pipeline.workspace import Workspace
from afterword.terminal import warning


def stored_runs(workspace: Workspace) -> list[Run]:
    if runs := open_store(workspace.project.root).runs():
        return runs
    raise AfterwordError(
        "There is no history yet. Run an audit, and keep it with `afterword findings save`."
    )


def of_skill(runs: list[Run], skill: str | None) -> list[Run]:
    if found := [run for run in runs if not skill or run.skill == skill_name(skill)]:
        return found
    raise AfterwordError(
        f"There is no history of {skill}. Run that audit, or choose from "
        f"{', '.join(sorted({r.skill for r in runs}))}."
    )


def saved_lines(saved: SavedRun) -> Iterator[str]:
    yield from (*map(warning, saved.warnings), *saved.confirmation)
    if saved.offered:
        yield warning(
            f"{len(saved.offered)} lasting finding(s) wait as memories in `afterword review`."
        )
    if names := ", ".join(path.name for path in saved.prune_candidates):
        yield warning(f"`afterword findings prune` would remove {names}")
