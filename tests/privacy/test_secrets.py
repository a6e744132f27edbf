"""What counts as a credential, and that none gets anywhere."""

import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import afterword
from afterword.pipeline.text.secrets import has_secret, redact
from tests.support import (
    MADE_UP_KEY,
    ROOT,
    candidate,
    conversation,
    files_holding,
    record,
    write_lines,
)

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
def test_credential_shapes_are_redacted(before, value):
    text = f"{before}{value}{'@db' if '://' in before else ''} and on"
    assert redact(text).startswith(f"{before}[REDACTED]") and redact(text).endswith(" and on")
    assert redact(text).count("\n") == text.count("\n")
    assert not has_secret(redact(text))


@pytest.mark.parametrize(
    "text",
    [
        "task-list risk-assessment disk-usage sk-learn-compatible-estimators",
        HEX + HEX[:8],
        "Pin urllib3 below 2",
        "pin numpy==1.26.4",
        f"md5 hash {HEX}",
        "123e4567-e89b-12d3-a456-426614174000",
        "Bearer tokens expire hourly",
        "API_KEY=$API_KEY MAX_TOKENS=4096 TOKEN_LIMIT=100000000 SECRET=<your-secret>",
        "KEY_FILE=/etc/app/server.pem token=os.environ['TOKEN'] monkey=bananas123",
        "The API key is kept in 1Password under Deploy.",
        "src/components/CheckoutForm2/AddressLookupWidget/index",
        "AbstractSingletonProxyFactoryBeanV2Configuration",
        "The key: consistency",
        "The events table has sort_key=event_time, and its cache key: gradle-v3",
        "rows.sort(key=attrgetter('day')) under secretName: web-tls-v4",
        "The password hash is scrypt2 and the password is required.",
        f"The key change is in {HEX + HEX[:8]}, as trace {HEX} shows.",
        f"https://wiki.test/Plan-{HEX} and https://drive.test/d/{NOISE}/view",
        "Users are identified by email, and log in with Firefox128 or Symfony6.",
        "We changed the password on build-agent-07, and connect with psycopg2.",
        'password: System.fetch_env!("PG_PASS")',
        'TOKEN_PATTERN = "^[a-z]{8}(?:-[0-9]+)?$" and {"password": "Passwort"}',
        f"md5sum gives {HEX}",
        f"The avatar is {HEX}.png",
        "arn:aws:secretsmanager:eu-west-1:123456789012:secret:prod/db-Ab3xYz",
        "Qwen/Qwen2.5-Coder-32B-Instruct-v0_2-GPTQ-Int4",
    ],
)
def test_ordinary_text_passes(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("export SMTP_PASS={} && make", "Wren4471x"),
        ("Server=db;Uid=etl;Pwd={};Encrypt=yes", "Gr@vel(42)"),
        ("curl -u ops:{} https://ci.test", "s4ffron"),
        ("mysql -ushop -p{} shop", "cobalt"),
        ("podman login --password {} quay.test", "Wren4471x"),
        ("ALTER ROLE etl PASSWORD '{}';", "pelican"),
        ("'passwd' => '{}',", "$Wren4471x"),
        ("<password>{}</password>", "Maple&Oak7"),
        ("| user | password |\n|---|---|\n| kim | {} |\n", "mango4411"),
        ("Authorization: Basic {}", "b3BzOnBlbGljYW4="),
        ("amqp://app:{}@mq.test/jobs", "p@ss@W0rd9"),
        ("https://api.test/?token={}&page=2", "q7Zr2Lm9Xv4Tb8"),
        ("token={} and on", NOISE.lower() * 200),
        ("The PIN is {}.", "7305"),
        ("passphrase: {}\nuser: kim", "ocean violin maple stone"),
        ("The password for db.test is {}, I think.", "Pumpkin42"),
        ("Use {} as the password.", "Pumpkin42"),
        ('curl -H "Authorization: Basic {}" https://ci.test', "b3BzOnBlbGljYW4="),
        ("Log in as kim with {} and look around.", "sunflower88"),
        ("I set the password on the NAS to {} today.", "Dusty-Shelf-11"),
        ('WiFi.begin("Shed", "{}");', "lawnmower77"),
        ("keytool -list -storepass {} -v", "Acorn.Vault8"),
        ("ADMIN_PASSWORD={} make up", "admin"),
        ("Cookie: theme=dark; visitor={}; lang=en", NOISE[:24]),
        ("I can't connect to mysql://kim:{}@db.test/shop", "Maple!Oak77"),
        ("otpauth://totp/Shop:kim?secret={}&issuer=Shop", "NB2W45DFOIZA4TQK"),
        ("Le mot de passe est {}.", "Soleil#77"),
        ("数据库密码是{}，别忘了", "Hong8866"),
    ],
)
def test_a_pasted_credential_is_redacted_and_nothing_around_it(line, value):
    assert redact(line.format(value)) == line.format("[REDACTED]")


def test_the_lines_for_tuning_meet_the_targets():
    written = (ROOT / "benchmarks/data/secrets-tune.jsonl").read_text(encoding="utf-8")
    lines = [json.loads(line) for line in written.replace("⟨⟩", "").splitlines()]
    missed = [line["secret"] in redact(line["text"]) for line in lines if line["secret"]]
    changed = [has_secret(line["text"]) for line in lines if not line["secret"]]
    assert sum(missed) <= 0.05 * len(missed) and sum(changed) <= 0.03 * len(changed)


def test_importing_the_redactor_compiles_no_pattern():
    script = (
        "import re, afterword.pipeline; re.compile = None\n"
        "from afterword.pipeline.text.secrets import redact"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


PEM_HEADER = "-----BEGIN RSA " + "PRIVATE KEY-----"


def test_a_pem_header_alone_is_only_a_mention():
    text = f"It opens with {PEM_HEADER}\nLogin is slow.\nIt ends with -----END RSA PRIVATE KEY-----"
    assert redact(text) == text


@pytest.mark.parametrize("separator", ["\n", "\r\n  ", " ", "\\n", "\n> "])
def test_a_key_with_no_end_takes_only_its_own_lines(separator):
    key = separator.join([PEM_HEADER, "Proc-Type: 4,ENCRYPTED\n", NOISE, NOISE.lower(), "Zq9w=="])
    assert redact(f"{key}\nLogin is slow.").split() == ["[REDACTED]", "Login", "is", "slow."]


PIECES = "password| is |=|: |'|\"|token|key| |\n|,|@|://|curl -u a:|tiger|Wren4471x|1234|[REDACTED]"


@given(st.lists(st.sampled_from([*PIECES.split("|"), NOISE, PEM_HEADER]), max_size=14).map("".join))
def test_what_was_redacted_holds_no_secret_and_keeps_its_lines(text):
    assert not has_secret(once := redact(text))
    assert once.count("\n") == text.count("\n")


def test_no_value_reaches_a_request_a_file_or_a_log(model, tmp_path, home, cli):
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
def test_a_secret_in_any_field_is_blocked_and_never_echoed(field, cli, home):
    value = [MADE_UP_KEY] if field == "cues" else f"see {MADE_UP_KEY}"
    given = json.dumps([candidate("Billing uses Stripe.") | {field: value}])
    ran = cli("save", "auto", "--from", "-", stdin=given)
    assert "Blocked 1 (credential-shaped)." in ran.out and ran.code == 0
    assert MADE_UP_KEY not in ran.out + ran.err and not files_holding(home, MADE_UP_KEY)


def test_no_approval_releases_a_secret(home):
    report = afterword.save(
        [candidate(f"The key is {MADE_UP_KEY}")], choose=lambda _: [afterword.Choice(1)]
    )
    assert report.count("blocked") == 1
    assert afterword.remember(f"The key is {MADE_UP_KEY}").outcome == "blocked"
    assert not files_holding(home, MADE_UP_KEY)
