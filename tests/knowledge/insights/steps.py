from datetime import timedelta

from django.db.models import F

from memory.models import Memory, Ruling
from tests.api import ok
from tests.conftest import inside
from tests.knowledge.causes.steps import link


def contradict(api, one, other, **fields):
    return ok(link(api, one["id"], "contradicts", other["id"], **fields), 201)


def age(*memories, days):
    earlier = {name: F(name) - timedelta(days=days) for name in ("created_at", "updated_at")}
    with inside():
        Memory.objects.filter(id__in=[memory["id"] for memory in memories]).update(**earlier)


def rule_on(memory, other, outcome, reason="They give two values for one thing."):
    with inside():
        Ruling.objects.create(
            memory_id=memory["id"],
            other_id=other["id"],
            outcome=outcome,
            judge="rules",
            confidence=0.8,
            reason=reason,
        )
