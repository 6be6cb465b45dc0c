from concurrent.futures import ThreadPoolExecutor

from tests.api import at, contents, ids, ok, refused


def test_the_successor_is_found_and_history_keeps_the_rest(alice, bob):
    old = alice.write("Gateway timeout is 30 s")
    alice.write("Gateway logs in JSON")

    new = alice.write("Gateway timeout is 45 s", supersedes_id=old["id"])

    assert new["supersedes_id"] == old["id"]
    found = bob.search("gateway timeout")
    assert contents(found) == ["Gateway timeout is 45 s", "Gateway logs in JSON"]
    assert found[0]["supersedes_id"] == old["id"]
    old = bob.read(old)
    assert (old["status"], old["superseded_by"]) == ("outdated", new["id"])
    assert old["ts_valid_end"] == new["created_at"]


def test_contradictions_keep_cauras_inverted_names(alice):
    first = alice.write("Timeout is 30 s")
    second = alice.write("Timeout is 45 s", supersedes_id=first["id"])
    third = alice.write("Timeout is 60 s", supersedes_id=second["id"])

    reply = ok(alice.get(at(second, "/contradictions")))

    assert reply["superseded_by"]["id"] == first["id"]
    assert ids(reply["superseded_memories"]) == [third["id"]]
    directions = {entry["memory_id"]: entry["direction"] for entry in reply["contradictions"]}
    assert directions == {first["id"]: "supersedes", third["id"]: "superseded_by"}


def test_superseding_can_be_undone(alice):
    old = alice.write("Timeout is 30 s")
    new = alice.write("Timeout is 45 s", supersedes_id=old["id"])

    ok(alice.set_status(old, "active"))

    old = alice.read(old)
    assert (old["superseded_by"], old["ts_valid_end"]) == (None, None)
    assert alice.read(new)["supersedes_id"] is None


def test_a_memory_has_one_successor_even_in_a_race(alice):
    old = alice.write("Timeout is 30 s")

    def replace(seconds):
        body = {"content": f"Timeout is {seconds} s", "supersedes_id": old["id"]}
        return alice.post("/memories", json=body).status_code

    with ThreadPoolExecutor(4) as threads:
        assert sorted(threads.map(replace, range(4))) == [201, 409, 409, 409]
    assert len(alice.list()) == 2


def test_an_earlier_event_cannot_supersede_a_later_one(alice):
    current = alice.write("The key was rotated", ts_valid_start="2025-06-01")
    body = {"content": "Rotated yesterday", "reference_datetime": "2024-03-10T12:00:00Z"}

    refused(alice.post("/memories", json=body | {"supersedes_id": current["id"]}), 409)

    assert [memory["status"] for memory in alice.list()] == ["active"]


def test_an_author_cannot_overrule_an_administrators_correction(acme, alice):
    wrong = alice.write("Timeout is 30 s")
    acme.provision("chief", trust=3).write("Timeout is 45 s", supersedes_id=wrong["id"])

    for status in ("active", "pending"):
        refused(alice.set_status(wrong, status), 403)


def test_a_successor_must_be_live(alice):
    body = {"content": "Never mind", "status": "cancelled", "supersedes_id": alice.write("x")["id"]}

    refused(alice.post("/memories", json=body), 422)
