"""The page in Chromium, over a real socket."""

import re
import shutil
import sqlite3
from contextlib import closing
from urllib.parse import urljoin, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

import afterword
from tests.support import candidate, git, make_idle, repository, snapshot
from tests.support.page import FEW, MANY, MARKUP, NEW, OLD, audit, hold, queue_up, recalled, served

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
QUIET = """--disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync""".split()
PATIENCE_MS = 90_000
NEWEST = NEW.replace("4", "5")
REVIEW_ALL = 'promotion = "review"\n'
BARE_ID = re.compile(r"\b[0-9a-f]{10,12}\b")

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="No Chromium is on the PATH.")
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens the printed address. Afterwards: no script failed, and nothing else was asked for."""
    faults, asked = [], set()

    def open_page(**options):
        page = browser.new_context(**options).new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", faults.append)
        page.on("console", lambda m: "Security Policy" in m.text and faults.append(m.text))
        page.on("request", lambda request: asked.add(urlsplit(request.url).netloc))
        page.goto(url)
        return page

    with served() as url:
        yield open_page
        for context in browser.contexts:
            context.close()
    assert not faults and asked == {urlsplit(url).netloc}


def next_page(page):
    """Not `expect_navigation`, which the address that follows the focus satisfies too."""
    return page.expect_event("load")


def decide(page, key):
    with next_page(page):
        page.keyboard.press(key)
    return page.locator("#notice").inner_text()


def click(page, control):
    with next_page(page):
        control.click()


def button(within, name):
    return within.get_by_role("button", name=re.compile(f"^{name}"))


def card(page, text):
    return page.locator(".held").filter(has=page.locator(".sides > :first-child", has_text=text))


def claim_in_focus(page):
    expect(page.locator(".held:focus")).to_be_in_viewport()
    return page.locator(".held:focus .claim").first.inner_text()


def go(page, view):
    page.goto(urljoin(page.url, view))
    return page


def look_up(page, query):
    with page.expect_response(re.compile(r"results\?")):
        page.get_by_role("searchbox").fill(query)
    expect(page.locator("#results")).not_to_have_attribute("aria-busy", "true")


def opened(page, text):
    result = page.locator(".results > li").filter(has=page.locator("> .stored", has_text=text))
    result.get_by_text(re.compile("(Quotes|Source) and history")).click()
    expect(result.locator(".provenance")).to_be_visible()
    return result.locator(".provenance")


def test_review_by_keyboard(visit):
    hold()
    hold(FEW, MANY)
    page = visit()
    focused = page.locator(".held:focus .claim").first
    expect(focused).to_have_text(NEW)
    page.keyboard.press("j")
    expect(focused).to_have_text(MANY)
    assert f"Rejected “{MANY}”" in decide(page, "r")
    assert f"Accepted “{NEW}”" in decide(page, "a")
    assert recalled("dev server port") == {NEW: [], OLD: ["superseded"]}
    assert "Undone: Accepted" in decide(page, "u")
    assert "Undone: Rejected" in decide(page, "u")
    expect(focused).to_have_text(MANY)
    decide(page, "b")
    assert recalled("CSV export rows") == {FEW: [], MANY: []}

    page.keyboard.press("e")
    page.locator(".held").focus()
    page.keyboard.press("r")  # Nothing is decided while the editor is open.
    page.get_by_label("Your wording").press("Escape")
    expect(page.get_by_label("Your wording")).to_be_hidden()
    page.keyboard.press("e")
    page.keyboard.type(" Use a browser.")  # Its letters are keys too, outside the editor.
    decide(page, "Control+Enter")
    assert recalled("dev server port") == {f"{NEW} Use a browser.": [], OLD: ["superseded"]}


def test_search_as_you_type_discards_a_stale_answer_and_forgets_with_undo(visit):
    afterword.remember(OLD)
    afterword.remember(FEW)
    page, late = visit(), []
    page.route(re.compile("q=server&"), lambda route: late.append(route))
    with page.expect_request(re.compile("q=server&")):
        page.keyboard.type("server")
    page.get_by_role("searchbox").fill("CSV export")
    expect(page.locator(".results mark")).to_have_text(["CSV", "export"])
    late[0].fulfill(body="<h2>Stale</h2>", content_type="text/html")
    page.get_by_text("Quotes and history").click()
    expect(page.locator(".provenance")).to_contain_text("Given by you")
    assert "Stale" not in page.content()

    with next_page(page):
        page.get_by_role("button", name="Forget", exact=True).click()
    expect(page.get_by_text("Nothing relevant")).to_be_visible()
    decide(page, "u")
    expect(page.locator(".results")).to_contain_text(FEW)
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.context.set_offline(True)
    page.keyboard.type("port")
    expect(page.locator("#results")).to_contain_text("does not answer")


def test_memories_are_steered_and_a_session_is_read_by_keyboard(visit, transcript):
    afterword.remember(OLD), afterword.remember(FEW)
    transcript(*(f"Stack shelf {n}." for n in range(9)))
    page = visit()
    page.get_by_role("searchbox").press("ArrowDown")
    page.keyboard.type("je Ask first.")
    assert "Ask first" in decide(page, "Control+Enter")
    expect(page.locator(".item:focus")).to_have_count(1)
    assert "Pinned" in decide(page, "p")
    page.keyboard.type("xkx")
    assert "Forgot 2 records" in decide(page, "f")
    go(page, "sessions").keyboard.type("jo")
    page.get_by_text("Later turns").press("Enter")
    expect(page.locator(".turn:focus")).to_contain_text("shelf 7")


def test_it_works_without_javascript(visit):
    hold()
    page = visit(java_script_enabled=False)
    page.locator(".editor summary").click()
    page.get_by_label("Your wording").fill("The dev server listens on port 5000.")
    page.get_by_role("button", name="Accept this wording").click()
    page.get_by_role("link", name="Search what is stored").click()
    page.get_by_role("searchbox").fill("port 5000")
    page.get_by_role("button", name="Search").click()
    page.get_by_text("Quotes and history").first.click()
    page.get_by_role("link", name="Show them").click()
    expect(page.locator(".provenance")).to_contain_text("in place of")


def test_every_view_fits_a_phone_runs_no_stored_markup_and_keeps_its_cookie_to_itself(visit):
    hold(f"{OLD} {MARKUP}", f"{NEW} {MARKUP}")
    for skill, day in (("a", "2026-02-02"), ("a", "2026-03-02"), ("b", "2026-03-02")):
        audit(skill, day, ("High", f"Banner {MARKUP} {'w' * 90}", "Banner"))
    page = visit(viewport={"width": 320, "height": 640}, color_scheme="dark")
    views = "review memories?q=server ignored sessions findings compare correlated activity"
    for view in views.split():
        assert page.goto(urljoin(page.url, view)).ok
        page.evaluate("document.querySelectorAll('details').forEach((d) => (d.open = true))")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), view
        assert not page.locator("main img, main script").count()
    assert "token" not in page.url and page.evaluate("document.cookie") == ""
    # Ports make no difference to a cookie, so this is what another local server would be sent.
    assert page.context.cookies(page.url) and not page.context.cookies(urljoin(page.url, "/"))


def test_rejecting_a_sentence_as_one_kind_does_not_stop_its_accept_as_another(
    visit, configure, transcript
):
    configure(REVIEW_ALL)
    afterword.init("user")
    afterword.run(transcript("Remember that I prefer short answers.", "Noted."))
    assert sorted(item.block.record for item in afterword.review()) == ["memory", "preference"]
    page = visit()
    for first, kept in ("jk", "memory"), ("kj", "user"):
        for key, decision, told in zip(first, "ra", ("Rejected", "Accepted"), strict=True):
            page.keyboard.press(key)
            assert decide(page, decision).startswith(told)
        assert [each.kind for each in afterword.recall("short answers").results] == [kept]
        decide(page, "u")
        decide(page, "u")
        assert len(afterword.review()) == 2


def test_the_second_of_two_corrections_replaces_the_first(visit):
    hold()
    afterword.remember(NEWEST)
    page = visit()
    decide(page, "a")
    expect(page.locator(".rival .claim")).to_have_text(NEW)
    decide(page, "a")
    assert recalled("dev server port") == {NEWEST: [], NEW: ["superseded"], OLD: ["superseded"]}
    assert "5000" in (brief := afterword.brief().text) and "4000" not in brief


def test_a_page_drawn_before_another_decision_replaces_nothing_unseen(visit):
    first = hold()
    afterword.remember(NEWEST)
    page = visit()
    afterword.accept(first)
    page.keyboard.press("j")
    assert f"it now conflicts with “{NEW}”" in decide(page, "a")
    afterword.reject(afterword.review()[0].id)
    assert "decided elsewhere" in decide(page, "a") and not recalled("dev server port")[NEW]


@pytest.mark.parametrize(
    ("said", "standing"),
    [
        ("I prefer short answers.", "Long, with every detail"),
        ("I prefer tabs over spaces.", "Spaces, four of them"),
    ],
)
def test_accept_and_replace_replaces_a_newer_preference(
    visit, configure, transcript, said, standing
):
    configure(REVIEW_ALL)
    afterword.init("user")
    afterword.run(transcript(said, "Noted."))
    (held,) = (item for item in afterword.review() if item.block.record == "preference")
    afterword.user.prefer(held.block.title, standing)
    page = visit()
    older = page.locator(".held", has_text=standing)
    click(page, button(older, "Accept and replace"))
    brief = afterword.brief().text
    assert said.rstrip(".") in brief and standing not in brief


def test_a_wording_that_was_edited_away_is_gone_and_stays_away(
    visit, configure, transcript, model, store
):
    configure(REVIEW_ALL)
    said = "The staging database is wiped every Sunday."
    afterword.run(path := transcript(f"Remember that {said}"))
    page = visit()
    page.keyboard.press("e")
    page.get_by_label("Your wording").fill(edited := said.replace("Sunday", "Saturday"))
    decide(page, "Control+Enter")
    afterword.grade(path, again=True)
    afterword.run(transcript(f"Remember that {said}", session="s2"))
    page.reload()
    expect(page.get_by_text("Nothing waits for you")).to_be_visible()
    assert list(recalled("staging database wiped")) == [edited]
    assert not any(b"unday" in content for content in snapshot(store).values())


def test_keys_act_only_on_what_is_seen(visit):
    texts = queue_up(20)
    page = visit()
    for _ in range(15):
        page.keyboard.press("j")
    page.reload()
    assert claim_in_focus(page) == texts[15]
    assert texts[15] in decide(page, "r")

    page.evaluate("scrollTo(0, 0)")
    for key in "raej":  # Only the last does anything: it goes to the first item in view.
        page.keyboard.press(key)
    assert claim_in_focus(page) == texts[0] and len(afterword.review()) == 19
    expect(page.locator(".editor[open]")).to_have_count(0)


def test_the_place_in_a_long_queue_is_kept_when_a_rival_goes_too(visit):
    texts = queue_up(30, rivals={26: OLD, 27: NEW}, hold="CONTRADICTION")
    page = go(visit(), "review?at=26")
    assert claim_in_focus(page) == OLD
    decide(page, "a")
    assert claim_in_focus(page) == texts[28] and len(afterword.review()) == 28
    decide(page, "u")
    assert claim_in_focus(page) == OLD


def test_a_refused_undo_keeps_the_place_and_the_next_key_undoes_nothing_else(visit, store):
    texts = queue_up(12)
    page = go(visit(), "review?at=8")
    decide(page, "r")
    decide(page, "a")
    (written,) = store.glob("project_*.md")
    written.write_text((before := written.read_text()) + "A line added by hand.\n")
    page.keyboard.press("j")
    told = decide(page, "u")
    assert told.startswith(f"Not undone: Accepted “{texts[9]}”") and not BARE_ID.search(told)
    page.keyboard.press("u")
    assert claim_in_focus(page) == texts[11]
    page.reload()
    assert len(afterword.review()) == 10
    written.write_text(before)
    assert f"Undone: Accepted “{texts[9]}”" in decide(page, "u")


def test_a_double_click_decides_one_item(visit):
    queue_up(3)
    page = visit()
    button(page, "Reject").first.hover()
    with next_page(page):
        page.mouse.down()
        page.mouse.up()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    expect(page.locator("[aria-busy]")).to_have_count(0)
    assert len(afterword.review()) == 2


@pytest.mark.parametrize("has_script", [True, False])
def test_a_second_click_on_undo_reaches_no_other_batch_and_an_undo_can_be_undone(visit, has_script):
    for number in range(12):
        afterword.user.prefer(f"Colour {number}", "green")
    batch = afterword.remember(FEW).batch
    for number in range(6):
        afterword.state.add_note(f"Note {number}")
    page = go(visit(java_script_enabled=has_script), "activity")
    before = {change.batch: change.state for change in afterword.batches()}
    row = page.locator(f"#change-{batch}")
    button(row, "Undo").hover()
    spot = button(row, "Undo").bounding_box()
    click(page, button(row, "Undo"))
    assert not recalled("CSV export")
    if has_script:
        assert button(row, "Redo").bounding_box() == pytest.approx(spot, abs=1)
    else:
        expect(page.locator(".changes button:visible")).to_have_text(["Redo"])
    click(page, button(row, "Redo"))
    assert {change.batch: change.state for change in afterword.batches()} == before
    assert FEW in recalled("CSV export")


def test_each_background_batch_names_its_project_and_what_it_stored(visit, transcript, tmp_path):
    (other := tmp_path / "shop").mkdir()
    afterword.run(transcript(f"Remember that {OLD}"))
    afterword.run(transcript(f"Remember that {FEW}", session="s2", cwd=other))
    expect(go(visit(), "activity").locator(".changes .entry")).to_have_text(
        [re.compile(r"shop .*“The CSV export stops"), re.compile(r"app .*“The dev server listens")]
    )


def test_another_projects_records_open_and_are_forgotten_in_that_project(visit, tmp_path):
    (other := tmp_path / "shop").mkdir()
    for where, quote in (None, "for the app"), (other, "for the shop"):  # They get the same id.
        afterword.user.prefer("Export format", "Parquet", quote=quote, here=True, project=where)
    report = "### A-1 [High] — The export has no rate limit\nAnyone can call it.\n"
    afterword.save_findings(report, skill="security", project=other)
    page = visit()
    page.get_by_label("All projects").check()
    look_up(page, "export")
    expect(opened(page, "Anyone can call it")).to_contain_text("shop/.ds-ops")
    expect(opened(page, "for the shop")).to_contain_text("preferences/shop-")
    click(page, button(page.locator(".item").filter(has_text="for the shop"), "Forget"))
    expect(page.locator(".results")).not_to_contain_text("for the shop")
    expect(page.locator(".results")).to_contain_text("for the app")
    click(page, button(page.locator(".item").filter(has_text="Anyone can call it"), "Forget"))
    expect(page.locator(".results > li")).to_have_count(1)


def test_what_came_with_a_clone_says_what_admits_it(visit, project):
    afterword.status(project=repository(project))
    (path := project / "thoughts/shared/handoffs/eama/user-preferences.md").parent.mkdir(
        parents=True
    )
    path.write_text("# Preferences\n\n- Git: rebase before merging\n")
    git(project, "add", ".")
    git(project, "commit", "-qm", "Add preferences")
    look_up(page := visit(), "rebase")
    expect(page.locator(".results")).to_contain_text(re.compile("untrusted.*afterword trust", re.S))


def test_a_card_stops_saying_that_it_conflicts_once_its_rival_is_gone(visit):
    hold()
    afterword.forget(afterword.review()[0].conflicts_with.id)
    page = visit()
    assert not re.search("(?i)conflict|replace|keep both", page.locator(".held").inner_text())
    assert decide(page, "a").startswith("Accepted")


def test_quotes_stay_single_through_accept_and_undo(visit, transcript):
    afterword.run(transcript(f"Remember that {OLD}", session="a"))
    afterword.run(transcript(f"Remember that {NEW}", session="b", day="2026-03-03"))
    page = visit()
    for key in "auau":
        decide(page, key)
    expect(page.locator(".held blockquote")).to_have_count(1)
    decide(page, "a")
    look_up(go(page, "memories"), "dev server port")
    for text in OLD, NEW:
        expect(opened(page, text).locator("blockquote")).to_have_count(1)


def test_a_preferences_quote_stays_single_too(visit, configure, transcript):
    configure(REVIEW_ALL)
    afterword.init("user")
    afterword.run(transcript("I prefer short answers.", "Noted."))
    page = visit()
    for _ in range(3):
        page.locator(".held", has_text="Response length").focus()
        decide(page, "a")
        decide(page, "u")
    decide(page, "a")
    look_up(go(page, "memories"), "short answers")
    expect(opened(page, "Response length").locator("blockquote")).to_have_count(1)


def test_notices_changes_and_history_have_words_in_place_of_ids(visit):
    afterword.accept(hold())
    afterword.reject(hold(FEW, MANY))
    page = go(visit(), "activity")
    told = [page.locator(".changes").inner_text()]
    click(page, button(page, "Undo: Rejected"))
    told.append(page.locator("#notice").inner_text())
    assert "The CSV export stops at 50,000 rows" in told[-1]
    afterword.redo()
    click(page, button(page.locator("#notice"), "Redo"))
    told.append(page.locator("#notice").inner_text())
    look_up(go(page, "memories"), "dev server port")
    told.append(opened(page, OLD).locator("section", has_text="History").inner_text())
    assert "Replaced by “The dev server listens on port 4000" in told[-1]
    assert not BARE_ID.search(" ".join(told))


def test_every_failure_can_be_seen(visit, transcript, home):
    afterword.pause()
    afterword.run(*(transcript(OLD, session=f"s{number}") for number in range(23)))
    with closing(sqlite3.connect(home / "state.sqlite")) as db, db:
        db.execute("UPDATE sessions SET error = 'No reply for ' || id")
    failures = go(visit(), "activity").locator(".card", has_text="Failures")
    failures.get_by_text("3 more").click()
    expect(failures.locator(".entry:visible")).to_have_count(23)


def test_the_page_says_why_work_waits(visit, transcript):
    afterword.pause()
    afterword.run(make_idle(transcript(OLD)))
    page = visit()
    for view in "review", "memories", "findings", "activity":
        expect(go(page, view).locator("main")).to_contain_text("Grading waits: paused")
    afterword.resume()
    page.reload()
    expect(page.locator(".banner")).to_contain_text("1 session due at the next afterword run")


@pytest.mark.parametrize("view", ["findings", "compare", "correlated"])
def test_a_finding_opens_in_place_and_fits_a_narrow_window(visit, view):
    for skill, day in (("a", "2026-02-02"), ("a", "2026-03-02"), ("b", "2026-03-02")):
        audit(skill, day, ("High", f"Banner {MARKUP} {'w' * 90}", "Banner"))
    page = go(visit(viewport={"width": 320, "height": 640}), view)
    if view == "findings":
        page.locator("summary", has_text="1 open finding").first.click()
    page.locator(".finding summary").first.press("Enter")
    expect(page.locator(".story")).to_contain_text("First seen2 Feb 2026")
    page.wait_for_selector(".finding[open]:not([aria-busy])")
    assert MARKUP in page.locator(".story .whole").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert not page.locator("main img, main script").count()


def test_an_empty_store_says_that_it_is_empty(visit):
    page, heading = visit(), "#results h2"
    look_up(page, "port")
    expect(page.locator(heading)).to_have_text("Nothing is stored yet")
    stored = afterword.remember(FEW)
    look_up(page, "giraffe")
    expect(page.locator(heading)).to_have_text("Nothing relevant")
    afterword.forget(stored.id)
    look_up(page, "CSV")
    expect(page.locator(heading)).to_have_text("Nothing is stored yet")


def test_a_card_promises_a_folder_only_if_accepting_will_make_it(visit, configure, store):
    configure('[memory.targets.fact]\npath = "new/facts.md"')
    for text in OLD, NEW, FEW:
        afterword.save([candidate(text)])
    afterword.remember(MANY, category="decision")
    (store / "new").write_text("A file is in the way.")
    page = visit()
    expect(card(page, OLD)).to_contain_text("no folder can be made there")
    assert "creates it" not in page.content()
    (store / "new").unlink()
    page.reload()
    expect(card(page, OLD)).to_contain_text("Accepting creates it")
    click(page, button(card(page, OLD), "Accept").first)
    assert "creates it" not in page.content()
    for text in NEW, FEW:  # Each shows the rival that has been stored since it was held.
        click(page, button(card(page, text), "Accept and replace"))
        expect(page.locator("#notice")).to_contain_text(f"Accepted “{text}”")


@pytest.mark.parametrize("has_script", [True, False])
def test_a_search_enters_no_address_or_title_and_can_be_gone_back_to(visit, has_script):
    afterword.episode.add("Quokka export", sections={"goal": "Finish the quokka export."})
    page, seen = visit(java_script_enabled=has_script), []
    page.on("framenavigated", lambda frame: seen.append(frame.url))
    page.get_by_role("searchbox").fill("quokka")
    page.keyboard.press("Enter")
    expect(page.locator(".results")).to_be_visible()
    seen += re.findall('(?:href|action)="(.*?)"', page.content())
    record = page.locator(".results a").get_attribute("href")
    for leave, come_back in (
        (record, lambda: click(page, page.get_by_text("Back to the search"))),
        (record, page.go_back),
        ("findings", page.go_back),
        ("findings", lambda: (page.go_back(), page.reload())),
    ):
        go(page, leave)
        come_back()
        expect(page.locator(".results mark").first).to_have_text(re.compile("quokka", re.I))
        expect(page.get_by_role("searchbox")).to_have_value("quokka")
    history = page.context.new_cdp_session(page).send("Page.getNavigationHistory")
    assert len(history["entries"]) > 3 and "quokka" not in f"{history} {seen}".lower()
