"""The commands for pending items and availability."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

import afterword
from afterword.cli import output
from afterword.cli.groups import group
from afterword.cli.output import Json

if TYPE_CHECKING:
    from afterword.pipeline.stores.user.pending import Item

app = group()

Issues = Annotated[
    list[str] | None, typer.Option("--issue", metavar="N", help="A related issue. Repeatable.")
]
ReRaise = Annotated[
    str, typer.Option(metavar="WHEN", help='When to raise it again, such as "before launch".')
]

_ACTIONS = {
    "deliver": "Tell the user now.",
    "batch": "Keep it for the next summary.",
    "queue": "It is queued until the user is back.",
}


@app.command()
def add(
    context: typer.Context,
    kind: Annotated[
        str, typer.Argument(metavar="KIND", help="question, deferred, review, approval or blocker.")
    ],
    text: Annotated[str, typer.Argument(metavar="TEXT", help="What waits.")],
    priority: Annotated[
        str, typer.Option(metavar="WORD", help="normal, urgent or critical.")
    ] = "normal",
    re_raise: ReRaise = "",
    issue: Issues = None,
    depends_on: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="An item that goes first. Repeatable.")
    ] = None,
    notify: Annotated[
        bool, typer.Option("--notify", help="The user wants to hear when it is resolved.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Add an item, and say whether to raise it now."""
    added = afterword.user.add_pending(
        kind,
        text,
        priority=priority,
        re_raise=re_raise,
        issues=issue or (),
        depends_on=depends_on or (),
        notify=notify,
        project=context.obj,
    )
    lines = f"Added [{added.item.id}] {added.item.summary}", _ACTIONS[added.delivery.action]
    output.show(added, as_json, lambda _: lines)


@app.command("list")
def list_items(
    context: typer.Context,
    stale_days: Annotated[
        int, typer.Option(metavar="N", help="Mark items older than this as stale.")
    ] = 14,
    as_json: Json = False,
) -> None:
    """List the items, marking the stale ones."""
    found = afterword.user.pending(stale_days=stale_days, project=context.obj)
    output.show({"items": found}, as_json, lambda _: _item_lines(found) or ["Nothing is pending."])


@app.command()
def resolve(
    context: typer.Context,
    id: Annotated[str, typer.Argument(metavar="ID", help="Such as P-004.")],
    outcome: Annotated[
        str, typer.Argument(metavar="OUTCOME", help="answered, decided or cancelled.")
    ],
    verdict: Annotated[
        str, typer.Option(metavar="WORD", help="If decided: approved or rejected.")
    ] = "",
    choice: Annotated[
        str, typer.Option(metavar="TEXT", help="If decided: on what. Default: the item.")
    ] = "",
    reason: Annotated[str, typer.Option(metavar="TEXT", help="The user's own words.")] = "",
    as_json: Json = False,
) -> None:
    """Take an item off the list. A decision enters the log."""
    done = afterword.user.resolve(
        id, outcome, verdict=verdict, choice=choice, reason=reason, project=context.obj
    )
    logged = [f"Recorded: {d.choice} {d.verdict.lower()}" for d in [done.decision] if d]
    lines = [*logged, *settled_lines([done.item], done.outcome, done.unblocked)]
    output.show(done, as_json, lambda _: lines)


def availability(
    context: typer.Context,
    state: Annotated[
        str | None,
        typer.Argument(
            metavar="[STATE]", help="active, monitoring, away, do-not-disturb or unknown."
        ),
    ] = None,
    interaction: Annotated[
        str, typer.Option(metavar="TEXT", help='What the user said, such as "off to lunch".')
    ] = "",
    as_json: Json = False,
) -> None:
    """Show or set whether the user can be interrupted."""
    if state is None and interaction:
        raise afterword.InputError("--interaction goes with a state. Give one.")
    result = (
        afterword.user.availability(project=context.obj)
        if state is None
        else afterword.user.set_availability(state, interaction=interaction, project=context.obj)
    )
    released = ["Queued meanwhile:", *_item_lines(result.released)] if result.released else []
    lines = [f"Availability: {result.state}. {result.consequence}", *released]
    output.show(result, as_json, lambda _: lines)


def gate(
    context: typer.Context,
    priority: Annotated[
        str, typer.Argument(metavar="[PRIORITY]", help="normal, urgent or critical.")
    ] = "normal",
    as_json: Json = False,
) -> None:
    """Say whether to deliver, batch or queue an item."""
    delivery = afterword.user.gate(priority, project=context.obj)
    output.show(delivery, as_json, lambda _: [delivery.action])


def settled_lines(
    items: Sequence["Item"], outcome: str, unblocked: Sequence["Item"]
) -> Iterator[str]:
    for item in items:
        yield f"Resolved as {outcome}: [{item.id}] {item.text}"
        if item.notify:
            yield "The user asked to be told of this."
    if unblocked:
        yield from ("These depended on it:", *_item_lines(unblocked))


def _item_lines(items: Sequence["Item"]) -> list[str]:
    from afterword.pipeline.stores.user.restoring import item_line

    return [f"- {item_line(item)}" for item in items]
