"""Background work in a project's own stores: opting in, and what a session leaves there."""

import json
import shutil

import pytest

import afterword
from afterword.pipeline.extraction.source import NOTHING
from afterword.pipeline.stores.episodes import layout
from tests.support import MADE_UP_KEY, citing, files_holding, git, repository, snapshot
from tests.support.hooking import context, fire
from tests.support.sessions import SESSION

PREFERENCES = "thoughts/shared/handoffs/eama/user-preferences.md"
DECISIONS = "thoughts/shared/handoffs/eama/decision-log.md"
CONTEXT = "design/memory/activeContext.md"


@pytest.fixture
def opted_in(project):
    repository(project, "git@example.com:fleet/app.git")
    return afterword.init()


def held(record):
    return [item for item in afterword.review() if item.block.record == record]


def test_nothing_is_written_in_a_project_that_has_not_opted_in(project, transcript):
    afterword.run(transcript(*SESSION))
    assert list(project.iterdir()) == [] and afterword.review() == []


def test_a_clone_cannot_opt_in_and_inherits_nothing(opted_in, project, tmp_path, transcript, cli):
    clone = shutil.copytree(project, tmp_path / "clone")
    before = snapshot(clone)
    afterword.run(transcript(*SESSION, cwd=clone))
    fire("PreCompact", cwd=clone)
    assert snapshot(clone) == before
    (clone / ".afterword.toml").write_text('[projects."."]\nlearn = ["user"]\n')
    assert cli("--project", clone, "status").code == 2


def test_init_takes_single_stores_keeps_the_settings_and_can_be_taken_back(cli, configure, home):
    configure("# mine\npromotion = 'auto'\n")
    assert cli("init", "User", "--json").json["stores"] == ["user"]
    assert cli("init", "state", "--json").json["stores"] == ["state", "user"]
    assert cli("init", "state", "--json").json["batch"] is None
    assert cli("init", "user", "--off", "--json").json["stores"] == ["state"]
    assert (home / "config.toml").read_text().startswith("# mine\npromotion = 'auto'\n")
    assert cli("init", "diary").code == 2


def test_a_session_leaves_its_words_only_where_git_ignores_them(opted_in, project, transcript):
    afterword.run(transcript(*SESSION))
    assert "Response length: I prefer short answers" in (project / PREFERENCES).read_text()
    log = (project / DECISIONS).read_text()
    assert "**Decision**: REJECTED" in log and "Redis" in log
    assert '"No, we run nothing but SQLite on the boats."' in log
    focus = (project / CONTEXT).read_text()
    assert "keys entries by the UTC hour" in focus and "Left open: The weekly export" in focus
    assert git(project, "status", "--porcelain", "-uall") == "?? .gitignore"
    brief = afterword.brief().text
    assert "short answers" in brief and "weekly export" in brief


def test_an_episode_is_drafted_outside_the_tree_until_accepted(opted_in, project, transcript):
    afterword.run(transcript(*SESSION))
    (draft,) = held("episode")
    assert draft.reasons == ["DRAFT"] and not list(project.glob(".ai/memory/episodes/*"))
    saved = afterword.accept(draft.id)
    texts = layout.section_texts(saved.items[0].path.read_text())
    assert list(texts) == list(layout.SECTIONS) and texts["Open Questions"] == NOTHING
    assert "by the local day" in texts["Important Findings"] and "(line 4)" in texts["Validation"]
    assert "chart_cache.py" in texts["Relevant Files"] and "skippers" in texts["Why"]
    (found,) = afterword.recall("stale tide chart", kind="episode").results
    assert afterword.why(found.id).sources[0].session_id == "s1"
    afterword.undo(saved.batch)
    assert not saved.items[0].path.exists() and held("episode") == [draft]


def test_routine_work_earns_no_episode(opted_in, transcript):
    asked = "Rename the export button in the harbour toolbar to Download."
    afterword.run(transcript(asked, "The harbour toolbar's export button now reads Download."))
    assert afterword.review() == []


def test_a_repeated_choice_is_held_and_stays_rejected(opted_in, project, transcript):
    said = ("Use tabs instead of spaces.", "Done.") * 2
    afterword.run(transcript(*said))
    (item,) = held("preference")
    assert item.reasons == ["INFERRED"] and "tabs" not in (project / PREFERENCES).read_text()
    afterword.reject(item.id)
    afterword.run(transcript(*said, session="s2"))
    assert held("preference") == []


@pytest.mark.parametrize(
    ("question", "answer", "verdict"),
    [
        ("Shall I split the tide tables by harbour?", "Yes please.", "APPROVED"),
        ("Shall I split the tide tables by harbour?", "Not now, after the regatta.", "DEFERRED"),
        ("Shall I split the tide tables by harbour or by month?", "Yes please.", None),
        ("Are the tide tables stored on the harbour server?", "Yes.", None),
        ("Want me to commit and push?", "Yes.", None),
    ],
)
def test_only_a_plain_answer_to_a_proposal_is_a_decision(
    opted_in, project, transcript, question, answer, verdict
):
    afterword.run(transcript("Look at the tables.", question, answer))
    log = (project / DECISIONS).read_text()
    assert f"**Decision**: {verdict} " in log if verdict else "**Decision**" not in log


def test_a_picked_option_and_a_preference_in_one_line_stay_apart(opted_in, project, transcript):
    options = (
        "How should tides be stored?\n**A. One table.** Simple.\n**B. One file a harbour.** Fast."
    )
    said = "I think B, it suits the boats. please use the british spelling"
    afterword.run(transcript("Look at the tables.", options, said))
    assert "One file a harbour" in (project / DECISIONS).read_text()
    preferences = (project / PREFERENCES).read_text()
    assert "british spelling" in preferences and "boats" not in preferences


def test_a_newer_focus_is_kept_and_an_older_one_becomes_a_note(opted_in, project, transcript, cli):
    cli("state", "set-focus", "-t", "Paging for the export")
    afterword.run(transcript(*SESSION))
    assert "UTC hour" not in (project / CONTEXT).read_text()
    afterword.run(transcript(*SESSION, session="s2", day="2099-01-01"))
    text = (project / CONTEXT).read_text()
    assert "UTC hour" in text and "Earlier focus: Paging for the export" in text


def test_a_tracked_file_is_not_written_unasked(opted_in, project, transcript):
    git(project, "add", "-f", PREFERENCES, DECISIONS)
    afterword.run(transcript(*SESSION))
    assert held("decision")[0].reasons == ["SHARED"] and "short" in afterword.brief().text
    assert "short" not in (project / PREFERENCES).read_text()


def test_it_is_undone_byte_for_byte(opted_in, project, transcript):
    before = snapshot(project)
    report = afterword.run(transcript(*SESSION))
    assert snapshot(project) != before
    afterword.undo(report.promoted.batches[-1])
    afterword.run()
    assert snapshot(project) == before


def test_a_secret_reaches_none_of_it(opted_in, tmp_path, home, project, transcript):
    afterword.run(transcript(*(f"{text} Token {MADE_UP_KEY}." for text in SESSION)))
    assert held("episode") and files_holding(home, MADE_UP_KEY) == []
    assert files_holding(project, MADE_UP_KEY) == []


def test_one_reply_of_a_capable_model_fills_every_store(opted_in, project, transcript, model):
    def script(request):
        def item(*said, **fields):
            return {"lines": [line for text in said for line in citing(request, text)], **fields}

        redis, goal = (
            "Move the chart cache into Redis.",
            "Stop the tide chart showing old readings.",
        )
        proposal = {"title": "Chart cache", "text": redis, "verdict": "rejected"}
        liking = {"title": "Answers", "text": "Prefers short answers.", "basis": "stated"}
        reply = {
            "memories": [],
            "preferences": [item("I prefer short answers", **liking)],
            "verdicts": [
                item(redis, "nothing but SQLite", **proposal),
                item(redis, **proposal | {"verdict": "approved"}),
            ],
            "episode": [
                item(goal, section="Goal", text=goal),
                item("14 tests", section="Validation", text="All 14 tests pass."),
                item("14 tests", section="Decisions", text="Move every queue to Kafka 4."),
            ],
        }
        return json.dumps(reply)

    model.script = script
    assert afterword.run(transcript(*SESSION)).sessions[0].ungrounded == 2
    assert len(model.requests) == 1
    assert "Response length: Prefers short answers" in (project / PREFERENCES).read_text()
    log = (project / DECISIONS).read_text()
    assert "REJECTED" in log and "APPROVED" not in log
    texts = layout.section_texts(held("episode")[0].block.detail)
    assert texts["Validation"] == "- All 14 tests pass. (line 4)" and texts["Decisions"] == NOTHING


def test_a_small_model_gives_only_titles_and_each_counts_against_the_cap(
    opted_in, project, transcript, model, monkeypatch
):
    invented = {"title": "Kafka queue migration", "text": "Move every queue to Kafka 4."}
    model.script = lambda _: json.dumps({"memories": [invented]})
    monkeypatch.setenv("AFTERWORD_THOROUGH", "false")
    monkeypatch.setenv("AFTERWORD_DAILY_CALLS", "2")
    assert afterword.run(path := transcript(*SESSION)).sessions[0].status == "deferred"
    monkeypatch.setenv("AFTERWORD_DAILY_CALLS", "9")
    assert afterword.run(path).sessions[0].status == "graded"
    assert len(model.requests) == afterword.status().today.calls > 2
    assert "Redis" in (project / DECISIONS).read_text()
    assert files_holding(project, "Kafka") == [] and "Kafka" not in held("episode")[0].block.detail


def test_a_compaction_backs_up_once_and_writes_the_handoff(project, cli):
    assert fire("PreCompact", cwd=project) == {} and list(project.iterdir()) == []
    cli("state", "set-focus", "-t", "Paging for the export")
    afterword.init("user")
    with (project / PREFERENCES).open("a") as file:
        file.write("\n## Communication\n- Tone: dry (expressed 2026-03-02)\n")
    for _ in range(2):
        fire("PreCompact", cwd=project, trigger="auto")
    assert len(afterword.state.list_backups()) == 1
    assert "Tone: dry" in (project / PREFERENCES).with_name("current.md").read_text()
    assert "Paging" in context(fire("SessionStart", cwd=project, source="compact"))
