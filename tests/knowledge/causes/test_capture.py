import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from tests.api import contents, ok, refused
from tests.conftest import everything_stored, sweep
from tests.knowledge.causes.steps import (
    STORY,
    execute,
    hydrate,
    links,
    paths,
    roll_back,
    state,
    tell,
    trace,
    turn,
)


def test_a_turn_is_recorded_once_even_in_a_race(acme, alice, bob):
    with ThreadPoolExecutor(4) as threads:
        receipts = list(threads.map(lambda _: tell(alice, STORY[0], turn_id="t"), range(4)))
    assert sorted(receipt["duplicate"] for receipt in receipts) == [False, True, True, True]
    assert len({receipt["bead_id"] for receipt in receipts}) == len(alice.list()) == 1
    assert not tell(bob, STORY[0], turn_id="t")["duplicate"]
    assert not tell(alice, STORY[0], turn_id="u")["duplicate"]


def test_other_content_for_a_turn_is_a_revision(alice):
    first = tell(alice, "The port is 80.", turn_id="t")
    second = tell(alice, "The port is 443.", turn_id="t")
    assert second["replaces_hash"] == first["content_hash"]
    assert tell(alice, "The port is 80.", turn_id="t")["duplicate"]
    assert contents(alice.search("port")) == ["The port is 443."]


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("We decided to drop the cache.", ["decision"]),
        ("We have not decided on the cache.", ["context"]),
        ("Have we decided on the cache?", ["context"]),
        ("The release is blocked on legal.", ["blocked"]),
        ("Our goal is a one-minute build.", ["goal"]),
        (
            "We chose SQS. That fixed the backlog. Next time, measure first.",
            ["decision", "lesson", "outcome"],
        ),
        ("缓存服务每晚重启。", ["context"]),
        ("```\nprint(1)\n```", ["context"]),
    ],
)
def test_beads_are_typed_by_their_wording(alice, text, kinds):
    assert [alice.read({"id": id})["memory_type"] for id in tell(alice, text)["bead_ids"]] == kinds


def test_causes_are_guessed_across_sessions_and_marked(alice):
    alice.write_all(["The vendor sends its invoice in May.", "The httpx docs have a new theme."])
    ids = [tell(alice, text, f"s{n}")["bead_id"] for n, text in enumerate(STORY)]
    answer = execute(alice, "Why did we adopt httpx?")
    assert paths(answer)[0] == ids[::-1]
    assert {edge["origin"] for edge in answer["chains"][0]["edges"]} == {"heuristic"}
    assert (answer["grounding"]["level"], answer["grounding"]["guessed"]) == ("partial", True)
    assert answer["results"][0]["because"] == ["handshakes keep failing in the gateway client"]
    assert ids[0] in [bead["id"] for bead in answer["results"]]


def test_like_events_are_not_taken_for_each_others_causes(alice):
    said = [
        "The checkout service crashed on Monday.",
        "The search service crashed on Tuesday.",
        "The image service crashed on Wednesday because it ran out of memory.",
    ]
    assert paths(trace(alice, *(tell(alice, text)["bead_id"] for text in said))) == []


def test_a_cause_may_be_the_turn_before_or_come_to_light_later(alice):
    effect = tell(alice, "Nightly exports have started to time out.")["bead_id"]
    decision = tell(alice, "So we decided to hire a contractor.")["bead_id"]
    cause = tell(alice, "It turns out the exports time out because an index was dropped.", "s2")
    assert paths(execute(alice, "Why hire a contractor?"))[0] == [
        decision,
        effect,
        cause["bead_id"],
    ]


def test_the_agents_own_beads_and_links_are_taken_as_stated(alice):
    cause = state(alice, "Disk filled")
    bead = {"id": "fix", "type": "decision", "title": "Rotate logs", "summary": ["Daily."]}
    bead |= {"detail": "With logrotate.", "because": ["They grow."], "entities": ["logrotate"]}
    triples = [
        (cause, "causes", "$current_turn"),
        ("after", "resolves", cause),
        ("fix", "caused_by", "fix"),
        ("fix", "smells_like", cause),
        ("fix", "caused_by", str(uuid.uuid4())),
    ]
    names = ("source_bead_id", "relationship", "target_bead_id")
    updates = {
        "beads_create": [bead, {"id": "after", "type": "outcome", "title": "Space is back"}],
        "associations": [dict(zip(names, each, strict=True)) for each in triples],
    }
    receipt = tell(alice, "Done.", turn_id="t", crawler_updates=updates)
    assert (receipt["links_stated"], receipt["links_guessed"]) == (2, 0)
    assert [each["index"] for each in receipt["quarantined"]] == [2, 3, 4]
    (shown, _), (edge,) = (
        trace(alice, receipt["bead_id"])["chains"][0][k] for k in ("beads", "edges")
    )
    assert {name: shown[name] for name in bead if name != "id"} | {"id": "fix"} == bead
    assert shown["source_turn_ids"] == ["t"]
    assert (edge["relation"], edge["target_id"], edge["origin"]) == ("caused_by", cause, "agent")


def test_no_guess_reaches_what_its_author_cannot_read(acme, alice, carol):
    tell(carol, STORY[0])
    assert tell(alice, STORY[1])["links_guessed"] == 0
    assert links(acme) == []


def test_everything_in_a_turn_is_redacted(acme, alice):
    said, cause = "Ask ops@example.com", state(alice, "A cause")
    reason = {"source_bead_id": "$current_turn", "relationship": "caused_by", "reason_text": said}
    updates = {
        "beads_create": [{"type": "goal", "title": said, "because": said, "entities": [said]}],
        "associations": [reason | {"target_bead_id": cause}],
    }
    extra = {"metadata": {"a": said}, "traces": [{"output": said}], "crawler_updates": updates}
    assert tell(alice, said, said, turn_id=said, **extra)["links_stated"] == 1
    assert "ops@" not in everything_stored()


def test_a_later_policy_reaches_turns_and_reasons(acme, alice):
    cause = state(alice, "A cause")
    tie = {"source_bead_id": "$current_turn", "relationship": "caused_by", "target_bead_id": cause}
    state(alice, "See TKT-77", associations=[tie | {"reason_text": "As TKT-77 says"}])
    acme.configure(governance={"pii": {"patterns": [{"name": "ticket", "regex": r"TKT-\d+"}]}})
    ok(acme.post("/redaction/runs", json={}), 202)
    sweep()
    assert "TKT-77" not in everything_stored()


def test_a_refused_turn_leaves_nothing(acme, alice):
    before = acme.audit()
    for size in (140_000, 280_000):
        refused(turn(alice, "x " * size), 413)
    bead = {"type": "goal", "title": "Many", "entities": ["🦔" * 200] * 50}
    refused(turn(alice, "Sound.", crawler_updates={"beads_create": [bead]}), 422)
    refused(turn(alice, "Bad \x00"), 422)
    refused(turn(alice, "Sound.", "two\nlines"), 422)
    review = {"reviewed_beads": [{"bead_id": str(uuid.uuid4()), "promotion_state": "promoted"}]}
    refused(turn(alice, "Sound.", crawler_updates=review), 404)
    assert (acme.list(), acme.audit()) == ([], before)


def test_a_long_turn_is_cut_in_its_bead_and_whole_in_its_source(alice):
    text = " ".join(f"Step {n} went by." for n in range(3000)) + " We decided to stop."
    (item,) = hydrate(alice, tell(alice, text)["bead_id"])["items"]
    assert item["bead"]["content"].startswith("We decided to stop.")
    assert len(item["bead"]["content"]) <= 1200
    assert item["turn"]["turns"][0]["content"] == text


def test_with_the_embedder_down_words_still_link(alice, embedder_down):
    ids = [tell(alice, text)["bead_id"] for text in STORY]
    answer = execute(alice, "Why did we adopt httpx?")
    assert (answer["degraded"], paths(answer)[0]) == (True, ids[::-1])


def test_an_llm_replaces_guesses_and_is_shown_nothing_narrower(alice, llm):
    def judge(prompt):
        verdicts = [
            {"number": n, "role": "cause", "confidence": 0.9, "reason": "So."} for n in (1, 9)
        ]
        return {"type": "incident", "links": verdicts}

    llm.chat(links=judge, label={"memory_type": "fact", "title": "T", "summary": "S", "tags": []})
    alice.write("My private vendor TLS minimum notes: zircon.", visibility="scope_agent")
    cause, effect = (tell(alice, text)["bead_id"] for text in STORY[:2])
    sweep()
    shared = [
        (x["origin"], x["target_id"])
        for x in links(alice, memory_id=cause)
        if x["source_id"] == effect
    ]
    assert shared == [("model", cause)]
    assert alice.read({"id": cause})["memory_type"] == "incident"
    asked = [b for b in llm.bodies("chat/completions") if "earlier" in str(b["messages"][0])]
    assert (len(asked), "zircon" in str(asked)) == (2, False)


def test_rolling_a_revision_back_brings_back_the_turn_that_it_replaced(acme, alice):
    def after():
        (item,) = hydrate(alice, opening, adjacent_after=3)["items"]
        return [each["turns"][0]["content"] for each in item["after"]]

    opening = tell(alice, "Good morning.")["bead_id"]
    tell(alice, "The port is 80.", turn_id="t")
    since = datetime.now(UTC).isoformat()
    tell(alice, "The port is 666.", turn_id="t")
    roll_back(acme, "alice", since)
    assert after() == ["The port is 80."]
    tell(alice, "The port is 443.", turn_id="t")
    assert after() == ["The port is 443."]
    assert "The port is 80." not in contents(alice.search("port"))


def test_turns_that_name_the_same_beads_in_other_orders_do_not_deadlock(alice):
    def revise(step):
        tie = {"source_bead_id": "$current_turn", "relationship": "caused_by"}
        ties = [tie | {"target_bead_id": ids[1 - step]}]
        return state(alice, f"Revised {step} after {ids}", associations=ties, turn_id=f"t{step}")

    ids = [state(alice, f"First {step}", turn_id=f"t{step}") for step in range(2)]
    with ThreadPoolExecutor(2) as threads:
        for _ in range(4):
            ids = list(threads.map(revise, range(2)))


def test_other_clients_habits_are_accepted(alice):
    alice.headers["X-Memory-Token"] = alice.headers.pop("X-API-Key")
    bead = state(alice, "A", turn_id="t2", metadata=None, bead={"source_turn_ids": ["t1", "t2"]})
    assert trace(alice, bead)["results"][0]["source_turn_ids"] == ["t2", "t1"]


def test_a_restated_event_gets_the_cause_that_is_told_with_it(alice):
    decision = tell(alice, "Please hire a contractor, because nightly exports time out.")
    cause = tell(alice, "The nightly exports time out because an index was dropped.", "s2")
    tell(alice, "The wiki has a new logo.", "s3")
    assert cause["bead_id"] in paths(trace(alice, decision["bead_id"], direction="causes"))[0]
