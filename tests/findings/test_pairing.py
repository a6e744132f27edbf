"""Which finding of one run is which of the next."""

import json
import re
from datetime import date

import pytest

import afterword
from tests.findings.saving import FOCUS, LOGIN, classes, finding, save
from tests.support import Refusal

EXPORT = "The export loads every row into memory"
STREAMED = "Large accounts crash the worker that builds the export"


def second_review(first, second):
    for month, text in enumerate((first, second), 1):
        afterword.save_findings(text, skill="review", day=date(2026, month, 1))
    compared = afterword.compare_findings()
    return [(p.previous.title, p.current.status, p.current.severity) for p in compared.pairs]


def test_a_bare_name_with_a_status_is_the_earlier_finding():
    pairs = second_review(
        f"### R-1 [High] {LOGIN}\n### R-2 [Critical] {EXPORT}\n",
        "| ID | Status |\n|---|---|\n| R-1 | Fixed |\n| R-2 | Still open |\n",
    )
    assert pairs == [(LOGIN, "fixed", "High"), (EXPORT, "open", "Critical")]
    assert afterword.findings_history()[0].findings[1].title == EXPORT


def test_a_finding_that_says_what_it_was_called_pairs_with_that():
    pairs = second_review(
        f"### R-1 [High] {LOGIN}\n### R-2 [Low] {FOCUS}\n",
        "### R-2 [High] Passwords can be guessed without end (was R-1)\n",
    )
    assert pairs == [(LOGIN, "open", "High")]


def test_earlier_findings_listed_by_their_fixes_are_paired():
    pairs = second_review(
        f"| ID | Severity | Issue |\n|-|-|-|\n| B-1 | High | {LOGIN} |\n| B-2 | Low | {EXPORT} |\n",
        "## Resolved\n- B-2: rows are now streamed\n\n## Still open\n- No rate limit on login\n",
    )
    assert pairs == [(EXPORT, "fixed", "Low"), (LOGIN, "open", "High")]


def test_another_advisory_in_the_same_words_is_another_finding():
    save("2026-01-01", "CVE-2031-1111 lets a request crash the parser of quill")
    save("2026-02-01", "A request can crash the quill parser, see CVE-2031-2222")
    assert list(classes()) == ["resolved", "new"]


@pytest.mark.parametrize(
    ("later", "pairs"),
    [
        ({"title": "Reworded", "subject": "a.py:90"}, True),
        ({"subject": "moved/a.py:3"}, True),
        ({"fingerprint": "hash=b"}, False),
        ({"fingerprint": "other=b"}, True),
        ({"rule": "S2"}, False),
    ],
)
def test_a_scanners_rule_and_fingerprint_decide(later, pairs):
    earlier = finding("Use of eval", rule="S1", subject="a.py:3", fingerprint="hash=a")
    save("2026-01-01", earlier)
    save("2026-02-01", earlier | later)
    assert list(classes()) == (["persistent"] if pairs else ["resolved", "new"])


@pytest.mark.parametrize("verdict", ["same", "different"])
def test_a_doubtful_pair_is_settled_once_and_kept_in_the_run(model, verdict, monkeypatch):
    model.script = lambda request: json.dumps(
        dict.fromkeys(re.findall(r"item_\d+", request["messages"][-1]["content"]), verdict)
    )
    save("2026-01-01", EXPORT, LOGIN)
    save("2026-02-01", LOGIN, STREAMED)
    assert (STREAMED in classes()["persistent"]) == (verdict == "same")
    assert len(model.requests) == 1 and LOGIN not in str(model.requests)
    answer = classes()
    monkeypatch.setenv("AFTERWORD_MODEL", "none")
    assert classes() == answer


def test_a_model_that_fails_costs_no_run(model, warnings_logged):
    model.script = lambda _: Refusal(400)
    save("2026-01-01", EXPORT, LOGIN)
    assert save("2026-02-01", LOGIN, STREAMED).created and model.requests
    assert LOGIN in classes()["persistent"]


def test_a_wrong_pair_is_mended_by_its_key():
    first = save("2026-01-01", LOGIN).path
    second = save("2026-02-01", FOCUS).path
    key = re.search("- Key: .*", first.read_text())[0]
    second.write_text(re.sub("- Key: .*", key, second.read_text()))
    assert classes() == {"persistent": [FOCUS]}
