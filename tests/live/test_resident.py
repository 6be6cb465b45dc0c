"""Both web processes keep a copy of the tenant, and neither is ever behind."""

from tests.api import Api, ids, ok
from tests.serving.server import eventually


def test_each_process_finds_a_write_and_loses_a_deleted_one_at_once(tenant):
    writer = tenant.provision("alice")
    writer.write("Backups run at 02:00")

    def search(query):
        # A connection stays with one process, so each search makes its own.
        with Api(writer.key, writer.url) as reader:
            return ok(reader.post("/search", json={"query": query, "diagnostic": True}))

    eventually(lambda: all(search("backups")["diagnostic"]["resident"] for _ in range(12)))

    for number in range(8):
        note = writer.write(f"Error E44{number}7 means that the ledger is locked")
        assert all(ids(search(f"E44{number}7")["items"])[:1] == [note["id"]] for _ in range(3))
        ok(writer.delete(f"/memories/{note['id']}"), 204)
        assert all(search(f"E44{number}7")["diagnostic"]["candidates"] == 1 for _ in range(3))
