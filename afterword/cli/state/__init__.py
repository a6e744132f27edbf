"""The `state` commands."""

from pathlib import Path
from typing import Annotated

import typer

from afterword.cli.groups import group, with_lazy
from afterword.cli.state import checking, recording

_GROUPS = {
    "task": ("state.tasks", "Tasks, their dependencies and the critical path."),
    "question": ("state.questions", "Open questions and their answers."),
    "backup": ("state.backups", "Make and list backups, and roll back to one."),
    "compaction": ("state.compaction", "Checks before and after a context is compacted."),
    "archive": ("state.archive", "Move old entries to the archive, and back."),
    "config": ("drift", "Snapshot the configuration, and detect drift."),
}

app = group(cls=with_lazy(_GROUPS))

for _command in (
    *(checking.init, checking.recover, recording.set_focus, recording.add_decision),
    *(recording.add_note, recording.add_milestone, recording.add_progress),
    *(recording.log_error, recording.get_errors, recording.clear_errors),
    *(recording.add_pattern, recording.search_patterns, recording.reindex),
    *(checking.validate, checking.health, checking.align, checking.compact),
    *(checking.repair, checking.start_fresh),
):
    app.command()(_command)


@app.callback()
def _options(
    context: typer.Context,
    memory_root: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The state's folder. Default: design/memory."),
    ] = None,
) -> None:
    """The focus, tasks and patterns that outlive a context window."""
    context.meta["memory_root"] = memory_root
