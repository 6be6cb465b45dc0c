import pytest

from core.actor import Actor, Credential
from core.models import Job
from knowledge.cleanups.runs import continue_run
from tests.api import at, contents, ids, ok, refused
from tests.conftest import inside, sweep
from tests.knowledge.entities.steps import upsert
from tests.knowledge.facts.steps import (
    FORTY_FIVE,
    THIRTY,
    roll_back,
    rulings,
    run,
    settle,
    statuses,
    undo,
    undo_run,
)
from tests.skills.steps import approved, installable

SAFE = "Retries are safe for the ledger API."
EPISODES = [
    "I prefer dark mode in the editor.",
    "I prefer dark mode in the editor. Bright screens give me headaches.",
    "I really prefer dark mode in my editor at night.",
]


@pytest.fixture
def copies(acme, alice, bob):
    dave = acme.provision("dave")
    texts = {
        alice: SAFE,
        bob: "Retries are safe for the ledger API",
        dave: "For the ledger API, retries are safe.",
    }
    return [api.write(text, source_uri=f"wiki:{n}") for n, (api, text) in enumerate(texts.items())]


def test_three_true_copies_leave_one_that_names_every_author_and_source(acme, alice, copies):
    assert ok(acme.get("/crystallize/latest")) is None
    preview = run(acme, "crystallize", dry_run=True)
    assert statuses(alice, *copies) == ["active"] * 3

    started = ok(acme.post("/crystallize", json={}))
    assert ok(acme.get(f"/crystallize/reports/{started['report_id']}"))["status"] == "running"
    settle()
    (kept,) = alice.search("are retries safe")
    assert (kept["id"], kept["content"]) == (copies[0]["id"], SAFE)
    others = [(copy["agent_id"], copy["source_uri"]) for copy in kept["merged_from"]]
    assert others == [("bob", "wiki:1"), ("dave", "wiki:2")]

    report = ok(acme.get("/crystallize/latest"))
    assert (report["id"], report["status"]) == (started["report_id"], "completed")
    assert report["crystallization"]["changes"] == preview["changes"]
    assert report["crystallization"]["memories_archived"] == 2
    assert report["summary"] == ok(acme.get("/crystallize/reports"))[0]["summary"] is not None
    assert run(acme, "crystallize")["changes"] == []


def test_what_is_merely_similar_or_has_other_readers_is_never_merged(acme, alice, bob, carol):
    acme.configure(upkeep={"contradictions": "off"})
    alice.write_all(["Shard 12 is read-only.", "Shard 13 is read-only.", SAFE])
    bob.write("Retries are not safe for the ledger API.")
    bob.write(SAFE, visibility="scope_agent")
    bob.write(SAFE, visibility="scope_org", run_id="a")
    bob.write(SAFE, workspace="bank", run_id="b")
    bob.write(SAFE, expires_at="2099-01-01", run_id="c")
    carol.write(SAFE)
    for api, name in ((alice, "ann"), (bob, "tom")):
        api.write(f"The contact for billing is {name}@acme.example.")
        api.write("The user prefers tea.")
        api.write("Restarted the ledger API.", run_id=name)

    assert run(acme, "crystallize")["changes"] == []


def test_a_pinned_copy_is_the_one_that_stays_and_an_agent_merges_only_its_own(acme, alice, copies):
    assert run(alice, "crystallize")["changes"] == []
    acme.edit(copies[2], pinned=True)
    done = run(acme, "crystallize")

    assert statuses(alice, *copies) == ["archived", "archived", "active"]
    refused(alice.get(f"/upkeep/runs/{done['id']}"), 404)


def test_an_undone_merge_is_not_made_again(acme, alice, copies):
    done = run(acme, "crystallize")
    assert ok(undo_run(acme, done))["status"] == "undone"
    refused(undo_run(acme, done), 409)

    assert run(acme, "crystallize")["changes"] == []
    assert statuses(alice, *copies) == ["active"] * 3
    assert alice.read(copies[0])["merged_from"] == []


@pytest.mark.parametrize("fate", ["deleted", "rolled back", "rewritten"])
def test_the_copies_return_when_the_one_that_stayed_goes(acme, alice, bob, copies, fate):
    run(acme, "crystallize")
    if fate == "deleted":
        ok(acme.delete(at(copies[0])), 204)
    elif fate == "rewritten":
        alice.edit(copies[0], content="Mira likes risotto.")
    else:
        roll_back(acme, "alice")
    settle()

    assert statuses(bob, *copies[1:]) == ["active", "active"]


def test_a_merge_leaves_a_skill_as_it_is(acme, bob, copies):
    acme.configure(skills_factory={"enabled": True})
    approved(acme, bob, cites=[copies[1]["id"]])
    run(acme, "crystallize")
    assert len(installable(bob)) == 1

    acme.provision("chief", trust=3).write("Never retry.", supersedes_id=copies[0]["id"])
    assert len(installable(bob)) == 0


def test_nightly_runs_repeat_until_nothing_changes(acme, alice, copies):
    settle()
    acme.configure(upkeep={"nightly": ["crystallize"]})
    sweep()
    assert statuses(alice, *copies) == ["active", "archived", "archived"]
    assert ok(acme.get("/crystallize/latest"))["trigger"] == "scheduled"
    assert Job.objects.filter(kind="tidy_nightly").count() == 1

    sweep()
    assert not Job.objects.filter(kind="tidy_nightly").exists()


def dream(api, **fields):
    return ok(api.post("/compact/dream", json=fields))


@pytest.fixture
def episodes(alice):
    exchanges = [{"user_msg": said, "ai_msg": "Noted."} for said in EPISODES]
    ok(alice.post("/compact/ingest", json={"user_msg": "The build broke.", "ai_msg": "Sorry."}))
    return [{"id": ok(alice.post("/compact/ingest", json=e))["memory_id"]} for e in exchanges]


def test_dreaming_turns_a_cluster_into_one_memory_that_cites_it(alice, episodes):
    (preview,) = dream(alice, dry_run=True)["changes"]
    assert (preview["memory_id"], len(alice.list(status="active"))) == (None, 4)

    (change,) = dream(alice)["changes"]
    settle()
    durable = alice.read({"id": change["memory_id"]})
    assert sorted(durable["derived_from"]) == ids(episodes)
    assert change["source_ids"] == preview["source_ids"] == change["archived_ids"]
    assert (durable["memory_type"], durable["visibility"]) == ("preference", "scope_team")
    assert durable["content"].count(EPISODES[0]) == 1
    assert "Bright screens give me headaches." in durable["content"]
    assert contents(alice.search("dark mode"))[0] == durable["content"]
    assert statuses(alice, *episodes) == ["archived"] * 3
    assert dream(alice)["changes"] == []


def test_dreaming_never_mixes_readers_and_spares_what_is_pinned(acme, alice, carol):
    def tell(api, **fields):
        return [api.write(text, memory_type="episode", **fields) for text in EPISODES[:2]]

    shared, abroad = tell(alice, pinned=True), tell(carol)
    private = tell(alice, visibility="scope_agent", run_id="own")
    changes = dream(acme)["changes"] + dream(alice)["changes"]

    made = {tuple(c["source_ids"]): acme.read({"id": c["memory_id"]}) for c in changes}
    assert {sources: (m["visibility"], m["fleet_id"]) for sources, m in made.items()} == {
        tuple(ids(shared)): ("scope_team", "ops"),
        tuple(ids(abroad)): ("scope_team", "sales"),
        tuple(ids(private)): ("scope_agent", "ops"),
    }
    assert {memory["agent_trust"] for memory in made.values()} == {1}
    assert statuses(acme, *shared, *private) == ["active", "active", "archived", "archived"]


@pytest.mark.parametrize("how", ["run", "ruling", "delete"])
def test_a_dream_can_be_undone_and_is_not_dreamt_again(acme, alice, episodes, how):
    done = dream(alice)
    durable = {"id": done["changes"][0]["memory_id"]}
    if how == "run":
        ok(undo_run(alice, done))
        assert alice.get(at(durable)).status_code == 404
    elif how == "ruling":
        for ruling in rulings(alice):
            ok(undo(alice, ruling))
    else:
        ok(acme.delete(at(durable)), 204)
    settle()

    assert statuses(alice, *episodes) == ["active"] * 3
    assert dream(alice)["changes"] == []


def test_a_run_that_is_refused_halfway_says_why(acme, alice, episodes):
    started = ok(alice.post("/upkeep/runs", json={"kind": "dream"}), 202)
    ok(acme.patch("/agents/alice/trust", json={"trust_level": 0}))
    settle()

    ended = ok(acme.get(f"/upkeep/runs/{started['id']}"))
    assert (ended["status"], "trust 0" in ended["error"]) == ("failed", True)


def test_a_dream_retires_nothing_and_keeps_the_episode_whose_errand_it_leaves_out(alice):
    fact = alice.write("The gateway timeout is 30 seconds.")
    said = "The gateway timeout is 45 seconds."
    told = [alice.write(t, memory_type="episode") for t in (said, f"{said} Please check it.")]
    dream(alice)
    settle()

    assert statuses(alice, fact, *told) == ["active", "archived", "active"]


def test_a_dream_goes_with_an_episode_that_is_taken_back_but_outlasts_retention(
    acme, alice, episodes
):
    first = dream(acme)["changes"][0]["memory_id"]
    alice.edit(episodes[1], visibility="scope_agent")
    settle()
    refused(alice.get(f"/memories/{first}"), 404)

    second = {"id": dream(acme)["changes"][0]["memory_id"]}
    assert "headaches" not in alice.read(second)["content"]
    acme.edit(episodes[0], expires_at="2020-01-01")
    sweep()
    assert statuses(alice, second) == ["active"]


def test_a_merge_loses_neither_trust_nor_a_later_confirmation(acme, alice, bob):
    pinned = alice.write(THIRTY, pinned=True)
    trusted, again = acme.provision("chief", trust=2).write(THIRTY), bob.write(THIRTY)
    run(acme, "crystallize")
    assert statuses(alice, pinned, trusted, again) == ["active", "active", "archived"]

    alice.edit(pinned, pinned=False)
    alice.write(FORTY_FIVE, ts_valid_start=trusted["created_at"])
    settle()
    assert statuses(alice, pinned) == ["active"]
    assert "said again since" in rulings(alice, memory_id=pinned["id"])[0]["reason"]


def test_a_run_waits_for_the_writes_before_it_to_be_settled(acme, alice, bob):
    alice.write(SAFE)
    copy = bob.write(SAFE)
    started = ok(acme.post("/upkeep/runs", json={"kind": "crystallize"}), 202)

    with inside():
        continue_run(actor=Actor(Credential.SYSTEM, "acme"), run_id=started["id"])
    settle()

    assert statuses(alice, copy) == ["archived"]


def test_a_merge_loses_neither_a_stated_type_nor_a_link_to_an_entity(acme, alice):
    link = {"entity_id": ok(upsert(alice, "Ledger"))["id"], "role": "object"}
    alice.write(SAFE)
    alice.write(SAFE, run_id="a", memory_type="decision")
    alice.write(SAFE, run_id="b", entity_links=[link])

    assert run(acme, "crystallize")["changes"] == []


def test_a_dream_keeps_its_episodes_readers_and_subject_and_spares_the_more_trusted(acme, carol):
    chief, junior = acme.provision("chief", None, trust=2), acme.provision("junior", None)
    subject = ok(upsert(chief, "Gateway"))["id"]
    told = [
        api.write(text, memory_type="episode", subject_entity_id=subject)
        for api, text in ((chief, THIRTY), (junior, FORTY_FIVE))
    ]

    (change,) = dream(acme.provision("lead", "ops", trust=3))["changes"]
    settle()

    assert carol.read({"id": change["memory_id"]})["subject_entity_id"] == subject
    assert statuses(carol, *told) == ["active", "archived"]
