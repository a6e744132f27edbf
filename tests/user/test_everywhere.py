"""Preferences lie in the home, and follow the person into every project."""

import shutil

import pytest

import afterword
from afterword import user
from afterword.mcp.user import UserTools
from afterword.pipeline.stores.user.personal import names_project
from tests.support import MADE_UP_KEY, files_holding, git, repository, snapshot
from tests.support.hooking import context, fire
from tests.support.sessions import SESSION
from tests.support.user import FOLDER, text_of
from tests.support.zones import today

FILE = f"{FOLDER}/user-preferences.md"
HANDOFF = f"{FOLDER}/current.md"


@pytest.fixture
def one(project):
    repository(project)
    return project


@pytest.fixture
def other(tmp_path):
    (folder := tmp_path / "other").mkdir()
    repository(folder)
    return folder


@pytest.fixture
def original(home):
    return home / "preferences" / "user-preferences.md"


def texts(project, **options):
    return [each.text for each in user.preferences(project=project, **options)]


def listed(project, **options):
    return afterword.list_memories(kind="preference", project=project, **options).memories


def edit(path, old, new):
    assert old in text_of(path)
    path.write_text(text_of(path).replace(old, new), encoding="utf-8")


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def commit(project, *paths):
    git(project, "add", "-f", *paths)
    git(project, "commit", "-m", "Add")


def test_a_preference_applies_in_another_project_and_reading_writes_nothing_there(one, other):
    user.prefer("Format", "zebra tables")
    before = snapshot(other)
    assert texts(other) == ["Format: zebra tables"] and "zebra" in text_of(one / FILE)
    assert "zebra" in afterword.brief(project=other).text
    assert user.restore(project=other).preferences == user.precedents("x", project=other).style
    for project in (one, other):
        (found,) = afterword.recall("zebra tables", kind="preference", project=project).results
        assert [each.id for each in listed(project)] == [found.id]
        assert afterword.why(found.id, project=project).history
    assert len(listed(one, all_projects=True)) == 1
    assert len(afterword.recall("zebra", kind="preference", all_projects=True).results) == 1
    assert snapshot(other) == before and git(one, "status", "--porcelain", "-uall") == ""


def test_it_outlives_its_project_and_a_new_one_in_the_same_place(one, other, monkeypatch):
    user.prefer("Format", "tables")
    monkeypatch.chdir(other)
    shutil.rmtree(one)
    assert texts(other) == ["Format: tables"]
    one.mkdir()
    user.init(project=one)
    assert texts(other) == texts(one) == ["Format: tables"]


def test_the_last_statement_wins_everywhere_and_can_be_undone(one, other):
    user.prefer("Format", "tables")
    before = snapshot(one)
    assert user.prefer("format", "prose", project=other).replaced.value == "tables"
    for project in (one, other):
        assert texts(project) == ["Format: prose"] and len(listed(project)) == 2
        assert texts(project, superseded=True) == ["Format: prose", "Format: tables"]
    assert f"(superseded {today()})" in text_of(one / FILE)
    assert "tables" not in text_of(one / HANDOFF)
    assert not files_holding(one, "prose") and not files_holding(other, "tables")
    afterword.undo(project=other)
    assert texts(other) == ["Format: tables"] and snapshot(one) == before
    afterword.undo()
    assert texts(other) == texts(one) == []


def test_another_projects_preferences_are_not_copied_by_any_write(one, other):
    user.prefer("Format", "zebra")
    user.prefer("Tone", "dry", project=other)
    user.write_handoff(project=other)
    assert not files_holding(other, "zebra") and "dry" in text_of(other / HANDOFF)


def test_a_hand_edit_of_a_copy_reaches_another_projects_start_hook(one, other, original):
    assert "zebra" not in str(fire("SessionStart", cwd=other))
    user.prefer("Format", "zebra")
    assert "zebra" in context(fire("SessionStart", cwd=other))
    edit(one / FILE, "zebra", "okapi")
    assert "okapi" in context(fire("SessionStart", cwd=other)) and "zebra" not in text_of(original)
    edit(one / FILE, f"- Format: okapi (expressed {today()})\n", "")
    assert "okapi" not in str(fire("SessionStart", cwd=other)) and listed(other) == []


def test_a_hand_edit_reaches_every_copy(one, other, original):
    for project in (one, other):
        user.prefer("Format", "tables", project=project)
        user.prefer("Tone", "dry", project=project)
    edit(other / FILE, "tables", "prose")
    edit(original, f"- Tone: dry (expressed {today()})\n", "")
    assert texts(one) == texts(other) == ["Format: prose"]
    assert not files_holding(one, "dry") and "tables" not in text_of(one / HANDOFF)


def test_a_credential_typed_into_a_copy_stays_out_of_the_home(one, other, home):
    user.prefer("Format", "tables")
    edit(one / FILE, "tables", MADE_UP_KEY)
    assert texts(other) == [] and not files_holding(home, MADE_UP_KEY)


@pytest.mark.parametrize("content", [None, b"\0" * 40])
def test_a_lost_or_damaged_file_deletes_no_preference(one, other, content):
    user.prefer("Comments", "few", group="Code")
    (one / FILE).write_bytes(content) if content else (one / FILE).unlink()
    user.repair()
    assert texts(one) == texts(other) == ["Comments: few"]


@pytest.mark.parametrize("erase", [False, True])
def test_forgetting_in_one_project_takes_it_from_all(one, other, tmp_path, erase):
    user.prefer("Format", "zebra striped tables", quote="always stripe them like a zebra")
    (found,) = listed(other)
    afterword.forget(found.id, erase=erase, project=other)
    assert texts(one) == listed(one) == [] and not files_holding(one, "zebra")
    if erase:
        assert not files_holding(tmp_path, "zebra")
    else:
        afterword.undo(project=other)
        assert len(listed(one)) == len(listed(other)) == 1 and "zebra" in text_of(one / FILE)


def test_ignoring_a_topic_takes_replaced_copies_too(one, other):
    user.prefer("Mascot", "zebra")
    user.prefer("Mascot", "okapi", project=other)
    afterword.ignore("zebra", project=other)
    assert not files_holding(one, "zebra") and texts(one, superseded=True) == ["Mascot: okapi"]


def test_what_was_forgotten_while_a_repository_moved_does_not_return(one, other, monkeypatch):
    git(one, "remote", "add", "origin", "git@example.com:fleet/app.git")
    user.prefer("Format", "zebra")
    monkeypatch.chdir(other)
    moved = one.rename(one.with_name("moved"))
    afterword.forget(listed(other)[0].id)
    assert texts(moved) == [] and not files_holding(moved, "zebra")


def tracking(name):
    return lambda project: (user.init(), commit(project, name))


def committing(name, text):
    return lambda project: (write(project / name, text), commit(project, name))


@pytest.mark.parametrize("here", [False, True])
@pytest.mark.parametrize(
    "share",
    [
        tracking(FILE),
        tracking(HANDOFF),
        committing(".afterword.toml", 'store = "docs/memory"\nshared = true\n'),
        committing(".gitignore", "*\n!*/\n!*.md\n"),
    ],
)
def test_where_git_would_share_it_the_home_alone_has_it(one, other, share, here):
    share(one)
    user.prefer("Format", "zebra", here=here)
    assert not files_holding(one, "zebra") and "zebra" in afterword.brief().text
    assert texts(other) == ["Format: zebra"] * (not here)


@pytest.mark.parametrize("trusted", [False, True])
def test_a_colleagues_file_neither_follows_nor_outranks(one, other, trusted):
    user.prefer("Format", "tables", said=today().replace(year=2020, day=1), project=other)
    write(one / FILE, f"- Format: okapi (expressed {today()})\n- Tone: loud\n")
    commit(one, FILE)
    if trusted:
        afterword.trust()
    brief = afterword.brief().text
    assert "tables" in brief and "okapi" not in brief and ("loud" in brief) == trusted
    assert texts(other) == ["Format: tables"] and "Format: okapi" not in texts(one)


def test_a_pulled_change_to_a_copy_that_was_committed_is_not_taken_in(one, other):
    user.prefer("Format", "tables")
    edit(one / FILE, "tables", "okapi")
    commit(one, FILE)
    assert texts(other) == texts(one) == ["Format: tables"]


def test_what_only_a_projects_file_has_stays_there_until_a_later_statement(one, other):
    write(one / FILE, "- Format: tables (expressed 2026-03-02)\n")
    assert texts(one) == ["Format: tables"] and texts(other) == []
    assert [each.labels for each in listed(one)] == [[]]
    afterword.recall("tables")
    user.prefer("Format", "prose", project=other)
    assert texts(one) == ["Format: prose"]
    (old,) = (r for r in afterword.recall("Format tables").results if "tables" in r.title)
    assert "superseded" in old.labels


def test_one_for_this_project_stands_until_its_key_is_stated_there_again(cli, one, other):
    user.prefer("Installer", "npm")
    assert cli("user", "prefer", "Installer", "pnpm", "--here").code == 0
    assert texts(other) == ["Installer: npm"]
    user.prefer("Installer", "yarn", project=other)
    git(one, "remote", "add", "origin", "git@example.com:fleet/app.git")
    assert texts(one) == ["Installer: pnpm"] and texts(other) == ["Installer: yarn"]
    user.prefer("Installer", "bun")
    assert texts(one) == texts(other) == ["Installer: bun"]


def test_a_learned_preference_follows_with_its_source_and_goes_with_its_session(
    one, other, transcript
):
    afterword.init("user")
    afterword.run(transcript(*SESSION))
    (found,) = listed(other)
    assert afterword.why(found.id, project=other).sources[0].session_id == "s1"
    afterword.forget(session="s1", project=other)
    assert texts(one) == texts(other) == [] and "short" not in text_of(one / FILE)


def test_one_learned_later_in_another_project_replaces_it(one, other, transcript):
    for project in (one, other):
        afterword.init("user", project=project)
    afterword.run(transcript("I prefer short answers.", "Understood."))
    later = {"session": "s2", "day": "2026-04-01", "cwd": other}
    afterword.run(transcript("I prefer long, detailed answers.", "Understood.", **later))
    assert texts(one) == texts(other) and "detailed" in texts(one)[0]


def test_one_that_an_agent_passes_on_follows_unless_it_names_its_project(one, other):
    tools = UserTools(one)
    tools.update_user_context("preference", "tables", subject="Format")
    tools.update_user_context("preference", "pnpm in this repo", subject="Installer")
    for item in afterword.review():
        afterword.accept(item.id)
    assert len(texts(one)) == 2 and texts(other) == ["Format: tables"]


def test_a_learned_preference_that_names_its_project_stays_there(one, other, transcript):
    afterword.init("user")
    afterword.run(transcript("I prefer short answers in this repo.", "Understood."))
    assert len(texts(one)) == 1 and texts(other) == []


@pytest.mark.parametrize(
    ("said", "is_local"),
    [
        ("use pnpm in this repo", True),
        ("We indent with tabs here.", True),
        ("No semicolons in atlas", True),
        ("Here's the thing: keep answers short", False),
        ("Show the diff where it helps", False),
    ],
)
def test_words_can_tie_a_preference_to_its_project(said, is_local):
    assert names_project(said, "atlas") == is_local


def test_a_preference_on_a_projects_sensitive_topic_stays_in_that_project(project, tmp_path):
    (project / ".afterword.toml").write_text(
        '[memory.sensitive.health]\ntokens = ["migraine"]\ndestination = "health.md"\n'
    )
    afterword.user.prefer("Diagrams", "dark", quote="because of my migraine")
    (other := tmp_path / "elsewhere").mkdir()
    assert afterword.user.preferences() and not afterword.user.preferences(project=other)
