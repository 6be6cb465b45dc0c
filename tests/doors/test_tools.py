import json

import jsonschema
import pytest
from django.db import connection

from core.batching import flush_all
from fleetlore.mcp.describing import describe
from fleetlore.mcp.surfaces import COMPACT, FULL
from tests.api import Api, contents, ok
from tests.conftest import everything_stored
from tests.doors.tools import call, failure, result_of, text_of, use
from tests.knowledge.facts.steps import settled

TOOLS = [*FULL.tools, *COMPACT.tools]
RULE = {"doc_id": "kind", "title": "Kind", "content": "Be kind.", "weight": "low"}


@pytest.mark.parametrize("tool", TOOLS, ids=lambda tool: tool.name)
def test_a_tool_is_described_in_plain_schemas(tool):
    listed = describe(tool)
    for schema in (listed.input_schema, listed.output_schema):
        jsonschema.Draft202012Validator.check_schema(schema)
        assert schema["type"] == "object"
        assert "$ref" not in json.dumps(schema)
    assert listed.input_schema["additionalProperties"] is False
    assert listed.annotations.read_only_hint == (tool.effect == "reads")


def test_every_tool_needs_a_usable_key_and_knows_its_arguments(acme, alice, operator):
    gone = acme.provision("gone")
    ok(acme.delete(f"/admin/agent-keys/{gone.key_id}"), 204)
    operator.headers["X-Tenant-ID"] = "acme"
    for tool in TOOLS:
        failure(Api(), tool.name, "MISSING_API_KEY")
        failure(gone, tool.name, "INVALID_API_KEY")
        failure(operator, tool.name, "FORBIDDEN")
        assert "flete: Unknown" in failure(alice, tool.name, "INVALID_ARGUMENTS", flete=None)
        assert connection.schema_name == "public"


def test_a_misspelt_argument_is_named_with_the_right_one(alice):
    said = failure(alice, "caura_recall", "INVALID_ARGUMENTS", query="x", flete_ids=["red"])
    assert "Did you mean fleet_ids?" in said
    failure(alice, "caura_recall", "INVALID_ARGUMENTS", query="x", url="/mcp?flete_id=red")
    assert "caura_recall" in failure(alice, "caura_recal", "NOT_FOUND")


def test_what_one_writes_a_teammate_recalls_redacted(acme, alice, bob, carol, outsider):
    written = use(alice, "caura_write", content="Ask ops@example.com about deploys.", weight=None)
    assert written["content"] == "Ask «EMAIL» about deploys."
    assert acme.audit()[0]["resource_id"] == written["id"]
    found = use(bob, "caura_recall", query="deploys", top_k=10_000, include_brief=True)
    assert contents(found["results"]) == [written["content"]]
    assert "[1]" in found["brief"]["summary"]
    for stranger in (carol, outsider):
        assert use(stranger, "caura_recall", query="deploys")["results"] == []
        failure(stranger, "caura_manage", "NOT_FOUND", op="read", memory_id=written["id"])
    assert use(bob, "caura_recall", query="deploys", filter_agent_id="dave")["results"] == []
    flush_all()
    assert bob.read(written)["recall_count"] == 1


def test_a_repeat_succeeds_as_a_duplicate(alice):
    first = use(alice, "caura_write", content="Once.")
    again = use(alice, "caura_write", content="Once.")
    assert (again["status"], again["existing_id"]) == ("duplicate", first["id"])


def test_a_batch_shares_its_fields_and_is_checked_whole(alice):
    items = [{"content": "One."}, {"content": "Two.", "weight": 0.9}]
    assert use(alice, "caura_write", items=items, weight=0.1)["created"] == 2
    assert sorted(memory["weight"] for memory in alice.list()) == [0.1, 0.9]
    failure(alice, "caura_write", "INVALID_BATCH_ITEM", items=[{"content": "Three."}, "Four."])
    failure(alice, "caura_write", "BATCH_TOO_LARGE", items=items * 51)
    failure(alice, "caura_write", "INVALID_ARGUMENTS", items=items, content="Both.")
    assert len(alice.list()) == 2


def test_the_key_decides_who_acts(acme, alice, bob):
    assert use(alice, "caura_write", content="Mine.", agent_id="bob")["agent_id"] == "alice"
    for unnamed in ({}, {"agent_id": "mcp-agent"}):
        failure(acme, "caura_write", "MISSING_AGENT_ID", content="Whose?", **unnamed)
    assert use(acme, "caura_write", content="His.", agent_id="bob")["agent_id"] == "bob"


def test_the_fleet_in_the_address_is_a_default_and_grants_nothing(acme, alice, carol):
    alice.write("Ops fact.")
    carol.write("Sales fact.")
    reader, url = acme.provision("reader", trust=2), "/mcp?fleet_id=sales"
    assert contents(use(reader, "caura_recall", query="fact", url=url)["results"]) == [
        "Sales fact."
    ]
    named = use(reader, "caura_recall", query="fact", fleet_ids=["ops"], url=url)
    assert contents(named["results"]) == ["Ops fact."]
    assert use(reader, "caura_stats", scope="fleet", url=url)["by_agent"] == {"carol": 1}
    assert use(reader, "caura_write", content="At home.", url=url)["fleet_id"] == "ops"
    for name in ("caura_recall", "recall_memory"):
        failure(alice, name, "FLEET_SCOPE_FORBIDDEN", query="fact", url=url)
    assert acme.audit()[0]["detail"]["attempt"] == "POST /mcp recall_memory"


def test_a_memory_is_managed_through_its_life(alice, bob):
    old = use(alice, "caura_write", content="The port is 80.")
    new = use(alice, "caura_write", content="The port is 443.", supersedes_id=old["id"])

    def manage(op, memory=new, **fields):
        return use(alice, "caura_manage", op=op, memory_id=memory["id"], **fields)

    assert manage("lineage")["superseded_by"]["id"] == old["id"]
    assert [each["id"] for each in manage("lineage", old)["supersessors"]] == [new["id"]]
    assert manage("update", title="Port")["version"] == 2
    assert manage("transition", status="confirmed")["old_status"] == "active"
    assert manage("read")["title"] == "Port"
    failure(bob, "caura_manage", "AGENT_TRUST_TOO_LOW", op="delete", memory_id=new["id"])
    unused = {"op": "delete", "memory_id": new["id"], "status": "outdated"}
    assert "status" in failure(alice, "caura_manage", "INVALID_ARGUMENTS", **unused)
    assert "memory_id" in failure(alice, "caura_manage", "INVALID_ARGUMENTS", op="read")
    manage("delete")
    gone = use(alice, "caura_manage", op="bulk_delete", memory_ids=[old["id"], new["id"]])
    assert (gone["deleted"], gone["requested"]) == (1, 2)


def test_lists_and_counts_follow_their_scope(alice, bob):
    alice.write_all([f"Fact {n}" for n in range(52)])
    bob.write("Bob's.")
    first = use(alice, "caura_list", limit=500)
    assert first["count"] == 50
    assert use(alice, "caura_list", cursor=first["next_cursor"])["count"] == 2
    assert use(alice, "caura_stats", scope="fleet")["total"] == 53
    failure(alice, "caura_list", "AGENT_TRUST_TOO_LOW", scope="all")


def test_documents(alice, carol):
    named = {"collection": "hosts", "doc_id": "db/1"}
    actions = [use(alice, "caura_doc", op="write", data={"port": n}, **named) for n in (1, 2)]
    assert [each["action"] for each in actions] == ["created", "updated"]
    assert use(alice, "caura_doc", op="read", order="asc", **named)["data"] == {"port": 2}
    assert use(alice, "caura_doc", op="query", collection="hosts", where={"port": 1})["count"] == 0
    assert use(alice, "caura_doc", op="search", query="port")["count"] == 1
    assert use(alice, "caura_doc", op="list_collections")["collections"][0]["name"] == "hosts"
    failure(carol, "caura_doc", "NOT_FOUND", op="read", **named)
    assert use(alice, "caura_doc", op="delete", **named)["deleted"]


def test_tuning_outcomes_and_keystones(acme, alice):
    memory = alice.write("Restart the cache.")
    assert use(alice, "caura_tune", top_k=1)["search_profile"] == {"top_k": 1}
    assert use(alice, "caura_tune", reset=True)["search_profile"] == {}
    report = {"outcome": "It worked.", "outcome_type": "success", "related_ids": [memory["id"]]}
    assert use(alice, "caura_evolve", **report)["weight_adjustments"][0]["delta"] == 0.1

    failure(alice, "caura_keystones_set", "AGENT_TRUST_TOO_LOW", op="set", scope="tenant", **RULE)
    use(acme, "caura_keystones_set", op="set", scope="tenant", **RULE)
    assert use(alice, "caura_keystones")["rules"][0]["data"]["content"] == "Be kind."
    use(acme, "caura_keystones_set", op="delete", doc_id="kind")
    assert use(alice, "caura_keystones")["count"] == 0


def test_a_read_only_key_reads_and_changes_nothing(acme, alice):
    memory = alice.write("Stays.")
    reader = acme.provision("alice", read_only=True)
    assert use(reader, "caura_manage", op="read", memory_id=memory["id"])["content"] == "Stays."
    for tool in TOOLS:
        if tool.effect != "reads":
            failure(reader, tool.name, "READ_ONLY_CREDENTIAL", op="delete")


def test_a_plans_rate_is_shared_with_rest(operator, alice):
    ok(operator.put("/admin/plans/slow", json={"searches_per_minute": 1}))
    ok(operator.put("/admin/tenants/acme/plan", json={"plan": "slow"}))
    alice.search("first")
    failure(alice, "caura_recall", "RATE_LIMITED", query="second")


@pytest.mark.parametrize("value", ["\x00", "\ud800", -1, 10**30, [], {"a": [None]}, True])
def test_no_value_of_any_argument_is_a_server_error(alice, value):
    sound = {"query": "x", "content": "x", "op": "query", "collection": "c"}
    before = everything_stored("globex")
    for tool in TOOLS:
        fields = tool.arguments.model_fields
        for name in fields:
            given = {key: sound[key] for key in sound.keys() & fields.keys()} | {name: value}
            assert "INTERNAL_ERROR" not in str(call(alice, tool.name, **given)), (tool.name, name)
    assert everything_stored("globex") == before


def test_a_null_in_an_item_does_not_widen_a_private_batch(alice, bob):
    items = [{"content": "Mine.", "visibility": None, "write_mode": None}]
    use(alice, "caura_write", items=items, visibility="scope_agent")
    assert (len(alice.list()), bob.list()) == (1, [])


@pytest.mark.parametrize("tool", ["confirm_memory", "fleetlore_confirm"])
def test_a_model_settles_a_mark_in_one_call(alice, bob, tool):
    old = alice.write("The gateway timeout is 30 seconds.")
    new = settled(alice, "The gateway timeout is 45 seconds.")

    read = text_of(bob, "recall_memory", query="gateway timeout")
    assert f"perhaps replaced by {new['id']}" in read.partition(old["id"])[2]
    assert "confirm_memory" in read
    assert use(bob, tool, memory_id=old["id"], still_true=False)["outcome"] == "replaced"
    failure(bob, tool, "NOT_MARKED", memory_id=old["id"], still_true=False)


def test_the_text_of_a_result_is_json_without_what_says_nothing(alice):
    note = "Staging deploys fail while the cache is cold, so warm it first with the nightly job."
    written = result_of(alice, "caura_write", content=note, metadata={"owner": None})
    kept = {name: value for name, value in written.structured_content.items() if value is not None}
    assert json.loads(written.content[0].text) == kept
    assert kept["metadata"] == {"owner": None}

    found = result_of(alice, "caura_recall", query="staging deploys")
    (hit,), (whole,) = (
        json.loads(found.content[0].text)["results"],
        found.structured_content["results"],
    )
    assert (hit["id"], hit["content"], hit["metadata"]) == (kept["id"], note, {"owner": None})
    assert whole.keys() == written.structured_content.keys() - {"_latency_ms"}
    assert len(found.content[0].text) < len(note) + 450


def test_arguments_may_come_as_strings_and_text_stays_text(alice):
    given = {"weight": "0.7", "metadata": '{"n": "3"}', "run_id": "true", "status": None}
    one = use(alice, "caura_write", content="3", memory_type="lesson", **given)
    assert [one[name] for name in ("content", "memory_type", *given)] == [
        *("3", "lesson", 0.7, {"n": "3"}, "true", "active")
    ]
    items = [{"content": "null", "pinned": "True"}, json.dumps({"content": "[1]", "weight": "1"})]
    assert use(alice, "caura_write", items=json.dumps(items), metadata="null")["created"] == 2
    stored = {memory["content"]: memory for memory in alice.list()}
    assert (stored["null"]["pinned"], stored["[1]"]["weight"]) == (True, 1)

    asked = {"top_k": "1", "fleet_ids": '["ops"]', "include_brief": "true", "diagnostic": "false"}
    found = use(alice, "caura_recall", query="3", **asked)
    assert (found["brief"]["citations"], found["diagnostic"]) == ([one["id"]], None)
    assert len(use(alice, "recall_memory", query="3", top_k="1")["memories"]) == 1
    for wrong in ("three", "true", "[" * 100_000, "9" * 5000):
        assert "top_k" in failure(
            alice, "recall_memory", "INVALID_ARGUMENTS", query="3", top_k=wrong
        )
    failure(alice, "caura_write", "INVALID_ARGUMENTS", content="x", metadata='{"n": NaN}')
