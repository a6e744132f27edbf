"""The commands for preferences and decisions."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

import afterword
from afterword.cli import output
from afterword.cli.arguments import day_of
from afterword.cli.output import Json
from afterword.cli.user.waiting import Issues, ReRaise, settled_lines

if TYPE_CHECKING:
    from afterword.pipeline.stores.user.decisions import Decision
    from afterword.pipeline.stores.user.preferences import Preference
    from afterword.pipeline.stores.user.recording import Decided, Noted

Day = Annotated[
    str | None, typer.Option("--date", metavar="DATE", help="When it was said. Default: today.")
]


def prefer(
    context: typer.Context,
    key: Annotated[str, typer.Argument(metavar="KEY", help='Such as "Response length".')],
    value: Annotated[str, typer.Argument(metavar="VALUE", help="Such as short.")],
    group: Annotated[
        str, typer.Option(metavar="NAME", help="Its heading. Default: Communication Style.")
    ] = "",
    inferred: Annotated[
        bool, typer.Option("--inferred", help="Seen in the user's choices, and not stated.")
    ] = False,
    quote: Annotated[str, typer.Option(metavar="TEXT", help="The user's exact words.")] = "",
    date: Day = None,
    as_json: Json = False,
) -> None:
    """Record a preference. The latest wins."""
    noted = afterword.user.prefer(
        key,
        value,
        group=group,
        inferred=inferred,
        quote=quote,
        said=day_of(date),
        project=context.obj,
    )
    output.show(noted, as_json, _noted_lines)


def preferences(
    context: typer.Context,
    history: Annotated[bool, typer.Option("--history", help="With the superseded.")] = False,
    as_json: Json = False,
) -> None:
    """List the preferences."""
    found = afterword.user.preferences(superseded=history, project=context.obj)
    lines = [_preference_line(each) for each in found] or ["No preference is recorded."]
    output.show({"preferences": found}, as_json, lambda _: lines)


def decide(
    context: typer.Context,
    title: Annotated[str, typer.Argument(metavar="TITLE", help='Such as "Mail provider".')],
    verdict: Annotated[
        str, typer.Argument(metavar="VERDICT", help="approved, rejected or deferred.")
    ],
    choice: Annotated[str, typer.Argument(metavar="CHOICE", help="What the verdict is on.")],
    reason: Annotated[
        str, typer.Option(metavar="TEXT", help="The user's own words. A rejection needs them.")
    ] = "",
    background: Annotated[
        str, typer.Option("--context", metavar="TEXT", help="What there was to decide.")
    ] = "",
    constraints: Annotated[str, typer.Option(metavar="TEXT", help="Limits the user added.")] = "",
    issue: Issues = None,
    re_raise: ReRaise = "",
    answers: Annotated[str, typer.Option(metavar="ID", help="The pending item it settles.")] = "",
    date: Day = None,
    as_json: Json = False,
) -> None:
    """Record a decision, replacing any on its title."""
    decided = afterword.user.decide(
        title,
        verdict,
        choice,
        context=background,
        reason=reason,
        constraints=constraints,
        issues=issue or (),
        re_raise=re_raise,
        answers=answers,
        said=day_of(date),
        project=context.obj,
    )
    output.show(decided, as_json, _decided_lines)


def decisions(
    context: typer.Context,
    text: Annotated[str, typer.Argument(metavar="[TEXT]", help="Words that must all occur.")] = "",
    verdict: Annotated[
        str, typer.Option(metavar="WORD", help="approved, rejected, deferred or routed.")
    ] = "",
    issue: Annotated[str, typer.Option(metavar="N", help="Only those on this issue.")] = "",
    since: Annotated[str | None, typer.Option(metavar="DATE", help="From this day.")] = None,
    until: Annotated[
        str | None, typer.Option(metavar="DATE", help="Up to and with this day.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List or search the decisions, archived ones too."""
    found = afterword.user.decisions(
        text,
        verdict=verdict,
        issue=issue,
        since=day_of(since),
        until=day_of(until),
        project=context.obj,
    )
    lines = [line for each in found for line in _decision_lines(each)] or ["No decision matches."]
    output.show({"decisions": found}, as_json, lambda _: lines)


def precedents(
    context: typer.Context,
    proposal: Annotated[str, typer.Argument(metavar="PROPOSAL", help="In any wording.")],
    as_json: Json = False,
) -> None:
    """Has the user already turned this down?"""
    from afterword.pipeline.stores.user.related import precedent_lines

    output.show(afterword.user.precedents(proposal, project=context.obj), as_json, precedent_lines)


def route(
    context: typer.Context,
    request: Annotated[str, typer.Argument(metavar="REQUEST", help="What the user wants.")],
    to: Annotated[str, typer.Option(metavar="ROLE", help="Who takes it on.")],
    as_json: Json = False,
) -> None:
    """Give another role the context for a request."""
    routed = afterword.user.route(request, to, project=context.obj)
    output.show(routed, as_json, lambda _: [routed.markdown])


def archive(context: typer.Context, as_json: Json = False) -> None:
    """Move old decisions out of the log."""
    moved = afterword.user.archive(project=context.obj)
    lines = [
        f"Moved {output.counted(count, 'decision')} to {output.short_path(path)}"
        for path, count in moved.items()
    ]
    result = {"archives": [{"path": path, "moved": count} for path, count in moved.items()]}
    output.show(result, as_json, lambda _: lines or ["No decision is old enough to move."])


def _noted_lines(noted: "Noted") -> Iterator[str]:
    yield noted.confirmation
    if old := noted.replaced:
        advice = " If that is a major change, confirm it with the user." * noted.needs_confirmation
        yield f"It replaces: {old.value} ({old.origin}).{advice}"


def _preference_line(each: "Preference") -> str:
    ending = f" (superseded {each.superseded_on or 'by a later line'})" if each.superseded else ""
    return f"- {each.text} ({each.origin}){ending}"


def _decided_lines(decided: "Decided") -> Iterator[str]:
    yield decided.confirmation
    if newer := decided.decision.superseded_by:
        yield f"A later decision stands in its place: {newer}"
    yield from (f"It supersedes: {old.summary} ({old.day})" for old in decided.superseded)
    if item := decided.deferred:
        yield f"Pending: [{item.id}] {item.summary}"
    yield from settled_lines(decided.resolved, "decided", decided.unblocked)


def _decision_lines(each: "Decision") -> Iterator[str]:
    yield f"- {each.day or 'Undated'}: {each.summary}"
    details = {
        "Context": each.context,
        "Reason": each.reason and f'"{each.reason}"',
        "Constraints": each.constraints,
        "Issues": ", ".join(each.issues),
        "Superseded by": each.superseded_by,
    }
    yield from (f"  {name}: {' '.join(text.split())}" for name, text in details.items() if text)
