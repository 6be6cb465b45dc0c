"""HTTP requests to other servers, bounded in time and size, and in where a tenant may send them."""

import asyncio
import functools
import ipaddress
import socket
import ssl
import threading
import time
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Annotated, Any

import httpx2
from django.conf import settings
from pydantic import AfterValidator

from core import budgets
from core.schema import Text

_LONGEST_WAIT = 600.0
# Each of these holds an IPv4 address in its last 32 bits: mapped, compatible and NAT64.
_WRAPPING_IPV4 = [ipaddress.ip_network(net) for net in ("::ffff:0:0/96", "::/96", "64:ff9b::/96")]


class Unreachable(Exception):
    """Its message goes on from the server's name: "... refused the connection"."""


class TooSlow(Unreachable):
    pass


class TooBig(Unreachable):
    pass


class PrivateAddress(Unreachable):
    pass


@dataclass(frozen=True)
class Reply:
    status: int
    headers: httpx2.Headers
    body: bytes

    @property
    def seconds_to_wait(self) -> float:
        """As `Retry-After` asks, within reason."""
        header = self.headers.get("Retry-After", "")
        try:
            is_date = ":" in header
            wait = (
                parsedate_to_datetime(header).timestamp() - time.time()
                if is_date
                else float(header)
            )
        except ValueError:
            return 0
        return min(wait, _LONGEST_WAIT) if wait > 0 else 0


def web_address(url: str) -> str:
    try:
        parts = httpx2.URL(url.strip())
        is_sound = (
            parts.scheme in ("http", "https") and parts.host and 0 < (parts.port or 1) < 2**16
        )
    except (httpx2.InvalidURL, ValueError):
        is_sound = False
    if not is_sound:
        raise ValueError("Expected a URL that starts with http:// or https://")
    if parts.userinfo:
        raise ValueError("A URL cannot hold a user name or password")
    return url.strip()


WebAddress = Annotated[str, Text(2000), AfterValidator(web_address)]


def request(
    method: str,
    url: str,
    *,
    timeout: float,
    max_bytes: int,
    from_tenant: bool,
    headers: dict[str, str],
    json: Any = None,
    content: bytes | None = None,
) -> Reply:
    """Follows no redirect. `timeout` is for all of it, however slowly the reply drips in."""
    timeout = budgets.at_most(timeout)
    send = _send_to_public if from_tenant else _send_anywhere
    message = httpx2.Request(method, url, headers=headers, json=json, content=content)
    sending = send(message, max_bytes)
    try:
        bounded = asyncio.wait_for(sending, timeout)
        return asyncio.run_coroutine_threadsafe(bounded, _loop()).result()
    except TimeoutError:
        # Then the other server is not to blame.
        budgets.check()
        raise TooSlow(f"did not answer within {timeout:.3g} s") from None
    except (httpx2.HTTPError, OSError, UnicodeError) as error:
        raise Unreachable(f"cannot be reached ({type(error).__name__})") from None


def is_open_to_tenants(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if any(ip in network for network in settings.ALLOWED_PRIVATE_NETWORKS):
        return True
    if isinstance(ip, ipaddress.IPv6Address):
        if any(ip in network for network in _WRAPPING_IPV4):
            return is_open_to_tenants(str(ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF)))
        if ip.sixtofour or ip.is_site_local or ip.is_reserved:
            return False
    return ip.is_global and not ip.is_multicast


def public_addresses(url: str | httpx2.URL) -> list[str]:
    found = socket.getaddrinfo(httpx2.URL(url).raw_host, None, type=socket.SOCK_STREAM)
    addresses = list(dict.fromkeys(str(address[0]) for *_, address in found))
    if not all(map(is_open_to_tenants, addresses)):
        raise PrivateAddress("is a private address, which this server's operator has not allowed")
    return addresses


async def _send(client: httpx2.AsyncClient, request: httpx2.Request, max_bytes: int) -> Reply:
    response, body = await client.send(request, stream=True), bytearray()
    try:
        async for part in response.aiter_bytes():
            body += part
            if len(body) > max_bytes:
                raise TooBig(f"sent more than {max_bytes:,} bytes")
    finally:
        await response.aclose()
    return Reply(response.status_code, response.headers, bytes(body))


async def _send_anywhere(request: httpx2.Request, max_bytes: int) -> Reply:
    return await _send(_client(), request, max_bytes)


async def _send_to_public(request: httpx2.Request, max_bytes: int) -> Reply:
    """Connects to the very address that was checked, so a name cannot resolve anew in between."""
    *first, last = await asyncio.to_thread(public_addresses, request.url)
    request.extensions["sni_hostname"] = request.url.raw_host.decode()
    # A client of its own: a kept connection to this address may be certified for another name.
    async with httpx2.AsyncClient(verify=_tls(), trust_env=False, timeout=None) as client:
        for address in first:
            request.url = request.url.copy_with(host=address)
            try:
                return await _send(client, request, max_bytes)
            except httpx2.ConnectError:
                continue
        request.url = request.url.copy_with(host=last)
        return await _send(client, request, max_bytes)


@functools.cache
def _tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


@functools.cache
def _client() -> httpx2.AsyncClient:
    return httpx2.AsyncClient(verify=_tls(), timeout=None)


_starting = threading.Lock()


def _loop() -> asyncio.AbstractEventLoop:
    """Blocking sockets time each read. Only a task can be cancelled at a deadline."""
    with _starting:
        return _started_loop()


@functools.cache
def _started_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="outbound", daemon=True).start()
    return loop
