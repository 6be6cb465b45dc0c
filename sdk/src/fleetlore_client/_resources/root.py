import uuid
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from typing import Any, Literal, Unpack

from fleetlore_client import options, results
from fleetlore_client._calls import USER_HEADER, C, Resource, call
from fleetlore_client._requests import (
    Request,
    once,
    segment,
)
from fleetlore_client._resources.agents import Agents, Fleets
from fleetlore_client._resources.changes import Changes
from fleetlore_client._resources.documents import Documents
from fleetlore_client._resources.entities import Entities
from fleetlore_client._resources.erasures import Erasures, LegalHold
from fleetlore_client._resources.ingest import Ingest
from fleetlore_client._resources.insights import Insights
from fleetlore_client._resources.keys import AgentKeys, TenantKeys
from fleetlore_client._resources.keystones import Keystones
from fleetlore_client._resources.links import Links
from fleetlore_client._resources.memories import Memories
from fleetlore_client._resources.oversight import AuditLog, RecallLog, ReviewQueue, Rollbacks
from fleetlore_client._resources.sessions import Sessions
from fleetlore_client._resources.settings import Settings
from fleetlore_client._resources.skills import Skills
from fleetlore_client._resources.sources import Sources
from fleetlore_client._resources.transfer import Transfer
from fleetlore_client._resources.upkeep import Claims, Conflicts, Rulings, Upkeep
from fleetlore_client._resources.users import Users, spoken
from fleetlore_client._resources.webhooks import Webhooks


class Root(Resource[C]):
    """An agent's everyday calls, and the way to all the others."""

    def __init__(self, channel: C) -> None:
        super().__init__(channel)
        self.memories = Memories(channel)
        self.sessions = Sessions(channel)
        self.users = Users(channel)
        self.entities = Entities(channel)
        self.links = Links(channel)
        self.documents = Documents(channel)
        self.ingest = Ingest(channel)
        self.sources = Sources(channel)
        self.claims = Claims(channel)
        self.conflicts = Conflicts(channel)
        self.rulings = Rulings(channel)
        self.upkeep = Upkeep(channel)
        self.erasures = Erasures(channel)
        self.webhooks = Webhooks(channel)
        self.legal_hold = LegalHold(channel)
        self.transfer = Transfer(channel)
        self.insights = Insights(channel)
        self.skills = Skills(channel)
        self.keystones = Keystones(channel)
        self.agents = Agents(channel)
        self.fleets = Fleets(channel)
        self.agent_keys = AgentKeys(channel)
        self.tenant_keys = TenantKeys(channel)
        self.review_queue = ReviewQueue(channel)
        self.changes = Changes(channel)
        self.rollbacks = Rollbacks(channel)
        self.audit_log = AuditLog(channel)
        self.recall_log = RecallLog(channel)
        self.settings = Settings(channel)

    @call
    def remember(
        self,
        content: str,
        *,
        idempotency_key: str | None = None,
        **fields: Unpack[options.RememberOptions],
    ) -> Request[results.Memory]:
        """Store a memory. When this returns it is redacted, audited and findable."""
        body = {"content": content, **fields}
        return Request("POST", "/memories", body=body, headers=once(idempotency_key))

    @call
    def remember_many(
        self,
        items: Iterable[str | options.Draft],
        *,
        idempotency_key: str | None = None,
        **placement: Unpack[options.Placement],
    ) -> Request[results.BulkReport]:
        """Store up to 100 memories. Each succeeds or fails by itself, so check `errors`."""
        if isinstance(items, str):
            raise TypeError("items is one string, and each character would become a memory.")
        drafts = [{"content": item} if isinstance(item, str) else item for item in items]
        body = {"items": drafts, **placement}
        headers = {"X-Bulk-Attempt-Id": uuid.uuid4().hex, **once(idempotency_key)}
        return Request("POST", "/memories/bulk", body=body, headers=headers)

    @call
    def search(
        self, query: str, **within: Unpack[options.SearchOptions]
    ) -> Request[results.SearchResults]:
        """Find memories by meaning and by keyword, best first."""
        return Request("POST", "/search", body={"query": query, **within}, reads_only=True)

    @call
    def recall(
        self, query: str, **within: Unpack[options.RecallOptions]
    ) -> Request[results.Recall]:
        """Search, and get the hits as text for a prompt."""
        body = {"query": query, "items_alias": False, **within}
        return Request("POST", "/recall", body=body, reads_only=True)

    @call
    def capture(
        self,
        user: str | None = None,
        assistant: str | None = None,
        *,
        session_id: str,
        turn_id: str | None = None,
        turns: Iterable[options.Message] = (),
        **fields: Unpack[options.TurnOptions],
    ) -> Request[results.TurnReceipt]:
        """Record a finished turn: any messages in `turns`, then `user`, then `assistant`.

        The same `turn_id` again adds nothing or, with other words, replaces that turn.
        """
        said = {"user": user, "assistant": assistant}
        body = {
            "session_id": session_id,
            "turn_id": uuid.uuid4().hex if turn_id is None else turn_id,
            "turns": [*turns, *({"role": r, "content": text} for r, text in said.items() if text)],
            **fields,
        }
        return Request("POST", "/memory/turn-finalized", body=body, idempotent=True)

    @call
    def add(
        self,
        messages: str | Iterable[Mapping[str, Any]],
        *,
        session_id: str | None = None,
        turn_id: str | None = None,
        **fields: Unpack[options.TurnOptions],
    ) -> Request[results.TurnReceipt]:
        """Record a chat's new messages. What the end user says of themselves becomes facts.

        Each has a `role` and `content`. Those of the system and of tools are left out.
        """
        self._user(fields.get("user_id") or fields.get("metadata", {}).get("user_id"))
        chat = [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
        names = {"session_id": session_id or "chat", "turn_id": turn_id or uuid.uuid4().hex}
        body = {**names, "turns": list(spoken(chat)), **fields}
        return Request("POST", "/memory/turn-finalized", body=body, idempotent=True)

    @call
    def profile(
        self, user_id: str | None = None, *, token_budget: int | None = None
    ) -> Request[results.Profile]:
        """An end user's current facts, preferences and recent matters. `text` is for a prompt."""
        path = f"/users/{segment(self._user(user_id), slashes=True)}/profile"
        return Request("GET", path, query={"token_budget": token_budget})

    def _user(self, user_id: str | None) -> str:
        if not (named := user_id or self._channel.headers.get(USER_HEADER)):
            raise ValueError("Name the end user: call as_user() first, or give user_id.")
        return named

    @call
    def trace(
        self, query: str | None = None, **how: Unpack[options.TraceOptions]
    ) -> Request[results.Answer]:
        """Follow causes or effects, from what `query` finds or from `anchor_ids`."""
        return Request("POST", "/memory/trace", body={"query": query, **how}, reads_only=True)

    @call
    def execute(
        self, query: str, *, explain: bool = False, **how: Unpack[options.ExecuteOptions]
    ) -> Request[results.Answer]:
        """Trace or search, as the question calls for, and say how well grounded the answer is."""
        body = {"request": {"raw_query": query, **how}, "explain": explain}
        return Request("POST", "/memory/execute", body=body, reads_only=True)

    @call
    def report_outcome(
        self,
        outcome: str,
        outcome_type: Literal["success", "failure", "partial"],
        **fields: Unpack[options.OutcomeOptions],
    ) -> Request[results.OutcomeReport]:
        """Say how a task went, which moves the weight of the memories and skills that it used."""
        body = {"outcome": outcome, "outcome_type": outcome_type, **fields}
        return Request("POST", "/evolve/report", body=body)

    @call
    def heartbeat(
        self,
        client: str,
        version: str,
        *,
        host: str | None = None,
        skills: Mapping[str, str | None] | None = None,
        fleet_id: str | None = None,
    ) -> Request[results.SkillDrift]:
        """Say that the agent is running, and learn which of its skills need a sync.

        `skills` has the `content_hash` of each installed skill, by its slug or its folder's name.
        """
        body = {"client": client, "version": version, "host": host, "fleet_id": fleet_id}
        copies = None if skills is None else dict(skills)
        return Request("POST", "/heartbeat", body={**body, "skills": copies}, idempotent=True)

    @call
    def digest(
        self,
        *,
        period: Literal["day", "week"] = "day",
        fleet_id: str | None = None,
        written_by: str | None = None,
        until: datetime | None = None,
        limit: int | None = None,
    ) -> Request[results.Digest]:
        """What was learned in a day or a week, with up to `limit` citations in each section."""
        whose = {"fleet_id": fleet_id, "written_by": written_by}
        query = {"period": period, "until": until, "limit": limit, **whose}
        return Request("GET", "/digests", query=query)

    @call
    def whoami(self) -> Request[results.Identity]:
        """What the server takes the caller to be."""
        return Request("GET", "/whoami")

    @call
    def usage(self, *, since: date | None = None) -> Request[results.Usage]:
        """The tenant's plan, and what it has used."""
        return Request("GET", "/usage", query={"since": since})
