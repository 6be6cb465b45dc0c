from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.api import at, contents, ids, ok, refused


def test_an_edit_is_a_new_version_and_is_what_search_finds(alice):
    memory = alice.write("The walrus cluster is in Oslo")
    alice.write("Penguins are birds")

    edited = alice.edit(memory, content="The narwhal cluster is in Lisbon")

    assert (edited["version"], edited["title"]) == (2, "The narwhal cluster is in Lisbon")
    assert alice.search("The narwhal cluster is in Lisbon")[0]["similarity"] > 0.99
    assert (
        ok(alice.post("/search", json={"query": "walrus", "diagnostic": True}))["diagnostic"][
            "terms"
        ]
        == []
    )
    current, earlier = ok(alice.get(at(memory, "/versions")))
    assert (current["version"], current["replaced_at"]) == (2, None)
    assert (earlier["content"], earlier["replaced_by"]) == (memory["content"], "alice")
    assert earlier["replaced_at"] == current["updated_at"]


def test_a_stated_title_survives_edits_and_is_searchable(alice):
    memory = alice.write("Runs at 02:00")
    alice.write("Something about gems and minerals")

    alice.edit(memory, title="Project ZX-81")

    assert alice.edit(memory, content="Runs at 03:00")["title"] == "Project ZX-81"
    assert ids(alice.search("ZX-81"))[0] == memory["id"]
    assert alice.edit(memory, title=None)["title"] == "Runs at 03:00"


def test_metadata_is_merged_or_replaced(alice):
    memory = alice.write("x", metadata={"a": 1, "b": {"c": 2}})

    merged = alice.edit(memory, metadata={"b": {"d": 3}})
    assert merged["metadata"] == {"a": 1, "b": {"d": 3}}
    assert alice.edit(memory, metadata={"a": True})["metadata"]["a"] is True
    assert alice.edit(memory, metadata={"z": 0}, metadata_mode="replace")["metadata"] == {"z": 0}


def test_merging_cannot_grow_metadata_past_its_limit(alice):
    memory = alice.write("x", metadata={"a": "x" * 20_000})

    refused(alice.patch(at(memory), json={"metadata": {"b": "x" * 20_000}}), 422)


def test_null_clears_a_field(alice):
    memory = alice.write("x", source_uri="https://a.example", expires_at="2999-01-01")

    edited = alice.edit(memory, expires_at=None)

    assert (edited["expires_at"], edited["source_uri"]) == (None, "https://a.example")


def test_an_edit_that_changes_nothing_makes_no_version(acme, alice):
    memory = alice.write("Mail ops@example.com")

    assert alice.edit(memory, content=memory["content"], weight=0.5)["version"] == 1
    assert acme.audit(action="update") == []


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({}, 400),
        ({"expected_version": 1}, 400),
        ({"metadata": None}, 400),
        ({"content": None}, 422),
        ({"fleet_id": "sales"}, 422),
        ({"ts_valid_end": "2020-01-01"}, 422),
    ],
)
def test_a_bad_edit_changes_nothing(alice, body, status):
    memory = alice.write("x", ts_valid_start="2025-01-01")

    refused(alice.patch(at(memory), json=body), status)

    assert alice.read(memory)["version"] == 1


def test_an_edit_cannot_make_a_duplicate(alice):
    first, second = alice.write("First"), alice.write("Second")

    error = refused(alice.patch(at(second), json={"content": "First"}), 409, "DUPLICATE_MEMORY")

    assert error["details"]["existing_id"] == first["id"]
    assert contents(alice.search("second"))[0] == "Second"


def test_of_two_edits_based_on_one_version_one_wins(alice):
    memory = alice.write("Base")

    def edit(content):
        return alice.patch(at(memory), json={"content": content, "expected_version": 1})

    with ThreadPoolExecutor(2) as threads:
        winner, loser = sorted(threads.map(edit, ["Left", "Right"]), key=lambda r: r.status_code)

    assert refused(loser, 409, "VERSION_CONFLICT")["details"] == {"current_version": 2}
    assert alice.read(memory)["content"] == ok(winner)["content"]


def test_narrowing_visibility_hides_the_memory_at_once(alice, bob):
    memory = alice.write("Said too much")

    alice.edit(memory, visibility="scope_agent")

    assert bob.search("said too much") == []
    assert ids(alice.search("said too much")) == [memory["id"]]


def test_status_moves(alice):
    memory = alice.write("Maybe")

    moved = ok(alice.set_status(memory, "archived"))

    assert moved == {"memory_id": memory["id"], "old_status": "active", "new_status": "archived"}
    assert alice.search("maybe") == []
    assert ids(alice.search("maybe", status_filter="archived")) == [memory["id"]]
    refused(alice.set_status(memory, "gone"), 400)
