"""A tenant with a writer on each side of each boundary: agents, and one agent's end users."""

from bench.faults.ledger import Ledger
from bench.faults.sites import Site
from bench.faults.writers import Writer


class Tenant:
    def __init__(self, site: Site, id: str, seed: int) -> None:
        self.id, self.ledger, self._site, self._seed = id, Ledger(), site, seed
        operator = site.client(site.origins[0], site.environment["ADMIN_API_KEY"])
        key = operator.post("/admin/tenants", json={"tenant_id": id}).raise_for_status().json()
        self.admin = [site.client(origin, key["raw_key"]) for origin in site.origins]
        ada, ben = (self.provision(agent)["raw_key"] for agent in ("ada", "ben"))
        self.writers = [
            self._writer("ada", ada, visibility="scope_agent"),
            self._writer("ben", ben),
            self._writer("ben for ann", ben, user="ann"),
            self._writer("ben for bob", ben, user="bob"),
        ]

    def provision(self, agent_id: str) -> dict[str, str]:
        agent = {"agent_id": agent_id, "initial_fleet": "ops"}
        reply = self.admin[0].post("/admin/agent-keys/provision", json=agent)
        return dict(reply.raise_for_status().json())

    def _writer(
        self, name: str, key: str, *, visibility: str = "scope_team", user: str | None = None
    ) -> Writer:
        doors = [self._site.client(origin, key) for origin in self._site.origins]
        for door in doors:
            door.headers.update({"X-User-ID": user} if user else {})
        return Writer(
            doors,
            self.ledger,
            f"{self._seed} {self.id} {name}",
            visibility,
            is_shared=visibility == "scope_team" and user is None,
            admin=self.admin[: self._site.doors_with_the_registry],
        )
