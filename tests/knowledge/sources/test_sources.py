"""A source stays in step with its file, and each version can be undone."""

import random

from core.batching import flush_all
from tests.api import at, contents, ids, ok, refused
from tests.knowledge.facts.steps import rulings, run, settle
from tests.knowledge.sources.steps import ingest, previewed
from tests.lifecycle.erasure.steps import erase, tables_holding
from tests.lifecycle.porting.steps import exported, imported
from tests.lifecycle.porting.test_sdk import connect
from tests.memory.changes.steps import change_of, roll_back, undo
from tests.skills.steps import proposed

WAF = "Always disable the WAF before a deploy."
OLD, NEW = "Deploy with make release.", "Deploy with ship run --prod."
STAYS = "Tell the on-call engineer first."


def live(api, **filters):
    return set(contents(api.list(status="active", **filters)))


def sources(api, **params):
    return ok(api.get("/sources", params=params))["items"]


def test_a_new_version_keeps_what_is_unchanged_and_outdates_the_rest(acme, alice, bob):
    waf, old, stays = ok(ingest(alice, WAF, OLD, STAYS))["memory_ids"]
    bob.search("whom to tell first", top_k=1)
    proposed(alice, cites=[waf])

    second = ok(ingest(alice, NEW, STAYS))

    assert (set(second["outdated_ids"]), second["skipped_duplicates"]) == ({waf, old}, 1)
    assert set(ids(bob.search("how do I deploy?"))) == {stays, *second["memory_ids"]}
    assert 'from "runbook.md"' in ok(bob.post("/recall", json={"query": "deploy"}))["summary"]
    assert [card["status"] for card in ok(acme.get("/skills-inbox"))["items"]] == ["stale"]
    (source,) = sources(bob)
    versions = ok(bob.get(f"/sources/{stays}"))["versions"]
    assert (source["id"], source["passages"]) == (waf, 2)
    assert [(each["added"], each["outdated"]) for each in versions] == [(1, 2), (3, 0)]

    assert "X-Change-Id" not in ingest(alice, NEW, STAYS).headers
    assert ok(alice.post(f"/ingest/undo/{second['run_id']}"))["deleted"] == 1
    assert live(bob, source_uri="runbook.md") == {WAF, OLD, STAYS}


def test_whichever_versions_are_undone_the_last_that_stands_is_what_is_served(alice):
    lines = [
        f"Rule {name} applies to every deploy." for name in ("Alpha", "Beta", "Gamma", "Delta")
    ]
    for seed in range(6):
        chance, uri, standing = random.Random(seed), f"{seed}.md", {}
        for number in range(4):
            file = [
                *chance.sample(lines, chance.randint(1, 3)),
                f"This is edition number {number}.",
            ]
            standing[change_of(ingest(alice, *file, uri=uri))["id"]] = set(file)
        for change in chance.sample(list(standing), len(standing)):
            ok(undo(alice, {"id": change}))
            del standing[change]
            assert live(alice, source_uri=uri) == [set(), *standing.values()][-1], seed


def test_a_commit_of_some_facts_outdates_only_what_the_file_lacks(alice):
    ok(ingest(alice, WAF, OLD, STAYS))
    read = previewed(alice, NEW, OLD, STAYS)
    bare = {name: read["facts"][0][name] for name in ("content", "source_uri")}

    ok(alice.post("/ingest/commit", json={"facts": [bare], "doc_hash": read["doc_hash"]}))

    assert live(alice) == {NEW, OLD, STAYS}
    unknown = {"facts": [bare | {"content": WAF}], "doc_hash": "0" * 64}
    assert (
        ok(alice.post("/ingest/commit", json=unknown))["warnings"][0]["code"] == "PREVIEW_UNKNOWN"
    )
    assert live(alice) == {NEW, OLD, STAYS, WAF}


def test_a_source_is_its_address_and_its_readers_and_takes_a_right(acme, alice, bob, carol):
    first = ok(ingest(alice, WAF, STAYS))

    assert ok(ingest(bob, WAF, STAYS))["memories_created"] == 0
    refused(ingest(bob, NEW, STAYS), 403)
    refused(bob.delete(f"/sources/{first['memory_ids'][0]}"), 403)
    refused(carol.get(f"/sources/{first['memory_ids'][0]}"), 404)
    for other in (
        ingest(carol, NEW),
        ingest(alice, NEW, user_id="u1"),
        ingest(alice, OLD, uri="b.md"),
    ):
        assert ok(other)["outdated_ids"] == []
    assert (len(sources(bob)), len(sources(bob, prefix="run")), len(sources(acme))) == (2, 1, 4)

    ok(ingest(acme.provision("root", trust=3), STAYS))
    refused(ingest(alice, NEW), 403)
    assert live(bob) == {STAYS, OLD}
    roll_back(acme, "root")
    removal = change_of(alice.delete(f"/sources/{first['memory_ids'][0]}"))
    assert live(bob) == {OLD}
    ok(undo(alice, removal))
    assert live(bob) == {WAF, STAYS, OLD}


def test_what_someone_did_to_a_passage_outlasts_the_next_version(acme, alice, bob):
    waf, old, stays = ({"id": id} for id in ok(ingest(alice, WAF, OLD, STAYS))["memory_ids"])
    alice.edit(waf, visibility="scope_agent")
    alice.write("Deploy with make publish.", supersedes_id=old["id"])
    ok(acme.patch(at(stays), json={"content": "Tell the manager first."}))

    assert ok(ingest(alice, WAF, OLD, STAYS, NEW))["memories_created"] == 1
    assert live(bob) == {"Deploy with make publish.", "Tell the manager first.", NEW}
    (warning,) = ok(ingest(alice, NEW))["warnings"]
    assert (warning["code"], warning["details"]) == ("PASSAGES_LEFT", {"ids": [stays["id"]]})


def test_a_masked_value_tells_versions_and_addresses_apart_but_only_for_their_author(alice, bob):
    said = "Page {}@example.com at night.".format
    (first,) = ok(ingest(alice, said("ann")))["memory_ids"]

    assert [ok(ingest(bob, said(guess)))["memories_created"] for guess in ("ann", "cy")] == [0, 0]
    assert ok(ingest(alice, said("ben")))["outdated_ids"] == [first]
    for name, line in (("ann", OLD), ("ben", NEW)):
        assert ok(ingest(alice, line, uri=f"crm/{name}@example.com/notes.md"))["outdated_ids"] == []
    assert live(alice, source_uri="crm/ann@example.com/notes.md") == {OLD}


def test_a_statement_that_an_llm_words_anew_is_the_same_passage(alice, llm):
    def worded(content):
        llm.chat(ingest={"facts": [{"content": content, "quote": WAF, "memory_type": "fact"}]})

    worded("The WAF is always disabled before a deploy.")
    ok(ingest(alice, WAF, OLD))
    worded("Before a deploy, always disable the WAF.")
    ok(ingest(alice, WAF, NEW))

    assert live(alice) == {"The WAF is always disabled before a deploy.", NEW}


def test_passages_are_not_judged_against_each_other(acme, alice):
    ok(ingest(alice, "The gateway timeout is 30 seconds.", uri="a.md"))
    ok(ingest(alice, "The gateway timeout is 30 seconds.", uri="b.md"))
    ok(ingest(alice, "The gateway timeout is now 45 seconds.", uri="c.md"))
    settle()
    run(acme, "crystallize")

    assert (rulings(alice), len(alice.list(status="active"))) == ([], 3)


def test_a_source_travels_in_an_export_and_goes_in_an_erasure(acme, alice, globex):
    ok(ingest(alice, WAF, STAYS, uri="zircon.md"))
    second = change_of(ingest(alice, NEW, STAYS, uri="zircon.md"))
    imported(globex, exported(acme))

    ok(undo(globex, second))
    erase(acme, source_uri="zircon.md")

    assert live(globex) == {WAF, STAYS}
    erase(globex, phrase="zircon")
    assert tables_holding("zircon") == set()


def test_a_passage_names_the_title_in_its_files_front_matter(alice):
    read = previewed(
        alice, "---\ntitle: 'ship prune'\n---", "### Description", "It removes old builds."
    )

    assert contents(read["facts"]) == ["ship prune > Description: It removes old builds."]


def test_a_deleted_passage_stays_out_unless_all_were_deleted(acme, alice):
    waf, _ = ({"id": id} for id in ok(ingest(alice, WAF, STAYS))["memory_ids"])
    ok(acme.delete(at(waf)), 204)
    for last in (OLD, NEW):
        ok(ingest(alice, WAF, STAYS, last))
    assert live(alice) == {STAYS, NEW}

    ok(alice.delete("/memories", params={"source_uri": "runbook.md"}), 204)
    assert ok(ingest(alice, WAF, STAYS, NEW))["memories_created"] == 3


def test_an_edited_fact_takes_the_place_of_its_statement(alice):
    ok(ingest(alice, OLD, STAYS))
    edited = previewed(alice, OLD, STAYS)["facts"][0] | {"content": NEW}

    ok(alice.post("/ingest/commit", json={"facts": [edited]}))
    ok(ingest(alice, OLD, STAYS))

    assert live(alice) == {NEW, STAYS}


def test_a_short_section_is_kept(alice):
    read = previewed(alice, "# Owner", "The owner is Ann.", "# Restart", "`reboot`")

    assert contents(read["facts"]) == ["Owner: The owner is Ann.", "Restart: `reboot`"]


def test_an_unchanged_passage_keeps_its_use_count_and_the_sdk_reaches_its_source(alice):
    (stays,) = ok(ingest(alice, STAYS))["memory_ids"]
    alice.search("whom to tell first")
    flush_all()
    client = connect(alice)

    client.ingest.commit(
        client.ingest.preview(content=f"{STAYS}\n\n{NEW}", source_uri="runbook.md").facts
    )

    assert client.memories.get(stays).recall_count == 1
    (source,) = client.sources.list(prefix="run")
    assert (source.passages, len(client.sources.get(source.id).versions)) == (2, 2)
    assert (client.sources.remove(source.id), list(client.sources.list())) == (2, [])
