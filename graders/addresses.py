"""Where a model is reached. Only afterword's own settings say so, never a vendor's variable."""

import ipaddress
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from afterword.config.settings import Settings

_USUAL_ADDRESSES = {
    "ollama": "http://localhost:11434",
    "ollama_chat": "http://localhost:11434",
    "llamafile": "http://127.0.0.1:8080/v1",
    "lemonade": "http://localhost:8000/api/v1",
    "docker_model_runner": "http://localhost:22088/engines/llama.cpp",
}
# litellm reads some 200 such names, and `USE_LITELLM_PROXY` reroutes even the embedded model.
_NAMES_AN_ADDRESS = re.compile(r"(?i)(^|_)(BASE|URL|URI|ENDPOINT|HOST)(_|$)|^USE_LITELLM_PROXY$")
# A cloud's sign-in service is sent no text, and a login fails without it.
_KEPT = re.compile(r"(?i)^AFTERWORD_|(^|_)(CREDENTIALS|AUTHORITY|IDENTITY|MSI|IAM|TOKEN)_")

_lock = threading.Lock()
_callers = 0
_set_aside: dict[str, str | None] = {}


def address_of(settings: Settings) -> str | None:
    """None for the vendor's own."""
    return settings.api_base or _USUAL_ADDRESSES.get(settings.model.partition("/")[0])


def host_of(address: str | None) -> str:
    try:
        return urlsplit(address or "").hostname or ""
    except ValueError:
        return ""


def is_loopback(address: str | None) -> bool:
    host = host_of(address)
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def address_variables() -> list[str]:
    """Those that are set, and by which a library might choose an address."""
    return [
        name
        for name in list(os.environ)
        if _NAMES_AN_ADDRESS.search(name) and not _KEPT.search(name)
    ]


@contextmanager
def only_settings(address: str | None = None) -> Iterator[None]:
    """Hide the address variables from litellm, which has no switch for ignoring them.

    They return when the last thread leaves, since the program that imports afterword may need them.
    """
    global _callers
    with _lock:
        _callers += 1
        changes: dict[str, str | None] = dict.fromkeys(address_variables())
        # A proxy can only tunnel https. It would read anything else, or take it off the machine.
        if address and (is_loopback(address) or address.startswith("http://")):
            changes |= {"NO_PROXY": "*", "no_proxy": "*"}
        for name in changes:
            _set_aside.setdefault(name, os.environ.get(name))
        _apply(changes)
    try:
        yield
    finally:
        with _lock:
            _callers -= 1
            if not _callers:
                _apply(_set_aside)
                _set_aside.clear()


def _apply(variables: dict[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        elif os.environ.get(name) != value:  # Another thread's C code may be reading it.
            os.environ[name] = value
