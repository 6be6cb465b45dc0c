"""Gaps: questions that found nothing, grouped by their words and by who asked.

A question is answered once a search for it, with its asker's rights, has a good hit. So it makes no
difference who wrote the answer, and to undo that opens the gap again. Which memory it was is kept
for a while, to spare the search for as long as that one stays as it is.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from math import sqrt
from typing import NamedTuple
from uuid import UUID

from django.core.cache import cache
from django.db.models import Count, Max, QuerySet

from core.actor import Actor, Trust
from core.errors import NotFound
from core.tenancy import current_tenant
from core.users import User
from governance import access
from governance.identity import identity_of
from governance.models import Agent
from memory.in_service import IN_SERVICE
from memory.indexing.terms import query_terms, text_terms, words
from memory.models import Memory, Recall
from memory.search.pipeline import search
from memory.search.request import SearchRequest
from memory.selectors import recall_log

_MOST_READ = 1000
_MOST_ASKED_AGAIN = 200
_ANSWER_KEPT = timedelta(days=7)
# Two words of three in common are too few: "refunds policy Japan", "refunds policy Peru".
_ALIKE = 0.7


class Question(NamedTuple):
    """One wording, from one asker."""

    id: int
    """Its latest entry in the recall log."""
    text: str
    asker: Actor
    times: int
    last_at: datetime


@dataclass(frozen=True)
class Gap:
    questions: list[Question]
    """The commonest first. All come from one fleet, and are for one end user or for none."""

    @property
    def id(self) -> int:
        return self.questions[0].id

    @property
    def question(self) -> str:
        return self.questions[0].text

    @property
    def other_wordings(self) -> list[str]:
        return list(dict.fromkeys(each.text for each in self.questions))[1:]

    @property
    def times(self) -> int:
        return sum(each.times for each in self.questions)

    @property
    def last_at(self) -> datetime:
        return max(each.last_at for each in self.questions)

    @property
    def agent_ids(self) -> list[str]:
        return sorted({each.asker.agent_id or "" for each in self.questions} - {""})

    @property
    def fleet_id(self) -> str | None:
        return _home_of(self.questions[0].asker)

    @property
    def user_key(self) -> UUID | None:
        return self.questions[0].asker.user_key


class _AskedAgain(SearchRequest):
    def is_metered(self) -> bool:
        return False


def gaps_of(
    actor: Actor,
    *,
    fleet_id: str | None = None,
    agent_id: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    limit: int = 20,
) -> list[Gap]:
    """Those still open, the most asked first. For administrators. Each of them costs a search."""
    log = _unanswered(actor, agent_id=agent_id, since=since)
    if until is not None:
        log = log.filter(created_at__lte=until)
    if fleet_id is not None:
        log = log.filter(agent_id__in=Agent.objects.filter(fleet_id=fleet_id).values("agent_id"))
    questions = _questions(actor, log)
    waiting, known, gaps, searches = _grouped(questions), _known_answers(questions), list[Gap](), 0
    while waiting and len(gaps) < limit:
        gap = waiting.pop(0)
        answer = known.get(gap.id)
        if answer is None and searches < _MOST_ASKED_AGAIN:
            searches += 1
            if answer := answer_to(gap.questions[0]):
                kept = answer.id, answer.version
                cache.set(_key(gap.questions[0]), kept, _ANSWER_KEPT.total_seconds())
        if answer is None:
            gaps.append(gap)
        elif left := [each for each in gap.questions[1:] if not _is_settled(each, answer)]:
            waiting = _most_asked_first(waiting + _grouped(left))
    return gaps


def access_question(actor: Actor, question_id: int) -> Question:
    for question in _questions(actor, _unanswered(actor).filter(id=question_id)):
        return question
    raise NotFound("No such question. The recall log may no longer reach back to it.")


def answer_to(question: Question) -> Memory | None:
    """What its asker would find now, if that is a good match and has most of its words."""
    request = _AskedAgain.model_construct(query=question.text, rerank=False)
    results = search(actor=question.asker, request=request)
    asked = [set(spellings) for spellings in words(question.text)]
    for hit in results.hits:
        memory = results.memories[hit.id]
        # As memories pile up, something comes close in meaning to any question.
        terms = text_terms(f"{memory.title} {memory.content}", variants=True)
        shared = sum(not word.isdisjoint(terms) for word in asked)
        if (not asked or 3 * shared >= 2 * len(asked)) and not hit.weak:
            return memory
    return None


def _known_answers(questions: list[Question]) -> dict[int, Memory]:
    """By question, those found before that are unchanged, and that its asker may still find."""
    kept = cache.get_many(list(map(_key, questions)))
    in_service = Memory.objects.filter(IN_SERVICE, id__among={id for id, _ in kept.values()})
    # What draws on other fleets has a rule of its own, which a search applies.
    unchanged = {(m.id, m.version): m for m in in_service.filter(source_fleets=[]).defer("terms")}
    return {
        question.id: answer
        for question in questions
        if (answer := unchanged.get(kept.get(_key(question), (None, None))))
        and access.allows(question.asker, access.Action.BROWSE, answer)
    }


def _key(question: Question) -> str:
    return f"answer:{current_tenant().pk}:{question.id}"


def _is_settled(question: Question, answer: Memory) -> bool:
    """Another wording goes with its gap, unless it has failed again since the answer came."""
    is_for_them = access.allows(question.asker, access.Action.BROWSE, answer)
    return is_for_them and question.last_at < answer.updated_at


def _unanswered(
    actor: Actor, *, agent_id: str | None = None, since: datetime | None = None
) -> QuerySet[Recall]:
    within_reach = access.users(actor, access.Action.BROWSE).condition()
    log = recall_log(actor, agent_id=agent_id, since=since)
    return log.filter(within_reach, found_nothing=True, person=None, query__gt="")


def _questions(actor: Actor, log: QuerySet[Recall]) -> list[Question]:
    counted = log.values_list("query", "agent_id", "user_key").annotate(
        latest=Max("id"), times=Count("id"), last_at=Max("created_at")
    )
    rows = list(counted.order_by("-times", "-latest")[:_MOST_READ])
    agents = {name: identity_of(name) for name in {row[1] for row in rows} if name}
    # No answer could reach an agent that may no longer read.
    barred = {name for name, agent in agents.items() if agent.trust is Trust.RESTRICTED}
    return [
        Question(id, text or "", asker, times, last_at)
        for text, agent_id, user_key, id, times, last_at in rows
        if agent_id not in barred
        for user in [User(user_key) if user_key else None]
        for asker in [replace(actor, agent=agents.get(agent_id or ""), user=user)]
    ]


def _grouped(questions: list[Question]) -> list[Gap]:
    """Each is like the first of its group, so no chain of neighbours joins two subjects."""
    times = Counter[str]()
    for question in questions:
        times[question.text] += question.times
    groups: dict[object, list[tuple[set[str], Gap]]] = defaultdict(list)
    for question in sorted(questions, key=lambda each: (-times[each.text], -each.id)):
        terms = set(query_terms(question.text)) or {question.text}
        own = groups[question.asker.user_key, _home_of(question.asker)]
        for first, gap in own:
            if len(terms & first) >= _ALIKE * sqrt(len(terms) * len(first)):
                gap.questions.append(question)
                break
        else:
            own.append((terms, Gap([question])))
    return _most_asked_first([gap for own in groups.values() for _, gap in own])


def _most_asked_first(gaps: list[Gap]) -> list[Gap]:
    return sorted(gaps, key=lambda gap: (gap.times, gap.last_at), reverse=True)


def _home_of(asker: Actor) -> str | None:
    return asker.agent.fleet_id if asker.agent else None
