"""Which statements conflict, which repeat each other, and which stand side by side."""

import csv
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

import afterword
from afterword.pipeline.search.claims import Claim
from afterword.pipeline.search.matching import no_judge, relate
from afterword.pipeline.stores.memories.tombstones import Tombstone
from afterword.pipeline.text.digests import digest
from tests.support import ROOT, parrot

CHANGED = [
    ("Use port 5432 for the test database.", "Use port 5433 for the test database."),
    ("Node 18 is required.", "Node 20 is required."),
    ("The upload limit is 20 MB per file.", "The upload limit is 50 MB per file."),
    ("Keep build logs for 30 days.", "Build log retention is ninety days."),
    ("The standup is at 9:30.", "Standup starts at 10am."),
    ("Coverage must stay above 80%.", "Minimum coverage is 90 percent."),
    ("Backups run daily.", "Backups run every six hours."),
    ("Worker 1 listens on port 8001.", "Worker 1 listens on port 8005."),
    ("Functions must not exceed 50 lines.", "Functions must not exceed 80 lines."),
    ("测试数据库使用端口 5432", "测试数据库使用端口 5433"),
    ("The site is hosted on Netlify.", "We host the site on Vercel."),
    ("Priya is the release manager.", "Tom is the release manager."),
    ("Telemetry is on by default.", "Telemetry is off by default."),
]
OTHER_SUBJECTS = [
    ("The staging database runs on Postgres.", "The production database runs on Postgres."),
    ("The read timeout is 30 seconds.", "The write timeout is 60 seconds."),
    ("Worker 1 listens on port 8001.", "Worker 2 listens on port 8002."),
    ("The events table has hash_key=tenant.", "Use range_key=seen_at for the events table."),
    ("API v1 returns XML.", "API v2 returns JSON."),
    ("Use Postgres for the billing service.", "Use MySQL for the search service."),
    ("Use mocks in unit tests.", "Do not use mocks in integration tests."),
    ("In production, the pool size is 50.", "In development, the pool size is 5."),
]
MORE_OF_A_KIND = [
    ("Always run ruff before committing.", "Always run mypy before committing."),
    ("Never deploy on Fridays.", "Never deploy on Sundays."),
    ("The SDK supports Python 3.11.", "The SDK supports Python 3.12."),
    ("Always validate input on the server.", "Always sanitize input on the server."),
]
ALMOST_THE_SAME_WORDS = [
    ("The gateway calls the auth service.", "The auth service calls the gateway."),
    ("Copy the dump from staging to local.", "Copy the dump from local to staging."),
    ("Use tabs for Go and spaces for Python.", "Use spaces for Go and tabs for Python."),
    ("Contributors may sign commits.", "Contributors must sign commits."),
    ("Never push to main.", "Never push to main with --force."),
    ("Run tests before merging.", "Run integration tests before merging."),
    ("Signing is optional.", "Signing is forbidden."),
    ("Requests over 5 MB are logged.", "Requests under 5 MB are logged."),
    ("Use HTTP for webhooks.", "Use HTTPS for webhooks."),
    ("Compare with ==.", "Compare with ===."),
    ("The offset is 5.", "The offset is -5."),
]


def unasked(stored, new):
    pytest.fail(f"A model was asked about {stored!r} and {new!r}.")


def both_ways(pair, similarity, judge):
    return {relate(stored, new, similarity, judge) for stored, new in permutations(pair)}


@pytest.mark.parametrize("pair", CHANGED)
def test_a_changed_number_or_value_is_a_conflict_and_no_model_is_asked(pair):
    assert both_ways(pair, 0.3, unasked) == both_ways(pair, 0.99, unasked) == {"conflict"}


@pytest.mark.parametrize("pair", OTHER_SUBJECTS + MORE_OF_A_KIND)
def test_another_subject_or_one_more_rule_is_no_conflict_and_no_model_is_asked(pair):
    assert both_ways(pair, 0.99, unasked) == {"different"}


@pytest.mark.parametrize("pair", ALMOST_THE_SAME_WORDS)
def test_sharing_words_does_not_make_a_duplicate(pair):
    assert "same" not in both_ways(pair, 0.99, no_judge)


@pytest.mark.parametrize(
    "pair",
    [
        ("The request timeout is 60 seconds.", "The request timeout is one minute."),
        ("The job runs at 5pm.", "The job runs at 17:00."),
        ("Always run ruff before committing.", "Before committing, run ruff."),
        ("Never commit secrets.", "Secrets must not be committed."),
    ],
)
def test_the_same_words_and_amounts_in_the_same_roles_are_a_duplicate(pair):
    assert both_ways(pair, 0.9, unasked) == {"same"}


def test_a_narrower_subject_may_have_its_own_number():
    pair = "Sessions expire after 30 minutes.", "Admin sessions expire after 10 minutes."
    for judge in (no_judge, lambda *_: "same"):
        assert both_ways(pair, 0.99, judge) == {"different"}


def test_decisions_conflict_whatever_their_form():
    reasoned = "Use MySQL for the billing service. Rationale: the team knows it"
    decided = "We decided to use MySQL for the billing service"
    rivals = ["Use Postgres for the billing service", "Billing service database: MongoDB"]
    for pair in [rivals, *((one, other) for one in rivals for other in (reasoned, decided))]:
        assert both_ways(pair, 0.0, unasked) == {"conflict"}
    assert relate(reasoned, decided, 0.9, unasked) == "same"
    for verdict in ("same", "conflict"):
        assert relate(decided, reasoned, 0.9, lambda *_, said=verdict: said) == "different"


def test_with_no_model_only_a_paraphrase_is_ever_merged():
    with (ROOT / "benchmarks/data/pairs.tsv").open(encoding="utf-8") as file:
        pairs = [
            (pair["kind"], pair["stored"], pair["new"])
            for pair in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
            if pair["kind"] != "paraphrase" and pair["part"] == "tune"
        ]
    assert not [pair for pair in pairs if relate(*pair[1:], 0.99, no_judge) == "same"]
    changed = [pair for kind, *pair in pairs if kind in ("number", "negation", "subject")]
    assert not [pair for pair in changed if relate(*pair, 0.99, lambda *_: "same") == "same"]


SCRAPS = st.sampled_from(
    "use not is for in to and the 5 v2 MB every : , . ` Go port instead of".split()
)
TEXTS = st.lists(SCRAPS | st.text(max_size=4), max_size=12).map(" ".join)


@given(TEXTS, TEXTS)
def test_any_text_can_be_compared_and_repeats_itself(one, other):
    assert relate(one, other, 0.9, no_judge) in ("same", "conflict", "different")
    assert relate(one, one, 0.9, unasked) == "same"


def test_what_tombstones_are_hashed_from_does_not_change():
    claim = Claim("Use pnpm instead of npm, and retry three times within 1,500 ms.")
    assert claim.values == {"3", "1500", "ms"} and claim.denied == {"npm"}
    stone = Tombstone.of("", claim.text, ())
    cut = "use pnpm instead npm retr 3 tim within 1500 ms".split()
    assert stone.words == {digest(word, length=3) for word in cut}
    assert stone.values == {digest(value, length=3) for value in [*claim.values, "not npm"]}


@pytest.mark.parametrize(
    ("pair", "outcome"),
    [*((pair, "held") for pair in CHANGED[:3]), (OTHER_SUBJECTS[0], "written")],
)
def test_remember_holds_a_changed_number_and_stores_another_subject(pair, outcome):
    assert [afterword.remember(text).outcome for text in pair] == ["written", outcome]


def test_a_wrong_model_does_not_merge_a_changed_number(model, transcript):
    model.script = parrot(verdict="same")
    old, new = CHANGED[0]
    afterword.remember(old)
    assert afterword.run(transcript(new, day="2099-01-01")).promoted.held == 1


def test_two_tools_to_run_in_one_session_are_two_memories(transcript):
    first, second = MORE_OF_A_KIND[0]
    assert afterword.run(transcript(first, "Ok.", second, "Ok.")).promoted.written == 2


def standing(transcript, first, second):
    (session,) = afterword.grade(transcript(first, "Ok.", second, "Ok.")).sessions
    return [block.detail for block in session.blocks]


@pytest.mark.parametrize(
    "pair",
    [
        *OTHER_SUBJECTS[:3],
        *MORE_OF_A_KIND,
        *ALMOST_THE_SAME_WORDS[4:6],
        ("Use Redis for the cache.", "Use RabbitMQ instead of Redis for the job queue."),
    ],
)
def test_a_session_keeps_both_of_two_distinct_rules(model, transcript, pair):
    assert standing(transcript, *pair) == list(pair)


def test_a_session_keeps_the_fuller_telling_of_one_rule(model, transcript):
    fuller = "Always run ruff and mypy before committing, because CI is slow."
    assert standing(transcript, fuller, "Run ruff before committing.") == [fuller]


def test_a_session_keeps_the_later_of_two_numbers(model, transcript):
    afterword.run(transcript(CHANGED[2][0], "Noted.", CHANGED[2][1]))
    assert [each.text for each in afterword.list_memories().memories] == [CHANGED[2][1]]
