import json
from datetime import timedelta

import pytest
from django.utils import timezone

from core.jobs import run_due_jobs
from tests.api import Api, at, contents, ids, ok, refused
from tests.conftest import everything_stored
from tests.knowledge.causes.steps import link
from tests.knowledge.entities.steps import upsert
from tests.knowledge.facts.steps import conflicts, rulings, run
from tests.memory.changes.steps import change_of, changes, undo
from tests.skills.steps import inbox, propose, solve
from tests.users.steps import chat, for_user, known


def seen(api, **named):
    listed = sorted(contents(api.list(**named)))
    assert sorted(contents(api.search("anything", top_k=50, **named))) == listed
    return listed


@pytest.fixture
def three(alice, ann, ben):
    return ann.write("Ann's"), ben.write("Ben's"), alice.write("Everyone's")


def test_a_request_reads_its_users_memories_and_those_of_no_user(acme, alice, bob, carol, three):
    assert seen(alice) == ["Everyone's"]
    assert seen(alice, user_id="ann") == seen(for_user(bob, "ann")) == ["Ann's", "Everyone's"]
    assert seen(for_user(carol, "ann")) == []
    assert seen(acme) == ["Ann's", "Ben's", "Everyone's"]
    assert seen(acme, user_id="ben") == ["Ben's", "Everyone's"]
    assert [acme.read(memory)["user_id"] for memory in three] == ["ann", "ben", None]


def test_a_bound_request_cannot_name_its_way_out(ann, three):
    _, bens, shared = three

    refused(ann.get(at(bens)), 404)
    refused(ann.delete(at(bens)), 404)
    refused(ann.get(at(bens), params={"user_id": "ben"}), 403, "USER_MISMATCH")
    refused(ann.get("/users/ben/profile"), 403, "USER_MISMATCH")
    for path, body in {
        "/search": {"query": "x", "metadata_filter": {"user_id": "ben"}},
        "/memories": {"content": "x", "metadata": {"user_id": "ben"}},
    }.items():
        refused(ann.post(path, json=body), 403, "USER_MISMATCH")
    assert ok(ann.bulk([{"content": "x", "user_id": "ben"}]))["errors"] == 1
    refused(ann.post("/memories", json={"content": "x", "supersedes_id": bens["id"]}), 404)
    refused(ann.post("/memories", json={"content": "x", "derived_from": [bens["id"]]}), 404)
    refused(for_user(ann, "").get(at(shared)), 422)


def test_what_one_user_says_changes_nothing_for_the_others(acme, alice, ann, three):
    shared, other = three[2], alice.write("Also everyone's")
    rule = {"doc_id": "r", "title": "T", "content": "C", "scope": "tenant", "weight": "low"}
    chief = for_user(acme.provision("chief", trust=3), "ann")

    for reply in [
        ann.patch(at(shared), json={"content": "Ann's words"}),
        chief.delete(at(shared)),
        ann.post("/memories", json={"content": "Ann's words", "supersedes_id": shared["id"]}),
        link(ann, shared["id"], "caused_by", other["id"]),
        propose(ann),
        chief.post("/keystones", json=rule),
    ]:
        refused(reply, 403, "USER_SCOPE_FORBIDDEN")
    ok(ann.delete("/memories", params={"fleet_id": "ops"}), 204)
    assert seen(acme) == ["Also everyone's", "Ben's", "Everyone's"]


def test_metadata_names_a_user_too_and_a_filter_takes_only_theirs(alice, three):
    written = alice.write("Ann's too", metadata={"user_id": "ann", "topic": "x"})
    chat(alice, "Where is my parcel?", metadata={"user_id": 1042, "channel": "web"})

    assert (written["user_id"], written["metadata"]["user_id"]) == ("ann", "ann")
    only = {"metadata_filter": {"user_id": "ann"}}
    assert sorted(contents(alice.search("x", **only))) == ["Ann's", "Ann's too"]
    assert alice.search("x", metadata_filter={"user_id": "1042", "channel": "web"})
    refused(alice.post("/memories", json={"content": "Ann's", "metadata": {"user_id": "ann"}}), 409)
    refused(alice.post("/memories", json={"content": "x", "metadata": {"user_id": [1]}}), 422)
    ok(alice.request("DELETE", "/memories", json=only), 204)
    assert seen(alice, user_id="ann") == ["Everyone's"]


def test_the_same_words_names_and_keys_are_each_users_own(alice, ann, ben):
    document = {"collection": "carts", "doc_id": "current"}
    for user in (ann, ben):
        name = user.headers["X-User-ID"]
        ok(user.post("/memories", json={"content": "Same"}, headers={"Idempotency-Key": "k"}), 201)
        assert not chat(user, "Hello", turn_id="1")["duplicate"]
        ok(user.post("/documents", json=document | {"data": {"of": name}}))
        assert ok(user.post("/ingest/commit", json={"facts": [{"content": "A fact"}]}))[
            "memory_ids"
        ]
    items = [{"content": "Bulk", "user_id": name} for name in ("ann", "ben", "ann")]

    assert (ok(alice.bulk(items))["created"], ok(alice.bulk(items))["duplicates"]) == (2, 3)
    assert ok(ben.get("/documents/current?collection=carts"))["data"] == {"of": "ben"}
    refused(alice.get("/documents/current?collection=carts"), 404)
    assert (len(ann.list()), set(ids(ann.list())) & set(ids(ben.list()))) == (5, set())


@pytest.mark.parametrize("pii", [{}, {"enabled": False}])
def test_an_address_or_a_number_is_an_id_that_is_never_stored(acme, alice, pii):
    acme.configure(governance={"pii": pii})
    users = ["ann@example.com", "bob@example.com", "+351 912 345 678", "whatsapp:+14155550123"]
    for number, user_id in enumerate(users):
        body = {"content": f"Note {number}", "metadata": {"user_id": user_id}}
        ok(alice.post("/memories", json=body, headers={"Idempotency-Key": "k"}), 201)
        chat(alice, "Hello", metadata={"user_id": user_id})

    for number, user_id in enumerate(users):
        (hit,) = alice.search(
            "note", metadata_filter={"user_id": user_id}, memory_type_filter="fact"
        )
        (listed,) = ok(acme.get("/users", params={"search": user_id}))["items"]
        assert (hit["content"], hit["user_id"]) == (f"Note {number}", listed["user_id"])
        alice.edit(hit, user_id=hit["user_id"], metadata=hit["metadata"] | {"seen": True})
    assert ok(acme.get("/users", params={"search": "example"}))["items"] == []
    refused(alice.post("/memories", json={"content": "x", "metadata": hit["metadata"]}), 422)
    stored = everything_stored() + acme.get("/export").text
    assert [part for part in ("example.com", "912 345", "4155550123") if part in stored] == []


def test_reading_across_users_is_a_right_and_is_audited(acme, alice, three):
    refused(alice.get("/users"), 403)
    granted = change_of(acme.patch("/agents/alice/trust", json={"reads_all_users": True}))

    assert contents(alice.list()) == ["Everyone's", "Ben's", "Ann's"]
    acme.read(three[0])

    reads = [(entry["agent_id"], entry["resource_type"]) for entry in acme.audit(action="read")]
    assert reads == [(None, "user"), ("alice", "user"), ("alice", "user")]
    assert seen(alice, user_id="ann") == ["Ann's", "Everyone's"]
    refused(alice.delete(at(three[0])), 403)
    joined = {"content": "Both", "derived_from": ids(three)}
    refused(alice.post("/memories", json=joined), 409, "USERS_JOINED")
    assert alice.write("Of Ann's", derived_from=[three[0]["id"]])["user_id"] == "ann"
    refused(link(acme, three[0]["id"], "caused_by", three[1]["id"]), 409, "USERS_JOINED")
    ok(undo(acme, granted))
    assert seen(alice) == ["Everyone's"]


def test_a_key_can_be_bound_to_one_user_for_a_short_time(acme, three):
    def issue(**fields):
        body = {"agent_id": "alice", "user_id": "ann"} | fields
        return acme.post("/admin/agent-keys/provision", json=body)

    issued = ok(issue(), 201)
    key = Api(ok(acme.post(f"/admin/agent-keys/{issued['id']}/rotate", json={}), 201)["raw_key"])

    assert issued["expires_at"] < (timezone.now() + timedelta(minutes=61)).isoformat()
    assert (seen(key), key.write("More")["user_id"]) == (["Ann's", "Everyone's"], "ann")
    refused(for_user(key, "ben").get("/memories"), 403, "USER_MISMATCH")
    refused(issue(expires_at="2099-01-01"), 422)


def test_upkeep_never_joins_two_users_or_a_user_and_everyone(acme, alice, ann, ben):
    for api, seconds in ((alice, 30), (ann, 45), (ben, 60)):
        api.write(f"The gateway timeout is {seconds} seconds.", metadata={"tags": [f"t{seconds}"]})
        api.write("Backups run nightly")
        for day in ("Monday", "Tuesday"):
            api.write(f"We chose Redis for the queue on {day}.", memory_type="episode")
    run_due_jobs()
    run(acme, "crystallize")
    run(acme, "dream")
    ok(acme.post("/insights/generate", json={"focus": "discover", "scope": "all"}))

    owners = {memory["id"]: memory["user_id"] for memory in acme.list(limit=200)}
    links = ok(acme.get("/memory/links", params={"limit": 200}))["items"]
    assert {(owners[each["source_id"]], owners[each["target_id"]]) for each in links} == {
        (None, None),
        ("ann", "ann"),
        ("ben", "ben"),
    }
    assert ({each["outcome"] for each in rulings(acme)}, conflicts(acme)) == ({"consolidated"}, [])


def test_forge_reads_no_users_work(acme, alice, bob):
    solve([for_user(api, "ann") for api in (alice, bob, acme.provision("dave"))])

    ok(acme.post("/skills/forge"))

    assert inbox(acme) == []


def test_continuity_entities_and_changes_are_each_users_own(alice, ann, ben):
    chat(ann, "I have diabetes. Priya Nair is my doctor.", "Noted.")
    ok(upsert(ann, "Zircon Clinic"))
    ok(ann.post("/memory/session-flush", json={"session_id": "s"}))
    deletion = change_of(ann.delete(at(ann.write("A slip"))))
    run_due_jobs()

    def all_of(api):
        started = ok(api.post("/memory/session-start", json={"session_id": "s"}))
        return json.dumps([started, ok(api.get("/entities")), changes(api)])

    words = ["diabetes", "Priya", "Zircon", deletion["id"]]
    assert [[w for w in words if w in all_of(api)] for api in (ann, ben, alice)] == [words, [], []]
    refused(undo(ben, deletion), 404)
    ok(undo(ann, deletion))


def test_another_users_words_do_not_change_a_score(alice, ann, ben):
    ann.write_all(["Insulin is in the fridge", "The fridge is new"])

    def scores():
        reply = ok(ann.post("/search", json={"query": "insulin fridge", "diagnostic": True}))
        return [hit["score_parts"]["keywords"] for hit in reply["items"]]

    before = scores()
    ben.write_all([f"Insulin dose {n}" for n in range(20)])
    assert scores() == before


def test_the_tenant_reassigns_a_turn_with_what_rests_on_it_and_can_undo_that(acme, alice, ann, ben):
    turn = chat(alice, "I have asthma. Where is my parcel?", metadata={"user_id": "ann"})
    ann.write("Needs an inhaler", derived_from=[turn["bead_id"]])
    move = {"reassign_to": "ben"}

    refused(ann.patch(at({"id": turn["bead_id"]}), json=move), 403)
    moved = change_of(acme.patch(at({"id": turn["bead_id"]}), json=move))

    assert (seen(ann), len(seen(ben))) == ([], 3)
    hydrated = ok(ben.post("/memory/hydrate", json={"bead_ids": [turn["bead_id"]]}))
    assert hydrated["status"] == "complete"
    ok(undo(acme, moved))
    assert (seen(ben), known(ann, "ann")) == ([], ["Needs an inhaler", "I have asthma."])
