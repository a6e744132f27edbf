"""Findings on their way into memory."""

import pytest

import afterword
from tests.findings.saving import FOCUS, LOGIN, finding, save

DAYS = "2026-01-01", "2026-02-01", "2026-03-01", "2026-04-01"


@pytest.mark.parametrize("door", [["save", "auto", "--from"], ["save", "--from"]])
@pytest.mark.parametrize("source", ["-", "parsed.json"])
def test_parsed_findings_go_through_save(cli, project, door, source):
    (project / "security.md").write_text(f"- [High] {LOGIN}\n")
    parsed = cli("findings", "parse", "security.md", "--json").out
    (project / "parsed.json").write_text(parsed)
    assert "Findings: 1 (1 High)" in cli(*door, source, stdin=parsed).out
    (audit,) = afterword.findings_history()
    assert (audit.skill, audit.findings[0].title) == ("security", LOGIN)


def test_a_finding_of_three_runs_is_offered_once_with_its_evidence(cli):
    lasting = finding(LOGIN, subject="src/auth.py:12")
    offers = [save(day, lasting, *[FOCUS] * (day != DAYS[1])).offered for day in DAYS]
    assert [len(each) for each in offers] == [0, 0, 1, 0]
    assert not afterword.recall("rate limit", kind="memory").results
    assert cli("review", "--accept", offers[2][0]).code == 0
    told = afterword.why(offers[2][0])
    assert told.state == "stored" and "(src/auth.py:12)" in told.text and DAYS[0] in told.text
    assert [each.quote.split(", ")[1] for each in told.sources[0].evidence] == list(DAYS[:3])


def test_an_offer_ends_with_its_finding_and_a_dismissed_one_makes_none():
    save(DAYS[0], LOGIN, FOCUS)
    afterword.dismiss_finding("TA-02", reason="It is meant so")
    save(DAYS[1], LOGIN, FOCUS)
    assert len(save(DAYS[2], LOGIN, FOCUS).offered) == afterword.status().held == 1
    save(DAYS[3], FOCUS)
    assert afterword.status().held == 0


def test_a_scanner_does_not_flood_the_review():
    found = [finding(f"Unused name x{n}", rule=f"R{n}", subject=f"m{n}.py:1") for n in range(40)]
    for day in DAYS:
        save(day, *found)
    assert 0 < afterword.status().held <= 5


def test_a_confirmed_correlation_is_offered():
    titles = {
        "a11y": "Has no role",
        "docs": "Undocumented",
        "drift": "Two variants",
        "x": "Raw red",
    }
    offers = [
        save(DAYS[0], finding(t, subject="Banner"), skill=s).offered for s, t in titles.items()
    ]
    assert [len(each) for each in offers] == [0, 0, 0, 1]
    told = afterword.why(offers[3][0])
    assert "4 audits found problems with Banner" in told.text and len(told.sources[0].evidence) == 4
