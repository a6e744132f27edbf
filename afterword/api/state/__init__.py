"""Working state: the focus, tasks and patterns that outlive a context window.

Each function takes `memory_root`, a folder in place of the project's `design/memory`. Names load
on first use, so that a command imports only what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from afterword.api.state.checking import align as align
    from afterword.api.state.checking import health as health
    from afterword.api.state.checking import init as init
    from afterword.api.state.checking import recover as recover
    from afterword.api.state.checking import repair as repair
    from afterword.api.state.checking import start_fresh as start_fresh
    from afterword.api.state.checking import validate as validate
    from afterword.api.state.context import add_decision as add_decision
    from afterword.api.state.context import add_note as add_note
    from afterword.api.state.context import add_progress as add_progress
    from afterword.api.state.context import get_errors as get_errors
    from afterword.api.state.context import log_error as log_error
    from afterword.api.state.context import set_focus as set_focus
    from afterword.api.state.keeping import archive as archive
    from afterword.api.state.keeping import back_up as back_up
    from afterword.api.state.keeping import clear_errors as clear_errors
    from afterword.api.state.keeping import compact as compact
    from afterword.api.state.keeping import list_archived as list_archived
    from afterword.api.state.keeping import list_backups as list_backups
    from afterword.api.state.keeping import prepare_compaction as prepare_compaction
    from afterword.api.state.keeping import restore_archived as restore_archived
    from afterword.api.state.keeping import roll_back as roll_back
    from afterword.api.state.keeping import verify_compaction as verify_compaction
    from afterword.api.state.patterns import add_pattern as add_pattern
    from afterword.api.state.patterns import reindex as reindex
    from afterword.api.state.patterns import search_patterns as search_patterns
    from afterword.api.state.questions import add_question as add_question
    from afterword.api.state.questions import answer_question as answer_question
    from afterword.api.state.questions import open_questions as open_questions
    from afterword.api.state.tasks import add_milestone as add_milestone
    from afterword.api.state.tasks import add_task as add_task
    from afterword.api.state.tasks import critical_path as critical_path
    from afterword.api.state.tasks import list_tasks as list_tasks
    from afterword.api.state.tasks import move_task as move_task
    from afterword.api.state.tasks import update_task as update_task

_EXPORTS = {
    "checking": ("align health init recover repair start_fresh validate"),
    "context": "add_decision add_note add_progress get_errors log_error set_focus",
    "keeping": (
        "archive back_up clear_errors compact list_archived list_backups "
        "prepare_compaction restore_archived roll_back verify_compaction"
    ),
    "patterns": "add_pattern reindex search_patterns",
    "questions": "add_question answer_question open_questions",
    "tasks": "add_milestone add_task critical_path list_tasks move_task update_task",
}

if not TYPE_CHECKING:  # A type checker would take any name for valid if it saw these.
    __all__ = sorted(" ".join(_EXPORTS.values()).split())

    def __getattr__(name: str) -> object:
        for module, names in _EXPORTS.items():
            if name in names.split():
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
