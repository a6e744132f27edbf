"""What an agent should know at the start."""

import logging
from collections.abc import Iterator
from typing import Annotated

from afterword.config.errors import InputError
from afterword.config.settings import SMALLEST_BRIEF
from afterword.declaring import Folder, Help, command
from afterword.pipeline.blocks.kinds import Value
from afterword.pipeline.brief import composing, news, wording
from afterword.pipeline.jobs.opening import open_workspace
from afterword.terminal import warning

log = logging.getLogger(__name__)


class Brief(Value):
    text: str
    """Empty where nothing is known."""
    tokens: int
    """An estimate that errs high."""
    held: int
    accept: list[str]
    """For the person: the command that accepts each waiting correction."""
    notices: list[str] = []
    """For the person, and given only once: what a clone or a pull has brought."""


def _lines(known: Brief) -> Iterator[str]:
    yield known.text or "Nothing is known of this project yet."
    for accept in known.accept:
        yield warning(f"A correction waits for the user, who can accept it with: {accept}")


@command("brief", _lines)
def brief(
    *,
    tokens: Annotated[int | None, Help("The budget. Default: `brief_tokens`.")] = None,
    project: Folder = None,
) -> Brief:
    """Show what an agent is told at the start of a session."""
    if tokens is not None and tokens < SMALLEST_BRIEF:
        raise InputError(f"A brief needs {SMALLEST_BRIEF} tokens or more. Allow it more.")
    with open_workspace(project) as workspace:
        budget = tokens or workspace.settings.brief_tokens
        composed = composing.compose(workspace, workspace.project, budget)
        notices = news.take(workspace, workspace.project)
    for problem in (*notices, *composed.problems):
        log.warning("%s", problem)
    return Brief(
        text=composed.text,
        tokens=wording.tokens(composed.text) if composed.text else 0,
        held=composed.held,
        notices=notices,
        accept=[composing.accepting(entry) for entry in composed.corrections],
    )
