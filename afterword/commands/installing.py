"""Connect afterword to an agent or to the machine's scheduler, and disconnect it."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Annotated

from afterword import launching
from afterword.config.errors import AfterwordError, InputError
from afterword.config.folders import home_folder
from afterword.config.loading import VARIABLES, load_settings
from afterword.config.progress import Progress
from afterword.declaring import Help, command
from afterword.installers import targets
from afterword.installers.agents import Agent, agents
from afterword.installers.commands import Launch
from afterword.installers.environment import carried
from afterword.installers.offer import accepted_model
from afterword.installers.outlook import Outlook, model_steps, narrowed, outlook
from afterword.installers.plan import Change, Plan
from afterword.installers.schedulers import Scheduler
from afterword.phrases import counted, short_path
from afterword.pipeline.jobs import archiving
from afterword.pipeline.jobs.excerpting import EMBEDDED_IN_PASSING
from afterword.pipeline.jobs.opening import open_workspace
from afterword.pipeline.jobs.sources import Sources
from afterword.pipeline.text.dates import local_now
from afterword.terminal import Aside, bold, confirm, dim, print_lines

_SCHEDULE = "cron"


@dataclass(frozen=True)
class Installation:
    """What `install` or `uninstall` changed, or would change."""

    target: str
    dry_run: bool
    changes: list[Change]
    notes: list[str]
    """What the person should know or must still do."""
    command: str | None = None
    """The shell command that the hooks or the schedule run."""
    outlook: Outlook | None = None
    searchable: int = 0
    """The sessions that the archive holds."""


_DONE = {"create": "Created", "update": "Updated", "remove": "Removed"}


def _lines(done: Installation) -> Iterator[str]:
    for change in done.changes:
        verb = f"Would {change.action}" if done.dry_run else _DONE[change.action]
        yield bold(f"{verb} {short_path(change.place)}")
        yield from (f"  {line}" for line in change.diff)
    if not done.changes:
        yield "Nothing to change."
    if done.outlook:
        yield ""
        yield from _outlook_lines(done.outlook, done.target)
    if done.searchable:
        yield ""
        yield f"{counted(done.searchable, 'past session')} can be searched now. In a project, try:"
        yield '  afterword recap    or    afterword recall "a question"'
    if done.notes:
        yield ""
        yield from (f"* {note}" for note in done.notes)


def _outlook_lines(ahead: Outlook, target: str) -> Iterator[str]:
    limits = ahead.limits
    yield f"Archive  {_kept(ahead)}"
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
    yield dim(
        f"To read less: afterword install {target} --skip-history, --since DATE or --exclude DIR"
    )


def _kept(ahead: Outlook) -> str:
    if ahead.archive_days == 0:
        return "off (`transcripts.archive_days`)"
    span = f"for {counted(ahead.archive_days, 'day')}" if ahead.archive_days else "with no end"
    return (
        f"what you and the agents said, and the shell commands, redacted, in "
        f"{short_path(ahead.archive)}, {span} (`transcripts.archive_days`)"
    )


_Target = Annotated[str, Help("`claude`, `codex`, `gemini`, `opencode`, or `cron`.", "AGENT")]
_DryRun = Annotated[bool, Help("Show the changes, and make none.")]
_RECALL_FLAGS = "--recall-on-prompt/--no-recall-on-prompt"


def _declined(offer: str) -> bool:
    return False


def _asking(no_input: bool) -> Callable[[str], bool]:
    def ask(offer: str) -> bool:
        print_lines([Aside(offer)])
        return confirm("Use it?")

    return _declined if no_input or not sys.stdin.isatty() else ask


@command("install", _lines)
def install(
    target: _Target,
    *,
    dry_run: _DryRun = False,
    recall_on_prompt: Annotated[
        bool | None, Help("Also recall for every prompt. Off until you turn it on.", _RECALL_FLAGS)
    ] = None,
    since: Annotated[
        date | str | None, Help("Never read sessions from before this day.", "DATE")
    ] = None,
    skip_history: Annotated[bool, Help("Never read sessions from before today.")] = False,
    exclude: Annotated[
        Sequence[str | Path], Help("Never keep or grade sessions in this folder.", "DIR")
    ] = (),
    scheduler: Annotated[
        str | None, Help("For `cron`: `crontab`, `systemd` or `launchd`.", "NAME")
    ] = None,
    approve_model: Annotated[
        Callable[[str], bool], Help("Do not offer the agent's own model.", "--no-input", _asking)
    ] = _declined,
    progress: Progress | None = None,
) -> Installation:
    """Connect an agent, or schedule `run`, and make past sessions searchable.

    An agent gets the hooks, the MCP server and the skills, and keeps its other settings. Either all
    of it is written or none. Repeat it after moving or upgrading afterword.
    """
    if since and skip_history:
        raise InputError("--since and --skip-history both set the first day. Give one of them.")
    since = local_now().date() if skip_history else since
    agent = _agent(target)
    if agent and scheduler:
        raise InputError("A scheduler is chosen with `afterword install cron`. Leave it out here.")
    if recall_on_prompt and not agent:
        raise InputError("Only an agent can recall on each prompt. Leave that option out here.")
    plan = Plan(home_folder())
    # Planned first, so that it is written before any hook can start a worker.
    settings = load_settings(plan.home)
    model = None if dry_run else accepted_model(settings, target.lower(), approve_model)
    settings = narrowed(plan, settings, since, exclude, model)
    variables = carried(settings, scheduled=not agent)
    start: list[Scheduler] = []
    stop: list[Scheduler] = []
    if agent:
        command = targets.add_agent(plan, agent, settings, variables, recall_on_prompt)
    else:
        command = Launch(variables, launching.command(plan.home, "run")).line
        try:
            start, stop = targets.add_schedule(plan, command, scheduler)
        except AfterwordError as error:
            if not dry_run or isinstance(error, InputError):
                raise
            plan.notes.append(str(error))  # The command is still of use to another scheduler.
    if fixed := [name for name in variables if name in VARIABLES]:
        plan.notes.append(
            f"The command sets {', '.join(fixed)} as this shell does. That wins over config.toml "
            "until you install again."
        )
    notes = [*model_steps(settings, scheduled=not agent)]
    changes, ahead = plan.changes(), outlook(plan.home, settings)
    searchable = 0
    if not dry_run:
        with open_workspace(None):  # It makes the home, and makes it private.
            targets.carry_out(plan, start, stop)
        searchable = _start_archive(progress)
    notes += plan.notes
    return Installation(target.lower(), dry_run, changes, notes, command, ahead, searchable)


def _start_archive(progress: Progress | None) -> int:
    """Keywords now, and the vectors in the background. Returns how many sessions it holds."""
    with open_workspace(None, progress) as workspace:  # With the settings just written.
        archiving.keep_up(workspace, Sources(workspace))
        if archiving.index(workspace, must_stop=lambda: True) > EMBEDDED_IN_PASSING:
            command = launching.command(workspace.home, "archive")
            silence = [(os.POSIX_SPAWN_OPEN, each, os.devnull, os.O_RDWR, 0) for each in range(3)]
            started = os.posix_spawn(
                command[0], command, os.environ, file_actions=silence, setpgroup=0
            )
            os.setpriority(os.PRIO_PROCESS, started, 19)
        return workspace.archive.count()


@command("uninstall", _lines)
def uninstall(target: _Target, *, dry_run: _DryRun = False) -> Installation:
    """Take out what `install` put in. Memories and settings stay."""
    agent, plan = _agent(target), Plan(home_folder())
    stop = [] if agent else targets.remove_schedule(plan)
    if agent:
        targets.remove_agent(plan, agent)
    changes = plan.changes()
    if not dry_run:
        targets.carry_out(plan, [], stop)
    return Installation(target.lower(), dry_run, changes, plan.notes)


def _agent(target: str) -> Agent | None:
    """None stands for the schedule."""
    if sys.platform == "win32":
        raise InputError("The installed commands need a POSIX shell. On Windows, use WSL.")
    known = agents()
    if target.lower() not in (*known, _SCHEDULE):
        raise InputError(f"`{target}` is not known. Choose {', '.join(known)} or {_SCHEDULE}.")
    return known.get(target.lower())
