"""Run a GGUF model in this process through llama.cpp, as a litellm provider."""

import os
import secrets
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from afterword.config.errors import ModelUnavailableError
from afterword.config.folders import models_folder
from afterword.graders.embedded.openings import Openings
from afterword.graders.embedded.weights import CHAT_TEMPLATE, READY_FILE, SMALL_FILE
from afterword.graders.providers import add_provider, import_litellm
from afterword.pipeline.storage.files import stamp

_PROVIDER = "afterword_embedded"
_PASSED_ON = ("response_format", "max_tokens", "temperature")
_SPINS = "2000"
"""OpenMP's own 300,000 keep a thread spinning while another program has its partner's core."""


def _runtime() -> Any:
    os.environ.setdefault("GOMP_SPINCOUNT", _SPINS)  # Both are read as the library is loaded.
    os.environ.setdefault("KMP_BLOCKTIME", "0")
    import xllamacpp

    return xllamacpp


class Model:
    def __init__(self, weights: Path, window: int) -> None:
        runtime, key = _runtime(), secrets.token_urlsafe(32)
        params = runtime.CommonParams()  # By default it puts as many layers on a GPU as fit.
        params.model.path = str(weights)
        params.n_ctx = window
        params.enable_reasoning = 0  # It would use up the reply's limit, and minutes.
        params.default_template_kwargs = {"enable_thinking": "false"}
        if weights.name in (SMALL_FILE, READY_FILE):
            params.chat_template = CHAT_TEMPLATE
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _threads()
        params.cpuparams.poll = params.cpuparams_batch.poll = 0
        params.cache_ram_mib = 256
        params.warmup = False
        params.verbosity = 0
        # The object also opens a listener. Keep other local users out of it.
        params.hostnames = ["127.0.0.1"]
        params.api_keys = [key]
        params.ui = False
        folder = models_folder() / "openings"
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
        params.slot_save_path = f"{folder}{os.sep}"
        try:
            self._server = runtime.Server(params)
        except RuntimeError as error:
            raise ModelUnavailableError(
                f"{weights}: could not be loaded ({error}). Check that 4 GB of memory are free; "
                "if the file is damaged, delete it and run `afterword setup`."
            ) from error
        name = f"{runtime.__version__} {weights} {stamp(weights.stat())}"
        self._openings = Openings(self._server, key, folder, name)

    def answer(self, request: dict[str, Any], opening: list[dict[str, str]]) -> Any:
        """To an OpenAI-style request. `opening` is the messages that others start with too."""
        if len(opening) > 1:  # Without worked examples it may be a project's own words.
            self._openings.prepare(opening)
        return self._server.handle_chat_completions(request)


load = cache(Model)


def devices() -> str:
    """What the runtime has found to run on."""
    return ", ".join(
        f"{each['name']} ({each['description']})" for each in _runtime().get_device_info()
    )


def _threads() -> int:
    import psutil

    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, max(2, psutil.cpu_count(logical=False) or 2))


def register(weights: Path, window: int) -> str:
    """Load the model, and return the name by which litellm reaches it."""
    model = load(weights, window)

    def complete(call: dict[str, Any]) -> Any:
        options = {k: v for k, v in call["optional_params"].items() if k in _PASSED_ON}
        opening = call["litellm_params"]["metadata"]["opening"]
        reply = model.answer({"messages": call["messages"], **options}, opening)
        if "choices" not in reply:
            raise RuntimeError(reply.get("error", reply).get("message", "no reply"))
        return import_litellm().ModelResponse(choices=reply["choices"], usage=reply["usage"])

    add_provider(_PROVIDER, complete)
    return f"{_PROVIDER}/{weights.stem}"
