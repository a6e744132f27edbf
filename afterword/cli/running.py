"""Run a command whose arguments are read, print its result or error, and give the exit code."""

import inspect
import logging
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from typing import IO, Any

from afterword import declaring, terminal
from afterword.config.errors import InputError
from afterword.declaring import Command, Where


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        terminal.warn(record.getMessage())


_WARNINGS = _Warnings()


@contextmanager
def at_terminal() -> Iterator[None]:
    for stream in (sys.stdout, sys.stderr):  # Cron's locale may not know UTF-8.
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="replace")
    logging.getLogger("afterword").addHandler(_WARNINGS)
    logging.getLogger("afterword").propagate = False
    try:
        yield
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def reported(error: Exception, as_json: bool, trouble: int = 1) -> int:
    """Returns the exit code. Raises an error that nothing explains."""
    from afterword.pipeline.storage.failures import explained, is_foreseen

    if isinstance(error, BrokenPipeError) or not is_foreseen(error):
        raise error
    terminal.warn(message := explained(error))
    if as_json:
        print_json({"error": message}, sys.stdout)
    return getattr(error, "exit_code", trouble)


def recall_plainly(words: list[str], as_json: bool, project: str | None) -> int:
    """The commonest command has no option to read, so it need not wait for typer."""
    with at_terminal():
        try:
            run = Run(declaring.load("recall"), as_json, sys.stdout)
            return run.run({"project": project and Path(project)}, {"query": tuple(words)})
        except Exception as error:  # noqa: BLE001 - it is raised again unless it is foreseen.
            return reported(error, as_json)
        except KeyboardInterrupt:
            return 130
    return 0


def print_json(result: object, stream: IO[str]) -> None:
    from pydantic_core import to_json

    print(to_json(result).decode(), file=stream, flush=True)


class Run:
    def __init__(self, command: Command, as_json: bool, stdout: IO[str]) -> None:
        self._command, self._as_json, self._stdout = command, as_json, stdout
        self._arguments: dict[str, Any] = {}
        self._code = 0

    def run(self, of_groups: Mapping[str, object], values: Mapping[str, object]) -> int:
        """`of_groups` holds `project`, and any folder that the command's group was given."""
        signature = inspect.signature(self._command.function)
        supplied = {**of_groups, "show": self._show, "skipped": self._skip}
        supplied["where"] = {name: of_groups.get(name) for name in Where.__annotations__}
        bound = signature.bind_partial()
        with ExitStack() as stack:
            if self._as_json:  # Whatever a person is shown meanwhile must not reach a script.
                stack.enter_context(redirect_stdout(sys.stderr))
            if "progress" in signature.parameters:
                supplied["progress"] = stack.enter_context(terminal.progress_bars())
            bound.arguments |= {**supplied, **values}
            bound.apply_defaults()  # It also drops what the function does not take.
            self._arguments = {**supplied, **values, **bound.arguments}
            result = self._command.function(*bound.args, **bound.kwargs)
        if "show" not in signature.parameters:
            self._show(result)
        return self._code

    def _show(self, result: object) -> None:
        _, render, empty, as_object, fails = self._command
        if isinstance(render, str):
            lines = [render.format(result, **self._arguments)]
        else:
            lines = list(self._given(render, result)) if render else []
        if self._as_json:
            wrapped = {as_object: result} if isinstance(as_object, str) else result
            print_json(
                self._given(as_object, result) if callable(as_object) else wrapped, self._stdout
            )
            lines = [line for line in lines if isinstance(line, terminal.Aside)]
        elif empty and all(isinstance(line, terminal.Aside) for line in lines):
            lines.insert(0, empty)
        terminal.print_lines(lines)
        if fails and self._given(fails, result):
            self._code = max(self._code, 1)

    def _skip(self, error: InputError) -> None:
        """A bad file is exit 2, though the others have been shown."""
        terminal.warn(str(error))
        self._code = 2

    def _given(self, function: Callable[..., Any], result: object) -> Any:
        names = [*inspect.signature(function).parameters][1:]
        return function(result, **{n: self._arguments[n] for n in names if n in self._arguments})
