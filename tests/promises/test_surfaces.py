"""Programs that were written against a release keep working."""

import json
import os

import pytest

from tests.promises.breaking import breaks, unannounced
from tests.promises.surfaces import RELEASED, SURFACE_NAMES, calls_of

RECORD = "RECORD_SURFACES"
CHANGELOG = RELEASED.parents[2] / "CHANGELOG.md"


@pytest.mark.parametrize("name", SURFACE_NAMES)
def test_nothing_released_is_broken_unannounced_and_all_that_is_new_is_recorded(name):
    file, text = RELEASED / f"{name}.json", json.dumps(SURFACE_NAMES[name](), indent=1) + "\n"
    released, current = calls_of(json.loads(file.read_text())), calls_of(json.loads(text))

    assert unannounced(breaks(released, current), CHANGELOG.read_text()) == []

    if os.environ.get(RECORD):
        file.write_text(text)
    else:
        assert breaks(current, released) == [], f"These are new. Run the test with {RECORD}=1."


def call(side, schema, required=()):
    return {"call": {side: {"type": "object", "properties": schema, "required": required}}}


TEXT, NULL = {"type": "string"}, {"type": "null"}


@pytest.mark.parametrize(
    ("side", "narrow", "wide"),
    [
        ("takes", {}, {"a": TEXT}),
        ("takes", {"a": TEXT}, {"a": {"anyOf": [TEXT, NULL]}}),
        ("takes", {"a": TEXT | {"maxLength": 5}}, {"a": TEXT | {"maxLength": 6}}),
        ("takes", {"a": {"minimum": 1}}, {"a": {}}),
        ("takes", {"a": {"items": {"enum": ["x"]}}}, {"a": {"items": {"enum": ["x", "y"]}}}),
        ("takes", {"a": {"type": "integer"}}, {"a": {"type": "number"}}),
        ("takes", {"a": {}}, {"a": {"default": 1}}),
        ("takes", {"a": {}}, {"a": {"x-default": 1}}),
        ("gives", {}, {"a": TEXT}),
        ("gives", {"a": {"anyOf": [TEXT, NULL]}}, {"a": TEXT}),
    ],
)
def test_a_change_is_a_break_in_one_direction(side, narrow, wide):
    assert breaks(call(side, narrow), call(side, wide)) == []
    assert len(breaks(call(side, wide), call(side, narrow))) == 1


def test_what_is_removed_required_or_reordered_is_a_break():
    field = {"a": TEXT}

    assert breaks({"call": {}}, {}) == ["call: is gone"]
    assert breaks(call("takes", field), call("takes", field, ["a"]))
    assert breaks(call("gives", field, ["a"]), call("gives", field))
    assert breaks({"call": {"order": ["a"]}}, {"call": {"order": ["b", "a"]}})


def test_a_field_that_leaves_the_real_schema_is_noticed():
    released, changed = (json.loads((RELEASED / "openapi.json").read_text()) for _ in range(2))
    del changed["components"]["schemas"]["ServerVersion"]["properties"]["version"]

    assert breaks(calls_of(released), calls_of(changed)) == [
        "GET /api/v1/version gives.200 application/json.version: is gone"
    ]


def test_a_break_is_accepted_only_where_one_upgrade_step_names_its_call_and_field():
    found = ["POST /api/v1/memory/flush takes.body.force: is gone", "caura_doc: is gone"]
    steps = "## Unreleased\n### Upgrading\n- Leave out `force` from\n  `POST /memory/flush`.\n"

    assert unannounced(found, steps) == found[1:]
    assert unannounced(found, f"{steps}- `caura_doc` has gone.") == []
    assert unannounced(found, steps.replace("`force` from", "`x` from `caura_doc` and")) == found
    assert unannounced(found, steps.replace("Upgrading", "New")) == found
    assert unannounced(found, steps.replace("Unreleased", "Unreleased\n## 0.1.0")) == found
