import httpx
from fleetlore_client import Fleetlore

from tests.api import APPLICATION


def test_the_sdk_states_reads_and_rearranges_entities(acme):
    transport = httpx.WSGITransport(APPLICATION)
    with Fleetlore(acme.key, url="http://testserver", transport=transport) as client:
        api, db, old = (client.entities.upsert(name, "system") for name in ("API", "DB", "Old DB"))
        client.entities.relate(api.id, "reads_from", old.id)
        merged = client.entities.merge(old.id, into_id=db.id)

        assert (merged.aliases, merged.incoming_relations[0].from_entity_id) == (["Old DB"], api.id)
        assert [each.id for each in client.entities.list(page_size=1)] == [api.id, db.id]
        assert client.entities.split(db.id, name="Old DB").id == old.id
        assert [edge.target for edge in client.entities.graph(around=api.id).edges] == [old.id]
