import functools
import json
from types import SimpleNamespace

import httpx2
import pytest

from lifecycle.porting.files.caura import read_caura
from tests.api import contents, ok
from tests.lifecycle.porting.recipes import follow_recipe
from tests.lifecycle.porting.steps import exported, of_kind, run
from tests.lifecycle.porting.test_notes import links


def item(day, **fields):
    given = {"id": f"m{day}", "content": f"Note {day}", "agent_id": "alice"}
    return given | {"visibility": "scope_agent", "created_at": f"2025-03-{day:02}"} | fields


def page(*items, cursor=None):
    return {"items": list(items), "next_cursor": cursor}


def notices(folder, *pages):
    (folder / "c.json").write_text("\n".join(map(json.dumps, pages)))
    return " ".join(read_caura(folder / "c.json").notices)


def test_cauras_listing_keeps_scopes_types_and_successors(acme, alice, globex, here):
    old = alice.write("The port is 80.", title="Old")
    alice.write("The port is 443.", title="New", supersedes_id=old["id"], weight=0.9)
    alice.write("Filler words. " * 200, visibility="scope_agent")
    page = ok(alice.get("/memories"))
    page["items"] += [old | {"id": "x", "content": "It worked.", "memory_type": "outcome"}]
    (here / "c.json").write_text(json.dumps(page), "utf-16")

    assert "Imported 4, with 1 links" in run(globex, "import caura c.json")

    kept = ["content", "agent_id", "fleet_id", "visibility", "status", "weight", "created_at"]
    ours, theirs = (
        {tuple(m[name] for name in kept) for m in of_kind(exported(api), "memory")}
        for api in (acme, globex)
    )
    assert ours < theirs
    assert links(globex) == {("New", "supersedes", "Old")}


def test_the_manuals_recipe_brings_private_memories_and_every_page(acme, here):
    stored = [item(4), item(3, visibility="scope_team"), item(2, agent_id="bob")]
    stored += [item(1, agent_id="deleted", visibility="scope_org")]

    def answer(request):
        asked = request.url.params
        if request.url.path == "/api/v1/agents":
            return httpx2.Response(200, json=[{"agent_id": "alice"}, {"agent_id": "bob"}])
        if agent := asked.get("agent_id"):
            seen = [each for each in stored if each["agent_id"] == agent]
        else:
            seen = [each for each in stored if each["visibility"] != "scope_agent"]
        at = int(asked.get("cursor", 0))
        cursor = str(at + 1) if seen[at + 1 :] else None
        return httpx2.Response(200, json=page(seen[at], cursor=cursor))

    client = functools.partial(httpx2.Client, transport=httpx2.MockTransport(answer))
    httpx = SimpleNamespace(Client=client)
    follow_recipe("/agents", httpx=httpx, url="http://testserver", key="k", tenant="t")
    report = run(acme, "import caura caura.json --json")

    assert (report["imported"], report["present"]) == (4, 0)
    assert report["notices"] == ["Fields that are not kept: id."]
    assert sorted(contents(of_kind(exported(acme), "memory"))) == sorted(contents(stored))


@pytest.mark.parametrize(
    ("pages", "sign"),
    [
        ([page(item(2), cursor="c")], "cut short"),
        ([page(item(2), cursor="c"), page(item(3, agent_id="bob"))], "cut short"),
        ([[item(1, id=n + 1) for n in range(50)]], "cut short"),
        ([page(item(1, visibility="scope_team"))], "no private memories"),
        ([page(item(2, supersedes_id="m1"))], "not in the file: 1, such as item 1"),
        ([page(item(1, recall_count=3, predicate="p", usage=None))], "kept: id, recall_count."),
    ],
)
def test_what_a_file_lacks_or_loses_is_named(tmp_path, pages, sign):
    assert sign in notices(tmp_path, *pages)
