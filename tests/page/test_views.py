"""What each view shows and does, with no browser."""

import re
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta
from html import unescape

import pytest

import afterword
from afterword import activity
from afterword.pipeline.blocks.kinds import Hold
from afterword.ui import marking, wording
from tests.support import MADE_UP_KEY, Refusal, candidate, snapshot
from tests.support.page import FEW, MANY, MARKUP, NEW, OLD, audit, hold, recalled, signed_in, words
from tests.support.sessions import SESSION

BANNER, FOCUS = "Banner colours bypass the semantic tier", "Focus ring has no token"
LOGIN, SPACING = "Login has no rate limit", "Spacing names carry a unit"


@pytest.fixture
def client():
    return signed_in()


def undo_offered(client, page, back="review"):
    batch = re.search(
        r'action="undo">\s*<input type="hidden" name="batch" value="(\w+)"', page.text
    )[1]
    return client.post("undo", data={"batch": batch, "back": back})


@pytest.mark.parametrize(
    ("view", "advice"),
    [
        ("review", "afterword run"),
        ("memories", "afterword remember"),
        ("memories?q=port", "Nothing is stored yet"),
        ("findings", "afterword findings save"),
        ("compare", "No audit has two runs"),
        ("correlated", "two different audits"),
        ("activity", "Nothing was written yet"),
    ],
)
def test_an_empty_view_says_what_to_do(client, view, advice):
    page = client.get(view)
    assert page.status_code == 200 and advice in words(page)


def test_a_held_item_stands_beside_its_reason_rival_and_evidence(client, transcript):
    afterword.run(transcript(f"Remember that {OLD}", session="a"))
    afterword.run(transcript(f"Remember that {NEW}", session="b", day="2026-03-03"))
    page = client.get("")
    assert page.url.path.endswith("/review")
    assert f"Proposed {NEW} Conflicts with {OLD}" in words(page)
    assert f"Evidence Remember that {NEW} You, line 1 Session b" in words(page)
    assert re.findall("<mark>(.*?)</mark>", page.text) == ["4000", "3000"]
    assert wording.reason("CONTRADICTION") in words(page)


@pytest.mark.parametrize(
    ("action", "fields", "stored"),
    [
        ("accept", {}, {NEW: [], OLD: ["superseded"]}),
        ("accept", {"keep_both": "1"}, {NEW: [], OLD: []}),
        (
            "accept",
            {"text": NEW.replace("4", "5")},
            {NEW.replace("4", "5"): [], OLD: ["superseded"]},
        ),
        ("reject", {}, {OLD: []}),
    ],
)
def test_each_decision_is_carried_out_and_can_be_undone(client, store, action, fields, stored):
    held = hold()
    before = snapshot(store)
    page = client.post(action, data={"id": held, **fields})
    assert recalled("dev server port") == stored and "Nothing waits for you" in words(page)
    page = undo_offered(client, page)
    assert snapshot(store) == before and "Undone" in words(page) and NEW in words(page)


def test_undo_walks_back_through_the_pages_decisions_and_spares_other_writes(client):
    for held in (hold(), hold(FEW, MANY)):
        client.post("reject", data={"id": held})
    afterword.remember("The exporter is written in Go 1.22.", is_global=True)
    page = undo_offered(client, undo_offered(client, client.get("review")))
    assert len(afterword.review()) == 2 and recalled("exporter Go")
    assert 'action="undo"' not in page.text


def test_a_wording_that_is_refused_loses_neither_the_item_nor_what_was_typed(client):
    held = hold()
    assert "wording is empty" in words(client.post("accept", data={"id": held, "text": " "}))
    page = client.post("accept", data={"id": held, "text": f"Port 4000 takes {MADE_UP_KEY}"})
    assert 'role="alert"' in page.text and "Port 4000 takes" in page.text
    assert [item.block.detail for item in afterword.review()] == [NEW]


def test_an_item_whose_folder_is_missing_says_so_and_gets_it(client, configure, store):
    configure('[memory.targets.fact]\npath = "new/facts.md"')
    afterword.save([candidate(OLD)])
    (held,) = afterword.review()
    assert "Accepting creates it" in words(client.get("review"))
    client.post("accept", data={"id": held.id})
    assert OLD in (store / "new" / "facts.md").read_text()


def test_many_held_items_come_in_pages(client, configure):
    configure('[memory.targets.fact]\npath = "new/facts.md"')
    afterword.save([candidate(f"Shard {n} is on host db-{n}.") for n in range(27)])
    first = client.get("review")
    second = client.get(re.search(r'rel="next" href="(.*?)"', first.text)[1])
    assert [page.text.count("<article") for page in (first, second)] == [25, 2]
    assert "26 to 27 of 27" in words(second)


def test_a_drafted_episode_keeps_its_lines_through_an_edit(client, project, transcript):
    afterword.init()
    afterword.run(transcript(*SESSION))
    (draft,) = (item for item in afterword.review() if item.block.record == "episode")
    page = client.get("review")
    assert f"{wording.reason('DRAFT')} episode" in words(page)
    parts = re.findall(r'(?s)<p class="stored part.*?>(.*?)</p>', page.text)
    assert unescape("\n\n".join(parts)) == draft.block.detail
    typed = draft.block.detail.replace("14 tests", "15 tests").replace("\n", "\r\n")
    client.post("accept", data={"id": draft.id, "text": typed})
    (written,) = project.glob(".ai/memory/episodes/*.md")
    assert b"15 tests" in written.read_bytes() and b"\r" not in written.read_bytes()


def test_every_reason_to_hold_has_a_wording_of_its_own():
    assert len({wording.reason(each) for each in Hold}) == len(Hold)


def test_ids_give_way_to_words_but_not_in_paths_or_the_persons_own_text():
    kept = "in /a/0123456789/b.md and 0123456789.md, “commit 0123456789”"
    titles = {"abcdef0123": "Ports"}
    told = wording.without_ids(f"abcdef0123, not 0123456789, {kept}", titles.get)
    assert told == f"“Ports”, not an item, {kept}"


def test_of_two_projects_that_hold_the_same_item_the_chosen_one_is_decided(
    client, configure, tmp_path
):
    configure('[memory.targets.fact]\npath = "new/facts.md"')
    (other := tmp_path / "shop").mkdir()
    for where in None, other:
        afterword.save([candidate(OLD)], project=where)
    ours, theirs = afterword.review()
    client.post("reject", data={"id": ours.id, "owner": theirs.project_key})
    assert ours.id == theirs.id and afterword.review() == [ours]


def test_marks_escape_and_survive_overlaps():
    assert marking.marked("<a>bcd", [(0, 4), (3, 5)]) == "<mark>&lt;a&gt;b</mark><mark>c</mark>d"
    assert marking.against("Nothing <alike> here", OLD) == "Nothing &lt;alike&gt; here"
    assert marking.with_code("<b> `<i>`") == "&lt;b&gt; <code>&lt;i&gt;</code>"


def test_search_highlights_filters_and_leads_to_quotes_and_forgetting(client, transcript):
    afterword.run(transcript(f"Remember that {OLD}"))
    audit("security", "2026-02-02", ("High", "The dev server is open to the network"))
    assert "2 results" in words(page := client.get("memories?q=dev+server"))
    assert "<mark>server</mark>" in page.text
    page = client.get("results?q=dev+server&kind=memory")
    assert "1 result," in words(page)
    page = client.get(re.search(r"memory\?record=\w+", page.text)[0])
    memory, told = re.search(r'name="id" value="(\w+)"', page.text)[1], words(page)
    assert f"Remember that {OLD} You, line 1" in told and "Wrote “The dev server" in told
    page = client.post("forget", data={"id": memory, "back": "memories?q=dev+server"})
    assert OLD not in words(page) and "1 result," in words(page)
    assert OLD in words(undo_offered(client, page, "memories?q=dev+server"))


def test_search_spans_the_projects_own_stores(client):
    afterword.episode.add("Faster export", sections={"goal": "Finish the export before six."})
    afterword.user.prefer("Export format", "Parquet")
    for kind, text in (("episode", "before six"), ("user", "Parquet")):
        assert text in words(client.get("results?q=export"))
        page = client.get("results", params={"q": "expo", "kind": kind})
        assert "1 result," in words(page) and re.search("(?i)<mark>export</mark>", page.text)
        told = words(client.get(unescape(re.search('data-source="(.*?)"', page.text)[1])))
        assert text in told and "History" in told and "Forget" in words(page)


def test_findings_are_charted_compared_and_correlated(client):
    first = audit("tokens", "2026-01-05", ("Low", SPACING))
    audit("tokens", "2026-02-02", ("High", BANNER, "Banner"), ("Low", FOCUS))
    audit("tokens", "2026-03-02", ("Critical", BANNER, "Banner"), ("High", LOGIN))
    audit("contrast", "2026-03-03", ("Medium", "Banner has too little contrast", "Banner"))
    page = client.get("findings").text
    assert "from 1 on 5 Jan 2026 to 2 on 2 Mar 2026, with 1 critical" in page
    heights = re.findall(r'cy="([\d.]+)%"', page.rpartition('<g class="all">')[2])
    assert heights == ["50.0", "0.0", "0.0"]
    told = words(client.get("compare"))
    for row in (
        f"New Not reported High {LOGIN}",
        f"Worse High {BANNER} .* Critical {BANNER}",
        f"Resolved Low {FOCUS} .* Not reported",
    ):
        assert re.search(row, told)
    told = words(client.get("compare", params={"skill": "tokens", "after": first.path.name}))
    assert "Change 5 Jan 2026 2 Feb 2026" in told and f"Resolved Low {SPACING}" in told
    assert "Banner Possible 2 audits" in words(client.get("correlated"))


def test_runs_of_other_scopes_are_not_joined_and_no_other_file_can_be_named(client):
    audit("tokens", "2026-02-02", ("High", BANNER))
    second = audit("tokens", "2026-02-02", ("High", LOGIN), scope="mobile")
    assert "<line" not in client.get("findings").text
    told = words(client.get("compare"))
    assert "different scopes" in told and "(run 2)" in told and BANNER in told
    refused = client.get("compare", params={"before": str(second.path)})
    assert refused.status_code == 400 and "has no run" in words(refused)


def test_activity_counts_each_local_day_against_the_caps(client, home, configure, model):
    configure("[limits]\ndaily_calls = 2")
    afterword.status()
    midnight = datetime.now().astimezone().replace(hour=0, minute=0, second=0, microsecond=0)
    moments = [midnight, midnight, midnight - timedelta(seconds=1), midnight - timedelta(30)]
    with closing(sqlite3.connect(home / "state.sqlite")) as db, db:
        entry = "INSERT INTO calls VALUES (NULL, ?, 'm', 'grade', 1000, 200, 0.002, 'ok')"
        db.executemany(entry, [[moment.timestamp()] for moment in moments])
    days = activity().spending
    assert [day.calls for day in days] == [0] * 12 + [1, 2]
    assert (days[-1].day, days[-1].tokens, days[-1].cost) == (midnight.date(), 2400, 0.004)
    told = words(client.get("activity"))
    for fact in ("2 of 2", "2,400 of 1,000,000", "$0.0040 of $1.00", "cap of 2 calls is reached"):
        assert fact in told
    with pytest.raises(afterword.InputError, match="from 1 to"):
        activity(0)


def test_activity_shows_a_failed_session_and_undoes_a_batch(client, model, transcript):
    afterword.remember(FEW)
    model.script = lambda _: Refusal(400, "no such model")
    afterword.run(path := transcript(OLD))
    (queued,) = activity().queued
    assert (queued.path, queued.project) == (str(path), "app") and "no such model" in queued.error
    page = client.get("activity")
    assert "1 session to grade" in words(page) and "no such model" in words(page)
    assert "Undone: Remembered by hand (“The CSV" in words(undo_offered(client, page, "activity"))
    assert not recalled("CSV export")


def test_stored_text_stays_text_in_every_view(client):
    held = hold(f"{OLD} {MARKUP}", f"{NEW} {MARKUP}")
    for skill, day in (("a", "2026-02-02"), ("a", "2026-03-02"), ("b", "2026-03-02")):
        audit(skill, day, ("High", f"Banner {MARKUP}", "Banner"))
    views = "review findings compare correlated memories memories?q=server results?q=server".split()
    pages = [client.get(view) for view in (*views, f"memory?id={held}")]
    pages += [
        client.get(view, params={"q": MARKUP, "id": MARKUP}) for view in ("memories", "memory")
    ]
    pages.append(client.post("forget", data={"id": "gone", "title": MARKUP[-40:]}))
    for page in pages:
        assert "<img" not in page.text and "<script>" not in page.text
        assert "alert(1)" in words(page) and "{{7*7}}" in words(page)


def test_errors_are_messages(client, configure, home):
    assert "Shorten it" in words(client.get("results", params={"q": "x" * 5000}))
    assert "id is missing" in words(client.post("accept", data={"other": "1"}))
    assert "decided elsewhere" in words(client.post("reject", data={"id": "gone"}))
    configure("modle = 1")
    page = client.get("activity")
    assert page.status_code == 400 and "modle" in words(page)


def test_a_fault_of_ours_shows_no_traceback(client, monkeypatch):
    monkeypatch.setattr(afterword, "review", lambda project: 1 / 0)
    page = client.get("review")
    assert page.status_code == 500 and "Traceback" not in page.text
    assert "fault in afterword" in words(page) and "content-security-policy" in page.headers
