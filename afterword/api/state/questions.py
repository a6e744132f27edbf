"""Open questions and their answers."""

from collections.abc import Sequence

from afterword.api.state.opening import Folder, Written, editing, reading
from afterword.pipeline.stores.state import pages, questions
from afterword.pipeline.stores.state.questions import Question


def add_question(
    text: str,
    *,
    blocks: Sequence[str] = (),
    priority: str = "",
    memory_root: Folder = None,
    project: Folder = None,
) -> Written:
    """Record an open question, and block the tasks that wait for its answer."""
    with editing("question add", project, memory_root) as state:
        questions.ask(state.files, state.root, text, state.now, blocks=blocks, priority=priority)
    return state.written("context")


def answer_question(
    question: str, answer: str, *, memory_root: Folder = None, project: Folder = None
) -> Written:
    """Close a question, given by its number or by words from it, and record the decision."""
    with editing("question answer", project, memory_root) as state:
        freed = questions.answer(state.files, state.root, question, answer, state.now)
    return state.written("context", freed)


def open_questions(*, memory_root: Folder = None, project: Folder = None) -> list[Question]:
    """In the order that numbers them, from 1."""
    with reading(project, memory_root) as state:
        pages.warn_of_damage(state.files, state.root, "context")
        return questions.open_questions(state.files, state.root)
