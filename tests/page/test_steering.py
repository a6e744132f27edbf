"""Browsing, steering and past sessions, through the forms and links that the page draws."""

import re
from html import unescape

import pytest

import afterword
from tests.support import MADE_UP_KEY, files_holding, snapshot
from tests.support.page import FEW, MARKUP, NEW, OLD, audit, signed_in, words
from tests.support.zones import hours_east

ASKED, TOLD = "Fix the glaze importer.", "The glaze importer now keeps the last row."


@pytest.fixture
def client():
    with hours_east(0):
        yield signed_in()


def rows(page):
    return page.text.split('<li class="card item')[1:]


def row(page, text):
    return next(each for each in rows(page) if text in re.sub("</?mark>", "", each))


def press(client, html, label, **typed):
    """Post the form of the button with this label, as a browser would."""
    for action, form in re.findall(r'(?s)<form[^>]*action="([\w-]+)"[^>]*>(.*?)</form>', html):
        if button := re.search(rf"<button([^>]*)>{label}", form):
            fields = re.findall(r'(?:hidden"|<button[^>]*) name="(\w+)" value="(.*?)"', form)
            own = re.search(r'formaction="(\w+)"', button[1])
            data = {name: unescape(value) for name, value in fields} | typed
            return client.post(own[1] if own else action, data=data)
    raise AssertionError(f"There is no button {label}.")


def follow(client, html, pattern):
    return client.get(unescape(re.search(rf'{pattern}="(.*?)"', html)[1]))


def ticked(page, *texts):
    return {re.search(r'name="(ticked-\w+)"', row(page, text))[1]: "on" for text in texts}


def listed():
    return {m.text: (m.project, m.pinned) for m in afterword.list_memories(kind="memory").memories}


def test_memories_are_browsed_pinned_first_then_newest_by_type_and_in_pages(client, store):
    afterword.remember("We chose SQLite for the queue.", category="decision")
    for n in range(60):
        head = f"name: Kiln {n}\ntype: project\nrecorded: 2026-03-02T10:{n:02}:00Z\n"
        pin = "pinned: true\n" * (n == 3)
        (store / f"project_kiln_{n}.md").write_text(f"---\n{head}{pin}---\nKiln {n} is lit.\n")
    first = client.get("memories?q=&type=fact")
    second = follow(client, first.text, 'rel="next" href')
    order = [re.search(r"Kiln (\d+) is", each)[1] for each in rows(first) + rows(second)]
    assert list(map(int, order)) == [3, *range(59, 3, -1), 2, 1, 0]
    assert "51 to 60 of 60" in words(second) and 'rel="next"' not in second.text
    assert rows(client.get(f"{second.url}99")) != [] and "61 records" in words(
        client.get("results")
    )
    assert "Nothing of this kind" in words(client.get("results?q=&kind=episode"))


@pytest.mark.parametrize("view", ["memories", "memories?q=dev+server"])
@pytest.mark.parametrize(
    ("label", "typed", "after", "opposite"),
    [
        ("Save", {"text": NEW}, {NEW: ("app", False)}, None),
        ("Pin", {}, {OLD: ("app", True)}, "Unpin"),
        ("Move to global", {}, {OLD: ("global", False)}, "Move to this project"),
        ("Forget", {}, {}, None),
    ],
)
def test_each_change_is_made_and_can_be_undone(client, view, label, typed, after, opposite):
    afterword.remember(OLD)
    before = listed()
    page = press(client, row(client.get(view), OLD), label, **typed)
    assert listed() == after and page.url.path.endswith("/memories")
    page = press(client, page.text, "Undo")
    assert listed() == before and re.search(r"Undone: \w+ (to )?“The dev server", words(page))
    if opposite:
        press(client, row(press(client, row(page, OLD), label), OLD), opposite)
        assert listed() == before


def test_a_refused_edit_keeps_what_was_typed_and_other_records_offer_none(client):
    afterword.remember(OLD)
    audit("security", "2026-02-02", ("High", "Login has no rate limit"))
    page = client.get("memories")
    assert re.findall("<button.*?>(.*?)<", row(page, "Login")) == ["Forget"]
    page = press(client, row(page, OLD), "Save", text=f"Port 4000 takes {MADE_UP_KEY}")
    assert 'role="alert"' in page.text and 'class="editor" open' in row(page, "Port 4000 takes")
    assert list(listed()) == [OLD]


def test_the_selected_are_forgotten_in_one_batch_for_each_project(client, tmp_path):
    afterword.remember(OLD), afterword.remember(FEW, is_global=True)
    afterword.remember("Labels are printed on A6.")
    before, page = listed(), client.get("memories")
    assert "Nothing is selected" in words(press(client, page.text, "Forget <output"))
    page = press(client, page.text, "Forget <output", **ticked(page, OLD, FEW))
    assert list(listed()) == ["Labels are printed on A6."] and "Forgot 2 records" in words(page)
    press(client, page.text, "Undo")
    assert listed() == before
    (other := tmp_path / "shop").mkdir()
    for where, quote in (None, "for the app"), (other, "for the shop"):  # They get the same id.
        afterword.user.prefer("Export format", "Parquet", quote=quote, here=True, project=where)
    page = client.get("memories?q=&all=1")
    told = words(press(client, page.text, "Forget <output", **ticked(page, "for the shop", OLD)))
    assert "for the app" in told and "for the shop" not in told and OLD not in listed()


def test_a_topic_is_ignored_listed_and_removed(client, store):
    afterword.remember("Project Heron ships in May."), afterword.remember(OLD)
    before = snapshot(store)
    page = press(client, client.get("ignored").text, "Ignore", topic="Project Heron")
    assert list(listed()) == [OLD] and "forgot 1 record: “Project Heron ships" in words(page)
    page = press(client, page.text, "Undo")
    assert snapshot(store) == before and "Remove" not in page.text
    assert 'role="alert"' in press(client, page.text, "Ignore", topic=" ").text
    page = press(client, page.text, "Ignore", topic=MARKUP, **{"global": "1"})
    assert "<img" not in page.text and f"{MARKUP} In every project" in words(page)
    page = press(client, page.text, "Remove")
    assert not afterword.ignored() and "Stopped ignoring" in words(page)


def test_a_search_gives_excerpts_that_open_and_read_on(client, transcript):
    afterword.remember("The glaze importer reads Latin-1.")
    filler = [f"Shelf {n} is stacked." for n in range(11)]
    transcript(*filler, f"{TOLD} {MARKUP}", *filler)
    assert "have not been read yet" in words(client.get("results?q=giraffe"))
    afterword.archive(keywords_only=True)
    page = client.get("memories?q=glaze+importer")
    cited = r"Latin-1.* Agent · 2 Mar 2026, \d\d:\d\d · Claude Code · session s1, line 12 The glaze"
    assert re.search(cited, words(page)) and "<img" not in page.text
    assert "Latin-1" not in client.get("results?q=glaze+importer&kind=session").text
    part = follow(client, row(page, TOLD), "data-source")
    assert re.findall(r"Shelf (\d+)", part.text) == ["9", "10", "0", "1"]
    for _ in range(2):
        part = follow(client, part.text, 'data-side="earlier"[^>]* href')
    assert list(map(int, re.findall(r"Shelf (\d+)", part.text))) == [*range(11), 0, 1]
    assert "Earlier turns" not in part.text and "Later turns" in part.text
    assert "<img" not in part.text and "alert(1)" in words(part)
    assert "Back to the search" in part.text
    assert "javascript" not in client.get(part.url.copy_set_param("back", "javascript:1")).text
    assert client.get("excerpt?id=0123456789-1").status_code == 400


def test_sessions_are_listed_by_day_under_the_recap_and_one_is_forgotten(client, transcript, home):
    assert "No session is on record" in words(client.get("sessions"))
    afterword.run(transcript("Chart the cones.", "Done.", f"Remember that {OLD}", session="s0"))
    transcript(ASKED, f"{TOLD} {MARKUP}", day="2026-03-04")
    page = client.get("sessions")
    order = (
        f"Last request {ASKED} .*{TOLD}.*Wednesday, 4 Mar 2026 {ASKED}.*Monday, 2 Mar 2026 Chart"
    )
    assert re.search(order, words(page)) and "<img" not in page.text
    assert TOLD in words(follow(client, row(page, ASKED), "data-source"))
    assert f"Last request {ASKED}" in words(client.get("results?q=where+did+I+leave+off"))
    assert ASKED not in words(client.get("sessions?on=2026-03-02"))
    assert client.get("sessions?on=soon").status_code == 400
    page = press(client, row(page, "Chart the cones"), "Forget this session")
    assert len(rows(page)) == 1 and not listed() and "and 1 record: “The dev server" in words(page)
    assert not files_holding(home / "sessions", "Chart the cones.")
    assert len(rows(press(client, page.text, "Undo"))) == 2 and list(listed()) == [OLD]
