"""The entry point of `afterword` and `python -m afterword`."""

import atexit
import gc
import os
import sys


def main() -> None:
    # Imports make many objects and no garbage. Collecting among them, at start and again at exit,
    # would take a fifth of a recall's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if not _ran_as_hook(sys.argv[1:]):
        os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # Spares a scan of every package.
        from afterword.cli.app import run_app

        run_app()


def _ran_as_hook(arguments: list[str]) -> bool:
    """An agent waits for a hook, and importing the command line takes several times as long."""
    options = {}
    while len(arguments) > 2 and arguments[0] in ("--home", "--project"):
        options[arguments[0]], arguments = arguments[1], arguments[2:]
    if arguments[:1] != ["hook"] or {"-h", "--help"} & set(arguments):
        return False
    from afterword import hook

    if "--home" in options:
        os.environ["AFTERWORD_HOME"] = options["--home"]
    hook.main(arguments[1:], options.get("--project", ""))
    return True


if __name__ == "__main__":
    main()
