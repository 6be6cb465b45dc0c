import functools
import logging
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from http import HTTPMethod

from django.conf import settings
from django.core.signals import got_request_exception
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse
from opentelemetry import propagate
from opentelemetry.trace import INVALID_SPAN, Span, SpanKind, StatusCode
from prometheus_client import Counter, Histogram

from core import logs, tracing
from core.ids import new_id
from core.tenancy import leave_tenant

Handler = Callable[[HttpRequest], HttpResponse]

logger = logging.getLogger("fleetlore.requests")

_METHODS = frozenset(HTTPMethod.__members__)
_REQUESTS = Counter("fleetlore_requests", "Requests answered.", ["method", "route", "status"])
_DURATIONS = Histogram("fleetlore_request_seconds", "Time to the reply.", ["method", "route"])


def request_id(request: HttpRequest) -> str:
    return str(request.META["fleetlore.request_id"])


def request_context(get_response: Handler) -> Handler:
    """Gives each request an id, reports it, and sees that it leaves no tenant on its thread."""

    def middleware(request: HttpRequest) -> HttpResponse:
        request.get_host()  # Django checks ALLOWED_HOSTS only when it is asked for the host.
        request.META["fleetlore.request_id"] = id = new_id().hex
        started = time.perf_counter()
        with logs.labelled(request_id=id), _span_of(request) as span:
            try:
                response = get_response(request)
            finally:
                leave_tenant()
            _report(request, response.status_code, time.perf_counter() - started, span)
        response["X-Request-ID"] = id
        return response

    return middleware


def _span_of(request: HttpRequest) -> AbstractContextManager[Span]:
    if not settings.EXPORTS_TRACES:
        return nullcontext(INVALID_SPAN)
    parent = propagate.extract({"traceparent": request.META.get("HTTP_TRACEPARENT", "")})
    return tracing.span("request", SpanKind.SERVER, parent)


@receiver(got_request_exception)
def _log_failure(**_: object) -> None:
    logger.error("The request failed.", exc_info=sys.exception())


def _report(request: HttpRequest, status: int, seconds: float, span: Span) -> None:
    # The route's pattern and a known method: the rest of a request is the caller's own text.
    route = f"/{request.resolver_match.route}" if request.resolver_match else "unknown"
    method = str(request.method) if request.method in _METHODS else "OTHER"
    tenant = caller[0].slug if (caller := request.META.get("fleetlore.caller")) else None
    requests, durations = _metrics_of(method, route, status)
    requests.inc()
    durations.observe(seconds)
    if logger.isEnabledFor(logging.INFO):
        with logs.labelled(route=route, status=status, ms=round(1000 * seconds, 1), tenant=tenant):
            logger.info("%s %s %d", method, route, status)
    if not span.is_recording():
        return
    span.update_name(f"{method} {route}")
    span.set_attributes(
        {
            "http.request.method": method,
            "http.route": route,
            "http.response.status_code": status,
            "fleetlore.request_id": request_id(request),
            "fleetlore.tenant": tenant or "",
        }
    )
    if status >= 500:
        span.set_status(StatusCode.ERROR)


@functools.cache
def _metrics_of(method: str, route: str, status: int) -> tuple[Counter, Histogram]:
    return _REQUESTS.labels(method, route, status), _DURATIONS.labels(method, route)
