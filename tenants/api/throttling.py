import math
from typing import Any

from rest_framework.request import Request

from core.actor import Actor, Credential
from core.errors import RateLimited
from tenants.limits import Rate, count_request


class PlanThrottle:
    """A view may name its `rate`. Otherwise its method says whether it reads or writes."""

    def allow_request(self, request: Request, view: Any) -> bool:
        actor = request.auth
        if not isinstance(actor, Actor) or actor.credential is Credential.OPERATOR:
            return True
        usual = Rate.READ if request.method in ("GET", "HEAD", "OPTIONS") else Rate.WRITE
        rate = getattr(view, "rate", usual)
        if (allowance := count_request(actor, rate)) is None:
            return True
        view.headers |= {
            "X-RateLimit-Limit": allowance.limit,
            "X-RateLimit-Remaining": allowance.remaining,
            "X-RateLimit-Reset": math.ceil(allowance.resets_at.timestamp()),
        }
        if allowance.excess:
            error = RateLimited(
                f"The plan's {rate} is {allowance.limit:,}.", retry_after=allowance.seconds_left
            )
            # Once a window, or a flood of requests would become a flood of entries.
            error.audited = allowance.excess == 1
            raise error
        return True
