"""How tokens, codes and clients' secrets are made."""

import secrets
from uuid import UUID

from django.contrib.auth.hashers import PBKDF2PasswordHasher
from django.utils.crypto import salted_hmac

from tenants.keys import ACCESS_TOKEN_HEAD


# Both look like keys, so that redaction knows them.
def new_access_token(request: object) -> str:
    return ACCESS_TOKEN_HEAD + secrets.token_hex(24)


def new_refresh_token(request: object) -> str:
    return "fl_refresh_" + secrets.token_hex(24)


def code_for(key_id: UUID) -> str:
    """The same each time, so that a consent that is sent twice gets one answer."""
    return f"{key_id.hex}.{salted_hmac('oauth code', key_id.hex, algorithm='sha256').hexdigest()}"


def key_id_in(code: str) -> UUID:
    return UUID(code.partition(".")[0])


class ClientSecretHasher(PBKDF2PasswordHasher):
    """The secret is long and random. A slow hash would only let anyone keep the server busy."""

    algorithm = "client_secret"
    iterations = 1
