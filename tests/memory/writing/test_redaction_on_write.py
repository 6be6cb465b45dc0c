import logging

import pytest

from governance.labels import as_stored
from memory.indexing.spaces import Space
from memory.models import Memory
from tests.api import at, contents, ids, ok, refused
from tests.conftest import everything_stored, inside
from tests.lifecycle.erasure.steps import preview

EMAIL = "dana.ops@example.com"


def test_no_field_reaches_the_database_the_model_or_the_log_unmasked(alice, monkeypatch, caplog):
    embedded, embed = [], Space.embed
    monkeypatch.setattr(Space, "embed", lambda s, t, use: embedded.extend(t) or embed(s, t, use))
    caplog.set_level(logging.DEBUG)
    fields = {
        "content": f"Ask {EMAIL} first. " * 100,
        "title": f"About {EMAIL}",
        "metadata": {"cc": [{"to": EMAIL}], EMAIL: 1},
        "source_uri": f"mailto:{EMAIL}",
        "predicate": EMAIL,
        "object_value": EMAIL,
    }
    created = fields | {"run_id": EMAIL, "workspace": EMAIL, "origin": {"source": EMAIL}}

    replies = [
        alice.post("/memories", json=created, headers={"Idempotency-Key": EMAIL}),
        alice.bulk([created | {"content": f"Also {EMAIL}"}]),
        alice.patch(at(alice.write("Clean")), json=fields | {"content": f"{EMAIL} now. " * 300}),
        alice.post("/recall", json={"query": f"Who is {EMAIL}?"}),
    ]

    assert [reply.status_code for reply in replies] == [201, 200, 200, 200]
    assert "«EMAIL»" in "".join(embedded)
    seen = [everything_stored(), caplog.text, *embedded, *(reply.text for reply in replies)]
    assert "dana" not in "".join(seen)


def test_a_memory_says_what_was_masked(acme, alice):
    memory = alice.write(f"Card 4111 1111 1111 1111 of {EMAIL}, password=blue-Otter-42")

    assert memory["content"] == memory["title"] == "Card «CARD» of «EMAIL», password=«SECRET»"
    counts = {"credit_card": 1, "email": 1, "secret": 1}
    assert memory["system_metadata"]["redactions"] == counts
    assert acme.audit(resource_id=memory["id"])[0]["detail"]["redactions"] == counts


def test_our_own_keys_are_masked(alice):
    assert alice.write(f"I use {alice.key} here")["content"] == "I use «API_KEY» here"


def test_texts_that_differ_only_in_the_masked_value_are_not_duplicates(alice):
    first, second = alice.write("Owner is a@example.com"), alice.write("Owner is b@example.com")

    assert first["content_hash"] == second["content_hash"]
    refused(alice.post("/memories", json={"content": "Owner is a@example.com"}), 409)


def test_masked_run_ids_stay_distinct_and_can_be_filtered_by(alice):
    run = alice.write("For A", run_id="a@example.com")["run_id"]
    alice.write("For B", run_id="b@example.com")

    assert contents(alice.list(run_id="a@example.com")) == ["For A"]
    assert contents(alice.list(run_id=run)) == ["For A"]


def test_a_write_fails_if_redaction_does(alice, monkeypatch):
    monkeypatch.setattr("fleetlore_common.redaction.recognizers.base.TIMEOUT_SECONDS", 1e-6)

    refused(alice.post("/memories", json={"content": f"{EMAIL} " * 999}), 503, "REDACTION_FAILED")

    assert ok(alice.get("/memories"))["items"] == []


def test_a_card_number_is_masked_however_json_spells_it(alice):
    memory = alice.write("x", metadata={"cards": [4111111111111111, 4111111111111111.0], "n": 2.0})

    assert memory["metadata"] == {"cards": ["«CARD»", "«CARD»"], "n": 2.0}


def test_a_predicate_is_a_cue_for_its_value(alice):
    memory = alice.write("The login", predicate="password", object_value="blue-Otter-42")

    assert memory["object_value"] == "«SECRET»"


def test_a_name_beside_a_value_gives_it_away(alice):
    env = [{"name": "DB_PASSWORD", "value": "Otter42x"}, {"name": "DB_USER", "value": "shop"}]

    stored = alice.write("The pod's settings.", metadata={"env": env})["metadata"]["env"]

    assert [each["value"] for each in stored] == ["«SECRET»", "shop"]


@pytest.mark.parametrize(
    ("label", "masked"),
    [("host-10.20.1.15", "host-«IP»"), ("ci@shop.iam.gserviceaccount.com", "«EMAIL»")],
)
def test_a_label_that_was_masked_and_no_longer_would_be_is_still_found(acme, alice, label, masked):
    memory = alice.write("The disk is full.", run_id=label)
    document = ok(
        alice.post("/documents", json={"collection": "hosts", "doc_id": label, "data": {"a": 1}})
    )
    with inside():
        Memory.objects.filter(id=memory["id"]).update(run_id=as_stored(label, masked))
        Memory.objects.filter(id=document["id"]).update(doc_id=as_stored(label, masked))

    assert memory["run_id"] == label
    assert ids(alice.list(run_id=label)) == [memory["id"]]
    assert ids(preview(acme, run_id=label)["memories"]) == [memory["id"]]
    assert (
        ok(alice.get(f"/documents/{label}", params={"collection": "hosts"}))["id"] == document["id"]
    )
