from concurrent.futures import ThreadPoolExecutor

from django.db import connection

from audit.models import GENESIS, Entry
from tests.api import at, ok, refused
from tests.conftest import everything_stored, inside


def test_every_change_is_logged_with_who_made_it_and_no_text(acme, alice):
    created = alice.post("/memories", json={"content": "Zircon one", "metadata": {"zircon": 1}})
    memory = ok(created, 201)
    alice.edit(memory, content="Zircon two", title="Zircon", weight=0.9)
    alice.set_status(memory, "confirmed")
    alice.write("Zircon three", supersedes_id=memory["id"])
    acme.delete(at(memory))

    log = acme.audit(resource_id=memory["id"])[::-1]

    assert [(entry["action"], entry["agent_id"]) for entry in log] == [
        ("create", "alice"),
        ("update", "alice"),
        ("status_update", "alice"),
        ("supersede", "alice"),
        ("delete", None),
    ]
    assert (log[0]["key_id"], log[0]["tenant_id"]) == (alice.key_id, "acme")
    assert log[0]["request_id"] == created.headers["X-Request-ID"]
    assert log[1]["detail"] == {
        "version": 2,
        "fields": ["content", "title", "weight"],
        "weight": [0.5, 0.9],
    }
    assert "zircon" not in str(acme.audit()).lower()


def test_changes_to_keys_and_agents_are_logged(acme, alice):
    successor = ok(acme.post(f"/admin/agent-keys/{alice.key_id}/rotate"), 201)
    acme.delete(f"/admin/agent-keys/{successor['id']}")
    acme.delete("/agents/alice")

    assert [f"{entry['action']} {entry['resource_type']}" for entry in acme.audit(limit=5)] == [
        "delete agent",
        "revoke key",
        "rotate key",
        "create key",
        "create agent",
    ]


def test_concurrent_writers_make_one_unbroken_chain(alice, bob):
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda n: (alice, bob)[n % 2].write(f"Note {n}"), range(40)))

    with inside():
        entries = list(Entry.objects.order_by("seq"))
    assert [entry.seq for entry in entries] == list(range(1, len(entries) + 1))
    assert [entry.prev_hash for entry in entries] == [GENESIS] + [e.hash for e in entries[:-1]]
    assert all(entry.hash == entry.computed_hash() for entry in entries)


def test_a_change_whose_entry_cannot_be_written_does_not_happen(alice):
    def alter(change):
        with inside(), connection.cursor() as cursor:
            cursor.execute(f"ALTER TABLE audit_entry {change}")

    before = everything_stored()
    alter("ADD CONSTRAINT jammed CHECK (false) NOT VALID")
    try:
        refused(alice.post("/memories", json={"content": "Never stored. " * 300}), 500)
    finally:
        alter("DROP CONSTRAINT jammed")

    assert everything_stored() == before


def test_the_log_pages_back_and_filters_by_time(acme, alice):
    alice.write("One")
    alice.write("Two")

    newest, older = acme.audit(limit=2)

    assert acme.audit(before_seq=newest["seq"], limit=1) == [older]
    assert acme.audit(since=newest["created_at"]) == [newest]
    assert acme.audit(until=newest["created_at"])[0] == older
