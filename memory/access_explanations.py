"""Why an agent may, or may not, do something. The answers come from the rules that enforce it."""

from dataclasses import dataclass, replace
from uuid import UUID

from core.actor import Actor, Trust
from core.errors import NotFound
from governance import access
from governance.agents import access_agent
from governance.identity import act_as
from governance.models import Visibility
from memory import usage
from memory.models import Memory, Status
from memory.search.pipeline import Results, search
from memory.search.profile import MAX_TOP_K
from memory.search.request import SearchRequest
from memory.search.scope import scope_of, whole_tenant
from memory.selectors import conditions, whole_ids

_GRANTED = {
    "own_private": "It is this agent's own private memory.",
    "organisation_wide": "It is shared with the whole tenant.",
    "home_fleet": "It is shared with this agent's home fleet.",
    "no_fleet": "It is shared, and belongs to no fleet.",
    "cross_fleet": "From trust 2, an agent reads every fleet's shared memories.",
    "admin_agent": "At trust 3, an agent changes every fleet's shared memories.",
    "author": "This agent wrote it.",
}
_WITHHELD = {
    "deleted": "It is deleted, or has expired. At trust 3 an agent can list it and restore it.",
    "withdrawn": "A rollback has withdrawn it.",
    "held": "It waits for review.",
    "derived_from_hidden": "It was derived from a fleet that this agent no longer reads.",
}


@dataclass(frozen=True)
class Permission:
    allowed: bool
    rule: str
    reason: str


@dataclass(frozen=True)
class Rehearsal:
    results: Results
    withheld: list[tuple[Memory, Permission]]
    """Those among the tenant's best matches that a rule kept from the agent."""


def _subject(actor: Actor, agent_id: str) -> Actor:
    """The agent, in a request for the same end user as this one."""
    actor.require_tenant_admin(even_for_a_user=True)
    # The question is about the agent, so the limits of the key that asks it do not count.
    return act_as(replace(actor, read_only=False), access_agent(actor, agent_id).agent_id)


def search_as_agent(*, actor: Actor, agent_id: str, request: SearchRequest) -> Rehearsal:
    """It counts as no use, and is logged as the administrator's reading, not the agent's."""
    subject = _subject(actor, agent_id).serving(*request.user_ids())
    results = search(actor=subject, request=request.model_copy(update={"diagnostic": True}))
    timeless = SearchRequest(query=request.query, top_k=results.plan.profile.top_k)
    best = search(actor=actor, request=timeless, scope=whole_tenant(actor))
    withheld = [
        (memory, answer)
        for memory in (best.memories[hit.id] for hit in best.hits)
        if memory.id not in results.memories
        and (answer := _why_withheld(subject, memory, request)) is not None
    ]
    shown = [*(results.memories[hit.id] for hit in results.hits), *(pair[0] for pair in withheld)]
    usage.note_given(actor, "search", shown, query=results.plan.query)
    return Rehearsal(results, withheld)


def explain_finding(
    *, actor: Actor, agent_id: str, request: SearchRequest, memory_id: UUID
) -> tuple[Memory, Permission]:
    """Whether this search gives the agent this memory, and if not, what keeps it out."""
    subject = _subject(actor, agent_id).serving(*request.user_ids())
    memory = _within_reach(actor, whole_ids([memory_id]).get(memory_id, memory_id))
    usage.note_given(actor, "get", [memory])
    if withheld := _why_withheld(subject, memory, request):
        return memory, withheld
    asked = {"diagnostic": True}
    given = search(actor=subject, request=request.model_copy(update=asked))
    if place := _place_of(memory, given):
        return memory, Permission(True, "found", f"It is hit no. {place}.")
    asked_widely = asked | {"top_k": MAX_TOP_K, "min_relevance": 0}
    widely = search(actor=subject, request=request.model_copy(update=asked_widely))
    place, profile = _place_of(memory, widely), given.plan.profile
    relevance = widely.hits[place - 1].relevance or 0 if place else 0
    if not place:
        rule, why = "no_match", "it does not match the query, or a copy stands in for it"
    elif relevance < profile.min_relevance:
        rule, why = "irrelevant", f"its relevance of {relevance:.2f} is below the agent's floor"
    else:
        rule, why = "outranked", f"it ranks no. {place}, and the agent gets {profile.top_k} hits"
    return memory, Permission(False, rule, f"The agent may read it, but {why}.")


def _place_of(memory: Memory, results: Results) -> int:
    """From 1, or 0 if it is no hit."""
    wholes = [results.memories[hit.id].whole_id for hit in results.hits]
    return wholes.index(memory.id) + 1 if memory.id in wholes else 0


def _within_reach(actor: Actor, memory_id: UUID) -> Memory:
    reach = access.users(actor, access.Action.READ).condition()
    if (memory := Memory.objects.filter(reach, id=memory_id).first()) is None:
        raise NotFound("No such memory.")
    return memory


def _why_withheld(subject: Actor, memory: Memory, request: SearchRequest) -> Permission | None:
    """None for one that merely ranked lower."""
    if not (read := _may_read(subject, memory)).allowed:
        return read
    if Memory.objects.filter(scope_of(subject, request).current.q, id=memory.id).exists():
        return None
    if request.known_at is not None and memory.created_at > request.known_at:
        return Permission(False, "not_yet_known", "It was written after that time.")
    if request.valid_at is not None and memory.status != Status.ARCHIVED:
        return Permission(False, "not_true_then", "It did not hold at that time.")
    return Permission(False, memory.status, "Search leaves out what is outdated or archived.")


def _may_read(subject: Actor, memory: Memory) -> Permission:
    read = _by_grants(subject, access.Action.READ, memory)
    for name, condition in conditions(subject).items():
        if read.allowed and not Memory.objects.filter(condition, id=memory.id).exists():
            read = Permission(False, name, _WITHHELD[name])
    return read


def explain_access(
    *, actor: Actor, agent_id: str, memory_id: UUID
) -> dict[access.Action, Permission]:
    subject, memory = _subject(actor, agent_id), _within_reach(actor, memory_id)
    read = _may_read(subject, memory)
    # What an agent cannot read, it cannot name in order to change it.
    return {
        action: _by_grants(subject, action, memory) if read.allowed else read
        for action in (access.Action.READ, access.Action.EDIT, access.Action.DELETE)
    }


def _by_grants(subject: Actor, action: access.Action, memory: Memory) -> Permission:
    if grant := access.granting(subject, action, memory):
        return Permission(True, grant.rule, _GRANTED[grant.rule])
    # No grant covers it. That is the decision; the rest only says which one comes closest.
    if subject.agent is not None and subject.agent.trust is Trust.RESTRICTED:
        return Permission(False, "restricted", "At trust 0, an agent may do nothing.")
    if not access.users(subject, action).covers(memory):
        if memory.user_key is None:
            return Permission(False, "shared", "A request for one end user changes only theirs.")
        return Permission(False, "end_users", "It is an end user's. The request must name them.")
    if action is not access.Action.READ:
        return Permission(False, "trust_too_low", access.refusal(subject, action).message)
    if memory.visibility == Visibility.AGENT:
        return Permission(False, "private", "It is another agent's private memory.")
    return Permission(False, "other_fleet", "Reading another fleet's memories takes trust 2.")
