"""No clock, header or slow server stops grading for good, and `status` says why work waits."""

import sys
import threading
import time
from contextlib import closing, suppress
from datetime import datetime
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from filelock import FileLock

import afterword
from afterword.config.errors import DeferredError
from afterword.config.settings import Limits
from afterword.graders.embedded import provider
from afterword.graders.ledger import Ledger
from afterword.hook.worker import follow_up
from afterword.pipeline.storage import spool
from afterword.pipeline.storage.database import Database
from tests.support import Refusal, make_idle, parrot

FACT = "The exporter listens on port 9102."
DAY = 86_400


@pytest.fixture
def ahead(monkeypatch):
    """Sets how many seconds the clock runs ahead."""
    real = time.time
    return lambda seconds: monkeypatch.setattr(time, "time", lambda: real() + seconds)


@pytest.fixture
def session(transcript):
    return make_idle(transcript(FACT))


def kinds():
    waits = afterword.status().waits
    assert afterword.activity().waits == waits
    return [wait.kind for wait in waits]


def outcome():
    return afterword.run().sessions[0].status


def limited(value):
    return lambda _: Refusal(429, headers=[("Retry-After", value)])


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        (lambda now: int(now + 900), 900),
        (lambda now: int(now + 900) * 1000, 900),
        (lambda now: formatdate(now + 900, usegmt=True), 900),
        (lambda now: formatdate(now + 9000 * DAY, usegmt=True), 6 * 3600),
        (lambda _: 99_999_999, 6 * 3600),
        (lambda _: "9" * 400, 6 * 3600),
    ],
    ids=["unix time", "milliseconds", "date", "far date", "years", "overflow"],
)
def test_a_retry_after_in_any_form_ends(model, session, ahead, header, seconds):
    model.script = limited(header(now := time.time()))
    assert outcome() == "deferred"
    (wait,) = afterword.status().waits
    assert wait.kind == "rate_limit"
    assert wait.until.timestamp() == pytest.approx(now + seconds, abs=120)
    model.script = parrot()
    ahead(seconds + 120)
    assert outcome() == "graded"


@pytest.mark.parametrize("refusal", [limited(3600), lambda _: Refusal(400)])
def test_resume_ends_a_services_pause_and_a_back_off(model, session, refusal):
    model.script = refusal
    afterword.run()
    model.script = parrot()
    assert outcome() == "deferred"
    afterword.resume()
    assert kinds() == ["next_run"] and outcome() == "graded" and not kinds()


def test_one_models_pause_does_not_hold_another(model, session, monkeypatch):
    model.script = limited(3600)
    afterword.run()
    model.script = parrot()
    monkeypatch.setenv("AFTERWORD_MODEL", "openai/other")
    assert outcome() == "graded"


@pytest.mark.parametrize("refusal", [limited(3600), lambda _: Refusal(400)])
def test_what_failed_under_a_fast_clock_does_not_wait(model, session, ahead, monkeypatch, refusal):
    monkeypatch.setenv("AFTERWORD_DAILY_CALLS", "1")
    model.script = refusal
    ahead(365 * DAY)
    afterword.run()
    ahead(0)
    model.script = parrot()
    status = afterword.status()
    assert status.today.calls == 0 and status.last_run.timestamp() <= time.time()
    assert outcome() == "graded"


def test_a_scan_under_a_fast_clock_does_not_put_off_the_hooks_next(home, transcript, ahead):
    ahead(365 * DAY)
    afterword.run()
    ahead(0)
    make_idle(transcript("Always deploy from the stable branch.", session="killed"))
    spool.leave_note(str(home), str(transcript("Hello.")), "", has_ended=False)
    follow_up(spool.notes(home))
    assert afterword.recall("deploy branch").results


@pytest.mark.skipif(sys.platform == "win32", reason="no tzset")
@pytest.mark.parametrize(
    ("zone", "day"),
    [
        ("CET-1CEST,M3.5.0,M10.5.0/3", (2026, 3, 29)),
        ("CET-1CEST,M3.5.0,M10.5.0/3", (2026, 10, 25)),
        ("<-04>4<-03>,M9.1.6/24,M4.1.6/24", (2026, 9, 6)),  # This day has no midnight.
    ],
)
def test_the_day_that_summer_time_changes_has_one_cap(tmp_path, zone, day):
    with pytest.MonkeyPatch.context() as patch, closing(Database(tmp_path / "db")) as db:
        patch.setenv("TZ", zone)
        time.tzset()
        noon, allowed = time.mktime((*day, 12, 0, 0, 0, 0, -1)), []
        for at in range(int(noon) - DAY, int(noon) + DAY, 1800):
            with suppress(DeferredError):
                Ledger(db, Limits(daily_calls=1), clock=lambda at=at: at).reserve("m", "", 1, 1, 0)
                allowed.append(datetime.fromtimestamp(at).astimezone())
    time.tzset()
    assert [each.day - day[2] for each in allowed] == [-1, 0, 1]
    assert allowed[1].hour <= 1 and allowed[2].hour == 0


def reporting(usage):
    def script(request):
        message = {"role": "assistant", "content": parrot()(request)}
        return {"choices": [{"index": 0, "finish_reason": "stop", "message": message}]} | usage

    return script


def test_a_server_that_reports_only_a_total_is_charged_that(model, session, configure):
    configure("input_price = 1\noutput_price = 1")
    model.script = reporting({"usage": {"total_tokens": 5000}})
    afterword.grade(session)
    today = afterword.status().today
    assert (today.tokens, today.cost) == (5000, 0.005)


@pytest.mark.parametrize("count", [None, 0, -500, 10**30, "many"])
def test_a_call_with_no_usable_usage_is_charged_what_was_reserved(model, session, count):
    counts = dict.fromkeys(("prompt_tokens", "completion_tokens", "total_tokens"), count)
    model.script = reporting({} if count is None else {"usage": counts})
    afterword.grade(session)
    calls = afterword.status().calls
    assert calls and all(500 < c.input_tokens + c.output_tokens < 5000 for c in calls)


@pytest.mark.parametrize("status", [400, 401, 422, 503])
def test_a_refused_call_is_charged_no_tokens(model, session, status):
    model.script = lambda _: Refusal(status, headers=[("Retry-After", "0")])
    afterword.grade(session)
    today = afterword.status().today
    assert today.calls and not today.tokens


@pytest.mark.parametrize(
    ("settings", "reached"),
    [
        ("daily_calls = 1", ["daily_calls"]),
        ("daily_tokens = 5500", ["daily_tokens"]),
        ("daily_cost = 0.55", ["daily_cost"]),
        ("daily_tokens = 5500\ndaily_cost = 0.55", ["daily_tokens", "daily_cost"]),
    ],
)
def test_each_reached_cap_is_named_until_it_is_raised_or_the_day_ends(
    model, session, transcript, configure, cli, ahead, settings, reached
):
    prices = "input_price = 100\noutput_price = 100\n[limits]\n"
    configure(prices + settings)
    model.script = reporting({"usage": {"total_tokens": 5000}})
    make_idle(transcript("Backups go to the cold bucket.", session="s2"))
    afterword.run()
    assert kinds() == reached and all(kind in cli("status").out for kind in reached)
    configure(prices)
    assert kinds() == ["next_run"]
    configure(prices + settings)
    ahead(DAY + 3600)
    assert kinds() == ["next_run"]


def test_a_cap_that_no_call_fits_under_says_so(model, session, configure):
    configure("[limits]\ndaily_tokens = 100")
    afterword.run()
    (wait,) = afterword.status().waits
    assert "single call" in wait.reason and wait.until is None


def test_a_run_that_stopped_on_a_bad_model_name_shows_until_one_works(
    model, session, cli, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setenv("AFTERWORD_MODEL", "no-such-model")
        assert cli("run").code == 2
    status = afterword.status()
    assert kinds() == ["model"] and "no-such-model" in status.waiting_for and status.failed == 1
    assert outcome() == "graded" and not kinds() and not afterword.status().failed


def test_a_refused_key_is_a_reason_to_wait_and_one_failure(model, session):
    model.script = lambda _: Refusal(401)
    afterword.run()
    assert kinds() == ["model", "back_off"] and afterword.status().failed == 1


def test_trying_a_model_with_doctor_leaves_no_fault(monkeypatch):
    monkeypatch.setenv("AFTERWORD_MODEL", "no-such-model")
    assert not afterword.doctor().ok and not kinds()


def test_a_pause_another_run_and_a_live_session_are_all_named(home, transcript):
    transcript(FACT)
    afterword.pause()
    afterword.run()
    with FileLock(home / "worker.lock"):
        assert kinds() == ["paused", "another_run", "not_idle"]


def test_activity_gives_every_failure(tmp_path):
    for number in range(25):
        (tmp_path / f"{number}.jsonl").write_text("Dear diary\n")
    afterword.grade(*tmp_path.glob("*.jsonl"))
    assert len(afterword.activity().failures) == 25


@pytest.fixture
def over():
    """Set when the test is, so that the calls which it left hanging end."""
    before = set(threading.enumerate())
    yield (event := threading.Event())
    event.set()
    for thread in set(threading.enumerate()) - before:
        thread.join(2)


def assert_timed_out():
    status = afterword.status()
    assert status.failed == 1 and "timed out" in status.failures[0].error
    assert status.calls[0].outcome == "timed out" and status.today.tokens
    assert "another_run" not in kinds()


def test_a_reply_that_trickles_is_given_up_and_shows_as_a_failure(
    model, session, configure, monkeypatch, over
):
    class Trickle(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.wfile.write(b"HTTP/1.0 200 OK\r\ncontent-type: application/json\r\n\r\n")
            while not over.wait(0.05):
                self.wfile.write(b" ")

    with HTTPServer(("127.0.0.1", 0), Trickle) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        monkeypatch.setenv("AFTERWORD_API_BASE", f"http://127.0.0.1:{server.server_port}/v1")
        configure("[limits]\ncall_seconds = 2")
        assert outcome() == "failed"
    assert_timed_out()


def test_the_embedded_model_has_a_deadline_too(session, tmp_path, configure, monkeypatch, over):
    class Stuck:
        def answer(self, *_):
            over.wait()
            return {}

    (weights := tmp_path / "model.gguf").write_bytes(b"GGUF")
    configure(f"model_file = '{weights}'\n[limits]\ncall_seconds = 0.5\non_battery = true")
    monkeypatch.setenv("AFTERWORD_MODEL", "local")
    monkeypatch.setenv("AFTERWORD_THOROUGH", "true")
    monkeypatch.setattr(provider, "load", lambda *_: Stuck())
    assert outcome() == "failed"
    assert_timed_out()
