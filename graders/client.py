"""Ask a model for a typed reply: instructor over litellm, with tenacity owning the retries."""

import json
import logging
import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import cache, partial
from typing import Any, TypeVar, cast

import tenacity
from pydantic import BaseModel

from afterword.config.errors import (
    AfterwordError,
    ConfigError,
    DeferredError,
    ModelError,
    ModelUnavailableError,
    TooLongError,
)
from afterword.config.progress import Progress
from afterword.config.settings import Settings
from afterword.graders.addresses import only_settings
from afterword.graders.agents import agent_for, waiting
from afterword.graders.agents.asking import QuotaError
from afterword.graders.backends import LOCAL, Backend, open_backend
from afterword.graders.deadline import TimedOutError, within
from afterword.graders.dialect import Dialect
from afterword.graders.ledger import Ledger
from afterword.graders.providers import import_litellm
from afterword.graders.refusals import causes, read_refusal
from afterword.pipeline.storage.failures import explained
from afterword.pipeline.text.digests import digest
from afterword.pipeline.text.secrets import redact

Message = dict[str, str]
_Reply = TypeVar("_Reply", bound=BaseModel)

_ATTEMPTS = 3
_LONGEST_WAIT = 60
"""A longer `Retry-After` ends the run, and later runs keep to it."""
_MOST_TOKENS = 10_000_000
"""No model takes so many in one call."""
_TOKENIZER_MARGIN = 1.15
"""Models' tokenizers differ from the one that litellm counts with."""
_FENCED = re.compile(r"(?s)[^{]*(?:```|~~~)\w*\s*(\{.*\})")
_THOUGHTS = re.compile(r"(?s)\A\s*<think>.*?(</think>|\Z)")

# It logs failed replies, which may hold transcript text.
logging.getLogger("instructor").setLevel(logging.CRITICAL + 1)


class CutOffError(TooLongError):
    """It was the reply that did not fit."""


def fence(text: str) -> str:
    """Wrap untrusted text in a tag that it cannot predict, and defuse chat control tokens in it."""
    tag = f"data-{digest(text, length=6)}"
    return f"<{tag}>\n{text.replace('<|', '< |')}\n</{tag}>"


def count_tokens(text: str) -> int:
    encoded = import_litellm().encoding.encode(text, disallowed_special=())
    return int(len(encoded) * _TOKENIZER_MARGIN) + 1


def count_message_tokens(messages: list[Message]) -> int:
    return sum(count_tokens(str(message.get("content") or "")) + 8 for message in messages)


def connect(settings: Settings, ledger: Ledger, may_download: bool, progress: Progress) -> "Client":
    """Raises `ConfigError` or `ModelUnavailableError`."""
    with _noting_faults(ledger):
        return Client(open_backend(settings, may_download, progress), ledger)


@contextmanager
def _noting_faults(ledger: Ledger) -> Iterator[None]:
    """For `status`, since nobody reads what a background run prints."""
    try:
        yield
    except (ConfigError, ModelUnavailableError, TimedOutError) as error:
        ledger.note_fault(explained(error))
        raise


class Client:
    def __init__(self, backend: Backend, ledger: Ledger) -> None:
        self.backend, self._ledger = backend, ledger
        self._agent = agent_for(backend.name)
        self._note = f"{backend.name} dialect {digest(backend.arguments.get('api_base'))}"
        learned = ledger.noted(self._note)
        self._dialect = Dialect(**learned) if learned else backend.dialect

    def ask(
        self, purpose: str, messages: list[Message], reply: type[_Reply], max_tokens: int
    ) -> _Reply:
        """Raises `ModelError` or `DeferredError`. An invalid reply is asked for once more.

        `max_tokens` is for the answer alone. A model that thinks is given room on top.
        """
        import instructor
        from instructor.core import IncompleteOutputException, InstructorRetryException

        mode = (
            instructor.Mode.TOOLS if self.backend.needs_tool_call else instructor.Mode.JSON_SCHEMA
        )
        typed: Any = instructor.from_litellm(partial(self._complete, purpose), mode=mode)
        shared = {"metadata": {"opening": messages[:-1]}} if self.backend.name == LOCAL else {}
        try:
            answer: _Reply = typed.chat.completions.create(
                messages=[dict(message) for message in messages],
                response_model=_prepared(reply),
                max_retries=1,
                max_tokens=max_tokens,
                **self.backend.arguments,
                **shared,
            )
        except IncompleteOutputException:
            raise CutOffError(
                f"{self.backend.name}: its reply was cut off. Try another model."
            ) from None
        except InstructorRetryException as error:
            # Its own text and attributes hold the whole request, key included.
            for cause in causes(error):
                if isinstance(cause, AfterwordError):
                    raise cause from None
            raise ModelError(
                f"{self.backend.name}: its reply was not the JSON asked for, twice. Check its "
                "quota and that it supports structured output. Nothing was marked done."
            ) from None
        return answer

    def _complete(self, purpose: str, **request: Any) -> Any:
        """Every request passes here, re-asks too."""
        with _noting_faults(self._ledger):
            try:
                return self._negotiate(purpose, request)
            except AfterwordError:
                raise
            except sqlite3.Error as error:  # The ledger's, so the model is not to blame.
                raise AfterwordError(explained(error)) from error
            except Exception as error:  # litellm's errors share no base of their own.
                raise self._explained(error) from error

    def _negotiate(self, purpose: str, request: dict[str, Any]) -> Any:
        """Put the request in other ways while the service objects to it, or thinking fills it."""
        backend, dialect, answer = self.backend, self._dialect, request["max_tokens"]
        window_left = backend.window - count_message_tokens(request["messages"])
        if answer > window_left:
            raise ModelError(
                f"{backend.name}: its reply was unusable, and there is no room to ask again. "
                "Check the model, or raise `context_tokens`."
            )
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(self._is_passing),
            wait=_wait,
            stop=tenacity.stop_after_attempt(_ATTEMPTS),
            sleep=self._ledger.sleep,
            reraise=True,
        )
        while True:
            limit = dialect.limit(answer, backend.most_room, window_left)
            try:
                response = retrying(self._attempt, purpose, dialect.worded(request, limit), limit)
            except Exception as error:
                changed = dialect.after(read_refusal(error), answer, limit)
                if changed == dialect or not backend.most_room:
                    raise
                dialect = changed
                continue
            if dialect != self._dialect:  # Only now, since a refusal may have had another cause.
                self._dialect = dialect
                self._ledger.note(self._note, asdict(dialect))
            choice = response.choices[0]
            text = _THOUGHTS.sub("", choice.message.content or "")
            if choice.message.content:
                choice.message.content = fenced[1] if (fenced := _FENCED.match(text)) else text
            # A cut-off reply that shows so little of its limit has spent the rest on thinking.
            if choice.finish_reason != "length" or count_tokens(text) > limit / 2:
                return response
            dialect = dialect.after_thinking()
            if dialect.limit(answer, backend.most_room, window_left) <= limit:
                return response

    def _attempt(self, purpose: str, request: dict[str, Any], most: int) -> Any:
        backend = self.backend
        sent = count_message_tokens(request["messages"]) + backend.overhead
        sent += count_tokens(json.dumps(request.get("tools") or request.get("response_format")))
        waiting.check(backend.name, self._ledger)
        call = self._ledger.reserve(backend.name, purpose, sent, most, backend.cost(sent, most))
        try:
            response = self._send(request)
        except Exception as error:
            # litellm wraps whatever a provider of ours raises.
            own = next((e for e in causes(error) if isinstance(e, AfterwordError)), None)
            if not own and getattr(error, "status_code", 0) == 408:
                own = TimedOutError(backend.name, backend.seconds)
            if isinstance(own, TimedOutError):
                self._ledger.abandon(call, "timed out")  # It may have been billed all the same.
            elif own or read_refusal(error).is_free:
                self._ledger.settle(call, "failed", 0, 0, 0)
            else:
                self._ledger.abandon(call, "failed")  # The reply broke off, or made no sense.
            if self._agent and isinstance(own, QuotaError):
                own = waiting.note_notice(self._agent, self._ledger, own.resets_at)
            if own:
                raise own from None
            raise
        if self._agent:
            waiting.note_answer(self._agent, self._ledger, response.quotas)
        sent, most = _charged(getattr(response, "usage", None), sent, most)
        self._ledger.settle(call, "answered", sent, most, backend.cost(sent, most))
        return response

    def _send(self, request: dict[str, Any]) -> Any:
        send = partial(import_litellm().completion, **request, num_retries=0, drop_params=True)
        with only_settings(request.get("api_base")):
            # An agent keeps the deadline itself, because its process has to be ended.
            return send() if self._agent else within(self.backend.name, self.backend.seconds, send)

    def _is_passing(self, error: BaseException) -> bool:
        if self.backend.name == LOCAL or self._agent:
            return False
        refusal = read_refusal(error)
        if refusal.is_unreachable or refusal.is_overflow or refusal.is_unpaid:
            return False
        is_busy = refusal.status == 429 or refusal.status >= 500
        return is_busy and (refusal.retry_after or 0) <= _LONGEST_WAIT

    def _explained(self, error: Exception) -> AfterwordError:
        name, refusal = self.backend.name, read_refusal(error)
        said = refusal.said
        if refusal.is_unpaid:
            return ModelUnavailableError(
                f"{name}: refused ({said}). Check the account's credit and spending limit."
            )
        if refusal.status == 429 or refusal.retry_after:
            paused = self._ledger.pause(name, refusal.retry_after or _LONGEST_WAIT)
            return DeferredError(f"{paused}. It said: {said}")
        if refusal.is_overflow:
            return TooLongError(
                f"{name}: its window is smaller than assumed. Set `context_tokens`."
            )
        if refusal.is_unreachable:
            where = redact(self.backend.arguments.get("api_base", "its service"))
            return ModelUnavailableError(
                f"{name}: cannot reach {where}. Start it, or check `api_base`."
            )
        if refusal.is_about_access:
            return ModelUnavailableError(
                f"{name}: refused ({said}). Check the model's name and its API key."
            )
        return ModelError(f"{name}: failed ({said}). It will be tried again later.")


@cache
def _prepared(reply: type[BaseModel]) -> type[BaseModel]:
    """instructor holds its subclass only weakly, and works out the schema anew for each call."""
    import instructor

    prepared: Any = instructor.openai_schema(reply)
    schema = json.dumps(prepared.model_json_schema())
    prepared.model_json_schema = lambda: json.loads(schema)
    return cast(type[BaseModel], prepared)


def _charged(usage: object, sent: int, most: int) -> tuple[int, int]:
    """The input and output tokens as reported, or as reserved where the report is of no use."""
    counts = (getattr(usage, f"{name}_tokens", 0) for name in ("prompt", "completion", "total"))
    prompt, reply, total = (
        int(n) if isinstance(n, int | float) and 0 < n < _MOST_TOKENS else 0 for n in counts
    )
    if total > prompt + reply:  # It gave only the total, or left the reasoning out of the parts.
        prompt = prompt or min(sent, total - reply)
        return prompt, total - prompt
    return prompt or sent, reply or most


def _wait(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = read_refusal(error).retry_after if error else None
    return asked if asked is not None else 0.5 * 2**state.attempt_number
