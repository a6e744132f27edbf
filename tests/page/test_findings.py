"""The findings views, with no browser."""

import json
import re
from datetime import date
from html import unescape

import pytest

import afterword
from tests.support.page import MARKUP, audit, signed_in, words

BANNER, FOCUS = "Banner colours bypass the semantic tier", "Focus ring has no token"
LOGIN, SPACING = "Login has no rate limit", "Spacing names carry a unit"
VIEWS = ["findings", "compare", "correlated"]


@pytest.fixture
def client():
    return signed_in()


def save(day, *findings, skill="tokens", **more):
    report = json.dumps({"findings": findings, **more})
    return afterword.save_findings(report, skill=skill, scope="web", day=date.fromisoformat(day))


def opened(client, view, title, attribute="data-source"):
    """The last row with that title."""
    rows = re.findall(r'(?s)<details class="finding.*?</details>', client.get(view).text)
    row = [each for each in rows if title in each][-1]
    return client.get(unescape(re.search(f'{attribute}="(.*?)"', row)[1]))


def test_more_criticals_are_not_shown_as_improving(client):
    audit("tokens", "2026-02-02", ("Low", SPACING), ("Low", FOCUS))
    audit("tokens", "2026-03-02", ("Critical", LOGIN))
    for view in "findings", "compare":
        told = words(client.get(view))
        assert "tokens Worsening" in told and "Improving" not in told
        assert "Critical up from 0 to 1, violations down from 2 to 1" in told


def test_a_line_has_one_measure(client):
    save("2026-01-05", {"title": LOGIN}, metrics={"Total violations": 40})
    save("2026-02-02", {"title": LOGIN}, metrics={"Total violations": 30})
    assert "Reported violations in tokens: from 40 on 5 Jan" in client.get("findings").text
    save("2026-03-02", {"title": LOGIN})
    assert "Open findings in tokens: from 1 on 5 Jan 2026 to 1 on" in client.get("findings").text


def test_each_scope_has_its_own_line_and_is_compared_with_itself(client):
    for month, scope in enumerate(["web", "api", "web", "api"], 1):
        audit("tokens", f"2026-0{month}-01", ("High", LOGIN), scope=scope)
    api, web = client.get("findings").text.split("<article")[1:]
    assert "Scope: api" in api and "from 1 on 1 Feb 2026 to 1 on 1 Apr 2026" in api
    assert "Scope: web" in web and "from 1 on 1 Jan 2026 to 1 on 1 Mar 2026" in web
    assert "Change 1 Feb 2026 1 Apr 2026" in words(client.get("compare"))
    link = unescape(re.search(r'href="(compare\?.*?)"', web)[1])
    assert "Change 1 Jan 2026 1 Mar 2026" in words(client.get(link))


@pytest.mark.parametrize("attribute", ["data-source", "href"])
@pytest.mark.parametrize("view", VIEWS)
def test_a_finding_opens_to_its_text(client, view, attribute):
    finding = {"title": BANNER, "subject": "Banner", "description": f"It is red. {MARKUP}"}
    for skill, day in ("a", "2026-02-02"), ("a", "2026-03-02"), ("b", "2026-03-02"):
        save(day, finding, skill=skill)
    page = opened(client, view, BANNER, attribute)
    assert f"It is red. {MARKUP}" in words(page) and "<img" not in page.text


def test_a_finding_names_its_source_also_among_search_results(client):
    path = audit("lint", "2026-02-02", ("High", LOGIN, "src/auth.py:12")).path
    text = path.read_text().replace("\nsaved_at:", '\nsource: "scan.md"\nsaved_at:')
    fields = "- Rated: no\n- Rule: B105\n- Line: 7 of the report\n- Key:"
    path.write_text(text.replace("- Key:", fields))
    result = re.search('data-source="(.*?)"', client.get("results?q=login+rate+limit").text)[1]
    for page in opened(client, "findings", LOGIN), client.get(unescape(result)):
        for fact in "Code src/auth.py:12", "Rule B105", "scan.md, line 7", "gives none", path.name:
            assert fact in words(page)


def test_a_findings_history_has_each_run_since_it_was_first_seen(client):
    save("2026-01-05", {"title": FOCUS})
    save("2026-02-02", {"title": LOGIN, "severity": "Low"})
    save("2026-03-02", {"title": LOGIN, "severity": "High", "status": "fixed"})
    afterword.dismiss_finding("T-01", reason="The proxy limits it")
    save("2026-04-06", {"title": FOCUS})
    audit("tokens", "2026-04-20", ("Low", SPACING), scope="api")
    save("2026-05-04", {"title": LOGIN, "severity": "Critical"})
    assert words(opened(client, "findings", LOGIN)).endswith(
        "History First seen 2 Feb 2026 2 Feb 2026 Low open T-01 2 Mar 2026 High fixed T-01 "
        "6 Apr 2026 Not reported 4 May 2026 Critical open T-01 Dismissed The proxy limits it"
    )


def test_a_finding_that_is_gone_says_so(client):
    page = client.get("story?key=gone")
    assert page.status_code == 400 and "No run has that finding" in words(page)


def test_open_findings_lead_and_only_they_count(client):
    save("2026-02-02", {"title": SPACING, "severity": "Low"})
    save(
        "2026-03-02",
        {"title": BANNER, "severity": "Critical"},
        {"title": FOCUS, "severity": "Critical", "status": "fixed"},
        {"title": SPACING, "severity": "Low"},
    )
    afterword.dismiss_finding("T-01", reason="By design")
    told = words(client.get("findings"))
    assert "1 open finding 0 critical" in told
    assert re.search(f"{SPACING}.* 1 dismissed .*{BANNER}.*By design.* 1 fixed .*{FOCUS}", told)
    told = words(client.get("compare"))
    assert "0 new · 1 still open · 1 resolved · 1 dismissed" in told
    assert told.index(SPACING) < told.index(FOCUS) < told.index(BANNER)


@pytest.mark.parametrize("is_alone", [False, True])
@pytest.mark.parametrize("view", VIEWS)
def test_a_damaged_run_is_shown_with_its_cause(client, view, is_alone):
    for day in [] if is_alone else ["2026-01-05", "2026-02-02"]:
        audit("tokens", day, ("High", LOGIN))
    (path := audit("tokens", "2026-03-02", ("High", LOGIN)).path).write_text("ruined")
    told = words(client.get(view))
    assert "1 run cannot be read" in told and path.name in told and "front matter needs" in told
    assert "No audit is kept yet" not in told


def test_two_runs_of_one_day_are_told_apart(client):
    for title in LOGIN, FOCUS:
        audit("tokens", "2026-02-02", ("High", title))
    first, second = "2 Feb 2026 (run 1)", "2 Feb 2026 (run 2)"
    assert f"From {second} {first} to" in (told := words(client.get("compare")))
    assert f"Change {first} {second}" in told
    assert re.findall('<th scope="row">(.*?)<', client.get("findings").text) == [second, first]


def test_a_pattern_keeps_its_stars(client):
    text = "Leaks in src/a_*.cpp and src/b_*.cpp"
    save("2026-02-02", {"title": text, "subject": "src/a_*.cpp", "description": f"{text}, twice."})
    assert f"{text} T-01 · src/a_*.cpp" in words(client.get("findings"))
    assert f"{text}, twice." in words(opened(client, "findings", "Leaks"))
