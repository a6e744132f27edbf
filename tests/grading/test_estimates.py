"""What `run` says that it stored, and what `run --dry-run` and `status` expect of the backlog."""

import sqlite3
from contextlib import closing

import afterword
from tests.support import make_idle

FACT = "The quokka export stops at 10,000 rows."


def contents(home):
    with closing(sqlite3.connect(home / "state.sqlite")) as db:
        return list(db.iterdump()), sorted(home.rglob("*.md"))


def test_run_prints_what_it_stored_and_held_but_nothing_sensitive(transcript, cli, configure):
    configure("[memory.sensitive.health]\ntokens = ['migraine']\ndestination = 'health.md'")
    make_idle(transcript(f"Remember that {FACT}", "Ok.", "Remember that my migraine is back."))
    out = cli("run").out
    (stored,), (held,) = afterword.list_memories().memories, afterword.review()
    assert f"{FACT} ({stored.id}, app)" in out and "migraine" not in out
    assert f"[held: SENSITIVE] (sensitive) ({held.id}, app)" in out


def test_a_dry_run_changes_nothing_and_spreads_the_work_over_days(
    transcript, cli, configure, model, home
):
    configure("[limits]\ndaily_calls = 2")
    paths = [transcript(f"Zone {n} has {n} tiles.", session=f"s{n}") for n in range(5)]
    for path in paths[1:]:
        make_idle(path)
    afterword.status()
    before = contents(home)
    out = cli("run", "--dry-run").out
    assert "Would grade 5 sessions" in out and "s0.jsonl (app, once idle)" in out
    assert "5 calls, over 3 days under the caps (by a default pace" in out
    assert cli("run", paths[0], "--dry-run", "--json").json["estimate"]["sessions"] == 1
    assert contents(home) == before and not model.requests
    configure("[limits]\ndaily_calls = 0")
    assert afterword.dry_run().estimate.days is None


def test_status_estimates_from_what_the_model_has_taken(transcript, cli, configure, model):
    configure("[limits]\ndaily_calls = 1")
    for number in range(4):
        make_idle(transcript(f"Zone {number} has tiles.", session=f"s{number}"))
    afterword.run()
    ahead = afterword.status().estimate
    assert (ahead.sessions, ahead.calls, ahead.tokens, ahead.days) == (3, 3, 360, 4)
    assert "3 calls, over 4 days under the caps (at the pace so far)" in cli("status").out
