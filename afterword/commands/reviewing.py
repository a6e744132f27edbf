"""Deciding the items that the gate held: by keyboard, by flags, or from Python."""

import sys
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Annotated, Any

import afterword
from afterword.config.errors import InputError
from afterword.declaring import Folder, Help, Show, command
from afterword.phrases import quote_lines, short_path
from afterword.pipeline.blocks.kinds import Hold
from afterword.pipeline.gate.report import SaveReport
from afterword.pipeline.jobs import forgetting, offers, reviewing
from afterword.pipeline.jobs.opening import open_workspace
from afterword.pipeline.jobs.reviewing import Held
from afterword.terminal import ask, ask_key, bold, print_lines

_STORED = ("written", "duplicate")
_FOR_TEAM = "Accepting what is FOR-TEAM puts it in the repository, without its quotes."
_KEYS = "[a]ccept, keep [b]oth, [e]dit, [r]eject, [s]kip, accept the [g]roup, [u]ndo, [q]uit:"


def review(*, project: Folder = None) -> list[Held]:
    """Every project's held items, each with its evidence and what it conflicts with."""
    with open_workspace(project) as workspace:
        stored = (offer.as_held() for offer in offers.waiting(workspace))
        held = [*reviewing.held_items(workspace), *stored]
        return sorted(held, key=lambda item: (item.project, item.reasons))


def accept(
    id: str,
    *,
    text: str | None = None,
    scope: str | None = None,
    keep_both: bool = False,
    create_folder: bool = False,
    private: bool = False,
    project: Folder = None,
) -> SaveReport:
    """Write a held item. What it contradicts is marked superseded, unless `keep_both` is set.

    One that is `FOR-TEAM` goes into the repository, unless it is to stay `private`.
    """
    with open_workspace(project) as workspace:
        if offer := offers.find(workspace, id):
            return offers.accept(workspace, offer, text, keep_both, private)
        entry = reviewing.waiting_entry(workspace, id)
        block = reviewing.edited(entry.block, text, scope=scope)
        return reviewing.accept(workspace, entry, block, keep_both, create_folder, private)


def reject(id: str, *, project: Folder = None) -> str:
    """Turn a held item down for good. Returns the batch that `undo` takes.

    A memory that was only offered for the team stays, as the person's own.
    """
    with open_workspace(project) as workspace:
        if offer := offers.find(workspace, id):
            return offers.reject(workspace, offer)
        return forgetting.reject(workspace, reviewing.waiting_entry(workspace, id))


def _lines(result: dict[str, Any]) -> Iterator[str]:
    if "held" in result:
        yield from _list_lines(result["held"])
    else:
        yield from (line for report in result["accepted"] for line in _accepted_lines(report))
        for name in result["rejected"]:
            is_kept = name in result["kept_private"]
            yield (
                f"Kept {name} to yourself. `afterword forget` drops it."
                if is_kept
                else f"Rejected {name}."
            )


def _as_json(result: dict[str, Any]) -> dict[str, Any]:
    items = [report.items[0] for report in result.get("accepted", ())]
    return result if "held" in result else result | {"accepted": items}


def _any_unstored(result: dict[str, Any]) -> bool:
    return any(each.items[0].outcome not in _STORED for each in result.get("accepted", ()))


@command("review", _lines, json=_as_json, fails=_any_unstored)
def _review(
    *,
    list_only: Annotated[bool, Help("Only show what is held.", "--list")] = False,
    accepted: Annotated[
        Sequence[str], Help("Store it. `all` or a reason takes a group.", "--accept ID")
    ] = (),
    rejected: Annotated[
        Sequence[str], Help("Turn it down for good. Takes a group too.", "--reject ID")
    ] = (),
    text: Annotated[str | None, Help("Store this wording instead.")] = None,
    scope: Annotated[str | None, Help("Store it in this scope.", "NAME")] = None,
    keep_both: Annotated[bool, Help("Do not supersede what it contradicts.")] = False,
    create_folder: Annotated[bool, Help("Create its folder if missing.")] = False,
    private: Annotated[bool, Help("Do not share it with the team.")] = False,
    project: Folder,
    as_json: bool,
    show: Show,
) -> None:
    """Decide the items that the gate held."""
    held = review(project=project)
    if not accepted and not rejected:
        is_asked = held and not list_only and not as_json and sys.stdin.isatty()
        return _by_keyboard(held, project) if is_asked else show({"held": held})
    with open_workspace(project) as workspace:
        here = workspace.project.key
    # No group writes into another repository than the one at hand.
    grouped = [i for i in held if not i.is_for_team or i.project_key == here]
    to_accept, to_reject = _ids(accepted, grouped), _ids(rejected, grouped)
    if text and len(to_accept) != 1:
        raise InputError("--text rewords one item. Give exactly one --accept.")
    for name in to_reject:
        reject(name, project=project)
    store = partial(
        accept,
        text=text,
        scope=scope,
        keep_both=keep_both,
        create_folder=create_folder,
        private=private,
    )
    reports = [store(name, project=project) for name in to_accept]
    kept = [item.id for item in held if item.id in to_reject and item.is_only_offered]
    return show({"accepted": reports, "rejected": to_reject, "kept_private": kept})


def _ids(names: Sequence[str], held: Sequence[Held]) -> list[str]:
    """Ids as given, and for `all` or a reason, those of the group."""
    ids: list[str] = []
    for name in names:
        group = [item for item in held if name == "all" or name.upper() in item.reasons]
        if name.upper() == Hold.FOR_TEAM:  # Not what is held for another reason too.
            group = [item for item in group if item.is_only_offered]
        is_group = group or name in ("all", Hold.FOR_TEAM.lower(), Hold.FOR_TEAM)
        ids += [item.id for item in _without_rivals(group)] if is_group else [name]
    return list(dict.fromkeys(ids))


def _without_rivals(group: Sequence[Held]) -> list[Held]:
    """Two that contradict each other, both held or both stored, need a choice of their own."""
    ids = {item.id for item in group}
    return [
        item
        for item in group
        if not (item.conflicts_with and (item.conflicts_with.id in ids or item.stored_in))
    ]


def _item_lines(item: Held) -> Iterator[str]:
    block = item.block
    kind: str = block.type if block.record == "memory" else block.record
    kind = block.verdict if block.record == "decision" else kind
    heading = f"{bold(item.id)} {kind}, said {block.said_at.astimezone():%F}:"
    if block.record == "episode":
        yield from (heading, *(f"  {line}".rstrip() for line in block.detail.split("\n")))
        return
    yield f"{heading} {block.detail}"
    yield from quote_lines(block.evidence)
    if item.obstacle:
        yield f"  {item.obstacle}"
    if other := item.conflicts_with:
        place = short_path(other.path) if other.path else "also held"
        yield f"  Conflicts with {other.id or 'an entry'} ({place}): {other.text}"


def _heading(item: Held, held: Sequence[Held]) -> str:
    return bold(f"## {item.project}: {', '.join(item.reasons)} ({len(_group_of(item, held))})")


def _group_of(item: Held, held: Sequence[Held]) -> list[Held]:
    return [
        other for other in held if (other.project, other.reasons) == (item.project, item.reasons)
    ]


def _list_lines(held: Sequence[Held]) -> Iterator[str]:
    for _, items in groupby(held, lambda item: (item.project, item.reasons)):
        group = list(items)
        yield _heading(group[0], group)
        yield from (line for item in group for line in _item_lines(item))
    advice = "Decide with `afterword review --accept ID` or `--reject ID`."
    yield advice if held else "Nothing is held."
    if any(item.is_for_team for item in held):
        yield _FOR_TEAM + " With --private it stays yours."


def _accepted_lines(report: SaveReport) -> Iterator[str]:
    item = report.items[0]
    if item.outcome in _STORED:
        yield f"Stored {item.id} in {short_path(item.path)}"
    elif "NEW-DIR" in item.holds and item.outcome == "held" and item.path:
        yield f"Not stored: {item.path.parent} does not exist. Add --create-folder."
    elif item.outcome == "held" and item.other:
        yield f"Not stored: it now conflicts with {item.other.id}: {item.other.text}"
    else:
        yield f"Not stored: {item.reason}"
    yield from (f"Note: {note}" for note in report.notes)


def _by_keyboard(held: list[Held], project: Folder) -> None:
    skipped: set[str] = set()
    done: list[str] = []
    while left := [item for item in held if item.id not in skipped]:
        item = left[0]
        print_lines(["", _heading(item, left), *_item_lines(item)])
        key = ask_key(f"{_FOR_TEAM} Keep it [p]rivate, or {_KEYS}" if item.is_for_team else _KEYS)
        if key in ("q", "\x1b"):
            break
        if key == "s":
            skipped.add(item.id)
        elif key == "r":
            done.append(reject(item.id, project=project))
        elif key == "u" and done:
            print_lines([f"Undid: {afterword.undo(done.pop(), project=project).summary}"])
        elif key in ("a", "b", "e", "g") or (key == "p" and item.is_for_team):
            text = ask("New text:") if key == "e" else None
            for each in _without_rivals(_group_of(item, left)) if key == "g" else [item]:
                create = "NEW-DIR" in each.reasons and ask_key("Create its folder? [y/N]") == "y"
                report = accept(
                    each.id,
                    text=text,
                    keep_both=key == "b",
                    create_folder=create,
                    private=key == "p",
                    project=project,
                )
                print_lines(_accepted_lines(report))
                done += filter(None, [report.batch])
        held = review(project=project)
    print_lines([f"{len(held)} still held."])
