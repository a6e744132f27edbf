"""Where the work stands, as a value. It imports little, since every recall may hold one."""

from datetime import datetime
from pathlib import Path
from typing import Literal

from afterword.pipeline.blocks.kinds import Value

Ending = Literal["answered", "unanswered", "interrupted"]
ENDINGS: dict[Ending, str] = {
    "answered": "It ended with",
    "unanswered": "No reply followed",
    "interrupted": "It broke off after",
}


class LastSession(Value):
    session_id: str
    agent: str
    branch: str
    transcript: str
    ended_at: datetime
    request: str
    line: int | None
    """Of the request, in the transcript."""
    ending: Ending
    """`unanswered`: the request has no reply. `interrupted`: the assistant was still at work."""
    outcome: str
    """From the assistant's report, or its last words."""
    left_open: list[str]


class LeftHandoff(Value):
    title: str
    written: datetime
    steps: list[str]
    source: Path
    trusted: bool
    """False for one that came with a clone."""


class Recap(Value):
    branch: str
    """The one that is checked out now."""
    last: LastSession | None
    handoff: LeftHandoff | None
    focus: str
    uncommitted: list[str]
    unpushed: int | None
    """Commits that no remote has. None where there is no remote."""

    @property
    def is_known(self) -> bool:
        """Whether it says more than git does."""
        return bool(self.last or self.handoff or self.focus)
