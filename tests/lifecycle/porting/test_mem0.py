import json
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

from fleetlore_cli.remote import Server, Unreachable
from knowledge.sources.unreadable import Unreadable
from lifecycle.porting.files.mem0 import read_mem0
from tests.api import at, contents, ok
from tests.conftest import everything_stored
from tests.lifecycle.porting.recipes import follow_recipe
from tests.lifecycle.porting.steps import exported, imported, of_kind, run
from tests.users.steps import for_user

pytestmark = pytest.mark.usefixtures("here")

ANN = "ann@example.com"


def item(id, month=1, **fields):
    given = {"id": id, "memory": f"Lives in {id}", "created_at": f"2025-{month:02}-01T10:00:00Z"}
    return given | {"user_id": ANN} | fields


def many(count, user=ANN):
    return [item(f"{user}{n}", user_id=user) for n in range(count)]


def page(items, count, number=1):
    return {"count": count, "next": None, "previous": number - 1 or None, "results": items}


def save(*values):
    (path := Path("m.json")).write_text("\n".join(map(json.dumps, values)))
    return path


def bring(api, *items, status=0, options=""):
    return run(api, f"import mem0 {save({'results': items})} --json {options}", status)


def stored(api):
    return {m["source_uri"].removeprefix("mem0:"): m for m in of_kind(exported(api), "memory")}


def statuses(api):
    return {id: memory["status"] for id, memory in stored(api).items()}


def successors(api):
    ids = {memory["id"]: id for id, memory in stored(api).items()}
    links = of_kind(exported(api), "link")
    assert all(link["relation"] == "supersedes" and not link["retracted_at"] for link in links)
    return {ids[link["target_id"]]: ids[link["source_id"]] for link in links}


@pytest.mark.parametrize("action", ["mask", "off"])
@pytest.mark.parametrize(
    "users",
    [(ANN, "bob@example.com"), ("+14155550100", "+14155550199"), (4155550100, 4155550199)],
)
def test_users_stay_apart_and_their_addresses_are_not_stored(acme, alice, users, action):
    acme.configure(governance={"pii": {"actions": {"email": action, "phone": action}}})
    items = [
        item(f"t{n}", memory="Likes tea", user_id=user, actor_id=user, attributed_to=user)
        | {"app_id": f"app_{user}", "agent_id": f"bot-{user}", "session_id": f"{user}-chat"}
        for n, user in enumerate(users)
    ]
    items += [item("Oslo", user_id=users[0], metadata={"actor_id": users[1], "userId": users[0]})]
    items += [item("Rome", user_id=None, run_id=str(users[1]).lstrip("+"))]

    report = bring(acme, *items)

    assert report["imported"] == 4
    assert "Items of no user: 1, such as item 4." in " ".join(report["notices"])
    first, second = (sorted(contents(for_user(alice, str(user)).list())) for user in users)
    assert first == ["Likes tea", "Lives in Oslo", "Lives in Rome"]
    assert second == ["Likes tea", "Lives in Rome"]
    assert contents(alice.list()) == ["Lives in Rome"]
    everything = everything_stored() + acme.get("/export").text + json.dumps(report)
    assert [user for user in users if str(user).lstrip("+") in everything] == []
    assert bring(acme, *items)["present"] == 4


def test_mem0s_user_outranks_one_in_metadata_and_a_bad_one_is_never_shared(acme, alice):
    report = bring(
        acme,
        item("Oslo", metadata={"user_id": "bob"}),
        item("Rome", user_id=None, metadata={"userId": "bob"}),
        item("Bern", user_id=0),
        *(item("Riga", user_id=bad) for bad in (" ", ["bob"], 1.5, True, False)),
        status=1,
    )

    assert len(report["refused"]) == 5
    assert report["notices"] == ["Fields that are not kept: metadata.user_id."]
    seen = {user: contents(alice.list(user_id=user)) for user in (ANN, "bob", "0")}
    assert seen == {ANN: ["Lives in Oslo"], "bob": ["Lives in Rome"], "0": ["Lives in Bern"]}


def test_a_row_that_named_its_user_only_in_metadata_is_known_again(acme):
    note = {"content": "Lives in Oslo", "agent_id": "import", "metadata": {"user_id": ANN}}
    note |= {"visibility": "scope_team", "source_uri": "mem0:Oslo"}
    ok(acme.post("/import/notes", json={"notes": [note | {"created_at": "2025-01-01T10:00Z"}]}))

    assert bring(acme, item("Oslo", hash="h", updated_at="2025-06-01"))["present"] == 1


def test_a_chain_of_replaced_facts_arrives_outdated_and_linked_once(acme, alice):
    chain = [item("Bern", 5), item("Rome", 3, replaced_by="Bern")]
    chain += [item("Oslo", 1, replaced_by="Rome", session_id="s1")]
    empty = everything_stored()
    foreseen = bring(acme, *chain, options="--dry-run")
    assert everything_stored() == empty

    assert bring(acme, *chain) == foreseen | {"dry_run": False}

    assert statuses(acme) == {"Oslo": "outdated", "Rome": "outdated", "Bern": "active"}
    assert successors(acme) == {"Oslo": "Rome", "Rome": "Bern"}
    assert stored(acme)["Oslo"]["run_id"] == "s1"
    before = everything_stored()
    again = bring(acme, *chain)
    assert (again["imported"], again["present"], again["links"]) == (0, 3, 0)
    assert everything_stored() == before
    assert contents(alice.search("lives", user_id=ANN))[0] == "Lives in Bern"
    assert contents(alice.search("lives", user_id=ANN, valid_at="2025-04-01")) == ["Lives in Rome"]


def test_a_missing_successor_is_named_and_linked_when_it_comes(acme):
    old = item("Oslo", replaced_by="Rome")

    assert "not in the file: 1, such as item 1" in bring(acme, old)["notices"][0]
    assert statuses(acme) == {"Oslo": "outdated"}

    assert bring(acme, old, item("Rome", 3))["imported"] == 1
    assert successors(acme) == {"Oslo": "Rome"}
    assert stored(acme)["Oslo"]["ts_valid_end"].startswith("2025-03-01T10:00")


def test_a_later_listing_outdates_what_nobody_has_changed_here(acme):
    towns = ["Oslo", "Riga", "Graz"]
    bring(acme, *map(item, towns))
    acme.edit(stored(acme)["Riga"], content="Has a flat in Riga")
    ok(acme.delete(at(stored(acme)["Graz"])), 204)

    report = bring(acme, item("Rome", 3), *(item(town, replaced_by="Rome") for town in towns))

    assert (report["imported"], report["present"]) == (1, 3)
    assert [statuses(acme)[town] for town in towns] == ["outdated", "active", "deleted"]


def test_outdating_waits_for_the_plans_rate(acme, monkeypatch):
    bring(acme, item("Oslo"))
    busy, ask = [Unreachable("Too fast")], Server.ask
    busy[0].retry_after = 0

    def limited(*args, **fields):
        if busy:
            raise busy.pop()
        return ask(*args, **fields)

    monkeypatch.setattr(Server, "ask", limited)
    bring(acme, item("Oslo", replaced_by="Rome"))

    assert (busy, statuses(acme)) == ([], {"Oslo": "outdated"})


@pytest.mark.parametrize("users", [(ANN, "bob"), (ANN, None), (None, ANN)])
def test_a_successor_of_another_user_is_not_linked_and_keeps_its_owner(acme, users):
    old, new = item("Oslo", user_id=users[0], replaced_by="Rome"), item("Rome", user_id=users[1])

    assert "not the same user's" in bring(acme, old, new)["notices"][0]

    assert (statuses(acme), successors(acme)) == ({"Oslo": "outdated", "Rome": "active"}, {})
    assert bool(acme.read(stored(acme)["Rome"])["user_id"]) == bool(users[1])


def test_a_ring_or_a_refused_successor_leaves_nothing_current(acme, globex):
    ring = [item("Oslo", replaced_by="Rome"), item("Rome", replaced_by="Oslo")]
    ring += [item("Riga", replaced_by="Riga"), item("Graz", replaced_by="Bern")]
    ring += [item("Pisa", lifecycle_state="merged")]

    bring(acme, *ring, item("Bern", memory=""), status=1)

    assert list(statuses(acme).values()) == ["outdated"] * 5
    assert imported(globex, exported(acme))["refused"] == 0


def test_typescripts_spelling_gives_what_pythons_does():
    python = item("Oslo", agent_id="a", app_id="p", session_id="s", replaced_by="Rome")
    python |= {"expiration_date": "2099-01-31", "metadata": {"ownKey": 1, "own_key": 2}}
    platform = {"id": "Oslo", "memory": "Lives in Oslo", "createdAt": python["created_at"]}
    platform |= {"userId": ANN, "agentId": "a", "appId": "p", "sessionId": "s"}
    platform |= {"replacedBy": "Rome", "metadata": python["metadata"]}
    library = platform | {"metadata": python["metadata"] | {"expiration_date": "2099-01-31"}}
    platform["expirationDate"] = "2099-01-31"

    first, *others = (read_mem0(save([each])) for each in (python, platform, library))

    assert others == [first, first]
    assert first.rows[0].note == {
        "content": "Lives in Oslo",
        "user_id": ANN,
        "agent_id": "a",
        "run_id": "s",
        "created_at": "2025-01-01T10:00:00Z",
        "expires_at": "2099-02-01T00:00:00Z",
        "status": "outdated",
        "source_uri": "mem0:Oslo",
        "metadata": {"user_id": ANN, "app_id": "p", "ownKey": 1, "own_key": 2},
    }


def test_every_field_that_is_not_kept_is_named():
    given = item("Oslo", hash="h", updatedAt="2025-02-01", novel=False, score=None, role="user")
    given |= {"run_id": "r", "session_id": "s", "lifecycle_state": "new", "synthesized": True}
    given["metadata"] = {"role": "chef", "text_lemmatized": "live oslo"}

    listing = read_mem0(save({"results": [given], "relations": [{"source": "ann"}]}))

    assert listing.notices == [
        "Fields that are not kept: hash, lifecycle_state, metadata.text_lemmatized, novel, "
        "relations, role, session_id, updatedAt."
    ]
    assert listing.rows[0].note["metadata"] == {"user_id": ANN, "role": "chef", "synthesized": True}


def test_a_memory_lasts_through_the_day_on_which_it_expires(acme):
    days = {"Oslo": str(datetime.now(UTC).date()), "Rome": "2025-02-01", "Bern": "9999-12-31"}
    items = [item(town, expiration_date=day) for town, day in days.items()]

    assert "expired: 1, such as item 2" in bring(acme, *items)["notices"][0]

    assert sorted(contents(acme.list())) == ["Lives in Bern", "Lives in Oslo"]
    assert bring(acme, *items)["present"] == 3
    (refusal,) = bring(acme, item("Riga", expiration_date="01/02/2099"), status=1)["refused"]
    assert "ISO 8601" in refusal["cause"]


@pytest.mark.parametrize(
    ("values", "sign"),
    [
        ([{"results": many(20)}, {"results": many(3, "bob")}], "exactly 20 items"),
        ([many(20) + many(3, "bob")], "exactly 20 items"),
        (many(100), "exactly 100 items"),
        ([page(many(2), 5), page(many(1, "bob"), 1)], "lacks 3"),
        ([page(many(5)[:2], 5), page(many(5)[:2], 5), page(many(5)[4:], 5, 3)], "lacks 2"),
        ([page(many(5)[4:], 5, 3)], "lacks 4"),
        ([{"results": many(1), "next": "?page=2"}], "more follow"),
        ([{"results": []}], "no memories"),
        ([page(many(22)[20:], 22, 2), page(many(22)[:20], 22)], None),
        ([{"results": many(21)}], None),
    ],
)
def test_a_file_that_is_cut_short_says_so(values, sign):
    notices = read_mem0(save(*values)).notices

    assert [sign in notice for notice in notices] == [True] * bool(sign)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (str({"results": many(1)}), "json.dumps"),
        ("{\n  results: [ { id: 'a' } ]\n}", "JSON.stringify"),
        (json.dumps(many(2))[:-9], "cut short"),
        ("```json\n[]\n```", "text around"),
        ('{"items": [{"content": "Hello"}]}', "another product"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_its_cause(text, cause):
    (path := Path("m.json")).write_text(text)

    with pytest.raises(Unreadable, match=cause):
        read_mem0(path)


def test_pages_read_alike_however_they_were_joined():
    lists = [many(2), [{"id": "broken"}], many(1, "bob")]
    pages = [{"results": items} for items in lists]
    expected = read_mem0(save(*pages))
    (marked := Path("marked.json")).write_text("".join(f"\ufeff{json.dumps(p)}" for p in pages))

    assert [row.place for row in expected.rows if row.error] == ["item 3"]
    assert read_mem0(save(pages)) == read_mem0(save(lists)) == read_mem0(marked) == expected


@pytest.mark.parametrize("source", ["memory.get_all", "client.get_all"])
def test_the_manuals_recipes_bring_everything(source):
    kept = [*many(230), item("Oslo", agent_id="a"), item("Rome", user_id=None, agent_id="a")]
    kept += [item("Bern", expiration_date="2025-02-01")]

    def matching(filters, show_expired):
        ((name, id),) = filters.items()
        found = [each for each in kept if each.get(name) and id in ("*", each[name])]
        return [each for each in found if show_expired or "expiration_date" not in each]

    def library(*, filters, top_k=20, show_expired=False):
        return {"results": matching(filters, show_expired)[:top_k]}

    def platform(*, filters, page_size=100, show_expired=False, **asked):
        found, number = matching(*filters["AND"], show_expired), asked["page"]
        rest = found[(number - 1) * page_size :]
        return page(rest[:page_size], len(found), number) | {"next": len(rest) > page_size}

    memory, client = SimpleNamespace(get_all=library), SimpleNamespace(get_all=platform)
    follow_recipe(source, memory=memory, client=client, user_ids=[ANN], agent_ids=["a"])

    listing = read_mem0(Path("mem0.json"))
    assert len(listing.rows) == len(kept)
    assert "cut short" not in " ".join(listing.notices)


def test_what_the_assistant_said_in_a_users_run_is_that_users(acme, alice):
    report = bring(
        acme,
        item("Oslo", session_id="hers"),
        item("Rome", user_id=None, session_id="hers"),
        item("Bern", session_id="both"),
        item("Riga", user_id="bob", session_id="both"),
        item("Kiev", user_id=None, session_id="both"),
        status=1,
    )

    assert [each["row"] for each in report["refused"]] == ["item 5"]
    assert "Lives in Rome" in contents(alice.list(user_id=ANN))
    assert contents(alice.list(user_id="bob")) == ["Lives in Riga"]
