"""The grader that makes one sentence stand alone, for a model too small to read a session."""

import json
import re
from functools import cache
from itertools import groupby

from pydantic import Field

from afterword.graders.client import Client, CutOffError, Message, fence
from afterword.graders.questions import Reply, opening
from afterword.pipeline.extraction.grader import Wording
from afterword.pipeline.extraction.sentences import Passage, Sentence
from afterword.prompts import read_prompt

_MOST_TOKENS = 110
_ORDERS = {
    "[ぁ-ヿ]": "日本語で書いてください。",
    "[一-鿿]": "请用中文写。",
    "[가-힯]": "한국어로 쓰세요.",
}
"""By script. Asked in English to keep these languages, it translates them."""


class Memory(Reply):
    title: str
    text: str


class Memories(Reply):
    memories: list[Memory] = Field(json_schema_extra={"maxItems": 1})


@cache
def _opening() -> list[Message]:
    examples = json.loads(read_prompt("word.examples.json"))
    return opening("word", *((fence(e.pop("passage")), {"memories": [e]}) for e in examples))


def render(heart: Sentence, passage: Passage) -> str:
    """Shown a passage and asked for its point, a small model strings its sentences together."""
    context = [sentence for sentence in passage if sentence is not heart]
    before = f"Context:\n{_lines(context)}\n" if context else ""
    orders = [said for script, said in _ORDERS.items() if re.search(script, heart.text)]
    return "\n".join([f"{before}Statement:", _lines([heart]), *orders[:1]])


def _lines(passage: Passage) -> str:
    text = "\n".join(
        f"{label}: "
        + " ".join(s.text if s.text.endswith(tuple(".!?:。！？：")) else s.text + "." for s in said)
        for label, said in groupby(passage, lambda sentence: sentence.label)
    )
    # A small model copies a double quote without escaping it, which ends its JSON string early.
    return text.replace('"', "'")


def word(client: Client, heart: Sentence, passage: Passage) -> Wording | None:
    messages = [*_opening(), {"role": "user", "content": fence(render(heart, passage))}]
    try:
        reply = client.ask("extract", messages, Memories, _MOST_TOKENS)
    except CutOffError:  # It has fallen to copying, and would again.
        return Wording("", "")
    return next((Wording(each.title, each.text) for each in reply.memories), None)
