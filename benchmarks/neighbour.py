"""What the embedded model costs beside other work: python benchmarks/neighbour.py TRANSCRIPT…

With RELEASED set to the `afterword` program of another version, that is measured too, and the
blocks of each run are left in blocks-NAME.json.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import AFTERWORD, report


def processor_seconds(name: str, program: str) -> float:
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    with tempfile.TemporaryDirectory() as home:
        command = [program, "--project", home, "grade", *sys.argv[1:], "--json"]
        variables = os.environ | {"AFTERWORD_HOME": f"{home}/home", "AFTERWORD_MODEL": "local"}
        blocks = subprocess.run(command, env=variables, check=True, capture_output=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    spent = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"  {name}: {spent:.0f} s of processor, {time.monotonic() - started:.0f} s", flush=True)
    if "RELEASED" in os.environ:
        Path(f"blocks-{name}.json").write_bytes(blocks)
    return spent


if __name__ == "__main__":
    idle = processor_seconds("idle", AFTERWORD)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as other:
        try:
            busy = processor_seconds("busy", AFTERWORD)
        finally:
            other.kill()
    report("Processor time beside a busy process, against idle", busy / idle, most=1.15)
    if released := os.environ.get("RELEASED"):
        ratio = idle / processor_seconds("released", released)
        report("Processor time against the other version", ratio, most=0.5)
