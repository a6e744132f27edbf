"""Offer the agent's own cheap model, which picks memories far better than the embedded one."""

from collections.abc import Callable

from afterword.config.settings import Settings
from afterword.graders.agents import agent_for, process
from afterword.graders.backends import what_leaves

_FIGURES = """\
On 30 sessions that nothing was tuned on, with 68 things worth keeping:
  the embedded model found 4, and its 6 memories were useful. It is a download of 3.3 GB.
  a large model found 67, and 82 of its 90 memories were useful. It takes one call a session.
`{model}` is smaller than the model that was measured. `afterword eval` scores it."""


def accepted_model(settings: Settings, target: str, approve: Callable[[str], bool]) -> str | None:
    """Its name, if the person says yes. One who has chosen a model is not asked."""
    agent = agent_for(f"{target}-cli")
    is_chosen = {"model", "model_file"} & settings.model_fields_set
    if is_chosen or not agent or not process.find(agent.program):
        return None
    offered, model = settings.model_copy(update={"model": agent.name}), agent.cheapest_model()
    lines = [
        f"{agent.title} can pick out your memories with `{model}`, in place of the embedded model.",
        _FIGURES.format(model=model),
        f"{what_leaves(offered)} That is what you and any agent said, in past sessions too, "
        "and never tool output. With the embedded model nothing leaves this machine.",
    ]
    return agent.name if approve("\n".join(lines)) else None
