from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

from core.ids import new_id
from core.tenancy import leave_tenant

Handler = Callable[[HttpRequest], HttpResponse]


def request_id(request: HttpRequest) -> str:
    return str(request.META["fleetlore.request_id"])


def request_context(get_response: Handler) -> Handler:
    """Gives each request an id, and makes sure that it leaves no tenant behind on its thread."""

    def middleware(request: HttpRequest) -> HttpResponse:
        request.get_host()  # Django checks ALLOWED_HOSTS only when it is asked for the host.
        request.META["fleetlore.request_id"] = new_id().hex
        try:
            response = get_response(request)
        finally:
            leave_tenant()
        response["X-Request-ID"] = request_id(request)
        return response

    return middleware
