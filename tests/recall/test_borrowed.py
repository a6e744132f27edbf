"""Notes that are searched in place and never written: an agent's own, and linked ones."""

import json
import re

import pytest

import afterword
from afterword.pipeline.search import records
from tests.support import git, repository, snapshot

FACT = "The lighthouse relay is reset with a brass key."
NOTE = f"---\nname: Relay\ndescription: How to reset it\ntype: project\n---\n{FACT}\n"

pytestmark = pytest.mark.usefixtures("no_embedder")


def notes_in(folder):
    folder.mkdir(parents=True)
    (folder / "relay.md").write_text(NOTE)
    (folder / "MEMORY.md").write_text("- [Relay](relay.md) — how to reset the lighthouse relay\n")
    return folder


def claudes(config, project):
    return notes_in(config / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(project)) / "memory")


def sources(**options):
    return [each.source for each in afterword.recall("lighthouse relay", **options).results]


def doctors_notes():
    return "\n".join(each.detail for each in afterword.doctor().checks if each.name == "notes")


@pytest.fixture
def own(tmp_path, project):
    return claudes(tmp_path / "user/.claude", project)


@pytest.fixture
def linked(tmp_path, store):
    store.mkdir(parents=True)
    (store / "vault").symlink_to(notes_in(tmp_path / "vault"))
    return store / "vault"


@pytest.mark.parametrize("kind", ["own", "linked"])
def test_they_are_searched_and_nothing_writes_there(request, cli, kind):
    before = snapshot(folder := request.getfixturevalue(kind))
    (found,) = afterword.recall("lighthouse relay").results
    assert found.source == str(folder / "relay.md")
    assert afterword.why(found.id).text == FACT
    assert "2 file(s) searched in place, read-only" in doctors_notes()
    assert "brass" not in cli("brief").out
    for erase in ([], ["--erase"]):
        refused = cli("forget", found.id, *erase)
        assert refused.code and "relay.md" in refused.err and "only reads" in refused.err
    other = afterword.remember("The lighthouse relay is reset with a steel key.")
    assert cli("supersede", found.id, "--by", other.id).code
    assert cli("maintain").code == 0
    assert snapshot(folder) == before


def test_a_worktree_sees_the_repositorys_and_another_project_does_not(
    tmp_path, project, monkeypatch
):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "config"))
    folder = claudes(tmp_path / "config", repository(project))
    git(project, "worktree", "add", "-q", tmp_path / "tree")
    (tmp_path / "other").mkdir()
    assert sources(project=tmp_path / "tree") == [str(folder / "relay.md")]
    assert sources(project=tmp_path / "other") == []
    assert len(sources(project=tmp_path / "other", all_projects=True)) == 1


def test_a_moved_folder_and_geminis_are_found(tmp_path, project):
    user = tmp_path / "user"
    moved, geminis = notes_in(user / ".claude/kept"), notes_in(user / ".gemini/tmp/app/memory")
    (user / ".claude/settings.json").write_text('{"autoMemoryDirectory": "~/.claude/kept"}')
    (user / ".gemini/projects.json").write_text(json.dumps({"projects": {str(project): "app"}}))
    assert set(sources()) == {str(moved / "relay.md"), str(geminis / "relay.md")}


def test_an_excluded_projects_is_not_searched(own, project, configure):
    configure(f"[transcripts]\nexclude = ['{project}']")
    assert sources() == []


def test_it_is_searched_once_when_it_is_also_the_store_or_linked(own, project, store, configure):
    store.mkdir(parents=True)
    (store / "again").symlink_to(own)
    assert len(sources()) == 1
    configure(f"[projects.'{project}']\nstore = '{own}'")
    assert sources() == [str(own / "relay.md")]


def test_a_linked_file_is_followed_and_other_links_are_named(tmp_path, store):
    store.mkdir(parents=True)
    note = notes_in(tmp_path / "vault") / "relay.md"
    (tmp_path / ".env").write_text(FACT)
    links = {"one.md": note, "env.md": tmp_path / ".env", "up": tmp_path, "loop": "loop"}
    for name, target in links.items():
        (store / name).symlink_to(target)
    assert sources() == [str(store / "one.md")]
    assert re.findall(r"([\w.]+): this link is not", doctors_notes()) == ["env.md", "loop", "up"]
    note.write_text("# Relay\n\nThe lighthouse relay now resets itself.\n")
    (found,) = afterword.recall("lighthouse relay").results
    assert "resets itself" in afterword.why(found.id).text


def test_a_loop_or_a_huge_tree_does_not_hold_a_search_up(linked, monkeypatch):
    (linked / "deep").mkdir()
    (linked / "deep/back").symlink_to(linked)
    (linked / "deep/far.md").write_text(NOTE)
    assert len(sources()) == 2
    monkeypatch.setattr(records, "MOST_BORROWED", 3)
    assert sources() == [str(linked / "relay.md")]
    assert "Link a smaller folder" in doctors_notes()


def test_a_link_that_came_with_shared_memories_is_not_followed(linked, home):
    repository(home / "memory", "git@example.com:team/memory.git")
    assert len(sources()) == 1
    git(home / "memory", "add", ".")
    assert sources() == []
    assert "come with a clone" in doctors_notes()
