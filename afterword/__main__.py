"""The entry point of `afterword` and `python -m afterword`."""


def main() -> None:
    from afterword.cli.app import run_app

    run_app()


if __name__ == "__main__":
    main()
