"""The `team` commands for the state file, the roster and the log of events."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

import afterword
from afterword.cli import output
from afterword.cli.arguments import read_text
from afterword.cli.groups import group, with_lazy
from afterword.cli.output import Json
from afterword.cli.state.common import where
from afterword.cli.team.options import keep_memory_root, pairs, text_option, time_of

if TYPE_CHECKING:
    from afterword.pipeline.stores.team.contents import Contents
    from afterword.pipeline.stores.team.events import Event
    from afterword.pipeline.stores.team.roster import Member

_GROUPS = {
    "alert": ("team.alerts", "Raise alerts, and see them through."),
    "failure": ("team.failures", "Log failures, and recover them."),
    "performance": ("team.performance", "Record how tasks went, and compute the rates."),
}

app = group(cls=with_lazy(_GROUPS), callback=keep_memory_root)

Name = Annotated[str, typer.Argument(metavar="NAME", help="The agent's session name.")]
File = Annotated[str, typer.Argument(metavar="state|roster", help="Which file.")]
Capabilities = Annotated[str | None, text_option("What the agent can do.")]
Notes = Annotated[str | None, text_option("Notes on the agent.")]


@app.command()
def show(context: typer.Context, file: File = "state", as_json: Json = False) -> None:
    """Show every field and row of the state file or the roster."""
    output.show(afterword.team.read(file, **where(context)), as_json, _content_lines)


@app.command("set")
def set_values(
    context: typer.Context,
    file: File,
    section: Annotated[str, typer.Argument(metavar="SECTION", help="Such as 'Current Focus'.")],
    values: Annotated[
        list[str], typer.Argument(metavar="NAME=VALUE...", help="Fields, or one row's cells.")
    ],
    as_json: Json = False,
) -> None:
    """Set a section's fields, or add or change a row."""
    done = afterword.team.set_values(file, section, pairs(values), **where(context))
    output.show(done, as_json, lambda _: (f"{name}: {value}" for name, value in done.items()))


@app.command()
def note(
    context: typer.Context,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The note.")],
    as_json: Json = False,
) -> None:
    """Add a note to the state file."""
    path = afterword.team.add_note(text, **where(context))
    output.show({"path": path}, as_json, lambda _: [f"Noted in {output.short_path(path)}."])


@app.command()
def roster(context: typer.Context, as_json: Json = False) -> None:
    """List the members, active and inactive."""
    found = afterword.team.members(**where(context))
    lines = [line for member in found for line in _member_lines(member)]
    output.show({"members": found}, as_json, lambda _: lines or ["Nobody has joined yet."])


@app.command()
def join(
    context: typer.Context,
    name: Name,
    role: Annotated[str, text_option("The agent's role.")],
    capabilities: Capabilities = None,
    notes: Notes = None,
    as_json: Json = False,
) -> None:
    """Add an agent to the team, or bring one back."""
    done = afterword.team.join(name, role, capabilities=capabilities, notes=notes, **where(context))
    output.show(done, as_json, _member_lines)


@app.command()
def update(
    context: typer.Context,
    name: Name,
    role: Annotated[str | None, text_option("A new role.")] = None,
    status: Annotated[str | None, text_option("active, idle, busy or offline.", "WORD")] = None,
    task: Annotated[str | None, text_option("The current task.")] = None,
    performance: Annotated[str | None, text_option("A short rating.")] = None,
    capabilities: Capabilities = None,
    notes: Notes = None,
    as_json: Json = False,
) -> None:
    """Change a member's role, status or other details."""
    done = afterword.team.update(
        name,
        role=role,
        status=status,
        task=task,
        performance=performance,
        capabilities=capabilities,
        notes=notes,
        **where(context),
    )
    output.show(done, as_json, _member_lines)


@app.command()
def leave(
    context: typer.Context,
    name: Name,
    reason: Annotated[str, text_option("Why the agent leaves.")],
    as_json: Json = False,
) -> None:
    """Move a member to the inactive table."""
    output.show(afterword.team.leave(name, reason, **where(context)), as_json, _member_lines)


@app.command()
def refresh(
    context: typer.Context,
    known_only: Annotated[
        bool, typer.Option("--known-only", help="Add no session that the roster lacks.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Update the roster from AI Maestro's sessions."""
    done = afterword.team.refresh(add_new=not known_only, **where(context))
    active = output.counted(sum(member.is_active for member in done.members), "active member")
    output.show(done, as_json, lambda _: [*done.changes, f"{active}."])


@app.command()
def log(
    context: typer.Context,
    kind: Annotated[str, typer.Argument(metavar="TYPE", help="Such as decision or escalation.")],
    action: Annotated[str, typer.Argument(metavar="ACTION", help="What was done.")],
    involved: Annotated[str, text_option("Who took part.")] = "",
    outcome: Annotated[str, text_option("What came of it.")] = "",
    notes: Annotated[str, text_option("Anything else.")] = "",
    as_json: Json = False,
) -> None:
    """Append an event to the coordination log."""
    done = afterword.team.log_event(
        kind, action, involved=involved, outcome=outcome, notes=notes, **where(context)
    )
    output.show(done, as_json, lambda _: [_event_line(done)])


@app.command()
def events(
    context: typer.Context,
    kind: Annotated[
        str | None, typer.Option("--type", metavar="TYPE", help="Only events of this type.")
    ] = None,
    since: Annotated[str | None, text_option("From this day or time.", "TIME")] = None,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="The latest N. Default: 20.")] = 20,
    as_json: Json = False,
) -> None:
    """List the latest events, oldest first."""
    found = afterword.team.events(type=kind, since=time_of(since), limit=limit, **where(context))
    output.show({"events": found}, as_json, lambda _: [*map(_event_line, found)] or ["No events."])


@app.command()
def keep(
    context: typer.Context,
    kind: Annotated[str, typer.Argument(metavar="KIND", help="onboarding, handoff or report.")],
    name: Annotated[str, typer.Argument(metavar="NAME", help="The agent, project or subject.")],
    source: Annotated[str, typer.Argument(metavar="FILE", help="Markdown; - is stdin.")],
    as_json: Json = False,
) -> None:
    """Keep an onboarding, handoff or report document."""
    path = afterword.team.keep_document(kind, name, read_text(source), **where(context))
    output.show({"path": path}, as_json, lambda _: [f"Kept as {output.short_path(path)}."])


@app.command()
def validate(context: typer.Context, as_json: Json = False) -> None:
    """Check the files' sections, columns, times and totals."""
    found = afterword.team.validate(**where(context))
    fine = f"OK: {output.counted(len(found.checked), 'team file')} checked."
    output.show(found, as_json, lambda _: found.issues or [fine])
    raise typer.Exit(1 if found.issues else 0)


def _content_lines(contents: "Contents") -> Iterator[str]:
    yield output.dim(output.short_path(contents.path))
    yield from (f"{name.title()}: {value}" for name, value in contents.fields.items())
    for title, section in contents.sections.items():
        yield from ("", output.bold(f"## {title}"), *section.text.splitlines())


def _member_lines(member: "Member") -> list[str]:
    seen = member.last_seen and f"last seen {member.last_seen}"
    facts = filter(None, [member.status, member.task, member.reason, seen])
    return [f"{output.bold(member.name)} ({member.role or 'no role'}): {', '.join(facts)}"]


def _event_line(event: "Event") -> str:
    who = f" [{event.involved}]" if event.involved else ""
    outcome = f" -> {event.outcome}" if event.outcome else ""
    return f"{event.time:%Y-%m-%dT%H:%M:%SZ} {event.type}{who}: {event.action}{outcome}"
