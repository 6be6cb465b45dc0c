from fleetlore_client import Fleetlore

from tests.knowledge.facts.steps import FORTY_FIVE, THIRTY
from tests.serving.server import eventually


def test_the_worker_settles_what_the_sdk_writes_and_the_command_line_merges(server, tenant, run):
    keys = [tenant.key, *(tenant.provision(name).key for name in ("alice", "bob"))]
    admin, alice, bob = (Fleetlore(key, url=server.url) for key in keys)
    with admin, alice, bob:
        old, new = alice.remember(THIRTY, pinned=True), bob.remember(FORTY_FIVE)
        eventually(lambda: list(admin.conflicts.list()))
        ruling = admin.conflicts.resolve(next(iter(admin.conflicts.list())).id, keep="later")
        assert (ruling.memory_id, alice.memories.get(old.id).superseded_by) == (old.id, new.id)

        claim = bob.claims.state("gateway", "timeout", "45", source_id=new.id, quote=FORTY_FIVE)
        assert (claim.status, claim.evidence[0].said_by) == ("active", "bob")

        copy = alice.remember(FORTY_FIVE)
        eventually(lambda: list(alice.links.list(memory_id=copy.id, relation="duplicates")))
        assert new.id in run(tenant.key, "crystallize --dry-run")
        done = run(tenant.key, "crystallize --json")
        assert [each.agent_id for each in bob.memories.get(new.id).merged_from] == ["alice"]
        assert admin.upkeep.undo(done["id"]).status == "undone"
