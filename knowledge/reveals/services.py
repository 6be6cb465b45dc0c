"""Gives the values that are in the vault to those who may have them, and records each time."""

from collections import Counter
from itertools import count
from uuid import UUID

from django.db import transaction
from pydantic import StrictBool

from audit import services as audit
from core.actor import Actor, Credential
from core.errors import Forbidden, NotFound, Unavailable
from core.schema import Input, Label, Output
from fleetlore_common.redaction.spans import PLACEHOLDER
from governance import access
from governance.policy import KindNames, require_vaultable
from governance.screening import Screen
from knowledge.causes.sources import readable_sources
from memory import usage
from memory.masked.values import Holder, Masked, masked_in
from memory.selectors import access_memory


class RevealRequest(Input):
    kinds: KindNames | None = None
    """All that you may reveal, if left out."""
    reason: Label | None = None
    """For the audit log, such as a ticket's number."""
    turn: StrictBool = False
    """For a bead: the values of the whole turn that it was drawn from."""


class RevealedValue(Output):
    kind: str
    value: str
    field: str
    """Such as `content` or `metadata.contact.email`."""
    place: int
    """Which of that field's placeholders it is, from 0."""


class Revealed(Output):
    memory_id: UUID
    values: list[RevealedValue]
    texts: dict[str, str]
    """Each field that has one of them, with those put back."""


def may_reveal(actor: Actor, kind: str) -> bool:
    """A person needs the right whatever their role. A tenant's key could give itself any."""
    if actor.agent is not None:
        return kind in actor.agent.reveals
    if actor.person is not None:
        return kind in actor.reveals
    return actor.credential is Credential.TENANT and actor.administers and not actor.read_only


@transaction.atomic
def reveal(*, actor: Actor, memory_id: UUID, request: RevealRequest) -> Revealed:
    memory = access_memory(actor, memory_id)
    memory = memory.parent or memory
    masked = masked_in(_turn_of(actor, memory.id) if request.turn else memory)
    vaulted = {value.kind for each in masked for value in each.values if value and value.sealed}
    asked = vaulted if request.kinds is None else set(request.kinds)
    require_vaultable(asked - vaulted, field="kinds")
    granted = {kind for kind in asked if may_reveal(actor, kind)}
    if granted != asked and (request.kinds is not None or not granted):
        lacking = sorted(asked - granted)
        message = f"You have no right to reveal: {', '.join(lacking)}. The tenant can give it."
        raise Forbidden(message, code="REVEAL_FORBIDDEN", kinds=lacking)

    revealed = Revealed(memory_id=memory.id, values=[], texts={})
    for each in masked:
        if values := _open(each, granted):
            revealed.values += values
            revealed.texts[values[0].field] = _put_back(each.text, values)
    detail = {
        "kinds": dict(Counter(value.kind for value in revealed.values)),
        "reason": request.reason and Screen("log").text(request.reason),
        "version": memory.version,
        "turn": request.turn,
    }
    usage.note_given(actor, "get", [memory])
    audit.record(actor, "reveal", "memory", memory.id, **detail)
    return revealed


def _turn_of(actor: Actor, memory_id: UUID) -> Holder:
    if turn := readable_sources(actor, access.Action.READ).filter(beads=memory_id).first():
        return turn
    raise NotFound("This memory has no turn that you may read.")


def _open(masked: Masked, kinds: set[str]) -> list[RevealedValue]:
    field = ".".join("(key)" if step is None else str(step) for step in masked.path)
    opened = []
    for place, value in enumerate(masked.values):
        if value and value.sealed and value.kind in kinds:
            if (plain := value.revealed()) is None:
                message = "Its key is not in the vault's folder. The operator can put that back."
                raise Unavailable(message, code="VAULT_KEY_MISSING")
            opened.append(RevealedValue(kind=value.kind, value=plain, field=field, place=place))
    return opened


def _put_back(text: str, values: list[RevealedValue]) -> str:
    by_place, places = {value.place: value.value for value in values}, count()
    return PLACEHOLDER.sub(lambda found: by_place.get(next(places), found[0]), text)
