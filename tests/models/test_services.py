"""What litellm really sends to each vendor, and how their refusals and thinking are met."""

import json
import re
import time

import pytest

import afterword
from tests.support import MADE_UP_KEY, Refusal, parrot, prompt_of

# litellm silences this warning of pydantic's itself, but pytest resets the filters.
pytestmark = pytest.mark.filterwarnings("ignore:.*`ReadOnly` qualifier")

FACT = "The exporter listens on port 9102."
ANSWER = json.dumps(
    {"memories": [{"title": "Exporter port", "text": FACT, "type": "fact", "lines": [1]}]}
)


def is_long(request):
    return len(re.findall(r"(?m)^# User(?!.*read before)", prompt_of(request))) > 1


def reply(text=ANSWER, finish="stop"):
    """In the protocols of OpenAI, Anthropic, Gemini and Ollama at once."""
    message = {"role": "assistant", "content": text}
    return {
        "choices": [{"index": 0, "finish_reason": finish, "message": message}],
        "usage": {"prompt_tokens": 9, "completion_tokens": 9, "input_tokens": 9},
        "content": [{"type": "text", "text": text}],
        "stop_reason": "end_turn",
        "model": "m",
        "candidates": [{"content": {"role": "model", "parts": [{"text": text}]}}],
        "usageMetadata": {"promptTokenCount": 9, "candidatesTokenCount": 9},
        "message": message,
        "done": True,
        "done_reason": finish,
    }


def limit_of(request):
    names = "max_tokens|max_completion_tokens|max_output_tokens|num_predict"
    return int(re.search(rf'"(?:{names})": (\d+)', json.dumps(request))[1])


@pytest.fixture
def grade(model, transcript, monkeypatch):
    def with_model(name, *texts, session="s1"):
        monkeypatch.setenv("AFTERWORD_MODEL", name)
        return afterword.grade(transcript(*texts or [FACT], session=session)).sessions[0]

    return with_model


def details(session):
    assert session.status == "graded", session.reason
    return [block.detail for block in session.blocks]


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        ("openai/gpt-5-mini", '"reasoning_effort": "low"'),
        ("openai/o4-mini", '"reasoning_effort": "low"'),
        ("openai/gpt-6-luna", '"reasoning_effort": "none"'),
        ("anthropic/claude-sonnet-5", '"thinking": {"type": "disabled"}'),
        ("anthropic/claude-opus-5-5", '"effort": "low"'),
        ("gemini/gemini-2.5-flash", '"thinkingBudget": 0'),
        ("gemini/gemini-2.5-pro", '"thinkingBudget": 1024'),
        ("gemini/gemini-3.8-flash", '"thinkingLevel": "low"'),
        ("deepseek/deepseek-v4-flash", '"thinking": {"type": "disabled"}'),
    ],
)
def test_a_model_that_thinks_is_told_to_think_least_and_given_room(model, grade, name, setting):
    model.script = lambda _: reply()
    assert details(grade(name)) == [FACT]
    (request,) = model.requests
    assert setting in json.dumps(request) and limit_of(request) > 4096


def test_thinking_is_not_turned_on_where_it_is_off(model, grade):
    model.script = lambda _: reply()
    assert details(grade("anthropic/claude-haiku-4-5")) == [FACT]
    assert "thinking" not in model.requests[0]
    assert details(grade("ollama_chat/qwen3", session="s2")) == [FACT]
    assert model.requests[1]["think"] is False


def thinking(tokens, answer=ANSWER):
    return lambda request: reply(answer) if limit_of(request) > tokens else reply("", "length")


@pytest.mark.parametrize(("tokens", "calls"), [(2000, 2), (9000, 3)])
def test_an_unlisted_model_that_thinks_gets_more_room_and_keeps_it(model, grade, tokens, calls):
    model.script = thinking(tokens)
    assert details(grade("openai/unlisted")) == [FACT]
    assert len(model.requests) == len(afterword.status().calls) == calls
    assert details(grade("openai/unlisted", session="s2")) == [FACT]
    assert len(model.requests) == calls + 1


def test_a_short_question_gets_the_room_too(model, cli):
    model.script = thinking(2000, '{"verdict": "different"}')
    assert "openai/scripted answers" in cli("doctor").out


def test_a_model_that_never_stops_thinking_is_a_failure_after_three_calls(model, grade):
    model.script = thinking(10**6)
    assert "cut off" in grade("openai/unlisted").reason and len(model.requests) == 3


def test_the_room_stays_within_ollamas_window(model, grade):
    model.script = thinking(1500)
    assert details(grade("ollama_chat/always-thinks")) == [FACT]
    assert limit_of(model.requests[-1]) < model.requests[-1]["options"]["num_ctx"] - 500


def test_the_room_is_reserved_and_leaves_a_dear_model_its_day(model, grade, configure):
    configure("input_price = 20\noutput_price = 200")
    model.script = lambda _: {"choices": reply()["choices"]}  # With no usage, the worst case stays.
    for session in ("s1", "s2"):
        assert details(grade("openai/gpt-5-mini", session=session)) == [FACT]
    assert afterword.status().calls[0].output_tokens == limit_of(model.requests[0]) > 1024


def test_halving_a_cut_off_request_does_not_halve_its_limit(model, grade):
    def script(request):
        return (
            reply("word " * limit_of(request), "length") if is_long(request) else parrot()(request)
        )

    model.script = script
    facts = [FACT, "Backups go to the cold bucket."]
    assert sorted(details(grade("openai/scripted", facts[0], "Noted.", facts[1]))) == sorted(facts)
    assert len(model.requests) == 3 and len(set(map(limit_of, model.requests))) == 1


OBJECTIONS = {
    "effort": (lambda r: "reasoning_effort" in r, "Unknown parameter: 'reasoning_effort'."),
    "no reason": (lambda r: "reasoning_effort" in r, "Request contains an invalid argument."),
    "none": (lambda r: r.get("reasoning_effort") == "none", "Reasoning cannot be disabled."),
    "temperature": (lambda r: "temperature" in r, "'temperature' does not support 0."),
    "limit's name": (
        lambda r: "max_tokens" in r,
        "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
    ),
    "limit": (lambda r: limit_of(r) > 4096, "max_tokens is too large."),
    "window": (lambda r: limit_of(r) > 3500, "This model's maximum context length is 4096."),
    "schema": (lambda r: "response_format" in r, "This response_format type is unavailable now"),
}


@pytest.mark.parametrize(("objects", "message"), OBJECTIONS.values(), ids=OBJECTIONS)
def test_what_a_service_refuses_is_left_out_from_then_on(model, grade, objects, message):
    model.script = lambda r: Refusal(400, message) if objects(r) and asked() else thinking(1000)(r)

    def asked():
        return len(model.requests) > 1

    assert details(grade("openai/unlisted")) == [FACT]
    calls = len(model.requests)
    assert 3 <= calls == len(afterword.status().calls) <= 4
    assert details(grade("openai/unlisted", session="s2")) == [FACT]
    assert len(model.requests) == calls + 1


def test_an_unlisted_claude_gets_room_and_need_not_take_a_forced_tool(model, grade):
    refusal = Refusal(400, 'tool_choice: type "tool" is not supported for this model.')
    model.script = lambda request: refusal if "tool_choice" in request else reply()
    assert details(grade("anthropic/claude-unlisted")) == [FACT]
    assert [limit_of(request) > 4096 for request in model.requests] == [True, True]


def test_a_refusal_with_another_cause_changes_nothing_for_later(model, grade):
    model.script = lambda _: Refusal(400, "This content is not allowed.")
    assert "This content is not allowed." in grade("openai/gpt-5-mini").reason
    model.script = parrot()
    assert details(grade("openai/gpt-5-mini")) == [FACT]
    assert model.requests[-1]["reasoning_effort"] == "low"


@pytest.mark.parametrize("name", ["deepseek/deepseek-chat", "deepseek/deepseek-v4-pro"])
def test_deepseek_gets_the_schema_in_the_prompt(model, grade, name):
    assert details(grade(name)) == [FACT]
    (request,) = model.requests
    assert request["response_format"] == {"type": "json_object"}
    assert '"required":["memories"]' in request["messages"][0]["content"]


@pytest.mark.parametrize(
    "form", ["```json\n%s\n```", "Here it is:\n```\n%s\n```\nDone.", "<think>{a}</think>\n%s"]
)
def test_json_is_taken_out_of_its_wrapping(model, grade, form):
    model.script = lambda _: form % ANSWER
    assert details(grade("openai/scripted")) == [FACT] and len(model.requests) == 1


def refusing(model, status, error):
    model.answer = lambda _: (status, (), {"error": error})


def test_geminis_message_is_shown_without_a_key(model, grade):
    refusing(model, 400, {"code": 400, "message": f"API key not valid: {MADE_UP_KEY}"})
    reason = grade("gemini/gemini-2.5-flash").reason
    assert "refused (API key not valid" in reason and MADE_UP_KEY not in reason


def test_geminis_delay_is_read_from_the_body(model, grade):
    said = "You exceeded your current quota, please check your plan and billing details."
    refusing(model, 429, {"code": 429, "message": said, "details": [{"retryDelay": "900s"}]})
    session = grade("gemini/gemini-2.5-flash")
    assert session.status == "deferred" and said in session.reason and len(model.requests) == 1
    wait = afterword.status().waits[0]
    assert wait.until.timestamp() == pytest.approx(time.time() + 900, abs=60)


@pytest.mark.parametrize(
    ("name", "status", "error"),
    [
        ("openai/gpt-5-mini", 429, {"message": "Quota exceeded.", "code": "insufficient_quota"}),
        ("deepseek/deepseek-chat", 402, {"message": "Insufficient Balance"}),
        ("anthropic/claude-sonnet-5", 400, {"message": "Your credit balance is too low."}),
    ],
)
def test_an_unpaid_account_is_a_fault_and_no_rate_limit(model, grade, name, status, error):
    refusing(model, status, error)
    reason = grade(name).reason
    assert f"({error['message']}). Check the account's credit" in reason
    assert len(model.requests) == 1 and afterword.status().waits[0].kind == "model"


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (400, "the input length exceeds the context length"),
        (500, "the prompt is longer than the context length currently available to the model"),
    ],
)
def test_ollamas_overflow_halves_the_request(model, grade, status, message):
    def answer(request):
        if is_long(request):
            return status, (), {"error": message}
        return 200, (), reply(parrot()(request))

    model.answer = answer
    assert len(details(grade("ollama_chat/small", FACT, "Noted.", "Backups go to Oslo."))) == 2
    assert len(model.requests) == 3


def test_a_refusal_during_the_halving_is_read_for_itself(model, grade):
    too_long = Refusal(400, "the input length exceeds the context length")
    model.script = lambda request: too_long if is_long(request) else Refusal(401)
    assert "API key" in grade("openai/scripted", FACT, "Noted.", "Backups go to Oslo.").reason
