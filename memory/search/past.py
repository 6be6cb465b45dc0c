"""`known_at`: memories as they stood then. The indexes hold only today's text."""

from collections import Counter
from copy import copy

import numpy as np
from django.db.models import F, Q

from core.sql import sql
from memory.indexing import traits, vectors
from memory.indexing.columns import key
from memory.indexing.subjects import subject_of
from memory.indexing.terms import text_terms
from memory.models import Memory, Version
from memory.search.plan import Plan
from memory.search.pool import Pool
from memory.search.scope import Scope
from memory.search.stored_index import select
from memory.writing.chunking import split

MOST_REWRITTEN = 2000
MOST_EMBEDDED = 24


def with_earlier_texts(plan: Plan, scope: Scope, pool: Pool) -> Pool:
    """Where a memory was rewritten since, swaps its rows for one made from its earlier text."""
    if scope.versions is None:
        return pool
    rewritten = scope.versions.exclude(content_digest=F("memory__content_digest"))
    in_scope = rewritten.filter(memory__in=Memory.objects.filter(scope.q))
    found = Memory.objects.filter(id__in=list(map(pool.id_at, range(pool.size))))
    changed = rewritten.values("memory")
    stale = found.filter(Q(id__in=changed) | Q(parent__in=changed)).values_list("id", flat=True)
    stale_ids = set(stale)

    texts = {
        memory_id: max(map(_Text, split(content)), key=lambda text: text.match(plan))
        for memory_id, content in in_scope.order_by("replaced_at").values_list("memory", "content")[
            :MOST_REWRITTEN
        ]
    }
    # Words decide which are worth the model's time; failing those, that today's text was found.
    promising = sorted(texts, key=lambda id: (texts[id].match(plan), id in stale_ids, id))
    promising = promising[-MOST_EMBEDDED:]
    contents = [texts[id].content for id in promising]
    embedded = vectors.try_embed(contents, "write") if contents else None
    cosines = {}
    if embedded and plan.vector is not None:
        made = zip(promising, embedded, strict=True)
        cosines = {id: float(v @ plan.vector) for id, v in made if v is not None}

    earlier = select(plan, sql("id = ANY({ids}::uuid[])", ids=promising))
    for row in range(earlier.size):
        id = earlier.id_at(row)
        terms, subject = texts[id].terms, subject_of(texts[id].content)
        as_it_was = {
            "cosine": cosines.get(id, np.nan),
            "saying": key(id),
            "subject": -1 if subject is None else subject,
            "length": terms.total(),
            "fingerprint": traits.fingerprint(terms),
            "frequencies": [terms[term.text] for term in plan.terms],
        }
        for name, value in as_it_was.items():
            earlier.columns[name][row] = value
    return earlier.plus(pool.without(stale_ids))


class _Text:
    def __init__(self, content: str) -> None:
        self.content = content
        self.terms: Counter[str] = text_terms(content, variants=True)

    def match(self, plan: Plan) -> float:
        return sum(term.rarity for term in plan.terms if term.text in self.terms)


def turn_back(scope: Scope, memories: list[Memory]) -> list[Memory]:
    if scope.versions is None:
        return memories
    wholes = [memory.whole_id for memory in memories]
    versions = {version.memory_id: version for version in scope.versions.filter(memory__in=wholes)}
    return [
        _as_it_stood(memory, versions[whole]) if whole in versions else memory
        for memory, whole in zip(memories, wholes, strict=True)
    ]


def _as_it_stood(memory: Memory, version: Version) -> Memory:
    past = copy(memory)
    for name, value in version.state().items():
        # A chunk is a hit only if its parent's text has not changed, so neither has its own.
        if name != "content" or memory.parent_id is None:
            setattr(past, name, value)
    return past
