"""What plain git makes of two people's memories, and what each then sees."""

import json

import afterword
from tests.sharing.conftest import STORE
from tests.support import MADE_UP_KEY, candidate, git

LOW, HIGH = (f"The export job stops at {rows} rows." for rows in ("10,000", "50,000"))
RULE = "Always run the migrations before a deploy."
CONFLICT = "<<<<<<< HEAD\nThey stop at 20,000.\n=======\nThey stop at 50,000.\n>>>>>>> feature\n"


def exchange(one, two):
    one.push()
    two.push()
    one.pull()


def test_additions_of_every_category_merge(one, two):
    said = {
        "fact": (LOW, "Tide tables come from NOAA."),
        "decision": ("We host on Fly.io.", "Forecasts are cached in SQLite."),
        "correction": ("Never edit uv.lock by hand.", "Do not log e-mail addresses."),
        "playbook": (RULE, "Sign every tag."),
        "context": ("The customers are harbour pilots.", "Billing belongs to another team."),
    }
    for category, texts in said.items():
        for person, text in zip((one, two), texts, strict=True):
            person.remember(text, "--category", category)
    exchange(one, two)
    assert len(one.listed()) == 10 and one.listed() == two.listed()


def test_the_same_words_from_two_people_show_as_one_and_are_forgotten_as_one(one, two):
    one.remember(LOW)
    name = two.remember("The export job stops at 10000 rows")
    exchange(one, two)
    assert len(two.files()) == 2 and two.listed() == one.listed()
    assert [*two.listed().values()] == [[]]
    assert len(two("recall", "export rows", "--json").json["results"]) == 1
    assert two("brief").out.count("export job") == 1 and two("check").code == 0
    assert two("status", "--json").json["memories"] == 1
    two("forget", name)
    assert not two.files()


def test_two_memories_with_one_id_merge_and_show_as_one(one, two):
    for person in (one, two):
        person("save", "auto", "--from", "-", stdin=json.dumps([candidate(LOW)]))
    exchange(one, two)
    assert len(one.files()) == 2 and one("list", "--json").json["total"] == 1
    assert len(one("recall", "export rows", "--json").json["results"]) == 1


def test_a_contradiction_is_disputed_for_both_until_one_chooses(one, two):
    low, high = one.remember(LOW), two.remember(HIGH)
    exchange(one, two)
    for person in (one, two):
        assert person.listed() == {LOW: ["disputed"], HIGH: ["disputed"]}
        assert "export job" not in person("brief").out and person("doctor").code == 1
    (newer,) = one.held()
    one("review", "--accept", "all")
    assert one.held(), "no group settles it"
    one("review", "--accept", newer)
    exchange(one, two)
    assert sorted(two.listed().values()) == [[], ["superseded"]] and newer in (low, high)
    assert two("check").code == 0


def test_keeping_both_holds_in_every_clone(one, two):
    one.remember(LOW)
    two.remember(HIGH)
    exchange(one, two)
    one("review", "--keep-both", "--accept", *one.held())
    exchange(one, two)
    assert two.listed() == {LOW: [], HIGH: []} and two("check").code == 0


def test_keeping_both_at_the_gate_passes_the_check(one):
    one.remember(LOW)
    one("review", "--keep-both", "--accept", one.remember(HIGH))
    assert len(one.files()) == 2 and one("check").code == 0


def test_two_people_who_replace_one_memory_at_once_still_merge(one, two):
    old = one.remember(LOW)
    exchange(one, two)
    other = "The export job stops at 70,000 rows."
    one("review", "--accept", one.remember(HIGH))
    assert one("recall", "export job 10,000", "--json").json["results"][0]["snippet"] == HIGH
    two("review", "--accept", two.remember(other))
    exchange(one, two)
    assert one.listed() == {LOW: ["superseded"], HIGH: ["disputed"], other: ["disputed"]}
    assert "superseded" in one("why", old).out


def test_replacing_a_memory_and_its_repeat_marks_each_alike_in_every_clone(one, two):
    reworded = "The export job stops at 10000 rows"
    one.remember(LOW)
    two.remember(reworded)
    exchange(one, two)
    one("review", "--accept", one.remember(HIGH))
    two("review", "--accept", two.remember("The export job stops at 70000 rows"))
    exchange(one, two)
    assert one.listed()[LOW] == one.listed()[reworded] == ["superseded"]


def test_opposites_are_never_shown_as_one(one, two):
    one.remember("Verbose logging is wanted on the staging servers of the importer.")
    two.remember("Verbose logging is unwanted on the staging servers of the importer.")
    exchange(one, two)
    assert len(one.listed()) == 2


def test_a_held_item_does_not_take_a_colleagues_rule_out_of_the_brief(one, two):
    one.remember(rule := "Use pnpm to install packages.", "--category", "playbook")
    exchange(one, two)
    name = two.remember("Use npm to install packages.", "--category", "playbook")
    assert two.held() == {name: ["CONTRADICTION", "FOR-TEAM"]}
    assert rule in two("brief").out and two.listed() == {rule: []}
    two("review", "--private", "--accept", name)
    assert not two.changes() and not two.held()


def test_a_private_memory_gives_way_to_the_teams_until_it_is_accepted(one, two):
    two("move", name := two.remember(HIGH), "--here")
    one.remember(LOW)
    exchange(one, two)
    assert two.listed() == {LOW: [], HIGH: ["disputed"]} and two("check").code == 0
    assert two.held() == {name: ["CONTRADICTION", "FOR-TEAM"]}
    two("review", "--accept", name)
    exchange(two, one)
    assert one.listed() == {LOW: ["superseded"], HIGH: []}


def test_a_rule_that_a_pull_adds_or_changes_is_shown_once_and_ones_own_never(one, two):
    name = one.remember(RULE, "--category", "playbook")
    one.remember(LOW)
    exchange(one, two)
    assert not one("brief").err
    assert (first := two("brief").err).count("\n") == 1 and f"{RULE} (one, {name})" in first
    assert not two("brief").err
    one("edit", name, "--text", changed := "Always run the migrations after a deploy.")
    exchange(one, two)
    assert f"has changed: {changed}" in two("brief").err and not two("brief").err


def test_the_start_hook_shows_a_new_rule_even_after_a_background_renewal(one, two):
    from afterword.pipeline.brief.composing import renew
    from afterword.pipeline.jobs.opening import open_workspace

    one.remember(RULE, "--category", "playbook")
    exchange(one, two)
    two("status")
    with open_workspace(None) as workspace:
        renew(workspace, workspace.project, str(two.root))
    event = json.dumps({"hook_event_name": "SessionStart", "cwd": str(two.root)})
    assert RULE in two("hook", stdin=event).json["systemMessage"]
    assert "systemMessage" not in two("hook", stdin=event).json


def test_check_names_the_lines_with_no_trust_and_shows_no_secret(one, two, colleague):
    one.remember(LOW)
    two.remember(HIGH)
    (two.root / STORE / "notes.md").write_text(f"# Notes\n\nThe key is {MADE_UP_KEY}\n\n{CONFLICT}")
    exchange(one, two)
    ci = colleague("ci")
    checked = ci("check", "--json")
    found = {each["kind"]: each for each in checked.json["problems"]}
    assert checked.code == 1 and MADE_UP_KEY not in checked.out + checked.err + ci("check").out
    assert (found["secret"]["line"], found["conflict"]["line"]) == (3, 5)
    sides = found["contradiction"], found["contradiction"]["other"]
    lines = {(ci.root / s["path"]).read_text().split("\n")[s["line"] - 1] for s in sides}
    assert lines == {LOW, HIGH} and not ci.changes()


def test_check_reads_rules_written_by_hand_and_needs_no_embedder(one, no_embedder):
    (folder := one.root / STORE).mkdir(parents=True)
    (folder / "a.md").write_bytes(f"\ufeff# Rules\r\n\r\n- Sign tags.\r\n- {LOW}\r\n".encode())
    (folder / "b.md").write_text(f"{HIGH}\n")
    checked = one("check")
    assert checked.code == 1 and "a.md:4" in checked.out and "b.md:1" in checked.out


def test_check_with_nothing_shared_says_so(cli):
    assert (checked := cli("check")).code == 1 and "afterword share" in checked.err


def test_a_merge_conflict_in_any_store_is_named_and_not_served(cli):
    fact = afterword.remember(LOW).path
    for text in (RULE, "Sign every tag with the release key."):
        log = afterword.remember(text, category="playbook").path
    for path in (fact, log):
        path.write_text(path.read_text() + CONFLICT)
    brief, recall, doctor = cli("brief"), cli("recall", "export stops"), cli("doctor")
    assert RULE in brief.out and "They stop" not in brief.out + recall.out
    assert "merge conflict" in brief.err and "merge conflict" in recall.err
    assert doctor.code == 1 and f"{log}: line" in doctor.out
    assert afterword.remember("Lint with ruff.", category="playbook").path == log


def test_a_memory_may_speak_of_conflict_markers():
    afterword.remember(text := f"A conflict looks like this:\n{CONFLICT.strip()}")
    assert [each.text for each in afterword.list_memories().memories] == [text]


def test_homes_that_git_merges_do_not_fuse_memories_with_one_title(home):
    afterword.remember(LOW)
    git(memory := home / "memory", "init", "-q", "-b", "main")
    opening = "Deploy target is Fly.io in the Paris region, chosen"
    for branch, text in (("main", ""), ("two", "for latency."), ("three", "with the lead.")):
        if text:
            git(memory, "checkout", "-qb", branch, "main")
            afterword.remember(f"{opening} {text}")
        git(memory, "add", "-A")
        git(memory, "commit", "-qm", branch)
    git(memory, "merge", "-q", "--no-edit", "two")
    assert afterword.list_memories().total == 3
