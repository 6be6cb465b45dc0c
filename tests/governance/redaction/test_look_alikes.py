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
