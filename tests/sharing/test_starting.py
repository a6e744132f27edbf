"""`share`: starting, joining, and what may reach the repository."""

import json

import pytest

import afterword
from tests.sharing.conftest import STORE
from tests.support import MADE_UP_KEY, candidate, files_holding, git, proposing

RULE = "Always run the migrations before a deploy."
FACT = "The export job stops at 10,000 rows."
SAID = "Honestly, sigh, the export job stops at 10,000 rows."


@pytest.fixture
def learned(one, model, transcript):
    """The id of what a run has learned in the first clone."""
    model.script = proposing(lambda _: [FACT])
    ran = one("run", transcript(SAID, "I see.", cwd=one.root), "--json").json
    return ran["promoted"]["stored"][0]["id"]


def test_a_memory_is_one_file_with_its_author_and_date_and_nothing_else_changes(one):
    one.remember(RULE, "--category", "playbook")
    (path,) = one.files()
    assert one.changes() == [path.relative_to(one.root).as_posix()]
    assert "\nauthor: one\n" in path.read_text() and "\nrecorded: 20" in path.read_text()
    assert one("status", "--json").json["store"] == str(one.root / STORE)


def test_a_colleague_is_told_how_to_join_until_they_have(one, colleague):
    one.remember(RULE)
    one.push()
    two = colleague("two")
    for _ in range(2):
        brief, doctor = two("brief"), two("doctor")
        assert "afterword share" in brief.out and RULE not in brief.out
        assert doctor.code == 1 and "afterword share" in doctor.out
    assert two.listed() == {RULE: ["untrusted"]}
    two.remember(FACT)
    assert RULE in two("share").out
    assert RULE in two("brief").out and "afterword share" not in two("brief").out
    assert "FAIL" not in two("doctor").out
    assert not two.changes(), "joining publishes nothing"


def test_joining_trusts_only_the_shared_folder(one, colleague):
    one("state", "init")
    one("state", "set-focus", "Rewrite the tide importer")
    git(one.root, "add", "--force", "design")
    one.push()
    (two := colleague("two"))("share")
    assert (two.root / "design").is_dir() and "tide importer" not in two("brief").out


def test_starting_moves_what_was_typed_and_offers_what_was_learned(colleague, model, transcript):
    one, model.script = colleague("one"), proposing(lambda _: [FACT])
    one("run", transcript(SAID, "I see.", cwd=one.root))
    one.remember(RULE, "--category", "playbook")
    one.remember("Answers should be short.", "--global")
    started = one("share", STORE, "--json").json
    assert (started["moved"], started["offered"], len(one.files())) == ([RULE], 1, 1)
    one("undo")
    assert not one.changes() and {RULE, FACT} <= one.listed().keys()


def test_what_a_run_learns_serves_its_owner_and_stays_out_of_the_repository(one, learned):
    assert not one.changes() and one.listed() == {FACT: []}
    assert one.held() == {learned: ["FOR-TEAM"]} and one("status", "--json").json["held"] == 1
    one("save", "auto", "--session", "s1")
    one("maintain")
    assert not one.changes()


def test_staged_blocks_are_not_shared_by_saving_them_unseen(one, model, transcript):
    one("grade", transcript(FACT, "I see.", cwd=one.root))
    assert one("save", "auto", "--session", "s1", "--json").json["items"][0]["outcome"] == "written"
    assert not one.changes()


def test_home_settings_that_name_the_shared_folder_do_not_let_a_run_write_there(
    one, model, transcript
):
    settings = one.root.parent / "home" / "config.toml"
    settings.write_text(f'[projects."{one.root}"]\nstore = "{STORE}"\n')
    one("run", transcript(FACT, "I see.", cwd=one.root))
    assert one.listed() == {FACT: []} and not one.changes()


def test_accepting_shares_it_without_its_quotes_which_its_owner_keeps(one, two, learned):
    assert one("review", "--accept", "for-team").code == 0
    assert not files_holding(one.root / STORE, "sigh") and not one.held()
    assert "session" not in one.files()[0].read_text()
    assert SAID in one("why", learned).out
    one.push()
    two.pull()
    assert two.listed() == {FACT: []} and "Shared by one." in two("why", learned).out
    one("undo")
    assert not one.files() and one.held() == {learned: ["FOR-TEAM"]}


def test_forgetting_its_session_names_the_shared_memory_that_stays(one, learned):
    one("review", "--accept", learned)
    assert f"{learned} is shared" in one("forget", "--session", "s1").err and one.files()


@pytest.mark.parametrize("decision", [["--reject"], ["--private", "--accept"]])
def test_declining_to_share_keeps_it_and_asks_no_more(one, learned, decision):
    one("review", *decision, learned)
    assert (one.listed(), one.held(), one.changes()) == ({FACT: []}, {}, [])
    one("move", learned, "--shared")
    assert "private" not in one.files()[0].read_text()
    one("move", learned, "--here")
    assert (one.listed(), one.held(), one.changes()) == ({FACT: []}, {}, [])


def test_remembering_what_was_private_shares_it_once(one, learned):
    one.remember(FACT)
    assert len(one.files()) == 1 and not one.held()
    assert one("list", "--json").json["total"] == 1


@pytest.mark.parametrize("private", [False, True])
def test_a_held_item_says_that_accepting_shares_it(one, model, transcript, private):
    (one.root.parent / "home" / "config.toml").write_text('promotion = "review"\n')
    one("run", transcript(FACT, "I see.", cwd=one.root))
    ((name, reasons),) = one.held().items()
    assert reasons == ["REVIEW-ONLY", "FOR-TEAM"]
    one("review", "--accept", name, *["--private"] * private)
    assert (len(one.files()), one.held(), one.listed()) == (not private, {}, {FACT: []})


def test_an_agent_shares_by_a_command_and_not_over_mcp(one):
    from afterword.mcp import agents
    from afterword.pipeline.gate.candidates import Candidate

    one("status")
    agents.save([Candidate(**candidate(FACT))], one.root)
    assert not one.changes() and len(one.held()) == 1
    given = json.dumps([candidate("Tide tables come from the NOAA API.", "decision", cues=[])])
    one("save", "auto", "--from", "-", stdin=given)
    assert one.changes() == [one.files()[0].relative_to(one.root).as_posix()]


def test_nothing_sensitive_secret_or_personal_is_shared(one):
    (one.root.parent / "home" / "config.toml").write_text(
        '[memory.sensitive.health]\ntokens = ["migraine"]\ndestination = "h.md"\nmay_create = true'
    )
    name = one.remember("The release waited for a migraine to pass.")
    assert one.held() == {name: ["SENSITIVE"]}
    one("review", "--accept", name)
    assert one("move", name, "--shared").code == 2
    one.remember(f"The deploy key is {MADE_UP_KEY}")
    one("user", "prefer", "Response length", "short")
    one("ignore", "Project Falcon")
    one("forget", one.remember(FACT))
    assert git(one.root, "status", "-s", "--ignored") == ""


def test_ignoring_a_topic_deletes_nothing_of_the_teams(one):
    one.remember("Always sign Falcon builds.")
    one.push()
    assert "the team's" in one("ignore", "Falcon").err
    assert not one.changes() and "Falcon" not in one("brief").out


def test_a_store_that_was_in_the_repository_opens_whole_and_loses_its_bookkeeping(colleague):
    one = colleague("one")
    (one.root / ".afterword.toml").write_text(f'# Ours.\nstore = "{STORE}"\n')
    one.remember(FACT)
    one.remember(RULE, "--category", "playbook")
    assert {"MEMORY.md", "save-log.md"} <= {path.name for path in one.files()}
    (aside,) = one("share", "--json").json["set_aside"]
    assert files_holding(one.root.parent / aside, "Saved")
    assert one.listed().keys() == {FACT, RULE} and not files_holding(one.root / STORE, "## Saved")
    assert (one.root / ".afterword.toml").read_text().startswith("# Ours.\n")
    one.push()
    one.remember("Tag releases with the date.", "--category", "playbook")
    assert len(one.changes()) == 1


@pytest.mark.parametrize(
    ("folder", "cause"),
    [
        ("..", "not a folder inside"),
        (".", "not a folder inside"),
        (".git/memory", "not a folder inside"),
        ("out/memory", "not a folder inside"),
        ("build/memory", "git ignores it"),
        (".gitignore/memory", "a file is in its way"),
    ],
)
def test_a_folder_that_cannot_be_shared_is_refused(colleague, tmp_path, folder, cause):
    one = colleague("one")
    (one.root / ".gitignore").write_text("build/\n")
    (one.root / "out").symlink_to(tmp_path)
    refused = one("share", folder)
    assert refused.code == 2 and cause in refused.err
    assert not (one.root / ".afterword.toml").exists()


def test_a_second_folder_and_a_plain_folder_are_refused(one, project):
    assert f"names {STORE} already" in one("share", "notes").err
    assert one("share", STORE).code == 0 and not one.changes()
    with pytest.raises(afterword.InputError, match="git init"):
        afterword.share(project=project)
