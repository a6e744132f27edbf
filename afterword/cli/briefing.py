"""The commands `brief` and `hook`."""

from typing import Annotated

import typer

import afterword
from afterword.cli import output
from afterword.cli.output import Json


def brief(
    context: typer.Context,
    tokens: Annotated[
        int | None, typer.Option(metavar="N", help="The budget. Default: `brief_tokens`.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show what an agent is told at the start of a session."""
    known = afterword.brief(tokens=tokens, project=context.obj)
    output.show(known, as_json, lambda _: [known.text or "Nothing is known of this project yet."])
    for command in known.accept:
        output.warn(f"A correction waits for the user, who can accept it with: {command}")


def hook(
    context: typer.Context,
    agent: Annotated[
        str, typer.Argument(metavar="[AGENT]", help="Lets `doctor` see that its hooks fire.")
    ] = "",
    recall: Annotated[
        bool, typer.Option("--recall", help="Answer a prompt event with what recall finds.")
    ] = False,
) -> None:
    """Take one agent's event from stdin. Always exits 0."""
    from afterword.hook import RECALL_FLAG, main

    main([agent, RECALL_FLAG] if recall else [agent], str(context.obj or ""))
