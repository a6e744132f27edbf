"""Read the person's own commit messages, as one session for each project and month."""

import re
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from afterword.config.limits import FIRST_COMMITS, MONTHS_OF_COMMITS
from afterword.pipeline.storage import authored, git
from afterword.pipeline.text.patterns import lazy
from afterword.pipeline.transcripts.turns import TranscriptError, Turn

NAME = "git"

_SESSION = lazy(r"commits-\d{4}-\d\d-([0-9a-f]{8})")
_HASH = lazy(r"#([0-9a-f]{12})$")
_NOT_A_MESSAGE = lazy(
    r"(?:fixup|squash|amend)! |Merge (?:branch|pull request|remote-tracking|tag) "
)
# What `merge --squash` lists may be anybody's.
_SQUASHED = lazy(r"(?ms)^Squashed commit of the following:$.*")
_BY_AN_AGENT = lazy(
    r"(?im)^(?:co-authored-by|made-with):[ \t]*+(?:.*(?:noreply@(?:anthropic|openai)\.com|\[bot\]"
    r"|@(?:cursor\.com|aider\.chat|opencode\.ai|ampcode\.com|all-hands\.dev))"
    r"|(?:(?:github|openai|google) )?(?:claude|codex|copilot|cursor|gemini|aider|opencode|chatgpt)"
    r"(?:[ -](?:code|cli|agent|opus|sonnet|haiku|\d|\().*| *<.*|[ \t]*$))"
    r"|^(?:assisted|generated)-by:|^\W*generated (?:with|by) \[?(?:claude|codex|opencode|crush)"
    r"|\Aaider: |\(aider\)$"
)
_TRAILER = lazy(
    r"(?i)(?:[a-z]++(?:-[a-z]++)*-(?:by|id|on|to|with|session|url)|cc|link|bug):\s.*"
    r"|(?:fixes|closes|resolves|refs?|see):? (?:\S*[#/\d]\S* ?)++(?:\(\".*)?"
    r"|\(cherry picked from commit \w+\)|This reverts commit \w+\.|\W*generated (?:with|by) \[.*"
)
_REVERT = lazy(r'(?:Revert|Reapply) ".*"')
_STANDS_ALONE = lazy(r"\s*(?:[-*+•>#|]|\d{1,3}[.)]\s|```|~~~|[\w.-]+ ?[:=] ?\S*$|$)| {4}|\t")
_WRAPPED_FROM = 50
_TELLING_BYTES = 40
_CHOOSES = lazy(
    r"(?i)\b(?:because|since|so|instead|rather|over|not|never|always|use|prefer|switch|replace)\b"
)
_ARGUES = lazy(r"(?i)\b(?:because|since|instead of|rather than|from now on|we|decided)\b")


def session_name(month: str, series: str) -> str:
    return f"commits-{month}-{series}"


def series_of(session: str) -> str:
    """What all of a project's sessions of commits share. Empty for any other session."""
    return found[1] if (found := _SESSION.fullmatch(session)) else ""


def hash_in(path: str) -> str:
    """The commit that a turn's `path`, and so a block's `transcript`, names. Empty if none."""
    return found[1] if (found := _HASH.search(path)) else ""


def is_slight(turn: Turn) -> bool:
    """A few words that name no choice are worth finding, and not worth a call."""
    lines = [line for line in turn.text.split("\n") if line and not line.startswith("> ")]
    said = "\n".join(lines)
    return len(lines) < 2 and len(said.encode()) < _TELLING_BYTES and not _CHOOSES.search(said)


def with_subject_quoted(turn: Turn) -> Turn:
    """A subject is imperative by custom, and the fitted weights would take it for an order."""
    is_argued = _ARGUES.search(subject := turn.text.partition("\n")[0])
    return turn if is_argued or subject.startswith(">") else replace(turn, text=f"> {turn.text}")


@dataclass
class History:
    """Of one project, in all its clones. Git is asked once, and only if it has to be."""

    clones: Sequence[Path]
    since: float
    start: Sequence[float] | None
    """Where the first look stopped: a time, and how many messages of that very time it took."""
    has_failed: bool = False

    def turns(self, month: str) -> list[Turn]:
        if month not in self.months:
            raise TranscriptError("git did not give its commits. Check `git log` there.")
        return self.months[month]

    @cached_property
    def months(self) -> dict[str, list[Turn]]:
        """The turns of each, oldest first."""
        turns = self._newest_first()
        times = [turn.at.timestamp() if turn.at else 0 for turn in turns]
        if self.start is None and turns:
            taken = times[:FIRST_COMMITS]
            self.start = (taken[-1], taken.count(taken[-1])) if taken != times else (0, 0)
        floor, at_floor = self.start or (0, 0)
        room = sum(at > floor for at in times) + min(times.count(floor), int(at_floor))
        months = defaultdict[str, list[Turn]](list)
        for turn, at in reversed([*zip(turns, times, strict=True)][:room]):
            if at >= self.since:
                months[f"{turn.at:%Y-%m}"].append(turn)
        return dict([*months.items()][-MONTHS_OF_COMMITS:])

    def _newest_first(self) -> list[Turn]:
        """Each message once, from the commit that had it first."""
        found: list[tuple[authored.Commit, Path]] = []
        written_here: set[str] = set()
        for root in self.clones:
            try:
                own, reflog = authored.own_commits(root)
            except git.RefusedError:
                self.has_failed = True
                continue
            found += [(commit, root) for commit in own if commit.at < time.time() + 86400]
            written_here.update(_written_here(reflog))
        turns: dict[str, Turn] = {}
        found.reverse()  # Those of one second keep git's order.
        for commit, root in sorted(found, key=lambda each: each[0].at):
            if not (text := prose(commit.message)):
                continue
            at, path = datetime.fromtimestamp(commit.at, UTC), f"{root}#{commit.name[:12]}"
            turn = turns.setdefault(text, Turn("user", text, None, at, path=path))
            if text not in written_here:  # Anybody can write an author line, or an agent's.
                turns[text] = replace(turn, origin="unknown")
            elif _BY_AN_AGENT.search(f"{commit.message}\n{commit.author}"):
                turns[text] = replace(turn, role="assistant")
        return [*reversed(turns.values())]


def _written_here(reflog: Sequence[authored.Visit]) -> Iterator[str]:
    """By how each message first came to a branch, so that amending a stranger's adopts nothing."""
    first = {(each.log, prose(each.message)): each.is_written for each in reflog}
    return (text for (_, text), is_written in first.items() if is_written)


def prose(message: str) -> str:
    """What its author wrote for a reader, with each wrapped paragraph on one line."""
    if _NOT_A_MESSAGE.match(message):
        return ""
    subject, *body = _SQUASHED.sub("", message).strip().split("\n")
    lines, may_go_on = [f"> {subject}" if _REVERT.match(subject) else subject], False
    for line in map(str.rstrip, body):
        if _TRAILER.fullmatch(line) and "<private" not in line.lower():
            continue
        if may_go_on and not _STANDS_ALONE.match(line):
            lines[-1] += f" {line.strip()}"
        else:
            lines.append(line)
        may_go_on = len(line) >= _WRAPPED_FROM and " " in line.strip()
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()
