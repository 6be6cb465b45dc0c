"""What services raise. Each door turns these into its own kind of failure."""

from collections.abc import Sequence
from typing import Any, Self, TypedDict

from pydantic import ValidationError
from pydantic_core import ErrorDetails

MAX_PROBLEMS = 20
# Pydantic describes all of its errors or none, at about a kilobyte each.
_MOST_DESCRIBED = 20_000
_MESSAGES = {"model_type": "Expected a JSON object", "extra_forbidden": "Unknown field"}


class FleetloreError(Exception):
    status = 500
    code = "INTERNAL_ERROR"
    audited = False
    """Whether it is a refusal that belongs in the tenant's audit log."""

    def __init__(self, message: str, *, code: str | None = None, **details: Any) -> None:
        super().__init__(message)
        self.message = message
        self.code = code or self.code
        self.details = details

    def envelope(self) -> dict[str, Any]:
        error: dict[str, Any] = {"code": self.code, "message": self.message}
        if self.details:
            error["details"] = self.details
        return {"detail": self.message, "error": error}


class BadRequest(FleetloreError):
    status = 400
    code = "BAD_REQUEST"


class Unauthorized(FleetloreError):
    status = 401
    code = "UNAUTHORIZED"
    audited = True


class Forbidden(FleetloreError):
    status = 403
    code = "FORBIDDEN"
    audited = True


class NotFound(FleetloreError):
    status = 404
    code = "NOT_FOUND"


class MethodNotAllowed(FleetloreError):
    status = 405
    code = "METHOD_NOT_ALLOWED"


class Conflict(FleetloreError):
    status = 409
    code = "CONFLICT"


class TooLarge(FleetloreError):
    status = 413
    code = "PAYLOAD_TOO_LARGE"


class RefusedByPolicy(FleetloreError):
    status = 422
    audited = True


class RateLimited(FleetloreError):
    """`retry_after`, in seconds, is among its details."""

    status = 429
    code = "RATE_LIMITED"
    audited = True


class Unavailable(FleetloreError):
    status = 503
    code = "UNAVAILABLE"


class Problem(TypedDict):
    type: str
    loc: list[str | int]
    msg: str
    # Always null: rejected input is unredacted, and clients log their errors.
    input: None


class Invalid(FleetloreError):
    """One or more fields are wrong."""

    status = 422
    code = "INVALID_ARGUMENTS"

    def __init__(self, problems: Sequence[Problem]) -> None:
        message = "; ".join(
            f"{'.'.join(map(str, problem['loc'][1:] or problem['loc']))}: {problem['msg']}"
            for problem in problems
        )
        super().__init__(message, errors=list(problems))

    @classmethod
    def field(cls, name: str | None, message: str, *, place: str = "body") -> Self:
        loc: list[str | int] = [place, name] if name else [place]
        return cls([Problem(type="value_error", loc=loc, msg=message, input=None)])

    @classmethod
    def from_validation(cls, error: ValidationError, *place: str | int) -> Self:
        if error.error_count() > _MOST_DESCRIBED:
            message = f"{error.error_count():,} fields or items are unknown or wrong"
            return cls([Problem(type="value_error", loc=[*place], msg=message, input=None)])
        return cls(
            [
                Problem(
                    type=found["type"],
                    loc=[*place, *(p[:100] if isinstance(p, str) else p for p in found["loc"])],
                    msg=_in_words(found),
                    input=None,
                )
                for found in error.errors(include_url=False, include_input=False)[:MAX_PROBLEMS]
            ]
        )

    def envelope(self) -> dict[str, Any]:
        return super().envelope() | {"detail": self.details["errors"]}


def _in_words(found: ErrorDetails) -> str:
    if found["type"] == "extra_forbidden" and "." in str(found["loc"][-1]):
        return 'Unknown field. Write a dotted name such as a.b as {"a": {"b": ...}}'
    return _MESSAGES.get(found["type"], found["msg"].removeprefix("Value error, "))
