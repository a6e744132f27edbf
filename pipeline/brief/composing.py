"""Gather the brief from the five stores."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from afterword.config.errors import AfterwordError
from afterword.config.loading import PROJECT_FILE
from afterword.pipeline.blocks.backlog import Entry
from afterword.pipeline.blocks.kinds import RULE_CATEGORIES, Hold
from afterword.pipeline.brief import cache, memories, news, recap, wording
from afterword.pipeline.brief.standing import ENDINGS
from afterword.pipeline.brief.wording import Part
from afterword.pipeline.extraction.orders import is_standing_order
from afterword.pipeline.search.records import Record
from afterword.pipeline.storage.git import project_checkout
from afterword.pipeline.storage.projects import Project, all_keys
from afterword.pipeline.stores.findings.store import CONFIG, open_store
from afterword.pipeline.stores.state import focus
from afterword.pipeline.stores.user import pending, personal, preferences
from afterword.pipeline.text.secrets import redact
from afterword.pipeline.text.words import shorten
from afterword.pipeline.workspace import Workspace

_PINNED, _RULES, _RECAP, _REST = range(4)
_LONGEST_NOTE = 400
_LONGEST_RECAP_LINE = 200
_MOST_NOTICES = 3
_MOST_WATCHED = 100
_POINTER = (
    "More is on record: `afterword recall QUERY` searches it, `afterword why ID` gives quotes."
)

_UNJOINED = (
    "This repository has memories that its team shares. They are left out until the user, and "
    "not an agent, joins with `afterword share`."
)
_MOST_NEWS = 8

_Told = tuple[Record, list[str]]
"""What the rule of visibility judges, and the lines that tell it."""


@dataclass(frozen=True)
class Composed:
    text: str
    """Empty where nothing is known."""
    held: int
    corrections: list[Entry]
    """The held items that the person is asked to accept."""
    problems: list[str]
    named: list[Path]
    """The files of the repository that it rests on."""


def accepting(entry: Entry) -> str:
    return f"afterword review --accept {entry.block.id}"


def compose(workspace: Workspace, project: Project, budget: int) -> Composed:
    visibility = workspace.visibility(project)
    stores, work = workspace.memory_stores(project), memories.Work.in_checkout(project.root)
    chosen = memories.choose(stores, visibility, work, wording.most_entries(budget))
    problems = chosen.problems
    held = workspace.backlog.entries("held", all_keys(workspace.db, project))

    def unless_damaged(read: Callable[[Workspace, Project], Iterable[_Told]]) -> list[str]:
        try:
            told = [each for each in read(workspace, project) if visibility.may_tell(each[0])]
        except AfterwordError as error:  # The other stores still have something to say.
            problems.append(str(error))
            return []
        return [line for _, lines in told for line in lines]

    def of_memories(heading: str, worth: memories.Worth, rank: int) -> Part:
        entries, unworded = chosen.parts[worth]
        return Part(heading, entries, rank, unworded)

    parts = [
        Part("Where the work stood (a record, not a task)", unless_damaged(_recap), _RECAP),
        of_memories("Pinned by the user", "pinned", _PINNED),
        of_memories("Standing corrections and rules", "rule", _RULES),
        Part("The user's preferences", unless_damaged(_preferences), _RULES),
        Part("Current focus", unless_damaged(_focus), _REST),
        Part("Pending with the user", unless_damaged(_pending), _REST),
        Part("Open critical findings", unless_damaged(_critical_findings), _REST, 0, _RULES),
        of_memories("Background to this branch and its changed files", "related", _REST),
        of_memories("Decided, or kept on request", "kept", _REST),
    ]
    closing = [f"Items held for the user's review: {len(held)}."] if held else []
    episodes = workspace.places(project).episodes
    has_episodes = any(episodes.glob("*.md")) and visibility.is_trusted(episodes)
    closing += ["Earlier work is listed by `afterword episode recent`."] if has_episodes else []
    closing += [_UNJOINED] if workspace.can_join(project) else []
    is_known = closing or any(part.entries for part in parts)
    return Composed(
        text=wording.fitted(parts, [*closing, _POINTER], budget) if is_known else "",
        held=len(held),
        corrections=[entry for entry in reversed(held) if _is_correction(entry)],
        problems=problems,
        named=[*visibility.code.files_seen, *(project.root / name for name in chosen.named)],
    )


def renew(
    workspace: Workspace, project: Project, folder: str, is_shown: bool = False
) -> tuple[str, str]:
    """Compose and keep what the start hook gives the agent, and what it shows the person.

    It is not kept while there is news that the person has not been shown.
    """
    home, watched = str(workspace.home), [str(path) for path in _sources(workspace, project)]
    keys = all_keys(workspace.db, project)
    watched += [f"{workspace.archive.folder_of(key)}{os.sep}" for key in keys]
    signed = cache.signature(home, watched)  # Taken first, so a change meanwhile is noticed.
    brief = compose(workspace, project, workspace.settings.brief_tokens)
    notices = [
        f"afterword: a correction waits ({_gist(entry)}). To accept it: {accepting(entry)}"
        for entry in brief.corrections[:_MOST_NOTICES]
    ]
    texts = brief.text, "\n".join([*notices, *(f"afterword: {each}" for each in brief.problems)])
    told = news.take(workspace, project, _MOST_NEWS) if is_shown else []
    if signed and not workspace.db.is_read_only and not news.has_any(workspace, project):
        named = [f"{path}{os.sep * path.is_dir()}" for path in dict.fromkeys(brief.named)]
        cache.write(home, folder, signed, texts, watched, named[:_MOST_WATCHED])
    return texts[0], "\n".join(filter(None, [*(f"afterword: {each}" for each in told), texts[1]]))


def _sources(workspace: Workspace, project: Project) -> list[Path]:
    places, root, checkout = workspace.places(project), project.root, project_checkout(project.root)
    paths = [workspace.home / "config.toml", root / PROJECT_FILE, root / CONFIG]
    paths += [checkout.common_folder / "config" if checkout else root / ".git"]
    paths += checkout.head_files if checkout else []
    paths += [store.root for store in workspace.memory_stores(project)]
    paths += [places.episodes, places.user, places.state, root / ".session_memory"]
    paths += [root / "thoughts" / "shared" / "handoffs", places.preferences]
    paths += [folder / preferences.FILE for folder in places.copied_to]
    try:
        return [*paths, open_store(root).folder]
    except AfterwordError:
        return paths


def _is_correction(entry: Entry) -> bool:
    block, is_conflict = entry.block, Hold.CONTRADICTION in entry.holds
    is_theirs = bool(block.persons_words) or block.origin == "person"
    return block.record == "memory" and is_theirs and (is_conflict or block.type in RULE_CATEGORIES)


def _gist(entry: Entry) -> str:
    return "sensitive" if Hold.SENSITIVE in entry.holds else shorten(entry.block.detail, 120)


def _recap(workspace: Workspace, project: Project) -> Iterator[_Told]:
    """A request is one entry with its ending, since alone it would read as open."""
    last = recap.last_session(workspace, project, unasked=True)
    if last:
        where = ", ".join(filter(None, [last.agent, last.branch and f"branch {last.branch}"]))
        said = {
            "the user had asked": last.request,
            ENDINGS[last.ending].lower(): last.outcome,
            "the assistant left open": " ".join(last.left_open[:2]),
        }
        quotes = [f"{name}: “{shorten(t, _LONGEST_RECAP_LINE)}”" for name, t in said.items() if t]
        quotes += ["no reply followed"] * (last.ending == "unanswered")
        text = f"In an earlier session {'; '.join(quotes)}."
        source = f"{last.ended_at.astimezone():%F %H:%M}, {where}".rstrip(", ")
        record = Record(id="recap", kind="session", path=workspace.home, title="", text=text)
        yield record, [wording.entry(text, source)]
    left = recap.newest_handoff(workspace, project)
    if left and left.trusted and not (last and (last.ended_at - left.written).days > 0):
        steps = [step for step in left.steps if not is_standing_order(step)]
        text = "; next: ".join(
            shorten(t, _LONGEST_RECAP_LINE) for t in [left.title, *steps[:1]] if t
        )
        record = Record(id="handoff", kind="user", path=left.source, title="", text=text)
        source = f"{left.written.astimezone():%F}, {left.source.name}"
        yield record, [wording.entry(f"A handoff says: {text}", source)] if text else []


def _critical_findings(_: Workspace, project: Project) -> Iterator[_Told]:
    for run in {run.skill: run for run in open_store(project.root).runs()}.values():
        for each in run.findings:
            if each.severity == "Critical" and each.is_open and each.dismissed is None:
                record = Record(
                    id=each.key,
                    kind="finding",
                    path=run.path,
                    title=each.title,
                    text=each.description,
                )
                yield record, [wording.entry(each.title, f"{run.skill}, {run.day}")]


def _preferences(workspace: Workspace, project: Project) -> Iterator[_Told]:
    store = workspace.opened("user", project=project)
    is_heeded = workspace.trust(project).covers(store.root)
    for each, path in reversed(personal.in_force(store, is_heeded).values()):
        name = preferences.id_of(each)
        record = Record(id=name, kind="user", path=path, title=each.text, text=each.quote)
        yield record, [wording.entry(each.text, each.origin)]


def _focus(workspace: Workspace, project: Project) -> Iterator[_Told]:
    store = workspace.opened("state", project=project)
    if now := focus.current(store):
        day = f"{now.time.astimezone():%F}" if now.time else ""
        record = Record(id="focus", kind="state", path=store.root, title="", text=now.text)
        lines = [
            shorten(redact(line), _LONGEST_NOTE) for line in filter(str.strip, now.text.split("\n"))
        ]
        yield record, [wording.entry(lines[0], day), *map(wording.entry, lines[1:])]


def _pending(workspace: Workspace, project: Project) -> Iterator[_Told]:
    store = workspace.opened("user", project=project)
    items = pending.items(store)
    for item in sorted(items, key=lambda item: item.priority == "normal"):
        record = Record(id=item.id, kind="user", path=store.root, title="", text=item.summary)
        yield record, [wording.entry(item.summary, item.id)]
