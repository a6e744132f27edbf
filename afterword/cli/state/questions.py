"""The `state question` commands."""

from typing import Annotated

import typer

from afterword.api import state
from afterword.cli import output
from afterword.cli.groups import group
from afterword.cli.output import Json
from afterword.cli.state.common import show_written, where

app = group()


@app.command()
def add(
    context: typer.Context,
    text: Annotated[str, typer.Argument(metavar="QUESTION", help="What needs an answer.")],
    blocks: Annotated[
        list[str] | None, typer.Option(metavar="TASK", help="A task that must wait. Repeatable.")
    ] = None,
    priority: Annotated[str, typer.Option(metavar="TEXT", help="Such as High.")] = "",
    as_json: Json = False,
) -> None:
    """Record an open question."""
    written = state.add_question(text, blocks=blocks or [], priority=priority, **where(context))
    show_written(written, as_json, "ADDED: Question")


@app.command("list")
def list_open(context: typer.Context, as_json: Json = False) -> None:
    """List the open questions, numbered."""
    found = state.open_questions(**where(context))
    lines = [
        f"{number}. {each.text}" + (f" (blocks {', '.join(each.blocks)})" if each.blocks else "")
        for number, each in enumerate(found, 1)
    ]
    output.show({"questions": found}, as_json, lambda _: lines or ["No open questions"])


@app.command()
def answer(
    context: typer.Context,
    question: Annotated[
        str, typer.Argument(metavar="QUESTION", help="Its number, or words from it.")
    ],
    text: Annotated[str, typer.Argument(metavar="ANSWER", help="What was decided.")],
    as_json: Json = False,
) -> None:
    """Close a question, record its answer as a decision, and unblock its tasks."""
    written = state.answer_question(question, text, **where(context))
    show_written(written, as_json, "ANSWERED: Question")
