from typing import Any

from django.http import HttpResponse

from core.api import errors
from core.errors import FleetloreError
from governance.refusals import record_refusal


def handle_exception(exception: Exception, context: dict[str, Any]) -> HttpResponse | None:
    request = context["request"]._request
    caller = request.META.get("fleetlore.caller")
    if isinstance(exception, FleetloreError) and caller is not None:
        tenant, actor = caller
        # The route's pattern, not its path: a path is the caller's own text.
        attempt = f"{request.method} /{request.resolver_match.route}"
        memory_id = context["kwargs"].get("memory_id")
        record_refusal(tenant, actor, exception, attempt, memory_id)
    return errors.handle_exception(exception, context)
