"""What a report states outright holds, whatever is judged of the rest."""

import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

import afterword
from afterword.pipeline.reports import vocabulary
from afterword.pipeline.reports.findings import SEVERITIES
from afterword.pipeline.reports.reading import read_report

LIKE_PASSES = [
    "All API keys are stored in clear text",
    "None of the admin endpoints check authorisation",
    "Passes user input straight to eval",
]
TITLES = [
    *LIKE_PASSES,
    "Anyone can delete stock records",
    "Good passwords are rejected",
    "Fixed-width columns cut off prices",
    "No findings are written to the audit log",
    "Orders (completed) can still be edited",
    "The handler answers 200 (OK) to errors",
    "All forged tokens pass",
    "404 errors",
    "Die Sitzung läuft nie ab",
]
WORDS = """incomplete disclosed complete list of findings fixed-point closed resolved done summary
    inventory service scope metrics endpoint plan passed checks strengths recommendations legend
    appendix false positives non-issues what works well fine out top 5 roadmap orders hostnames
    beta критичные исправления 已修复的 总结 ✅""".split()
FORMS = [
    "### S-{n} [{severity}] — {title}\nSeen on the staging site.\n",
    "### {title}\n**Severity:** {severity}\n",
    "- [{severity}] {title}",
    "**{severity}:** {title}.\n",
    "1. **{title}** ({severity})",
    "| Severity | Finding |\n|---|---|\n| {severity} | {title} |\n",
]


def read(text):
    return [(f.severity, f.status, f.title) for f in afterword.parse_findings(text).findings]


@settings(
    max_examples=200, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(
    st.lists(
        st.tuples(
            st.lists(st.sampled_from(WORDS) | st.text(st.characters(categories=["L"])), max_size=4),
            st.sampled_from(FORMS),
            st.sampled_from(SEVERITIES),
            st.sampled_from(TITLES),
        ),
        min_size=1,
        max_size=4,
        unique_by=lambda each: each[3],
    )
)
def test_a_finding_with_a_severity_is_never_lost_or_closed_by_its_heading(sections):
    text = "# Audit\n"
    for n, (heading, form, severity, title) in enumerate(sections):
        # A heading that is a status and nothing else does state that status.
        assume(vocabulary.status_label(" ".join(heading)) != "fixed")
        text += f"\n## {' '.join(heading)}\n\n{form.format(n=n, severity=severity, title=title)}\n"
    found = {(f.severity, f.status, f.title) for f in read_report(text, "report").findings}
    assert found >= {(severity, "open", title) for _, _, severity, title in sections}


@pytest.mark.parametrize(
    "heading",
    [
        "Incomplete error handling",
        "Disclosed vulnerabilities",
        "Complete list of findings",
        "Inventory service",
        "OAuth scope handling",
        "Metrics endpoint",
    ],
)
def test_a_part_of_a_heading_neither_closes_nor_drops(heading):
    text = (
        "## Findings\n### SEC-01 [Low] — Footer links are stale\n\n"
        f"## {heading}\n### SEC-02 [Critical] — Anyone can delete stock records\n"
    )
    assert read(text)[1:] == [("Critical", "open", "Anyone can delete stock records")]


@pytest.mark.parametrize("heading", ["Fixed", "Resolved since the last review", "Исправлено"])
def test_a_heading_that_is_a_status_gives_it(heading):
    assert read(f"## {heading}\n- [High] No rate limit") == [("High", "fixed", "No rate limit")]


@pytest.mark.parametrize("form", ["- {}\n", "{}.\n\n", "### {}\n"])
@pytest.mark.parametrize("opening", ["", "We found these:\n\n"])
def test_an_entry_that_opens_like_a_pass_is_a_finding(form, opening):
    text = f"## Critical\n{opening * form.startswith(('-', '#'))}"
    text += "".join(map(form.format, LIKE_PASSES))
    assert read(text) == [("Critical", "open", title) for title in LIKE_PASSES]


@pytest.mark.parametrize("status", ["open", "Partly fixed", "Fixed in part", "Closed (won't fix)"])
def test_a_stated_status_outranks_a_mark(status):
    text = f"### SEC-01 [Critical] — Tokens never expire ✅\n- Status: {status}\n"
    assert [each[:2] for each in read(text)] == [("Critical", "open")]


@pytest.mark.parametrize(
    "text",
    [
        "- [High] quill 1.0 can be crashed by a request (fixed in 1.2.3)",
        "- [High] A failed login answers 200 (OK)",
        "- [High] The door's state is always shown as: closed",
        "### Retries repeat the charge\n- Severity: High\n- Result: Done in 3 seconds, twice",
        "| Number | Severity | Finding | Status |\n|-|-|-|-|\n| 1 | High | No backups | N/A |",
        "- [High] No backups\n\n## Totals\n| Severity | Findings |\n|-|-|\n| High | 1 |",
    ],
)
def test_a_word_in_passing_is_no_label(text):
    assert [each[:2] for each in read(text)] == [("High", "open")]


def test_a_key_header_hides_nothing_after_it():
    text = (
        "- [Low] test.pem starts with `-----BEGIN RSA PRIVATE KEY-----`, a dummy\n"
        "- [High] Login has no rate limit\n- [Critical] SQL injection in search\n"
    )
    assert [each[0] for each in read(text)] == ["Low", "High", "Critical"]


def test_a_row_like_a_section_is_kept_beside_the_one_that_retells_it():
    text = (
        "## Summary\n| Severity | Finding |\n|-|-|\n| High | Login has no rate limit |\n"
        "| High | Signup has no rate limit |\n\n## Details\n### [High] Login has no rate limit\n"
    )
    assert sorted(each[2][:5] for each in read(text)) == ["Login", "Signu"]


def test_unindented_bullets_belong_to_the_numbered_item_before_them():
    text = "## High\n1) Login has no rate limit\n- Seen today\n- Fix: add one\n\n2) No backups\n"
    assert [each[2] for each in read(text)] == ["Login has no rate limit", "No backups"]


def test_a_report_in_two_languages_tells_each_finding_once():
    text = (
        "# Review\n### 1. High: the upload is not checked\nIt is in `save_file` of `upload.py`.\n"
        "# Ревью\n### 1. High: загрузка не проверяется\n"
        "Это происходит в функции `save_file` модуля `upload.py`.\n"
    )
    assert len(read(text)) == 1


def test_fields_belong_to_the_entry_before_them():
    text = (
        "## Results\n**Issue:** Login has no rate limit\n**Severity:** High\n\n"
        "**Issue:** Footer links are stale\n**Severity:** Low\n"
    )
    assert read(text) == [
        ("High", "open", "Login has no rate limit"),
        ("Low", "open", "Footer links are stale"),
    ]


def test_folded_html_hides_nothing():
    text = "<details><summary>[High] Login has no rate limit</summary>\nSeen today.\n</details>\n"
    assert read(text) == [("High", "open", "Login has no rate limit")]
