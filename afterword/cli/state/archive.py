"""The `state archive` commands."""

from typing import TYPE_CHECKING, Annotated

import typer

from afterword.api import state
from afterword.cli import output
from afterword.cli.groups import group
from afterword.cli.output import Json
from afterword.cli.state.common import local, show_written, where

if TYPE_CHECKING:
    from afterword.api.state.keeping import ArchiveEntry

app = group()


@app.command()
def run(
    context: typer.Context,
    pattern: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Archive this one too. Repeatable.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would move.")] = False,
    as_json: Json = False,
) -> None:
    """Archive old tasks and decisions, answered questions, and what is superseded."""
    done = state.archive(patterns=pattern or [], dry_run=dry_run, **where(context))
    lines = [f"{'WOULD ARCHIVE' if dry_run else 'ARCHIVED'}: {_line(each)}" for each in done.moved]
    proposals = [f"PROPOSED for --pattern: {_line(each)}" for each in done.proposed]
    output.show(done, as_json, lambda _: [*(lines or ["Nothing is due"]), *proposals])


@app.command("list")
def list_archived(
    context: typer.Context,
    query: Annotated[
        str, typer.Argument(metavar="[TEXT]", help="Only entries that hold this.")
    ] = "",
    as_json: Json = False,
) -> None:
    """List or search the archived entries."""
    found = state.list_archived(query, **where(context))
    output.show({"entries": found}, as_json, lambda _: [*map(_line, found)] or ["No entries"])


@app.command()
def restore(
    context: typer.Context,
    entry: Annotated[
        str, typer.Argument(metavar="ENTRY", help="Its id, a task's id, or words from its title.")
    ],
    as_json: Json = False,
) -> None:
    """Move an entry back from the archive."""
    show_written(state.restore_archived(entry, **where(context)), as_json, "RESTORED: Entry")


def _line(entry: "ArchiveEntry") -> str:
    return f"{entry.id}  {local(entry.time)}  {entry.type}  {entry.title}"
