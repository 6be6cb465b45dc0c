from pathlib import Path

from fleetlore_cli.commands.connecting import SKILL
from tests.api import Api
from tests.serving.server import free_port
from tests.settings import OPERATOR_KEY
from tests.skills.steps import upload, zipped

ROOT = Path(__file__).parents[2]


def test_tenants_agents_and_keys_are_managed(server, run):
    tenant = run(OPERATOR_KEY, "tenants create cli --json")["raw_key"]
    assert "\ncli " in run(OPERATOR_KEY, "tenants list")
    first = run(tenant, "agents create 'bot .' --fleet ops --trust 2 --json")
    assert "exists" in run(tenant, "agents create 'bot .'", 1)
    moved = run(OPERATOR_KEY, "agents update 'bot .' --fleet sales --tenant cli --json")
    assert (moved["fleet_id"], moved["trust_level"]) == ("sales", 2)

    second = run(tenant, f"keys rotate {first['id']} --json")
    assert "INVALID_API_KEY" in run(first["raw_key"], "whoami", 1)
    assert run(second["raw_key"], "whoami --json")["agent_id"] == "bot ."
    spare = run(tenant, "keys issue --for-tenant --read-only --json")
    run(tenant, f"keys revoke {spare['id']}")
    assert Api(spare["raw_key"], server.url).get("/agents").status_code == 401
    assert len(run(tenant, "keys list --json")) == 4
    run(tenant, "keys issue --for misspelt", 1)
    run(tenant, "agents delete 'bot .'")
    assert run(tenant, "agents list --json") == []

    run(OPERATOR_KEY, "tenants suspend cli")
    assert "suspended" in run(tenant, "agents list", 1)
    assert run(OPERATOR_KEY, "tenants resume cli --json")["suspended_at"] is None

    assert "grace_days" in run(OPERATOR_KEY, "tenants delete cli --grace-days -1", 1)
    assert run(OPERATOR_KEY, "tenants delete cli --json")["delete_after"]
    assert "TENANT_DELETED" in run(tenant, "agents list", 1)
    assert run(OPERATOR_KEY, "tenants undelete cli --json")["delete_after"] is None


def test_text_is_written_from_a_pipe_and_cannot_steer_the_terminal(run, agent):
    text = "Quokka \x1b[2J\nfacts für alle"
    written = run(agent.key, "write - --json", input=text.encode("utf-8-sig"))
    assert written["content"] == text
    assert run(agent.key, "search quokka -k 1").endswith("Quokka \\x1b[2J facts für alle\n")
    assert run(agent.key, "search quokka -k 1 --json")[0]["id"] == written["id"]


def test_exit_codes_tell_failures_apart(run, agent):
    assert "memory_type" in run(agent.key, "write x --type nonsense", 1)
    assert "utf-8" in run(agent.key, "write -", 1, input=b"\xff")
    assert "--key" in run(None, "search x", 2)
    assert "cannot be reached" in run("k", f"search x --url http://127.0.0.1:{free_port()}", 3)


def test_the_shipped_skill_is_a_valid_and_clean_one(run, agent):
    assert SKILL.read_text() in run(None, "connect cursor --skill")
    imported = upload(agent, zipped({"shared-memory/SKILL.md": SKILL.read_text()})).json()
    assert imported["data"]["scan"]["findings"] == []


def test_a_newcomers_mistakes_say_what_to_do(run, tenant):
    assert "that is --agent" in run(tenant.key, "write Hello", 1)
    assert "that is --tenant" in run(OPERATOR_KEY, "search x", 1)
    assert "Use `search`" in run(tenant.key, "recall x", 2)
    assert "a dotted name" in tenant.put("/settings", json={"llm.enabled": False}).text

    run(OPERATOR_KEY, f"tenants delete {tenant.tenant_id}")
    assert "name is free soon after" in run(OPERATOR_KEY, f"tenants create {tenant.tenant_id}", 1)
