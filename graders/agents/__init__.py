"""Agents' own command lines as models, so that a subscriber needs no key."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from afterword.graders.agents.contract import Agent

_MODULES = {"claude-cli": "claude", "codex-cli": "codex", "gemini-cli": "gemini"}


def agent_for(model: str) -> "Agent | None":
    """The agent that a `model` setting such as `claude-cli/sonnet` names. Only it is imported."""
    if module := _MODULES.get(model.partition("/")[0].lower()):
        agent: Agent = import_module(f"{__name__}.{module}").AGENT
        return agent
    return None
