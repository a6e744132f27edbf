"""The tools that read what was said in this project's past sessions."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

import afterword
from afterword.commands._recap import recap_lines
from afterword.mcp.projects import ProjectTools
from afterword.mcp.replies import LONGEST_REPLY, fitted, size_of

if TYPE_CHECKING:
    from afterword.pipeline.jobs.excerpting import Excerpt, Spoken

_ROOM_FOR_TURNS = LONGEST_REPLY - 3_500
"""The rest is for their ids and times, the session's names, and warnings."""
_LEAST_OF_A_TURN = 200


class SessionTools(ProjectTools):
    def excerpt(
        self,
        id: Annotated[str, Field(description="An excerpt's, or `earlier` or `later` to read on.")],
        turns: Annotated[int, Field(ge=0, le=5, description="Before it, and after it.")] = 2,
        skip: Annotated[int, Field(ge=0, description="Characters to skip of a long one.")] = 0,
    ) -> object:
        """Read an excerpt that `recall` gave in full, with the turns around it.

        Use it to see what a remark answered, and whether it was then overruled.
        """
        found = afterword.excerpt(id, turns=turns, all_projects=False, project=self.project)
        asked = next(each for each in found.turns if each.id == found.id)
        others = len(found.turns) - 1
        own = fitted(asked.text[skip:], _ROOM_FOR_TURNS - others * _LEAST_OF_A_TURN)
        share = (_ROOM_FOR_TURNS - size_of(own)) // max(others, 1)
        rows = [found.model_dump(exclude={"turns", "source"})]
        for turn in found.turns:
            text, start = (own, skip) if turn is asked else (fitted(turn.text, share), 0)
            row = _spoken(turn) | {"line": turn.line, "text": text}
            end = start + len(text)
            rows.append(row | ({"cut": f"Read on with skip={end}"} if end < len(turn.text) else {}))
        return rows

    def sessions(
        self,
        on: Annotated[str | None, Field(description="YYYY-MM-DD, today or yesterday.")] = None,
        limit: Annotated[int, Field(ge=1, le=20)] = 5,
    ) -> object:
        """Recap where the work stands, and list this project's latest sessions, across agents.

        The recap has the last request, how it ended, what was left open, the branch, and
        uncommitted or unpushed work. With a day, only that day's sessions are given. Use it when
        the user resumes work, or asks what was done. A past request is not a present one.
        """
        past = afterword.sessions(on=on, limit=limit, project=self.project)
        lines: list[object] = [] if on else [*recap_lines(afterword.recap(project=self.project))]
        lines += (
            {"at": _minute(each.active_at)}
            | each.model_dump(include={"session_id", "agent", "branch", "request"})
            for each in past.sessions
        )
        lines += ["There are earlier ones."] * past.has_more
        return self._discreet(lines) or "No session is on record for that day."


def cited(excerpt: "Excerpt") -> dict[str, object]:
    """Without its transcript's long path, which `excerpt` gives."""
    place = excerpt.model_dump(include={"agent", "session_id", "line"})
    return _spoken(excerpt) | place | {"text": excerpt.snippet}


def _spoken(turn: "Excerpt | Spoken") -> dict[str, object]:
    by = {"pasted": "pasted text, not the user's words", "ran": f"{turn.speaker}, a command"}
    return {"id": turn.id, "by": by.get(turn.form, turn.speaker), "at": _minute(turn.said_at)}


def _minute(moment: datetime) -> str:
    return f"{moment.astimezone():%F %R}"
