"""The verdict on two runs, its reason, and the history's table."""

from datetime import UTC, date, datetime
from itertools import combinations_with_replacement, product
from pathlib import Path

import pytest

from afterword.pipeline.reports.findings import SEVERITIES, Finding
from afterword.pipeline.stores.findings import timeline, trends
from afterword.pipeline.stores.findings.sessions import Run

KINDS = {severity[0]: {"severity": severity} for severity in SEVERITIES} | {
    "?": {"rated": False},
    "d": {"severity": "Critical", "dismissed": "By design"},
    "f": {"severity": "Critical", "status": "fixed"},
}


def run(day, letters, stated=None, scope="web"):
    """Each letter is a finding of one of `KINDS`."""
    findings = [
        Finding(title=f"{letter}{n}", key=f"{letter}{n}", **KINDS[letter])
        for n, letter in enumerate(letters)
    ]
    metrics = {} if stated is None else {"Total violations": str(stated)}
    saved = datetime.min.replace(tzinfo=UTC)
    return Run(Path(f"{day}.md"), "audit", date(2026, 1, day), scope, saved, findings, metrics)


def told(previous, current):
    return f"{trends.verdict(previous, current)}: {trends.reason(previous, current)}"


def history(*runs):
    return "\n".join(timeline.as_markdown(next(timeline.timelines(runs, runs))))


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("HHL", "HL", "Improving: violations down from 3 to 2"),
        ("HHLL", "HHLL", "Stable: violations unchanged at 4"),
        ("C", "LL", "Worsening: violations up from 1 to 2"),
        (
            "C" + "L" * 10,
            "CCC" + "L" * 7,
            "Worsening: Critical up from 1 to 3, violations down from 11 to 10",
        ),
        ("CLL", "CH", "Worsening: High up from 0 to 1, violations down from 3 to 2"),
        ("LLL", "M", "Worsening: Medium up from 0 to 1, violations down from 3 to 1"),
        ("HLLL", "HM", "Improving: violations down from 4 to 2"),
        ("CLL", "HH", "Improving: violations down from 3 to 2"),
        ("HL", "HM", "Worsening: Medium up from 0 to 1, violations unchanged at 2"),
        ("C", "H", "Improving: Critical down from 1 to 0, violations unchanged at 1"),
        ("C", "?", "Stable: unrated findings up from 0 to 1, violations unchanged at 1"),
        ("H", "f", "Improving: violations down from 1 to 0"),
        ("dH", "H", "Stable: violations unchanged at 1"),
        ("H", "Hd", "Stable: violations unchanged at 1"),
        ("dd", "L", "Worsening: violations up from 0 to 1"),
    ],
)
def test_the_verdict_and_its_reason(before, after, expected):
    assert told(run(1, before), run(2, after)) == expected


@pytest.mark.parametrize(
    ("after", "stated", "expected"),
    [
        ("H", 30, "Improving: violations down from 40 to 30"),
        ("HL", 30, "Worsening: open findings up from 1 to 2, violations down from 40 to 30"),
        ("LL", 40, "Worsening: open findings up from 1 to 2, violations unchanged at 40"),
        ("C", 30, "Worsening: Critical up from 0 to 1, violations down from 40 to 30"),
        ("H", None, "Stable: violations unchanged at 1"),
        ("H", "5%", "Stable: violations unchanged at 1"),
    ],
)
def test_a_reports_own_count_cannot_hide_its_findings(after, stated, expected):
    assert told(run(1, "H", 40), run(2, after, stated)) == expected


def test_no_state_with_more_findings_or_more_criticals_is_better():
    states = ["".join(s) for n in range(4) for s in combinations_with_replacement("CHML", n)]
    for before, after, stated in product(states, states, (None, 8, 9)):
        if len(after) > len(before) or after.count("C") > before.count("C"):
            assert trends.verdict(run(1, before, 9), run(2, after, stated)) == "Worsening"


def test_a_dismissal_is_no_repair_where_the_runs_share_no_keys():
    before, after = run(1, "C"), run(2, "")
    after.findings.append(Finding(title="C0", key="other", **KINDS["d"]))
    assert trends.verdict(before, after) == "Stable"


def test_other_scopes_have_no_verdict():
    assert told(run(1, "H"), run(2, "", scope="api")).startswith("Not comparable: the skills or")


def test_the_history_has_one_measure():
    assert "| 2026-01-02 | 30 | 0 | ↓ Improving |\n| 2026-01-01 | 40 | 0 | Baseline |\n\n###" in (
        history(run(1, "H", 40), run(2, "H", 30))
    )
    assert "| 2026-01-02 | 2 | 0 | ↑ Worsening |\n| 2026-01-01 | 1 | 0 | Baseline |" in (
        history(run(1, "H", 40), run(2, "HH"))
    )


def test_the_history_names_scopes_only_where_they_differ():
    assert "Scope" not in history(run(1, "H"), run(2, "H", scope="Web."))
    assert "| 1 | 0 | Not comparable | api |\n| 2026-01-01 | 2 | 0 | Baseline | web |" in (
        history(run(1, "HH"), run(2, "H", scope="api"))
    )


def test_the_history_explains_a_trend_that_goes_against_its_column():
    assert "\nWorsening on 2026-01-02: Critical up from 0 to 1, violations down from 2 to 1." in (
        history(run(1, "LL"), run(2, "C"))
    )
