"""The `state compaction` commands."""

from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import typer

from afterword.api import state
from afterword.cli import output
from afterword.cli.groups import group
from afterword.cli.output import Json
from afterword.cli.state.common import summary_lines, validation_lines, where

if TYPE_CHECKING:
    from afterword.api.state.keeping import Verified
    from afterword.pipeline.stores.state.compaction import Checklist

app = group()


@app.command()
def prepare(
    context: typer.Context,
    critical: Annotated[
        bool, typer.Option("--critical", help="Work is under way that must not be interrupted.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Back up, validate, and decide GO or NO-GO (exit 1).

    Run it above 70% context use, and before long work.
    """
    checklist = state.prepare_compaction(critical=critical, **where(context))
    output.show(checklist, as_json, _checklist_lines)
    raise typer.Exit(0 if checklist.decision == "GO" else 1)


def _checklist_lines(checklist: "Checklist") -> Iterator[str]:
    for phase, checks in groupby(checklist.checks, lambda check: check.phase):
        yield f"## {phase}"
        yield from (f"- [{'x' if check.passed else ' '}] {check.text}" for check in checks)
        yield ""
    yield from (f"WARNING: {warning}" for warning in checklist.warnings)
    yield from (checklist.decision, *(f"  - {reason}" for reason in checklist.reasons))


@app.command()
def verify(
    context: typer.Context,
    backup: Annotated[str, typer.Option(metavar="NAME", help="Default: the latest.")] = "",
    as_json: Json = False,
) -> None:
    """Reload the state and check it against the backup. Anything missing is exit 1.

    Run it after a compaction, and to close a session.
    """
    verified = state.verify_compaction(backup, **where(context))
    output.show(verified, as_json, _verified_lines)
    raise typer.Exit(0 if verified.validation.valid and not verified.missing else 1)


def _verified_lines(verified: "Verified") -> Iterator[str]:
    yield from (*summary_lines(verified.summary), "", *validation_lines(verified.validation))
    if verified.missing:
        yield f"ERROR: Missing since the backup {verified.backup}:"
        yield from (f"  - {each}" for each in verified.missing)
        yield "Record them again, or run `afterword state backup rollback`."
    else:
        yield f"OK: Nothing is missing since the backup {verified.backup}"
