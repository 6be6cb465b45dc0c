from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.api import ok, refused
from tests.conftest import everything_stored, sweep
from tests.lifecycle.erasure.steps import finish, suppress


def put(api, doc_id, data, collection="runbooks", **fields):
    return api.post(
        "/documents", json={"collection": collection, "doc_id": doc_id, "data": data} | fields
    )


def get(api, doc_id, collection="runbooks"):
    return api.get(f"/documents/{doc_id}", params={"collection": collection})


def delete(api, doc_id):
    return api.delete(f"/documents/{doc_id}", params={"collection": "runbooks"})


def query(api, **fields):
    found = ok(api.post("/documents/query", json={"collection": "runbooks"} | fields))
    return [document["doc_id"] for document in found]


def search(api, words, **fields):
    return ok(api.post("/documents/search", json={"query": words} | fields))["results"]


def test_a_document_comes_back_as_it_was_sent(alice, bob):
    data = {"summary": "Über DNS", "n": 1, "on": True, "list": [1.5, None, {"a": ""}], "none": None}

    written = ok(put(alice, "net/dns ?", data))

    assert written | {"data": data, "tenant_id": "acme", "fleet_id": "ops"} == written
    assert ok(get(bob, "net/dns %3F")) == written
    assert ok(bob.get("/documents", params={"collection": "runbooks"})) == [written]
    refused(get(bob, "net/dns %3F", collection="other"), 404)


def test_writing_again_replaces_it_and_keeps_its_history(alice):
    first = ok(put(alice, "dns", {"a": 1, "b": 2}))
    second = ok(put(alice, "dns", {"a": True}))

    assert (second["id"], second["data"]) == (first["id"], {"a": True})
    assert query(alice) == ["dns"]
    assert alice.read(first)["version"] == 2


def test_a_change_of_type_alone_is_kept(alice):
    ok(put(alice, "dns", {"port": 53}))

    assert ok(put(alice, "dns", {"port": "53"}))["data"] == {"port": "53"}


def test_equal_data_under_two_names_is_two_documents(alice):
    for name in ("a", "b"):
        ok(put(alice, name, {}))

    assert query(alice) == ["a", "b"]


def test_parallel_first_writes_make_one_document(alice):
    with ThreadPoolExecutor(4) as threads:
        written = list(threads.map(lambda n: ok(put(alice, "dns", {"n": n})), range(4)))

    assert len({document["id"] for document in written}) == 1


def test_a_deleted_name_is_free_again(alice):
    ok(put(alice, "dns", {"summary": "Flush the resolver"}))

    ok(delete(alice, "dns"), 204)

    refused(get(alice, "dns"), 404)
    refused(delete(alice, "dns"), 404)
    assert search(alice, "resolver") == []
    assert ok(put(alice, "dns", {"n": 2}))["data"] == {"n": 2}


def test_a_query_matches_exactly_and_orders_by_value(alice):
    for name, data in {
        "a": {"team": "net", "rank": 10, "tags": ["x"]},
        "b": {"team": "net", "rank": 9, "tags": []},
        "c": {"team": "db", "rank": 1},
        "d": {"team": "net"},
    }.items():
        ok(put(alice, name, data))

    assert query(alice, where={"team": "net"}, order_by="rank") == ["b", "a", "d"]
    assert query(alice, order_by="rank", order="desc", limit=2, offset=1) == ["b", "c"]
    assert query(alice, where={"tags": []}) == ["b"]
    assert query(alice, where={"rank": True}) == []
    assert query(alice, where={"team') OR ('1": "1"}, order_by="x'; --") == []


def test_search_finds_by_meaning_among_documents_only(alice):
    alice.write("The staging database ran out of disk space")
    ok(put(alice, "disk", {"summary": "What to do when storage is full", "steps": ["Prune logs"]}))
    ok(put(alice, "lunch", {"summary": "Ordering pizza for the team"}, collection="office"))

    assert [hit["doc_id"] for hit in search(alice, "no space left on device")] == ["disk"]
    assert [hit["doc_id"] for hit in search(alice, "disk, pizza", collection="office")] == ["lunch"]
    assert "Prune logs" in alice.search("storage is full")[0]["content"]


def test_a_long_document_is_one_result_and_found_by_its_end(alice):
    data = {"body": "The cache warms up in the morning. " * 300 + "The zircon valve is red."}
    ok(put(alice, "long", data))

    assert [(hit["doc_id"], hit["data"]) for hit in search(alice, "zircon valve cache")] == [
        ("long", data)
    ]
    assert query(alice) == ["long"]


def test_the_access_rule_is_that_of_memories(acme, alice, bob, carol):
    ok(put(alice, "team", {"summary": "zircon"}))
    ok(put(alice, "mine", {"summary": "zircon"}, visibility="scope_agent"))

    assert (query(alice), query(bob), query(carol)) == (["team", "mine"], ["team"], [])
    assert search(carol, "zircon") == []
    refused(get(carol, "team"), 404)
    refused(put(carol, "team", {}), 409, "DOC_ID_TAKEN")
    refused(put(bob, "team", {}), 403)
    refused(delete(bob, "team"), 403)
    refused(put(alice, "other", {}, fleet_id="sales"), 403)
    refused(put(acme, "team", {}, fleet_id="sales"), 409)
    assert ok(put(acme, "team", {"by": "tenant"}))["data"] == {"by": "tenant"}


def test_the_tenant_writes_under_its_own_name(acme, carol):
    ok(put(acme, "holidays", {"summary": "Closed on Fridays"}))

    assert ok(get(carol, "holidays"))["agent_id"] == "fleetlore/tenant"
    assert [agent["agent_id"] for agent in ok(acme.get("/agents"))] == ["carol"]


def test_data_and_names_are_redacted_and_audited(acme, alice):
    data = {"owner": {"mail": "dana@example.com"}, "password": "hunter2", "dana@example.com": 1}

    written = ok(put(alice, "dana@example.com", data))

    assert written["data"] == {"owner": {"mail": "«EMAIL»"}, "password": "«SECRET»", "«EMAIL»": 1}
    assert ok(get(alice, "dana@example.com")) == written
    assert "dana@" not in everything_stored()
    assert "hunter2" not in everything_stored()
    assert [e["action"] for e in acme.audit() if e["resource_id"] == written["id"]] == ["create"]
    asked = {"collection": "runbooks", "where": {"mail": "dana@example.com"}}
    assert "masked" in refused(alice.post("/documents/query", json=asked), 422)["message"]


def test_a_later_policy_reaches_stored_documents(acme, alice):
    ok(put(alice, "case", {"ticket": "ZIRCON-77"}))
    acme.configure(governance={"pii": {"patterns": [{"name": "ticket", "regex": r"ZIRCON-\d+"}]}})

    ok(acme.post("/redaction/runs", json={"dry_run": False}), 202)
    sweep()

    assert ok(get(alice, "case"))["data"] == {"ticket": "«TICKET»"}
    assert "zircon" not in everything_stored().lower()


def test_a_rollback_puts_the_data_back(acme, alice):
    ok(put(alice, "dns", {"server": "good"}))
    rogue = acme.provision("rogue", trust=3)
    ok(put(rogue, "dns", {"server": "bad"}))
    ok(put(rogue, "planted", {}))

    ok(acme.post("/agents/rogue/rollback", json={"since": "2020-01-01"}))

    assert query(alice) == ["dns"]
    assert ok(get(alice, "dns"))["data"] == {"server": "good"}


def test_its_text_cannot_be_edited_apart_from_its_data(alice):
    written = ok(put(alice, "dns", {"a": 1}))

    refused(alice.patch(f"/memories/{written['id']}", json={"content": "Other"}), 409)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"collection": "_keystones"}, "server's own"),
        ({"doc_id": "a/../b"}, "URL"),
        ({"doc_id": "search"}, "routes"),
        ({"data": [1]}, "data"),
        ({"data": {"a": "\x00"}}, "U+0000"),
        ({"data": {"a": "x" * 200_001}}, "200,000 bytes"),
    ],
)
def test_bad_input_names_its_cause(alice, fields, cause):
    body = {"collection": "runbooks", "doc_id": "a", "data": {}} | fields

    assert cause in refused(alice.post("/documents", json=body), 422)["message"]


def test_collections_are_listed_with_what_the_reader_sees(alice, bob, carol):
    for doc_id, visibility in [("a", "scope_team"), ("b", "scope_agent")]:
        body = {"collection": "notes", "doc_id": doc_id, "data": {"n": 1}, "visibility": visibility}
        ok(alice.post("/documents", json=body))

    assert [ok(reader.get("/collections")) for reader in (alice, bob, carol)] == [
        [{"name": "notes", "count": 2}],
        [{"name": "notes", "count": 1}],
        [],
    ]


def test_unindexed_data_is_governed_but_not_found(acme, alice):
    alice.write("The checkout timeout is 30 seconds.")
    for name, said in (("a", "Zircon's checkout timeout, by ann@example.com"), ("b", "Other")):
        document = {"collection": "chat", "doc_id": name, "data": {"_unindexed": [said]}}
        ok(alice.post("/documents", json=document))
    ok(acme.post("/crystallize", json={}))

    def kept():
        listed = ok(alice.post("/documents/query", json={"collection": "chat"}))
        return [each["data"]["_unindexed"][0] for each in listed]

    assert kept() == ["Zircon's checkout timeout, by «EMAIL»", "Other"]
    found = alice.search("Zircon's checkout timeout")
    assert [hit["content"] for hit in found] == ["The checkout timeout is 30 seconds."]
    finish(acme, suppress(acme, phrase="zircon"))
    assert kept() == ["Other"]
