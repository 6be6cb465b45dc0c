import json

import pytest

from core.batching import flush_all
from tests.api import at, contents, ok, refused
from tests.conftest import everything_stored
from tests.knowledge.entities.steps import upsert
from tests.lifecycle.erasure.steps import erase, preview
from tests.lifecycle.porting.steps import imported, refusals, run
from tests.users.steps import chat, for_user, known

ANN = "ann@example.com"


@pytest.fixture
def customers(acme, alice, bob):
    for user_id, word in ((ANN, "zircon"), ("1042", "garnet")):
        user = for_user(alice, user_id)
        said = chat(user, f"I love {word} rings. My order 1042 is late.", f"A {word} it is.")
        cited = {"subject": "user", "predicate": "likes", "value": word, "quote": f"I love {word}"}
        ok(user.post("/claims", json=cited | {"source_id": said["bead_id"]}), 201)
        ok(user.post("/documents", json={"collection": "c", "doc_id": "d", "data": {"is": word}}))
        ok(upsert(user, f"{word}-shop"))
        user.edit(user.write(f"Was {word}"), content="Edited")
        user.search(f"{word} price", min_similarity=0.99)
        for_user(bob, user_id).write(f"A private {word}", visibility="scope_agent")
    alice.write("Orders ship in two days")
    flush_all()


def test_an_erasure_removes_one_user_and_nobody_else(acme, alice, customers):
    key = acme.provision("alice", user_id="1042")
    assert "No end user has this id" in preview(acme, user_id="1043")["warnings"][0]

    receipt = erase(acme, user_id="1042")["receipt"]

    assert (receipt["selected_by"], receipt["counts"]["users"]) == (["user_id"], 1)
    assert "garnet" not in everything_stored()
    assert "User: My order 1042 is late." in contents(alice.list(user_id=ANN))
    assert [user["memories"] for user in ok(acme.get("/users"))["items"]] == [7]
    refused(key.get("/whoami"), 401)
    chat(for_user(alice, "1042"), "I love opals.")
    assert known(alice, "1042") == ["I love opals."]


def test_one_call_exports_all_that_is_held_about_a_user(acme, alice, globex, customers):
    reply = acme.get("/export", params={"user_id": ANN})

    records = list(map(json.loads, reply.text.splitlines()))
    kinds = {"source", "memory", "version", "link", "claim", "evidence", "entity", "query"}
    assert records[-1]["counts"].keys() == kinds
    assert records[-1]["counts"]["memory"] == 7
    assert [word for word in ("garnet", "Orders ship", ANN) if word in reply.text] == []
    refused(alice.get("/export", params={"user_id": ANN}), 403)
    refused(acme.get("/export", params={"user_id": "nobody"}), 404)
    assert refusals(imported(globex, records)) == []
    assert known(globex, ANN) == known(acme, ANN)


@pytest.mark.parametrize("form", ["jsonl", "markdown"])
def test_users_survive_an_export_and_an_import(acme, globex, customers, tmp_path, form, here):
    run(acme, f"export {tmp_path / 'all'}" + " --markdown" * (form == "markdown"))
    run(globex, f"import {form} {tmp_path / 'all'}")

    reader = globex.provision("reader")
    assert contents(reader.list()) == ["Orders ship in two days"]
    for user_id, word in ((ANN, "zircon"), ("1042", "garnet")):
        assert f"I love {word} rings." in known(reader, user_id)
        assert ("zircon" in str(reader.list(user_id=user_id))) == (user_id == ANN)


def test_an_undo_gives_nothing_back_to_an_erased_user(acme, alice):
    memory = alice.write("Is allergic to soy.", user_id="first")
    change = acme.patch(at(memory), json={"reassign_to": "second"}).headers["X-Change-Id"]
    erase(acme, user_id="first")

    refused(acme.post(f"/changes/{change}/undo", json={}), 409, "CANNOT_UNDO")
