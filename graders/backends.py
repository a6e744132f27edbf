"""Work out from the settings how a model is reached, how much it takes and what it costs."""

import ipaddress
import os
from dataclasses import dataclass, field
from functools import cache
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

from afterword.config.errors import ConfigError
from afterword.config.settings import Settings
from afterword.pipeline.progress import Progress

LOCAL = "local"
NONE = "none"
DEFAULT_WINDOW = 4096
_LARGEST_WINDOW = 16_000
"""Longer chunks save little, and models attend less well to their middles."""


@dataclass(frozen=True)
class Backend:
    name: str
    window: int
    arguments: dict[str, Any] = field(repr=False)
    """For `litellm.completion`."""
    input_price: float = 0
    output_price: float = 0
    needs_tool_call: bool = False
    """Whether the reply's schema has to be sent as a tool."""

    def cost(self, input_tokens: int, output_tokens: int) -> float:
        return input_tokens * self.input_price + output_tokens * self.output_price


@cache
def import_litellm() -> ModuleType:
    # Left alone it downloads prices and headers, loads `.env`, and prints banners on stdout.
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
    os.environ["LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS"] = "True"
    os.environ["LITELLM_MODE"] = "PRODUCTION"
    import litellm

    litellm.suppress_debug_info = True
    return litellm


def is_loopback(address: str | None) -> bool:
    try:
        host = urlsplit(address or "").hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def open_backend(settings: Settings, may_download: bool, progress: Progress) -> Backend:
    """Raises `ConfigError` or `ModelUnavailableError`."""
    if settings.model.lower() != LOCAL:
        return _remote(settings)
    from afterword.graders.embedded.provider import register
    from afterword.graders.embedded.weights import ensure_weights

    window = settings.context_tokens or DEFAULT_WINDOW
    name = register(ensure_weights(settings, may_download, progress), window)
    return Backend(LOCAL, window, {"model": name})


def _remote(settings: Settings) -> Backend:
    litellm, name, address = import_litellm(), settings.model, settings.api_base
    if address and not address.startswith(("http://", "https://")):
        raise ConfigError("`api_base` is not an address. Start it with http:// or https://.")
    try:
        provider = litellm.get_llm_provider(name)[1]
    except litellm.BadRequestError:
        raise ConfigError(
            f"`{name}` is not a model that afterword knows. Use `local`, `none`, or a litellm "
            "name with its provider, such as `openai/…`, `anthropic/…` or `ollama_chat/…`."
        ) from None
    facts = litellm.model_cost.get(name) or litellm.model_cost.get(name.partition("/")[2]) or {}
    is_ollama = provider.startswith("ollama")
    is_free = is_loopback(address) or (is_ollama and not address)
    known_window = None if address or is_ollama else facts.get("max_input_tokens")
    window = settings.context_tokens or min(known_window or DEFAULT_WINDOW, _LARGEST_WINDOW)
    arguments: dict[str, Any] = {"model": name, "timeout": 600 if is_free else 120}
    if address:
        arguments["api_base"] = address
    if is_ollama:  # It would otherwise cut a long prompt without saying so.
        arguments |= {"num_ctx": window, "extra_body": {"truncate": False}}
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
    return Backend(name, window, arguments, prices[0], prices[1], bool(only_tools) and not is_free)
