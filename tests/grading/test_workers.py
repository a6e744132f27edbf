"""`run --workers`: several sessions at once, within one set of caps."""

import json
import pickle
import signal
import sqlite3
import subprocess
import sys
import threading
from collections import Counter
from contextlib import closing
from itertools import count
from types import SimpleNamespace

import pytest

import afterword
from afterword.commands._waiting import means_for
from afterword.graders.choice import grader_for
from afterword.graders.ledger import Ledger
from afterword.graders.workers import Grading, LostError, Seat, Workers
from afterword.pipeline.jobs.opening import open_workspace
from afterword.pipeline.jobs.sources import Sources
from afterword.pipeline.jobs.worker import Worker
from tests.support import (
    MADE_UP_KEY,
    Refusal,
    conversation,
    parrot,
    proposing,
    record,
    write_lines,
)

PATIENCE = 60
"""Seconds. Only a failing test waits so long."""
FACTS = [
    "Invoices are rounded half up.",
    "The staging database is called marble.",
    "Fonts come from our own bucket.",
    "Priya approves every schema change.",
    "Thumbnails expire after nine days.",
    "The mobile client speaks protobuf.",
    "Releases are tagged on Thursdays.",
    "Search runs on a rented cluster in Oslo.",
    "Passwords are hashed with argon2.",
    "The changelog is written in Spanish.",
    "Feature flags live in a spreadsheet.",
    "Map tiles are drawn by a Rust service.",
    "Support tickets arrive through a webhook.",
    "The linter forbids wildcard imports.",
    "Backups go to tape once a quarter.",
    "Currency rates are fetched at dawn.",
]
NOTHING = proposing(lambda _: [])


def write_backlog(folder, project):
    for number, fact in enumerate(FACTS):
        lines = conversation(fact, "Noted.", session=f"s{number}", cwd=project)
        write_lines(folder / f"s{number}.jsonl", lines)
    return folder


def rows(home, query):
    with closing(sqlite3.connect(home / "state.sqlite")) as db:
        return db.execute(query).fetchall()


def statuses(report):
    return Counter(each.status for each in report.sessions)


def together(width, script, then=None):
    """After the first call, which goes alone, answers none until so many are under way."""
    numbers, barrier = count(), threading.Barrier(width, timeout=PATIENCE)

    def held(request):
        if 0 < (number := next(numbers)) <= width:
            barrier.wait()
        return (then if then and number else script)(request)

    return held


@pytest.fixture
def backlog(tmp_path, project, model, configure):
    configure("transcripts.archive_days = 0")
    return write_backlog(tmp_path / "backlog", project)


@pytest.fixture
def limit(configure):
    return lambda text: configure(f"transcripts.archive_days = 0\n{text}")


def graded_by(backlog, seats_for, is_remote=False, **clock):
    with open_workspace(None) as workspace:
        ledger = Ledger(workspace.db, workspace.settings.limits, **clock)
        (worker := Worker(workspace, Sources(workspace, [backlog]))).take_in()
        seats = seats_for(Grading(workspace.settings))
        with closing(Workers(seats, ledger, is_remote)) as crew:
            return worker.grade(grader_for(workspace, False, ledger), crew=crew)


def test_many_workers_give_the_blocks_that_one_does(backlog, model, monkeypatch, tmp_path):
    def blocks(report):
        return {each.session_id: each.blocks for each in report.sessions}

    model.script = together(8, parrot())
    many = afterword.run(backlog, workers=8)
    asked, model.requests, model.script = model.requests, [], parrot()
    monkeypatch.setenv("AFTERWORD_HOME", str(tmp_path / "other"))
    one = afterword.run(backlog)
    assert blocks(many) == blocks(one) and all(blocks(one).values())
    assert sorted(map(json.dumps, asked)) == sorted(map(json.dumps, model.requests))
    assert (many.usage, many.promoted.written) == (one.usage, one.promoted.written)


def test_cap_on_calls_is_reached_and_not_passed(backlog, model, limit):
    limit("limits.daily_calls = 6")
    model.script = together(5, NOTHING)
    report = afterword.run(backlog, workers=8)
    assert len(model.requests) == 6
    assert statuses(report) == {"graded": 6, "deferred": 10}
    assert all("daily_calls" in each.reason for each in report.sessions if each.reason)


@pytest.mark.parametrize(
    ("settings", "column", "cap"),
    [
        ("limits.daily_tokens = {}", "input_tokens + output_tokens", 8000),
        ("input_price = 1\noutput_price = 1\nlimits.daily_cost = {}", "cost", 0.008),
    ],
)
def test_reservations_neither_pass_a_cap_nor_reach_it_early(
    backlog, model, limit, home, settings, column, cap
):
    """A call is entered at about 3,000 tokens, and takes 120."""
    limit(settings.format(cap))
    totals, held = [], together(2, NOTHING)

    def script(request):
        totals.extend(*rows(home, f"SELECT total({column}) FROM calls"))
        return held(request)

    model.script = script
    assert statuses(afterword.run(backlog, workers=8)) == {"graded": len(FACTS)}
    assert cap / 2 < max(totals) <= cap


@pytest.mark.parametrize(
    "settings",
    ["limits.daily_tokens = 3600", "input_price = 1\noutput_price = 1\nlimits.daily_cost = 0.0036"],
)
def test_a_cap_stops_many_workers_where_it_stops_one(backlog, model, limit, home, settings):
    model.script, ends = NOTHING, []
    for workers in (1, 8):
        limit(settings)
        ends.append(statuses(afterword.run(backlog, workers=workers)))
        home.rename(home.with_name(f"after {workers}"))
    assert ends[0] == ends[1] and ends[0].keys() == {"graded", "deferred"}


def test_cap_on_a_minute_holds_for_all_workers_together(backlog, limit, home, warnings_logged):
    limit("limits.calls_per_minute = 4")
    # A worker that is told to wait moves this clock on a little instead.
    now = [1_800_000_000.0]

    def seats(grading):
        def grade(task, ask):
            def waiting(name, *values):
                answer = ask(name, *values)
                if name == "enter" and not isinstance(answer, int):
                    now[0] += answer.seconds / 8 + 0.01
                    return answer._replace(seconds=0)
                return answer

            return grading(task, waiting)

        return [Seat(grade)] * 8

    results = graded_by(backlog, seats, clock=lambda: now[0])
    assert {each.status for each in results} == {"graded"}
    times = [at for (at,) in rows(home, "SELECT at FROM calls ORDER BY id")]
    assert times[3] == times[0]
    assert all(later - at >= 60 for at, later in zip(times, times[4:], strict=False))
    assert warnings_logged == ["The workers wait for the cap of 4 `limits.calls_per_minute`."]


def test_one_failing_session_spares_the_others(backlog, model):
    model.script = lambda request: "no JSON" if "marble" in str(request) else NOTHING(request)
    report = afterword.run(backlog, workers=8)
    assert statuses(report) == {"graded": len(FACTS) - 1, "failed": 1}
    assert [each.session_id for each in report.sessions if each.failed] == ["s1"]


def test_bad_key_costs_one_call_and_one_line(backlog, model, cli):
    model.script = lambda _: Refusal(401, "Incorrect API key")
    ran = cli("run", backlog, "--workers", 32)
    assert (ran.code, len(model.requests)) == (1, 1)
    assert (ran.out + ran.err).count("Incorrect API key") == 1


def test_outage_in_mid_run_is_held_against_one_session(backlog, model):
    model.script = together(8, NOTHING, then=lambda _: Refusal(401, "Incorrect API key"))
    report = afterword.run(backlog, workers=8)
    assert statuses(report) == {"graded": 1, "failed": 1, "deferred": len(FACTS) - 2}
    assert len(model.requests) == 1 + 8


def test_rate_limit_stops_every_worker_for_the_longest_pause_asked(backlog, model):
    pauses = iter([7200, *[120] * 7])

    def refuse(_):
        return Refusal(429, headers=[("retry-after", next(pauses))])

    model.script = together(8, NOTHING, then=refuse)
    report = afterword.run(backlog, workers=8)
    assert statuses(report) == {"graded": 1, "deferred": len(FACTS) - 1}
    assert len(model.requests) == 1 + 8
    with open_workspace(None) as workspace:
        ledger = Ledger(workspace.db, workspace.settings.limits)
        assert ledger.noted("openai/scripted pause") > ledger.now() + 3600


@pytest.mark.skipif(sys.platform == "win32", reason="It sends a signal.")
def test_interrupt_does_not_wait_for_calls_and_loses_no_session(backlog, model):
    arrived, released = threading.Event(), threading.Event()

    def hang(request):
        arrived.set()
        released.wait(2 * PATIENCE)
        return NOTHING(request)

    model.script = together(8, NOTHING, then=hang)
    # A test runner in the background ignores the signal, and its children would too.
    code = "import signal, afterword.__main__ as m; signal.signal(2, signal.default_int_handler)"
    command = [sys.executable, "-c", f"{code}; m.main()", "run", backlog, "--workers", "8"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert arrived.wait(3 * PATIENCE)
        process.send_signal(signal.SIGINT)
        _, said = process.communicate(timeout=PATIENCE)
    released.set()
    assert (process.returncode, said.strip()) == (130, "")
    model.script = NOTHING
    assert statuses(afterword.run(backlog, workers=8))["graded"] >= len(FACTS) - 1


def test_idle_seats_of_a_dead_worker_cost_a_session_nothing(backlog):
    takers = count()

    def seats(grading):
        def grade(task, ask):
            if next(takers) < 5:
                raise LostError
            return grading(task, ask)

        return [Seat(grade)] * 6

    (result,) = graded_by(backlog / "s0.jsonl", seats)
    assert result.status == "graded"


def test_session_that_kills_its_workers_fails_alone(backlog):
    def seats(grading):
        def grade(task, ask):
            if b"marble" in pickle.dumps(task):
                ask("kept_reply", "")
                raise LostError
            return grading(task, ask)

        return [Seat(grade, lambda: True)] * 2

    (failed,) = [each for each in graded_by(backlog, seats) if each.status != "graded"]
    assert failed.session_id == "s1" and "its worker died 3 times" in failed.reason


def test_sessions_wait_when_every_worker_is_lost(backlog):
    def dead(*_):
        raise LostError

    results = graded_by(backlog, lambda _: [Seat(dead)] * 4)
    assert len(results) == len(FACTS)
    assert all(each.status == "deferred" and "every worker" in each.reason for each in results)


def test_no_secret_or_sensitive_turn_crosses_to_a_worker(tmp_path, project, model, configure):
    """The model is on loopback, so nothing would be withheld from it without a cluster."""
    configure(
        '[memory.sensitive.health]\ntokens = ["diagnos"]\ndestination = "health.md"\n'
        f'[projects."{project.as_posix()}"]\nkeep = "Ports. The key is {MADE_UP_KEY}"\n'
        'learn = ["episodes", "state", "user"]'
    )
    path, crossed = tmp_path / "s1.jsonl", []
    write_lines(path, conversation("My diagnosis is gout.", "Sorry about the gout.", cwd=project))
    afterword.grade(path)
    reminder = (
        f"<system-reminder>Use tabs.\nHer diagnosis is mumps.\n{MADE_UP_KEY}</system-reminder>"
    )
    said = [f"The key is {MADE_UP_KEY}.", "Noted.", "I was diagnosed with flu.", "Flu is nasty."]
    later = conversation(*said, FACTS[0], "Noted.", day="2026-03-03", cwd=project)
    write_lines(path, [record("user", reminder, cwd=project), *later], "a")

    def seats(grading):
        def grade(task, ask):
            def overheard(*question):
                crossed.append(pickle.dumps(answer := ask(*question)))
                return answer

            crossed.append(sent := pickle.dumps(task))
            return grading(pickle.loads(sent), overheard)

        return [Seat(grade)]

    (result,) = graded_by(path, seats, is_remote=True)
    sent = b"".join(crossed).decode(errors="replace").lower()
    assert result.status == "graded" and "invoices" in sent and "use tabs" in sent
    assert not [w for w in (MADE_UP_KEY.lower(), "diagnos", "gout", "mumps", "nasty") if w in sent]


def test_battery_does_not_hold_up_a_cluster(monkeypatch, tmp_path):
    monkeypatch.setenv("AFTERWORD_MODEL", "local")
    monkeypatch.setattr("afterword.graders.power.LINUX_SUPPLIES", tmp_path / "none")
    monkeypatch.setattr("psutil.sensors_battery", lambda: SimpleNamespace(power_plugged=False))
    with open_workspace(None) as workspace:
        assert "battery" in means_for(workspace).held_up()
        assert means_for(workspace, is_remote=True).held_up() is None


@pytest.mark.parametrize("workers", ["0", "-1", "513", "many", "1.5"])
def test_bad_number_of_workers_is_refused(backlog, model, cli, workers):
    ran = cli("run", backlog, f"--workers={workers}")
    assert ran.code == 2 and "--workers" in ran.err and not model.requests


def test_workers_are_of_no_use_without_a_served_model(backlog, cli, monkeypatch):
    monkeypatch.setenv("AFTERWORD_MODEL", "none")
    ran = cli("run", backlog / "s0.jsonl", "--workers", 4)
    assert ran.code == 0 and "`none` grades one session at a time" in ran.err
