from audit import services as audit
from memory.models import Memory
from memory.writing.revising import Revision
from skills.models import OutcomeType, Skill

STEPS = {OutcomeType.SUCCESS: 0.10, OutcomeType.FAILURE: -0.15, OutcomeType.PARTIAL: 0.03}
_LIGHTEST, _HEAVIEST = 0.05, 1.0


def shift(pending: Revision, target: Memory | Skill, by: float) -> float:
    """Moves a locked memory's or skill's weight, within bounds. Returns how far it went."""
    old = target.weight
    # An author may have set less than the floor, and a failure must not raise that.
    new = round(min(max(old + by, min(old, _LIGHTEST)), _HEAVIEST), 6)
    if new == old:
        return 0.0
    if isinstance(target, Memory):
        pending.amend(target, "reweigh", {"weight": new}, weight=[old, new])
    else:
        target.weight = new
        target.save(update_fields=["weight"])
        pending.note(audit.Event("reweigh", "skill", target.id, {"weight": [old, new]}))
    return round(new - old, 6)
