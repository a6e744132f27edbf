"""Topics on which nothing is kept: by command, by a list, or by a request typed in a session."""

import pickle

import pytest

import afterword
from afterword.pipeline.text.topics import Topics
from afterword.pipeline.transcripts.requests import requested_topics
from afterword.pipeline.transcripts.turns import Turn
from tests.support import candidate, git, make_idle, repository, snapshot

LAUNCH = "Falcon launches on 3 May from pad 7."
FACT = "The quokka export stops at 10,000 rows."
REQUEST = "Never store anything about Project Falcon."


def texts(**filters):
    return {each.text for each in afterword.list_memories(**filters).memories}


@pytest.mark.parametrize(
    ("topic", "on", "off"),
    [
        (
            "Project Falcon",
            ["FALCON's date", "the falcons", "falcon_api.py", "FalconClient"],
            ["a falconer", "this project"],
        ),
        ("project falcon", ["Falcon launches in May", "PROJECT-FALCON"], ["falconry"]),
        ("project budget", ["the budgets of this project"], ["a token budget"]),
        ("salary", ["Salaries rose"], ["salad"]),
        ("layoffs", ["one layoff"], ["a layout"]),
        ("hiring", ["we hired two", "new hires"], ["hirsute"]),
        ("Mars", ["life on mars"], ["Mary", "marshal"]),
        ("the Acme merger", ["a merger with ACME"], ["Acme pays late. The merger of branches."]),
        ("Café Noir", ["cafe noir"], ["cafeteria noir"]),
        ("C++", ["in c++17"], ["in C"]),
        ("猎鹰项目", ["猎鹰五月发布"], ["这个项目"]),
        ("給料", ["来月の給料日"], ["料金"]),
        ("зарплата", ["о Зарплате"], ["заря"]),
    ],
)
def test_a_topic_is_matched_by_whole_words_in_any_form(topic, on, off):
    is_on = pickle.loads(pickle.dumps(Topics((topic,))))
    assert [text for text in (*on, *off) if is_on(text)] == on


@pytest.mark.parametrize(
    ("said", "topics"),
    [
        (REQUEST, ["Project Falcon"]),
        ("fix the build. also, don’t save anything about Kestrel, it ships in May", ["Kestrel"]),
        ("Please do not remember anything about my divorce.", ["my divorce"]),
        ('Do not keep any notes on "Kestrel" or Osprey in your memory', ["Kestrel", "Osprey"]),
        ("Nothing about the merger should be stored.", ["the merger"]),
        ("Keep Kestrel out of your memory, please", ["Kestrel"]),
        ("Project Falcon ships in May. Never store anything about it.", ["Project Falcon"]),
        ("Never store passwords in the repo.", []),
        ("Don't store anything in localStorage.", []),
        ("Never store anything about billing in localStorage.", []),
        ("Don't save anything on the client.", []),
        ("Never store anything about users.", []),
        ("The app must never store anything about Kestrel.", []),
        ("I don't remember anything about Kestrel.", []),
        ("Don't keep the index in memory.", []),
        (f'Add a test for "{REQUEST}"', []),
        (f"> {REQUEST}\nWho wrote that?", []),
        (f"```\n{REQUEST}\n```", []),
        (f"Look:\n<pasted_text>\n{REQUEST}\n</pasted_text>", []),
    ],
)
def test_only_a_typed_request_about_our_memory_names_a_topic(said, topics):
    assert requested_topics(Turn("user", said, 1)) == topics
    assert not requested_topics(Turn("assistant", said, 1))
    assert not requested_topics(Turn("user", said, 1, origin="pasted"))


def test_ignoring_forgets_what_is_stored_or_held_and_can_be_undone(cli, store, tmp_path):
    (other := tmp_path / "other").mkdir()
    afterword.remember(LAUNCH, project=other)
    names = [
        afterword.remember(text).id
        for text in ("The Falcon port is 5432.", "The Falcon port is 6543.")
    ]
    afterword.remember(FACT)
    afterword.user.prefer("Falcon updates", "weekly")
    before, held = snapshot(store), afterword.review()
    out = cli("ignore", "Project", "Falcon").out
    assert held and all(name in out for name in names) and "3 records" in out
    assert texts(kind="memory") == {FACT} and texts(project=other) == {LAUNCH}
    assert not afterword.review() and not texts(kind="preference")
    assert not afterword.recall("Project Falcon").results and "Falcon" not in afterword.brief().text
    assert afterword.ignore("project falcons").batch is None
    afterword.undo()
    assert snapshot(store) == before and afterword.review() == held
    afterword.ignore("Falcon", is_global=True)
    assert texts(all_projects=True, kind="memory") == {FACT}


def test_nothing_on_an_ignored_topic_is_stored_or_sent(cli, model, transcript, project):
    afterword.ignore("Project Falcon", is_global=True)
    refused = cli("remember", LAUNCH)
    assert refused.code == 2 and "ignore --remove" in refused.err
    assert afterword.save([candidate(LAUNCH)]).items[0].outcome == "dropped"
    afterword.run(transcript(LAUNCH, "The crew boards at dawn.", FACT, "As in Falcon's export."))
    assert texts() == {FACT} and FACT in model.sent
    assert "Falcon" not in str(model.requests) and "dawn" not in str(model.requests)
    with pytest.raises(afterword.InputError, match="is ignored"):
        afterword.edit(afterword.list_memories().memories[0].id, LAUNCH)
    with pytest.raises(afterword.InputError, match="is ignored"):
        afterword.state.set_focus("Falcon's launch")
    assert cli("ignore", "--json").json["topics"][0]["topic"] == "Project Falcon"
    assert cli("ignore", "--remove", "Osprey").code == cli("ignore", "the").code == 2
    assert cli("ignore", "--remove", "project falcon").code == 0
    assert afterword.remember(LAUNCH).path and "No topic" in cli("ignore").out


def test_a_typed_request_holds_for_every_waiting_session_until_it_is_taken_off(cli, transcript):
    asked = make_idle(transcript(f"Remember that {LAUNCH}", "Ok.", REQUEST, "Understood."), hours=5)
    make_idle(
        transcript(
            "Remember that Falcon costs 4 million.", "Ok.", f"Remember that {FACT}", session="s2"
        )
    )
    assert "Project Falcon" in cli("run").err and "1 topic" in cli("status").out
    assert texts() == {FACT} and not afterword.review()
    afterword.unignore("Project Falcon")
    afterword.grade(asked, again=True)
    afterword.run()
    assert texts() == {FACT, LAUNCH} and not afterword.ignored()


def test_a_rule_about_storing_stays_a_rule(transcript):
    rules = "Never store passwords in the repo.", "Never store anything in localStorage."
    afterword.run(transcript(rules[0], "Ok.", rules[1]))
    assert texts() == set(rules) and not afterword.ignored()


def test_a_list_edited_by_hand_counts_and_a_clones_only_once_trusted(project):
    repository(project)
    (project / ".afterword.toml").write_text("store = 'notes'")
    (project / "notes").mkdir()
    listed = "\ufeff# Topics\r\n\r\n* Osprey <!-- why -->\r\nProject Falcon\r\n"
    (project / "notes" / "ignored-topics.md").write_bytes(listed.encode())
    git(project, "add", ".")
    git(project, "commit", "-m", "Add notes")
    assert not afterword.ignored() and afterword.remember(LAUNCH).path
    afterword.trust()
    assert [each.topic for each in afterword.ignored()] == ["Osprey", "Project Falcon"]
    afterword.unignore("osprey")
    assert [each.topic for each in afterword.ignored()] == ["Project Falcon"]


def test_a_topic_that_is_listed_by_hand_keeps_its_memories_out_of_the_brief(store):
    afterword.remember("Always tag the Osprey builds before a release.")
    assert "Osprey" in afterword.brief().text
    (store / "ignored-topics.md").write_text("- Osprey\n")
    assert "Osprey" not in afterword.brief().text
    assert afterword.recall("Osprey builds").results[0].labels == ["ignored"]


def test_a_reports_passage_on_the_topic_reaches_no_model(model):
    afterword.ignore("Osprey")
    model.script = lambda _: '{"findings": [{"line": 5, "severity": null, "fixed_on": null}]}'
    report = afterword.parse_findings(
        "## Problems\n\n- The Osprey login has no rate limit\n  - It leaks names\n- No backups"
    )
    assert [each.line for each in report.findings] == [3, 5]
    sent = str(model.requests)
    assert "backups" in sent and "Osprey" not in sent and "leaks" not in sent
