"""The entry point of `afterword` and `python -m afterword`."""

import atexit
import gc


def main() -> None:
    # Imports make many objects and no garbage. Collecting among them, at start and again at exit,
    # would take a fifth of a recall's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from afterword.cli.app import run_app

    run_app()


if __name__ == "__main__":
    main()
