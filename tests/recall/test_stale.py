"""A memory whose code has gone leaves the brief, and is labelled in recall."""

import subprocess

import pytest

import afterword
from tests.support import commit_all, git, repository
from tests.support.hooking import context, fire

FILES = {
    "kiln/cones.py": "import os\n\ndef bend_cone():\n    os.get_exec_path()\n",
    "kiln/vent.py": "MAX_DRAFT = 3\n\ndef open_vent():\n    pass\n",
    "build/table.json": "{}",
    "CHANGELOG.md": "Added `bend_cone`.\n",
}


@pytest.fixture
def code(project):
    repository(project)
    for name, text in FILES.items():
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text(text)
    commit_all(project)
    return project


def note(store, name, text):
    (store / "lessons").mkdir(parents=True, exist_ok=True)
    (store / "lessons" / f"{name}.md").write_text(text + "\n")


def stale_in_recall():
    found = afterword.recall("pottery", limit=30, all_projects=True).results
    return {each.snippet: "stale" in each.labels for each in found}


def test_only_what_was_there_and_is_no_more_is_stale(code, store, home):
    texts = {
        "Pottery limits are in kiln/cones.py.": True,
        "Read cones.py before any pottery change.": True,
        "Always call `bend_cone()` for pottery.": True,
        "Pottery must keep under MAX_DRAFT.": True,
        "Always call `open_vent` in vent.py for pottery.": False,
        "Never call `os.get_exec_path` in pottery code.": False,
        "Pottery uses `requests.get_adapter()` and never_written.py.": False,
        "Never create kiln/cones.py for pottery.": False,
        "Use `open_vent` instead of `bend_cone` for pottery.": False,
        "kiln/cones.py was removed, so pottery has no cones.": False,
        "The pottery table is build/table.json.": False,
        "The pottery server runs /srv/kiln/cones.py.": False,
    }
    for number, text in enumerate(texts):
        note(store, f"n{number}", text)
    note(home / "memory" / "global", "all", shared := "Each pottery app has a kiln/cones.py.")
    assert not any(stale_in_recall().values())
    git(code, "rm", "-q", "kiln/cones.py", "build/table.json")
    (code / "kiln/vent.py").write_text("def open_vent():\n    pass\n")
    (code / ".gitignore").write_text("build/\n")
    texts[shared] = False
    assert stale_in_recall() == texts
    commit_all(code)
    assert stale_in_recall() == texts
    brief = afterword.brief().text
    assert {text: text not in brief for text in texts} == texts


def test_one_stale_rule_does_not_take_its_list_along(code, store):
    note(store, "rules", "- Test pottery with `bend_cone`.\n- Sign every tag.")
    git(code, "rm", "kiln/cones.py")
    brief = afterword.brief().text
    assert "Sign every tag." in brief and "bend_cone" not in brief
    assert list(stale_in_recall().values()) == [False]


def test_the_kept_brief_follows_the_code(code, store):
    note(store, "rule", "Always call `open_vent` first.")
    assert "open_vent" in context(fire("SessionStart", cwd=code))
    (code / "kiln/vent.py").write_text("MAX_DRAFT = 3\n")
    assert fire("SessionStart", cwd=code) == {}


def test_recall_asks_git_nothing_unless_a_result_names_code(code, store, monkeypatch):
    note(store, "plain", "Pottery dries for a week.")
    note(store, "other", "Invoices are numbered by `next_invoice`.")
    afterword.recall("pottery")
    monkeypatch.setattr(subprocess, "run", lambda command, **_: pytest.fail(str(command)))
    assert afterword.recall("pottery dries", limit=1).results


def test_no_program_that_the_repositorys_settings_name_is_run(code, store, tmp_path):
    note(store, "rule", "Always call `bend_cone` for pottery.")
    git(code, "rm", "kiln/cones.py")
    (code / ".gitattributes").write_text("* filter=own diff=own\n")
    commit_all(code)
    git(code, "switch", "-c", "topic")
    for key in ("filter.own.clean", "diff.own.textconv", "diff.external", "core.fsmonitor"):
        git(code, "config", key, f"touch '{tmp_path}/ran'; cat")
    git(code, "config", "filter.own.required", "true")
    (code / "kiln/vent.py").write_text(FILES["kiln/vent.py"].replace("3", "4"))
    assert "bend_cone" not in afterword.brief().text
    assert afterword.recap().uncommitted == ["kiln/vent.py"] and not (tmp_path / "ran").exists()
