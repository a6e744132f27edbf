"""The `state task` commands."""

from collections.abc import Iterator
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from afterword.api import state
from afterword.cli import output
from afterword.cli.groups import group
from afterword.cli.output import Json
from afterword.cli.state.common import reactivation_lines, task_line, where

if TYPE_CHECKING:
    from afterword.api.state.tasks import TaskChange
    from afterword.pipeline.stores.state.dependencies import CriticalPath
    from afterword.pipeline.stores.state.tasks import Task

app = group()

Name = Annotated[str, typer.Argument(metavar="TASK", help="Its id, its number or its title.")]
Priority = Annotated[str, typer.Option(metavar="TEXT", help="Such as High.")]
Estimate = Annotated[str, typer.Option(metavar="TIME", help="Such as 90m, 3 hours or 2 days.")]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why.")]
DependsOn = Annotated[
    list[str] | None,
    typer.Option(
        metavar="TASKS", help="With commas: `ID`, `ID (optional)` or `ID (a milestone of it)`."
    ),
]


class State(StrEnum):
    PLANNED = "planned"
    ACTIVE = "active"
    BLOCKED = "blocked"
    PAUSED = "paused"
    COMPLETED = "completed"
    CANCELLED = "cancelled"


@app.command()
def add(
    context: typer.Context,
    title: Annotated[str, typer.Argument(metavar="TITLE", help="What is to be done.")],
    planned: Annotated[bool, typer.Option("--planned", help="For later, not active.")] = False,
    priority: Priority = "",
    estimate: Estimate = "",
    depends_on: DependsOn = None,
    as_json: Json = False,
) -> None:
    """Add a task under the next id."""
    change = state.add_task(
        title,
        planned=planned,
        priority=priority,
        estimate=estimate,
        depends_on=depends_on or [],
        **where(context),
    )
    _show(change, as_json, "ADDED")


@app.command("list")
def list_tasks(
    context: typer.Context,
    states: Annotated[
        list[State] | None,
        typer.Option("--state", case_sensitive=False, help="Only this state. Repeatable."),
    ] = None,
    as_json: Json = False,
) -> None:
    """List the tasks."""
    _show_list(state.list_tasks(*(each.value for each in states or []), **where(context)), as_json)


@app.command()
def ready(context: typer.Context, as_json: Json = False) -> None:
    """List the unfinished tasks that wait for nothing."""
    _show_list(state.list_tasks(ready=True, **where(context)), as_json)


@app.command("set")
def set_details(
    context: typer.Context,
    task: Name,
    priority: Priority = "",
    estimate: Estimate = "",
    percent: Annotated[int | None, typer.Option(metavar="N", help="How far it is.")] = None,
    milestone: Annotated[str, typer.Option(metavar="NAME", help="One it has reached.")] = "",
    depends_on: DependsOn = None,
    no_longer_on: Annotated[
        list[str] | None, typer.Option(metavar="TASKS", help="Dependencies to remove.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Set a task's details and dependencies. A cycle is refused."""
    change = state.update_task(
        task,
        priority=priority,
        estimate=estimate,
        percent=percent,
        milestone=milestone,
        depends_on=depends_on or [],
        no_longer_on=no_longer_on or [],
        **where(context),
    )
    _show(change, as_json, "UPDATED")


@app.command()
def start(context: typer.Context, task: Name, as_json: Json = False) -> None:
    """Make a task active: start, resume, unblock or reopen it."""
    _show(state.move_task(task, "active", **where(context)), as_json)


@app.command()
def block(
    context: typer.Context,
    task: Name,
    blocker: Annotated[str, typer.Option(metavar="TEXT", help="A task, or anything else.")],
    as_json: Json = False,
) -> None:
    """Mark a task as blocked."""
    _show(state.move_task(task, "blocked", blocker, **where(context)), as_json)


@app.command()
def pause(context: typer.Context, task: Name, reason: Reason, as_json: Json = False) -> None:
    """Put a task down for now."""
    _show(state.move_task(task, "paused", reason, **where(context)), as_json)


@app.command()
def plan(context: typer.Context, task: Name, as_json: Json = False) -> None:
    """Put a task back among those for later."""
    _show(state.move_task(task, "planned", **where(context)), as_json)


@app.command()
def complete(
    context: typer.Context,
    task: Name,
    note: Annotated[str, typer.Option(metavar="TEXT", help="How it came out.")] = "",
    as_json: Json = False,
) -> None:
    """Complete a task, and reactivate those that waited only for it."""
    _show(state.move_task(task, "completed", note, **where(context)), as_json)


@app.command()
def cancel(context: typer.Context, task: Name, reason: Reason, as_json: Json = False) -> None:
    """Give a task up."""
    _show(state.move_task(task, "cancelled", reason, **where(context)), as_json)


@app.command()
def critical_path(context: typer.Context, as_json: Json = False) -> None:
    """Show the longest chain of unfinished tasks, and the others' slack."""
    output.show(state.critical_path(**where(context)), as_json, _path_lines)


def _path_lines(path: "CriticalPath") -> Iterator[str]:
    if not path.chain:
        yield "No unfinished tasks"
        return
    yield from (" → ".join(path.chain), f"Total: {path.hours:g} h")
    yield from (f"Slack of {name}: {hours:g} h" for name, hours in path.slack.items())


def _show(change: "TaskChange", as_json: bool, what: str = "") -> None:
    first = f"{what or change.task.state.upper()}: {task_line(change.task)}"
    output.show(change, as_json, lambda _: [first, *reactivation_lines(change.reactivated)])
    for drift in change.drift:
        output.warn(f"{drift.problem}. Set the focus, or run `afterword state align --apply`.")


def _show_list(tasks: "list[Task]", as_json: bool) -> None:
    lines = [f"{task.state:<9}  {task_line(task)}" for task in tasks]
    output.show({"tasks": tasks}, as_json, lambda _: lines or ["No tasks"])
