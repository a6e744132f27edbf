"""The command `ui`."""

import sys
from contextlib import suppress
from typing import Annotated

import typer

from afterword.cli import output
from afterword.cli.groups import group
from afterword.cli.output import Json

app = group()


@app.command()
def ui(
    context: typer.Context,
    port: Annotated[
        int,
        typer.Option(
            metavar="N", help="Listen on this port. Default: a free one.", show_default=False
        ),
    ] = 0,
    no_open: Annotated[
        bool, typer.Option("--no-open", help="Only print the address; open no browser.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Open the local page: review, search, findings and activity."""
    from afterword.ui import serve

    def announce(url: str) -> None:
        output.show({"url": url}, as_json, lambda _: [url])
        print("The address works until you stop the page with Ctrl-C.", file=sys.stderr)

    with suppress(KeyboardInterrupt):
        serve(announce, port=port, open_browser=not no_open, project=context.obj)
