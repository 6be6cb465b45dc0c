"""Where the web server listens."""

import socket
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException

from fleetlore.errors import StartError

LOOPBACK_FOR_WILDCARD = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    @property
    def url(self) -> str:
        host = LOOPBACK_FOR_WILDCARD.get(self.host, self.host)
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"

    @property
    def ip(self) -> str:
        """Granian takes no host names."""
        return self.host if self._family == socket.AF_INET6 else socket.gethostbyname(self.host)

    @property
    def _family(self) -> socket.AddressFamily:
        return socket.AF_INET6 if ":" in self.host else socket.AF_INET

    def require_free(self) -> None:
        # Granian binds with SO_REUSEPORT, and would silently split requests with another server.
        try:
            with socket.socket(self._family) as probe:
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                probe.bind((self.ip, self.port))
        except (OSError, UnicodeError) as error:
            raise StartError(
                f"Cannot listen on {self.host}, port {self.port}: {error}. "
                "Choose another --host or --port."
            ) from error

    def answers(self, path: str) -> bool:
        ip = LOOPBACK_FOR_WILDCARD.get(self.ip, self.ip)
        try:
            with closing(HTTPConnection(ip, self.port, timeout=10)) as connection:
                connection.request("GET", path)
                connection.getresponse().read()
        except (OSError, HTTPException):
            return False
        return True
