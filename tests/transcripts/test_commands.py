"""The shell commands, the branch and the opening that each reader gives."""

import json

import pytest

from afterword.pipeline.transcripts import discovery
from afterword.pipeline.transcripts.reading import read
from afterword.pipeline.transcripts.turns import Cursor, Ran
from tests.support import record, write_lines
from tests.support.transcripts import REJECTED, codex_header, codex_item, codex_message, tool_result

ASKED = "Why is the tide chart empty?"
TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hL3nR6"


def events(path, cursor=None, **options):
    (found,) = discovery.named(path)
    return list(read(found, cursor or Cursor(), **options))


def run_in(path, **options):
    found = events(path, commands=True, **options)
    return [f"{each.role[0]}: {each.text}" for each in found if isinstance(each, Ran)]


def bash(command, **more):
    call = {"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": command}}
    return record("assistant", [call], **more)


def codex_call(name, call="c", **given):
    return codex_item("function_call", name=name, call_id=call, arguments=json.dumps(given))


def gemini_call(command, status):
    return {"name": "run_shell_command", "args": {"command": command}, "status": status}


def opencode_call(command, **state):
    part = {"type": "tool", "tool": "bash", "state": {"input": {"command": command}, **state}}
    return {"info": {"role": "assistant"}, "parts": [part]}


def copilot_call(name, command):
    call = {"toolCallId": name, "name": "bash", "arguments": {"command": command}}
    return {"type": "assistant.message", "data": {"toolRequests": [call]}}


def specstory_call(command, output):
    return (
        '<tool-use data-tool-type="shell" data-tool-name="Bash"><details>\n'
        f"<summary>Tool use: **Bash**</summary>\nTry `it`\n\n{command}\n\n```text\n{output}\n```\n"
        "</details></tool-use>\n\n"
    )


NOTICE = {"type": "text", "synthetic": True, "text": "The following tool was executed by the user"}
BOTH = ["a: make tides", "u: git status"]
SESSIONS = {
    "Claude Code": [
        record("user", ASKED, gitBranch="main"),
        bash("make tides"),
        tool_result("Exit code 2\nno rule", is_error=True),
        bash("rm -rf charts"),
        tool_result(REJECTED + "not that", is_error=True),
        bash("cd /srv && afterword recall tides"),
        record("user", "<bash-input>git status</bash-input>", gitBranch="tides"),
    ],
    "Codex": [
        codex_header(git={"branch": "tides"}),
        codex_message("user", ASKED),
        codex_call("shell", command=["bash", "-lc", "make tides"]),
        codex_call("shell", command=["apply_patch", "*** Begin Patch"]),
        codex_call("exec_command", "no", cmd="rm -rf charts"),
        codex_item("function_call_output", call_id="no", output="exec command rejected by user"),
        codex_message("user", "<user_shell_command>\n<command>\ngit status\n</command>\n<result>"),
    ],
    "Gemini CLI": [
        {"sessionId": "g", "projectHash": "h"},
        {"id": "1", "type": "user", "content": ASKED},
        {
            "type": "gemini",
            "content": "",
            "toolCalls": [gemini_call("make tides", "error"), gemini_call("rm x", "cancelled")],
        },
        {"type": "user", "content": "I ran the following shell command:\n```sh\ngit status\n```"},
    ],
    "opencode": [
        {
            "info": {"id": "ses_1"},
            "messages": [
                opencode_call("make tides", status="completed"),
                opencode_call("rm x", status="error", error="The user rejected permission"),
                {"info": {"role": "user"}, "parts": [NOTICE]},
                opencode_call("git status", status="completed"),
                {"type": "shell", "command": "git log"},
            ],
        }
    ],
    "Cursor": [{"role": "assistant", "message": bash("make tides")["message"]}],
    "Copilot CLI": [
        {"type": "session.start", "data": {"sessionId": "p", "context": {"branch": "tides"}}},
        copilot_call("yes", "make tides"),
        copilot_call("no", "rm x"),
        {
            "type": "tool.execution_complete",
            "data": {"toolCallId": "no", "error": {"code": "rejected"}},
        },
        {
            "type": "tool.user_requested",
            "data": {"toolName": "local_shell", "arguments": {"command": "git status"}},
        },
    ],
    "pi": [
        {"type": "session", "id": "p", "cwd": "/srv"},
        *(
            {"type": "message", "message": message}
            for message in (
                {
                    "role": "assistant",
                    "content": [{"name": "bash", "arguments": {"command": "make tides"}}],
                },
                {"role": "bashExecution", "command": "git status"},
                {"role": "bashExecution", "command": "cat diary", "excludeFromContext": True},
            )
        ),
    ],
    "Aider": f"# aider chat started at 2026-03-02 09:00:00\n\n#### {ASKED}  \n\nTry this.\n\n"
    "> Run shell command? [Yes]: y  \n> Running make tides  \n\n#### /git status  \n",
    "SpecStory": "<!-- Generated by SpecStory -->\n\n_**Agent**_\n\n"
    + specstory_call("```bash \nmake tides\n```", "`done`")
    + specstory_call("`rm x`", REJECTED)
    + "_**User**_\n\n<bash-input>git status</bash-input>\n",
}
EXPECTED = {"opencode": [*BOTH, "u: git log"], "Cursor": BOTH[:1]}


@pytest.mark.parametrize("agent", SESSIONS)
def test_each_format_gives_what_was_run_and_only_when_asked(tmp_path, agent):
    path, session = tmp_path / "t", SESSIONS[agent]
    path.write_text(session) if isinstance(session, str) else write_lines(path, session)
    assert run_in(path) == EXPECTED.get(agent, BOTH)
    with_commands = events(path, cursor := Cursor(), commands=True)
    assert events(path) == [each for each in with_commands if not isinstance(each, Ran)]
    has_branch = agent in ("Claude Code", "Codex", "Copilot CLI")
    assert (cursor.agent, cursor.branch) == (agent, "tides" * has_branch)


def test_codex_has_several_ways_to_call_the_shell(tmp_path):
    script = 'await tools.exec_command({cmd: "echo \\"a\\""}); tools.exec_command({cmd: "b" + c})'
    session = [
        codex_header(),
        codex_item("custom_tool_call", name="exec", input=script),
        codex_item("local_shell_call", action={"command": ["grep", "low tide"]}),
        codex_call("shell_command", command="git add AGENTS.md"),
    ]
    expected = ['a: echo "a"', "a: grep 'low tide'", "a: git add AGENTS.md"]
    assert run_in(write_lines(tmp_path / "t", session)) == expected


PRIVATE = {
    "off the record": [record("user", "Off the record: find my payslip."), bash("ls papers")],
    "taken back": [
        record("user", "Find my payslip."),
        *[bash("ls papers")] * 600,
        record("assistant", "Found."),
        record("user", "Oops, that was off the record."),
    ],
    "an echo": [record("user", "Branch for <private>Osprey</private>."), bash("git br osprey-1")],
}


@pytest.mark.parametrize("name", PRIVATE)
def test_a_command_is_as_private_as_a_reply(tmp_path, name):
    rest = [record("assistant", "Done."), record("user", ASKED), bash("make tides")]
    path = write_lines(tmp_path / "t", PRIVATE[name] + rest)
    assert run_in(path) == ["a: make tides"]


def test_a_rewind_takes_commands_back_and_leaves_the_opening(tmp_path):
    first = record("user", "Off the record: hello.", uuid="u1", parentUuid=None)
    events(write_lines(tmp_path / "t", [first]), before := Cursor())
    later = [
        record("assistant", "Hello.", uuid="a0", parentUuid="u1"),
        record("user", "Clean up.", uuid="u2", parentUuid="a0"),
        bash("make clean", uuid="a1", parentUuid="u2"),
        record("user", ASKED, uuid="u3", parentUuid=None),
        bash("make tides", uuid="a2", parentUuid="u3"),
    ]
    assert run_in(path := write_lines(tmp_path / "moved", [first, *later])) == ["a: make tides"]
    events(path, after := Cursor())
    events(write_lines(tmp_path / "other", later), other := Cursor())
    assert len(before.opening) == 8 and before.opening == after.opening != other.opening


def test_a_long_command_is_cut_and_leaves_no_part_of_a_credential(tmp_path):
    key = "-----BEGIN RSA PRIVATE KEY-----\n" + f"{TOKEN[4:] * 2}\n" * 40
    long = [
        f"cat > key <<'EOF'\n{key}-----END RSA PRIVATE KEY-----\nEOF\nmake tides",
        *(f"echo {'ab ' * length}{TOKEN} done" for length in (1, 322, 330, 495)),
    ]
    found = run_in(write_lines(tmp_path / "t", [record("user", ASKED), *map(bash, long)]))
    assert len(found) == 5 and found[0].endswith("…\nEOF\nmake tides")
    assert all(len(each) < 1020 and TOKEN[4:10] not in each for each in found)
