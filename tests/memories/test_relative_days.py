"""A relative day becomes a date, and a rule with an end expires."""

import re
from datetime import date, timedelta

import pytest

import afterword
from afterword.pipeline.text.relative_days import dated, last_day
from tests.support import candidate, proposing
from tests.support.zones import hours_east, today

WEDNESDAY = date(2026, 3, 4)
SAID = "Remember that the kiln is relined tomorrow, so never fire glazes until Saturday."


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("The kiln is relined tomorrow.", "The kiln is relined on 2026-03-05."),
        ("Tomorrow morning the kiln arrives.", "On the morning of 2026-03-05 the kiln arrives."),
        ("Tomorrow's firing is off.", "The 2026-03-05 firing is off."),
        ("It ships the day after tomorrow.", "It ships on 2026-03-06."),
        ("We rotated the keys yesterday.", "We rotated the keys on 2026-03-03."),
        ("From tomorrow, always sign every tag.", "From 2026-03-05, always sign every tag."),
        ("No merges until Friday.", "No merges until Friday 2026-03-06."),
        ("No merges until Friday 5pm.", "No merges until Friday 2026-03-06 5pm."),
        ("No merges until Wednesday.", "No merges until Wednesday 2026-03-11."),
        ("No merges until next Friday.", "No merges until Friday 2026-03-13."),
        ("Do not deploy today.", "Do not deploy on 2026-03-04."),
        ("No merges until March 20th.", "No merges until 2026-03-20."),
        ("The audit starts next Monday.", "The audit starts on Monday 2026-03-09."),
        ("It broke last Friday.", "It broke on Friday 2026-02-27."),
        ("The vendor will call on Friday.", "The vendor will call on Friday 2026-03-06."),
        ("The queue was down until Monday.", "The queue was down until Monday 2026-03-02."),
        ("Run `at tomorrow`.\nIt ends tomorrow.", "Run `at tomorrow`.\nIt ends on 2026-03-05."),
    ],
)
def test_one_day_becomes_its_date(text, wanted):
    assert dated(text, WEDNESDAY) == wanted == dated(wanted, WEDNESDAY + timedelta(30))


@pytest.mark.parametrize(
    "text",
    [
        "Always archive today's firings.",
        "The job sums yesterday's sales.",
        "The report covers yesterday.",
        "The picker defaults to today.",
        "Reject a date that is later than today.",
        "Never deploy on Friday.",
        "Timesheets are due by Friday.",
        "The shop is open Monday through Friday.",
        "If a build breaks late in the week, wait until Monday.",
        "Invoices go out on the last Friday of the month.",
        'The tab is called "tomorrow", and calls date.today().',
        "Use the Tomorrow Night theme and the tomorrow.io feed.",
        "No merges until Friday 13 March.",
        "No merges until March 20, 2027.",
        "The audit starts next Friday.",
    ],
)
def test_words_that_mean_no_one_day_stay(text):
    assert dated(text, WEDNESDAY) == text


@pytest.mark.parametrize(
    ("text", "ends"),
    [
        ("Until Friday, use the spare kiln.", True),
        ("Merges are frozen until Friday.", True),
        ("Do not deploy this Friday.", True),
        ("Skip the glaze tests until Friday because the rig is away.", True),
        ("The rig is moved tomorrow. Do not run the glaze tests until Friday.", True),
        ("Never commit keys, and do not merge until Friday.", False),
        ("Sign every tag. Do not merge until Friday.", False),
        ("Use the spare kiln until Friday, then the new one.", False),
        ("Until Friday use the spare kiln; after that, the new one.", False),
        ("Always pin versions because the mirror is down until Friday.", False),
        ("The old API works until Friday, so use the new one.", False),
        ("Use the new API, which is free until Friday.", False),
        ("Do not delete the dump made this Friday.", False),
        ("From Friday, always sign tags.", False),
        ("We used the old kiln until 2026-01-10.", False),
        ("Apply the old tax rate to orders until 2025-12-31.", False),
    ],
)
def test_only_what_ends_as_a_whole_has_an_end(text, ends):
    assert last_day(dated(text, WEDNESDAY), WEDNESDAY) == (date(2026, 3, 6) if ends else None)


def test_a_rule_from_an_old_session_has_its_dates_and_has_expired(transcript):
    with hours_east(0):
        afterword.run(transcript(SAID, "Understood.", day=str(WEDNESDAY)))
        (found,) = afterword.recall("fire glazes").results
    assert "on 2026-03-05" in found.snippet and "until Saturday 2026-03-07" in found.snippet
    assert found.labels == ["expired"] and "glazes" not in afterword.brief().text
    assert SAID in afterword.why(found.id).model_dump_json()


def test_an_end_that_the_model_leaves_out_is_kept_and_put_on_nothing_else(transcript, model):
    model.script = proposing(lambda _: ["Never fire glazes.", "The kiln is relined."], "playbook")
    with hours_east(0):
        graded = afterword.grade(transcript(SAID, "Understood.", day=str(WEDNESDAY)))
    details = {block.detail for block in graded.sessions[0].blocks}
    assert details == {"Never fire glazes (until 2026-03-07).", "The kiln is relined."}


def test_what_is_remembered_or_saved_counts_from_today_and_an_edit_moves_the_end():
    tomorrow = str(today() + timedelta(1))
    path = afterword.remember("Never fire glazes until tomorrow.", category="playbook").path
    assert f"until {tomorrow}." in afterword.brief().text
    earlier = re.sub(r"\d{4}(?=-\d\d-\d\d)", lambda year: str(int(year[0]) - 4), path.read_text())
    path.write_text(earlier)
    assert "glazes" not in afterword.brief().text
    (item,) = afterword.save([candidate("The Skutt kiln arrives tomorrow.")]).items
    assert f"arrives on {tomorrow}." in item.path.read_text()
