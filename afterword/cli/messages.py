"""The `messages` commands."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

import afterword
from afterword.cli import output
from afterword.cli.arguments import read_text
from afterword.cli.groups import group
from afterword.cli.output import Json
from afterword.cli.state.common import where
from afterword.cli.team.options import keep_memory_root, pairs, text_option

if TYPE_CHECKING:
    from afterword.api.messages import Inbox

app = group(callback=keep_memory_root)

Agent = Annotated[str, typer.Argument(metavar="AGENT", help="A session's name.")]
Id = Annotated[str, typer.Argument(metavar="ID", help="The message's id.")]
Subject = Annotated[str, typer.Argument(metavar="SUBJECT", help="One line.")]
Text = Annotated[str, typer.Argument(metavar="TEXT", help="The message; - is stdin.")]
Priority = Annotated[str, text_option("high, urgent, or by default normal.", "WORD")]
Type = Annotated[
    str | None,
    typer.Option(
        "--type",
        metavar="WORD",
        help="request, announcement, alert, status-update or role-assignment.",
    ),
]
Extras = Annotated[
    list[str] | None,
    text_option("One more field, as text; NAME:=VALUE takes JSON. Repeatable.", "NAME=VALUE"),
]


@app.command()
def send(
    context: typer.Context,
    to: Agent,
    subject: Subject,
    text: Text,
    priority: Priority = "normal",
    kind: Type = None,
    extra: Extras = None,
    as_json: Json = False,
) -> None:
    """Send a message, by default a request."""
    _show_sent(_send(context, to, subject, text, priority, kind, extra), as_json)


@app.command()
def broadcast(
    context: typer.Context,
    subject: Subject,
    text: Text,
    priority: Priority = "normal",
    kind: Type = None,
    extra: Extras = None,
    as_json: Json = False,
) -> None:
    """Send to every active session, by default an announcement."""
    _show_sent(_send(context, None, subject, text, priority, kind, extra), as_json)


@app.command()
def retry(
    context: typer.Context,
    action: Annotated[str, typer.Argument(metavar="ID", help="Its pending action or failure.")],
    as_json: Json = False,
) -> None:
    """Send a message that was kept after a failure."""
    _show_sent(afterword.messages.retry(action, **where(context)), as_json)


@app.command()
def inbox(
    context: typer.Context,
    agent: Agent,
    unread: Annotated[bool, typer.Option("--unread", help="Only the unread ones.")] = False,
    since: Annotated[str | None, text_option("Only the last stretch, such as 1h.", "SPAN")] = None,
    sender: Annotated[
        str | None, typer.Option("--from", metavar="AGENT", help="Only this sender's.")
    ] = None,
    priority: Annotated[str | None, text_option("Only those of this priority.", "WORD")] = None,
    as_json: Json = False,
) -> None:
    """List an agent's messages, and log the new ones."""
    found = afterword.messages.inbox(
        agent, unread=unread, since=since, sender=sender, priority=priority, **where(context)
    )
    output.show(found, as_json, _inbox_lines)


@app.command()
def count(context: typer.Context, agent: Agent, as_json: Json = False) -> None:
    """Count an agent's unread messages."""
    number = afterword.messages.unread_count(agent, project=context.obj)
    output.show({"count": number}, as_json, lambda _: [str(number)])


@app.command()
def get(context: typer.Context, message_id: Id, as_json: Json = False) -> None:
    """Show one message, and whether it was delivered."""
    output.show(afterword.messages.get(message_id, **where(context)), as_json, _inbox_lines)


@app.command("mark-read")
def mark_read(context: typer.Context, message_id: Id, as_json: Json = False) -> None:
    """Mark a message as read."""
    afterword.messages.mark_read(message_id, project=context.obj)
    output.show({"id": message_id}, as_json, lambda _: [f"Marked {message_id} as read."])


@app.command()
def delete(context: typer.Context, message_id: Id, as_json: Json = False) -> None:
    """Delete a message from the service, for good."""
    afterword.messages.delete(message_id, project=context.obj)
    output.show({"id": message_id}, as_json, lambda _: [f"Deleted {message_id}."])


@app.command()
def overdue(context: typer.Context, as_json: Json = False) -> None:
    """List sent messages whose reply is late; exit 1 if any."""
    found = afterword.messages.overdue(**where(context))
    lines = [
        f"{each.id} to {each.to}, {output.span_from_now(each.due)} overdue: {each.subject}"
        for each in found
    ]
    output.show({"overdue": found}, as_json, lambda _: lines or ["No reply is overdue."])
    raise typer.Exit(1 if found else 0)


@app.command()
def sessions(
    context: typer.Context,
    name: Annotated[str | None, typer.Argument(metavar="[AGENT]", help="Only this one.")] = None,
    as_json: Json = False,
) -> None:
    """List the sessions that the service knows."""
    found = afterword.messages.sessions(name, project=context.obj)
    lines = [
        f"{' '.join(each.name.split())}: {each.status}"
        + (f", seen {output.span_from_now(each.last_seen)} ago" if each.last_seen else "")
        for each in found
    ]
    output.show({"sessions": found}, as_json, lambda _: lines or ["No sessions."])


@app.command()
def register(
    context: typer.Context, name: Agent, metadata: Extras = None, as_json: Json = False
) -> None:
    """Register a session."""
    afterword.messages.register(name, _fields(metadata), project=context.obj)
    output.show({"name": name}, as_json, lambda _: [f"Registered {name}."])


@app.command()
def unregister(context: typer.Context, name: Agent, as_json: Json = False) -> None:
    """Remove a session from the service."""
    afterword.messages.unregister(name, project=context.obj)
    output.show({"name": name}, as_json, lambda _: [f"Unregistered {name}."])


@app.command()
def health(context: typer.Context, as_json: Json = False) -> None:
    """Check the service; exit 1 unless it is healthy."""
    output.show(afterword.messages.health(project=context.obj), as_json, _value_lines)


@app.command()
def stats(context: typer.Context, as_json: Json = False) -> None:
    """Show the service's counts and uptime."""
    output.show(afterword.messages.stats(project=context.obj), as_json, _value_lines)


def _send(
    context: typer.Context,
    to: str | None,
    subject: str,
    text: str,
    priority: str,
    kind: str | None,
    extra: list[str] | None,
) -> str:
    return afterword.messages.send(
        to,
        subject,
        read_text(text) if text == "-" else text,
        priority=priority,
        type=kind,
        extras=_fields(extra),
        **where(context),
    )


def _fields(given: list[str] | None) -> dict[str, Any]:
    try:
        return {
            name.removesuffix(":"): json.loads(value) if name.endswith(":") else value
            for name, value in pairs(given).items()
        }
    except (ValueError, RecursionError) as error:
        raise afterword.InputError(f"A value after := is not JSON ({error}). Use =.") from None


def _show_sent(message_id: str, as_json: bool) -> None:
    output.show({"id": message_id}, as_json, lambda _: [f"Sent {message_id}".strip() + "."])


def _value_lines(values: dict[str, Any]) -> Iterator[str]:
    for name, value in values.items():
        inner = isinstance(value, dict) and ", ".join(f"{n} {v}" for n, v in value.items())
        yield f"{name}: {inner or value}"


def _inbox_lines(found: "Inbox") -> Iterator[str]:
    """Every line that a sender wrote is quoted, so that none can pass for ours."""
    yield output.dim(found.notice) if found.messages else "No messages."
    new = set(found.new)
    for message in found.messages:
        delivery = {True: "delivered", False: "not delivered", None: ""}[message.delivered]
        marks = [message.priority, message.status, delivery, "new" * (message.id in new)]
        title = f"{message.id} from {message.sender or 'nobody'} [{', '.join(filter(None, marks))}]"
        fields = {name: value for name, value in message.content.items() if name != "message"}
        said = [message.subject, *_value_lines(fields), str(message.content.get("message", ""))]
        yield from ("", output.bold(" ".join(title.split())))
        yield from (f"> {line}" for line in "\n".join(said).splitlines())
