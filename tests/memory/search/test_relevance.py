"""Search says when it does not know, and never when it cannot tell."""

import pytest

from core.batching import flush_all
from memory.models import Recall
from memory.search.packing import NOTHING, UNSURE
from tests.api import contents, ok
from tests.conftest import inside
from tests.console.visitor import signed_in

COLD_CACHE = "Staging deploys fail on a cold cache."
TIMEOUT = "The gateway timeout for orders-api is 30 seconds."
NOTES = [
    COLD_CACHE,
    TIMEOUT,
    "Backups run at 02:00.",
    "A pull request needs two approvals.",
    "Credentials live in the team vault.",
    "The exporter leaks memory on every scrape.",
]
OFF_TOPIC = "What is the boiling point of tungsten?"


def ask(api, query, path="/search", **fields):
    return ok(api.post(path, json={"query": query} | fields))


def codes(reply):
    return [warning["code"] for warning in reply["warnings"] or []]


def test_every_door_says_that_nothing_is_known(alice):
    alice.write_all(NOTES)
    document = {"collection": "runbooks", "doc_id": "cache", "data": {"step": COLD_CACHE}}
    ok(alice.post("/documents", json=document))

    reply = ask(alice, OFF_TOPIC)
    assert (reply["items"], codes(reply)) == ([], ["NOTHING_KNOWN"])
    assert ask(alice, OFF_TOPIC, "/recall")["summary"] == NOTHING
    assert ask(alice, OFF_TOPIC, "/compact/recall")["memories"] == []
    assert ask(alice, OFF_TOPIC, "/documents/search")["results"] == []
    assert (
        ok(alice.post("/memory/search", json={"request": {"query_text": OFF_TOPIC}}))["results"]
        == []
    )
    assert COLD_CACHE not in signed_in("owner").open("t/acme/memories/?q=tungsten")

    full = ask(alice, OFF_TOPIC, min_relevance=0)["items"]
    assert [hit["weak"] and 0 <= hit["relevance"] < 0.15 for hit in full] == [True] * 5
    assert len(ask(alice, OFF_TOPIC, "/compact/recall", min_relevance=0)["memories"]) == 5
    assert len(ask(alice, OFF_TOPIC, "/documents/search", min_relevance=0)["results"]) == 1
    ok(alice.patch("/agents/alice/tune", json={"min_relevance": 0}))
    assert len(ask(alice, OFF_TOPIC)["items"]) == 5
    flush_all()
    with inside():
        assert {entry.found_nothing for entry in Recall.objects.filter(agent_id="alice")} == {True}
    ask(alice, "Rename this variable.", min_relevance=0.5)
    flush_all()
    with inside():
        assert not Recall.objects.get(query="Rename this variable.").found_nothing


def test_what_bears_on_the_query_stays_and_the_rest_goes(alice):
    aside = " ".join(["The minutes list who came, and what was put off."] * 20)
    buried = f"{aside} Someone left a canoe in the lobby. Error E4417 was seen."
    alice.write_all([*NOTES, buried])

    assert COLD_CACHE in contents(ask(alice, "why did my release break?")["items"])
    assert contents(ask(alice, "when do backups run")["items"]) == ["Backups run at 02:00."]
    for query in ("canoe", "what does E4417 mean for the finance people?"):
        assert contents(ask(alice, query)["items"])[0] == buried
    for query in ("What do you know about me?", "What happened today?"):
        assert len(ask(alice, query)["items"]) == 5


def test_a_hit_says_which_name_it_lacks(alice):
    alice.write_all(NOTES)

    (known, *_) = ask(alice, "What is the gateway timeout for orders-api?")["items"]
    reply = ask(alice, "What is the gateway timeout for search-api?", "/recall")

    assert (known["weak"], known["lacks"], known["relevance"] > 0.9) == (False, [], True)
    (other,) = reply["memories"]
    assert (other["content"], other["weak"], other["lacks"]) == (TIMEOUT, True, ["search-api"])
    assert 'weak: no mention of "search-api"' in reply["summary"]

    alice.write("Order 4124 was shipped in 2024.")
    for query, lacks in [("order 5555", ["5555"]), ("order 4124", []), ("orders shipped 2023", [])]:
        assert ask(alice, query)["items"][0]["lacks"] == lacks


@pytest.mark.parametrize("query", ["When Do The Backups Run?", "Wann laufen die Backups nachts?"])
def test_capitals_alone_make_no_name(alice, query):
    alice.write_all(["The database is copied every night, and the backup runs at two."])

    assert [hit["lacks"] for hit in ask(alice, query)["items"]] == [[]]


def test_hidden_memories_change_no_relevance(alice, carol):
    alice.write_all(NOTES)
    query = "Did Priya break the staging deploy?"
    before = [hit["relevance"] for hit in alice.search(query)]

    carol.write_all([f"Priya broke staging deploy {n}." for n in range(40)])

    assert [hit["relevance"] for hit in alice.search(query)] == pytest.approx(before)


def test_with_the_embedder_down_nobody_can_tell(alice, embedder_switch):
    alice.write_all(NOTES)
    embedder_switch(False)

    reply = ask(alice, "why did my release break?", "/recall")

    assert (reply["summary"], codes(reply)) == (UNSURE, ["SEMANTIC_DEGRADED"])
    vague = "is there any rule on tungsten, cobalt, nickel, chromium or a cache?"
    assert contents(ask(alice, vague)["items"]) == [COLD_CACHE]


def test_text_without_a_vector_is_judged_by_its_words(alice):
    alice.write_all(["客户对退款流程很不满意", "谢谢"])

    assert contents(ask(alice, "退款流程怎么样")["items"]) == ["客户对退款流程很不满意"]
    assert codes(ask(alice, "明天会下雨吗")) == ["KEYWORDS_ONLY"]
    assert len(ask(alice, "Give me a summary of everything you remember")["items"]) == 2


def test_a_name_in_passing_hides_no_answer(alice):
    alice.write_all([*NOTES, "The user is allergic to peanuts.", "I'm vegetarian."])

    for query, answer in {
        "Hi Claude, why did my release break?": COLD_CACHE,
        "Can I eat a Snickers?": "The user is allergic to peanuts.",
        "what should I cook for Christmas?": "I'm vegetarian.",
    }.items():
        assert answer in contents(ask(alice, query)["items"])


def test_what_only_seems_to_answer_is_weak(alice):
    german = ["Anna ist gegen Erdnüsse allergisch.", "Die Kantine ist freitags geschlossen."]
    dinner = {"content": "Dinner was ramen.", "ts_valid_start": "2026-03-10T19:00Z"}
    owner, office = "Dana Okafor owns the billing service.", "Dana Okafor works from Lisbon."
    alice.write_all([*german, dinner, owner, office, "Node 18 is end of life."])

    for query in (
        "Wer gewann die Weltmeisterschaft?",
        "Which service is owned by Tomasz?",
        "Is Node 20 end of life?",
        "What was dinner on 20 March 2026?",
        "yes, do that",
    ):
        assert [hit["content"] for hit in ask(alice, query)["items"] if not hit["weak"]] == [], (
            query
        )
    (sure, *_) = ask(alice, "What was dinner on Tuesday?", reference_datetime="2026-03-12")["items"]
    assert (sure["content"], sure["weak"]) == ("Dinner was ramen.", False)


@pytest.mark.parametrize("verb", ["forget_memory", "replace_memory"])
def test_what_is_done_to_a_folded_hit_is_done_to_its_copies(acme, alice, bob, verb):
    vim = "The user prefers Vim."
    bob.write(vim)
    alice.write_all([{"content": vim, "run_id": f"r{n}"} for n in range(3)])
    (hit,) = ask(alice, "Vim")["items"]
    successor = {"content": "The user prefers Zed."} if verb == "replace_memory" else {}

    receipt = ok(alice.post(f"/compact/{verb}", json={"memory_id": hit["id"]} | successor))

    def copies():
        return [(h["agent_id"], h["copies"]) for h in alice.search("Vim") if h["content"] == vim]

    assert (copies(), receipt["message"][-12:]) == ([("bob", 1)], "recalled: 1.")
    change = ok(acme.get("/changes"))["items"][0]
    ok(acme.post(f"/changes/{change['id']}/undo"))
    assert [count for _, count in copies()] == [4]
