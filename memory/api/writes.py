import re
import time
from collections import Counter
from collections.abc import Callable
from typing import Annotated, Any, Literal
from uuid import UUID

from django.urls import path
from drf_spectacular.utils import OpenApiParameter
from pydantic import Field, SkipValidation, StrictBool, ValidationError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from core.actor import Actor
from core.api.endpoint import endpoint
from core.errors import BadRequest, FleetloreError, Invalid, TooLarge
from core.schema import ForUser, Name, Output, TenantInput
from governance import access
from governance.identity import act_as, enrol
from governance.models import Visibility
from memory.models import Memory
from memory.replies import describe
from memory.writing import idempotency
from memory.writing.creating import preview_memory, write_memories, write_memory
from memory.writing.duplicates import Duplicate, RepeatedAttempt
from memory.writing.schemas import SERVER_ONLY_TYPES, Draft
from tenants.limits import Rate

MAX_ITEMS = 100
MAX_BULK_CONTENT = 1_000_000

IDEMPOTENCY_KEY = OpenApiParameter(
    "Idempotency-Key",
    location=OpenApiParameter.HEADER,
    description="For 24 hours, the same request with this key gets the first reply again.",
)
ATTEMPT_ID = OpenApiParameter(
    "X-Bulk-Attempt-Id",
    location=OpenApiParameter.HEADER,
    required=True,
    pattern=r"^[A-Za-z0-9._:-]{1,128}$",
    description="Send the same id again when you retry a batch.",
)


class Authored(TenantInput, ForUser):
    agent_id: Name | None = None
    """The author. An agent's key implies it."""
    fleet_id: Name | None = None
    """The author's home fleet if left out."""


class NewMemory(Draft, Authored):
    persist: StrictBool = True
    """With false, the reply shows what would be stored, and nothing is."""


class NewMemories(Authored):
    visibility: Visibility | None = None
    """For items that give none of their own."""
    items: Annotated[list[SkipValidation[Draft]], Field(min_length=1, max_length=MAX_ITEMS)]


class BulkResult(Output):
    index: int
    client_request_id: str
    status: Literal["created", "duplicate_attempt", "duplicate_content", "error"]
    id: UUID | None = None
    duplicate_of: UUID | None = None
    error: str | None = None
    error_code: str | None = None


class BulkReply(Output):
    created: int
    duplicates: int
    errors: int
    bulk_ms: int
    results: list[BulkResult]


def author_of(actor: Actor, body: Authored) -> Actor:
    actor = act_as(actor, body.agent_id)
    if actor.agent is None:
        raise Invalid.field("agent_id", "Required, unless the key is an agent's own")
    actor = enrol(actor, body.fleet_id)
    # The pipeline checks this too, but a replayed reply never reaches it.
    access.require_author(actor, body.fleet_id)
    return actor


def _once(request: Request, actor: Actor, write: Callable[[], idempotency.Reply]) -> Response:
    reply = idempotency.once(
        actor=actor,
        key=request.headers.get(IDEMPOTENCY_KEY.name),
        request=[request.path, request.data],
        write=write,
    )
    return Response(reply.body, status=reply.status)


def create_memory(request: Request, actor: Actor, body: NewMemory) -> Response:
    actor = author_of(actor, body)
    if not body.persist:
        memory = preview_memory(actor=actor, draft=body, fleet_id=body.fleet_id)
        return Response(describe(actor, [memory])[0], status=201)

    def write() -> idempotency.Reply:
        memory = write_memory(actor=actor, draft=body, fleet_id=body.fleet_id)
        return idempotency.Reply(describe(actor, [memory])[0], 201)

    return _once(request, actor, write)


class BulkView(APIView):
    rate = Rate.BULK

    @endpoint(
        "create_memories",
        replies={200: BulkReply, 207: BulkReply},
        headers=[ATTEMPT_ID, IDEMPOTENCY_KEY],
    )
    def post(self, actor: Actor, body: NewMemories) -> Response:
        """Write up to 100 memories. Each succeeds or fails by itself; 207 means some of both."""
        attempt_id = self.request.headers.get(ATTEMPT_ID.name, "")
        if not re.fullmatch(str(ATTEMPT_ID.pattern), attempt_id):
            raise BadRequest(
                "Send the header X-Bulk-Attempt-Id: a new id for each batch, and the same "
                "for its retries. It takes up to 128 letters, digits and . _ : -"
            )
        drafts, invalid = _drafts(body)
        actor = author_of(actor, body)

        def write() -> idempotency.Reply:
            reply = write_batch(actor, drafts, invalid, body.fleet_id, attempt_id)
            return idempotency.Reply(reply, 207 if 0 < reply.errors < len(reply.results) else 200)

        return _once(self.request, actor, write)


def write_batch(
    actor: Actor,
    drafts: dict[int, Draft],
    invalid: dict[int, FleetloreError],
    fleet_id: str | None,
    attempt_id: str,
) -> BulkReply:
    started = time.perf_counter()
    outcomes = invalid | write_memories(
        actor=actor, drafts=drafts, fleet_id=fleet_id, attempt_id=attempt_id, is_bulk=True
    )
    results = [_result(index, attempt_id, outcomes[index]) for index in sorted(outcomes)]
    statuses = Counter(result.status for result in results)
    return BulkReply(
        created=statuses["created"],
        duplicates=statuses["duplicate_attempt"] + statuses["duplicate_content"],
        errors=statuses["error"],
        bulk_ms=round((time.perf_counter() - started) * 1000),
        results=results,
    )


def _drafts(body: NewMemories) -> tuple[dict[int, Draft], dict[int, FleetloreError]]:
    drafts: dict[int, Draft] = {}
    invalid: dict[int, FleetloreError] = {}
    items: list[Any] = body.items
    for index, item in enumerate(items):
        try:
            draft = Draft.model_validate(item)
        except ValidationError as error:
            invalid[index] = Invalid.from_validation(error, "body", "items", index)
            if isinstance(item, dict) and item.get("memory_type") in SERVER_ONLY_TYPES:
                raise invalid[index] from None
        else:
            drafts[index] = draft.model_copy(
                update={"visibility": draft.visibility or body.visibility}
            )
    require_bearable(drafts)
    return drafts, invalid


def require_bearable(drafts: dict[int, Draft]) -> None:
    if sum(len(draft.content) for draft in drafts.values()) > MAX_BULK_CONTENT:
        raise TooLarge(f"items hold more than {MAX_BULK_CONTENT:,} characters of content in all.")


def _result(index: int, attempt_id: str, outcome: Memory | FleetloreError) -> BulkResult:
    fields: dict[str, Any]
    match outcome:
        case Memory():
            fields = {"status": "created", "id": outcome.id}
        case RepeatedAttempt(original=original):
            fields = {"status": "duplicate_attempt", "id": original.id}
        case Duplicate(original=original):
            fields = {"status": "duplicate_content", "id": original.id, "duplicate_of": original.id}
        case _:
            fields = {"status": "error", "error": outcome.message, "error_code": outcome.code}
    return BulkResult(index=index, client_request_id=f"{attempt_id}:{index}", **fields)


urlpatterns = [
    path("memories/bulk", BulkView.as_view()),
]
