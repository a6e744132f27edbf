"""The `records` commands."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import afterword
from afterword.cli import output
from afterword.cli.groups import group
from afterword.cli.output import Json

if TYPE_CHECKING:
    from afterword.api.records import Records
    from afterword.pipeline.stores.user.records.sessions import Session

app, projects, approvals, sessions = group(), group(), group(), group()
app.add_typer(projects, name="project", help="The registry of projects: add, status.")
app.add_typer(approvals, name="approval", help="The log of approvals: add, correct.")
app.add_typer(sessions, name="session", help="Agents' sessions: spawn, ping, check, shutdown.")

ProjectName = Annotated[str, typer.Argument(metavar="NAME", help="The project's name.")]
SessionName = Annotated[str, typer.Argument(metavar="NAME", help="The session, or its project.")]

_LONGEST_PERIOD = 10**8


@app.command()
def restore(
    context: typer.Context,
    last: Annotated[
        int, typer.Option(min=1, metavar="N", help="How many approvals and interactions to print.")
    ] = 10,
    as_json: Json = False,
) -> None:
    """Show sessions, projects, approvals and interactions."""
    found = afterword.records.restore(project=context.obj)
    output.show(found, as_json, lambda _: _restored_lines(found, last))


@app.command()
def interaction(
    context: typer.Context,
    request: Annotated[str, typer.Argument(metavar="REQUEST", help="The user's exact words.")],
    response: Annotated[str, typer.Option(metavar="TEXT", help="What they were told.")] = "",
    action: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="Something done. Repeatable.")
    ] = None,
    acknowledgment: Annotated[str, typer.Option(metavar="TEXT", help="What they said then.")] = "",
    follow_up: Annotated[str, typer.Option(metavar="TEXT", help="What is left to do.")] = "",
    as_json: Json = False,
) -> None:
    """Log one exchange with the user."""
    logged = afterword.records.add_interaction(
        request,
        response=response,
        actions=action or (),
        acknowledgment=acknowledgment,
        follow_up=follow_up,
        project=context.obj,
    )
    output.show(logged, as_json, lambda _: [f"Logged interaction {logged.id}."])


@projects.command("add")
def add_project(
    context: typer.Context,
    name: ProjectName,
    path: Annotated[Path, typer.Argument(metavar="PATH", help="Its folder.")],
    purpose: Annotated[str, typer.Option(metavar="TEXT", help="What it is for.")],
    requirement: Annotated[
        str, typer.Option(metavar="TEXT", help="What the user asked for, in their words.")
    ] = "",
    as_json: Json = False,
) -> None:
    """Register a project."""
    added = afterword.records.add_project(
        name, path, purpose=purpose, requirement=requirement, project=context.obj
    )
    output.show(added, as_json, lambda _: [f"Registered {added.name} at {added.path}"])


@projects.command()
def status(
    context: typer.Context,
    name: ProjectName,
    status: Annotated[str, typer.Argument(metavar="STATUS", help="active, paused or archived.")],
    as_json: Json = False,
) -> None:
    """Change a project's status."""
    changed = afterword.records.set_project_status(name, status, project=context.obj)
    output.show(changed, as_json, lambda _: [f"{changed.name} is {changed.status}."])


@approvals.command("add")
def add_approval(
    context: typer.Context,
    operation: Annotated[str, typer.Argument(metavar="OPERATION", help="What was asked for.")],
    decision: Annotated[str, typer.Argument(metavar="DECISION", help="approved or denied.")],
    by: Annotated[str, typer.Option(metavar="WHO", help="Who decided: user or eama.")],
    risk: Annotated[str, typer.Option(metavar="LEVEL", help="low, medium, high or critical.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why.")],
    quote: Annotated[
        str, typer.Option(metavar="TEXT", help="The user's exact words. Their approval needs them.")
    ] = "",
    request_id: Annotated[str, typer.Option(metavar="ID", help="The requester's own id.")] = "",
    requester: Annotated[str, typer.Option("--from", metavar="NAME", help="Who asked.")] = "",
    conditions: Annotated[str, typer.Option(metavar="TEXT", help="For an approval.")] = "",
    alternative: Annotated[str, typer.Option(metavar="TEXT", help="For a denial.")] = "",
    outcome: Annotated[str, typer.Option(metavar="TEXT", help="What came of it, if known.")] = "",
    as_json: Json = False,
) -> None:
    """Log an approval or a denial."""
    logged = afterword.records.add_approval(
        operation,
        decision,
        by=by,
        risk=risk,
        reason=reason,
        quote=quote,
        request_id=request_id,
        requester=requester,
        conditions=conditions,
        alternative=alternative,
        outcome=outcome,
        project=context.obj,
    )
    output.show(logged, as_json, lambda _: [f"Logged {logged.id}: {logged.decision.lower()}."])


@approvals.command()
def correct(
    context: typer.Context,
    id: Annotated[str, typer.Argument(metavar="ID", help="Such as APPROVAL-2026-05-04-001.")],
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The later outcome, or the fix.")],
    as_json: Json = False,
) -> None:
    """Add a correction under an entry."""
    corrected = afterword.records.correct_approval(id, text, project=context.obj)
    output.show(corrected, as_json, lambda _: [f"Added a correction to {corrected.id}."])


@sessions.command()
def spawn(
    context: typer.Context,
    name: ProjectName,
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="Its working directory.")],
    plugin: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A plugin it has. Repeatable.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Record that a project's session was started."""
    session = afterword.records.spawn_session(
        name, directory, plugins=plugin or (), project=context.obj
    )
    output.show(session, as_json, lambda _: [_session_line(session)])


@sessions.command()
def ping(
    context: typer.Context,
    name: SessionName,
    specialists: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Who works in it now.")
    ] = None,
    tasks: Annotated[str | None, typer.Option(metavar="TEXT", help="What they do.")] = None,
    as_json: Json = False,
) -> None:
    """Record that a session answered a health check."""
    session = afterword.records.ping_session(
        name, specialists=specialists, tasks=tasks, project=context.obj
    )
    output.show(session, as_json, lambda _: [_session_line(session)])


@sessions.command()
def check(
    context: typer.Context,
    timeout: Annotated[
        int,
        typer.Option(min=0, max=_LONGEST_PERIOD, metavar="MINUTES", help="Silence until stale."),
    ],
    grace: Annotated[
        int,
        typer.Option(min=0, max=_LONGEST_PERIOD, metavar="MINUTES", help="From then until dead."),
    ],
    as_json: Json = False,
) -> None:
    """Mark each session alive, stale or dead."""
    from datetime import timedelta

    found = afterword.records.check_sessions(
        timeout=timedelta(minutes=timeout), grace=timedelta(minutes=grace), project=context.obj
    )
    lines = [_session_line(session) for session in found] or ["No session is running."]
    output.show({"sessions": found}, as_json, lambda _: lines)


@sessions.command()
def shutdown(context: typer.Context, name: SessionName, as_json: Json = False) -> None:
    """Record that a session has ended."""
    session = afterword.records.shut_down_session(name, project=context.obj)
    output.show(session, as_json, lambda _: [_session_line(session)])


def _session_line(session: "Session") -> str:
    heard = f", last answered {session.last_ping:%Y-%m-%d %H:%M} UTC" if session.last_ping else ""
    return f"{session.name}: {'shut down' if session.shut_down else session.status}{heard}"


def _restored_lines(found: "Records", last: int) -> Iterator[str]:
    from afterword.pipeline.stores.user.restoring import listed

    approved = (
        f"{each.id}: {each.operation}; {each.decision} by {each.by}: {each.reason}"
        + "".join(f"; corrected: {correction.text}" for correction in each.corrections)
        for each in found.approvals[-last:]
    )
    asked = (
        f'{each.id}: "{each.request}"' + (f"; follow-up: {each.follow_up}" * bool(each.follow_up))
        for each in found.interactions[-last:]
    )
    lines = [
        *listed("Sessions", map(_session_line, found.sessions)),
        *listed(
            "Projects", (f"{p.name} ({p.status}, {p.path}): {p.purpose}" for p in found.projects)
        ),
        *listed("Approvals", approved),
        *listed("Interactions", asked),
    ]
    yield from ["## Records", *lines] if lines else ["Nothing is on record."]
