"""Installing into the agents' settings, and taking it out again."""

import json
import shlex
import subprocess
import sys
import tomllib
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import afterword
from afterword.commands.installing import install, uninstall
from afterword.installers.commands import Launch, recognise_line
from afterword.installers.json_text import JsonText
from afterword.installers.plan import Draft
from tests.support import MADE_UP_KEY, ROOT, files_holding, make_idle

HOOK_FILES = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
}
SKILLS = sorted(page.parent.name for page in ROOT.glob("afterword/plugin/skills/*/SKILL.md"))
THEIR_HOOKS = """{
\t"model": "opus",   "autoMemoryEnabled": true,
\t"hooks": {
\t\t"SessionStart": [{"matcher": "startup", "hooks": [{"type": "command", "command": "say olá"}]}],
\t\t"SessionEnd": [],
\t\t"Notification": [
\t\t\t{"hooks": [{"type": "command", "command": "afterword hook && say done"}]}
\t\t]
\t}
}"""
THEIR_FILES = {
    ".claude/settings.json": THEIR_HOOKS,
    ".claude.json": f'{{\n  "mcpServers": {{}},\n  "primaryApiKey": "{MADE_UP_KEY}"\n}}\n',
    ".codex/hooks.json": THEIR_HOOKS + "\n",
    ".codex/config.toml": '# Mine.\nmodel = "o3"\n\n[mcp_servers.docs]\ncommand = "docs" # Why.\n'
    "\n[tui]\nmouse = true",
    ".gemini/settings.json": '// Mine.\n{\n    "url": "http://x/*y*/", /* a */\n'
    '    "hooks": {\n        // None yet.\n    },\n    "theme": "dark" // Easier.\n}\n',
}
each_agent = pytest.mark.parametrize("agent", HOOK_FILES)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


@pytest.fixture
def user():
    Path.home().mkdir(exist_ok=True)
    return Path.home()


def write(folder, files, encoding="utf-8", newline="\n"):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding=encoding, newline=newline)


def everything(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def read(path):
    draft = Draft(str(path), path.read_bytes, None, {})
    return JsonText(draft, allows_comments=True).get((), dict)


def our_hooks(path):
    return [
        (event, handler)
        for event, groups in read(path)["hooks"].items()
        for group in groups
        for handler in group["hooks"]
        if " -m afterword " in handler["command"]
    ]


@each_agent
@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_installing_twice_keeps_all_else_and_uninstalling_restores_it(
    user, agent, encoding, newline
):
    write(user, THEIR_FILES, encoding, newline)
    original, theirs = everything(user), read(path := user / HOOK_FILES[agent])
    assert install(agent).changes
    installed = everything(user)
    assert install(agent).changes == [] and everything(user) == installed

    events = [event for event, _ in our_hooks(path)]
    assert len(events) == len(set(events)) == 4
    now = read(path)
    assert now.keys() - theirs.keys() <= {"mcpServers"}
    assert all(now[key] == theirs[key] for key in theirs.keys() - {"hooks"})
    for event, groups in theirs["hooks"].items():
        assert now["hooks"][event][: len(groups)] == groups
    text = path.read_bytes().decode(encoding)
    assert text.count("\n") == text.count(newline)

    uninstall(agent)
    assert everything(user) == original
    assert uninstall(agent).changes == []


@each_agent
@pytest.mark.parametrize("found", [None, "", "\n", "{}", "{ }\n", '{"hooks":{\n}}'])
def test_absent_and_empty_settings_come_back_as_they_were(user, agent, found):
    write(user, {} if found is None else {HOOK_FILES[agent]: found})
    original = everything(user)
    install(agent)
    assert len(our_hooks(user / HOOK_FILES[agent])) == 4
    uninstall(agent)
    assert everything(user) == original


@pytest.mark.parametrize(
    ("agent", "timeouts", "prompt"),
    [
        (
            "claude",
            {"SessionStart": 20, "Stop": 10, "PreCompact": 30, "SessionEnd": 5},
            "UserPromptSubmit",
        ),
        (
            "codex",
            {"SessionStart": 20, "Stop": 10, "PreCompact": 30, "SessionEnd": 3},
            "UserPromptSubmit",
        ),
        (
            "gemini",
            {"SessionStart": 20000, "AfterAgent": 10000, "PreCompress": 30000, "SessionEnd": 5000},
            "BeforeAgent",
        ),
    ],
)
def test_each_agent_gets_its_own_events_and_the_prompt_only_on_request(
    cli, user, agent, timeouts, prompt
):
    def after(*flags):
        assert cli("install", agent, *flags).code == 0
        return {event: hook["timeout"] for event, hook in our_hooks(user / HOOK_FILES[agent])}

    assert after() == timeouts
    assert after("--recall-on-prompt").keys() == after().keys() == {*timeouts, prompt}
    assert after("--no-recall-on-prompt") == timeouts


def test_the_mcp_server_goes_where_each_agent_looks(user, home, tmp_path, monkeypatch):
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name))
    for agent in HOOK_FILES:
        install(agent)
    for servers in (
        read(tmp_path / "CLAUDE_CONFIG_DIR/.claude.json")["mcpServers"],
        tomllib.loads((tmp_path / "CODEX_HOME/config.toml").read_text())["mcp_servers"],
        read(tmp_path / "GEMINI_CLI_HOME/.gemini/settings.json")["mcpServers"],
    ):
        entry = servers["afterword"]
        assert entry["command"] == sys.executable
        assert entry["args"][-3:] == ["--home", str(home), "mcp"]
        assert entry["env"]["CODEX_HOME"] == str(tmp_path / "CODEX_HOME")
    assert [path.name for path in user.iterdir()] == [".agents"]


@each_agent
def test_an_older_entry_is_replaced_and_a_removed_one_blocks_nothing(user, agent, monkeypatch):
    write(user, THEIR_FILES)
    original = everything(user)
    with monkeypatch.context() as patch:
        patch.setattr(afterword.launching, "INTERPRETER", ("/gone/python", "-P", "-m"))
        command = install(agent).command
    assert subprocess.run(["/bin/sh", "-c", command], env={}, capture_output=True).returncode == 0
    diff = [line for change in install(agent).changes for line in change.diff]
    assert sum(line[0] == "-" and "/gone/python" in line for line in diff) == 5
    assert len(our_hooks(user / HOOK_FILES[agent])) == 4 and not files_holding(user, "/gone/")
    uninstall(agent)
    assert everything(user) == original


def test_hand_written_entries_become_one_and_their_neighbours_stay(user):
    theirs = {"type": "command", "command": "say done"}
    groups = [
        {"hooks": [{"type": "command", "command": "afterword hook", "statusMessage": "…"}, theirs]},
        {"hooks": [{"type": "command", "command": "/opt/bin/afterword hook claude"}]},
    ]
    write(user, {".claude/settings.json": json.dumps({"hooks": {"Stop": groups}})})
    command = install("claude").command
    ((ours, kept),) = (g["hooks"] for g in read(user / ".claude/settings.json")["hooks"]["Stop"])
    assert (ours["command"], ours["statusMessage"], kept) == (command, "…", theirs)
    uninstall("claude")
    assert read(user / ".claude/settings.json") == {"hooks": {"Stop": [{"hooks": [theirs]}]}}


def test_what_was_added_since_survives_a_reinstall_and_an_uninstall(user, home, monkeypatch):
    install("codex")
    path, later = user / ".codex/config.toml", '\n# Trust.\n[projects."/x"]\ntrusted = true\n'
    mine = path.read_text().replace("command =", "enabled = false # For now.\ncommand =")
    path.write_text(f'{mine}MY_KEY = "{MADE_UP_KEY}"\n{later}')
    monkeypatch.setenv("AFTERWORD_DAILY_CALLS", "7")
    assert MADE_UP_KEY not in repr(install("codex"))
    assert "enabled = false # For now." in path.read_text()
    variables = tomllib.loads(path.read_text())["mcp_servers"]["afterword"]["env"]
    assert (variables["MY_KEY"], variables["AFTERWORD_DAILY_CALLS"]) == (MADE_UP_KEY, "7")
    (home / "installed.json").unlink()
    uninstall("codex")
    assert path.read_text() == later and not (user / ".codex/hooks.json").exists()


@pytest.mark.parametrize(
    ("agent", "name", "text", "cause"),
    [
        ("claude", ".claude.json", '{"a": 1,}', "line 1"),
        ("claude", ".claude.json", '{"mcpServers": {"afterword": {"url": "x"}}}', "Rename"),
        ("claude", ".claude/settings.json", "{} // no comments here", "not valid JSON"),
        ("claude", ".claude/settings.json", '{"hooks": {"SessionEnd": {}}}', "not a list"),
        ("codex", ".codex/config.toml", "model = ", "not valid TOML"),
        ("codex", ".codex/config.toml", "mcp_servers = 3", "not a table"),
        ("codex", ".codex/config.toml", 'mcp_servers = { a = { command = "a" } }', "inline"),
        ("gemini", ".gemini/settings.json", "[]", "not a JSON object"),
        ("gemini", ".gemini/settings.json", '{"mcpServers": null}', "not an object"),
    ],
)
def test_unusable_settings_are_named_and_nothing_is_installed(cli, user, agent, name, text, cause):
    write(user, {name: text})
    original = everything(user)
    ran = cli("install", agent)
    assert ran.code == 2 and str(user / name) in ran.err and cause in ran.err
    assert everything(user) == original


def test_a_write_that_fails_takes_back_the_earlier_ones(cli, user):
    write(user, {**THEIR_FILES, ".claude/skills": "a file where a folder should be"})
    original = everything(user)
    assert cli("install", "claude").code == 1
    assert everything(user) == original


def test_modes_and_links_are_kept_and_private_data_goes_nowhere(cli, user, home, tmp_path):
    write(tmp_path, {"dotfiles/claude.json": f'{{"email":"a@example.com","k":"{MADE_UP_KEY}"}}'})
    (real := tmp_path / "dotfiles/claude.json").chmod(0o640)
    (user / ".claude.json").symlink_to(real)
    ran = cli("install", "claude")
    assert "+ mcpServers.afterword" in ran.out and "afterword" in read(real)["mcpServers"]
    assert (user / ".claude.json").is_symlink() and real.stat().st_mode & 0o777 == 0o640
    for private in ("a@example.com", MADE_UP_KEY):
        assert private not in ran.out + ran.err and not files_holding(home, private)


def test_a_dry_run_shows_the_same_changes_and_makes_none(user, home, project):
    foreseen = install("gemini", dry_run=True, exclude=[project]).changes
    assert not everything(user) and not home.exists()
    assert install("gemini", exclude=[project]).changes == foreseen
    installed = everything(user)
    assert uninstall("gemini", dry_run=True).changes and everything(user) == installed


def test_shared_skills_stay_until_the_last_agent_goes(user):
    install("codex")
    install("gemini")
    uninstall("codex")
    assert SKILLS and sorted(path.name for path in (user / ".agents/skills").iterdir()) == SKILLS
    uninstall("gemini")
    assert not everything(user)


def test_only_untouched_copies_of_skills_are_replaced_or_removed(user):
    folder = user / ".claude/skills"
    write(folder, {f"{SKILLS[0]}/SKILL.md": "Mine."})
    install("claude")
    edited = folder / SKILLS[1] / "SKILL.md"
    edited.write_text(edited.read_text().replace("description:", "description: Mine."))
    (folder / SKILLS[2]).rename(folder / "from-an-older-version")
    assert sum("is yours" in note for note in install("claude").notes) == 2
    assert not (folder / "from-an-older-version/SKILL.md").exists()
    uninstall("claude")
    assert sorted(page.parent.name for page in folder.glob("*/SKILL.md")) == SKILLS[:2]


def test_settings_from_variables_are_carried_but_never_a_key(cli, user, home, monkeypatch):
    monkeypatch.setenv("AFTERWORD_MODEL", "openai/gpt-4o-mini")
    monkeypatch.setenv("OPENAI_BASE_URL", "https://gateway.example.com/v1")
    monkeypatch.setenv("OPENAI_API_KEY", MADE_UP_KEY)
    ran = cli("install", "claude", "--json")
    carried = recognise_line("hook", ran.json["command"]).variables
    assert carried.keys() >= {"AFTERWORD_MODEL", "AFTERWORD_MODELS", "HOME"}
    assert "OPENAI_BASE_URL" not in carried
    assert any("set OPENAI_API_KEY" in note for note in ran.json["notes"])
    monkeypatch.setenv("AFTERWORD_API_BASE", f"https://me:{MADE_UP_KEY}@gateway.example.com")
    refused = cli("install", "claude")
    assert refused.code == 2 and "AFTERWORD_API_BASE" in refused.err
    assert MADE_UP_KEY not in ran.out + refused.err and not files_holding(home.parent, MADE_UP_KEY)


def test_codex_and_gemini_are_told_the_names_of_the_keys_and_never_a_value(user, monkeypatch):
    def entries():
        install("codex"), install("gemini")
        codex = tomllib.loads((user / ".codex/config.toml").read_text())["mcp_servers"]
        return codex["afterword"], read(user / ".gemini/settings.json")["mcpServers"]["afterword"]

    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", MADE_UP_KEY)
    monkeypatch.setenv("AWS_PROFILE", "work")
    codex, gemini = entries()
    assert {"ANTHROPIC_API_KEY", "HTTPS_PROXY", "AFTERWORD_MODEL"} <= set(codex["env_vars"])
    assert not any("$" in value for value in gemini["env"].values())
    assert "AWS_SECRET_ACCESS_KEY" not in [*codex["env_vars"], *gemini["env"]]
    path = user / ".codex/config.toml"
    path.write_text(path.read_text().replace("env_vars = [", 'env_vars = ["MINE", '))
    monkeypatch.setenv("AFTERWORD_MODEL", "bedrock/amazon.nova-micro-v1:0")
    codex, gemini = entries()
    assert {"MINE", "AWS_SECRET_ACCESS_KEY", "AWS_PROFILE"} <= set(codex["env_vars"])
    asked = gemini["env"]["AWS_SECRET_ACCESS_KEY"]
    assert asked == "${AWS_SECRET_ACCESS_KEY:-}" and "AWS_PROFILE" not in gemini["env"]
    assert not files_holding(user, MADE_UP_KEY)
    path = user / ".gemini/settings.json"
    path.write_text(path.read_text().replace(asked, MADE_UP_KEY))  # As `gemini mcp add` does.
    assert MADE_UP_KEY not in repr(install("gemini")) and not files_holding(user, MADE_UP_KEY)


@each_agent
def test_only_geminis_hooks_have_a_name_and_the_persons_stays(user, agent):
    install(agent)
    path = user / HOOK_FILES[agent]
    path.write_text(path.read_text().replace('"name": "afterword"', '"name": "mine"', 1))
    install(agent)
    names = {hook.get("name") for _, hook in our_hooks(path)}
    assert names == ({"afterword", "mine"} if agent == "gemini" else {None})


def test_install_says_what_lies_ahead_and_can_narrow_it(
    cli, transcript, configure, home, project, tmp_path, monkeypatch
):
    configure("# Mine.\n[limits]\ndaily_calls = 42\n")
    make_idle(transcript("Hello.", "Hi.", session="old"), hours=24 * 40)
    transcript("Hello.", "Hi.", session="new")
    monkeypatch.setenv("AFTERWORD_MODEL", "local")
    monkeypatch.setenv("AFTERWORD_MODELS", str(tmp_path / "no models"))
    said = cli("install", "codex").out
    for part in ("local", "nothing leaves", "42 calls", "2 sessions", "afterword setup", "/hooks"):
        assert part in said
    ahead = cli("install", "codex", "--skip-history", "--exclude", ".", "--json").json["outlook"]
    assert (ahead["waiting"], ahead["exclude"]) == (1, [str(project)])
    assert install("codex", since="2020/1/31", exclude=[project]).outlook.waiting == 2
    text = (home / "config.toml").read_text()
    assert text.startswith("# Mine.\n")
    assert tomllib.loads(text)["transcripts"] == {
        "since": date(2020, 1, 31),
        "exclude": [str(project)],
    }


def test_graded_sessions_no_longer_count_as_waiting(transcript):
    make_idle(transcript("Hello.", "Hi.", session="done"))
    transcript("Hello again.", "Hi.", session="queued")
    afterword.run()
    assert install("claude", dry_run=True).outlook.waiting == 1


@pytest.mark.parametrize(
    "arguments",
    [
        "cursor",
        "claude --since soon",
        "claude --since 2026-01-01 --skip-history",
        "claude --exclude no-such-folder",
        "claude --scheduler systemd",
        "cron --recall-on-prompt",
        "cron --scheduler at --dry-run",
    ],
)
def test_bad_arguments_change_nothing(cli, user, arguments):
    ran = cli("install", *arguments.split())
    assert ran.code == 2 and ran.err and not everything(user)


@seeded
@given(st.lists(st.text("aé %$\\'\"#;*~{}`!="), min_size=1, max_size=3))
def test_the_shell_reads_each_word_as_it_was(words):
    line = Launch({"V": words[0]}, ["printf", r"%s\n", *words]).line
    assert shlex.split(line) == [f"V={words[0]}", "printf", r"%s\n", *words]
    printed = subprocess.run(["/bin/sh", "-c", line], capture_output=True, env={}).stdout
    assert printed.decode().splitlines() == words


GAPS = st.sampled_from(["", " ", "\n", "\n\t", " // a, } \n", "/* ] */"])


@seeded
@given(
    st.dictionaries(
        st.sampled_from(["a", "b"]),
        st.sampled_from([{}, {"list": []}, {"list": [1, "/* x */"]}, {"c": "//"}]),
    ),
    st.data(),
)
def test_removing_a_value_undoes_putting_it_whatever_the_layout(value, data):
    pieces = json.dumps(value, indent=0).split("\n")
    text = "".join(data.draw(GAPS) + piece for piece in pieces) + data.draw(GAPS)
    draft = Draft("settings", text.encode, None, {})
    document = JsonText(draft, allows_comments=True)
    theirs = document.get(("a", "list"), list)
    document.put(("a", "list", len(theirs)), {"ours": [1]})
    assert document.get(("a", "list"), list) == [*theirs, {"ours": [1]}]
    document.remove(("a", "list", len(theirs)))
    assert draft.text == text


def test_settings_that_would_silence_the_hooks_are_pointed_out(user):
    theirs = {"disableAllHooks": True, "enabledPlugins": {"afterword@afterword": True}}
    write(user, {".claude/settings.json": json.dumps(theirs)})
    notes = " ".join(install("claude").notes)
    assert "`disableAllHooks`" in notes
    assert read(user / ".claude/settings.json").items() >= theirs.items()


def test_opencode_gets_a_plugin_that_doctor_misses_and_uninstall_removes(user):
    folder = user / ".config" / "opencode"
    afterword.install("opencode")
    installed = json.loads((folder / "afterword.json").read_text())
    assert "hook opencode" in installed["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    assert installed["mcpServers"]["afterword"]["args"][-1] == "mcp"
    (plugin := folder / "plugins" / "afterword.js").unlink()
    assert any("afterword.js is missing" in check.detail for check in afterword.doctor().checks)
    afterword.install("opencode")
    assert "../afterword.json" in plugin.read_text()
    afterword.uninstall("opencode")
    assert not folder.exists()


@pytest.fixture
def unchosen(user, tmp_path, monkeypatch):
    """No model is set, and Claude Code's program is there."""
    monkeypatch.delenv("AFTERWORD_MODEL")
    write(tmp_path, {"bin/claude": "#!/bin/sh\nexit 1\n"})
    (tmp_path / "bin/claude").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")


def test_an_interactive_install_offers_the_agents_model_once(unchosen, cli, home):
    ran = cli("install", "claude", "--skip-history", stdin="y\n", terminal=True)
    assert all(told in ran.err for told in ("haiku", "Anthropic", "subscription", "were useful"))
    chosen = tomllib.loads((home / "config.toml").read_text())
    assert chosen["model"] == "claude-cli" and chosen["transcripts"]["since"]
    assert "Use it?" not in cli("install", "claude", stdin="y\n", terminal=True).err


@pytest.mark.parametrize(
    ("flags", "answer", "terminal"),
    [
        ((), "\n", True),
        ((), "y\n", False),
        (["--no-input"], "y\n", True),
        (["--dry-run"], "y\n", True),
    ],
)
def test_the_agents_model_is_never_chosen_without_a_yes(
    unchosen, cli, home, flags, answer, terminal
):
    ran = cli("install", "claude", *flags, "--json", stdin=answer, terminal=terminal)
    assert ran.json["outlook"]["model"] == "local" and not (home / "config.toml").exists()
