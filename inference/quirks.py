"""How an endpoint departs from OpenAI's API, as this process has learned by asking it."""

import functools
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from inference.endpoints import Endpoint
from inference.errors import Rejected

logger = logging.getLogger(__name__)

Body = dict[str, Any]
Reply = TypeVar("Reply")


@dataclass(frozen=True)
class Concession:
    """An option that a request can do without, or send under another name."""

    option: str
    signs: tuple[str, ...]
    """A refusal is about this option if it has one of these, in any case."""
    renamed: str | None = None
    purpose: str | None = None
    """For an option whose value differs by purpose, and so may be refused for only one."""
    is_setting: bool = False
    """Someone chose its value, and should hear that it has no effect."""

    def answers(self, refusal: Rejected) -> bool:
        return any(sign in refusal.reason.lower() for sign in self.signs)

    def applied_to(self, body: Body) -> Body:
        rest = {name: value for name, value in body.items() if name != self.option}
        return rest | {self.renamed: body[self.option]} if self.renamed else rest


@dataclass
class Quirks:
    concessions: frozenset[Concession] = frozenset()
    thinking_room: int = 0
    """The tokens that the model may write beyond an answer's own."""


@functools.lru_cache(maxsize=4096)
def quirks_of(endpoint: Endpoint) -> Quirks:
    return Quirks()


def negotiate(
    endpoint: Endpoint, body: Body, possible: Sequence[Concession], send: Callable[[Body], Reply]
) -> Reply:
    """Sends the body, and again without each option that the endpoint refuses."""
    quirks, made = quirks_of(endpoint), set()
    for concession in quirks.concessions.intersection(possible):
        body = concession.applied_to(body) if concession.option in body else body
    while True:
        try:
            reply = send(body)
            break
        except Rejected as refusal:
            fitting = [each for each in possible if each.option in body and each.answers(refusal)]
            if not fitting:
                raise
            body = fitting[0].applied_to(body)
            made.add(fitting[0])
    # Only what helped is kept: a refusal may quote a text that happens to name an option.
    quirks.concessions |= made
    for concession in made:
        if concession.is_setting:
            logger.warning("%s refuses its %s, and is asked without.", endpoint, concession.option)
    return reply
