"""The ledger and its caps."""

import subprocess
import sys
import time
from collections import namedtuple
from contextlib import closing

import pytest

import afterword
from afterword.config.errors import DeferredError
from afterword.config.settings import Limits
from afterword.graders.ledger import Ledger
from afterword.pipeline.storage.database import Database
from tests.support import Refusal, make_idle, parrot, proposing

FACT = "The exporter listens on port 9102."


def test_the_cap_holds_across_parallel_runs_retries_and_restarts(model, transcript, monkeypatch):
    monkeypatch.setenv("AFTERWORD_DAILY_CALLS", "7")
    for number in range(1000):
        make_idle(transcript(f"Shard {number} lives in Oslo.", session=f"s{number}"))
    faults = {2: Refusal(500), 4: "not JSON"}
    model.script = lambda request: (
        faults.get(len(model.requests)) or proposing(lambda _: [])(request)
    )
    runs = [
        subprocess.Popen([sys.executable, "-m", "afterword", "run"], stdout=subprocess.DEVNULL)
        for _ in range(3)
    ]
    assert [run.wait(300) for run in runs] == [0, 0, 0]
    afterword.run()
    status = afterword.status()
    assert len(model.requests) == len(status.calls) == 7
    assert status.queued == 995 and "daily cap of 7 calls" in status.waiting_for


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ("[limits]\ndaily_tokens = 500", "daily_tokens"),
        ("input_price = 1000\noutput_price = 1000\n[limits]\ndaily_cost = 0.5", "daily_cost"),
        ("[limits]\nrun_minutes = 0.0000001", "run_minutes"),
    ],
)
def test_each_cap_defers_the_work_before_any_call(
    model, transcript, configure, cli, settings, named
):
    configure(settings)
    ran = cli("run", transcript(FACT), "--json")
    (session,) = ran.json["sessions"]
    assert ran.code == 0 and session["status"] == "deferred" and named in session["reason"]
    assert not model.requests


def test_calls_a_minute_wait_and_a_new_day_starts_afresh(tmp_path):
    now = [time.mktime((2026, 3, 2, 12, 0, 0, 0, 0, -1))]
    start = now[0]
    with closing(Database(tmp_path / "state.sqlite")) as db:
        ledger = Ledger(
            db,
            Limits(calls_per_minute=2, daily_calls=3),
            clock=lambda: now[0],
            sleep=lambda seconds: now.__setitem__(0, now[0] + seconds),
        )
        for _ in range(3):
            ledger.reserve("m", "extract", 1, 1, 0)
        assert now[0] - start == 60
        with pytest.raises(DeferredError):
            ledger.reserve("m", "extract", 1, 1, 0)
        now[0] += 86400
        assert ledger.reserve("m", "extract", 1, 1, 0) == 4


def test_a_short_retry_after_is_waited_out(model, transcript):
    asked_at = []

    def script(request):
        asked_at.append(time.monotonic())
        return (
            parrot()(request) if len(asked_at) > 1 else Refusal(429, headers=[("Retry-After", "2")])
        )

    model.script = script
    assert afterword.grade(transcript(FACT)).usage.calls == 2
    assert asked_at[1] - asked_at[0] >= 2


def test_a_long_retry_after_holds_for_later_runs(model, transcript):
    model.script = lambda _: Refusal(429, headers=[("Retry-After", "3600")])
    path = transcript(FACT)
    assert [afterword.grade(path).sessions[0].status for _ in range(2)] == ["deferred"] * 2
    assert len(model.requests) == 1 and "pause" in afterword.status().waiting_for


@pytest.fixture
def supplies(tmp_path, monkeypatch):
    """Stands for Linux's folder of power supplies."""
    monkeypatch.setattr("afterword.graders.power.LINUX_SUPPLIES", tmp_path / "supplies")
    return tmp_path / "supplies"


def test_a_key_in_the_environment_chooses_nothing_and_cron_downloads_no_language_model(
    transcript, monkeypatch, tmp_path, supplies
):
    monkeypatch.delenv("AFTERWORD_MODEL")
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    monkeypatch.setenv("AFTERWORD_MODELS", str(tmp_path / "models"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("psutil.sensors_battery", lambda: None)
    (session,) = afterword.run(transcript("Always deploy from the stable branch.")).sessions
    assert (
        session.status == "failed"
        and "3.3 GB" in session.reason
        and "afterword setup" in session.reason
    )
    assert not list((tmp_path / "models").glob("Smol*"))


def test_no_local_grading_on_battery(transcript, monkeypatch, supplies):
    monkeypatch.setenv("AFTERWORD_MODEL", "local")
    monkeypatch.setattr(
        "psutil.sensors_battery", lambda: namedtuple("Battery", "power_plugged")(False)
    )
    make_idle(transcript(FACT))
    assert "battery" in afterword.run().sessions[0].reason


MOUSE = {"type": "Battery", "scope": "Device", "status": "Discharging", "online": "1"}
DRAINING = {"type": "Battery", "status": "Discharging"}


@pytest.mark.parametrize(
    ("found", "waits"),
    [
        ({"hidpp_battery_0": MOUSE}, False),
        ({"hidpp_battery_0": MOUSE, "macsmc-battery": DRAINING | {"scope": "System"}}, True),
        ({"BAT0": DRAINING, "ADP1": {"type": "Mains", "online": "0"}}, True),
        ({"BAT0": DRAINING, "ADP1": {"type": "Mains", "online": "1"}}, False),
    ],
    ids=["desktop", "laptop with a mouse", "unplugged", "plugged in"],
)
def test_only_the_machines_own_battery_holds_work_up(
    found, waits, supplies, transcript, monkeypatch
):
    for name, facts in found.items():
        (supplies / name).mkdir(parents=True)
        for fact, value in facts.items():
            (supplies / name / fact).write_text(f"{value}\n")
    monkeypatch.setenv("AFTERWORD_MODEL", "local")
    transcript(FACT)
    afterword.run()
    assert ("battery" in [wait.kind for wait in afterword.status().waits]) == waits


def test_an_unpriced_metered_model_is_refused(transcript, monkeypatch, cli):
    monkeypatch.setenv("AFTERWORD_MODEL", "openai/not-in-any-price-list")
    ran = cli("grade", transcript(FACT))
    assert ran.code == 2 and "input_price" in ran.err


@pytest.mark.skipif(sys.platform == "win32", reason="no niceness")
def test_an_unattended_run_lowers_its_priority():
    script = (
        "import atexit, os; atexit.register(lambda: print(os.nice(0))); from "
        "afterword.__main__ import main; main()"
    )
    ran = subprocess.run(
        [sys.executable, "-c", script, "run"], capture_output=True, text=True, check=True
    )
    assert ran.stdout.split()[-1] == "19"
