"""Callers do all kinds of things to the same few memories, to find locks taken out of order."""

import random
import time
import uuid
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import click
import httpx

from bench.server import Client, Server, with_database
from core.sql import Sql

_TENANT = "crowded"
_AGENTS = ["alice", "bob", "carol"]
_PEOPLE = ["Ann Lee", "Priya Nair", "Tomas Berg", "Kim Soo"]
_SERVICES = ["Kafka", "Redis", "Billing Gateway", "BG"]
_SENTENCES = [
    "{person} works on {service}, which has {n} nodes.",
    "The timeout of {service} was raised to {n} seconds.",
    "{service} failed because {person} rotated certificate {n}.",
    "The Billing Gateway (BG) is owned by {person} since week {n}.",
    "I moved to flat {n} in Leeds, says {person}.",
]


class _Refused(Exception):
    """Most refusals are right, since another caller has changed or erased the thing meanwhile."""


class _Caller:
    def __init__(self, server: Server, keys: dict[str, str], recent: deque[str], seed: int) -> None:
        self.done: Counter[str] = Counter()
        self.failed: Counter[str] = Counter()
        self._http = httpx.Client(base_url=f"http://127.0.0.1:{server.port}/api/v1", timeout=120)
        self._keys, self._recent, self._dice = keys, recent, random.Random(seed)

    def work_until(self, end: float) -> None:
        weights: dict[Callable[[], object], int] = {self.write: 6, self.capture: 4, self.erase: 3}
        weights |= {self.edit: 3, self.write_in_bulk: 2, self.link: 2, self.undo: 2}
        rare = [self.delete, self.supersede, self.derive, self.search, self.claim, self.ingest]
        rare += [self.describe, self.merge, self.roll_back, self.flush, self.clean_up, self.report]
        rare += [self.configure, self.redact, self.store_a_document, self.import_notes]
        weights |= dict.fromkeys([*rare, self.work_as_a_guest, self.dismiss_the_guest], 1)
        while time.monotonic() < end:
            (act,) = self._dice.choices(list(weights), list(weights.values()))
            with suppress(_Refused):
                act()
                self.done[act.__name__] += 1

    def write(self, **fields: Any) -> str:
        body = {"content": self._text()} | (fields or self._user())
        self._recent.append(id := self._send("POST", "/memories", body)["id"])
        return str(id)

    def write_in_bulk(self) -> None:
        items = [{"content": self._text()} for _ in range(5)]
        stored = self._send("POST", "/memories/bulk", {"items": items})["results"]
        self._recent.extend(each["id"] for each in stored if each.get("id"))

    def supersede(self) -> None:
        self.write(supersedes_id=self._memory())

    def derive(self) -> None:
        self.write(derived_from=[self._memory()])

    def capture(self) -> None:
        said = [{"role": "user", "content": self._text()}]
        turn = {"session_id": "s", "turn_id": str(self._dice.randrange(200)), "turns": said}
        receipt = self._send("POST", "/memory/turn-finalized", turn | self._user())
        self._recent.append(receipt["bead_id"])

    def flush(self) -> None:
        self._send("POST", "/memory/session-flush", {"session_id": "s"})

    def edit(self) -> None:
        changes = [{"content": self._text()}, {"metadata": {"speaker": self._pick(_PEOPLE)}}]
        self._send("PATCH", f"/memories/{self._memory()}", self._pick(changes))

    def delete(self) -> None:
        self._send("DELETE", f"/memories/{self._memory()}")

    def link(self) -> None:
        ends = {"source_id": self._memory(), "target_id": self._memory()}
        self._send("POST", "/memory/links", ends | {"relation": "caused_by"})

    def search(self) -> None:
        self._send("POST", "/search", {"query": self._text()})

    def claim(self) -> None:
        text = self._text()
        said = {"subject": self._pick(_SERVICES), "predicate": "owner", "value": text.split()[1]}
        self._send("POST", "/claims", said | {"source_id": self.write(content=text), "quote": text})

    def report(self) -> None:
        outcome = {"outcome": self._text(), "outcome_type": "success"}
        self._send("POST", "/evolve/report", outcome | {"related_ids": [self._memory()]})

    def ingest(self) -> None:
        file = {"content": f"{self._text()}\n\n{self._text()}", "source_uri": "runbook.md"}
        seen = self._send("POST", "/ingest/preview", file)
        self._send("POST", "/ingest/commit", {"facts": seen["facts"], "doc_hash": seen["doc_hash"]})

    def store_a_document(self) -> None:
        body = {"collection": "notes", "doc_id": "one", "data": {"summary": self._text()}}
        self._send("POST", "/documents", body)

    def describe(self) -> None:
        ends = {"from_entity_id": self._entity(), "to_entity_id": self._entity()}
        cited = self.write(subject_entity_id=ends["to_entity_id"])
        relation = {"relation_type": "knows", "evidence_memory_id": cited}
        self._send("POST", "/relations/upsert", ends | relation)

    def merge(self) -> None:
        name = self._pick(_PEOPLE)
        path = f"/entities/{self._entity(name)}"
        self._send("POST", f"{path}/merge", {"into_id": self._entity()}, by="admin")
        self._send("POST", f"{path}/split", {"name": name}, by="admin")

    def erase(self) -> None:
        by_id = {"memory_ids": [self._memory(), self._memory()]}
        selectors = [by_id, by_id, by_id, {"phrase": self._pick(_PEOPLE)}, {"user_id": "u1"}]
        asked = {"selector": self._pick(selectors)}
        digest = self._send("POST", "/erasures/preview", asked, by="admin")["digest"]
        self._send("POST", "/erasures", asked | {"digest": digest}, by="admin")

    def roll_back(self) -> None:
        path, since = f"/agents/{self._pick(_AGENTS)}/rollback", {"since": "2020-01-01"}
        done = self._send("POST", path, since, by="admin")
        self._send("POST", f"/rollbacks/{done['id']}/undo", by="admin")

    def undo(self) -> None:
        if changes := self._send("GET", "/changes?limit=5", by="admin")["items"]:
            self._send("POST", f"/changes/{self._pick(changes)['id']}/undo", by="admin")

    def clean_up(self) -> None:
        self._send("POST", "/crystallize", by="admin")

    def configure(self) -> None:
        days = {"recall_log_days": self._dice.randrange(30, 90)}
        self._send("PUT", "/settings", {"retention": days}, by="admin")

    def redact(self) -> None:
        self._send("POST", "/redaction/runs", {"dry_run": False}, by="admin")

    def import_notes(self) -> None:
        notes = [{"content": self._text(), "agent_id": "guest"} for _ in range(3)]
        self._send("POST", "/import/notes", {"notes": notes}, by="admin")

    def work_as_a_guest(self) -> None:
        note = {"content": self._text(), "agent_id": "guest", "fleet_id": "ops"}
        self._recent.append(self._send("POST", "/memories", note, by="admin")["id"])
        trust = {"trust_level": self._dice.randint(1, 3)}
        self._send("PATCH", "/agents/guest/trust", trust, by="admin")

    def dismiss_the_guest(self) -> None:
        self._send("DELETE", "/agents/guest", by="admin")

    def _entity(self, name: str | None = None) -> str:
        name = name or self._pick(_PEOPLE + _SERVICES)
        person = {"entity_type": "person", "canonical_name": name}
        return str(self._send("POST", "/entities/upsert", person)["id"])

    def _text(self) -> str:
        about = {"person": self._pick(_PEOPLE), "service": self._pick(_SERVICES)}
        return str(self._pick(_SENTENCES).format(**about, n=self._dice.randrange(40)))

    def _memory(self) -> str:
        return str(self._pick(list(self._recent)))

    def _user(self) -> dict[str, str]:
        return dict(self._pick([{}, {}, {"user_id": "u1"}]))

    def _pick(self, among: list[Any]) -> Any:
        return self._dice.choice(among)

    def _send(self, method: str, path: str, body: Any = None, *, by: str | None = None) -> Any:
        key = self._keys[by or self._pick(_AGENTS)]
        headers = {"X-API-Key": key, "X-Bulk-Attempt-Id": uuid.uuid4().hex}
        reply = self._http.request(method, path, json=body or {}, headers=headers)
        if reply.is_server_error:
            self.failed[f"{method} {path} answered {reply.status_code}"] += 1
        if reply.is_error:
            raise _Refused
        return reply.json() if reply.content else None


@click.command()
@click.option("--seconds", default=60)
@click.option("--callers", default=8)
@click.option("--seed", default=0)
def contention(seconds: int, callers: int, seed: int) -> None:
    """Random calls on a few shared memories. It fails on a deadlock or a server error."""
    with with_database(None, ENTAILMENT_MODEL="off") as server:
        keys, recent = _keys(server), deque([str(uuid.uuid4())], maxlen=8)
        crowd = [_Caller(server, keys, recent, seed * callers + n) for n in range(callers)]
        end = time.monotonic() + seconds
        with ThreadPoolExecutor(callers) as threads:
            list(threads.map(lambda caller: caller.work_until(end), crowd))
        Client(server.port, keys["admin"]).settle()
        ((deadlocks,),) = Sql("SELECT sum(deadlocks)::int FROM pg_stat_database").rows()
    done = sum((caller.done for caller in crowd), Counter[str]())
    failed = sum((caller.failed for caller in crowd), Counter[str]())
    failed["deadlocks"] = deadlocks
    click.echo(f"{done.total()} acts of {len(done)} kinds: {dict(done.most_common())}")
    if +failed:
        raise click.ClickException(str(dict(+failed)))
    click.echo("No deadlock, and no server error.")


def _keys(server: Server) -> dict[str, str]:
    operator, tenant = Client(server.port, server.operator_key), {"tenant_id": _TENANT}
    keys = {"admin": operator.post("/admin/tenants", tenant)["raw_key"]}
    for name in _AGENTS:
        agent = tenant | {"agent_id": name, "initial_fleet": "ops", "initial_trust": 3}
        keys[name] = operator.post("/admin/agent-keys/provision", agent)["raw_key"]
    return keys
