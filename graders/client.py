"""Ask a model for a typed reply: instructor over litellm, with tenacity owning the retries."""

import json
import logging
import sqlite3
import time
from collections.abc import Iterator
from functools import partial
from typing import Any, TypeVar

import tenacity
from pydantic import BaseModel

from afterword.config.errors import AfterwordError, DeferredError, ModelError, ModelUnavailableError
from afterword.graders.agents import agent_for, waiting
from afterword.graders.agents.asking import QuotaError, TimedOutError
from afterword.graders.backends import LOCAL, Backend, import_litellm
from afterword.graders.ledger import Ledger
from afterword.pipeline.decoding import parse_time
from afterword.pipeline.digests import digest
from afterword.pipeline.failures import explained
from afterword.pipeline.secrets import redact
from afterword.pipeline.words import shorten

Message = dict[str, str]
_Reply = TypeVar("_Reply", bound=BaseModel)

_ATTEMPTS = 3
_LONGEST_WAIT = 60
"""A longer `Retry-After` ends the run, and later runs keep to it."""
_TOKENIZER_MARGIN = 1.15
"""Models' tokenizers differ from the one that litellm counts with."""

# It logs failed replies, which may hold transcript text.
logging.getLogger("instructor").setLevel(logging.CRITICAL + 1)


class TooLongError(ModelError):
    """The request or its reply did not fit. A smaller one may."""


def fence(text: str) -> str:
    """Wrap untrusted text in a tag that it cannot predict, and defuse chat control tokens in it."""
    tag = f"data-{digest(text, length=6)}"
    return f"<{tag}>\n{text.replace('<|', '< |')}\n</{tag}>"


def count_tokens(text: str) -> int:
    encoded = import_litellm().encoding.encode(text, disallowed_special=())
    return int(len(encoded) * _TOKENIZER_MARGIN) + 1


def count_message_tokens(messages: list[Message]) -> int:
    return sum(count_tokens(str(message.get("content") or "")) + 8 for message in messages)


class Client:
    def __init__(self, backend: Backend, ledger: Ledger) -> None:
        self.backend, self._ledger = backend, ledger
        self._agent = agent_for(backend.name)

    def ask(
        self, purpose: str, messages: list[Message], reply: type[_Reply], max_tokens: int
    ) -> _Reply:
        """Raises `ModelError` or `DeferredError`. An invalid reply is asked for once more."""
        import instructor
        from instructor.core import IncompleteOutputException, InstructorRetryException

        mode = (
            instructor.Mode.TOOLS if self.backend.needs_tool_call else instructor.Mode.JSON_SCHEMA
        )
        typed: Any = instructor.from_litellm(partial(self._complete, purpose), mode=mode)
        try:
            answer: _Reply = typed.chat.completions.create(
                messages=[dict(message) for message in messages],
                response_model=reply,
                max_retries=1,
                max_tokens=max_tokens,
                temperature=0,
                **self.backend.arguments,
            )
        except IncompleteOutputException:
            raise TooLongError(
                f"{self.backend.name}: its reply was cut off. Try another model."
            ) from None
        except InstructorRetryException as error:
            # Its own text and attributes hold the whole request, key included.
            for cause in _causes(error):
                if isinstance(cause, AfterwordError):
                    raise cause from None
            raise ModelError(
                f"{self.backend.name}: its reply was not the JSON asked for, twice. Check its "
                "quota and that it supports structured output. Nothing was marked done."
            ) from None
        return answer

    def _complete(self, purpose: str, **request: Any) -> Any:
        """Every request passes here, re-asks too."""
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(self._is_passing),
            wait=_wait,
            stop=tenacity.stop_after_attempt(_ATTEMPTS),
            sleep=self._ledger.sleep,
            reraise=True,
        )
        try:
            return retrying(self._attempt, purpose, request)
        except AfterwordError:
            raise
        except sqlite3.Error as error:  # The ledger's, so the model is not to blame.
            raise AfterwordError(explained(error)) from error
        except Exception as error:  # litellm's errors share no base of their own.
            raise self._explained(error) from error

    def _attempt(self, purpose: str, request: dict[str, Any]) -> Any:
        backend, most = self.backend, request["max_tokens"]
        sent = count_message_tokens(request["messages"])
        if sent + most > backend.window:
            raise ModelError(
                f"{backend.name}: its reply was unusable, and there is no room to ask again. "
                "Check the model, or raise `context_tokens`."
            )
        sent += count_tokens(json.dumps(request.get("tools") or request.get("response_format")))
        sent += backend.overhead
        waiting.check(backend.name, self._ledger)
        call = self._ledger.reserve(backend.name, purpose, sent, most, backend.cost(sent, most))
        try:
            response = import_litellm().completion(**request, num_retries=0, drop_params=True)
        except Exception as error:
            # litellm wraps whatever a provider of ours raises.
            own = next((e for e in _causes(error) if isinstance(e, AfterwordError)), None)
            if isinstance(own, TimedOutError) or getattr(error, "status_code", 408) == 408:
                self._ledger.abandon(call, "timed out")  # It may have been billed all the same.
            else:
                self._ledger.settle(call, "failed", 0, 0, 0)
            if self._agent and isinstance(own, QuotaError):
                own = waiting.note_notice(self._agent, self._ledger, own.resets_at)
            if own:
                raise own from None
            raise
        if self._agent:
            waiting.note_answer(self._agent, self._ledger, response.quotas)
        usage = getattr(response, "usage", None)
        if usage and usage.total_tokens:
            sent, most = usage.prompt_tokens, usage.completion_tokens
        self._ledger.settle(call, "answered", sent, most, backend.cost(sent, most))
        return response

    def _is_passing(self, error: BaseException) -> bool:
        status = getattr(error, "status_code", 0)
        if self.backend.name == LOCAL or self._agent or (_retry_after(error) or 0) > _LONGEST_WAIT:
            return False
        return status == 429 or (status >= 500 and not _is_unreachable(error))

    def _explained(self, error: Exception) -> AfterwordError:
        name, status = self.backend.name, getattr(error, "status_code", 0)
        said = shorten(redact(str(error).split("\n")[0].rpartition("Exception - ")[2]), 160)
        if status == 429 or _retry_after(error):
            self._ledger.pause_for(wait := _retry_after(error) or _LONGEST_WAIT)
            return DeferredError(
                f"{name} is rate-limited, and is left alone for {wait:.0f} seconds"
            )
        if isinstance(error, import_litellm().ContextWindowExceededError):
            return TooLongError(
                f"{name}: its window is smaller than assumed. Set `context_tokens`."
            )
        if _is_unreachable(error):
            where = redact(self.backend.arguments.get("api_base", "its service"))
            return ModelUnavailableError(
                f"{name}: cannot reach {where}. Start it, or check `api_base`."
            )
        if status in (401, 403, 404) or "api_key" in said.lower():
            return ModelUnavailableError(
                f"{name}: refused ({said}). Check the model's name and its API key."
            )
        return ModelError(f"{name}: failed ({said}). It will be tried again later.")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(10):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__


def _is_unreachable(error: BaseException) -> bool:
    return any(
        "ConnectError" in type(e).__name__ or isinstance(e, ConnectionError) for e in _causes(error)
    )


def _retry_after(error: BaseException | None) -> float | None:
    headers = getattr(error, "litellm_response_headers", None) or {}
    value = str({name.lower(): text for name, text in headers.items()}.get("retry-after", ""))
    if value.replace(".", "", 1).isdigit():
        return float(value)
    moment = parse_time(value)
    return max(0.0, moment.timestamp() - time.time()) if moment else None


def _wait(state: tenacity.RetryCallState) -> float:
    asked = _retry_after(state.outcome.exception() if state.outcome else None)
    return asked if asked is not None else 0.5 * 2**state.attempt_number
