"""What the shipped weights choose and judge, for a small model and for none."""

import json
import re

import pytest

import afterword
from afterword.pipeline.blocks.kinds import block_id
from afterword.pipeline.extraction.grader import Note
from afterword.pipeline.extraction.grounding import Shown
from afterword.pipeline.extraction.sentences import split
from afterword.pipeline.fitted.models import WEIGHTS
from afterword.pipeline.transcripts.turns import Turn
from afterword.prompts import read_prompt
from tests.support import proposing

pytestmark = pytest.mark.usefixtures("no_embedder")

CAUSE = (
    "The cause is that the buoy API silently cuts every response at 500 readings, "
    "so the import has to follow `next_cursor`."
)
LESSON = (
    "The buoy API silently cuts every response at 500 readings, so imports follow `next_cursor`."
)
DIAGNOSIS = "why are readings missing?", f"I ran the import again and saw 3 gaps.\n{CAUSE}"


@pytest.fixture
def small(model, monkeypatch):
    monkeypatch.setenv("AFTERWORD_THOROUGH", "false")
    return model


def details(path):
    return [block.detail for block in afterword.grade(path).sessions[0].blocks]


def test_the_weights_fit_their_limit():
    assert sum(path.stat().st_size for path in WEIGHTS.iterdir()) <= 30_000_000


def test_chores_make_no_call(small, transcript):
    said = ("good morning", "Hello!", "make the button blue", "The button is now blue.")
    assert not details(transcript(*said, "run the tests", "All 12 tests pass."))
    assert not small.requests


def test_a_lesson_is_worded_and_quoted(small, transcript):
    small.script = proposing(lambda _: [LESSON])
    (block,) = afterword.grade(transcript(*DIAGNOSIS)).sessions[0].blocks
    assert (block.detail, block.type) == (LESSON, "fact")
    assert CAUSE in [each.quote for each in block.evidence]


@pytest.mark.parametrize("junk", ["The import was run again.", "The fix is to follow it."])
def test_a_wording_that_will_not_last_is_not_staged(small, transcript, junk):
    small.script = proposing(lambda _: [junk])
    (session,) = afterword.grade(transcript(*DIAGNOSIS)).sessions
    assert not session.blocks and session.unworthy + session.ungrounded == len(small.requests) > 0


def test_a_bare_letter_is_sent_with_its_option_and_not_the_others(small, transcript):
    options = "A. Redis: shared by all workers.\nB. SQLite: needs no new service.\nWhich store?"
    answer = "B. We deploy to a single box and do not want another service on it."
    afterword.grade(transcript("add a cache", options, answer))
    assert "SQLite" in small.sent and "Redis" not in small.sent


def test_a_rule_that_reads_alone_is_not_given_to_the_model_to_spoil(small, transcript):
    rule = "以后所有的数据库迁移都必须可以回滚，不要写单向的迁移。"
    small.script = proposing(lambda _: ["Every migration must be reversible."])
    assert details(transcript(rule, "好的。", "不对，太难看了，再试一次", "已调整。")) == [rule]
    assert not small.requests


@pytest.mark.parametrize(
    "said",
    [
        "Never edit the lockfile by hand.",
        "No mocks in the integration tests, ever, they have to hit a real database.",
        "`.env` must never be committed to this repo.",
        "We don't support Safari below 16, our customers are all on managed Chrome.",
        "Las fechas se guardan siempre en UTC, nunca en hora local.",
        "コミットメッセージは必ず英語で書いてください。",
    ],
)
def test_none_keeps_the_persons_lasting_rule_word_for_word(transcript, said):
    assert details(transcript(said, "Understood.")) == [said]


@pytest.mark.parametrize(
    "said",
    [
        "Do you remember that bug?",
        "Never mind, revert the footer.",
        "Don't commit yet.",
        "Always a pleasure, thanks.",
        "make sure the button is blue",
        "no, that looks awful, try again",
    ],
)
def test_none_keeps_nothing_that_only_sounds_like_a_rule(transcript, said):
    assert not details(transcript(said, "Always happy to. Never edit the lockfile by hand."))


def test_none_drops_the_request_to_remember(transcript):
    said = "Remember that staging is rebuilt on Sundays."
    assert details(transcript(said)) == ["Staging is rebuilt on Sundays."]


def test_the_prompts_own_examples_pass_grounding():
    for example in json.loads(read_prompt("word.examples.json")):
        said = re.findall(r"(User|Assistant): (.+)", example["passage"])
        passage = [s for who, text in said for s in split(Turn(who.lower(), text, 1))]
        note = Shown(passage).checked(Note(example["title"], example["text"], passage))
        assert note and note.text == example["text"]


def test_maintain_offers_to_drop_what_the_judge_would_not_have_kept(store, cli, transcript):
    done, rule = "The version was updated to 2.1.", "Invoices are always rounded half up."
    afterword.archive(transcript("bump it", done))
    store.mkdir(parents=True, exist_ok=True)
    stored = {"done": done, "rule": rule, "judged": "A PR was opened.", "mine": "Tests were added."}
    for name, text in stored.items():
        source = {"session": "s1", "by": "person" if name == "mine" else "grader"}
        source |= {"evidence": [{"quote": text}]} | ({"judged": True} if name == "judged" else {})
        head = f'name: {name}\nid: "{block_id("s1", text)}"\nsources:\n  - {json.dumps(source)}'
        (store / f"project_{name}.md").write_text(f"---\n{head}\n---\n{text}\n")
    (offered,) = afterword.maintain().suggestions
    assert (offered.kind, offered.text) == ("passing", done)
    assert cli(*cli("maintain").out.splitlines()[-1].split()[1:]).code == 0
    found = afterword.recall("version 2.1")
    assert done not in [r.snippet for r in found.results] and done in found.sessions[0].snippet
