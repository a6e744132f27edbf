"""What a report leaves unstated: judged by the fitted weights, and by a model."""

import json
import re

import pytest

import afterword
from tests.support import Refusal

PROSE = (
    "We read the code for two days.\n\nThe cache is never cleared after a deploy, so users see "
    "old prices.\n\nThe tests are excellent.\n"
)
REPORTS = {
    "an inventory and a checklist": (
        "# Licences\n## Dependencies\n| Package | Version | Licence |\n|-|-|-|\n"
        "| quill | 2.1 | MIT |\n| reed | 0.4 | Apache-2.0 |\n\n## Release checklist\n"
        "- [ ] Tag the release\n- [x] Update the notices\n\n## Problems\n"
        "- The bundled font has no licence file, so we may not ship it ←\n"
    ),
    "a roadmap that retells": (
        "# Review\n## Weaknesses\n### 1. The export holds every row in memory ←\n"
        "A large account exhausts the worker.\n### 2. Retries have no backoff ←\n"
        "An outage becomes a flood of requests.\n\n## Roadmap\n"
        "1. Stream the export, so that rows are not held in memory\n2. Add backoff to retries\n"
    ),
    "two styles": (
        "# Audit\n## Findings\n| ID | Severity | Finding |\n|-|-|-|\n"
        "| A-1 | High | Login has no rate limit ← |\n\n## Other problems\n"
        "- The upload handler leaks a file descriptor on every error ←\n"
        "- The date picker cannot be used with a keyboard ←\n\n## What works well\n"
        "- No secrets are in the repository\n- Every endpoint validates its input\n"
    ),
    "a second review": (
        "# Second review\n## Resolved since the last review\nThese were checked:\n"
        "- The export now streams its rows ←\n- Retries wait longer each time ←\n\n"
        "## Still open\n- The cache is never cleared ←\n"
    ),
    "another language": (
        "# Prüfung\n## Stärken\n- Die Tests sind schnell und vollständig\n\n## Schwächen\n"
        "- Fehler beim Speichern werden verschluckt ←\n"
        "- Es fehlt ein Index auf der Kundennummer ←\n"
    ),
}


def lines_found(text):
    return [each.line for each in afterword.parse_findings(text).findings]


def citing(*cited):
    fields = ("line", "severity", "fixed_on")
    found = [dict(zip(fields, each, strict=True)) for each in cited]
    return lambda _: json.dumps({"findings": found})


@pytest.mark.parametrize("kind", REPORTS)
def test_the_weights_tell_findings_from_the_rest(kind):
    marked = [n for n, line in enumerate(REPORTS[kind].split("\n"), 1) if "←" in line]
    assert lines_found(REPORTS[kind].replace(" ←", "")) == marked


def test_prose_needs_no_model_and_its_finding_is_unrated():
    report = afterword.parse_findings(PROSE)
    assert [(f.line, f.severity, f.rated) for f in report.findings] == [(3, "Medium", False)]
    assert "no known severity" in report.warnings[-1]


def test_a_severity_in_unknown_words_is_read_but_not_trusted():
    (found,) = afterword.parse_findings(
        "## Kleinigkeiten\n- Die Links im Fuß sind veraltet\n"
    ).findings
    assert (found.severity, found.rated) == ("Low", False)


def test_a_capable_model_cites_lines_and_code_checks_them(model):
    model.script = citing((5, "High", 1), (3, None, 99), (2, None, None), (99, None, None))
    found = afterword.parse_findings(PROSE).findings
    assert [(f.line, f.severity, f.rated, f.status) for f in found] == [
        (3, "Medium", False, "open"),
        (5, "High", False, "fixed"),
    ]
    assert len(model.requests) == 1 and "[3] The cache" in str(model.requests)


def test_no_model_removes_lowers_or_closes_what_is_stated(model):
    text = f"{PROSE}\n- [Critical] Anyone can delete stock records\n  Status: open\n"
    for script in (citing(), citing((7, "Low", 1))):
        model.script = script
        (found,) = afterword.parse_findings(text).findings
        assert (found.line, found.severity, found.status) == (7, "Critical", "open")
    assert len(model.requests) == 2


def test_a_model_that_finds_nothing_does_not_make_a_clean_run(model, cli, project):
    model.script = citing()
    ran = cli("findings", "save", "-", "--skill", "a", stdin=PROSE)
    assert ran.code == 2 and "does not plainly say" in ran.err and not list(project.iterdir())


def test_a_model_failure_halfway_saves_nothing(model, cli, project):
    model.script = lambda r: (
        citing((3, None, None))(r) if len(model.requests) == 1 else Refusal(400)
    )
    ran = cli("findings", "save", "-", "--skill", "a", stdin=(PROSE + "\n") * 140)
    assert ran.code == 1 and len(model.requests) == 2 and not list(project.iterdir())


def test_a_small_model_settles_only_doubts_in_at_most_three_calls(model, configure):
    configure("thorough = false")
    notes = "".join(
        f"- The {part} {remark}.\n"
        for part in ("cache", "export", "login page", "scheduler", "mailer", "search index")
        for remark in ("is large", "reads two tables", "was rewritten in May", "could be simpler")
    )
    text = f"# Review\n## Notes\n{notes}\n## Findings\n- [High] Login has no rate limit\n"
    counts = []
    for verdict in ("other", "problem"):
        model.script = lambda request, verdict=verdict: json.dumps(
            dict.fromkeys(re.findall(r"item_\d+", request["messages"][-1]["content"]), verdict)
        )
        model.requests.clear()
        counts.append(len(lines_found(text)))
        assert 0 < len(model.requests) <= 3 and "rate limit" not in str(model.requests)
    assert 1 <= counts[0] < counts[1]
