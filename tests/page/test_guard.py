"""Who may see and use the page, and how the command starts and stops."""

import signal
import socket
import sys
import time
from urllib.parse import urlsplit

import httpx2
import pytest

import afterword
from afterword.ui.guard import LARGEST_BODY, Keys
from tests.support.page import PORT, hold, signed_in, started, stranger, words


def test_the_token_is_exchanged_for_a_cookie_and_leaves_the_address():
    keys = Keys(PORT)
    welcome = stranger(keys).get(keys.address(), follow_redirects=False)
    assert (welcome.status_code, welcome.headers["location"]) == (303, keys.root)
    cookie = welcome.headers["set-cookie"]
    assert {"HttpOnly", "SameSite=lax", f"Path={keys.root}"} <= set(cookie.split("; "))
    assert keys.token not in cookie


@pytest.mark.parametrize("address", ["/", "/?token=", "/?token=wrong", "/?token=é%ff", "{}review"])
def test_without_the_token_nothing_is_shown_not_even_the_path(address):
    keys = Keys(PORT)
    refused = stranger(keys).get(address.format(keys.root))
    assert refused.status_code == 403 and "afterword ui" in words(refused)
    assert keys.root not in refused.text and "set-cookie" not in refused.headers


@pytest.mark.parametrize("address", ["/static/none.css", "/static/%2e%2e/guard.py", "/static/%00"])
def test_the_open_folder_gives_away_neither_source_nor_the_path(address):
    keys = Keys(PORT)
    refused = stranger(keys).get(address)
    assert refused.status_code == 404 and keys.root not in refused.text


def test_the_keys_of_another_start_open_nothing():
    earlier, keys = Keys(PORT), Keys(PORT)
    client = stranger(keys)
    assert client.get(earlier.address()).status_code == 403
    for cookie, status in ((earlier.cookie, 403), (keys.token, 403), (keys.cookie, 200)):
        assert (
            client.get(f"{keys.root}review", headers={"cookie": f"afterword={cookie}"}).status_code
            == status
        )


@pytest.mark.parametrize(
    ("host", "status"),
    [
        (f"localhost:{PORT}", 303),
        (f"rebound.example:{PORT}", 400),
        (f"127.0.0.1.example:{PORT}", 400),
        (f"127.0.0.1:{PORT + 1}", 400),
        ("", 400),
    ],
)
def test_only_its_own_host_names_are_answered(host, status):
    keys = Keys(PORT)
    answer = stranger(keys).get(keys.address(), headers={"host": host}, follow_redirects=False)
    assert answer.status_code == status


def test_nothing_changes_but_by_a_post_from_the_page_itself():
    client, fields = signed_in(), {"id": hold()}
    for origin in ("http://other.example", f"http://127.0.0.1:{PORT + 1}", "null", ""):
        assert client.post("reject", data=fields, headers={"origin": origin}).status_code == 403
    assert client.get("review", headers={"origin": "http://other.example"}).status_code == 403
    steering = "edit pin unpin move forget forget-ticked forget-session ignore unignore".split()
    for action in ("accept", "reject", "undo", "redo", *steering):
        assert client.get(action, params=fields).status_code == 405
    assert afterword.review()
    client.post("reject", data=fields)
    assert not afterword.review()


def test_a_body_is_bounded():
    client = signed_in()
    assert client.post("accept", data={"text": "x" * LARGEST_BODY}).status_code == 413
    assert client.post("accept", content=iter([b"id=1"])).status_code == 411
    assert client.post("accept", files={"id": b"1"}).status_code == 400


def test_every_answer_has_the_strict_policy():
    client = signed_in()
    answers = [client.get("review"), client.get("none"), stranger(Keys(PORT)).get("/")]
    assert [answer.status_code for answer in answers] == [200, 404, 403]
    for answer in answers:
        policy = answer.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy and answer.headers["cache-control"] == "no-store"


@pytest.mark.parametrize("back", ["//other.example", "http://other.example", "../..", "undo"])
def test_a_form_can_lead_back_only_to_a_view(back):
    client = signed_in()
    answer = client.post("undo", data={"batch": "none", "back": back}, follow_redirects=False)
    assert answer.headers["location"] == f"{client.base_url.path}review"


@pytest.mark.skipif(sys.platform == "win32", reason="It stands a shell script in for the browser.")
def test_the_command_serves_opens_a_single_use_address_and_stops_quietly(tmp_path, monkeypatch):
    opened, browser = tmp_path / "opened", tmp_path / "browser"
    browser.write_text(
        f'#!/bin/sh\necho noise; printf %s "$1" > {opened}~; mv {opened}~ {opened}\n'
    )
    browser.chmod(0o700)
    monkeypatch.setenv("BROWSER", str(browser))
    with started() as (process, url), httpx2.Client(follow_redirects=True, timeout=60) as client:
        assert urlsplit(url).hostname == "127.0.0.1"
        assert "Nothing is stored yet" in client.get(url).text
        for _ in range(600):
            time.sleep(0 if opened.exists() else 0.1)
        statuses = [client.get(each).status_code for each in (opened.read_text(), url) * 2]
        assert statuses == [200, 200, 403, 200]
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=60)
    assert (process.returncode, out) == (0, "") and "Traceback" not in err


def test_a_port_that_cannot_be_used_is_explained(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ran = cli("ui", "--no-open", "--port", taken.getsockname()[1])
    assert ran.code == 2 and "leave out --port" in ran.err
    assert "not a port" in cli("ui", "--no-open", "--port", 70000).err


def test_bad_settings_are_told_before_it_listens(cli, configure):
    configure("modle = 1")
    ran = cli("ui", "--no-open", "--json")
    assert ran.code == 2 and "modle" in ran.json["error"]
