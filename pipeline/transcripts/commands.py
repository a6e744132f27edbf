"""Find the shell commands in tool calls and in messages, and make them fit to keep."""

import re
import shlex
from collections.abc import Iterator
from datetime import datetime

from afterword.pipeline.text.loose_json import as_text, dict_in
from afterword.pipeline.text.patterns import lazy
from afterword.pipeline.text.secrets import redact
from afterword.pipeline.transcripts.turns import Ran, Role, Turn

_LONGEST = 1000
_LONGEST_TAIL = 300
_TOOLS = frozenset(
    """bash shell powershell shell_command exec_command local_shell container.exec
    run_shell_command run_terminal_cmd run_terminal_command_v2""".split()
)
_SHELL = lazy(r"(?i)(?:.*[/\\])?(?:(?:ba|z|da|fi)?sh|pwsh|powershell|cmd)(?:\.exe)?")
_SCRIPT_FOLLOWS = ("-c", "-lc", "-command", "/c")
_PATCH = lazy(r"\*\*\* Begin Patch|\Aapply_?patch\b|(?:git apply|\bpatch -)[^\n<]{0,80}<<")
# Any of its commands: `remember` and `ignore` would keep words that are later to be forgotten.
_OWN_CALL = lazy(
    r"(?:^|[;&|(\n]| -m |\buvx |\brun )\s*+(?:\w+=\S*+ )*+(?:\S{0,200}/)?afterword +[-a-z]"
)
_TYPED = lazy(
    r"(?s)\s*+(?:<bash-input>(.*?)</bash-input>|<user_shell_command>\s*<command>(.*?)</command>"
    r"|I ran the following shell command:\n```\w*\n(.*?)\n```)"
)
_REFUSAL = lazy(
    r"\s*(?:The user (?:doesn.t want to|rejected|has specified a rule|dismissed)"
    r"|Permission (?:for this|to use|denied and could not)|<tool_use_error>|(?:Hook )?PreToolUse:"
    r"|This command requires approval|Claude requested permissions)"
    r"|[^\n]{0,2000}exec command rejected by user"
)
_HERE_DOCUMENT = lazy(r"""<<-?\s*['"\\]?(\w+)""")


def is_shell(tool: object) -> bool:
    return as_text(tool).lower() in _TOOLS


def ran(
    command: object, line: int | None, at: datetime | None, role: Role = "assistant"
) -> Iterator[Ran]:
    """Nothing for a patch, or for a call of afterword itself. `command` may be a list of words."""
    text = _script(list(map(str, command))) if isinstance(command, list) else as_text(command)
    opening = (text := text.strip())[:_LONGEST]
    is_patch = "atch" in opening or "git apply" in opening
    if (is_patch and _PATCH.search(opening)) or (
        "afterword" in opening and _OWN_CALL.search(opening)
    ):
        return
    if text:
        yield Ran(text, line, at, role)


def given_to(arguments: object) -> object:
    """The command among a shell tool's arguments."""
    given = dict_in(arguments)
    return given.get("command") or given.get("cmd")


def typed_in(message: Turn) -> Iterator[Ran]:
    """What the person ran with `!`, which the harness then reports in their name."""
    if found := _TYPED.match(message.text):
        yield from ran(found[found.lastindex or 0], message.line, message.at, "user")


def was_refused(output: str) -> bool:
    """Whether a tool's result says that the person, or a rule of theirs, kept it from running."""
    return bool(_REFUSAL.match(output))


def fit_to_keep(command: str) -> str:
    """Redacted and short. A long here-document loses its body before what follows it does."""
    if len(command) <= _LONGEST:
        return redact(command)
    end = len(command)
    if opened := _HERE_DOCUMENT.search(command, 0, _LONGEST):
        closed = re.compile(rf"\n\t*{opened[1]}(?=\r?$|\))", re.MULTILINE).search(command)
        end = closed.start() if closed else end
    tail = _start_of(command[end:], _LONGEST_TAIL)
    return _start_of(command[:end], _LONGEST - len(tail)) + tail


def _start_of(text: str, length: int) -> str:
    # More is screened than is kept, so that a credential at the cut is seen whole.
    start = _whole_words(redact(_whole_words(text, length + _LONGEST // 2)), length)
    return start + " …" * (len(text) > length)


def _whole_words(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    return text[: max(0, *(text.rfind(space, 0, length + 1) for space in " \n\t"))]


def _script(words: list[str]) -> str:
    if len(words) >= 3 and words[-2].lower() in _SCRIPT_FOLLOWS and _SHELL.fullmatch(words[0]):
        return words[-1]
    return shlex.join(words)
