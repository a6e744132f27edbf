"""The `team failure` commands."""

from typing import TYPE_CHECKING, Annotated

import typer

import afterword
from afterword.cli import output
from afterword.cli.arguments import read_text
from afterword.cli.groups import group
from afterword.cli.output import Json
from afterword.cli.state.common import where
from afterword.cli.team.options import text_option

if TYPE_CHECKING:
    from afterword.pipeline.stores.team.failures import Failure

app = group()


@app.command()
def log(
    context: typer.Context,
    message: Annotated[str, typer.Argument(metavar="MESSAGE", help="What went wrong.")],
    category: Annotated[
        str, text_option("communication, coordination, resource, state or integration.", "WORD")
    ],
    severity: Annotated[str, text_option("critical, high, medium or low.", "WORD")],
    component: Annotated[str, text_option("Where it happened.")] = "",
    operation: Annotated[str, text_option("What was being done.")] = "",
    code: Annotated[str, text_option("The error's code.")] = "",
    background: Annotated[
        str, typer.Option("--context", metavar="TEXT", help="The circumstances.")
    ] = "",
    trace: Annotated[str | None, text_option("A file with the trace; - is stdin.", "FILE")] = None,
    as_json: Json = False,
) -> None:
    """Log a failure, and say what its severity calls for."""
    failure = afterword.team.log_failure(
        message,
        category=category,
        severity=severity,
        component=component,
        operation=operation,
        code=code,
        context=background,
        trace=read_text(trace) if trace else "",
        **where(context),
    )
    output.show(failure, as_json, lambda _: [_line(failure)])
    if failure.severity in ("critical", "high"):
        output.warn(f"{failure.action_taken}. Then `afterword team failure recover {failure.id}`.")


@app.command()
def recover(
    context: typer.Context,
    failure_id: Annotated[str, typer.Argument(metavar="ID", help="Such as ERR-001.")],
    action: Annotated[str, text_option("What put it right.")],
    as_json: Json = False,
) -> None:
    """Close a failure, with its alert or pending action."""
    failure = afterword.team.recover_failure(failure_id, action, **where(context))
    output.show(failure, as_json, lambda _: [_line(failure)])


@app.command("list")
def list_failures(
    context: typer.Context,
    everything: Annotated[bool, typer.Option("--all", help="The recovered ones too.")] = False,
    as_json: Json = False,
) -> None:
    """List the open failures."""
    found = afterword.team.failures(include_recovered=everything, **where(context))
    lines = [*map(_line, found)] or ["No open failures."]
    output.show({"failures": found}, as_json, lambda _: lines)


def _line(failure: "Failure") -> str:
    state = ", ".join(filter(None, [failure.result, failure.tracked_as]))
    return f"{failure.id} [{failure.severity}, {failure.category}] {failure.message} ({state})"
