"""Grade on a Ray cluster, with one actor on each node.

An actor cannot call the coordinator, so it returns each question and is called with the answer.
When the coordinator dies no call is allowed any more, and Ray ends the actors.
"""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib.util import find_spec
from itertools import cycle, islice
from queue import SimpleQueue
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from afterword.config import errors
from afterword.config.errors import AfterwordError, ConfigError, InputError, ModelUnavailableError
from afterword.config.settings import Settings
from afterword.graders.agents import agent_for
from afterword.graders.backends import LOCAL
from afterword.graders.workers import Ask, Grading, LostError, Seat
from afterword.pipeline.extraction.crop import Crop
from afterword.pipeline.extraction.sheet import Task
from afterword.pipeline.storage.failures import explained
from afterword.pipeline.text.words import one_line, shorten

_USUAL_PORT = 6379
_CONNECT_SECONDS, _START_SECONDS, _RETURN_SECONDS = 5, 120, 60
_MOST_RESTARTS = 5
_OF_THE_MODEL = "model api_base model_file context_tokens thorough input_price output_price limits"
"""The settings that a worker is given. Its API key is in its own environment."""
_UNCHANGED = "Nothing was graded or queued."


class _Question(NamedTuple):
    name: str
    values: tuple[Any, ...]


class Actor:
    def __init__(self, settings: Settings) -> None:
        self._grading = Grading(settings)
        self._lines: dict[bytes, tuple[SimpleQueue[Any], SimpleQueue[Any]]] = {}

    def ready(self) -> None:
        """Answers once the actor is up."""

    def begin(self, key: bytes, task: Task) -> _Question | Crop | Exception:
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


@contextmanager
def seats_on(address: str, settings: Settings, workers: int | None) -> Iterator[list[Seat]]:
    """Raises `AfterwordError` unless every node that has a CPU is fit to grade."""
    if agent_for(settings.model):
        raise ConfigError(
            f"`{settings.model}` needs your own login, so it cannot run on a cluster. "
            "Choose `local` or a served model, or leave out --cluster."
        )
    with _connected(address) as ray:
        nodes = [n for n in ray.nodes() if n["Alive"] and n["Resources"].get("CPU")][:workers]
        if not nodes:
            raise AfterwordError(
                f"{address}: the cluster has no worker. Start one with "
                f"`ray start --address {address}`. {_UNCHANGED}"
            )
        _check_versions(ray, nodes)
        is_embedded = settings.model.lower() == LOCAL  # It takes a whole node for one call.
        cores = int(sum(node["Resources"]["CPU"] for node in nodes))
        width = len(nodes) if is_embedded else workers or cores
        sent = Settings(**{name: getattr(settings, name) for name in _OF_THE_MODEL.split()})
        seats = []
        for node in nodes:
            owned = node["Resources"] if is_embedded else {"CPU": 1}
            options = {"num_cpus": owned["CPU"], "num_gpus": owned.get("GPU", 0), **_on(node)}
            kind = ray.remote(max_restarts=_MOST_RESTARTS, max_concurrency=width + 1, **options)
            seats.append((kind(Actor).remote(sent), node))
        for actor, node in seats:
            _awaited(ray, actor.ready.remote(), node)
        yield [
            Seat(partial(_converse, ray, actor, _name(node)), partial(_returns, ray, actor))
            for actor, node in islice(cycle(seats), width)
        ]


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    if not find_spec("ray"):
        raise ConfigError(
            "--cluster needs Ray, which is not installed. Install afterword with its `ray` "
            f"extra, as in `pip install '.[ray]'`. {_UNCHANGED}"
        )
    address = _reached(address)  # Ray itself would try for minutes.
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray

    try:
        ray.init(address, log_to_driver=False, logging_level=logging.CRITICAL)
    except Exception as error:  # Its errors share no base.
        raise AfterwordError(
            f"{address}: Ray would not connect ({_gist(error)}). Run this on a node of the "
            f"cluster, with the same Python, Ray and token as the head. {_UNCHANGED}"
        ) from error
    try:
        yield ray
    finally:
        ray.shutdown()


def _reached(address: str) -> str:
    try:
        parts = urlsplit(f"//{address}")
        if parts.path or not parts.hostname:
            raise ValueError
        socket.create_connection(
            (parts.hostname, parts.port or _USUAL_PORT), _CONNECT_SECONDS
        ).close()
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
    return address if parts.port else f"{address}:{_USUAL_PORT}"


def _check_versions(ray: Any, nodes: list[Any]) -> None:
    own = (version := _version_reader())()
    asked = [ray.remote(num_cpus=0, **_on(node))(version).remote() for node in nodes]
    for node, answer in zip(nodes, asked, strict=True):
        if (theirs := _awaited(ray, answer, node)) != own:
            raise AfterwordError(
                f"{_name(node)}: this worker has {theirs}, and this machine {own}. Install the "
                f"same on both, and start the worker again. {_UNCHANGED}"
            )


def _version_reader() -> Callable[[], str]:
    """An inner function is sent as code, so it runs where afterword is missing or differs."""

    def version() -> str:
        import hashlib
        from importlib import import_module
        from pathlib import Path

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


def _awaited(ray: Any, answer: Any, node: Any) -> Any:
    try:
        return ray.get(answer, timeout=_START_SECONDS)
    except ray.exceptions.RayError as error:
        raise AfterwordError(
            f"{_name(node)}: this worker did not start ({_gist(error)}). Check `ray status` for "
            f"other work on it. {_UNCHANGED}"
        ) from error


def _converse(ray: Any, actor: Any, name: str, task: Task, ask: Ask) -> Crop | Exception:
    key = os.urandom(8)
    try:
        said: _Question | Crop | Exception = ray.get(actor.begin.remote(key, task))
        while isinstance(said, _Question):
            try:
                value = ask(said.name, *said.values)
            except Exception as error:  # noqa: BLE001 - it is raised where it was asked.
                value = _portable(error)
            said = ray.get(actor.answer.remote(key, value))
    except ray.exceptions.RayError as error:
        raise LostError from error
    if isinstance(said, ConfigError | ModelUnavailableError):  # The fix is needed there.
        return type(said)(f"On {name}: {said}")
    return said


def _returns(ray: Any, actor: Any) -> bool:
    give_up = time.monotonic() + _RETURN_SECONDS
    with suppress(ray.exceptions.RayError):
        while (left := give_up - time.monotonic()) > 0:
            with suppress(ray.exceptions.ActorUnavailableError):  # It is being restarted.
                ray.get(actor.ready.remote(), timeout=left)
                return True
            time.sleep(1)
    return False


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
    return shorten(one_line(str(error)), 200).rstrip(".")
