"""A vaulted value is kept, goes only to those with the right, and is destroyed by an erasure."""

import json
import logging
import shutil
import zipfile

import pytest
from django.conf import settings
from django.core.management import call_command
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from fleetlore_common.redaction.spans import PLACEHOLDER
from governance import vault
from governance.redaction import Redactor
from memory.models import Memory
from tests.api import Api, at, ok, refused
from tests.conftest import inside, sweep
from tests.doors.tools import failure, use
from tests.knowledge.causes.steps import tell
from tests.knowledge.facts.steps import settle
from tests.lifecycle.erasure.steps import erase, tables_holding
from tests.lifecycle.porting.steps import exported
from tests.lifecycle.porting.test_sdk import connect
from tests.lifecycle.recovery.steps import faults, fleetlore
from tests.memory.changes.steps import change_of, roll_back, undo

ANN, BEN, PHONE = "zircon@example.com", "ben@example.com", "+1 415 555 0100"


@pytest.fixture
def support(acme):
    acme.configure(governance={"pii": {"action": "vault"}})
    agent = acme.provision("support", fleet="ops")
    ok(acme.patch("/agents/support/trust", json={"reveals": ["email"]}))
    return agent


def reveal(api, memory, **body):
    return api.post(at(memory, "/reveal"), json=body)


def texts(api, memory, **body):
    return ok(reveal(api, memory, **body))["texts"]


def keys():
    with inside():
        return set(map(str, vault.holders()))


def test_a_value_goes_only_to_a_reader_with_the_right_to_its_kind(acme, support, bob, carol):
    memory = support.write(f"Mail {ANN} or call {PHONE}.", metadata={"cc": [BEN]})
    assert (memory["content"], memory["vaulted"]) == (
        "Mail «EMAIL» or call «PHONE».",
        ["email", "phone"],
    )

    reply = reveal(support, memory, reason=f"Ticket 7, {ANN}")

    assert reply.headers["Cache-Control"] == "no-store"
    assert ok(reply)["texts"] == {"content": f"Mail {ANN} or call «PHONE».", "metadata.cc.0": BEN}
    assert ok(reply)["values"][0] == {"kind": "email", "value": ANN, "field": "content", "place": 0}
    (entry,) = acme.audit(action="reveal")
    assert (entry["agent_id"], entry["resource_id"]) == ("support", memory["id"])
    assert (entry["detail"]["kinds"], entry["detail"]["reason"]) == (
        {"email": 2},
        "Ticket 7, «EMAIL»",
    )
    assert texts(acme, memory, kinds=["phone"]) == {"content": f"Mail «EMAIL» or call {PHONE}."}
    refused(reveal(support, memory, kinds=["phone"]), 403, "REVEAL_FORBIDDEN")
    refused(reveal(bob, memory), 403, "REVEAL_FORBIDDEN")
    assert len(acme.audit(action="refuse")) == 2

    granted = change_of(acme.patch("/agents/bob/trust", json={"reveals": ["phone"]}))
    ok(acme.patch("/agents/carol/trust", json={"reveals": ["phone"]}))
    assert PHONE in texts(bob, memory)["content"]
    refused(reveal(carol, memory), 404)
    ok(undo(acme, granted))
    refused(reveal(bob, memory), 403)
    refused(acme.patch("/agents/bob/trust", json={"reveals": ["emails"]}), 422)


def test_the_sdk_and_mcp_reveal_too(support, bob):
    client = connect(support)
    memory = client.remember(f"Mail {ANN}.")

    assert memory.vaulted == ["email"]
    assert client.memories.reveal(memory.id).texts == {"content": f"Mail {ANN}."}
    assert use(support, "fleetlore_reveal", memory_id=memory.id)["values"][0]["value"] == ANN
    failure(bob, "fleetlore_reveal", "REVEAL_FORBIDDEN", memory_id=memory.id)


def test_dropping_a_tenant_destroys_its_keys(operator):
    doomed = Api(ok(operator.post("/admin/tenants", json={"tenant_id": "doomed"}), 201)["raw_key"])
    doomed.configure(governance={"pii": {"action": "vault"}})
    doomed.write(f"Mail {ANN}.", agent_id="a")
    (key,) = settings.VAULT_DIR.glob("*/*")

    ok(operator.delete("/admin/tenants/doomed", params={"grace_days": 0}), 202)
    sweep()

    assert not key.parent.exists()


def test_it_reaches_no_table_provider_log_export_or_backup(acme, support, llm, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    memory = support.write(f"We decided to send each invoice to {ANN}. " * 60)
    tell(support, f"My address is {ANN}.", user_id="u1")
    support.search(f"who is {ANN}?")
    ok(reveal(support, memory))
    sweep()
    fleetlore("backup", tmp_path / "all.zip")

    with zipfile.ZipFile(tmp_path / "all.zip") as backup:
        saved = b"".join(map(backup.read, backup.namelist()))
    sent = json.dumps(llm.bodies("chat/completions"))
    assert "EMAIL" in sent
    assert "zircon" not in f"{sent} {exported(acme)} {caplog.text} {saved!r}"
    assert tables_holding("zircon") == set()
    assert not any(file.read_bytes() in saved for file in settings.VAULT_DIR.glob("*/*"))


def test_credentials_and_cards_are_never_vaulted(acme, support):
    pattern = {"name": "account", "regex": r"ACC [\d ]+\d", "action": "vault"}
    acme.configure(governance={"pii": {"patterns": [pattern]}})
    said = "password=blue-Otter-42, card 4111 1111 1111 1111, ACC 4111 1111 1111 1111, ACC 12"

    assert [v["value"] for v in ok(reveal(acme, support.write(said)))["values"]] == ["ACC 12"]
    policy = {"governance": {"pii": {"actions": {"credit_card": "vault"}}}}
    assert "never vaulted" in refused(acme.put("/settings", json=policy), 422)["message"]


A, B, C = (f"{name}@example.com" for name in "abc")
KEPT = {
    "Ann: {A}\nBob: {B}\nCy: {C}": ["Ann: {A}\nCy: {C}", "Cy: {C}\nAnn: {A}, who is new"],
    "| Ann | {A} |\n| Bob | {B} |\n| Cy | {C} |": ["| Ann | {A} |\n| Cy | {C} |"],
    "{A}\n{B}": ["Both:\n{A}\n{B}", "«EMAIL»"],
    "Ann is at {A}.": ["Ann is at {A} now. Bob is at «EMAIL».", "Ann left. Cy is at «EMAIL»."],
    "Do not write to {A}; use {B}.": ["Write to «EMAIL»."],
    "Ann is at {A}, and Bob is at {B}": ["Bob is at «EMAIL», and Ann is at «EMAIL»"],
    "CC {A}, {B}, {C} on releases.": ["CC «EMAIL», «EMAIL» on releases."],
    "{A} buys. {B} sells.": ["{B} sells. «EMAIL» rents.", "«EMAIL» rents. «EMAIL» lets."],
}


def test_a_placeholder_keeps_its_own_value_or_none(support):
    for before, afters in KEPT.items():
        for number, after in enumerate(afters):
            typed = after.format(A="«EMAIL»", B="«EMAIL»", C="«EMAIL»")
            old = support.write(before.format(A=A, B=B, C=C), run_id=str(number))
            derived = support.write(typed, derived_from=[old["id"]], run_id=old["id"])
            for memory in (derived, support.edit(old, content=typed)):
                assert texts(support, memory).get("content", typed) == after.format(A=A, B=B, C=C)


def test_an_item_of_a_list_keeps_its_own_value_wherever_it_moves(support):
    def stored(*people):
        data = {"people": [{"name": name, "email": email} for name, email in people]}
        body = {"collection": "crm", "doc_id": "1", "data": data}
        return list(texts(support, ok(support.post("/documents", json=body))).values())

    assert stored(("Ann", A), ("Bob", B)) == [A, B]
    assert stored(("Bob", "«EMAIL»"), ("Cy", C), ("Ann", "«EMAIL»")) == [B, C, A]
    assert stored(("Cy", "«EMAIL»"), ("Di", "«EMAIL»")) == [C]


def test_values_follow_successors_undo_and_rollback(acme, support):
    memory = support.write(f"Ann is at {A}. Ben is at {B}.", metadata={"to": A})
    moved = change_of(support.patch(at(memory), json={"metadata": {"to": B}}))
    version = support.edit(memory, content=f"Ann is at «EMAIL». Ben is at {C}.")["version"]
    assert support.edit(memory, metadata={"to": B})["version"] == version
    right = {"content": f"Ann is at {A}. Ben is at {C}.", "metadata.to": A}

    ok(undo(acme, moved))
    ok(acme.provision("root", trust=3).patch(at(memory), json={"content": f"Use {B}."}))
    roll_back(acme, "root")
    assert texts(support, memory) == right

    olds = [memory, support.write(f"Ann is at {B} (unverified).")]
    news = [support.write("Ann is at «EMAIL».", supersedes_id=old["id"]) for old in olds]
    erase(acme, memory_ids=[memory["id"]])
    assert [texts(support, new)["content"] for new in news] == [
        f"Ann is at {A}.",
        f"Ann is at {B}.",
    ]


def test_an_edit_from_before_a_redaction_run_is_undone_with_its_values(acme, support):
    acme.configure(governance={"pii": {"action": "off"}})
    memory = support.write(f"Refunds go to {A}.", metadata={"to": A})
    edit = {"content": f"Refunds go to {B}.", "metadata": {"to": B}}
    change = change_of(support.patch(at(memory), json=edit))
    acme.configure(governance={"pii": {"action": "vault"}})
    ok(acme.post("/redaction/runs", json={}), 202)
    settle()

    ok(undo(acme, change))

    assert texts(support, memory) == {"content": f"Refunds go to {A}.", "metadata.to": A}


def test_a_users_fact_holds_the_value_that_they_gave(acme, support):
    said = f"Hi, {BEN} sent me. My email is {ANN}."
    beads = [{"id": id} for id in tell(support, said, user_id="u1")["bead_ids"]]
    settle()

    def of(user, bead, **body):
        return support.post(at(bead, "/reveal"), params={"user_id": user}, json=body)

    shown = [ok(of("u1", bead))["texts"].get("content") for bead in beads]
    assert shown == [f"User: My email is {ANN}.", f"User: Hi, {BEN} sent me.", None]
    assert ok(of("u1", beads[0], turn=True))["texts"] == {"data.turns.0.content": said}
    refused(of("u2", beads[0]), 404)

    asked = [{"role": "assistant", "content": f"We are {BEN}. And you?"}]
    answer = tell(support, "", user_id="u1", turns=[*asked, {"role": "user", "content": ANN}])
    assert ok(of("u1", {"id": answer["bead_ids"][1]}))["texts"] == {"content": f"User: {ANN}"}


@pytest.mark.parametrize("selector", [{"user_id": "u1"}, {"phrase": ANN}], ids=str)
def test_after_an_erasure_no_backup_gives_the_value(acme, support, tmp_path, selector):
    support.write(f"Her address is {ANN}.", user_id="u1")
    tell(support, f"My email is {ANN}.", user_id="u1")
    kept = support.write(f"Mail {BEN}.")
    refused(support.post("/memories", json={"content": f"Mail {BEN}."}), 409)
    with inside():
        rows = list(Memory.objects.exclude(id=kept["id"]).values_list("id", "masked_values"))
    sealed = [(id, v["sealed"]) for id, all in rows for some in all.values() for v in some]
    copied = shutil.copytree(settings.VAULT_DIR, tmp_path / "vault")
    fleetlore("backup", tmp_path / "before.zip", "--tenant=acme")

    assert erase(acme, **selector)["counts"]["vault_keys"] == 3

    with inside():
        assert [vault.unseal(*each) for each in sealed] == [None, None]
    for start in (
        lambda: fleetlore("restore", tmp_path / "before.zip", "--replace"),
        lambda: call_command("prepare"),
    ):
        shutil.copytree(copied, settings.VAULT_DIR, dirs_exist_ok=True)
        start()
        assert keys() == {kept["id"]}
    assert texts(support, kept) == {"content": f"Mail {BEN}."}
    next(settings.VAULT_DIR.glob("*/*")).unlink()
    refused(reveal(support, kept), 503, "VAULT_KEY_MISSING")
    assert "have no key: 1" in faults()


def test_a_redaction_run_fills_the_vault_and_empties_it(acme, support):
    def run(action, **body):
        acme.configure(governance={"pii": {"actions": {"phone": action}}})
        started = ok(acme.post("/redaction/runs", json=body), 202)
        settle()
        return ok(acme.get(f"/redaction/runs/{started['id']}"))["changed"]

    run("off")
    lone, memory = support.write(f"Call {PHONE}."), support.write(f"{BEN}, {PHONE}, {ANN}")
    assert (run("vault", dry_run=True), keys()) == ({"memories": 2}, {memory["id"]})

    run("vault")
    assert texts(acme, memory) == {"content": f"{BEN}, {PHONE}, {ANN}"}
    assert run("mask") == {"memories": 2}
    assert (texts(acme, memory), texts(acme, lone)) == ({"content": f"{BEN}, «PHONE», {ANN}"}, {})
    assert len(acme.list(masked_value=PHONE)) == 2


PIECES = [ANN, PHONE, "«EMAIL»", "password=", "phone ", "5550100", " ", ", ", "«", "»", "x", "\n"]


@examples(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_each_placeholder_is_traced_to_what_stood_there(text):
    redactor = Redactor()
    masked, typed = redactor.text(text), PLACEHOLDER.findall(text)
    pieces = redactor.traces[()].pieces if redactor.traces else []
    were = [typed[piece] if isinstance(piece, int) else piece.value for piece in pieces]

    assert len(pieces) == len(PLACEHOLDER.findall(masked))
    # A later pass may take in a placeholder that an earlier one made.
    if not any(not isinstance(piece, int) and "«" in piece.value for piece in pieces):
        assert PLACEHOLDER.sub(lambda _: were.pop(0), masked) == text


def test_an_ingested_row_keeps_its_own_values(acme, support):
    rows = [f"| paying customer | {who} | 555010{n} |" for n, who in enumerate([ANN, BEN, ANN])]
    table = "\n".join(["| Plan | Contact | Phone |", "|---|---|---|", *rows, rows[0]])

    def ingest(agent):
        shown = ok(agent.post("/ingest/preview", json={"content": table, "source_uri": "crm.md"}))
        assert "zircon" not in json.dumps(shown)
        return shown["facts"], ok(agent.post("/ingest/commit", json={"facts": shown["facts"]}))

    facts, stored = ingest(support)

    assert [fact["content"] for fact in facts] == 3 * [
        "Plan: paying customer; Contact: «EMAIL»; Phone: «PHONE»"
    ]
    assert [
        [value["value"] for value in ok(reveal(acme, {"id": id}))["values"]]
        for id in stored["memory_ids"]
    ] == [[ANN, "5550100"], [BEN, "5550101"], [ANN, "5550102"]]
    assert erase(acme, phrase=ANN)["counts"]["memories"] == 2
    again = ingest(support)[1]
    assert (again["skipped_duplicates"], again["errored"]) == (1, 2)
    forged = [facts[0] | {"masked": facts[0]["masked"][:-9]}]
    refused(support.post("/ingest/commit", json={"facts": forged}), 422)
