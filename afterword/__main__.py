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
    options, (name, *rest) = _leading_options(sys.argv[1:])
    words = [each for each in rest if each != "--json"]
    is_hook = name == "hook" and not {"-h", "--help"} & set(rest)
    is_plain_recall = name == "recall" and words and not any(w.startswith("-") for w in words)
    if (is_hook or is_plain_recall) and "--home" in options:
        os.environ["AFTERWORD_HOME"] = options["--home"]
    if is_hook:  # An agent waits, and importing the command line takes several times as long.
        from afterword import hook

        hook.main(rest, options.get("--project", ""))
        return
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # Spares a scan of every package.
    if is_plain_recall:
        from afterword.cli.running import recall_plainly

        sys.exit(recall_plainly(words, words != rest, options.get("--project")))
    from afterword.cli.app import run_app

    run_app()


def _leading_options(arguments: list[str]) -> tuple[dict[str, str], list[str]]:
    options = {}
    while len(arguments) > 2 and arguments[0] in ("--home", "--project"):
        options[arguments[0]], arguments = arguments[1], arguments[2:]
    return options, arguments or [""]


if __name__ == "__main__":
    main()
