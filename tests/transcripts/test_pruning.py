"""The queue and the ledger keep little, and still repeat no work and pass no cap."""

import sqlite3
import time
from contextlib import closing
from datetime import timedelta

import pytest

import afterword
from afterword.config.errors import DeferredError
from afterword.config.settings import Limits
from afterword.graders.ledger import Ledger
from afterword.pipeline.storage.database import Database
from tests.support import conversation, make_idle, proposing, write_lines

DAY = 86_400


def rows(home, table):
    with closing(sqlite3.connect(home / "state.sqlite")) as db:
        return db.execute(f"SELECT * FROM {table}").fetchall()


@pytest.mark.parametrize("was_away", [False, True])
def test_a_pruned_session_is_resumed_and_only_its_new_turns_are_sent(
    model, transcript, home, tmp_path, was_away
):
    model.script = proposing(lambda _: [])
    texts = [f"Shard {n} is stored in the rack named r{n}, near the door." for n in range(100)]
    path = make_idle(transcript(*texts), hours=24 * 10)
    afterword.run()
    assert len(rows(home, "seen_turns")) == 2 and not rows(home, "turns")
    assert "Shard" not in str([tuple(row) for row in rows(home, "sessions")])
    if was_away:
        away = path.rename(tmp_path / "away")
        afterword.run()
        assert not rows(home, "transcripts")
        away.rename(path)
    make_idle(write_lines(path, conversation("Backups go to the cold bucket."), "a"))
    model.requests = []
    afterword.run()
    assert "cold bucket" in model.sent and "Shard" not in model.sent


def test_old_calls_become_one_total_a_day_and_a_year_of_those_is_kept(home):
    afterword.status()
    now = time.mktime((*time.localtime()[:3], 12, 0, 0, 0, 0, -1))
    with closing(Database(home / "state.sqlite")) as db:
        for ago in reversed(range(400)):
            ledger = Ledger(db, Limits(), clock=lambda ago=ago: now - ago * DAY)
            for _ in range(2):
                ledger.reserve("m", "extract", 100, 20, 0.01)
    before = afterword.activity(366).spending
    afterword.run()
    assert afterword.activity(366).spending == before and before[0].tokens == 240
    assert len(rows(home, "calls")) == 4 and len(rows(home, "marks")) < 380
    assert before[-1].day - before[0].day == timedelta(365)


def test_pruning_under_a_fast_clock_gives_no_second_cap(tmp_path):
    with closing(Database(tmp_path / "state.sqlite")) as db:
        now = time.time()
        ledger = Ledger(db, Limits(daily_calls=1), clock=lambda: now)
        ledger.reserve("m", "extract", 1, 1, 0)
        Ledger(db, Limits(), clock=lambda: now + 1000 * DAY).prune()
        with pytest.raises(DeferredError):
            ledger.reserve("m", "extract", 1, 1, 0)


@pytest.mark.usefixtures("no_embedder")
def test_the_room_that_a_graded_backlog_took_is_given_back(transcript, home):
    for number in range(20):
        said = (f"Step {n} of run {number} went through. " * 100 for n in range(20))
        make_idle(transcript(*said, session=f"s{number}"), hours=24 * 10)
    afterword.pause()
    afterword.run()
    queued = (home / "state.sqlite").stat().st_size
    afterword.resume()
    afterword.run()
    assert (home / "state.sqlite").stat().st_size < queued / 5
