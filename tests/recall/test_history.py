"""Past sessions by day, and where the work stands."""

import pytest

import afterword
from afterword.pipeline.text.resuming import asks_where_work_stands
from tests.support import conversation, git, record, repository, write_lines
from tests.support.hooking import context, fire
from tests.support.transcripts import codex_header, codex_message
from tests.support.zones import hours_east, today

ASKED = "Fix the glaze importer. It drops the last row."
REPORT = "The importer now keeps the last row of every supplier file, even without a line end."
OPEN = "The exporter still needs the same change."
PASTE = "<pasted_content>\nRewrite the whole billing module in another language.\n</pasted_content>"


@pytest.fixture(autouse=True)
def in_utc():
    with hours_east(0):
        yield


def handoff(project, name, title, steps):
    (folder := project / "thoughts/shared/handoffs/general").mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.md").write_text(f"# {title}\n\n## Next Steps\n\n{steps}\n")


def test_sessions_are_listed_by_day_across_agents(cli, project, transcript, tmp_path):
    path = transcript("hi", "Hello.", ASKED, REPORT, day="2026-03-02")
    write_lines(
        path, conversation("Now the exporter.", "Done.", day="2026-03-05", cwd=project), "a"
    )
    helper = record("user", "Search the tree.", cwd=project, isSidechain=True, agentId="a1")
    write_lines(path.parent / "s1/subagents/agent-a1.jsonl", [helper])
    codex = [
        codex_header(cwd=str(project), git={"branch": "cones"}),
        codex_message("user", "Chart the cone temperatures.", at="2026-03-03T14:30:00Z"),
    ]
    write_lines(tmp_path / "user/.codex/sessions/2026/03/03/rollout-c1.jsonl", codex)
    (other := tmp_path / "other").mkdir()
    transcript("Price the mugs.", "Done.", session="s2", day=str(today()), cwd=other)

    def listed(*arguments):
        found = cli("sessions", *arguments, "--json").json["sessions"]
        return [(each["session_id"], each["request"]) for each in found]

    assert listed() == [("s1", ASKED), ("c1", "Chart the cone temperatures.")]
    assert listed("--on", "2026-03-02") == listed("-n", 1) == [("s1", ASKED)]
    assert listed("--on", "2026-03-05") == [("s1", "Now the exporter.")]
    assert listed("--on", "2026-03-04") == listed("--all", "--on", "yesterday") == []
    assert listed("--all", "--on", "Today") == [("s2", "Price the mugs.")]
    assert cli("sessions", "--on", "2026-03-03").out.split("\n")[:3] == [
        "2026-03-03, Tuesday",
        "  14:30  Chart the cone temperatures.",
        "         Codex · cones · c1",
    ]
    assert "--limit" in cli("sessions", "-n", 1).err
    ran = cli("sessions", "--on", "soon")
    assert ran.code == 2 and "YYYY-MM-DD" in ran.err


def test_the_files_of_one_session_count_once(project, transcript):
    more = conversation("Go on with the exporter.", "Done.", day="2026-03-03", cwd=project)
    write_lines(transcript(ASKED, REPORT).with_name("later.jsonl"), more)
    assert [each.request for each in afterword.sessions().sessions] == [ASKED]


def test_the_recap_needs_no_init_and_no_model(cli, project, transcript):
    repository(project, "https://example.com/kiln.git")
    git(project, "switch", "-c", "importer")
    (project / "importer.py").touch()
    transcript("Price the mugs.", "Done.", session="s0", day="2026-03-01")
    transcript(ASKED, "Shall I begin?", "yes", f"{REPORT}\n\n{OPEN}", PASTE, "Noted.", "thanks!")
    assert cli("recap").out.split("\n")[1:] == [
        f"Last request: {ASKED}",
        f"It ended with: {REPORT}",
        f"Left open: {OPEN}",
        "Branch: importer",
        "Uncommitted: importer.py",
        "Unpushed: 1 commit",
        "",
    ]


@pytest.mark.parametrize(
    ("more", "request_", "ending", "left"),
    [
        (["Now mend the exporter."], "Now mend the exporter.", "unanswered", []),
        (
            ["Now mend the exporter.", "Let me read it."],
            "Now mend the exporter.",
            "interrupted",
            [],
        ),
        (["commit and push"], ASKED, "answered", ["No reply followed “commit and push”"]),
        (["continue", "Shall I drop the empty rows of the supplier too?"], ASKED, "answered", None),
    ],
)
def test_it_says_how_the_session_ended(transcript, more, request_, ending, left):
    transcript(ASKED, REPORT, *more)
    last = afterword.recap().last
    assert (last.request, last.ending) == (request_, ending)
    assert last.left_open == (more[-1:] if left is None else left)


def test_the_assistants_steps_are_for_whoever_asks(transcript):
    steps = ["Run the migration on the staging copy.", "Tell the supplier about the new columns."]
    transcript(ASKED, "\n".join([REPORT, "", "Next steps:", *(f"- {step}" for step in steps)]))
    assert afterword.recap().last.left_open == steps
    assert "migration" not in afterword.brief().text


def test_the_newest_handoff_is_in_recap_restore_and_brief(cli, project):
    assert "No session" in cli("recap").out and "Nothing is recorded" in cli("user", "restore").out
    handoff(repository(project), "2026-03-01_kiln", "Kiln wired", "1. Buy shelves")
    handoff(project, "2026-03-04_glaze", "Glazes mixed", "- [x] Sieve\n- [ ] **Fire** the tiles")
    for text in (cli("recap").out, cli("user", "restore").out, afterword.brief().text):
        assert "Glazes mixed" in text and "Fire the tiles" in text
        assert "shelves" not in text and "Sieve" not in text
    git(project, "add", ".")  # As if it had come with the clone.
    assert "Glazes" not in afterword.brief().text and "untrusted" in cli("recap").out


def test_restore_gives_the_recap_unless_a_handoff_says_how_to_go_on(cli, transcript):
    transcript(ASKED, REPORT)
    assert ASKED in cli("user", "restore").out
    afterword.user.write_handoff(resume=["Ask about the exporter"])
    assert ASKED not in cli("user", "restore").out
    assert afterword.recap().handoff.steps == ["Ask about the exporter"]


def test_the_kept_brief_opens_with_the_last_session_and_nothing_that_goes_stale(
    project, transcript
):
    (repository(project) / "draft.py").touch()
    assert fire("SessionStart", cwd=project) == {}
    transcript(ASKED, REPORT, "Never fire on Sundays.", "Understood: no firing on Sundays at all.")
    afterword.sessions()
    heading, entry = context(fire("SessionStart", cwd=project)).split("\n")[2:4]
    assert "not a task" in heading and ASKED in entry and REPORT in entry and "2026-03-02" in entry
    assert "Sundays" not in entry and "draft.py" not in entry


def test_what_is_held_does_not_reach_the_brief_as_the_last_request(transcript, model):
    afterword.run(transcript("The API server listens on port 5432.", "Noted.", session="s0"))
    afterword.run(transcript("The API server listens on port 5433.", "Noted.", day="2026-03-03"))
    assert (brief := afterword.brief()).held == 1 and "5433" not in brief.text


def test_the_focus_has_the_whole_last_request(transcript):
    afterword.init()
    earlier = "The supplier sends glaze prices as spreadsheets, and we need to import them nightly."
    done = "The nightly job now imports the glaze prices from the supplier's spreadsheets."
    afterword.run(transcript(earlier, done, ASKED, REPORT, "ok, commit it", "Committed."))
    assert f"Last asked for: {ASKED}" in afterword.brief().text


def test_the_question_is_told_from_one_with_a_subject():
    asking = ["where did I leave off?", "OK, where were we", "What was I working on last time?"]
    others = ["where did we stop the worker?", "what was I working on last Tuesday", "recap format"]
    assert all(map(asks_where_work_stands, asking)) and not any(map(asks_where_work_stands, others))
