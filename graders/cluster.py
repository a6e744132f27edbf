"""Grade on a Ray cluster, with one actor on each node.

An actor cannot call the coordinator, so it returns each question and is called with the answer.
When the coordinator dies no call is allowed any more, and Ray ends the actors.
"""

import logging
import os
import re
import socket
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, suppress
from importlib.util import find_spec
from itertools import cycle, islice
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from afterword.config import errors
from afterword.config.errors import AfterwordError, ConfigError, InputError, ModelUnavailableError
from afterword.config.settings import Settings
from afterword.graders.agents import agent_for
from afterword.graders.backends import LOCAL, NONE
from afterword.graders.ledger import Ledger
from afterword.graders.providers import import_litellm
from afterword.graders.refusals import causes
from afterword.graders.workers import MOST_WORKERS, Ask, Grading, LostError, Seat, Workers
from afterword.pipeline.extraction.crop import Crop
from afterword.pipeline.extraction.sheet import Task
from afterword.pipeline.storage.failures import explained
from afterword.pipeline.text.secrets import has_secret

log = logging.getLogger(__name__)

_USUAL_PORT = 6379
_CONNECT_SECONDS, _START_SECONDS, _RETURN_SECONDS = 5, 60, 60
_MOST_RESTARTS = 5
_OF_THE_MODEL = "model api_base model_file context_tokens thorough input_price output_price limits"
"""The settings that a worker is given. Its API key is in its own environment."""
_UNCHANGED = "Nothing was graded or queued."
_NOT_A_HEAD = "what answers there is not a Ray head. Give the address that `ray start` printed."
_RAY_NEVER = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_AUTO_CONNECT": "0",  # A late call would start a cluster of its own.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # Under `uv run` it would upload the current folder.
}
_RAY_DEFAULTS = {  # With its own, a wrong address or machine takes minutes to refuse.
    "RAY_NUM_REDIS_GET_RETRIES": "1",
    "RAY_py_gcs_connect_timeout_s": "4",
    "RAY_gcs_server_request_timeout_seconds": "8",
}


class _Question(NamedTuple):
    name: str
    values: tuple[Any, ...]


class Actor:
    def __init__(self, settings: Settings) -> None:
        self._grading = Grading(settings)
        self._lines: dict[bytes, tuple[SimpleQueue[Any], SimpleQueue[Any]]] = {}
        # It takes seconds, which the coordinator spends on reading transcripts.
        load = bool if settings.model.lower() == NONE else import_litellm
        self._loading = threading.Thread(target=load, daemon=True)
        self._loading.start()

    def ready(self) -> None:
        """Answers once the actor is up."""

    def begin(self, key: bytes, task: Task) -> _Question | Crop | Exception:
        self._loading.join()
        questions, answers = self._lines[key] = SimpleQueue[Any](), SimpleQueue[Any]()

        def ask(name: str, *values: object) -> Any:
            questions.put(_Question(name, values))
            if isinstance(answer := answers.get(), Exception):
                raise answer
            return answer

        def grade() -> None:
            outcome = self._grading(task, ask)
            del self._lines[key]
            questions.put(_portable(outcome) if isinstance(outcome, Exception) else outcome)

        threading.Thread(target=grade, daemon=True).start()
        return questions.get()  # type: ignore[no-any-return]

    def answer(self, key: bytes, value: object) -> _Question | Crop | Exception:
        if key not in self._lines:  # It was restarted between two questions.
            return LostError()
        questions, answers = self._lines[key]
        answers.put(value)
        return questions.get()  # type: ignore[no-any-return]


class _Node:
    """An actor, as the coordinator's threads see it."""

    def __init__(self, ray: Any, actor: Any, name: str) -> None:
        self._ray, self.actor, self.name = ray, actor, name
        self._told = threading.Lock()

    def grade(self, task: Task, ask: Ask) -> Crop | Exception:
        ray, key = self._ray, os.urandom(8)
        try:
            said: _Question | Crop | Exception = ray.get(self.actor.begin.remote(key, task))
            while isinstance(said, _Question):
                try:
                    value = ask(said.name, *said.values)
                except Exception as error:  # noqa: BLE001 - it is raised where it was asked.
                    value = _portable(error)
                said = ray.get(self.actor.answer.remote(key, value))
        except ray.exceptions.RayTaskError as error:  # It is alive, so another would fail alike.
            raise AfterwordError(f"On {self.name}: {_gist(error)}. Please report it.") from error
        except ray.exceptions.RayError as error:
            raise LostError from error
        if isinstance(said, ConfigError | ModelUnavailableError):  # The fix is needed there.
            return type(said)(f"On {self.name}: {said}")
        return said

    def returns(self) -> bool:
        if self._told.acquire(blocking=False):
            log.warning("The worker on %s was lost. Its sessions are handed out again.", self.name)
        ray, give_up = self._ray, time.monotonic() + _RETURN_SECONDS
        with suppress(ray.exceptions.RayError):
            while (left := give_up - time.monotonic()) > 0:
                with suppress(ray.exceptions.ActorUnavailableError):  # It is being restarted.
                    ray.get(self.actor.ready.remote(), timeout=left)
                    return True
                time.sleep(1)
        return False


@contextmanager
def crew_on(
    address: str, settings: Settings, ledger: Ledger, workers: int | None
) -> Iterator[Workers]:
    """Raises `AfterwordError` unless every node that has a CPU is fit to grade."""
    sent = _for_workers(settings)
    with _connected(address) as ray:
        found = [n for n in ray.nodes() if n["Alive"] and n["Resources"].get("CPU")][:workers]
        if not found:
            raise AfterwordError(
                f"{address}: the cluster has no node with a CPU. Add one with "
                f"`ray start --address {address}`. {_UNCHANGED}"
            )
        _check_versions(ray, found)
        is_embedded = settings.model.lower() == LOCAL  # It takes a whole node for one call.
        cores = min(MOST_WORKERS, int(sum(each["Resources"]["CPU"] for each in found)))
        width = len(found) if is_embedded else workers or cores
        nodes = []
        for each in found:
            owned = each["Resources"] if is_embedded else {"CPU": 1}
            options = {"num_cpus": owned["CPU"], "num_gpus": owned.get("GPU", 0), **_on(each)}
            kind = ray.remote(max_restarts=_MOST_RESTARTS, max_concurrency=width + 1, **options)
            nodes.append(_Node(ray, kind(Actor).remote(sent), _name(each)))
        for node in nodes:
            _awaited(ray, node.actor.ready.remote(), node.name)
        seats = [Seat(node.grade, node.returns) for node in islice(cycle(nodes), width)]
        crew = Workers(seats, ledger, is_remote=True)
        try:
            yield crew
        finally:
            crew.close()
            for node in nodes:
                ray.kill(node.actor)
            crew.join(_CONNECT_SECONDS)  # A thread that is still in Ray would crash its shutdown.


def _for_workers(settings: Settings) -> Settings:
    if agent_for(settings.model):
        raise ConfigError(
            f"`{settings.model}` needs your own login, so it cannot run on a cluster. "
            "Choose `local` or a served model, or leave out --cluster."
        )
    if has_secret(settings.api_base or ""):
        raise ConfigError(
            "`api_base` holds a credential, and workers are sent none. Take it out, and put the "
            "key in each worker's environment."
        )
    return Settings(**{name: getattr(settings, name) for name in _OF_THE_MODEL.split()})


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    if not find_spec("ray"):
        raise ConfigError(
            "--cluster needs Ray, which is not installed. Install afterword with its `ray` "
            f"extra, as in `pip install '.[ray]'`. {_UNCHANGED}"
        )
    address = _reached(address)
    os.environ |= _RAY_NEVER | (_RAY_DEFAULTS | os.environ)
    import ray

    # It prints a node's death on stdout, and has no public switch for that.
    ray._private.worker._worker_logs_enabled = False
    try:
        # Workers are told to import from the current folder, which may be an untrusted clone.
        with chdir(Path(sys.executable).parent), _hushed():
            ray.init(address, log_to_driver=False, logging_level=logging.CRITICAL)
    except Exception as error:  # Its errors share no base.
        raise AfterwordError(f"{address}: {_why_refused(error)} {_UNCHANGED}") from error
    try:
        yield ray
    finally:
        ray.shutdown()


def _why_refused(error: Exception) -> str:
    said = " ".join(map(str, causes(error)))
    if re.search("(?i)authentication|auth_?token", said):
        return (
            "Ray's token is missing or wrong. Give this command the same RAY_AUTH_MODE and "
            "RAY_AUTH_TOKEN as the head."
        )
    if "Version mismatch" in said:
        return "the cluster has another version of Ray or Python. Install the same on every node."
    if re.search("No node info found|none of these match|local Raylet", said):
        return (
            "this machine is not a node of the cluster. Run this on the head, or first join with "
            "`ray start --address HEAD --num-cpus 0`."
        )
    if re.search("GCS|Failed to connect", said):
        return _NOT_A_HEAD
    return f"Ray would not connect ({_gist(error)}). Check `ray status`."


def _reached(address: str) -> str:
    """Ray itself is slow to give up, and then does not say why."""
    try:
        parts = urlsplit(f"//{address}")
        if parts.path or not parts.hostname:
            raise ValueError
        line = socket.create_connection(
            (parts.hostname, parts.port or _USUAL_PORT), _CONNECT_SECONDS
        )
    except ValueError:
        raise InputError(
            f"`{address}` is not a cluster's address. Give the head's HOST:PORT, as "
            f"`ray start --head` printed it. {_UNCHANGED}"
        ) from None
    except OSError as error:
        raise AfterwordError(
            f"{address}: cannot reach the cluster ({error.strerror or error}). Check the "
            f"address, or start a head there with `ray start --head`. {_UNCHANGED}"
        ) from error
    with line:
        if not (os.environ.get("RAY_USE_TLS") or _speaks_grpc(line)):
            raise AfterwordError(f"{address}: {_NOT_A_HEAD} {_UNCHANGED}")
    return address if parts.port else f"{address}:{_USUAL_PORT}"


def _speaks_grpc(line: socket.socket) -> bool:
    """HTTP/2's greeting is answered with a frame of type 4."""
    with suppress(OSError):
        line.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
        return line.recv(4)[3:] == b"\x04"
    return False


@contextmanager
def _hushed() -> Iterator[None]:
    """Until it has connected, Ray's C++ logs to stderr at any setting."""
    sys.stderr.flush()
    stderr = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere, warnings.catch_warnings(action="ignore"):
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)


def _check_versions(ray: Any, nodes: list[Any]) -> None:
    own = (version := _version_reader())()
    asked = [ray.remote(num_cpus=0, **_on(node))(version).remote() for node in nodes]
    for node, answer in zip(nodes, asked, strict=True):
        if (theirs := _awaited(ray, answer, _name(node))) != own:
            raise AfterwordError(
                f"{_name(node)}: this worker has {theirs}, and this machine {own}. Install the "
                f"same on both, and start the worker again. {_UNCHANGED}"
            )


def _version_reader() -> Callable[[], str]:
    """An inner function is sent as code, so it runs where afterword is missing or differs."""

    def version() -> str:
        import hashlib
        from importlib import import_module

        code = hashlib.sha256()
        try:
            for name in ("config", "graders", "pipeline", "prompts"):
                folder = Path(import_module(f"afterword.{name}").__path__[0])
                for path in sorted([*folder.rglob("*.py"), *folder.rglob("*.md")]):
                    code.update(path.read_bytes())
        except ImportError:
            return "no afterword"
        return f"afterword {import_module('afterword').__version__} ({code.hexdigest()[:7]})"

    return version


def _awaited(ray: Any, answer: Any, name: str) -> Any:
    try:
        return ray.get(answer, timeout=_START_SECONDS)
    except ray.exceptions.GetTimeoutError as error:
        raise AfterwordError(
            f"{name}: this worker did not start in {_START_SECONDS} seconds. Check `ray status` "
            f"for other work on it. {_UNCHANGED}"
        ) from error
    except ray.exceptions.RayError as error:
        raise AfterwordError(
            f"{name}: this worker did not start ({_gist(error)}). Run `afterword doctor` there. "
            f"{_UNCHANGED}"
        ) from error


def _portable(error: Exception) -> Exception:
    """Only its kind and its message: the rest may not unpickle, or may hold a request's key."""
    kinds = (kind for kind in type(error).__mro__ if kind.__module__ == errors.__name__)
    portable: Exception = next(kinds, AfterwordError)(explained(error))
    return portable


def _on(node: Any) -> dict[str, object]:
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    return {"scheduling_strategy": NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)}


def _name(node: Any) -> str:
    return str(node["NodeManagerAddress"])


def _gist(error: Exception) -> str:
    """One whole sentence. Ray ends a worker's traceback with its cause, and leads with its own."""
    lines = str(error).strip().splitlines() or [type(error).__name__]
    return lines[-1 if '  File "' in str(error) else 0].strip().partition(". ")[0].rstrip(".")
