"""Clients whose id is the address of a document that describes them."""

import json
import re
from typing import Any

from oauth2_provider.cimd import CIMDError

from core import outbound
from governance.oauth.clients import MAX_METADATA_BYTES, ClientMetadata

_ADDRESS = re.compile(r"https://[^/?@]+/.+")
_DOT_SEGMENT = re.compile(r"/\.\.?(?:[/?]|$)")
_KEPT_SECONDS = 300


class OnlyAtConsent:
    """So that only someone who is signed in can make the server fetch an address."""

    def has_permission(self, request: Any, client_id: str) -> bool:
        return bool(request.uri.startswith("/console/"))


class Fetcher:
    def fetch(self, client_id: str) -> tuple[dict[str, Any], int]:
        try:
            document = _download(client_id)
            # One that prefers signed assertions may also say that it can do without.
            if "none" in document.get("token_endpoint_auth_methods_supported", []):
                document["token_endpoint_auth_method"] = "none"
            supported = ClientMetadata.model_validate(document).model_dump(exclude_none=True)
        except (outbound.Unreachable, ValueError, TypeError, RecursionError) as error:
            raise CIMDError(type(error).__name__) from None
        return document | supported, _KEPT_SECONDS


def _download(url: str) -> dict[str, Any]:
    if not _ADDRESS.fullmatch(url) or _DOT_SEGMENT.search(url):
        raise CIMDError("The id is not the address of a document.")
    reply = outbound.request(
        "GET",
        outbound.web_address(url),
        timeout=5,
        max_bytes=MAX_METADATA_BYTES,
        from_tenant=True,
        headers={"Accept": "application/json"},
    )
    if reply.status != 200 or not isinstance(document := json.loads(reply.body), dict):
        raise CIMDError("The address has no document.")
    return document
