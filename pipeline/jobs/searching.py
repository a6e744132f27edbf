"""Ask one store a question."""

from collections.abc import Sequence
from functools import partial

from afterword.pipeline.search.recall import Question, Result, answer
from afterword.pipeline.search.records import Shelf
from afterword.pipeline.workspace import Workspace


def search_in(
    workspace: Workspace, shelves: Sequence[Shelf], text: str, limit: int, kind: str | None = None
) -> list[Result]:
    index, visibility = workspace.index, workspace.visibility(workspace.project)
    return index.search(shelves, partial(answer, index, Question(text, limit, kind), visibility))
