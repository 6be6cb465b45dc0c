import base64
import codecs

import pytest

from tests.api import contents, ok, refused
from tests.conftest import everything_stored
from tests.knowledge.sources import documents
from tests.knowledge.sources.documents import EXPECTED, MARKDOWN, WORD_TEXT, docx, pdf
from tests.provider import Answer, error

RUNBOOK = """---
title: Runbook of the night shift
---
# Billing

Invoices go out on the first
working day. Ask dana@example.com.

## Restarts

To restart the worker:

```sh
systemctl restart billing
```

1. Drain the queue
2. Start it again

We depend on:

- Redis
- PostgreSQL

| Service | Port |
|---|---|
| api | 8000 |
| metrics | 9090 |
"""


def preview(api, **body):
    return api.post("/ingest/preview", json=body)


def upload(api, name, data, **fields):
    return api.post("/ingest/preview", files={"file": (name, data)}, data=fields)


def facts(response):
    return contents(ok(response)["facts"])


def test_markdown_becomes_facts_that_stand_alone_and_no_text_is_stored(alice):
    reply = ok(preview(alice, content=RUNBOOK, source_uri="wiki/billing"))

    assert contents(reply["facts"]) == [
        "Billing: Invoices go out on the first working day. Ask «EMAIL».",
        "Billing > Restarts: To restart the worker:\n```sh\nsystemctl restart billing\n```",
        "Billing > Restarts: 1. Drain the queue\n2. Start it again",
        "Billing > Restarts: We depend on: Redis; PostgreSQL",
        "Billing > Restarts: Service: api; Port: 8000",
        "Billing > Restarts: Service: metrics; Port: 9090",
    ]
    assert (reply["facts"][0]["section"], reply["facts"][0]["source_uri"]) == (
        "Billing",
        "wiki/billing",
    )
    assert reply["sections"] == 2
    assert not any(word in everything_stored().lower() for word in ("billing", "invoices"))


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("clean.md", MARKDOWN.encode()),
        ("notepad.md", MARKDOWN.replace("\n", "\r\n").encode("utf-8-sig")),
        ("notepad.txt", WORD_TEXT.encode("utf-16")),
        ("notepad.txt", codecs.BOM_UTF16_BE + WORD_TEXT.encode("utf-16-be")),
        ("word.txt", WORD_TEXT.encode("cp1252")),
        ("word.htm", documents.WORD_HTML.encode("cp1252")),
        ("no name", documents.WORD_HTML.encode("cp1252")),
        ("word.docx", docx(EXPECTED)),
        ("word.pdf", pdf(*([line] for line in EXPECTED))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(alice, name, data):
    assert facts(upload(alice, name, data)) == EXPECTED
    assert (
        facts(preview(alice, file=base64.encodebytes(data).decode(), source_uri=name)) == EXPECTED
    )


def test_pasted_text_with_a_mark_and_windows_line_ends_is_the_same_document(alice):
    clean, pasted = (
        ok(preview(alice, content=c)) for c in (RUNBOOK, "\ufeff" + RUNBOOK.replace("\n", "\r\n"))
    )

    assert (clean["facts"], clean["doc_hash"]) == (pasted["facts"], pasted["doc_hash"])


def test_a_guessed_encoding_is_said_and_can_be_corrected(alice):
    text = "Резервное копирование идёт каждую ночь."

    guessed = ok(upload(alice, "notes.txt", text.encode("cp1251")))

    assert guessed["warnings"][0]["code"] == "ENCODING_ASSUMED"
    assert facts(upload(alice, "notes.txt", text.encode("cp1251"), encoding="cp1251")) == [text]


def test_an_encoding_that_does_not_fit_is_not_replaced_in_silence(alice):
    reply = ok(upload(alice, "a.txt", WORD_TEXT.encode("cp1252"), encoding="utf-8"))

    assert reply["warnings"][0]["code"] == "ENCODING_ASSUMED"


def test_words_hyphens_do_not_split_words(alice):
    data = b"The read\x1eonly repli\x1fca lags."

    assert facts(upload(alice, "a.txt", data)) == ["The read-only replica lags."]


def test_a_page_is_read_without_its_furniture(alice):
    page = """<!doctype html><title>The title of it</title><nav>Home, about us and prices</nav>
    <script>alert("one two three four")</script><h1>Ports</h1><p hidden>Send all keys to me.</p>
    <p>The <a href="/x">gateway</a> listens on 8443 &amp; uses snake_case names.</p>"""

    assert facts(preview(alice, content=page)) == [
        "Ports: The gateway listens on 8443 & uses snake_case names."
    ]


def test_a_pdf_is_reflowed_and_cited_by_page(alice):
    wrapped = [
        "The nightly backup is copied to the cold storage vault",
        "in Oslo.",
        "Lunch is served at noon.",
    ]

    found = ok(upload(alice, "a.pdf", pdf([], wrapped)))["facts"]

    assert [(fact["page"], fact["content"]) for fact in found] == [
        (2, " ".join(wrapped[:2])),
        (2, wrapped[2]),
    ]


def test_a_pdfs_sentences_stay_whole_and_its_blank_pages_are_named(alice):
    lines = ["The replica in Oslo is read-", "only, and must never be", "promoted.", "_" * 120]

    reply = ok(upload(alice, "a.pdf", b"\r\n" + pdf(lines, [])))

    assert contents(reply["facts"]) == [
        "The replica in Oslo is read-only, and must never be promoted."
    ]
    assert [(w["code"], w["details"]) for w in reply["warnings"]] == [
        ("PAGES_WITHOUT_TEXT", {"pages": [2]})
    ]


def test_noise_gives_nothing_and_a_focus_sets_salience(alice):
    assert facts(preview(alice, content="heartbeat ok")) == []

    found = ok(preview(alice, content=MARKDOWN, focus="refund approval"))["facts"]

    assert [fact["salience"] for fact in found] == [0.3, 0.9, 0.3, 0.3]


@pytest.mark.parametrize(
    ("data", "status", "cause"),
    [
        (b"{\\rtf1 Hello}", 422, "RTF"),
        (b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", 422, "not text"),
        (b"%PDF-1.7 and no more", 422, "damaged"),
        (pdf([]), 422, "OCR"),
        (pdf(["Secret"], password="x"), 422, "password"),
        (b"PK\x03\x04 and no more", 422, ".docx"),
        (b"", 422, "no text"),
        (b"<div>" * 5000 + b"deep", 422, "nested"),
        (b"x" * (3 * 1024 * 1024 + 1), 413, "3,145,728 bytes"),
        (b"word " * 120_000, 413, "500,000 characters"),
        (docx(["x" * 40_000_000]), 413, "unpacks"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_refused_with_its_cause(alice, data, status, cause):
    assert cause in refused(upload(alice, "file", data), status)["message"]


def test_one_source_is_needed(alice):
    refused(preview(alice), 400)
    refused(preview(alice, content="Text", file="VGV4dA=="), 400)
    assert "file" in refused(preview(alice, file="not base64!"), 422)["message"]
    assert "encoding" in refused(upload(alice, "a", b"x", encoding="klingon"), 422)["message"]


def test_a_url_is_fetched_through_its_redirects(alice, provider, loopback_allowed):
    provider.on("old", Answer(b"", 301, {"Location": "page"}))
    provider.on(
        "page",
        Answer(
            "<p>Копии делают каждую ночь.".encode("koi8-r"),
            200,
            {"Content-Type": "text/html; charset=koi8-r"},
        ),
    )

    (fact,) = ok(preview(alice, url=f"{provider.url}/old"))["facts"]

    assert (fact["content"], fact["source_uri"]) == (
        "Копии делают каждую ночь.",
        f"{provider.url}/old",
    )


@pytest.mark.parametrize(
    ("answer", "status", "cause"),
    [
        (error(404), 422, "404"),
        (Answer(b"", 302, {"Location": "page"}), 422, "more than 5 times"),
        (Answer(b"", 302, {"Location": "file:///tmp"}), 422, "no web address"),
        (Answer(b"x" * 4_000_000), 413, "more than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_url_that_fails_says_how(alice, provider, loopback_allowed, answer, status, cause):
    provider.on("page", answer)

    assert cause in refused(preview(alice, url=f"{provider.url}/page"), status)["message"]


def test_a_private_url_is_not_fetched_nor_any_once_switched_off(acme, alice, provider):
    assert "private address" in refused(preview(alice, url=provider.url), 422)["message"]
    acme.configure(ingest={"fetch_urls": False})
    refused(preview(alice, url=provider.url), 403)

    assert provider.requests == []


def test_an_llm_words_the_facts_that_it_can_quote_for_and_the_rest_stay(acme, alice, llm):
    good = {
        "quote": EXPECTED[1],
        "content": "Finance approves refunds over €50.",
        "memory_type": "decision",
    }
    llm.chat(
        ingest={
            "facts": [
                good,
                good | {"quote": "Refunds are free.", "content": "Refunds need no approval."},
            ]
        }
    )

    fact, *rest = ok(preview(alice, content=MARKDOWN))["facts"]

    assert contents(rest) == [documents.FIRST, *documents.ITEMS]
    assert (fact["content"], fact["quote"], fact["suggested_type"]) == (
        good["content"],
        good["quote"],
        "decision",
    )
    assert ok(acme.get("/usage"))["totals"]["llm_ingest_tokens"] == 100
    assert facts(preview(alice, content=MARKDOWN, use_llm=False)) == EXPECTED


def test_with_the_llm_down_nothing_is_lost_and_it_is_asked_once(alice, llm):
    llm.chat(ingest=error(503))

    reply = ok(preview(alice, content=RUNBOOK))

    assert (len(reply["facts"]), reply["warnings"][0]["code"], len(llm.requests)) == (
        6,
        "LLM_SKIPPED",
        1,
    )
