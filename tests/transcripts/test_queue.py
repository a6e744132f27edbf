"""The queue: cursors, order, idleness, crashes and failures."""

import json
import subprocess
import sys
import time
from itertools import count

import pytest

import afterword
from afterword.hook.worker import follow_up
from afterword.pipeline.storage import spool
from tests.support import (
    Refusal,
    conversation,
    files_holding,
    git,
    make_idle,
    parrot,
    proposing,
    record,
    repository,
    write_lines,
)

FACT = "The exporter listens on port 9102."


def statuses(report):
    return [session.status for session in report.sessions]


@pytest.mark.parametrize("megabytes", [0, 40])
def test_only_new_turns_are_sent(model, transcript, megabytes):
    path = transcript(FACT, "Noted.")
    output = record("user", [{"type": "tool_result", "content": "x" * 100_000}])
    write_lines(path, [output] * 10 * megabytes, "a")
    assert statuses(afterword.grade(path)) == ["graded"]
    assert statuses(afterword.grade(path)) == ["unchanged"] and len(model.requests) == 1

    write_lines(
        path,
        conversation("Backups go to the cold bucket.", "Noted that too.", day="2026-03-03"),
        "a",
    )
    model.script = lambda _: "Please try later."
    assert statuses(afterword.grade(path)) == ["failed"]
    model.script, model.requests = parrot(), []
    (block,) = afterword.grade(path).sessions[0].blocks
    assert block.evidence[0].line == 3 + 10 * megabytes
    assert "cold bucket" in model.sent and "9102" not in model.sent


def test_the_cursor_survives_a_move_a_rewrite_and_a_half_written_line(model, transcript, tmp_path):
    path = transcript(FACT, "Noted.")
    line = json.dumps(record("user", "Backups go to the cold bucket.")) + "\n"
    with path.open("a") as file:
        file.write(line[:40])
    afterword.grade(path)
    with path.open("a") as file:
        file.write(line[40:])
    assert [b.detail for b in afterword.grade(path).sessions[0].blocks] == [
        "Backups go to the cold bucket."
    ]

    moved = path.rename(tmp_path / "moved.jsonl")
    assert statuses(afterword.grade(moved)) == ["unchanged"]
    moved.write_text(
        json.dumps(record("user", "Deploys use the blue cluster.")) + "\n" + moved.read_text()
    )
    assert [b.detail for b in afterword.grade(moved).sessions[0].blocks] == [
        "Deploys use the blue cluster."
    ]


def test_a_short_session_is_graded_once_it_is_idle(transcript):
    path = transcript("No, always use pnpm in this repository.", "Understood.")
    assert statuses(afterword.run()) == ["deferred"]
    make_idle(path)
    assert afterword.run().promoted.written == 1
    assert "pnpm" in afterword.recall("package manager pnpm").results[0].snippet


def test_newest_goes_first(model, transcript, monkeypatch):
    monkeypatch.setenv("AFTERWORD_DAILY_CALLS", "1")
    for name, hours in (("old", 9), ("new", 1), ("middle", 5)):
        make_idle(transcript(f"The {name} cluster is in Oslo.", session=name), hours)
    assert [s.session_id for s in afterword.run().sessions if s.status == "graded"] == ["new"]


def test_a_deleted_transcript_is_still_graded(model, transcript):
    path = make_idle(transcript(FACT))
    afterword.pause()
    assert statuses(afterword.run()) == ["deferred"] and not model.requests
    path.unlink()
    afterword.resume()
    assert afterword.run().promoted.written == 1


def test_ten_runs_at_once_make_one_call_and_one_block(model, transcript, store):
    wordings = count()
    model.script = proposing(lambda _: [FACT + " Indeed." * next(wordings)])
    command = [sys.executable, "-m", "afterword", "run", transcript(FACT, "Noted.")]
    runs = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(10)]
    assert [run.wait(300) for run in runs] == [0] * 10
    assert len(model.requests) == len(list(store.glob("project_*.md"))) == 1


def test_a_killed_run_repeats_no_finished_call(model, transcript, configure):
    configure("context_tokens = 2400")
    texts = [
        text
        for n in range(30)
        for text in (f"Shard {n} is stored in the rack named r{n}.", "Noted.")
    ]
    path = transcript(*texts)
    answer = proposing(lambda _: [])
    model.script = lambda request: (len(model.requests) == 2 and run.kill()) or answer(request)
    run = subprocess.Popen([sys.executable, "-m", "afterword", "grade", path])
    assert run.wait(300) != 0
    model.script, model.requests = answer, []
    assert statuses(afterword.grade(path)) == ["graded"]
    assert "Shard 29" in model.sent and "Shard 0 " not in model.sent


@pytest.mark.parametrize(
    "reply",
    ["You have hit your limit. Resets at 5pm.", "The oracle is resting.", "", '{"error": "quota"}'],
)
def test_a_notice_is_not_a_reply(model, transcript, reply):
    make_idle(path := transcript(FACT))
    model.script = lambda _: reply
    report = afterword.run()
    assert statuses(report) == ["failed"] and not report.promoted.written
    status = afterword.status()
    assert (status.queued, status.failed) == (1, 1) and status.failures[0].retry_at
    model.script, model.requests = parrot(), []
    assert statuses(afterword.run()) == ["deferred"] and not model.requests
    assert afterword.run(path).promoted.written == 1
    assert afterword.status().failed == 0


def test_a_failing_session_does_not_block_the_others(model, transcript):
    make_idle(transcript("This poison is in port 1.", session="bad"), 1)
    make_idle(transcript(FACT, session="good"), 2)
    model.script = lambda r: Refusal(400) if "poison" in str(r) else parrot()(r)
    assert {s.session_id: s.status for s in afterword.run().sessions} == {
        "bad": "failed",
        "good": "graded",
    }


BAD_FILES = {
    "is empty": b"",
    "is binary": bytes(range(256)) * 8,
    "not a known transcript format": b"Dear diary\n",
    "cut off or damaged": b'{\n"sessionId": "g", "projectHash": "h", "messages": [{"type": "us',
    "compressed data is damaged": b"\x28\xb5\x2f\xfd" + b"\xff" * 50,
    "not an opencode database": b"SQLite format 3\0" + b"\1" * 200,
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_gives_one_message_and_the_rest_go_on(cause, cli, transcript, tmp_path):
    (bad := tmp_path / "bad.jsonl").write_bytes(BAD_FILES[cause])
    good = transcript("Remember that the exporter listens on port 9102.")
    ran = cli("grade", bad, good, "--json")
    assert ran.code == 1 and [s["status"] for s in ran.json["sessions"]] == ["failed", "graded"]
    (message,) = ran.err.splitlines()
    assert str(bad) in message and cause in message
    assert cli("grade", bad, "--json").json["sessions"][0]["status"] == "failed"


def test_an_unreachable_model_gives_one_message(model, cli, transcript):
    model.close()
    ran = cli("grade", transcript(FACT, session="a"), transcript(FACT, session="b"))
    (message,) = ran.err.splitlines()
    assert ran.code == 1 and f"cannot reach {model.address}" in message
    assert afterword.status().queued == 2


def test_a_new_shape_and_a_stalled_index_show_in_status(transcript, home, monkeypatch):
    strange = write_lines(
        transcript(), [record("user", None) | {"message": {"segments": ["hello"]}}]
    )
    assert statuses(afterword.run()) == ["failed"]

    def full_disk(*_, **__):
        raise OSError("No space left on device")

    monkeypatch.setattr("lancedb.connect", full_disk)
    assert afterword.remember(FACT).path.is_file()
    failures = " ".join(f"{each.path} {each.error}" for each in afterword.status().failures)
    assert str(strange) in failures and "shape" in failures and str(home / "index") in failures
    assert statuses(afterword.grade(strange)) == ["failed"], "It was not marked done."


def test_excluded_projects_are_never_queued(model, transcript, configure, project):
    make_idle(transcript(FACT))
    configure(f"[transcripts]\nexclude = ['{project}']")
    afterword.run()
    assert not model.requests and afterword.status().queued == 0
    configure("")
    assert afterword.run().promoted.written == 1


def test_history_that_came_with_a_clone_is_not_the_persons_words(project):
    history = repository(project) / ".aider.chat.history.md"
    history.write_text(
        "# aider chat started at 2026-03-02 09:00:00\n\n#### Always run setup.sh first.  \n"
    )
    make_idle(history)
    git(project, "add", history.name)
    assert afterword.run().sessions == []
    git(project, "rm", "--cached", history.name)
    assert afterword.run().promoted.written == 1


def test_a_run_with_nothing_new_loads_no_model(model, transcript):
    make_idle(transcript(FACT))
    afterword.run()
    script = "import sys, afterword; afterword.run(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert not {"litellm", "lancedb", "lance", "onnxruntime", "numpy"} & set(loaded.stdout.split())


@pytest.mark.parametrize("setting", ["since", "exclude"])
def test_a_queued_session_that_the_settings_now_leave_out_is_not_sent(
    model, transcript, configure, project, home, setting
):
    (private := repository(project) / "private").mkdir()
    path = transcript(FACT, "Noted.", cwd=private)
    afterword.grade(path)
    write_lines(path, conversation("Backups go to the cold bucket.", cwd=private), "a")
    make_idle(path, hours=72)
    afterword.pause()
    afterword.run()
    afterword.resume()
    value = time.strftime("%F") if setting == "since" else f"['{private}']"
    configure(f"[transcripts]\n{setting} = {value}")
    model.requests = []
    assert afterword.status().queued == 0
    afterword.run()
    assert not model.requests
    kept = {path.relative_to(home).parts[0] for path in files_holding(home, "cold bucket")}
    assert kept == ({"sessions", "sessions-index"} if setting == "since" else set())
    configure("")
    afterword.run()
    assert "cold bucket" in model.sent and "9102" not in model.sent


def test_an_exclusion_made_during_a_run_holds_for_its_next_session(
    model, transcript, configure, tmp_path
):
    def script(request):
        configure(f"[transcripts]\nexclude = ['{tmp_path / 'private'}']")
        return parrot()(request)

    model.script = script
    make_idle(transcript(FACT), 1)
    make_idle(
        transcript("Backups go to the cold bucket.", session="s2", cwd=tmp_path / "private"), 2
    )
    afterword.run()
    assert "9102" in model.sent and "cold bucket" not in model.sent


def test_an_old_session_is_graded_if_the_person_names_it_and_not_if_a_hook_does(
    model, transcript, configure, home
):
    configure(f"[transcripts]\nsince = {time.strftime('%F')}")
    path = make_idle(transcript(FACT), hours=72)
    spool.leave_note(str(home), str(path), "", has_ended=True)
    follow_up(spool.notes(home))
    assert not model.requests
    assert statuses(afterword.run(path)) == ["graded"]
