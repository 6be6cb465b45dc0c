import base64
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from uuid import uuid4

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from django.conf import settings
from django.db import connection, transaction

from core.actor import Actor, Credential
from core.tenancy import current_tenant
from knowledge.facts import related_notes
from lifecycle.erasure import registry, services
from lifecycle.erasure.replay import catch_up
from lifecycle.erasure.selector import LeaveOut, Selector
from memory.models import Memory
from memory.writing import creating
from skills.models import SkillVersion
from tests.api import at, contents, ids, ok, refused
from tests.conftest import inside, sweep
from tests.knowledge.causes.steps import STORY, tell, turn
from tests.knowledge.facts.steps import FORTY_FIVE, THIRTY, settle, settled, statuses
from tests.knowledge.facts.test_notes import FIRST, THIRD
from tests.lifecycle.erasure.steps import erase, finish, preview, suppress, tables_holding
from tests.skills import steps as skills

SECRET = "Customer Zircon wants to leave us in March."
SYSTEM = Actor(Credential.SYSTEM, "acme")


def listed(api, **selector):
    return {memory["id"]: memory["why"] for memory in preview(api, **selector)["memories"]}


def test_each_selector_names_its_own_and_several_narrow_one_another(acme, alice, bob):
    ann = alice.write("Ann Lee owns billing-api.", run_id="r", source_uri="crm:1")
    plan = bob.write("Planning for Ann\n  Lee’s café, in C++ (50%).", run_id="r")
    said = tell(alice, "We decided to use Redis.")
    long = bob.write("Filler words. " * 200 + "北京客户")
    settle()
    (entity,) = ok(acme.get("/entities", params={"search": "billing-api"}))
    bead = {"id": said["bead_id"]}
    cases = [
        ({"memory_ids": [bob.search("北京客户")[0]["id"]]}, [long]),
        ({"source_id": said["event_id"]}, [bead]),
        ({"source_uri": "crm:1"}, [ann]),
        ({"run_id": "r"}, [ann, plan]),
        ({"run_id": "r", "agent_id": "bob"}, [plan]),
        ({"agent_id": "alice"}, [ann, bead]),
        ({"entity_id": entity["id"]}, [ann]),
        ({"created_after": ann["created_at"], "created_before": long["created_at"]}, [plan, bead]),
        ({"phrase": " ann lee "}, [ann, plan]),
        ({"phrase": "CAFE\u0301"}, [plan]),
        ({"phrase": "c++ (50%)"}, [plan]),
        ({"phrase": "Lee's café"}, [plan]),
        ({"phrase": "北京"}, [long]),
        ({"phrase": "anning"}, []),
        ({"phrase": "A_n"}, []),
    ]
    for selector, expected in cases:
        assert list(listed(acme, **selector)) == ids(expected), selector
    assert "masked" in preview(acme, source_uri="mailto:ann@acme.example")["warnings"][0]
    backwards = {"created_after": "2026-01-02", "created_before": "2026-01-01"}
    for bad in ({}, {"memory_ids": []}, {"phrase": "%"}, {"frase": "x"}, backwards):
        refused(acme.post("/erasures/preview", json={"selector": bad}), 422)


def test_an_entity_is_erased_from_earlier_versions_too(acme, alice):
    current = alice.write("Zelda Quill owns billing-api.")
    reworded = alice.write("The refund was approved by Zelda Quill.")
    other = alice.write("The audit was signed by Zelda Marsh, and Zelda filed it.")
    settle()
    (entity,) = ok(acme.get("/entities", params={"search": "Zelda Quill"}))
    unlinked = alice.write("Her card was declined.", subject_entity_id=entity["id"])
    alice.edit(reworded, content="The refund was approved.")
    alice.edit(other, content="The audit was signed.")
    alice.edit(unlinked, subject_entity_id=None)
    settle()

    assert list(listed(acme, entity_id=entity["id"])) == ids([current, reworded, unlinked])
    erase(acme, entity_id=entity["id"])

    assert not tables_holding("Quill")
    assert tables_holding("Marsh")


def test_it_takes_what_has_matched_since_the_preview_and_a_retry_does_no_more(acme, alice):
    first, selector = alice.write(SECRET), {"phrase": "zircon"}

    def confirm(digest, **more):
        return acme.post("/erasures", json={"selector": selector, "digest": digest} | more)

    digest = preview(acme, **selector)["digest"]
    alice.write("Zircon again.")
    erasure = ok(confirm(digest), 202)
    assert (erasure["counts"]["memories"], erasure["counts"]["written_since_preview"]) == (2, 1)
    assert (erasure["status"], erasure["receipt"], alice.list()) == ("suppressed", None, [])
    refused(acme.get(at(first)), 404)
    refused(acme.set_status(first, "active"), 404)
    later = alice.write("Zircon is back.")
    assert ok(confirm(digest), 202)["id"] == erasure["id"]
    refused(confirm(digest, leave_out={"ids": [later["id"]]}), 409, "SELECTION_CHANGED")
    assert ids(alice.list()) == [later["id"]]
    assert ids(ok(acme.get("/erasures"))["items"]) == [erasure["id"]]


def test_a_digest_confirms_no_other_selector_and_grows_old(acme, alice, monkeypatch):
    alice.write(SECRET)
    alice.write("Onyx has renewed.")
    spent = preview(acme, phrase="zircon")["digest"]
    suppress(acme, phrase="zircon")

    reply = acme.post("/erasures", json={"selector": {"phrase": "onyx"}, "digest": spent})

    refused(reply, 409, "SELECTION_CHANGED")
    monkeypatch.setattr(services, "PREVIEW_HOLDS", timedelta())
    old = {"selector": {"phrase": "onyx"}, "digest": preview(acme, phrase="onyx")["digest"]}
    refused(acme.post("/erasures", json=old), 409, "SELECTION_CHANGED")


def test_the_receipt_is_signed_and_has_counts_but_no_content(acme, alice):
    alice.edit(alice.write(SECRET), weight=0.9)
    receipt = erase(acme, phrase="zircon")["receipt"]
    signature = base64.b64decode(receipt.pop("signature"))

    key = Ed25519PublicKey.from_public_bytes(base64.b64decode(receipt["public_key"]))
    key.verify(signature, json.dumps(receipt, sort_keys=True, separators=(",", ":")).encode())
    counts = [receipt["counts"][name] for name in ("memories", "versions", "vectors")]
    assert (counts, receipt["selected_by"]) == ([1, 1, 1], ["phrase"])
    assert "zircon" not in str(receipt).lower()


def test_what_was_derived_goes_or_is_rebuilt_from_what_remains(acme, alice, bob):
    about = {"workspace": "sales", "metadata": {"customer_id": "c7"}}
    secret = alice.write(SECRET)
    other = alice.write("Customer Onyx has renewed for two years.", **about)
    summary = bob.write("Zircon leaves, Onyx stays.", derived_from=ids([secret, other]))
    echo = bob.write("So Zircon is lost.", derived_from=[summary["id"]])
    bob.search("who wants to leave, is it Zircon?")
    assert listed(acme, memory_ids=[secret["id"]]) == {
        secret["id"]: "matches",
        summary["id"]: "derived",
        echo["id"]: "derived",
    }

    (rebuilt,) = (
        bob.read({"id": id}) for id in erase(acme, memory_ids=[secret["id"]])["rebuilt_ids"]
    )
    assert (rebuilt["content"], rebuilt["derived_from"]) == (other["content"], [other["id"]])
    assert {name: rebuilt[name] for name in about} == about
    assert tables_holding("zircon") == set()


def test_a_claim_with_other_evidence_stays_and_a_retired_fact_returns(acme, alice, bob):
    old, new = alice.write(THIRTY), settled(bob, FORTY_FIVE)
    told = [alice.write(f"The proxy port is 80. {n}", memory_type="episode") for n in "AB"]
    words = {"subject": "proxy", "predicate": "port", "value": "80", "quote": "proxy port is 80"}
    claim, _ = (alice.post("/claims", json=words | {"source_id": t["id"]}).json() for t in told)

    erase(acme, memory_ids=ids([new, told[0]]))
    assert statuses(alice, old, claim) == ["active", "active"]
    assert alice.read(claim)["derived_from"] == [told[1]["id"]]
    assert listed(acme, memory_ids=[told[1]["id"]])[claim["id"]] == "derived"


def test_a_merged_copy_goes_with_the_memory_that_stands_for_it(acme, alice, bob):
    kept, copy = alice.write(SECRET), bob.write(SECRET)
    settle()
    ok(acme.post("/crystallize", json={}))
    settle()
    assert listed(acme, memory_ids=[kept["id"]])[copy["id"]] == "merged_copy"

    erase(acme, agent_id="alice")
    assert statuses(bob, copy) == ["active"]


def test_a_forged_skill_is_drafted_again_and_an_authors_goes_stale(acme, alice):
    acme.configure(skills_factory={"forge": {"min_cluster_size": 2, "min_distinct_agents": 2}})
    skills.solve([acme.provision(name) for name in ("ann", "ben", "cy")])
    ok(acme.post("/skills/forge", json={}))
    cited = acme.list(written_by="cy")[-1]
    skills.approved(acme, alice, cites=[cited["id"]])

    assert erase(acme, agent_id="cy")["counts"]["skill_versions"] == 1
    assert skills.statuses(acme) == ["stale"]
    with inside():
        assert SkillVersion.objects.get(source="forge").forge_evidence["distinct_agents"] == 2


def test_the_log_keeps_no_word_that_forge_took_for_a_name(acme, alice, bob):
    skills.solve([alice, bob, acme.provision("cy")])
    ok(acme.post("/skills/forge", json={}))
    (card,) = skills.inbox(acme)
    assert "checkout" in card["slug"]
    ok(skills.act(acme, "approve", card["slug"]))
    skills.report(alice, "success", skills=[card["slug"]])

    erase(acme, phrase="checkout")

    assert tables_holding("checkout") == set()


def test_a_tag_that_was_learned_goes_although_its_teacher_is_no_longer_linked(acme, alice, bob):
    pupil, teacher = settled(alice, FIRST), settled(bob, THIRD, metadata={"tags": ["Zircon-77"]})
    assert alice.read(pupil)["learned_tags"] == ["zircon-77"]
    ok(alice.delete(at(pupil)), 204)
    bob.edit(teacher, content="Mira likes mushroom risotto.")
    settle()

    assert erase(acme, phrase="zircon")["counts"]["memories"] == 1
    assert tables_holding("zircon") == set()


def test_a_note_does_not_learn_from_what_is_erased_meanwhile(acme, alice, bob, monkeypatch):
    pupil, revision = settled(alice, FIRST), related_notes.revision

    def erase_first(actor):
        monkeypatch.setattr(related_notes, "revision", revision)
        with ThreadPoolExecutor(1) as thread:
            thread.submit(suppress, acme, phrase="zircon").result()
            thread.submit(lambda: connection.close()).result()
        return revision(actor)

    monkeypatch.setattr(related_notes, "revision", erase_first)
    bob.write(THIRD, metadata={"tags": ["Zircon"]})
    sweep()

    finish(acme, *ok(acme.get("/erasures"))["items"])
    assert (alice.read(pupil)["learned_tags"], tables_holding("zircon")) == ([], set())


def test_a_write_that_leans_on_what_is_erased_meanwhile_fails_no_worse(acme, alice, monkeypatch):
    embed = creating.embed_passages

    def erase_meanwhile(passages):
        with ThreadPoolExecutor(1) as thread:
            thread.submit(suppress, acme, run_id="old").result()
            thread.submit(lambda: connection.close()).result()
        embed(passages)

    def overtaken(write):
        cause = tell(alice, STORY[0], "old", turn_id=str(uuid4()))["bead_id"]
        with monkeypatch.context() as patched:
            patched.setattr(creating, "embed_passages", erase_meanwhile)
            return write(cause)

    assert ok(overtaken(lambda _: turn(alice, STORY[1])))["links_guessed"] == 0
    derived = overtaken(lambda id: alice.bulk([{"content": "So", "derived_from": [id]}, "Other"]))
    assert [each["error_code"] for each in derived.json()["results"]] == ["NOT_FOUND", None]


def test_a_later_query_for_a_name_is_not_logged_in_a_script_without_spaces(acme, alice):
    alice.write("张伟想在三月离开。")
    erase(acme, phrase="张伟")

    alice.search("客户张伟是谁")
    alice.search("客户张三是谁")

    assert (tables_holding("张伟"), tables_holding("张三")) == (set(), {"memory_recall"})


def test_no_replay_brings_anything_back(acme, alice, bob):
    def send_everything():
        return [
            alice.post("/memories", json={"content": SECRET}, headers={"Idempotency-Key": "k"}),
            turn(alice, "We decided to call Zircon.", turn_id="t"),
            alice.bulk(["Zircon pays late, every month.", "Zircon", "ok"], attempt="a"),
            alice.post("/ingest/commit", json={"facts": [{"content": "Zircon has nine offices."}]}),
        ]

    assert all(reply.is_success for reply in send_everything())
    erase(acme, phrase="zircon")
    single, said, bulk, _ = send_everything()

    for reply in (single, said):
        refused(reply, 410, "ERASED")
    assert [item["error_code"] for item in bulk.json()["results"]] == ["ERASED", "ERASED", None]
    revised = {"facts": [{"content": "Zircon has nine offices."}, {"content": "A new line."}]}
    assert ok(alice.post("/ingest/commit", json=revised))["errors"][0]["code"] == "ERASED"
    alice.search("is Zircon really gone?")
    assert tables_holding("zircon") == set()
    assert bob.write(SECRET)["content"] == SECRET


def test_it_blocks_nobody_elses_words_and_confirms_no_guess(acme, alice, carol):
    words = "Please cancel my subscription."
    said = {"content": words, "run_id": "cust-1", "metadata": {"user_id": "u1"}}
    alice.edit(alice.write(**said, visibility="scope_agent"), user_id="u1", pinned=True)
    erase(acme, run_id="cust-1")

    replay = said | {"visibility": "scope_agent"}
    assert ok(alice.bulk([replay]))["results"][0]["error_code"] == "ERASED"
    alice.write_all([replay | {"run_id": "cust-2"}, replay | {"metadata": {"user_id": "u2"}}])
    carol.write_all([replay, words, "Please renew my subscription."])
    facts = {"facts": [{"content": words}], "run_id": "cust-2"}
    assert ok(carol.post("/ingest/commit", json=facts))["memories_created"] == 1
    related_notes = {"notes": [{"content": words, "agent_id": "import"}]}
    assert ok(acme.post("/import/notes", json=related_notes))["results"][0]["status"] == "imported"


def test_a_job_in_flight_brings_nothing_back(acme, alice, llm):
    def erase_meanwhile(text):
        suppress(acme, phrase="zircon")
        return {"memory_type": "fact", "title": "Zircon", "summary": text, "tags": ["zircon"]}

    llm.chat(label=erase_meanwhile)
    alice.write(SECRET)
    sweep()

    finish(acme, *ok(acme.get("/erasures"))["items"])
    assert (tables_holding("zircon"), ok(acme.get("/jobs"))) == (set(), [])


def test_a_legal_hold_blocks_erasure_retention_and_rewriting(acme, alice):
    memory = alice.write(SECRET)
    assert ok(acme.put("/legal-hold", json={"reason": "Case 12"})) == ok(acme.get("/legal-hold"))
    body = {"selector": {"phrase": "zircon"}, "digest": preview(acme, phrase="zircon")["digest"]}
    refused(acme.post("/erasures", json=body), 409, "LEGAL_HOLD")
    refused(acme.post("/redaction/runs", json={"dry_run": False}), 409, "LEGAL_HOLD")
    with inside():
        Memory.objects.update(created_at="2020-01-01T00:00:00Z")
    acme.configure(retention={"days_by_type": {"fact": 1}})
    sweep()
    assert statuses(alice, memory) == ["active"]

    ok(acme.delete("/legal-hold"), 204)
    sweep()
    assert alice.list() == []
    ok(acme.post("/erasures", json=body), 202)
    assert [e["action"] for e in acme.audit(resource_type="legal_hold")] == ["delete", "create"]


@pytest.fixture
def lost_erasure(acme, alice):
    """The registry has it and the database does not, as after a restore or a crash."""
    alice.write(SECRET)
    alice.write("Onyx has renewed.")
    alice.search("zircon", min_similarity=0.99)
    tables_holding("zircon")
    digest = preview(acme, phrase="zircon")["digest"]
    with inside(), transaction.atomic():
        services.erase(
            actor=SYSTEM, selector=Selector(phrase="zircon"), digest=digest, leave_out=LeaveOut()
        )
        transaction.set_rollback(True)
        return settings.ERASURES_DIR / f"{current_tenant().schema_name}.log"


def test_the_registry_erases_again_what_a_database_has_back(acme, alice, lost_erasure):
    assert len(alice.list()) == 2
    with lost_erasure.open("ab") as file:
        file.write(b"cut short by a cra")
    with inside():
        assert [catch_up(SYSTEM), catch_up(SYSTEM)] == [1, 0]

    assert (contents(alice.list()), tables_holding("zircon")) == (["Onyx has renewed."], set())
    erase(acme, phrase="onyx")
    assert len(registry.entries(lost_erasure.stem)) == 2


def test_a_changed_registry_is_refused(lost_erasure):
    lost_erasure.write_text(lost_erasure.read_text().replace("phrase", "run_id"))

    with inside(), pytest.raises(registry.Damaged, match="Line 1"):
        catch_up(SYSTEM)
