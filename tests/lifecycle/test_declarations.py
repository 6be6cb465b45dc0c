"""A model says once what it holds, and everything that must reach it does."""

import re
import zipfile

import pytest
from django.apps import apps
from django.db import connection, models
from django.utils import timezone

from core.declarations import Declaration, check_declarations
from core.ids import new_id
from governance.screening import Screen
from memory.models import Memory
from tests.api import ok
from tests.conftest import everything_stored, inside, sweep
from tests.knowledge.entities.steps import relate, upsert
from tests.lifecycle.erasure.steps import erase
from tests.lifecycle.porting.steps import exported, imported, of_kind, refusals
from tests.lifecycle.recovery.steps import fleetlore
from tests.memory.changes.steps import effects, roll_back, undo

ZIRCON = {"pii": {"patterns": [{"name": "codename", "regex": r"zircon_\d+"}]}}


@pytest.fixture
def remark(tenants):
    class Remark(models.Model):
        id = models.UUIDField(primary_key=True, default=new_id)
        memory = models.ForeignKey(Memory, models.DO_NOTHING, related_name="+")
        wording = models.TextField()
        agent_id = models.CharField()
        created_at = models.DateTimeField(default=timezone.now)
        withdrawn_by = models.UUIDField(null=True)

        declared = Declaration(
            texts=("wording",),
            agents=("agent_id",),
            author="agent_id",
            record="remark",
            thing="remark",
        )

        class Meta:
            app_label = "memory"

        def __str__(self):
            return self.wording

    def in_each_tenant(step):
        for slug in tenants:
            with inside(slug), connection.schema_editor() as editor:
                getattr(editor, step)(Remark)

    in_each_tenant("create_model")
    yield Remark
    in_each_tenant("delete_model")
    del apps.all_models["memory"]["remark"]
    apps.clear_cache()


def test_a_declared_model_is_reached_by_all_six(remark, acme, alice, bob, globex, tmp_path):
    def wordings(slug="acme", **where):
        with inside(slug):
            return list(remark.objects.filter(**where).values_list("wording", flat=True))

    memory = bob.write("Something to remark on")
    with inside():
        fields = Screen("write").fields({"wording": "Ann Lee, ann@example.com, zircon_7"})
        remark.objects.create(**fields, memory_id=memory["id"], agent_id="alice")
    assert wordings() == ["Ann Lee, «EMAIL», zircon_7"]

    acme.configure(governance=ZIRCON)
    ok(acme.post("/redaction/runs", json={}), 202)
    sweep()
    assert wordings() == ["Ann Lee, «EMAIL», «CODENAME»"]

    rollback = roll_back(acme, "alice")
    assert ([e["thing"] for e in effects(acme, rollback)], wordings(withdrawn_by=None)) == (
        ["remark"],
        [],
    )

    records = exported(acme)
    assert (len(of_kind(records, "remark")), refusals(imported(globex, records))) == (1, [])
    ok(undo(globex, rollback))
    assert wordings("globex", withdrawn_by=None) == wordings()

    fleetlore("backup", tmp_path / "backup.zip", "--tenant=acme")
    with zipfile.ZipFile(tmp_path / "backup.zip") as backup:
        (member,) = [name for name in backup.namelist() if "memory_remark" in name]
        assert b"Ann Lee" in backup.read(member)

    assert (erase(acme, phrase="Ann Lee")["counts"]["remarks"], wordings()) == (1, [])


def test_a_text_field_that_is_not_declared_fails_the_check(remark):
    assert check_declarations() == []

    remark.declared = Declaration(agents=("agent_id",), record="remark", thing="remark")

    assert [error.msg for error in check_declarations()] == [
        "`wording` can hold text, and is not declared."
    ]


def test_a_redaction_run_reaches_types_and_roles(acme, alice):
    entity, other = ok(upsert(alice, "atlas-db", "zircon_1")), ok(upsert(alice, "borg-db"))
    ok(relate(alice, entity, "zircon_2", other))
    memory = alice.write("Linked", entity_links=[{"entity_id": entity["id"], "role": "zircon_3"}])
    alice.edit(memory, weight=0.9)

    ok(relate(alice, entity, "CUST-123456", ok(upsert(alice, "cato-db", "CUST-123456"))))

    patterns = [*ZIRCON["pii"]["patterns"], {"name": "customer", "regex": r"CUST-\d{6}"}]
    acme.configure(governance={"pii": {"patterns": patterns}})
    ok(acme.post("/redaction/runs", json={}), 202)
    sweep()

    assert not re.search("zircon|cust-123456", everything_stored())
    ok(upsert(alice, "dido-db", "CUST-654321"), 422)
