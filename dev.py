#!/usr/bin/env python3
"""Set up `.venv` in this checkout if need be, then do one thing in it. Needs only Python 3.11.

demo      search the example transcripts, then have the embedded model learn from them
test      run ruff, mypy, import-linter and the tests; more arguments go to pytest alone
record    record the cassettes again from the embedded model
install   only set up
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
TORCH = "torch==2.13.0"
TORCH_WITHOUT_CUDA = "https://download.pytorch.org/whl/cpu"


def call(program: str, *arguments: str, **variables: str) -> None:
    command = [str(PROGRAMS / program), *arguments]
    if code := subprocess.call(command, cwd=ROOT, env=os.environ | variables):
        sys.exit(code)


def install() -> None:
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()
    installed = VENV / "installed"
    if installed.is_file() and installed.read_text() == wanted:
        return
    print(f"Installing into {VENV}. This takes a few minutes, once.", flush=True)
    if not any(PROGRAMS.glob("pip*")):  # It may be the one that is running this.
        venv.create(VENV, with_pip=True)
    pip = [str(PROGRAMS / "python"), "-m", "pip"]
    configured = subprocess.check_output([*pip, "config", "list"], text=True)
    # On Linux the default torch brings gigabytes of CUDA, which embedding does not need.
    if sys.platform == "linux" and "index-url" not in configured and "find-links" not in configured:
        subprocess.call([*pip, "install", "-q", "--retries=1", TORCH, "-i", TORCH_WITHOUT_CUDA])
    pin = [TORCH] if sys.platform == "linux" else []
    call("python", "-m", "pip", "install", "-q", *pin, "-e", ".[dev]")
    installed.write_text(wanted)


def demo() -> None:
    folder = ROOT / ".demo"
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "tidepool" / ".git").mkdir(parents=True)  # A project of its own, not this checkout.
    (folder / "tidepool" / ".git" / "HEAD").write_text("ref: refs/heads/main\n")
    home = {"AFTERWORD_HOME": str(folder / "home")}
    (folder / "home").mkdir()
    (folder / "home" / "config.toml").write_text("transcripts.discover = false\n")  # Not yours.

    def show(*arguments: str) -> None:
        shown = " ".join(f'"{each}"' if " " in each else each for each in arguments)
        print(f"\n$ afterword {shown}", flush=True)
        call("afterword", "--project", ".demo/tidepool", *arguments, **home)

    show("archive", "examples/transcripts")
    show("recall", "why not Redis?", "-n", "2")
    show("recap")
    print("\nThat needed no language model. Learning memories does; Ctrl-C stops here.", flush=True)
    call("afterword", "setup", **home)
    show("run", "examples/transcripts")
    show("recall", "how do I install a package?", "-n", "1")
    print(f"\nThe memories are Markdown files under {folder / 'home' / 'memory'}.")


def test(*arguments: str) -> None:
    # The downloads mostly wait, so the checks run meanwhile.
    with subprocess.Popen([PROGRAMS / "python", "-m", "tests.fetch_models"], cwd=ROOT) as fetching:
        if not arguments:
            call("ruff", "check", ".")
            call("ruff", "format", "--check", ".")
            call("mypy")
            call("lint-imports")
    if fetching.returncode:
        sys.exit(fetching.returncode)
    workers = min((os.cpu_count() or 1) + 1, 4)  # One more, since many tests wait for a process.
    call("pytest", "-q", *(arguments or ["-n", str(workers), "--dist", "worksteal"]))


def record() -> None:
    call("afterword", "setup", AFTERWORD_HOME=str(ROOT / ".demo" / "home"), AFTERWORD_MODEL="local")
    test("--record", "tests/grading/test_recorded.py")


if __name__ == "__main__":
    tasks = {"demo": demo, "test": test, "record": record, "install": lambda: None}
    if sys.version_info < (3, 11):  # noqa: UP036 - this file is run by whatever Python is there.
        sys.exit("afterword needs Python 3.11 or later.")
    task, *more = sys.argv[1:] or [""]
    if task not in tasks or (more and task != "test"):
        sys.exit(__doc__)
    install()
    tasks[task](*more)
