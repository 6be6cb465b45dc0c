"""Walks whatever is in the URL configuration, so a new route is covered without being named."""

import re
from collections import defaultdict
from typing import get_type_hints

import pytest
from django.urls import URLResolver, get_resolver

from audit.models import Entry
from core.schema import TenantInput
from tests.api import Api, ok, refused
from tests.conftest import everything_stored, inside
from tests.knowledge.causes.steps import link, tell
from tests.knowledge.facts.steps import conflicts, settled
from tests.lifecycle.erasure.steps import suppress
from tests.skills.steps import proposed
from tests.webhooks.steps import stored_webhook

PUBLIC = {"health", "version", "openapi.json", "docs"}
FOR_ADMINS = ("admin/", "audit-log", "settings", "usage", "redaction", "review-", "recall-log")
FOR_ADMINS += ("llm", "jobs", "skills-inbox", "skills/forge", "skills/webhook", "webhooks")
FOR_ADMINS += ("erasures", "legal-hold", "export", "import")
FOR_ADMINS += ("trust-proposals", "agents/<agent_id>/record")
KEY_IS_OPTIONAL = {"whoami"}


def routes(patterns, prefix=""):
    for entry in patterns:
        path = prefix + str(entry.pattern)
        if isinstance(entry, URLResolver):
            yield from routes(entry.url_patterns, path)
        elif path.startswith("api/v1/"):
            view = entry.callback.view_class
            for method in ("get", "post", "put", "patch", "delete"):
                if hasattr(view, method):
                    yield (method.upper(), path.removeprefix("api/v1/")), getattr(view, method)


def fitting(bodies, handler):
    """A body with a field that the route does not know would get no further than a 422."""
    model = get_type_hints(handler).get("body", TenantInput)
    if model.model_config.get("extra") != "forbid":
        return bodies
    return [body for body in bodies if body.keys() <= model.model_fields.keys()]


GUARDED = {key: h for key, h in routes(get_resolver().url_patterns) if key[1] not in PUBLIC}


@pytest.fixture
def author(alice):
    """Who makes the things that a walk names."""
    return alice


@pytest.fixture
def walk(acme, author):
    """Calls every guarded route with Acme's real ids in its path."""
    alice = author
    memory = alice.write("The zircon-77 launch code is in the vault", visibility="scope_org")
    spy = acme.provision("zircon-agent", fleet="zircon-fleet")
    tenant_key = ok(acme.post("/admin/tenant-keys", json={}), 201)
    rule = {"title": "T", "content": "zircon-rule", "scope": "tenant", "weight": "low"}
    ok(acme.post("/keystones", json=rule | {"doc_id": "zircon"}))
    rollback = ok(acme.post("/agents/zircon-agent/rollback", json={"since": "2020-01-01"}))
    acme.configure(skills_factory={"enabled": True})
    proposed(Api(alice.key), "zircon-skill")
    document = {"collection": "notes", "doc_id": "zircon", "data": {"summary": "zircon-note"}}
    ok(alice.post("/documents", json=document))
    tie = ok(link(alice, memory["id"], "caused_by", tell(alice, "zircon-turn")["bead_id"]), 201)
    named = {"canonical_name": "zircon-db", "entity_type": "system"}
    entity = ok(alice.post("/entities/upsert", json=named))
    alice.write("The zircon-9 timeout is 30 seconds.", pinned=True)
    said = settled(alice, "The zircon-9 timeout is now 45 seconds.")
    cited = {"subject": "zircon-9", "predicate": "timeout", "value": "45", "quote": "zircon-9"}
    cited["source_id"] = said["id"]
    passage = {"facts": [{"content": "A zircon-note of a file", "source_uri": "zircon-note.md"}]}
    known = {
        **stored_webhook(acme),
        "source_id": ok(alice.post("/ingest/commit", json=passage))["memory_ids"][0],
        "erasure_id": suppress(acme, phrase="nothing at all")["id"],
        "claim_id": ok(alice.post("/claims", json=cited), 201)["id"],
        "conflict_id": conflicts(acme)[0]["id"],
        "ruling_id": conflicts(acme)[0]["id"],
        "entity_id": entity["id"],
        "link_id": tie["id"],
        "slug": "zircon-skill",
        "memory_id": memory["id"],
        "agent_id": "zircon-agent",
        "key_id": spy.key_id,
        "tenant_id": "acme",
        "doc_id": "zircon",
        "name": "free",
        "user_id": "ann",
        "role": "strong",
        "rollback_id": rollback["id"],
        "change_id": ok(acme.get("/changes", params={"kind": "keystone"}))["items"][0]["id"],
        "run_id": ok(acme.post("/redaction/runs", json={"dry_run": True}), 202)["id"],
    }
    bodies = [
        {},
        {"query": "zircon launch code"},
        {"ids": [memory["id"]]},
        {"status": "archived"},
        {"trust_level": 3},
        {"decision": "accept", "trust_level": 2},
        {"since": "2020-01-01"},
        {"text": "Sample"},
        {"actions": {}},
        {"files": {}, "root": "zircon"},
        {"reason": "Because"},
        {"collection": "notes"},
        {"url": "http://127.0.0.1/hook"},
        {"outcome": "Done", "outcome_type": "failure", "related_ids": [memory["id"]]},
        document | {"data": {}},
        {"model": "any", "base_url": "http://127.0.0.1/v1"},
        {"content": "A document about the launch."},
        {"facts": [{"content": "Planted"}]},
        rule | {"doc_id": "planted", "content": "Planted"},
        {"agent_id": "minted", "initial_trust": 3},
        {"memory_id": memory["id"]},
        {"memory_id": memory["id"], "content": "Replaced"},
        {"bead_ids": [tie["target_id"]]},
        {"request": {"raw_query": "why zircon"}},
        {"focus": "patterns", "scope": "all"},
        {"session_id": "s1"},
        {"keep": "later"},
        {"client": "walker", "version": "1", "skills": {}},
        {"selector": {"phrase": "zircon"}},
        {"selector": {"phrase": "zircon"}, "digest": "guessed"},
        {"kind": "crystallize"},
        cited,
        {"into_id": entity["id"]},
        {"source_id": tie["target_id"], "relation": "led_to", "target_id": memory["id"]},
        {"items": [{"content": "Planted"}]},
        {"records": [{"record": "end"}]},
        {"notes": [{"content": "Planted", "agent_id": "alice"}]},
        {"content": "Overwritten", "supersedes_id": memory["id"]},
    ]

    run = {"id": ok(acme.post("/crystallize", json={}))["report_id"]}
    attempt = {"X-Bulk-Attempt-Id": "walk"}

    def walk(client, bodies=bodies, **params):
        for (method, route), handler in GUARDED.items():
            ids = known | ({"key_id": tenant_key["id"]} if "tenant-keys" in route else {})
            ids |= {"run_id": run["id"]} if route.startswith(("upkeep", "crystallize")) else {}
            path = "/" + re.sub(r"<(?:\w+:)?(\w+)>", lambda name, ids=ids: ids[name[1]], route)
            for body in [{}] if method in ("GET", "DELETE") else fitting(bodies, handler):
                reply = client.request(method, path, json=body, params=params, headers=attempt)
                yield route, reply

    return walk


def test_the_walk_finds_the_routes():
    assert {("POST", "search"), ("DELETE", "memories/<memory_id>")} <= set(GUARDED)


def test_no_route_answers_without_a_key(walk):
    for route, reply in walk(Api(), [{}]):
        if route in KEY_IS_OPTIONAL:
            assert reply.json().get("tenant_id") is None
        else:
            refused(reply, 401, "MISSING_API_KEY")


@pytest.mark.parametrize("kind", ["agent", "tenant"])
def test_no_route_answers_a_revoked_key(walk, acme, kind):
    if kind == "agent":
        issued = ok(acme.post("/admin/agent-keys/provision", json={"agent_id": "gone"}), 201)
    else:
        issued = ok(acme.post("/admin/tenant-keys", json={}), 201)
    ok(acme.delete(f"/admin/{kind}-keys/{issued['id']}"), 204)

    for _, reply in walk(Api(issued["raw_key"]), [{}]):
        refused(reply, 401, "INVALID_API_KEY")


@pytest.mark.parametrize("key", ["globex", "outsider"])
def test_no_route_shows_or_changes_anything_of_another_tenant(walk, request, key):
    client = request.getfixturevalue(key)
    before = everything_stored("acme")

    for route, reply in walk(client):
        assert reply.status_code < 500, route
        assert "zircon-" not in reply.text, route
        if "<" in route and "user_id" not in route:
            assert not reply.is_success, route
    assert everything_stored("acme") == before


@pytest.mark.parametrize("key", ["globex", "outsider"])
def test_no_route_lets_a_key_name_another_tenant(walk, request, key):
    for _, reply in walk(request.getfixturevalue(key), [{}], tenant_id="acme"):
        refused(reply, 403)


def test_no_route_answers_a_suspended_tenant(walk, operator, acme):
    ok(operator.post("/admin/tenants/acme/suspend"))

    for _, reply in walk(acme, [{}]):
        refused(reply, 403)


def test_no_admin_route_answers_an_agent(walk, acme):
    statuses = defaultdict(set)
    for route, reply in walk(acme.provision("chief", trust=3)):
        if route.startswith(FOR_ADMINS) or "rollback" in route or "/access/" in route:
            statuses[reply.request.method, route].add(reply.status_code)

    # A 422 alone would mean that no body of the walk got as far as the check.
    assert {route: seen - {422} for route, seen in statuses.items()} == {r: {403} for r in statuses}


def test_every_route_refuses_an_unknown_parameter(walk, acme):
    for route, reply in walk(acme, [{}], flete="red"):
        if not route.startswith(("admin/tenants", "admin/plans")):
            assert "flete" in refused(reply, 422)["message"], route


@pytest.mark.parametrize("kind", ["agent", "tenant"])
def test_no_route_lets_a_read_only_key_change_anything(walk, acme, kind):
    if kind == "agent":
        reader = acme.provision("zircon-agent-3", trust=3, read_only=True)
    else:
        reader = Api(ok(acme.post("/admin/tenant-keys", json={"read_only": True}), 201)["raw_key"])
    before = acme.audit(limit=1)[0]["seq"]

    answered = {(r.request.method, route) for route, r in walk(reader) if r.is_success}

    posts = {route for method, route in answered if method != "GET"}
    reads = {"search", "recall", "documents/query", "documents/search", "skills/installable"}
    reads |= {"compact/recall", "compact/memory_stats"}
    reads |= {f"memory/{name}" for name in ("trace", "execute", "recall", "hydrate")}
    assert (
        reads
        <= posts
        <= reads
        | {"heartbeat", "redaction/preview", "erasures/preview", "memories/<memory_id>/reveal"}
    )
    with inside():
        later = Entry.objects.filter(seq__gt=before)
        assert set(later.values_list("action", flat=True)) <= {"refuse", "export", "reveal"}
