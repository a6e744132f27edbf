"""What the user likes, and what they have decided."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Annotated

from afterword.commands._opening import opened
from afterword.commands.user._shared import Issues, ReRaise, settled_lines
from afterword.declaring import Folder, Help, command
from afterword.phrases import counted, short_path
from afterword.pipeline.jobs import disputes
from afterword.pipeline.jobs.opening import open_workspace
from afterword.pipeline.markdown.fields import quoted
from afterword.pipeline.stores.user import decisions as log
from afterword.pipeline.stores.user import folder, personal, recording
from afterword.pipeline.stores.user.decisions import Decision
from afterword.pipeline.stores.user.preferences import Preference
from afterword.pipeline.stores.user.recording import Decided, Noted
from afterword.pipeline.stores.user.texts import issue_names
from afterword.pipeline.text.decoding import well_formed
from afterword.pipeline.text.sensitive import class_of
from afterword.pipeline.text.words import one_line, shorten

_Said = Annotated[date | None, Help("When it was said. Default: today.", "--date")]


def _noted_lines(noted: Noted) -> Iterator[str]:
    yield noted.confirmation
    if old := noted.replaced:
        advice = " If that is a major change, confirm it with the user." * noted.needs_confirmation
        yield f"It replaces: {old.value} ({old.origin}).{advice}"


@command("user prefer", _noted_lines)
def prefer(
    key: Annotated[str, Help('Such as "Response length".')],
    value: Annotated[str, Help("Such as short.")],
    *,
    group: Annotated[str, Help("Its heading. Default: Communication Style.", "NAME")] = "",
    inferred: Annotated[bool, Help("Seen in the user's choices, and not stated.")] = False,
    quote: Annotated[str, Help("The user's exact words.")] = "",
    said: _Said = None,
    here: Annotated[bool, Help("For this project only.")] = False,
    project: Folder = None,
) -> Noted:
    """Record a preference for every project. The latest wins; the other is kept as superseded."""
    given = Preference(key, value, inferred, None, group, quote)
    reason = shorten(well_formed(f"noted the preference {key}"), 2100)
    with open_workspace(project) as workspace, workspace.editing(reason) as files:
        # Another project may not know the topic to be sensitive.
        classes = workspace.sensitive_classes(workspace.project)
        here = here or bool(class_of(f"{given.text}\n{quote}", classes))
        may_copy = workspace.may_copy_preferences(workspace.project)
        return recording.prefer(workspace.opened("user", files), given, said, here, may_copy)


def _preference_lines(found: list[Preference]) -> Iterator[str]:
    for each in found:
        ending = f" (superseded {each.superseded_on or 'by a later line'})" * each.superseded
        yield f"- {each.text} ({each.origin}){ending}"


@command(
    "user preferences", _preference_lines, empty="No preference is recorded.", json="preferences"
)
def preferences(
    *,
    superseded: Annotated[bool, Help("With the superseded.", "--history")] = False,
    project: Folder = None,
) -> list[Preference]:
    """List the preferences that apply in this project."""
    with opened("user", project) as store:
        return (personal.history if superseded else personal.current)(store)


def _decided_lines(decided: Decided) -> Iterator[str]:
    yield decided.confirmation
    if newer := decided.decision.superseded_by:
        yield f"A later decision stands in its place: {newer}"
    yield from (f"It supersedes: {old.summary} ({old.day})" for old in decided.superseded)
    if item := decided.deferred:
        yield f"Pending: [{item.id}] {item.summary}"
    yield from settled_lines(decided.resolved, "decided", decided.unblocked)


@command("user decide", _decided_lines)
def decide(
    title: Annotated[str, Help('Such as "Mail provider".')],
    verdict: Annotated[str, Help("approved, rejected or deferred.")],
    choice: Annotated[str, Help("What the verdict is on.")],
    *,
    context: Annotated[str, Help("What there was to decide.")] = "",
    reason: Annotated[str, Help("The user's own words. A rejection needs them.")] = "",
    constraints: Annotated[str, Help("Limits the user added.")] = "",
    issues: Issues = (),
    re_raise: ReRaise = "",
    answers: Annotated[str, Help("The pending item it settles.", "ID")] = "",
    said: _Said = None,
    project: Folder = None,
) -> Decided:
    """Record a decision, replacing any on its title."""
    given = Decision(title, verdict, choice, context, reason, constraints, tuple(issues))
    with opened("user", project, f"recorded the decision {title}") as store:
        decided = recording.decide(store, given, said, re_raise, answers)
    logged, path = decided.decision, store.root / log.FILE
    disputes.check(
        project, store.files.batch, path, logged.title, logged.verdict.lower(), logged.choice
    )
    return decided


def _decision_lines(found: list[Decision]) -> Iterator[str]:
    for each in found:
        yield f"- {each.day or 'Undated'}: {each.summary}"
        details = {
            "Context": each.context,
            "Reason": quoted(each.reason),
            "Constraints": each.constraints,
            "Issues": ", ".join(each.issues),
            "Superseded by": each.superseded_by,
        }
        yield from (f"  {name}: {one_line(text)}" for name, text in details.items() if text)


@command("user decisions", _decision_lines, empty="No decision matches.", json="decisions")
def decisions(
    text: Annotated[str, Help("Words that must all occur.")] = "",
    *,
    verdict: Annotated[str, Help("approved, rejected, deferred or routed.", "WORD")] = "",
    issue: Annotated[str, Help("Only those on this issue.", "N")] = "",
    since: Annotated[date | None, Help("From this day.")] = None,
    until: Annotated[date | None, Help("Up to and with this day.")] = None,
    project: Folder = None,
) -> list[Decision]:
    """List or search the decisions, oldest first, archived ones too."""
    verdicts = log.APPROVED, log.REJECTED, log.DEFERRED, log.ROUTED
    verdict = verdict and recording.verdict_named(verdict, verdicts)
    with opened("user", project) as store:
        return log.matching(
            log.everything(store), text, verdict, issue_names([issue]), since, until
        )


def _moved_lines(moved: dict[Path, int]) -> list[str]:
    lines = [f"Moved {counted(n, 'decision')} to {short_path(path)}" for path, n in moved.items()]
    return lines or ["No decision is old enough to move."]


def _moved_object(moved: dict[Path, int]) -> object:
    return {"archives": [{"path": path, "moved": count} for path, count in moved.items()]}


@command("user archive", _moved_lines, json=_moved_object)
def archive(*, project: Folder = None) -> dict[Path, int]:
    """Move old decisions to each year's archive, and say how many went where."""
    with opened("user", project, "archived old decisions") as store:
        folder.prepare(store)
        return log.archive(store)
