import pytest

from core.batching import flush_all
from knowledge.causes.walker import FAN_OUT, MAX_DEPTH
from tests.api import at, ok, refused
from tests.doors.tools import use
from tests.knowledge.causes.steps import (
    STORY,
    chain,
    execute,
    hydrate,
    link,
    links,
    paths,
    roll_back,
    state,
    tell,
    trace,
)

OUTAGE = ["We moved checkout to a queue.", "Orders were lost.", "A certificate expired."]


def test_causes_and_effects_are_followed_whichever_way_a_link_is_stored(alice):
    decision, loss, root = alice.write_all(OUTAGE)
    ok(link(alice, root, "led_to", loss), 201)
    ok(link(alice, decision, "caused_by", loss), 201)
    why = execute(alice, "Why did checkout move to a queue?")
    assert (paths(why), why["confidence"]) == ([[decision, loss, root]], "high")
    assert paths(execute(alice, "What came of the expired certificate?")) == [
        [root, loss, decision]
    ]
    assert {c["direction"] for c in trace(alice, loss)["chains"]} == {"causes", "effects"}
    assert paths(use(alice, "fleetlore_trace", query="why checkout on a queue")) == paths(why)
    flush_all()
    assert alice.read({"id": root})["recall_count"] > 0


@pytest.mark.parametrize(
    ("question", "intent", "traces"),
    [
        ("How come checkout uses a queue?", "causal", True),
        ("When did checkout move to a queue?", "when", False),
        ("What changed in checkout?", "what_changed", False),
        ("checkout queue", "remember", False),
    ],
)
def test_the_question_picks_the_way(alice, question, intent, traces):
    chain(alice, *OUTAGE)
    answer = execute(alice, question)
    assert (answer["intent"], bool(answer["chains"])) == (intent, traces)
    assert execute(alice, question, grounding_mode="search_only")["chains"] == []


@pytest.mark.parametrize("question", ["Why is lunch at noon?", "Why do penguins huddle?"])
def test_with_no_chain_it_says_so(alice, question):
    chain(alice, *OUTAGE)
    alice.write("Lunch is at noon.")
    answer = execute(alice, question, grounding_mode="require_grounded")
    assert (answer["chains"], answer["grounding"]["level"]) == ([], "none")
    assert (answer["warnings"][0]["code"], answer["next_action"]) == ("NO_CHAIN", "ask_clarifying")


def test_a_walk_is_bounded_and_safe_on_cycles(alice):
    ring = chain(alice, *(f"Step {n}" for n in range(MAX_DEPTH + 3)))
    ok(link(alice, ring[2], "caused_by", ring[0]), 201)
    answer = trace(alice, ring[0], direction="causes")
    assert paths(answer) == [ring[: MAX_DEPTH + 1]]
    assert answer["warnings"][0]["code"] == "DEPTH_REACHED"

    hub, *causes = alice.write_all([f"Cause {n}" for n in range(FAN_OUT + 5)])
    for place, cause in enumerate(causes):
        ok(link(alice, hub, "caused_by", cause, confidence=1 - place / 100), 201)
    assert paths(trace(alice, hub)) == [[hub, cause] for cause in causes[:FAN_OUT]]


@pytest.mark.parametrize("how", ["private", "deleted"])
def test_a_hidden_memory_leaves_no_trace_of_itself(alice, bob, how):
    def seen():
        answer = trace(bob, first)
        return paths(answer), answer["grounding"], answer["warnings"], links(bob)

    first, plain = chain(alice, "First", "Plain cause")
    ok(link(alice, first, "caused_by", plain, confidence=0.5), 201)
    (beyond,) = alice.write_all(["Beyond"])
    before = seen()
    for hidden in alice.write_all([f"zircon {n}" for n in range(FAN_OUT)]):
        ok(link(alice, first, "caused_by", hidden), 201)
        ok(link(alice, hidden, "caused_by", beyond), 201)
        change = {"visibility": "scope_agent"} if how == "private" else {"status": "deleted"}
        alice.edit({"id": hidden}, **change)
    assert seen() == before
    refused(bob.post("/memory/trace", json={"anchor_ids": [hidden]}), 404)


def test_facets_and_time_narrow_the_answer(alice):
    old = state(alice, "Cache is small", occurred_at="2024-01-01")
    new = state(alice, "Cache gets doubled", kind="decision", occurred_at="2024-02-01")
    late = state(alice, "A vendor leak", occurred_at="2025-01-01")
    ok(link(alice, new, "caused_by", late), 201)

    def found(**facets):
        body = {"request": {"query_text": "cache"} | facets}
        return {bead["id"] for bead in ok(alice.post("/memory/search", json=body))["results"]}

    assert found(bead_types=["decision"]) == found(must_terms=["DOUBLED"]) == {new}
    assert found(avoid_terms=["cache", "%"]) == {late}
    assert found(time_range={"to": "2024-01-15"}) == {old}
    ok(link(alice, new, "supersedes", old), 201)
    assert found(include_superseded=True) - found() == {old}
    assert late not in str(execute(alice, "Why double the cache?", as_of="2024-06-01"))


def test_recall_goes_as_far_as_its_effort(alice):
    chain(alice, *OUTAGE)
    asked = ({"query": "Why checkout on a queue?", "effort": e} for e in ("low", "high"))
    low, high = (ok(alice.post("/memory/recall", json=body)) for body in asked)
    assert [len(paths(each)[0]) for each in (low, high)] == [2, 3]
    assert [each["hydration"]["status"] for each in (low, high)] == ["not_requested", "complete"]


def test_hydration_gives_a_turn_with_the_neighbours_that_the_reader_may_see(acme, alice, bob):
    def around(reader):
        (item,) = hydrate(reader, ids[2], adjacent_before=2, adjacent_after=1)["items"]
        turns = [*item["before"], item["turn"], *item["after"]]
        return [each and each["turns"][0]["content"] for each in turns]

    ids = [tell(alice, text)["bead_id"] for text in ("One.", "Two.", "Three.")]
    tell(alice, "Secret.", visibility="scope_agent")
    assert around(alice) == ["One.", "Two.", "Three.", "Secret."]
    ok(alice.delete(at({"id": ids[1]})), 204)
    assert around(bob) == ["One.", "Three."]
    roll_back(acme, "alice")
    assert hydrate(bob, ids[2]) == {"status": "partial", "items": []}


def test_sharing_a_bead_does_not_share_its_turn(alice, bob):
    bead = {"id": state(alice, "A finding", visibility="scope_agent")}
    alice.edit(bead, visibility="scope_team")
    hydrated = hydrate(bob, bead["id"])
    assert (hydrated["status"], hydrated["items"][0]["turn"]) == ("partial", None)


def test_a_tenants_key_gets_a_private_turn_only_by_naming_its_bead(acme, alice):
    shared = tell(alice, "We chose SQS.")["bead_id"]
    private = tell(alice, "The zircon plan.", visibility="scope_agent")["bead_id"]
    _, lesson = tell(alice, "We chose SQS twice. Next time, ask zircon.")["bead_ids"]
    alice.edit({"id": lesson}, visibility="scope_agent")
    assert "zircon" not in str(hydrate(acme, shared, adjacent_after=2))
    assert "zircon" not in str(execute(acme, "SQS", hydration={}))
    assert hydrate(acme, private)["items"][0]["turn"]


def test_hydration_stops_at_its_size_and_says_so(alice, monkeypatch):
    ids = [state(alice, title) for title in ("One", "Two")]
    monkeypatch.setattr("knowledge.causes.sources._MOST_HYDRATED", 100)
    hydrated = hydrate(alice, *ids)
    assert (hydrated["status"], len(hydrated["items"])) == ("partial", 1)


def test_a_chunk_is_hydrated_as_its_bead(alice):
    bead = state(alice, "A long one", bead={"detail": "Words fill it. " * 200 + "A quokka."})
    (chunk,) = alice.search("quokka", top_k=1)
    (item,) = hydrate(alice, chunk["id"])["items"]
    assert (item["bead"]["id"], bool(item["turn"])) == (bead, True)


def test_likeness_and_order_end_a_chain_even_if_they_are_stated(alice):
    effect, cause = chain(alice, "An effect", "Its cause")
    relations = ["associated_with", "similar_pattern", "contradicts", "follows", "part_of"]
    for relation, other in zip(relations, alice.write_all(relations), strict=True):
        ok(link(alice, cause, relation, other), 201)
        assert trace(alice, other)["grounding"]["level"] == "none"
    answer = trace(alice, effect)
    assert (paths(answer), answer["grounding"]["level"]) == ([[effect, cause]], "full")
    assert [bead["id"] for bead in answer["results"]] == [effect, cause]


def test_only_a_stated_chain_is_fully_grounded(alice):
    def grounding():
        answer = execute(alice, "Why did we adopt httpx?", grounding_mode="require_grounded")
        assert use(alice, "fleetlore_trace", query="Why httpx?")["grounding"] == answer["grounding"]
        level, guessed, of = (answer["grounding"][k] for k in ("level", "guessed_links", "links"))
        return level, guessed, of, answer["next_action"]

    root, failure, decision = (tell(alice, text)["bead_id"] for text in STORY)
    assert grounding() == ("partial", 2, 2, "ask_clarifying")
    ok(link(alice, decision, "caused_by", failure), 201)
    # A guess that goes on from a stated chain takes nothing from it.
    assert grounding() == ("full", 0, 1, "answer")
    assert paths(trace(alice, decision))[:2] == [[decision, failure], [decision, failure, root]]
    ok(link(alice, failure, "caused_by", root), 201)
    assert grounding() == ("full", 0, 2, "answer")
