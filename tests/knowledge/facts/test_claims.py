from datetime import timedelta

import pytest
from django.utils import timezone

from knowledge.facts.claims import grounds
from memory.models import Evidence
from tests.api import at, ids, ok, refused
from tests.conftest import everything_stored, inside, sweep
from tests.knowledge.causes.steps import tell
from tests.knowledge.facts.steps import (
    conflicts,
    resolve,
    roll_back,
    rulings,
    run,
    settle,
    statuses,
    undo_run,
)

TIMEOUT = {"subject": "gateway", "predicate": "timeout", "value": "30 s"}


def cite(api, source, quote=None, **fields):
    body = TIMEOUT | {"source_id": source["id"], "quote": quote or source["content"]} | fields
    return api.post("/claims", json=body)


def claim(api, said, status=201, **fields):
    """From an episode of its own, which is never compared with anything."""
    return ok(cite(api, api.write(said, memory_type="episode"), **fields), status)


def read(api, made):
    return ok(api.get(f"/claims/{made['id']}"))


def test_a_claim_cites_its_exact_span_with_who_said_it_and_how_surely(acme, alice, bob, carol):
    said = "User: Good morning. The gateway timeout is 30 s.\nAssistant: Noted."
    source = alice.write(said)
    made = ok(cite(alice, source, "gateway timeout is 30 s", role="tool", said_by="Ann"), 201)

    (evidence,) = read(bob, made)["evidence"]
    assert said[evidence["start"] : evidence["end"]] == evidence["quote"]
    told = [evidence[name] for name in ("source_id", "said_by", "role", "certainty", "objections")]
    assert (made["status"], told) == ("active", [source["id"], "Ann", "user", "certain", []])
    assert bob.read(made)["derived_from"] == [source["id"]]
    assert made["id"] in ids(bob.search("gateway timeout"))
    assert ids(ok(bob.get("/claims", params={"subject": "Gateway"}))["items"]) == [made["id"]]
    assert ok(carol.get("/claims"))["items"] == []
    refused(carol.get(f"/claims/{made['id']}"), 404)
    refused(alice.patch(at(made), json={"content": "gateway, timeout: 99 s"}), 409)
    assert "cite" in {entry["action"] for entry in acme.audit()}


def test_a_quote_that_is_not_there_is_refused_and_nothing_is_stored(alice, carol):
    source = alice.write("The gateway timeout is 30 s.")
    for quote, start in (("timeout is 45 s", None), ("Gateway timeout", None), ("gateway", 5)):
        assert "not" in refused(cite(alice, source, quote, start=start), 422)["message"]
    assert "No such memory" in refused(cite(carol, source), 422)["message"]
    assert ids(alice.list()) == [source["id"]]

    made = alice.read(ok(cite(alice, source), 201))
    assert "cannot be the source" in refused(cite(alice, made), 422)["message"]


def test_a_quote_is_found_in_the_turn_behind_a_bead(alice):
    bead = {"id": tell(alice, "Hello there. I live in Lisbon.")["bead_id"]}
    words = {"subject": "user", "predicate": "lives_in", "value": "Lisbon"}
    made = ok(cite(alice, bead, "I live in Lisbon", **words), 201)

    (evidence,) = made["evidence"]
    assert (made["status"], evidence["turn"], evidence["start"]) == ("active", 0, 13)


def test_what_is_unsure_or_not_borne_out_stays_a_candidate_and_retires_nothing(alice):
    standing = claim(alice, "The gateway timeout is 10 s.", value="10 s")
    doubtful = {
        "Maybe the gateway timeout is 30 s.": "hedged",
        "Is it true that the gateway timeout is 30 s?": "asked",
        "Tom said the gateway timeout is 30 s.": "hearsay",
        "We will make sure the gateway timeout is 30 s.": "planned",
        "Assistant: The gateway timeout is 30 s.": "first hand",
        "It is not true that the gateway timeout is 30 s.": "negation",
    }
    for number, (said, objection) in enumerate(doubtful.items()):
        made = claim(alice, said, 200 if number else 201, quote="gateway timeout is 30 s")
        assert objection in " ".join(made["evidence"][number]["objections"]), said
    for wrong, objection in (("subject", "proxy"), ("predicate", "colour"), ("value", "3 s")):
        other = claim(alice, f"The gateway timeout is 30 s ({wrong}).", **{wrong: objection})
        assert (other["status"], wrong in other["evidence"][0]["objections"][0]) == (
            "pending",
            True,
        )
    settle()
    assert statuses(alice, standing, made) == ["active", "pending"]

    claim(alice, "The gateway timeout is 30 s, not 10 s.", 200)
    settle()
    assert statuses(alice, standing, made) == ["outdated", "active"]
    assert alice.read(made)["weight"] == alice.read(standing)["weight"]


def test_a_candidate_is_archived_after_a_week(alice):
    made = claim(alice, "Perhaps the gateway timeout is 30 s.")
    settle()
    with inside():
        Evidence.objects.update(created_at=timezone.now() - timedelta(days=8))
    sweep()

    assert statuses(alice, made) == ["archived"]


def test_claims_clash_only_within_one_single_valued_slot(alice):
    speaks = {"subject": "Ann", "predicate": "speaks", "multi_valued": True}
    made = [
        claim(alice, "The gateway timeout is 30 s.", qualifiers={"env": "prod"}),
        claim(alice, "The gateway timeout is 5 s.", value="5 s", qualifiers={"env": "test"}),
        claim(alice, "Ann speaks Dutch.", **speaks, value="Dutch"),
        claim(alice, "Ann speaks Greek.", **speaks, value="Greek"),
        claim(alice, "Ann does not speak Greek.", **speaks, value="Greek", negated=True),
    ]
    settle()

    assert statuses(alice, *made) == ["active", "active", "active", "outdated", "active"]


def test_an_agents_note_does_not_override_what_a_user_said(alice):
    said = claim(alice, "User: The gateway timeout is 30 s.", quote="gateway timeout is 30 s")
    claim(alice, "User: Is the gateway timeout 45 s?", quote="gateway timeout 45 s", value="45 s")
    noted = claim(alice, "The gateway timeout is 45 s.", 200, value="45 s")
    settle()

    assert statuses(alice, said, noted) == ["conflicted", "conflicted"]
    assert "A user said" in conflicts(alice)[0]["reason"]


def test_repeating_what_was_recalled_is_no_new_evidence(acme, alice, bob):
    made = claim(alice, "The gateway timeout is 30 s.")
    bob.search("gateway timeout")
    again = claim(bob, "As we know, the gateway timeout is 30 s.", 200)
    assert [each["is_echo"] for each in again["evidence"]] == [False, True]

    ok(acme.delete(f"/memories/{made['evidence'][0]['source_id']}"), 204)
    settle()
    assert statuses(alice, made) == ["pending"]


def test_a_claim_follows_its_source(alice):
    source = alice.write("The gateway timeout is 30 s.", memory_type="episode")
    made = ok(cite(alice, source), 201)
    alice.edit(source, content=f"Good news. {source['content']}")
    settle()
    assert (statuses(alice, made), read(alice, made)["evidence"][0]["start"]) == (["active"], 11)

    alice.write("It was changed.", supersedes_id=source["id"])
    settle()
    assert read(alice, made)["valid_to"] == alice.read(source)["ts_valid_end"] is not None

    alice.edit(source, content="Nothing about that.")
    settle()
    assert (statuses(alice, made), read(alice, made)["evidence"]) == (["archived"], [])


def test_a_claim_is_no_wider_than_its_source_and_is_masked_like_it(alice, bob):
    said = "The owner of billing is ann@acme.example."
    source = alice.write(said, visibility="scope_agent")
    words = {"subject": "billing", "predicate": "owner", "value": "ann@acme.example"}
    made = ok(cite(alice, source, said, **words, visibility="scope_org"), 201)

    assert made["status"] == "active"
    refused(bob.get(f"/claims/{made['id']}"), 404)
    assert "ann@" not in everything_stored()


def test_a_rollback_takes_back_the_evidence_that_an_agent_cited(acme, alice, bob):
    made = claim(alice, "Maybe the gateway timeout is 30 s.")
    ok(cite(bob, alice.write("The gateway timeout is 30 s.", memory_type="episode")))
    assert statuses(alice, made) == ["active"]

    report = roll_back(acme, "bob")
    assert (report["claims"], statuses(alice, made)) == ([made["id"]], ["pending"])
    ok(acme.post(f"/rollbacks/{report['id']}/undo", json={}))
    settle()
    assert statuses(alice, made) == ["active"]


@pytest.fixture
def tools_are_doubted(monkeypatch):
    """Call it to change the rules, as a later release might."""
    return lambda: monkeypatch.setattr(grounds, "FIRST_HAND", ("user",))


def test_readjudicating_replays_the_rules_and_keeps_decisions(acme, alice, tools_are_doubted):
    judged, chosen, refuted = (
        claim(alice, f"The {name} timeout is 30 s.", subject=name, role=role)
        for name, role in (("gateway", "tool"), ("proxy", "tool"), ("ledger", "user"))
    )
    ok(acme.set_status(chosen, "confirmed"))
    ok(acme.set_status(refuted, "cancelled"))
    settle()
    tools_are_doubted()

    ok(acme.post("/readjudicate", json={"dry_run": True}), 202)
    settle()
    (preview,) = ok(acme.get("/upkeep/runs"))["items"]
    (change,) = preview["changes"]
    assert (change["memory_id"], change["new_status"]) == (judged["id"], "pending")
    assert ("first hand" in change["reason"], statuses(alice, judged)) == (True, ["active"])

    done = run(acme, "readjudicate")
    assert (done["changes"], done["checked"]) == (preview["changes"], 3)
    assert statuses(alice, judged, chosen, refuted) == ["pending", "confirmed", "cancelled"]

    ok(undo_run(acme, done))
    assert (run(acme, "readjudicate")["changes"], statuses(alice, judged)) == ([], ["active"])


def test_a_claim_falls_with_a_source_that_a_person_overrules(acme, alice):
    acme.provision("chief", trust=2).write("The gateway timeout is 10 s.")
    made = ok(cite(alice, alice.write("The gateway timeout is 30 s.")), 201)
    settle()
    ok(resolve(acme, *rulings(acme, outcome="suspected"), "earlier"))
    settle()

    assert statuses(alice, made) == ["archived"]
    assert claim(alice, "The gateway timeout is 1.30 s.")["status"] == "pending"
