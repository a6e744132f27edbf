"""Putting memories in: one as given, a batch of candidates, or what was held for review."""

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from afterword.commands._arguments import read_text, typed_text
from afterword.commands._choosing import Choice as Choice
from afterword.commands._choosing import choose_at_terminal, covered_lines
from afterword.config.errors import AfterwordError, InputError
from afterword.config.limits import LONGEST_MEMORY
from afterword.config.settings import Category
from afterword.declaring import Folder, Help, command
from afterword.graders.choice import grader_for
from afterword.phrases import short_path
from afterword.pipeline.blocks.kinds import GLOBAL, MemoryBlock, Value, block_id
from afterword.pipeline.gate.candidates import CATEGORIES, as_block, load
from afterword.pipeline.gate.planning import Outcome
from afterword.pipeline.gate.report import Item as Item
from afterword.pipeline.gate.report import Related
from afterword.pipeline.gate.report import SaveReport as SaveReport
from afterword.pipeline.jobs import reviewing, staging_files
from afterword.pipeline.jobs.opening import open_workspace
from afterword.pipeline.jobs.saving import Approval, Saver
from afterword.pipeline.search.matching import no_judge, unless_capped
from afterword.pipeline.stores.memories.parsing import title_of
from afterword.pipeline.text import inputs
from afterword.pipeline.text.dates import local_now
from afterword.pipeline.text.decoding import well_formed
from afterword.pipeline.text.loose_json import Json, as_dict, as_text
from afterword.pipeline.text.private import without_private
from afterword.pipeline.text.relative_days import dated
from afterword.terminal import bold, warning

if TYPE_CHECKING:
    from afterword.pipeline.jobs.audit_runs import SavedRun


class Remembered(Value):
    id: str | None
    path: Path | None
    """Of the new memory or of the one that says the same. None unless it is stored."""
    outcome: Outcome
    reason: str
    other: Related | None
    batch: str | None


def _remembered_lines(stored: Remembered, as_json: bool) -> Iterator[str]:
    if stored.outcome == "failed":
        raise AfterwordError(stored.reason)
    lines = list(_outcome_lines(stored))
    yield from [warning(" ".join(lines))] if as_json and not stored.path else lines


def _outcome_lines(stored: Remembered) -> Iterator[str]:
    if stored.path:
        opening = "Remembered as" if stored.outcome == "written" else "Already known as"
        yield f"{opening} {stored.id} in {short_path(stored.path)}"
    elif stored.outcome == "blocked":
        yield (
            "Blocked: it holds something shaped like a credential. Note where that is kept instead."
        )
    else:
        yield f"Held as {stored.id} ({stored.reason or 'as before'})."
        if stored.other and stored.outcome == "held":
            yield f"It conflicts with {stored.other.id}: {stored.other.text}"
        yield f"Store it with `afterword review --accept {stored.id}`."


def _typed_text(given: list[str]) -> str:
    return typed_text(" ".join(given))


@command("remember", _remembered_lines)
def remember(
    text: Annotated[str, Help("One fact, or - to read it from stdin.", read=_typed_text)],
    *,
    is_global: Annotated[bool, Help("For every project.", "--global")] = False,
    category: Annotated[
        Category, Help("Such as decision, correction or playbook.", "NAME")
    ] = "fact",
    scope: Annotated[str | None, Help("One of the configured scopes.", "NAME")] = None,
    project: Folder = None,
) -> Remembered:
    """Store one memory as given, with no model."""
    text = without_private(well_formed(text)).strip()
    if not text or len(text) > LONGEST_MEMORY:
        raise InputError(
            f"A memory needs 1 to {LONGEST_MEMORY} characters. Give one fact at a time."
        )
    text = dated(text, local_now().date())
    with open_workspace(project) as workspace:
        workspace.ignored(workspace.project).refuse(text)
        block = MemoryBlock(
            id=block_id(os.urandom(8).hex(), text),
            scope=GLOBAL if is_global else scope or workspace.project.name,
            type=inputs.choice(category, CATEGORIES, "a category"),
            title=title_of(text),
            detail=text,
            said_at=datetime.now(UTC),
            origin="person",
        )
        saved = Saver(workspace, workspace.project).save([block], no_judge, "remembered by hand")
    (item,) = saved.items
    stored = item.outcome in ("written", "duplicate")
    id = item.id if stored or item.outcome == "held" else None
    return Remembered(
        id=item.other.id if item.outcome == "duplicate" and item.other else id,
        path=item.path if stored else None,
        outcome=item.outcome,
        reason="+".join(item.holds) if item.outcome == "held" else item.reason,
        other=item.other,
        batch=saved.batch,
    )


def save(
    candidates: Sequence[Mapping[str, object]] = (),
    *,
    session: str | None = None,
    choose: Callable[[list[Item]], Sequence[Choice]] | None = None,
    project: Folder = None,
) -> SaveReport:
    """Save an agent's candidates, and the blocks staged today for `session`.

    Without `choose` this is auto mode. With it, `choose` is shown the plan, and only the items
    that it returns are written.
    """
    with open_workspace(project) as workspace:
        blocks, failures = staging_files.of_session(workspace, session) if session else ([], [])
        for number, candidate in enumerate(candidates, 1):
            try:
                blocks.append(as_block(candidate, session or ""))
            except ValueError as error:
                failures.append(f"candidate {number}: {error}")
        judge = unless_capped(grader_for(workspace, False).judge)
        saver = Saver(workspace, workspace.project)
        if choose is None:
            blocks = saver.as_held(blocks)
            return saver.save(blocks, judge, "saved a session", failures=failures)
        items = saver.preview(blocks, judge)
        approved, approvals = [], {}
        for choice in {choice.number: choice for choice in choose(items)}.values():
            if not 1 <= choice.number <= len(items):
                raise InputError(
                    f"There is no item {choice.number}. Choose from 1 to {len(items)}."
                )
            block, other = blocks[choice.number - 1], items[choice.number - 1].other
            approved.append(reviewing.edited(block, choice.text, category=choice.category))
            if items[choice.number - 1].outcome in ("dropped", "duplicate") and not choice.text:
                continue  # It was never offered, and is only to be counted.
            approvals[block.id] = Approval(
                *(choice.create_folder, not choice.keep_both, other.id if other else ""),
                block if approved[-1].detail != block.detail else None,
            )
        if approved:  # So that the summary and the log count them.
            approved += [
                b
                for b, item in zip(blocks, items, strict=True)
                if item.outcome == "blocked" and b.id not in approvals
            ]
        return saver.save(approved, no_judge, "saved a session", approvals, failures)


def _report_lines(report: "SaveReport | SavedRun", mode: Sequence[str]) -> Iterator[str]:
    if not isinstance(report, SaveReport):
        from afterword.commands._audits import saved_lines

        yield from saved_lines(report)
        return
    failed = (item for item in report.items if item.outcome == "failed")
    yield from (warning(": ".join(filter(None, [item.title, item.reason]))) for item in failed)
    if report.record:
        yield from (report.record, "")
    yield from covered_lines(report.items)
    dropped = (item for item in report.items if item.outcome in ("dropped", "outdated"))
    yield from (f"Dropped item {item.number}: {item.reason}." for item in dropped)
    yield from (f"Note: {note}" for note in report.notes)
    yield bold(report.summary)
    if not mode and report.count("written"):
        yield warning("Next: write a handoff brief, save more, or finish.")


@command(
    "save",
    _report_lines,
    fails=lambda report: isinstance(report, SaveReport) and report.count("failed"),
)
def _save(
    *mode: Annotated[str, Help("Ask nothing: write what is safe, hold the rest.", "[auto]")],
    session: Annotated[str | None, Help("Take this session's blocks from staging.", "ID")] = None,
    source: Annotated[str, Help("Candidates in JSON; - is stdin.", "--from FILE")] = "",
    project: Folder,
) -> "SaveReport | SavedRun":
    """Save a session's learnings, from staging or from JSON.

    A candidate has category, summary, body and confidence, and optionally scope, project, topic,
    cues, replaces and contradicts. The JSON of `findings parse` is saved as a run of its audit.
    """
    if (word := " ".join(mode).lower()) not in (
        "",
        "all",
        "auto",
        "yolo",
        "save all",
        "everything",
    ):
        raise InputError(f"`{word}` is not a mode. Give `auto`, or nothing to be asked.")
    given: list[Any] = load(read_text(source), source) if source else []
    if len(given) == 1 and "findings" in as_dict(given[0]):
        return _save_report(given[0], Path(source), project)
    if source == "-" and not word:
        raise InputError("stdin cannot give both candidates and answers. Use `auto`, or a file.")
    return save(
        given, session=session, choose=None if word else choose_at_terminal, project=project
    )


def _save_report(given: Json, file: Path, project: Folder) -> "SavedRun":
    """An audit that does not name itself is named after its report's file."""
    from afterword.commands.findings import save_findings
    from afterword.pipeline.jobs.audit_runs import skill_of

    named = Path(as_text(given.get("source")) or file)
    skill = as_text(given.get("skill")) or skill_of(named) or "audit"
    return save_findings(json.dumps(given), skill=skill, project=project)
