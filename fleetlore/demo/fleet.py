"""The agents of a made-up web shop. All that they do goes through the HTTP API."""

import itertools
import random
import time
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx2

from fleetlore.errors import StartError

STORY = tomllib.loads(Path(__file__).with_name("story.toml").read_text("utf-8"))
_TENANT = "default"
_PAUSE_SECONDS = 1.5


class Fleet:
    def __init__(self, url: str, operator_key: str) -> None:
        self._client = httpx2.Client(base_url=f"{url}/api/v1", timeout=60, trust_env=False)
        self._keys = {"operator": operator_key}
        self._memories: dict[str, str] = {}
        self._heartbeats: dict[str, dict[str, str]] = {}
        self._chance = random.Random(0)

    def _send(self, who: str, path: str, body: Any, method: str = "POST") -> httpx2.Response:
        return self._client.request(method, path, json=body, headers={"X-API-Key": self._keys[who]})

    def _do(self, who: str, path: str, body: Any, method: str = "POST") -> Any:
        if not (reply := self._send(who, path, body, method)).is_success:
            raise StartError(f"The demo failed at {path}: {reply.text}")
        return reply.json()

    def build(self) -> None:
        self._set_up()
        for memory in STORY["memories"]:
            self._write(**memory)
        for outcome in STORY["outcomes"]:
            related = [self._memories[name] for name in outcome["used"]]
            fields = {
                "outcome": outcome["text"],
                "outcome_type": outcome["type"],
                "related_ids": related,
            }
            self._do(outcome["agent"], "/evolve/report", fields)
        self._do("tenant", "/skills/forge", {})
        for skill in STORY["skills"]:
            self._propose(**skill)
        for memory in STORY["later"]:
            self._write(**memory)
        for edit in STORY["edits"]:
            self._do(
                edit["agent"],
                f"/memories/{self._memories[edit['of']]}",
                {"content": edit["content"]},
                "PATCH",
            )
        for number, turn in enumerate(STORY["turns"]):
            self._converse(str(number), **turn)
        for _ in range(3):
            for agent, queries in STORY["searches"].items():
                self._do(agent, "/search", {"query": self._chance.choice(queries)})
        for agent, queries in STORY["searches"].items():
            for query in queries:
                self._do(agent, "/search", {"query": query})
        for agent, installation in STORY["installations"].items():
            self._install(agent, **installation)
        self._overstep()

    def _set_up(self) -> None:
        first_key = {"tenant_id": _TENANT, "label": "Demo back end"}
        self._keys["tenant"] = self._do("operator", "/admin/tenant-keys", first_key)["raw_key"]
        for name, limits in STORY["plans"].items():
            self._do("operator", f"/admin/plans/{name}", limits, "PUT")
        self._do("operator", f"/admin/tenants/{_TENANT}/plan", {"plan": "business"}, "PUT")
        self._do("tenant", "/settings", STORY["settings"], "PUT")
        for agent in STORY["agents"]:
            self._keys[agent["agent_id"]] = self._do(
                "tenant", "/admin/agent-keys/provision", agent
            )["raw_key"]
        for keystone in STORY["keystones"]:
            self._do("tenant", "/keystones", keystone)

    def _write(
        self, agent: str, name: str = "", replaces: str = "", source: str = "", **fields: Any
    ) -> None:
        fields |= {"supersedes_id": self._memories[replaces]} if replaces else {}
        fields |= {"derived_from": [self._memories[source]]} if source else {}
        self._memories[name] = self._do(agent, "/memories", fields)["id"]

    def _propose(self, agent: str, cites: list[str], approved: bool = False, **data: Any) -> None:
        data |= {
            "kind": "create",
            "source": "agent",
            "cites": [self._memories[name] for name in cites],
        }
        self._do(
            agent, "/documents", {"collection": "skills", "doc_id": data["slug"], "data": data}
        )
        if approved:
            self._do("tenant", f"/skills-inbox/{data['slug']}/approve", {})

    def _converse(self, turn_id: str, agent: str, session: str, **said: str) -> None:
        turns = [{"role": role, "content": content} for role, content in said.items()]
        body = {"session_id": session, "turn_id": turn_id, "turns": turns}
        self._do(agent, "/memory/turn-finalized", body)

    def _install(self, agent: str, is_synced: bool = True, **heartbeat: str) -> None:
        served = self._do(agent, "/skills/installable", {}) if is_synced else []
        skills = {skill["doc_id"]: skill["data"]["content_hash"] for skill in served}
        self._do(agent, "/heartbeat", heartbeat | {"skills": skills})
        self._heartbeats[agent] = heartbeat

    def _overstep(self) -> None:
        """The server refuses this, and the console shows that."""
        self._send(
            "price-scraper", "/search", {"query": "database passwords", "fleet_ids": ["platform"]}
        )

    def keep_working(self) -> None:
        """A trickle of work, so that the charts move. It shrugs off any refusal."""
        for number in itertools.count(4100):
            time.sleep(self._chance.expovariate(1 / _PAUSE_SECONDS))
            with suppress(httpx2.HTTPError):
                agent = self._chance.choice(list(STORY["searches"]))
                self._send(
                    agent, "/search", {"query": self._chance.choice(STORY["searches"][agent])}
                )
                if agent in self._heartbeats:
                    self._send(agent, "/heartbeat", self._heartbeats[agent])
                if (roll := self._chance.random()) < 0.3:
                    agent, text = self._chance.choice(STORY["routine"])
                    self._send(agent, "/memories", {"content": text.format(number)})
                elif roll > 0.95:
                    self._overstep()
