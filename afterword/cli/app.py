"""Arrange the commands in groups, and turn errors into one line and an exit code."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import afterword
from afterword import declaring
from afterword.cli.running import at_terminal, reported

_GROUPS = {
    "": "A memory for coding agents: transcripts in, plain Markdown out.\n\n"
    "Start with `afterword install claude` (or codex, gemini or opencode).",
    "findings": "Keep audit reports, and see trends across them.",
    "episode": "Accounts of earlier work: what was tried and learned.",
    "state": "The focus, tasks and patterns that outlive a context window.",
    "state task": "Tasks, their dependencies and the critical path.",
    "state question": "Open questions and their answers.",
    "state backup": "Make and list backups, and roll back to one.",
    "state compaction": "Checks before and after a context is compacted.",
    "state archive": "Move old entries to the archive, and back.",
    "state config": "Snapshot the configuration, and detect drift.",
    "user": "Preferences, decisions, pending items and availability.",
    "user pending": "What waits for the user.",
    "user issue": "The context kept in a GitHub issue.",
    "team": "A coordinating agent's roster, events, alerts and performance.",
    "team alert": "Raise alerts, and see them through.",
    "team failure": "Log failures, and recover them.",
    "team performance": "Record how tasks went, and compute the rates.",
    "messages": "Messages between agents, through AI Maestro.",
    "records": "Logs of projects, approvals, sessions and interactions.",
    "records project": "The registry of projects.",
    "records approval": "The log of approvals.",
    "records session": "Agents' sessions.",
}
HEADINGS = {
    "Set up": "install setup uninstall init trust doctor",
    "Every day": "recall excerpt recap sessions remember list review ui status brief",
    "Change your mind": "why edit pin unpin move forget ignore undo redo supersede promote",
    "The other memory systems": "findings episode state user",
    "Sharing with colleagues": "share check",
    "Teams of agents": "team messages records",
    "Grading and upkeep": "run archive grade save pause resume maintain reindex eval",
    "For agents to call": "hook mcp",
}
"""For the first page of help. A command that is not named here is listed last."""


def _folder(help: str) -> Any:
    return typer.Option(metavar="DIR", help=help)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"afterword {afterword.__version__}")
        raise typer.Exit


def _root_options(
    context: typer.Context,
    project: Annotated[Path | None, _folder("The project. Default: the current folder's.")] = None,
    home: Annotated[Path | None, _folder("In place of $AFTERWORD_HOME.")] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    context.meta["project"] = project
    if home:
        os.environ["AFTERWORD_HOME"] = str(home)


def _state_options(
    context: typer.Context,
    memory_root: Annotated[
        Path | None, _folder("The state's folder. Default: design/memory.")
    ] = None,
) -> None:
    context.meta["memory_root"] = memory_root


def _episode_options(
    context: typer.Context,
    project_root: Annotated[Path | None, _folder("The absolute folder that holds `.ai`.")] = None,
) -> None:
    context.meta["trouble"] = 2  # Exit 1 is kept for an episode that is missing or incomplete.
    if project_root and not project_root.expanduser().is_absolute():
        raise afterword.InputError(f"{project_root}: is not an absolute path. Give the whole one.")
    context.meta["root"] = project_root


_OPTIONS: dict[str, Callable[..., None]] = {"": _root_options, "episode": _episode_options}
_OPTIONS |= dict.fromkeys(("state", "team", "messages"), _state_options)


class _Group(TyperGroup):
    """Builds only the command that is named, so that start-up stays quick."""

    path = ""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(self.commands)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in self.commands:
            return None
        if (path := f"{self.path} {cmd_name}".strip()) in _GROUPS:
            return group(path)
        from afterword.cli.adapter import callback

        (app := _typer()).command(cmd_name)(callback(declaring.load(path)))
        return typer.main.get_command(app)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        paths = {name: f"{self.path} {name}".strip() for name in self.commands}
        left = {name: _GROUPS.get(p) or declaring.declared()[p][1] for name, p in paths.items()}
        width = max(map(len, left))
        for heading, names in [*({} if self.path else HEADINGS).items(), ("Commands", "")]:
            if rows := [(name.ljust(width), left.pop(name)) for name in names.split() or [*left]]:
                with formatter.section(heading):
                    formatter.write_dl(rows)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except typer.Exit:
            raise
        except Exception as error:  # noqa: BLE001 - it is raised again unless it is foreseen.
            as_json = ctx.meta.get("as_json", "--json" in sys.argv)
            raise typer.Exit(reported(error, as_json, ctx.meta.get("trouble", 1))) from None


def group(path: str = "") -> Any:
    """The whole command line, or the group with this name."""
    app = _typer(
        name=path.rpartition(" ")[2] or "afterword",
        cls=_Group,
        help=_GROUPS[path],
        callback=_OPTIONS.get(path),
        no_args_is_help=True,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    made: Any = typer.main.get_group(app)
    below = (
        name.removeprefix(path)
        for name in declaring.declared()
        if name.startswith(path and f"{path} ")
    )
    made.path, made.commands = path, dict.fromkeys(name.split()[0] for name in below)
    return made


def _typer(**options: Any) -> typer.Typer:
    # Rich help would double the start-up time.
    return typer.Typer(rich_markup_mode=None, add_completion=False, **options)


def run_app() -> None:
    with at_terminal():
        group()()
