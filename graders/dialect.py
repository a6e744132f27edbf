"""How a request is put so that one model answers it, and what to change when it does not.

litellm's table gives the first guess. It lags behind the services and is sometimes wrong, so their
refusals and cut-off replies correct it. No change leads back, so the trials end.
"""

import json
import re
from dataclasses import dataclass, replace
from typing import Any

from afterword.graders.refusals import Refusal

THINKING_ROOM = 4096
MOST_THINKING_ROOM = 4 * THINKING_ROOM

_OF_THINKING = re.compile(r"(?i)reasoning|think|effort|budget")
_OF_THE_SCHEMA = re.compile(r"(?i)(response|output)[_ ]?format|schema|json_object|tool_choice")
_OF_THE_LIMIT = re.compile(r"(?i)max_?(completion|output|new)?_?tokens")


@dataclass(frozen=True)
class Dialect:
    effort: str | None = None
    """How hard it is asked to think: `none`, `low`, or no such setting."""
    room: int = 0
    """Tokens on top of the answer's, since thinking counts against the reply's limit."""
    reply_format: str | None = "json_schema"
    """With `json_object`, or none, the schema goes in the prompt."""
    takes_temperature: bool = True
    limit_name: str = "max_tokens"
    longest_reply: int | None = None
    within_window: bool = False
    """Whether the window is the model's real one, so that the room has to fit in it too."""

    def limit(self, answer: int, most_room: int, window_left: int) -> int:
        """The reply's limit, for an answer of this many tokens."""
        limit = answer + min(self.room, most_room)
        limit = min(limit, self.longest_reply or limit)
        return max(answer, min(limit, window_left) if self.within_window else limit)

    def worded(self, request: dict[str, Any], limit: int) -> dict[str, Any]:
        """instructor's request, as litellm is to be given it."""
        request = {name: value for name, value in request.items() if name != "max_tokens"}
        request[self.limit_name] = limit
        if self.takes_temperature:
            request["temperature"] = 0
        if self.effort:
            request["reasoning_effort"] = self.effort
        if self.reply_format != "json_schema" and (wanted := request.pop("response_format", None)):
            schema = json.dumps(wanted["json_schema"]["schema"], separators=(",", ":"))
            rules, *rest = request["messages"]
            text = f"{rules['content']}\n\nYour last reply is JSON that fits this schema: {schema}"
            request["messages"] = [rules | {"content": text}, *rest]
            if self.reply_format:
                request["response_format"] = {"type": self.reply_format}
        return request

    def after_thinking(self) -> "Dialect":
        """For a model whose thinking left no room for its answer."""
        if self.room:
            return replace(self, room=MOST_THINKING_ROOM)
        return replace(self, effort=self.effort or "none", room=THINKING_ROOM)

    def after(self, refusal: Refusal, answer: int, limit: int) -> "Dialect":
        """Without what the service objected to. Unchanged if that was nothing of ours."""
        text = refusal.text
        if refusal.is_overflow and self.within_window:  # The window is smaller than assumed.
            return replace(self, longest_reply=limit // 2) if limit > answer else self
        if refusal.is_overflow:
            return replace(self, within_window=True) if limit > answer else self
        if refusal.status not in (400, 422) or refusal.is_unpaid or refusal.is_about_access:
            return self
        if self.takes_temperature and "temperature" in text:
            return replace(self, takes_temperature=False)
        if self.effort and _OF_THINKING.search(text):
            lowest = "low" if self.effort == "none" else None
            return replace(self, effort=lowest, room=self.room or THINKING_ROOM)
        if self.limit_name == "max_tokens" and re.search("max_completion_tokens.{0,2} inst", text):
            return replace(self, limit_name="max_completion_tokens")
        if limit > answer and _OF_THE_LIMIT.search(text):
            return replace(self, longest_reply=limit // 2)
        if self.reply_format and _OF_THE_SCHEMA.search(text):
            simpler = "json_object" if self.reply_format == "json_schema" else None
            return replace(self, reply_format=simpler)
        return replace(self, effort=None)  # Not every service says what it objects to.


def first_guess(provider: str, facts: dict[str, Any], has_address: bool) -> Dialect:
    """`facts` is the model's entry in litellm's table, or empty."""
    if provider.startswith("ollama"):
        return Dialect(effort="none", within_window=True)
    # DeepSeek refuses `json_schema`, although the table says that it takes it.
    plain = Dialect(
        reply_format="json_object" if provider == "deepseek" else "json_schema",
        longest_reply=facts.get("max_output_tokens"),
    )
    # A vendor's newest models think. A server of one's own may be small, and is asked plainly.
    is_vendors = not has_address or provider in ("anthropic", "azure", "deepseek", "gemini")
    if not (facts.get("supports_reasoning") if facts else is_vendors):
        return plain
    # OpenAI's entries say which models can stop. Elsewhere `low` would turn thinking on.
    usually_stops = not facts or provider not in ("openai", "azure")
    stops = facts.get("supports_none_reasoning_effort", usually_stops)
    effort = "none" if stops and not facts.get("thinking_always_on") else "low"
    return replace(plain, effort=effort, room=THINKING_ROOM)
