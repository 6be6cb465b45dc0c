import uuid

import httpx
from fleetlore_client import Fleetlore


def unique(stem):
    """Letters only, so that redaction can never take it for a number."""
    return f"{stem}-{uuid.uuid4().hex[:10].translate(str.maketrans('0123456789', 'ghijklmnop'))}"


def connect(key, url, **options):
    # Nothing here uses TLS, and loading certificates is slow.
    return Fleetlore(key, url=url, **{"transport": httpx.HTTPTransport(verify=False)} | options)
