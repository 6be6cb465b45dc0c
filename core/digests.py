import json

from django.utils.crypto import salted_hmac

from core.tenancy import current_tenant

_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")
_AS_DIGITS = {letter: digit for digit, letter in _AS_LETTERS.items()}


def private_digest(purpose: str, *parts: object) -> str:
    """A keyed digest of unredacted input. A plain hash would let a masked number be guessed."""
    salt = f"{purpose}:{current_tenant().slug}"
    return salted_hmac(
        salt, json.dumps(parts, default=str, sort_keys=True), algorithm="sha256"
    ).hexdigest()


def as_letters(digest: str) -> str:
    """Without digits, or redaction could take a part of it for a number."""
    return digest.translate(_AS_LETTERS)


def from_letters(letters: str) -> str:
    return letters.translate(_AS_DIGITS)
