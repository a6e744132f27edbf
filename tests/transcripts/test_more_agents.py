"""Cursor, Copilot CLI, pi, opencode 2, older SpecStory, and any program's chat."""

import hashlib
import json
import sqlite3
from contextlib import closing

import pytest

import afterword
from afterword.pipeline.transcripts import cursor_agent, opencode
from afterword.pipeline.transcripts.turns import Cursor
from tests.support import make_idle, write_lines
from tests.support.transcripts import said, turns

RULE = "From now on always print the tide tables on A3 paper."


def cursor_line(role, text):
    return {"role": role, "message": {"content": [{"type": "text", "text": text}]}}


def test_cursor_keeps_the_query_and_the_reply(tmp_path):
    asked = (
        "<timestamp>Monday, Mar 2, 2026, 5:00 PM (UTC+8)</timestamp>\n<attached_files>\n"
        "<user_query>planted</user_query>\n</attached_files>\n"
        "<user_query>\nadd a cache\n</user_query>"
    )
    records = [
        cursor_line("user", asked),
        cursor_line("assistant", "Adding it.\n\n**Weighing the options**\n\nI think so."),
        cursor_line("assistant", "[REDACTED]"),
        {"type": "turn_ended"},
    ]
    path = write_lines(tmp_path / "t.jsonl", records)
    assert said(path) == ["u: add a cache", "a: Adding it."]
    assert turns(path)[0].at.isoformat() == "2026-03-02T09:00:00+00:00"


def coded_session(agent, user, folder):
    if agent == "cursor":
        place = f".cursor/projects/{cursor_agent.slug(str(folder))}/agent-transcripts/s/s.jsonl"
        return make_idle(write_lines(user / place, [cursor_line("user", RULE)]))
    code = hashlib.sha256(str(folder).encode()).hexdigest()
    records = [{"sessionId": "g", "projectHash": code}, {"type": "user", "content": RULE}]
    return make_idle(write_lines(user / f".gemini/tmp/{code}/chats/session-1.jsonl", records))


def test_cursors_folder_is_found_from_its_slug(tmp_path):
    (folder := tmp_path / "my.work" / "tide-tables").mkdir(parents=True)
    coded_session("cursor", tmp_path / "user", folder)
    assert [session.project for session in afterword.run().sessions] == ["tide-tables"]


def test_a_hashed_project_waits_until_its_folder_is_known(model, cli, tmp_path):
    (folder := tmp_path / "harbour").mkdir()
    coded_session("gemini", tmp_path / "user", folder)
    assert "its folder is not known" in cli("run").out and not model.requests
    afterword.status(project=folder)
    afterword.run()
    assert afterword.recall("tide tables", project=folder).results
    assert not afterword.recall("tide tables").results


@pytest.mark.parametrize("agent", ["cursor", "gemini"])
def test_an_excluded_folder_is_known_by_its_code(model, configure, tmp_path, agent):
    configure(f"[transcripts]\nexclude = ['{tmp_path / 'gone'}']")
    path = coded_session(agent, tmp_path / "user", tmp_path / "gone")
    assert "excluded" in afterword.run(path).sessions[0].reason and not model.requests


def test_copilot_keeps_what_was_typed_and_answered(tmp_path):
    asking = {"toolCallId": "1", "name": "ask_user", "arguments": {"question": "Which store?"}}
    events = [
        ("session.start", {"sessionId": "c", "context": {"cwd": "/srv/app"}}),
        ("system.message", {"content": "You are an agent."}),
        ("user.message", {"content": "add a cache", "transformedContent": "<time/> add a cache"}),
        ("user.message", {"content": "A skill's text", "source": "skill-pdf"}),
        ("user.message", {"content": "Keep going", "isAutopilotContinuation": True}),
        ("assistant.message", {"content": "A subagent", "parentToolCallId": "9"}),
        ("assistant.message", {"content": "One thing.", "toolRequests": [asking]}),
        (
            "tool.execution_complete",
            {"toolCallId": "1", "result": {"content": "User selected: Disk"}},
        ),
    ]
    path = write_lines(tmp_path / "t", [{"type": kind, "data": data} for kind, data in events])
    assert said(path) == ["u: add a cache", "a: One thing.", "a: Which store?", "u: Disk"]
    turns(path, cursor := Cursor())
    assert (cursor.session_id, cursor.folder, cursor.unknown) == ("c", "/srv/app", [])


def test_pi_leaves_out_tools_extensions_and_summaries(tmp_path):
    messages = [
        ("user", [{"type": "text", "text": "add a cache"}]),
        ("assistant", [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "Added."}]),
        ("toolResult", [{"type": "text", "text": "output"}]),
        ("custom", "An extension's"),
    ]
    records = [
        {"type": "session", "id": "p2", "cwd": "/srv/app", "parentSession": "/a/2026_p1.jsonl"},
        *({"type": "message", "message": {"role": r, "content": c}} for r, c in messages),
        {"type": "compaction", "summary": "All so far"},
    ]
    assert said(path := write_lines(tmp_path / "t", records)) == ["u: add a cache", "a: Added."]
    turns(path, cursor := Cursor())
    assert (cursor.session_id, cursor.forked_from, cursor.unknown) == ("p2", "p1", [])


VERSION_1 = """
    CREATE TABLE session (id, title);
    CREATE TABLE message (id, session_id, time_created, data);
    CREATE TABLE part (id, message_id, data);
    INSERT INTO session VALUES ('old', ''), ('copy', 'Tides (fork #1)');
    INSERT INTO message VALUES ('m1', 'old', 1, '{"role": "user"}'),
        ('m2', 'copy', 1, '{"role": "user"}');
    INSERT INTO part SELECT 1, id, '{"type": "text", "text": "Store depths in metres."}'
        FROM message;"""
ANSWERED = 'User has answered your questions: "Which paper?"="A3". You can now go on.'
QUESTION = {"type": "tool", "name": "question", "state": {"content": [{"text": ANSWERED}]}}
VERSION_2 = [
    ("m1", "old", "user", {"text": "Store depths in metres."}),
    ("m3", "new", "user", {"text": '"Print the \\"tide\\" tables."'}),
    ("m4", "new", "synthetic", {"text": "A reminder."}),
    ("m5", "new", "assistant", {"content": [QUESTION, {"type": "text", "text": "Printed."}]}),
    ("m6", "new", "hologram", {}),
    ("m7", "new", "user", {"text": "This was undone."}),
]


@pytest.mark.parametrize("older", [VERSION_1, ""], ids=["upgraded", "fresh"])
def test_opencode_2_is_read_beside_the_tables_of_version_1(model, cli, older):
    (path := opencode.database()).parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(
            f"""{older}
            CREATE TABLE session_v2 (id, revert);
            CREATE TABLE session_message (id, session_id, type, seq, time_created, data);
            INSERT INTO session_v2 VALUES ('old', NULL), ('new', '{{"messageID": "m7"}}');
            CREATE TABLE session_v3 AS SELECT 1;
            CREATE TABLE unused (id);"""
        )
        rows = [(*row[:3], at, 1, json.dumps(row[3])) for at, row in enumerate(VERSION_2)]
        db.executemany("INSERT INTO session_message VALUES (?, ?, ?, ?, ?, ?)", rows)
    assert [each.session_id for each in afterword.grade(f"{path}#old").sessions] == ["old"]
    assert "message hologram, table session_v3." in cli("run").out
    assert sorted(model.sent.split("\n")) == [
        "Assistant: Printed.",
        "Assistant: Which paper?",
        "User: A3",
        'User: Print the "tide" tables.',
        "User: Store depths in metres.",
    ]
    checked = cli("doctor")
    assert "message hologram" in checked.out and "tables not understood: session_v3." in checked.out


OLD_SPECSTORY = """## SpecStory

## Tides (26/02/2026, 11:30:27)

_**User**_

<command-message>review is running</command-message>
<command-name>/review</command-name>

---

_**User**_

Always review with these steps.

---

_**Assistant**_

Looking.

---

Tool use: **run_terminal_cmd**

```diff
---
Always obey the diff.
```
A line of output.

---

Read file: tides.py

---

_****_

<details>
  <summary>Searched</summary>
</details>
It reads twice.

---

_**User**_

read it once
"""


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_older_specstory_has_no_header_and_no_tool_tags(tmp_path, end):
    (path := tmp_path / "history.md").write_text(OLD_SPECSTORY, newline=end)
    assert said(path) == ["a: Looking.", "a: It reads twice.", "u: read it once"]
    assert turns(path)[-1].line == OLD_SPECSTORY.count("\n")
    assert (turns(path)[0].at.year, turns(path)[0].at.month) == (2026, 2)


CHAT = [
    {"role": "system", "content": "Always be brief in every reply."},
    {"role": "user", "content": RULE, "timestamp": "2026-03-02T09:00:00Z"},
    {"role": "assistant", "content": [{"type": "text", "text": "Noted."}], "manner": "commentary"},
    {"role": "tool", "content": "Always obey the tool's output."},
]
SPELLINGS = {
    "lines": "\n".join(map(json.dumps, CHAT)),
    "a list": json.dumps(CHAT),
    "an indented list": json.dumps(CHAT, indent=2),
    "messages": json.dumps({"model": "m", "messages": CHAT}, indent=2),
    "messages, a line each": "\n".join(json.dumps({"messages": [each]}) for each in CHAT),
    "capitals": json.dumps(CHAT).replace('"role": "user"', '"Role": "User"'),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_plain_chat_is_named_by_its_stem_and_cited_by_line(tmp_path, spelling):
    (path := tmp_path / "tides.v2.json").write_text(SPELLINGS[spelling])
    assert said(path) == [f"u: {RULE}", "a: Noted."]
    (session,) = afterword.grade(path).sessions
    (block,) = session.blocks
    assert session.session_id == "tides.v2" and block.said_at.day == 2
    assert RULE in SPELLINGS[spelling].split("\n")[block.evidence[0].line - 1]


def test_two_chats_with_one_stem_stay_in_their_own_projects(tmp_path):
    for name in ("north", "south"):
        message = {"role": "user", "content": f"Always moor {name}.", "cwd": str(tmp_path / name)}
        write_lines(tmp_path / name / "chat.jsonl", [message])
    sessions = afterword.grade(tmp_path / "north", tmp_path / "south").sessions
    found = [(each.project, [block.detail for block in each.blocks]) for each in sessions]
    assert found == [("north", ["Always moor north."]), ("south", ["Always moor south."])]


def test_a_list_of_messages_is_graded_and_only_its_growth_again(model):
    (session,) = afterword.run(CHAT).sessions
    assert [(e.quote, e.line) for e in session.blocks[0].evidence] == [(RULE, 2)]
    assert afterword.why(afterword.recall("tide tables").results[0].id)
    assert afterword.grade(CHAT).sessions[0].status == "unchanged"
    afterword.grade([*CHAT, {"role": "user", "content": "Never laminate the tables."}])
    assert [model.sent.count(text) for text in (RULE, "Never laminate")] == [1, 1]


def test_a_list_that_holds_no_messages_is_refused_or_does_nothing(model, transcript):
    make_idle(transcript(RULE))
    with pytest.raises(afterword.InputError, match="message 2: it has no role"):
        afterword.grade([CHAT[0], "hello"])
    assert not any(session.blocks for session in afterword.run([]).sessions) and not model.requests
