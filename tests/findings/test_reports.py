"""Reading reports of every shape."""

import json
import subprocess
import sys

import pytest

import afterword
from tests.support import MADE_UP_KEY, files_holding

EXPECTED = [("High", "open", "Login has no rate limit"), ("Low", "fixed", "Footer links are stale")]
SHAPES = {
    "session": (
        "## Findings\n### SA-01 [High] — Login has no rate "
        "limit\nText.\n\n### SA-02 [Low]: Footer links are "
        "stale\n- Status: fixed\nText.\n"
    ),
    "table": (
        "| Finding | Severity | ID | Status |\n"
        "|---|---|---|---|\n| **Login has no rate limit.** "
        "See `a|b`. | 🟠 **HIGH** | SA-01 | Open |\n| Footer "
        "links are stale | low | SA-02 | ✅ Resolved |\n\n## "
        "Recommendations\n1. SA-01: add a limiter (High)\n"
    ),
    "struck row": (
        "| ID | Severity | Description |\n|---|---|---|\n| SA-01 | High | Login has no "
        "rate limit |\n| SA-02 | Low | ~~Footer links are stale~~ |\n"
    ),
    "bold lines": (
        "**SA-01 | High | Auth** — Login has no rate limit. "
        "More.\n**SA-02 | Low | Docs** — [Fixed] Footer "
        "links are stale.\n"
    ),
    "fields": (
        "# Audit\n\n## 1. Login has no rate limit\n**Severity:** High\n**Confidence:** "
        "Low\n\n```\n# Critical: not a heading\n```\n\n## 2. Footer links are stale\n- "
        "Severity: Minor\n- Status: Fixed\n\n## Summary\n| Severity | Count |\n"
        "|---|---|\n| High | 1 |\n"
    ),
    "field tables": (
        "## Issues\n### Login has no rate limit\n| Field | Value |\n|---|---|\n| "
        "Severity | High |\n\n### Footer links are stale\n| Field | Value |\n|---|---|\n"
        "| Severity | Low |\n| Status | Fixed |\n"
    ),
    "sections": (
        "## Critical\nNone.\n\n## High priority\n- [ ] Login has no rate limit\n\n## "
        "Minor issues (1)\n- [x] Footer links are stale\n\n## Recommendations\n### High "
        "priority\n- Add a limiter soon\n"
    ),
    "tags": "- [HIGH] Login has no rate limit\n- **Low:** Footer links are stale (fixed)\n",
    "tagged headings": (
        "### 🟠 HIGH: Login has no rate limit\n- **Where:** "
        "auth.py\n\n### Footer links are stale (Low) ✅ "
        "FIXED\nText.\n"
    ),
    "table and sections": (
        "| # | Issue | Severity |\n|---|---|---|\n| 1 | No rate limit on login | High |\n"
        "| 2 | Stale footer links | Low |\n\n## Findings\n### 1. Login has no rate "
        "limit\nText.\n### 2. Footer links are stale\nStatus: fixed\n"
    ),
    "plain text": (
        "SECURITY AUDIT\n==============\n\nHIGH: Login has no rate limit.\nLOW - Footer "
        "links are stale. [resolved]\n"
    ),
    "underlined": (
        "High\n----\n1) Login has no rate limit\n\nLow\n---\n1) Footer links are stale (fixed)\n"
    ),
    "another language": (
        "## Gravedad\n## Prioridad alta\n### Login has no "
        "rate limit\nx\n## Prioridad baja\n### Footer links "
        "are stale ✅ Resuelto\nx\n"
    ),
    "csv": (
        'Audit of May\n\nSeverity;Title;Status\nHigh;"Login has no rate limit";open\nLOW;'
        "Footer links are stale;Fixed\n"
    ),
}


@pytest.mark.parametrize("saved_as", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("shape", SHAPES)
def test_regular_shapes_need_no_model(shape, saved_as, tmp_path, model):
    text = SHAPES[shape]
    (path := tmp_path / "report").write_bytes(text.replace("\n", "\r\n").encode(saved_as))
    findings = afterword.parse_findings(path).findings
    assert [(f.severity, f.status, f.title) for f in findings] == EXPECTED and not model.requests
    assert all(f.title in text.split("\n")[f.line - 1] for f in findings)


def test_header_summary_metrics_and_recommendations():
    report = afterword.parse_findings(
        "**Skill:** `skills/token-audit`\n**Source:** Harbour\n**Date:** 4 May 2026\n\n"
        "## Summary\nOne is open.\n\n"
        "| Metric | Value |\n|---|---|\n| Unused | 18 (9%) |\n\n## Findings\n"
        "| ID | Location | Dimension | Severity | Description |\n|-|-|-|-|-|\n| TA-01 | "
        "Banner | Value | High | Raw red |\n\n"
        "## Recommendations\n1. Fix TA-01.\n"
    )
    assert (report.skill, report.scope, str(report.day), report.summary) == (
        "token-audit",
        "Harbour",
        "2026-05-04",
        "One is open.",
    )
    assert (report.metrics, report.recommendations) == ({"Unused": "18 (9%)"}, ["Fix TA-01."])
    assert [(f.subject, f.category) for f in report.findings] == [("Banner", "Value")]


@pytest.mark.parametrize(
    "header",
    [
        "Generated: 2026-05-05",
        "**Consolidated:** 2026-05-05",
        "**Generated:** 5 May 2026 | **Commit:** 0a1b2c3",
        "Generated: 2026-04-01\nLast updated: 2026-05-05 (second pass)",
        "Дата: 2026-05-05",
    ],
)
def test_the_run_is_dated_as_its_report_is(header):
    saved = afterword.save_findings(f"# Audit\n{header}\n\n- [High] No rate limit", skill="a")
    assert saved.path.name.startswith("2026-05-05-")


def test_a_title_names_the_problem_and_keeps_its_stars():
    report = afterword.parse_findings(
        "| ID | Severity | File | Issue |\n|-|-|-|-|\n"
        "| A-1 | High | `src/a_*.cpp` | **REAL DEFECT**: the retry loop never ends |\n"
        "| A-2 | Low | src/**/*.py | Nothing under src/**/*.py is linted |\n"
    )
    assert [(f.title, f.subject) for f in report.findings] == [
        ("REAL DEFECT: the retry loop never ends", "src/a_*.cpp"),
        ("Nothing under src/**/*.py is linted", "src/**/*.py"),
    ]


def test_too_much_prose_is_refused_before_any_is_weighed():
    with pytest.raises(afterword.InputError, match="more than 5,000 of its passages"):
        afterword.parse_findings("- The page is slow\n" * 5001)


def test_a_long_report_loses_nothing_that_it_states():
    text = "".join(f"### A-{n} [Low] Slow page {n}\nIt takes a minute.\n\n" for n in range(3000))
    assert len(afterword.parse_findings(text).findings) == 3000


def test_a_missing_id_or_severity_is_supplied(cli):
    given = {
        "findings": [
            {"id": "TA-01", "severity": "High", "title": "A"},
            {"severity": "odd", "description": "B"},
        ]
    }
    ran = cli("findings", "save", "-", "--skill", "token-audit", "--json", stdin=json.dumps(given))
    assert "Medium" in ran.err
    assert [(f.id, f.severity) for f in afterword.findings_history()[0].findings] == [
        ("TA-01", "High"),
        ("TA-02", "Medium"),
    ]


def test_an_unknown_severity_in_a_table_loses_no_row():
    report = afterword.parse_findings(
        "| ID | Severity | Finding |\n|-|-|-|\n| A-1 | High | Slow page |\n| A-2 | Spicy "
        "| Odd font |\n| A-3 | | Old logo |\n"
    )
    assert [f.rated for f in report.findings] == [True, False, False] and report.warnings
    assert [f.severity for f in report.findings] == ["High", "Medium", "Medium"]


@pytest.mark.parametrize(
    "text",
    [
        "# Audit\n\nNo findings.\n",
        "## Findings\nNone.\n",
        "## Result\nAll 12 checks passed.\n",
        '{"findings": []}',
    ],
)
def test_a_report_that_says_it_found_nothing_is_a_run(cli, text):
    assert "Findings: 0\n" in cli("findings", "save", "-", "--skill", "a", stdin=text).out


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Lunch is at noon today.",
        "Severity,Title\nHigh,\n",
        "\0\1\2",
        '{"runs": [{"tool": {}}]}',
        '{"findings": [',
        "## Fonts\nNo issues.\n\n## Login\nThis part is yet to be read.",
        "There are no findings for the fonts, which is all that we have read so far.",
        'npm warn config production\n{"auditReportVersion": 2, "vulnerabilities": {}}',
    ],
)
def test_what_is_not_understood_saves_nothing(cli, project, text):
    ran = cli("findings", "save", "-", "--skill", "a", stdin=text)
    assert ran.code == 2 and len(ran.err.splitlines()) == 1 and not list(project.iterdir())


def test_sarif_from_real_ruff(project):
    (project / "a.py").write_text("import os\nimport sys\n")
    command = [
        sys.executable,
        "-m",
        "ruff",
        "check",
        "--isolated",
        "--no-cache",
        "--select=F",
        "--output-format=sarif",
    ]
    sarif = subprocess.run(command, capture_output=True, text=True).stdout
    report = afterword.parse_findings(sarif)
    assert report.skill == "ruff"
    assert [(f.category, f.subject, f.rated) for f in report.findings] == [
        ("F401", "a.py:1", False),
        ("F401", "a.py:2", False),
    ]
    assert all(sarif.split("\n")[f.line - 1].strip() == "{" for f in report.findings)


@pytest.mark.parametrize("flags", [["--json"], []])
def test_parse_pipes_into_save(cli, flags):
    parsed = cli("findings", "parse", "-", *flags, stdin=SHAPES["table"]).out
    assert cli("findings", "save", "-", "--skill", "a", stdin=parsed).code == 0
    assert [
        (f.severity, f.status, f.title) for f in afterword.findings_history()[0].findings
    ] == EXPECTED


@pytest.mark.parametrize(
    "text",
    [f"- [HIGH] The key {MADE_UP_KEY} is in git", json.dumps([{"title": f"Key {MADE_UP_KEY}"}])],
)
def test_a_report_is_redacted(text, tmp_path):
    afterword.save_findings(text, skill="a")
    assert afterword.recall("key").results and not files_holding(tmp_path, MADE_UP_KEY)


@pytest.mark.parametrize(
    "text",
    ["[" * 60 + "]" * 60, "[1, " * 5000, "> " * 51 + "[High] No limit", "> - " * 30 + "No limit"],
    ids=["lists", "cut off", "quotes", "both"],
)
def test_a_report_that_is_nested_too_deep_says_so(text):
    with pytest.raises(afterword.InputError, match="nested more than 50 levels"):
        afterword.parse_findings(text)


@pytest.mark.parametrize("opening", ["[[Audit]]", "[1] See below", "<!-- to do", "<pre>"])
def test_a_bracket_or_an_unclosed_comment_hides_no_finding(opening):
    text = f"{opening}\n## Findings\n### A-1 [High] One thing\n<!-- more\n### A-2 [Low] Another\n"
    text += "<!--\n### A-3 [Low] Withdrawn\n-->\n"
    assert [each.id for each in afterword.parse_findings(text).findings] == ["A-1", "A-2"]
