"""From a question that found nothing to its answer, in Chromium."""

import os
from contextlib import contextmanager
from threading import Thread
from unittest import mock

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.conf import settings
from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler
from playwright.sync_api import expect, sync_playwright

from bench.debian import chromium, playwright_environment
from core.batching import flush_all
from tests.api import APPLICATION, contents, ok
from tests.knowledge.insights.test_gaps import PARKING, VPN, ask


@contextmanager
def browsing(visitor, width):
    """The server runs in this process, so that a test can turn its embedder off."""
    with ThreadedWSGIServer(("127.0.0.1", 0), WSGIRequestHandler) as server:
        server.set_app(APPLICATION)
        Thread(target=server.serve_forever).start()
        url, name = f"http://127.0.0.1:{server.server_port}", settings.SESSION_COOKIE_NAME
        try:
            with mock.patch.dict(os.environ, playwright_environment()), sync_playwright() as driver:
                context = driver.chromium.launch(executable_path=chromium()).new_context(
                    base_url=f"{url}/console/t/acme/", viewport={"width": width, "height": 800}
                )
                context.add_cookies([{"name": name, "value": visitor.cookies[name], "url": url}])
                expect.set_options(timeout=60_000)
                yield context.new_page()
        finally:
            server.shutdown()


@pytest.mark.parametrize(("has_embedder", "width"), [(True, 1280), (False, 390)])
def test_an_admin_answers_a_gap(owner, alice, embedder_switch, has_embedder, width):
    def check():
        assert [found["id"] for found in Axe().run(page).response["violations"]] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    for query in (VPN, VPN, PARKING):
        ask(alice, query)
    flush_all()
    embedder_switch(has_embedder)
    with browsing(owner, width) as page:
        page.goto("gaps/")
        check()
        page.get_by_role("link", name="Answer this").first.click()
        page.get_by_label("Note", exact=True).fill("Run vpnctl on the bastion.")
        check()
        page.get_by_role("button", name="Save the note").click()
        expect(page.get_by_text("The question now finds an answer")).to_be_visible()
        expect(page.locator("td.main")).to_have_text([PARKING])
    found = ok(alice.post("/search", json={"query": VPN}))["items"]
    assert contents(found) == ["Run vpnctl on the bastion."]
