from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from uuid import UUID

import pytest
from django.db import connection
from django.db.models.signals import post_delete
from hypothesis import given
from hypothesis import strategies as st

from core.batching import flush_all
from memory.models import Memory
from memory.usage import count_now
from memory.writing.chunking import split
from tests.api import at, contents, ok, refused
from tests.conftest import inside
from tests.lifecycle.porting.steps import exported

TOPICS = ["Billing", "Search", "Storage", "Network", "Paging"]
RUNBOOK = "\n\n".join(
    f"## {topic}\n\n" + f"The {topic} team checks its dashboards daily. " * 15 + f"Code ZX-{n}71."
    for n, topic in enumerate(TOPICS)
)


@pytest.fixture
def runbook(alice):
    return alice.write(RUNBOOK, metadata={"kind": "runbook"}, weight=0.7, memory_type="plan")


def chunks(api, parent):
    return api.list(parent_id=parent["id"], order="asc", limit=500)


def test_long_content_is_kept_whole_and_split_at_its_headings(alice, runbook):
    assert runbook["content"] == RUNBOOK
    assert runbook["metadata"] == {"kind": "runbook", "auto_chunked": True, "child_count": 5}
    parts = chunks(alice, runbook)
    assert [part["content"].split("\n")[0] for part in parts] == [f"## {t}" for t in TOPICS]
    for part in parts:
        assert part["metadata"]["source"] == "auto_chunk"
        assert part["metadata"]["parent_memory_id"] == runbook["id"]
        assert (part["weight"], part["memory_type"]) == (0.7, "plan")
    assert contents(alice.list(include_chunks=False)) == [RUNBOOK]


def test_it_is_found_by_any_part(bob, runbook):
    for n, topic in enumerate(TOPICS):
        best = bob.search(f"ZX-{n}71", metadata_filter={"kind": "runbook"})[0]

        assert best["content"].startswith(f"## {topic}")


def test_two_thousand_characters_are_not_chunked_and_are_found_by_their_end(alice):
    ending = " The zeppelin is moored in hangar nine."
    memory = alice.write(("Nothing happens. " * 200)[: 2000 - len(ending)] + ending)
    alice.write("Lunch is at noon")

    assert memory["metadata"] == {}
    assert alice.search("where is the zeppelin moored")[0]["id"] == memory["id"]


def test_chunks_follow_their_parent(alice, bob, runbook):
    alice.edit(runbook, visibility="scope_agent", weight=0.1)

    assert bob.search("ZX-071") == bob.list() == []
    assert {part["weight"] for part in chunks(alice, runbook)} == {0.1}
    ok(alice.set_status(runbook, "archived"))
    assert alice.search("ZX-071") == []


def test_new_content_replaces_the_chunks(alice, runbook):
    alice.edit(runbook, content=RUNBOOK.replace("ZX-", "QY-"))
    assert "ZX-" not in str([hit | {"lacks": []} for hit in alice.search("ZX-071")] + alice.list())

    assert alice.edit(runbook, content="Now short")["metadata"] == {"kind": "runbook"}
    assert contents(alice.search("short")) == contents(alice.list()) == ["Now short"]


def test_a_use_counted_while_the_chunks_are_replaced_fails_neither(alice, runbook):
    part = alice.search("ZX-271")[0]
    flush_all()

    def count():
        with inside(), closing(connection):
            count_now([UUID(part["id"])])

    def meanwhile(**_):
        thread.submit(count).result(timeout=30)

    # By now the rows that depend on the chunks have been deleted.
    post_delete.connect(meanwhile, sender=Memory)
    try:
        with ThreadPoolExecutor(1) as thread:
            alice.edit(runbook, content="Now short")
    finally:
        post_delete.disconnect(meanwhile, sender=Memory)

    assert contents(alice.list()) == ["Now short"]


def test_a_chunk_is_not_edited_and_deleting_it_deletes_the_whole(alice, runbook):
    part = alice.search("ZX-271")[0]

    error = refused(alice.patch(at(part), json={"content": "Forged"}), 409)
    assert error["details"] == {"parent_memory_id": runbook["id"]}
    ok(alice.delete(at(part)), 204)
    assert alice.list() == []


def test_the_longest_content_is_accepted(alice):
    content = ("Filler sentence. " * 12_000)[:199_980] + " The code is ZX-999."

    assert len(alice.write(content)["content"]) == 200_000
    assert "ZX-999" in alice.search("ZX-999")[0]["content"]


@given(
    st.lists(st.sampled_from(["# ", "\n", "\r\n", "```", "- ", "| a ", "<b>", "[x]: y", "重启"]))
)
def test_no_word_is_lost_between_chunks(markup):
    words = [f"w{n}q" for n in range(500)]
    text = "".join(f"{markup[n % len(markup)] if markup else ''} {w} " for n, w in enumerate(words))

    assert set(words) <= {word for part in split(text) for word in part.split()}


@pytest.mark.parametrize(
    ("head", "line", "tail"),
    [
        ("| Host | Port |\n|---|---|\n", "| worker-{0} of the pool | {0} |", ""),
        ("```sh\n", "  # restart worker-{0} of the pool", "\n```"),
    ],
)
def test_each_chunk_has_its_tables_header_or_its_fences(head, line, tail):
    lines = list(map(line.format, range(500)))

    first, *middle, last = split(
        "## Pool\n\n" + head + "\n".join(lines) + tail + "\n\nThat is all."
    )

    parts = [first.removeprefix("## Pool\n\n"), *middle]
    assert all(p.startswith(head) and p.endswith(tail) and len(p) <= 1000 for p in parts)
    assert "\n".join(p.removeprefix(head).removesuffix(tail) for p in parts) == "\n".join(lines)
    assert last == "That is all."


def test_chunks_with_a_header_keep_their_ids_in_an_export(acme, alice, globex):
    table = alice.write("| Host | Port |\n|---|---|\n" + "| worker of the pool | 80 |\n" * 100)

    ok(globex.post("/import", json={"records": exported(acme)[1:-1]}))

    ids = [[part["id"] for part in chunks(api, table)] for api in (acme, globex)]
    assert ids[0] == ids[1] != []


def test_a_short_fence_is_never_cut():
    text = "Restart the worker.\n\n```sh\ncd /srv\n# Wait for it\nrestart\n```\n\n" * 500

    assert all(part.count("```") == 2 * part.count("```sh") for part in split(text))


def test_metadata_can_be_sent_back_as_it_was_read(alice, runbook):
    edited = alice.edit(runbook, content="Short", metadata=runbook["metadata"])

    assert edited["metadata"] == {"kind": "runbook"}


def test_text_with_no_breaks_is_cut_with_an_overlap():
    text = "".join(chr(0x4E00 + n % 20_000) for n in range(30_000))
    joined = " ".join(split(text))

    assert all(text[start : start + 10] in joined for start in range(0, 29_990, 5))
