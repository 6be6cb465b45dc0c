"""The addresses that a token can be for."""

from contextlib import suppress
from urllib.parse import urlsplit

from django.http import HttpRequest
from oauth2_provider.oauth2_validators import validate_resource_as_url_prefix
from oauth2_provider.settings import oauth2_settings
from oauth2_provider.www_authenticate import build_bearer_challenge

from governance.oauth.clients import is_plain

FULL_PATH, COMPACT_PATH = "/mcp", "/mcp/compact"
AUDIENCES = {"": FULL_PATH, FULL_PATH: FULL_PATH, COMPACT_PATH: COMPACT_PATH}
"""By a resource's path. A token for the server as a whole is still only for MCP."""


def issuer(request: HttpRequest) -> str:
    return str(oauth2_settings.oauth2_authorization_server_issuer(request))


def audience_of(resource: str, issuer: str) -> str | None:
    """None for any other server's. A query, such as `?fleet_id=ops`, grants nothing."""
    with suppress(ValueError):
        if is_plain(resource) and validate_resource_as_url_prefix(resource, [issuer]):
            return AUDIENCES.get(urlsplit(resource).path.removesuffix("/"))
    return None


def challenge(request: HttpRequest, *, has_credential: bool) -> str:
    """The `WWW-Authenticate` of a 401, from which a client finds all the rest."""
    path = request.path.removesuffix("/")
    error = {"error": "invalid_token"} if has_credential else {}
    metadata = f"{issuer(request)}/.well-known/oauth-protected-resource{path}"
    return str(
        build_bearer_challenge(
            request, error | {"scope": "read write"}, resource_metadata_url=metadata
        )
    )
