"""The page in Chromium, served by a real `afterword ui`."""

import re
import shutil
from urllib.parse import urljoin, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

import afterword
from tests.ui_support import FEW, MANY, MARKUP, NEW, OLD, audit, hold, recalled, started

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
QUIET = """--disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync""".split()
PATIENCE_MS = 90_000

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

    with started("--no-open") as (_, url):
        yield open_page
        for context in browser.contexts:
            context.close()
    assert not faults and asked == {urlsplit(url).netloc}


def decide(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)
    return page.locator("#notice").inner_text()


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
    page.route(re.compile(r"results\?q=server$"), lambda route: late.append(route))
    with page.expect_request(re.compile("q=server$")):
        page.keyboard.type("server")
    page.get_by_role("searchbox").fill("CSV export")
    expect(page.locator(".results mark")).to_have_text(["CSV", "export"])
    late[0].fulfill(body="<h2>Stale</h2>", content_type="text/html")
    page.get_by_text("Quotes and history").click()
    expect(page.locator(".provenance")).to_contain_text("Given by you")
    assert page.url.endswith("memories?q=CSV+export") and "Stale" not in page.content()

    with page.expect_navigation():
        page.get_by_role("button", name="Forget").click()
    expect(page.get_by_text("Nothing relevant")).to_be_visible()
    decide(page, "u")
    expect(page.locator(".results")).to_contain_text(FEW)
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.context.set_offline(True)
    page.keyboard.type("port")
    expect(page.locator("#results")).to_contain_text("does not answer")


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
    for view in ("review", "memories?q=server", "findings", "compare", "correlated", "activity"):
        assert page.goto(urljoin(page.url, view)).ok
        page.evaluate("document.querySelectorAll('details').forEach((d) => (d.open = true))")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), view
        assert not page.locator("main img, main script").count()
    assert "token" not in page.url and page.evaluate("document.cookie") == ""
    # Ports make no difference to a cookie, so this is what another local server would be sent.
    assert page.context.cookies(page.url) and not page.context.cookies(urljoin(page.url, "/"))
