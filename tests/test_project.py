import re
from pathlib import Path

from django.core.management import call_command

from tests.access.test_every_route import GUARDED
from tests.api import Api, ok
from tests.promises.surfaces import environment

ROOT = Path(__file__).parents[1]


def test_migrations_match_the_models(tenants, capsys):
    call_command("makemigrations", "--check", "--dry-run")

    assert "No changes detected" in capsys.readouterr().out


def test_the_openapi_schema_is_valid_and_describes_every_route(tenants):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", "/dev/null")

    paths = ok(Api().get("/openapi.json"))["paths"]
    for method, route in GUARDED:
        if route.endswith("/"):
            continue
        path = "/api/v1/" + re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", route)
        assert paths[path][method.lower()]["summary"]


def test_no_request_field_has_a_default_for_a_generator_to_take_for_required(tenants):
    schemas = ok(Api().get("/openapi.json"))["components"]["schemas"]
    turn = schemas["FinishedTurn"]

    assert schemas["Message"]["properties"]["role"]["x-default"] == "other"
    assert [name for name, field in turn["properties"].items() if "default" in field] == []
    assert schemas["TurnReceipt"]["properties"]["ok"]["default"] is True


def test_every_setting_is_documented():
    read = environment()
    documented = (ROOT / "docs/reference/settings.md").read_text()

    assert {"DATABASE_URL", "EMBEDDING_POOLING"} <= set(read)
    assert [name for name in read if name not in documented] == []
