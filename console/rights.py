"""What a page needs. These decide what is offered; the services check again what is done."""

from enum import StrEnum

from core.actor import Actor
from core.errors import Forbidden
from tenants.people.roles import require_owner


class Right(StrEnum):
    SEE = "see"
    OVERSEE = "oversee"
    REVIEW = "review"
    MANAGE = "manage"
    OWN = "own"

    def require(self, actor: Actor) -> None:
        if self in (Right.OVERSEE, Right.MANAGE):
            actor.require_tenant_admin()
        if self is Right.REVIEW:
            actor.as_reviewer()
        if self in (Right.REVIEW, Right.MANAGE):
            actor.require_writable()
        if self is Right.OWN:
            require_owner(actor)

    def is_held_by(self, actor: Actor) -> bool:
        try:
            self.require(actor)
        except Forbidden:
            return False
        return True
