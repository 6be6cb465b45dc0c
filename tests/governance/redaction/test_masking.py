import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from governance.redaction import Kind, Redactor, Span, find, mask

FRAGMENTS = [
    *("ops@example.com", "4111 1111 1111 1111", "+14155550100", "555 0100", "8.8.1.5", "hunter2"),
    *("password", "token", "phone", "card", "SSN", "Bearer ", " is ", "https://a:", "«SECRET»"),
    *("sshpass -p ", "curl -u ", "ssh ", "|", "name: ", "value: ", "login ", " as the password"),
    *" /.,:=-@'\"\n1a卡\u200b",
]


def test_finding_gives_positions_in_the_original_text():
    assert find("\u200b邮箱ops＠example.com") == [Span(3, 18, Kind.EMAIL)]


def test_overlapping_spans_become_one_placeholder():
    spans = [Span(4, 9, Kind.EMAIL), Span(1, 5, Kind.PHONE), Span(5, 6, Kind.IBAN)]

    assert mask("0123456789", spans) == "0«EMAIL»9"


def test_a_value_inside_another_is_counted_once():
    redactor = Redactor()

    assert redactor.text("To 4111111111111111@example.com") == "To «EMAIL»"
    assert redactor.found == {Kind.EMAIL: 1}


def test_counts_add_up_over_one_write():
    redactor = Redactor()

    redactor.text("ops@example.com and dev@example.com")
    redactor.json({"owner": "ana@example.com", "host": "203.0.113.7"})

    assert redactor.found == {Kind.EMAIL: 3, Kind.IP_ADDRESS: 1}


def test_a_placeholder_is_not_a_cue():
    assert Redactor().text("«PHONE» 1234567 «SECRET»=abc") == "«PHONE» 1234567 «SECRET»=abc"


@settings(deadline=None, max_examples=500)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=10).map("".join))
def test_masking_is_idempotent(text):
    once = Redactor().json([text, {"password": text}, {text: "555 0100"}])
    again = Redactor()

    assert again.json(once) == once
    assert not again.found


def test_json_is_masked_at_any_depth_without_changing_the_original():
    value = {"rows": [{"to": "ops@example.com"}, 4111111111111111]}

    assert Redactor().json(value) == {"rows": [{"to": "«EMAIL»"}, "«CARD»"]}
    assert value == {"rows": [{"to": "ops@example.com"}, 4111111111111111]}


def test_keys_that_mask_alike_keep_their_entries():
    value = {"a@example.com": 1, "b@example.com": 2, "«EMAIL»": 3}

    assert Redactor().json(value) == {"«EMAIL» (2)": 1, "«EMAIL» (3)": 2, "«EMAIL»": 3}


@pytest.mark.parametrize(
    ("key", "value", "masked"),
    [
        ("password", "hunter2", "«SECRET»"),
        ("dbPassword", "correct horse battery", "«SECRET»"),
        ("DB_PASS", "plain", "«SECRET»"),
        ("password", 1234, "«SECRET»"),
        ("passwords", ["a", "b"], ["«SECRET»", "«SECRET»"]),
        ("client_secret", "plain", "«SECRET»"),
        ("X-API-Key", "plain", "«API_KEY»"),
        ("token", "a1B2c3D4", "«API_KEY»"),
        ("Authorization", "Bearer abc", "Bearer «API_KEY»"),
        ("phone", "555 0100", "«PHONE»"),
        ("phoneNumber", 4155550100, "«PHONE»"),
        ("phone", {"home": "555 0100", "since": "2020"}, {"home": "«PHONE»", "since": "2020"}),
        ("Phone 1", "5550100123", "«PHONE»"),
        ("auth", "YW5hOmh1bnRlcjI=", "«SECRET»"),
        ("ssn", "123456789", "«ID»"),
    ],
)
def test_a_key_says_what_its_value_is(key, value, masked):
    assert Redactor().json({key: value}) == {key: masked}


def test_harmless_json_stays_whole():
    value = {
        "max_tokens": 500,
        "token_count": 3,
        "tokens": 12345678,
        "turn": "D1:3",
        "password": None,
        "has_password": True,
        "db_password": "$DB_PASSWORD",
        "password_policy": "rotate monthly",
        "created": 1767225600123,
        "order_id": 4111111111111111,
        "version": "1.2.3.4",
        "secretKey": "postgres-password",
        "auth": "none",
        "score": 0.25,
    }

    assert Redactor().json(value) == value
