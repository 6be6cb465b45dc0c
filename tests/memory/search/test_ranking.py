import math

import pytest

from core.batching import flush_all
from tests.api import contents, ids, ok


def turns(run, *lines, at="2025-03-10T12:00:00Z"):
    return [
        {
            "content": line,
            "memory_type": "episode",
            "run_id": run,
            "ts_valid_start": at,
            "metadata": {"speaker": line.partition(":")[0]},
        }
        for line in lines
    ]


def parts(api, query, text, **fields):
    hits = api.search(query, diagnostic=True, top_k=50, **fields)
    return next(hit["score_parts"] for hit in hits if hit["content"] == text)


@pytest.mark.parametrize(
    ("query", "wanted", "look_alike"),
    [
        ("C#", "The billing service is written in C#", "C++ and C: we love C, and C++"),
        ("error E4417", "E4417: the ledger is locked", "Error E4471 is an error"),
        ("OPS-4821", "Fixed by the patch for OPS-4821", "OPS-4812 and SEC-4821"),
        ("max_retry_count", "Set max_retry_count in the worker's file", "Max retry count"),
        ("src/api/auth.py", "Sessions expire in src/api/auth.py", "src/auth/api.py"),
    ],
)
def test_an_identifier_matches_exactly(alice, query, wanted, look_alike):
    alice.write_all([wanted, look_alike])

    assert contents(alice.search(query)) == [wanted, look_alike]


def test_an_answer_is_found_through_the_question_before_it(alice):
    answer = "Ben: That would be the green one, behind the station."
    elsewhere = "Ben: That would be the blue one, behind the museum."
    alice.write_all(
        turns("r1", "Ann: Which warehouse keeps the spare turbines?", answer)
        + turns("r2", "Ann: Where did you park?", elsewhere)
    )

    found = contents(alice.search("Which warehouse has spare turbines?"))

    assert found.index(answer) < min(2, found.index(elsewhere))


def test_a_hidden_turn_lends_its_neighbours_nothing(alice, bob):
    question, answer = turns("r1", "Ann: Where are the turbines?", "Ben: Behind the station.")
    alice.write_all([question | {"visibility": "scope_agent"}, answer])

    assert parts(alice, "turbines", answer["content"])["nearby_keywords"] > 0
    assert parts(bob, "turbines", answer["content"])["nearby_keywords"] == 0


def test_facts_that_share_a_run_are_not_each_others_context(alice):
    alice.write_all([{"content": text, "run_id": "r1"} for text in ("Turbines", "Lunch at noon")])

    assert parts(alice, "turbines", "Lunch at noon")["nearby_keywords"] == 0


@pytest.mark.parametrize("query", ["What does Zoë play?", "what zoe's playing"])
def test_a_named_speaker_comes_first(alice, query):
    alice.write_all(
        turns("r1", "Zoë Adler: I have played the cello for years.")
        + turns("r2", "Ben: Zoë, I play the violin.")
    )

    assert contents(alice.search(query))[0].startswith("Zoë Adler:")


def test_a_fact_about_a_speaker_counts_like_her_own_words(alice):
    alice.write_all([*turns("r1", "Ann: Lovely weather today."), "Ann plays the cello"])

    assert contents(alice.search("What does Ann play?"))[0] == "Ann plays the cello"


def test_a_new_speaker_in_the_metadata_is_noticed(alice):
    memory = alice.write("I play the cello", metadata={"speaker": "Ann"})

    alice.edit(memory, metadata={"speaker": "Ben"})

    assert parts(alice, "Ben", "I play the cello")["speaker"] > 0
    assert parts(alice, "Ann", "I play the cello")["speaker"] == 0


def test_each_hit_says_what_each_signal_gave_it_on_request(alice):
    alice.write_all(["Backups run at 02:00", "Lunch is at noon"])

    assert alice.search("backups")[0]["score_parts"] is None
    for hit in alice.search("backups", diagnostic=True):
        assert hit["score"] == pytest.approx(sum(hit["score_parts"].values()))


def test_the_same_state_gives_the_same_order(acme, alice):
    alice.write_all([{"content": "Same words", "run_id": f"r{n}"} for n in range(12)])

    first, *others = (ids(acme.search("words", top_k=10)) for _ in range(4))

    assert others == [first] * 3


def test_activation_follows_its_formula(alice):
    alice.write("Backups run at 02:00", weight=0.8)
    for _ in range(3):
        alice.search("backups")
    flush_all()
    ok(alice.patch("/agents/alice/tune", json={"activation_weight": 1.5}))

    activation = parts(alice, "backups", "Backups run at 02:00")["activation"]

    assert activation == pytest.approx(0.8 + 0.2 * math.log(4), abs=0.001)


def test_weight_and_workspace_break_ties(alice):
    heavy, local, _ = alice.write_all(
        [
            {"content": "Tests run with pytest", "run_id": "a", "weight": 0.9},
            {"content": "Tests run with pytest", "run_id": "b", "workspace": "web"},
            {"content": "Tests run with pytest", "run_id": "c"},
        ]
    )

    assert ids(alice.search("tests"))[0] == heavy
    assert ids(alice.search("tests", workspace="web"))[0] == local
    assert len(alice.search("tests", workspace="elsewhere")) == 2


def test_they_never_bury_a_plainly_better_match(alice):
    alice.write("The database backup runs at 02:00", weight=0)
    alice.write("The database has three replicas", weight=1, workspace="web")
    for _ in range(30):
        alice.search("replicas", top_k=1)
    flush_all()

    best = alice.search("when does the database backup run", workspace="web")[0]

    assert "02:00" in best["content"]


@pytest.mark.parametrize("copies", [12, 400])
def test_near_duplicates_do_not_crowd_the_top(alice, copies):
    others = ["An expired certificate made the deploy fail", "Deploys fail when DNS is slow"]
    repeats = [f"The deploy failed because the disk was full (report {n})" for n in range(copies)]
    alice.write_all([*others, *repeats, "Lunch is at noon"])

    found = contents(alice.search("why did the deploy fail"))

    assert set(others) <= set(found)
    assert "Lunch is at noon" not in found


def test_similar_facts_still_come_before_unrelated_ones(alice):
    shards = [f"Shard {n} is read-only" for n in range(10, 18)]
    alice.write_all([*shards, "Lunch is at noon", "The cafeteria serves soup"])

    assert set(contents(alice.search("which shards are read-only", top_k=8))) == set(shards)
    assert contents(alice.search("is shard 13 read-only"))[0] == "Shard 13 is read-only"


@pytest.mark.parametrize(
    ("query", "wanted", "look_alike"),
    [
        ("9fceb02", "Fixed in 9fceb02d0ae598e95dc970b74767f19372d61af8", "Fixed in 9fceb20"),
        ("9fceb02d0ae5", "The revert is 9fceb02", "9fceb20d0ae5"),
        ("oncall", "Ines is on-call this week", "Call once"),
        ("on call", "Ines is oncall this week", "Ines is away this week"),
        ("getUserName", "get_user_name raises for guests", "Get the user a name"),
        ("Mueller", "Herr Müller signs the contracts", "Miller"),
        ("Müller", "Herr Mueller signs the contracts", "Miller"),
        ("احمد", "أحمد يوقع العقود", "محمد"),
        ("خوادم", "تعطلت الخوادم أمس", "محمد"),
        ("Москва", "Анна живёт под Москвой", "Мост"),
        ("colour", "The theme's color is set for each tenant", "Collar"),
    ],
)
def test_another_spelling_finds_it(alice, query, wanted, look_alike):
    alice.write_all([wanted, look_alike])

    best = alice.search(query, diagnostic=True, min_relevance=None)[0]

    assert (best["content"], best["lacks"]) == (wanted, [])
    assert best["score_parts"]["coverage"] > 0


def test_a_speaker_is_known_by_a_misspelling_or_by_what_others_call_them(alice, bob):
    greetings = turns(
        "r1", "Ann: Hi Kate! Any news?", "kb_1987: None.", "Ann: What about you Kate?"
    )
    chat = turns("r1", "kb_1987: I ski.", "Mohammed: I sail.", "Ann: I met Mahmud, and Daniela.")
    alice.write_all([each | {"visibility": "scope_agent"} for each in greetings])
    alice.write_all(chat + turns("r2", "Daniel: I row."))

    def meant(api, name):
        asked = {"query": f"What sport does {name} do?", "diagnostic": True}
        return ok(api.post("/search", json=asked))["diagnostic"]["speakers"]

    assert (meant(alice, "Kate"), meant(bob, "Kate")) == (["kb_1987"], [])
    assert meant(alice, "Muhammad") == ["mohammed"]
    assert meant(alice, "Mahmud") == meant(alice, "Daniela") == []


def test_copies_fold_into_one_hit_unless_they_are_of_other_users_or_records(acme, alice, bob):
    vim, other = "The user prefers Vim.", "The team's editor config is in the repository."
    alice.write_all([other, *({"content": vim, "run_id": f"r{n}"} for n in range(60))])
    bob.write(vim, visibility="scope_agent")

    hits = alice.search("which editor does the user prefer")
    assert [(hit["content"], hit["copies"]) for hit in hits] == [(vim, 60), (other, 1)]
    assert "said 60 times" in ok(alice.post("/recall", json={"query": "Vim"}))["summary"]

    apart = [{"user_id": "ann"}, {"metadata": {"ticket": 7}}, {"ts_valid_start": "2024-01-01"}]
    alice.write_all([{"content": vim} | each for each in apart])
    counts = [hit["copies"] for hit in alice.search("Vim", user_id="ann") if hit["content"] == vim]
    assert sorted(counts) == [1, 1, 1, 60]
