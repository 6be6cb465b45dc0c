import json
import operator
import random
from datetime import UTC, date, datetime

from django.utils import timezone

from tests.api import contents, ok, refused
from tests.doors.tools import failure, use

KEYS = ["a", "b", "c'%s"]
NUMBERS = [-1, 0, 1, 1.0, 2.5, 10]
TEXTS = ["1", "10", "ab", "AB", "b", "Ärger", "är", "a%", "_", "\\", '"', "2026-02-30", "2026-03"]
DAYS = ["2024-02-29", "2026-03-09", "2026-03-10"]
TIMES = [
    "2026-03-09T19:30:00-08:00",
    "2026-03-10T03:30:00Z",
    "2026-03-10 01:00",
    "2026-03-10T00:00:00.5Z",
]
SCALARS = [*NUMBERS, *TEXTS, *DAYS, *TIMES, True, False, None]
WHOLES = [[], [1, "ab"], ["AB", None], [[1]], ["b", "ab", True], {}, {"x": 1}, {"x": "ab", "y": 2}]
ORDERS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
MISSING = object()


def same(one, other):
    return one == other and isinstance(one, bool) == isinstance(other, bool)


def equals(value, wanted):
    in_list = isinstance(value, list) and not isinstance(wanted, list | dict)
    return same(value, wanted) or (in_list and any(same(item, wanted) for item in value))


def comparable(value, bound):
    """The value as the bound's kind reads it, or else None."""
    if not isinstance(bound, str):
        return value if type(value) in (int, float) else None
    if bound not in DAYS + TIMES:
        return value if isinstance(value, str) else None
    if value not in DAYS + TIMES:
        return None
    if bound in DAYS:
        return date.fromisoformat(value[:10])
    moment = datetime.fromisoformat(value)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def passes(value, name, operand):
    match name:
        case "eq" | "ne":
            return equals(value, operand) == (name == "eq")
        case "in" | "nin":
            return any(equals(value, each) for each in operand) == (name == "in")
        case "exists":
            return (value is not MISSING) == operand
        case "contains" | "icontains":
            fold = str.lower if name == "icontains" else str
            if isinstance(value, list):
                return fold(operand) in [fold(item) for item in value if isinstance(item, str)]
            return isinstance(value, str) and fold(operand) in fold(value)
    read = comparable(value, operand)
    return read is not None and ORDERS[name](read, comparable(operand, operand))


def value_at(metadata, key):
    for step in key.split("."):
        metadata = metadata.get(step, MISSING) if isinstance(metadata, dict) else MISSING
    return metadata


def some_filter(draw, depth):
    """A filter, and a function that says which metadata it selects."""

    def spelt(name):
        return draw.choice([name, name.upper(), f"${name}"])

    if depth and draw.random() < 0.6:
        name = draw.choice(["and", "or", "not"])
        filters, models = zip(
            *(some_filter(draw, depth - 1) for _ in range(draw.randint(1, 3))), strict=True
        )
        join = {"and": all, "or": any, "not": lambda each: not any(each)}[name]
        inner = filters[0] if name == "not" and len(filters) == 1 else list(filters)
        return {spelt(name): inner}, lambda it: join(model(it) for model in models)
    key = draw.choice([*KEYS, "a.x"])
    if draw.random() < 0.15:
        wanted = draw.choice([*SCALARS, [], [1, "ab"]])
        return {key: wanted}, lambda it: equals(value_at(it, key), wanted)
    operands = {
        **{name: draw.choice(SCALARS + WHOLES) for name in ("eq", "ne")},
        **{name: draw.sample(SCALARS + WHOLES, 6) for name in ("in", "nin")},
        **{name: draw.choice(NUMBERS + TEXTS[:6] + DAYS + TIMES) for name in ORDERS},
        **{name: draw.choice(TEXTS) for name in ("contains", "icontains")},
        "exists": draw.random() < 0.5,
    }
    chosen = draw.sample(list(operands.items()), draw.choice([1, 1, 1, 2]))
    return (
        {key: {spelt(name): operand for name, operand in chosen}},
        lambda it: all(passes(value_at(it, key), *each) for each in chosen),
    )


def listed(api, wanted):
    return sorted(contents(api.list(metadata_filter=json.dumps(wanted), limit=100)))


def delete(api, wanted):
    return api.request("DELETE", "/memories", json={"metadata_filter": wanted})


def test_list_search_and_delete_select_what_a_plain_model_does(alice):
    draw, values = random.Random(22), SCALARS + WHOLES
    columns = [draw.sample([*values, *[MISSING] * 6], len(values) + 6) for _ in KEYS]
    stored = {
        f"Note {n}": {k: v for k, v in zip(KEYS, row, strict=True) if v is not MISSING}
        for n, row in enumerate(zip(*columns, strict=True))
    }
    alice.write_all([{"content": note, "metadata": it} for note, it in stored.items()])

    partial = 0
    for turn in range(150):
        wanted, model = some_filter(draw, depth=turn % 3)
        expected = sorted(note for note, it in stored.items() if model(it))
        partial += 0 < len(expected) < len(stored)
        assert listed(alice, wanted) == expected, wanted
        if turn % 10 == 0:
            found = alice.search("note", metadata_filter=wanted, top_k=50)
            assert sorted(contents(found)) == expected, wanted
        if turn > 130 and len(expected) < 10:
            ok(delete(alice, wanted), 204)
            stored = {note: it for note, it in stored.items() if note not in expected}
            assert sorted(contents(alice.list(limit=100))) == sorted(stored), wanted
    assert partial > 75
    assert len(stored) < len(values)


UNSOUND = {
    "Unknown operator": [
        {"n": {"near": 2}},
        {"n": {"min": 1, "max": 3}},
        {"n": {"gte": 1, "upto": 3}},
        {"place": {"$regex": "O"}},
        {"not": {"place": {"near": 2}}},
        {"XOR": [{"n": 1}]},
        {"$expr": {"$eq": ["$n", 2]}},
    ],
    "user_id is a boundary": [
        {"user_id": {"eq": "ann"}},
        {"user_id": {"exists": True}},
        {"AND": [{"user_id": "ann"}]},
        {"n": 2, "not": {"or": [{"user_id": "ann"}]}},
    ],
    "takes": [
        *({name: []} for name in ("and", "or", "not")),
        {"or": "n"},
        {"$not": {"$gt": 1}},
        *({"n": {name: []}} for name in ("in", "nin", "gt", "not")),
        {"n": {"in": "12"}},
        {"n": {"nin": list(range(1001))}},
        {"n": {"gt": True}},
        {"n": {"contains": ""}},
        {"n": {"exists": "no"}},
        {"or": [{"n": n} for n in range(51)]},
    ],
    "must be an object": [{"and": [{}]}, {"not": {}}, {"or": [1]}],
    "levels deep": [json.loads('{"not":' * 16 + '{"n":2}' + "}" * 16)],
    "masked": [
        {"mail": {"ne": "dana@example.com"}},
        {"not": {"mail": {"in": ["x", "dana@example.com"]}}},
        {"db.password": {"ne": "hunter2!x"}},
    ],
    "the server adds": [{"not": {"auto_chunked": True}}, {"source": {"nin": ["auto_chunk"]}}],
    "no wildcard": [{"n": "*"}],
}


def test_an_unsound_filter_is_refused_on_every_door(alice):
    alice.write("Must survive", metadata={"n": 2, "place": {"city": "Oslo"}})
    for cause, filters in UNSOUND.items():
        for wanted in filters:
            for reply in (
                delete(alice, wanted),
                alice.get("/memories", params={"metadata_filter": json.dumps(wanted)}),
                alice.post("/search", json={"query": "x", "metadata_filter": wanted}),
            ):
                assert cause in refused(reply, 422)["message"], wanted
            failure(alice, "caura_list", "INVALID_ARGUMENTS", metadata_filter=wanted)

    assert "everything" in refused(delete(alice, {"m": {"ne": 2}}), 422)["message"]
    ok(delete(alice, {"m": 2}), 204)
    assert listed(alice, {"m": {"ne": 2}}) == ["Must survive"]


def test_a_value_that_looks_like_an_operator_can_be_matched(alice, carol):
    plain = {"place": {"city": "Oslo"}, "steps": [{"n": 1}], "glob": "*", "in": "tray", "a.b": 1}
    odd = {"or": "x", "not": 1, "$id": 3, "shift": {"in": 9}}
    alice.write("Odd", metadata=plain | odd)
    alice.write("Other", metadata={"glob": "x"})

    assert listed(alice, plain) == ["Odd"]
    assert listed(alice, {key: {"eq": value} for key, value in odd.items()}) == ["Odd"]
    assert listed(alice, {"place": {"city": "Rome"}}) == []
    assert listed(alice, {"not": {"not": {"glob": "x"}}}) == ["Other"]
    assert listed(alice, {"glob": {"$not": {"lt": "a"}}}) == ["Other"]
    # What another fleet holds makes no difference to the answer.
    refused(delete(carol, {"place": plain["place"]}), 422)
    for _ in range(2):
        ok(delete(alice, {"place": plain["place"]}), 204)
    assert contents(alice.list()) == ["Other"]


def test_tools_documents_users_and_the_past_take_the_same_filters(alice):
    wanted = {"OR": [{"n": {"gte": 2}}, {"tags": "a"}]}
    for name, data in {"One": {"n": 1}, "Two": {"n": 2}, "Tagged": {"tags": ["a", "b"]}}.items():
        memory = alice.write(f"{name} note", metadata=data)
        ok(alice.post("/documents", json={"collection": "c", "doc_id": name, "data": data}))
    alice.write("Ann's note", metadata={"n": 3, "user_id": "ann"})
    both = ["Tagged note", "Two note"]

    found = use(alice, "caura_recall", query="note", metadata_filter=json.dumps(wanted))
    assert sorted(contents(found["results"])) == both
    assert use(alice, "caura_stats", metadata_filter=wanted)["total"] == 2
    documents = use(alice, "caura_doc", op="query", collection="c", where=wanted)["results"]
    assert [document["doc_id"] for document in documents] == ["Two", "Tagged"]
    failure(
        alice,
        "caura_doc",
        "INVALID_ARGUMENTS",
        op="query",
        collection="c",
        where={"n": {"near": 2}},
    )
    assert use(alice, "caura_doc", op="query", collection="skills", where=wanted)["count"] == 0
    assert listed(alice, wanted | {"user_id": "ann"}) == ["Ann's note"]

    then = timezone.now().isoformat()
    alice.edit(memory, metadata={"tags": ["b"]})
    assert contents(alice.search("note", metadata_filter=wanted)) == ["Two note"]
    assert sorted(contents(alice.search("note", metadata_filter=wanted, known_at=then))) == both
