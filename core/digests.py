import json

from django.utils.crypto import salted_hmac

from core.tenancy import current_tenant


def private_digest(purpose: str, *parts: object) -> str:
    """A keyed digest of unredacted input. A plain hash would let a masked number be guessed."""
    salt = f"{purpose}:{current_tenant().slug}"
    return salted_hmac(
        salt, json.dumps(parts, default=str, sort_keys=True), algorithm="sha256"
    ).hexdigest()
