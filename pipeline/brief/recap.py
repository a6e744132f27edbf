"""Where the work stood when the last session ended, in the words that were said."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import takewhile, tee
from pathlib import Path

from afterword.pipeline.archive.folder import is_unwanted
from afterword.pipeline.archive.pages import FORGOTTEN, Head, Said
from afterword.pipeline.brief.standing import Ending, LastSession, LeftHandoff
from afterword.pipeline.extraction import cues
from afterword.pipeline.extraction.asking import asked_in, main_request
from afterword.pipeline.extraction.exchanges import Exchange, exchanges
from afterword.pipeline.extraction.orders import is_standing_order
from afterword.pipeline.extraction.sentences import Sentence, split
from afterword.pipeline.extraction.story import Story
from afterword.pipeline.markdown import lists, sections
from afterword.pipeline.search.records import Record
from afterword.pipeline.storage import git
from afterword.pipeline.storage.projects import Project, all_keys
from afterword.pipeline.stores.user import handoff
from afterword.pipeline.stores.user.shelf import UserStore
from afterword.pipeline.text.dates import modified_at
from afterword.pipeline.text.inputs import quoted
from afterword.pipeline.text.sensitive import class_of
from afterword.pipeline.text.words import one_line
from afterword.pipeline.transcripts.turns import Turn
from afterword.pipeline.workspace import Workspace

_LONGEST = 400
_MOST_OPEN = 4
_MOST_SESSIONS = 10
_LAST_MESSAGES = 30
_STEPS = re.compile(r"(?i)\b(next|action items?|to-?dos?|remaining|resume|what to do)\b")

Shown = Callable[[str], bool]


def discretion(workspace: Workspace, project: Project) -> Shown:
    """Nobody has asked for a sensitive topic here, or for what they had forgotten."""
    classes, stones = workspace.sensitive_classes(project), workspace.tombstones_of(project)
    return lambda text: (
        not (FORGOTTEN in text or class_of(text, classes))
        and not any(each.is_told_in(f"“{text}”") for each in stones)
    )


def last_session(workspace: Workspace, project: Project, unasked: bool) -> LastSession | None:
    """The newest with a request. What an agent is told `unasked` holds no rule and no clone's."""
    archive, is_discreet = workspace.archive, discretion(workspace, project)
    keys = all_keys(workspace.db, project)
    blocks = (entry.block for entry in workspace.backlog.entries("held", keys))
    held = [
        one_line(e.quote) for b in blocks if b.record == "memory" for e in b.evidence if e.quote
    ]
    heads = [head for head in archive.heads(keys) if head.is_conversation][:_MOST_SESSIONS]
    options, root = workspace.settings.transcripts, str(project.root)
    heads = [head for head in heads if not is_unwanted(head.folder or root, head.ended, options)]
    heads.sort(key=lambda head: _is_of_another_worktree(head, project))

    def is_shown(text: str) -> bool:
        # A rule reaches the brief as a memory, which may be held, replaced or ended.
        is_rule = cues.ASKED_TO_KEEP.search(text) or is_standing_order(text)
        is_held = any(text in quote or quote in text for quote in held)
        return is_discreet(text) and not (unasked and (is_rule or is_held))

    for head in heads:
        if unasked and not workspace.trust(project).covers(Path(head.transcript)):
            continue
        said = archive.read(head)
        own = [at for at, each in enumerate(said) if each.speaker == "user"][-_LAST_MESSAGES:]
        if own and (found := _ending(head, said[max(0, own[0] - 1) :], is_shown, unasked)):
            return found
    return None


def first_request(said: Sequence[Said], is_shown: Shown) -> str:
    own = [each for each in said if each.speaker == "user"]
    asked = (found for each in own for found in _exchanges([each], is_shown))
    return _joined(asked_in(first)) if (first := main_request(asked)) else ""


def newest_handoff(workspace: Workspace, project: Project) -> LeftHandoff | None:
    """Ours or another tool's. A later one stands for those before it."""
    found = [*_others_handoffs(workspace, project), *_own_handoff(workspace, project)]
    if not found:
        return None
    written, title, steps, path = max(found)
    is_shown = discretion(workspace, project)
    return LeftHandoff(
        title=quoted(title, _LONGEST) if is_shown(title) else "",
        written=written,
        steps=[quoted(step.replace("**", ""), _LONGEST) for step in steps if is_shown(step)],
        source=path,
        trusted=workspace.trust(project).covers(path),
    )


def _is_of_another_worktree(head: Head, project: Project) -> bool:
    if not (head.folder and Path(head.folder).is_dir()):
        return False
    with suppress(git.RefusedError):
        there, here = map(git.project_checkout, (Path(head.folder).resolve(), project.root))
        return bool(there and here and there != here and there.common_folder == here.common_folder)
    return False


def _ending(head: Head, said: Sequence[Said], is_shown: Shown, unasked: bool) -> LastSession | None:
    searched, seen = tee(_exchanges(said, is_shown))
    if not (asked := main_request(searched)):
        return None
    since = [*takewhile(lambda each: each is not asked, seen), asked][::-1]
    request = asked_in(asked)
    story = Story(since, with_steps=not unasked)
    is_unanswered = said[-1].speaker == "user" and not any(each.outcome for each in since)
    ending: Ending = "unanswered" if is_unanswered else "answered"
    if said[-1].form == "ran" or (said[-1].speaker == "assistant" and story.breaks_off):
        ending = "interrupted"
    report = story.last_words if ending == "interrupted" else story.report
    left = [_joined([each]) for each in story.left_open if not (each in report or each.by_user)]
    if since[-1] is not asked and said[-1].speaker == "user" and (chore := asked_in(since[-1])):
        left = [f"No reply followed “{_joined(chore)}”"]
    return LastSession(
        session_id=head.session_id,
        agent=head.agent,
        branch=head.branch,
        transcript=head.transcript,
        ended_at=head.ended,
        request=_joined(request),
        line=request[0].line,
        ending=ending,
        outcome=_joined(report),
        left_open=left[:_MOST_OPEN],
    )


def _exchanges(said: Sequence[Said], is_shown: Shown) -> Iterator[Exchange]:
    """The last comes first. Screening is slow, so only those that are asked for are screened."""
    turns = [
        Turn(
            each.speaker,
            each.text,
            each.line,
            each.at,
            "answer" if each.form == "answered" else "plain",
            origin="pasted" if each.form == "pasted" else "typed",
        )
        for each in said
        if each.form != "ran"
    ]
    for each in reversed(exchanges(s for turn in turns for s in split(turn))):
        own, reply = ([s for s in part if is_shown(s.text)] for part in (each.said, each.outcome))
        # The reply to what is withheld would retell it.
        yield replace(each, said=own, outcome=reply if own or not each.said else [])


def _joined(sentences: Sequence[Sentence]) -> str:
    texts = [each.text for each in sentences]
    ended = [text if re.search(r"[.!?:;,。！？]$", text) else f"{text}." for text in texts[:-1]]
    return quoted(" ".join([*ended, *texts[-1:]]), _LONGEST)


_Handoff = tuple[datetime, str, list[str], Path]


def _own_handoff(workspace: Workspace, project: Project) -> Iterator[_Handoff]:
    store = workspace.opened("user", project=project)
    path = store.root / handoff.FILE
    if path.is_file():
        own = handoff.read(store)
        if steps := [step for step in own.resume if step != handoff.USUAL_STEP]:
            yield modified_at(path), own.current_project, steps, path


def _others_handoffs(workspace: Workspace, project: Project) -> Iterator[_Handoff]:
    forgotten = workspace.visibility(project).forgotten
    for shelf in UserStore(workspace.places(project)).shelves():
        for name, _, _ in shelf.listing() if shelf.only is None else []:
            with suppress(OSError, ValueError):  # Recall names a file that cannot be read.
                records = shelf.parse(path := shelf.root / name, shelf.read(path))
                for each in records:
                    if each.type == "handoff" and each.id not in forgotten:
                        yield each.recorded or modified_at(path), each.title, _steps(each), path


def _steps(record: Record) -> list[str]:
    lines = record.text.split("\n")
    parts = (s for s in sections.outline(lines) if s.level > 1 and _STEPS.search(s.title))
    part = next(parts, None)
    items = lists.items(lines, part.start, part.stop) if part else []
    return [item.text.removeprefix("[ ] ") for item in items if item.text[:3].lower() != "[x]"][
        :_MOST_OPEN
    ]
