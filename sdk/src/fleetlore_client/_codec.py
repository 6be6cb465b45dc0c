"""Python values to what the API takes, and its replies back to results and errors."""

import base64
import dataclasses
import functools
import json
from collections.abc import Mapping
from datetime import date, datetime
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints
from uuid import UUID

import httpx

from fleetlore_client import errors

_BY_CODE: dict[str | None, type[errors.APIError]] = {
    "DUPLICATE_MEMORY": errors.DuplicateMemoryError,
    "INVALID_ARGUMENTS": errors.InvalidArgumentsError,
    "QUOTA_EXCEEDED": errors.QuotaExceededError,
    "VERSION_CONFLICT": errors.VersionConflictError,
}
_BY_STATUS: dict[int, type[errors.APIError]] = {
    400: errors.BadRequestError,
    401: errors.AuthenticationError,
    403: errors.PermissionDeniedError,
    404: errors.NotFoundError,
    409: errors.ConflictError,
    413: errors.TooLargeError,
    422: errors.PolicyError,
    429: errors.RateLimitError,
    502: errors.UnavailableError,
    503: errors.UnavailableError,
    504: errors.UnavailableError,
}

hints_of = functools.cache(get_type_hints)


def to_json(value: Any) -> bytes:
    text = json.dumps(value, default=_plain, ensure_ascii=False, allow_nan=False)
    # A lone surrogate becomes its JSON escape, so that the server can name the field that has it.
    return text.encode(errors="backslashreplace")


def _plain(value: Any) -> Any:
    match value:
        case date():
            return value.isoformat()
        case UUID():
            return str(value)
        case bytes():
            return base64.b64encode(value).decode()
        case Mapping():
            return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    raise TypeError(f"JSON cannot hold a {type(value).__name__}.")


def to_query(parameters: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: to_json(value).decode() if isinstance(value, dict) else value
        for name, value in json.loads(to_json(parameters)).items()
        if value is not None
    }


def from_json(kind: Any, value: Any) -> Any:
    """Fields that `kind` does not know are passed over, since a later server may add some."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is UnionType:
        inner, *others = (argument for argument in arguments if argument is not NoneType)
        # A choice between several types is only ever one between kinds of plain JSON.
        return value if value is None or others else from_json(inner, value)
    if origin is list:
        if not isinstance(value, list):
            raise TypeError("Expected a list.")
        return [from_json(arguments[0], item) for item in value]
    if kind in (date, datetime):
        return kind.fromisoformat(value)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        known = hints_of(kind).items()
        return kind(**{name: from_json(hint, value[name]) for name, hint in known if name in value})
    return value


def error_of(response: httpx.Response) -> errors.APIError:
    status = response.status_code
    try:
        error = response.json()["error"]
        code, message, details = str(error["code"]), error["message"], error.get("details") or {}
    except (ValueError, LookupError, TypeError):
        # The body is left out: a proxy's error page may repeat the request's headers.
        code, message, details = None, f"HTTP {status}, without a Fleetlore error.", {}
    if (seconds := response.headers.get("Retry-After", "")).isdecimal():
        details.setdefault("retry_after", int(seconds))
    if code is None and status == 404:
        # Taken for "no such document", a wrong URL would look like an empty store.
        kind = errors.APIError
    else:
        otherwise = errors.ServerError if status >= 500 else errors.APIError
        kind = _BY_CODE.get(code) or _BY_STATUS.get(status, otherwise)
    request_id = response.headers.get("X-Request-ID")
    return kind(message, code=code, details=details, request_id=request_id, status=status)
