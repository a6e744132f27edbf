"""A model's path, a link or a clone's settings reach nothing outside the stores."""

import json
import os
import shutil
import stat
import subprocess
import sys

import pytest

import afterword
from afterword import launching
from tests.support import (
    MADE_UP_KEY,
    candidate,
    files_holding,
    git,
    make_idle,
    parrot,
    repository,
)
from tests.support.hooking import fire, settle
from tests.support.zones import today

FACT = "The export stops at 10,000 rows."
PRIVATE = "The wombat export stops at 10,000 rows."
REPORT = "## High\n\n### L-1: Uploads trust the file name\nIt is unchecked.\n"

pytestmark = [
    pytest.mark.usefixtures("no_embedder"),
    pytest.mark.skipif(sys.platform == "win32", reason="needs links and modes"),
]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def outside(tmp_path, project, home):
    """A private folder. When the test ends it is unchanged and unread, as are git's own files."""
    (folder := tmp_path / "outside").mkdir()
    (folder / "private.md").write_text(f"ID: 1234\nTYPE: fact\nTITLE: T\nDETAIL: {PRIVATE}\n")
    (folder / "private.toml").write_text("wombat = 1\n")
    (folder / "private.yml").write_text("wombat: [\n")
    (env := repository(project) / ".env").write_text(PRIVATE)
    before = contents(folder), contents(project / ".git")
    yield folder
    assert (contents(folder), contents(project / ".git")) == before
    assert env.read_text() == PRIVATE and not files_holding(home, "wombat")


@pytest.fixture
def use_everything(cli, transcript, tmp_path):
    """Gives each command that reads or writes a store. Returns their exit codes."""

    def use():
        make_idle(transcript("Remember that tiles come from OSM.", "Ok.", "Never edit uv.lock."))
        given = json.dumps([candidate("Chose Caddy for TLS.", "decision")])
        ran = [
            cli("remember", FACT),
            cli("save", "auto", "--from", "-", "--session", "s1", stdin=given),
            cli("run"),
            cli("findings", "save", "-", "--skill", "lint", stdin=REPORT),
            cli("findings", "dismiss", "L-1", "--reason", "Known"),
            cli("episode", "add", "--title", "Deploys", "--goal", "Ship it"),
            *(cli(name) for name in ("maintain", "brief", "reindex")),
            cli("recall", "export rows", "--all"),
        ]
        assert not [each for each in ran if "wombat" in each.out + each.err]
        return {each.code for each in ran}

    return use


@pytest.mark.parametrize("category", ["fact", "decision"])
def test_a_suggested_path_stays_in_the_store(outside, project, configure, category):
    (store := project / "notes").mkdir()
    (store / "out").symlink_to(outside)
    (store / "linked.md").symlink_to(outside / "private.md")
    (store / "dangling.md").symlink_to(outside / "new.md")
    (store / "loop.md").symlink_to("loop.md")
    configure(f"[projects.'{project}']\nstore = 'notes'")
    paths = """../x.md ../../outside/private.md out/x.md linked.md dangling.md .git/x.md CLAUDE.md
        claude.local.md Agents.md SKILL.md MEMORY.md forgotten.md staging/x.md""".split()
    given = [
        candidate(f"Host h{number}x logs to v{number}x.", category, suggested_path=path)
        for number, path in enumerate([*paths, str(outside / "x.md")])
    ]
    report = afterword.save(given)
    assert report.count("written") == len(given)
    for item in report.items:
        assert item.path.resolve().is_relative_to(store)
        assert item.path.name.startswith(("project_app_", "log.md"))
    afterword.save([candidate(FACT, category, suggested_path="loop.md")])
    assert (store / "loop.md").is_symlink()


def test_names_cannot_climb_out_either(outside, home):
    climb = "../" * 4 + "outside/x"
    given = [
        candidate(f"Host h{number}x logs to v{number}x.", category, **{field: climb})
        for number, (category, field) in enumerate(
            [("fact", "topic"), ("fact", "project"), ("correction", "scope"), ("fact", "summary")]
        )
    ]
    paths = [item.path.resolve() for item in afterword.save(given).items]
    assert all(path.is_file() and path.is_relative_to(home / "memory") for path in paths)


def test_a_model_is_not_asked_where_to_write_and_is_not_heard_on_it(
    outside, model, transcript, home
):
    memory = {"title": "../../../../outside/x", "text": FACT, "type": "fact"}
    memory |= {"suggested_path": str(outside / "x.md"), "scope": "global", "lines": [1]}
    model.script = lambda _: json.dumps({"memories": [memory]})
    afterword.run(transcript(FACT))
    (found,) = afterword.recall("export").results
    assert found.source.startswith(str(afterword.status().store / "project_app_"))


@pytest.mark.parametrize("target", ["outside/private.md", "outside/new.md", "app/.env"])
@pytest.mark.parametrize(
    "names",
    [
        "CLAUDE.md AGENTS.md project_a.md project_app_export_stops_10_000_rows_2.md "
        "summaries/export.md staging/2026-01-01.md staging/{today}.md decisions/log.md "
        "save-log.md forgotten.md .ds-ops/sessions/dismissed.md "
        ".ds-ops/sessions/2026-01-01-lint-0000.md .ai/memory/episodes/0001-deploys.md",
        "MEMORY.md playbooks/app.md .gitignore",
    ],
    ids=["most files", "index page"],
)
def test_a_clones_links_to_files_are_not_followed(
    outside, project, configure, use_everything, tmp_path, names, target
):
    configure(f"[projects.'{project}']\nstore = '.'")
    (project / "project_app_export_stops_10_000_rows.md").write_text("The name is taken.")
    for name in names.format(today=today()).split():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).symlink_to(tmp_path / target)
    assert 0 in use_everything()


@pytest.mark.parametrize(
    "names",
    ["notes", "notes/staging notes/summaries notes/decisions .ai design thoughts", ".ds-ops"],
)
def test_nor_are_its_links_to_folders(outside, project, use_everything, names):
    (project / ".afterword.toml").write_text("store = 'notes'")
    for name in names.split():
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).symlink_to(outside)
    assert use_everything() != {0}


@pytest.mark.parametrize("name", [".afterword.toml", ".ds-ops-config.yml"])
def test_nor_are_settings_that_are_links(outside, project, use_everything, name):
    (project / name).symlink_to(outside / f"private{os.path.splitext(name)[1]}")
    assert 2 in use_everything()


@pytest.mark.parametrize(
    "settings",
    [
        "store = '.git'",
        "store = 'hooks'",
        "store = '.'\nmemory.run_log = '.git/config'",
        "store = '.'\nmemory.index = '.GIT/x.md'",
        "store = '.'\nmemory.targets.decision.path = '.env'",
        "store = '.'\n[memory.sensitive.a]\ntokens = ['e']\ndestination = 'hooks/pre-commit'",
        "memory.staging = '../../../../outside'",
        "memory.scopes.a.index = '..\\\\x.md'",
        "global_store = '../outside'",
        "embedder = './model'",
        "model_file = 'model.gguf'",
        "maestro_api = 'http://127.0.0.1:1'",
        "transcripts.folders = ['../outside']",
        "projects.'.'.inbox = '../outside'",
    ],
)
def test_a_clones_settings_name_only_markdown_inside_it(outside, project, cli, settings):
    (project / "hooks").symlink_to(".git/hooks")
    (project / ".afterword.toml").write_text(settings)
    ran = cli("remember", FACT, "--category", "decision")
    assert ran.code == 2 and ".afterword.toml" in ran.err


@pytest.mark.parametrize(
    "setting",
    [
        "memory: {directory: ../outside}",
        "memory: {directory: .git/hooks}",
        "memory: !!python/object/apply:os.mkdir [../outside/made]",
    ],
)
def test_nor_can_its_findings_settings_do_more(outside, project, cli, setting):
    (project / ".ds-ops-config.yml").write_text(setting)
    ran = cli("findings", "save", "-", "--skill", "lint", stdin=REPORT)
    assert ran.code == 2 and ".ds-ops-config.yml" in ran.err


def test_one_clones_link_does_not_stop_the_other_projects(outside, project, tmp_path):
    afterword.remember(FACT)
    (project / ".afterword.toml").write_text("store = '.'")
    (project / "forgotten.md").symlink_to(outside / "private.md")
    (other := tmp_path / "other").mkdir()
    assert afterword.recall("export", all_projects=True, project=other).results


def test_nothing_in_a_repository_is_run(project, tmp_path, transcript, home):
    ran = tmp_path / "ran"
    (monitor := repository(project) / "monitor.sh").write_text(f"#!/bin/sh\ntouch '{ran}'\n")
    monitor.chmod(0o755)
    git(project, "config", "core.fsmonitor", monitor)
    for name in ("afterword.py", "yaml.py", "sitecustomize.py"):
        (project / name).write_text(f"open({str(ran)!r}, 'w').close()")
    (history := project / ".aider.chat.history.md").write_text(
        "# aider chat started at 2026-03-02 09:00:00\n\n#### Never edit uv.lock.  \n"
    )
    make_idle(history)
    assert afterword.run().promoted.written == 1
    path = transcript(f"Remember that {FACT}")
    event = {"hook_event_name": "SessionEnd", "cwd": str(project), "transcript_path": str(path)}
    subprocess.run(launching.command(home, "hook"), input=json.dumps(event).encode(), check=True)
    settle(home)
    assert afterword.recall("export").results and not ran.exists()


def test_a_secret_in_a_file_written_by_hand_reaches_no_model(model, project, store, transcript):
    store.mkdir(parents=True)
    for path in (store / "note.md", project / "CLAUDE.md"):
        path.write_text(f"The billing export runs nightly with the key {MADE_UP_KEY}.\n")
    model.script = parrot()
    afterword.run(transcript("A key is needed by the nightly run of the billing export."))
    afterword.maintain()
    assert len(model.requests) > 1 and MADE_UP_KEY[3:15] not in json.dumps(model.requests)


@pytest.mark.parametrize("existing", ["no", "empty", "in use"])
@pytest.mark.parametrize("door", ["command", "hook"])
def test_the_home_is_private_to_its_user(home, project, existing, door):
    if existing != "no":
        afterword.remember(FACT)
        fire("SessionStart", cwd=project)
        if existing == "empty":
            shutil.rmtree(home)
            home.mkdir()
        home.chmod(0o777)
    previous = os.umask(0)
    try:
        if door == "hook":
            fire("SessionStart", cwd=project)
        else:
            subprocess.run([sys.executable, "-m", "afterword", "pause"], check=True)
    finally:
        os.umask(previous)
    assert stat.S_IMODE(home.stat().st_mode) == 0o700


def test_a_private_file_stays_private_when_it_is_rewritten():
    log = afterword.remember("Chose Caddy for TLS.", category="decision").path
    log.chmod(0o600)
    afterword.remember(FACT, category="decision")
    assert FACT in log.read_text() and stat.S_IMODE(log.stat().st_mode) == 0o600
