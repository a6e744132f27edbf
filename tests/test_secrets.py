"""S13 and K18: what counts as a credential, and that none gets anywhere."""

import json

import pytest

import afterword
from afterword.pipeline.secrets import has_secret, redact
from tests.support import MADE_UP_KEY, candidate, conversation, files_holding, record, write_lines

NOISE = "q7Zr2Lm9Xv4Tb8Nw1Kc6Hy3Jd5Fp0Gs8Aa2B"
HEX = "9f2c4e7a1b8d3f60c5e2a9d47b1f8e03"


@pytest.mark.parametrize(
    ("before", "value"),
    [
        *(
            ("use ", prefix + NOISE[:20])
            for prefix in ("sk-", "sk-ant-api03-", "ghp_", "xoxb-", "hf_", "github_pat_", "AIza")
        ),
        ("Authorization: Bearer ", NOISE[:18]),
        ("id ", "AKIA" + "Q7ZR2LM9XV4TB8NW"),
        ("DB_PASSWORD=", "hunter2hunter2"),
        ("env=API_TOKEN=", "correcthorse"),
        ('{"apiKey": "', "ab12cd34ef56"),
        ("the password for it is ", "tr0ub4dor&3x"),
        ("postgres://app:", "s3cr3tpw"),
        ("value ", HEX),
        ("the token is ", HEX + HEX[:8]),
        ("blob ", NOISE),
        ("", "-----BEGIN RSA " + "PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----"),
    ],
)
def test_s13_credential_shapes_are_redacted(before, value):
    text = f"{before}{value}{'@db' if '://' in before else ''} and on"
    assert redact(text).startswith(f"{before}[REDACTED]") and redact(text).endswith(" and on")
    assert redact(text).count("\n") == text.count("\n")
    assert not has_secret(redact(text))


@pytest.mark.parametrize(
    "text",
    [
        "task-list risk-assessment disk-usage sk-learn-compatible-estimators",
        HEX + HEX[:8],
        f"md5 hash {HEX}",
        "123e4567-e89b-12d3-a456-426614174000",
        "Bearer tokens expire hourly",
        "API_KEY=$API_KEY MAX_TOKENS=4096 TOKEN_LIMIT=100000000 SECRET=<your-secret>",
        "KEY_FILE=/etc/app/server.pem token=os.environ['TOKEN'] monkey=bananas123",
        "The API key is kept in 1Password under Deploy.",
        "src/components/CheckoutForm2/AddressLookupWidget/index",
        "AbstractSingletonProxyFactoryBeanV2Configuration",
        "The key: consistency",
    ],
)
def test_s13_ordinary_text_passes(text):
    assert redact(text) == text


def test_k18_no_value_reaches_a_request_a_file_or_a_log(model, tmp_path, home, cli):
    straddling = "word " * 82 + MADE_UP_KEY + " is deployed from Fly."  # Across a sentence's cut.
    result = record("user", [{"type": "tool_result", "content": f"KEY={MADE_UP_KEY}"}])
    lines = conversation(
        f"Billing uses Stripe with the key {MADE_UP_KEY}.",
        "Noted.",
        straddling,
        "Fine.",
        "Billing runs on port 7100.",
    )
    ran = cli("run", write_lines(tmp_path / "t.jsonl", [*lines, result]), "--json")
    assert ran.json["promoted"]["written"] >= 1
    for piece in (MADE_UP_KEY[3:15], MADE_UP_KEY[-12:]):
        assert piece not in json.dumps(model.requests) + ran.out + ran.err
        assert not files_holding(home, piece)


@pytest.mark.parametrize("field", ["summary", "body", "topic", "cues", "replaces", "scope"])
def test_s13_a_secret_in_any_field_is_blocked_and_never_echoed(field, cli, home):
    value = [MADE_UP_KEY] if field == "cues" else f"see {MADE_UP_KEY}"
    given = json.dumps([candidate("Billing uses Stripe.") | {field: value}])
    ran = cli("save", "auto", "--from", "-", stdin=given)
    assert "Blocked 1 (credential-shaped)." in ran.out and ran.code == 0
    assert MADE_UP_KEY not in ran.out + ran.err and not files_holding(home, MADE_UP_KEY)


def test_s13_no_approval_releases_a_secret(home):
    report = afterword.save(
        [candidate(f"The key is {MADE_UP_KEY}")], choose=lambda _: [afterword.Choice(1)]
    )
    assert report.count("blocked") == 1
    assert afterword.remember(f"The key is {MADE_UP_KEY}").outcome == "blocked"
    assert not files_holding(home, MADE_UP_KEY)
