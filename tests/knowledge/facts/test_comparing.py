import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knowledge.facts.comparison import Verdict, compare, is_personal, says_the_same
from knowledge.facts.comparison.certainty import reports_a_change

CERTAIN = """
    Gateway timeout is 30 s | Gateway timeout is now 45 s
    The timeout is 30 s. | We raised the timeout from 30 to 45 s because uploads failed.
    The gateway timeout is 30 s. | Correction: the gateway timeout is 45 s.
    The timeout is 30 seconds. | The timeout is now 2 minutes.
    Retries are safe | Retries are no longer safe
    Audit logs are not encrypted. | Audit logs are now encrypted.
    Bo lives in Rome. | Bo moved to Oslo.
    The Pro plan costs $20 a month. | The Pro plan is $25 a month now.
    The deadline is March 15. | The deadline was pushed to April 1."""
SUSPECTED = """
    Gateway timeout is 30 s | Gateway timeout is 45 s
    Alice owns billing. | Bob now owns billing.
    The lift in block C is out of order. | Engineers repaired block C's lift this morning.
    The gateway timeout is 30 s. It logs in JSON. | The gateway timeout is now 45 s.
    The gateway timeout is 30 s and it logs in JSON. | The gateway timeout is now 45 s.
    Ich wohne in Berlin. | Ich wohne jetzt in Hamburg.
    Vivo en Madrid. | Ahora vivo en Barcelona.
    私は東京に住んでいます。 | 私は今、大阪に住んでいます。
    我住在北京。 | 我现在住在上海。
    Я живу в Москве. | Теперь я живу в Казани.
    मैं दिल्ली में रहता हूँ। | मैं अब मुंबई में रहता हूँ।"""
NEVER_RETIRED = """
    The API listens on port 80. | The API listens on port 443.
    The client retries on status 502. | The client retries on status 503.
    The client retries on status 502. | The client now retries on status 503.
    The backup runs at 02:00. | The backup runs at 14:00.
    We ordered 200 chairs. | We ordered 50 chairs.
    The timeout is 30 s. | The timeout is 45 s for now.
    The timeout is 30 s. | The timeout might now be 45 s.
    The timeout is 30 s. | The timeout is now 45 s in staging.
    The staging timeout is 30 s. | The production timeout is now 45 s.
    The indexer pod requests 2 CPUs. | Raised the indexer pod's CPU limit to 6.
    The database is Postgres. | The database was migrated to PostgreSQL.
    The API listens on ports 80 and 443. | The API now listens on port 8080 instead.
    Test with `pytest tests/integration`. | Correction: test with `pytest tests/unit`."""
UNRELATED = """
    Gateway timeout is 30 s | Gateway logs in JSON
    The cache TTL is 120 seconds. | Cache TTL: 2 minutes
    Shard 12 is read-only | Shard 13 is read-only
    Build 411 took 40 s | Build 412 took 52 s
    In staging, the TTL is 60 s. | In production, the TTL is 600 s.
    The user likes jazz. | The user now likes techno.
    I'm allergic to nuts. | I'm allergic to shellfish.
    The US site charges tax. | The UK site no longer charges tax.
    Bo works at Fenwick. | Bo moved to Oslo.
    Bob lives in Paris. | Bob might move to Rome.
    Ana: I live in Paris. | Ana: I live in Rome.
    Anna wohnt in Berlin. | Peter wohnt in Berlin.
    Anna wohnt in Berlin. | Peter wohnt in Hamburg.
    Ticket 123 ist offen. | Ticket 124 ist offen."""
MARKS = {Verdict.LIKELY, Verdict.SUSPECT}
WORDS = "I the is was not no now : , . ( -> 's and to from by it Ada 3 May 9:30 owns moved up there"


def pairs(lines):
    return [line.strip().split(" | ") for line in lines.strip().splitlines()]


def verdict_on(older, newer):
    return (finding := compare(older, newer)) and finding.verdict


@pytest.mark.parametrize(
    ("lines", "allowed"),
    [
        (CERTAIN, {Verdict.REPLACES}),
        (SUSPECTED, MARKS),
        (NEVER_RETIRED, {None, *MARKS}),
        (UNRELATED, {None}),
    ],
    ids=["certain", "suspected", "never retired", "unrelated"],
)
def test_only_a_change_that_the_text_reports_is_certain(lines, allowed):
    assert [pair for pair in pairs(lines) if verdict_on(*pair) not in allowed] == []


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
def test_no_jumble_of_words_is_certain_without_a_word_of_change(start, one, other):
    if reports_a_change(f"{start} {one}", f"{start} {other}"):
        assert {"now", "moved", "from"} & {*start.split(), *other.split()}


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
