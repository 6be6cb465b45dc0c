"""Search finds where to start, the walker follows causes or effects, and this joins the two."""

import math
import re
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Q

from core.actor import Actor
from core.errors import NotFound
from governance.access import Action
from knowledge.causes import walker
from knowledge.causes.beads import BeadReply, describe_bead, with_marks
from knowledge.causes.questions import (
    Answer,
    Chain,
    Citation,
    Facets,
    Grounding,
    Intent,
    LinkReply,
    Notice,
)
from knowledge.causes.sources import NOT_HYDRATED, Hydration, hydrate, with_beads
from knowledge.causes.walker import Direction, Path
from memory import usage
from memory.models import Memory, Status
from memory.search.pipeline import Results, found_nothing, search
from memory.search.request import SearchRequest
from memory.search.scope import scope_of
from memory.selectors import readable_memories, whole_ids

_MOST_CHAINS = 12
_MOST_STARTS = 5
# Scores are surer of themselves than they should be about which memory a question means.
_TEMPERATURE = 1.5
_LEAST_LIKELIHOOD = 0.2

_ASKS_EFFECTS = re.compile(
    r"(?i)\b(?:what (?:came|comes|became) of|what happened (?:after|next|as a result|because)"
    r"|what (?:did|does|has) .{1,200} (?:lea?d to|caused?|affect|result in|trigger|break)"
    r"|(?:consequences?|effects?|impact|fallout|results?|outcome) (?:of|from)|what followed)\b"
)
_ASKS_WHY = re.compile(
    r"(?i)\b(?:why|how come|caus\w+|reasons?|because|rationale|behind|led (?:\w+ )?to|prompted"
    r"|triggered|drove|motivated|what (?:made|forced|went wrong|started|explains)|explain"
    r"|how did .{1,200} (?:end up|come about|happen)|block(?:s|ed|ing)|stems? from|to blame)\b"
)
_OTHER_INTENTS: dict[Intent, re.Pattern[str]] = {
    "what_changed": re.compile(r"(?i)\b(?:what(?:'s| has| was)? (?:changed|replaced)|used to)\b"),
    "when": re.compile(r"(?i)^\W*(?:when|what (?:time|day|date))\b"),
}


def intent_of(query: str) -> Intent:
    if directions_of(query):
        return "causal"
    return next((name for name, cue in _OTHER_INTENTS.items() if cue.search(query)), "remember")


def directions_of(query: str) -> list[Direction]:
    if _ASKS_EFFECTS.search(query) and not re.match(r"(?i)\W*(?:why|how come)\b", query):
        return ["effects"]
    return ["causes"] if _ASKS_WHY.search(query) else []


@dataclass(frozen=True)
class Inquiry:
    intent: Intent
    k: int
    query: str | None = None
    anchor_ids: list[UUID] = field(default_factory=list)
    directions: list[Direction] = field(default_factory=list)
    depth: int = walker.MAX_DEPTH
    facets: Facets = field(default_factory=Facets)
    as_of: datetime | None = None
    hydration: Hydration | None = None
    needs_grounding: bool = False
    explain: bool = False
    fleet_id: str | None = None


class _Anchoring(SearchRequest):
    facets: Facets

    def among(self) -> Q:
        return self.facets.condition()


def ask(*, actor: Actor, inquiry: Inquiry) -> Answer:
    found = None if inquiry.anchor_ids else _search(actor, inquiry)
    hits = _best_hits(found) if found else {}
    anchors = _anchors(actor, inquiry, hits)
    is_close = bool(anchors) and not (found and found_nothing(found))

    within, paths = walker.reachable(actor, inquiry.as_of), list[Path]()
    if is_close:
        starts = _likelihoods(anchors, hits)
        for direction in inquiry.directions:
            # A question's results are a ranking, so a weak guess may help to order them.
            paths += walker.walk(
                starts, direction, within=within, depth=inquiry.depth, with_leads=bool(hits)
            )
    chains = walker.chains_among(paths)[:_MOST_CHAINS]
    reached = walker.most_promising(paths, inquiry.k)

    # Read under the rule again, since a memory may have been hidden during the walk.
    wanted = {*reached, *(id for chain in chains for id in chain.ids)} - anchors.keys()
    memories = anchors | with_beads(Memory.objects.filter(within)).in_bulk(wanted)
    chains = [chain for chain in chains if memories.keys() >= set(chain.ids)]
    shown = {id: _shown(memory, hits.get(id)) for id, memory in memories.items()}
    with_marks(actor, list(shown.values()))
    in_order = dict.fromkeys([*list(anchors)[:1], *reached, *anchors])
    ids = [id for id in in_order if id in shown][: inquiry.k]
    results = [shown[id] for id in ids]

    logged = {"query": found.plan.query, "took_ms": found.took_ms} if found else dict[str, Any]()
    is_use = actor.agent is not None and not inquiry.explain
    usage.note_given(
        actor, "trace", list(memories.values()), found_nothing=not is_close, is_use=is_use, **logged
    )
    grounding, is_degraded = _grounding(inquiry, chains), bool(found and found.plan.is_degraded)
    is_short = inquiry.needs_grounding and grounding.level != "full"
    return Answer(
        intent=inquiry.intent,
        degraded=is_degraded,
        anchors=[shown[id] for id in anchors],
        results=results,
        chains=[_chain(chain, shown) for chain in chains],
        citations=[Citation.model_validate(bead) for bead in results],
        grounding=grounding,
        confidence=_confidence(inquiry, grounding, is_close),
        next_action="answer" if is_close and not is_short else "ask_clarifying",
        warnings=_warnings(inquiry, grounding, chains, is_degraded),
        hydration=hydrate(actor=actor, ids=ids, options=inquiry.hydration, action=Action.BROWSE)
        if inquiry.hydration
        else NOT_HYDRATED,
        explain={str(id): hit.score_parts for id, hit in hits.items()} if inquiry.explain else None,
    )


def _search(actor: Actor, inquiry: Inquiry) -> Results:
    fields: dict[str, Any] = {"query": inquiry.query, "top_k": inquiry.k, "facets": inquiry.facets}
    fields |= {"valid_at": inquiry.as_of} if inquiry.as_of else {}
    fields |= {"fleet_ids": [inquiry.fleet_id]} if inquiry.fleet_id else {}
    request = _Anchoring.model_validate(fields | {"diagnostic": inquiry.explain})
    scope = scope_of(actor, request)
    if inquiry.facets.include_superseded or inquiry.intent == "what_changed":
        scope = replace(scope, yields=False)
    return search(actor=actor, request=request, scope=scope)


def _best_hits(found: Results) -> dict[UUID, Any]:
    """By whole memory."""
    best: dict[UUID, Any] = {}
    for hit in found.hits:
        if hit.status != Status.CANCELLED:
            best.setdefault(found.memories[hit.id].whole_id, hit)
    return best


def _anchors(actor: Actor, inquiry: Inquiry, hits: dict[UUID, Any]) -> dict[UUID, Memory]:
    ids = list(hits)
    if inquiry.anchor_ids:
        wholes = whole_ids(inquiry.anchor_ids)
        ids = [wholes.get(id, id) for id in inquiry.anchor_ids]
    found = with_beads(readable_memories(actor)).in_bulk(ids)
    if inquiry.anchor_ids and found.keys() != set(ids):
        raise NotFound("anchor_ids: No such memory.")
    return {id: found[id] for id in ids if id in found}


def _likelihoods(anchors: dict[UUID, Memory], hits: dict[UUID, Any]) -> dict[Memory, float]:
    """Beside that of the best."""
    if not hits:
        return dict.fromkeys(anchors.values(), 1.0)
    best = max(hit.score for hit in hits.values())
    odds = {m: math.exp((hits[id].score - best) / _TEMPERATURE) for id, m in anchors.items()}
    return {m: each for m, each in list(odds.items())[:_MOST_STARTS] if each >= _LEAST_LIKELIHOOD}


def _shown(memory: Memory, hit: Any) -> BeadReply:
    if hit is None:
        return describe_bead(memory)
    passage = hit.content if not hasattr(memory, "bead") else None
    return describe_bead(memory, passage=passage).model_copy(update={"score": hit.score})


def _chain(path: Path, shown: dict[UUID, BeadReply]) -> Chain:
    return Chain(
        direction=path.direction,
        path=list(path.ids),
        beads=[shown[id] for id in path.ids],
        edges=[LinkReply.model_validate(step.link) for step in path.steps],
        score=round(path.score, 4),
    )


def _grounding(inquiry: Inquiry, chains: list[Path]) -> Grounding:
    if not chains:
        reason = "No chain is known." if inquiry.directions else "No chain was asked for."
        return Grounding(level="none", guessed=False, links=0, guessed_links=0, reason=reason)
    best = chains[0]
    links, whose = len(best.steps), "The best" if best.likelihood == 1 else "A lesser"
    if best.guesses:
        basis = f"{best.guesses} of {links} links" if links > 1 else "its only link"
        basis = f"Nobody stated {basis}."
    else:
        basis = "Every link is stated."
    return Grounding(
        level="full" if best.is_grounded else "partial",
        guessed=bool(best.guesses),
        links=links,
        guessed_links=best.guesses,
        reason=f"{whose} match has a causal chain. {basis}",
    )


def _confidence(inquiry: Inquiry, grounding: Grounding, is_close: bool) -> Any:
    if not is_close or (inquiry.directions and grounding.level == "none"):
        return "low"
    return "high" if grounding.level == "full" else "medium"


def _warnings(
    inquiry: Inquiry, grounding: Grounding, chains: list[Path], is_degraded: bool
) -> list[Notice]:
    is_cut = any(len(chain.steps) == inquiry.depth for chain in chains)
    notices = {
        "SEMANTIC_DEGRADED": is_degraded and "The embedder is down: keywords only.",
        "NO_CHAIN": bool(inquiry.directions) and not chains and grounding.reason,
        "DEPTH_REACHED": is_cut and "A chain may go further. Trace again from its end.",
    }
    return [Notice(code=code, message=message) for code, message in notices.items() if message]
