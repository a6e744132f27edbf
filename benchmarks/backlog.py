"""What a backlog costs its coordinator: python benchmarks/backlog.py [SESSIONS]

One `afterword run` archives, grades and stores 2,000 sessions of one project, and another ten
times as many. The model answers in a second, and one session in five states a lasting fact. As with
any run that has workers and a backlog, the archive's embeddings are left to a later one.
"""

import os
import resource
import sys
import tempfile
from pathlib import Path

from measuring import AFTERWORD, Command, report
from stub_model import Stub, stub_model, write_sessions

WORKERS, SHARE = 64, 0.2


def processor_seconds() -> float:
    """Of the children that have ended, so not of the model."""
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def run(stub: Stub, folder: Path, count: int) -> tuple[float, float]:
    """Processor seconds, and peak memory in MB."""
    (project := folder / "app").mkdir(parents=True)
    facts = write_sessions(folder / "sessions", count, project, SHARE)
    home, before = stub.make_home(folder / "home"), processor_seconds()
    arguments = AFTERWORD, "--project", project, "run", "--workers", WORKERS, folder / "sessions"
    wall, memory = Command(arguments, {"AFTERWORD_HOME": home}).run()
    seconds, seen = processor_seconds() - before, stub.seen()
    stored = len([*home.glob("memory/projects/*/project_*.md")])
    print(
        f"  {count:,} sessions: {seconds:.0f} s of processor time, {wall:.0f} s in all, "
        f"{seen.seconds:.0f} s of them grading, {memory:.0f} MB; {stored:,} of {facts:,} facts "
        f"stored, {seen.comparisons} comparisons",
        flush=True,
    )
    if seen.readings != count:
        sys.exit(f"The model read {seen.readings:,} sessions, and not {count:,}.")
    return seconds, memory


if __name__ == "__main__":
    os.environ.pop("AFTERWORD_MODEL", None)
    few = int(sys.argv[1]) if sys.argv[1:] else 2000
    with tempfile.TemporaryDirectory() as scratch, stub_model(1) as stub:
        (small, _), (large, memory) = (run(stub, Path(scratch, str(n)), n) for n in (few, 10 * few))
    report("Processor time for ten times the sessions", large / small, most=12)
    report("Peak memory in MB", memory, most=1500)
