"""The commands that record the focus, decisions, errors, progress and patterns."""

from collections.abc import Iterator
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from afterword.api import state
from afterword.cli import output
from afterword.cli.output import Json
from afterword.cli.state.common import script_errors, show_written, where

if TYPE_CHECKING:
    from afterword.pipeline.stores.state.patterns import Pattern

Text = Annotated[str, typer.Option("--text", "-t", metavar="TEXT", help="What to record.")]
Category = Annotated[str, typer.Option("--category", "-c", metavar="NAME", help="Its category.")]
JsonList = Annotated[bool, typer.Option("--json", help="Print a JSON list.")]
Supersedes = Annotated[
    str, typer.Option(metavar="TEXT", help="Words from an earlier one that this replaces.")
]
_SHOWN_CHARACTERS = 200


class Impact(StrEnum):
    NON_BLOCKING = "NON-BLOCKING"
    BLOCKING = "BLOCKING"


def set_focus(
    context: typer.Context,
    text: Text,
    task: Annotated[
        str | None, typer.Option(metavar="ID", help="The task in hand. An empty one clears it.")
    ] = None,
    file: Annotated[str, typer.Option(metavar="PATH", help="The file, within the project.")] = "",
    line: Annotated[int | None, typer.Option(metavar="N", help="The line in that file.")] = None,
    as_json: Json = False,
) -> None:
    """Replace the current focus."""
    with script_errors(as_json):
        written = state.set_focus(text, task=task, file=file, line=line, **where(context))
    show_written(written, as_json, "UPDATED: Current Focus")
    for drift in state.align(**where(context)).drift if task or file else []:
        output.warn(drift.problem)


def add_decision(
    context: typer.Context,
    text: Text,
    category: Category = "Architecture",
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why it was taken.")] = "",
    alternative: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="What was turned down. Repeatable.")
    ] = None,
    supersedes: Supersedes = "",
    as_json: Json = False,
) -> None:
    """Record a decision."""
    with script_errors(as_json):
        written = state.add_decision(
            text,
            category=category,
            reason=reason,
            alternatives=alternative or [],
            supersedes=supersedes,
            **where(context),
        )
    show_written(written, as_json, "ADDED: Decision")


def add_note(context: typer.Context, text: Text, as_json: Json = False) -> None:
    """Record a note for the session."""
    show_written(state.add_note(text, **where(context)), as_json, "ADDED: Note")


def add_milestone(context: typer.Context, text: Text, as_json: Json = False) -> None:
    """Record a milestone as reached."""
    show_written(state.add_milestone(text, **where(context)), as_json, "ADDED: Milestone")
    output.warn("A milestone is a good time for `afterword state archive run`.")


def add_progress(
    context: typer.Context,
    text: Text,
    category: Category = "Progress",
    workflow: Annotated[
        str, typer.Option("--workflow", "-w", metavar="NAME", help="A tag for the line.")
    ] = "",
    as_json: Json = False,
) -> None:
    """Log a line of today's progress."""
    with script_errors(as_json):
        written = state.add_progress(text, category=category, workflow=workflow, **where(context))
    show_written(written, as_json, "ADDED: Progress entry")


def log_error(
    context: typer.Context,
    step: Annotated[str, typer.Option("--step", "-s", metavar="TEXT", help="What was being done.")],
    agent: Annotated[str, typer.Option("--agent", "-a", metavar="NAME", help="Who was doing it.")],
    error: Annotated[
        str, typer.Option("--error", "-e", metavar="TEXT", help="Cut at 500 characters.")
    ],
    impact: Annotated[
        Impact,
        typer.Option("--impact", "-i", case_sensitive=False, help="NON-BLOCKING or BLOCKING."),
    ] = Impact.NON_BLOCKING,
    circumstances: Annotated[
        str, typer.Option("--context", "-c", metavar="TEXT", help="The circumstances.")
    ] = "",
    as_json: Json = False,
) -> None:
    """Record an error met in the middle of work."""
    with script_errors(as_json):
        written = state.log_error(
            error,
            step=step,
            agent=agent,
            impact=impact.value,
            context=circumstances,
            **where(context),
        )
    show_written(written, as_json, f"LOGGED: Error ({impact.value})")


def get_errors(
    context: typer.Context,
    limit: Annotated[
        int, typer.Option("--limit", "-l", metavar="N", help="How many. Default: 5.")
    ] = 5,
    as_json: JsonList = False,
) -> None:
    """Show the newest errors."""
    found = state.get_errors(limit=limit, **where(context))
    lines = [f"[{each.timestamp}] {each.step}/{each.agent}: {each.error}" for each in found]
    output.show(found, as_json, lambda _: lines or ["No in-flight errors"])


def clear_errors(context: typer.Context, as_json: Json = False) -> None:
    """Move every error to the archive."""
    with script_errors(as_json):
        cleared = state.clear_errors(**where(context))
    has_section = cleared.errors is not None
    line = "CLEARED: All In-Flight Errors" if has_section else "No In-Flight Errors section found"
    output.show(cleared, as_json, lambda _: [line])


def add_pattern(
    context: typer.Context,
    name: Annotated[str, typer.Option("--name", "-n", metavar="NAME", help="What to call it.")],
    text: Text,
    category: Annotated[
        str,
        typer.Option(
            "--category",
            "-c",
            metavar="NAME",
            help="Problem-Solution, Workflow, Decision-Logic, Error-Recovery, Configuration, "
            "or one of your own.",
        ),
    ] = "General",
    supersedes: Supersedes = "",
    as_json: Json = False,
) -> None:
    """Record a pattern, an anti-pattern or a convention."""
    with script_errors(as_json):
        written = state.add_pattern(
            name, text, category=category, supersedes=supersedes, **where(context)
        )
    show_written(written, as_json, f"ADDED: Pattern '{name}'")


def search_patterns(
    context: typer.Context,
    query: Annotated[
        str, typer.Option("--query", "-q", metavar="TEXT", help="In any letter case.")
    ],
    as_json: JsonList = False,
) -> None:
    """Find the patterns whose name or text holds a phrase."""
    found = state.search_patterns(query, **where(context))
    if as_json:
        output.print_json([{"name": each.name, "content": each.content} for each in found])
    else:
        output.print_lines(_pattern_lines(found) if found else ["No patterns found"])


def _pattern_lines(found: "list[Pattern]") -> Iterator[str]:
    for number, pattern in enumerate(found):
        yield from [""] if number else []
        yield from (f"### {pattern.name}", f"{pattern.content[:_SHOWN_CHARACTERS]}...")


def reindex(context: typer.Context, as_json: Json = False) -> None:
    """Rebuild the pattern index from the patterns."""
    done = state.reindex(**where(context))
    lines = [*(f"LISTED: {n}" for n in done.added), *(f"UNLISTED: {n}" for n in done.removed)]
    output.show(done, as_json, lambda _: lines or ["OK: No index needs a change"])
