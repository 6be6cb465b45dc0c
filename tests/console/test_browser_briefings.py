"""The demo's overview, digest, usage and trust in Chromium, with an LLM and a reranker set."""

import os
import re
import secrets
from contextlib import closing
from unittest import mock

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from bench.debian import chromium, playwright_environment
from fleetlore.demo.fleet import Fleet
from tests.console.visitor import PASSWORD
from tests.provider import Answer, Provider, completion
from tests.serving.server import Server

SIZES = [{"width": 390, "height": 800}, {"width": 1280, "height": 800}]


def in_the_order_given(body):
    count = len(body["documents"])
    return Answer(
        {"results": [{"index": n, "relevance_score": 1 - n / count} for n in range(count)]}
    )


def test_read_the_week_then_accept_and_undo_a_proposal(tmp_path):
    operator_key = secrets.token_hex()
    with closing(Provider()) as provider:
        provider.on("rerank", in_the_order_given)
        # Its answers are of no use, and no page may depend on them.
        provider.on("chat/completions", completion({}))
        models = {f"{kind}_BASE_URL": provider.url for kind in ("LLM", "RERANK")}
        models |= {"LLM_MODEL": "small", "RERANK_MODEL": "judge"}
        with (
            Server(tmp_path / "data", models | {"ADMIN_API_KEY": operator_key}) as demo,
            mock.patch.dict(os.environ, playwright_environment()),
            sync_playwright() as playwright,
        ):
            Fleet(demo.url, operator_key).build()
            page = playwright.chromium.launch(executable_path=chromium()).new_page()
            page.set_default_timeout(60_000)
            expect.set_options(timeout=60_000)
            page.goto(re.search(r"http\S+/console/join/\S+", demo.output)[0])
            page.get_by_label("Email").fill("operator@example.com")
            page.get_by_label("Password").fill(PASSWORD)
            page.keyboard.press("Enter")
            walk(page, f"{demo.url}/console/t/default/")
        assert provider.bodies("rerank")
        assert provider.bodies("chat/completions")


def walk(page, home):
    def check(heading):
        expect(page.get_by_role("heading", name=heading, level=1)).to_be_visible()
        for size in SIZES:
            page.set_viewport_size(size)
            page.reload()
            assert page.evaluate("document.documentElement.scrollWidth") <= size["width"], page.url
        found = Axe().run(page).response["violations"]
        assert [(each["id"], each["nodes"][0]["html"]) for each in found] == [], page.url

    check("Overview")
    expect(page.locator("#waiting")).to_contain_text("Questions without an answer")
    page.get_by_role("link", name="The digest").click()
    check("Digest")
    expect(page.locator("#changes")).to_contain_text("Returns are accepted for 60 days")
    expect(page.locator("#gaps")).to_contain_text("is the tent waterproof?")

    page.goto(f"{home}usage/")
    check("Usage")
    expect(page.locator("#fleets")).to_contain_text("platform")
    page.locator("a.chart.searches").click()
    check("Activity")

    page.goto(f"{home}agents/deploy-bot/")
    check("deploy-bot")
    page.get_by_role("button", name="Accept").dblclick()
    expect(page.get_by_role("status")).to_contain_text("deploy-bot now has trust 2")
    page.get_by_role("link", name="Undo").click()
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("status")).to_contain_text("Undone")
    page.goto(f"{home}agents/deploy-bot/")
    expect(page.locator("main")).to_contain_text("Trust 1, standard")
    expect(page.locator(".proposal")).to_have_count(0)
