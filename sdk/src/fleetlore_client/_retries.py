"""When a failed request may be sent again."""

import random
from typing import Any

from fleetlore_client import errors
from fleetlore_client._requests import Request

NOT_SENT = "NOT_SENT"
FIRST_PAUSE = 0.5
LONGEST_BACKOFF = 8.0
# A rate limit lifts within a minute. A longer wait is a monthly quota's.
LONGEST_PAUSE = 60.0


def pause_before_retry(
    request: Request[Any], error: errors.FleetloreError, retries_made: int
) -> float | None:
    """Seconds to wait, or None if the request must not be sent again."""
    had_no_effect = error.code == NOT_SENT or isinstance(error, errors.RateLimitError)
    may_pass = (
        isinstance(error, errors.NetworkError | errors.UnavailableError)
        or error.code == "REQUEST_IN_PROGRESS"
    )
    if not (had_no_effect or (may_pass and request.is_repeatable)):
        return None
    asked = float(error.details.get("retry_after", 0))
    if asked > LONGEST_PAUSE:
        return None
    backoff = min(FIRST_PAUSE * 2.0 ** min(retries_made, 10), LONGEST_BACKOFF)
    return max(asked, backoff * random.uniform(0.75, 1))
