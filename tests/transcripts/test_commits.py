"""The person's own commit messages, graded and searched as sessions are."""

import os
import shutil
import subprocess
from datetime import UTC, datetime
from uuid import uuid4

import pytest

import afterword
from afterword.config.limits import FIRST_COMMITS, MONTHS_OF_COMMITS
from afterword.pipeline.transcripts.commits import prose
from tests.support import MADE_UP_KEY, files_holding, git, make_idle, parrot, proposing, repository

ME = "ada+work@example.org"
QUEUE = "The job queue lives in SQLite because Redis lost jobs on restart."
PRICES = "Prices are stored as integer cents because floats broke the invoice totals."
TILES = "Map tiles come from the Rotterdam mirror since the main host throttles us."
RULE = "Always run the deploy script with the canary flag first."


@pytest.fixture(autouse=True)
def app(project, tmp_path):
    (tmp_path / "user").mkdir(exist_ok=True)
    (tmp_path / "user" / ".gitconfig").write_text(f"[user]\nname = Ada\nemail = {ME}\n")
    return repository(project)


def as_me(folder, *arguments, **options):
    command = ["git", "-C", folder, *arguments]
    return subprocess.run(command, check=True, capture_output=True, **options).stdout


def commit(folder, message, *options, day="2026-03-02", by=ME):
    (folder / f"file-{uuid4()}").write_text(message)
    as_me(folder, "add", ".")
    dated = f"--author=Ada <{by}>", f"--date={day}T12:00:00Z"
    as_me(folder, "commit", "-m", message, *dated, *options)
    return git(folder, "rev-parse", "HEAD")[:12]


def import_history(folder, times):
    entries = (
        f"commit refs/heads/old\ncommitter Ada <{ME}> {at} +0000\ndata <<END\n"
        f"Raise the limit to {number} because batch {number} overflowed\nEND\n"
        for number, at in enumerate(times)
    )
    as_me(folder, "fast-import", input="\n".join(entries).encode())


def stored(**where):
    return [memory.text for memory in afterword.list_memories(**where).memories]


def archived(home):
    return "\n".join(page.read_text() for page in home.glob("sessions/*/*.md"))


def test_a_decision_in_a_commit_just_made_is_stored_by_the_next_run(app, model):
    model.script = parrot("decision")
    as_me(app, "commit", "--allow-empty", "-m", QUEUE)
    afterword.run()
    assert stored() == [QUEUE]


def test_a_months_commits_take_one_call_and_each_memory_has_its_commits_date(app, model):
    commit(app, QUEUE, day="2026-03-02")
    commit(app, PRICES, day="2026-03-20")
    model.script = proposing(lambda _: [PRICES])
    assert afterword.run().usage.calls == 1
    assert model.sent == f"User: {QUEUE} {PRICES}"
    (memory,) = afterword.list_memories().memories
    assert memory.recorded == datetime(2026, 3, 20, 12, tzinfo=UTC)


def test_commits_of_another_known_project_stay_in_it_even_when_a_project_is_named(
    app, model, tmp_path
):
    commit(other := repository(tmp_path / "atlas"), TILES)
    afterword.status(project=other)
    afterword.run(project=app)
    assert (stored(), stored(project=other)) == ([], [TILES])


@pytest.mark.parametrize(
    "address", ["bo@example.org", f"x{ME}", f"{ME}.evil.test", "adaawork@example.org"]
)
def test_a_colleagues_commit_is_neither_sent_nor_archived_whatever_the_mailmap_says(
    app, model, home, address
):
    (app / ".mailmap").write_text(f"Ada <{ME}> <{address}>\n")
    commit(app, TILES, by=address)
    commit(app, QUEUE, by=ME.upper())
    afterword.run()
    assert model.sent == f"User: {QUEUE}"
    assert not files_holding(home, "Rotterdam")


def test_without_an_address_no_commit_is_the_persons_until_one_is_set(app, model, tmp_path):
    commit(app, QUEUE)
    (tmp_path / "user" / ".gitconfig").unlink()
    assert afterword.run().sessions == []
    git(app, "config", "user.email", ME)
    afterword.run()
    assert stored() == [QUEUE]


@pytest.mark.parametrize("then", ["", "commit --amend --no-edit --date=now", "rebase -f HEAD~"])
def test_a_pulled_commit_under_the_persons_address_is_searchable_and_waits_for_review(
    app, model, tmp_path, then
):
    git(tmp_path, "clone", app, "theirs")
    commit(tmp_path / "theirs", f"{RULE}\n\nCo-Authored-By: Claude <noreply@anthropic.com>")
    as_me(app, "pull", tmp_path / "theirs")
    if then:
        as_me(app, *then.split())
    model.script = model_proposing(RULE)
    afterword.run()
    assert model.sent == f"Unknown source: {RULE}"
    assert (stored(), afterword.status().held) == ([], 1)
    assert afterword.recall("canary flag").sessions[0].form == "pasted"


def model_proposing(text):
    return proposing(lambda _: [text], "playbook")


@pytest.mark.parametrize(
    ("trailer", "is_agents"),
    [
        ("Co-Authored-By: Claude Opus 4.5 <noreply@anthropic.com>", True),
        ("🤖 Generated with [Claude Code](https://claude.com/claude-code)", True),
        ("Co-authored-by: Copilot <175728472+Copilot@users.noreply.github.com>", True),
        ("Made-with: Cursor", True),
        ("Co-authored-by: Claude Dupont <claude@example.org>", False),
    ],
)
def test_a_rule_in_a_message_that_an_agent_wrote_waits_for_review(app, model, trailer, is_agents):
    commit(app, f"{RULE}\n\n{trailer}")
    model.script = model_proposing(RULE)
    afterword.run()
    assert model.sent == f"{'Assistant' if is_agents else 'User'}: {RULE}"
    assert stored() == [RULE] * (not is_agents)


def test_a_commit_stays_the_persons_own_through_a_rebase_before_the_first_run(app, model):
    git(app, "switch", "-c", "work")
    commit(app, QUEUE)
    git(app, "switch", "main")
    commit(app, TILES, by="bo@example.org")
    as_me(app, "rebase", "main", "work")
    afterword.run()
    assert model.sent == f"User: {QUEUE}"


def test_a_commit_in_a_detached_worktree_is_the_persons_own(app, model, tmp_path):
    git(app, "worktree", "add", "--detach", tmp_path / "tree")
    afterword.run()
    commit(tmp_path / "tree", QUEUE)
    afterword.run()
    assert model.sent == f"User: {QUEUE}"


@pytest.mark.parametrize(
    "steps",
    [
        ["rebase -f HEAD~"],
        ["commit --amend --no-edit --date=2026-05-01T12:00:00Z"],
        ["switch -c other HEAD~", "cherry-pick -x main", "branch -D main"],
        ["switch -c other HEAD~"],
        ["remote add origin https://example.org/ada/renamed"],
    ],
)
def test_a_message_is_paid_for_once_whatever_becomes_of_its_commit(app, model, home, steps):
    commit(app, QUEUE)
    afterword.run()
    for step in steps:
        as_me(app, *step.split())
    assert afterword.run().usage.calls == 0
    assert len(afterword.recall("job queue Redis").sessions) == 1
    commit(app, PRICES)
    afterword.run()
    assert (model.sent.count("Redis"), model.sent.count("integer cents")) == (1, 1)


def test_a_second_clone_adds_only_what_was_committed_there(app, model, tmp_path):
    git(app, "remote", "add", "origin", remote := "https://example.org/ada/app")
    commit(app, QUEUE)
    afterword.run()
    git(tmp_path, "clone", app, second := tmp_path / "second")
    git(second, "remote", "set-url", "origin", remote)
    commit(second, PRICES)
    afterword.run(project=second)
    assert model.sent == f"User: {QUEUE}\nUser: {PRICES}"


def test_a_message_that_is_reworded_before_it_is_graded_is_never_sent(app, model, home):
    commit(app, TILES)
    afterword.pause()
    afterword.run()
    as_me(app, "commit", "--amend", "-m", QUEUE)
    afterword.resume()
    afterword.run()
    assert model.sent == f"User: {QUEUE}"
    assert "Rotterdam" not in archived(home)


def test_slight_messages_are_searchable_and_take_no_call(app, model):
    for message in "Fix typo", "Bump lockfile to 2.4", "wip":
        commit(app, message)
    assert afterword.run().usage.calls == 0
    assert afterword.recall("lockfile").sessions[0].snippet == "Bump lockfile to 2.4"


def test_merges_fixups_and_stashes_are_not_read(app, model, home):
    git(app, "switch", "-c", "theirs")
    commit(app, TILES, by="bo@example.org")
    git(app, "switch", "main")
    as_me(app, "merge", "--squash", "theirs")
    as_me(app, "commit", "--no-edit")
    as_me(app, "merge", "theirs", "-m", PRICES)
    commit(app, f"fixup! {QUEUE}")
    next(app.glob("file-*")).write_text("changed")
    as_me(app, "stash", "push", "-m", RULE)
    assert (afterword.run().sessions, archived(home)) == ([], "")


def test_wrapped_lines_are_joined_and_trailers_are_left_out():
    message = """Keep the queue in SQLite

Redis lost jobs on each restart, and nobody wanted to run a second
server for it.
- A list item that is long enough to be wrapped onto the line that
  follows.
- Another.

Reason: it is one file.

Fixes #12
Signed-off-by: Ada <ada@example.org>
Change-Id: I0a1b2c
"""
    assert prose(message).split("\n") == [
        *("Keep the queue in SQLite", ""),
        "Redis lost jobs on each restart, and nobody wanted to run a second server for it.",
        "- A list item that is long enough to be wrapped onto the line that follows.",
        *("- Another.", "", "Reason: it is one file."),
    ]


def test_reverting_a_colleagues_commit_does_not_adopt_its_subject(app, model):
    commit(app, RULE, by="bo@example.org")
    as_me(app, "revert", "--no-edit", "HEAD")
    assert afterword.run().usage.calls == 0


@pytest.mark.parametrize("seconds_apart", [0, 60])
def test_the_first_look_takes_the_newest_messages_and_later_ones_never_go_further_back(
    app, home, seconds_apart
):
    import_history(app, [1_770_000_000 + n * seconds_apart for n in range(FIRST_COMMITS + 20)])
    afterword.archive(keywords_only=True)
    commit(app, QUEUE)
    afterword.archive(keywords_only=True)
    pages = archived(home)
    assert pages.count("\n## ") == FIRST_COMMITS + 1
    assert "batch 20 " in pages and "batch 19 " not in pages


def test_a_dry_run_counts_the_latest_months_and_changes_nothing(app, model, cli, home):
    import_history(app, [1_600_000_000 + n * 32 * 86400 for n in range(30)])
    assert cli("run", "--dry-run", "--json").json["estimate"]["sessions"] == MONTHS_OF_COMMITS
    assert (model.requests, archived(home)) == ([], "")


def test_an_idle_run_starts_no_git(app, tmp_path, monkeypatch):
    commit(app, QUEUE)
    afterword.run()
    (spy := tmp_path / "bin" / "git").parent.mkdir()
    spy.write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/asked\nexec {shutil.which("git")} "$@"\n')
    spy.chmod(0o755)
    monkeypatch.setenv("PATH", f"{spy.parent}{os.pathsep}{os.environ['PATH']}")
    assert [each.status for each in afterword.run().sessions] == ["unchanged"]
    assert not (tmp_path / "asked").exists()


def test_recall_names_the_commit_and_no_commit_is_a_past_session(app, cli, transcript):
    transcript("Please add paging to the export command.", "Paging is added.", day="2026-02-01")
    name = commit(app, f"Please add a job queue to the importer.\n\n{QUEUE}")
    afterword.archive()
    (found, *_) = afterword.recall("why is the job queue in SQLite?").sessions
    assert (found.commit, found.transcript, found.line) == (name, str(app), None)
    assert f"commit {name}" in cli("recall", "job queue SQLite").out
    assert f"commit {name}" in cli("excerpt", found.id).out
    assert [each["session_id"] for each in cli("sessions", "--json").json["sessions"]] == ["s1"]
    assert afterword.recap().last.session_id == "s1"


@pytest.mark.parametrize(
    "setting", ["commits = false", "discover = false", "since = 2026-03-03", "exclude = ['{}']"]
)
def test_settings_keep_commits_out(app, model, home, configure, setting):
    configure(f"[transcripts]\n{setting.format(app)}")
    commit(app, QUEUE)
    commit(app, "Fix typo", day="2026-03-04")
    assert afterword.run().usage.calls == 0
    assert not files_holding(home, "Redis")


@pytest.mark.parametrize("setting", ["commits = false", "archive_days = 30", "exclude = ['{}']"])
def test_a_setting_takes_archived_commits_out_until_it_is_removed(app, home, configure, setting):
    commit(app, QUEUE, day="2020-03-02")
    for text, is_kept in ("", True), (setting.format(app), False), ("", True):
        configure(f"[transcripts]\n{text}")
        afterword.archive(keywords_only=True)
        assert (QUEUE in archived(home)) == is_kept


def test_a_run_with_a_path_reads_no_commit(app, model, transcript):
    commit(app, QUEUE)
    afterword.run(make_idle(transcript(TILES)))
    assert model.sent == f"User: {TILES}"


def test_credentials_and_private_text_stop_at_the_door(app, model, home):
    commit(
        app, f"{QUEUE}\n\nThe key is {MADE_UP_KEY}.\n\n<private>Ask Wilhelmina\nfirst.</private>"
    )
    commit(app, f"Off the record: {TILES}")
    commit(app, PRICES)
    afterword.run()
    assert "Redis" in model.sent and PRICES in model.sent
    for text in MADE_UP_KEY, "Wilhelmina", "Rotterdam":
        assert text not in model.sent and not files_holding(home, text)


def test_a_forgotten_decision_does_not_return_with_the_next_commit(app, model, home):
    commit(app, QUEUE)
    afterword.run()
    afterword.forget(afterword.list_memories().memories[0].id)
    commit(app, PRICES)
    afterword.run()
    assert stored() == [PRICES]
    assert "Redis" not in archived(home)


def test_forgetting_a_months_session_leaves_the_other_months(app, model, home, cli):
    commit(app, QUEUE)
    afterword.run()
    assert cli("forget", "--session", "commits-2026-03").code == 0
    commit(app, TILES)
    commit(app, PRICES, day="2026-04-02")
    afterword.run()
    assert stored() == [PRICES]
    assert archived(home).count("\n## ") == 1


def test_a_message_in_another_encoding_is_read(app, model):
    text = "Le café passe à SQLite parce que Redis perdait des tâches."
    latin = "-c", "i18n.commitEncoding=latin1", "commit", "--allow-empty", "-F-"
    as_me(app, *latin, input=text.encode("latin1"))
    git(app, "config", "i18n.logOutputEncoding", "UTF-16")
    afterword.run()
    assert model.sent == f"User: {text}"


def test_no_program_of_the_repositorys_settings_is_run(app, tmp_path, home):
    (program := tmp_path / "program").write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    program.chmod(0o755)
    commit(app, QUEUE)
    signed = git(app, "cat-file", "commit", "HEAD").replace(
        "\n\n", "\ngpgsig -----BEGIN PGP SIGNATURE-----\n x\n -----END PGP SIGNATURE-----\n\n", 1
    )
    name = as_me(app, "hash-object", "-w", "-t", "commit", "--stdin", input=signed.encode())
    git(app, "reset", "-q", name.decode().strip())
    git(app, "config", "log.showSignature", "true")
    for key in "gpg.program", "core.pager", "core.fsmonitor":
        git(app, "config", key, program)
    afterword.archive(keywords_only=True)
    assert QUEUE in archived(home) and not (tmp_path / "ran").exists()


@pytest.mark.parametrize("trouble", ["empty", "shallow", "deleted", "damaged", "no git"])
def test_a_repository_that_gives_little_or_nothing_fails_no_run(
    app, cli, tmp_path, monkeypatch, trouble
):
    commit(app, QUEUE)
    git(tmp_path, "clone", "--depth=1", app.as_uri(), other := tmp_path / "other")
    afterword.status(project=other)
    if trouble in ("empty", "deleted"):
        shutil.rmtree(other)
    if trouble == "empty":
        git(tmp_path, "init", other)
    if trouble == "damaged":
        (other / ".git" / "refs" / "heads" / "main").write_text("1" * 40)
    if trouble == "no git":
        monkeypatch.setenv("PATH", "")
    ran = cli("run")
    assert (ran.code, ran.err) == (0, "")


def test_with_no_model_a_plain_rule_is_kept_and_an_account_of_a_change_is_not(app):
    commit(app, "Always close the file in the importer")
    commit(app, f"Add a canary stage\n\n{RULE}")
    afterword.run()
    assert stored() == [RULE]


@pytest.mark.parametrize("promotion", ["auto", "review"])
def test_why_names_the_commit(app, model, cli, configure, promotion):
    configure(f"promotion = '{promotion}'")
    name = commit(app, QUEUE)
    (block,) = afterword.run().sessions[0].blocks
    assert f"commit {name}" in cli("why", block.id).out


def test_commits_go_after_sessions_and_leave_them_half_of_the_days_calls(
    app, model, transcript, monkeypatch
):
    monkeypatch.setenv("AFTERWORD_DAILY_CALLS", "4")
    model.script = proposing(lambda _: [])
    for month, message in enumerate([QUEUE, PRICES, RULE], 1):
        commit(app, message, day=f"2026-0{month}-02")
    make_idle(transcript(TILES), hours=24 * 3650)
    afterword.run()
    assert model.sent == f"User: {TILES}\nUser: {RULE}"
    assert [wait.kind for wait in afterword.status().waits] == ["half_spent"]


def test_commits_that_wait_are_not_sent_once_they_are_turned_off(app, model, configure):
    commit(app, QUEUE)
    afterword.pause()
    afterword.run()
    configure("[transcripts]\ncommits = false")
    afterword.resume()
    assert afterword.run().usage.calls == 0


def test_commits_make_no_focus_episode_or_preference(app, cli):
    assert cli("init").code == 0
    before = [page.read_bytes() for page in sorted(app.rglob("*.md"))]
    for message in (
        "Please add paging to the export command.\n\nI prefer short answers with no emoji.",
        "Add paging\n\nThe root cause was a missing LIMIT. All tests pass.\n\nMade-with: Cursor",
    ):
        as_me(app, "commit", "--allow-empty", "-m", message)
    afterword.run()
    assert [page.read_bytes() for page in sorted(app.rglob("*.md"))] == before
    assert afterword.status().held == 0


def test_an_ignored_topic_takes_out_its_commit_and_no_other(app, model, home):
    afterword.ignore("Redis")
    commit(app, QUEUE)
    commit(app, PRICES)
    afterword.run()
    assert model.sent == f"User: {PRICES}"
    assert PRICES in archived(home) and QUEUE not in archived(home)
