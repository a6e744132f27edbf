"""Changing what is shared: replacements, repeats and branches."""

import pytest

from tests.sharing.conftest import STORE
from tests.sharing.test_merging import HIGH, LOW, RULE, exchange
from tests.support import git, proposing, repository

OTHER = "The export job stops at 70,000 rows."


@pytest.fixture
def disputed(one, two):
    """The id that `review` asks about."""
    one.remember(LOW)
    two.remember(HIGH)
    exchange(one, two)
    (name,) = one.held()
    return name


def test_settling_a_dispute_with_sensitive_words_is_refused(one, disputed):
    (one.root.parent / "home" / "config.toml").write_text(
        '[memory.sensitive.health]\ntokens = ["migraine"]\ndestination = "health.md"'
    )
    assert one("review", "--accept", disputed, "--text", "Exports cause a migraine.").code == 2
    assert not one.changes()


def test_check_names_a_dispute_that_was_settled_both_ways(one, two, disputed):
    one("review", "--accept", disputed)
    two("review", "--reject", disputed)
    exchange(one, two)
    assert (checked := one("check")).code == 1 and "what replaced it is gone" in checked.out


def test_sharing_part_of_a_private_memory_keeps_the_rest(one, model, transcript):
    fuller = "Always use tabs in Makefiles. Use spaces in YAML files though."
    model.script = proposing(lambda _: [fuller])
    one("run", transcript(fuller, "I see.", cwd=one.root))
    one.remember("Always use tabs in Makefiles.")
    assert fuller in one.listed()


def test_what_was_forgotten_on_a_branch_is_still_on_the_others(one):
    name = one.remember(RULE)
    one.push()
    one("forget", name)
    assert not one.listed()
    git(one.root, "checkout", "-q", ".")
    assert one.listed() == {RULE: []} and RULE in one("brief").out


@pytest.mark.parametrize("removal", [["forget"], ["move", "--here"]])
def test_taking_a_replacement_away_gives_the_team_the_old_one_back(one, two, removal):
    one.remember(LOW)
    one("review", "--accept", name := one.remember(HIGH))
    one(*removal, name)
    exchange(one, two)
    assert two.listed() == {LOW: []} and two("check").code == 0


def test_rejecting_one_of_two_replacements_leaves_the_old_one_replaced(one, two):
    one.remember(LOW)
    exchange(one, two)
    for person, text in ((one, HIGH), (two, OTHER)):
        person("review", "--accept", person.remember(text))
    exchange(one, two)
    one("review", "--reject", *one.held())
    assert sorted(one.listed().values()) == [[], ["superseded"]] and one("check").code == 0


@pytest.mark.parametrize("change", ["supersede", "edit", "move"])
def test_a_change_reaches_the_repeat_that_is_not_shown(one, two, change):
    name = one.remember(LOW)
    two.remember(LOW)
    exchange(one, two)
    more = {"supersede": ["--by", one.remember(RULE)], "edit": ["--text", HIGH], "move": ["--here"]}
    assert one(change, name, *more[change]).code == 0
    exchange(one, two)
    assert "10,000" not in two("brief").out and two("check").code == 0


def test_a_memory_that_a_branch_left_in_both_stores_is_not_doubled(one):
    name = one.remember(LOW)
    one.push()
    one("move", name, "--here")
    git(one.root, "checkout", "-q", ".")
    assert one("list", "--json").json["total"] == 1
    one("edit", name, "--text", HIGH)
    assert one.listed() == {HIGH: [], LOW: ["disputed"]}
    one("move", name, "--here")
    assert one.listed() == {HIGH: []}


def test_a_group_shares_nothing_of_another_repository(one, model, transcript, tmp_path):
    one("run", transcript(LOW, "I see.", cwd=one.root))
    one("--project", repository(tmp_path / "elsewhere"), "review", "--accept", "all")
    assert one.held() and not one.changes()


def test_a_list_written_by_hand_is_not_deleted_for_one_of_its_rules(one):
    one.remember(HIGH)
    (page := one.root / STORE / "rules.md").write_text(text := f"# Rules\n\n- {RULE}\n- {LOW}\n")
    assert "by hand" in one("review", "--accept", *one.held()).err and page.read_text() == text


def test_whoever_rewords_a_memory_is_its_author(one, two):
    name = one.remember(LOW)
    exchange(one, two)
    two("edit", name, "--text", HIGH)
    assert two("why", name, "--json").json["author"] == "two"
