"""The main job against replies recorded from the embedded model. `pytest --record` renews them."""

import json
from contextlib import contextmanager

import pytest
import vcr

import afterword
from afterword.config.progress import silent
from afterword.config.settings import Settings
from afterword.graders.backends import EMBEDDED_WINDOW
from afterword.graders.embedded import provider
from afterword.graders.embedded.weights import ensure_weights
from tests.support import ROOT, Endpoint

EXAMPLES = ROOT / "examples"


def embedded_model(request):
    model = provider.load(ensure_weights(Settings(), False, silent), EMBEDDED_WINDOW)
    reply = model.answer(request, request["messages"][:-1])
    return {key: reply[key] for key in ("id", "object", "created", "choices", "usage")} | {
        "model": "SmolLM3-3B"
    }


def without_local_details(request):
    request.uri, request.headers = "http://127.0.0.1/v1/chat/completions", {}
    return request


@pytest.fixture
def cassette(request, monkeypatch):
    recording = request.config.getoption("--record")
    endpoint = Endpoint(embedded_model if recording else None)
    monkeypatch.setenv("AFTERWORD_MODEL", "openai/SmolLM3-3B")
    monkeypatch.setenv("AFTERWORD_API_BASE", endpoint.address)
    monkeypatch.setenv("AFTERWORD_THOROUGH", "false")

    @contextmanager
    def play(name):
        path = ROOT / "cassettes" / f"{name}.json"
        if recording:
            path.unlink(missing_ok=True)
        recorder = vcr.VCR(serializer="json", before_record_request=without_local_details)
        recorder.register_matcher(
            "same_json", lambda one, other: json.loads(one.body) == json.loads(other.body)
        )
        with recorder.use_cassette(
            str(path), record_mode="all" if recording else "none", match_on=["same_json"]
        ) as tape:
            yield
            assert recording or tape.all_played, "The requests have changed. Record them again."

    yield play
    endpoint.close()


def test_the_examples_become_memories_that_answer_questions(cassette, project):
    with cassette("examples"):
        report = afterword.run(EXAMPLES / "transcripts", project=project)
    assert not report.failed and [len(s.blocks) > 0 for s in report.sessions] == [True, True, False]
    for session in report.sessions:
        lines = (EXAMPLES / session.path).read_text(encoding="utf-8").splitlines()
        assert all(e.quote in lines[e.line - 1] for block in session.blocks for e in block.evidence)
    for question, answer in {
        "how do I install a package?": "uv add",
        "where are forecasts cached?": "SQLite",
        "why were sensor readings missing?": "500",
    }.items():
        assert answer in afterword.recall(question).results[0].snippet


def test_eval_scores_the_labelled_examples_with_nothing_stale(cassette, cli, store):
    with cassette("labelled"):
        result = cli("eval", EXAMPLES / "labelled", "--json").json
    assert result["counts"]["stale"] == result["counts"]["failed"] == 0
    assert result["recall"] >= 0.7 and result["precision"] >= 0.75
    assert afterword.status().today.calls >= result["median"]["calls"] > 0 and not store.exists()


def test_the_model_settles_doubtful_pairs(cassette, project):
    afterword.remember("Background jobs are queued in Redis.")
    bodies = [
        "Redis holds the queue of background jobs.",
        "Background jobs are queued in RabbitMQ.",
        "Rendered pages are cached in Redis.",
    ]
    given = [{"category": "decision", "summary": b, "body": b, "confidence": 0.9} for b in bodies]
    with cassette("pairs"):
        report = afterword.save(given)
    assert [item.outcome for item in report.items] == ["duplicate", "held", "written"]
