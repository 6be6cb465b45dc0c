"""What a client asks for, as it sends a person to the consent page."""

import re
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import urlsplit

from django.http import HttpRequest
from oauth2_provider.cimd import is_cimd_client_id
from oauth2_provider.exceptions import FatalClientError, OAuthToolkitError
from oauth2_provider.oauth2_backends import get_oauthlib_core
from oauthlib.common import add_params_to_uri
from oauthlib.oauth2 import InvalidClientIdError

from core.errors import BadRequest
from governance.oauth import resources
from governance.oauth.clients import is_loopback, is_plain

_S256_CHALLENGE = re.compile(r"[A-Za-z0-9_-]{43}")
_PARAMETERS = (
    "client_id",
    "redirect_uri",
    "response_type",
    "scope",
    "state",
    "code_challenge",
    "code_challenge_method",
)


@dataclass(frozen=True)
class Callback:
    uri: str
    state: str | None
    issuer: str

    @property
    def host(self) -> str:
        return urlsplit(self.uri).netloc

    @property
    def is_local(self) -> bool:
        return is_loopback(self.uri)

    def url(self, **answer: str) -> str:
        state = {"state": self.state} if self.state else {}
        return str(add_params_to_uri(self.uri, answer | state | {"iss": self.issuer}))


class Unanswerable(BadRequest):
    """The client is known, but asks wrongly. The person may take the error back to it."""

    def __init__(self, callback: Callback, error: str, description: str) -> None:
        super().__init__(description)
        self.callback = callback
        self.url = callback.url(error=error, error_description=description)


@dataclass(frozen=True)
class AuthorizationRequest:
    client: Any
    callback: Callback
    code_challenge: str
    resources: list[str]
    audience: str
    may_write: bool

    @property
    def client_name(self) -> str:
        return str(self.client.name) or "An unnamed client"

    @property
    def publisher(self) -> str | None:
        """The host that serves its document: the one thing about a client that is checked."""
        client_id: str = self.client.client_id
        return urlsplit(client_id).netloc if is_cimd_client_id(client_id) else None

    @classmethod
    def of(cls, request: HttpRequest) -> Self:
        issuer = resources.issuer(request)
        scopes, asked = _validated(request, issuer)
        callback = Callback(asked["redirect_uri"], asked["state"], issuer)
        challenge = asked["code_challenge"]
        if asked["code_challenge_method"] != "S256" or not _S256_CHALLENGE.fullmatch(challenge):
            raise Unanswerable(callback, "invalid_request", "The code challenge must be S256.")
        # Clients of MCP's first versions name none.
        named = request.GET.getlist("resource") or [issuer + path for path in resources.AUDIENCES]
        audiences = [resources.audience_of(resource, issuer) for resource in named]
        if None in audiences:
            raise Unanswerable(
                callback, "invalid_target", f"The resource must be {issuer}/mcp or /mcp/compact."
            )
        return cls(
            client=asked["request"].client,
            callback=callback,
            code_challenge=challenge,
            resources=named,
            audience=min(filter(None, audiences), key=len),
            may_write="write" in scopes or "read" not in scopes,
        )


def _validated(request: HttpRequest, issuer: str) -> tuple[list[str], dict[str, Any]]:
    # oauthlib makes an attribute of every parameter, and would also read the consent form.
    known = request.GET.copy()
    for name in known.keys() - _PARAMETERS:
        del known[name]
    bare = HttpRequest()
    bare.method, bare.path, bare.META = "GET", request.path, {"QUERY_STRING": known.urlencode()}
    if not all(is_plain(known.get(name, "")) for name in ("client_id", "redirect_uri")):
        raise BadRequest("The client's id or redirect address is malformed.")
    try:
        scopes, asked = get_oauthlib_core().validate_authorization_request(bare)
    except FatalClientError as refused:
        raise BadRequest(_explained(refused.oauthlib_error, request)) from None
    except OAuthToolkitError as refused:
        error = refused.oauthlib_error
        callback = Callback(error.redirect_uri, error.state, issuer)
        raise Unanswerable(callback, error.error, error.description or error.error) from None
    except ValueError:
        raise BadRequest("The client's request is malformed.") from None
    return scopes, asked


def _explained(error: Any, request: HttpRequest) -> str:
    if not isinstance(error, InvalidClientIdError):
        return f"The client's request is wrong. {error.description}"
    if is_cimd_client_id(request.GET.get("client_id")):
        return "The client's metadata document cannot be fetched from here, or is not valid."
    return "This client is not registered. Remove this server from it, and add it again."
