"""How another program starts afterword, and what a hook leaves in the home. Imports only `os`."""

import os
import sys

INTERPRETER = (sys.executable, "-P", "-m")
"""Without -P, a repository's own `afterword` folder would be run in place of this one."""


def command(home: "str | os.PathLike[str]", *arguments: str) -> list[str]:
    """Works with no PATH and no variables."""
    return [*INTERPRETER, "afterword", "--home", os.fspath(home), *arguments]


def fired_mark(home: "str | os.PathLike[str]", agent: str) -> str:
    """A file that is touched whenever the agent's hook fires."""
    return os.path.join(home, "hooks", f"{agent}.fired")
