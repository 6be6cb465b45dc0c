"""A model behind HTTP, and what its failures mean."""

import time
from typing import Annotated, Any, Literal, TypeVar

import httpx2
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from core import outbound
from core.patterns import Matching
from inference.errors import BadAnswer, ModelUnavailable, Overloaded, Rejected, Throttled, TimedOut

OPENAI = "https://api.openai.com/v1"

REST_AFTER_TIMEOUT = 5.0
_MAX_REPLY_BYTES = 16 * 1024 * 1024
_FIXES = {
    401: "Check its API key.",
    403: "Check its API key, and that the key may use this model.",
    404: "Check the model's name and the base URL, which as a rule ends in /v1.",
    429: "Wait, or raise the account's rate limit or quota.",
}

Shape = TypeVar("Shape")
ApiKey = Annotated[
    str,
    Field(max_length=4000, repr=False),
    Matching(r"^[!-~]*$", "A key has only ASCII characters, and no spaces"),
]
ReasoningEffort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]

# Until when this process leaves an endpoint alone: for every use (None), or for one.
_resting: dict[tuple["Endpoint", str | None], float] = {}


class Endpoint(BaseModel):
    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    base_url: outbound.WebAddress
    model: str
    api_key: ApiKey = ""
    reasoning_effort: ReasoningEffort | None = None
    from_tenant: bool = False

    def __str__(self) -> str:
        """With no address, since a tenant may see errors of the operator's endpoints."""
        return self.model or "The model"

    @property
    def host(self) -> str:
        return httpx2.URL(self.base_url).netloc.decode()

    def post(
        self,
        path: str,
        body: dict[str, Any],
        shape: TypeAdapter[Shape],
        *,
        timeout: float,
        use: str,
        rest_after_timeout: bool = True,
    ) -> Shape:
        """After a timeout, calls for the same `use` fail at once for a while, and none queue."""
        self._require_rested(use)
        base = httpx2.URL(self.base_url)
        try:
            reply = outbound.request(
                "POST",
                str(base.copy_with(path=base.path.rstrip("/").removesuffix(path) + path)),
                timeout=timeout,
                max_bytes=_MAX_REPLY_BYTES,
                from_tenant=self.from_tenant,
                headers={"Authorization": f"Bearer {self.api_key}"} if self.api_key else {},
                json=body,
            )
        except outbound.TooSlow as error:
            if rest_after_timeout:
                _resting[self, use] = time.monotonic() + REST_AFTER_TIMEOUT
            fix = f"Check that it answers at {self.host}. If it is only slow, raise its timeout."
            raise TimedOut(f"{self} {error}.", fix=fix) from None
        except outbound.Unreachable as error:
            fix = f"Check that it is running at {self.host}, and the base URL."
            raise ModelUnavailable(f"{self} {error}.", fix=fix) from None
        if reply.status != 200:
            raise self._failure(reply)
        try:
            return shape.validate_json(reply.body)
        except ValidationError:
            fix = f"Check that the base URL serves {path}."
            raise BadAnswer(f"{self} sent a reply of the wrong shape.", fix=fix) from None

    def _require_rested(self, use: str) -> None:
        until = max(_resting.get((self, None), 0), _resting.get((self, use), 0))
        if (left := until - time.monotonic()) > 0:
            raise Throttled(f"{self} is left alone after a failure.", retry_after=left)

    def _failure(self, reply: outbound.Reply) -> ModelUnavailable:
        message = f"{self} answered {reply.status}."
        reason = reply.body[:1000].decode(errors="replace")
        # llama.cpp calls an input that is too long a server error.
        if reply.status in (400, 413, 422) or (reply.status == 500 and "too large" in reason):
            return Rejected(message, reason=reason)
        if wait := reply.seconds_to_wait:
            _resting[self, None] = time.monotonic() + wait
        fix = _FIXES.get(reply.status, "Check the base URL, and see the provider's own log.")
        kind = Overloaded if reply.status == 503 else ModelUnavailable
        kind = Throttled if wait or reply.status == 429 else kind
        return kind(message, fix=f"{fix} It is at {self.host}.", retry_after=wait)
