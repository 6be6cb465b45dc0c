import time

import pytest

from knowledge.entities.extraction import MAX_NAMES, extract
from memory.mentions.names import name_key


def names(text):
    return {name.text: name.type for name in extract(text).names.values()}


def test_people_systems_projects_and_identifiers_are_told_apart():
    text = (
        "Dr. Okafor asked Maria de la Cruz whether Project Atlas needs the billing service. "
        "Restarted `ledger` and payments-db for INC-4412, a long-running follow-up. Thanks, all."
    )

    assert names(text) == {
        "Okafor": "person",
        "Maria de la Cruz": "person",
        "Project Atlas": "project",
        "billing service": "system",
        "ledger": "system",
        "payments-db": "system",
        "INC-4412": "identifier",
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ana owns pay-db and leads Project Io.", ["ana owns pay db", "ana leads io"]),
        ("pay-db is owned by the Core team.", ["core team owns pay db"]),
        ("pay-api uses Redis and Kafka.", ["pay api uses redis", "pay api uses kafka"]),
        ("Ana owns pay-db and Bob owns pay-api.", ["ana owns pay db", "bob owns pay api"]),
        ("Ana no longer owns pay-db. Bob may own pay-db. Ana owns pay-api?", []),
        ("The backup of pay-db runs on db-02. Ana owns pay-db's budget.", []),
        ('Ana wrote that pay-db is full. Bob wrote: "Redis is slow."', []),
        ("Ana wrote the pay-api.", ["ana created pay api"]),
    ],
)
def test_a_relation_is_read_only_where_it_is_plainly_asserted(text, expected):
    assert [" ".join(each) for each in extract(text).relations] == expected


def test_spellings_are_one_name_and_look_alikes_are_not():
    assert len({name_key(n) for n in ("payments-db", "Payments DB", "the payments_db")}) == 1
    assert name_key("Dr. José Núñez") == name_key("jose nunez")
    assert name_key("payments-db") != name_key("payments-db-staging")
    assert extract("The staging payments-db is full.").names.keys() == {"payments db staging"}
    assert extract("Priya Nair left. Priya is back.").names["priya"].stands_for == "priya nair"
    assert extract("Priya Nair met Priya Shah. Priya left.").names["priya"].stands_for is None


def test_no_placeholder_or_what_is_glued_to_one_is_a_name():
    text = "«NAME» owns db-«IP» and «API_KEY»-prod. Ask «EMAIL», or `«SECRET»`."

    assert extract(text, speaker="«NAME»", listed=["«PLACE»"]).names == {}


def test_the_work_is_bounded_whatever_the_text():
    started = time.process_time()
    for unit in ("a-", "A ", "«", "Ab", "Ana owns pay-db, ", "a.", "/a", "Ana aka Bo aka "):
        extract(unit * (200_000 // len(unit)))

    assert time.process_time() - started < 5
    assert len(names(" ".join(f"INC-{number}" for number in range(500)))) == MAX_NAMES
