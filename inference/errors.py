import logging
import math
import time

logger = logging.getLogger(__name__)

_QUIET_SECONDS = 30
_last_warned: dict[str, float] = {}


class ModelUnavailable(Exception):
    """A model gave no usable answer. The message never quotes what the model was given."""

    def __init__(self, message: str, *, fix: str = "", retry_after: float = 0) -> None:
        super().__init__(message)
        self.fix = fix
        """What an operator can do about it."""
        self.retry_after = retry_after


class Rejected(ModelUnavailable):
    """The provider is up, and objects to this request."""

    def __init__(self, message: str, *, reason: str) -> None:
        super().__init__(message, fix="Check the model's name and the settings that go with it.")
        self.reason = reason
        """In the provider's words, which may quote the request. Keep it out of logs."""


class Throttled(ModelUnavailable):
    """The provider has asked for fewer requests, or is left alone. No text is to blame."""


class Overloaded(ModelUnavailable):
    """The provider says that the trouble is its own, and will pass."""


class OverBudget(ModelUnavailable):
    """The tokens that may still be spent are too few for an answer."""


class TimedOut(ModelUnavailable):
    """The provider may be away, or this request may always be too much for it."""


class BadAnswer(ModelUnavailable):
    """The provider answered, with something that cannot be used."""


class DownloadFailed(ModelUnavailable):
    """The hub could not be reached, or did not give the model's files."""


class NotSaved(ModelUnavailable):
    """The disk did not take the model's files."""


def warn_of(error: ModelUnavailable) -> None:
    """Logs a failure that a request has worked around, but not once for every request."""
    if time.monotonic() > _last_warned.get(error.fix, -math.inf) + _QUIET_SECONDS:
        _last_warned[error.fix] = time.monotonic()
        logger.warning("%s %s", error, error.fix)
