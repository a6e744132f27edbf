"""The commands that start a session, check the files and repair them."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import afterword
from afterword.api import state
from afterword.cli import output
from afterword.cli.arguments import read_text
from afterword.cli.output import Json
from afterword.cli.state.common import script_errors, summary_lines, validation_lines, where

if TYPE_CHECKING:
    from afterword.api.state.checking import Repair
    from afterword.pipeline.stores.state.health import Health

_LOST_LINES_SHOWN = 20


def init(
    context: typer.Context,
    session: Annotated[str, typer.Option(metavar="ID", help="A session id to record.")] = "",
    name: Annotated[
        str,
        typer.Option("--project-name", "--project", metavar="NAME", help="A name to record."),
    ] = "",
    as_json: Json = False,
) -> None:
    """Create whichever files are missing, and load the state."""
    with script_errors(as_json):
        done = state.init(session=session, project_name=name, **where(context))
    root = where(context)["memory_root"] or Path(output.short_path(done.root)).expanduser()
    output.show(done, as_json, lambda _: (f"CREATED: {root / p.name}" for p in done.created))
    if not as_json:  # On stderr, because scripts take every line of stdout for a new file.
        summary = done.summary
        lines = [
            *(f"LOADED: {root / path.name}" for path in done.loaded),
            f"Focus: {summary.focus.text if summary.focus else 'none'}",
            f"{output.counted(len(summary.active), 'active task')}, "
            f"{output.counted(summary.patterns, 'pattern')}",
            *(f"ISSUE: {issue}" for issues in summary.checks.values() for issue in issues),
        ]
        output.print_lines(lines, to_stderr=True)


def recover(
    context: typer.Context,
    carry_on: Annotated[
        bool, typer.Option("--continue", help="Note that this session continues the last.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Show where the last session stopped."""
    output.show(state.recover(carry_on=carry_on, **where(context)), as_json, summary_lines)
    if carry_on or as_json:
        return
    if not sys.stdin.isatty():
        output.warn("Next: `state recover --continue`, `state validate` or `state start-fresh`.")
        return
    choice = output.ask("[c]ontinue, [r]eview or start [f]resh?")[:1].lower()
    if choice == "c":
        state.recover(carry_on=True, **where(context))
    elif choice == "r":
        validate(context)
    elif choice == "f":
        start_fresh(context)


def validate(context: typer.Context, as_json: Json = False) -> None:
    """Check the files, the tasks and the latest backup. Errors are exit 1."""
    validation = state.validate(**where(context))
    output.show(validation, as_json, validation_lines)
    raise typer.Exit(0 if validation.valid else 1)


def health(context: typer.Context, as_json: Json = False) -> None:
    """Show each file's size, and whether to compact or archive."""
    output.show(state.health(**where(context)), as_json, _health_lines)


def _health_lines(report: "Health") -> Iterator[str]:
    yield from ("Memory Health Report", "=" * 40)
    for file in report.files.values():
        status = f"OK ({file.size_kb:.1f} KB, {file.entries} entries)" if file.exists else "MISSING"
        yield f"{file.path.name:<16}: {status}"
    if report.needs_compact:
        yield "WARNING: Compact recommended"
    if report.issues:
        yield from ("Issues:", *(f"  - {issue}" for issue in report.issues))
    if report.archival_advice:
        output.warn(
            f"`afterword state archive run` is advised: {'; '.join(report.archival_advice)}."
        )


def align(
    context: typer.Context,
    apply: Annotated[bool, typer.Option("--apply", help="Make the corrections.")] = False,
    as_json: Json = False,
) -> None:
    """Check that the focus fits the tasks and files. Drift is exit 1."""
    found = state.align(apply=apply, **where(context))
    opening = "CORRECTED" if apply else "DRIFT"
    lines = [f"{opening}: {each.problem} (correction: {each.correction})" for each in found.drift]
    output.show(found, as_json, lambda _: lines or ["OK: The focus fits the tasks and files"])
    raise typer.Exit(1 if found.drift and not apply else 0)


def compact(
    context: typer.Context,
    keep_entries: Annotated[
        int,
        typer.Option(
            "--keep-entries", "-k", metavar="N", help="Keep N/10 days, at least 7. Default: 100."
        ),
    ] = 100,
    no_backup: Annotated[bool, typer.Option("--no-backup", help="Make no backup first.")] = False,
    as_json: Json = False,
) -> None:
    """Archive old days, and all errors but the newest ten."""
    with script_errors(as_json):
        done = state.compact(keep_entries=keep_entries, backup=not no_backup, **where(context))
    counts = {"active_context": done.active_context, "progress": done.progress}
    lines = [f"  {n}: {c.before} -> {c.after} ({c.archived} archived)" for n, c in counts.items()]
    output.show(done, as_json, lambda _: ["Compact results:", *lines])


def repair(
    context: typer.Context,
    refill: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Lost context that you pieced together; - is stdin."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Repair damaged files, each copied aside first."""
    done = state.repair(refill=read_text(refill) if refill else "", **where(context))
    output.show(done, as_json, _repair_lines)
    raise typer.Exit(0 if done.validation.valid else 1)


def _repair_lines(done: "Repair") -> Iterator[str]:
    for each in done.repaired:
        yield f"REPAIRED: {output.short_path(each.path)} {each.cause} ({each.harm}); {each.action}"
        if each.set_aside:
            yield f"  The damaged file is kept as {output.short_path(each.set_aside)}"
        yield from (f"  Lost: {text}" for text in each.lost[:_LOST_LINES_SHOWN])
        if more := each.lost[_LOST_LINES_SHOWN:]:
            yield f"  Lost: {output.counted(len(more), 'more line')}"
    if not done.repaired:
        yield "No file is damaged"
    yield from validation_lines(done.validation)


def start_fresh(
    context: typer.Context,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    as_json: Json = False,
) -> None:
    """Move the whole state aside, and begin a new one."""
    if not yes and not output.confirm("Move the working state aside and start afresh?"):
        raise afterword.AfterwordError("Nothing was changed. Confirm it, or give --yes.")
    done = state.start_fresh(**where(context))
    output.show(
        done, as_json, lambda _: [f"MOVED: The old state -> {output.short_path(done.path)}"]
    )
