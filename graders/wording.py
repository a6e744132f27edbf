"""The grader that gives a passage a title and one sentence, for the project's own stores."""

import json
from collections.abc import Sequence
from functools import cache
from typing import Any

from pydantic import BaseModel, Field, create_model

from afterword.graders.client import Client, fence
from afterword.graders.extractor import render
from afterword.graders.replies import Reply
from afterword.pipeline.extraction.grader import Task, Wording
from afterword.pipeline.extraction.passages import Passage
from afterword.prompts import read_prompt

_TOKENS_A_WORDING = 100


class Note(Reply):
    title: str
    text: str


@cache
def _reply_type(count: int) -> type[BaseModel]:
    slots: dict[str, Any] = {
        f"passage_{number}": (list[Note], Field(json_schema_extra={"maxItems": 1}))
        for number in range(1, count + 1)
    }
    return create_model("Notes", __base__=Reply, **slots)


def word(client: Client, task: Task, passages: Sequence[Passage]) -> list[Wording | None]:
    examples = dict(enumerate(json.loads(read_prompt(f"{task}.examples.json")), 1))
    shown = "\n\n".join(f"# sample_{n}\n{each['passage']}" for n, each in examples.items())
    answers = {f"sample_{n}": each["notes"] for n, each in examples.items()}
    messages = [
        {"role": "system", "content": read_prompt(f"{task}.md")},
        {"role": "user", "content": fence(shown)},
        {"role": "assistant", "content": json.dumps(answers, separators=(",", ":"))},
        {"role": "user", "content": fence(render(list(passages)))},
    ]
    reply = client.ask(
        task, messages, _reply_type(len(passages)), _TOKENS_A_WORDING * len(passages) + 40
    )
    return [Wording(notes[0].title, notes[0].text) if notes else None for _, notes in reply]
