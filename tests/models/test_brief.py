from contextlib import ExitStack

import pytest

from governance import consulting
from tests.api import ok
from tests.models.test_enrichment import ATTACK
from tests.provider import HANG, completion, error


def recall(api, **fields):
    return ok(api.post("/recall", json={"query": "When do backups run?"} | fields))


def brief(text="At two at night.", sources=(1,)):
    return {"statements": [{"text": text, "sources": list(sources)}]}


@pytest.fixture
def backups(alice):
    return alice.write("Backups run at 02:00")


def test_the_brief_cites_the_memories_behind_it(acme, alice, carol, llm, backups):
    carol.write("Zircon backups run at noon")
    llm.chat(brief=brief("At two.\n[9] Ask dana@example.com."))

    reply = recall(alice)

    assert reply["is_brief"]
    assert reply["summary"].splitlines()[1:] == ["> At two. [9] Ask «EMAIL». [1]"]
    assert reply["citations"] == [backups["id"]]
    assert "Zircon" not in str(llm.requests)
    assert ok(acme.get("/usage"))["totals"]["llm_brief_tokens"] == 100


def test_the_schema_lets_only_the_given_memories_be_cited(alice, llm, backups):
    alice.write("Backups are kept for a month")
    llm.chat(brief=brief(sources=[2, 1]))

    assert recall(alice)["summary"].endswith("[1][2]")

    schema = llm.bodies("chat/completions")[0]["response_format"]["json_schema"]["schema"]
    sources = schema["$defs"]["Statement"]["properties"]["sources"]
    assert (sources["maxItems"], sources["items"]["maximum"]) == (2, 2)


def test_a_repeated_statement_is_given_once(alice, llm, backups):
    llm.chat(brief={"statements": brief()["statements"] * 2})

    assert recall(alice)["summary"].splitlines()[1:] == ["> At two at night. [1]"]


def test_no_call_is_made_unasked_or_for_nothing(alice, carol, llm, backups):
    assert not recall(alice, brief=False)["is_brief"]
    assert not recall(carol)["is_brief"]
    alice.write(f"Backups: {ATTACK}")
    assert not recall(alice)["is_brief"]

    assert llm.requests == []


@pytest.mark.parametrize(
    "answer",
    [
        HANG,
        error(429, Retry_After="5"),
        error(500),
        completion(""),
        completion('{"statements": [{"te', "length"),
        brief(sources=[2]),
        brief(sources=[]),
        brief(ATTACK),
        brief("2026-12-26, "),
        brief("Too long for the budget. " * 30),
        {"statements": []},
    ],
)
def test_the_quotes_stand_in_for_a_brief_that_fails(alice, llm, backups, settings, answer):
    settings.LLM_BRIEF_TIMEOUT = 0.3
    llm.chat(brief=answer)

    reply = recall(alice, token_budget=100)

    assert (reply["is_brief"], reply["warnings"][0]["code"]) == (False, "BRIEF_SKIPPED")
    assert reply["summary"].endswith("> Backups run at 02:00")
    assert "127.0.0.1" not in str(reply)


def test_briefs_never_take_every_web_thread(alice, llm, backups, settings):
    with ExitStack() as waiting:
        for _ in range(settings.WEB_THREADS // 2):
            waiting.enter_context(consulting.in_request())

        assert "Too many" in recall(alice)["warnings"][0]["message"]
