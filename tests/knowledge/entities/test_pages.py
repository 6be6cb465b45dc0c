from tests.console.visitor import signed_in
from tests.knowledge.entities.steps import entities


def test_an_admin_finds_merges_and_splits_entities(acme, alice):
    alice.write("Priya Nair owns payments-db, which runs on db-07.")
    alice.write("Priya leads Project Atlas.")
    namesake = alice.write("Priya maintains search-api.")
    alice.write("Priya Nair owns zircon-77.", visibility="scope_agent")
    nair = entities(acme)["Priya Nair"]
    admin = signed_in("admin")

    graph = admin.open("t/acme/entities/").follow("Graph")
    assert sorted(graph.texts("text.relation")) == ["leads", "maintains", "owns", "runs on"]
    assert len({(dot["cx"], dot["cy"]) for dot in graph.main.select("circle")}) == 6
    assert "zircon" not in graph

    listed = admin.open("t/acme/entities/").press("Filter", search="priya")
    assert listed.texts("td.main") == ["Priya", "Priya Nair"]
    merged = listed.follow("Priya").follow("Merge").press("Merge", into_id=nair["id"])
    assert "Person, in 3 shared memories" in merged
    assert "Choose either" in merged.follow("Split").press("Split")
    other = merged.follow("Split").press("Split", memory_ids=namesake["id"])
    assert "maintains search-api" in other
    assert "leads Project Atlas" in merged.follow("Split").press("Split", name="Priya")


def test_the_list_is_filtered_by_a_type_as_it_is_shown(acme, alice):
    alice.write("Priya Nair owns payments-db.")
    entities(acme)

    listed = signed_in("admin").open("t/acme/entities/").press("Filter", entity_type="Person")

    assert listed.texts("td.main") == ["Priya Nair"]
