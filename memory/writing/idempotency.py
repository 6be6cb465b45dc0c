"""A write that is sent twice under one key happens once, and gets the same reply."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any, NamedTuple

from django.db import transaction
from django.utils import timezone
from pydantic_core import to_jsonable_python

from core import jobs
from core.actor import Actor
from core.digests import private_digest
from core.errors import BadRequest, Conflict, Invalid
from core.locks import Lock
from memory.models import StoredReply
from memory.writing.duplicates import Duplicate

KEPT_FOR = timedelta(hours=24)
MAX_KEY_LENGTH = 255
PURGE_JOB = "purge_stored_replies"


class Reply(NamedTuple):
    body: Any
    status: int


def once(*, actor: Actor, key: str | None, request: object, write: Callable[[], Reply]) -> Reply:
    """The reply commits with the write, so a crash leaves neither and the key is free again."""
    if key is None:
        return write()
    if not key.strip() or len(key) > MAX_KEY_LENGTH:
        raise BadRequest(f"Idempotency-Key must have 1 to {MAX_KEY_LENGTH} characters.")
    # Keys belong to one agent and user, or a guessed key would replay another's private memory.
    key_digest = private_digest(
        "idempotency key", actor.agent_id, key, *filter(None, [actor.user_key])
    )
    request_digest = private_digest("idempotent request", request)
    repeat_digest = private_digest("idempotent repeat", key_digest, request_digest)

    with transaction.atomic():
        _claim(key_digest)
        recent = StoredReply.objects.filter(created_at__gt=timezone.now() - KEPT_FOR)
        if stored := recent.filter(key_digest__in=[key_digest, repeat_digest]).first():
            if stored.request_digest != request_digest:
                raise Invalid.field(
                    "Idempotency-Key",
                    "This Idempotency-Key was already used for a different request",
                    place="header",
                )
            return Reply(stored.body, stored.status)
        try:
            reply = write()
        except Duplicate as repeat:
            # It has reinforced the original, which a retry must not do again. The key stays free.
            reply, key_digest = Reply(repeat.envelope(), repeat.status), repeat_digest
        _store(actor, key_digest, request_digest, reply)
        return reply


def purge() -> None:
    StoredReply.objects.filter(created_at__lte=timezone.now() - KEPT_FOR).delete()


def _claim(key_digest: str) -> None:
    if not Lock.named(key_digest).try_to_take():
        message = "A request with this Idempotency-Key is still running."
        raise Conflict(message, code="REQUEST_IN_PROGRESS")


def _store(actor: Actor, key_digest: str, request_digest: str, reply: Reply) -> None:
    body = to_jsonable_python(reply.body)
    stored = StoredReply(key_digest, request_digest, actor.agent_id, reply.status, body)
    stored.save()
    # One purge serves all the replies of an hour.
    hour_end = stored.created_at.replace(minute=0, second=0, microsecond=0) + timedelta(hours=1)
    jobs.enqueue(PURGE_JOB, run_after=hour_end + KEPT_FOR, once=hour_end.isoformat())
