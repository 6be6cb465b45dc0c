"""What lies a step beyond the matches is found, as far as the reader may follow."""

import pytest

from core.jobs import run_due_jobs
from memory.mentions.names import name_id
from memory.models import Description, EntityRelation, Link, Memory
from memory.search import neighbours
from tests.api import contents, ok
from tests.conftest import inside

QUESTION = "Who manages the owner of the billing service?"
OWNER, MANAGER = "Dana Okafor owns the billing service.", "Dana Okafor reports to Priya Nair."
# Each is closer to the question than the answer is.
LOOK_ALIKES = [
    "Every service needs a budget.",
    "Billing questions go to the help desk.",
    "Managers approve billing disputes.",
    "The owner of a repository manages its keys.",
    "Customer service hours are nine to five.",
    "Invoices and billing are handled monthly.",
]
WAYS = ["entity", "shared_entity", "related_entity", "link"]


def settled(api, items):
    written = api.write_all(items)
    run_due_jobs()
    return written


def gains(api, query, **fields):
    """The hits that expansion has raised, with the way by which each was reached."""
    hits = api.search(query, diagnostic=True, **fields)
    for hit in hits:
        assert hit["score"] == pytest.approx(sum(hit["score_parts"].values()))
    return {hit["content"]: way for hit in hits for way in WAYS if hit["score_parts"].get(way)}


def set_hops(api, hops):
    ok(api.patch("/agents/alice/tune", json={"graph_max_hops": hops}))


def link(source, target, relation="caused_by", **fields):
    with inside():
        Link.objects.create(source_id=source, relation=relation, target_id=target, **fields)


def test_a_two_hop_question_finds_the_memory_that_shares_no_word_with_it(alice):
    settled(alice, [OWNER, MANAGER, "Kofi Brandt reports to Hiro Tanaka.", *LOOK_ALIKES])

    assert contents(alice.search(QUESTION))[0] == OWNER
    assert gains(alice, QUESTION) == {MANAGER: "shared_entity"}
    assert gains(alice, QUESTION, min_similarity=0.4) == {}
    set_hops(alice, 0)
    assert MANAGER not in contents(alice.search(QUESTION))


def test_links_are_followed_for_as_many_hops_as_the_knob_says(alice):
    texts = ["Checkout was down on Friday.", "A certificate had lapsed.", "Nobody read the mail."]
    copy, guess, retracted = "Lunch is at noon.", "Tulips are red.", "The moon is full."
    outage, lapse, mail, *others = settled(alice, [*texts, copy, guess, retracted, *LOOK_ALIKES])
    link(outage, lapse)
    link(mail, lapse, "led_to")
    link(outage, others[0], "duplicates")
    link(outage, others[1], "associated_with", origin="heuristic")
    link(outage, others[2], retracted_at="2026-01-01T00:00Z")
    set_hops(alice, 2)

    assert contents(alice.search("checkout outage"))[:3] == texts
    assert gains(alice, "checkout outage", top_k=20) == dict.fromkeys(texts[1:], "link")
    set_hops(alice, 1)
    assert gains(alice, "checkout outage") == {texts[1]: "link"}


@pytest.mark.parametrize(
    ("middle", "filters"),
    [
        ({"visibility": "scope_agent"}, {}),
        ({"memory_type": "task"}, {"memory_type_filter": "fact"}),
        ({"status": "outdated"}, {}),
        ({"ts_valid_start": "2090-01-01"}, {"valid_at": "2080-01-01T00:00:00Z"}),
    ],
)
def test_no_step_goes_to_or_through_what_is_hidden_or_filtered_out(alice, bob, middle, filters):
    facts = [OWNER, "Priya Nair lives in Oslo.", *LOOK_ALIKES]
    owner, beyond, *_ = settled(alice, [{"content": f, "memory_type": "fact"} for f in facts])
    (between,) = settled(alice, [{"content": MANAGER, "memory_type": "fact"} | middle])
    link(owner, between)
    link(between, beyond)

    assert gains(bob, QUESTION, top_k=20, **filters) == {}
    if "status" not in middle:
        assert gains(alice, QUESTION, top_k=20).keys() == {MANAGER, facts[1]}


def test_an_alias_finds_its_entity_for_those_who_may_know_it(alice, bob):
    backup = "ledger-db-1 is copied to tape nightly."
    settled(alice, [backup, *LOOK_ALIKES])
    alias = {"content": "ledger-db-1, also known as Moneybox, is old.", "visibility": "scope_agent"}
    settled(alice, [alias])

    assert gains(alice, "moneybox backups") == {backup: "entity"}
    assert gains(bob, "moneybox backups") == {}


def test_a_stated_relation_leads_on_for_those_who_may_read_it(alice, bob):
    failing = "ledger-db-1 has a failing disk."
    settled(alice, [failing, "The billing service is slow.", *LOOK_ALIKES])
    with inside():
        source, target, nickname = map(name_id, ["billing service", "ledger-db-1", "Moneybox"])
        private = {"agent_id": "alice", "fleet_id": "ops", "visibility": "scope_agent"}
        ends = {"source_id": source, "source_name_id": source}
        ends |= {"target_id": target, "target_name_id": target}
        EntityRelation.objects.create(relation_type="depends_on", **ends, **private)
        Description.objects.create(entity_id=target, name_id=nickname, name="Moneybox", **private)

    assert gains(alice, "Why is the billing service slow?") == {failing: "related_entity"}
    assert gains(alice, "moneybox")[failing] == "entity"
    assert gains(bob, "Why is the billing service slow?") == gains(bob, "moneybox") == {}


def test_a_hub_adds_only_its_closest_few_and_hidden_mentions_change_no_score(alice, carol):
    chatter = [f"Dana Okafor ate {n} plums." for n in range(neighbours.MEMBERS - 2)]
    closest = "Dana Okafor has Priya Nair as a manager."
    settled(alice, [OWNER, closest, *chatter])
    before = alice.search(QUESTION, diagnostic=True, top_k=40)

    settled(carol, [f"Dana Okafor sold {n} pears." for n in range(neighbours.MEMBERS)])

    after = alice.search(QUESTION, diagnostic=True, top_k=40)
    assert [hit["score"] for hit in after] == pytest.approx([h["score"] for h in before], abs=1e-3)
    raised = gains(alice, QUESTION, top_k=40)
    assert closest in raised
    assert len(raised) <= neighbours.KEPT


def test_a_long_neighbour_is_shown_by_the_chunk_that_names_the_entity(alice):
    padding = " ".join(f"Item {n} of the agenda was put off." for n in range(150))
    settled(alice, [OWNER, *LOOK_ALIKES])
    alice.write(f"{padding} {MANAGER}")
    run_due_jobs()
    with inside():
        assert Memory.objects.exclude(parent=None).count() > 1

    (chunk,) = (text for text in gains(alice, QUESTION, top_k=10) if "agenda" in text)

    assert MANAGER in chunk


def test_neighbours_are_found_with_the_embedder_down(alice, embedder_switch):
    settled(alice, [OWNER, MANAGER])
    embedder_switch(False)

    assert contents(alice.search(QUESTION)) == [OWNER, MANAGER]


def test_a_relation_is_no_weaker_for_being_said_again(alice):
    failing, query = "ledger-db-1 has a failing disk.", "Why is the billing service slow?"
    settled(alice, [failing, "The billing service is slow.", *LOOK_ALIKES])

    def gain_once_said(times):
        with inside():
            source, target = map(name_id, ["billing service", "ledger-db-1"])
            ends = {"source_id": source, "source_name_id": source}
            ends |= {"target_id": target, "target_name_id": target}
            for _ in range(times):
                EntityRelation.objects.create(relation_type="depends_on", **ends)
        hits = alice.search(query, diagnostic=True, top_k=20)
        return sum(hit["score_parts"].get("related_entity", 0) for hit in hits)

    assert 0 < gain_once_said(1) == pytest.approx(gain_once_said(9), abs=0.05)


def test_a_title_in_a_hit_leads_to_the_passage_on_it_before_any_job_has_run(alice, bob):
    chain = [
        "Winter Orchard: The film was adapted from A Lantern for the Dead, a novel of 1931.",
        "A Lantern for the Dead: It is the only book by Ilse Varga, who never saw it in print.",
        "Ilse Varga: She grew up in Szeged, where her parents kept an inn.",
    ]
    rivals = [
        f"{title}: The film is based on a story whose author was born in {town}."
        for title, town in [("Winter Light", "Uppsala"), ("The Orchard", "Leeds"), ("Thaw", "Graz")]
    ]
    alice.write_all([chain[0], {"content": chain[1], "visibility": "scope_agent"}, chain[2]])
    alice.write_all(rivals)
    question = "Where was the author behind the film Winter Orchard born?"

    assert gains(alice, question, top_k=9) == dict.fromkeys(chain[1:], "shared_entity")
    assert set(chain) <= set(contents(alice.search(question, top_k=6, min_relevance=None)))
    assert gains(bob, question, top_k=9) == {}
