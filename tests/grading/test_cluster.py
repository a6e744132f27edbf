"""`run --cluster` on a real Ray cluster.

Ray looks for outside addresses, so one test runs the others in a namespace that has only loopback.
They share one cluster there, and it ends with the namespace.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest

import afterword
from tests.grading.test_workers import FACTS, PATIENCE, rows, write_backlog
from tests.support import ROOT, Ran, parrot, shown

UNSHARE = "unshare --user --map-root-user --net --pid --fork --kill-child --mount-proc".split()
IS_INSIDE = "CLUSTER_FOLDER" in os.environ
FOLDER = Path(os.environ.get("CLUSTER_FOLDER", ""))
PROGRAMS = Path(sys.executable).parent
HEAD, STEADY, FRAIL = "127.0.0.2", "127.0.0.3", "127.0.0.4"
ADDRESS = f"{HEAD}:6379"
SETTINGS = "transcripts.archive_days = 0\n"  # Indexing would double the time.


def test_cluster_in_a_namespace():
    has_all = find_spec("ray") and shutil.which("unshare") and shutil.which("ip")
    if not has_all or subprocess.call([*UNSHARE, "true"]):
        pytest.skip("It needs Ray, and a network namespace.")
    with TemporaryDirectory(prefix="aw", dir="/tmp") as folder:  # A socket's path must be short.
        variables = {
            **{name: value for name, value in os.environ.items() if not name.startswith("RAY_")},
            "CLUSTER_FOLDER": folder,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": "made-up-for-a-test",
            "RAY_health_check_initial_delay_ms": "0",
            "RAY_health_check_period_ms": "500",
        }
        # The shell stays as process 1, which has to collect the orphans.
        shell = ["sh", "-c", 'ip link set lo up && "$@"; exit $?', "sh"]
        tests = [
            sys.executable,
            "-m",
            "pytest",
            "-p",
            "no:cacheprovider",
            f"{__file__}::TestInside",
        ]
        ran = subprocess.run(
            [*UNSHARE, *shell, *tests, f"--basetemp={folder}/tests"],
            cwd=ROOT,
            env=variables,
            capture_output=True,
            text=True,
            timeout=900,
        )
        assert ran.returncode == 0, ran.stdout + ran.stderr
        left = psutil.process_iter(["cmdline"])
        assert not [each for each in left if folder in " ".join(each.info["cmdline"] or ())]


def start_node(address, *options, **variables):
    """Returns its processes."""
    assert [name for _, name in socket.if_nameindex() if psutil.net_if_stats()[name].isup] == ["lo"]
    before = set(psutil.process_iter())
    subprocess.run(
        [PROGRAMS / "ray", "start", f"--node-ip-address={address}", "--disable-usage-stats"]
        + ["--object-store-memory=80000000", *options],
        env=os.environ | variables,
        cwd=FOLDER,
        stdout=subprocess.DEVNULL,
        check=True,
    )
    return set(psutil.process_iter()) - before


@pytest.fixture(scope="module")
def head():
    options = "--head", "--num-cpus=0", "--include-dashboard=false", f"--temp-dir={FOLDER}"
    start_node(HEAD, *options)


@pytest.fixture(scope="module")
def frail(head):
    """Starts two workers. This one imports from a folder of its own before any other."""
    (FOLDER / "path").mkdir()
    options = f"--address={ADDRESS}", "--num-cpus=1"
    start_node(STEADY, *options)
    return start_node(FRAIL, *options, PYTHONPATH=str(FOLDER / "path"))


@pytest.fixture
def backlog(tmp_path, project, configure, model):
    configure(SETTINGS)
    return write_backlog(tmp_path / "backlog", project)


def started(backlog, *options, **variables):
    command = [PROGRAMS / "afterword", "run", backlog, "--json", "--cluster", ADDRESS, *options]
    given = {name: value for name, value in (os.environ | variables).items() if value is not None}
    pipe = subprocess.PIPE
    return subprocess.Popen(command, env=given, stdout=pipe, stderr=pipe, text=True)


def ended(process):
    out, err = process.communicate(timeout=3 * PATIENCE)
    return Ran(process.returncode, out, err)


def assert_refused(ran, home, words):
    assert ran.code in (1, 2)
    assert words in (message := ran.json["error"])
    assert message.endswith(". Nothing was graded or queued.") and "…" not in message
    assert ran.err.splitlines() == [f"afterword: {message}"]
    assert rows(home, "SELECT 1 FROM transcripts UNION SELECT 1 FROM calls") == []


def wait_until(condition):
    give_up = time.monotonic() + 2 * PATIENCE
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.05)


def actors():
    found = psutil.process_iter(["cmdline"])
    return [each for each in found if "ray::Actor" in "".join(each.info["cmdline"] or ())]


class Gate:
    """A script that answers each worker's first call, and then only so many as are let pass."""

    def __init__(self):
        self._numbers, self._both = count(), threading.Barrier(2, timeout=2 * PATIENCE)
        self._passes = threading.Semaphore(0)
        self.let_pass = self._passes.release

    def __call__(self, request):
        if next(self._numbers) < 2:
            self._both.wait()
        else:
            self._passes.acquire()
        return parrot()(request)


class TestInside:
    __test__ = IS_INSIDE

    def test_missing_extra_is_named(self, cli, home, backlog, monkeypatch):
        monkeypatch.setitem(sys.modules, "ray", None)
        assert_refused(cli("run", backlog, "--json", "--cluster", ADDRESS), home, "`ray` extra")

    @pytest.mark.parametrize("address", ["", "ray://127.0.0.1:10001", "127.0.0.1:port", ":6379"])
    def test_malformed_address_is_refused(self, cli, home, backlog, address):
        ran = cli("run", backlog, "--json", "--cluster", address)
        assert_refused(ran, home, "is not a cluster's address")

    def test_unreachable_cluster_is_named(self, cli, home, backlog):
        ran = cli("run", backlog, "--json", "--cluster", "127.0.0.1:9")
        assert_refused(ran, home, "127.0.0.1:9: cannot reach the cluster")

    def test_another_server_is_not_taken_for_ray(self, cli, home, backlog, model):
        ran = cli("run", backlog, "--json", "--cluster", model.address.split("/")[2])
        assert_refused(ran, home, "is not a Ray head")

    @pytest.mark.parametrize(
        ("variable", "value", "words"),
        [
            ("AFTERWORD_MODEL", "claude-cli", "needs your own login"),
            ("AFTERWORD_API_BASE", "http://me:hunter2xyz@127.0.0.1/v1", "holds a credential"),
        ],
    )
    def test_credentials_stay_here(self, cli, backlog, monkeypatch, variable, value, words):
        monkeypatch.setenv(variable, value)
        ran = cli("run", backlog, "--cluster", ADDRESS)
        assert ran.code == 2 and words in ran.err and "hunter2" not in ran.err

    def test_cluster_with_no_cpu_is_refused(self, head, home, backlog):
        assert_refused(ended(started(backlog)), home, "no node with a CPU")

    @pytest.mark.parametrize("token", ["another", None])
    def test_wrong_or_missing_token_is_named(self, head, home, backlog, token):
        ran = ended(started(backlog, RAY_AUTH_TOKEN=token))
        assert_refused(ran, home, "token is missing or wrong")

    @pytest.mark.parametrize(
        ("code", "words"),
        [("__version__ = '0.0.1'", "afterword 0.0.1"), ("raise ImportError", "no afterword")],
    )
    def test_worker_of_another_version_is_refused(self, frail, home, backlog, code, words):
        package = FOLDER / "path" / "afterword"
        for name in ("config", "graders", "pipeline", "prompts"):
            (package / name).mkdir(parents=True)
        (package / "__init__.py").write_text(code)
        try:
            assert_refused(ended(started(backlog)), home, f"{FRAIL}: this worker has {words}")
        finally:
            shutil.rmtree(package)

    def test_each_session_is_graded_once_though_a_worker_and_the_coordinator_die(
        self, frail, home, project, backlog, model, configure
    ):
        (project / "litellm.py").write_text("raise SystemExit('A worker ran code from a clone.')")
        # Four calls go with the worker and four with the coordinator, so this is one too few.
        cap = len(FACTS) + 4 + 4 - 1
        configure(f"{SETTINGS}limits.daily_calls = {cap}")
        model.script = gate = Gate()

        first = started(backlog, "--workers", "8")
        wait_until(lambda: len(model.requests) == 2 + 8)
        for process in {*frail, *(child for each in frail for child in each.children(True))}:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        lost = "SELECT 1 FROM calls WHERE outcome = 'worker lost'"
        wait_until(lambda: len(rows(home, lost)) == 4)
        gate.let_pass(8 + 2)
        wait_until(lambda: len(model.requests) == 2 + 8 + 2 + 4)
        first.kill()
        told = f"afterword: The worker on {FRAIL} was lost. Its sessions are handed out again.\n"
        assert ended(first) == Ran(-9, "", told)
        wait_until(lambda: not actors())

        gate.let_pass(1000)
        second = ended(started(backlog, "--workers", "8"))
        statuses = Counter(each["status"] for each in second.json["sessions"])
        assert (second.code, second.err) == (0, "")
        assert statuses == {"unchanged": 2 + 4 + 2, "graded": len(FACTS) - 9, "deferred": 1}
        assert len(model.requests) == len(rows(home, "SELECT 1 FROM calls")) == cap
        wait_until(lambda: not actors())

        configure(SETTINGS)
        assert [each.status for each in afterword.grade(backlog).sessions].count("graded") == 1
        assert sum(map(bool, map(shown, model.requests))) == cap + 1
        blocks = [json.loads(block) for (block,) in rows(home, "SELECT block FROM blocks")]
        assert sorted(block["detail"] for block in blocks) == sorted(FACTS)
        assert rows(home, "SELECT 1 FROM turns") == []
