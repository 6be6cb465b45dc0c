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
        "123456789:" + "AA" + RANDOM[:33],
        "glsa_" + RANDOM,
        "acme_" + "live_" + RANDOM,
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
        ("Cookie: theme=dark; sid={}; lang=en", RANDOM),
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


FORMS = {
    "commands": [
        ("sshpass -p {} ssh -p 2222 db", "swordfish"),
        ("gh secret set NPM_TOKEN --body {}", "swordfish"),
        ("vault login -no-print {}", "Zq7hunterP"),
        ("vercel env add STRIPE_KEY production <<< {}", "swordfish"),
        ("redis-cli -h cache -a '{}' ping", "two words"),
        ("docker login -u ci \\\n  -p {} ghcr.io", "swordfish"),
        ("echo {} | docker login -u ci --password-stdin", "swordfish"),
        ("Run `sqlcmd -U sa -P {}`.", "swordfish"),
        ("smbclient //nas/docs -U ana%{}", "swordfish"),
        ("htpasswd -bc users ana {}", "swordfish"),
        ("any-tool -u ana -p {}", "hunter2"),
        ("any-tool --auth ana:{}", "hunter2"),
        ("xfreerdp /u:ana /p:{} /v:desk", "hunter2"),
        ("any-tool -p {}", "Hunter2!"),
    ],
    "connection strings": [
        ("postgres://app:{}@db/shop", "p@ss/w0rd9"),
        ("postgres://app:{}@db.example.com", "12/w0rd9"),
        ("git+https://ci:{}@example.com/shop.git@v2", "hunter2"),
        ("redis://:{0}@a:6379,redis://:{0}@b:6379", "hunter2"),
        ("app:{}@tcp(db:3306)/shop", "swordfish"),
        ("jdbc:oracle:thin:app/{}@db:1521:shop", "swordfish"),
        ("Server=db;Password={};Encrypt=true", "two words"),
        ("host=db password='{}' dbname=shop", "two words"),
    ],
    "URLs": [
        ("https://a.blob.core.windows.net/b?sp=r&sig={}&sr=b", RANDOM + "%3D"),
        ("https://discord.com/api/webhooks/1234/{}", RANDOM),
        ("https://api.telegram.org/bot{}/getMe", "1234:" + RANDOM),
        ("https://{}@example.com/shop.git", RANDOM),
        ("https://example.com/hooks/{}", RANDOM),
    ],
    "SQL and code": [
        ("CREATE USER app IDENTIFIED BY '{}';", "it''s mine"),
        ("ALTER ROLE app PASSWORD '{}';", "swordfish"),
        ("INSERT INTO t (at, pwd) VALUES (now(), '{0}'), (1, '{0}');", "swordfish"),
        ("define('DB_PASSWORD', '{}');", "swordfish"),
        ("get(url, auth=('ana', '{}'))", "swordfish"),
    ],
    "settings": [
        ("- name: DB_PASSWORD\n  value: {}\n- name: TZ\n  value: UTC", "swordfish"),
        ('<add key="DbPassword" value="{}"/>', "swordfish"),
        ("data:\n  user: ana\n  signer: {}\nkind: Secret", "aHVudGVyMg=="),
        ('{{"auth": "{}"}}', "YW5hOmh1bnRlcjI="),
        ("password: >-\n  {}\nuser: ana", "swordfish"),
        ("args:\n  - --password\n  - {}", "swordfish"),
        ("secretKey: {}", "minio123"),
        ("JWT_SECRET_PROD={}", "shop-secret"),
    ],
    "tables": [
        ("| User | Password |\n|---|---|\n| ana | `{0}` |\n| ben | {0} |", "swordfish"),
        ("| Setting | Value |\n|---|---|\n| Password | {} |", "swordfish"),
        ("| **Password** | {} |\n| User | ana |", "swordfish"),
        ('user,password,role\nana,"{}",admin', "sword,fish"),
    ],
    "sentences": [
        ("I changed my password to {}.", "swordfish"),
        ("I changed my password to {} after the leak", "hunter2"),
        ("The password that Ana gave me is {}, I think", "hunter2"),
        ("Use {} as the password.", "hunter2"),
        ("The login is admin / {}", "hunter2"),
        ("Ana forgot her password again, so I gave her {} for now", "Hunter2!"),
        ("Her PIN is {}.", "4821"),
    ],
}


@pytest.mark.parametrize("family", FORMS)
def test_secrets_are_masked_and_their_surroundings_stay(family):
    masked = [Redactor().text(form.format(value)) for form, value in FORMS[family]]

    assert masked == [form.format("«SECRET»") for form, _ in FORMS[family]]
