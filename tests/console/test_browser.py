"""`fleetlore demo`, in Chromium."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from unittest import mock
from urllib.parse import parse_qsl, urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from bench.debian import chromium, playwright_environment
from tests.api import Api, contents
from tests.console.visitor import PASSWORD
from tests.oauth.official_client import OfficialClient
from tests.provider import Answer
from tests.serving.server import Server

PHONE, DESK = {"width": 375, "height": 700}, {"width": 1280, "height": 800}


@pytest.fixture(scope="module")
def demo():
    with Server(None) as server:
        yield server


@pytest.fixture(scope="module")
def session(demo):
    """The first sign-in."""
    expect.set_options(timeout=60_000)
    with ExitStack() as stack:
        with mock.patch.dict(os.environ, playwright_environment()):
            playwright = stack.enter_context(sync_playwright())
        browser = playwright.chromium.launch(executable_path=chromium())
        context = browser.new_context(base_url=f"{demo.url}/console/t/default/", viewport=DESK)
        page = context.new_page()
        page.goto(re.search(r"http\S+/console/join/\S+", demo.output)[0])
        page.get_by_label("Email").fill("operator@example.com")
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="Overview")).to_be_visible()
        yield context


@pytest.fixture
def page(session, demo):
    page, complaints = session.new_page(), []
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda r: r.url.startswith((demo.url, "data:")) or complaints.append(r.url))
    yield page
    page.close()
    assert complaints == []


def issue_key(page, demo, agent, fleet):
    page.goto("agents/")
    page.get_by_role("link", name="Connect an agent").click()
    page.get_by_label("Agent", exact=True).fill(agent)
    page.get_by_label("Fleet", exact=True).fill(fleet)
    page.get_by_role("button", name="Issue the key").click()
    return Api(page.locator("#secret").text_content(), demo.url)


@pytest.mark.parametrize(("scheme", "size"), [("light", DESK), ("dark", PHONE)])
def test_pages_are_filled_accessible_and_fit_the_screen(page, scheme, size):
    def check():
        found = Axe().run(page).response["violations"]
        assert [(v["id"], v["nodes"][0]["html"]) for v in found] == [], page.url
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"], page.url
        assert page.locator(".empty").count() == 0, page.url

    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size(size)
    for path in [".", "search-as/?q=refund&agent=helpdesk", "policies/", "audit/", "connect/"]:
        page.goto(path)
        check()
    for path in ["memories/", "sessions/", "agents/", "skills/", "queue/"]:
        page.goto(path)
        check()
        page.locator("td.main a").first.click()
        page.wait_for_load_state()
        check()


def test_issue_a_key_then_find_what_the_agent_wrote(page, demo):
    text = "The <script>alert(1)</script> zeppelin docks at noon."
    issue_key(page, demo, "newcomer", "ops").write(text)
    page.reload()
    expect(page.locator("#secret")).to_have_count(0)

    page.goto("memories/")
    page.keyboard.press("/")
    page.keyboard.type("when does the zeppelin arrive?\n")
    page.wait_for_url(re.compile("q=when"))
    page.locator("td.main a").first.click()
    expect(page.locator(".text")).to_have_text(text)


def test_approve_a_skill_by_keyboard(page, demo):
    agent = issue_key(page, demo, "learner", "platform")
    assert "OOMKilled" not in agent.post("/skills/installable", json={}).text
    page.goto("skills/")
    page.get_by_role("link", name="OOMKilled").click()
    page.wait_for_load_state()
    page.keyboard.press("a")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Approved")
    assert "OOMKilled" in agent.post("/skills/installable", json={}).text


def test_the_redaction_preview_follows_the_typing(page):
    page.goto("policies/")
    page.get_by_label("Patterns of your own").fill(r"ticket mask TKT-\d+")
    page.get_by_label("Try a text").fill("See <b>TKT-7</b>")
    expect(page.locator("#preview pre")).to_have_text("See <b>«TICKET»</b>")


def test_roll_an_agent_back(page, demo):
    rumour = "Competitors have stopped offering free shipping on every order."
    reader = issue_key(page, demo, "watcher", "growth")
    assert rumour in contents(reader.list())
    page.goto("agents/")
    page.get_by_role("link", name="price-scraper").click()
    page.get_by_role("link", name="Roll back").click()
    expect(page.get_by_role("link", name=rumour[:40])).to_be_visible()
    page.get_by_role("button", name="Roll back").click()
    expect(page.get_by_role("status")).to_contain_text("Rolled back")
    assert rumour not in contents(reader.list())


def test_walk_the_graph_of_causes(page):
    page.goto("sessions/")
    page.locator("td.main a").first.click()
    page.get_by_role("link", name="Causes").first.click()
    root = page.locator(".box").first
    root.hover()
    expect(page.locator("tr.lit").first).to_be_visible()
    assert Axe().run(page).response["violations"] == []
    root.click()
    expect(root).to_have_attribute("aria-current", "true")


def test_the_official_client_signs_in_refreshes_and_is_revoked(session, demo, provider):
    name = "Notes <script>alert(1)</script>"
    # Another origin, which passes the person on to a third: a form's redirects could not go there.
    onward = provider.origin.replace("127.0.0.1", "localhost") + "/v1/done"
    provider.on("callback", Answer("", 302, {"Location": onward}))
    provider.on("done", Answer("Connected", headers={"Content-Type": "text/plain"}))
    client = OfficialClient(f"{demo.url}/mcp/compact", name, f"{provider.url}/callback")
    page = session.browser.new_page(viewport=DESK)

    def call(tool, **arguments):
        return thread.submit(client.call, tool, **arguments)

    def answer(button):
        page.get_by_role("button", name=button).dblclick()
        page.wait_for_url(onward)
        return dict(
            parse_qsl(urlsplit([at for at, *_ in provider.requests if "?" in at][-1]).query)
        )

    with ThreadPoolExecutor(1) as thread, closing(page):
        writing = call("remember_memory", content="The hovercraft leaves at dawn.")
        page.goto(client.to_open.get(timeout=60))
        page.get_by_label("Email").fill("operator@example.com")
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        expect(page.get_by_text(name)).to_be_visible()
        assert Axe().run(page).response["violations"] == []
        page.get_by_label("Act as").select_option("helpdesk")
        client.answers.put(answer("Allow"))
        assert writing.result()["outcome"] == "created"

        first, client.auth.context.token_expiry_time = client.tokens, 1
        assert (
            call("recall_memory", query="hovercraft").result()["memories"][0]["agent_id"]
            == "helpdesk"
        )
        assert client.tokens.refresh_token != first.refresh_token

        page.goto(f"{demo.url}/console/t/default/agents/helpdesk/")
        page.get_by_role("row").filter(has_text="Allowed by").get_by_role(
            "link", name="Revoke"
        ).click()
        page.get_by_role("button", name="Revoke").click()
        expect(page.get_by_text("Revoked oauth_")).to_be_visible()
        counting = call("memory_stats")
        page.goto(client.to_open.get(timeout=60))
        assert answer("Deny")["error"] == "access_denied"
        client.answers.put({"code": ""})
        assert counting.exception()
