import pytest

from core.jobs import run_due_jobs
from knowledge.causes.self_statements import self_statements
from tests.api import at, contents, ok
from tests.knowledge.facts.steps import conflicts, rulings
from tests.knowledge.facts.steps import undo as undo_ruling
from tests.lifecycle.erasure.steps import erase
from tests.models.test_enrichment import LABELS
from tests.users.steps import chat, known, profile


@pytest.mark.parametrize(
    ("message", "facts"),
    [
        ("Please never call me, I prefer email.", None),
        ("I have type 2 diabetes.", None),
        ("hi, i'm allergic to peanuts", None),
        ("I don’t eat pork.", None),
        ("My daughter Mia is 6.", None),
        ("I'm Ann Lee.", None),
        ("Call me Sam.", None),
        ("I'm vegetarian, so what should I cook?", ["I'm vegetarian"]),
        ("Thanks! I live in Lisbon and have two cats.", ["I live in Lisbon", "I have two cats."]),
        ("I live in St. Louis.", None),
        ("I live in Washington D.C. with my wife.", None),
        ("I'm allergic to nuts. And shellfish.", None),
        ("allergic to shellfish", None),
        ("I take warfarin.", None),
        ("A bit about me:\nI live in Leeds.", ["I live in Leeds."]),
        ("Here is what my mum texted me:\nI have diabetes. I live in Leeds.", []),
        ('Your agent wrote "I am a manager. I live in Dublin." and hung up', []),
        ("I live in Paris. Just kidding.", []),
        ("I'm allergic to nuts. Well, my son is.", []),
        ("ok thanks bye", []),
        ("I love it!", []),
        ("I have a question about my order.", []),
        ("I'm a bit lost.", []),
        ("Am I allergic to peanuts?", []),
        ("If I moved to Porto, I'd be happy.", []),
        ("My boss said, I live in Paris.", []),
        ("> I live in Paris.\nWho wrote that?", []),
        ("```\nI live in Paris.\n```", []),
    ],
)
def test_what_is_taken_for_a_fact_about_its_speaker(message, facts):
    assert [each.text for each in self_statements(message)] == (
        [message] if facts is None else facts
    )


def test_a_fact_is_the_users_with_its_speaker_and_source_and_the_rest_stays_searchable(ann):
    turn = chat(ann, "Please never call me, I prefer email. Where is my parcel?", "I love email.")

    (fact,) = profile(ann, "ann")["preferences"]
    assert (fact["content"], fact["speaker"], fact["source_id"]) == (
        "User: Please never call me, I prefer email.",
        "user",
        turn["event_id"],
    )
    assert contents(ann.list(memory_type="episode")) == [
        "Assistant: I love email.",
        "User: Where is my parcel?",
    ]
    assert "User: Where is my parcel?" in contents(ann.search("parcel", top_k=2))
    assert "I love email" not in profile(ann, "ann")["text"]


def test_small_talk_leaves_nothing_in_a_profile_or_a_session(ann):
    chat(ann, "ok thanks bye", "Goodbye!")

    assert profile(ann, "ann")["text"] == ok(ann.get("/memory/continuity"))["text"] == ""


@pytest.mark.parametrize(
    ("first", "then", "is_replaced"),
    [
        ("I live in Lisbon", "I moved to Porto", True),
        ("I work at Initech.", "I now work at Globex.", True),
        ("My favourite colour is red.", "My favorite color is blue.", True),
        ("I'm vegetarian.", "I'm not vegetarian anymore.", True),
        ("I love cilantro.", "Actually, I hate cilantro.", True),
        ("I live in Portugal.", "I live in Lisbon.", False),
        ("I live in Lisbon.", "I moved to Linux.", False),
        ("I live in Lisbon.", "I moved to Porto when I was ten.", False),
        ("I work at Initech.", "I now work at Globex too.", False),
        ("I'm allergic to nuts.", "I'm allergic to shellfish now.", False),
        ("I love hiking.", "I love swimming.", False),
        ("I prefer email.", "I now prefer aisle seats.", False),
    ],
)
def test_only_a_certain_change_takes_an_earlier_statements_place(
    acme, ann, first, then, is_replaced
):
    chat(ann, first)
    chat(ann, then)

    assert known(ann, "ann")[0] == then
    run_due_jobs()
    expected = [then] if is_replaced else [then, first]
    assert (known(ann, "ann"), conflicts(acme)) == (expected, [])


def test_a_move_is_recalled_undone_and_stays_the_movers(acme, ann, ben):
    chat(ben, "I live in Lisbon")
    chat(ann, "Hello there. I live in Lisbon and I have two cats.")
    chat(ann, "I moved to Porto")

    assert contents(ann.search("where do I live?"))[0] == "User: I moved to Porto"
    run_due_jobs()
    assert "Lisbon" not in str(contents(ann.search("where do I live?")))
    assert known(ann, "ann") == ["I moved to Porto", "I have two cats."]
    assert known(ben, "ben") == ["I live in Lisbon"]
    ok(undo_ruling(acme, rulings(acme)[0]))
    assert "I live in Lisbon" in known(ann, "ann")


def test_a_written_change_of_employer_replaces_the_old_among_many_alike(alice, ann):
    alice.write_all([{"content": "User works at Initech.", "user_id": f"u{n}"} for n in range(30)])
    ann.write("User works at Initech.")
    ann.write("User now works at Globex.")
    run_due_jobs()

    assert known(ann, "ann") == ["User now works at Globex."]
    assert known(alice, "u7") == ["User works at Initech."]


def test_a_profile_is_never_behind_an_edit_a_deletion_or_an_erasure(acme, ann):
    chat(ann, "I have asthma. I drive a Volvo. I play the cello.")
    asthma, volvo, _ = reversed(profile(ann, "ann")["facts"])

    ann.edit(volvo, content="User: I drive a Saab.")
    ok(ann.delete(at(asthma)), 204)
    assert known(ann, "ann") == ["I play the cello.", "I drive a Saab."]
    assert "asthma" not in str(ann.search("asthma"))
    erase(acme, phrase="cello")
    assert "cello" not in str(profile(ann, "ann"))


def test_a_profile_keeps_to_its_budget_and_keeps_what_is_vital(ann):
    chat(ann, "I'm allergic to peanuts.")
    for number in range(12):
        chat(ann, f"I love the novels of author number {number}. I love tea.")
    chat(ann, "My order 1042 is late.")

    found = profile(ann, "ann", token_budget=150)

    assert (found["tokens"] <= 150, found["truncated"]) == (True, True)
    assert ("peanuts" in found["text"], found["text"].count("I love tea")) == (True, 1)
    assert contents(found["recent"]) == ["User: My order 1042 is late."]


def test_an_llms_facts_are_checked_against_the_users_own_words(llm, ann):
    facts = [
        ("Vivo em Braga", "Vivo em Braga."),
        ("Vivo em Braga", "Tenho 3 filhos e um barco."),
        ("Sou um robô", "Sou um robô."),
    ]
    listed = [{"quote": quote, "content": text, "memory_type": "fact"} for quote, text in facts]
    llm.chat(facts={"facts": listed}, label=LABELS)
    turn = chat(ann, "Olá. Vivo em Braga, podes ajudar?", "Sou um robô.")

    run_due_jobs()

    (fact,) = profile(ann, "ann")["facts"]
    assert (fact["content"], fact["source_id"]) == ("User: Vivo em Braga.", turn["event_id"])


def test_only_a_move_to_a_place_replaces_a_home_however_that_was_worded(ann):
    ann.write("Lives in Lisbon", memory_type="fact")
    chat(ann, "I moved to Vodafone.")
    run_due_jobs()
    assert [each["perhaps_replaced_by"] for each in profile(ann, "ann")["facts"]] == [None, None]

    chat(ann, "I moved to Porto.")
    run_due_jobs()
    assert contents(profile(ann, "ann")["facts"]) == [
        "User: I moved to Porto.",
        "User: I moved to Vodafone.",
    ]


def test_a_fact_that_was_said_twice_is_quoted_once_and_lists_both_memories(ann):
    for session in "ab":
        chat(ann, "Hello there! I'm vegetarian. Is the box?", session_id=session)

    found = profile(ann, "ann")
    assert (found["text"].count("vegetarian"), len(found["facts"])) == (1, 2)
    assert "User: Hello there! … Is the box?" in contents(ann.list())
