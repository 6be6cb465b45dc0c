"""How much of the top ten that scoring every passage gives, a search gives."""

from statistics import fmean

from django_tenants.utils import tenant_context

from core.actor import Actor, Credential, Identity, Trust
from memory.resident.residents import residents
from memory.search.index import Index
from memory.search.leads import Leads
from memory.search.plan import plan_query
from memory.search.profile import profile_of
from memory.search.ranking import rank
from memory.search.request import SearchRequest
from memory.search.resident_index import ResidentIndex
from memory.search.scope import scope_of
from memory.search.stored_index import StoredIndex
from tenants.models import Tenant

_READ_WHOLE_UP_TO = 10_000


def describe_exactness(tenant_id: str, queries: list[str], *, also_cold: bool = True) -> str:
    """In this process, since the API has no way to score every row, and should have none."""
    actor = Actor(Credential.AGENT, tenant_id, Identity("reader", Trust.STANDARD, "bench"))
    shares = []
    with tenant_context(Tenant.objects.get(slug=tenant_id)):
        scope = scope_of(actor, SearchRequest(query="any"))
        residents.wake = lambda: None
        residents.current()
        while residents.tend():
            pass
        resident, stored = ResidentIndex.of(scope), StoredIndex(scope)
        assert resident is not None
        ways: dict[str, Index] = {"resident": resident} | ({"cold": stored} if also_cold else {})
        for query in queries:
            request = SearchRequest.model_validate({"query": query, "top_k": 10})
            plan = plan_query(request, stored, profile_of(actor))
            whole = stored if plan.words.readable <= _READ_WHOLE_UP_TO else resident
            exact, *found = (
                {hit.id for hit in rank(plan, pool, Leads(), yields=True).hits}
                for pool in (whole.everything(plan), *(way.gather(plan) for way in ways.values()))
            )
            shares.append([len(each & exact) / len(exact) for each in found])
    (mirror,) = residents.mirrors()
    residents.forget_all()
    means = zip(ways, map(fmean, zip(*shares, strict=True)), strict=True)
    listed = ", ".join(f"{share:.1%} {way}" for way, share in means)
    return f"of exact scoring's top ten, {listed}; it takes {mirror.nbytes / 1e6:.0f} MB"
