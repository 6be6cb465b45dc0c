"""Replays today's rules over the evidence of every claim."""

from uuid import UUID

from core.actor import Actor
from knowledge.cleanups.chores import Chore, RunChange, in_hand
from knowledge.facts.claims import verdicts
from memory.models import Memory, UpkeepRun
from memory.writing.revising import revision

_AT_ONCE = 50


def _plan(actor: Actor, run: UpkeepRun) -> list[list[UUID]]:
    claims = Memory.objects.filter(in_hand(actor, run), claim__isnull=False).order_by("id")
    ids = list(claims.values_list("id", flat=True))
    return [ids[at : at + _AT_ONCE] for at in range(0, len(ids), _AT_ONCE)]


def _work(actor: Actor, run: UpkeepRun, ids: list[UUID]) -> list[RunChange]:
    changed = []
    with revision(actor) as pending:
        for claim in verdicts.locked_claims(ids):
            if found := verdicts.verdict(claim):
                changes, reason = found
                changed.append(
                    RunChange(
                        action="adjudicate",
                        memory_id=claim.memory_id,
                        old_status=claim.memory.status,
                        new_status=changes["status"],
                        reason=reason,
                    )
                )
                if not run.dry_run:
                    pending.change(claim.memory, "adjudicate", changes)
    return changed


READJUDICATE = Chore(_plan, _work, is_divisible=True)
