import random

import pytest

from bench.redaction import LOOK_ALIKES, fill
from governance.redaction import Redactor


@pytest.mark.parametrize(
    "text",
    [
        "Run setup.py on s3, API v2, build 1767225600",
        "550e8400-e29b-41d4-a716-446655440000 at 2026-01-01T10:30:00+02:00",
        "version 1.2.3.4, v10.0.0.1, Windows 10.0.19045.3803 and 1.0.0+20130313144700",
        "Bind 0.0.0.0 or 127.0.0.1 or :: or ::1, netmask 255.255.255.0",
        "MAC 00:1a:2b:3c:4d:5e, fingerprint 20:1a:2b:3c:4d:5e:6f:70:81:92",
        "Order 4111111111111111 and ticket 123-45-6789",
        "ISBN 978-0-306-40615-7, ZIP 02134-1234, CVE-2024-1234567",
        "Calls rose to 1 500 000 in 2019-2020, each message 500-1500",
        "The call returned 4294967296",
        "Mobile build 20240105.1 ships on 05.01.2024 10:30",
        "Nature 12(3) 123-145",
        "The API call at 12:30 returned 200 404 500",
        "Passport 2024-2034",
        "Basic PostgreSQL and basic training",
        "token: gpt-4o-mini, private key: ~/.ssh/id_ed25519",
        "The private key is ed25519 and the API key is per-tenant.",
        "ssh://deploy@build.example.com/repo and deploy@build.example.com:/srv",
        "getty@tty1.service, actions/checkout@v4.1.x, recall@10",
        "dead::beef, Face::add and items[1::2]",
        "The password is rotated monthly",
        "The password is wrong.",
        "The password is 12 characters long and the API key is stored in Vault",
        "Password: must be changed every year",
        "The secret is patience. My secret: practice.",
        "token budget: 500, max_tokens=500, token: 500, eos_token='</s>'",
        "password=$DB_PASSWORD password=${DB_PASSWORD} password={{ vault_password }}",
        "password=<your-password> password=******** api_key=YOUR_API_KEY",
        "postgres://app:${PASSWORD}@db:5432/app",
        "connect(password=password, api_key=os.environ['KEY'])",
        "password = getpass('Password: ')",
        "token = base64.b64encode(raw)",
        "def login(user: str, password: str) -> None:",
        "if password == expected:",
        "Pass the --password flag, or use --password-stdin",
        "Use Bearer authentication, or Basic authentication with a bearer token",
        "PWD=/home/ana and first_pass=true",
        "Pin opencv-python to 4.8.0.76 because 4.8.1.78 segfaults",
        "chromedriver 114.0.57.90 works, alsa-lib (1.2.1.1-1), libfoo (>= 61.88.48.2)",
        "Staging Postgres is at 10.20.1.15:5432, in 10.20.0.0/16, with the resolver 8.8.8.8",
        "IP 192.168.1.7, 172.20.3.4, 100.64.1.2, 169.254.1.1, 224.0.0.251, fe80::1 and fd00::5",
        "Allow 198.51.100.0/24 and 2001:db8::/32, and use DNS 1.1.1.1 or 2606:4700:4700::1111",
        "ssh ana@bastion.acme.internal -p 2222",
        "ssh -i ~/.ssh/id -o 'User x' -J ana@a.example.com,ana@b.example.com ana@c.example.com",
        "scp notes.txt ana@files.example.com: and sftp -P 22 ana@files.example.com",
        "[ana@web.example.com ~]$ ls",
        "Runs as builder@shop-prod.iam.gserviceaccount.com, and mails as no-reply@example.com",
        "Enable chacha20-poly1305@openssh.com",
        "revenue +12 345 678, costs +49 123 456, profit +34 612 345 678, m=+26.856583003",
        "Country: Brazil; Population (2020): 212 559 4171",
        "|Country |2020 |\n|- |- |\n|Brazil |212 559 4171 |\n|Peru |32 971 846 |",
        "secretKey: postgres-password\nexistingSecret: shop1-db\nsecretName: db",
        "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      name: db\n      key: password",
        "password: op://prod/db/password, api_key: STRIPE_API_KEY, ALLOW_EMPTY_PASSWORD=yes",
        "| Option | Description |\n|---|---|\n| password | The password of the user |",
        "| Service | Password |\n|---|---|\n| db | see the vault |\n| cache | none |",
        "Enter the user name, password\nand code, then wait",
        "mysql -u root -p shop2024 and psql -U app -p 5432 and mkdir -p Build2024",
        "docker run -u 1000:1000 -p 8080:80 -v /etc/passwd:/etc/passwd:ro app",
        'sshpass -e ssh -p 2222 db, redis-cli -a "$REDIS_PASSWORD", the sshpass -p flag',
        "https://example.com:8080/@scope/pkg?sig=1&key=featured-products-of-the-week",
        "I changed my password to something longer, and set the password to expire.",
        "The password reset bug is JIRA-1234, and the password hash is bcrypt-sha256",
        '"password": {"type": "string"}',
        "The password reset service is auth-svc-2, a bug identified by 'ana'",
        "6-Jul-2015::20:47:02 updated po/sr@latin.po",
        '<a accesskey="p" href="faq.html">',
        "types-requests 2.31.0.20 works, so pin torch-ext to 21.34.55.89",
        "Log in as admin@db01.prod.example.com, and the login page is auth/v2login",
        "gcloud secrets versions access latest --secret=stripe-live",
        "date -u +%Y-%m-%dT%H:%M:%SZ",
        "APP_KEY= # generate one, and no password was given.",
        "scikit and sk-learn-compatible-estimators",
        "A key file starts with -----BEGIN PRIVATE" + " KEY----- and is never committed",
    ],
)
def test_harmless_text_stays_whole(text):
    assert Redactor().text(text) == text


@pytest.mark.parametrize("family", sorted(LOOK_ALIKES.keys() - {"unlabelled numbers"}))
def test_generated_look_alikes_stay_whole(family):
    rng = random.Random(1)
    texts = [fill(template, rng) for template in LOOK_ALIKES[family] * 50]

    assert [Redactor().text(text) for text in texts] == texts
