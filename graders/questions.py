"""The shape that every grader's question has: rules, worked examples, and a typed reply."""

import json

from pydantic import BaseModel, ConfigDict

from afterword.prompts import read_prompt


class Reply(BaseModel):
    """Its schema allows no other field, as strict decoding demands. One that comes is ignored."""

    model_config = ConfigDict(json_schema_extra={"additionalProperties": False})


def opening(task: str, *examples: tuple[str, object]) -> list[dict[str, str]]:
    """The same for every call, so that a server can reuse its work on it."""
    messages = [{"role": "system", "content": read_prompt(f"{task}.md")}]
    for shown, reply in examples:
        messages.append({"role": "user", "content": shown})
        answer = json.dumps(reply, ensure_ascii=False, separators=(",", ":"))
        messages.append({"role": "assistant", "content": answer})
    return messages
