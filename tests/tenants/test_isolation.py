import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from memory.models import Memory
from tests.api import Api, contents, ok, refused
from tests.conftest import inside


@pytest.fixture(autouse=True)
def one_memory_each(alice, outsider):
    alice.write("Note of acme")
    outsider.write("Note of globex")


def test_only_the_key_picks_the_tenant(alice):
    assert contents(ok(alice.get("/memories", headers={"Host": "globex"}))["items"]) == [
        "Note of acme"
    ]
    for named in (
        alice.get("/memories", headers={"X-Tenant-ID": "globex"}),
        alice.get("/memories", params={"tenant_id": "globex"}),
        alice.post("/search", json={"query": "note", "tenant_id": "globex"}),
    ):
        refused(named, 403, "TENANT_MISMATCH")


def test_a_request_leaves_no_tenant_on_its_thread(alice):
    for path in ("/memories", "/memories/not-an-id"):
        alice.get(path)

        assert connection.schema_name == "public"
        refused(Api().get("/memories"), 401)


def test_alternating_tenants_on_one_connection_see_their_own_rows(alice, outsider):
    pool = connection.pool
    sizes = pool.min_size, pool.max_size
    connection.close()
    held = [pool.getconn() for _ in range(pool.get_stats()["pool_size"] - 1)]
    pool.resize(1, len(held) + 1)
    try:
        for _ in range(100):
            assert contents(alice.list()) == ["Note of acme"]
            assert contents(outsider.list()) == ["Note of globex"]
    finally:
        pool.resize(*sizes)
        for spare in held:
            pool.putconn(spare)


def test_concurrent_requests_see_their_own_tenant(alice, outsider):
    with ThreadPoolExecutor(8) as threads:
        found = threads.map(lambda api: contents(api.search("note")), [alice, outsider] * 40)

    assert list(found) == [["Note of acme"], ["Note of globex"]] * 40


def test_interleaved_threads_each_end_where_they_began(tenants):
    both_inside = threading.Barrier(2)

    def visit(home, away):
        with inside(home):
            with inside(away):
                both_inside.wait(10)
            found = Memory.objects.get().content
        connection.close()
        return found

    with ThreadPoolExecutor(2) as threads:
        found = list(threads.map(visit, ["acme", "globex"], ["globex", "acme"]))

    assert found == ["Note of acme", "Note of globex"]


def test_tenants_read_while_their_schemas_differ(alice, outsider):
    def alter(change):
        with inside("acme"), connection.cursor() as cursor:
            cursor.execute(f"ALTER TABLE memory_memory {change}")

    # More than the five runs after which psycopg would prepare a statement, if it were allowed to.
    for _ in range(10):
        alice.search("note")
    alter("ADD COLUMN next_release int")
    try:
        for _ in range(10):
            assert contents(alice.search("note")) == ["Note of acme"]
            assert contents(outsider.search("note")) == ["Note of globex"]
    finally:
        alter("DROP COLUMN next_release")


def test_stats_count_the_callers_tenant_only(acme):
    assert ok(acme.get("/stats")) == {"tenant_count": 1, "memory_count": 1, "agent_count": 1}


def test_equal_text_has_unrelated_digests_in_two_tenants(alice, outsider):
    digests = set()
    for slug, client in (("acme", alice), ("globex", outsider)):
        memory = client.write("The same words")
        with inside(slug):
            digests.add(Memory.objects.get(id=memory["id"]).content_digest)

    assert len(digests | {memory["content_hash"]}) == 3


def test_a_host_that_is_not_allowed_is_refused(alice, settings):
    settings.ALLOWED_HOSTS = ["memory.example"]

    refused(alice.get("/memories"), 400)
    ok(alice.get("/memories", headers={"Host": "memory.example"}))
