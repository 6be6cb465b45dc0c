import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.api import ok, refused
from tests.conftest import everything_stored
from tests.skills.steps import approved, report

TIMEOUT = "The payments migration timed out waiting for a lock on the orders table."
TIMEOUT_AGAIN = "Lock timeout on the orders table while running the payments migration."


def send(api, **fields):
    return api.post("/evolve/report", json={"outcome": "Done.", "outcome_type": "success"} | fields)


@pytest.mark.parametrize(
    ("outcome_type", "old", "new"),
    [
        ("success", 0.5, 0.6),
        ("failure", 0.5, 0.35),
        ("partial", 0.5, 0.53),
        ("success", 0.95, 1),
        ("failure", 0.1, 0.05),
        ("failure", 0.01, 0.01),
    ],
)
def test_an_outcome_moves_weights_within_bounds(alice, bob, outcome_type, old, new):
    memory = alice.write("Retry with a backoff", weight=old)

    reply = report(bob, outcome_type, related_ids=[memory["id"]])

    moved = {"old_weight": old, "new_weight": new, "delta": pytest.approx(new - old)}
    assert reply["weight_adjustments"] == [{"memory_id": memory["id"]} | moved]
    assert alice.read(memory)["weight"] == new


def test_one_agent_cannot_pump_a_weight(acme, alice, bob):
    memory = alice.write("Retry with a backoff. " * 200)
    (chunk, *_) = alice.list(parent_id=memory["id"])

    def praise(number):
        return report(alice, "success", f"Win {number}", related_ids=[memory["id"], chunk["id"]])

    with ThreadPoolExecutor(4) as threads:
        replies = list(threads.map(praise, range(8)))

    assert alice.read(memory)["weight"] == alice.read(chunk)["weight"] == 0.6
    assert [r["weight_adjustment_skipped_reason"] for r in replies].count("repeat") == 7
    refused(send(acme, agent_id="made-up", related_ids=[memory["id"]]), 403, "AGENT_NOT_REGISTERED")
    report(bob, "success", related_ids=[memory["id"]])
    assert alice.read(memory)["weight"] == 0.7


def test_what_is_hidden_is_as_what_is_missing(alice, carol):
    hidden = alice.write("Retry with a backoff")

    reply = report(carol, "failure", related_ids=[hidden["id"], str(uuid.uuid4())], skills=["none"])

    assert (reply["out_of_scope_count"], reply["weight_adjustments"]) == (3, [])
    assert alice.read(hidden)["weight"] == 0.5


def test_a_skill_is_named_by_slug_or_by_id(reviewer, alice, bob):
    approved(reviewer, alice)
    (skill,) = ok(alice.get("/skills/installable"))

    report(alice, "success", skills=["rotate-certs"])
    reply = report(bob, "success", related_ids=[skill["id"]])

    moved = {"doc_id": "rotate-certs", "old_weight": 0.6, "new_weight": 0.7, "delta": 0.1}
    assert (reply["skill_adjustments"], reply["out_of_scope_count"]) == ([moved], 0)


def test_the_outcome_is_a_redacted_memory_in_its_scope(acme, alice, bob):
    lead = acme.provision("lead", trust=2)

    own = report(alice, "success", "Mailed dana@example.com")
    shared = report(lead, "success", scope="fleet", fleet_id="ops")

    stored = alice.read({"id": own["outcome_id"]})
    assert (stored["memory_type"], stored["content"]) == ("outcome", "Mailed «EMAIL»")
    assert "dana@" not in everything_stored()
    assert [memory["id"] for memory in bob.list()] == [shared["outcome_id"]]
    refused(send(alice, scope="all"), 403, "AGENT_TRUST_TOO_LOW")
    refused(send(lead, scope="fleet"), 422)
    refused(send(lead, related_ids=[str(uuid.uuid4()) for _ in range(51)]), 422)


def test_a_repeated_failure_becomes_one_proposed_rule(alice):
    used = {"related_ids": [alice.write("Run migrations at noon")["id"]]}
    assert report(alice, "failure", TIMEOUT, **used)["rule_skipped_reason"] == "first_failure"
    unlike = report(alice, "failure", "The newsletter bounced for half of the list.", **used)
    assert unlike["rules_generated"] == []

    (rule,) = report(alice, "failure", TIMEOUT_AGAIN, **used)["rules_generated"]

    stored = alice.read({"id": rule["rule_memory_id"]})
    assert (stored["memory_type"], stored["status"], stored["visibility"]) == (
        "rule",
        "pending",
        "scope_agent",
    )
    assert (rule["condition"], rule["confidence"]) == (TIMEOUT_AGAIN, 0.5)
    assert "Run migrations at noon" in rule["action"]
    assert report(alice, "failure", TIMEOUT)["rule_skipped_reason"] == "already_proposed"
    assert report(alice, "success", TIMEOUT)["rule_skipped_reason"] == "not_a_failure"


def test_only_failures_that_the_agent_can_read_count(acme, alice, bob):
    report(alice, "failure", TIMEOUT)
    assert report(bob, "failure", TIMEOUT)["rules_generated"] == []

    shared = {"scope": "fleet", "fleet_id": "ops"}
    report(acme.provision("one", trust=2), "failure", TIMEOUT, **shared)
    (rule,) = report(acme.provision("two", trust=2), "partial", TIMEOUT_AGAIN, **shared)[
        "rules_generated"
    ]

    assert bob.read({"id": rule["rule_memory_id"]})["visibility"] == "scope_team"
    assert rule["confidence"] == 0.6


def test_a_rollback_takes_back_what_outcomes_did_to_weights(reviewer, alice, bob):
    memory = alice.write("Retry with a backoff")
    approved(reviewer, alice)
    report(bob, "failure", related_ids=[memory["id"]], skills=["rotate-certs"])
    report(alice, "success", related_ids=[memory["id"]])

    def weights():
        return alice.read(memory)["weight"], ok(alice.get("/skills/installable"))[0]["data"][
            "weight"
        ]

    done = ok(reviewer.post("/agents/bob/rollback", json={"since": "2020-01-01"}))
    assert (done["weights"], weights()) == ([memory["id"], "rotate-certs"], (0.6, 0.5))

    ok(reviewer.post(f"/rollbacks/{done['id']}/undo"))
    assert weights() == (0.45, 0.35)


def test_failures_in_one_form_make_a_rule_only_if_their_causes_are_alike(alice):
    causes = [
        "The newsletter bounced for half of the list.",
        "The supplier's spreadsheet had garbled accents.",
        "Terraform could not acquire its state lock.",
        "The login test clicked before the page had loaded.",
        "A customer was charged twice in Stripe.",
        TIMEOUT,
        TIMEOUT_AGAIN,
    ]
    form = "Severity: medium. Environment: production. Cause: {} Next: on-call paged, ticket open."

    replies = [report(alice, "failure", form.format(cause)) for cause in causes]

    # The form is known for one from its fifth use.
    assert [reply["rule_skipped_reason"] for reply in replies[4:]] == [*["first_failure"] * 2, None]
