"""What a call can raise. Catch `FleetloreError` for all of it, or a subclass for one kind."""

from typing import Any


class FleetloreError(Exception):
    def __init__(
        self,
        message: str,
        *,
        code: str | None = None,
        details: dict[str, Any] | None = None,
        request_id: str | None = None,
        status: int | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.code = code
        self.details = details or {}
        self.request_id = request_id
        self.status = status

    def __str__(self) -> str:
        marks = [self.code, self.request_id and f"request {self.request_id}"]
        known = ", ".join(mark for mark in marks if mark)
        return f"{self.message} ({known})" if known else self.message


class ConfigurationError(FleetloreError):
    """The key, the URL or a setting cannot work."""


class NetworkError(FleetloreError):
    """No reply came. Unless `code` is `NOT_SENT`, the server may have done what was asked."""


class RequestTimeoutError(NetworkError):
    """No reply came in time."""


class UnexpectedReplyError(FleetloreError):
    """A reply reported success, in a form that Fleetlore does not give."""


class APIError(FleetloreError):
    """The server refused the request, or failed."""


class BadRequestError(APIError):
    """The request makes no sense as a whole."""


class InvalidArgumentsError(BadRequestError):
    """`details["errors"]` lists the fields at fault."""


class TooLargeError(BadRequestError):
    """The request is over a size limit."""


class AuthenticationError(APIError):
    """The key is unknown, revoked or expired."""


class PermissionDeniedError(APIError):
    """The caller may not do this. `code` names the rule."""


class NotFoundError(APIError):
    """It does not exist, or is hidden from the caller."""


class ConflictError(APIError):
    """The request is at odds with what is stored."""


class DuplicateMemoryError(ConflictError):
    """The agent has said this before. The original was reinforced."""

    @property
    def existing_id(self) -> str:
        return str(self.details["existing_id"])


class VersionConflictError(ConflictError):
    """The memory is no longer at `expected_version`."""


class PolicyError(APIError):
    """The tenant's policy refuses this content. `code` names the rule."""


class RateLimitError(APIError):
    """Too many requests."""

    @property
    def retry_after(self) -> float | None:
        """Seconds until the limit lifts."""
        return self.details.get("retry_after")


class QuotaExceededError(RateLimitError):
    """The plan's monthly allowance is used up."""


class ServerError(APIError):
    """The server, or something in front of it, failed."""


class UnavailableError(ServerError):
    """The server, or something that it needs, is down for now."""
