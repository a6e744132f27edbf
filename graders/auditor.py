"""The grader for audit reports: which lines are findings, and which two findings are one."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, get_args

from pydantic import BaseModel, create_model

from afterword.graders.client import Client, Message, count_message_tokens, count_tokens, fence
from afterword.graders.questions import Reply, opening
from afterword.pipeline.reports.findings import Severity
from afterword.pipeline.reports.judging import Cited
from afterword.pipeline.text.words import shorten
from afterword.prompts import read_prompt

_VERDICTS: dict[str, Any] = {
    "triage": Literal["problem", "praise", "other"],
    "pair": Literal["same", "different"],
}
"""The first of each is a yes."""
_AT_ONCE = 8
_LONGEST_PASSAGE, _LONGEST_HEADINGS, _LONGEST_LINE = 240, 80, 1200
_BYTES_AT_ONCE = 3200
"""Under the smallest window allowed even at one token for every two bytes."""
_LINES_AT_ONCE = 400
_TOKENS_A_FINDING, _ROOM_TO_ASK_AGAIN = 30, 350


class Named(Reply):
    line: int
    severity: Severity | None
    fixed_on: int | None


class Findings(Reply):
    findings: list[Named]


@dataclass(frozen=True)
class Auditor:
    client: Callable[[], Client]
    """Most reports need none, and a model takes seconds to load."""
    reads_whole: bool
    may_see: Callable[[str], bool]

    def cite(self, lines: Mapping[int, str]) -> list[Cited]:
        client, rules, found = self.client(), opening("cite"), []
        most = min(_TOKENS_A_FINDING * _LINES_AT_ONCE // 2, client.backend.window // 3)
        room = client.backend.window - most - count_message_tokens(rules) - _ROOM_TO_ASK_AGAIN
        numbered = [f"[{number}] {line[:_LONGEST_LINE]}" for number, line in lines.items()]
        for part in _parts(numbered, _LINES_AT_ONCE, room, count_tokens):
            asked = [*rules, {"role": "user", "content": fence("\n".join(part))}]
            reply = client.ask("cite", asked, Findings, most)
            found += [Cited(each.line, each.severity, each.fixed_on) for each in reply.findings]
        return found

    def are_problems(self, passages: Sequence[tuple[str, str]]) -> list[bool]:
        return self._verdicts("triage", passages)

    def are_same(self, pairs: Sequence[tuple[str, str]]) -> list[bool]:
        return self._verdicts("pair", pairs)

    def _verdicts(self, task: str, cases: Sequence[tuple[str, str]]) -> list[bool]:
        shown, said = [_shown(task, *case) for case in cases], list[str]()
        for part in _parts(shown, _AT_ONCE, _BYTES_AT_ONCE, lambda text: len(text.encode())):
            asked = [*_opening(task), {"role": "user", "content": _numbered("item", part)}]
            reply = self.client().ask(
                task, asked, _reply_type(task, len(part)), 16 * len(part) + 40
            )
            said += reply.model_dump().values()
        return [verdict == get_args(_VERDICTS[task])[0] for verdict in said]


def _parts(
    texts: Sequence[str], most: int, room: int, size: Callable[[str], int]
) -> Iterator[list[str]]:
    part, used = list[str](), 0
    for text in texts:
        if part and (len(part) == most or used + size(text) > room):
            yield part
            part, used = [], 0
        part.append(text)
        used += size(text)
    yield from [part] if part else []


def _shown(task: str, one: str, other: str) -> str:
    if task == "triage":
        return f"(under: {shorten(one, _LONGEST_HEADINGS)}) {shorten(other, _LONGEST_PASSAGE)}"
    return f"\nEarlier: {shorten(one, _LONGEST_PASSAGE)}\nLater: {shorten(other, _LONGEST_PASSAGE)}"


def _numbered(name: str, texts: Sequence[str]) -> str:
    return fence("\n".join(f"{name}_{number}: {text}" for number, text in enumerate(texts, 1)))


@cache
def _reply_type(task: str, count: int) -> type[BaseModel]:
    slots: dict[str, Any] = {f"item_{n}": (_VERDICTS[task], ...) for n in range(1, count + 1)}
    return create_model("Verdicts", __base__=Reply, **slots)


@cache
def _opening(task: str) -> list[Message]:
    examples = json.loads(read_prompt(f"{task}.examples.json"))
    shown = [_shown(task, one, other) for one, other, _ in examples]
    reply = {f"sample_{number}": each[-1] for number, each in enumerate(examples, 1)}
    return opening(task, (_numbered("sample", shown), reply))
