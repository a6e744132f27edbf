"""Where each kind of block goes, what holds it there, and how it is written."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from afterword.config.errors import InputError
from afterword.config.settings import ProjectStore
from afterword.pipeline.blocks.kinds import (
    GLOBAL,
    Block,
    DecisionBlock,
    EpisodeBlock,
    FocusBlock,
    Hold,
    MemoryBlock,
    PreferenceBlock,
)
from afterword.pipeline.extraction.accounts import FOCUS_OPENING
from afterword.pipeline.extraction.source import SINGLE_VALUED
from afterword.pipeline.markdown.editing import Files
from afterword.pipeline.search.records import Record
from afterword.pipeline.storage.git import would_share
from afterword.pipeline.storage.projects import Project
from afterword.pipeline.stores.episodes import store as episodes
from afterword.pipeline.stores.memories import writers
from afterword.pipeline.stores.memories.routing import Route, route
from afterword.pipeline.stores.opened import Opened
from afterword.pipeline.stores.places import Places
from afterword.pipeline.stores.protocol import records_at
from afterword.pipeline.stores.state import context, focus, layout
from afterword.pipeline.stores.user import decisions, personal, preferences, recording
from afterword.pipeline.stores.user.decisions import Decision
from afterword.pipeline.stores.user.preferences import Preference
from afterword.pipeline.stores.user.shelf import PreferenceStore, UserStore
from afterword.pipeline.stores.user.texts import folded
from afterword.pipeline.text.dates import local_now, modified_at
from afterword.pipeline.text.sensitive import class_of
from afterword.pipeline.workspace import Workspace

Caller = Literal["person", "agent", "background"]
"""Who asks for the write. An `agent` has only MCP; one with a shell acts as the person."""

_STORE_OF: dict[str, ProjectStore] = {"episode": "episodes", "focus": "state"}


@dataclass(frozen=True)
class Destination:
    checkout: Project
    path: Path | None
    holds: list[Hold] = field(default_factory=list)
    route: Route | None = None
    """Of a memory."""
    namesake: Record | None = None
    """The preference or decision that it would replace by having the same name."""
    void: tuple[Literal["dropped", "outdated"], str] | None = None
    """Why it is not to be written at all."""


class Written(NamedTuple):
    path: Path
    id: str
    """Of the record that it has become."""


def place(
    workspace: Workspace, project: Project, block: Block, caller: Caller, shares: bool | None = None
) -> Destination:
    """Raises `AfterwordError` if the store cannot be read.

    `shares` is the person's word on whether a memory goes to the team, where they have given one.
    """
    if isinstance(block, MemoryBlock):
        return _of_memory(workspace, project, block, caller, shares)
    if isinstance(block, DecisionBlock) and block.stored_in:
        return Destination(project, None)
    opted_in = workspace.learning(project, _STORE_OF.get(block.record, "user"))
    if caller == "background" and not opted_in:
        return Destination(project, None, void=("dropped", "its store is no longer opted in"))
    checkout = opted_in or project
    if not checkout.root.is_dir():
        raise InputError(f"{checkout.root}: is gone. Put the project back, or reject {block.id}.")
    places = workspace.places(checkout)
    holds = [Hold.SENSITIVE] * bool(class_of(block.all_text, workspace.sensitive_classes(project)))
    if isinstance(block, EpisodeBlock):
        return Destination(checkout, None, [*holds, Hold.DRAFT])
    if isinstance(block, PreferenceBlock):
        said = f"{block.detail}\n{block.persons_words}"
        is_local = block.scope != GLOBAL and personal.names_project(said, project.name)
        # Another project may not know the topic to be sensitive.
        folder = places.own_preferences if is_local or holds else places.preferences
        path = folder / preferences.FILE
    else:
        path = _file_of(places, block)
        holds += [Hold.SHARED] * (caller == "background" and would_share(path))
    holds += [Hold.INFERRED] * (not block.validated)
    if isinstance(block, FocusBlock):
        if _has_newer_focus(workspace.opened("state", project=checkout), block):
            return Destination(checkout, path, void=("outdated", "the focus has been set since"))
        return Destination(checkout, path, holds)
    if caller == "background" and block.title in SINGLE_VALUED:
        return Destination(checkout, path, holds)  # The later statement stands, unreviewed.
    namesake = _namesake(workspace.opened("user", project=checkout), block)
    return Destination(checkout, path, holds, namesake=namesake)


def shares_name(one: Block, other: Block) -> bool:
    """Whether writing the one would replace the other, which a person has to allow."""
    return (
        one.record == other.record in ("preference", "decision")
        and one.title.casefold() == other.title.casefold()
        and one.title not in SINGLE_VALUED
        and one.claim != other.claim
    )


def write(
    workspace: Workspace, files: Files, block: Block, to: Destination, replaces: bool
) -> Written:
    """With `replaces`, a person has chosen it over its namesake, however old it is."""
    places = workspace.places(to.checkout)
    said = min(
        block.said_at.astimezone(), local_now()
    )  # The transcript's clock may have been ahead.
    moment, quote = None if replaces else said, block.persons_words
    match block:
        case MemoryBlock():
            assert to.route
            workspace.prepare(to.route.store)
            return Written(writers.write(files, block, to.route), block.id)
        case EpisodeBlock():
            path = episodes.add(files, places, block.detail, block.said_at.astimezone())
            return Written(path, path.name)
        case FocusBlock():
            state = workspace.opened("state", files, to.checkout)
            earlier = focus.current(state)
            if earlier and not earlier.text.startswith(FOCUS_OPENING):
                context.add_note(state, f"Earlier focus: {earlier.text}")
            focus.set_focus(replace(state, now=said), block.detail)
            return Written(_file_of(places, block), block.id)
        case DecisionBlock():
            given = Decision(block.title, block.verdict, block.detail, reason=quote)
            logged = recording.decide(workspace.opened("user", files, to.checkout), given, moment)
            return Written(_file_of(places, block), logged.decision.id)
        case PreferenceBlock():
            stated = Preference(
                block.title, block.detail, not block.validated, group="", quote=quote
            )
            assert to.path
            store = workspace.opened("user", files, to.checkout)
            here = to.path.parent != places.preferences
            may_copy = workspace.may_copy_preferences(to.checkout)
            noted = recording.prefer(store, stated, moment, here, may_copy)
            return Written(to.path, preferences.id_of(noted.preference))


def _of_memory(
    workspace: Workspace, project: Project, block: MemoryBlock, caller: Caller, shares: bool | None
) -> Destination:
    own = workspace.store(project, background=caller == "background")
    is_given = caller == "person" and block.origin in ("person", "agent") and not block.transcript
    if not (is_given if shares is None else shares):
        own = own.personal or own
    target = route(block, project.name, own, workspace.global_store)
    holds = {
        Hold.SENSITIVE: bool(target.sensitive),
        Hold.AMBIGUOUS_SCOPE: target.ambiguous,
        Hold.NEW_DIR: target.needs_folder,
        Hold.REPLACES_TEXT: caller != "person" and writers.replaces_text(block, target),
    }
    path = writers.target_of(target)
    return Destination(project, path, [hold for hold, applies in holds.items() if applies], target)


def _file_of(places: Places, block: Block) -> Path:
    if block.record == "focus":
        return layout.paths(places.state)["context"]
    return places.user / decisions.FILE


def _namesake(store: Opened, block: Block) -> Record | None:
    """One from the same words is only this block, worded anew."""
    places, quote = store.places, block.persons_words
    files = [places.user / decisions.FILE, *sorted(places.user.glob(decisions.ARCHIVES))]
    if block.record == "preference":
        is_own = not would_share(places.user / preferences.FILE)
        standing = personal.in_force(store, is_own).get(folded(block.title))
        files = [standing[1]] if standing else []
    for file in files:
        for _, _, record in records_at([UserStore(places), PreferenceStore(places)], file):
            name = record.title.partition(": ")[0] if record.type == "preference" else record.title
            is_open = record.claim and not record.superseded_by
            is_other = record.claim != block.claim and not (quote and quote in record.text)
            if name.casefold() == block.title.casefold() and is_open and is_other:
                return record
    return None


def _has_newer_focus(state: Opened, block: FocusBlock) -> bool:
    """One that somebody set during the session says more than ours would."""
    if (present := focus.current(state)) is None:
        return False
    path = _file_of(state.places, block)
    set_at = present.time or modified_at(path)
    if set_at > datetime.now(UTC):
        return False  # By a clock that ran ahead.
    if present.text.startswith(FOCUS_OPENING):
        return set_at > block.said_at
    # A layout may keep only the minute.
    return set_at >= (block.since or block.said_at).replace(second=0, microsecond=0)
