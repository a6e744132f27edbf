"""What will happen once afterword runs by itself, and the settings that narrow it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from afterword.config.errors import InputError
from afterword.config.settings import Limits, Settings
from afterword.config.writing import with_settings
from afterword.graders.addresses import address_of, is_loopback
from afterword.graders.backends import LOCAL, NONE, what_leaves
from afterword.graders.embedded.weights import SMOLLM3, weights_file
from afterword.installers.environment import provider
from afterword.installers.plan import Plan
from afterword.pipeline.archive.folder import Archive
from afterword.pipeline.storage.database import Database
from afterword.pipeline.text.dates import local_day, parse_day
from afterword.pipeline.text.decoding import decode
from afterword.pipeline.transcripts import discovery
from afterword.pipeline.transcripts.queue import Queue, is_too_old


@dataclass(frozen=True)
class Outlook:
    model: str
    what_leaves: str
    limits: Limits
    waiting: int
    """Sessions not graded yet. Some may turn out to be of excluded projects."""
    oldest: date | None
    """The day of the oldest of them."""
    since: date | None
    exclude: list[Path]
    archive: Path
    archive_days: int | None


def narrowed(
    plan: Plan,
    settings: Settings,
    since: date | str | None,
    exclude: Sequence[str | Path],
    model: str | None,
) -> Settings:
    """Plan to keep older sessions and these projects from being graded, and to use this model."""
    was = settings.transcripts
    changes: dict[str, object] = {}
    if since is not None:
        if (day := parse_day(since)) is None:
            raise InputError(f"`{since}` is not a date. Write it as YYYY-MM-DD.")
        changes |= {"since": day} if day != was.since else {}
    folders = [Path(each).expanduser().resolve() for each in exclude]
    for folder in folders:
        if not folder.is_dir():  # A typing slip would let the real project be graded.
            raise InputError(f"{folder}: no such folder. Give the folder of a project to exclude.")
    if more := [folder for folder in dict.fromkeys(folders) if folder not in was.exclude]:
        changes["exclude"] = [*was.exclude, *more]
    if changes or model:
        draft = plan.file(plan.home / "config.toml")
        written: dict[tuple[str, ...], object] = {
            ("transcripts", name): _plain(value) for name, value in changes.items()
        }
        written |= {("model",): model} if model else {}
        draft.text = decode(with_settings(plan.home / "config.toml", written)).replace(
            "\n", draft.newline
        )
        old = {name: getattr(was, name) for name in changes}
        draft.show(_shown(old), [*_shown(changes), f"model: {model}" if model else ""])
    chosen = {"transcripts": was.model_copy(update=changes), "model": model or settings.model}
    return settings.model_copy(update=chosen)


def outlook(home: Path, settings: Settings) -> Outlook:
    days = list(_waiting(home, settings))
    return Outlook(
        model=settings.model,
        what_leaves=what_leaves(settings),
        limits=settings.limits,
        waiting=len(days),
        oldest=min(days, default=None),
        since=settings.transcripts.since,
        exclude=settings.transcripts.exclude,
        archive=Archive(home).root,
        archive_days=settings.transcripts.archive_days,
    )


def model_steps(settings: Settings, scheduled: bool) -> Iterator[str]:
    """What the person must still do before the model can grade unattended."""
    model = settings.model.lower()
    is_own = is_loopback(address_of(settings)) or model.startswith("ollama")
    key = f"{provider(settings)}_API_KEY"
    if model == LOCAL:
        if not weights_file(settings).is_file():
            yield (
                "Searching needs no language model. To have memories learned too, run `afterword "
                f"setup` once ({SMOLLM3.size}), or set `model` to one that you have, such as "
                "`claude-cli`. Until then nothing is graded."
            )
    elif model != NONE and not model.endswith("-cli") and not is_own:
        needs = key if key in os.environ else "the model's API key"
        place = "the scheduler's environment" if scheduled else "the shell that starts the agent"
        yield f"afterword never writes a key down, so set {needs} in {place} yourself."


def _waiting(home: Path, settings: Settings) -> Iterator[date]:
    """The day of each session that is queued, or that the next run will queue."""
    known, queued = {}, []
    if (home / "state.sqlite").exists():  # A dry run makes no home.
        with closing(Database(home / "state.sqlite")) as db:
            known, queued = Queue(db).known(), Queue(db).waiting()
    options = settings.transcripts
    queued = [session for session in queued if not session.is_unwanted(options)]
    yield from (local_day(session.active_at) for session in queued)
    counted = {session.id for session in queued}
    for transcripts in discovery.in_agent_folders().values() if options.discover else ():
        for transcript in transcripts:
            last = known.get(transcript.key)
            is_new = last is None or (
                last.stamp != transcript.stamp and last.session not in counted
            )
            if is_new and not is_too_old(transcript.changed_at, options):
                yield local_day(transcript.changed_at)


def _plain(value: object) -> object:
    return [str(each) for each in value] if isinstance(value, list) else value


def _shown(values: dict[str, object]) -> list[str]:
    return [f"transcripts.{name}: {_plain(value)}" for name, value in values.items() if value]
