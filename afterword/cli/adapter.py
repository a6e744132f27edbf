"""Turn a declared function into a command: its flags, `--json`, the project and the exit code."""

import inspect
import sys
from collections.abc import Callable, Sequence
from datetime import date, datetime
from inspect import Parameter
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin

import typer

from afterword.cli.running import Run
from afterword.config.errors import InputError
from afterword.declaring import Command, Help

_WORDS: dict[object, str] = {int: "N", float: "N", date: "DATE", datetime: "TIME", Path: "PATH"}
_JSON = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


class _Typed(NamedTuple):
    """A parameter as it is typed."""

    parameter: Parameter
    read: Callable[[Any], object]


def callback(command: Command) -> Callable[..., None]:
    """With the signature from which typer makes the command."""
    own = inspect.signature(command.function).parameters
    shown = inspect.signature(command.lines).parameters if callable(command.lines) else {}
    typed = {name: each for name, p in {**shown, **own}.items() if (each := _typed(p))}

    def call(context_: typer.Context, as_json: bool = False, **given: Any) -> None:
        context_.meta["as_json"] = as_json
        values = {name: typed[name].read(v) for name, v in given.items() if v not in (None, [], ())}
        raise typer.Exit(Run(command, as_json, sys.stdout).run(context_.meta, values))

    first = Parameter("context_", Parameter.KEYWORD_ONLY, annotation=typer.Context)
    last = Parameter("as_json", Parameter.KEYWORD_ONLY, default=False, annotation=_JSON)
    parameters = [
        first,
        *(each.parameter for each in typed.values()),
        *[last] * bool(command.lines),
    ]
    vars(call)["__signature__"] = inspect.Signature(parameters)
    call.__annotations__ = {each.name: each.annotation for each in parameters}
    call.__doc__ = command.function.__doc__
    return call


def _typed(parameter: Parameter) -> _Typed | None:
    declared, *notes = get_args(parameter.annotation) or [None]
    if not (help := next((each for each in notes if isinstance(each, Help)), None)):
        return None
    if help.read:
        declared = next(iter(inspect.signature(help.read).parameters.values())).annotation
    kind, is_starred = _plain(declared), parameter.kind is Parameter.VAR_POSITIONAL
    is_many = is_starred or get_origin(kind) in (Sequence, list)
    kind = _plain(get_args(kind)[0]) if get_origin(kind) in (Sequence, list) else kind
    flags = [word for word in help.usage.split() if word.startswith("-")]
    word = " ".join(each for each in help.usage.split() if each not in flags)
    default = parameter.default
    is_optional = kind is bool or default is not Parameter.empty
    is_optional |= is_starred and bool(flags or word.startswith("["))
    is_plain_default = is_optional and default and type(default) in (str, int)
    text = help.text + f" Default: {default}." * bool(is_plain_default)
    if flags or parameter.kind is Parameter.KEYWORD_ONLY:
        if not any(flag.startswith("--") for flag in flags):
            flags.insert(0, f"--{parameter.name.replace('_', '-')}")
        metavar = None if kind is bool else word or _WORDS.get(kind, "TEXT")
        note = typer.Option(*flags, metavar=metavar, help=text + " Repeatable." * is_many)
    else:
        name = parameter.name.upper()
        note = typer.Argument(metavar=word or (f"[{name}]" if is_optional else name), help=text)
    note.show_default = False
    entered: Any = kind if kind in (bool, int, float) else str
    annotation = Annotated[(list[entered] if is_many else entered) | None, note]  # type: ignore[valid-type]
    absent = False if kind is bool and default is not None else None
    typed = Parameter(
        parameter.name,
        Parameter.KEYWORD_ONLY,
        default=absent if is_optional else Parameter.empty,
        annotation=annotation,
    )

    def read(value: Any) -> object:
        if kind is bool and default is True:  # The flag turns it off.
            return not value
        value = [_read(kind, each) for each in value] if is_many else _read(kind, value)
        return help.read(value) if help.read else tuple(value) if is_many else value

    return _Typed(typed, read)


def _plain(declared: Any) -> Any:
    """Without None. Of several types, text is the one that can be typed."""
    if get_origin(declared) not in (Union, UnionType):
        return declared
    kinds = [each for each in get_args(declared) if each is not NoneType]
    return str if str in kinds else kinds[0]


def _read(kind: object, text: Any) -> object:
    if kind not in (date, datetime):
        return Path(text) if kind is Path else text
    from afterword.pipeline.text.dates import parse_day, parse_time

    if (read := (parse_day if kind is date else parse_time)(text)) or not text:
        return read
    noun, example = ("date", "YYYY-MM-DD") if kind is date else ("time", "2026-05-04T09:15:00Z")
    raise InputError(f"`{text}` is not a {noun} that reads one way. Write it as {example}.")
