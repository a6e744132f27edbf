"""What the benchmarks share: timing whole processes side by side, and printing a figure."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

AFTERWORD = str(Path(sys.executable).with_name("afterword"))


@dataclass(frozen=True)
class Command:
    arguments: Sequence[object]
    variables: Mapping[str, object] | None = None
    given: bytes = b""
    """For its stdin."""

    def run(self) -> tuple[float, float]:
        """Seconds of wall time, and peak memory in MB. `{}` in an argument differs each time."""
        variables = {name: str(value) for name, value in (self.variables or {}).items()}
        started = time.perf_counter()
        process = subprocess.Popen(
            [str(each).replace("{}", str(time.time_ns())) for each in self.arguments],
            stdin=subprocess.PIPE,
            env=os.environ | variables,
            stdout=subprocess.DEVNULL,
        )
        with process.stdin:
            process.stdin.write(self.given)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"Exit {process.returncode}: {self.arguments}")
        return time.perf_counter() - started, usage.ru_maxrss / (
            2**20 if sys.platform == "darwin" else 2**10
        )


def side_by_side(
    commands: Mapping[str, Command], runs: int = 5, pause: float = 0
) -> dict[str, tuple[float, float]]:
    """Each command's median time and highest memory. They take turns, after one run to warm up."""
    rounds = []
    for _ in range(runs + 1):
        rounds.append({name: command.run() for name, command in commands.items()})
        time.sleep(pause)
    del rounds[0]
    results = {
        name: (statistics.median(r[name][0] for r in rounds), max(r[name][1] for r in rounds))
        for name in commands
    }
    for name, (seconds, memory) in results.items():
        print(f"  {name}: {seconds:.3f} s, {memory:.0f} MB", flush=True)
    return results


def report(
    measure: str, value: float, most: float | None = None, least: float | None = None
) -> None:
    met = (most is None or value <= most) and (least is None or value >= least)
    target = f"at most {most}" if most is not None else f"at least {least}"
    print(f"{measure}: {value:.3f} (target {target}: {'met' if met else 'MISSED'})", flush=True)
