"""An LLM's reading of what an end user has said: the facts that the rules have missed."""

from dataclasses import replace
from uuid import UUID

from core import jobs
from core.actor import Actor, Identity, Trust
from core.errors import Conflict, NotFound, RefusedByPolicy
from core.users import User
from governance import consulting
from governance.models import Visibility
from inference.llm import Task
from knowledge.causes import cues
from memory.in_service import IN_SERVICE
from memory.indexing.dates import at_offset
from memory.jobs import quoted_facts
from memory.models import Bead, Memory, MemoryType, Source
from memory.policy import enrichment_settings
from memory.writing.creating import write_together
from memory.writing.duplicates import SELF_STATED
from memory.writing.schemas import Effort, ServerDraft

JOB = "judge_facts"
_LONGEST = 2400
READ = Task(
    "facts",
    "fast",
    "You get what a person has written to an assistant. List the lasting facts and preferences "
    "that they state about themselves. For each, copy into `quote` the words that state it, "
    "exactly. Then write `content`: one short sentence in the first person and in their language, "
    "which can be understood alone. Add nothing. Questions, requests, small talk, what is only "
    "supposed and what others have said hold no facts.",
    quoted_facts.Facts,
    max_tokens=900,
)


def _unread(source_id: UUID | str) -> list[Memory]:
    """The user's own words, less those that are facts already. No LLM is shown suspect ones."""
    beads = Memory.objects.filter(IN_SERVICE, bead__source__id=source_id, metadata__role="user")
    rest = beads.exclude(system_metadata__has_key="threats").order_by("id")
    return [
        bead
        for bead in rest
        if bead.system_metadata.get("origin", {}).get("source") != SELF_STATED
        and cues.says_something(_words(bead))
    ]


def _words(bead: Memory) -> str:
    return bead.content.partition(": ")[2][:_LONGEST]


def enqueue(source: Source) -> None:
    if enrichment_settings.current().enabled and consulting.tiers() is not None:
        each = [{"source_id": str(source.id), "bead_id": str(b.id)} for b in _unread(source.id)]
        jobs.enqueue_each(JOB, each)


@jobs.handler(JOB, slow=True)
def judge_facts(*, actor: Actor, source_id: str, bead_id: str) -> None:
    bead = next((each for each in _unread(source_id) if str(each.id) == bead_id), None)
    if bead is None or bead.user_key is None or consulting.tiers() is None:
        return
    answer = consulting.consult_in_job(READ, _words(bead))
    facts = quoted_facts.sound_facts(answer, _words(bead), fewest_terms=1)
    if not facts:
        return
    author = Identity(bead.agent_id, Trust(bead.agent_trust), bead.fleet_id)
    author_as_it_wrote = replace(actor, agent=author, user=User(bead.user_key))
    drafts = [_draft(bead, fact, place) for place, fact in enumerate(facts)]
    try:
        with write_together(author_as_it_wrote, drafts, bead.fleet_id) as (_, made):
            # Under the lock that deriving takes. The turn may have been revised or edited.
            if bead.content not in [each.content for each in _unread(source_id)]:
                raise Conflict("Its words have changed.")
            Bead.objects.bulk_create(
                Bead(memory=m, source_id=source_id, agent_id=m.agent_id) for m in made
            )
    except (Conflict, NotFound, RefusedByPolicy):
        return


def _draft(bead: Memory, fact: quoted_facts.Fact, place: int) -> ServerDraft:
    is_liking = fact.memory_type == "preference"
    return ServerDraft(
        content=f"{bead.content.partition(': ')[0]}: {fact.content}",
        memory_type=MemoryType.PREFERENCE if is_liking else MemoryType.FACT,
        visibility=Visibility(bead.visibility),
        run_id=bead.run_id,
        ts_valid_start=at_offset(bead.ts_valid_start or bead.created_at, bead.utc_offset),
        derived_from=[bead.id],
        origin=Effort(source=SELF_STATED),
        occasion=f"{bead.id} {place}",
    ).with_notes(bead.metadata | {"quote": fact.quote})
