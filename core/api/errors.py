"""Every failure leaves in the same envelope."""

import logging
import sys
from typing import Any

from django.conf import settings
from django.core.exceptions import SuspiciousOperation
from django.db import InterfaceError, OperationalError, ProgrammingError
from django.http import HttpRequest, HttpResponse
from psycopg.errors import DeadlockDetected, DiskFull, UndefinedColumn, UndefinedTable
from pydantic_core import to_json
from rest_framework import exceptions

from core import budgets, errors
from core.schema import Output

logger = logging.getLogger(__name__)


class ErrorBody(Output):
    code: str
    message: str
    details: dict[str, Any] | None = None

    model_config = {"json_schema_serialization_defaults_required": False}


class ErrorEnvelope(Output):
    detail: str | list[dict[str, Any]]
    """The message again or, for a 422, a list of `{type, loc, msg, input}`."""
    error: ErrorBody


def error_response(error: errors.FleetloreError) -> HttpResponse:
    response = HttpResponse(
        to_json(error.envelope()), status=error.status, content_type="application/json"
    )
    if error.status == 401:
        response["WWW-Authenticate"] = "Bearer"
    if "retry_after" in error.details:
        response["Retry-After"] = error.details["retry_after"]
    return response


def handle_exception(exception: Exception, context: dict[str, Any]) -> HttpResponse | None:
    match exception:
        case errors.FleetloreError():
            return error_response(exception)
        case exceptions.MethodNotAllowed():
            return error_response(errors.MethodNotAllowed(str(exception.detail)))
        case SuspiciousOperation():
            return error_response(errors.BadRequest(str(exception)))
    error = passing_trouble(exception)
    return error_response(error) if error else None


def passing_trouble(exception: BaseException | None) -> errors.FleetloreError | None:
    """What to tell the caller, if this is a failure of the database that is worth a retry."""
    match exception:
        case OperationalError(__cause__=DeadlockDetected()):
            logger.error("Two changes were deadlocked.", exc_info=exception)
            return errors.Conflict("Another change was in the way. Try again.")
        case OperationalError() | InterfaceError() if budgets.is_spent():
            logger.error("The request ran out of time.", exc_info=exception)
            message = f"The request was stopped after {settings.REQUEST_SECONDS:g} seconds."
            advice = "It may have made its change by then. Try again, or ask for less."
            return errors.Unavailable(f"{message} {advice}", code="OUT_OF_TIME")
        case OperationalError(__cause__=DiskFull()):
            logger.error("The database's disk is full.")
            message = "The database's disk is full. Try again once its operator has made room."
            return errors.Unavailable(message, code="STORAGE_FULL")
        case OperationalError() | InterfaceError():
            logger.error("The database did not answer: %s", str(exception).partition("\n")[0])
            return errors.Unavailable("The database is unavailable. Try again.")
        case ProgrammingError(__cause__=UndefinedColumn() | UndefinedTable()):
            logger.error("A schema is behind. Run `fleetlore migrate`.", exc_info=exception)
            return errors.Unavailable("This tenant is being upgraded. Try again.")
    return None


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_response(errors.BadRequest("The request is malformed or its Host is not allowed."))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_response(errors.NotFound("No such route. Routes are listed at /api/v1/docs."))


def server_error(request: HttpRequest) -> HttpResponse:
    failure = errors.FleetloreError("The server failed. Its log has the cause.")
    return error_response(passing_trouble(sys.exception()) or failure)
