import asyncio

import fleetlore_client as sdk
import pytest
from fleetlore_client.langgraph import FleetloreStore
from langgraph.store.base import (
    GetOp,
    InvalidNamespaceError,
    Item,
    ListNamespacesOp,
    PutOp,
    SearchOp,
)
from langgraph.store.memory import InMemoryStore

from tests.sdk.clients import unique

pytest_plugins = ["tests.sdk.fixtures"]

# In the order of their namespaces, in which both stores then list them.
ITEMS = [
    (("teams", "ops/é %", "prefs"), "a", {"text": "Deploys are on Tuesdays.", "n": 1, "on": True}),
    (("users",), "a", {"text": "Everyone gets a laptop.", "n": 2.5, "tags": ["x", "y"]}),
    (("users", "ann"), "b", {"text": "Ann loves pizza.", "n": 3, "kind": "food", "on": 1}),
    (("users", "ann"), "a", {"text": "Ann plays the cello.", "n": "4", "at": {"x": 1, "y": 2}}),
    (("users", "ann", "prefs"), "c", {"text": "Dark mode.", "n": 5, "kind": None, "tags": []}),
    (("users", "anna"), "d", {"text": "Anna cooks pasta.", "n": 6, "kind": "food"}),
]
FILTERS = [
    {"kind": "food"},
    {"kind": None},
    {"kind": {"$ne": "food"}},
    {"kind": "food", "n": {"$gt": 3}},
    {"n": {"$gte": 2.5, "$lt": 5}},
    {"n": {"$lte": "3"}},
    {"n": {"$eq": 3.0}},
    {"on": True},
    {"tags": ("x", "y")},
    {"tags": ["x"]},
    {"tags": []},
    {"at": {"x": 1}},
    {"at": {"y": {"$eq": 3}}},
]


def plain(result):
    if isinstance(result, list):
        return [plain(each) for each in result]
    return (result.namespace, result.key, result.value) if isinstance(result, Item) else result


def agreed(stores, ask):
    ours, theirs = (plain(ask(store)) for store in stores)
    assert ours == theirs
    return ours


@pytest.fixture(scope="module")
def filled(backend):
    stores = (
        FleetloreStore(backend.as_agent("filler"), root="filled", fleet_id="f"),
        InMemoryStore(),
    )
    for store in stores:
        store.batch(PutOp(*item) for item in ITEMS)
    return stores


@pytest.fixture
def empty(hire):
    return FleetloreStore(hire(), root=unique("root")), InMemoryStore()


@pytest.mark.parametrize("prefix", [(), ("users",), ("users", "ann"), ("user",), ("*",)])
@pytest.mark.parametrize("page", [{}, {"limit": 2, "offset": 1}, {"limit": 0}])
def test_a_prefix_selects_whole_labels(filled, prefix, page):
    agreed(filled, lambda store: store.search(prefix, **page))


@pytest.mark.parametrize("wanted", FILTERS, ids=str)
def test_filters_select_the_same_items(filled, wanted):
    agreed(filled, lambda store: store.search((), filter=wanted))


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"prefix": ("users", "ann")},
        {"prefix": ("*", "ann"), "suffix": ("prefs",)},
        {"suffix": ("*", "*", "prefs")},
        {"max_depth": 2, "offset": 1, "limit": 2},
        {"prefix": ("users",), "max_depth": 1},
    ],
    ids=str,
)
def test_the_same_namespaces_are_listed(filled, arguments):
    assert agreed(filled, lambda store: store.list_namespaces(**arguments))


def test_bad_operators_and_namespaces_are_refused(filled):
    with pytest.raises(ValueError, match=r"Unsupported operator: \$in"):
        filled[0].search((), filter={"n": {"$in": [1]}})
    with pytest.raises(InvalidNamespaceError):
        filled[0].batch([GetOp(("users.ann",), "a")])
    with pytest.raises(NotImplementedError):
        filled[0].batch([PutOp(("users",), "a", {}, ttl=5)])


def test_an_item_with_no_number_fails_a_comparison_and_not_the_search(filled):
    assert len(filled[0].search((), filter={"on": {"$gt": 0}})) == 2


def test_a_query_ranks_across_namespaces_and_pages(filled):
    store = filled[0]

    hits = store.search(("users",), query="Italian food")

    assert {hit.key for hit in hits[:2]} == {"b", "d"}
    assert len(hits) == 5
    assert hits[0].score > hits[-1].score
    assert hits[0].created_at == store.get(hits[0].namespace, hits[0].key).created_at
    assert plain(store.search(("users",), query="Italian food", offset=1, limit=2)) == plain(
        hits[1:3]
    )
    assert [hit.key for hit in store.search((), query="pasta", filter={"kind": "food"})] == [
        "d",
        "b",
    ]


def test_a_filter_finds_items_beyond_those_that_the_server_ranks(filled, monkeypatch):
    monkeypatch.setattr("fleetlore_client.langgraph._MOST_MATCHES", 1)

    (hit,) = filled[0].search(("users", "ann"), query="cello", filter={"kind": "food"})

    assert (hit.key, hit.score) == ("b", None)


def test_any_key_works(empty):
    keys = ["", " ", "query", "..", "a/../b", "/a//b/", "tab\t", "end\n", "%", "%2F", "é?#", " a "]
    agreed(empty, lambda store: store.batch([PutOp(("n",), key, {"is": key}) for key in keys]))

    found = agreed(empty, lambda store: store.batch([GetOp(("n",), key) for key in keys]))

    assert [key for _, key, _ in found] == keys
    assert agreed(empty, lambda store: store.search(("n",), limit=20)) == found


def test_items_are_replaced_deleted_and_written_again(empty):
    for value in ({"a": 1, "b": 2}, {"a": 1, "b": 2}, {"b": 3}, {}, None, None, {"a": 1, "b": 2}):
        for store in empty:
            store.delete(("n",), "k") if value is None else store.put(("n",), "k", value)

        found = agreed(empty, lambda store: store.get(("n",), "k"))
        assert found == (None if value is None else (("n",), "k", value))


def test_an_async_batch_reads_before_it_writes_and_keeps_the_last_write(empty):
    writes = [PutOp(("n",), "k", {"v": 1}), PutOp(("n",), "k", None), PutOp(("n",), "k", {"v": 2})]
    reads = [ListNamespacesOp(), SearchOp(("n",)), GetOp(("n",), "k")]

    assert agreed(empty, lambda store: asyncio.run(store.abatch(writes + reads)))[-1] is None
    assert agreed(empty, lambda store: asyncio.run(store.abatch(reads)))[-1][2] == {"v": 2}


def test_redaction_masks_values_and_names_but_keeps_items_apart(empty):
    store, namespace = empty[0], ("callers", "+1 415 555 2671")
    store.put(namespace, "ann@example.com", {"note": "Write to ann@example.com."})
    store.put(namespace, "bob@example.com", {"note": "Bob."})

    assert store.get(namespace, "ann@example.com").value == {"note": "Write to «EMAIL»."}
    listed = store.search(namespace)
    assert len(listed) == 2
    assert "example.com" not in repr(listed)
    assert "555" not in repr(store.list_namespaces())
    assert store.get(listed[1].namespace, listed[1].key).value == {"note": "Bob."}
    with pytest.raises(sdk.InvalidArgumentsError):
        store.search(namespace, filter={"note": "ann@example.com"})


def test_the_access_rule_decides_who_shares_an_item(hire):
    root, alice = unique("root"), hire()
    teammate, stranger = (FleetloreStore(c, root=root) for c in (hire(), hire(fleet="elsewhere")))
    FleetloreStore(alice, root=root).put(("n",), "shared", {"v": 1})
    FleetloreStore(alice, root=root, visibility="scope_agent").put(("n",), "own", {"v": 2})

    assert [item.key for item in teammate.search(())] == ["shared"]
    assert stranger.search(()) == stranger.list_namespaces() == []
    with pytest.raises(sdk.PermissionDeniedError):
        teammate.put(("n",), "shared", {"v": 3})
    with pytest.raises(sdk.ConflictError, match="DOC_ID_TAKEN"):
        stranger.put(("n",), "shared", {"v": 3})
