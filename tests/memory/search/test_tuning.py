from datetime import timedelta

import pytest
from django.utils import timezone

from core.batching import flush_all
from tests.api import contents, ok, refused


def tune(api, agent="alice", **knobs):
    return api.patch(f"/agents/{agent}/tune", json=knobs)


def set_default(api, **knobs):
    return api.put("/settings", json={"search": {"default_profile": knobs}})


def test_the_request_beats_the_agent_which_beats_the_tenant(acme, alice, bob):
    alice.write_all([f"Note {n}" for n in range(6)])
    ok(set_default(acme, top_k=3))
    ok(tune(alice, top_k=2))

    assert len(bob.search("note")) == 3
    assert len(alice.search("note")) == len(acme.search("note", caller_agent_id="alice")) == 2
    assert len(alice.search("note", top_k=1)) == 1


def test_knobs_merge_and_reset(alice):
    ok(tune(alice, top_k=2, fts_weight=0.5))

    merged = ok(tune(alice, top_k=None, min_similarity=0.2))["search_profile"]

    assert merged == {"fts_weight": 0.5, "min_similarity": 0.2}
    assert ok(alice.get("/agents/alice/tune"))["search_profile"] == merged
    assert ok(alice.patch("/agents/alice/tune", params={"reset": True}))["search_profile"] == {}


def test_an_agent_tunes_only_itself(acme, alice, bob):
    refused(tune(bob, "alice", top_k=1), 403)
    refused(set_default(alice, top_k=1), 403)
    ok(tune(acme, "alice", top_k=1))


@pytest.mark.parametrize("knobs", [{"top_k": 0}, {"fts_weight": "1"}, {"flete": 1}])
def test_a_bad_knob_is_named(acme, alice, knobs):
    for reply in (tune(alice, **knobs), set_default(acme, **knobs)):
        assert next(iter(knobs)) in refused(reply, 422)["message"]


def test_fts_weight_moves_between_meaning_and_words(alice):
    alice.write_all(["The automobile needs new tyres", "Run the cdr and car functions of Lisp"])

    ok(tune(alice, fts_weight=0))
    assert "automobile" in alice.search("car repair garage")[0]["content"]
    ok(tune(alice, fts_weight=1))
    assert "Lisp" in alice.search("car repair garage")[0]["content"]


def test_min_similarity_and_blend(alice):
    alice.write("Backups run at 02:00", weight=0.1)
    alice.write("Lunch is at noon", weight=0.9)

    ok(tune(alice, similarity_blend=0.1))
    assert contents(alice.search("backups"))[0] == "Lunch is at noon"
    ok(tune(alice, min_similarity=0.4))
    assert contents(alice.search("backups")) == ["Backups run at 02:00"]


@pytest.mark.parametrize(
    ("signal", "less", "more"),
    [
        ("freshness", {"freshness_floor": 0.1}, {"freshness_floor": 0.9}),
        ("freshness", {"freshness_decay_days": 30}, {"freshness_decay_days": 700}),
        ("recent_use", {"recall_boost_cap": 1.5}, {"recall_boost_cap": 3}),
        ("recent_use", {"recall_decay_window_days": 7}, {"recall_decay_window_days": 365}),
        ("activation", {"activation_weight": 0.1}, {"activation_weight": 2}),
        ("workspace", {"workspace_weight": 0.1}, {"workspace_weight": 2}),
    ],
)
def test_each_weight_has_its_effect(acme, alice, signal, less, more):
    alice.write("Backups run at 02:00", workspace="web")
    alice.search("backups")
    flush_all()
    soon = (timezone.now() + timedelta(days=5)).isoformat()

    def part(knobs):
        ok(set_default(acme, **{"recall_boost_cap": 2} | knobs))
        (hit,) = alice.search("backups", workspace="web", valid_at=soon, diagnostic=True)
        return hit["score_parts"][signal]

    assert part(less) < part(more)


def test_settings_merge_at_every_depth_and_are_audited(acme, globex):
    ok(set_default(acme, top_k=3, fts_weight=0.5))

    profile = ok(set_default(acme, fts_weight=None))["search"]["default_profile"]

    assert (profile["top_k"], profile["fts_weight"]) == (3, 0.3)
    assert ok(globex.get("/settings"))["search"]["default_profile"]["top_k"] == 5
    change = {"search.default_profile.fts_weight": [0.5, None]}
    assert acme.audit(resource_type="settings")[0]["detail"] == change
    whole = ok(acme.get("/settings"))
    assert ok(acme.put("/settings", json=whole)) == whole
