import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knowledge.facts.comparison import Verdict, compare, is_personal, says_the_same

PAIRS = {
    Verdict.REPLACES: """
        Gateway timeout is 30 s | Gateway timeout is 45 s
        Retries are safe | Retries are not safe
        Alice owns billing. | Bob now owns billing.
        The user lives in Berlin. | The user moved to Munich.
        The deadline is March 15. | The deadline was pushed to April 1.
        The staging database is down. | The staging database is back up.""",
    Verdict.COMPATIBLE: """
        Gateway timeout is 30 s | Gateway logs in JSON
        Shard 12 is read-only | Shard 13 is read-only
        Build 411 took 40 s | Build 412 took 52 s
        In staging, the TTL is 60 s. | In production, the TTL is 600 s.
        The user likes jazz. | The user now likes techno.
        The US site charges tax. | The UK site no longer charges tax.
        The museum closes at 5pm. | On Fridays the museum now closes at 9pm.
        Dana owns billing. | Billing was moved to Kubernetes.
        Bo works at Fenwick. | Bo moved to Oslo.
        Hiring is frozen. | The hiring freeze has not been lifted.
        TLS is required. | TLS is no longer required on localhost.
        The newsletter goes out on Fridays. | Jo unsubscribed from the newsletter.
        The gate logs requests that are signed. | The gate logs requests that are not signed.
        The parser reads `argv[1]`. | The parser reads `argv[2]`.
        Kubernetes runs job 1 nightly. | Kubernetes runs job 2 nightly.
        Entry 1 is here | Entry 2 is here
        Bob lives in Paris. | Bob might move to Rome.
        Bob lives in Paris. | Alice says Bob lives in Rome.
        Ana: I live in Paris. | Ana: I live in Rome.""",
    Verdict.UNCLEAR: """
        The gateway timeout is 30 s. It logs in JSON. | The gateway timeout is 45 s.""",
    Verdict.SAME: """
        The cache TTL is 120 seconds. | Cache TTL: 2 minutes
        Alice owns the ledger. | The ledger is owned by Alice.""",
}
WORDS = "I the is was not no now : , . ( -> 's and to from by it Ada 3 May 9:30 owns moved up there"


def pairs(lines):
    return [line.strip().split(" | ") for line in lines.strip().splitlines()]


@pytest.mark.parametrize("verdict", PAIRS)
def test_rules_alone_decide_the_plain_cases(verdict):
    assert [pair for pair in pairs(PAIRS[verdict]) if compare(*pair).verdict != verdict] == []


def test_similar_is_not_the_same():
    similar = """
        Shard 12 is read-only | Shard 13 is read-only
        Retries are safe | Retries are not safe
        Alice manages Bob. | Bob manages Alice.
        Ada lives in Rome. | Ada lived in Rome.
        Ada lives in Rome. | Ada lives in Rome with Bo.
        The limit is > 5 | The limit is < 5
        The SDK is at 1.10 | The SDK is at 1.1"""

    assert [pair for pair in pairs(similar) if says_the_same(*pair)] == []


def test_a_statement_about_its_writer_or_the_user_is_personal():
    assert all(map(is_personal, ["I live in Porto.", "My rent is 900.", "The user's GP is Dr Li."]))
    assert not any(map(is_personal, ["Disk I/O is slow.", "Users can export reports."]))


@settings(max_examples=300, deadline=None)
@given(*[st.lists(st.sampled_from(WORDS.split()), max_size=6).map(" ".join)] * 3)
def test_any_jumble_of_words_gets_a_finding(start, one, other):
    assert 0 < compare(f"{start} {one}", f"{start} {other}").confidence <= 1


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Makefile is the build entry point", "makefile is the build entry point"),
        ("Clean with rm -rf ./build", "Clean with rm -rf /build"),
        ("The ratio is .5", "The ratio is 5"),
        ("Secrets live in .env", "Secrets live in env"),
    ],
)
def test_a_chosen_capital_or_a_leading_dot_tells_two_texts_apart(one, other):
    assert not says_the_same(one, other)
