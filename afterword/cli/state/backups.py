"""The `state backup` commands."""

from typing import Annotated

import typer

from afterword.api import state
from afterword.cli import output
from afterword.cli.groups import group
from afterword.cli.output import Json
from afterword.cli.state.common import local, validation_lines, where

app = group()


@app.command()
def create(context: typer.Context, as_json: Json = False) -> None:
    """Copy the state to a new dated folder."""
    made = state.back_up(**where(context))
    line = f"BACKED UP: {output.counted(len(made.files), 'file')} -> {output.short_path(made.path)}"
    output.show(made, as_json, lambda _: [line])
    if made.is_spare:
        output.warn("A file in it is damaged. Run `afterword state repair`.")


@app.command("list")
def list_backups(context: typer.Context, as_json: Json = False) -> None:
    """List the backups, newest first."""
    found = state.list_backups(**where(context))
    lines = [f"{local(b.time)}  {b.name}  ({output.counted(len(b.files), 'file')})" for b in found]
    output.show({"backups": found}, as_json, lambda _: lines or ["No backups"])


@app.command()
def rollback(
    context: typer.Context,
    name: Annotated[
        str, typer.Argument(metavar="[NAME]", help="Default: the latest valid backup.")
    ] = "",
    as_json: Json = False,
) -> None:
    """Save the present state, then restore a backup."""
    done = state.roll_back(name, **where(context))
    lines = [f"RESTORED: {done.restored}", *([f"SAVED: {done.saved}"] if done.saved else [])]
    output.show(done, as_json, lambda _: [*lines, *validation_lines(done.validation)])
    raise typer.Exit(0 if done.validation.valid else 1)
