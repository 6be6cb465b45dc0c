import copy
import os
import re
from dataclasses import replace
from typing import Any, Self
from uuid import UUID

import httpx

from fleetlore_client._calls import USER_HEADER, C
from fleetlore_client._channel import AsyncChannel, Channel
from fleetlore_client._resources.root import Root
from fleetlore_client._version import __version__
from fleetlore_client.errors import ConfigurationError

DEFAULT_URL = "http://127.0.0.1:8000"
DEFAULT_TIMEOUT = httpx.Timeout(60, connect=5)
DEFAULT_RETRIES = 3


class _Client(Root[C]):
    def __repr__(self) -> str:
        return f"{type(self).__name__}(url={self._channel.url!r})"

    def as_agent(self, agent_id: str) -> Self:
        """With a tenant's key, a client that acts as this agent and has only its rights."""
        return self._sharing(headers={**self._channel.headers, **_naming("X-Agent-ID", agent_id)})

    def as_user(self, user_id: str | int | UUID) -> Self:
        """A client that reaches this end user's memories, and no other user's."""
        named = _naming(USER_HEADER, "" if user_id is None else str(user_id))
        if self._channel.headers.get(USER_HEADER, named[USER_HEADER]) != named[USER_HEADER]:
            raise ValueError("This client is held to another end user.")
        return self._sharing(headers={**self._channel.headers, **named})

    def with_options(
        self, *, timeout: float | httpx.Timeout | None = None, max_retries: int | None = None
    ) -> Self:
        """A client that differs in the options given."""
        return self._sharing(
            timeout=self._channel.timeout if timeout is None else httpx.Timeout(timeout),
            max_retries=self._channel.max_retries if max_retries is None else max_retries,
        )

    def _sharing(self, **changes: Any) -> Self:
        """A copy on the same connections, which closing the copy leaves open."""
        client = copy.copy(self)
        Root.__init__(client, replace(self._channel, owns_http=False, **changes))
        return client


class Fleetlore(_Client[Channel]):
    """The blocking client. Threads may share one.

    `api_key` and `url` default to `FLEETLORE_API_KEY` and `FLEETLORE_URL`. Only the operator's key
    needs `tenant_id`.
    """

    def __init__(
        self,
        api_key: str | None = None,
        *,
        url: str | None = None,
        tenant_id: str | None = None,
        timeout: float | httpx.Timeout = DEFAULT_TIMEOUT,
        max_retries: int = DEFAULT_RETRIES,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        url, headers = _server_url(url), _headers(api_key, tenant_id)
        http = httpx.Client(transport=transport)
        super().__init__(Channel(http, url, headers, httpx.Timeout(timeout), max_retries))

    def close(self) -> None:
        if self._channel.owns_http:
            self._channel.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class AsyncFleetlore(_Client[AsyncChannel]):
    """`Fleetlore` for asyncio: await its calls, and use `async for` on those that page."""

    def __init__(
        self,
        api_key: str | None = None,
        *,
        url: str | None = None,
        tenant_id: str | None = None,
        timeout: float | httpx.Timeout = DEFAULT_TIMEOUT,
        max_retries: int = DEFAULT_RETRIES,
        transport: httpx.AsyncBaseTransport | None = None,
    ) -> None:
        url, headers = _server_url(url), _headers(api_key, tenant_id)
        http = httpx.AsyncClient(transport=transport)
        super().__init__(AsyncChannel(http, url, headers, httpx.Timeout(timeout), max_retries))

    async def aclose(self) -> None:
        if self._channel.owns_http:
            await self._channel.http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()


def _server_url(given: str | None) -> str:
    url = (given or os.environ.get("FLEETLORE_URL") or DEFAULT_URL).strip()
    # The message leaves the URL out, since a key may have been given in its place.
    unusable = ConfigurationError(
        f"The URL must be like {DEFAULT_URL}, with no user, query or fragment."
    )
    try:
        parts = httpx.URL(url)
    except httpx.InvalidURL:
        raise unusable from None
    has_extras = parts.userinfo or "?" in url or "#" in url
    if parts.scheme not in ("http", "https") or not parts.host or has_extras:
        raise unusable
    return url.rstrip("/").removesuffix("/api/v1")


def _headers(given: str | None, tenant_id: str | None) -> dict[str, str]:
    # An empty key does not fall back to the environment's, which may have wider rights.
    key = (os.environ.get("FLEETLORE_API_KEY", "") if given is None else given).strip()
    if not key:
        raise ConfigurationError("Give api_key, or set FLEETLORE_API_KEY.")
    # Left to httpx, a malformed key would be quoted in the error.
    if not re.fullmatch("[ -~]+", key):
        raise ConfigurationError("The API key holds a character that no key has.")
    # Unlike X-API-Key, this header is masked when httpx prints it.
    headers = {"Authorization": f"Bearer {key}", "User-Agent": f"fleetlore-client/{__version__}"}
    return headers if tenant_id is None else headers | _naming("X-Tenant-ID", tenant_id)


def _naming(header: str, name: str) -> dict[str, str]:
    # A proxy may drop an empty header, which would leave the request with the key's full rights.
    if not name or name != name.strip() or re.search(r"[\x00-\x1f\x7f]", name):
        raise ValueError(f"{name!r} cannot be a name.")
    return {header: name}
