"""The start and the end of a session, and the soundness of the four files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from afterword.commands._opening import opened
from afterword.commands._recap import recap_lines
from afterword.commands.user._shared import Repo
from afterword.commands.user.issues import read_issue
from afterword.config.errors import AfterwordError
from afterword.declaring import Folder, Help, command
from afterword.phrases import short_path
from afterword.pipeline.stores.opened import Opened
from afterword.pipeline.stores.user import folder, recording, restoring, salvage
from afterword.pipeline.stores.user.handoff import Handoff
from afterword.pipeline.stores.user.issue_block import Value
from afterword.terminal import warning


@command("user restore", restoring.as_markdown)
def restore(
    *,
    issue: Annotated[int | None, Help("Put this GitHub issue's context first.")] = None,
    repo: Repo = "",
    project: Folder = None,
) -> restoring.Restored:
    """Show what a session should know about the user.

    It writes to the project only to replace a file that is lost or damaged. Where no handoff says
    how to go on, it gives the recap.
    """
    from_issue = read_issue(issue, repo=repo, project=project) if issue is not None else []
    restored = _restored(project, from_issue)
    if restored.steps:
        return restored
    from afterword.commands.history import recap

    stands = recap(project=project)
    return replace(restored, recap=list(recap_lines(stands))) if stands.is_known else restored


def _restored(project: Folder, from_issue: Sequence[Value]) -> restoring.Restored:
    with opened("user", project) as store:
        if not salvage.needs_repair(store, folder.paths(store)):
            return restoring.restore(store, from_issue)
    with opened("user", project, "repaired the user context") as store:
        folder.prepare(store)
        return restoring.restore(store, from_issue)


@command("user handoff", "Wrote the handoff of {0.session_id}.")
def write_handoff(
    *,
    new_session: Annotated[bool, Help("Take the next session id.")] = False,
    current_project: Annotated[str | None, Help("What is being worked on.", "NAME")] = None,
    active_issue: Annotated[str | None, Help("The active issue.", "--issue")] = None,
    role_handoff: Annotated[str | None, Help("What another role is doing.")] = None,
    last_interaction: Annotated[
        str | None, Help("What the user last did.", "--interaction")
    ] = None,
    engagement: Annotated[str | None, Help("How engaged they are.")] = None,
    resume: Annotated[Sequence[str], Help("A step for resuming.", "STEP")] = (),
    project: Folder = None,
) -> Handoff:
    """Write the handoff, keeping whatever is not given, and read it back."""
    supplied = {
        "Current Project": current_project,
        "Active Issue": active_issue,
        "Active Role Handoff": role_handoff,
        "Last Interaction": last_interaction,
        "Engagement Level": engagement,
    }
    with opened("user", project, "wrote the handoff") as store:
        written = recording.write_handoff(store, supplied, resume, new_session)
    if problems := validate(project=project):
        raise AfterwordError(f"The handoff was written, but a check failed. {' '.join(problems)}")
    return written


def _problem_lines(problems: list[str]) -> list[str]:
    advice = warning("`afterword user repair` mends what it can, and deletes nothing.")
    return [*problems, advice] if problems else ["The user context is sound."]


def _verdict(problems: list[str]) -> object:
    return {"valid": not problems, "problems": problems}


@command("user validate", _problem_lines, json=_verdict, fails=lambda problems: problems)
def validate(*, project: Folder = None) -> list[str]:
    """Check the four files. Exit 1 on a problem."""
    with opened("user", project) as store:
        return folder.problems(store)


def _written_lines(paths: list[Path]) -> list[str]:
    return [f"Wrote {short_path(path)}" for path in paths] or ["Nothing needed writing."]


@command("user init", _written_lines, json="written")
def init(*, project: Folder = None) -> list[Path]:
    """Create whichever of the four files are missing, as any first write does."""
    with opened("user", project, "created the user context") as store:
        folder.prepare(store)
        return _changed(store)


@command("user repair", _written_lines, json="written")
def repair(*, project: Folder = None) -> list[Path]:
    """Set damaged files aside, and mend the rest."""
    with opened("user", project, "repaired the user context") as store:
        folder.repair(store)
        return _changed(store)


def _changed(store: Opened) -> list[Path]:
    return sorted(edit.path for edit in store.files.edits() if edit.before != edit.after)
