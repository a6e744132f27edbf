"""The commands `install` and `uninstall`."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import afterword
from afterword.cli import output
from afterword.cli.groups import group
from afterword.cli.output import Json, counted, short_path

if TYPE_CHECKING:
    from afterword.api.installing import Installation
    from afterword.installers.outlook import Outlook

app = group()

_Target = Annotated[
    str, typer.Argument(metavar="AGENT", help="`claude`, `codex`, `gemini`, or `cron`.")
]
_DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the changes, and make none.")]
_DONE = {"create": "Created", "update": "Updated", "remove": "Removed"}


@app.command()
def install(
    target: _Target,
    dry_run: _DryRun = False,
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="Never grade sessions from before this day.")
    ] = None,
    skip_history: Annotated[
        bool, typer.Option("--skip-history", help="Never grade sessions from before today.")
    ] = False,
    exclude: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="Never grade sessions in this folder. Can be repeated."),
    ] = None,
    recall_on_prompt: Annotated[
        bool | None,
        typer.Option(
            "--recall-on-prompt/--no-recall-on-prompt",
            help="Also recall for every prompt. Off until you turn it on.",
        ),
    ] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For `cron`: `crontab`, `systemd` or `launchd`."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Connect an agent, or schedule `run`.

    An agent gets the hooks, the MCP server and the skills, and keeps its other settings. Repeat it
    after moving or upgrading afterword.
    """
    if since and skip_history:
        raise typer.BadParameter("give either --since or --skip-history.")
    done = afterword.install(
        target,
        dry_run=dry_run,
        recall_on_prompt=recall_on_prompt,
        since=datetime.now().astimezone().date() if skip_history else since,
        exclude=exclude or [],
        scheduler=scheduler,
    )
    output.show(done, as_json, _lines)


@app.command()
def uninstall(target: _Target, dry_run: _DryRun = False, as_json: Json = False) -> None:
    """Take out what `install` put in. Memories stay."""
    output.show(afterword.uninstall(target, dry_run=dry_run), as_json, _lines)


def _lines(done: "Installation") -> Iterator[str]:
    for change in done.changes:
        verb = f"Would {change.action}" if done.dry_run else _DONE[change.action]
        yield output.bold(f"{verb} {short_path(change.place)}")
        yield from (f"  {line}" for line in change.diff)
    if not done.changes:
        yield "Nothing to change."
    if done.outlook:
        yield ""
        yield from _outlook_lines(done.outlook, done.target)
    if done.notes:
        yield ""
        yield from (f"* {note}" for note in done.notes)


def _outlook_lines(ahead: "Outlook", target: str) -> Iterator[str]:
    limits = ahead.limits
    yield f"Model    {ahead.model}"
    yield f"Privacy  {ahead.what_leaves}"
    yield (
        f"Caps     {limits.daily_calls:,} calls, {limits.daily_tokens:,} tokens and "
        f"${limits.daily_cost:.2f} a day"
    )
    history = "nothing waits"
    if ahead.waiting:
        sessions = "up to " * bool(ahead.exclude) + counted(ahead.waiting, "session")
        history = f"{sessions} to grade, newest first, back to {ahead.oldest}"
    yield f"History  {history}"
    skipped = [f"sessions before {ahead.since}"] if ahead.since else []
    if skipped := skipped + [short_path(folder) for folder in ahead.exclude]:
        yield f"Skipped  {', '.join(skipped)}"
    yield output.dim(
        f"To grade less: afterword install {target} --skip-history, --since DATE or --exclude DIR"
    )
