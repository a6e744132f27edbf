"""Work out from the settings how a model is reached, how much it takes and what it costs."""

import logging
import os
import re
from dataclasses import dataclass, field
from math import inf
from typing import TYPE_CHECKING, Any

from afterword.config.errors import ConfigError
from afterword.config.progress import Progress
from afterword.config.settings import Limits, Settings
from afterword.graders.addresses import (
    address_of,
    address_variables,
    host_of,
    is_loopback,
    only_settings,
)
from afterword.graders.agents import agent_for
from afterword.graders.dialect import MOST_THINKING_ROOM, Dialect, first_guess
from afterword.graders.providers import import_litellm

if TYPE_CHECKING:
    from afterword.graders.agents.contract import Agent

log = logging.getLogger(__name__)

LOCAL = "local"
NONE = "none"
EMBEDDED_WINDOW = 4096
_OLLAMA_WINDOW = 16_000
"""It sets aside memory for all that it is asked for."""
_UNKNOWN_WINDOW = 32_000
"""A server that has less refuses, and is sent halves."""
_LARGEST_WINDOW = 64_000
"""It holds nearly any session, and models attend less well to the middle of more."""
_OLLAMA_PORT = ":11434"
_AGENT_OVERHEAD = 6000
_LEAST_THINKING_ROOM = 1024
# The seconds that a whole reply may take, unless `limits.call_seconds` is set.
_HOSTED_SECONDS, _AGENT_SECONDS, _LOOPBACK_SECONDS, _EMBEDDED_SECONDS = 120, 300, 600, 1800
# These have no address of their own, and litellm would send some of them to OpenAI.
_NEED_AN_ADDRESS = (
    "azure azure_ai custom_openai hosted_vllm litellm_proxy lm_studio openai_like xinference"
).split()


@dataclass(frozen=True)
class Backend:
    name: str
    window: int
    seconds: float
    """The deadline for a whole reply."""
    arguments: dict[str, Any] = field(repr=False)
    """For `litellm.completion`."""
    input_price: float = 0
    output_price: float = 0
    needs_tool_call: bool = False
    """Whether the reply's schema has to be sent as a tool."""
    overhead: int = 0
    """Tokens set aside for what an agent's command line adds to each request."""
    dialect: Dialect = field(default_factory=Dialect)
    most_room: int = 0
    """The most tokens that a call may spend on thinking."""

    def cost(self, input_tokens: int, output_tokens: int) -> float:
        return input_tokens * self.input_price + output_tokens * self.output_price


def what_leaves(settings: Settings) -> str:
    """One sentence on what the model is sent and who pays. It loads nothing heavy."""
    model, address = settings.model, address_of(settings)
    kinds = (
        "Transcript, commit and report" if settings.transcripts.commits else "Transcript and report"
    )
    sent = f"{kinds} text, with secrets masked, goes to"
    if model.lower() == NONE:
        return "No language model is used, so nothing leaves this machine and nothing is billed."
    if model.lower() == LOCAL:
        return "The model runs on this machine, so nothing leaves it and nothing is billed."
    if agent := agent_for(model):
        return (
            f"{sent} {agent.vendor} through {agent.title}, and draws on the quota of your "
            f"{agent.subscription}."
        )
    if is_loopback(address):
        return f"{sent} a server on this machine, and no further unless that server passes it on."
    where = host_of(address) or f"the provider of `{model}`"
    if settings.input_price == settings.output_price == 0:
        return f"{sent} {where}, which your settings price at nothing, so no cost is capped."
    return (
        f"{sent} {where}, which bills your API key up to ${settings.limits.daily_cost:.2f} a day."
    )


def open_backend(settings: Settings, may_download: bool, progress: Progress) -> Backend:
    """Raises `ConfigError` or `ModelUnavailableError`."""
    if agent := agent_for(settings.model):
        return _subscription(agent, settings)
    if settings.model.lower() != LOCAL:
        return _remote(settings)
    from afterword.graders.embedded.provider import register
    from afterword.graders.embedded.weights import ensure_weights

    window = settings.context_tokens or EMBEDDED_WINDOW
    name = register(ensure_weights(settings, may_download, progress), window)
    return Backend(
        LOCAL, window, settings.limits.call_seconds or _EMBEDDED_SECONDS, {"model": name}
    )


def _subscription(agent: "Agent", settings: Settings) -> Backend:
    from afterword.graders.agents.asking import locate
    from afterword.graders.agents.provider import register

    model = settings.model.partition("/")[2] or agent.cheapest_model()
    if not re.fullmatch(r"\w[\w.:/@\[\]-]*", model):  # It becomes an argument.
        raise ConfigError(
            f"`{model}` is not a model's name. Write it as in "
            f"`{agent.name}/{agent.cheapest_model()}`."
        )
    locate(agent)
    window = settings.context_tokens or _LARGEST_WINDOW
    seconds = settings.limits.call_seconds or _AGENT_SECONDS
    arguments = {"model": register(agent, model, seconds)}
    return Backend(f"{agent.name}/{model}", window, seconds, arguments, overhead=_AGENT_OVERHEAD)


def _remote(settings: Settings) -> Backend:
    litellm, name, address = import_litellm(), settings.model, address_of(settings)
    if address and not address.startswith(("http://", "https://")):
        raise ConfigError("`api_base` is not an address. Start it with http:// or https://.")
    try:
        with only_settings(address):
            provider = litellm.get_llm_provider(name)[1]
    except litellm.BadRequestError:
        raise ConfigError(
            f"`{name}` is not a model that afterword knows. Use `local`, `none`, `claude-cli`, "
            "`codex-cli`, `gemini-cli`, or a litellm name with its provider, such as `openai/…`, "
            "`anthropic/…` or `ollama_chat/…`."
        ) from None
    if not address and provider in _NEED_AN_ADDRESS:
        raise ConfigError(f"`{name}` has no address. Set `api_base` in config.toml.")
    for variable in address_variables() if not settings.api_base else ():
        if variable.startswith(f"{provider.removesuffix('_chat').upper()}_"):
            log.warning("%s is ignored. Set `api_base` to choose the model's address.", variable)
    facts = litellm.model_cost.get(name) or litellm.model_cost.get(name.partition("/")[2]) or {}
    is_ollama = provider.startswith("ollama")
    is_free = is_loopback(address)
    known_window = None if address or is_ollama else facts.get("max_input_tokens")
    usual_window = _OLLAMA_WINDOW if is_ollama else _UNKNOWN_WINDOW
    if not is_ollama and _OLLAMA_PORT in (address or ""):
        usual_window = EMBEDDED_WINDOW  # By its other route it takes no window, and cuts silently.
    window = settings.context_tokens or min(known_window or usual_window, _LARGEST_WINDOW)
    seconds = settings.limits.call_seconds or (_LOOPBACK_SECONDS if is_free else _HOSTED_SECONDS)
    arguments: dict[str, Any] = {"model": name, "timeout": seconds}
    if address:
        arguments["api_base"] = address
    if is_ollama:  # It would otherwise cut a long prompt without saying so.
        arguments |= {"num_ctx": window, "extra_body": {"truncate": False}}
        # Of a model that it has no entry for, litellm asks `OLLAMA_API_BASE` after the call.
        litellm.model_cost.setdefault(name, {"litellm_provider": provider, "mode": "chat"})
    elif is_free and not os.environ.get(f"{provider.upper()}_API_KEY"):
        arguments["api_key"] = "unused"
    prices = [
        given / 1e6 if given is not None else 0.0 if is_free else facts.get(key)
        for given, key in (
            (settings.input_price, "input_cost_per_token"),
            (settings.output_price, "output_cost_per_token"),
        )
    ]
    if prices[0] is None or prices[1] is None:
        raise ConfigError(
            f"The price of `{name}` is unknown, so the cost cap could not hold. "
            "Set `input_price` and `output_price` in config.toml (0 if it is free)."
        )
    only_tools = facts.get("supports_function_calling") and not facts.get(
        "supports_response_schema"
    )
    needs_tool_call = bool(only_tools) and not is_free and provider != "deepseek"
    return Backend(
        *(name, window, seconds, arguments, prices[0], prices[1], needs_tool_call),
        dialect=first_guess(provider, facts, has_address=bool(address)),
        most_room=_most_room(settings.limits, prices[1]),
    )


def _most_room(limits: Limits, output_price: float) -> int:
    """A call is entered at its worst case, so its thinking may claim only a quarter of a day."""
    tokens = min(limits.daily_tokens, limits.daily_cost / output_price if output_price else inf)
    return int(max(_LEAST_THINKING_ROOM, min(tokens / 4, MOST_THINKING_ROOM)))
