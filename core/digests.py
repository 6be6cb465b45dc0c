import functools
import json
from hmac import HMAC

from django.conf import settings
from django.utils.crypto import salted_hmac

from core.tenancy import current_tenant

_JSON = json.JSONEncoder(default=str, sort_keys=True)
_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")
_AS_DIGITS = {letter: digit for digit, letter in _AS_LETTERS.items()}


def private_digest(purpose: str, *parts: object) -> str:
    """A keyed digest of unredacted input. A plain hash would let a masked number be guessed."""
    digest = _keyed(f"{purpose}:{current_tenant().slug}", settings.SECRET_KEY).copy()
    digest.update(_JSON.encode(parts).encode())
    return digest.hexdigest()


@functools.lru_cache(maxsize=1024)
def _keyed(salt: str, secret: str) -> HMAC:
    return salted_hmac(salt, b"", secret, algorithm="sha256")


def as_letters(digest: str) -> str:
    """Without digits, or redaction could take a part of it for a number."""
    return digest.translate(_AS_LETTERS)


def from_letters(letters: str) -> str:
    return letters.translate(_AS_DIGITS)
