import csv
import hashlib
import io
import json

import pytest
from django.db import DatabaseError, connection, transaction

from audit import checkpoints
from audit.models import Entry
from audit.services import record
from core.actor import Actor, Credential
from tenants.models import Tenant
from tests.api import Api, at, ok, refused
from tests.conftest import inside


@pytest.fixture
def head(acme, alice):
    alice.write_all([f"Note {n}" for n in range(6)])
    return acme.audit(limit=1)[0]["seq"]


def tamper(statements):
    """As the database's superuser can, with the trigger switched off."""
    with inside(), connection.cursor() as cursor:
        cursor.execute(f"SET LOCAL session_replication_role = replica; {statements}")


def verify(api, **params):
    return ok(api.get("/audit-log/verify", params=params))


def first_broken(api):
    verdict = verify(api)
    assert not verdict["valid"]
    return verdict["first_broken"]["seq"], verdict["first_broken"]["reason"]


def test_a_sound_chain_verifies_whole_or_in_parts(acme, head):
    whole, start = verify(acme), verify(acme, limit=3)
    rest = verify(acme, after_seq=start["head_seq"])

    assert whole["valid"]
    assert whole["verified_count"] == whole["head_seq"] == whole["checkpoint_seq"] == head
    assert (start["truncated"], rest["truncated"]) == (True, False)
    assert start["verified_count"] + rest["verified_count"] == head


@pytest.mark.parametrize(
    "statement",
    ["UPDATE audit_entry SET action = 'x'", "DELETE FROM audit_entry", "TRUNCATE audit_entry"],
)
def test_the_database_refuses_changes(head, statement):
    with (
        inside(),
        connection.cursor() as cursor,
        pytest.raises(DatabaseError, match="only be added"),
    ):
        cursor.execute(statement)


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ("UPDATE audit_entry SET agent_id = 'bob' WHERE seq = 4", (4, "event_hash_mismatch")),
        ("UPDATE audit_entry SET detail = '{}' WHERE seq = 4", (4, "event_hash_mismatch")),
        ("DELETE FROM audit_entry WHERE seq = 4", (5, "seq_gap")),
        ("DELETE FROM audit_entry WHERE seq > 4", (5, "tail_truncated")),
        ("DELETE FROM audit_entry", (1, "tail_truncated")),
        (
            "UPDATE audit_entry SET seq = seq + 100 WHERE seq IN (4, 5);"
            "UPDATE audit_entry SET seq = 109 - seq WHERE seq > 100",
            (4, "prev_hash_mismatch"),
        ),
    ],
)
def test_tampering_is_named(acme, head, statements, expected):
    tamper(statements)

    assert first_broken(acme) == expected


def test_new_entries_do_not_cover_a_cut_tail(acme, alice, head):
    tamper("DELETE FROM audit_entry WHERE seq > 4")

    for n in range(8):
        alice.write(f"Later {n}")

    assert first_broken(acme) == (head, "checkpoint_mismatch")


def test_a_recomputed_chain_is_caught(acme, head):
    with inside():
        entry = Entry.objects.get(seq=head)
    entry.agent_id = "bob"
    tamper(
        f"UPDATE audit_entry SET agent_id = 'bob', hash = '{entry.computed_hash()}' "
        f"WHERE seq = {head}"
    )

    assert first_broken(acme) == (head, "checkpoint_mismatch")


def test_a_checkpoint_cannot_be_moved_back(acme, head):
    fourth = acme.audit(before_seq=5, limit=1)[0]
    file = checkpoints.path(Tenant.objects.get(slug="acme").schema_name)
    tamper("DELETE FROM audit_entry WHERE seq > 4")

    file.write_text(json.dumps(json.loads(file.read_text()) | {"seq": 4, "hash": fourth["hash"]}))

    assert first_broken(acme) == (0, "checkpoint_invalid")


def test_refusals_are_logged_with_who_tried_what(acme, alice, bob):
    memory = alice.write("Zircon")
    refused(bob.patch(at(memory), json={"content": "Zircon two"}), 403)
    refused(bob.get("/memories", params={"tenant_id": "zircon"}), 403)
    ok(acme.delete(f"/admin/agent-keys/{bob.key_id}"), 204)
    refused(bob.get("/agents/zircon"), 401)
    refused(Api("unknown").get("/memories"), 401)

    revoked, mismatch, edit = acme.audit(action="refuse")

    assert {entry["agent_id"] for entry in (revoked, mismatch, edit)} == {"bob"}
    assert (edit["resource_id"], edit["detail"]["code"]) == (memory["id"], "AGENT_TRUST_TOO_LOW")
    assert edit["detail"]["attempt"] == "PATCH /api/v1/memories/<memory_id>"
    assert (mismatch["detail"]["code"], revoked["key_id"]) == ("TENANT_MISMATCH", bob.key_id)
    assert "zircon" not in str(acme.audit()).lower()


def test_json_lines_can_be_verified_elsewhere(acme, head):
    covered = "prev_hash seq id created_at action resource_type resource_id detail credential"
    covered += " key_id agent_id person request_id"

    lines = [json.loads(line) for line in acme.get("/audit-log/export").text.splitlines()]

    assert [line["seq"] for line in lines] == list(range(1, head + 2))
    assert lines[-1]["action"] == "export"
    for line in lines:
        text = json.dumps([line[n] for n in covered.split()], sort_keys=True, separators=(",", ":"))
        assert hashlib.sha256(text.encode()).hexdigest() == line["hash"]


def test_csv_is_safe_to_open_in_a_spreadsheet(acme):
    names = ['=HYPERLINK("x")', "+1", "-2", "@SUM(A1)", 'zoë, "z"']
    for name in names:
        acme.write("x", agent_id=name)

    reply = acme.get("/audit-log/export", params={"format": "csv", "resource_type": "memory"})

    rows = list(csv.DictReader(io.StringIO(reply.content.decode("utf-8-sig"))))
    assert [row["agent_id"] for row in rows] == [f"'{name}" for name in names[:4]] + names[4:]


def test_overlapping_exports_hold_their_own_tenants_rows(
    acme, globex, alice, outsider, monkeypatch
):
    monkeypatch.setattr("core.api.streaming._LINES_A_PIECE", 1)
    alice.write("One")
    outsider.write("Two")

    with (
        acme.stream("GET", "/audit-log/export") as ours,
        globex.stream("GET", "/audit-log/export") as theirs,
    ):
        pairs = list(zip(ours.iter_lines(), theirs.iter_lines(), strict=True))

    for side, api in enumerate((acme, globex)):
        assert [json.loads(pair[side])["id"] for pair in pairs] == [e["id"] for e in api.audit()][
            ::-1
        ]


@pytest.mark.parametrize("number", [-0.0, 1e-7, 1e22, 1.5e300, 2.0])
def test_any_number_in_an_entry_verifies(acme, number):
    with inside(), transaction.atomic():
        record(Actor(Credential.SYSTEM), "update", "agent", "alice", knob=number)

    assert ok(acme.get("/audit-log/verify"))["valid"]
