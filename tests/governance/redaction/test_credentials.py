import pytest

from governance.redaction import Redactor

# Keys are put together here so that secret scanners find none in this file.
RANDOM = "a1B2c3D4" * 5
BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
KEY_BODY = f"{RANDOM}\n{RANDOM}\nAb3="


@pytest.mark.parametrize(
    "key",
    [
        "fl_" + "agent_" + "0f" * 24,
        "sk-" + "proj-" + RANDOM,
        "sk-" + "ant-api03-" + RANDOM,
        "sk_" + "live_" + RANDOM,
        "AKIA" + "A1B2C3D4" * 2,
        "AIza" + RANDOM[:35],
        "ghp_" + RANDOM[:36],
        "github_pat_" + RANDOM,
        "glpat-" + RANDOM[:20],
        "xoxb-" + "1234-5678-" + RANDOM,
        "hf_" + RANDOM,
        "SG." + RANDOM[:22] + "." + RANDOM,
        "eyJ" + RANDOM + ".eyJ" + RANDOM + "." + RANDOM,
    ],
)
def test_provider_keys_are_masked_without_a_cue(key):
    assert Redactor().text(f"Use {key}.") == "Use «API_KEY»."


@pytest.mark.parametrize(
    ("sentence", "value"),
    [
        ("curl -H 'Authorization: Bearer {}'", "abc"),
        ("Send Bearer {}.", RANDOM),
        ('{{"api_key": "{}", "max_tokens": 500}}', "plain"),
        ("X-Api-Key: {}", "k-123"),
        ("GITHUB_TOKEN={}", RANDOM),
        ("MAPS_KEY={}", RANDOM),
        ("/hook?access_token={}&page=2", RANDOM),
        ("deploy --token {} --force", RANDOM),
        ("The API key is {}.", RANDOM),
    ],
)
def test_tokens_are_masked_by_their_name(sentence, value):
    assert Redactor().text(sentence.format(value)) == sentence.format("«API_KEY»")


@pytest.mark.parametrize(
    ("sentence", "value"),
    [
        ("password={}", "blue-Otter-42"),
        ("Use password={}, then log in", "swordfish"),
        ("export PGPASSWORD={}", "my_secret_password"),
        ("DB_PASS={}", "p@ss;w0rd!"),
        ("DB_PASS={}", "Tr0ub(4dor"),
        ("Server=db;Pwd={};Database=app", "hunter2"),
        ("password: {}\nuser: ana", "swordfish"),
        ("**Password:** {}", "hunter2"),
        ("password = '{}'", "correct horse battery"),
        ('{{"password": "{}"}}', r"a\"b"),
        (r"{{\"password\": \"{}\"}}", "hunter2"),
        ('cut off: {{"password": "{}', "hunter2"),
        ("<password>{}</password>", "hunter2"),
        ("mysql --password {} -h db", "swordfish"),
        ("The password is {}.", "swordfish"),
        ("The password is {} for now", "hunter2"),
        ("The password for the staging db is {}", "correct-horse-battery-staple"),
        ("Log in with password {} today", "hunter2"),
        ("La contraseña es {}", "Nutria-42"),
        ("密码是{}请保密", "Otter42"),
        ("aws_secret_access_key = {}", RANDOM),
        ("client_secret={}", "plain"),
        ("password: {}", "testing"),
        ("The password was changed to {} today", "Xy7!abc"),
        ("ENV DB_PASSWORD {}", "hunter2"),
        ("mysql -u root -p{} app", "hunter2"),
        ("postgres://app:{}@db.internal:5432/app", "p@ss:word"),
        ("redis://:{}@cache:6379", "hunter2"),
        ("curl -u ana:{} https://example.com", "hunter2"),
        ("Authorization: Basic {}", "YW5hOmh1bnRlcjI="),
        ("Key:\n{}\nKeep it safe.", f"{BEGIN}\n{KEY_BODY}\n{END}"),
        ("Key:\n{}\n\nThe rest was cut.", f"{BEGIN}\n{KEY_BODY}"),
        ("The start was cut:\n{}", f"{KEY_BODY}\n{END}"),
        ('{{"pem": "{}"}}', rf"{BEGIN}\n{RANDOM}\n{END}"),
    ],
)
def test_secrets_are_masked(sentence, value):
    assert Redactor().text(sentence.format(value)) == sentence.format("«SECRET»")
