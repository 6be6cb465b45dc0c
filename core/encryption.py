"""For secrets that the server must read again, such as a provider's key."""

import base64

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac


def encrypt(secret: str) -> str:
    return _cipher().encrypt(secret.encode()).decode() if secret else ""


def decrypt(stored: str) -> str:
    """Empty if the server's own key has changed since: the provider then asks for a new one."""
    try:
        return _cipher().decrypt(stored).decode()
    except InvalidToken:
        return ""


def _cipher() -> Fernet:
    key = salted_hmac("stored secrets", "", algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(key))
