"""The gate and the writer for blocks that belong in a project's own stores."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from afterword.config.errors import AfterwordError, InputError
from afterword.config.settings import ProjectStore
from afterword.pipeline.backlog import Entry, State
from afterword.pipeline.blocks import Block, RecordKind
from afterword.pipeline.editing import Files
from afterword.pipeline.extraction.accounts import FOCUS_OPENING, SINGLE_VALUED
from afterword.pipeline.gate import filters, report
from afterword.pipeline.gate.planning import CONTRADICTION, SENSITIVE, Planned
from afterword.pipeline.gate.report import Related, SaveReport
from afterword.pipeline.git import would_share
from afterword.pipeline.journal import Batch
from afterword.pipeline.projects import Project
from afterword.pipeline.stores.episodes import store as episodes
from afterword.pipeline.stores.memories.routing import sensitive_class
from afterword.pipeline.stores.places import Places
from afterword.pipeline.stores.state import context, focus, layout
from afterword.pipeline.stores.user import decisions, preferences, recording
from afterword.pipeline.workspace import Workspace

STORE_OF: dict[RecordKind, ProjectStore] = {
    "episode": "episodes",
    "focus": "state",
    "preference": "user",
    "decision": "user",
}
_STATES: dict[str, State] = {
    "held": "held",
    "dropped": "dropped",
    "outdated": "outdated",
    "written": "written",
}


@dataclass
class Filed:
    items: list[Planned] = field(default_factory=list)
    batch: str | None = None


def file_staged(workspace: Workspace, project: Project) -> Filed:
    """Through the auto gate, as one batch."""
    filed = Filed()
    if not _staged(workspace, project):
        return filed
    with workspace.journal.batch(project.key, "noted what sessions said", project.root) as batch:
        blocks = _staged(workspace, project)  # Again, now that nobody else can take them.
        overtaken = [block for block in blocks if block.record == "focus"][:-1]
        for block in blocks:
            filed.items.append(item := Planned(block))
            if block in overtaken:
                item.settle("outdated", "a later session says where the work stands")
            else:
                _file(workspace, project, item, batch)
            if (state := _STATES.get(item.outcome)) and _is_unsettled(workspace, block):
                workspace.backlog.move(block, project, state, item.reason)
        filed.batch = batch.id if batch.used else None
    return filed


def _file(workspace: Workspace, project: Project, item: Planned, batch: Batch) -> None:
    if (checkout := workspace.learning(project, STORE_OF[item.block.record])) is None:
        return item.settle("dropped", "its store is no longer opted in")
    files = workspace.files(project=checkout)
    try:
        _judge(workspace, files, checkout, item)
        if item.outcome == "ready":
            _write(files, workspace.places(checkout), item.block)
            batch.apply(files.edits(), f"wrote {item.block.id}")
            item.outcome = "written"
    except AfterwordError as error:  # It stays staged until the store is mended.
        item.settle("failed", str(error))
    return None


def accept(workspace: Workspace, entry: Entry, block: Block) -> SaveReport:
    project = workspace.learning(entry.project, STORE_OF[block.record]) or entry.project
    if not project.root.is_dir():
        raise InputError(f"{project.root}: is gone. Put the project back, or reject {block.id}.")
    item = Planned(block, "written")
    with workspace.journal.batch(entry.project.key, f"accepted {block.id}", project.root) as batch:
        files = workspace.files(project=project)
        item.path = _write(files, workspace.places(project), block)
        batch.apply(files.edits(), f"wrote {block.id}")
        if _is_unsettled(workspace, block):
            workspace.backlog.move(block, entry.project, "written", batch=batch)
    items = [report.as_item(1, item)]
    return SaveReport(batch=batch.id, summary=report.summarise(items), items=items)


def rival(workspace: Workspace, entry: Entry) -> Related | None:
    """What a held preference or decision would replace."""
    project = workspace.learning(entry.project, "user") or entry.project
    places = workspace.places(project)
    try:
        text = _standing(workspace.files(project=project), places, entry.block)
    except InputError:
        return None
    return Related(id="", text=text, path=_target(places, entry.block)) if text else None


def _staged(workspace: Workspace, project: Project) -> list[Block]:
    staged = workspace.backlog.entries("staged", [project.key], every_kind=True)
    return [entry.block for entry in staged if entry.block.record != "memory"]


def _is_unsettled(workspace: Workspace, block: Block) -> bool:
    """The journal settles a block as it writes it, unless no file had to change."""
    return any(entry.state != "written" for entry in workspace.backlog.named(block.id))


def _judge(workspace: Workspace, files: Files, project: Project, item: Planned) -> None:
    block, places = item.block, workspace.places(project)
    if filters.holds_secret(block):
        item.settle("dropped", "SECRET")
    elif any(stone.covers(block) for stone in workspace.tombstones_of(project)):
        item.settle("dropped", "it was forgotten or rejected before")
    elif block.record == "focus" and _has_newer_focus(files, places, block):
        item.settle("outdated", "the focus has been set since")
    elif holds := list(_holds(workspace, files, project, block)):
        # A focus is stale by the time that anyone reviews it.
        item.settle("dropped" if block.record == "focus" else "held", "+".join(holds))


def _holds(workspace: Workspace, files: Files, project: Project, block: Block) -> Iterator[str]:
    places = workspace.places(project)
    if sensitive_class(block.all_text, workspace.store(project, background=True).layout):
        yield SENSITIVE
    if block.record == "episode":
        yield "DRAFT"
        return
    if would_share(_target(places, block)):
        yield "SHARED"
    if not block.validated:
        yield "INFERRED"
    if block.title not in SINGLE_VALUED and _standing(files, places, block):
        yield CONTRADICTION
    if workspace.settings.promotion == "review":
        yield "REVIEW-ONLY"


def _standing(files: Files, places: Places, block: Block) -> str:
    """What the store says otherwise under the same name, from an earlier day or session."""
    name = block.title.casefold()
    if block.record == "preference":
        known = [(p.key, p.value, p.quote, p.text) for p in preferences.current(files, places.user)]
    elif block.record == "decision":
        logged = (d for d in decisions.everything(files, places.user) if not d.superseded_by)
        known = [(d.title, "", d.reason, d.summary) for d in logged if d.verdict != "DEFERRED"]
    else:
        return ""
    for key, value, quote, text in known:
        if key.casefold() == name and value != block.detail and quote != _quote(block):
            return text
    return ""


def _has_newer_focus(files: Files, places: Places, block: Block) -> bool:
    """One that somebody set during the session says more than ours would."""
    if (present := focus.current(files, places.state)) is None:
        return False
    set_at = present.time or datetime.fromtimestamp(_target(places, block).stat().st_mtime, UTC)
    if present.text.startswith(FOCUS_OPENING):
        return set_at > block.said_at
    # A layout may keep only the minute.
    return set_at >= (block.since or block.said_at).replace(second=0, microsecond=0)


def _quote(block: Block) -> str:
    return " ".join(each.quote for each in block.evidence if each.speaker == "user")


def _target(places: Places, block: Block) -> Path:
    if block.record == "focus":
        return layout.paths(places.state)["context"]
    return places.user / (preferences.FILE if block.record == "preference" else decisions.FILE)


def _write(files: Files, places: Places, block: Block) -> Path:
    now, said = datetime.now().astimezone(), block.said_at.astimezone()
    quote = _quote(block)
    title, text = block.title, block.detail
    if block.record == "episode":
        return episodes.add(files, places, text, said)
    past = min(said, now)  # The transcript may be from a machine whose clock is ahead.
    if block.record == "preference":
        inferred = not block.validated
        recording.prefer(
            files, places.user, title, text, now, inferred=inferred, quote=quote, said=past
        )
    elif block.record == "decision":
        recording.decide(
            files, places.user, title, block.verdict, text, now, reason=quote, said=past
        )
    else:
        earlier = focus.current(files, places.state)
        if earlier and not earlier.text.startswith(FOCUS_OPENING):
            context.add_note(files, places.state, f"Earlier focus: {earlier.text}", now)
        focus.set_focus(files, places.state, text, said)
    return _target(places, block)
