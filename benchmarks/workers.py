"""What more workers give, and what Ray costs: python benchmarks/workers.py [threads|ray]...

Each figure is one `afterword run` in a new home, against a stub model that takes a second a call.
The grading phase lasts from the stub's first request to its last reply. The whole command also
starts up, reads, archives and indexes the sessions, and stores the memories, which no worker helps.
Wider runs get more sessions, so their fixed start-up weighs less in that second figure.

Ray looks for outside addresses, so its part runs in a Linux namespace that has only loopback.
Both of its nodes, the coordinator and the stub share this machine's cores.
"""

import os
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from measuring import AFTERWORD, Command, report
from stub_model import Stub, stub_model, write_sessions

SECONDS_A_CALL, SHARE_WITH_A_MEMORY = 1, 0.25
SESSIONS = {1: 30, 8: 240, 32: 640}
"""By the number of workers."""
LEAST_GAIN = {8: 6.5, 32: 20}
MOST_FOR_RAY = 1.15

HEAD, WORKER = "127.0.0.2", "127.0.0.3"
NAMESPACE = [
    *"unshare --user --map-root-user --net --pid --fork --kill-child --mount-proc".split(),
    *("sh", "-c", 'ip link set lo up && "$@"; exit $?', "sh"),
]


class Rates(NamedTuple):
    """Sessions a second."""

    grading: float
    whole: float


def measure(stub: Stub, workers: int, cluster: str | None = None) -> Rates:
    with tempfile.TemporaryDirectory() as name:
        folder, count = Path(name), SESSIONS[workers]
        (project := folder / "app").mkdir()
        write_sessions(folder / "sessions", count, project, SHARE_WITH_A_MEMORY)
        arguments = [AFTERWORD, "--project", project, "run", folder / "sessions"]
        arguments += ["--workers", workers, *(["--cluster", cluster] if cluster else [])]
        seconds, _ = Command(arguments, {"AFTERWORD_HOME": stub.make_home(folder / "home")}).run()
    if (seen := stub.seen()).readings != count:
        sys.exit(f"The model was asked to read {seen.readings} sessions, of {count}.")
    rates = Rates(count / seen.seconds, count / seconds)
    print(
        f"  {workers} {'on Ray' if cluster else 'in threads'}, {count} sessions: "
        f"{rates.grading:.2f} a second in the grading phase ({seen.seconds:.1f} s), "
        f"{rates.whole:.2f} in the whole command ({seconds:.1f} s, {seen.comparisons} comparisons)",
        flush=True,
    )
    return rates


def compare(stub: Stub, parts: list[str], cluster: str | None) -> None:
    one = measure(stub, 1) if "threads" in parts else None
    for workers, least in LEAST_GAIN.items():
        threads = measure(stub, workers)
        if one:
            report(
                f"{workers} workers over 1, grading phase",
                threads.grading / one.grading,
                least=least,
            )
            print(f"{workers} workers over 1, whole command: {threads.whole / one.whole:.3f}")
        if cluster:
            ray, name = measure(stub, workers, cluster), f"Ray's time over threads' at {workers}"
            report(f"{name}, grading phase", threads.grading / ray.grading, most=MOST_FOR_RAY)
            print(f"{name}, whole command: {threads.whole / ray.whole:.3f}")


def start_cluster(folder: str) -> str:
    """Two nodes, which end with the namespace."""
    from afterword.config.folders import models_folder

    os.environ["AFTERWORD_MODELS"] = str(models_folder())
    os.environ |= {"HOME": folder, "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
    start = [str(Path(AFTERWORD).with_name("ray")), "start", "--disable-usage-stats"]
    start += ["--num-cpus=1", "--object-store-memory=80000000"]
    head = ["--head", "--include-dashboard=false", f"--temp-dir={folder}"]
    for node, options in (HEAD, head), (WORKER, [f"--address={HEAD}:6379"]):
        command = [*start, f"--node-ip-address={node}", *options]
        if (ran := subprocess.run(command, capture_output=True, text=True)).returncode:
            sys.exit(ran.stderr)
    return f"{HEAD}:6379"


def main(parts: list[str]) -> None:
    if not set(parts) <= {"threads", "ray"}:
        sys.exit(__doc__)
    folder = os.environ.get("CLUSTER_FOLDER")
    if "ray" in parts and not folder:
        with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # A socket's path must be short.
            command = [*NAMESPACE, sys.executable, __file__, *parts]
            sys.exit(subprocess.call(command, env=os.environ | {"CLUSTER_FOLDER": folder}))
    print(f"{SHARE_WITH_A_MEMORY:.0%} of the sessions give a memory.", flush=True)
    with stub_model(SECONDS_A_CALL) as stub:
        compare(stub, parts, start_cluster(folder) if folder else None)


if __name__ == "__main__":
    main(sys.argv[1:] or ["threads", "ray"])
